/* Loops and calls that are fused, replayed, checkpointed, interleaved, skipped and vectorised. */
#include "../case.h"

NOINLINE double term(const double *x, int n) {
  double product = 1;
  for (int i = 0; i < n; i++)
    product *= x[i];
  return product;
}

static void fuse(const double *restrict x, double *restrict y, int n) {
  if (n < 0)
    abort();
  double sum = 2 * term(x, n);
  for (int i = 0; i < n; i++)
    sum += term(x, i) * x[i] * x[0];
  *y = sum;
}

#ifdef REFERENCE
static double fused(const double *x) {
  double y;
  fuse(x, &y, few);
  return y;
}
#endif
CASE(fused, fused(x), double y, seed = 1;
     __enzyme_autodiff((void *)fuse, x, g, enzyme_dupnoneed, &y, &seed, few))

static double replayed(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double a = x[i & 3] * x[4] + x[5];
    sum += a * a * a;
  }
  return log(sum);
}
CASE(replayed, replayed(x, many), __enzyme_autodiff((void *)replayed, x, g, many))

static double checkpointed(const double *x, int n) {
  double state[] = {x[0], x[1]};
  for (int step = 0; step < 5 * n; step++) {
    ad_checkpoint(0);
    state[step & 1] += 0.1 * sin(state[~step & 1] * x[2]);
  }
  return state[0] * state[1];
}
REVERSE(checkpointed)

static double nearest(const double *x, int n) {
  double least = 100;
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++)
      sum += exp(x[j] * x[i]);
    least = sum < least ? sum : least;
  }
  return least;
}
REVERSE(nearest)
