/* Builds the expressions of the rule table as ordinary ops. */
#include "ir/tables.h"

#include <math.h>

typedef struct {
  const Builder *b;
  Values inputs;
  Value output;
  const Term *next;
  const char *mark;
} Evaluator;

static Value marked(const Evaluator *e, Value value) {
  if (e->b->ir->inner)
    set_mark(definition(value), MARK_GUARD);
  if (e->mark)
    set_mark(definition(value), e->mark);
  return value;
}

static Value evaluate(Evaluator *e);

static Values evaluate_several(Evaluator *e, int count) {
  Values values = {0};
  for (int i = 0; i < count; i++) {
    Value value = evaluate(e);
    PUSH(e->b->ir->arena, values, value);
  }
  return values;
}

/* The side that is not chosen is left as dead code. */
static Value choose_if_whole(Evaluator *e) {
  const Value *parts = evaluate_several(e, 3).items;
  double number;
  bool whole =
      constant_float(e->b->ir, parts[0], &number) && number >= 1 && number == floor(number);
  return parts[whole ? 1 : 2];
}

static bool are_numbers(const Evaluator *e, const Value *pair, double numbers[2]) {
  const Ir *ir = e->b->ir;
  return !SAME(type_of(pair[0]), ir->f80) && constant_float(ir, pair[0], &numbers[0]) &&
         constant_float(ir, pair[1], &numbers[1]);
}

/* Differences of constants are folded, so that a power's partial has a constant exponent. */
static Value apply_rule(Evaluator *e, const Rule *rule) {
  Values inputs = evaluate_several(e, rule->arity);
  double numbers[2];
  if (same_text(rule->op, "arith.subf") && are_numbers(e, inputs.items, numbers))
    return build_float(e->b, type_of(e->output), numbers[0] - numbers[1]);
  return marked(e, build_primitive(e->b, rule, inputs, NULL));
}

static Value convert_to_float(Evaluator *e) {
  Value integer = evaluate(e);
  int64_t number;
  if (is_float(e->output) && constant_integer(e->b->ir, integer, &number))
    return build_float(e->b, type_of(e->output), (double)number);
  return marked(e, build_value(e->b, OP_INT_TO_FLOAT, type_of(e->output), VALUES(integer)));
}

static Value evaluate(Evaluator *e) {
  Term term = *e->next++;
  Type type = type_of(e->output);
  switch (term.kind) {
  case TERM_OPERAND:
    return e->inputs.items[term.index];
  case TERM_RESULT:
    return e->output;
  case TERM_NUMBER:
    return build_float(e->b, type, term.number);
  case TERM_RULE:
    return apply_rule(e, rule_at(term.index));
  case TERM_TO_FLOAT:
    return convert_to_float(e);
  case TERM_IF_WHOLE:
    return choose_if_whole(e);
  case TERM_IF_LESS:
  case TERM_IF_EQUAL:
    break;
  }
  const Value *parts = evaluate_several(e, 4).items;
  double numbers[2];
  if (are_numbers(e, parts, numbers))
    return parts[(term.kind == TERM_IF_LESS ? numbers[0] < numbers[1] : numbers[0] == numbers[1])
                     ? 2
                     : 3];
  FloatTest test = term.kind == TERM_IF_LESS ? FLOAT_LESS : FLOAT_EQUAL;
  Value holds = build_float_compare(e->b, test, parts[0], parts[1]);
  return marked(e, build_select(e->b, holds, parts[2], parts[3]));
}

Value build_expression(const Builder *b, const Term *terms, Op primitive, const char *mark) {
  return evaluate(&(Evaluator){b, operands(b->ir, primitive), result(primitive, 0), terms, mark});
}

bool may_be_approximate(Op op) {
  return has_attr(op, MARK_PARTIAL) || has_attr(op, MARK_APPROXIMATE);
}

void expand_parts(Ir *ir) {
  for (bool expanded = true; expanded;) {
    expanded = false;
    EACH_OF (op, nested_ops_of_kind(ir, ir->module, OP_APPLY)) {
      const Rule *rule = lanewise_rule(ir, op);
      if (!rule || !rule->body)
        continue;
      Builder b = builder_before(ir, op);
      bool loose = may_be_approximate(op);
      replace_op(op, VALUES(build_expression(&b, rule->body, op, loose ? MARK_APPROXIMATE : NULL)));
      expanded = true;
    }
  }
}
