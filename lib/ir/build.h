/* Building and cloning ops. */
#pragma once

#include "ir/types.h"

/* Inserts before `before`, or at the end of `block` when that is null. */
typedef struct {
  Ir *ir;
  Block block;
  Op before;
  Location location;
} Builder;

Builder builder_before(Ir *ir, Op op);
Builder builder_after_value(Ir *ir, Value value);
Builder builder_at_start(Ir *ir, Block block, Location location);
Builder builder_at_end(Ir *ir, Block block, Location location);
/* At the end of a new, empty block that belongs to no op yet. */
Builder builder_in_new_block(const Builder *outer);
Value add_argument(const Builder *b, Type type);
Values add_block_arguments(const Builder *b, Types types);

typedef struct {
  const char *name;
  Attr value; /* Left out when null. */
} Named;
typedef VEC(Named) Attrs;
#define ATTRS(...) LIST(Attrs, Named, __VA_ARGS__)
#define NO_ATTRS ((Attrs){0})
typedef VEC(Block) Blocks;
#define BLOCKS(...) LIST(Blocks, Block, __VA_ARGS__)

/* Each block becomes a region; a null one becomes an empty region. */
Op build_named(const Builder *b, const char *name, Types types, Values inputs, Attrs attrs,
               Blocks regions);
Op build_op(const Builder *b, OpKind kind, Types types, Values inputs, Attrs attrs);
Value build_value(const Builder *b, OpKind kind, Type type, Values inputs);
Op build_effect(const Builder *b, OpKind kind, Values inputs);
Value build_binary(const Builder *b, OpKind kind, Value left, Value right);
/* OP_ARITH_ADD, OP_ARITH_SUB, OP_ARITH_MUL or OP_ARITH_TRUNC, known not to overflow. */
Value build_exact(const Builder *b, OpKind kind, Type type, Values inputs);

Value build_integer(const Builder *b, Type type, int64_t number);
Value build_size(const Builder *b, int64_t number);
Value build_float(const Builder *b, Type type, double number);
Value build_null(const Builder *b, Type type);
Value build_poison(const Builder *b, Type type);
/* Truncates or extends an integer, or turns a pointer into one. */
Value build_resize(const Builder *b, Value value, Type type, bool is_signed);

typedef enum { EQ, NE, SLT, SLE, SGT, SGE, ULT, ULE, UGT, UGE } IntegerTest;
static inline IntegerTest negated_test(IntegerTest test) {
  static const IntegerTest negated[] = {NE, EQ, SGE, SGT, SLE, SLT, UGE, UGT, ULE, ULT};
  return negated[test];
}
static inline bool is_less_test(IntegerTest test) {
  return test == SLT || test == SLE || test == ULT || test == ULE;
}
static inline bool is_strict_test(IntegerTest test) {
  return test == SLT || test == SGT || test == ULT || test == UGT;
}
typedef enum { FLOAT_EQUAL = 1, FLOAT_LESS = 4 } FloatTest;
Value build_compare(const Builder *b, IntegerTest test, Value left, Value right);
Value build_float_compare(const Builder *b, FloatTest test, Value left, Value right);
/* The condition, with a hint of what it mostly is. */
Value build_expected(const Builder *b, Value condition, bool usually);
Value build_is_null(const Builder *b, Value pointer);
Value build_not(const Builder *b, Value condition);
Value build_select(const Builder *b, Value condition, Value chosen, Value otherwise);
/* The greater of two integers with SGT, and the lesser with SLT. */
Value build_extreme(const Builder *b, IntegerTest test, Value x, Value y);

Value build_alloca(const Builder *b, Type type, Value count, int64_t alignment);
Value build_variable(const Builder *b, Type type);
/* The address of element `index`, which is inside the same object as `base`. */
Value build_element(const Builder *b, Type type, Value base, Value index);
Value build_offset(const Builder *b, Value base, int64_t bytes);
/* As build_element, but it may point anywhere. */
Value build_indexed(const Builder *b, Type type, Value base, Value index);
Value build_flat_pointer(const Builder *b, Value pointer);
Value build_load(const Builder *b, Type type, Value address);
Op build_store(const Builder *b, Value value, Value address);
/* Takes back the promise of alignment that these two make. */
Op unaligned(Op access);
void set_space(const Ir *ir, Op access, int64_t space);
/* OP_MEMCPY or OP_MEMMOVE. */
Op build_copy(const Builder *b, OpKind kind, Value target, Value source, Value bytes);
Op build_clear(const Builder *b, Value target, Value bytes);

/* Saves `value` where it is made, but outside the part of the tape that its call gives back, in a
 * slot declared in `entry`. Restores it at `b`. */
Value build_saved(const Builder *b, Block entry, Value value);
Value build_scratch(const Builder *b, Value bytes, int64_t alignment);

/* A value's counterpart under `map`, or the value itself when it has none. */
Value mapped(const Map *map, Value value);
Values mapped_values(const Ir *ir, const Map *map, Values values);
void map_values(const Ir *ir, Map *map, Values from, Values to);
/* Clones `op` with its regions, and maps its results to the clone's. */
Op clone_op(const Builder *b, Op op, Map *map);
Op clone_with_operands(const Builder *b, Op op, Values inputs);
/* Moves the ops from `first` up to `end`, or to the end of their block if that is null. */
void move_ops(const Builder *b, Op first, Op end);
void add_operand(const Ir *ir, Op op, Value value);
Attrs attrs_of(const Ir *ir, Op op);
