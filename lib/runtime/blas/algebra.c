/* Calls BLAS by its Fortran names, which nearly every implementation has. Integers are passed in
 * 64 bits, which on a little-endian machine serves a library of either width. */
#include "algebra.h"

#include <stdint.h>
#include <string.h>

typedef const void *In;
#define BOTH(name, ...) void s##name##_(__VA_ARGS__), d##name##_(__VA_ARGS__)
BOTH(axpy, In, In, In, In, void *, In);
BOTH(scal, In, In, void *, In);
BOTH(ger, In, In, In, In, In, In, In, void *, In);
BOTH(gemv, In, In, In, In, In, In, In, In, In, void *, In, size_t);
BOTH(gemm, In, In, In, In, In, In, In, In, In, In, In, void *, In, size_t, size_t);
BOTH(trsv, In, In, In, In, In, In, void *, In, size_t, size_t, size_t);
BOTH(trmv, In, In, In, In, In, In, void *, In, size_t, size_t, size_t);
BOTH(trsm, In, In, In, In, In, In, In, In, In, void *, In, size_t, size_t, size_t, size_t);
BOTH(trmm, In, In, In, In, In, In, In, In, In, void *, In, size_t, size_t, size_t, size_t);
float sdot_(In, In, In, In, In);
double ddot_(In, In, In, In, In);

#define ROUTINE(name, m) ((m).size == sizeof(float) ? s##name##_ : d##name##_)
#define INTEGER(n) (&(int64_t){n})
#define REAL(x, m) ((m).size == sizeof(float) ? (In) & (float){(float)(x)} : (In) & (double){x})
/* BLAS takes the lowest address of a vector of negative stride. */
#define VECTOR(x) element(x, (x).down < 0 ? (x).rows - 1 : 0, 0), INTEGER((x).down)
#define STORED(m) stored(m).values, INTEGER(leading(stored(m)))

/* The matrix or its transpose, whichever is in Fortran's order. */
static AdMatrix stored(AdMatrix m) { return m.down == 1 ? m : transposed(m); }
static const char *transposition(AdMatrix m) { return m.down == 1 ? "N" : "T"; }
static ptrdiff_t leading(AdMatrix m) { return m.across > m.rows ? m.across : m.rows; }
static bool is_empty(AdMatrix m) { return m.rows <= 0 || m.columns <= 0; }

/* Libraries differ on a stride of 0. */
static void axpy(AdMatrix y, double alpha, AdMatrix x) {
  if (x.down && y.down && y.rows > 1)
    ROUTINE(axpy, y)(INTEGER(y.rows), REAL(alpha, y), VECTOR(x), VECTOR(y));
  else
    for (ptrdiff_t i = 0; i < y.rows; i++)
      add(y, i, 0, alpha * get(x, i, 0));
}

static double dot(AdMatrix x, AdMatrix y) {
  if (x.down && y.down && x.rows > 1)
    return x.size == sizeof(float) ? sdot_(INTEGER(x.rows), VECTOR(x), VECTOR(y))
                                   : ddot_(INTEGER(x.rows), VECTOR(x), VECTOR(y));
  double sum = 0;
  for (ptrdiff_t i = 0; i < x.rows; i++)
    sum += get(x, i, 0) * get(y, i, 0);
  return sum;
}

static void scal(AdMatrix x, double factor) {
  if (factor == 0 && x.down == 1)
    memset(x.values, 0, (size_t)(x.rows * x.size));
  else if (factor != 0 && x.down > 0)
    ROUTINE(scal, x)(INTEGER(x.rows), REAL(factor, x), VECTOR(x));
  else
    for (ptrdiff_t i = 0; i < x.rows; i++)
      set(x, i, 0, factor == 0 ? 0 : factor * get(x, i, 0));
}

static bool is_better_transposed(AdMatrix c) {
  return c.columns > 1 && (c.rows == 1 || c.down != 1);
}

