#include <math.h>

double activation(double x);

static int calls;

int model_calls(void) { return calls; }

double model(double x) {
  calls++;
  return activation(x) * sin(x);
}
