/* COMPARE(name) checks both modes of `void name(double *in, double *out)`, which passes messages.
 * The reference is differences of a serial program, in which `double name_serial(int at, int i)`
 * says what element i of `out` becomes on rank `at`. */
#ifndef RANKS_H
#define RANKS_H

#include "verify.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD
enum { N = 12, MOST_RANKS = 4 };

static int rank, ranks;
static double inputs[MOST_RANKS][N];

static inline int after(int at) { return (at + 1) % ranks; }
static inline int before(int at) { return (at + ranks - 1) % ranks; }
/* What `in` and `out` hold to begin with. */
static inline double in_of(int at, int i) { return sin(inputs[at][i]); }
static inline double old_of(int at, int i) { return inputs[at][i] * inputs[at][i]; }
static inline double term(int at, int i, double in, double out) {
  return (1 + i + 2 * at) * in * sin(out);
}

typedef double Serial(int at, int i);

static inline double serial_total(Serial *serial) {
  double sum = 0;
  for (int at = 0; at < ranks; at++)
    for (int i = 0; i < N; i++)
      sum += term(at, i, in_of(at, i), serial(at, i));
  return sum;
}

static inline double serial_slope(Serial *serial, double *input, double step) {
  double centre = *input;
  *input = centre + step;
  double above = serial_total(serial);
  *input = centre - step;
  double below = serial_total(serial);
  *input = centre;
  return (above - below) / (2 * step);
}

static inline double summed(double own) {
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  return own;
}

typedef struct {
  double direction[N], gradient[N], value, slope;
} Sample;

static inline Sample begin_sample(void) {
  Sample sample = {{0}};
  for (int i = 0; i < N; i++)
    sample.direction[i] = 0.3 + cos(i + 5.0 * rank);
  return sample;
}

static inline void judge_sample(const char *name, Serial *serial, const Sample *got,
                                double tolerance) {
  double wanted[N], size = 0, along = 0;
  for (int i = 0; i < N; i++) {
    double *input = &inputs[rank][i];
    wanted[i] = (4 * serial_slope(serial, input, 1e-5) - serial_slope(serial, input, 2e-5)) / 3;
    size = fmax(size, fabs(wanted[i]));
    along += wanted[i] * got->direction[i];
  }
  expect_near(name, size > 0, 1, 0);
  for (int i = 0; i < N; i++)
    expect_near(name, got->gradient[i] / 2, wanted[i], tolerance * size);
  expect_near(name, summed(got->slope), summed(along), tolerance * summed(size));
  expect_near(name, summed(got->value), serial_total(serial), tolerance * summed(size));
}

#define OBJECTIVE(name)                                                                            \
  static double name##_objective(const double *x, double *value) {                                 \
    double in[N], out[N], sum = 0;                                                                 \
    for (int i = 0; i < N; i++)                                                                    \
      in[i] = sin(x[i]), out[i] = x[i] * x[i];                                                     \
    name(in, out);                                                                                 \
    for (int i = 0; i < N; i++)                                                                    \
      sum += term(rank, i, in[i], out[i]);                                                         \
    return *value = sum;                                                                           \
  }

/* Reverse mode runs twice, to show that it leaves no message behind. */
#define COMPARE_TO(name, serial, tolerance)                                                        \
  do {                                                                                             \
    Sample s = begin_sample();                                                                     \
    for (int run = 0; run < 2; run++)                                                              \
      __enzyme_autodiff((void *)name##_objective, inputs[rank], s.gradient, &s.value,              \
                        &(double){0});                                                             \
    s.slope = __enzyme_fwddiff((void *)name##_objective, inputs[rank], s.direction, &(double){0},  \
                               &(double){0});                                                      \
    judge_sample(#name, serial, &s, tolerance);                                                    \
  } while (0)
#define COMPARE(name) COMPARE_TO(name, name##_serial, 1e-7)

static inline void number_ranks(void) {
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &ranks);
  for (int at = 0; at < ranks; at++)
    for (int i = 0; i < N; i++)
      inputs[at][i] = 0.8 + 0.5 * sin(0.7 * i + 1.9 * at);
}

static inline void begin_ranks(void) {
  MPI_Init(NULL, NULL);
  number_ranks();
}

static inline void begin_threaded_ranks(int level) {
  MPI_Init_thread(NULL, NULL, level, &level);
  number_ranks();
}

static inline int end_ranks(void) {
  MPI_Finalize();
  return failures != 0;
}

#endif
