/* Builds ops of MLIR's own dialects. What takes an array takes a tensor or a memref. */
#pragma once

#include "ir/symbols.h"

#include <mlir-c/AffineMap.h>

bool is_named(Op op, const char *name);
/* `names` has a space between two, and may hold the shell's patterns. */
bool is_among(Op op, const char *names);
bool is_tensor(Value value);
bool is_memref(Value value);
bool is_array(Value value);
int rank_of(Value array);
int64_t *shape_of(const Ir *ir, Value array);
/* Of an array or a vector, or else the value's own type. */
Type element_of(Value value);
/* A float, or an array, a vector or a complex number of them. */
bool has_floats(Value value);
Type index_type(const Ir *ir);
const char *print_type(const Ir *ir, Type type);
/* What the op's regions use from outside it, each once. */
Values captured_values(const Ir *ir, Op op);
/* The memref that this one is a view of, through any number of views. */
Value viewed_memref(Value memref);
bool is_view(Op op);
/* One group of the operands of an op that has several. */
Values segment(const Ir *ir, Op op, int number);

/* The attributes that stand between the braces of an op's generic form. */
Attrs parse_attrs(const Ir *ir, const char *pattern, ...) __attribute__((format(printf, 2, 3)));
Op make_op(const Builder *b, const char *name, Types types, Values inputs, Attrs attrs);
Value make(const Builder *b, const char *name, Type type, Values inputs);
/* Its result has the type of its first operand. */
Value apply(const Builder *b, const char *name, Values inputs);
void perform(const Builder *b, const char *name, Values inputs);
/* A number of any scalar, vector or complex type. */
Value make_number(const Builder *b, Type type, double number);
Value make_index(const Builder *b, int64_t number);
Value make_compare(const Builder *b, IntegerTest test, Value left, Value right);
typedef enum {
  IS_EQUAL = 1,
  IS_GREATER,
  IS_AT_LEAST,
  IS_LESS,
  IS_AT_MOST,
  IS_UNEQUAL,
  IS_UNORDERED_OR_EQUAL = 8,
  IS_UNORDERED_OR_UNEQUAL = 13,
  IS_UNORDERED
} FloatPredicate;
Value make_float_compare(const Builder *b, FloatPredicate predicate, Value left, Value right);
/* Stands for a conversion that lowering will make unnecessary. */
Value make_cast(const Builder *b, Value value, Type type);
/* A float at another precision. */
Value converted(const Builder *b, Value value, Type type);
/* Stops the program with this error, at the builder's source position. */
void make_assertion(const Builder *b, Value holds, const char *text);

/* A loop from 0 to `count`. Add an argument for each carried value before end_range. */
Builder begin_range(const Builder *b, Value *index);
Op end_range(const Builder *b, const Builder *body, Value count, Values initial, Values next);

Value extent_along(const Builder *b, Value array, int axis);
Values extents_of(const Builder *b, Value array);
/* Without values. A memref has the identity layout, and is the caller's to free. */
Value new_array(const Builder *b, bool tensor, Type element, Values extents);
/* With the static extents of the model's type. */
Value new_array_like(const Builder *b, bool tensor, Value model);
void free_array(const Builder *b, Value array);
/* These two give the tensor that results, or else the memref. */
Value fill_array(const Builder *b, Value array, Value number);
Value copy_array(const Builder *b, Value source, Value target);
Value read_element(const Builder *b, Value array, Values indices);
/* A tensor that reads a memref, for as long as that lives and does not change. */
Value view_as_tensor(const Builder *b, Value memref);
/* In a buffer of its own, which is filled here and now. */
Value copy_tensor(const Builder *b, Value tensor);
/* Has the users of such a view take a copy of it. */
Value snapshot_view(Ir *ir, Op to_tensor);

/* A ranked memref as values of the llvm dialect: its pointer, offset, extents and strides. */
Values split_memref(const Builder *b, Value memref);
Value join_memref(const Builder *b, Type type, Values pieces);
/* One of the identity layout, whose extents are i64s. */
Value memref_at(const Builder *b, Type type, Value address, Values extents);
/* Of its first element. */
Value address_of_memref(const Builder *b, Value memref);
