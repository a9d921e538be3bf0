/* Compiled by clang alone, so that Adlir sees no body. */
double lookup(double x) { return 10 * x; }
void halve(double *x) { *x /= 2; }
double peek(const double *x) { return *x; }
