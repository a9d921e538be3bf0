#include "arrays/derivative.h"

#include "arrays/lower.h"
#include "bridge/arrays.h"
#include "ir/control.h"
#include "ir/motion.h"

/* Calls beyond this stay, and so are obstacles if a derivative reaches them. */
enum { MOST_OPS = 200000 };

static const char simplifying[] =
    "affine-expand-index-ops,lower-affine,convert-elementwise-to-linalg,"
    "math-expand-ops{ops=rsqrt,clampf},scf-parallel-for-to-nested-fors";

typedef struct {
  Ir *ir;
  Map open; /* The functions that are being inlined. */
  int ops;
} Inliner;

static bool has_one_block(Op op) {
  return region_block(op, 0).ptr && IS_NULL(mlirBlockGetNextInRegion(region_block(op, 0)));
}

/* Gives what the block's terminator takes. */
static Values clone_block(const Builder *b, Block block, Values arguments) {
  Map values = {0};
  map_values(b->ir, &values, block_arguments(b->ir, block), arguments);
  EACH_OP (op, block)
    if (!SAME(op, terminator(block)))
      clone_op(b, op, &values);
  return mapped_values(b->ir, &values, operands(b->ir, terminator(block)));
}

static Op inlined_callee(const Inliner *in, Op op) {
  Ir *ir = in->ir;
  const char *name = kind_of(ir, op) == OP_FUNCTION_CALL ? "callee" : MARK_BODY;
  Op callee = has_attr(op, name) ? find_symbol(ir, text_attr(ir, op, name)) : (Op){0};
  bool inlines = callee.ptr && kind_of(ir, callee) == OP_FUNCTION && has_one_block(callee) &&
                 !has_attr(op, MARK_FORWARD) && !has_attr(callee, MARK_NO_DIFF) &&
                 !map_get(&in->open, callee.ptr) && in->ops < MOST_OPS;
  return inlines ? callee : (Op){0};
}

static bool gives_memrefs(const Ir *ir, Op op) {
  EACH_OF (value, operands(ir, op))
    if (is_memref(value))
      return true;
  return false;
}

/* A variable must not grow the stack in its caller's loop, and must last until the reverse sweep.
 */
static void move_to_heap(Ir *ir, Op variable) {
  Op last = terminator(mlirOperationGetBlock(variable));
  if (gives_memrefs(ir, last))
    return;
  Builder b = builder_before(ir, variable);
  Op block = make_op(&b, "memref.alloc", types_of(ir, results(ir, variable)),
                     operands(ir, variable), attrs_of(ir, variable));
  replace_op(variable, results(ir, block));
  b = builder_before(ir, last);
  free_array(&b, result(block, 0));
}

static Op inlined_copy(Inliner *in, Op function);

static void inline_op(Inliner *in, Op op) {
  Ir *ir = in->ir;
  Builder b = builder_before(ir, op);
  Op callee = inlined_callee(in, op);
  if (callee.ptr) {
    Op copy = inlined_copy(in, callee);
    replace_op(op, clone_block(&b, function_body(copy), operands(ir, op)));
    mlirSymbolTableErase(ir->symbols, copy);
  } else if (is_named(op, "memref.alloca")) {
    move_to_heap(ir, op);
  } else if (is_among(op, "scf.execute_region memref.alloca_scope") && has_one_block(op)) {
    replace_op(op, clone_block(&b, region_block(op, 0), NO_VALUES));
  } else if (is_named(op, "math.sincos")) {
    replace_op(op, VALUES(apply(&b, "math.sin", operands(ir, op)),
                          apply(&b, "math.cos", operands(ir, op))));
  }
}

static Op inlined_copy(Inliner *in, Op function) {
  Ir *ir = in->ir;
  Op copy = begin_function(ir, function, "copy");
  Builder b = builder_at_end(ir, function_body(copy), location_of(function));
  EACH_OF (parameter, block_arguments(ir, function_body(function)))
    add_argument(&b, type_of(parameter));
  finish_function(&b, copy, clone_block(&b, function_body(function), block_arguments(ir, b.block)));
  Ops ops = nested_ops(ir, copy);
  in->ops += ops.count;
  map_put(ir->arena, &in->open, function.ptr, function.ptr);
  EACH_REVERSED (op, ops)
    inline_op(in, op);
  map_put(ir->arena, &in->open, function.ptr, NULL);
  return copy;
}

