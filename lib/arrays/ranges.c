/* Brings scf's loops into the form of Range, and its switches into that of scf.if. Parallel loops
 * run in order. */
#include "arrays/derivative.h"

#include "ir/control.h"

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

/* The loops of an scf.forall or an scf.parallel. */
typedef struct {
  Op op;
  Values lower, upper, steps, initial;
} Nest;

static Values listed_bounds(const Builder *b, Op op, const char *name, Values *dynamic) {
  Attr list = attr_of(op, name);
  Values bounds = {0};
  for (int i = 0; i < mlirDenseArrayGetNumElements(list); i++) {
    int64_t number = mlirDenseI64ArrayGetElement(list, i);
    bool known = !mlirShapedTypeIsDynamicSize(number);
    PUSH(b->ir->arena, bounds, known ? make_index(b, number) : dynamic->items[0]);
    *dynamic = values_from(*dynamic, !known);
  }
  return bounds;
}

static Nest nest_of(const Builder *b, Op op) {
  Ir *ir = b->ir;
  if (is_named(op, "scf.parallel"))
    return (Nest){op, segment(ir, op, 0), segment(ir, op, 1), segment(ir, op, 2),
                  segment(ir, op, 3)};
  Values rest = operands(ir, op);
  Nest nest = {op, listed_bounds(b, op, "staticLowerBound", &rest)};
  nest.upper = listed_bounds(b, op, "staticUpperBound", &rest);
  nest.steps = listed_bounds(b, op, "staticStep", &rest);
  nest.initial = rest;
  return nest;
}

/* What the terminator makes of the carried values. */
static Values combine(const Builder *b, Op last, Map *values, Values shared, Values carried) {
  Ir *ir = b->ir;
  EACH_OF (term, operands(ir, last))
    carried.items[term_at] = clone_block(b, region_block(last, term_at),
                                         VALUES(carried.items[term_at], mapped(values, term)))
                                 .items[0];
  EACH_OF (slice, shared.count ? block_ops(ir, region_block(last, 0)) : (Ops){0}) {
    int at = (int)mlirBlockArgumentGetArgNumber(operand(slice, 1)) -
             (int)mlirBlockArgumentGetArgNumber(shared.items[0]);
    Values inputs = mapped_values(ir, values, operands(ir, slice));
    inputs.items[1] = carried.items[at];
    carried.items[at] = result(make_op(b, "tensor.insert_slice", TYPES(type_of(inputs.items[1])),
                                       inputs, attrs_of(ir, slice)),
                               0);
  }
  return carried;
}

static Values build_nest(const Builder *b, const Nest *nest, int depth, Map *values,
                         Values carried) {
  Ir *ir = b->ir;
  Block model = region_block(nest->op, 0);
  if (depth == nest->lower.count) {
    Values shared = values_from(block_arguments(ir, model), depth);
    map_values(ir, values, shared, carried);
    EACH_OP (op, model)
      if (!SAME(op, terminator(model)))
        clone_op(b, op, values);
    return combine(b, terminator(model), values, shared, carried);
  }
  Value index;
  Builder body = begin_range(b, &index);
  Values inner = {0};
  EACH (value, carried)
    PUSH(ir->arena, inner, add_argument(&body, type_of(value)));
  map_put(ir->arena, values, mlirBlockGetArgument(model, depth).ptr, index.ptr);
  Op loop = end_range(b, &body, nest->upper.items[depth], carried,
                      build_nest(&body, nest, depth + 1, values, inner));
  mlirOperationSetOperand(loop, 0, nest->lower.items[depth]);
  mlirOperationSetOperand(loop, 2, nest->steps.items[depth]);
  count_from_zero(ir, loop);
  return results(ir, loop);
}

static void serialize(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  Nest nest = nest_of(&b, op);
  replace_op(op, build_nest(&b, &nest, 0, &(Map){0}, nest.initial));
}

/* The first region is the default. */
static Values build_cases(const Builder *b, Op op, int first) {
  Attr cases = attr_of(op, "cases");
  if (first == mlirDenseArrayGetNumElements(cases))
    return clone_block(b, region_block(op, 0), NO_VALUES);
  Arm chosen = begin_arm(b), others = begin_arm(b);
  chosen.yields = clone_block(&chosen.builder, region_block(op, 1 + first), NO_VALUES);
  others.yields = build_cases(&others.builder, op, first + 1);
  Value matches =
      make_compare(b, EQ, operand(op, 0), make_index(b, mlirDenseI64ArrayGetElement(cases, first)));
  return results(b->ir, build_if(b, matches, chosen, others));
}

void make_ranges(Ir *ir, Op function) {
  Ops ops = nested_ops(ir, function);
  EACH_REVERSED (op, ops) {
    Builder b = builder_before(ir, op);
    if (kind_of(ir, op) == OP_FOR && !has_attr(op, "unsignedCmp"))
      count_from_zero(ir, op);
    else if (kind_of(ir, op) == OP_WHILE)
      rotate(ir, op);
    else if (is_among(op, "scf.forall scf.parallel"))
      serialize(ir, op);
    else if (is_named(op, "scf.index_switch"))
      replace_op(op, build_cases(&b, op, 0));
  }
}
