# RUN: %pytest
from concurrent.futures import ThreadPoolExecutor

import adlir
import numpy as np
import pytest
from common import assert_close, exact_jacobian

m = adlir.compile(r"""
#include <math.h>
typedef struct { double x, y; } Point;
typedef struct { float mass; int count; double rates[2]; } Body;

double wave(const double *x, int n, double a) {
  double s = 0;
  for (int i = 0; i + 1 < n; i++) s += sin(a * x[i]) * x[i + 1];
  return s;
}
float wavef(const float *x, int n, float a) {
  float s = 0;
  for (int i = 0; i + 1 < n; i++) s += sinf(a * x[i]) * x[i + 1];
  return s;
}
static void layer(double *w, double *x, double *y, int rows, int columns) {
  for (int i = 0; i < rows; i++) {
    y[i] = 0;
    for (int j = 0; j < columns; j++) y[i] += w[i * columns + j] * x[j];
    y[i] = tanh(y[i]);
  }
}
double spoil(double *x, double *work, int *calls) {
  ++*calls;
  work[0] += x[0] * x[1];
  x[0] = exp(work[0]);
  return x[0] + x[1];
}
void square(double *x, int n) { for (int i = 0; i < n; i++) x[i] *= x[i]; }
Point polar(Point p) { return (Point){p.x * cos(p.y), p.x * sin(p.y)}; }
double energy(const Body *b, Point p) { return b->mass * b->count * b->rates[1] * p.y; }
void mixed(const float *u, const double *v, float *p, double *q, int n) {
  for (int i = 0; i < n; i++) p[i] = u[i] * u[0] * v[n - 1 - i], q[i] = u[i] + v[i] * v[0];
}
double power(double x) { return pow(x, 5); }

static double weight = 1, (*shape)(double), last;
static double cube(double x) { return x * x * x; }
void configure(double w) { weight = w; shape = cube; }
double weighted(double x) { return weight * (last = shape(x)); }
""")
random = np.random.default_rng(1)
x, w = random.normal(size=(3, 4)), random.normal(size=(2, 12))


def wave(x, a=0.7):
    return np.sum(np.sin(a * x.ravel()[:-1]) * x.ravel()[1:])


def wave_gradient(x, a=0.7):
    flat = x.ravel()
    slopes = np.append(a * np.cos(a * flat[:-1]) * flat[1:], 0)
    return (slopes + np.append(0, np.sin(a * flat[:-1]))).reshape(x.shape)


def test_gradients_are_shaped_like_their_inputs():
    gradient = adlir.grad(m.wave)
    assert_close(gradient(x, 12, 0.7), exact_jacobian(wave, x))
    assert_close(gradient(x.T, a=0.7, n=12), exact_jacobian(wave, x.T))
    assert gradient(np.zeros(0), 0, 1).shape == (0,)
    value, (by_a, by_x) = adlir.value_and_grad(m.wave, ("a", 0))(x, 12, 0.7)
    assert_close(value, wave(x))
    assert_close(by_a, exact_jacobian(lambda a: wave(x, a), 0.7))
    assert_close(by_x, exact_jacobian(wave, x))
    assert isinstance(by_a, float)


def test_float32():
    single = x.astype("f4")
    gradient = adlir.grad(m.wavef)(single, 12, 0.7)
    sparse = adlir.hessian(m.wavef, sparse=True)(single, 12, 0.7)
    assert gradient.dtype == sparse.dtype == np.float32
    assert_close(gradient, wave_gradient(x), 1e-6)
    assert_close(sparse.toarray(), exact_jacobian(wave_gradient, x.ravel()), 1e-6)
    assert adlir.check_grad(m.wavef, single, 12, 0.7)


def test_arguments_stay_as_they_were():
    given, work, calls = np.array([0.5, 2.0]), np.array([0.25]), np.zeros(1, np.int32)
    gradient = adlir.grad(m.spoil)(given, work, calls)
    assert_close(gradient, exact_jacobian(lambda x: np.exp(0.25 + x[0] * x[1]) + x[1], [0.5, 2]))
    assert (list(given), work[0], calls[0]) == ([0.5, 2], 0.25, 0)
    with pytest.raises(ValueError, match="overlaps"):
        adlir.grad(m.spoil)(given, given, calls)


def test_jacobians_of_output_arrays():
    y = np.zeros(2)
    by_w, by_x = adlir.jacfwd(m.layer, (0, 1))(w, x, y, 2, 12)
    assert_close(by_w, exact_jacobian(lambda w: np.tanh(w @ x.ravel()), w))
    assert_close(by_x, exact_jacobian(lambda x: np.tanh(w @ x.ravel()), x))
    assert_close(adlir.jacrev(m.layer, 1)(w, x, y, 2, 12), by_x)
    assert_close(adlir.jacobian(m.layer, 1)(w, x, y, 2, 12), by_x)
    assert not y.any()


@pytest.mark.parametrize("mode", [adlir.jacfwd, adlir.jacrev])
def test_batches_that_span_arrays_of_both_precisions(mode):
    matrices = mode(m.mixed, ("u", "v"))
    for n in (1, 3, 11):
        u, v = np.arange(1.0, n + 1), np.arange(2.0, n + 2)
        blocks = matrices(u.astype(np.float32), v, np.zeros(n, np.float32), np.zeros(n), n)
        wanted = exact_jacobian(
            lambda z: np.append(z[0] * z[0, 0] * z[1, ::-1], z[0] + z[1] * z[1, 0]), [u, v]
        )
        assert_close(np.block([list(row) for row in blocks]), wanted.reshape(2 * n, 2 * n))
        assert [one.dtype.char for row in blocks for one in row] == list("fddd")


