/* A primitive's tangent is the sum of its operands' tangents, each scaled by a partial from the
 * rule table. The partials are ordinary ops; the tape passes decide in which sweep they run. */
#include "diff/linearizer.h"
#include "ir/observers.h"

typedef struct {
  const Builder *b;
  Values inputs;
  Value output;
  const Term *next;
} Evaluator;

static Value as_partial(Value value) {
  set_mark(definition(value), MARK_PARTIAL);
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
  case TERM_RULE: {
    const Rule *rule = rule_at(term.index);
    return as_partial(build_primitive(e->b, rule, evaluate_several(e, rule->arity), NULL));
  }
  case TERM_TO_FLOAT:
    return as_partial(build_value(e->b, OP_INT_TO_FLOAT, type, evaluate_several(e, 1)));
  case TERM_IF_LESS:
  case TERM_IF_EQUAL:
    break;
  }
  const Value *parts = evaluate_several(e, 4).items;
  FloatTest test = term.kind == TERM_IF_LESS ? FLOAT_LESS : FLOAT_EQUAL;
  Value holds = build_float_compare(e->b, test, parts[0], parts[1]);
  return as_partial(build_select(e->b, holds, parts[2], parts[3]));
}

typedef struct {
  int by;
  Value tangent, partial;
} Product;
typedef VEC(Product) Products;

static const char *spelling_of(const Ir *ir, const Rule *rule) {
  static const char *const arithmetic[][2] = {{"llvm.fsub", "x - y"},
                                              {"llvm.fmul", "x * y"},
                                              {"llvm.fneg", "-x"},
                                              {"llvm.fdiv", "x / y"},
                                              {"llvm.intr.fmuladd", "x * y + z"}};
  static const char *const operands[] = {"x", "x, y", "x, y, z"};
  for (int i = 0; i < COUNT_OF(arithmetic); i++)
    if (same_text(rule->source, arithmetic[i][0]))
      return arithmetic[i][1];
  return format(ir->arena, "%s(%s)", *rule->libm ? rule->libm : rule->source,
                operands[rule->arity - 1]);
}

/* A partial multiplies its operand's tangent, or in reverse mode the adjoint of the result. */
static void watch_products(const Linearizer *l, const Builder *b, Op op, Products products,
                           Value sum) {
  Ir *ir = l->ir;
  if (!has_attr(ir->module, MARK_TRAP) || has_attr(l->p->request, "sparsity") ||
      (!l->p->reverse && may_be_discarded(ir, result(op, 0))))
    return;
  Observer observer = new_observer(SEE_STEP, spelling_of(ir, rule_of(ir, op)));
  observer.backward = l->p->reverse;
  EACH (product, products) {
    Values inputs = VALUES(l->p->reverse ? sum : product.tangent, product.partial);
    APPEND(ir->arena, inputs, mapped_values(ir, &l->values, operands(ir, op)));
    observer.offset = product.by + 1;
    build_observer(b, observer, inputs);
  }
}

void linearize_primitive(Linearizer *l, const Builder *b, Op op) {
  Ir *ir = l->ir;
  Op copy = clone_op(b, op, &l->values);
  const Rule *rule = rule_of(ir, op);
  Part whole = {0, scalar_kind(ir, type_of(result(op, 0)))};
  Value sum = NO_VALUE;
  Products products = {0};
  for (int i = 0; i < rule->arity; i++) {
    Value term = is_flat(rule, i) ? NO_VALUE : find_channel(l, operand(op, i), whole);
    if (IS_NULL(term))
      continue;
    const Term *partial = rule->partials[i];
    if (partial->kind != TERM_NUMBER || partial->number != 1) {
      Evaluator e = {b, operands(ir, copy), result(copy, 0), partial};
      Product product = {i, term, evaluate(&e)};
      PUSH(ir->arena, products, product);
      term = build_binary(b, OP_LINEAR_SCALE, term, product.partial);
    }
    sum = sum.ptr ? build_binary(b, OP_LINEAR_ADD, sum, term) : term;
  }
  set_channel(l, result(op, 0), whole, sum);
  watch_products(l, b, op, products, sum);
}
