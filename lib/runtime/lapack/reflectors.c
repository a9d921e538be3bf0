/* QR by Householder's reflectors, and least squares by it.
 *
 * With the reflectors as the columns of V and their scalars on the diagonal of D, their product is
 * Q = I - V (I + D N)^-1 D V', where N is the part of V' V above the diagonal. In the other
 * direction, V is the lower factor of Q - I, whose pivots are -D. */
#include "steps.h"

#pragma clang diagnostic ignored "-Wunused-parameter" /* All rules have one signature. */

typedef struct {
  Dual v, d, coupling;
} Reflectors;

static Reflectors reflectors_of(List *list, Dual a, Dual scalars) {
  ptrdiff_t k = rows_of(scalars);
  Dual v = __adlir_copy_of(list, column_range(a, 0, k), LOWER | UNIT);
  Dual d = __adlir_temporary(list, k, k, true, varies(scalars));
  for (ptrdiff_t i = 0; i < k; i++)
    set(d.value, i, i, get(scalars.value, i, 0));
  __adlir_step_add(list, diagonal(d), WHOLE, 1, scalars);
  return (Reflectors){v, d, __adlir_product_of(list, d, __adlir_product_of(list, flipped(v), v))};
}

static Dual reflected(List *list, Reflectors q, bool transposed, Dual c) {
  Dual z = __adlir_product_of(list, q.d, __adlir_product_of(list, flipped(q.v), c));
  z = __adlir_solution_of(list, q.coupling, (transposed ? LOWER : UPPER) | UNIT, z);
  Dual result = __adlir_temporary(list, rows_of(c), columns_of(c), c.value.values, varies(z));
  if (c.value.values)
    __adlir_add_multiple(result.value, WHOLE, 1, c.value);
  __adlir_step_add(list, result, WHOLE, 1, c);
  __adlir_accumulate(list, result, -1, q.v, z);
  return result;
}

static Dual thin_q(List *list, Dual a, Dual scalars) {
  Reflectors q = reflectors_of(list, constant(a), constant(scalars));
  return reflected(list, q, false, __adlir_identity(list, rows_of(a), rows_of(scalars)));
}

/* From the derivative of the first columns of Q. */
static void assign_reflectors(List *list, Dual a, Dual scalars, Dual q) {
  ptrdiff_t m = rows_of(q), k = columns_of(q);
  Dual top = __adlir_copy_of(list, constant(row_range(q, 0, k)), WHOLE);
  for (ptrdiff_t i = 0; i < k; i++)
    add(top.value, i, i, -1);
  top = __adlir_solution_of(list, constant(block(a, 0, 0, k, k)), LOWER | UNIT, top);
  Dual factors = {__adlir_copy_of(list, constant(column_range(a, 0, k)), LOWER | UNIT).value,
                  q.shadow};
  __adlir_add_multiple(row_range(factors, 0, k).value, UPPER | UNIT, 1, top.value);
  for (ptrdiff_t i = 0; i < k; i++)
    set(factors.value, i, i, -get(scalars.value, i, 0));
  __adlir_eliminate(list, factors);
  assign(list, block(a, 0, 0, k, k), LOWER | UNIT, row_range(factors, 0, k));
  assign(list, block(a, k, 0, m - k, k), WHOLE, row_range(factors, k, m));
  __adlir_step_scale(list, scalars, WHOLE, 0);
  __adlir_step_add(list, scalars, WHOLE, -1, diagonal(factors));
}

static void factor(List *list, Dual a, Dual scalars, Dual q) {
  ptrdiff_t k = rows_of(scalars), n = columns_of(a);
  Dual r = __adlir_copy_of(list, constant(block(a, 0, 0, k, k)), UPPER),
       rest = column_range(a, k, n);
  for (ptrdiff_t i = 0; i < k; i++)
    if (get(r.value, i, i) == 0)
      __adlir_warn(list, "this matrix lacks full rank, so its factors have no derivative");
  list->doubt = "a column is 0 below the diagonal, where its reflector has no derivative";
  Dual dq = flipped(
      __adlir_solution_of(list, flipped(r), LOWER, flipped(slope_of(column_range(a, 0, k)))));
  Dual turn = __adlir_product_of(list, flipped(q), dq), upper = __adlir_copy_of(list, turn, UPPER);
  __adlir_step_add(list, upper, UPPER | UNIT, 1, flipped(turn));
  __adlir_accumulate(list, dq, -1, q, upper);
  assign(list, block(a, 0, 0, k, k), UPPER, __adlir_product_of(list, upper, r));
  q.shadow = dq.shadow;
  if (n > k) {
    Dual original = {__adlir_product_of(list, constant(q), constant(rest)).value, rest.shadow};
    assign(list, rest, WHOLE, __adlir_product_of(list, flipped(q), original));
  }
  assign_reflectors(list, a, scalars, q);
}

