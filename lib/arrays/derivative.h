/* One derivative at the array level, which is made in a copy of its function.
 *
 * Forward mode puts a tangent beside each varied value. Reverse mode gives only the memrefs theirs,
 * which are their shadows, and then appends the reverse sweep. Whatever has no rule here is an
 * obstacle: the copy is dropped, and the request is left to the stages below. */
#pragma once

#include "arrays/structured.h"
#include "ir/tables.h"

typedef struct {
  Ir *ir;
  Op request, function;
  bool reverse;
  Op obstacle;
  Map varied;   /* Values, and the records of memory. */
  Map memory;   /* Memref -> Memory. */
  Map writes;   /* Op of the function -> the memrefs that it may write, as Values. */
  Map tangents; /* Value -> its tangent or shadow. */
  Map freed;    /* The records of memory that the reverse sweep frees. */
  Block
      discards; /* Replaced ops. They last, so that no key of a map comes to mean another value. */
} Derivative;

/* Memrefs that may be views of one buffer. */
typedef struct Memory {
  struct Memory *merged_into;
  Op allocation;   /* If that is its only source. */
  bool outside;    /* It may have been there before the function ran. */
  bool shadowless; /* And the request has no shadow for it. */
} Memory;

/* A copy with its calls inlined, and its loops in the form of Range. */
Op prepare_function(Ir *ir, Op function);
bool can_prepare(const Ir *ir, Op function);

/* An scf.for counts from 0 by 1. An scf.while does all its work in its second region, and carries
 * its condition and its index first. */
typedef struct {
  Block body;
  Value index, count;
  Values initial, carried, next, results;
} Range;
Range range_of(const Ir *ir, Op loop);
void make_ranges(Ir *ir, Op function);
/* Gives what the block's terminator takes. */
Values clone_block(const Builder *b, Block block, Values arguments);

void meet_obstacle(Derivative *d, Op op);
/* `active` are the function's arguments that have derivatives. */
void find_activity(Derivative *d, Values active);
void mark_varied(Derivative *d, Value value);
void spread_activity(Derivative *d, Block block);
bool varies(const Derivative *d, Value value);
Memory *memory_of(const Derivative *d, Value memref);
/* Whether a derivative reaches the op, or anything inside it. */
bool is_active(const Derivative *d, Op op);
/* Whether what `op` reads of the memref may have changed when the reverse sweep comes back. */
bool is_overwritten(const Derivative *d, Op op, Value memref);
/* It writes its first operand into its second, a memref. */
bool is_write(Op op);
/* It moves, converts or chooses among its float operands, so it serves their tangents too. */
bool is_linear_op(Op op);

/* The rule of a scalar op or of a call of libm, or null. */
const Rule *primitive_rule(Ir *ir, Op op);
/* A derivative times the primitive's partial by one operand. */
Value scale_by_partial(const Builder *b, Op op, int at, Value derivative);
/* It is zero if either factor is. */
Value scale(const Builder *b, Value derivative, Value factor);
/* Leaves ops of MLIR's own dialects in place of those that the rule table is written in. */
void spell_partials(Ir *ir, Op function);

Value room_like(const Builder *b, Value array, bool tensor);
Value zeros_like(const Builder *b, Value value);
/* Zeros for a value that has none. */
Value tangent_of(const Derivative *d, const Builder *b, Value value);
void set_tangent(Derivative *d, Value value, Value tangent);
void add_tangents(Derivative *d, Block block);
void add_structured_tangents(Derivative *d, Op op);
void discard(Derivative *d, Op op, Values replacements);
/* Calls one of a foreign op's functions with its operands and then `derivatives`. */
Values call_rule(const Builder *b, Op op, const char *mark, Values derivatives);
Values float_values(const Ir *ir, Values values);

/* The reverse sweep of one block. A value that has no adjoint in the map has zero. */
typedef struct {
  Derivative *d;
  Builder b;
  Map adjoints;
  /* In the body of a linalg op, the one array from outside whose reads are transposed, and the
   * memref that takes its adjoint. */
  bool in_body;
  Value gathered, scattered;
} Sweep;

Value adjoint_of(const Sweep *s, Value value);
/* Zeros where there is none. */
Value full_adjoint(const Sweep *s, Value value);
void set_adjoint(Sweep *s, Value value, Value adjoint);
void add_adjoint(Sweep *s, Value value, Value term);
void reverse_block(Sweep *s, Block block);
void reverse_structured(Sweep *s, Op op);
void reverse_loop(Sweep *s, Op op);
void reverse_branch(Sweep *s, Op op);
/* The memref as `op` reads it: itself, or a copy that is added to `copies`. */
Value preserved(Sweep *s, Op op, Value array, Values *copies);
