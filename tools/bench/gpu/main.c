/* Runs each kernel, Adlir's gradient of it and the hand-written one, and checks that the two agree.
 * With the argument "time" it takes sizes for a real GPU, and prints the gradients' times over the
 * kernel's. Without, it prints a weighted sum of each gradient, to compare between the two sides.
 */
#include "kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void __enzyme_autodiff(void *, ...);

typedef struct {
  float *x, *dx, *p, *dp, *y, *dy;
  int n;
  AdShape blocks, threads;
} Data;

enum { PRIMAL, ADLIR, BY_HAND, VERSIONS };

#define VERSIONS_OF(f)                                                                             \
  static AD_KERNEL void f##_primal(const float *x, const float *p, float *y, int n) {              \
    f(x, p, y, n);                                                                                 \
  }                                                                                                \
  static AD_KERNEL void f##_adlir(const float *x, float *dx, const float *p, float *dp, float *y,  \
                                  float *dy, int n) {                                              \
    __enzyme_autodiff((void *)(f), x, dx, p, dp, y, dy, n);                                        \
  }                                                                                                \
  static AD_KERNEL void f##_hand(const float *x, float *dx, const float *p, float *dp,             \
                                 const float *dy, int n) {                                         \
    f##_by_hand(x, dx, p, dp, dy, n);                                                              \
  }                                                                                                \
  static void run_##f(const Data *d, int version) {                                                \
    if (version == PRIMAL)                                                                         \
      ad_launch(d->blocks, d->threads, f##_primal(d->x, d->p, d->y, d->n));                        \
    else if (version == ADLIR)                                                                     \
      ad_launch(d->blocks, d->threads, f##_adlir(d->x, d->dx, d->p, d->dp, d->y, d->dy, d->n));    \
    else                                                                                           \
      ad_launch(d->blocks, d->threads, f##_hand(d->x, d->dx, d->p, d->dp, d->dy, d->n));           \
  }
VERSIONS_OF(lattice)
VERSIONS_OF(product)
VERSIONS_OF(bodies)
VERSIONS_OF(lookup)

typedef struct {
  const char *name;
  void (*run)(const Data *, int version);
  long n, inputs, parameters;
  AdShape blocks, threads;
} Case;

static float *random_buffer(long count, unsigned seed) {
  float *buffer = ad_alloc((size_t)count * sizeof *buffer);
  for (long i = 0; i < count; i++)
    buffer[i] = 0.25F + (float)((seed = seed * 1664525 + 1013904223) >> 8) * 0x1p-25F;
  return buffer;
}

/* The shadows of x and p, one after the other. */
static float *gradient_by(const Case *c, Data *d, int version) {
  ad_free(d->dy);
  d->dy = random_buffer(c->inputs, 3);
  memset(d->dx, 0, (size_t)c->inputs * sizeof(float));
  memset(d->dp, 0, (size_t)c->parameters * sizeof(float));
  c->run(d, version);
  float *both = malloc((size_t)(c->inputs + c->parameters) * sizeof *both);
  memcpy(both, d->dx, (size_t)c->inputs * sizeof *both);
  memcpy(both + c->inputs, d->dp, (size_t)c->parameters * sizeof *both);
  return both;
}

static double relative_error(const float *got, const float *wanted, long count) {
  double error = 0, size = 0;
  for (long i = 0; i < count; i++) {
    error = fabsf(got[i] - wanted[i]) <= error ? error : fabsf(got[i] - wanted[i]);
    size = fmax(size, fabsf(wanted[i]));
  }
  return error / size;
}

static double seconds(const Case *c, const Data *d, int version) {
  enum { TRIALS = 5, LAUNCHES = 10 };
  double least = INFINITY;
  for (int trial = 0; trial < TRIALS; trial++) {
    struct timespec start, end;
    ad_synchronize();
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < LAUNCHES; i++)
      c->run(d, version);
    ad_synchronize();
    clock_gettime(CLOCK_MONOTONIC, &end);
    least = fmin(least, (double)(end.tv_sec - start.tv_sec) +
                            1e-9 * (double)(end.tv_nsec - start.tv_nsec));
  }
  return least / LAUNCHES;
}

static void print_times(const Case *c, const Data *d) {
  double times[VERSIONS];
  for (int version = 0; version < VERSIONS; version++)
    times[version] = seconds(c, d, version);
  printf("%-8s %8.3f ms; Adlir's gradient %.2fx, by hand %.2fx\n", c->name, 1e3 * times[PRIMAL],
         times[ADLIR] / times[PRIMAL], times[BY_HAND] / times[PRIMAL]);
}

static int run_case(const Case *c, int timed) {
  Data d = {random_buffer(c->inputs, 1),
            random_buffer(c->inputs, 0),
            random_buffer(c->parameters, 2),
            random_buffer(c->parameters, 0),
            random_buffer(c->inputs, 0),
            NULL,
            (int)c->n,
            c->blocks,
            c->threads};
  c->run(&d, PRIMAL);
  float *got = gradient_by(c, &d, ADLIR), *wanted = gradient_by(c, &d, BY_HAND);
  double error = fmax(relative_error(got, wanted, c->inputs),
                      relative_error(got + c->inputs, wanted + c->inputs, c->parameters));
  double sum = 0;
  for (long i = 0; i < c->inputs + c->parameters; i++)
    sum += fabsf(got[i]) * (double)(1 + i % 7);
  if (timed)
    print_times(c, &d);
  else
    printf("%s %.9g\n", c->name, sum);
  if (!(error < 2e-3))
    printf("%s: the gradients differ by %g of their size\n", c->name, error);
  free(got);
  free(wanted);
  float *buffers[] = {d.x, d.dx, d.p, d.dp, d.y, d.dy};
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
    ad_free(buffers[i]);
  return !(error < 2e-3);
}

int main(int argc, char **argv) {
  int timed = argc > 1 && strcmp(argv[1], "time") == 0, failures = 0;
  long side = timed ? 2048 : 16, order = timed ? 1024 : 32, count = timed ? 16384 : 64;
  long points = timed ? 1 << 24 : 256;
  AdShape row = {64, 1, 1}, square = {TILE, TILE, 1};
  const Case cases[] = {
      {"lattice", run_lattice, side, DIRECTIONS * side * side, 1, {side * side / 64, 1, 1}, row},
      {"product",
       run_product,
       order,
       order * order,
       order * order,
       {order / TILE, order / TILE, 1},
       square},
      {"bodies", run_bodies, count, 3 * count, 1, {count / 64, 1, 1}, row},
      {"lookup", run_lookup, points, points, TABLE, {points / 64, 1, 1}, row}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    failures += run_case(&cases[i], timed);
  return failures;
}
