// Each task has its own copies of its private variables, and a taskloop has the tasks that it has
// in a plain call. Differences of such calls are the reference.
// DEFINE: %{flags} = -fopenmp -fopenmp-version=52 -I%inputs
// RUN: ad-c++ %{flags} -O0 -g %s -o %t && env OMP_WAIT_POLICY=passive %t
// RUN: ad-c++ %{flags} -O3 -march=native %s -o %t && env OMP_WAIT_POLICY=passive %t
#include "Inputs/plain.h"

#include <cstdint>
#include <vector>

namespace {

#define PRAGMA(text) _Pragma(#text)
#define RUNNING_PRODUCT(name, clauses)                                                             \
  double name(const double *x, int n) {                                                            \
    double out[COUNT] = {0}, scale = x[0], last = 0;                                               \
    PRAGMA(omp parallel num_threads(2))                                                            \
    PRAGMA(omp single)                                                                             \
    PRAGMA(omp taskloop firstprivate(scale) lastprivate(last) shared(out) clauses)                 \
    for (int i = n - 1; i > 0; i -= 2)                                                             \
      last = out[i] = scale *= x[i];                                                               \
    return weighted(out, n) + (last * scale);                                                      \
  }

RUNNING_PRODUCT(by_default, )
RUNNING_PRODUCT(by_grain, grainsize(4))
RUNNING_PRODUCT(by_strict_grain, grainsize(strict : 4))
RUNNING_PRODUCT(by_number, num_tasks(3) untied)
RUNNING_PRODUCT(by_too_many, num_tasks(999) if (0))

int alive;

struct History {
  std::vector<double> values;
  int generation = 0;
  explicit History(double first) : values(1, first) { count(1); }
  History(const History &other) : values(other.values) { count(1); }
  ~History() { count(-1); }
  static void count(int change) {
#pragma omp atomic
    alive += change;
  }
};

double copied(const double *x, int n) {
  double out[COUNT] = {0};
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    History history(x[1]);
#pragma omp taskloop grainsize(5) firstprivate(history) shared(out)
    for (int i = 0; i < n; i++) {
      history.values.push_back(history.values.back() * x[i]);
      out[i] = history.values.back();
    }
#pragma omp taskloop firstprivate(history) shared(out)
    for (int i = 0; i < n - COUNT; i++)
      out[i] = history.values[0];
#pragma omp task firstprivate(history) shared(out) if (0)
    out[0] *= history.values[0];
  }
  return weighted(out, n) * (alive == 0);
}

double reduced(const double *x, int n) {
  double sum = x[0], product = x[1], spread = 0;
#pragma omp parallel num_threads(3)
#pragma omp single
  {
#pragma omp taskloop reduction(+ : sum) grainsize(3)
    for (int i = 0; i < n; i++)
      sum += x[i] * x[n - 1 - i];
#pragma omp taskgroup task_reduction(* : product)
    for (int i = 0; i < 5; i++) {
#pragma omp task in_reduction(* : product)
      product *= x[i];
    }
  }
#pragma omp parallel num_threads(3) reduction(task, + : spread)
  {
#pragma omp task in_reduction(+ : spread)
    spread += x[2] * x[3];
  }
  return (sum * product) + spread;
}

/* It is resumed at the same place in each iteration. */
double resumed(const double *x, int n) {
  double out[COUNT] = {0};
  float weight = 2;
#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp task untied shared(out) firstprivate(weight)
  for (int i = 1; i < n; i++) {
    out[i] = weight * x[i] * x[i - 1];
#pragma omp taskyield
  }
  return weighted(out, n);
}

struct alignas(64) Line {
  double values[8];
};

double aligned(const double *x, int n) {
  double out[COUNT] = {0};
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int i = 0; i + 8 <= n; i++) {
    Line line;
    memcpy(line.values, x + i, sizeof line);
#pragma omp task firstprivate(line) shared(out)
    {
      const void *volatile place = &line;
      out[i] = line.values[i % 8] * line.values[7] * ((uintptr_t)place % alignof(Line) == 0);
    }
  }
  return weighted(out, n);
}

} // namespace

int main() {
  COMPARE(by_default);
  COMPARE(by_grain);
  COMPARE(by_strict_grain);
  COMPARE(by_number);
  COMPARE(by_too_many);
  COMPARE(copied);
  COMPARE(reduced);
  COMPARE(resumed);
  COMPARE(aligned);
  return failures;
}
