/* OpenMP teams that are fused, split into two calls, replayed and checkpointed. */
#include "../case.h"

static double fused(const double *x, int n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(3)
  for (int i = 0; i < n; i++)
    sum += x[i] * x[0];
  return sum;
}
REVERSE(fused)
CASE(split, fused(x, few), void *tape = __enzyme_augmentfwd((void *)fused, x, g, few);
     __enzyme_reverse((void *)fused, x, g, few, 1.0, tape))

/* The first team gives its tape back. */
static double twice(const double *x, int n) { return 2 * fused(x, n) + fused(x + 1, n - 1); }
REVERSE(twice)

static double replayed(const double *x, int n) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(3)
  for (int i = 0; i < n; i++) {
    double product = 1;
    for (int j = 0; j < i; j++)
      product *= x[j];
    sum += product;
  }
  return log(sum);
}
REVERSE(replayed)

static double checkpointed(const double *x, int n) {
  double state[] = {1, 2};
  int picks[2];
  for (int step = 0; step < n; step++) {
    ad_checkpoint(0);
    /* This team has no derivative. */
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; i++)
      picks[i] = (step + i) % n;
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; i++)
      state[i] = sin(state[i] * x[picks[i]]);
  }
  return state[0] * state[1];
}
REVERSE(checkpointed)
