/* Each of adlir.h's requests, which bring their drivers into the object. */
#include "parts.h"

CASE(gradient, model(x, few), ad_gradient(model(ad_input(x, N), few), g))

#define MEMBER member(ad_input(x, N), ad_output(y, 2), ad_scratch(&work, 1))
#define FIRST_ROW(name, ...) CASE(name, first_row(x), double y[2] = {0}, work = 0; __VA_ARGS__)

#ifdef REFERENCE
static double first_row(const double *x) {
  double y[2], work;
  member(x, y, &work);
  return y[0];
}
#endif

FIRST_ROW(
    jvp, for (int i = 0; i < N; i++) {
      double dy[2];
      ad_jvp(MEMBER, direction(i), dy);
      g[i] = dy[0];
    })
FIRST_ROW(vjp, AdPullback *pullback = ad_vjp(MEMBER); ad_pullback(pullback, direction(0), g);
          ad_free_pullback(pullback))
FIRST_ROW(jacobian, double rows[2 * N]; ad_jacobian(MEMBER, rows); memcpy(g, rows, sizeof rows / 2))
FIRST_ROW(sparse, AdSparse matrix = {0}; ad_sparse_jacobian(MEMBER, &matrix);
          for (size_t i = 0; i < matrix.row_start[1]; i++) g[matrix.column[i]] = matrix.value[i];
          ad_free_sparse(&matrix))

/* The Hessian's first row is the gradient of the derivative by x[0]. */
static double cubic(const double *x) { return x[0] * x[0] * x[1]; }
CASE(hvp, 2 * x[0] * x[1], ad_hvp(cubic(ad_input(x, N)), direction(0), g))
CASE(hessian, 2 * x[0] * x[1], double rows[N * N]; ad_hessian(cubic(ad_input(x, N)), rows);
     memcpy(g, rows, sizeof rows / N))
CASE(check, cubic(x), AdCheck check = ad_check_gradient(cubic(ad_input(x, 2)));
     if (check.passed && check.worst < 2) ad_gradient(cubic(ad_input(x, N)), g))
