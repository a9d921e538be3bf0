/* Fortran's BLAS. A routine gets fresh copies of its scalars, so that those reads need no
 * declaration, and lengths for four strings, of which it may take fewer. */
#define FORTRAN(Result, name, ...)                                                                 \
  Result FORTRAN_NAME(__adlir_native_, name)(__VA_ARGS__, size_t, size_t, size_t, size_t);         \
  MODEL_ATTRIBUTES Result FORTRAN_NAME(adlir_model_, name)(__VA_ARGS__)
#define RUN_FORTRAN(name, ...) FORTRAN_NAME(__adlir_native_, name)(__VA_ARGS__, 1, 1, 1, 1)
/* In 64 bits, for a library of either width. */
#define INT(p) ((int *)&(int64_t){*(p)})
#define CHAR(p) (&(char){*(p)})
#define REAL(p) (&(Real){*(p)})

INLINE bool is_letter(const char *given, char letter) { return (*given | ('a' - 'A')) == letter; }
INLINE int trans_of(const char *c) {
  return is_letter(c, 't') || is_letter(c, 'c') ? TRANSPOSED : AS_IT_IS;
}
INLINE int uplo_of(const char *c) { return is_letter(c, 'u') ? ABOVE : BELOW; }
INLINE int side_of(const char *c) { return is_letter(c, 'l') ? ON_LEFT : ON_RIGHT; }

INLINE View lettered(const char *side, const char *uplo, const char *trans, const char *diag,
                     Real *a, int m, int n, int lda) {
  return triangular(BY_COLUMNS, side_of(side), uplo_of(uplo), trans_of(trans),
                    is_letter(diag, 'u') ? UNIT_DIAGONAL : OWN_DIAGONAL, a, m, n, lda);
}

FORTRAN(Real, dot, int *n, Real *x, int *incx, Real *y, int *incy) {
  View left = vector(x, *n, *incx), right = vector(y, *n, *incy);
  return dot(RUN_FORTRAN(dot, INT(n), x, INT(incx), y, INT(incy)), left, right);
}

FORTRAN(Real, nrm2, int *n, Real *x, int *incx) {
  View v = vector(x, *n, *incx);
  return measured(RUN_FORTRAN(nrm2, INT(n), x, INT(incx)), v, 2);
}

FORTRAN(Real, asum, int *n, Real *x, int *incx) {
  View v = vector(x, *incx > 0 ? *n : 0, *incx);
  return measured(RUN_FORTRAN(asum, INT(n), x, INT(incx)), v, 1);
}

FORTRAN(void, axpy, int *n, Real *alpha, Real *x, int *incx, Real *y, int *incy) {
  axpy(*alpha, vector(x, *n, *incx), vector(y, *n, *incy));
  RUN_FORTRAN(axpy, INT(n), REAL(alpha), x, INT(incx), y, INT(incy));
}

FORTRAN(void, scal, int *n, Real *alpha, Real *x, int *incx) {
  scal(*n, *alpha, x, *incx);
  RUN_FORTRAN(scal, INT(n), REAL(alpha), x, INT(incx));
}

FORTRAN(void, copy, int *n, Real *x, int *incx, Real *y, int *incy) {
  copy(vector(x, *n, *incx), vector(y, *n, *incy));
  RUN_FORTRAN(copy, INT(n), x, INT(incx), y, INT(incy));
}

FORTRAN(void, swap, int *n, Real *x, int *incx, Real *y, int *incy) {
  swap(vector(x, *n, *incx), vector(y, *n, *incy));
}

FORTRAN(void, gemv, char *trans, int *m, int *n, Real *alpha, Real *a, int *lda, Real *x, int *incx,
        Real *beta, Real *y, int *incy) {
  gemv(BY_COLUMNS, trans_of(trans), *m, *n, *alpha, a, *lda, x, *incx, *beta, y, *incy);
  RUN_FORTRAN(gemv, CHAR(trans), INT(m), INT(n), REAL(alpha), a, INT(lda), x, INT(incx), REAL(beta),
              y, INT(incy));
}

FORTRAN(void, ger, int *m, int *n, Real *alpha, Real *x, int *incx, Real *y, int *incy, Real *a,
        int *lda) {
  ger(BY_COLUMNS, *m, *n, *alpha, x, *incx, y, *incy, a, *lda);
  RUN_FORTRAN(ger, INT(m), INT(n), REAL(alpha), x, INT(incx), y, INT(incy), a, INT(lda));
}

