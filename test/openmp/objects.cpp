// C++ containers, lambdas and tasks in parallel regions.
// RUN: %cxx-compare-teams
#include "teams.h"

#include <vector>

namespace {

struct Field {
  std::vector<double> values;

  template <class Update> void map(Update update) {
#pragma omp parallel for
    for (double &value : values)
      value = update(value);
  }
};

double containers(const double *x, int n) {
  Field field{{x, x + n}};
  double scale = x[4], sum = 0;
  field.map([&](double value) { return scale * sin(value); });
  std::vector<double> large, weights(x, x + 9);
#pragma omp parallel firstprivate(weights)
  {
    std::vector<double> own;
#pragma omp for nowait
    for (int i = 0; i < n; i++)
      if (i % 3)
        own.push_back(field.values[i] * weights[i % 9]);
#pragma omp critical
    large.insert(large.end(), own.begin(), own.end());
  }
  for (double value : large)
    sum += value * value;
  return sum;
}
DERIVATIVES(containers)

double halves(const double *x, int n) {
  if (n < 4)
    return x[0] * x[n - 1];
  double left = 0, right = 0;
#pragma omp task shared(left) if (n > 100)
  left = halves(x, n / 2);
#pragma omp task shared(right) untied
  right = halves(x + n / 2, n - n / 2);
#pragma omp taskwait
  return sqrt(left * left + right * right);
}

double tasks(const double *x, int n) {
  double root = 0, doubled = 0, last = 0;
  std::vector<double> y(n);
#pragma omp parallel
#pragma omp single
  {
#pragma omp task depend(out : root)
    root = halves(x, n);
#pragma omp task depend(in : root)
    doubled = 2 * root;
#pragma omp taskwait
    double scale = doubled;
#pragma omp taskloop lastprivate(last)
    for (int i = 0; i < n; i++)
      last = y[i] = scale * x[i];
  }
  return y[7] * last;
}
DERIVATIVES(tasks)

} // namespace

int main() {
  COMPARE(containers);
  COMPARE(tasks);
  return failures;
}
