/* Follows the bits of floats and pointers through integer arithmetic: forwards from where they are
 * taken apart, and backwards from where an integer may be used as a float or a pointer. Where the
 * two meet, a derivative may be lost. Hashing or classifying a float has only the first. */
#include "analysis/activity/marks.h"

static bool has_parts(const Program *p, Value value) { return value_window(p, value).parts.count; }

static bool has_meaningful_bits(const Program *p, Value value) {
  return (is_varied(p, value) && (window_kinds(value_window(p, value)) & HOLDS_FLOAT)) ||
         carries_shadow(p, value);
}

static bool tears(const Program *p, Move move) {
  if (is_pointer(move.from))
    return move.length < 8;
  return window_at(p, shifted(cell_of(p, move.from), move.offset), move.length).partial;
}

Values mangled_operands(const Program *p, Op op) {
  Values found = {0};
  Moves moves = moves_of(p->ir, op);
  EACH (move, moves)
    if (tears(p, move) && has_meaningful_bits(p, move.from))
      PUSH(p->ir->arena, found, move.from);
  /* The distance between two pointers is an ordinary number. */
  if (moves.count || (kind_of(p->ir, op) == OP_SUB && carries_shadow(p, operand(op, 1))))
    return found;
  for (int i = 0; i < operand_count(op); i++)
    if (has_meaningful_bits(p, operand(op, i)))
      PUSH(p->ir->arena, found, operand(op, i));
  return found;
}

/* As UBSan does with an address that it has computed again. */
static bool is_only_compared(const Ir *ir, Value value) {
  EACH_USE (use, value) {
    Op user = mlirOpOperandGetOwner(use), around = parent_op(user);
    bool yielded = kind_of(ir, user) == OP_YIELD && kind_of(ir, around) == OP_IF;
    if (yielded ? !is_only_compared(ir, result(around, (int)mlirOpOperandGetOperandNumber(use)))
                : kind_of(ir, user) != OP_ICMP && !is_doomed(ir, around))
      return false;
  }
  return true;
}

bool forges_result(const Program *p, Op op) {
  if (!is_mangled(p, result(op, 0)) || !has_parts(p, result(op, 0)) ||
      is_only_compared(p->ir, result(op, 0)))
    return false;
  Moves moves = moves_of(p->ir, op);
  EACH (move, moves) {
    Window filled = window_at(p, shifted(cell_of(p, result(op, 0)), move.to), move.length);
    if (filled.partial && (tears(p, move) || is_mangled(p, move.from)))
      return true;
  }
  return !moves.count;
}

bool reads_fragment(const Program *p, Op load) {
  return !has_parts(p, result(load, 0)) && access_window(p, load).partial &&
         has_shadow(p, cell_of(p, operand(load, 0)));
}

bool writes_fragment(const Program *p, Op store) {
  return is_mangled(p, operand(store, 0)) && !has_parts(p, operand(store, 0)) &&
         access_window(p, store).partial;
}

/* No address can be made again from a hash or a misalignment. */
static bool drops_address(const Ir *ir, Op op) {
  enum { SMALL = 1 << 16 };
  int64_t number;
  bool constant = operand_count(op) == 2 && constant_integer(ir, operand(op, 1), &number);
  return kind_of(ir, op) == OP_UREM ||
         (kind_of(ir, op) == OP_AND && constant && number >= 0 && number < SMALL) ||
         (kind_of(ir, op) == OP_MUL && constant && (number < -SMALL || number > SMALL));
}

static void flow(Program *p, Op op, const void *from, const void *to) {
  connect_marks(p, MANGLED, from, to);
  if (!drops_address(p->ir, op))
    connect_marks(p, MANGLED_ADDRESS, from, to);
  connect_marks(p, BECOMES_FLOAT, to, from);
  connect_marks(p, BECOMES_OFFSET, to, from);
}

static void connect_step(Program *p, Step step) {
  Op op = step.op;
  EACH_OF (link, links_of(p->ir, op, step.role))
    if (!has_parts(p, link.to))
      flow(p, op, link.from.ptr, link.to.ptr);
  if (step.role == ROLE_INTEGER || step.role == ROLE_MOVE) {
    for (int i = 0; i < operand_count(op); i++)
      if (!has_parts(p, operand(op, i)) && !is_constant(p->ir, operand(op, i)))
        flow(p, op, operand(op, i).ptr, result(op, 0).ptr);
  } else if (step.role == ROLE_LOAD && !has_parts(p, result(op, 0)) &&
             !has_flag(cell_of(p, operand(op, 0)), NODE_SMEARED)) {
    flow(p, op, cell_of(p, operand(op, 0)).node, result(op, 0).ptr);
  } else if (step.role == ROLE_STORE && !has_parts(p, operand(op, 0))) {
    flow(p, op, operand(op, 0).ptr, cell_of(p, operand(op, 1)).node);
  } else if (step.role == ROLE_COPY) {
    flow(p, op, cell_of(p, operand(op, 1)).node, cell_of(p, operand(op, 0)).node);
  }
}

/* True if it changed an op's marks. A forged float varies, so that its adjoint can be checked. */
static bool mark_step(Program *p, Step step) {
  Op op = step.op;
  for (int i = 1; kind_of(p->ir, op) == OP_GEP && i < operand_count(op); i++)
    if (has_shadow(p, cell_of(p, operand(op, 0))))
      mark_key(p, operand(op, i).ptr, BECOMES_OFFSET);
  if (step.role == ROLE_LOAD && reads_fragment(p, op))
    mark_key(p, result(op, 0).ptr, MANGLED);
  if (step.role == ROLE_STORE && writes_fragment(p, op))
    mark_key(p, operand(op, 0).ptr, BECOMES_FLOAT);
  if (step.role != ROLE_INTEGER && step.role != ROLE_MOVE)
    return false;
  Value output = result(op, 0);
  bool changed = false;
  EACH_OF (input, mangled_operands(p, op)) {
    Mark mark = is_varied(p, input) ? MANGLED : MANGLED_ADDRESS;
    if (is_marked(p, output.ptr, mark) || (mark == MANGLED_ADDRESS && drops_address(p->ir, op)))
      continue;
    mark_key(p, output.ptr, mark);
    changed = true;
  }
  if (!forges_result(p, op))
    return changed;
  mark_key(p, output.ptr, BECOMES_FLOAT);
  if (is_varied(p, output) || !(window_kinds(value_window(p, output)) & HOLDS_FLOAT))
    return changed;
  mark_key(p, output.ptr, VARIED);
  return true;
}

void find_mangled(Program *p) {
  EACH (step, p->steps)
    connect_step(p, step);
  for (int quiet = 0; quiet < 2; quiet++)
    EACH (step, p->steps)
      quiet = mark_step(p, step) ? -1 : quiet;
}
