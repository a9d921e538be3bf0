/* MLIR's formulas for the complex functions test for special values, and have the wrong slope at
 * them: on the real axis, for one. The C library's functions have models instead. */
#include "arrays/lower.h"
#include "bridge/arrays.h"

#include <string.h>

/* In doubles, which C passes as two numbers. */
typedef struct {
  Value re, im;
} Complex;

static Complex parts_of(const Builder *b, Value z) {
  Type wide = b->ir->f64;
  if (!mlirTypeIsAComplex(type_of(z)))
    return (Complex){make(b, "arith.sitofp", wide, VALUES(z)), make_number(b, wide, 0)};
  Type part = mlirComplexTypeGetElementType(type_of(z));
  return (Complex){converted(b, make(b, "complex.re", part, VALUES(z)), wide),
                   converted(b, make(b, "complex.im", part, VALUES(z)), wide)};
}

static Complex call_library(const Builder *b, const char *name, Values inputs) {
  Ir *ir = b->ir;
  Type type = mlirComplexTypeGet(ir->f64);
  Op call = build_pure_call(b, name, bridge_lowered_type(type), inputs);
  return parts_of(b, make_cast(b, result(call, 0), type));
}

static Complex unary(const Builder *b, const char *name, Complex z) {
  return call_library(b, name, VALUES(z.re, z.im));
}

static Complex binary(const Builder *b, const char *name, Complex z, Complex w) {
  return call_library(b, name, VALUES(z.re, z.im, w.re, w.im));
}

static Complex real(const Builder *b, Value x) {
  return (Complex){x, make_number(b, b->ir->f64, 0)};
}

static Value modulus(const Builder *b, Complex z) {
  return result(build_pure_call(b, "hypot", b->ir->f64, VALUES(z.re, z.im)), 0);
}

static Complex quotient(const Builder *b, Complex z, Complex w) {
  return binary(b, "__divdc3", z, w);
}

static Value number(const Builder *b, double x) { return make_number(b, b->ir->f64, x); }
static Value plus(const Builder *b, Value x, Value y) {
  return build_binary(b, OP_FLOAT_ADD, x, y);
}
static Value minus(const Builder *b, Value x, Value y) {
  return build_binary(b, OP_FLOAT_SUB, x, y);
}
static Value times(const Builder *b, Value x, Value y) {
  return build_binary(b, OP_FLOAT_MUL, x, y);
}
static Value of(const Builder *b, const char *name, Value x) { return apply(b, name, VALUES(x)); }

static Value if_less(const Builder *b, Value x, Value y, Value chosen, Value otherwise) {
  return build_select(b, make_float_compare(b, IS_LESS, x, y), chosen, otherwise);
}

static Complex exp_less_one(const Builder *b, Complex z) {
  Value half = of(b, "math.sin", times(b, z.im, number(b, 0.5)));
  return (Complex){minus(b, times(b, of(b, "math.expm1", z.re), of(b, "math.cos", z.im)),
                         times(b, plus(b, half, half), half)),
                   times(b, of(b, "math.exp", z.re), of(b, "math.sin", z.im))};
}

static Complex sign(const Builder *b, Complex z) {
  Value size = modulus(b, z);
  size = if_less(b, number(b, 0), size, size, number(b, 1));
  return (Complex){build_binary(b, OP_FLOAT_DIV, z.re, size),
                   build_binary(b, OP_FLOAT_DIV, z.im, size)};
}

/* -i log((w + i z) / sqrt(z z + w w)), whose radicand is (w + i z) (w - i z). */
static Complex arctangent(const Builder *b, Complex z, Complex w) {
  Complex above = {minus(b, w.re, z.im), plus(b, w.im, z.re)};
  Complex below = {plus(b, w.re, z.im), minus(b, w.im, z.re)};
  Complex turn =
      unary(b, "clog", quotient(b, above, unary(b, "csqrt", binary(b, "__muldc3", above, below))));
  return (Complex){turn.im, of(b, "arith.negf", turn.re)};
}

static Complex log_of_successor(const Builder *b, Complex z) {
  Complex far = unary(b, "clog", (Complex){plus(b, z.re, number(b, 1)), z.im});
  Value excess = plus(b, times(b, z.re, plus(b, z.re, number(b, 2))), times(b, z.im, z.im));
  Value near = times(b, of(b, "math.log1p", excess), number(b, 0.5));
  return (Complex){if_less(b, modulus(b, z), number(b, 0.5), near, far.re), far.im};
}

static bool compute_complex(const Builder *b, Op op, Complex *out) {
  const char *name = op_name(op) + strlen("complex.");
  Complex z = parts_of(b, operand(op, 0));
  if (is_among(op, "*.exp *.log *.sqrt *.sin *.cos *.tan *.tanh"))
    *out = unary(b, format(b->ir->arena, "c%s", name), z);
  else if (is_among(op, "*.pow *.powi"))
    *out = binary(b, "cpow", z, parts_of(b, operand(op, 1)));
  else if (same_text(name, "rsqrt"))
    *out = quotient(b, real(b, make_number(b, b->ir->f64, 1)), unary(b, "csqrt", z));
  else if (same_text(name, "log1p"))
    *out = log_of_successor(b, z);
  else if (same_text(name, "expm1"))
    *out = exp_less_one(b, z);
  else if (same_text(name, "sign"))
    *out = sign(b, z);
  else if (same_text(name, "div"))
    *out = quotient(b, z, parts_of(b, operand(op, 1)));
  else if (same_text(name, "atan2"))
    *out = arctangent(b, z, parts_of(b, operand(op, 1)));
  else if (same_text(name, "abs"))
    *out = real(b, modulus(b, z));
  else
    return false;
  return true;
}

static void lower_complex(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  Type type = type_of(result(op, 0));
  Complex z;
  if (!compute_complex(&b, op, &z))
    return;
  Type part = mlirTypeIsAComplex(type) ? mlirComplexTypeGetElementType(type) : type;
  Values parts = VALUES(converted(&b, z.re, part), converted(&b, z.im, part));
  replace_op(op,
             VALUES(SAME(part, type) ? parts.items[0] : make(&b, "complex.create", type, parts)));
}

void lower_complex_ops(Ir *ir) {
  EACH_OF (op, nested_ops(ir, ir->module))
    if (is_among(op, "complex.*") && result_count(op) && operand_count(op) &&
        mlirTypeIsAComplex(type_of(operand(op, 0))))
      lower_complex(ir, op);
  run_passes(ir, "convert-complex-to-standard");
}
