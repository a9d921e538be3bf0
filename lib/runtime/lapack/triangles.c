/* LU, Cholesky, and their solves and inverses. Each step of an elimination works with finished
 * parts of the factors, so its derivative needs no value that the routine has not left behind. */
#include "steps.h"

#include <string.h>

#pragma clang diagnostic ignored "-Wunused-parameter" /* All rules have one signature. */

static const int *pivots_in(Dual bytes) { return (const int *)bytes.value.values; }

static bool is_zero_run(const char *bytes, size_t count) {
  return !count || (!*bytes && !memcmp(bytes, bytes + 1, count - 1));
}

/* Most programs use the solution alone, and then the factors have no adjoint. */
static bool has_zero_shadow(Dual a, int form) {
  AdMatrix m = a.shadow.down == 1 ? a.shadow : transposed(a.shadow);
  form = a.shadow.down == 1 ? form : transposed_form(form);
  for (ptrdiff_t j = 0; j < m.columns; j++) {
    ptrdiff_t first = first_row(form, j), count = end_row(form, j, m.rows) - first;
    if (!is_zero_run(element(m, first, j), (size_t)(count * m.size)))
      return false;
  }
  return true;
}

static bool has_zero_pivot(Dual a, ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; i++)
    if (get(a.value, i, i) == 0)
      return true;
  return false;
}

static void step_undefined(List *list, Dual x) {
  AdMatrix weight = __adlir_temporary(list, 1, 1, true, false).value;
  set(weight, 0, 0, NAN);
  weight.down = weight.across = 0;
  __adlir_step_weigh(list, x, weight);
}

/* Of the first `h` rows and columns, from the rest of a block. */
static void eliminate_block(List *list, Dual a, ptrdiff_t h) {
  ptrdiff_t m = rows_of(a) - h, n = columns_of(a) - h;
  Dual corner = block(a, 0, 0, h, h), right = block(a, 0, h, h, n), below = block(a, h, 0, m, h);
  if (h > 1) {
    __adlir_eliminate(list, corner);
    __adlir_step_solve(list, corner, LOWER | UNIT, right);
  }
  if (has_zero_pivot(a, 1))
    step_undefined(list, below);
  else
    __adlir_step_solve(list, flipped(corner), LOWER, flipped(below));
  __adlir_step_product(list, block(a, h, h, m, n), WHOLE, -1, below, WHOLE, right);
}

void __adlir_eliminate(List *list, Dual a) {
  while (rows_of(a) > 1 && columns_of(a)) {
    ptrdiff_t h = least(rows_of(a), columns_of(a)) / 2;
    h = !h || has_zero_pivot(a, h) ? 1 : h;
    eliminate_block(list, a, h);
    a = block(a, h, h, rows_of(a) - h, columns_of(a) - h);
  }
}

#define SINGULAR_FACTORS "a pivot of this matrix is 0, so its factors have no derivative"

void __adlir_lu_rule(List *list, Dual pivots, Dual none, Dual a, const ptrdiff_t integers[3]) {
  if (has_zero_shadow(a, WHOLE))
    return;
  list->doubt = SINGULAR_FACTORS;
  __adlir_step_pivot(list, a, pivots_in(pivots), 0, least(rows_of(a), columns_of(a)), false);
  __adlir_eliminate(list, a);
}

/* A band that is stored by columns, with its diagonal in that row, as the matrix that it stands
 * for.
 */
static Dual unfolded(Dual band, ptrdiff_t diagonal_row, ptrdiff_t rows) {
  Dual a = block(band, diagonal_row, 0, rows, columns_of(band));
  a.value.across = a.shadow.across = rows_of(band) - 1;
  return a;
}

/* The band's first rows are room for what pivoting fills in. Its pivots leave earlier columns
 * alone.
 */
void __adlir_band_lu_rule(List *list, Dual pivots, Dual none, Dual band,
                          const ptrdiff_t integers[3]) {
  ptrdiff_t m = integers[0], below = integers[1], above = below + integers[2], n = columns_of(band);
  list->doubt = SINGULAR_FACTORS;
  for (ptrdiff_t i = 0; i < below; i++)
    __adlir_step_scale(list, column_range(row_range(band, i, i + 1), least(above - i, n), n), WHOLE,
                       0);
  Dual copy = __adlir_copy_of(list, band, WHOLE), a = unfolded(copy, above, m);
  for (ptrdiff_t j = 0; j < least(m, n); j++) {
    ptrdiff_t width = least(above + 1, n - j);
    __adlir_step_pivot(list, block(a, 0, j, m, width), pivots_in(pivots) + j, j, 1, false);
    eliminate_block(list, block(a, j, j, least(below + 1, m - j), width), 1);
  }
  assign(list, band, WHOLE, copy);
}

static void factor_symmetric(List *list, Dual l);

static void eliminate_symmetric(List *list, Dual l, ptrdiff_t h) {
  ptrdiff_t rest = rows_of(l) - h;
  Dual corner = block(l, 0, 0, h, h), below = block(l, h, 0, rest, h);
  factor_symmetric(list, corner);
  __adlir_step_solve(list, corner, LOWER, flipped(below));
  __adlir_step_product(list, block(l, h, h, rest, rest), LOWER, -1, below, WHOLE, flipped(below));
}

