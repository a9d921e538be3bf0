/* Compares the module's `derivative` with CLOSED_FORM, an expression in x and n. */
#include "verify.h"

double derivative(double x, long n);

int main(void) {
  for (long n = 1; n <= 5; n++)
    for (int i = 0; i < 2; i++) {
      double x = i ? 1.25 : -0.75;
      EXPECT(derivative(x, n), CLOSED_FORM);
    }
  return failures != 0;
}
