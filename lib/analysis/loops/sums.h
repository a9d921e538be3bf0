/* Sums, and the adjoints that are known before the forward sweep has ended. */
#pragma once

#include "ir/control.h"

/* Of floats, where the flags leave the order free. The op may be null. */
bool is_reassociable_addition(const Ir *ir, Op op);
/* Whether a carried value is a reduction: only added to, in any order. The adjoint of such a
 * derivative is the same throughout. */
bool is_sum(const Ir *ir, const Loop *loop, int at);
/* Among its derivatives. */
bool carries_only_sums(const Ir *ir, Op op);

typedef struct EarlyAdjoints EarlyAdjoints;
struct EarlyAdjoints {
  Builder builder;
  /* The adjoint of an operand of the function's return or of an early store. */
  Value (*seed)(EarlyAdjoints *, Op user, int at);
  /* A factor or a condition of the forward sweep, at the builder; null if it is not to be had. */
  Value (*primal)(EarlyAdjoints *, Value);
  void *data;
  const Map *replayed; /* The loops that will be, through which no adjoint can be followed. */
  Map known;
};

/* Builds a derivative's adjoint from the seeds alone, by following its uses to the end of its
 * function. Null if one of them needs the reverse sweep. */
Value build_early_adjoint(EarlyAdjoints *e, Value value);
