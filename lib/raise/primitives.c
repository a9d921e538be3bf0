/* Gives each float primitive its one spelling, from the rule table, and turns integer arithmetic on
 * an address back into arithmetic on the pointer that it came from. */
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
  const char *spelling = SAME(type, ir->f32) || SAME(type, ir->f64) ? spelling_of(ir, op) : NULL;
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
  Op left = address_source(ir, operand(op, 0), depth - 1);
  Op right = address_source(ir, operand(op, 1), depth - 1);
  if (left.ptr)
    return IS_NULL(right) || SAME(left, right) ? left : (Op){0};
  return kind == OP_SUB ? (Op){0} : right;
}

static void raise_address(Ir *ir, Op cast) {
  enum { SEARCH_DEPTH = 6 };
  Value number = operand(cast, 0);
  Op source = address_source(ir, number, SEARCH_DEPTH);
  if (IS_NULL(source) || !SAME(type_of(operand(source, 0)), type_of(result(cast, 0))) ||
      SAME(result(source, 0), number))
    return;
  Builder b = builder_before(ir, cast);
  Value distance = build_binary(&b, OP_SUB, number, result(source, 0));
  replace_op(cast, VALUES(build_indexed(&b, ir->i8, operand(source, 0), distance)));
}

void raise_primitives(Ir *ir) {
  /* A device has no libm, so every primitive has to go through the table. */
  EACH_OF (function, ir->device ? module_functions(ir) : requested_functions(ir))
    EACH_OF (op, nested_ops(ir, function)) {
      if (kind_of(ir, op) == OP_INT_TO_POINTER)
        raise_address(ir, op);
      else if (result_count(op) == 1)
        raise_primitive(ir, op);
    }
}
