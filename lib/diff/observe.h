/* What the linearizer adds for a debugger, and for the check for NaN. */
#pragma once

#include "diff/linearizer.h"
#include "ir/observers.h"

/* What the user's variables hold at some point of a block. */
typedef struct Bindings {
  struct Bindings *outer;
  Map current;   /* Key -> the observer that last gave that variable, or part of one, its value. */
  Map forgotten; /* The keys that the first arm of the scf.if at hand has assigned. */
  Op line;       /* The observer that began the current one. */
} Bindings;

/* An observer of one of the user's variables, in the forward sweep. */
bool is_binding(const Ir *ir, Op op);
/* Equal pointers for those of the same part of the same variable. */
const char *binding_key(const Ir *ir, Op op);
void bind_region_results(Ir *ir, Op function);

void find_observed_derivatives(Linearizer *l);
/* Whether a stack variable has to move to the tape for a debugger to see it in the reverse sweep.
 */
bool is_observed_later(const Linearizer *l, Value variable);
void linearize_observer(Linearizer *l, const Builder *b, Op op);
/* These two enclose the linearizing of a block. */
void enter_observed_block(Linearizer *l, const Builder *b, Block block, Bindings *bindings);
void leave_observed_block(Linearizer *l, const Builder *b, Block block);
