/* Reads the constraints on memory's shapes off a request's code.
 *
 * An aggregate, and an integer wide enough to carry a float or a pointer, is treated as a small
 * object of its own, which loads, stores and casts copy to and from. That is how a double keeps its
 * derivative on the way through an i64 or a struct returned in registers. */
#include "analysis/memory/memory.h"

#include <mlir-c/Dialect/LLVM.h>
#include <string.h>

static Cell *cell_slot(Program *p, const void *key) {
  return RECORD(p->ir->arena, &p->cells, key, Cell);
}

static void seed_value(Program *p, Cell cell, Type type) {
  if (!is_struct_type(type) && !is_sequence_type(type)) {
    add_kinds(&p->shapes, cell, scalar_kind(p->ir, type));
    return;
  }
  for (int64_t i = 0; i < member_count(type); i++)
    seed_value(p, shifted(cell, member_offset(p->ir, type, i)), member_type(type, i));
}

/* Constants are shared between uses that have nothing to do with each other, so they get none. */
static Cell value_cell(Program *p, Value value) {
  Cell known = cell_of(p, value);
  if (known.node || is_float(value) || is_constant(p->ir, value) ||
      stored_size(p->ir, type_of(value)) < least_float_bytes(p->ir))
    return known;
  Cell cell = *cell_slot(p, value.ptr) = new_cell(&p->shapes);
  if (!is_pointer(value))
    seed_value(p, cell, type_of(value));
  return cell;
}

static void set_cell(Program *p, Value value, Cell cell) {
  Cell *slot = cell_slot(p, value.ptr);
  if (slot->node)
    unify(&p->shapes, *slot, cell);
  else
    *slot = cell;
}

/* `length` bytes of `value`, from `offset` on, are also at `place`. */
static void place_value(Program *p, Value value, int64_t offset, Cell place, int64_t length) {
  Shapes *shapes = &p->shapes;
  unsigned kind = scalar_kind(p->ir, type_of(value));
  if (kind == HOLDS_POINTER && length == 8)
    unify(shapes, value_cell(p, value), pointee(shapes, place));
  else if (kind)
    add_kinds(shapes, place, length == stored_size(p->ir, type_of(value)) ? kind : 0);
  else if (length < least_float_bytes(p->ir))
    add_kinds(shapes, place, HOLDS_INTEGER);
  else
    add_copy(shapes, shifted(value_cell(p, value), offset), place, length);
}

static void visit_move(Program *p, Op op) {
  Value output = result(op, 0);
  EACH_OF (move, moves_of(p->ir, op)) {
    if (is_pointer(output) && is_pointer(move.from))
      unify(&p->shapes, value_cell(p, output), value_cell(p, move.from));
    else if (!scalar_kind(p->ir, type_of(output)))
      place_value(p, move.from, move.offset, shifted(value_cell(p, output), move.to), move.length);
    else if (!is_float(move.from))
      place_value(p, output, 0, shifted(value_cell(p, move.from), move.offset), move.length);
  }
}

static void note_integer(Program *p, Value value) {
  if (is_integer(value))
    add_kinds(&p->shapes, value_cell(p, value), HOLDS_INTEGER);
}

static void visit_integers(Program *p, Op op) {
  for (int i = 0; i < operand_count(op); i++)
    note_integer(p, operand(op, i));
  for (int i = 0; i < result_count(op); i++)
    note_integer(p, result(op, i));
}

static bool is_named_struct(Type type) {
  return is_struct_type(type) && !mlirLLVMStructTypeIsLiteral(type);
}

/* A number that surely divides `value`; 0 if it is zero. */
static int64_t known_factor(Program *p, Value value) {
  Polynomial sum = polynomial_of(&p->ranges, value);
  int64_t factor = sum.unknown;
  EACH (term, sum.terms)
    factor = gcd(factor, term.factor);
  return factor;
}

/* A typed index means an array whether or not it is constant, so only member offsets and constant
 * byte offsets move a cell. */
