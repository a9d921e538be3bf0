/* usage: PROGRAM SECONDS SIZE... Runs the objective and its derivative in turn, then checks that.
 * Prints the error, the least time of each in seconds, and the peak memory in bytes. */
#include "objective.h"

#include <stdio.h>
#include <time.h>

enum { MOST_SIZES = 4, DIRECTIONS = 3 };

double *zeros(int count) { return calloc(count ? count : 1, sizeof(double)); }

double *uniform_numbers(int count, double bound) {
  double *numbers = zeros(count);
  for (int i = 0; i < count; i++)
    numbers[i] = bound * (2 * drand48() - 1);
  return numbers;
}

double relative_distance(const double *got, const double *wanted, int count) {
  double error = 0, size = 0;
  for (int i = 0; i < count; i++) {
    error += (got[i] - wanted[i]) * (got[i] - wanted[i]);
    size += wanted[i] * wanted[i];
  }
  return sqrt(error / size);
}

void difference(Problem problem, const double *direction, double *slopes) {
  static const double step = 1e-4, offsets[] = {1, -1, 2, -2}, weights[] = {8, -8, -1, 1};
  double *x = zeros(problem.inputs), *y = zeros(problem.outputs);
  memset(slopes, 0, problem.outputs * sizeof *slopes);
  for (int k = 0; k < 4; k++) {
    for (int i = 0; i < problem.inputs; i++)
      x[i] = problem.x[i] + offsets[k] * step * direction[i];
    objective(x, y);
    for (int i = 0; i < problem.outputs; i++)
      slopes[i] += weights[k] * y[i] / (12 * step);
  }
  free(x);
  free(y);
}

double gradient_error(Problem problem, const double *gradient) {
  double got[DIRECTIONS] = {0}, wanted[DIRECTIONS] = {0}, *slopes = zeros(problem.outputs);
  for (int k = 0; k < DIRECTIONS; k++) {
    double *direction = uniform_numbers(problem.inputs, 1);
    difference(problem, direction, slopes);
    for (int i = 0; i < problem.inputs; i++)
      got[k] += gradient[i] * direction[i];
    for (int i = 0; i < problem.outputs; i++)
      wanted[k] += slopes[i];
    free(direction);
  }
  free(slopes);
  return relative_distance(got, wanted, DIRECTIONS);
}

static double now(void) {
  struct timespec time;
#ifdef _OPENMP
  clock_gettime(CLOCK_MONOTONIC, &time);
#else
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
#endif
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* getrusage would count what the parent process held when it started this one. */
static long peak_memory(void) {
  long kilobytes = 0;
  char line[256];
  FILE *status = fopen("/proc/self/status", "r");
  while (status && !kilobytes && fgets(line, sizeof line, status))
    if (!strncmp(line, "VmHWM:", strlen("VmHWM:")))
      kilobytes = strtol(line + strlen("VmHWM:"), NULL, 10);
  if (status)
    fclose(status);
  return 1024 * kilobytes;
}

int main(int argc, char **argv) {
  int sizes[MOST_SIZES] = {0};
  for (int i = 2; i < argc && i - 2 < MOST_SIZES; i++)
    sizes[i - 2] = (int)strtol(argv[i], NULL, 10);
  if (sizes[0] <= 0)
    return fputs("usage: PROGRAM SECONDS SIZE...\n", stderr), 1;
  Problem problem = set_up(sizes);
  double *y = zeros(problem.outputs), *result = zeros(problem.derivatives);
  double primal = INFINITY, derivative = INFINITY, end = now() + strtod(argv[1], NULL);
  do {
    memset(result, 0, problem.derivatives * sizeof *result);
    double start = now();
    objective(problem.x, y);
    double middle = now();
    differentiate(problem.x, result);
    derivative = fmin(derivative, now() - middle);
    primal = fmin(primal, middle - start);
  } while (now() < end);
  long memory = peak_memory();
  printf("%g %g %g %ld\n", result_error(problem, result), primal, derivative, memory);
  free(y);
  free(result);
  return 0;
}
