# Declared shapes, Fortran sources, callbacks, and products that are made once.
# REQUIRES: flang-22
# RUN: %pytest
import adlir
import numpy as np
import pytest
from common import assert_close, exact_jacobian

C = """
enum { AXES = 3 };
double volume(const double x[AXES]) { return x[0] * x[1] * x[2]; }
double dot(int n, const double x[n], const double y[static n]) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * x[i] * y[i];
  return sum;
}
void apply(int m, int n, const double a[m][n], const double x[n], double y[m]) {
  for (int i = 0; i < m; i++) {
    y[i] = 0;
    for (int j = 0; j < n; j++)
      y[i] += a[i][j] * x[j] * x[j];
  }
}
int gaps(int n, const double x[n + 1], double d[n]) {
  for (int i = 0; i < n; i++)
    d[i] = x[i + 1] - x[i];
  return n;
}
double plain(const double *x, long n) { return x[n - 1]; }
double cube(double x) { return x * x * x; }
double half(double x) { return x / 2; }
double twice(double (*g)(double), double x) { return g(g(x)); }
double last(double (*g)(double), int n, const double x[n]) { return g(x[n - 1]); }
"""
FORTRAN = """
module shapes
contains
  subroutine scale_columns(m, n, a, w, b)
    integer, intent(in) :: m, n
    real(8), intent(in) :: a(m, n), w(0:n - 1)
    real(8), intent(out) :: b(m, n)
    b = a**2*spread(w, 1, m)
  end subroutine
  subroutine moments(x, centred, mean, square)
    real(8), intent(in) :: x(:)
    logical, intent(in) :: centred
    real(8), intent(out) :: mean, square
    mean = sum(x)/size(x)
    square = sum((x - merge(mean, 0d0, centred))**2)
  end subroutine
  function column_sums(a) result(sums)
    real(8), intent(in) :: a(:, :)
    real(8) :: sums(size(a, 2))
    sums = sum(a**3, 1)
  end function
end module
"""
A, X = np.arange(1.0, 7).reshape(2, 3), np.array([2.0, 3, 5])


@pytest.fixture(scope="module")
def m(tmp_path_factory):
    path = tmp_path_factory.mktemp("sources") / "shapes.f90"
    path.write_text(FORTRAN)
    return adlir.compile(C, path, flags="-O1", signatures="double plain(const double x[3], long n)")


def test_short_arrays_are_refused(m):
    for call in (
        lambda: m.volume(X[:2]),
        lambda: m.dot(4, X, np.ones(4)),
        lambda: m.dot(X, np.ones(4)),
        lambda: adlir.grad(m.dot)(10**6, X, X),
        lambda: m.apply(3, 2, A, X, np.zeros(3)),
        lambda: m.apply(A, X, np.zeros(1)),
        lambda: m.plain(X[:2], 1),
        lambda: m.scale_columns(2, 4, A, np.ones(4)),
    ):
        with pytest.raises(ValueError, match="has the shape .*, but is declared with"):
            call()
    with pytest.raises(ValueError, match="must have the rank 2"):
        m.column_sums(X)
    assert m.dot(2, X, X) == 35


def test_counts_are_inferred_and_outputs_allocated(m):
    assert m.dot(X, [1, 1, 1]) == m.dot(y=[1, 1, 1], x=X) == 38
    assert_close(m.apply(A, X), A @ X**2)
    assert_close(m.apply(2, 3, A, X), A @ X**2)
    y = np.zeros(2)
    assert m.apply(A, X, y) is None
    assert_close(y, A @ X**2)
    count, gaps = m.gaps(X)
    assert (count, *gaps) == (2, 1, 2)
    assert_close(adlir.grad(m.dot)(X, X), 2 * X**2)


def test_fortran_gets_column_major_arrays(m):
    for a in (A, np.asfortranarray(A), A.tolist()):
        assert_close(m.scale_columns(a, X), A**2 * X)
        assert_close(m.shapes.column_sums(a), (A**3).sum(0))
    b = np.zeros((2, 3))
    m.scale_columns(A, X, b)
    assert_close(b, A**2 * X)
    assert_close(adlir.jacfwd(m.scale_columns)(A, X), exact_jacobian(lambda a: a**2 * X, A))
    value, pullback = adlir.vjp(m.scale_columns, A, X, argnums="a")
    assert_close(value, A**2 * X)
    assert_close(pullback(A + 1)[0], 2 * A * X * (A + 1))
    assert_close(adlir.vjp(m.column_sums)(A, X)[1], 3 * A**2 * X)


def test_fortran_takes_logicals_and_gives_scalars(m):
    assert m.moments(A[0], True) == (2, 2) and m.moments(A[0], False) == (2, 14)
    assert_close(adlir.grad(m.moments, outputs="square")(X, False), 2 * X)


def test_callbacks_are_differentiated(m):
    assert_close(adlir.grad(m.last)(m.cube, X), [0, 0, 75])
    slope = adlir.grad(m.twice)
    assert (slope(m.cube, 2.0), slope(m.half, 2.0)) == (9 * 2**8, 0.25)


def test_products_are_made_once(m):
    v = np.array([1.0, -2, 0.5])
    hvp, jvp = adlir.hvp(m.dot, ("x", "y")), adlir.jvp(m.apply, argnums="x")
    for x in (X, 2 * X):
        assert_close(hvp(x, X, (v, X)), (2 * X * v + 2 * x * X, 2 * x * v))
        assert_close(jvp(A, x, v), (A @ x**2, 2 * A @ (x * v)))
    with pytest.raises(ValueError, match=r"tangent of 'x' must have the shape \(3,\)"):
        jvp(A, X, v[:2])
