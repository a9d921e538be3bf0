"""Fits the four rates of a predator-prey model to noisy counts, and plots the fit.

usage: python fit_ode.py [PLOT.png]
"""

import sys

import adlir
import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize

model = adlir.compile("""
static void slope(const double *rate, const double y[2], double dy[2]) {
  dy[0] = rate[0] * y[0] - rate[1] * y[0] * y[1];
  dy[1] = rate[2] * y[0] * y[1] - rate[3] * y[1];
}

/* One step of the classic Runge-Kutta method. */
static void advance(const double *rate, double y[2], double h) {
  static const double ahead[] = {0, 0.5, 0.5, 1}, weight[] = {1, 2, 2, 1};
  double k[2] = {0, 0}, sum[2] = {0, 0};
  for (int stage = 0; stage < 4; stage++) {
    double at[2] = {y[0] + h * ahead[stage] * k[0], y[1] + h * ahead[stage] * k[1]};
    slope(rate, at, k);
    for (int i = 0; i < 2; i++)
      sum[i] += weight[stage] * k[i];
  }
  for (int i = 0; i < 2; i++)
    y[i] += h / 6 * sum[i];
}

void solve(const double *rate, double (*path)[2], int n, double h) {
  double y[2] = {2, 1};
  for (int t = 0; t < n; t++) {
    path[t][0] = y[0];
    path[t][1] = y[1];
    advance(rate, y, h);
  }
}

double misfit(const double *rate, const double (*seen)[2], int n, double h) {
  double path[n][2], sum = 0;
  solve(rate, path, n, h);
  for (int t = 0; t < n; t++)
    for (int i = 0; i < 2; i++)
      sum += (path[t][i] - seen[t][i]) * (path[t][i] - seen[t][i]);
  return sum;
}
""")

times, step = np.linspace(0, 10, 101, retstep=True)
true_rates, path = np.array([1.1, 0.6, 0.4, 0.9]), np.zeros((len(times), 2))
model.solve(true_rates, path, len(times), step)
seen = path + np.random.default_rng(0).normal(0, 0.05, path.shape)

objective = adlir.value_and_grad(model.misfit)
fit = minimize(
    objective, [1.0, 0.5, 0.5, 1.0], args=(seen, len(times), step), jac=True, method="L-BFGS-B"
)
print("true:  ", *true_rates)
print("fitted:", *fit.x.round(1))

model.solve(fit.x, path, len(times), step)
for column, name in enumerate(["prey", "predators"]):
    plt.plot(times, seen[:, column], f"C{column}.", label=name)
    plt.plot(times, path[:, column], f"C{column}-", label=f"{name}, fitted")
plt.xlabel("time")
plt.ylabel("population")
plt.legend()
plt.savefig(sys.argv[1] if len(sys.argv) > 1 else "fit.png")
