/* A request as ad-cc -g sees it, with the observers of its variables. The stored files hold only
 * the request's thunk, which CALLER calls. */
#include "../case.h"

#ifdef CALLER
double thunk(void *function, int marker, int width, const double *x, double *first, double *second,
             int n) __asm__("observed.request.local");
CASE(observed, 0, double other[N] = {0}; thunk(NULL, 0, 2, x, other, g, few))
#else
static double observed(const double *x, int n) {
  double y = 1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < 3; j++)
      y = y * x[i] + 1;
  return y;
}
CASE(observed, observed(x, few), double other[N] = {0};
     __enzyme_autodiff((void *)observed, enzyme_width, 2, x, other, g, few))
#endif
