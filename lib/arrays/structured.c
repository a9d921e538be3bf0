#include "arrays/structured.h"

#include "bridge/arrays.h"

#include <mlir-c/AffineExpr.h>

bool is_structured_op(Op op) { return bridge_linalg(op).maps.ptr; }

Structured structured_of(const Ir *ir, Op op) {
  BridgeLinalg facts = bridge_linalg(op);
  Structured s = {op, region_block(op, 0), facts.loop_count, result_count(op) > 0};
  s.yields = operands(ir, terminator(s.body));
  EACH_OF (array, operands(ir, op)) {
    Access access = {array,
                     mlirAffineMapAttrGetValue(mlirArrayAttrGetElement(facts.maps, array_at)),
                     mlirBlockGetArgument(s.body, array_at)};
    Accesses *side = array_at < facts.input_count ? &s.inputs : &s.outputs;
    PUSH(ir->arena, *side, access);
  }
  return s;
}

static Accesses joined(const Ir *ir, Accesses first, Accesses second) {
  first.capacity = 0;
  APPEND(ir->arena, first, second);
  return first;
}

Accesses all_accesses(const Ir *ir, const Structured *s) {
  return joined(ir, s->inputs, s->outputs);
}

int axis_of_loop(MlirAffineMap map, int loop) {
  for (int axis = 0; axis < mlirAffineMapGetNumResults(map); axis++) {
    MlirAffineExpr subscript = mlirAffineMapGetResult(map, axis);
    if (mlirAffineExprIsADim(subscript) && mlirAffineDimExprGetPosition(subscript) == loop)
      return axis;
  }
  return -1;
}

bool follows_loop(MlirAffineMap map, int loop) {
  for (int axis = 0; axis < mlirAffineMapGetNumResults(map); axis++)
    if (mlirAffineExprIsFunctionOfDim(mlirAffineMapGetResult(map, axis), loop))
      return true;
  return false;
}

Value trip_count(const Builder *b, const Structured *s, int loop) {
  Access best = {0};
  EACH_OF (access, all_accesses(b->ir, s)) {
    int axis = axis_of_loop(access.map, loop);
    if (axis >= 0 &&
        (IS_NULL(best.array) || !mlirShapedTypeIsDynamicDim(type_of(access.array), axis)))
      best = access;
  }
  return extent_along(b, best.array, axis_of_loop(best.map, loop));
}

static Op only_user(Value value) {
  MlirOpOperand use = mlirValueGetFirstUse(value);
  return use.ptr && IS_NULL(mlirOpOperandGetNextUse(use)) ? mlirOpOperandGetOwner(use) : (Op){0};
}

static bool passes_on_unscaled(const Ir *ir, Op op, Value value) {
  OpKind kind = kind_of(ir, op);
  return kind == OP_FLOAT_ADD || (kind == OP_FLOAT_SUB && SAME(operand(op, 0), value)) ||
         (kind == OP_FMA && SAME(operand(op, 2), value));
}

bool sums_into(const Ir *ir, const Structured *s, int output) {
  Value sum = s->outputs.items[output].element;
  for (Op user; (user = only_user(sum)).ptr; sum = result(user, 0))
    if (SAME(user, terminator(s->body)) || !passes_on_unscaled(ir, user, sum))
      return SAME(user, terminator(s->body)) && SAME(sum, s->yields.items[output]);
  return false;
}

bool is_contraction(const Ir *ir, const Structured *s) {
  Ops ops = block_ops(ir, s->body);
  if (s->inputs.count != 2 || s->outputs.count != 1 || ops.count != 3 || !sums_into(ir, s, 0))
    return false;
  EACH (input, s->inputs)
    if (!is_array(input.array) || !SAME(only_user(input.element), ops.items[0]))
      return false;
  return kind_of(ir, ops.items[0]) == OP_FLOAT_MUL && kind_of(ir, ops.items[1]) == OP_FLOAT_ADD &&
         SAME(only_user(result(ops.items[0], 0)), ops.items[1]);
}

Generic begin_generic(const Builder *b, int loops) {
  return (Generic){b, builder_in_new_block(b), loops};
}

Value add_input(Generic *g, Value array, MlirAffineMap map) {
  if (!is_array(array))
    return array;
  Value element =
      mlirBlockInsertArgument(g->body.block, g->inputs.count, element_of(array), g->body.location);
  PUSH(g->body.ir->arena, g->inputs, (Access){array, map, element});
  return element;
}

Value add_output(Generic *g, Value array, MlirAffineMap map) {
  PUSH(g->body.ir->arena, g->outputs,
       (Access){array, map, add_argument(&g->body, element_of(array))});
  return LAST(g->outputs).element;
}

MlirAffineMap identity_map(const Ir *ir, int loops) {
  return mlirAffineMapMultiDimIdentityGet(ir->context, loops);
}

static bool bounds_loop(Accesses accesses, int loop) {
  EACH (access, accesses)
    if (axis_of_loop(access.map, loop) >= 0)
      return true;
  return false;
}

static bool is_used(Value value) { return mlirValueGetFirstUse(value).ptr; }

