/* A kernel's launch, and an OpenMP region. */
#include "../case.h"

#ifdef REFERENCE
static double launch(const double *x) {
  double sum = 0;
  for (int i = 0; i < N; i++)
    sum += x[i] * x[i] * x[0];
  return sum;
}
#else
AD_KERNEL static void add_terms(const double *x, double *sum) {
  int i = ad_global_id(0);
  ad_atomic_add(sum, x[i] * x[i] * x[0]);
}

static double launch(const double *x) {
  double *buffer = ad_alloc(sizeof(double[N])), *sum = ad_alloc(sizeof *sum);
  memcpy(buffer, x, sizeof(double[N]));
  ad_launch(2, N / 2, add_terms(buffer, sum));
  double result = *sum;
  ad_free(buffer), ad_free(sum);
  return result;
}
#endif
CASE(launch, launch(x), ad_gradient(launch(ad_input(x, N)), g))

static double team(const double *x, int n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(2)
  for (int i = 0; i < n; i++)
    sum += x[i] * x[0];
  return sum * sum;
}
REVERSE(team)
