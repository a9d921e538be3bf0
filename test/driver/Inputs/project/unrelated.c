#include <stdio.h>

__attribute__((constructor)) static void greet(void) { puts("unrelated member linked"); }

double mean(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i];
  return sum / n;
}
