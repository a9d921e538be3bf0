// Regions get fewer threads than they ask for.
// DEFINE: %{run} = env OMP_WAIT_POLICY=passive KMP_WARNINGS=0
// RUN: ad-cc -O2 -fopenmp -I%inputs %s -lm -o %t
// RUN: %{run} %t
// RUN: %{run} OMP_THREAD_LIMIT=1 %t
// RUN: %{run} OMP_THREAD_LIMIT=3 %t
// RUN: %{run} OMP_THREAD_LIMIT=5 OMP_DYNAMIC=true %t
// RUN: %{run} KMP_DEVICE_THREAD_LIMIT=3 %t
// RUN: %{run} KMP_LIBRARY=serial %t
#include "Inputs/plain.h"

#include <omp.h>

/* The critical section has the inner teams wait for each other in the reverse sweep. */
static double nested(const double *x, int n) {
  double product = 1;
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 2; i++) {
#pragma omp parallel for num_threads(3)
    for (int j = i; j < n; j += 9) {
#pragma omp critical
      product *= x[j];
    }
  }
  return product;
}

/* The reverse sweep begins with nesting forbidden again. */
static double briefly_nested(const double *x, int n) {
  int levels = omp_get_max_active_levels();
  omp_set_max_active_levels(2);
  double product = nested(x, n);
  omp_set_max_active_levels(levels);
  return product;
}

static double wide(const double *x, int n) {
  double sum = 0;
  int dynamic = omp_get_dynamic();
#pragma omp parallel for num_threads(4) reduction(+ : sum)
  for (int i = 1; i < n; i++)
    sum += x[i] * x[i - 1] * (omp_get_dynamic() == dynamic);
  return sum;
}

int main(void) {
  COMPARE(briefly_nested);
  COMPARE(wide);
  omp_set_max_active_levels(2);
  COMPARE(nested);
#pragma omp parallel num_threads(2)
  COMPARE(wide);
  return failures;
}
