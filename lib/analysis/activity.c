/* Finds what may depend on a request's inputs, and which memory needs a shadow for that. */
#include "analysis/marks.h"
#include "ir/symbols.h"

/* Bytes of which nothing is known count as floats: they may be on their way to an output. */
static bool may_be_float(const Program *p, Value value) {
  if (window_kinds(value_window(p, value)) & HOLDS_FLOAT)
    return true;
  Cell cell = cell_of(p, value);
  return cell.node && !is_pointer(value) && !node_kinds(cell.node);
}

static void carry(Program *p, const void *from, Value to) {
  if (may_be_float(p, to))
    connect_marks(p, VARIED, from, to.ptr);
}

/* What is stored where no shadow can be is lost, which the check reports. */
static void store_into(Program *p, const void *from, Value address) {
  if (origin_of(p, address) != ORIGIN_CONSTANT)
    connect_marks(p, VARIED, from, cell_of(p, address).node);
}

static const void *read_from(const Program *p, Value address) {
  return origin_of(p, address) == ORIGIN_CONSTANT ? NULL : cell_of(p, address).node;
}

static void connect_moves(Program *p, Op op) {
  Moves moves = moves_of(p->ir, op);
  EACH (move, moves) {
    Cell cell = cell_of(p, move.from);
    Window window = window_at(p, shifted(cell, move.offset), move.length);
    if (is_float(move.from) || (window_kinds(window) & HOLDS_FLOAT) ||
        (cell.node && !node_kinds(cell.node)))
      carry(p, move.from.ptr, result(op, 0));
  }
}

static void connect_copy(Program *p, Op op) {
  Pattern pattern = pattern_at(p, cell_of(p, operand(op, 1)), constant_length(p->ir, op));
  if ((pattern.kinds & HOLDS_FLOAT) || pattern.incomplete)
    store_into(p, read_from(p, operand(op, 1)), operand(op, 0));
}

static void connect_varied(Program *p, Step step) {
  Op op = step.op;
  Links links = links_of(p->ir, op, step.role);
  EACH (link, links)
    connect_marks(p, VARIED, link.from.ptr, link.to.ptr);
  if (step.role == ROLE_PRIMITIVE || step.role == ROLE_CONVERT) {
    const Rule *rule = rule_of(p->ir, op);
    for (int i = 0; i < operand_count(op); i++)
      if (!rule || !is_flat(rule, i))
        connect_marks(p, VARIED, operand(op, i).ptr, result(op, 0).ptr);
  } else if (step.role == ROLE_MOVE) {
    connect_moves(p, op);
  } else if (step.role == ROLE_LOAD && !is_declared_integer(p, op)) {
    carry(p, read_from(p, operand(op, 0)), result(op, 0));
  } else if (step.role == ROLE_STORE) {
    store_into(p, operand(op, 0).ptr, operand(op, 1));
  } else if (step.role == ROLE_COPY) {
    connect_copy(p, op);
  }
}

static bool may_hold_floats(const Node *node) {
  return !node_kinds(node) || (node_kinds(node) & HOLDS_FLOAT);
}

/* A pointer that a global held beforehand may lead into any global whose address was kept. */
static void connect_nodes(Program *p) {
  EACH (node, p->shapes.nodes) {
    if (node->merged_into.node)
      continue;
    if ((node->flags & NODE_DUPLICATED) && may_hold_floats(node))
      mark_key(p, node, VARIED);
    if ((node->flags & NODE_OPEN_GLOBAL) && (node_kinds(node) & HOLDS_FLOAT))
      connect_marks(p, VARIED, node, &p->globals);
    if ((node->flags & NODE_FROM_GLOBAL) && (node_kinds(node) & HOLDS_FLOAT))
      connect_marks(p, VARIED, &p->globals, node);
    EACH (field, node->fields)
      connect_marks(p, SHADOWED, resolve(field.pointee).node, node);
  }
}

static void mark_shadows(Program *p) {
  EACH (node, p->shapes.nodes)
    if (is_marked(p, node, VARIED) || (node->flags & NODE_DUPLICATED))
      mark_key(p, node, SHADOWED);
}

bool carries_shadow(const Program *p, Value value) {
  Window window = value_window(p, value);
  EACH (part, window.parts)
    if (part.kind == HOLDS_POINTER && part_has_shadow(p, value, part))
      return true;
  return false;
}

static bool writes_through_global(const Program *p, Step step) {
  if (step.role != ROLE_STORE && step.role != ROLE_COPY)
    return false;
  Value address = operand(step.op, step.role == ROLE_STORE);
  Value source = operand(step.op, step.role == ROLE_COPY);
  if (!has_flag(cell_of(p, address), NODE_FROM_GLOBAL) || origin_of(p, address) != ORIGIN_UNKNOWN)
    return false;
  return step.role == ROLE_COPY ? has_shadow(p, cell_of(p, source))
                                : is_varied(p, source) || carries_shadow(p, source);
}

/* Such a write may land in anything that a global can point to. */
static void find_mirror(Program *p) {
  EACH (step, p->steps)
    p->mirrored |= writes_through_global(p, step);
  if (!p->mirrored)
    return;
  EACH (node, p->shapes.nodes)
    if (!node->merged_into.node && (node->flags & (NODE_OPEN_GLOBAL | NODE_FROM_GLOBAL)) &&
        (node_kinds(node) & HOLDS_FLOAT))
      mark_key(p, node, VARIED);
  mark_shadows(p);
}

void find_activity(Program *p) {
  Values parameters = block_arguments(p->ir, function_body(p->root));
  EACH (parameter, parameters)
    if (activity_of(p, parameter_at) != ACTIVITY_CONST && may_be_float(p, parameter))
      mark_key(p, parameter.ptr, VARIED);
  EACH (step, p->steps)
    connect_varied(p, step);
  connect_nodes(p);
  mark_shadows(p);
  find_mirror(p);
  find_mangled(p);
  mark_shadows(p);
  find_tagged(p);
}
