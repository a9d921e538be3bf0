/* What each op of a raised function means to differentiation. The analyses, the check and the
 * linearizer all dispatch on this, so that they agree. */
#pragma once

#include "ir/tables.h"

typedef enum {
  ROLE_INERT,     /* Nothing flows through it: constants, comparisons, ad.detach, terminators. */
  ROLE_PRIMITIVE, /* It has a rule. */
  ROLE_CONVERT,   /* From one float type to another. */
  ROLE_NO_RULE,   /* It computes a float, and has no rule. */
  ROLE_INTEGER,   /* It computes an integer from integers. */
  ROLE_MOVE,      /* Its result is made of its operands' bytes. */
  ROLE_SELECT,
  ROLE_GLOBAL,
  ROLE_ALLOCA,
  ROLE_ADDRESS, /* A pointer into the same object as its first operand. */
  ROLE_NO_DIFF, /* The same, as a constant one. */
  ROLE_LOAD,
  ROLE_STORE,
  ROLE_ATOMIC,
  ROLE_IF,
  ROLE_LOOP,
  ROLE_CALL, /* Of one of the request's own functions. */
  ROLE_ALLOCATE,
  ROLE_FREE,
  ROLE_MEASURE,
  ROLE_COPY,
  ROLE_FILL,
  ROLE_INSPECT,
  ROLE_UNWIND,
  ROLE_BARRIER,
  ROLE_TEAMWORK, /* It starts a team of threads, or orders them. */
  ROLE_SHUFFLE,  /* Of a float, between the lanes of a warp. */
  ROLE_NATIVE,   /* A library's routine. The next two, around it, say what it does. */
  ROLE_ACCESS,
  ROLE_ROUTINE,
  ROLE_OPAQUE, /* It may do anything, and we cannot see what. */
  ROLE_COUNT
} Role;

Role role_of(Ir *ir, Op op);

/* An atomic addition of floats, whose result nothing uses. */
bool is_atomic_sum(const Ir *ir, Op op);

/* How a request differentiates an ad.custom, whose role is opaque. */
typedef enum { BY_BODY, BY_RULE, BY_PARTIALS, BY_NOTHING } Route;
Route route_of(const Ir *ir, Op custom, Op request);

/* `length` bytes of the result, from `to` on, are those of `from` that start at `offset`. */
typedef struct {
  Value from;
  int64_t offset, to, length;
} Move;
typedef VEC(Move) Moves;
/* Empty unless the op has ROLE_MOVE. */
Moves moves_of(Ir *ir, Op op);

/* `to` may take on the value `from`: through a select, an if, a loop or a call. */
typedef struct {
  Value from, to;
} Link;
typedef VEC(Link) Links;
Links links_of(Ir *ir, Op op, Role role);

/* The length operand of a copy or fill, if it is constant; else -1. */
int64_t constant_length(const Ir *ir, Op op);
/* The pointer that `address` was derived from by offsets alone. */
Value base_of(const Ir *ir, Value address);

/* The ad.release that does later what a call of a deallocator would do with these operands. */
Op build_release(const Builder *b, Op free, Values inputs);

/* What a call of an allocator asks for with these operands; null if it does not say. */
Value build_allocated_bytes(const Builder *b, Op allocation, Values inputs);

/* No smaller piece of an integer can hold a derivative. */
int64_t least_float_bytes(const Ir *ir);
/* The exchange by which an inner request's kernel takes an adjoint, and leaves zero. */
bool is_atomic_take(const Ir *ir, Op op);
