#include "offload/gather.h"

#include "analysis/loops/sums.h"
#include "ir/motion.h"
#include "ir/report.h"

#include <stdlib.h>

/* With fewer elements, a warp's sums do as well. */
enum { LEAST_ELEMENTS = 32, MOST_LEFT = 32 };

static bool is_in_nest(const Gather *g, Op op) {
  EACH (loop, g->loops)
    if (SAME(loop, op))
      return true;
  return false;
}

/* False if the derivative goes anywhere but into the nest's sums. */
static bool follow(const KernelBody *k, Gather *g, Value value) {
  Ir *ir = k->ir;
  if (!map_add(ir->arena, &g->reached, value.ptr))
    return true;
  if (!is_defined_inside(value, g->loops.items[0])) {
    PUSH(ir->arena, g->sums, value);
    return true;
  }
  EACH_USE (use, value) {
    Op user = mlirOpOperandGetOwner(use), around = parent_op(user);
    OpKind kind = kind_of(ir, user);
    int at = (int)mlirOpOperandGetOperandNumber(use);
    Loop loop = is_in_nest(g, around) ? loop_of(ir, around) : (Loop){0};
    bool passes = kind == OP_YIELD
                      ? kind_of(ir, around) == OP_IF || (loop.op.ptr && is_sum(ir, &loop, at))
                      : kind == OP_LINEAR_ADD || kind == OP_LINEAR_SCALE ||
                            kind == OP_LINEAR_SELECT || kind == OP_LINEAR_CAST;
    if (!passes || !follow(k, g, kind == OP_YIELD ? result(around, at) : result(user, 0)))
      return false;
  }
  return true;
}

/* A float that a thread has computed costs less to load than to compute again. */
static bool is_left(KernelBody *k, const Gather *g, Value value) {
  unsigned on = dependences_of(k, value);
  return !is_defined_inside(value, g->loops.items[0]) &&
         ((on & ON_STATE) ||
          (is_float(value) && (on & ON_IDS) && IS_NULL(defined_by(k->ir, value, OP_LOAD))));
}

static bool need(KernelBody *k, Gather *g, Value value) {
  Ir *ir = k->ir;
  Op op = definition(value);
  if (!is_linear(value) && is_left(k, g, value)) {
    map_add(ir->arena, &g->left, value.ptr);
    return (is_float(value) || is_integer(value)) && g->left.entries.count <= MOST_LEFT;
  }
  if ((is_linear(value) && !map_get(&g->reached, value.ptr)) ||
      !map_add(ir->arena, &g->needed, value.ptr) || is_parameter_of(k, value) ||
      defined_by(ir, value, OP_LINEAR_LOAD).ptr)
    return true;
  if (IS_NULL(op))
    return dependences_of(k, value) == ON_INDEX &&
           is_in_nest(g, mlirBlockGetParentOperation(defining_block(value)));
  intptr_t at = mlirOpResultGetResultNumber(value);
  if (is_in_nest(g, op))
    return is_linear(value) && need(k, g, loop_of(ir, op).next.items[at]);
  bool known = kind_of(ir, op) == OP_IF || is_replicable(k, op);
  EACH_OF (input, inputs_to(ir, value))
    known = known && need(k, g, input);
  return known;
}

/* As in `if (i == 0)`. A gather would ask every thread for its term. */
static bool singles_out_threads(KernelBody *k, const Gather *g) {
  Op inner = LAST(g->loops);
  for (Op around; !SAME(around = parent_op(inner), k->function); inner = around) {
    Op test =
        kind_of(k->ir, around) == OP_IF ? defined_by(k->ir, operand(around, 0), OP_ICMP) : (Op){0};
    bool first = SAME(mlirOperationGetBlock(inner), region_block(around, 0));
    if (test.ptr && integer_attr(test, "predicate") == (first ? EQ : NE) &&
        (dependences_of(k, result(test, 0)) & ids_along(g->axis)))
      return true;
  }
  return false;
}

