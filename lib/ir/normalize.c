/* Canonicalization turns a trivial scf.if into arith.select, and may leave an scf.while in any
 * form. */
#include "bridge/debug.h"
#include "ir/control.h"
#include "ir/forms.h"
#include "ir/symbols.h"

/* The slot that hands this value on; a new one, which starts undefined, if there is none. */
static int slot_for(const Builder *b, const Builder *body, Loop *loop, Value value) {
  EACH (next, loop->next)
    if (SAME(next, value))
      return next_at;
  add_argument(body, type_of(value));
  Value nothing =
      build_value(b, is_linear(value) ? OP_LINEAR_ZERO : OP_POISON, type_of(value), NO_VALUES);
  PUSH(b->ir->arena, loop->initial, nothing);
  PUSH(b->ir->arena, loop->next, value);
  return loop->next.count - 1;
}

/* The second region joins the first, under the condition unless it only yields. */
static void normalize_loop(Ir *ir, Op op) {
  Block after = region_block(op, 1);
  Values passed = operands(ir, terminator(region_block(op, 0))),
         carried = block_arguments(ir, region_block(op, 0));
  Builder b = builder_before(ir, op), body = take_body(ir, op);
  mlirBlockInsertArgument(body.block, 0, ir->i64, b.location);
  Values arguments = block_arguments(ir, after), exits = values_from(passed, 1);
  EACH (argument, arguments)
    mlirValueReplaceAllUsesOfWith(argument, exits.items[argument_at]);
  Loop loop = {.initial = operands(ir, op), .next = operands(ir, terminator(after))};
  if (!SAME(mlirBlockGetFirstOperation(after), terminator(after))) {
    Arm more = {builder_in_new_block(&b), loop.next}, done = {builder_in_new_block(&b), carried};
    move_ops(&more.builder, mlirBlockGetFirstOperation(after), terminator(after));
    loop.next = results(ir, build_if(&body, passed.items[0], more, done));
  }
  Ints slots = {0};
  EACH (exit, exits) {
    int slot = slot_for(&b, &body, &loop, exit);
    PUSH(ir->arena, slots, slot);
  }
  loop = build_open_loop(&b, &body, passed.items[0], loop.initial, loop.next);
  EACH (slot, slots)
    exits.items[slot_at] = loop.results.items[slot];
  replace_op(op, exits);
}

static bool has_own_types(const Ir *ir, Op op) {
  Values values = operands(ir, op);
  APPEND(ir->arena, values, results(ir, op));
  EACH (value, values)
    if (!is_linear(value) && !bridge_is_llvm_value_type(type_of(value)))
      return false;
  return true;
}

void normalize_module(Ir *ir) {
  EACH_OF (function, module_functions(ir)) {
    Ops ops = has_attr(function, "sym_visibility") ? nested_ops(ir, function) : (Ops){0};
    EACH_REVERSED (op, ops) {
      OpKind kind = kind_of(ir, op);
      if (kind == OP_WHILE && !is_canonical_loop(ir, op) && has_own_types(ir, op)) {
        normalize_loop(ir, op);
      } else if (kind == OP_ARITH_SELECT && has_own_types(ir, op)) {
        Builder b = builder_before(ir, op);
        kind = is_linear(result(op, 0)) ? OP_LINEAR_SELECT : OP_SELECT;
        replace_op(op, VALUES(build_value(&b, kind, type_of(result(op, 0)), operands(ir, op))));
      }
    }
  }
}