static Cell indexed_cell(Program *p, Op gep, Cell cell) {
  Ir *ir = p->ir;
  Type type = element_type(gep);
  if (is_named_struct(type))
    seed_type(p, cell, type);
  EACH_OF (index, gep_indices(ir, gep))
    if (index.known && index.stride == 1) {
      add_shift(&p->shapes, cell, index.number);
      cell = shifted(cell, index.number);
    } else if (index.stride == 1) {
      add_stride(&p->shapes, cell, known_factor(p, index.value));
    } else if (!index.known || index.number) {
      add_stride(&p->shapes, cell, index.stride);
    }
  return cell;
}

static void visit_address(Program *p, Op op) {
  Cell cell = value_cell(p, operand(op, 0));
  if (kind_of(p->ir, op) == OP_GEP)
    cell = indexed_cell(p, op, cell);
  else if (kind_of(p->ir, op) != OP_SPACE_CAST)
    add_stride(&p->shapes, cell, 1);
  if (cell.node)
    set_cell(p, result(op, 0), cell);
  visit_integers(p, op);
}

static void visit_global(Program *p, Op op) {
  Op symbol = referenced_symbol(p->ir, op);
  Cell *cell = cell_slot(p, symbol.ptr);
  if (!cell->node) {
    *cell = new_cell(&p->shapes);
    bool variable = kind_of(p->ir, symbol) == OP_GLOBAL;
    bool writable = variable && !has_attr(symbol, "constant");
    enum { UNNAMED_ADDRESS = 2 };
    if (variable)
      seed_type(p, *cell, global_type(symbol));
    add_flags(&p->shapes, *cell, NODE_GLOBAL | (writable ? NODE_SHADOWABLE : NODE_FOREIGN));
    if (writable && integer_attr(symbol, "unnamed_addr") != UNNAMED_ADDRESS)
      add_flags(&p->shapes, *cell, NODE_OPEN_GLOBAL | NODE_ALIASED);
  }
  set_cell(p, result(op, 0), *cell);
}

static void visit_alloca(Program *p, Op op) {
  Cell cell = value_cell(p, result(op, 0));
  int64_t count;
  bool fixed = constant_integer(p->ir, operand(op, 0), &count);
  seed_type(p, cell, element_type(op));
  if ((!fixed || count > 1) && size_of(p->ir, element_type(op)) > 1)
    add_stride(&p->shapes, cell, size_of(p->ir, element_type(op)));
  bool in_call = !SAME(enclosing_function(p->ir, op), p->root);
  add_flags(&p->shapes, cell, NODE_SHADOWABLE | NODE_ON_STACK | (in_call ? NODE_TRANSIENT : 0));
}

static void visit_allocate(Program *p, Op op) {
  bool odd = operand_effect(effect_of(p->ir, op), 0) == 'a' && !is_constant(p->ir, operand(op, 0));
  add_flags(&p->shapes, value_cell(p, result(op, 0)),
            NODE_SHADOWABLE | (odd || is_device_call(p->ir, op) ? NODE_PINNED : 0));
}

static void visit_measure(Program *p, Op op) {
  add_flags(&p->shapes, value_cell(p, operand(op, 0)), NODE_PINNED | NODE_MEASURED);
  visit_integers(p, op);
}

static void place_access(Program *p, Op op) {
  Value value = accessed_value(p->ir, op);
  Cell place = value_cell(p, accessed_address(p->ir, op));
  if (is_declared_integer(p, op))
    add_kinds(&p->shapes, place, HOLDS_INTEGER);
  else if (is_constant(p->ir, value) && !is_pointer(value))
    seed_value(p, place, type_of(value));
  else
    place_value(p, value, 0, place, stored_size(p->ir, type_of(value)));
}

static bool is_integer_access(const Program *p, Step step) {
  return (step.role == ROLE_LOAD || step.role == ROLE_STORE) &&
         is_integer(accessed_value(p->ir, step.op));
}