/* Null if it can be gathered. */
static const char *obstacle_to(KernelBody *k, Gather *g) {
  Ir *ir = k->ir;
  Polynomial elements = number_polynomial(ir->arena, 1);
  EACH (loop, g->loops) {
    if (kind_of(ir, loop) != OP_FOR || dependences_of(k, loop_of(ir, loop).count))
      return "its length differs between threads";
    elements = multiply(ir->arena, elements, polynomial_of(&k->ranges, loop_of(ir, loop).count));
  }
  int64_t count;
  if (is_number(elements, &count) && count < LEAST_ELEMENTS)
    return "it is short";
  if (singles_out_threads(k, g))
    return "few threads run it";
  EACH (load, g->loads)
    if (!follow(k, g, result(load, 0)))
      return "what it reads goes into more than sums";
  bool known = true;
  EACH (sum, g->sums)
    known = known && need(k, g, sum);
  EACH_OF (control, controls_of(k, g->loops.items[0]))
    known = known && need(k, g, operand(control, 0));
  return known ? NULL : "another thread cannot compute its terms";
}

/* The axis along which threads would scatter the load's adjoint, or -1. */
static int scattered_axis(KernelBody *k, Op load, int axes) {
  Value address = operand(load, 0);
  unsigned on = dependences_of(k, address);
  if (!has_attr(load, "contended") || has_attr(load, "mixed") || !is_read_only(k, address) ||
      (on & (ON_STATE | ON_INDEX)) != ON_INDEX)
    return -1;
  for (int axis = 0; axis < axes; axis++)
    if (k->coordinates[AD_THREAD_ID + axis].ptr && !(on & ids_along(axis)))
      return axis;
  return -1;
}

static Gather *gather_for(KernelBody *k, Gathers *all, Op load, int axis) {
  Ir *ir = k->ir;
  EACH (known, *all)
    if (known.axis == axis && SAME(LAST(known.loops), enclosing_scope(ir, load)))
      return &all->items[known_at];
  Gather fresh = {axis};
  EACH_OF (control, controls_of(k, load))
    if (is_loop(ir, control))
      PUSH(ir->arena, fresh.loops, control);
  PUSH(ir->arena, *all, fresh);
  return &LAST(*all);
}

Gathers plan_gathers(KernelBody *k, int axes, bool *complete) {
  Ir *ir = k->ir;
  Gathers all = {0}, possible = {0};
  *complete = true;
  EACH_OF (load, nested_ops_of_kind(ir, k->function, OP_LINEAR_LOAD)) {
    int axis = scattered_axis(k, load, axes);
    bool in_loop = is_loop(ir, enclosing_scope(ir, load));
    Gather *gather = axis >= 0 && in_loop ? gather_for(k, &all, load, axis) : NULL;
    if (gather)
      PUSH(ir->arena, gather->loads, load);
    else
      *complete &= !has_attr(load, "contended") || has_attr(load, "owner") ||
                   !(dependences_of(k, operand(load, 0)) & ON_INDEX);
  }
  EACH (gather, all) {
    const char *obstacle =
        possible.count < AD_MOST_GATHERS ? obstacle_to(k, &gather) : "the kernel has too many";
    *complete &= !obstacle;
    gather.number = possible.count;
    if (obstacle)
      remark(ir, LAST(gather.loops), "adjoints are not gathered along %c: %s", 'x' + gather.axis,
             obstacle);
    else
      PUSH(ir->arena, possible, gather);
  }
  return possible;
}

/* A loop's index, or an id along another axis. */
typedef struct {
  Polynomial stride, extent;
} Digit;
typedef VEC(Digit) Digits;

