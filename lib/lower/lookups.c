/* A loop that follows `sim->atoms->x` asks the mirror for the same shadow again and again.
 * Addresses in one page have their shadows in one page, so each such lookup remembers its last
 * answer. One that only stands in for a missing shadow pointer is made only if that is missing. */
#include "ir/calls.h"
#include "ir/control.h"
#include "lower/lower.h"

enum { SMALLEST_PAGE = 4096 };

static Value null_variable(const Builder *b) {
  Value variable = build_variable(b, b->ir->pointer);
  build_store(b, build_null(b, b->ir->pointer), variable);
  return variable;
}

static void cache_lookup(Ir *ir, Op lookup) {
  Builder entry = builder_at_entry(ir, lookup), b = builder_before(ir, lookup);
  Value asked = null_variable(&entry), answer = null_variable(&entry);
  Value address = build_resize(&b, operand(lookup, 0), ir->i64, false),
        last = build_resize(&b, build_load(&b, ir->pointer, asked), ir->i64, false);
  Value near = build_compare(&b, ULT, build_binary(&b, OP_XOR, address, last),
                             build_size(&b, SMALLEST_PAGE));
  Arm hit = begin_arm(&b), miss = begin_arm(&b);
  hit.yields =
      VALUES(build_indexed(&hit.builder, ir->i8, build_load(&hit.builder, ir->pointer, answer),
                           build_binary(&hit.builder, OP_SUB, address, last)));
  miss.yields = results(ir, clone_op(&miss.builder, lookup, &(Map){0}));
  build_store(&miss.builder, operand(lookup, 0), asked);
  build_store(&miss.builder, miss.yields.items[0], answer);
  replace_op(lookup, results(ir, build_if(&b, build_expected(&b, near, true), hit, miss)));
}

static void make_lazy(Ir *ir, Op lookup) {
  MlirOpOperand use = mlirValueGetFirstUse(result(lookup, 0));
  Op select = use.ptr && !mlirOpOperandGetNextUse(use).ptr ? mlirOpOperandGetOwner(use) : lookup;
  if (kind_of(ir, select) != OP_SELECT || mlirOpOperandGetOperandNumber(use) != 1 ||
      !SAME(mlirOperationGetBlock(select), mlirOperationGetBlock(lookup)))
    return;
  Builder b = builder_before(ir, select);
  Arm missing = begin_arm(&b), present = begin_arm(&b);
  move_ops(&missing.builder, lookup, mlirOperationGetNextInBlock(lookup));
  missing.yields = results(ir, lookup);
  present.yields = VALUES(operand(select, 2));
  replace_op(select, results(ir, build_if(&b, operand(select, 0), missing, present)));
}

void cache_mirror_lookups(Ir *ir) {
  EACH_OF (op, nested_ops_of_kind(ir, ir->module, OP_CALL)) {
    if (!calls_function(ir, op, "__adlir_mirror_in") || !has_attr(op, "memory_effects"))
      continue;
    make_lazy(ir, op);
    if (is_loop(ir, enclosing_scope(ir, op)) && !is_cold(ir, op))
      cache_lookup(ir, op);
  }
}
