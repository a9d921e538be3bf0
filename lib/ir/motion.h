/* Where ops stand relative to each other, and moving them earlier. */
#pragma once

#include "ir/control.h"

/* True also of `outer` itself. */
bool is_inside(Op op, Op outer);
bool is_defined_inside(Value value, Op outer);
typedef VEC(MlirOpOperand) Uses;
Uses outside_uses(const Ir *ir, Value value, Op outer);
void set_use(MlirOpOperand use, Value value);
/* The op that holds `place`, or is it, in the innermost block that also holds `op`. */
Op ancestor_beside(Op place, Op op);
/* Whether `op` could use the value. */
bool is_available(Value value, Op op);
/* The outermost loop around `op` in its function, or else `op` itself. */
Op outermost_loop(const Ir *ir, Op op);
bool holds_kind(const Ir *ir, Op root, OpKind kind);
bool holds_loop(const Ir *ir, Op root);

/* It has no effect and cannot trap, so it may run where the program would not have run it. */
bool is_speculable(const Ir *ir, Op op);
/* Adds to `ops`, in order, the ops that must move for `value` to be available at `place`. They
 * are speculable, or among `also`, which may be null. */
bool find_hoisted(const Ir *ir, Value value, Op place, const Map *also, Map *ops);
void move_before(const Map *ops, Op place);
/* Both of the above; false, with nothing moved, if it cannot be done. */
bool hoist(const Ir *ir, Value value, Op place);

/* Has a counted loop start at iteration `done`, with these carried values. */
void resume_loop(const Builder *b, const Loop *loop, Value done, Values state);