static void factor_symmetric(List *list, Dual l) {
  ptrdiff_t h = rows_of(l) / 2;
  if (!h) {
    __adlir_step_scale(list, l, WHOLE, 0.5 / get(l.value, 0, 0));
    return;
  }
  eliminate_symmetric(list, l, h);
  factor_symmetric(list, block(l, h, h, rows_of(l) - h, rows_of(l) - h));
}

void __adlir_cholesky_rule(List *list, Dual none, Dual nothing, Dual l,
                           const ptrdiff_t integers[3]) {
  if (!has_zero_shadow(l, LOWER))
    factor_symmetric(list, l);
}

void __adlir_band_cholesky_rule(List *list, Dual none, Dual nothing, Dual band,
                                const ptrdiff_t integers[3]) {
  ptrdiff_t n = columns_of(band), width = rows_of(band);
  Dual copy = __adlir_copy_of(list, band, WHOLE);
  Dual l = integers[0] == LOWER ? unfolded(copy, 0, n) : flipped(unfolded(copy, width - 1, n));
  for (ptrdiff_t j = 0; j < n; j++)
    eliminate_symmetric(list, block(l, j, j, least(width, n - j), least(width, n - j)), 1);
  assign(list, band, WHOLE, copy);
}

/* x has become the solution of (first second) x = b. */
static void solve_twice(List *list, Dual first, int first_form, Dual second, int second_form,
                        Dual x) {
  Dual between = slope_of(x);
  if (varies(first)) {
    between.value = __adlir_copy_of(list, constant(x), WHOLE).value;
    __adlir_apply_triangle(between.value, second.value, second_form, false);
  }
  __adlir_step_solve(list, first, first_form, between);
  __adlir_step_solve(list, second, second_form, x);
}

/* A driver's shadow is still that of the matrix, and its derivative takes no cubic time. */
void __adlir_lu_solve_rule(List *list, Dual pivots, Dual a, Dual x, const ptrdiff_t integers[3]) {
  ptrdiff_t n = rows_of(a);
  if (integers[1]) {
    __adlir_step_product(list, x, WHOLE, -1, slope_of(a), WHOLE, constant(x));
    a = constant(a);
  }
  if (!integers[0]) {
    __adlir_step_pivot(list, x, pivots_in(pivots), 0, n, false);
    solve_twice(list, a, LOWER | UNIT, a, UPPER, x);
    return;
  }
  x.value = __adlir_copy_of(list, constant(x), WHOLE).value;
  __adlir_pivot_rows(x.value, pivots_in(pivots), 0, n, false);
  solve_twice(list, flipped(a), LOWER, flipped(a), UPPER | UNIT, x);
  __adlir_step_pivot(list, x, pivots_in(pivots), 0, n, true);
}

/* dx -= dA x, for a symmetric A, by columns of its triangle. The rule of BLAS would make it dense.
 */
static void subtract_symmetric(List *list, Dual l, Dual x) {
  ptrdiff_t n = rows_of(l), h = n / 2;
  if (n <= 32) {
    __adlir_step_product(list, x, WHOLE, -1, slope_of(l), LOWER | SYMMETRIC, constant(x));
    return;
  }
  Dual below = slope_of(block(l, h, 0, n - h, h)), top = row_range(x, 0, h),
       rest = row_range(x, h, n);
  subtract_symmetric(list, block(l, 0, 0, h, h), top);
  __adlir_step_product(list, rest, WHOLE, -1, below, WHOLE, constant(top));
  __adlir_step_product(list, top, WHOLE, -1, flipped(below), WHOLE, constant(rest));
  subtract_symmetric(list, block(l, h, h, n - h, n - h), rest);
}

void __adlir_cholesky_solve_rule(List *list, Dual none, Dual l, Dual x,
                                 const ptrdiff_t integers[3]) {
  if (integers[1]) {
    subtract_symmetric(list, l, x);
    l = constant(l);
  }
  solve_twice(list, l, LOWER, flipped(l), UPPER, x);
}

void __adlir_triangular_solve_rule(List *list, Dual none, Dual a, Dual x,
                                   const ptrdiff_t integers[3]) {
  __adlir_step_solve(list, a, (int)integers[0], x);
}

static Dual identity_like(List *list, Dual a) {
  return __adlir_identity(list, rows_of(a), rows_of(a));
}

/* A routine that finds its matrix singular leaves it as it is. */
void __adlir_lu_inverse_rule(List *list, Dual pivots, Dual none, Dual a,
                             const ptrdiff_t integers[3]) {
  if (has_zero_pivot(a, rows_of(a)))
    return;
  Dual x = identity_like(list, a);
  __adlir_pivot_rows(x.value, pivots_in(pivots), 0, rows_of(a), false);
  x = __adlir_solution_of(list, a, LOWER | UNIT, x);
  assign(list, a, WHOLE, __adlir_solution_of(list, a, UPPER, x));
}

void __adlir_cholesky_inverse_rule(List *list, Dual none, Dual nothing, Dual l,
                                   const ptrdiff_t integers[3]) {
  if (has_zero_pivot(l, rows_of(l)))
    return;
  Dual x = __adlir_solution_of(list, l, LOWER, identity_like(list, l));
  assign(list, l, LOWER, __adlir_solution_of(list, flipped(l), UPPER, x));
}

void __adlir_triangular_inverse_rule(List *list, Dual none, Dual nothing, Dual a,
                                     const ptrdiff_t integers[3]) {
  int form = (int)integers[0];
  if ((form & UNIT) || !has_zero_pivot(a, rows_of(a)))
    assign(list, a, form, __adlir_solution_of(list, a, form, identity_like(list, a)));
}
