/* What the points-to analysis has found out about a value. */
#include "analysis/memory/memory.h"
#include "ir/teams.h"

Cell cell_of(const Program *p, Value value) {
  const Cell *cell = map_get(&p->cells, value.ptr);
  return cell ? resolve(*cell) : (Cell){0};
}

Cell global_cell(const Program *p, Op global) { return cell_of(p, (Value){global.ptr}); }

unsigned scalar_kind(const Ir *ir, Type type) {
  if (SAME(type, ir->f80))
    return HOLDS_F80;
  if (ir->gpu && (mlirTypeIsAF16(type) || mlirTypeIsABF16(type)))
    return mlirTypeIsAF16(type) ? HOLDS_F16 : HOLDS_BF16;
  if (mlirTypeIsAFloat(type))
    return SAME(type, ir->f32) ? HOLDS_F32 : SAME(type, ir->f64) ? HOLDS_F64 : HOLDS_OTHER_FLOAT;
  return is_pointer_type(type) ? HOLDS_POINTER : 0;
}

bool accesses_as_integer(Op access) {
  static const char *const integers[] = {"_Bool", "bool",      "short",  "int",
                                         "long",  "long long", "integer"};
  for (int i = 0; i < COUNT_OF(integers); i++)
    if (mlirStringRefEqual(bridge_access_type(access), text_ref(integers[i])))
      return true;
  return false;
}

/* Where members have folded together, the source's own word that this one is an integer. CUDA's
 * halves are declared so too. */
bool is_declared_integer(const Program *p, Op access) {
  return is_integer(accessed_value(p->ir, access)) &&
         has_flag(cell_of(p, accessed_address(p->ir, access)), NODE_SMEARED) &&
         accesses_as_integer(access) &&
         !(kinds_at(cell_of(p, accessed_address(p->ir, access)), 0) & HOLDS_NARROW);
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

bool runs_in_team(const Program *p, Op function) { return map_get(&p->in_team, function.ptr); }

bool is_shared_node(const Program *p, const Node *node) {
  return node && (p->ir->device ? node->flags & (NODE_DUPLICATED | NODE_GLOBAL | NODE_ALIASED)
                                : map_get(&p->shared, node) != NULL);
}

static void share_nodes(Program *p, Cell cell) {
  EACH_OF (node, reachable_nodes(p, cell))
    map_put(p->ir->arena, &p->shared, node, SHARED_BY_TEAM);
}

/* A team's threads have in common what it is given, the globals, and what those lead to. */
void find_teams(Program *p) {
  EACH (step, p->steps) {
    if (kind_of(p->ir, step.op) != OP_PARALLEL)
      continue;
    EACH_OF (function, functions_under(p->ir, step.op, NULL))
      map_add(p->ir->arena, &p->in_team, function.ptr);
    for (int i = 0; i < operand_count(step.op); i++)
      share_nodes(p, cell_of(p, operand(step.op, i)));
  }
  if (!p->in_team.entries.count)
    return;
  EACH (global, p->globals)
    share_nodes(p, global_cell(p, global));
  EACH (step, p->steps) {
    bool makes = step.role == ROLE_ALLOCA || step.role == ROLE_ALLOCATE;
    const Node *node = makes ? cell_of(p, result(step.op, 0)).node : NULL;
    if (is_shared_node(p, node) && runs_in_team(p, step.function))
      map_put(p->ir->arena, &p->shared, node, SHARED_BY_MAKER);
  }
}
