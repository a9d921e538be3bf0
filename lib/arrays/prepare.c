/* A request's function, copied into one block of the few ops that have rules. */
#include "arrays/derivative.h"

#include "arrays/lower.h"

/* Calls beyond this stay, and so are obstacles if a derivative reaches them. */
enum { MOST_OPS = 200000 };

static const char simplifying[] =
    "affine-expand-index-ops,lower-affine,convert-elementwise-to-linalg,"
    "math-expand-ops{ops=rsqrt,clampf}";

typedef struct {
  Ir *ir;
  Map open; /* The functions that are being inlined. */
  int ops;
} Inliner;

static bool has_one_block(Op op) {
  return region_block(op, 0).ptr && IS_NULL(mlirBlockGetNextInRegion(region_block(op, 0)));
}

bool can_prepare(const Ir *ir, Op function) {
  if (kind_of(ir, function) != OP_FUNCTION || IS_NULL(function_body(function)))
    return false;
  bool returns = false;
  EACH_INNER_BLOCK (block, function) {
    if (!is_among(terminator(block), "cf.br cf.cond_br cf.switch func.return"))
      return false;
    returns |= kind_of(ir, terminator(block)) == OP_RETURN;
  }
  return returns;
}

Values clone_block(const Builder *b, Block block, Values arguments) {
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
  bool inlines = callee.ptr && can_prepare(ir, callee) && !has_attr(op, MARK_FORWARD) &&
                 !has_attr(callee, MARK_NO_DIFF) && !map_get(&in->open, callee.ptr) &&
                 in->ops < MOST_OPS;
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
  } else if (is_named(op, "bufferization.materialize_in_destination") && result_count(op)) {
    replace_op(op, VALUES(make(&b, "tensor.cast", type_of(result(op, 0)), VALUES(operand(op, 0)))));
  } else if (is_named(op, "math.sincos")) {
    replace_op(op, VALUES(apply(&b, "math.sin", operands(ir, op)),
                          apply(&b, "math.cos", operands(ir, op))));
  }
}

static Op inlined_copy(Inliner *in, Op function) {
  Ir *ir = in->ir;
  Op copy = begin_function(ir, function, "copy");
  Op twin = mlirOperationClone(function);
  mlirRegionTakeBody(mlirOperationGetRegion(copy, 0), mlirOperationGetRegion(twin, 0));
  mlirOperationDestroy(twin);
  set_attr(copy, "function_type", attr_of(function, "function_type"));
  if (!has_one_block(copy))
    run_passes_on(ir, copy, "canonicalize,lift-cf-to-scf,canonicalize");
  Ops ops = nested_ops(ir, copy);
  in->ops += ops.count;
  map_put(ir->arena, &in->open, function.ptr, function.ptr);
  EACH_REVERSED (op, ops)
    inline_op(in, op);
  map_put(ir->arena, &in->open, function.ptr, NULL);
  return copy;
}

Op prepare_function(Ir *ir, Op function) {
  Op copy = inlined_copy(&(Inliner){ir}, function);
  decompose(ir, copy);
  run_passes_on(ir, copy, simplifying);
  make_ranges(ir, copy);
  return copy;
}
