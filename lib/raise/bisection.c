#include "raise/bisection.h"

#include "analysis/roles.h"
#include "ir/calls.h"
#include "ir/motion.h"

/* A condition under which a bound moves, or one under which it stays. */
typedef struct {
  Value condition;
  bool moves;
} Gate;
typedef VEC(Gate) Gates;

typedef struct {
  Map values; /* That selects and branches choose between. */
  Gates gates;
} Choices;

static bool is_undefined(const Ir *ir, Value value) {
  return defined_by(ir, value, OP_POISON).ptr || defined_by(ir, value, OP_UNDEF).ptr;
}

/* Gives whether one of them is not `own`. */
static bool find_choices(Ir *ir, const Loop *loop, Value value, Value own, Choices *c) {
  Op op = definition(value);
  OpKind kind = op.ptr && is_inside(op, loop->op) ? kind_of(ir, op) : OP_OTHER;
  if (is_undefined(ir, value) || SAME(value, own))
    return false;
  if (kind != OP_SELECT && kind != OP_IF) {
    map_add(ir->arena, &c->values, value.ptr);
    return true;
  }
  bool moves[2];
  for (int arm = 0; arm < 2; arm++)
    moves[arm] = find_choices(
        ir, loop,
        kind == OP_IF ? arm_yields(ir, op, arm).items[mlirOpResultGetResultNumber(value)]
                      : operand(op, arm + 1),
        own, c);
  if (moves[0] != moves[1])
    PUSH(ir->arena, c->gates, (Gate){operand(op, 0), moves[0]});
  return moves[0] || moves[1];
}

static Choices choices_of(Ir *ir, const Loop *loop, int at) {
  Choices c = {0};
  find_choices(ir, loop, loop->next.items[at], loop->carried.items[at], &c);
  return c;
}

/* Its place among the carried values, or -1. */
static int carried_place(const Loop *loop, Value value) {
  EACH (carried, loop->carried)
    if (SAME(carried, value))
      return carried_at;
  return -1;
}

/* What a carried value was at the end of the iteration before. */
static Value onward(const Loop *loop, Value value) {
  int place = carried_place(loop, value);
  return place < 0 ? value : loop->next.items[place];
}

/* Adds the ops of the loop that lead to the value, short of the argument. Gives false if they use
 * anything else that changes between iterations. */
static bool find_slice(const Ir *ir, const Bisection *s, Value value, Map *slice, bool *follows) {
  Op op = definition(value);
  *follows |= SAME(value, s->argument);
  if (SAME(value, s->argument) || !is_defined_inside(value, s->loop.op) ||
      (op.ptr && map_get(slice, op.ptr)))
    return true;
  if (IS_NULL(op))
    return false;
  Ops users = nested_ops(ir, op);
  PUSH(ir->arena, users, op);
  bool closed = true;
  EACH (user, users)
    EACH_OF (input, operands(ir, user))
      closed &= is_defined_inside(input, op) || find_slice(ir, s, input, slice, follows);
  map_add(ir->arena, slice, op.ptr);
  return closed;
}

static bool follows_point(const Ir *ir, const Bisection *s, Value value) {
  bool follows = false;
  bool closed = find_slice(ir, s, SAME(s->argument, s->point) ? value : onward(&s->loop, value),
                           &(Map){0}, &follows);
  return follows && closed;
}

/* `f(low) * f(middle) < 0` changes where its second factor does. */
static Value without_factors(const Ir *ir, const Bisection *s, Value value) {
  Op product = defined_by(ir, value, OP_FLOAT_MUL);
  for (int i = 0; product.ptr && i < 2; i++)
    if (!follows_point(ir, s, operand(product, i)))
      return without_factors(ir, s, operand(product, !i));
  return value;
}

static bool adopt_test(const Ir *ir, Bisection *s, Op test, Value argument) {
  double number;
  s->test = test;
  s->argument = argument;
  s->sides[0] = operand(test, 0), s->sides[1] = operand(test, 1);
  for (int i = 0; i < 2; i++)
    if (constant_float(ir, operand(test, i), &number) && number == 0)
      s->sides[0] = without_factors(ir, s, operand(test, !i)), s->sides[1] = NO_VALUE;
  bool follows = false, closed = SAME(type_of(s->sides[0]), type_of(s->point));
  s->slice = (Map){0};
  for (int i = 0; i < 2 && s->sides[i].ptr; i++) {
    s->sides[i] = SAME(s->argument, s->point) ? s->sides[i] : onward(&s->loop, s->sides[i]);
    closed &= find_slice(ir, s, s->sides[i], &s->slice, &follows);
  }
  return closed && follows;
}

