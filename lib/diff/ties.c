/* Where a program tests `x == c`, the path that it takes at the tie has the right value and often
 * the wrong slope. The derivative runs through a shortcut, and notes any other tie as it happens.
 */
#include "diff/linearizer.h"
#include "ir/motion.h"
#include "ir/report.h"

static bool has_mode(const Ir *ir, const char *mode) {
  const char *chosen = text_attr(ir, ir->module, MARK_TIES);
  return same_text(chosen ? chosen : "warn", mode);
}

static void note_tie(const Linearizer *l, const Builder *b, Value tied, const char *what) {
  Ir *ir = l->ir;
  const char *text = format(ir->arena, "%s [ad-tie]", what);
  if (has_mode(ir, "trap"))
    build_failure_if(b, tied, text);
  else if (!has_mode(ir, "ignore"))
    build_op(b, OP_TIE, NO_TYPES, VALUES(tied),
             ATTRS({"message", string_attr(ir, format(ir->arena, "%s: warning: %s",
                                                      source_line(ir, b->location), text))}));
}

static Value build_tied(const Linearizer *l, const Builder *b, Equality sides) {
  return build_float_compare(b, FLOAT_EQUAL, primal(l, sides.left), primal(l, sides.right));
}

#define EQUALITY_MESSAGE                                                                           \
  "a value that has a derivative is tested for equality, and is equal; the path taken may have "   \
  "the wrong slope. Test ad_detach() of it if that is intended"

#define SEARCH_MESSAGE                                                                             \
  "a float follows the inputs through this comparison alone, and so misses their derivative"

/* At the tie the test gives its other answer, unless it may have guarded a null pointer. */
static void open_shortcut(Linearizer *l, const Builder *b, Op op, Value tied, Values bases) {
  Value answer = primal(l, result(op, 0)), opens = tied;
  EACH (base, bases)
    opens = build_binary(b, OP_AND, opens, build_not(b, build_is_null(b, primal(l, base))));
  if (bases.count)
    note_tie(l, b, build_binary(b, OP_XOR, tied, opens), EQUALITY_MESSAGE);
  if (l->ir->inner)
    set_mark(definition(answer), MARK_GUARD);
  map_put(l->ir->arena, &l->tied, op.ptr, tied.ptr);
  map_put(l->ir->arena, &l->values, result(op, 0).ptr, build_binary(b, OP_XOR, answer, opens).ptr);
}

/* A test that can only stop the program, or that nothing uses, chooses no path. */
static bool chooses_path(const Ir *ir, Value condition) {
  EACH_USE (use, condition) {
    Op user = mlirOpOperandGetOwner(use);
    OpKind kind = kind_of(ir, user);
    bool joins = (kind == OP_AND || kind == OP_OR || kind == OP_XOR || kind == OP_SELECT) &&
                 SAME(type_of(result(user, 0)), ir->i1);
    if (joins ? chooses_path(ir, result(user, 0))
              : kind != OP_OBSERVE && !is_doomed(ir, user) && !is_doomed(ir, parent_op(user)))
      return true;
  }
  return false;
}

static bool is_passive(const Program *p, Value value) {
  return is_float(value) && !is_constant(p->ir, value) && !is_varied(p, value);
}

/* The floats that a select, an scf.if or the end of a loop chooses between. */
static Values chosen_by(const Ir *ir, Op user) {
  Values chosen = {0};
  OpKind kind = kind_of(ir, user);
  if (kind == OP_SELECT || kind == OP_CONDITION)
    return values_from(operands(ir, user), 1);
  if (kind != OP_IF)
    return chosen;
  EACH_OF (op, nested_ops(ir, user))
    if (kind_of(ir, op) == OP_STORE)
      PUSH(ir->arena, chosen, operand(op, 0));
    else if (kind_of(ir, op) == OP_YIELD && SAME(parent_op(op), user))
      APPEND(ir->arena, chosen, operands(ir, op));
  return chosen;
}

/* A weighted sum of what the loop carries. */
static bool is_mean(Ir *ir, Value value, int depth) {
  Op op = definition(value);
  if (IS_NULL(op) || is_constant(ir, value))
    return true;
  bool linear = kind_of(ir, op) == OP_FLOAT_ADD || kind_of(ir, op) == OP_FLOAT_SUB;
  bool mean = depth && rule_of(ir, op);
  for (int i = 0; mean && i < operand_count(op); i++) {
    linear |= is_constant(ir, operand(op, i));
    mean = is_mean(ir, operand(op, i), depth - 1);
  }
  return mean && linear;
}

