/* The derivatives of the five operations that the models of BLAS are made of. A symmetric or
 * triangular matrix is made dense where the derivative has no routine for its form. */
#include "algebra.h"

#include <math.h>

#define RULE(name, ...)                                                                            \
  void __adlir_##name##_tangent(const AdOperands *o, __VA_ARGS__),                                 \
      __adlir_##name##_adjoint(const AdOperands *o, __VA_ARGS__)
RULE(product, int a_form, int c_form);
RULE(rescale, int form);
RULE(solve, int form);
RULE(transform, int form);
RULE(norm, int power);

/* `shadow.values` is null if it has no derivative. */
typedef struct {
  AdMatrix value, shadow;
} Dual;

static Dual operand(const AdOperands *operands, int at) {
  AdMatrix m = operands->matrices[at];
  bool stands_in = operands->shared && operands->stand_ins[at].values;
  return (Dual){__adlir_kept_values(m), stands_in ? operands->stand_ins[at] : shadow_matrix(m)};
}

static bool varies(Dual x) { return x.shadow.values; }
static double scalar(AdMatrix m) { return get(m, 0, 0); }

/* Gives false if the output has no derivative, after clearing one that it is not to have. */
static bool begin(const AdOperands *operands, Dual output, int form) {
  if (varies(output) && operands->muted)
    __adlir_scale(output.shadow, form, 0);
  return varies(output) && !operands->muted && output.value.rows && output.value.columns;
}

static int without_diagonal(int form) { return transposed_form(form) | UNIT; }

/* What a form stores, as a dense matrix. A unit diagonal is left out, as it has no derivative. */
static AdMatrix spelled_out(AdMatrix m, int form) {
  if (!form)
    return m;
  AdMatrix whole = zeros_like(m);
  __adlir_add_multiple(whole, form, 1, m);
  if (form & SYMMETRIC)
    __adlir_add_multiple(whole, without_diagonal(form), 1, transposed(m));
  return whole;
}

static void release(AdMatrix whole, int form) {
  if (form)
    free(whole.values);
}

/* The transpose of making dense, applied to alpha a b. */
static void add_folded_product(AdMatrix c, int form, double alpha, AdMatrix a, AdMatrix b) {
  AdMatrix whole = form ? zeros_like(c) : c;
  __adlir_add_product(whole, alpha, a, b);
  if (form)
    __adlir_add_multiple(c, form, 1, whole);
  if (form & SYMMETRIC)
    __adlir_add_multiple(c, form | UNIT, 1, transposed(whole));
  release(whole, form);
}

/* c += alpha da b, for the shadow da of a. */
static void add_tangent_product(AdMatrix c, int c_form, double alpha, Dual a, int a_form,
                                AdMatrix b) {
  if (!varies(a))
    return;
  AdMatrix da = spelled_out(a.shadow, a_form);
  add_folded_product(c, c_form, alpha, da, b);
  release(da, a_form);
}

/* c += alpha a b. Where axpy adds a vector to itself, `a` is that vector; so its term comes first
 * here and last in the adjoint. */
void __adlir_product_tangent(const AdOperands *o, int a_form, int c_form) {
  Dual alpha = operand(o, 0), a = operand(o, 1), b = operand(o, 2), c = operand(o, 3);
  if (!begin(o, c, c_form))
    return;
  add_tangent_product(c.shadow, c_form, scalar(alpha.value), a, a_form, b.value);
  if (!varies(b) && !varies(alpha))
    return;
  AdMatrix whole = spelled_out(a.value, a_form);
  if (varies(b))
    add_folded_product(c.shadow, c_form, scalar(alpha.value), whole, b.shadow);
  if (varies(alpha))
    add_folded_product(c.shadow, c_form, scalar(alpha.shadow), whole, b.value);
  release(whole, a_form);
}

/* With alpha varying, a^T dc serves both it and b. */
static void pull_back_right(Dual alpha, AdMatrix a, Dual b, AdMatrix dc) {
  if (!varies(alpha)) {
    __adlir_add_product(b.shadow, scalar(alpha.value), transposed(a), dc);
    return;
  }
  AdMatrix back = zeros_like(b.value);
  __adlir_add_product(back, 1, transposed(a), dc);
  add(alpha.shadow, 0, 0, __adlir_inner_product(back, WHOLE, b.value));
  if (varies(b))
    __adlir_add_multiple(b.shadow, WHOLE, scalar(alpha.value), back);
  free(back.values);
}

/* A triangle of a a^T: with dc + dc^T, one product does the work of two. */
static void pull_back_square(Dual alpha, Dual a, AdMatrix dc, int form) {
  AdMatrix both = spelled_out(dc, form | SYMMETRIC);
  for (ptrdiff_t i = 0; i < both.rows; i++)
    add(both, i, i, get(both, i, i));
  __adlir_add_product(a.shadow, scalar(alpha.value), both, a.value);
  free(both.values);
}

