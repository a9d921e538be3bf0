/* Finds what may depend on a request's inputs, and which memory needs a shadow for that. */
#include "analysis/activity/marks.h"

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

/* A node has a key for each float field, one that makes them all vary, and its own, which varies if
 * any of these does. */
static const void *whole_key(const Node *node) { return node ? &node->fields : NULL; }

enum { LONGEST_WINDOW = 256 };

/* The floats in these bytes, if all of the bytes are known and no float overlaps another thing. */
static bool find_floats(const Program *p, Cell cell, int64_t length, Window *floats) {
  if (!cell.node || length <= 0 || length > LONGEST_WINDOW || has_flag(cell, NODE_SMEARED) ||
      (fold_step(cell) && fold_step(cell) < 8))
    return false;
  Window window = window_at(p, cell, length);
  int64_t known = 0;
  EACH (part, window.parts) {
    known += kind_size(part.kind);
    if (part.kind != HOLDS_POINTER)
      PUSH(p->ir->arena, floats->parts, part);
  }
  return !window.ambiguous && !window.partial &&
         (known == length || !pattern_at(p, cell, length).incomplete);
}

static Causes keys_at(const Program *p, Cell cell, int64_t length, const void *otherwise) {
  Causes keys = {0};
  Window floats = {0};
  if (!find_floats(p, cell, length, &floats) || !floats.parts.count)
    PUSH(p->ir->arena, keys, otherwise);
  else
    EACH (part, floats.parts)
      PUSH(p->ir->arena, keys, find_field(shifted(cell, part.offset)));
  return keys;
}

bool reads_varied(const Program *p, Cell cell, int64_t length) {
  EACH_OF (key, keys_at(p, cell, length, resolve(cell).node))
    if (is_marked(p, key, VARIED))
      return true;
  return false;
}

/* What is stored where no shadow can be is lost, which the check reports. */
static Causes written_keys(const Program *p, Value address, int64_t length) {
  Cell cell = cell_of(p, address);
  return origin_of(p, address) == ORIGIN_CONSTANT ? (Causes){0}
                                                  : keys_at(p, cell, length, whole_key(cell.node));
}

static Causes read_keys(const Program *p, Value address, int64_t length) {
  Cell cell = cell_of(p, address);
  return origin_of(p, address) == ORIGIN_CONSTANT ? (Causes){0}
                                                  : keys_at(p, cell, length, cell.node);
}

static void connect_load(Program *p, Op op) {
  EACH_OF (key, read_keys(p, operand(op, 0), stored_size(p->ir, type_of(result(op, 0)))))
    carry(p, key, result(op, 0));
}

static void connect_store(Program *p, Op op) {
  EACH_OF (key, written_keys(p, operand(op, 1), stored_size(p->ir, type_of(operand(op, 0)))))
    connect_marks(p, VARIED, operand(op, 0).ptr, key);
}

static void connect_moves(Program *p, Op op) {
  EACH_OF (move, moves_of(p->ir, op)) {
    Cell cell = cell_of(p, move.from);
    Window window = window_at(p, shifted(cell, move.offset), move.length);
    if (is_float(move.from) || may_be_double(p, move.from) ||
        (window_kinds(window) & HOLDS_FLOAT) || (cell.node && !node_kinds(cell.node)))
      carry(p, move.from.ptr, result(op, 0));
  }
}

static bool same_floats(const Program *p, Cell a, Cell b, int64_t length) {
  Window first = {0}, second = {0};
  bool same = find_floats(p, a, length, &first) && find_floats(p, b, length, &second) &&
              first.parts.count == second.parts.count;
  EACH (part, first.parts)
    same = same && part.offset == second.parts.items[part_at].offset;
  return same;
}

bool is_muted_copy(const Program *p, Op op) {
  return has_attr(op, MARK_MUTED) &&
         !(pattern_at(p, cell_of(p, operand(op, 0)), constant_length(p->ir, op)).kinds &
           HOLDS_POINTER);
}

static void connect_copy(Program *p, Op op) {
  int64_t length = constant_length(p->ir, op);
  Cell source = cell_of(p, operand(op, 1));
  Pattern pattern = pattern_at(p, source, length);
  if ((!(pattern.kinds & HOLDS_FLOAT) && !pattern.incomplete) || is_muted_copy(p, op))
    return;
  Causes from = read_keys(p, operand(op, 1), length), to = written_keys(p, operand(op, 0), length);
  bool paired = same_floats(p, source, cell_of(p, operand(op, 0)), length);
  EACH (read, from)
    EACH (written, to)
      if (!paired || read_at == written_at)
        connect_marks(p, VARIED, read, written);
}

