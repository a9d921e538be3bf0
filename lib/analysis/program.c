#include "analysis/program.h"

#include "analysis/loops/races.h"
#include "bridge/debug.h"
#include "ir/report.h"

static bool is_raised(const Ir *ir, Op function) {
  return (kind_of(ir, function) == OP_FUNCTION || is_closure(ir, function)) &&
         function_body(function).ptr && IS_NULL(mlirBlockGetNextInRegion(function_body(function)));
}

/* The analyses look into no other op's region, and into no array of MLIR's. */
static bool hides_values(Op op, Role role) {
  for (int i = 0; i < operand_count(op); i++)
    if (mlirTypeIsAShaped(type_of(operand(op, i))) &&
        !bridge_is_llvm_value_type(type_of(operand(op, i))))
      return true;
  return role == ROLE_OPAQUE && mlirOperationGetNumRegions(op);
}

static bool collect_steps(Program *p, Op function, Block block, Map *seen) {
  Ir *ir = p->ir;
  EACH_OP (op, block) {
    Role role = role_of(ir, op);
    PUSH(ir->arena, p->steps, (Step){op, function, role});
    Op symbol = role == ROLE_CALL     ? callee_of(ir, op)
                : role == ROLE_GLOBAL ? referenced_symbol(ir, op)
                                      : (Op){0};
    if ((role == ROLE_LOOP && !is_canonical_loop(ir, op)) || hides_values(op, role) ||
        (role == ROLE_CALL && !is_raised(ir, symbol))) {
      report(ir, op, "this '%s' is not in the form that ad-raise gives [ad-unsupported]",
             op_name(op));
      return false;
    }
    if (role == ROLE_CALL && map_add(ir->arena, seen, symbol.ptr))
      PUSH(ir->arena, p->functions, symbol);
    if (role == ROLE_GLOBAL && kind_of(ir, symbol) == OP_GLOBAL &&
        map_add(ir->arena, seen, symbol.ptr))
      PUSH(ir->arena, p->globals, symbol);
    for (int i = 0; i < (role == ROLE_IF ? 2 : role == ROLE_LOOP); i++)
      if (region_block(op, i).ptr && !collect_steps(p, function, region_block(op, i), seen))
        return false;
  }
  return true;
}

Program *list_steps(Ir *ir, Op request) {
  Program *p = NEW(ir->arena, Program);
  *p = (Program){ir, request, referenced_symbol(ir, request), kind_of(ir, request) == OP_GRADIENT};
  p->split = has_attr(request, "split");
  p->shapes.arena = ir->arena;
  p->ranges = (Ranges){ir, .modular = true};
  if (!is_raised(ir, p->root)) {
    const char *obstacle = text_attr(ir, p->root, MARK_OPAQUE);
    report(ir, request, "cannot differentiate '%s', which %s [ad-unsupported]",
           display_name(ir, p->root), obstacle ? obstacle : "has not been through ad-raise");
    return NULL;
  }
  Map seen = {0};
  PUSH(ir->arena, p->functions, p->root);
  EACH (function, p->functions)
    if (!collect_steps(p, function, function_body(function), &seen))
      return NULL;
  EACH (step, p->steps)
    p->uses_devices |= uses_device(ir, step.op);
  return p;
}

Activity activity_of(const Program *p, int argument) {
  const char *name =
      text_of(p->ir, mlirArrayAttrGetElement(attr_of(p->request, "activity"), argument));
  return same_text(name, "dup")   ? ACTIVITY_DUP
         : same_text(name, "out") ? ACTIVITY_OUT
                                  : ACTIVITY_CONST;
}

bool takes_route(const Program *p, Op op, Route route) {
  return kind_of(p->ir, op) == OP_CUSTOM && !has_attr(op, MARK_MUTED) &&
         route_of(p->ir, op, p->request) == route;
}

int root_parameter_of(const Program *p, Value address) {
  Value base = base_of(p->ir, address);
  bool parameter = IS_NULL(definition(base)) && SAME(defining_block(base), function_body(p->root));
  return parameter ? (int)mlirBlockArgumentGetArgNumber(base) : -1;
}

Value accessed_value(const Ir *ir, Op access) {
  return kind_of(ir, access) == OP_STORE ? operand(access, 0) : result(access, 0);
}

Value accessed_address(const Ir *ir, Op access) {
  return operand(access, kind_of(ir, access) == OP_STORE);
}
