// A recursion that fits its stack has derivatives, in a thread too, and an array that grows by one
// element at a time takes memory in proportion.
// UNSUPPORTED: sanitizers
// RUN: ad-cc -O0 -I%inputs %s -lm -o %t && (ulimit -s 8192 -v 800000 && %t)
// RUN: ad-cc -O2 -I%inputs %s -lm -o %t && (ulimit -s 8192 -v 800000 && %t)
#include "verify.h"

#include <adlir.h>
#include <pthread.h>

enum { DEPTH = 100000, LENGTH = 30000 };

NOINLINE static double descend(const double *x, long n);
NOINLINE static double bounce(const double *x, long n) { return sin(descend(x, n) * x[1]); }
NOINLINE static double descend(const double *x, long n) {
  return n ? (n % 2 ? bounce(x, n - 1) : cos(descend(x, n - 1)) * x[0]) + 0.1 : x[0];
}

static void *check_recursion(void *unused) {
  double x[] = {0.5, 0.9}, gradient[2], hessian[4], sides[3];
  for (int i = 0; i < 3; i++)
    sides[i] = descend((double[]){x[0], x[1] + 1e-4 * (i - 1)}, DEPTH);
  ad_gradient(descend(ad_input(x, 2), DEPTH), gradient);
  ad_hessian(descend(ad_input(x, 2), DEPTH), hessian);
  expect_near("slope", gradient[1] / ((sides[2] - sides[0]) / 2e-4), 1, 1e-6);
  expect_near("curvature", hessian[3] / ((sides[2] - 2 * sides[1] + sides[0]) / 1e-8), 1, 1e-4);
  return unused;
}

static double appended(const double *x, int n) {
  double *history = malloc(sizeof *history), sum = 0;
  history[0] = x[0];
  for (int i = 1; i < LENGTH; i++) {
    double *longer = realloc(history, (i + 1) * sizeof *history);
    if (!longer)
      exit(2);
    history = longer;
    history[i] = cos(history[i - 1]) * x[i % n];
    sum += history[i / 2] / LENGTH;
  }
  free(history);
  return sum;
}

// The room past the end of a new block is then not clear.
static void dirty_the_heap(void) {
  for (size_t bytes = 8; bytes < 4096; bytes += 16) {
    void *volatile block = malloc(bytes);
    memset(block, 0x40, bytes);
    free(block);
  }
}

int main(void) {
  pthread_t thread;
  check_recursion(NULL);
  pthread_create(&thread, NULL, check_recursion, NULL);
  pthread_join(thread, NULL);
  dirty_the_heap();
  VERIFY_WITH(appended, 1e-5, 1e-6);
  return failures;
}
