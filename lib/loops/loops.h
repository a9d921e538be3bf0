/* Transformations of loops, and of the lanes of wide requests. */
#pragma once

#include "ir/ir.h"

void merge_lane_shadows(Ir *ir);
/* The bytes in the function's widest vectors. */
int register_bytes(const Ir *ir, Op function);
void hoist_invariants(Ir *ir);
/* Hands the matrix products in linearized loops to the runtime. */
void contract_loops(Ir *ir);
void peel_loops(Ir *ir);
/* Runs the iterations of linearized loops in lanes, where that pays. */
void widen_loops(Ir *ir);
/* The first takes only outermost loops that write nothing, which stay easy to fuse. */
void interleave_sums(Ir *ir);
void interleave_nests(Ir *ir);
/* Guards the reverse loops that only spread adjoints, by a test of those. */
void skip_zero_adjoints(Ir *ir);
/* Marks the calls that libmvec has a vector form of. */
void mark_vector_math(Ir *ir);
void vectorize_loops(Ir *ir);
