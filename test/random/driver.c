/* Prints the value of PROGRAM and its gradient by reverse and by forward mode. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef double real;
#include PROGRAM

extern int enzyme_dup, enzyme_const;
void __enzyme_autodiff(void *, ...);
double __enzyme_fwddiff(void *, ...);

/* Volatile, so that loops over n keep a trip count that is unknown until run time. */
static volatile int length = N;

int main(void) {
  double x[N] = POINT, gradient[N] = {0};
  int n = length;

  /* Reverse mode adds to the shadow. A second call shows state left by the first. */
  for (int call = 0; call < 2; call++)
    __enzyme_autodiff((void *)f, enzyme_dup, x, gradient, enzyme_const, n);

  for (int i = 0; i < N; i++) {
    double direction[N] = {0};
    direction[i] = 1;
    double tangent = __enzyme_fwddiff((void *)f, enzyme_dup, x, direction, enzyme_const, n);
    printf("value %.17g\nreverse %.17g\nforward %.17g\n", f(x, n), gradient[i] / 2, tangent);
  }
  return 0;
}