FORTRAN(void, symv, char *uplo, int *n, Real *alpha, Real *a, int *lda, Real *x, int *incx,
        Real *beta, Real *y, int *incy) {
  symv(BY_COLUMNS, uplo_of(uplo), *n, *alpha, a, *lda, x, *incx, *beta, y, *incy);
  RUN_FORTRAN(symv, CHAR(uplo), INT(n), REAL(alpha), a, INT(lda), x, INT(incx), REAL(beta), y,
              INT(incy));
}

FORTRAN(void, trmv, char *uplo, char *trans, char *diag, int *n, Real *a, int *lda, Real *x,
        int *incx) {
  transform(vector(x, *n, *incx), 1, lettered("L", uplo, trans, diag, a, *n, 1, *lda));
  RUN_FORTRAN(trmv, CHAR(uplo), CHAR(trans), CHAR(diag), INT(n), a, INT(lda), x, INT(incx));
}

FORTRAN(void, trsv, char *uplo, char *trans, char *diag, int *n, Real *a, int *lda, Real *x,
        int *incx) {
  View v = vector(x, *n, *incx), factor = lettered("L", uplo, trans, diag, a, *n, 1, *lda);
  use(v, true);
  RUN_FORTRAN(trsv, CHAR(uplo), CHAR(trans), CHAR(diag), INT(n), a, INT(lda), x, INT(incx));
  solved(v, 1, factor);
}

FORTRAN(void, gemm, char *of_a, char *of_b, int *m, int *n, int *k, Real *alpha, Real *a, int *lda,
        Real *b, int *ldb, Real *beta, Real *c, int *ldc) {
  gemm(BY_COLUMNS, trans_of(of_a), trans_of(of_b), *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c,
       *ldc);
  RUN_FORTRAN(gemm, CHAR(of_a), CHAR(of_b), INT(m), INT(n), INT(k), REAL(alpha), a, INT(lda), b,
              INT(ldb), REAL(beta), c, INT(ldc));
}

FORTRAN(void, symm, char *side, char *uplo, int *m, int *n, Real *alpha, Real *a, int *lda, Real *b,
        int *ldb, Real *beta, Real *c, int *ldc) {
  symm(BY_COLUMNS, side_of(side), uplo_of(uplo), *m, *n, *alpha, a, *lda, b, *ldb, *beta, c, *ldc);
  RUN_FORTRAN(symm, CHAR(side), CHAR(uplo), INT(m), INT(n), REAL(alpha), a, INT(lda), b, INT(ldb),
              REAL(beta), c, INT(ldc));
}

FORTRAN(void, syrk, char *uplo, char *trans, int *n, int *k, Real *alpha, Real *a, int *lda,
        Real *beta, Real *c, int *ldc) {
  syrk(BY_COLUMNS, uplo_of(uplo), trans_of(trans), *n, *k, *alpha, a, *lda, *beta, c, *ldc);
  RUN_FORTRAN(syrk, CHAR(uplo), CHAR(trans), INT(n), INT(k), REAL(alpha), a, INT(lda), REAL(beta),
              c, INT(ldc));
}

FORTRAN(void, trmm, char *side, char *uplo, char *trans, char *diag, int *m, int *n, Real *alpha,
        Real *a, int *lda, Real *b, int *ldb) {
  transform(beside(BY_COLUMNS, side_of(side), b, *m, *n, *ldb), *alpha,
            lettered(side, uplo, trans, diag, a, *m, *n, *lda));
  RUN_FORTRAN(trmm, CHAR(side), CHAR(uplo), CHAR(trans), CHAR(diag), INT(m), INT(n), REAL(alpha), a,
              INT(lda), b, INT(ldb));
}

FORTRAN(void, trsm, char *side, char *uplo, char *trans, char *diag, int *m, int *n, Real *alpha,
        Real *a, int *lda, Real *b, int *ldb) {
  View x = beside(BY_COLUMNS, side_of(side), b, *m, *n, *ldb);
  View factor = lettered(side, uplo, trans, diag, a, *m, *n, *lda);
  Real scale = *alpha;
  rescale(x, scale);
  RUN_FORTRAN(trsm, CHAR(side), CHAR(uplo), CHAR(trans), CHAR(diag), INT(m), INT(n), REAL(alpha), a,
              INT(lda), b, INT(ldb));
  solved(x, scale, factor);
}
