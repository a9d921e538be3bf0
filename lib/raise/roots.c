/* A root that bisection finds follows the inputs through comparisons alone. This gives it the
 * derivative that keeps the function g constant, by chord steps that leave its value as it is:
 *
 *   x -= (g(x) - detach(g(x))) / slope
 *
 * Each step multiplies the error of x's derivatives, of every order, by the relative error of
 * `slope`. So a difference quotient is enough for that, and the result is exact to rounding. Where
 * no two quotients agree, as at a jump, or x is not near a zero, x stays as it is and the program
 * warns. */
#include "ir/motion.h"
#include "ir/symbols.h"
#include "ir/tables.h"
#include "raise/bisection.h"
#include "raise/raise.h"

enum { CHORD_STEPS = 6, MOST_QUOTIENTS = 8, SHRINKING = 8 };
/* Of two quotients; and of the root, as a part of the first interval. */
static const double tolerance = 1.0 / 1024;

static Value detach(const Builder *b, Value x) {
  return build_value(b, OP_DETACH, type_of(x), VALUES(x));
}

static Value minus(const Builder *b, Value x, Value y) {
  return build_binary(b, OP_FLOAT_SUB, x, y);
}

static Value times(const Builder *b, double factor, Value x) {
  return build_binary(b, OP_FLOAT_MUL, build_float(b, type_of(x), factor), x);
}

static Value apply(const Builder *b, const char *name, Values inputs) {
  return build_primitive(b, rule_spelled(b->ir, name), inputs, NULL);
}

static Value is_negligible(const Builder *b, Value x, Value beside) {
  return build_float_compare(b, FLOAT_LESS, apply(b, "fabs", VALUES(x)),
                             times(b, tolerance, apply(b, "fabs", VALUES(beside))));
}

static Value build_function(const Builder *b, const Bisection *s, Value x) {
  Map values = {0};
  map_put(b->ir->arena, &values, s->argument.ptr, x.ptr);
  EACH (entry, s->slice.entries)
    clone_op(b, (Op){(void *)entry.key}, &values);
  Value left = mapped(&values, s->sides[0]);
  return s->sides[1].ptr ? minus(b, left, mapped(&values, s->sides[1])) : left;
}

/* Central differences within `room` of x. Gives the last, and whether the one before agrees. */
static Values build_slope(const Builder *b, const Bisection *s, Value x, Value room) {
  Ir *ir = b->ir;
  Value index;
  Builder body = begin_loop(b, &index);
  Value earlier = add_argument(&body, type_of(x));
  add_argument(&body, ir->i1);
  Value step = times(&body, 1.0 / SHRINKING, add_argument(&body, type_of(x)));
  Value above = build_binary(&body, OP_FLOAT_ADD, x, step), below = minus(&body, x, step);
  Value high = build_function(&body, s, above), low = build_function(&body, s, below);
  Value slope = build_binary(&body, OP_FLOAT_DIV, detach(&body, minus(&body, high, low)),
                             minus(&body, above, below));
  Value agrees = is_negligible(&body, minus(&body, slope, earlier), slope);
  Value more = build_compare(&body, SLT, index, build_size(&body, MOST_QUOTIENTS));
  more = build_binary(&body, OP_AND, more, build_not(&body, agrees));
  return build_open_loop(b, &body, more,
                         VALUES(build_float(b, type_of(x), 0), build_integer(b, ir->i1, 0), room),
                         VALUES(slope, agrees, step))
      .results;
}

static Value build_chord_steps(const Builder *b, const Bisection *s, Value start, Value slope) {
  Value index;
  Builder body = begin_loop(b, &index);
  Value x = add_argument(&body, type_of(start)), g = build_function(&body, s, x);
  x = minus(&body, x, build_binary(&body, OP_FLOAT_DIV, minus(&body, g, detach(&body, g)), slope));
  return build_counted_loop(b, &body, build_size(b, CHORD_STEPS), VALUES(start), VALUES(x))
      .results.items[0];
}

/* Gives the root, and whether it has its derivative. */
static Values build_inside_root(const Builder *b, const Bisection *s, Value root, Value room,
                                Value width) {
  Value x = detach(b, root);
  const Value *slope = build_slope(b, s, x, room).items;
  Value near = is_negligible(b, detach(b, build_function(b, s, x)),
                             build_binary(b, OP_FLOAT_MUL, slope[0], width));
  Value solves = build_binary(b, OP_AND, slope[1], near);
  Arm solved = begin_arm(b), left = begin_arm(b);
  solved.yields = VALUES(build_chord_steps(&solved.builder, s, x, slope[0]));
  left.yields = VALUES(root);
  Values given = results(b->ir, build_if(b, solves, solved, left));
  PUSH(b->ir->arena, given, solves);
  return given;
}

/* The function is evaluated only between the first bounds. */
static Op build_root(const Builder *b, const Bisection *s, Value root) {
  Value x = detach(b, root), first = detach(b, s->loop.initial.items[s->bounds[0]]),
        second = detach(b, s->loop.initial.items[s->bounds[1]]);
  Value low = apply(b, "fmin", VALUES(first, second)),
        high = apply(b, "fmax", VALUES(first, second));
  Value room = apply(b, "fmin", VALUES(minus(b, x, low), minus(b, high, x)));
  Value within = build_float_compare(b, FLOAT_LESS, build_float(b, type_of(x), 0), room);
  Arm inside = begin_arm(b), outside = begin_arm(b);
  inside.yields = build_inside_root(&inside.builder, s, root, room, minus(b, high, low));
  outside.yields = VALUES(root, build_integer(b, b->ir->i1, 0));
  return build_if(b, within, inside, outside);
}

static void give_slopes(Ir *ir, const Bisection *s) {
  Builder b = builder_after_value(ir, s->roots.items[0]);
  b.location = location_of(s->test);
  Value any = build_integer(&b, ir->i1, 0), root = NO_VALUE;
  EACH (output, s->roots) {
    Uses uses = outside_uses(ir, output, s->loop.op);
    Op solved = build_root(&b, s, output);
    any = build_binary(&b, OP_OR, any, result(solved, 1));
    root = result(solved, 0);
    EACH (use, uses)
      set_use(use, root);
  }
  /* It is a tie only if a derivative may reach the root, which is not known yet. */
  Uses uses = outside_uses(ir, root, s->loop.op);
  Value one = build_float(&b, type_of(root), 1), zero = build_float(&b, type_of(root), 0);
  Value fails =
      build_float_compare(&b, FLOAT_EQUAL, build_select(&b, any, one, minus(&b, root, root)), zero);
  set_mark(definition(fails), MARK_SEARCH);
  Value kept = build_select(&b, fails, s->roots.items[s->roots.count - 1], root);
  EACH (use, uses)
    set_use(use, kept);
  EACH_OF (test, nested_ops_of_kind(ir, s->loop.op, OP_FCMP)) {
    Builder before = builder_before(ir, test);
    mlirOperationSetOperand(test, 0, detach(&before, operand(test, 0)));
  }
}

void raise_roots(Ir *ir) {
  Bisection s;
  EACH_OF (function, requested_functions(ir))
    EACH_OF (op, nested_ops(ir, function))
      if (is_loop(ir, op) && is_canonical_loop(ir, op) && find_bisection(ir, op, &s))
        give_slopes(ir, &s);
}
