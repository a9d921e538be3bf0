/* The linear systems of ad_implicit, and the part of the runtime that serves them. */
#ifndef ADLIR_SYSTEMS_H
#define ADLIR_SYSTEMS_H

#include "adlir/results.h"

#ifdef __cplusplus
extern "C" {
#endif

/* AD_SYMMETRIC promises that the Jacobian is, which is checked. With AD_MATRIX_FREE it is never
 * stored. */
enum { AD_SYMMETRIC = 1, AD_MATRIX_FREE = 2 };

/* The Jacobian of the residual by the unknowns, or its transpose. */
typedef struct {
  size_t n;
  int transposed, symmetric;
  const AdSparse *jacobian; /* Never transposed. Null where it is not stored. */
} AdSystem;

/* Writes the product of the system's matrix and x. */
void ad_multiply(const AdSystem *system, const double *x, double *product);
/* Writes the x whose product is b. It gets x zeroed. */
typedef void AdSolver(const AdSystem *system, const double *b, double *x, void *data);

/* Only adlir/solvers.h and the runtime use what follows. */

/* Up to this order, a Jacobian is dense. */
enum { AD_SMALL_SYSTEM = 32 };

typedef AdPullback *AdRecorder(const AdCall *call);
typedef struct AdFactors AdFactors;
/* Gives null for a singular matrix. */
typedef AdFactors *AdFactoriser(const AdSparse *matrix);
AdFactoriser __adlir_sparse_factors;

/* Gives an operator, for lib/runtime/solvers/operator.h. `place` ends in ": ". `forward` has one
 * lane with AD_MATRIX_FREE, and else AD_SPARSE_LANES. What is not needed may be null. */
__attribute__((nothrow)) size_t __adlir_open_system(const char *place, const AdCall *call,
                                                    const double *residual, size_t flags,
                                                    AdSolver *solver, void *data, AdSweep *forward,
                                                    AdRecorder *record, AdSweep *trace,
                                                    AdFactoriser *factorise);
/* Changes no value, and gives the second array the derivative that the operator makes of the
 * first's. Each is described as a matrix of one column; see lib/models/library.h. Only code outside
 * a derivative would link to it, and that never calls it. */
__attribute__((nothrow, weak)) void __adlir_linear(const void *, ptrdiff_t, ptrdiff_t, ptrdiff_t,
                                                   ptrdiff_t, ptrdiff_t, void *, ptrdiff_t,
                                                   ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t,
                                                   size_t map, size_t pulls);
__attribute__((nothrow)) void __adlir_close_operator(size_t map);

#ifdef __cplusplus
}
#endif

#endif
