# RUN: export OMP_WAIT_POLICY=passive; %pytest
import adlir
import numpy as np
import pytest
from common import assert_close, exact_jacobian

m = adlir.compile(
    """#include <assert.h>
    #include <cblas.h>
    #include <math.h>
    #include <omp.h>
    #include <unistd.h>
    double wave(const double *x, int n) {
      double sum = 0;
      #pragma omp parallel for reduction(+ : sum) num_threads(3)
      for (int i = 0; i < n - 1; i++) {
        assert(omp_get_num_threads() == 3);
        sum += sin(x[i]) * x[i + 1];
      }
      return sum;
    }
    void fail_in_turn(const int *absent, _Atomic int *turn) {
      #pragma omp parallel num_threads(3)
      if (omp_get_thread_num()) {
        while (*turn < omp_get_thread_num()) usleep(100);
        if (omp_get_thread_num() == 2) *turn = 12;
        *turn += *absent;
      }
    }
    int outlast(_Atomic int *turn) {
      for (*turn = 2; *turn == 2;) usleep(100);
      usleep(50000);
      return *turn;
    }
    double form(const double *a, const double *x, int n) {
      double y[n];
      cblas_dgemv(CblasRowMajor, CblasNoTrans, n, n, 1, a, n, x, 1, 0, y, 1);
      return cblas_ddot(n, x, 1, y, 1);
    }""",
    flags="-fopenmp",
    libraries="openblas",
)
random = np.random.default_rng(2)
x, a = random.normal(size=20), random.normal(size=(20, 20))


def wave(x):
    return np.sum(np.sin(x[:-1]) * x[1:])


def test_openmp():
    assert_close(m.wave(x, 20), wave(x))
    value, gradient = adlir.value_and_grad(m.wave)(x, 20)
    assert_close(value, wave(x))
    assert_close(gradient, exact_jacobian(wave, x))


def test_a_team_that_failed_does_not_end_a_later_call():
    turn = np.ones(1, np.int32)
    with pytest.raises(adlir.RunError, match="null pointer"):
        m.fail_in_turn(adlir.NULL, turn)
    assert m.outlast(turn) == 12
    test_openmp()


def test_blas():
    assert_close(m.form(a, x, 20), x @ a @ x)
    by_a, by_x = adlir.grad(m.form, (0, 1))(a, x, 20)
    assert_close(by_a, np.outer(x, x))
    assert_close(by_x, (a + a.T) @ x)
