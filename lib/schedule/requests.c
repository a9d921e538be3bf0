#include "schedule/requests.h"

#include "ir/control.h"
#include "ir/motion.h"
#include "ir/report.h"

Ops reverse_requests(const Ir *ir) {
  Ops requests = {0};
  EACH_OF (op, ir->device ? (Ops){0} : nested_ops(ir, ir->module))
    if (kind_of(ir, op) == OP_PULLBACK ||
        (kind_of(ir, op) == OP_FORWARD_CALL && !holds_kind(ir, callee_of(ir, op), OP_TURN)))
      PUSH(ir->arena, requests, op);
  return requests;
}

bool runs_own_code(const Ir *ir, Op op) {
  return is_linear_call(ir, op) || is_closure(ir, op) ||
         (kind_of(ir, op) == OP_FUNCTION_CALL && !only_aborts(ir, op));
}

Ops own_calls(const Ir *ir, Ops functions) {
  Ops calls = {0};
  EACH_REVERSED (function, functions)
    EACH_OF (op, own_ops(ir, function))
      if (runs_own_code(ir, op))
        PUSH(ir->arena, calls, op);
  return calls;
}

void give_sweeps(Ir *ir, Ops functions, Map *wanted) {
  Ops calls = own_calls(ir, functions);
  add_callers(ir, calls, wanted);
  EACH (call, calls) {
    if (is_linear_call(ir, call) || !map_get(wanted, callee_of(ir, call).ptr))
      continue;
    Builder b = builder_before(ir, call);
    if (is_closure(ir, call))
      set_mark(call, "linear");
    else
      replace_op(call,
                 results(ir, build_call(&b, OP_LINEAR_CALL, callee_of(ir, call),
                                        types_of(ir, results(ir, call)), operands(ir, call))));
  }
}

int64_t variable_bytes(Ir *ir, Op variable) {
  int64_t count;
  return constant_integer(ir, operand(variable, 0), &count)
             ? count * size_of(ir, element_type(variable))
             : -1;
}

void move_to_tape(Ir *ir, Op variable) {
  Builder b = builder_before(ir, variable);
  int64_t alignment = integer_attr(variable, "alignment"),
          natural = alignment_of(ir, element_type(variable));
  Value moved = build_scratch(&b, build_size(&b, variable_bytes(ir, variable)),
                              alignment > natural ? alignment : natural);
  if (has_attr(variable, MARK_SPACE))
    set_attr(definition(moved), MARK_SPACE, attr_of(variable, MARK_SPACE));
  replace_op(variable, VALUES(moved));
}

static void call_in_reverse(const Builder *b, const char *name, Value request) {
  build_call(b, OP_REVERSE_ONLY_CALL, declare_external(b, name, (Type){0}, TYPES(b->ir->pointer)),
             NO_TYPES, VALUES(request));
}

void tell_runtime(Ir *ir, Op request) {
  Op root = callee_of(ir, request);
  EACH_OP (op, function_body(root))
    if (kind_of(ir, op) == OP_ARENA)
      return;
  Builder b = builder_at_start(ir, function_body(root), location_of(root));
  Value arena = build_value(&b, OP_ARENA, ir->pointer, NO_VALUES),
        budget = build_size(&b, integer_attr(ir->module, MARK_BUDGET));
  Value position = build_string(&b, position_text(ir, location_of(request)));
  Value opened = result(
      build_external_call(&b, "__adlir_request_open", ir->pointer, VALUES(arena, budget, position)),
      0);
  call_in_reverse(&b, "__adlir_request_leave", opened);
  if (kind_of(ir, request) == OP_PULLBACK)
    return;
  b.before = terminator(b.block);
  build_external_call(&b, "__adlir_request_leave", (Type){0}, VALUES(opened));
  call_in_reverse(&b, "__adlir_request_enter", opened);
}
