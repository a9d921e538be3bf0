/* Times the gradient of a matrix product, by both its factors, against the product. Takes the size.
 */
#include "../../../test/Inputs/enzyme.h"

#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void multiply(const double *a, const double *b, double *c, int n) {
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec + (1e-9 * (double)now.tv_nsec);
}

/* The relative error in the first row of da = seed b^T and of db = a^T seed, by plain sums. */
static double error_of(const double *a, const double *b, const double *seed, const double *da,
                       const double *db, size_t n) {
  double error = 0, size = 0;
  for (size_t j = 0; j < n; j++) {
    double by_a = 0, by_b = 0;
    for (size_t k = 0; k < n; k++) {
      by_a += seed[k] * b[j * n + k];
      by_b += a[k * n] * seed[k * n + j];
    }
    error += fabs(da[j] - by_a) + fabs(db[j] - by_b);
    size += fabs(by_a) + fabs(by_b);
  }
  return error / size;
}

int main(int count, char **arguments) {
  int n = count > 1 ? (int)strtol(arguments[1], NULL, 10) : 512;
  size_t area = (size_t)n * (size_t)n;
  double *a = n > 0 ? malloc(7 * area * sizeof *a) : NULL;
  if (!a)
    return 1;
  double *b = a + area, *seed = b + area, *c = seed + area;
  double *da = c + area, *db = da + area, *dc = db + area;
  for (size_t i = 0; i < 3 * area; i++)
    a[i] = drand48() - 0.5;
  openblas_set_num_threads(1);
  double primal = INFINITY, gradient = INFINITY;
  for (int round = 0; round < 60; round++) {
    memset(da, 0, 2 * area * sizeof *da);
    memcpy(dc, seed, area * sizeof *dc);
    double start = seconds();
    multiply(a, b, c, n);
    double middle = seconds();
    __enzyme_autodiff((void *)multiply, a, da, b, db, c, dc, n);
    gradient = fmin(gradient, seconds() - middle);
    primal = fmin(primal, middle - start);
  }
  int right = error_of(a, b, seed, da, db, (size_t)n) < 1e-12;
  printf("gemm %d: %.3g ms; its gradient takes %.2fx that (target 3.3x)%s\n", n, 1e3 * primal,
         gradient / primal, right ? "" : ", and is WRONG");
  free(a);
  return !right;
}
