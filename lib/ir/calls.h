/* The call graph. A closure is a region op that is a call and its callee in one: an ad.parallel, or
 * a piece, which is an ad.fused, ad.replayed, ad.steps or ad.checkpointed.
 *
 * MLIR's CallGraph sees only ops whose operands are their callee's arguments. Requests, pullbacks,
 * custom rules and the halves of a split call are edges too, so the one walk here is our own. */
#pragma once

#include "ir/symbols.h"

bool is_piece(const Ir *ir, Op op);
bool is_closure(const Ir *ir, Op op);
/* A function or a closure. */
bool is_callable(const Ir *ir, Op op);
/* An ad.call, or a closure of linearized code. */
bool is_linear_call(const Ir *ir, Op op);
/* Null unless the op is a closure or a direct call. */
Op callee_of(const Ir *ir, Op op);
/* The same, looking through closures that only pass their operands on to a linear call. */
Op code_run_by(const Ir *ir, Op op);
/* The ad.parallel on that way, or null. */
Op team_run_by(const Ir *ir, Op op);
/* As nested_ops, without what is inside other closures. */
Ops own_ops(const Ir *ir, Op root);

typedef struct {
  const Ir *ir;
  bool (*follows)(const Ir *, Op call); /* Null for every call. */
  Map seen;
  Ops functions; /* With bodies, closures included. Callees come before their callers. */
  bool recursive;
} CallWalk;

/* Adds what `root` is or reaches, as far as the walk has not seen it. */
void walk_calls(CallWalk *walk, Op root);
/* The same for the ops inside `root`. */
void walk_inside(CallWalk *walk, Op root);
Ops functions_under(const Ir *ir, Op root, bool (*follows)(const Ir *, Op));
bool reaches_kind(const Ir *ir, Op root, bool (*follows)(const Ir *, Op), OpKind kind);
/* The linearized functions and closures that will have a reverse sweep. */
Map taped_functions(const Ir *ir);
/* Adds to a set of functions those that reach it through these calls. */
void add_callers(const Ir *ir, Ops calls, Map *functions);

/* A closure like `model`, with an empty block. */
Op begin_closure_like(const Builder *b, Op model, Types types, Values inputs);
/* Puts a closure with the same operands and results in the place of a call, and the call in it. */
Op enclose_call(Ir *ir, Op call, OpKind kind, Attrs attrs);
/* Moves the ops from `first` up to `end` into a closure whose operands start with `leading`. */
Op enclose_ops(Ir *ir, Op first, Op end, OpKind kind, Values leading);
/* Gives a callable an argument for each outer value that it uses, and its call the operand.
 * Constants are copied in. */
void capture_values(Ir *ir, Op callable, Op call);
/* Gives a closure one more operand, and returns the argument for it. */
Value pass_to_closure(Ir *ir, Op closure, Value value);
/* Variables move to the start of the caller. */
void inline_call(Ir *ir, Op call);
/* Has the tape give back what `call` allocates. */
void rewind_around(Ir *ir, Op call);

bool calls_function(const Ir *ir, Op op, const char *name);
/* It allocates, copies, fills or frees memory that may be a device's. */
bool is_device_call(const Ir *ir, Op op); /* It is such a call, or one of ad_alloc or ad_free. */
bool is_for_devices(const Ir *ir, Op op);
/* It is a launch, or such a call. */
bool uses_device(const Ir *ir, Op op);
/* The ad.rule_call that has the reverse sweep run a launch's gradient, and does nothing else. */
bool keeps_launch(const Ir *ir, Op op);
