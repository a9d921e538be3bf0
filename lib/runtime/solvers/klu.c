/* Sparse factors, from SuiteSparse's KLU. It needs no BLAS, and only a program that takes this file
 * from the archive links it. Its interface is declared here, so that Adlir builds without it. */
#include "system.h"

#pragma comment(lib, "klu")

/* Only the library looks inside. It has 160 bytes or so. */
typedef struct {
  double room[64];
} Common;

long klu_l_defaults(Common *common);
void *klu_l_analyze(long n, size_t *starts, size_t *indices, Common *common);
void *klu_l_factor(size_t *starts, size_t *indices, double *values, void *symbolic, Common *common);
long klu_l_solve(void *symbolic, void *numeric, long leading, long count, double *x,
                 Common *common);
long klu_l_tsolve(void *symbolic, void *numeric, long leading, long count, double *x,
                  Common *common);
long klu_l_free_symbolic(void **symbolic, Common *common);
long klu_l_free_numeric(void **numeric, Common *common);

typedef struct {
  AdFactors base;
  long n;
  void *symbolic, *numeric;
  Common common;
} Sparse;

/* KLU takes compressed columns, so it has factored the transpose. */
static void solve(AdFactors *factors, bool transposed, double *x) {
  Sparse *f = (Sparse *)factors;
  (transposed ? klu_l_solve : klu_l_tsolve)(f->symbolic, f->numeric, f->n, 1, x, &f->common);
}

static void destroy(AdFactors *factors) {
  Sparse *f = (Sparse *)factors;
  klu_l_free_numeric(&f->numeric, &f->common);
  klu_l_free_symbolic(&f->symbolic, &f->common);
  free(f);
}

AdFactors *__adlir_sparse_factors(const AdSparse *matrix) {
  Sparse *f = allocate(1, sizeof *f);
  *f = (Sparse){{solve, destroy}, (long)matrix->rows};
  klu_l_defaults(&f->common);
  f->symbolic = checked(klu_l_analyze(f->n, matrix->row_start, matrix->column, &f->common));
  f->numeric =
      klu_l_factor(matrix->row_start, matrix->column, matrix->value, f->symbolic, &f->common);
  if (f->numeric)
    return &f->base;
  destroy(&f->base);
  return NULL;
}
