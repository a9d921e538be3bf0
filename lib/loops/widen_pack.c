/* Where each lane reads a row of its own many times over, as in a matrix product, the rows are
 * gathered once, into a buffer on the tape that has a lane axis. */
#include "ir/motion.h"
#include "ir/vectors.h"
#include "loops/widen.h"

enum { ALIGNMENT = 64, PACKED_SPACE = -(1 << 29) - 2 };

/* Whether the load runs has to be known when an iteration starts. */
bool can_pack(const WidePlan *p, const Site *site) {
  Ir *ir = p->ir;
  Op row = enclosing_scope(ir, site->access.op);
  Polynomial start, stride;
  if (site->pace != PACE_GATHERED || site->masked || IS_NULL(site->base) ||
      (site->access.traits & WRITES) || has_attr(site->access.op, "sharing") ||
      !is_lane_type(ir, type_of(result(site->access.op, 0))) || SAME(row, p->loop.op) ||
      SAME(enclosing_scope(ir, row), p->loop.op) || holds_kind(ir, p->loop.op, OP_ABORT_IF) ||
      !split_linear(ir->arena, site->start, loop_of(ir, row).index, &start, &stride) ||
      !can_bound(&p->nest, start, 0) || !can_bound(&p->nest, stride, 0) ||
      !can_bound(&p->nest, site->stride, 0) || !is_known_before(p, site->base))
    return false;
  for (Op op = parent_op(site->access.op); !SAME(op, p->loop.op); op = parent_op(op))
    if (kind_of(ir, op) == OP_FOR ? !can_bound(&p->nest, count_polynomial(p->ranges, op), 0)
                                  : kind_of(ir, op) != OP_IF || !is_known_before(p, operand(op, 0)))
      return false;
  EACH (other, p->sites)
    if ((other->access.traits & WRITES) && may_overlap(other->access, site->access))
      return false;
  return true;
}

/* From the inside out, so that an outer test discards what is poison without it. */
static Value build_length(const WidePlan *p, const Builder *b, const Site *site) {
  Ir *ir = p->ir;
  Value length = build_fixed(&p->nest, b,
                             count_polynomial(p->ranges, enclosing_scope(ir, site->access.op))),
        zero = build_size(b, 0);
  for (Op op = site->access.op, around; !SAME(around = parent_op(op), p->loop.op); op = around) {
    bool holds = SAME(mlirOperationGetBlock(op), region_block(around, 0));
    if (kind_of(ir, around) == OP_IF)
      hoist(ir, operand(around, 0), p->loop.op);
    Value runs =
        kind_of(ir, around) == OP_IF
            ? operand(around, 0)
            : build_compare(b, SGT, build_fixed(&p->nest, b, count_polynomial(p->ranges, around)),
                            zero);
    length = build_select(b, runs, holds ? length : zero, holds ? zero : length);
  }
  return length;
}

static Value build_row(const WidePlan *p, const Builder *b, const Site *site, Value buffer,
                       Value index) {
  Value size = build_size(b, site->access.size * p->lanes);
  return build_element(b, p->ir->i8, buffer,
                       build_exact(b, OP_ARITH_MUL, p->ir->i64, VALUES(index, size)));
}

void prepare_packing(const WidePlan *p, const Builder *b, Site *site) {
  Polynomial start, stride;
  Value index = loop_of(p->ir, enclosing_scope(p->ir, site->access.op)).index;
  split_linear(p->ir->arena, site->start, index, &start, &stride);
  hoist(p->ir, site->base, p->loop.op);
  site->rows.length = build_length(p, b, site);
  site->rows.start = build_indexed(b, p->ir->i8, site->base, build_fixed(&p->nest, b, start));
  site->rows.along = build_fixed(&p->nest, b, stride);
  site->rows.across = build_fixed(&p->nest, b, site->stride);
}

void emit_packing(const WidePlan *p, const Builder *b, Site *site, Values iterations) {
  Ir *ir = p->ir;
  Value bytes =
            build_binary(b, OP_MUL, site->rows.length, build_size(b, site->access.size * p->lanes)),
        index;
  site->whole = build_scratch(b, bytes, ALIGNMENT);
  bool linear = site->access.traits & LINEAR;
  if (linear)
    set_mark(build_clear(b, own_in_direction(p->scope, site->whole), bytes), MARK_UNSEEN);
  Builder body = begin_loop(b, &index);
  Value column = build_indexed(&body, ir->i8, site->rows.start,
                               build_binary(&body, OP_MUL, index, site->rows.along));
  Values lanes = {0};
  EACH (iteration, iterations) {
    Value place = build_indexed(&body, ir->i8, column,
                                build_binary(&body, OP_MUL, iteration, site->rows.across));
    PUSH(ir->arena, lanes, result(clone_with_operands(&body, site->access.op, VALUES(place)), 0));
  }
  Value vector = build_vector(&body, lanes), row = build_row(p, &body, site, site->whole, index);
  Op store = linear ? build_effect(&body, OP_LINEAR_STORE, VALUES(vector, row))
                    : build_store(&body, vector, row);
  set_space(ir, store, PACKED_SPACE - linear);
  if (!linear)
    set_mark(store, MARK_UNSEEN);
  set_mark(build_counted_loop(b, &body, site->rows.length, NO_VALUES, NO_VALUES).op,
           MARK_INTERLEAVED);
}

Value emit_packed_load(const WidePlan *p, const Builder *b, const Site *site, Value index) {
  Type type = wide_type(type_of(result(site->access.op, 0)), p->lanes);
  Value row = build_row(p, b, site, site->whole, index);
  bool linear = site->access.traits & LINEAR;
  Value vector =
      linear ? build_value(b, OP_LINEAR_LOAD, type, VALUES(row)) : build_load(b, type, row);
  set_space(p->ir, definition(vector), PACKED_SPACE - linear);
  if (!linear)
    set_mark(definition(vector), MARK_STABLE);
  return vector;
}