void __adlir_add_product(AdMatrix c, double alpha, AdMatrix a, AdMatrix b) {
  if (is_empty(c) || is_empty(a) || alpha == 0)
    return;
  if (is_better_transposed(c))
    __adlir_add_product(transposed(c), alpha, transposed(b), transposed(a));
  else if (c.columns == 1 && a.columns == 1)
    axpy(c, alpha * get(b, 0, 0), a);
  else if (c.rows == 1)
    add(c, 0, 0, alpha * dot(transposed(a), b));
  else if (c.columns == 1)
    ROUTINE(gemv, c)(transposition(a), INTEGER(stored(a).rows), INTEGER(stored(a).columns),
                     REAL(alpha, c), STORED(a), VECTOR(b), REAL(1, c), VECTOR(c), 1);
  else if (a.columns == 1)
    ROUTINE(ger, c)(INTEGER(c.rows), INTEGER(c.columns), REAL(alpha, c), VECTOR(a),
                    VECTOR(transposed(b)), STORED(c));
  else
    ROUTINE(gemm, c)(transposition(a), transposition(b), INTEGER(c.rows), INTEGER(c.columns),
                     INTEGER(a.columns), REAL(alpha, c), STORED(a), STORED(b), REAL(1, c),
                     STORED(c), 1, 1);
}

static AdMatrix stored_column(AdMatrix m, int form, ptrdiff_t column) {
  ptrdiff_t first = first_row(form, column);
  return (AdMatrix){element(m, first, column), m.size, end_row(form, column, m.rows) - first, 1,
                    m.down};
}

void __adlir_scale(AdMatrix c, int form, double factor) {
  if (is_better_transposed(c))
    __adlir_scale(transposed(c), transposed_form(form), factor);
  else
    for (ptrdiff_t j = 0; j < c.columns && c.rows && factor != 1; j++)
      scal(stored_column(c, form, j), factor);
}

void __adlir_add_multiple(AdMatrix c, int form, double factor, AdMatrix a) {
  if (is_better_transposed(c))
    __adlir_add_multiple(transposed(c), transposed_form(form), factor, transposed(a));
  else
    for (ptrdiff_t j = 0; j < c.columns && factor != 0; j++)
      axpy(stored_column(c, form, j), factor, stored_column(a, form, j));
}

double __adlir_inner_product(AdMatrix a, int form, AdMatrix b) {
  if (is_better_transposed(a))
    return __adlir_inner_product(transposed(a), transposed_form(form), transposed(b));
  double sum = 0;
  for (ptrdiff_t j = 0; j < a.columns; j++)
    sum += dot(stored_column(a, form, j), stored_column(b, form, j));
  return sum;
}

bool __adlir_is_zero(AdMatrix m) {
  for (ptrdiff_t j = 0; j < m.columns; j++)
    for (ptrdiff_t i = 0; i < m.rows; i++)
      if (get(m, i, j) != 0)
        return false;
  return true;
}

/* Where x is stored by rows, its transpose is multiplied from the right. */
void __adlir_apply_triangle(AdMatrix x, AdMatrix a, int form, bool inverse) {
  if (__adlir_is_zero(x))
    return;
  const char *triangle = (a.down == 1 ? form : transposed_form(form)) & UPPER ? "U" : "L";
  const char *diagonal = form & UNIT ? "U" : "N";
  bool left = x.down == 1;
  if (x.columns == 1)
    (inverse ? ROUTINE(trsv, x) : ROUTINE(trmv, x))(triangle, transposition(a), diagonal,
                                                    INTEGER(x.rows), STORED(a), VECTOR(x), 1, 1, 1);
  else
    (inverse ? ROUTINE(trsm, x)
             : ROUTINE(trmm, x))(left ? "L" : "R", triangle, left == (a.down == 1) ? "N" : "T",
                                 diagonal, INTEGER(stored(x).rows), INTEGER(stored(x).columns),
                                 REAL(1, x), STORED(a), STORED(x), 1, 1, 1, 1);
}
