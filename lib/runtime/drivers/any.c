/* The drivers of adlir.h for a language that cannot include it, such as Rust. A call of
 * __enzyme_drive_NAME(function, ...) stands for adlir_with_any_NAME(...), with that function for
 * __adlir_call; see import/requests/drivers.c. */
#include "adlir.h"

#define ENTRY __attribute__((nodebug))
#pragma clang diagnostic ignored "-Wmissing-prototypes"

ENTRY double adlir_with_any_gradient(const AdCall *call, double *gradient) {
  return adlir_with_gradient(call, gradient);
}

ENTRY void adlir_with_any_jvp(const AdCall *call, const double *dx, double *dy) {
  adlir_with_jvp(call, dx, dy);
}

ENTRY AdPullback *adlir_with_any_vjp(const AdCall *call) { return adlir_with_vjp(call); }

ENTRY void adlir_with_any_jacobian(const AdCall *call, double *jacobian) {
  adlir_with_jacobian(call, jacobian);
}

ENTRY void adlir_with_any_hvp(const AdCall *call, const double *v, double *product) {
  adlir_with_hvp(call, v, product);
}

ENTRY void adlir_with_any_hessian(const AdCall *call, double *hessian) {
  adlir_with_hessian(call, hessian);
}

ENTRY void adlir_with_any_sparse_jacobian(const AdCall *call, AdSparse *matrix) {
  adlir_with_sparse_jacobian(call, matrix);
}

ENTRY void adlir_with_any_sparse_hessian(const AdCall *call, AdSparse *matrix) {
  adlir_with_sparse_hessian(call, matrix);
}

ENTRY void adlir_with_any_check(const AdCall *call, AdCheck *check) {
  *check = adlir_with_check(call);
}

ENTRY void adlir_with_any_implicit(const AdCall *call) { adlir_with_implicit(call, NULL, NULL); }
