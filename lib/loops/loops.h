/* Transformations of loops, and of the lanes of wide requests. */
#pragma once

#include "ir/build.h"

/* The code that a transformation takes: a module, or what the entry of a wide request calls. That
 * is still the code for one direction, which will be repeated for each. */
typedef struct {
  Op root;
  int directions;
} Scope;

/* Callees come first, and a request's functions right before the one that makes it. */
Ops functions_in(Ir *ir, Scope scope);
Ops loops_in(Ir *ir, Scope scope);
/* It calls, allocates or is watched, so a second copy of its loop would gain nothing. */
bool keeps_loop_plain(const Ir *ir, Op op);
/* Whether a test of addresses holds in all directions. */
Value build_unanimous(const Builder *b, Scope scope, Value test);
/* Gives each direction a shadow of its own. */
Value own_in_direction(Scope scope, Value shadow);

void merge_lane_shadows(Ir *ir);
/* Of an allocation in the code for one direction. */
bool may_merge_lanes(Ir *ir, Value shadow);
/* The bytes in the function's widest vectors. */
int register_bytes(const Ir *ir, Op function);
void hoist_invariants(Ir *ir, Scope scope);
/* Hands the matrix products in linearized loops to the runtime. */
void contract_loops(Ir *ir, Scope scope);
void peel_loops(Ir *ir, Scope scope);
void expand_powers(Ir *ir, Scope scope);
void lift_checks(Ir *ir, Scope scope);
/* Runs the iterations of linearized loops in lanes, where that pays. */
void widen_loops(Ir *ir, Scope scope);
/* The first takes only outermost loops that write nothing, which stay easy to fuse. */
void interleave_sums(Ir *ir);
void interleave_nests(Ir *ir);
/* Guards the reverse loops that only spread adjoints, by a test of those. */
void skip_zero_adjoints(Ir *ir);
/* Whether a vector of these calls can have libm's very results. */
bool has_exact_vector_form(Ir *ir, Op op);
/* Marks the calls that have a vector form. */
void mark_vector_math(Ir *ir);
void vectorize_loops(Ir *ir);
