"""Uses a C function as a layer in PyTorch, checks it with gradcheck, and trains a model with it."""

# mypy: disable-error-code="import-not-found, misc, no-untyped-call, no-any-return"
from typing import Any

import adlir
import numpy as np
import torch

module = adlir.compile("""
#include <math.h>

/* A leaky memory along each row: every output depends on all the inputs before it. */
void remember(const double *x, const double *decay, double *y, int rows, int columns) {
  for (int i = 0; i < rows; i++) {
    double state = 0;
    for (int j = 0; j < columns; j++)
      y[i * columns + j] = state = tanh(decay[j] * state + x[i * columns + j]);
  }
}
""")


class Remember(torch.autograd.Function):
    """The forward pass keeps Adlir's tape, so the backward pass is one reverse sweep."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor, decay: torch.Tensor) -> torch.Tensor:
        arrays = x.detach().numpy(), decay.detach().numpy(), np.zeros(x.shape)
        y, context.pullback = adlir.vjp(module.remember, *arrays, *x.shape, argnums=(0, 1))
        return torch.from_numpy(y)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, seed: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(map(torch.from_numpy, context.pullback(seed.numpy())))


class Memory(torch.nn.Module):
    def __init__(self, columns: int) -> None:
        super().__init__()
        self.decay = torch.nn.Parameter(torch.full((columns,), 0.5))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return Remember.apply(x, self.decay)


torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
inputs = torch.randn(3, 5, requires_grad=True), torch.rand(5, requires_grad=True)
print("gradcheck:", torch.autograd.gradcheck(Remember.apply, inputs))

network = torch.nn.Sequential(torch.nn.Linear(4, 8), Memory(8), torch.nn.Linear(8, 1))
optimizer = torch.optim.Adam(network.parameters(), lr=0.02)
samples = torch.randn(64, 4)
targets = torch.sin(samples[:, :1]) * samples[:, 1:2]
losses = []
for _ in range(300):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(network(samples), targets)
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
print("the loss fell tenfold:", losses[-1] < losses[0] / 10)
