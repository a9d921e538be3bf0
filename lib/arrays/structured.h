/* Reads any structured op of linalg as a generic one, and builds generic ones. */
#pragma once

#include "arrays/build.h"

/* One operand: a scalar, or an array that `map` indexes by the loops. */
typedef struct {
  Value array;
  MlirAffineMap map;
  Value element; /* The body's argument for it. */
} Access;
typedef VEC(Access) Accesses;

typedef struct {
  Op op;
  Block body;
  int loops;
  bool tensors;
  Accesses inputs, outputs;
  Values yields;
} Structured;

bool is_structured_op(Op op);
Structured structured_of(const Ir *ir, Op op);
Accesses all_accesses(const Ir *ir, const Structured *s);
/* The axis that is indexed by this loop alone, or -1. */
int axis_of_loop(MlirAffineMap map, int loop);
bool follows_loop(MlirAffineMap map, int loop);
Value trip_count(const Builder *b, const Structured *s, int loop);
/* The body adds to this output a term that does not depend on it. */
bool sums_into(const Ir *ir, const Structured *s, int output);
/* All that it does is c += a b, in floats. */
bool is_contraction(const Ir *ir, const Structured *s);

/* Loops and a body, to which operands are added. */
typedef struct {
  const Builder *outer;
  Builder body;
  int loops;
  Accesses inputs, outputs;
} Generic;

Generic begin_generic(const Builder *b, int loops);
/* These two give the element. A scalar is its own. */
Value add_input(Generic *g, Value array, MlirAffineMap map);
Value add_output(Generic *g, Value array, MlirAffineMap map);
MlirAffineMap identity_map(const Ir *ir, int loops);
/* Inputs that neither the body nor the trip counts need are left out. Gives the op, whose outputs
 * are then the tensors that result, or the memrefs. */
Op end_generic(Generic *g, Values yields);
/* c += a b, as a linalg.matmul if it is one. Gives the new c. */
Value build_contraction(const Builder *b, int loops, Access c, Access a, Access other);
/* a + b for floats and tensors; a memref `a` is added to. */
Value add_values(const Builder *b, Value a, Value other);
