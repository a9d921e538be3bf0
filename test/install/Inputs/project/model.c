#include <math.h>

double model(const double *x) { return x[0] * sin(x[1]); }