static void visit_copy(Program *p, Op op) {
  Cell target = value_cell(p, operand(op, 0));
  if (effect_of(p->ir, op)->kind == EffectCopy)
    add_copy(&p->shapes, target, value_cell(p, operand(op, 1)), constant_length(p->ir, op));
  else
    add_copy(&p->shapes, target, target, constant_length(p->ir, op));
  if (result_count(op))
    set_cell(p, result(op, 0), target);
}

static void flag_pointers(Program *p, Values values, unsigned flags) {
  EACH (value, values) {
    add_flags(&p->shapes, value_cell(p, value), flags);
  }
}

static void visit_inspect(Program *p, Op op) {
  const Effect *effect = effect_of(p->ir, op);
  for (int i = 0; i < operand_count(op); i++)
    if (may_return_operand(effect, i))
      add_flags(&p->shapes, value_cell(p, operand(op, i)), NODE_ALIASED);
  for (int i = 0; i < operand_count(op); i++)
    if (operand_effect(effect, i) == 'z')
      add_flags(&p->shapes, value_cell(p, operand(op, i)), NODE_KEPT | NODE_ALIASED);
  visit_integers(p, op);
  flag_pointers(p, results(p->ir, op), NODE_FOREIGN | NODE_ALIASED);
  if (finds_existing(effect))
    flag_pointers(p, results(p->ir, op), NODE_FROM_GLOBAL | NODE_SHADOWABLE | NODE_TRANSIENT);
}

static void visit_opaque(Program *p, Op op) {
  flag_pointers(p, operands(p->ir, op),
                NODE_ESCAPED | NODE_ALIASED | (takes_route(p, op, BY_RULE) ? NODE_KEPT : 0));
  flag_pointers(p, results(p->ir, op), NODE_FOREIGN | NODE_ALIASED);
}

/* The result is treated as a constant argument is: as some other object, which may overlap. */
static void visit_no_diff(Program *p, Op op) {
  flag_pointers(p, operands(p->ir, op), NODE_ESCAPED | NODE_ALIASED | NODE_PINNED);
  flag_pointers(p, results(p->ir, op),
                NODE_FOREIGN | NODE_ALIASED | NODE_PINNED | NODE_TRANSIENT | NODE_ON_STACK);
}

static void visit_atomic(Program *p, Op op) {
  Value value = operand(op, 1);
  Cell place = value_cell(p, operand(op, 0));
  place_value(p, value, 0, place, stored_size(p->ir, type_of(value)));
  place_value(p, result(op, 0), 0, place, stored_size(p->ir, type_of(value)));
}

static void visit_routine(Program *p, Op op) {
  EACH_OF (matrix, matrices_of(p->ir, op)) {
    Cell cell = value_cell(p, matrix.address);
    add_kinds(&p->shapes, cell, matrix.kind);
    add_flags(&p->shapes, cell, strchr("nk", matrix.use) ? NODE_ALIASED : 0);
    if (matrix.kind && matrix.bytes != kind_size(matrix.kind))
      add_stride(&p->shapes, cell, kind_size(matrix.kind));
  }
  visit_integers(p, op);
}

/* Code on the way to an exit is copied as it is, and may free what it can reach. */
static void visit_doomed(Program *p, Op doomed) {
  Ops ops = nested_ops(p->ir, doomed);
  bool may_free = false;
  EACH (op, ops) {
    Op callee = kind_of(p->ir, op) == OP_CALL ? referenced_symbol(p->ir, op) : (Op){0};
    may_free |= callee.ptr && (function_body(callee).ptr || role_of(p->ir, op) == ROLE_FREE);
  }
  EACH (op, ops)
    for (int i = 0; may_free && i < operand_count(op); i++)
      add_flags(&p->shapes, cell_of(p, operand(op, i)), NODE_PINNED);
}

static void visit_inert(Program *p, Op op) {
  if (is_doomed(p->ir, op))
    visit_doomed(p, op);
  else if (!SAME(op, terminator(mlirOperationGetBlock(op))) && kind_of(p->ir, op) != OP_GUARD)
    visit_integers(p, op);
}