void __adlir_qr_rule(List *list, Dual none, Dual scalars, Dual a, const ptrdiff_t integers[3]) {
  factor(list, a, scalars, thin_q(list, a, scalars));
}

void __adlir_form_q_rule(List *list, Dual none, Dual scalars, Dual a, const ptrdiff_t integers[3]) {
  Dual columns = __adlir_identity(list, rows_of(a), columns_of(a));
  assign(list, a, WHOLE, reflected(list, reflectors_of(list, a, scalars), false, columns));
}

void __adlir_apply_q_rule(List *list, Dual a, Dual scalars, Dual c, const ptrdiff_t integers[3]) {
  assign(list, c, WHOLE, reflected(list, reflectors_of(list, a, scalars), integers[0], c));
}

/* The driver keeps them to itself. A reflector that is not the identity is orthogonal. */
static Dual scalars_of(List *list, Dual a) {
  Dual scalars = __adlir_temporary(list, columns_of(a), 1, true, varies(a));
  for (ptrdiff_t j = 0; j < columns_of(a); j++) {
    double squares = 0;
    for (ptrdiff_t i = j + 1; i < rows_of(a); i++)
      squares += get(a.value, i, j) * get(a.value, i, j);
    set(scalars.value, j, 0, squares == 0 ? 0 : 2 / (1 + squares));
  }
  return scalars;
}

static Dual new_slope(List *list, Dual b) { return __adlir_copy_of(list, slope_of(b), WHOLE); }

/* The rows after the solution hold the residual in Q's other columns. */
static void solve_tall(List *list, Dual a, Dual scalars, Dual q, Dual b) {
  ptrdiff_t m = rows_of(a), n = columns_of(a);
  Dual r = constant(block(a, 0, 0, n, n)), x = constant(row_range(b, 0, n));
  Dual given = __adlir_copy_of(list, constant(b), WHOLE);
  Reflectors fixed = reflectors_of(list, constant(a), constant(scalars));
  __adlir_scale(row_range(given, 0, n).value, WHOLE, 0);
  Dual residual = reflected(list, fixed, false, given), defect = new_slope(list, b);
  __adlir_accumulate(list, defect, -1, slope_of(a), x);
  Dual dx = __adlir_product_of(list, flipped(q), defect);
  Dual pull = __adlir_product_of(list, flipped(slope_of(a)), residual);
  __adlir_step_add(list, dx, WHOLE, 1, __adlir_solution_of(list, flipped(r), LOWER, pull));
  __adlir_step_solve(list, r, UPPER, dx);
  if (varies(a))
    factor(list, a, scalars, q);
  if (m > n) {
    /* Q' b is Q' (b - A x) below the solution, so the part of b that A reaches drops out. */
    Dual rest = reflected(list, reflectors_of(list, a, scalars), true,
                          (Dual){residual.value, defect.shadow});
    assign(list, row_range(b, n, m), WHOLE, row_range(rest, n, m));
  }
  assign(list, row_range(b, 0, n), WHOLE, dx);
}

/* The shortest x whose product with the transpose is the first rows of b. It is A z. */
static void solve_wide(List *list, Dual a, Dual scalars, Dual q, Dual b) {
  ptrdiff_t n = columns_of(a);
  Dual r = constant(block(a, 0, 0, n, n)), x = constant(b),
       defect = new_slope(list, row_range(b, 0, n));
  Dual z = __adlir_solution_of(list, r, UPPER, __adlir_product_of(list, flipped(q), x));
  __adlir_accumulate(list, defect, -1, flipped(slope_of(a)), x);
  __adlir_step_solve(list, flipped(r), LOWER, defect);
  Dual moved = __adlir_product_of(list, slope_of(a), z);
  __adlir_accumulate(list, defect, -1, flipped(q), moved);
  assign(list, b, WHOLE, moved);
  __adlir_step_product(list, b, WHOLE, 1, q, WHOLE, defect);
  if (varies(a))
    factor(list, a, scalars, q);
}

/* The solution's derivative does not go through the reflectors', which may not exist. */
void __adlir_least_squares_rule(List *list, Dual none, Dual a, Dual b,
                                const ptrdiff_t integers[3]) {
  if (!columns_of(a) || get(a.value, 0, 0) == 0) { /* For a matrix of zeros, the solution is 0. */
    __adlir_step_scale(list, b, WHOLE, 0);
    return;
  }
  Dual scalars = scalars_of(list, a);
  (integers[0] ? solve_wide : solve_tall)(list, a, scalars, thin_q(list, a, scalars), b);
}
