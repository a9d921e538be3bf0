# Compiled functions as operators of PyTorch, against its own differences.
# REQUIRES: torch
# RUN: %pytest
import adlir
import adlir.torch
import pytest
import torch

SOURCE = """
#include <math.h>
double energy(int n, const double x[n], double scale) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += sin(scale * x[i]) * x[(i + 1) % n];
  return sum;
}
void layer(int m, int n, const double a[m][n], const double x[n], double y[m]) {
  for (int i = 0; i < m; i++) {
    y[i] = 0;
    for (int j = 0; j < n; j++)
      y[i] += a[i][j] * x[j];
    y[i] = tanh(y[i]);
  }
}
"""
module = adlir.compile(SOURCE)
energy, layer = adlir.torch.function(module.energy), adlir.torch.function(module.layer)


def tensor(*shape):
    count = torch.Size(shape).numel()
    return torch.linspace(0.2, 0.9, count, dtype=torch.float64).reshape(shape).requires_grad_()


def test_values():
    a, x = tensor(2, 3), tensor(3)
    assert torch.allclose(layer(a, x), torch.tanh(a @ x))
    assert torch.allclose(layer(tensor(3, 2).T, x), torch.tanh(tensor(3, 2).T @ x))
    assert torch.allclose(energy(x, 2.0), (torch.sin(2 * x) * x.roll(-1)).sum())


def test_two_orders():
    for function, operands in ((energy, (tensor(4), tensor())), (layer, (tensor(2, 3), tensor(3)))):
        assert torch.autograd.gradcheck(function, operands)
        assert torch.autograd.gradgradcheck(function, operands)


def test_wrong_length():
    with pytest.raises(ValueError, match="x"):
        layer(tensor(2, 3), tensor(4))
