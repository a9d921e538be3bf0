/* CBLAS. */
#define CBLAS(Result, name, ...)                                                                   \
  Result C_NAME(__adlir_native_, name)(__VA_ARGS__);                                               \
  MODEL_ATTRIBUTES Result C_NAME(adlir_model_, name)(__VA_ARGS__)
#define RUN_C(name, ...) C_NAME(__adlir_native_, name)(__VA_ARGS__)

CBLAS(Real, dot, int n, Real *x, int incx, Real *y, int incy) {
  return dot(RUN_C(dot, n, x, incx, y, incy), vector(x, n, incx), vector(y, n, incy));
}

CBLAS(Real, nrm2, int n, Real *x, int incx) {
  return measured(RUN_C(nrm2, n, x, incx), vector(x, n, incx), 2);
}

CBLAS(Real, asum, int n, Real *x, int incx) {
  return measured(RUN_C(asum, n, x, incx), vector(x, incx > 0 ? n : 0, incx), 1);
}

CBLAS(void, axpy, int n, Real alpha, Real *x, int incx, Real *y, int incy) {
  axpy(alpha, vector(x, n, incx), vector(y, n, incy));
  RUN_C(axpy, n, alpha, x, incx, y, incy);
}

CBLAS(void, scal, int n, Real alpha, Real *x, int incx) {
  scal(n, alpha, x, incx);
  RUN_C(scal, n, alpha, x, incx);
}

CBLAS(void, copy, int n, Real *x, int incx, Real *y, int incy) {
  copy(vector(x, n, incx), vector(y, n, incy));
  RUN_C(copy, n, x, incx, y, incy);
}

CBLAS(void, swap, int n, Real *x, int incx, Real *y, int incy) {
  swap(vector(x, n, incx), vector(y, n, incy));
}

CBLAS(void, gemv, int layout, int trans, int m, int n, Real alpha, Real *a, int lda, Real *x,
      int incx, Real beta, Real *y, int incy) {
  gemv(layout, trans, m, n, alpha, a, lda, x, incx, beta, y, incy);
  RUN_C(gemv, layout, trans, m, n, alpha, a, lda, x, incx, beta, y, incy);
}

CBLAS(void, ger, int layout, int m, int n, Real alpha, Real *x, int incx, Real *y, int incy,
      Real *a, int lda) {
  ger(layout, m, n, alpha, x, incx, y, incy, a, lda);
  RUN_C(ger, layout, m, n, alpha, x, incx, y, incy, a, lda);
}

CBLAS(void, symv, int layout, int uplo, int n, Real alpha, Real *a, int lda, Real *x, int incx,
      Real beta, Real *y, int incy) {
  symv(layout, uplo, n, alpha, a, lda, x, incx, beta, y, incy);
  RUN_C(symv, layout, uplo, n, alpha, a, lda, x, incx, beta, y, incy);
}

CBLAS(void, trmv, int layout, int uplo, int trans, int diag, int n, Real *a, int lda, Real *x,
      int incx) {
  transform(vector(x, n, incx), 1, triangular(layout, ON_LEFT, uplo, trans, diag, a, n, 1, lda));
  RUN_C(trmv, layout, uplo, trans, diag, n, a, lda, x, incx);
}

CBLAS(void, trsv, int layout, int uplo, int trans, int diag, int n, Real *a, int lda, Real *x,
      int incx) {
  use(vector(x, n, incx), true);
  RUN_C(trsv, layout, uplo, trans, diag, n, a, lda, x, incx);
  solved(vector(x, n, incx), 1, triangular(layout, ON_LEFT, uplo, trans, diag, a, n, 1, lda));
}

CBLAS(void, gemm, int layout, int of_a, int of_b, int m, int n, int k, Real alpha, Real *a, int lda,
      Real *b, int ldb, Real beta, Real *c, int ldc) {
  gemm(layout, of_a, of_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
  RUN_C(gemm, layout, of_a, of_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

CBLAS(void, symm, int layout, int side, int uplo, int m, int n, Real alpha, Real *a, int lda,
      Real *b, int ldb, Real beta, Real *c, int ldc) {
  symm(layout, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc);
  RUN_C(symm, layout, side, uplo, m, n, alpha, a, lda, b, ldb, beta, c, ldc);
}

CBLAS(void, syrk, int layout, int uplo, int trans, int n, int k, Real alpha, Real *a, int lda,
      Real beta, Real *c, int ldc) {
  syrk(layout, uplo, trans, n, k, alpha, a, lda, beta, c, ldc);
  RUN_C(syrk, layout, uplo, trans, n, k, alpha, a, lda, beta, c, ldc);
}

CBLAS(void, trmm, int layout, int side, int uplo, int trans, int diag, int m, int n, Real alpha,
      Real *a, int lda, Real *b, int ldb) {
  transform(beside(layout, side, b, m, n, ldb), alpha,
            triangular(layout, side, uplo, trans, diag, a, m, n, lda));
  RUN_C(trmm, layout, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb);
}

CBLAS(void, trsm, int layout, int side, int uplo, int trans, int diag, int m, int n, Real alpha,
      Real *a, int lda, Real *b, int ldb) {
  View x = beside(layout, side, b, m, n, ldb);
  rescale(x, alpha);
  RUN_C(trsm, layout, side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb);
  solved(x, alpha, triangular(layout, side, uplo, trans, diag, a, m, n, lda));
}
