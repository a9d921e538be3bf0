// Every routine, in every layout, transpose, side, triangle, diagonal and stride, with all operands
// and scalars active. The references are differences of the library's own results.
// RUN: ad-cc -O1 -I%inputs %s -lopenblas -lm -o %t && %t
// RUN: ad-cc -O0 -I%inputs -DFORTRAN %s -lopenblas -lm -o %t && %t
// RUN: ad-cc -O0 -I%inputs -DSINGLE %s -lopenblas -lm -o %t && %t
// RUN: ad-cc -O0 -I%inputs -DSINGLE -DFORTRAN %s -lopenblas -lm -o %t && %t
#include "verify.h"

#include <adlir.h>
#include <cblas.h>
#include <f77blas.h>

#ifdef SINGLE
typedef float Real;
#define C(name) cblas_s##name
#define F(name) s##name##_
static const double step = 2e-2, tolerance = 2e-3;
#else
typedef double Real;
#define C(name) cblas_d##name
#define F(name) d##name##_
static const double step = 1e-4, tolerance = 1e-8;
#endif

// clang-format off
#define ROUTINES(X) \
  X(dot) X(nrm2) X(asum) X(axpy) X(scal) X(copy) X(swap) X(gemv) X(ger) X(symv) X(trmv) X(trsv) \
  X(gemm) X(symm) X(syrk) X(trmm) X(trsm)
// clang-format on
#define NUMBER(name) is_##name,
#define NAME(name) #name,
enum { ROUTINES(NUMBER) ROUTINE_COUNT };
static const char *const names[] = {ROUTINES(NAME)};

enum { LDA = 5, ROOM = 24, COUNT = 3 * ROOM + 2 };

typedef struct {
  int routine, m, n, k, incx, incy, ldb, ldc;
  int by_rows, trans, other_trans, right, lower, unit;
} Case;

#ifdef FORTRAN
#define BOTH(name, c_arguments, fortran_arguments) F(name) fortran_arguments
#else
#define BOTH(name, c_arguments, fortran_arguments) C(name) c_arguments
#endif

static Real run(Case c, Real alpha, Real beta, Real *a, Real *x, Real *y) {
  int m = c.m, n = c.n, k = c.k, incx = c.incx, incy = c.incy, lda = LDA, ldb = c.ldb, ldc = c.ldc;
#ifdef FORTRAN
  char trans = c.trans ? 'c' : 'N', other = c.other_trans ? 'T' : 'n', side = c.right ? 'R' : 'l';
  char uplo = c.lower ? 'L' : 'u', diag = c.unit ? 'U' : 'N';
#else
  int layout = c.by_rows ? CblasRowMajor : CblasColMajor, side = c.right ? CblasRight : CblasLeft;
  int trans = c.trans ? CblasConjTrans : CblasNoTrans, uplo = c.lower ? CblasLower : CblasUpper;
  int other = c.other_trans ? CblasTrans : CblasNoTrans, diag = c.unit ? CblasUnit : CblasNonUnit;
#endif
#define CASE(name, c_arguments, fortran_arguments)                                                 \
  case is_##name:                                                                                  \
    BOTH(name, c_arguments, fortran_arguments);                                                    \
    return 0
  switch (c.routine) {
    CASE(axpy, (n, alpha, x, incx, y, incy), (&n, &alpha, x, &incx, y, &incy));
    CASE(scal, (n, alpha, x, incx), (&n, &alpha, x, &incx));
    CASE(copy, (n, x, incx, y, incy), (&n, x, &incx, y, &incy));
    CASE(swap, (n, x, incx, y, incy), (&n, x, &incx, y, &incy));
    CASE(gemv, (layout, trans, m, n, alpha, a, lda, x, incx, beta, y, incy),
         (&trans, &m, &n, &alpha, a, &lda, x, &incx, &beta, y, &incy));
    CASE(ger, (layout, m, n, alpha, x, incx, y, incy, a, lda),
         (&m, &n, &alpha, x, &incx, y, &incy, a, &lda));
    CASE(symv, (layout, uplo, n, alpha, a, lda, x, incx, beta, y, incy),
         (&uplo, &n, &alpha, a, &lda, x, &incx, &beta, y, &incy));
    CASE(trmv, (layout, uplo, trans, diag, n, a, lda, x, incx),
         (&uplo, &trans, &diag, &n, a, &lda, x, &incx));
    CASE(trsv, (layout, uplo, trans, diag, n, a, lda, x, incx),
         (&uplo, &trans, &diag, &n, a, &lda, x, &incx));
    CASE(gemm, (layout, trans, other, m, n, k, alpha, a, lda, x, ldb, beta, y, ldc),
         (&trans, &other, &m, &n, &k, &alpha, a, &lda, x, &ldb, &beta, y, &ldc));
    CASE(symm, (layout, side, uplo, m, n, alpha, a, lda, x, ldb, beta, y, ldc),
         (&side, &uplo, &m, &n, &alpha, a, &lda, x, &ldb, &beta, y, &ldc));
    CASE(syrk, (layout, uplo, trans, n, k, alpha, a, lda, beta, y, ldc),
         (&uplo, &trans, &n, &k, &alpha, a, &lda, &beta, y, &ldc));
    CASE(trmm, (layout, side, uplo, trans, diag, m, n, alpha, a, lda, x, ldb),
         (&side, &uplo, &trans, &diag, &m, &n, &alpha, a, &lda, x, &ldb));
    CASE(trsm, (layout, side, uplo, trans, diag, m, n, alpha, a, lda, x, ldb),
         (&side, &uplo, &trans, &diag, &m, &n, &alpha, a, &lda, x, &ldb));
  case is_dot:
    return BOTH(dot, (n, x, incx, y, incy), (&n, x, &incx, y, &incy));
  case is_nrm2:
    return BOTH(nrm2, (n, x, abs(incx)), (&n, x, &(int){abs(incx)}));
  default:
    return BOTH(asum, (n, x, incx), (&n, x, &incx));
  }
}

