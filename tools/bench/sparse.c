/* Times a sparse Hessian against the gradient. Takes the number of inputs. */
#include <adlir.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

static double springs(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i + 1 < n; i++)
    sum += (x[i + 1] - x[i]) * (x[i + 1] - x[i]);
  return sum;
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec + (1e-9 * (double)now.tv_nsec);
}

int main(int count, char **arguments) {
  int n = count > 1 ? (int)strtol(arguments[1], NULL, 10) : 100000;
  double *x = n > 1 ? malloc(2 * sizeof *x * (size_t)n) : NULL;
  if (!x)
    return 1;
  for (int i = 0; i < n; i++)
    x[i] = sin(i);
  AdSparse h = {0};
  double gradient = INFINITY, hessian = INFINITY;
  for (int round = 0; round < 50; round++) {
    double start = seconds();
    ad_gradient(springs(ad_input(x, n), n), x + n);
    double middle = seconds();
    ad_sparse_hessian(springs(ad_input(x, n), n), &h);
    hessian = fmin(hessian, seconds() - middle);
    gradient = fmin(gradient, middle - start);
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  size_t entries = h.row_start[h.rows];
  printf("%zu entries in %.1fx a gradient's time, %ld MB at most\n", entries, hessian / gradient,
         usage.ru_maxrss >> 10);
  int right = entries == (3 * (size_t)n) - 2 && h.value[0] == 2 && h.value[1] == -2;
  ad_free_sparse(&h);
  free(x);
  return !right;
}
