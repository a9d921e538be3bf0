#include "ir/teams.h"

#include "ir/motion.h"
#include "ir/symbols.h"

Op team_of(const Ir *ir, Op function) {
  if (IS_NULL(function) || !is_function(ir, function) || IS_NULL(function_body(function)))
    return (Op){0};
  EACH_OP (op, function_body(function))
    if (kind_of(ir, op) == OP_TEAM)
      return op;
  return (Op){0};
}

Op called_team(const Ir *ir, Op op) {
  return has_attr(op, "callee") ? team_of(ir, referenced_symbol(ir, op)) : (Op){0};
}

bool is_shared_by_team(const Ir *ir, Op access) {
  const char *sharing = text_attr(ir, access, MARK_SHARING);
  return sharing && (same_text(sharing, SHARED_BY_TEAM) || same_text(sharing, SHARED_BY_MAKER));
}

Ops functions_under(const Ir *ir, Op function) {
  Ops functions = {0};
  Map seen = {0};
  PUSH(ir->arena, functions, function);
  map_add(ir->arena, &seen, function.ptr);
  EACH (caller, functions) {
    Ops ops = nested_ops(ir, caller);
    EACH (op, ops) {
      Op callee = has_attr(op, "callee") ? referenced_symbol(ir, op) : (Op){0};
      if (callee.ptr && function_body(callee).ptr && map_add(ir->arena, &seen, callee.ptr))
        PUSH(ir->arena, functions, callee);
    }
  }
  return functions;
}

bool reaches_kind(const Ir *ir, Op function, OpKind kind) {
  Ops functions = functions_under(ir, function);
  EACH (one, functions)
    if (holds_kind(ir, one, kind))
      return true;
  return false;
}
