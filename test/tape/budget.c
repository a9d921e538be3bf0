// A budget is kept, or the program says by how much and where it was not.
// UNSUPPORTED: sanitizers
// RUN: ad-cc -O2 -I%inputs %s -lm -o %t 2>&1 | FileCheck %s --check-prefix=COMPILE
//
// The whole tape of 8,000 steps would take 256 MB.
// RUN: prlimit --as=100000000 %t waves 8000 2>&1 | not grep .
// RUN: env ADLIR_TAPE_BUDGET=2M %t waves 1000 2>&1 | not grep .
// RUN: env ADLIR_TAPE_BUDGET=100K %t waves 100 2>&1 | FileCheck %s --check-prefix=TIGHT
// RUN: env ADLIR_TAPE_BUDGET=1M %t swings 3000000 2>&1 | not grep .
// RUN: env ADLIR_TAPE_BUDGET=100K %t reads 50 2>&1 | FileCheck %s --check-prefix=STUCK
// RUN: not --crash env ADLIR_TAPE_BUDGET=1X %t waves 100 2>&1 | grep "'1X', which is not a size"
//
// Snapshots that do not fit go to a file, of which nothing is left.
// RUN: rm -rf %t.folder && mkdir %t.folder
// RUN: env ADLIR_TAPE_BUDGET=400K ADLIR_SNAPSHOT_DIR=%t.folder %t waves 1000 2>&1 | not grep .
// RUN: rmdir %t.folder
// RUN: not --crash env ADLIR_TAPE_BUDGET=400K ADLIR_SNAPSHOT_DIR=%t.folder %t waves 1000 2>&1 | grep 'cannot keep snapshots in'
//
// RUN: ad-cc -O2 -I%inputs %s -lm -o %t --ad-profile --ad-tape-budget=20M 2>/dev/null
// RUN: %t waves 2000 2>&1 | FileCheck %s --check-prefix=PROFILE
#include "verify.h"

#include <adlir.h>

enum { CELLS = 4000 };
static int steps;

// PROFILE: The tape at its peak: {{1?[0-9]{4}\.[0-9]}} KiB
// PROFILE-DAG: KiB {{.*}}% {{.*}}budget.c:[[@LINE+5]]{{$}}
// PROFILE-DAG: KiB {{.*}}% {{.*}}budget.c:[[@LINE+13]] (snapshots)
// PROFILE: The loops of the reverse sweep: {{.*}} ms
// PROFILE: ms {{.*}}% {{.*}}budget.c:[[@LINE+2]]{{$}}
NOINLINE static void step(double *u, double rate) {
  for (int i = 0; i < CELLS; i++)
    u[i] -= rate * u[i] * u[i] * u[i];
}

// TIGHT: budget.c:[[@LINE+5]]:{{.*}} warning: the tape took {{[0-9]+}} KiB, which is {{[0-9]+}} KiB over its budget of 100 KiB: one step
static double waves(const double *x, int n) {
  double *u = malloc(CELLS * sizeof *u), time = 0;
  for (int i = 0; i < CELLS; i++)
    u[i] = x[i % n];
  for (; time < steps; time++) // NOLINT(bugprone-float-loop-counter)
    step(u, 1.0 / steps);
  double y = u[0] * u[CELLS - 1];
  free(u);
  return y;
}

static double swings(const double *x, int n) {
  double angle = x[0], speed = x[n - 1];
  for (int i = 0; i < steps; i++) {
    speed -= angle * angle * angle / steps;
    angle += speed / steps;
  }
  return angle;
}

// COMPILE: budget.c:[[@LINE+7]]:{{.*}} warning: ad_checkpoint has no effect: '{{.*}}sscanf' {{.*}}, at {{.*}}budget.c:[[@LINE+9]]
// STUCK: budget.c:[[@LINE+5]]:{{.*}} over its budget of 100 KiB: this loop is not checkpointed, as '{{.*}}sscanf' {{.*}}budget.c:[[@LINE+8]]
static double reads(const double *x, int n) {
  static double u[CELLS];
  for (int i = 0; i < CELLS; i++)
    u[i] = x[i % n];
  for (int i = 0; i < steps; i++) {
    ad_checkpoint(0);
    double rate;
    if (sscanf("0.01", "%lf", &rate) == 1) // NOLINT(bugprone-unchecked-string-to-number-conversion)
      step(u, rate);
  }
  return u[0] * u[1];
}

#define TRY(f)                                                                                     \
  do                                                                                               \
    if (strcmp(argv[1], #f) == 0) {                                                                \
      Trial trial = begin_trial();                                                                 \
      ad_gradient(f(ad_input(trial.x, INPUTS), INPUTS), trial.reverse);                            \
      expect_near(#f, trial.reverse[0] / slope(f, &trial, 0, 1e-5), 1, 1e-6);                      \
      return failures;                                                                             \
    }                                                                                              \
  while (0)

int main(int argc, char **argv) {
  steps = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
  TRY(waves);
  TRY(swings);
  TRY(reads);
  return 2;
}
