/* The derivative of a solver's answer, in place of that of its iterations. adlir.h includes this,
 * and docs/solvers.md has examples. */
#ifndef ADLIR_SOLVERS_H
#define ADLIR_SOLVERS_H

#include "adlir/drivers.h"
#include "adlir/systems.h"

/* Evaluates `solve` with no derivative. Then calls `residual`, which has the unknowns as its
 * ad_input() and as many equations as its ad_output(), and gives the unknowns the derivative that
 * keeps those at zero. */
#define ad_implicit(solve, residual) ADLIR_IMPLICIT(solve, residual, 0, 0, 0)
/* `flags` is a constant, made of AD_SYMMETRIC and AD_MATRIX_FREE. */
#define ad_implicit_with(solve, residual, flags) ADLIR_IMPLICIT(solve, residual, flags, 0, 0)
/* An AdSolver solves the linear systems. It gets `data`, which must outlive the request. */
#define ad_implicit_by(solve, residual, flags, solver, data)                                       \
  ADLIR_IMPLICIT(solve, residual, (flags) | ADLIR_OWN_SOLVER, solver, data)

/* The rest is how the above is done. */

enum { ADLIR_OWN_SOLVER = 4 };
#define ADLIR_IMPLICIT(solve, residual, flags, solver, data)                                       \
  ((void)ad_no_diff(solve), (void)(residual),                                                      \
   adlir_with_implicit(__adlir_bound(1 | (flags) << 1), solver, data))

#ifdef __clang__
#pragma clang system_header
#define ADLIR_DRIVER static __inline__ __attribute__((unused, nodebug))
#else
#define ADLIR_DRIVER static __inline__ __attribute__((unused))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* How many derivatives are being taken of the code that asks. */
__attribute__((const, nothrow)) size_t __adlir_order(void);
ADLIR_DRIVER double adlir_detach_unknown(double value) { return value; }

/* Gives the operator that takes a change of the residual to the change of the unknowns that makes
 * up for it. The sweeps are only named here, so they are no inner requests. */
ADLIR_DRIVER size_t adlir_with_system(const AdCall *call, const double *residual, AdSolver *solver,
                                      void *data) {
  size_t flags = __adlir_known(4);
  if (flags & AD_MATRIX_FREE)
    return __adlir_open_system(__adlir_placed(""), call, residual, flags, solver, data,
                               flags & AD_SYMMETRIC ? 0 : adlir_with_tangent, adlir_with_vjp, 0, 0);
  if (__adlir_known(0) && __adlir_known(0) <= AD_SMALL_SYSTEM)
    return __adlir_open_system(__adlir_placed(""), call, residual, flags, solver, data,
                               adlir_with_colours, 0, 0, 0);
  return __adlir_open_system(__adlir_placed(""), call, residual, flags, solver, data,
                             adlir_with_colours, adlir_with_vjp, adlir_with_sets,
                             flags & ADLIR_OWN_SOLVER ? 0 : __adlir_sparse_factors);
}

/* Each round is a step of Newton's method with the Jacobian held constant. It has the length zero,
 * and makes one more order of derivatives right. The last call gives whatever else the residual
 * writes its whole derivative. */
ADLIR_DRIVER void adlir_with_implicit(const AdCall *call, AdSolver *solver, void *data) {
  size_t n = call->n, m = call->m, order = __adlir_order(), system = 0;
  double *u = (double *)call->x, *y = call->y;
  void *rest = call->rest;
  for (size_t i = 0; order && i < n; i++)
    u[i] = adlir_detach_unknown(u[i]);
  for (size_t round = 0; round < order; round++) {
    double *x = adlir_zeros(n), *r = adlir_zeros(m), *step = adlir_zeros(n);
    adlir_copy(x, u, n);
    adlir_copy(r, y, m);
    __adlir_call(x, r, rest);
    if (!round)
      system = adlir_with_system(call, r, solver, data);
    __adlir_linear(r, sizeof *r, (ptrdiff_t)m, 1, 1, 1, step, sizeof *r, (ptrdiff_t)n, 1, 1, 1,
                   system, 0);
    if (round + 1 == order)
      __adlir_close_operator(system);
    for (size_t i = 0; i < n; i++)
      u[i] += step[i];
    __builtin_free(x);
    __builtin_free(r);
    __builtin_free(step);
  }
  __adlir_call(u, y, rest);
}

#undef ADLIR_DRIVER

#ifdef __cplusplus
}
#endif

#endif