/* Bisection moves either of two bounds to one point. This is that point, or null. */
static Value midpoint_of(Ir *ir, Value condition) {
  EACH_USE (first, condition)
    EACH_USE (second, condition) {
      Op a = mlirOpOperandGetOwner(first), b = mlirOpOperandGetOwner(second);
      if (kind_of(ir, a) != OP_SELECT || kind_of(ir, b) != OP_SELECT || !is_float(result(a, 0)))
        continue;
      Value point = operand(a, 1), low = operand(a, 2), high = operand(b, 1);
      if (SAME(point, operand(b, 2)) && !is_constant(ir, point) && !SAME(low, high) &&
          IS_NULL(definition(low)) && IS_NULL(definition(high)))
        return point;
    }
  return NO_VALUE;
}

/* Such a search hands on the slopes of its first bounds, which pass for the root's. */
static bool bisects_varied_bounds(const Program *p, Value condition) {
  enum { DEEPEST = 3 };
  Value point = midpoint_of(p->ir, condition);
  return point.ptr && definition(point).ptr && is_varied(p, point) &&
         is_mean(p->ir, point, DEEPEST);
}

/* In a loop, the test steers a float that has no derivative of its own towards the inputs. */
static bool steers_float(const Program *p, Value condition) {
  if (midpoint_of(p->ir, condition).ptr)
    return true;
  EACH_USE (use, condition) {
    Op user = mlirOpOperandGetOwner(use);
    if (result_count(user) == 1 && SAME(type_of(result(user, 0)), p->ir->i1) &&
        steers_float(p, result(user, 0)))
      return true;

    EACH_OF (value, chosen_by(p->ir, user))
      if (is_passive(p, value))
        return true;
  }
  return false;
}

/* Where LLVM has merged two tests, the result has no line. Then one of its uses stands in. */
static Location place_of_test(Op test) {
  EACH_USE (use, result(test, 0))
    if (!has_line(location_of(test)) && has_line(location_of(mlirOpOperandGetOwner(use))))
      return location_of(mlirOpOperandGetOwner(use));
  return location_of(test);
}

void linearize_comparison(Linearizer *l, const Builder *builder, Op op) {
  Builder placed = *builder, *b = &placed;
  placed.location = place_of_test(op);
  Equality sides = {operand(op, 0), operand(op, 1)};
  const Values *bases = map_get(&l->shortcuts.tests, op.ptr);
  if (has_attr(op, MARK_SEARCH)) {
    if (is_varied_comparison(l->p, op) || has_mode(l->ir, "all"))
      note_tie(l, b, build_tied(l, b, sides), SEARCH_MESSAGE);
    return;
  }
  if (!is_varied_comparison(l->p, op) || !chooses_path(l->ir, result(op, 0)))
    return;
  if (is_varied_equality(l->p, op, &sides)) {
    if (bases)
      open_shortcut(l, b, op, build_tied(l, b, sides), *bases);
    else
      note_tie(l, b, build_tied(l, b, sides), EQUALITY_MESSAGE);
  } else if (is_loop(l->ir, enclosing_scope(l->ir, op)) &&
             (bisects_varied_bounds(l->p, result(op, 0)) ||
              (has_mode(l->ir, "all") && steers_float(l->p, result(op, 0))))) {
    note_tie(l, b, build_integer(b, l->ir->i1, 1), SEARCH_MESSAGE);
  } else if (has_mode(l->ir, "all")) {
    note_tie(
        l, b, build_tied(l, b, sides),
        "the two sides of this comparison are equal; the derivative is that of the side taken");
  }
}

void note_kink(const Linearizer *l, const Builder *b, Op op, Op copy) {
  const Rule *rule = rule_of(l->ir, op);
  bool varied =
      is_varied(l->p, operand(op, 0)) || (rule->arity > 1 && is_varied(l->p, operand(op, 1)));
  if (!rule->kink || !varied || has_attr(op, MARK_MUTED) || has_attr(op, MARK_GUARD) ||
      !has_mode(l->ir, "all"))
    return;
  Value distance = build_expression(b, rule->kink, copy, NULL);
  note_tie(l, b,
           build_float_compare(b, FLOAT_EQUAL, distance, build_float(b, type_of(distance), 0)),
           format(l->ir->arena, "'%s' has no derivative at this point", rule->libm));
}

/* An outer request has to see how the value is computed, so there it is replaced only by need. */
void apply_pins(Linearizer *l, const Builder *b, Op op) {
  for (int i = 0; l->shortcuts.pins.entries.count && i < result_count(op); i++) {
    Value output = result(op, i);
    const Pins *pins = map_get(&l->shortcuts.pins, output.ptr);
    EACH_OF (pin, pins ? *pins : (Pins){0}) {
      Value tied = {map_get(&l->tied, pin.test.ptr)}, computed = primal(l, output);
      Value same = pin.same.ptr ? primal(l, pin.same) : build_float(b, type_of(output), pin.number);
      if (l->ir->inner)
        tied = build_binary(b, OP_AND, tied,
                            build_not(b, build_float_compare(b, FLOAT_EQUAL, computed, same)));
      map_put(l->ir->arena, &l->values, output.ptr, build_select(b, tied, same, computed).ptr);
    }
  }
}
