/* Prints the value, the gradient and the gradient's spread of PROGRAM by dual numbers. */
#include "dual.h"

#include PROGRAM

int main() {
  for (int i = 0; i < N; i++) {
    real x[N] = POINT;
    x[i].tangent = x[i].spread = 1;
    real y = f(x, N);
    printf("value %.17g\ngradient %.17g\nspread %.17g\n", y.value, y.tangent, y.spread);
  }
}
