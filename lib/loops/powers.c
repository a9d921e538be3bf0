/* A power with a small constant exponent, whole or half, becomes products and a square root where
 * its last bits decide nothing. Then no later pass takes it for a costly call. */
#include "ir/calls.h"
#include "ir/tables.h"
#include "loops/loops.h"

#include <math.h>

/* The exponents for which the result stays within 4 ulps. A partial may have twice that error. */
enum { LEAST_EXPONENT = -2, GREATEST_EXPONENT = 8 };

static Value apply(const Builder *b, const char *name, Value x) {
  return build_primitive(b, rule_spelled(b->ir, name), VALUES(x), NULL);
}

static Value build_whole_power(const Builder *b, Value x, int exponent) {
  if (exponent < 2)
    return exponent ? x : build_float(b, type_of(x), 1);
  if (exponent % 2)
    return build_binary(b, OP_FLOAT_MUL, build_whole_power(b, x, exponent - 1), x);
  Value half = build_whole_power(b, x, exponent / 2);
  return build_binary(b, OP_FLOAT_MUL, half, half);
}

/* A partial must not trap at zero. */
static Value build_inverse(const Builder *b, Value x, bool partial) {
  return partial ? apply(b, "adlir_inverse", x)
                 : build_binary(b, OP_FLOAT_DIV, build_float(b, type_of(x), 1), x);
}

/* It inverts first, so that nothing overflows where the power does not. */
static Value build_power(const Builder *b, Value x, double exponent, bool partial) {
  int whole = (int)fabs(exponent);
  if (whole == fabs(exponent))
    return build_whole_power(b, exponent < 0 ? build_inverse(b, x, partial) : x, whole);
  /* The root of -0 is -0, and its power 0. */
  Value root = apply(b, "sqrt", build_binary(b, OP_FLOAT_ADD, x, build_float(b, type_of(x), 0)));
  if (exponent < 0)
    return build_whole_power(b, build_inverse(b, root, partial), 2 * whole + 1);
  return whole ? build_binary(b, OP_FLOAT_MUL, build_whole_power(b, x, whole), root) : root;
}

static void expand_power(Ir *ir, Op op, const Rule *rule) {
  bool lower = same_text(rule->libm, "adlir_lower_power"), partial = has_attr(op, MARK_PARTIAL);
  double exponent;
  if (!(lower || same_text(rule->libm, "pow")) || !constant_float(ir, operand(op, 1), &exponent) ||
      SAME(type_of(result(op, 0)), ir->f80))
    return;
  if (lower && exponent == 0) /* It has to stay finite, to be multiplied by that. */
    return;
  exponent -= lower;
  int slack = partial ? 2 : 1;
  if (2 * exponent != floor(2 * exponent) || exponent < slack * LEAST_EXPONENT ||
      exponent > slack * GREATEST_EXPONENT)
    return;
  Builder b = builder_before(ir, op);
  replace_op(op, VALUES(build_power(&b, operand(op, 0), exponent, partial)));
}

void expand_powers(Ir *ir, Scope scope) {
  EACH_OF (function, functions_in(ir, scope))
    EACH_OF (op, own_ops(ir, function))
      if (may_be_approximate(op) && rule_of(ir, op))
        expand_power(ir, op, rule_of(ir, op));
}
