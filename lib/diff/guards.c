/* Tests at run time whether a value has a derivative. The analysis says "may" where a pointer has a
 * shadow on some paths only, so this follows the value back to the tests that tell. */
#include "diff/linearizer.h"

enum { LONGEST_TRAIL = 48 }; /* In values. Beyond that, one that may vary does. */

typedef struct {
  const Linearizer *l;
  const Builder *b;
  int steps;
} Trail;

static Value truth(const Builder *b, bool holds) { return build_integer(b, b->ir->i1, holds); }

static Value either(const Builder *b, Value first, Value second) {
  return first.ptr && second.ptr ? build_binary(b, OP_OR, first, second)
         : first.ptr             ? first
                                 : second;
}

static Value with_shadow(const Trail *t, Value pointer) {
  if (!may_have_shadow(t->l, pointer))
    return NO_VALUE;
  Value test = shadow_test(t->l, t->b, pointer);
  return test.ptr ? test : truth(t->b, true);
}

static Value is_live(Trail *t, Value value);

/* What is made inside an arm cannot be looked at from outside. */
static Value is_choice_live(Trail *t, Op choice, int at) {
  Ir *ir = t->l->ir;
  Value sides[2];
  for (int i = 0; i < 2; i++) {
    Value side =
        kind_of(ir, choice) == OP_IF ? arm_yields(ir, choice, i).items[at] : operand(choice, 1 + i);
    bool hidden =
        kind_of(ir, choice) == OP_IF && SAME(defining_block(side), region_block(choice, i));
    sides[i] = hidden ? truth(t->b, is_varied(t->l->p, side)) : is_live(t, side);
    sides[i] = sides[i].ptr ? sides[i] : truth(t->b, false);
  }
  return build_select(t->b, primal(t->l, operand(choice, 0)), sides[0], sides[1]);
}

static Value is_live(Trail *t, Value value) {
  const Program *p = t->l->p;
  if (!is_varied(p, value))
    return NO_VALUE;
  Op op = definition(value);
  Role role = op.ptr && t->steps++ < LONGEST_TRAIL ? role_of(p->ir, op) : ROLE_OPAQUE;
  if (role == ROLE_LOAD)
    return with_shadow(t, operand(op, 0));
  if (role == ROLE_SELECT || role == ROLE_IF)
    return is_choice_live(t, op, (int)mlirOpResultGetResultNumber(value));
  Value any = NO_VALUE;
  bool follows = role == ROLE_PRIMITIVE || role == ROLE_CONVERT || role == ROLE_MOVE;
  for (int i = 0; follows && i < operand_count(op); i++)
    any = either(t->b, any, is_live(t, operand(op, i)));
  return any.ptr ? any : truth(t->b, true);
}

static Value build_is_live(const Linearizer *l, const Builder *b, Value value) {
  Trail t = {l, b};
  if (is_pointer(value))
    return with_shadow(&t, value);
  return carries_shadow(l->p, value) ? truth(b, true) : is_live(&t, value);
}

void guard_value(const Linearizer *l, const Builder *b, Value value, const char *text) {
  Value live = build_is_live(l, b, value);
  if (live.ptr)
    build_failure_if(b, live, text);
}

void linearize_guard(Linearizer *l, const Builder *b, Op op) {
  Value any = operand_count(op) ? NO_VALUE : truth(b, true);
  EACH_OF (suspect, operands(l->ir, op))
    any = either(b, any, build_is_live(l, b, suspect));
  if (any.ptr)
    build_failure_if(b, any, text_attr(l->ir, op, "message"));
}
