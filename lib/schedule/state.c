/* A loop's state is what it writes, but for its scratch, and what it reads that is overwritten
 * after it. Shadows are no part of it: the forward sweep leaves their floats alone. */
#include "analysis/roles.h"
#include "ir/motion.h"
#include "schedule/checkpoint.h"

#include <string.h>

/* Members of a record that are this close are kept together with what lies between them. */
enum { WIDEST_GAP = 128 };

typedef struct {
  Accesses inside, later;
} Sides;

/* Inside another loop it runs again, so its own accesses also come later. */
static Sides sides_of(const Ir *ir, Accesses all, Op loop) {
  Sides sides = {0};
  bool repeated = !SAME(outermost_loop(ir, loop), loop);
  EACH (access, all) {
    bool inside = is_inside(access.op, loop);
    if (inside)
      PUSH(ir->arena, sides.inside, access);
    if (inside ? repeated : may_follow(ir, access, loop))
      PUSH(ir->arena, sides.later, access);
  }
  return sides;
}

static bool is_state(Ranges *r, Accesses all, Sides sides, Access access, Op loop) {
  bool changes = (access.traits & (LINEAR | LIBRARY | WRITES)) == WRITES ||
                 (access.traits & POINTERS) ||
                 ((access.traits & UNSTABLE) && meets(access, sides.later, WRITES));
  return changes && !is_allocated_in(access, loop) && !is_scratch(r, all, access, loop);
}

/* A word that holds now a float and now a pointer is cleared in the forward sweep. */
static bool clears_shadow(const Ir *ir, Access access) {
  if (kind_of(ir, access.op) == OP_LINEAR_COPY)
    return strchr(text_attr(ir, access.op, "pattern"), 'b');
  return kind_of(ir, access.op) == OP_STORE && IS_NULL(access.space) &&
         !is_pointer(operand(access.op, 0)) && defined_by(ir, operand(access.op, 0), OP_NULL).ptr;
}

static bool may_be_freed(Ir *ir, Access access, Accesses later) {
  EACH (other, later)
    if ((other.traits & OPAQUE) && role_of(ir, other.op) != ROLE_INSPECT &&
        may_overlap(access, other))
      return true;
  return false;
}

/* Provided that the loop stores no pointers. */
static bool is_older_than(const Ir *ir, Value address, Op loop) {
  Value base = base_of(ir, address);
  Op op = definition(base);
  if (op.ptr && is_inside(op, loop) && kind_of(ir, op) == OP_SELECT)
    return is_older_than(ir, operand(op, 1), loop) && is_older_than(ir, operand(op, 2), loop);
  return !is_defined_inside(base, loop) || defined_by(ir, base, OP_LOAD).ptr ||
         (IS_NULL(op) && SAME(defining_block(base), region_block(loop, 0)));
}

const char *find_state_obstacle(Ranges *r, Accesses all, Op loop) {
  Ir *ir = r->ir;
  Sides sides = sides_of(ir, all, loop);
  unsigned traits = traits_of(sides.inside);
  if (traits & (OPAQUE | DEFERS))
    return "it has an effect that cannot be repeated";
  if ((traits & ALLOCATES) && passes_on_pointers(ir, loop))
    return "memory that a step allocates may outlive it";
  EACH (access, sides.inside) {
    if ((access.traits & MIXED) || (clears_shadow(ir, access) && !is_allocated_in(access, loop)))
      return "it uses memory whose type changes";
    if (!is_state(r, all, sides, access, loop))
      continue;
    if (access.traits & LINEAR)
      return "it copies pointers in bulk";
    if (may_be_freed(ir, access, sides.later))
      return "its state may be freed before the reverse sweep";
    if ((traits & ALLOCATES) && ((traits & POINTERS) || !is_older_than(ir, access.address, loop)))
      return "memory that a step allocates may outlive it";
  }
  return NULL;
}

/* Between the members that a shadow's pointers occupy lie its adjoints. */
static void bridge_gaps(Ranges *r, Access access, Op loop, Extent *extent, int64_t *excess) {
  Arena *arena = r->ir->arena;
  Polynomial start, stride;
  int64_t step, length;
  if (access.space.ptr && mlirIntegerAttrGetValueInt(access.space) % 2 == 0 && !*excess &&
      split_linear(arena, extent->begin, loop_of(r->ir, loop).index, &start, &stride) &&
      is_number(stride, &step) && step <= WIDEST_GAP &&
      is_number(add_multiple(arena, extent->end, extent->begin, -1), &length) && length < step) {
    *excess = step - length;
    extent->end = add_number(arena, extent->end, *excess);
  }
}

/* Once before an inner loop, where its accesses are consecutive. */
static void touch_access(Ranges *r, Access access, Op loop, Value checkpoints) {
  Ir *ir = r->ir;
  Extent extent = extent_of(r, access);
  Op place = access.op;
  int64_t excess = 0;
  for (Op around; !SAME(around = parent_op(place), loop) && is_loop(ir, around); place = around) {
    Extent wider = extent;
    int64_t wider_excess = excess;
    bridge_gaps(r, access, around, &wider, &wider_excess);
    if (!sweep_extent(r, around, &wider) || wider.begin.unknown || wider.end.unknown)
      break;
    extent = wider;
    excess = wider_excess;
  }
  Builder b = builder_before(ir, place);
  Value begin = access.address, bytes = access.bytes.ptr
                                            ? build_resize(&b, access.bytes, ir->i64, false)
                                            : build_size(&b, access.size);
  if (!SAME(place, access.op)) {
    Polynomial length = add_multiple(ir->arena, extent.end, extent.begin, -1);
    begin = build_indexed(&b, ir->i8, extent.base, build_polynomial(&b, extent.begin));
    bytes = build_polynomial(&b, add_number(ir->arena, length, -excess));
  }
  build_external_call(&b, TOUCH_FUNCTION, (Type){0}, VALUES(checkpoints, begin, bytes));
}

void touch_state(Ranges *r, Accesses all, Op loop, Value checkpoints) {
  Sides sides = sides_of(r->ir, all, loop);
  EACH (access, sides.inside)
    if (is_state(r, all, sides, access, loop))
      touch_access(r, access, loop, checkpoints);
}
