/* Finds the objects in which only a run-time tag can tell a float from a double or a pointer. */
#include "analysis/activity/marks.h"

static void tag_if(Program *p, Value address, bool ambiguous) {
  Cell cell = cell_of(p, address);
  if (!ambiguous || !has_shadow(p, cell) || has_flag(cell, NODE_DUPLICATED) || p->ir->device)
    return;
  add_flags(&p->shapes, cell, NODE_TAGGED);
  p->tagged = true;
}

bool may_hide_floats(const Program *p, Value value) {
  return is_marked(p, value.ptr, HIDES_FLOATS);
}

/* Whether bytes that are read as a double may be floats or a pointer that has a derivative. */
static bool holds_other(const Program *p, Cell cell, bool varied) {
  const Field *field = find_field(cell);
  return (varied && (window_kinds(window_at(p, cell, 8)) & HOLDS_F32)) ||
         (field && has_shadow(p, field->pointee));
}

static void find_hidden_floats(Program *p, Step step) {
  EACH_OF (link, links_of(p->ir, step.op, step.role))
    connect_marks(p, HIDES_FLOATS, link.from.ptr, link.to.ptr);
  for (int i = 0; step.role == ROLE_MOVE && i < operand_count(step.op); i++)
    if (is_struct_type(type_of(operand(step.op, i))) || is_struct_type(type_of(result(step.op, 0))))
      connect_marks(p, HIDES_FLOATS, operand(step.op, i).ptr, result(step.op, 0).ptr);
  if ((step.role != ROLE_LOAD && kind_of(p->ir, step.op) != OP_BITCAST) ||
      !SAME(type_of(result(step.op, 0)), p->ir->f64))
    return;
  if (holds_other(p, cell_of(p, operand(step.op, 0)), is_varied(p, result(step.op, 0))))
    mark_key(p, result(step.op, 0).ptr, HIDES_FLOATS);
}

/* A caller's shadow has seeds that carry no tags, so the check refuses the same there. */
void find_tagged(Program *p) {
  EACH (step, p->steps)
    find_hidden_floats(p, step);
  EACH (step, p->steps) {
    if (step.role == ROLE_STORE && may_hide_floats(p, operand(step.op, 0)))
      tag_if(p, operand(step.op, 1), window_at(p, cell_of(p, operand(step.op, 1)), 8).ambiguous);
    if (step.role == ROLE_LOAD || step.role == ROLE_STORE)
      tag_if(p, accessed_address(p->ir, step.op), access_window(p, step.op).ambiguous);
    for (int i = 0; step.role == ROLE_COPY && i < 2; i++)
      tag_if(p, operand(step.op, i),
             pattern_at(p, cell_of(p, operand(step.op, i)), constant_length(p->ir, step.op))
                 .ambiguous);
  }
}
