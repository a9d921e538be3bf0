/* Models of BLAS under its C and Fortran names, for one precision: the file that includes this
 * defines `Real`, and how C_NAME and FORTRAN_NAME spell a routine after a prefix. */
#include "operations.h"

/* CBLAS's numbers, into which Fortran's letters are turned. */
enum { BY_ROWS = 101, BY_COLUMNS, AS_IT_IS = 111, TRANSPOSED, CONJUGATED };
enum { ABOVE = 121, BELOW, OWN_DIAGONAL = 131, UNIT_DIAGONAL, ON_LEFT = 141, ON_RIGHT };

INLINE ptrdiff_t extent(int n) { return n > 0 ? n : 0; }

INLINE View vector(Real *x, int n, int stride) {
  return (View){x - reach(n, stride, -1), extent(n), 1, stride, 1, WHOLE};
}

/* It has this many rows and columns after the transposition. */
INLINE View matrix(int layout, int transposition, Real *a, int rows, int columns, int leading) {
  bool by_rows =
      (layout == BY_ROWS) != (transposition == TRANSPOSED || transposition == CONJUGATED);
  return (View){a,    extent(rows), extent(columns), by_rows ? leading : 1, by_rows ? 1 : leading,
                WHOLE};
}

INLINE View square(int layout, int triangle, int form, Real *a, int n, int leading) {
  View v = matrix(layout, AS_IT_IS, a, n, n, leading);
  v.form = form | (triangle == ABOVE ? UPPER : LOWER);
  return v;
}

/* The factor that multiplies the transpose from the left, if this one is on the right. */
INLINE View triangular(int layout, int side, int triangle, int transposition, int diagonal, Real *a,
                       int m, int n, int leading) {
  View v = square(layout, triangle, diagonal == UNIT_DIAGONAL ? UNIT : 0, a,
                  side == ON_LEFT ? m : n, leading);
  return flipped(v,
                 (transposition == TRANSPOSED || transposition == CONJUGATED) != (side != ON_LEFT));
}

INLINE View beside(int layout, int side, Real *b, int m, int n, int leading) {
  return flipped(matrix(layout, AS_IT_IS, b, m, n, leading), side != ON_LEFT);
}

INLINE Real dot(Real result, View x, View y) {
  product(vector(&result, 1, 1), 1, flipped(x, true), y);
  return result;
}

INLINE void axpy(Real alpha, View x, View y) { product(y, alpha, x, vector(&(Real){1}, 1, 1)); }

INLINE void scal(int n, Real alpha, Real *x, int stride) {
  rescale(vector(x, stride > 0 ? n : 0, stride), alpha);
}

/* Only the last element stays in a target that has no stride, and a self-copy is a no-op. */
INLINE void copy(View x, View y) {
  ptrdiff_t skipped = x.at == y.at && x.down == y.down ? x.rows
                      : y.down || !y.rows              ? 0
                                                       : y.rows - 1;
  x.at += skipped * x.down;
  x.rows = y.rows -= skipped;
  rescale(y, 0);
  axpy(1, x, y);
}

INLINE void swap(View x, View y) {
  for (ptrdiff_t i = 0; i < x.rows; i++) {
    Real other = y.at[i * y.down];
    y.at[i * y.down] = x.at[i * x.down];
    x.at[i * x.down] = other;
  }
}

INLINE void update(View c, Real beta, Real alpha, View a, View b) {
  rescale(c, beta);
  product(c, alpha, a, b);
}

/* Unlike gemm, it leaves y alone if there is nothing to sum. */
INLINE void gemv(int layout, int transposition, int m, int n, Real alpha, Real *a, int lda, Real *x,
                 int incx, Real beta, Real *y, int incy) {
  bool flip = transposition == TRANSPOSED || transposition == CONJUGATED;
  int terms = flip ? m : n, rows = terms <= 0 ? 0 : flip ? n : m;
  update(vector(y, rows, incy), beta, alpha, matrix(layout, transposition, a, rows, terms, lda),
         vector(x, terms, incx));
}

INLINE void ger(int layout, int m, int n, Real alpha, Real *x, int incx, Real *y, int incy, Real *a,
                int lda) {
  product(matrix(layout, AS_IT_IS, a, m, n, lda), alpha, vector(x, m, incx),
          flipped(vector(y, n, incy), true));
}

INLINE void symv(int layout, int triangle, int n, Real alpha, Real *a, int lda, Real *x, int incx,
                 Real beta, Real *y, int incy) {
  update(vector(y, n, incy), beta, alpha, square(layout, triangle, SYMMETRIC, a, n, lda),
         vector(x, n, incx));
}

INLINE void gemm(int layout, int of_a, int of_b, int m, int n, int k, Real alpha, Real *a, int lda,
                 Real *b, int ldb, Real beta, Real *c, int ldc) {
  update(matrix(layout, AS_IT_IS, c, m, n, ldc), beta, alpha, matrix(layout, of_a, a, m, k, lda),
         matrix(layout, of_b, b, k, n, ldb));
}

INLINE void symm(int layout, int side, int triangle, int m, int n, Real alpha, Real *a, int lda,
                 Real *b, int ldb, Real beta, Real *c, int ldc) {
  update(beside(layout, side, c, m, n, ldc), beta, alpha,
         square(layout, triangle, SYMMETRIC, a, side == ON_LEFT ? m : n, lda),
         beside(layout, side, b, m, n, ldb));
}

INLINE void syrk(int layout, int triangle, int transposition, int n, int k, Real alpha, Real *a,
                 int lda, Real beta, Real *c, int ldc) {
  View factor = matrix(layout, transposition, a, n, k, lda);
  update(square(layout, triangle, 0, c, n, ldc), beta, alpha, factor, flipped(factor, true));
}

#include "c_names.h"
#include "fortran_names.h"