/* A guess at the size of a stride, which the conditions then test. */
static int64_t rank_of(const Ir *ir, Polynomial stride) {
  enum { EXTENT_BITS = 5, ARGUMENT_BITS = 14 };
  int64_t greatest = 0;
  EACH (term, stride.terms) {
    int64_t bits = 64 - __builtin_clzll((uint64_t)llabs(term.factor));
    for (int i = 0; i < term.degree; i++) {
      Op source = definition(term.atoms[i]);
      bits += source.ptr && coordinate_read_by(ir, source) >= 0 ? EXTENT_BITS : ARGUMENT_BITS;
    }
    greatest = bits > greatest ? bits : greatest;
  }
  return greatest;
}

/* Keeps the digits in the order of their strides. */
static bool take_digit(KernelBody *k, Polynomial *offset, Value digit, Value extent,
                       Digits *digits) {
  Ir *ir = k->ir;
  Digit fresh = {.extent = polynomial_of(&k->ranges, extent)};
  if (!split_linear(ir->arena, *offset, digit, offset, &fresh.stride) ||
      !is_uniform(k, fresh.stride))
    return false;
  if (fresh.stride.terms.count == 1 && fresh.stride.terms.items[0].factor < 0)
    fresh.stride = scaled(ir->arena, fresh.stride, -1);
  PUSH(ir->arena, *digits, fresh);
  int at = digits->count - 1;
  for (; at && rank_of(ir, digits->items[at - 1].stride) > rank_of(ir, fresh.stride); at--)
    digits->items[at] = digits->items[at - 1];
  digits->items[at] = fresh;
  return true;
}

/* The bytes that the loads of the same shadow as `first` cover in one iteration; 0 if not known. */
static int64_t width_of(KernelBody *k, const Gather *g, Op first) {
  Ir *ir = k->ir;
  Address own = split_address(&k->ranges, operand(first, 0));
  int64_t low = 0, high = 0, distance;
  EACH (load, g->loads) {
    Address other = split_address(&k->ranges, operand(load, 0));
    if (!SAME(base_of(ir, other.base), base_of(ir, own.base)))
      continue;
    if (!is_parameter_of(k, other.base) ||
        !is_number(add_multiple(ir->arena, other.offset, own.offset, -1), &distance))
      return 0;
    int64_t end = distance + stored_size(ir, lanes_type(type_of(result(load, 0))));
    low = distance < low ? distance : low;
    high = end > high ? end : high;
  }
  return high - low;
}

/* Each stride must pass all that the digits below it can reach. */
static bool add_conditions(KernelBody *k, const Gather *g, Op load, int axes,
                           Polynomials *conditions) {
  Arena *arena = k->ir->arena;
  Polynomial offset = split_address(&k->ranges, operand(load, 0)).offset;
  Polynomial reach = number_polynomial(arena, width_of(k, g, load));
  Digits digits = {0};
  bool known = reach.terms.count;
  EACH (loop, g->loops)
    known = known &&
            take_digit(k, &offset, loop_of(k->ir, loop).index, loop_of(k->ir, loop).count, &digits);
  for (int id = 0; id < AD_BLOCK_DIM; id++)
    if (id % AXES != g->axis && id % AXES < axes)
      known = known && take_digit(k, &offset, coordinate_in(k, id),
                                  coordinate_in(k, id + AD_BLOCK_DIM), &digits);
  EACH (digit, digits) {
    Polynomial steps = add_number(arena, digit.extent, -1);
    Polynomial room = digit.stride.terms.count ? add_multiple(arena, digit.stride, reach, -1)
                                               : scaled(arena, steps, -1);
    PUSH(arena, *conditions, room);
    known &= !room.unknown;
    reach = add_multiple(arena, reach, multiply(arena, digit.stride, steps), 1);
  }
  return known && is_uniform(k, offset);
}

bool find_apart_conditions(KernelBody *k, const Gather *gather, int axes, Polynomials *conditions) {
  Map shadows = {0};
  EACH (load, gather->loads)
    if (map_add(k->ir->arena, &shadows, base_of(k->ir, operand(load, 0)).ptr) &&
        !add_conditions(k, gather, load, axes, conditions))
      return false;
  return true;
}
