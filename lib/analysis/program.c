#include "analysis/program.h"

#include "analysis/loops/races.h"
#include "ir/control.h"
#include "ir/report.h"
#include "ir/symbols.h"

static bool is_raised(const Ir *ir, Op function) {
  return kind_of(ir, function) == OP_FUNCTION && function_body(function).ptr &&
         IS_NULL(mlirBlockGetNextInRegion(function_body(function)));
}

static bool collect_steps(Program *p, Op function, Block block, Map *seen) {
  Ir *ir = p->ir;
  EACH_OP (op, block) {
    Role role = role_of(ir, op);
    PUSH(ir->arena, p->steps, (Step){op, function, role});
    Op symbol = role == ROLE_CALL || role == ROLE_GLOBAL ? referenced_symbol(ir, op) : (Op){0};
    if ((role == ROLE_LOOP && !is_canonical_loop(ir, op)) ||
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

Program *analyze_request(Ir *ir, Op request) {
  Program *p = NEW(ir->arena, Program);
  *p = (Program){ir, request, referenced_symbol(ir, request), kind_of(ir, request) == OP_GRADIENT};
  p->split = has_attr(request, "split");
  p->shapes.arena = ir->arena;
  if (!is_raised(ir, p->root)) {
    const char *obstacle = function_note(ir, p->root, "adlir-opaque");
    report(ir, request, "cannot differentiate '%s', which %s [ad-unsupported]",
           display_name(ir, p->root), obstacle ? obstacle : "has not been through ad-raise");
    return NULL;
  }
  Map seen = {0};
  PUSH(ir->arena, p->functions, p->root);
  EACH (function, p->functions)
    if (!collect_steps(p, function, function_body(function), &seen))
      return NULL;
  find_shapes(p);
  find_activity(p);
  find_teams(p);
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

Nodes reachable_nodes(const Program *p, Cell cell) {
  Nodes nodes = {0};
  Map seen = {0};
  if (resolve(cell).node && map_add(p->ir->arena, &seen, resolve(cell).node))
    PUSH(p->ir->arena, nodes, resolve(cell).node);
  EACH (node, nodes)
    EACH (field, node->fields)
      if (field.pointee.node && map_add(p->ir->arena, &seen, resolve(field.pointee).node))
        PUSH(p->ir->arena, nodes, resolve(field.pointee).node);
  return nodes;
}

int root_parameter_of(const Program *p, Value address) {
  Value base = base_of(p->ir, address);
  bool parameter = IS_NULL(definition(base)) && SAME(defining_block(base), function_body(p->root));
  return parameter ? (int)mlirBlockArgumentGetArgNumber(base) : -1;
}

bool has_no_origin(const Program *p, Value address) {
  Cell cell = cell_of(p, address);
  return cell.node && !has_flag(cell, NODE_SHADOWABLE | NODE_FOREIGN | NODE_ALIASED);
}

Origin origin_of(const Program *p, Value address) {
  int parameter = root_parameter_of(p, address);
  if (parameter >= 0)
    return activity_of(p, parameter) == ACTIVITY_DUP ? ORIGIN_SHADOWED : ORIGIN_CONSTANT;
  Op op = definition(base_of(p->ir, address));
  Role role = op.ptr ? role_of(p->ir, op) : ROLE_INERT;
  if (role == ROLE_GLOBAL) {
    Op global = referenced_symbol(p->ir, op);
    bool writable = kind_of(p->ir, global) == OP_GLOBAL && !has_attr(global, "constant");
    return writable ? ORIGIN_SHADOWED : ORIGIN_CONSTANT;
  }
  if (role == ROLE_NO_DIFF)
    return ORIGIN_CONSTANT;
  if (role == ROLE_ALLOCA || role == ROLE_ALLOCATE)
    return ORIGIN_SHADOWED;
  Cell cell = cell_of(p, address);
  if (!has_flag(cell, NODE_SHADOWABLE))
    return ORIGIN_CONSTANT;
  return has_flag(cell, NODE_FOREIGN) ? ORIGIN_UNKNOWN : ORIGIN_SHADOWED;
}

Value accessed_value(const Ir *ir, Op access) {
  return kind_of(ir, access) == OP_STORE ? operand(access, 0) : result(access, 0);
}

Value accessed_address(const Ir *ir, Op access) {
  return operand(access, kind_of(ir, access) == OP_STORE);
}
