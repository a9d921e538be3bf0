/* The derivative of a routine of LAPACK's, written once for both modes.
 *
 * A rule lists linear steps on the shadows of matrices, whose coefficients are values. Forward mode
 * runs the list, and reverse mode the steps' transposes backwards. Values are computed as the list
 * is made, so one that a step uses must not change afterwards. */
#pragma once

#include "routines.h"
#include "runtime/blas/algebra.h"

#include <math.h>

/* Both have the shape. Either's `values` may be null: then it is not needed, or has no derivative.
 */
typedef struct {
  AdMatrix value, shadow;
} Dual;

typedef struct Step Step;
typedef struct {
  const char *position;
  const char *doubt; /* What to say if a derivative meets a place that has none. */
  ptrdiff_t size;
  bool reverse;
  Step *steps;
  void **blocks;
  size_t step_count, step_capacity, block_count, block_capacity;
} List;

typedef void Rule(List *list, Dual first, Dual second, Dual third, const ptrdiff_t integers[3]);
Rule __adlir_lu_rule, __adlir_band_lu_rule, __adlir_cholesky_rule, __adlir_band_cholesky_rule;
Rule __adlir_lu_solve_rule, __adlir_cholesky_solve_rule, __adlir_triangular_solve_rule;
Rule __adlir_lu_inverse_rule, __adlir_cholesky_inverse_rule, __adlir_triangular_inverse_rule;
Rule __adlir_qr_rule, __adlir_form_q_rule, __adlir_apply_q_rule, __adlir_least_squares_rule;
Rule __adlir_pseudo_solve_rule, __adlir_eigen_rule, __adlir_singular_rule;

/* The steps. These change no value. */

/* dc += alpha d(a b). If c is a triangle, b is the transpose of a. */
void __adlir_step_product(List *list, Dual c, int c_form, double alpha, Dual a, int a_form, Dual b);
/* x has become a^-1 x. It needs values only if `a` varies. */
void __adlir_step_solve(List *list, Dual a, int form, Dual x);
void __adlir_step_add(List *list, Dual c, int form, double alpha, Dual a);
void __adlir_step_scale(List *list, Dual c, int form, double factor);
/* Multiplies each element by its weight. One that is NaN clears it, and is a doubt unless it is 0.
 */
void __adlir_step_weigh(List *list, Dual c, AdMatrix weights);
/* A doubt, unless the elements of a vector are equal wherever `gaps` has a NaN for the pair. */
void __adlir_step_alike(List *list, Dual vector, AdMatrix gaps);
/* Exchanges row first + i with row pivots[i], counted from 1, for `count` values of i. */
void __adlir_step_pivot(List *list, Dual x, const int *pivots, ptrdiff_t first, ptrdiff_t count,
                        bool backwards);
void __adlir_pivot_rows(AdMatrix x, const int *pivots, ptrdiff_t first, ptrdiff_t count,
                        bool backwards);
void __adlir_warn(const List *list, const char *text);

/* New matrices, which last as long as the list. These compute values where the operands have them.
 */

Dual __adlir_temporary(List *list, ptrdiff_t rows, ptrdiff_t columns, bool valued, bool varies);
/* Dense, with a unit diagonal and a mirror image as the form says. A lower form may be tall. */
Dual __adlir_copy_of(List *list, Dual a, int form);
Dual __adlir_product_of(List *list, Dual a, Dual b);
Dual __adlir_solution_of(List *list, Dual a, int form, Dual b);
/* c += alpha a b, for a c that is new. */
void __adlir_accumulate(List *list, Dual c, double alpha, Dual a, Dual b);
Dual __adlir_identity(List *list, ptrdiff_t rows, ptrdiff_t columns);
/* The steps of elimination without pivots, from the matrix to the factors that `a` holds. */
void __adlir_eliminate(List *list, Dual a);

static inline ptrdiff_t rows_of(Dual a) { return a.value.rows; }
static inline ptrdiff_t columns_of(Dual a) { return a.value.columns; }
static inline ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
static inline bool varies(Dual a) { return a.shadow.values; }
static inline Dual flipped(Dual a) { return (Dual){transposed(a.value), transposed(a.shadow)}; }

static inline Dual constant(Dual a) {
  a.shadow.values = NULL;
  return a;
}

static inline Dual slope_of(Dual a) {
  a.value.values = NULL;
  return a;
}

static inline AdMatrix part_of(AdMatrix m, ptrdiff_t row, ptrdiff_t column, ptrdiff_t rows,
                               ptrdiff_t columns) {
  return (AdMatrix){
      m.values ? element(m, row, column) : NULL, m.size, rows, columns, m.down, m.across};
}

static inline Dual block(Dual a, ptrdiff_t row, ptrdiff_t column, ptrdiff_t rows,
                         ptrdiff_t columns) {
  return (Dual){part_of(a.value, row, column, rows, columns),
                part_of(a.shadow, row, column, rows, columns)};
}

static inline Dual row_range(Dual a, ptrdiff_t first, ptrdiff_t end) {
  return block(a, first, 0, end - first, columns_of(a));
}

static inline Dual column_range(Dual a, ptrdiff_t first, ptrdiff_t end) {
  return block(a, 0, first, rows_of(a), end - first);
}

static inline Dual diagonal(Dual a) {
  Dual d = block(a, 0, 0, least(rows_of(a), columns_of(a)), 1);
  d.value.down += a.value.across;
  d.shadow.down += a.shadow.across;
  return d;
}

/* dc = da, where the form stores. */
static inline void assign(List *list, Dual c, int form, Dual a) {
  __adlir_step_scale(list, c, form, 0);
  __adlir_step_add(list, c, form, 1, a);
}
