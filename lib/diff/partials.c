/* A primitive's tangent is the sum of its operands' tangents, each scaled by a partial from the
 * rule table. The partials are ordinary ops; the tape passes decide in which sweep they run. */
#include "diff/linearizer.h"
#include "ir/observers.h"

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

static bool is_square(const Ir *ir, Op op, const Rule *rule) {
  double exponent;
  int64_t count;
  return (same_text(rule->libm, "pow") && constant_float(ir, operand(op, 1), &exponent) &&
          exponent == 2) ||
         (same_text(rule->op, "math.fpowi") && constant_integer(ir, operand(op, 1), &count) &&
          count == 2);
}

static Value build_scale(const Linearizer *l, const Builder *b, Op op, Value tangent,
                         Value factor) {
  Value scaled = build_binary(b, OP_LINEAR_SCALE, tangent, factor);
  const Rule *rule = rule_of(l->ir, op);
  bool multiplies = !*rule->libm || is_square(l->ir, op, rule) ||
                    matches_any(rule->libm, LIST(Strings, const char *, "fma", "adlir_*product"));
  if (multiplies && !rule->common && !may_be_unbounded(l->p, result(op, 0)))
    set_mark(definition(scaled), MARK_BOUNDED);
  if (!is_steep(l->ir, op))
    set_mark(definition(scaled), MARK_GENTLE);
  return scaled;
}

/* Where the function divides by the same value, or that is positive, a plain division will do. */
static void divide_plainly(const Builder *b, Op copy) {
  for (Op op = mlirOperationGetNextInBlock(copy), next; op.ptr && !SAME(op, b->before); op = next) {
    next = mlirOperationGetNextInBlock(op);
    const Rule *rule = rule_of(b->ir, op);
    if (!rule || !same_text(rule->libm, "adlir_inverse"))
      continue;
    Builder here = builder_before(b->ir, op);
    Value one = build_float(&here, type_of(result(op, 0)), 1);
    Value inverse = build_binary(&here, OP_FLOAT_DIV, one, operand(op, 0));
    set_mark(definition(inverse), MARK_PARTIAL);
    if (b->ir->inner)
      set_mark(definition(inverse), MARK_GUARD);
    replace_op(op, VALUES(inverse));
  }
}

void linearize_primitive(Linearizer *l, const Builder *b, Op op) {
  Ir *ir = l->ir;
  Op copy = clone_op(b, op, &l->values);
  const Rule *rule = rule_of(ir, op);
  Part whole = {0, scalar_kind(ir, type_of(result(op, 0)))};
  Value sum = NO_VALUE;
  Value common = rule->common ? build_expression(b, rule->common, copy, MARK_PARTIAL) : NO_VALUE;
  Products products = {0};
  for (int i = 0; i < rule->arity; i++) {
    Value term = is_flat(rule, i) ? NO_VALUE : find_channel(l, operand(op, i), whole);
    if (IS_NULL(term))
      continue;
    bool scales = rule->partials[i]->kind != TERM_NUMBER || rule->partials[i]->number != 1;
    Value partial = build_expression(b, rule->partials[i], copy, MARK_PARTIAL);
    if (scales || common.ptr)
      PUSH(ir->arena, products,
           (Product){i, term,
                     common.ptr ? build_binary(b, OP_FLOAT_MUL, partial, common) : partial});
    term = scales ? build_scale(l, b, op, term, partial) : term;
    sum = sum.ptr ? build_binary(b, OP_LINEAR_ADD, sum, term) : term;
  }
  sum = sum.ptr && common.ptr ? build_scale(l, b, op, sum, common) : sum;
  set_channel(l, result(op, 0), whole, sum);
  watch_products(l, b, op, products, sum);
  if (same_text(rule->libm, "sqrt") && !is_steep(ir, op))
    divide_plainly(b, copy);
  note_kink(l, b, op, copy);
}
