/* The five operations that the routines of BLAS are made of, for matrices of `Real`. Each names its
 * rule, has fallback loops, and declares memory effects. Strides take care of layouts and
 * transposes, and a triangular or symmetric factor is always on the left. */
#include "models/library.h"
#include "runtime/blas/forms.h"

typedef struct {
  Real *at;
  ptrdiff_t rows, columns, down, across;
  int form;
} View;

void __adlir_product(MATRIX, MATRIX, MATRIX, MATRIX, int a_form, int c_form);
void __adlir_rescale(MATRIX, MATRIX, int form);
void __adlir_solve(MATRIX, MATRIX, int form);
void __adlir_transform(MATRIX, MATRIX, MATRIX, int form);
void __adlir_norm(MATRIX, MATRIX, int power);

#define DESCRIBED(v) (v).at, sizeof(Real), (v).rows, (v).columns, (v).down, (v).across
#define SCALAR(x) &(x), sizeof(Real), 1, 1, 1, 1
/* A struct would be passed through memory, which would outlast a call that is erased. */
#define STRIDED(v) (v).at, (v).down, (v).across
#define STRIDED_PARAMETERS(name) Real *name, ptrdiff_t name##_down, ptrdiff_t name##_across
#define AT(name, row, column) name[(row) * name##_down + (column) * name##_across]

/* A routine does not read what a factor of 0 would multiply, so that need not be finite. */
INLINE Real unless_unread(Real factor, Real x) {
  return DETACHED(factor) == 0 && !__builtin_isfinite(DETACHED(x)) ? 0 : x;
}

LOOPS(product)(Real alpha, STRIDED_PARAMETERS(a), STRIDED_PARAMETERS(b), STRIDED_PARAMETERS(c),
               ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t terms, int a_form, int c_form) {
  for (ptrdiff_t j = 0; j < columns; j++)
    for (ptrdiff_t i = first_row(c_form, j); i < end_row(c_form, j, rows); i++) {
      Real sum = 0;
      for (ptrdiff_t k = 0; k < terms; k++) {
        bool stored = i >= first_row(a_form, k) && i < end_row(a_form, k, rows);
        sum += AT(a, stored ? i : k, stored ? k : i) * AT(b, k, j);
      }
      AT(c, i, j) += alpha * unless_unread(alpha, sum);
    }
}

/* Where beta is 0, c need not have been set, and only a volatile read of it is sure to be sound. */
LOOPS(rescale)(Real beta, bool clears, STRIDED_PARAMETERS(c), ptrdiff_t rows, ptrdiff_t columns,
               int form) {
  for (ptrdiff_t j = 0; j < columns; j++)
    for (ptrdiff_t i = first_row(form, j); i < end_row(form, j, rows); i++) {
      Real old = clears ? 0 : *(volatile Real *)&AT(c, i, j);
      AT(c, i, j) = beta * unless_unread(beta, old);
    }
}

/* A product must use each row before it changes, and a solve after. x has been scaled by alpha. */
LOOPS(triangle)(Real alpha, STRIDED_PARAMETERS(a), STRIDED_PARAMETERS(x), ptrdiff_t rows,
                ptrdiff_t columns, int form, bool inverse) {
  int across = transposed_form(form) | UNIT;
  for (ptrdiff_t j = 0; j < columns; j++)
    for (ptrdiff_t step = 0; step < rows; step++) {
      ptrdiff_t i = inverse == (bool)(form & LOWER) ? step : rows - 1 - step;
      Real sum = 0, diagonal = form & UNIT ? 1 : AT(a, i, i);
      for (ptrdiff_t k = first_row(across, i); k < end_row(across, i, rows); k++)
        sum += AT(a, i, k) * AT(x, k, j);
      Real old = AT(x, i, j);
      AT(x, i, j) = unless_unread(alpha, inverse ? (old - sum) / diagonal : diagonal * old + sum);
    }
}

/* Squares are taken over the largest size, so that they neither overflow nor vanish. */
LOOPS(norm)(Real *result, const Real *x, ptrdiff_t down, ptrdiff_t rows, int power) {
  double scale = 0, sum = 0;
  for (ptrdiff_t i = 0; power == 2 && i < rows; i++)
    scale = __builtin_fmax(scale, __builtin_fabs(DETACHED(x[i * down])));
  bool squares = scale > 0 && scale < INFINITY;
  for (ptrdiff_t i = 0; i < rows; i++)
    sum += squares ? (x[i * down] / scale) * (x[i * down] / scale) : __builtin_fabs(x[i * down]);
  *result = (Real)(squares ? scale * __builtin_sqrt(sum) : sum);
}

INLINE View flipped(View v, bool flip) {
  return (View){v.at,
                flip ? v.columns : v.rows,
                flip ? v.rows : v.columns,
                flip ? v.across : v.down,
                flip ? v.down : v.across,
                flip ? transposed_form(v.form) : v.form};
}

INLINE ptrdiff_t reach(ptrdiff_t count, ptrdiff_t stride, int sign) {
  return count > 1 && sign * stride > 0 ? (count - 1) * stride : 0;
}

INLINE void use(View v, bool writes) {
  ptrdiff_t low = reach(v.rows, v.down, -1) + reach(v.columns, v.across, -1);
  ptrdiff_t high = reach(v.rows, v.down, 1) + reach(v.columns, v.across, 1);
  ptrdiff_t bytes = (v.rows && v.columns ? high - low + 1 : 0) * (ptrdiff_t)sizeof(Real);
  if (writes)
    __adlir_updates(v.at + low, bytes);
  else
    __adlir_reads(v.at + low, bytes);
}

INLINE bool is_surely_zero(Real x) { return __builtin_constant_p(x) && x >= 0 && x <= 0; }

/* c += alpha a b. If c is a triangle, b is the transpose of a. */
INLINE void product(View c, Real alpha, View a, View b) {
  Real factor = alpha;
  __adlir_product(SCALAR(factor), DESCRIBED(a), DESCRIBED(b), DESCRIBED(c), a.form, c.form);
  adlir_loops_product(alpha, STRIDED(a), STRIDED(b), STRIDED(c), c.rows, c.columns, a.columns,
                      a.form, c.form);
  use(a, false);
  use(b, false);
  use(c, true);
}

INLINE void rescale(View c, Real beta) {
  Real factor = beta;
  __adlir_rescale(SCALAR(factor), DESCRIBED(c), c.form);
  adlir_loops_rescale(beta, is_surely_zero(beta), STRIDED(c), c.rows, c.columns, c.form);
  use(c, true);
}

/* x becomes alpha a x. */
INLINE void transform(View x, Real alpha, View a) {
  Real factor = alpha;
  __adlir_transform(SCALAR(factor), DESCRIBED(a), DESCRIBED(x), a.form);
  adlir_loops_rescale(alpha, false, STRIDED(x), x.rows, x.columns, WHOLE);
  adlir_loops_triangle(alpha, STRIDED(a), STRIDED(x), x.rows, x.columns, a.form, false);
  use(a, false);
  use(x, true);
}

/* These two come after their routine, since their derivatives need its result. */
INLINE void solved(View x, Real alpha, View a) {
  __adlir_solve(DESCRIBED(a), DESCRIBED(x), a.form);
  adlir_loops_triangle(alpha, STRIDED(a), STRIDED(x), x.rows, x.columns, a.form, true);
  use(a, false);
}

INLINE Real measured(Real norm, View x, int power) {
  __adlir_norm(DESCRIBED(x), SCALAR(norm), power);
  adlir_loops_norm(&norm, x.at, x.down, x.rows, power);
  use(x, false);
  return norm;
}
