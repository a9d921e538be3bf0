/* Sums, and the adjoints that are known before the forward sweep has ended. */
#ifndef ADLIR_ANALYSIS_LOOPS_SUMS_H
#define ADLIR_ANALYSIS_LOOPS_SUMS_H

#include "ir/control.h"

/* Whether a carried derivative is only added to, so that its adjoint is the same throughout. */
bool is_sum(const Ir *ir, const Loop *loop, int at);

typedef struct EarlyAdjoints EarlyAdjoints;
struct EarlyAdjoints {
  Builder builder;
  /* The adjoint of an operand of the function's return or of a store marked ad.early. */
  Value (*seed)(EarlyAdjoints *, Op user, int at);
  /* A factor or a condition of the forward sweep, at the builder; null if it is not to be had. */
  Value (*primal)(EarlyAdjoints *, Value);
  void *data;
  Map known;
};

/* Builds a derivative's adjoint from the seeds alone, by following its uses to the end of its
 * function. Null if one of them needs the reverse sweep. */
Value build_early_adjoint(EarlyAdjoints *e, Value value);

#endif
