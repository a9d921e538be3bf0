#include <adlir.h>
#include <math.h>

double model(double x);
int model_calls(void);
void set_gain(double gain);
double __enzyme_autodiff(void *, ...);

/* The derivative shares each file's static variables with the rest of the program. */
int main(void) {
  set_gain(ad_detach(3.0));
  double slope = __enzyme_autodiff((void *)model, 2.0);
  return fabs(slope - (12 * sin(2) + 12 * cos(2))) > 1e-13 || model_calls() != 1;
}
