#include <adlir.h>

double parsed(const double *x);

int main(void) {
  double x = 2, g;
  ad_gradient(parsed(ad_input(&x, 1)), &g);
}