def test_a_function_that_works_in_place():
    assert_close(adlir.jacobian(m.square)([1, 2, 3], 3), np.diag([2.0, 4, 6]))
    sparse = adlir.jacobian(m.square, sparse=True)(x, 12)
    assert sparse.format == "csr" and sparse.nnz == 12
    assert_close(sparse.diagonal(), 2 * x.ravel())


def test_jvp():
    direction = random.normal(size=x.shape)
    y, dy = adlir.jvp(m.layer, (w, x, np.zeros(2), 2, 12), (None, direction, None, 0, None))
    assert_close(y, np.tanh(w @ x.ravel()))
    assert_close(dy, (1 - y**2) * (w @ direction.ravel()))
    with pytest.raises(ValueError, match=r"tangent of 'x' must have the shape \(3, 4\)"):
        adlir.jvp(m.layer, (w, x, y, 2, 12), (None, direction[0], None, None, None))


def test_a_pullback_outlives_its_arguments():
    given = x.copy()
    y, pullback = adlir.vjp(m.layer, w, given, np.zeros(2), 2, 12)
    given[...] = np.nan
    for seed in ([1, 0], [0.5, -2]):
        by_w, by_x, by_y, by_rows, _ = pullback(seed)
        assert_close(by_w, np.outer(seed * (1 - y**2), x))
        assert_close(by_x.ravel(), seed * (1 - y**2) @ w)
        assert not by_y.any() and by_rows is None
    with pytest.raises(ValueError, match="cotangent must have the shape"):
        pullback([1.0])


def test_hessians():
    wanted = exact_jacobian(wave_gradient, x)
    assert_close(adlir.hessian(m.wave)(x, 12, 0.7), wanted)
    sparse = adlir.hessian(m.wave, sparse=True)
    first, longer = sparse(x, 12, 0.7), sparse(np.ones(1000), 1000, 0.7)
    assert first.format == "csr" and longer.nnz < 3000
    assert_close(first.toarray(), wanted.reshape(12, 12))


def test_derivatives_compose():
    assert_close(adlir.grad(adlir.grad(adlir.grad(m.power)))(2.0), 240)
    _, product = adlir.jvp(adlir.grad(m.wave), (x, 12, 0.7), (x, None, None))
    assert_close(product, np.tensordot(exact_jacobian(wave_gradient, x), x))


def test_structs():
    by_body, by_point = adlir.grad(m.energy, (0, 1))((2, 3, [0, 5]), {"x": 0, "y": 7})
    assert (by_body.mass, by_body["count"], list(by_body.rates)) == (105, 0, [0, 42])
    assert tuple(by_point) == (0, 30)
    wanted = exact_jacobian(lambda p: p[0] * np.array([np.cos(p[1]), np.sin(p[1])]), [2, 1])
    assert_close(adlir.jacobian(m.polar)((2, 1)), wanted)


def test_a_derivative_shares_the_variables_of_its_module():
    m.configure(2)
    assert adlir.grad(m.weighted)(3) == 54
    m.configure(10)
    assert adlir.grad(m.weighted)(2) == 120 and m.last == 8


def test_threads():
    gradient, inputs = adlir.grad(m.wave), random.normal(size=(64, 5000))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda one: gradient(one, one.size, 0.7), inputs))
    assert_close(found, [wave_gradient(one) for one in inputs])


def test_check_grad_finds_a_wrong_rule():
    wrong = adlir.compile("""#include <adlir.h>
        double cube(double x) { return x * x * x; }
        double rule(double x, double *slope) { *slope = 3.001 * x * x; return cube(x); }
        AD_RULE(cube, rule);
        double f(const double *x) { return x[0] + cube(x[1]); }""")
    with pytest.raises(adlir.GradientMismatch, match="by 'x' at entry 1 it is 12.004") as caught:
        adlir.check_grad(wrong.f, [1.0, 2.0])
    assert_close(caught.value.check.difference, 12, 1e-6)
    assert adlir.check_grad(m.layer, (w, x, np.zeros(2), 2, 12), argnums=(0, 1, 2)).error < 1e-6


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: adlir.grad(np.sin), TypeError, "adlir.compile"),
        (lambda: adlir.grad(m.wave, 1), TypeError, "'int n' of wave.. has no derivative"),
        (lambda: adlir.grad(m.wave, 3), ValueError, "has no argument 3"),
        (lambda: adlir.grad(m.wave, (0, "x")), ValueError, "twice"),
        (lambda: adlir.grad(m.wave, outputs="x"), ValueError, "does not write"),
        (lambda: adlir.grad(m.configure), TypeError, "neither returns nor writes"),
        (lambda: adlir.grad(m.square)(x, 12), TypeError, r"shape \(3, 4\).*use jacobian"),
        (lambda: adlir.grad(m.polar)((1, 2)), TypeError, "one number"),
        (lambda: adlir.grad(m.wave)(x, 12), TypeError, "takes 3 arguments"),
        (lambda: adlir.grad(m.wave)(adlir.NULL, 0, 1), TypeError, "needs its length"),
        (lambda: adlir.jacobian(m.energy), TypeError, "members differ"),
        (lambda: adlir.jvp(m.wave, (x, 12, 1), (x,)), TypeError, "same length"),
    ],
)
def test_bad_requests(call, error, text):
    with pytest.raises(error, match=text):
        call()
