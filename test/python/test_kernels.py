# On the CPU, and then as PTX in the stand-in for the CUDA driver.
# RUN: export ADLIR_DEVICE=cpu; %pytest
# RUN: export ADLIR_DEVICE=gpu LD_LIBRARY_PATH=%build/test/ptx/stand-in; %pytest-again
import os
import subprocess

import adlir
import numpy as np
import pytest
from common import assert_close

m = adlir.compile("""#include <adlir.h>
    AD_KERNEL void cubes(const double *x, double *y, double a, int n) {
      int i = ad_global_id(0) + ad_global_id(1) * ad_grid_dim(0) * ad_block_dim(0);
      if (i < n)
        y[i] = a * x[i] * x[i] * x[i];
    }
    double total(const double *x, double *y, int n) {
      ad_launch(2, 32, cubes(x, y, 1, n));
      double sum = 0;
      for (int i = 0; i < n; i++)
        sum += y[i];
      return sum;
    }
    AD_KERNEL void stuck(int *x) {
      if (ad_thread_id(0))
        ad_barrier();
      else
        *x = ad_shuffle(1, 1);
    }""")
x = np.linspace(1, 2, 50)


def test_launches():
    assert adlir.device() == os.environ["ADLIR_DEVICE"]
    y = np.zeros((50, 2))
    m.cubes[2, 32](x, y[:, 1], 2, 50)
    assert_close(y, np.outer(x**3, [0, 2]))
    shared, result = adlir.to_buffer(x), adlir.buffer(60)
    adlir.launch(m.cubes, (2, 2), (4, 4), shared, result[10:], 1, n=50)
    shared *= 2
    m.cubes[1, 10](shared, result, 1, 10)
    assert_close(result, np.append(8 * x[:10] ** 3, x**3))


def test_the_derivative_of_a_launch():
    y, pullback = adlir.vjp(m.cubes[2, 32], x, np.zeros(50), 2, 50, argnums=("x", "a"))
    by_x, by_a = pullback(x)
    assert_close(y, 2 * x**3)
    assert_close(by_x, 6 * x**3)
    assert_close(by_a, np.sum(x**4))


def test_a_function_that_launches():
    assert_close(m.total(x, np.zeros(50), 50), np.sum(x**3))
    assert_close(adlir.grad(m.total)(x, np.zeros(50), 50), 3 * x**2)


def test_bad_launches():
    with pytest.raises(TypeError, match=r"cubes\[blocks, threads\]"):
        m.cubes(x, x, 1, 50)
    with pytest.raises(adlir.RunError, match="from 1 to 1024") as caught:
        m.cubes[1, 2000](x, x.copy(), 1, 50)
    assert caught.value.line == 2
    if adlir.device() == "cpu":
        with pytest.raises(adlir.RunError, match="some lanes of a warp wait"):
            m.stuck[4, 32](np.zeros(1, np.int32))
    test_launches()


@pytest.mark.skipif(os.environ["ADLIR_DEVICE"] == "gpu", reason="it is the same on either side")
def test_ptx(tmp_path):
    cuda = """__device__ void __enzyme_autodiff(void *, ...);
        __device__ float square(const float *x) { return x[threadIdx.x] * x[threadIdx.x]; }
        extern "C" __global__ void slopes(float *x, float *dx) {
          __enzyme_autodiff((void *)square, x, dx);
        }"""
    for subject, entry in ((m.cubes, "k_cubes"), (cuda, "slopes")):
        text = adlir.ir.ptx(subject, arch="sm_80")
        assert ".target sm_80" in text and f".entry {entry}" in text and "mul." in text
        (tmp_path / "kernel.ptx").write_text(text)
        subprocess.run(["ptxas", "-arch=sm_80", "kernel.ptx"], cwd=tmp_path, check=True)