/* It overwrites the operands, so that the derivative has to have kept them. */
static double objective(const double *inputs, const Case *c) {
  Real work[COUNT];
  for (int i = 0; i < COUNT; i++)
    work[i] = (Real)inputs[i];
  double sum = run(*c, work[COUNT - 2], work[COUNT - 1], work, work + ROOM, work + 2 * ROOM);
  sum *= 1 + sum / 8;
  for (int i = 0; i < COUNT; i++) {
    sum += work[i] * (0.3 + 0.1 * (i % 7) + 0.05 * work[i]);
    work[i] = NAN;
  }
  return sum;
}

static double difference(double *x, const Case *c, int at, double by) {
  double centre = x[at];
  x[at] = centre + by;
  double above = objective(x, c);
  x[at] = centre - by;
  double below = objective(x, c);
  x[at] = centre;
  return (above - below) / (2 * by);
}

static void gradient_at(const double *x, const double *direction, double by, const Case *c,
                        double *gradient) {
  double moved[COUNT];
  for (int i = 0; i < COUNT; i++)
    moved[i] = x[i] + by * direction[i];
  ad_gradient(objective(ad_input(moved, COUNT), c), gradient);
}

#if !defined(SINGLE) && !defined(FORTRAN)
/* Higher orders take the plain loops. */
static void check_curvature(const double *x, const double *direction, const Case *c) {
  double product[COUNT], above[COUNT], below[COUNT];
  ad_hvp(objective(ad_input(x, COUNT), c), direction, product);
  gradient_at(x, direction, 1e-6, c, above);
  gradient_at(x, direction, -1e-6, c, below);
  for (int i = 0; i < COUNT; i++)
    expect_near("second order", product[i], (above[i] - below[i]) / 2e-6, 1e-6);
}
#else
#define check_curvature(...)
#endif

static void check(const Case *c) {
  double x[COUNT], direction[COUNT], gradient[COUNT], slope = 0, size = 0, tangent;
  for (int i = 0; i < COUNT; i++) {
    x[i] = (i < ROOM && i % (LDA + 1) == 0 ? 1.5 : drand48() < 0.5 ? 0.2 : -0.8) + 0.6 * drand48();
    direction[i] = drand48() - 0.5;
  }
  gradient_at(x, direction, 0, c, gradient);
  ad_jvp(objective(ad_input(x, COUNT), c), direction, &tangent);
  for (int i = 0; i < COUNT; i++)
    size = fmax(size, fabs(gradient[i]));
  for (int i = 0; i < COUNT; i++) {
    double wanted = (4 * difference(x, c, i, step) - difference(x, c, i, 2 * step)) / 3;
    expect_near("reverse", gradient[i], wanted, tolerance * size);
    slope += wanted * direction[i];
  }
  expect_near("forward", tangent, slope, 4 * tolerance * size);
  check_curvature(x, direction, c);
}

int main(void) {
  static const int sizes[][3] = {{3, 4, 2}, {1, 3, 4}, {4, 1, 3}, {2, 3, 1},
                                 {1, 1, 2}, {3, 2, 0}, {0, 2, 2}, {2, 0, 3}};
  static const int strides[] = {1, 2, -1, -3};
  for (int routine = 0; routine < ROUTINE_COUNT; routine++)
    for (int size = 0; size < 8; size++)
      for (int bits = 0; bits < 64; bits++) {
        const int *s = sizes[size];
        int turn = bits + size, stays = routine <= is_copy && bits >> 4 == 3;
        Case c = {routine,
                  s[0],
                  s[1],
                  s[2],
                  strides[turn % 4],
                  strides[turn / 4 % 4],
                  4 + turn % 2,
                  4 + turn / 3 % 2,
                  bits >> 5 & 1,
                  bits >> 4 & 1,
                  bits >> 3 & 1,
                  bits >> 2 & 1,
                  bits >> 1 & 1,
                  bits & 1};
        if (stays && (routine == is_dot || routine == is_axpy || routine == is_copy))
          *(bits & 1 ? &c.incx : &c.incy) = 0;
        check(&c);
        if (failures)
          return printf("in %s, size %d, case %d\n", names[routine], size, bits);
      }
}
