/* Gives each float primitive its one spelling, from the rule table, and turns integer arithmetic on
 * an address back into arithmetic on the pointer that it came from. */

#include "ir/motion.h"
#include "ir/symbols.h"
#include "ir/tables.h"
#include "raise/raise.h"

static const char *spelling_of(const Ir *ir, Op op) {
  if (kind_of(ir, op) == OP_CALL_INTRINSIC)
    return text_attr(ir, op, "intrin");
  if (kind_of(ir, op) != OP_CALL)
    return starts_with(op_name(op), "llvm.") ? op_name(op) : NULL;
  Op callee = referenced_symbol(ir, op);
  if (IS_NULL(callee) || function_body(callee).ptr || has_attr(callee, MARK_NO_DIFF))
    return NULL;
  return symbol_name(ir, callee);
}

static void raise_primitive(Ir *ir, Op op) {
  Type type = type_of(result(op, 0));
  const char *spelling = SAME(type, ir->f32) || SAME(type, ir->f64) || SAME(type, ir->f80)
                             ? spelling_of(ir, op)
                             : NULL;
  const Rule *rule = spelling ? rule_spelled(ir, spelling) : NULL;
  if (!rule || rule->arity != operand_count(op) || !SAME(type_of(operand(op, 0)), type))
    return;
  Builder b = builder_before(ir, op);
  replace_op(op, VALUES(build_primitive(&b, rule, operands(ir, op), fastmath_of(ir, op))));
}

/* The ptrtoint that an address was computed from, if there is exactly one. */
static Op address_source(const Ir *ir, Value value, int depth) {
  Op op = definition(value);
  OpKind kind = op.ptr && depth ? kind_of(ir, op) : OP_OTHER;
  if (kind == OP_POINTER_TO_INT)
    return op;
  if (kind != OP_ADD && kind != OP_SUB && kind != OP_AND && kind != OP_OR && kind != OP_XOR)
    return (Op){0};
  if (kind == OP_SUB && SAME(operand(op, 0), operand(op, 1)))
    return (Op){0};
  Op left = address_source(ir, operand(op, 0), depth - 1);
  Op right = address_source(ir, operand(op, 1), depth - 1);
  if (left.ptr)
    return IS_NULL(right) || SAME(left, right) ? left : (Op){0};
  return kind == OP_SUB ? (Op){0} : right;
}

/* A term of this sum that is the difference of two addresses, or null. */
static Op distance_in(const Ir *ir, Value value, int depth) {
  Op op = definition(value);
  OpKind kind = op.ptr && depth ? kind_of(ir, op) : OP_OTHER;
  if (kind == OP_SUB && defined_by(ir, operand(op, 0), OP_POINTER_TO_INT).ptr &&
      defined_by(ir, operand(op, 1), OP_POINTER_TO_INT).ptr)
    return op;
  Op left = kind == OP_ADD || kind == OP_SUB ? distance_in(ir, operand(op, 0), depth - 1) : (Op){0};
  return IS_NULL(left) && kind == OP_ADD ? distance_in(ir, operand(op, 1), depth - 1) : left;
}

/* `p + (q - r)` lies in p's object if r is in q's, and in q's if r is in p's. */
static Value in_either_object(const Builder *b, Value moved, Value number, Op source, Op distance) {
  Value from_r = build_binary(b, OP_SUB, result(source, 0), operand(distance, 1));
  Value rest = build_binary(b, OP_SUB, build_binary(b, OP_SUB, number, result(source, 0)),
                            result(distance, 0));
  Value q = operand(definition(operand(distance, 0)), 0);
  Value other = build_indexed(b, b->ir->i8, q, build_binary(b, OP_ADD, from_r, rest));
  return build_select(b, build_compare(b, ULT, result(distance, 0), from_r), moved, other);
}

static void raise_address(Ir *ir, Op cast) {
  enum { SEARCH_DEPTH = 6 };
  Value number = operand(cast, 0);
  Op source = address_source(ir, number, SEARCH_DEPTH);
  if (IS_NULL(source) || !SAME(type_of(operand(source, 0)), type_of(result(cast, 0))) ||
      SAME(result(source, 0), number))
    return;
  Builder b = builder_before(ir, cast);
  Value moved = build_indexed(&b, ir->i8, operand(source, 0),
                              build_binary(&b, OP_SUB, number, result(source, 0)));
  Op distance = distance_in(ir, number, SEARCH_DEPTH);
  if (distance.ptr && SAME(type_of(operand(definition(operand(distance, 0)), 0)), type_of(moved)))
    moved = in_either_object(&b, moved, number, source, distance);
  replace_op(cast, VALUES(moved));
}

static bool are_twins(const Ir *ir, Op a, Op b) {
  bool same = a.ptr && b.ptr && kind_of(ir, a) && kind_of(ir, a) == kind_of(ir, b) &&
              is_speculable(ir, a) && operand_count(a) == operand_count(b);
  EACH_OF (input, same ? operands(ir, a) : NO_VALUES)
    same &= SAME(input, operand(b, input_at));
  EACH_OF (attr, same ? attrs_of(ir, a) : NO_ATTRS)
    same &= SAME(attr.value, attr_of(b, attr.name));
  return same;
}

/* LLVM's GVN may have both arms of a branch compute a subscript, or cast a pointer. That hides how
 * it moves, or where it points. */
static void merge_twins(Ir *ir, Op branch) {
  EACH_OF (output, results(ir, branch)) {
    Value first = arm_yields(ir, branch, 0).items[output_at],
          second = arm_yields(ir, branch, 1).items[output_at];
    if (!is_float(output) && are_twins(ir, definition(first), definition(second)) &&
        hoist(ir, first, branch))
      mlirValueReplaceAllUsesOfWith(output, first);
  }
}

static bool has_one_use(Value value) {
  return IS_NULL(mlirOpOperandGetNextUse(mlirValueGetFirstUse(value)));
}

/* `c ? s + a * x : s + b * x` is `s + (c ? a : b) * x`, which has half the derivatives. */
static void merge_choices(Ir *ir, Op select) {
  Op first = definition(operand(select, 1)), second = definition(operand(select, 2));
  const Rule *rule = first.ptr && second.ptr && !SAME(first, second) ? rule_of(ir, first) : NULL;
  if (!rule || rule->arity < 2 || rule != rule_of(ir, second) || !has_one_use(result(first, 0)) ||
      !has_one_use(result(second, 0)) || fastmath_of(ir, first) || fastmath_of(ir, second) ||
      !rule->cheap)
    return;
  Values inputs = operands(ir, first);
  int differing = 0, at = 0;
  EACH (input, inputs)
    if (!SAME(input, operand(second, input_at)))
      differing++, at = input_at;
  if (differing != 1)
    return;
  Builder b = builder_before(ir, select);
  inputs.items[at] = build_select(&b, operand(select, 0), operand(first, at), operand(second, at));
  replace_op(select, results(ir, clone_with_operands(&b, first, inputs)));
}

void raise_primitives(Ir *ir) {
  /* A device has no libm, so every primitive has to go through the table. */
  EACH_OF (function, ir->device ? module_functions(ir) : requested_functions(ir))
    EACH_OF (op, nested_ops(ir, function)) {
      if (kind_of(ir, op) == OP_INT_TO_POINTER)
        raise_address(ir, op);
      else if (kind_of(ir, op) == OP_IF)
        merge_twins(ir, op);
      else if (kind_of(ir, op) == OP_SELECT)
        merge_choices(ir, op);
      else if (result_count(op) == 1)
        raise_primitive(ir, op);
    }
}