static Value as_type(const Builder *b, Value number, Type type) {
  return SAME(type_of(number), type) ? number : build_value(b, OP_INDEX_CAST, type, VALUES(number));
}

static void count_from_zero(Ir *ir, Op loop) {
  Builder b = builder_before(ir, loop);
  Value bounds[3];
  for (int i = 0; i < 3; i++)
    bounds[i] = as_type(&b, operand(loop, i), index_type(ir));
  Value span = apply(&b, "arith.subi", VALUES(bounds[1], bounds[0]));
  Value count = apply(&b, "arith.ceildivsi", VALUES(span, bounds[2]));
  Values range =
      VALUES(make_index(&b, 0), apply(&b, "arith.maxsi", VALUES(count, make_index(&b, 0))),
             make_index(&b, 1));
  EACH (bound, range)
    mlirOperationSetOperand(loop, bound_at, bound);
  b = builder_at_start(ir, region_block(loop, 0), b.location);
  Value old = mlirBlockGetArgument(b.block, 0);
  Value index = mlirBlockInsertArgument(b.block, 0, index_type(ir), b.location);
  Value moved =
      apply(&b, "arith.addi", VALUES(bounds[0], apply(&b, "arith.muli", VALUES(index, bounds[2]))));
  mlirValueReplaceAllUsesOfWith(old, as_type(&b, moved, type_of(old)));
  mlirBlockEraseArgument(b.block, 1);
}

static Values with_index(const Ir *ir, Values tested, Value index) {
  Values all = VALUES(tested.items[0], index);
  APPEND(ir->arena, all, values_from(tested, 1));
  return (Values){arena_copy(ir->arena, all.items, sizeof(Value) * (size_t)all.count), all.count};
}

/* The first region runs once before the loop, and then at the end of the second. */
static void rotate(Ir *ir, Op loop) {
  Builder b = builder_before(ir, loop);
  Builder test = builder_in_new_block(&b), body = builder_in_new_block(&b);
  Values initial =
      with_index(ir, clone_block(&b, region_block(loop, 0), operands(ir, loop)), make_index(&b, 0));
  EACH (value, initial) {
    add_argument(&test, type_of(value));
    add_argument(&body, type_of(value));
  }
  Values passed = VALUES(mlirBlockGetArgument(test.block, 0));
  APPEND(ir->arena, passed, block_arguments(ir, test.block));
  build_effect(&test, OP_CONDITION, passed);
  Values carried = block_arguments(ir, body.block);
  Values next = clone_block(&body, region_block(loop, 1), values_from(carried, 2));
  Value count = apply(&body, "arith.addi", VALUES(carried.items[1], make_index(&body, 1)));
  build_effect(&body, OP_YIELD,
               with_index(ir, clone_block(&body, region_block(loop, 0), next), count));
  Op rotated = build_named(&b, kind_name(OP_WHILE), types_of(ir, initial), initial, NO_ATTRS,
                           BLOCKS(test.block, body.block));
  replace_op(loop, values_from(results(ir, rotated), 2));
}

Range range_of(const Ir *ir, Op loop) {
  bool counted = kind_of(ir, loop) == OP_FOR;
  Block body = region_block(loop, !counted);
  return (Range){.body = body,
                 .index = mlirBlockGetArgument(body, !counted),
                 .count = counted ? operand(loop, 1) : result(loop, 1),
                 .initial = values_from(operands(ir, loop), counted ? 3 : 0),
                 .carried = values_from(block_arguments(ir, body), counted),
                 .next = operands(ir, terminator(body)),
                 .results = results(ir, loop)};
}

/* MLIR's pass fails on one that gives tensors. */
static bool can_serialize(const Ir *ir, Op function) {
  EACH_OF (op, nested_ops(ir, function))
    if (is_named(op, "scf.forall") && result_count(op))
      return false;
  return true;
}

Op prepare_function(Ir *ir, Op function) {
  Op copy = inlined_copy(&(Inliner){ir}, function);
  bridge_decompose(copy);
  run_passes_on(ir, copy, simplifying);
  if (can_serialize(ir, copy))
    run_passes_on(ir, copy, "scf-forall-to-for");
  Ops ops = nested_ops(ir, copy);
  EACH_REVERSED (op, ops) {
    if (kind_of(ir, op) == OP_FOR)
      count_from_zero(ir, op);
    else if (kind_of(ir, op) == OP_WHILE)
      rotate(ir, op);
  }
  return copy;
}
