#include "ir/calls.h"
#include "ir/control.h"
#include "loops/loops.h"

Ops functions_in(Ir *ir, Scope scope) {
  if (!SAME(scope.root, ir->module))
    return functions_under(ir, scope.root, NULL);
  CallWalk all = {ir};
  EACH_OF (function, module_functions(ir))
    if (kind_of(ir, function) == OP_LLVM_FUNCTION)
      walk_calls(&all, function);
  EACH_OF (function, module_functions(ir))
    walk_calls(&all, function);
  return all.functions;
}

Ops loops_in(Ir *ir, Scope scope) {
  Ops loops = {0};
  EACH_OF (function, functions_in(ir, scope))
    EACH_OF (op, own_ops(ir, function))
      if (kind_of(ir, op) == OP_FOR)
        PUSH(ir->arena, loops, op);
  return loops;
}

bool keeps_loop_plain(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  return is_closure(ir, op) || kind == OP_ALLOCA || kind == OP_SCRATCH || kind == OP_ANNOTATION ||
         kind == OP_OBSERVE || kind == OP_LIBRARY ||
         (has_attr(op, "callee") && !only_aborts(ir, op));
}

Value build_unanimous(const Builder *b, Scope scope, Value test) {
  if (scope.directions == 1)
    return test;
  Value all = build_value(b, OP_FREEZE, b->ir->i1, VALUES(test));
  set_mark(definition(all), MARK_LEAST);
  return all;
}

Value own_in_direction(Scope scope, Value shadow) {
  if (scope.directions > 1)
    set_mark(definition(shadow), MARK_LANES);
  return shadow;
}
