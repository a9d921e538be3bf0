// RUN: %verify
#include "verify.h"

#include <adlir.h>

typedef struct {
  int count;
  long double sum;
} Total;

NOINLINE static void add(Total *total, long double term) {
  total->count++;
  total->sum = total->sum * 0.5L + term;
}

static double in_memory(const double *x, int n) {
  long double *terms = malloc(n * sizeof *terms);
  for (int i = 0; i < n; i++)
    terms[i] = expl(x[i]) / sqrtl(1 + powl(x[0], x[i]));
  Total total = {0, 1}, copy;
  for (int i = 0; i < n; i++)
    add(&total, terms[i] * total.sum);
  free(terms);
  memcpy(&copy, &total, sizeof copy);
  return (double)(logl(copy.sum) * copy.count);
}

/* Neither the product nor its adjoint fits a double. */
static double beyond_double(const double *x) {
  volatile long double huge = 1e2000L;
  return (double)(*x * huge * *x / huge);
}

int main(void) {
  VERIFY(in_memory);
  double x = 3, g;
  ad_gradient(beyond_double(ad_input(&x, 1)), &g);
  EXPECT(g, 6);
  return failures;
}
