/* Times the gradients of matmul.mlir against the two products of OpenBLAS that they stand for. */
#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { N = 512, AREA = N * N, ROUNDS = 60 };

typedef struct {
  double *allocated, *aligned;
  long offset, sizes[2], strides[2];
} Matrix;

void _mlir_ciface_of_tensors(Matrix gradients[2], Matrix *a, Matrix *b, Matrix *seed);
void _mlir_ciface_of_memrefs(Matrix *a, Matrix *da, Matrix *b, Matrix *db, Matrix *c, Matrix *dc);

static double arrays[8][AREA] __attribute__((aligned(64)));
enum { A, B, SEED, C, DA, DB, OWN_DA, OWN_DB };
#define MATRIX(at) (&(Matrix){arrays[at], arrays[at], 0, {N, N}, {N, 1}})

static double lap(double *start) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  double before = *start;
  *start = (double)now.tv_sec + (1e-9 * (double)now.tv_nsec);
  return *start - before;
}

static int agree(const double *da, const double *db) {
  double error = 0, size = 0;
  for (int i = 0; i < AREA; i++) {
    error += fabs(da[i] - arrays[DA][i]) + fabs(db[i] - arrays[DB][i]);
    size += fabs(arrays[DA][i]) + fabs(arrays[DB][i]);
  }
  return error < 1e-12 * size;
}

int main(void) {
  for (int i = 0; i < 3 * AREA; i++)
    arrays[i / AREA][i % AREA] = drand48() - 0.5;
  openblas_set_num_threads(1);
  double library = INFINITY, tensors = INFINITY, memrefs = INFINITY, start = 0;
  int right = 1;
  for (int round = 0; round < ROUNDS; round++) {
    Matrix gradients[2];
    memset(arrays[OWN_DA], 0, 2 * sizeof *arrays);
    lap(&start);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, N, N, N, 1, arrays[SEED], N, arrays[B], N,
                0, arrays[DA], N);
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, N, N, N, 1, arrays[A], N, arrays[SEED], N,
                0, arrays[DB], N);
    library = fmin(library, lap(&start));
    _mlir_ciface_of_tensors(gradients, MATRIX(A), MATRIX(B), MATRIX(SEED));
    tensors = fmin(tensors, lap(&start));
    _mlir_ciface_of_memrefs(MATRIX(A), MATRIX(OWN_DA), MATRIX(B), MATRIX(OWN_DB), MATRIX(C),
                            MATRIX(SEED));
    memrefs = fmin(memrefs, lap(&start));
    right &=
        agree(gradients[0].aligned, gradients[1].aligned) && agree(arrays[OWN_DA], arrays[OWN_DB]);
    free(gradients[0].allocated);
    free(gradients[1].allocated);
  }
  printf("linalg.matmul %d: two products of OpenBLAS (%s) take %.3g ms; the gradient %.2fx that on "
         "tensors, and %.2fx with the product on memrefs (target 1.5x)%s\n",
         N, openblas_get_corename(), 1e3 * library, tensors / library, memrefs / library,
         right ? "" : ", and is WRONG");
  return !right;
}
