/* A derivative that is stored through a constant argument is no loss unless the request reads it
 * back. Whether another constant argument leads to the same bytes is found at run time. */
#include "analysis/activity/timeline.h"
#include "check/messages.h"

static bool are_apart(const Program *p, Op store, Op load) {
  if (role_of(p->ir, store) != ROLE_STORE || !is_float(operand(store, 0)))
    return false;
  Cell written = cell_of(p, operand(store, 1)), read = cell_of(p, operand(load, 0));
  int64_t stored = stored_size(p->ir, type_of(operand(store, 0))),
          loaded = stored_size(p->ir, type_of(result(load, 0)));
  return !has_flag(read, NODE_SMEARED) && stored <= 8 && loaded <= 8 &&
         (written.offset + stored <= read.offset || read.offset + loaded <= written.offset);
}

static bool may_read(const Program *p, Step step, Op writer, const Node *node) {
  if (step.role == ROLE_LOAD)
    return cell_of(p, operand(step.op, 0)).node == node && !are_apart(p, writer, step.op);
  if (step.role == ROLE_COPY || (step.role == ROLE_ATOMIC && !is_atomic_sum(p->ir, step.op)))
    return cell_of(p, operand(step.op, step.role == ROLE_COPY)).node == node;
  bool unseen = step.role == ROLE_OPAQUE || step.role == ROLE_NATIVE || step.role == ROLE_ROUTINE ||
                step.role == ROLE_ACCESS;
  EACH_OF (input, unseen ? operands(p->ir, step.op) : NO_VALUES)
    if (leads_to(p, input, node))
      return true;
  return false;
}

static bool may_come_after(const Program *p, Timeline *timeline, Step step, Op writer) {
  return !SAME(step.op, writer) &&
         (runs_in_team(p, step.function) || moments_in(timeline, step.op, p->root).last >=
                                                moments_in(timeline, writer, p->root).first);
}

static Ops later_readers(const Program *p, Op writer, Value address) {
  Timeline timeline = make_timeline(p);
  Ops readers = {0};
  EACH (step, p->steps)
    if (may_read(p, step, writer, cell_of(p, address).node) &&
        may_come_after(p, &timeline, step, writer))
      PUSH(p->ir->arena, readers, step.op);
  return readers;
}

/* What a launch writes, the host's request may go on to read. */
bool is_spare_result(const Program *p, Op writer, Value address) {
  Role role = role_of(p->ir, writer);
  bool floats = role == ROLE_STORE ? is_float(operand(writer, 0))
                : role == ROLE_COPY
                    ? !(node_kinds(cell_of(p, address).node) & HOLDS_POINTER) &&
                          cell_of(p, address).node != cell_of(p, operand(writer, 1)).node
                    : role == ROLE_ATOMIC;
  return floats && !has_attr(p->request, "derived") && !has_shadow(p, cell_of(p, address)) &&
         !later_readers(p, writer, address).count;
}

/* The first byte that a store has written so far, and the one after the last. */
typedef struct {
  Value low, high;
} Hull;

static void widen_end(const Builder *b, Value end, IntegerTest beyond, Value address) {
  Value old = build_load(b, b->ir->pointer, end);
  Value moves =
      build_binary(b, OP_OR, build_is_null(b, old), build_compare(b, beyond, address, old));
  build_store(b, build_select(b, moves, address, old), end);
}

static Hull track_store(Ir *ir, Op store) {
  Builder top = builder_at_entry(ir, store), b = builder_before(ir, store);
  Hull hull = {build_variable(&top, ir->pointer), build_variable(&top, ir->pointer)};
  build_store(&top, build_null(&top, ir->pointer), hull.low);
  build_store(&top, build_null(&top, ir->pointer), hull.high);
  Value address = build_flat_pointer(&b, operand(store, 1));
  widen_end(&b, hull.low, ULT, address);
  widen_end(&b, hull.high, UGT,
            build_offset(&b, address, stored_size(ir, type_of(operand(store, 0)))));
  return hull;
}

static void guard_load(Ir *ir, Hull hull, Op load, const char *text) {
  Builder b = builder_before(ir, load);
  Value address = build_flat_pointer(&b, operand(load, 0));
  Value above = build_compare(&b, UGE, address, build_load(&b, ir->pointer, hull.low)),
        below = build_compare(&b, ULT, address, build_load(&b, ir->pointer, hull.high));
  build_failure_if(&b, build_binary(&b, OP_AND, above, below), text);
}

/* Whether a hull on the root's stack sees all that the readers may read of the writer's. */
static bool can_track(const Program *p, Op writer, Ops readers) {
  bool can =
      role_of(p->ir, writer) == ROLE_STORE && SAME(enclosing_function(p->ir, writer), p->root);
  EACH (reader, readers)
    can &= role_of(p->ir, reader) == ROLE_LOAD && SAME(enclosing_function(p->ir, reader), p->root);
  EACH (step, p->steps)
    can &= step.role != ROLE_BARRIER;
  return can;
}

static bool may_be_alias(const Program *p, Value parameter, Value address) {
  Cell cell = cell_of(p, parameter);
  return is_pointer(parameter) && origin_of(p, parameter) == ORIGIN_CONSTANT &&
         cell.node != cell_of(p, address).node && has_flag(cell, NODE_ALIASED) &&
         has_flag(cell_of(p, address), NODE_ALIASED) && (node_kinds(cell.node) & HOLDS_FLOAT);
}

static void guard_parameter(const Program *p, Op writer, Value address, Value other,
                            const char *text) {
  Builder b = builder_at_start(p->ir, function_body(p->root), location_of(writer));
  EACH_OF (own, block_arguments(p->ir, b.block))
    if (SAME(type_of(own), type_of(other)) && cell_of(p, own).node == cell_of(p, address).node)
      build_failure_if(&b,
                       build_binary(&b, OP_AND, build_compare(&b, EQ, own, other),
                                    build_not(&b, build_is_null(&b, own))),
                       text);
}

void watch_spare_result(const Program *p, Op writer, Value address, const char *target) {
  const char *text = format(p->ir->arena,
                            "derivative is lost in the store to %s, and is read back through "
                            "another argument; give both a shadow [ad-lost-derivative]",
                            target);
  Hull hull = {0};
  EACH_OF (other, block_arguments(p->ir, function_body(p->root))) {
    Ops readers = may_be_alias(p, other, address) ? later_readers(p, writer, other) : (Ops){0};
    if (readers.count && !can_track(p, writer, readers)) {
      guard_parameter(p, writer, address, other, text);
      continue;
    }
    EACH (reader, readers) {
      hull = hull.low.ptr ? hull : track_store(p->ir, writer);
      guard_load(p->ir, hull, reader, text);
    }
  }
}