static void drop_unused_inputs(Generic *g) {
  Ir *ir = g->body.ir;
  Ops ops = block_ops(ir, g->body.block);
  EACH_REVERSED (op, ops) {
    erase_dead_ops(ir, op);
    if (bridge_is_trivially_dead(op))
      mlirOperationDestroy(op);
  }
  Accesses needed = joined(ir, g->outputs, (Accesses){0}), kept = {0};
  EACH (input, g->inputs)
    if (is_used(input.element))
      PUSH(ir->arena, needed, input);
  EACH (input, g->inputs) {
    bool keeps = is_used(input.element);
    for (int loop = 0; loop < g->loops; loop++)
      keeps |= axis_of_loop(input.map, loop) >= 0 && !bounds_loop(needed, loop);
    if (!keeps) {
      mlirBlockEraseArgument(g->body.block, (unsigned)kept.count);
      continue;
    }
    PUSH(ir->arena, kept, input);
    PUSH(ir->arena, needed, input);
  }
  g->inputs = kept;
}

static Named iterator_types(const Generic *g) {
  Ir *ir = g->body.ir;
  const char *text = "";
  for (int loop = 0; loop < g->loops; loop++) {
    bool parallel = true;
    EACH (output, g->outputs)
      parallel &= axis_of_loop(output.map, loop) >= 0;
    text = format(ir->arena, "%s%s#linalg.iterator_type<%s>", text, loop ? ", " : "",
                  parallel ? "parallel" : "reduction");
  }
  return parse_attrs(ir, "iterator_types = [%s]", text).items[0];
}

static Op build_structured(Generic *g, const char *name, Named more) {
  Ir *ir = g->body.ir;
  Values arrays = {0};
  Types types = {0};
  VEC(Attr) maps = {0};
  EACH_OF (access, joined(ir, g->inputs, g->outputs)) {
    PUSH(ir->arena, arrays, access.array);
    PUSH(ir->arena, maps, mlirAffineMapAttrGet(access.map));
    if (access_at >= g->inputs.count && is_tensor(access.array))
      PUSH(ir->arena, types, type_of(access.array));
  }
  Attrs attrs = parse_attrs(ir, "operandSegmentSizes = array<i32: %d, %d>", g->inputs.count,
                            g->outputs.count);
  APPEND(ir->arena, attrs,
         ATTRS(more, {"indexing_maps", mlirArrayAttrGet(ir->context, maps.count, maps.items)}));
  Op op = build_named(g->outer, name, types, arrays, attrs, BLOCKS(g->body.block));
  for (int i = 0; i < types.count; i++)
    g->outputs.items[i].array = result(op, i);
  return op;
}

Op end_generic(Generic *g, Values yields) {
  perform(&g->body, "linalg.yield", yields);
  drop_unused_inputs(g);
  return build_structured(g, "linalg.generic", iterator_types(g));
}

static int loop_at(MlirAffineMap map, int axis) {
  return (int)mlirAffineDimExprGetPosition(mlirAffineMapGetResult(map, axis));
}

static bool is_matrix(Access access) {
  return rank_of(access.array) == 2 && mlirAffineMapIsProjectedPermutation(access.map);
}

/* linalg.matmul numbers its loops by the rows, the columns and the terms. */
static MlirAffineMap renumbered(const Ir *ir, MlirAffineMap map, MlirAffineMap product) {
  MlirAffineExpr subscripts[2];
  for (int axis = 0; axis < 2; axis++) {
    int loop = axis_of_loop(product, loop_at(map, axis));
    subscripts[axis] = mlirAffineDimExprGet(ir->context, loop < 0 ? 2 : loop);
  }
  return mlirAffineMapGet(ir->context, 3, 0, 2, subscripts);
}

static bool is_matmul(int loops, Access c, Access a, Access b) {
  if (loops != 3 || !is_matrix(c) || !is_matrix(a) || !is_matrix(b))
    return false;
  int row = loop_at(c.map, 0), column = loop_at(c.map, 1);
  return !follows_loop(a.map, column) && !follows_loop(b.map, row);
}

Value build_contraction(const Builder *b, int loops, Access c, Access a, Access other) {
  if (is_matmul(loops, c, other, a))
    return build_contraction(b, loops, c, other, a);
  bool named = is_matmul(loops, c, a, other);
  Access accesses[] = {a, other, c};
  Generic g = begin_generic(b, loops);
  Value elements[3];
  for (int i = 0; i < 3; i++)
    elements[i] = (i < 2 ? add_input : add_output)(
        &g, accesses[i].array, named ? renumbered(b->ir, accesses[i].map, c.map) : accesses[i].map);
  Value product = build_binary(&g.body, OP_FLOAT_MUL, elements[0], elements[1]);
  perform(&g.body, "linalg.yield",
          VALUES(build_binary(&g.body, OP_FLOAT_ADD, elements[2], product)));
  build_structured(&g, named ? "linalg.matmul" : "linalg.generic",
                   named ? (Named){0} : iterator_types(&g));
  return g.outputs.items[0].array;
}

Value add_values(const Builder *b, Value a, Value other) {
  if (!is_array(a))
    return build_binary(b, OP_FLOAT_ADD, a, other);
  Generic g = begin_generic(b, rank_of(a));
  Value term = add_input(&g, other, identity_map(b->ir, g.loops));
  Value sum = add_output(&g, a, identity_map(b->ir, g.loops));
  end_generic(&g, VALUES(build_binary(&g.body, OP_FLOAT_ADD, sum, term)));
  return g.outputs.items[0].array;
}
