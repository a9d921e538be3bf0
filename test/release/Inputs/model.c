/* The program that flags.test compiles. It exits with 0 if its gradient is right. */
#include <adlir.h>

static double power(const double *x, int n) {
  double y = 1;
  for (int i = 0; i < n; i++)
    y *= *x;
  return y;
}

#ifdef KERNEL
AD_KERNEL static void compute(const double *x, double *y, int n) { *y = power(x, n); }

static double launched(const double *x, int n) {
  double *buffer = ad_alloc(sizeof *x), *y = ad_alloc(sizeof *y);
  *buffer = *x;
  ad_launch(1, 1, compute(buffer, y, n));
  double result = *y;
  ad_free(buffer), ad_free(y);
  return result;
}
#define power launched
#endif

int main(int argc, char **argv) {
  (void)argv;
  double x = 2, slope;
  ad_gradient(power(ad_input(&x, 1), argc + 2), &slope);
  return slope != 12;
}
