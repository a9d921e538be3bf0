/* Lowers ad.touch. Where the addresses of a loop are consecutive, one call before it announces them
 * all. Any other in a loop first looks in the runtime's table of granules that are known whole. */
#include "adlir/runtime.h"
#include "analysis/loops/coverage.h"
#include "ir/motion.h"
#include "tape/tape.h"

/* Members of a record that are this close are kept together with what lies between them. */
enum { WIDEST_GAP = 128, TABLE_SPACE = -(1 << 28) };

/* Between the members that a shadow's pointers occupy lie its adjoints, and so may they between
 * those of the caller's memory. */
static void bridge_gaps(Ranges *r, Op touch, Op loop, Extent *extent, int64_t *excess) {
  Arena *arena = r->ir->arena;
  Polynomial start, stride;
  int64_t step, length;
  if (has_attr(touch, MARK_HIDDEN) && !*excess &&
      split_linear(arena, extent->begin, loop_of(r->ir, loop).index, &start, &stride) &&
      is_number(stride, &step) && step <= WIDEST_GAP &&
      is_number(add_multiple(arena, extent->end, extent->begin, -1), &length) && length < step) {
    *excess = step - length;
    extent->end = add_number(arena, extent->end, *excess);
  }
}

static Value build_state(const Builder *b, Op touch) {
  const char *name = has_attr(touch, "journal") ? "__adlir_journal" : "__adlir_loop_state";
  return result(build_external_call(b, name, b->ir->pointer, NO_VALUES), 0);
}

static void build_touch(const Builder *b, Value state, Value begin, Value bytes) {
  build_external_call(b, "__adlir_touch", (Type){0}, VALUES(state, begin, bytes));
}

static bool hoist_touch(Ranges *r, Op touch) {
  Ir *ir = r->ir;
  Extent extent =
      extent_of(r, (Access){touch, .address = operand(touch, 0), .bytes = operand(touch, 1)});
  Op place = touch;
  int64_t excess = 0;
  for (Op around; is_loop(ir, around = parent_op(place)) && is_canonical_loop(ir, around);
       place = around) {
    Extent wider = extent;
    int64_t wider_excess = excess;
    bridge_gaps(r, touch, around, &wider, &wider_excess);
    if (!sweep_extent(r, around, &wider) || wider.begin.unknown || wider.end.unknown)
      break;
    extent = wider;
    excess = wider_excess;
  }
  if (SAME(place, touch))
    return false;
  Builder b = builder_before(ir, place);
  Polynomial length = add_multiple(ir->arena, extent.end, extent.begin, -1);
  Value begin = build_indexed(&b, ir->i8, extent.base, build_polynomial(&b, extent.begin));
  build_touch(&b, build_state(&b, touch), begin,
              build_polynomial(&b, add_number(ir->arena, length, -excess)));
  return true;
}

static Value build_granule(const Builder *b, Value address) {
  return build_binary(b, OP_LSHR, address, build_size(b, AD_GRANULE_SHIFT));
}

/* Bytes that straddle two granules never match. */
static void touch_unless_known(const Builder *b, Value state, Value begin, int64_t bytes) {
  Ir *ir = b->ir;
  Value address = build_resize(b, begin, ir->i64, false);
  Value at =
      build_binary(b, OP_AND, build_granule(b, address), build_size(b, AD_KNOWN_GRANULES - 1));
  Value known = build_load(b, ir->i64, build_element(b, ir->i64, state, at));
  set_space(ir, definition(known), TABLE_SPACE);
  Value last = build_granule(b, build_binary(b, OP_ADD, address, build_size(b, bytes - 1)));
  Builder miss = builder_in_new_block(b);
  build_touch(&miss, state, begin, build_size(&miss, bytes));
  build_when(b, build_expected(b, build_compare(b, NE, known, last), false), &miss);
}

static void lower_touch(Ranges *r, Map *states, Op touch) {
  Ir *ir = r->ir;
  Builder b = builder_before(ir, touch);
  Op loop = enclosing_scope(ir, touch);
  int64_t bytes;
  if (ir->inner || !is_loop(ir, loop) || !constant_integer(ir, operand(touch, 1), &bytes) ||
      bytes < 1 || bytes > WIDEST_GAP) {
    build_touch(&b, build_state(&b, touch), operand(touch, 0), operand(touch, 1));
    return;
  }
  Value *state = RECORD(ir->arena, states, loop.ptr, Value);
  Builder before = builder_before(ir, loop);
  *state = state->ptr ? *state : build_state(&before, touch);
  touch_unless_known(&b, *state, operand(touch, 0), bytes);
}

static void touch_pointers(Ir *ir, Op touch) {
  Builder b = builder_before(ir, touch);
  build_external_call(&b, "__adlir_touch_pointers", (Type){0},
                      VALUES(build_state(&b, touch), operand(touch, 0), operand(touch, 1),
                             build_string(&b, text_attr(ir, touch, "pattern"))));
}

void lower_touches(Ir *ir) {
  Ops touches = nested_ops_of_kind(ir, ir->module, OP_TOUCH);
  Ranges ranges = {ir};
  Map states[2] = {0};
  EACH (touch, touches)
    if (has_attr(touch, "pattern"))
      touch_pointers(ir, touch);
    else if (!hoist_touch(&ranges, touch))
      lower_touch(&ranges, &states[has_attr(touch, "journal")], touch);
  EACH (touch, touches)
    mlirOperationDestroy(touch);
}