/* A rule may carry a derivative from any of its arguments to any other. */
static void connect_custom(Program *p, Op op) {
  Values inputs = operands(p->ir, op), outputs = results(p->ir, op);
  EACH (output, outputs)
    if (!is_integer(output))
      connect_marks(p, VARIED, call_key(op), output.ptr);
  EACH (input, inputs) {
    connect_marks(p, VARIED, input.ptr, call_key(op));
    if (!is_pointer(input) || origin_of(p, input) == ORIGIN_CONSTANT ||
        takes_route(p, op, BY_PARTIALS))
      continue;
    EACH_OF (node, reachable_nodes(p, cell_of(p, input))) {
      connect_marks(p, VARIED, node, call_key(op));
      if (may_hold_floats(node) && (node->flags & NODE_SHADOWABLE))
        connect_marks(p, VARIED, call_key(op), whole_key(node));
    }
  }
}

/* A kernel may follow the pointers in its buffers. */
static void connect_launch(Program *p, Op op) {
  EACH_OF (input, values_from(operands(p->ir, op), LAUNCH_EXTENTS)) {
    connect_marks(p, VARIED, input.ptr, call_key(op));
    if (!is_pointer(input) || origin_of(p, input) == ORIGIN_CONSTANT)
      continue;
    EACH_OF (node, reachable_nodes(p, cell_of(p, input))) {
      connect_marks(p, VARIED, node, call_key(op));
      if (lists_number(op, "writes", input_at) && may_hold_floats(node))
        connect_marks(p, VARIED, call_key(op), whole_key(node));
    }
  }
}

/* Another process may send a derivative whatever this one does. But a record that is received in a
 * datatype of its own cannot have one. */
static void connect_routine(Program *p, Op op) {
  EACH_OF (matrix, matrices_of(p->ir, op)) {
    if (!may_be_floats(p, matrix))
      continue;
    if (matrix.use == 't' &&
        (matrix.kind || !(node_kinds(cell_of(p, matrix.address).node) & ~HOLDS_FLOAT)))
      mark_key(p, call_key(op), VARIED);
    Causes keys =
        (is_output(matrix.use) ? written_keys : read_keys)(p, matrix.address, matrix.bytes);
    EACH (key, keys)
      if (is_output(matrix.use))
        connect_marks(p, VARIED, call_key(op), key);
      else
        connect_marks(p, VARIED, key, call_key(op));
  }
}

static void connect_sum(Program *p, Op op) {
  EACH_OF (key, written_keys(p, operand(op, 0), stored_size(p->ir, type_of(operand(op, 1)))))
    connect_marks(p, VARIED, operand(op, 1).ptr, key);
}

static void connect_varied(Program *p, Step step) {
  Op op = step.op;
  if (has_attr(op, MARK_MUTED) && step.role != ROLE_COPY)
    return;
  EACH_OF (link, links_of(p->ir, op, step.role))
    connect_marks(p, VARIED, link.from.ptr, link.to.ptr);
  if (step.role == ROLE_PRIMITIVE || step.role == ROLE_CONVERT || step.role == ROLE_SHUFFLE) {
    const Rule *rule = rule_of(p->ir, op);
    for (int i = 0; i < operand_count(op); i++)
      if (rule ? !is_flat(rule, i) : !i)
        connect_marks(p, VARIED, operand(op, i).ptr, result(op, 0).ptr);
  } else if (step.role == ROLE_MOVE) {
    connect_moves(p, op);
  } else if ((step.role == ROLE_LOAD && !is_declared_integer(p, op)) || is_atomic_take(p->ir, op)) {
    connect_load(p, op);
  } else if (step.role == ROLE_STORE) {
    connect_store(p, op);
  } else if (step.role == ROLE_COPY) {
    connect_copy(p, op);
  } else if (step.role == ROLE_ROUTINE) {
    connect_routine(p, op);
  } else if (kind_of(p->ir, op) == OP_CUSTOM) {
    connect_custom(p, op);
  } else if (kind_of(p->ir, op) == OP_LAUNCH) {
    connect_launch(p, op);
  } else if (is_atomic_sum(p->ir, op)) {
    connect_sum(p, op);
  }
}

