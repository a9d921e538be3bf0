"""Times the Python package's calls, with arrays so short that the time is all overhead."""

import timeit

import adlir
import numpy as np

module = adlir.compile("""
    double dot(const double *x, const double *y, int n) {
      double sum = 0;
      for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
      return sum;
    }""")
x, y = np.ones(4), np.ones(4)
calls = {
    "dot": (module.dot, "x, y, 4"),
    "grad(dot)": (adlir.grad(module.dot), "x, y, 4"),
    "value_and_grad(dot)": (adlir.value_and_grad(module.dot), "x, y, 4"),
    "hvp(dot)": (adlir.hvp(module.dot), "x, y, 4, x"),
    "jvp(dot)": (adlir.jvp(module.dot), "x, y, 4, x"),
    "vjp(dot)": (adlir.vjp(module.dot), "x, y, 4, 1.0"),
    "numpy.dot, for comparison": (np.dot, "x, y"),
}
least = dict.fromkeys(calls, np.inf)
for _ in range(200):  # They take turns, so that a busy moment of the machine slows all alike.
    for name, (call, arguments) in calls.items():
        seconds = timeit.timeit(
            f"call({arguments})", number=1000, globals={**globals(), "call": call}
        )
        least[name] = min(least[name], seconds)
for name, seconds in least.items():
    print(f"{name:28}{seconds / 1000 * 1e6:5.1f} microseconds")
