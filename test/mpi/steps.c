// Checkpointed loops that pass messages, and threads beside ranks.
// RUN: %compare-ranks
// RUN: %mpicc -O2 -fopenmp --ad-report %s -lm -o %t 2>&1 | FileCheck %s
// RUN: env OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive mpirun -n 2 %t
#include "Inputs/ranks.h"

#include <adlir.h>

enum { STEPS = 23 };

static double advance(double own, double neighbour, double mean) {
  return sin(own + (0.2 * neighbour)) + (0.1 * mean * own);
}

static double stepped_serial(int at, int i) {
  double u[MOST_RANKS][N], old[MOST_RANKS][N];
  for (int r = 0; r < ranks; r++)
    for (int k = 0; k < N; k++)
      u[r][k] = in_of(r, k);
  for (int step = 0; step < STEPS; step++) {
    double sum = 0;
    memcpy(old, u, sizeof u);
    for (int r = 0; r < ranks; r++)
      sum += old[r][step % N];
    for (int r = 0; r < ranks; r++)
      for (int k = 0; k < N; k++)
        u[r][k] = advance(old[r][k], old[before(r)][k], sum / ranks);
  }
  return u[at][i];
}

static void take_step(double *u, const double *halo, int step) {
  double sum;
  MPI_Allreduce(&u[step % N], &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    u[i] = advance(u[i], halo[i], sum / ranks);
}

/* The ranks have different budgets, so they replay different steps. */
static void blocking(double *in, double *out) {
  memcpy(out, in, N * sizeof *in);
  // CHECK-DAG: steps.c:[[@LINE+1]]:{{.*}} checkpointed
  for (int step = 0; step < STEPS; step++) {
    ad_checkpoint(rank * 1000);
    double halo[N];
    MPI_Sendrecv(out, N, MPI_DOUBLE, after(rank), step, halo, N, MPI_DOUBLE, MPI_ANY_SOURCE, step,
                 WORLD, MPI_STATUS_IGNORE);
    take_step(out, halo, step);
  }
}
OBJECTIVE(blocking)

/* Each step receives what the one before began, in a loop whose count is not known. */
static void pipelined(double *in, double *out) {
  MPI_Request receive;
  double halo[N];
  memcpy(out, in, N * sizeof *in);
  MPI_Irecv(halo, N, MPI_DOUBLE, before(rank), 0, WORLD, &receive);
  // CHECK-DAG: steps.c:[[@LINE+1]]:{{.*}} checkpointed
  for (int step = 0; receive != MPI_REQUEST_NULL; step++) {
    ad_checkpoint(0);
    MPI_Send(out, N, MPI_DOUBLE, after(rank), 0, WORLD);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    take_step(out, halo, step);
    if (step + 1 < STEPS)
      MPI_Irecv(halo, N, MPI_DOUBLE, before(rank), 0, WORLD, &receive);
  }
}
OBJECTIVE(pipelined)

static void run_steps(double *u, int first, int last) {
  // CHECK-DAG: steps.c:[[@LINE+1]]:{{.*}} checkpointed
  for (int step = first; step < last; step++) {
    ad_checkpoint(0);
    double *halo = malloc(N * sizeof *halo);
    memcpy(halo, u, N * sizeof *u);
    MPI_Sendrecv_replace(halo, N, MPI_DOUBLE, after(rank), 0, before(rank), 0, WORLD,
                         MPI_STATUS_IGNORE);
    take_step(u, halo, step);
    free(halo);
  }
}

/* Two loops, with a plain step between them. */
static void staged(double *in, double *out) {
  double halo[N];
  memcpy(out, in, N * sizeof *in);
  run_steps(out, 0, 9);
  MPI_Sendrecv(out, N, MPI_DOUBLE, after(rank), 0, halo, N, MPI_DOUBLE, before(rank), 0, WORLD,
               MPI_STATUS_IGNORE);
  take_step(out, halo, 9);
  run_steps(out, 10, STEPS);
}
OBJECTIVE(staged)

int main(void) {
  begin_ranks();
  COMPARE_TO(blocking, stepped_serial, 1e-7);
  COMPARE_TO(pipelined, stepped_serial, 1e-7);
  COMPARE_TO(staged, stepped_serial, 1e-7);
  return end_ranks();
}
