/* Dense solves by every entry of the matrix and the right-hand side, and a transform by every
 * input. */
#include "../../../test/Inputs/enzyme.h"
#include "compare.h"

#include <cblas.h>

#include <fftw3.h>
#include <lapacke.h>
#include <string.h>

enum { ORDER = 1000, AREA = ORDER * ORDER };

static inline double solved(const double *x, int symmetric) {
  double *a = malloc(AREA * sizeof *a), b[ORDER], sum = 0;
  int pivots[ORDER];
  memcpy(a, x, AREA * sizeof *a);
  memcpy(b, x + AREA, sizeof b);
  for (int i = 0; i < ORDER; i++)
    a[i * (ORDER + 1)] += ORDER;
  if (symmetric)
    LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', ORDER, 1, a, ORDER, b, ORDER);
  else
    LAPACKE_dgesv_work(LAPACK_COL_MAJOR, ORDER, 1, a, ORDER, pivots, b, ORDER);
  for (int i = 0; i < ORDER; i++)
    sum += b[i] * b[i];
  free(a);
  return sum;
}

static double by_lu(const double *x, int n) { return solved(x, 0) * n; }
static double by_cholesky(const double *x, int n) { return solved(x, 1) * n; }
GRADIENT(by_lu)
GRADIENT(by_cholesky)

static fftw_plan plan;
static double *modes, *seeds;

/* The transform and little else: the result is a few of the modes. */
static double spectrum(const double *x, double *out, int n) {
  fftw_execute_dft(plan, (fftw_complex *)x, (fftw_complex *)out);
  double sum = 0;
  for (int k = 0; k < n; k += 1024)
    sum += out[k] * out[k + 3];
  return sum;
}

static double by_fft(const double *x, int n) { return spectrum(x, modes, n); }

static void by_fft_gradient(const double *x, int n, double *gradient) {
  __enzyme_autodiff((void *)spectrum, x, gradient, modes, seeds, n);
}

static int compare_transform(const char *name, int length) {
  size_t reals = 2 * (size_t)length;
  modes = fftw_alloc_real(2 * reals);
  seeds = memset(modes + reals, 0, reals * sizeof *seeds);
  plan = fftw_plan_dft_1d(length, (fftw_complex *)seeds, (fftw_complex *)modes, FFTW_FORWARD,
                          FFTW_ESTIMATE);
  int wrong = compare((Case){name, by_fft, by_fft_gradient, 2 * length, 2.2});
  fftw_destroy_plan(plan);
  fftw_free(modes);
  return wrong;
}

int main(void) {
  openblas_set_num_threads(1);
  int wrong = compare_transform("FFT 2^16", 1 << 16);
  wrong |= compare((Case){"dposv 1000", by_cholesky, by_cholesky_gradient, AREA + ORDER, 1.5});
  wrong |= compare((Case){"dgesv 1000", by_lu, by_lu_gradient, AREA + ORDER, 1.5});
  return wrong | compare_transform("FFT 2^20", 1 << 20);
}