void __adlir_product_adjoint(const AdOperands *o, int a_form, int c_form) {
  Dual alpha = operand(o, 0), a = operand(o, 1), b = operand(o, 2), c = operand(o, 3);
  if (!begin(o, c, c_form))
    return;
  if (c_form && varies(a) && !varies(alpha)) {
    pull_back_square(alpha, a, c.shadow, c_form);
    return;
  }
  AdMatrix dc = spelled_out(c.shadow, c_form);
  if (varies(b) || varies(alpha)) {
    AdMatrix whole = spelled_out(a.value, a_form);
    pull_back_right(alpha, whole, b, dc);
    release(whole, a_form);
  }
  if (varies(a))
    add_folded_product(a.shadow, a_form, scalar(alpha.value), dc, transposed(b.value));
  release(dc, c_form);
}

/* Where beta is 0, c need not have been set. */
static AdMatrix defined_part(AdMatrix c, int form) {
  AdMatrix defined = zeros_like(c);
  for (ptrdiff_t j = 0; j < c.columns; j++)
    for (ptrdiff_t i = first_row(form, j); i < end_row(form, j, c.rows); i++)
      set(defined, i, j, isfinite(get(c, i, j)) ? get(c, i, j) : 0);
  return defined;
}

/* c *= beta */
static void rescale(const AdOperands *o, int form, bool reverse) {
  Dual beta = operand(o, 0), c = operand(o, 1);
  if (!begin(o, c, form))
    return;
  bool unset = varies(beta) && scalar(beta.value) == 0;
  AdMatrix old = unset ? defined_part(c.value, form) : c.value;
  if (varies(beta) && reverse)
    add(beta.shadow, 0, 0, __adlir_inner_product(c.shadow, form, old));
  __adlir_scale(c.shadow, form, scalar(beta.value));
  if (varies(beta) && !reverse)
    __adlir_add_multiple(c.shadow, form, scalar(beta.shadow), old);
  release(old, unset);
}

void __adlir_rescale_tangent(const AdOperands *o, int form) { rescale(o, form, false); }
void __adlir_rescale_adjoint(const AdOperands *o, int form) { rescale(o, form, true); }

/* x has become a^-1 x. Where it is 0, as after an alpha of 0, a may be singular or not set. */
void __adlir_solve_tangent(const AdOperands *o, int form) {
  Dual a = operand(o, 0), x = operand(o, 1);
  if (!begin(o, x, WHOLE))
    return;
  if (varies(a) && !__adlir_is_zero(x.value))
    add_tangent_product(x.shadow, WHOLE, -1, a, form, x.value);
  __adlir_apply_triangle(x.shadow, a.value, form, true);
}

void __adlir_solve_adjoint(const AdOperands *o, int form) {
  Dual a = operand(o, 0), x = operand(o, 1);
  if (!begin(o, x, WHOLE))
    return;
  __adlir_apply_triangle(x.shadow, transposed(a.value), transposed_form(form), true);
  if (varies(a) && !__adlir_is_zero(x.value))
    add_folded_product(a.shadow, form, -1, x.shadow, transposed(x.value));
}

/* x becomes alpha a x. */
void __adlir_transform_tangent(const AdOperands *o, int form) {
  Dual alpha = operand(o, 0), a = operand(o, 1), x = operand(o, 2);
  if (!begin(o, x, WHOLE))
    return;
  __adlir_scale(x.shadow, WHOLE, scalar(alpha.value));
  if (varies(alpha))
    __adlir_add_multiple(x.shadow, WHOLE, scalar(alpha.shadow), x.value);
  __adlir_apply_triangle(x.shadow, a.value, form, false);
  add_tangent_product(x.shadow, WHOLE, scalar(alpha.value), a, form, x.value);
}

void __adlir_transform_adjoint(const AdOperands *o, int form) {
  Dual alpha = operand(o, 0), a = operand(o, 1), x = operand(o, 2);
  if (!begin(o, x, WHOLE))
    return;
  if (varies(a))
    add_folded_product(a.shadow, form, scalar(alpha.value), x.shadow, transposed(x.value));
  __adlir_apply_triangle(x.shadow, transposed(a.value), transposed_form(form), false);
  if (varies(alpha))
    add(alpha.shadow, 0, 0, __adlir_inner_product(x.shadow, WHOLE, x.value));
  __adlir_scale(x.shadow, WHOLE, scalar(alpha.value));
}

/* Dividing first avoids overflow, as nrm2 does. */
static AdMatrix norm_gradient(AdMatrix x, double norm, int power) {
  AdMatrix gradient = zeros_like(x);
  for (ptrdiff_t i = 0; i < x.rows && norm != 0; i++) {
    double value = get(x, i, 0);
    set(gradient, i, 0, power == 2 ? value / norm : (value > 0) - (value < 0));
  }
  return gradient;
}

/* The result has become the 1-norm or the 2-norm of x, and has no derivative yet. */
static void norm(const AdOperands *o, int power, bool reverse) {
  Dual x = operand(o, 0), result = operand(o, 1);
  if (!begin(o, result, WHOLE) || !varies(x))
    return;
  AdMatrix gradient = norm_gradient(x.value, scalar(result.value), power);
  if (reverse)
    __adlir_add_multiple(x.shadow, WHOLE, scalar(result.shadow), gradient);
  else
    add(result.shadow, 0, 0, __adlir_inner_product(x.shadow, WHOLE, gradient));
  free(gradient.values);
}

void __adlir_norm_tangent(const AdOperands *o, int power) { norm(o, power, false); }
void __adlir_norm_adjoint(const AdOperands *o, int power) { norm(o, power, true); }
