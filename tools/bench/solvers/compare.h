/* Times a gradient against its function in turns, and checks it along one direction. */
#pragma once

#include <adlir.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

typedef struct {
  const char *name;
  double (*function)(const double *x, int n);
  void (*gradient)(const double *x, int n, double *gradient);
  int n;
  double target;
} Case;

#define GRADIENT(function)                                                                         \
  static void function##_gradient(const double *x, int n, double *gradient) {                      \
    ad_gradient(function(ad_input(x, n), n), gradient);                                            \
  }

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (double)now.tv_sec + (1e-9 * (double)now.tv_nsec);
}

static double peak_megabytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return (double)usage.ru_maxrss * 1024e-6;
}

static int is_right(Case c, double *x, const double *gradient) {
  double slope = 0, size = 0, values[2], step = 1e-6;
  for (int side = 0; side < 2; side++) {
    for (int i = 0; i < c.n; i++)
      x[i] += (side ? 2 : -1) * step * (0.5 + cos(i));
    values[side] = c.function(x, c.n);
  }
  for (int i = 0; i < c.n; i++) {
    slope += gradient[i] * (0.5 + cos(i));
    size += fabs(gradient[i]);
  }
  return size > 0 && fabs(slope - ((values[1] - values[0]) / (2 * step))) <= 1e-5 * size;
}

/* The memory is the whole process's, so it tells only of a program's first case. Gives 1 if wrong.
 */
static int compare(Case c) {
  double *x = malloc(2 * (size_t)c.n * sizeof *x), *gradient = x + c.n;
  if (!x)
    return 1;
  for (int i = 0; i < c.n; i++)
    x[i] = 0.3 + fmod(0.137 + (0.618034 * i) + (0.01 * sin(i)), 1);
  double (*volatile function)(const double *, int) = c.function;
  function(x, c.n);
  double plain_memory = peak_megabytes(), plain = INFINITY, derived = INFINITY;
  for (int round = 0; round < 30; round++) {
    for (int i = 0; i < c.n; i++)
      gradient[i] = 0;
    double start = seconds();
    function(x, c.n);
    double middle = seconds();
    c.gradient(x, c.n, gradient);
    derived = fmin(derived, seconds() - middle);
    plain = fmin(plain, middle - start);
  }
  printf("%s: %.3g ms in %.1f MB; its gradient takes %.2fx that (target %.1fx) in %.1f MB", c.name,
         1e3 * plain, plain_memory, derived / plain, c.target, peak_megabytes());
  int right = is_right(c, x, gradient);
  puts(right ? "" : ", and is WRONG");
  free(x);
  return !right;
}
