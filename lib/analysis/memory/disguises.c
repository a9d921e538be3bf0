/* A generic container may keep a double's bits in a `void *`. A pointer that is only moved, from
 * where a double may lie, is treated as a word that holds either. */
#include "analysis/memory/memory.h"

bool may_be_double(const Program *p, Value pointer) { return map_get(&p->disguised, pointer.ptr); }

static bool holds_double(const Program *p, Value address) {
  Cell cell = cell_of(p, address);
  return cell.node && (kinds_at(cell, 0) & HOLDS_F64) && !has_flag(cell, NODE_SMEARED);
}

static bool comes_from_double(const Program *p, Value value) {
  Op op = definition(value);
  if (IS_NULL(op) || kind_of(p->ir, op) == OP_LOAD)
    return op.ptr && holds_double(p, operand(op, 0));
  Moves moves = moves_of(p->ir, op);
  return moves.count == 1 && moves.items[0].length == 8 &&
         (is_float(moves.items[0].from) || may_be_double(p, moves.items[0].from) ||
          comes_from_double(p, moves.items[0].from));
}

static bool is_followed(const Program *p, Value pointer) {
  EACH_USE (use, pointer) {
    Op user = mlirOpOperandGetOwner(use);
    Role role = role_of(p->ir, user);
    if (role == ROLE_STORE ? mlirOpOperandGetOperandNumber(use) == 1
                           : role != ROLE_INERT && role != ROLE_MOVE && role != ROLE_SELECT &&
                                 role != ROLE_LOOP && role != ROLE_CALL)
      return true;
  }
  return false;
}

static bool disguise(Program *p, Value value) {
  return is_pointer(value) && !may_be_double(p, value) && !is_followed(p, value) &&
         map_add(p->ir->arena, &p->disguised, value.ptr);
}

bool find_disguised(Program *p) {
  bool grew = false;
  EACH (step, p->steps) {
    Op op = step.op;
    if ((step.role == ROLE_LOAD || step.role == ROLE_MOVE) && is_pointer(result(op, 0)) &&
        comes_from_double(p, result(op, 0)))
      grew |= disguise(p, result(op, 0));
    if (!p->disguised.entries.count)
      continue;
    EACH_OF (link, links_of(p->ir, op, step.role))
      grew |= may_be_double(p, link.from) && disguise(p, link.to);
    if (step.role == ROLE_STORE && may_be_double(p, operand(op, 0)))
      add_kinds(&p->shapes, cell_of(p, operand(op, 1)), HOLDS_F64);
    EACH_OF (move, step.role == ROLE_MOVE && !scalar_kind(p->ir, type_of(result(op, 0)))
                       ? moves_of(p->ir, op)
                       : (Moves){0})
      if (may_be_double(p, move.from) && move.length == 8)
        add_kinds(&p->shapes, shifted(cell_of(p, result(op, 0)), move.to), HOLDS_F64);
  }
  return grew || p->shapes.changed;
}