static void (*const visitors[ROLE_COUNT])(Program *, Op) = {
    [ROLE_INERT] = visit_inert,       [ROLE_INTEGER] = visit_integers,
    [ROLE_MOVE] = visit_move,         [ROLE_ALLOCA] = visit_alloca,
    [ROLE_ADDRESS] = visit_address,   [ROLE_LOAD] = place_access,
    [ROLE_STORE] = place_access,      [ROLE_ATOMIC] = visit_atomic,
    [ROLE_ALLOCATE] = visit_allocate, [ROLE_MEASURE] = visit_measure,
    [ROLE_COPY] = visit_copy,         [ROLE_FILL] = visit_copy,
    [ROLE_INSPECT] = visit_inspect,   [ROLE_OPAQUE] = visit_opaque,
    [ROLE_NATIVE] = visit_integers,   [ROLE_ROUTINE] = visit_routine,
    [ROLE_NO_DIFF] = visit_no_diff};

static void flag_boundary(Program *p) {
  bool mirrors = has_attr(p->request, "existing");
  Block body = function_body(p->root);
  EACH_OF (parameter, block_arguments(p->ir, body)) {
    unsigned flags = activity_of(p, parameter_at) == ACTIVITY_DUP
                         ? NODE_DUPLICATED | NODE_SHADOWABLE
                         : NODE_FOREIGN;
    if (flags == NODE_FOREIGN && mirrors)
      flags |= NODE_LEADS_TO_EXISTING;
    add_flags(&p->shapes, value_cell(p, parameter),
              flags | NODE_PINNED |
                  (lists_number(p->root, MARK_RESTRICT, parameter_at) ? 0 : NODE_ALIASED));
  }
  flag_pointers(p, operands(p->ir, terminator(body)), NODE_ESCAPED | NODE_ALIASED);
}

/* What the pointers in a node may lead to, given where the node itself comes from. */
static unsigned inherited_flags(unsigned flags) {
  unsigned inherited = flags & (NODE_DUPLICATED | NODE_FROM_GLOBAL | NODE_ESCAPED);
  if (flags & NODE_DUPLICATED)
    inherited |= NODE_SHADOWABLE;
  if (flags & (NODE_GLOBAL | NODE_LEADS_TO_EXISTING))
    inherited |= NODE_FROM_GLOBAL;
  if (inherited & NODE_FROM_GLOBAL)
    inherited |= NODE_SHADOWABLE;
  if (inherited || (flags & NODE_FOREIGN))
    inherited |= NODE_FOREIGN | NODE_ALIASED;
  return inherited | (flags & (NODE_PINNED | NODE_KEPT));
}

static void propagate_flags(Program *p) {
  VEC(Node *) work = {0};
  APPEND(p->ir->arena, work, p->shapes.nodes);
  while (work.count) {
    Node *node = POP(work);
    unsigned flags = node->merged_into.node ? 0 : inherited_flags(node->flags);
    EACH (field, node->fields) {
      Node *target = resolve(field.pointee).node;
      if (target && (flags & ~target->flags)) {
        target->flags |= flags;
        PUSH(p->ir->arena, work, target);
      }
    }
  }
}

static void settle(Program *p, bool with_variables) {
  seed_debug_types(p, false);
  do
    settle_shapes(&p->shapes);
  while (seed_debug_types(p, with_variables));
}

void find_shapes(Program *p) {
  flag_boundary(p);
  EACH (step, p->steps)
    if (step.role == ROLE_GLOBAL)
      visit_global(p, step.op);
  EACH (step, p->steps) {
    if (visitors[step.role] && !is_integer_access(p, step))
      visitors[step.role](p, step.op);
    EACH_OF (link, links_of(p->ir, step.op, step.role))
      unify(&p->shapes, value_cell(p, link.from), value_cell(p, link.to));
  }
  settle(p, false);
  /* Only now is it known which structs have folded. */
  EACH (step, p->steps)
    if (is_integer_access(p, step))
      place_access(p, step.op);
  p->shapes.changed = true;
  settle(p, true);
  while (find_disguised(p))
    settle_shapes(&p->shapes);
  propagate_flags(p);
}