/* Looks through logic, as in `(f(low) < 0) == (f(middle) < 0)`. */
static bool find_test(const Ir *ir, Bisection *s, Value condition) {
  Op op = definition(condition);
  if (IS_NULL(op) || !is_inside(op, s->loop.op))
    return false;
  if (kind_of(ir, op) == OP_FCMP)
    return adopt_test(ir, s, op, s->point) || adopt_test(ir, s, op, onward(&s->loop, s->point));
  EACH_OF (input, operands(ir, op))
    if (is_integer(input) && find_test(ir, s, input))
      return true;
  return false;
}

static bool find_gate(const Ir *ir, Bisection *s, Gates low, Gates high) {
  EACH (a, low)
    EACH (b, high)
      if (SAME(a.condition, b.condition) && a.moves != b.moves && find_test(ir, s, a.condition))
        return true;
  return false;
}

/* It is computed from the bounds among `state` and constants, so no slope of the function is in it.
 * A part of that may have been computed at the end of the iteration before. */
static bool follows_bounds(Ir *ir, const Bisection *s, Value value, Values state, int depth) {
  Op op = definition(value);
  if (SAME(value, state.items[s->bounds[0]]) || SAME(value, state.items[s->bounds[1]]) ||
      is_constant(ir, value))
    return true;
  int place = state.items == s->loop.carried.items ? carried_place(&s->loop, value) : -1;
  if (place >= 0)
    return follows_bounds(ir, s, s->loop.next.items[place], s->loop.next, depth);
  if (IS_NULL(op) || !depth || !rule_of(ir, op))
    return false;
  EACH_OF (input, operands(ir, op))
    if (!follows_bounds(ir, s, input, state, depth - 1))
      return false;
  return true;
}

static bool is_used(const Ir *ir, Value value) {
  EACH_USE (use, value)
    if (kind_of(ir, mlirOpOperandGetOwner(use)) != OP_OBSERVE)
      return true;
  return false;
}

static bool find_roots(Ir *ir, Bisection *s) {
  enum { DEEPEST = 4 };

  const Value *carried = s->loop.carried.items;
  s->roots = NO_VALUES;
  EACH (output, s->loop.results) {
    if (is_integer(output) || !is_used(ir, output))
      continue;
    EACH_OF (choice, choices_of(ir, &s->loop, output_at).values.entries)
      if (choice.key != onward(&s->loop, s->point).ptr && choice.key != s->point.ptr &&
          choice.key != carried[s->bounds[0]].ptr && choice.key != carried[s->bounds[1]].ptr)
        return false;
    PUSH(ir->arena, s->roots, output);
  }
  return s->roots.count && follows_bounds(ir, s, s->point, s->loop.carried, DEEPEST);
}

/* A function that it calls may write its own variables. */
static bool only_reads(Ir *ir, Op root, Map *seen) {
  EACH_OF (op, nested_ops(ir, root)) {
    Role role = role_of(ir, op);
    Op callee = kind_of(ir, op) == OP_CALL ? callee_of(ir, op) : (Op){0};
    if (only_aborts(ir, op) || starts_with(op_name(op), "llvm.intr.lifetime."))
      continue;
    if (callee.ptr && function_body(callee).ptr) {
      if (map_add(ir->arena, seen, callee.ptr) && !only_reads(ir, callee, seen))
        return false;
    } else if (role == ROLE_STORE) {
      Op variable = defined_by(ir, base_of(ir, operand(op, 1)), OP_ALLOCA);
      if (IS_NULL(variable) || !is_inside(variable, root))
        return false;
    } else if (role == ROLE_NO_RULE || role == ROLE_ATOMIC || role > ROLE_LOOP) {
      return false;
    }
  }
  return true;
}

bool find_bisection(Ir *ir, Op op, Bisection *s) {
  *s = (Bisection){loop_of(ir, op)};
  VEC(Choices) all = {0};
  EACH (carried, s->loop.carried) {
    Choices own = is_float(carried) ? choices_of(ir, &s->loop, carried_at) : (Choices){0};
    PUSH(ir->arena, all, own);
    EACH (other, all) {
      if (other_at == carried_at || own.values.entries.count != 1 ||
          other.values.entries.count != 1 ||
          !map_get(&own.values, other.values.entries.items[0].key))
        continue;
      s->point.ptr = own.values.entries.items[0].key;
      s->bounds[0] = other_at, s->bounds[1] = carried_at;
      if (find_roots(ir, s) && find_gate(ir, s, other.gates, own.gates))
        return only_reads(ir, op, &(Map){0});
    }
  }
  return false;
}