/* A pointer that a global held beforehand may lead into any global whose address was kept. */
static void connect_nodes(Program *p) {
  EACH (node, p->shapes.nodes) {
    if (node->merged_into.node)
      continue;
    connect_marks(p, VARIED, whole_key(node), node);
    if ((node->flags & NODE_DUPLICATED) && may_hold_floats(node))
      mark_key(p, whole_key(node), VARIED);
    if ((node->flags & NODE_OPEN_GLOBAL) && (node_kinds(node) & HOLDS_FLOAT))
      connect_marks(p, VARIED, node, &p->globals);
    if ((node->flags & NODE_FROM_GLOBAL) && (node_kinds(node) & HOLDS_FLOAT))
      connect_marks(p, VARIED, &p->globals, whole_key(node));
    EACH (field, node->fields) {
      connect_marks(p, SHADOWED, resolve(field.pointee).node, node);
      if (field.kinds & HOLDS_FLOAT) {
        connect_marks(p, VARIED, whole_key(node), &node->fields.items[field_at]);
        connect_marks(p, VARIED, &node->fields.items[field_at], node);
      }
    }
  }
}

static void mark_shadows(Program *p) {
  EACH (node, p->shapes.nodes)
    if (is_marked(p, node, VARIED) || (node->flags & NODE_DUPLICATED))
      mark_key(p, node, SHADOWED);
}

static bool comes_from_global(const Program *p, Value address) {
  return has_flag(cell_of(p, address), NODE_FROM_GLOBAL) && origin_of(p, address) == ORIGIN_UNKNOWN;
}

static bool leads_from_global(const Program *p, Value address) {
  EACH_OF (node, reachable_nodes(p, cell_of(p, address)))
    if (node_at && (node->flags & NODE_FROM_GLOBAL) && origin_of(p, address) != ORIGIN_CONSTANT)
      return true;
  return comes_from_global(p, address);
}

static bool writes_through_global(const Program *p, Step step) {
  EACH_OF (matrix, step.role == ROLE_ROUTINE ? matrices_of(p->ir, step.op) : (Matrices){0})
    if (is_output(matrix.use) && comes_from_global(p, matrix.address) && is_varied_call(p, step.op))
      return true;
  int first = kind_of(p->ir, step.op) == OP_LAUNCH ? LAUNCH_EXTENTS : 0;
  for (int i = first;
       step.role == ROLE_OPAQUE && is_varied_call(p, step.op) && i < operand_count(step.op); i++)
    if (lists_number(step.op, "writes", i - first) && leads_from_global(p, operand(step.op, i)))
      return true;
  if (is_atomic_sum(p->ir, step.op))
    return comes_from_global(p, operand(step.op, 0)) && is_varied(p, operand(step.op, 1));
  if (step.role != ROLE_STORE && step.role != ROLE_COPY)
    return false;
  Value address = operand(step.op, step.role == ROLE_STORE);
  Value source = operand(step.op, step.role == ROLE_COPY);
  if (!comes_from_global(p, address))
    return false;
  return step.role == ROLE_COPY ? has_shadow(p, cell_of(p, source))
                                : is_varied(p, source) || carries_shadow(p, source);
}

static void receive_anywhere(Program *p) {
  EACH (step, p->steps)
    EACH_OF (matrix, step.role == ROLE_ROUTINE ? matrices_of(p->ir, step.op) : (Matrices){0})
      if (matrix.use == 'k' && matrix.kind)
        mark_key(p, whole_key(cell_of(p, matrix.address).node), VARIED);
  EACH (node, p->shapes.nodes) {
    if (node->merged_into.node || !(node_kinds(node) & HOLDS_FLOAT))
      continue;
    if (node->flags & NODE_OPEN_GLOBAL)
      mark_key(p, whole_key(node), VARIED);
    p->mirrored |= (node->flags & NODE_FROM_GLOBAL) != 0;
  }
  mark_shadows(p);
}

/* Such a write may land in anything that a global can point to. */
static void find_mirror(Program *p) {
  bool starts = false;
  EACH (step, p->steps)
    starts |= reaches_unnamed(p->ir, step.op) && !has_attr(step.op, MARK_MUTED);
  if (starts)
    receive_anywhere(p);
  EACH (step, p->steps)
    p->mirrored |= writes_through_global(p, step);
  if (!p->mirrored)
    return;
  EACH (node, p->shapes.nodes)
    if (!node->merged_into.node && (node->flags & (NODE_OPEN_GLOBAL | NODE_FROM_GLOBAL)) &&
        (node_kinds(node) & HOLDS_FLOAT))
      mark_key(p, whole_key(node), VARIED);
  mark_shadows(p);
}

static void find_activity(Program *p) {
  EACH_OF (parameter, block_arguments(p->ir, function_body(p->root)))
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
  find_unbounded(p);
}

Program *analyze_request(Ir *ir, Op request) {
  Program *p = list_steps(ir, request);
  if (!p)
    return NULL;
  find_shapes(p);
  find_teams(p);
  find_activity(p);
  return p;
}
