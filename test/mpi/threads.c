// Messages pass inside a parallel region, from its master or from any one thread.
// RUN: %mpicc -O2 -fopenmp --ad-report %s -lm -o %t 2>&1 | FileCheck %s
// RUN: env OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive mpirun -n 2 %t
// RUN: not env OMP_NUM_THREADS=3 OMP_WAIT_POLICY=passive mpirun -n 2 %t multiple 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MULTIPLE
#include "Inputs/ranks.h"

#include <adlir.h>
#include <omp.h>

enum { STEPS = 5 };

static double mix(const double *own, const double *halo, int i) {
  return sin(own[i] + (0.3 * halo[i] * halo[N - 1 - i]) + (0.1 * own[0]));
}

static double stepped_serial(int at, int i) {
  double u[MOST_RANKS][N], old[MOST_RANKS][N];
  for (int r = 0; r < ranks; r++)
    for (int k = 0; k < N; k++)
      u[r][k] = in_of(r, k);
  for (int step = 0; step < STEPS; step++) {
    memcpy(old, u, sizeof u);
    for (int r = 0; r < ranks; r++)
      for (int k = 0; k < N; k++)
        u[r][k] = mix(old[r], old[before(r)], k);
  }
  return u[at][i];
}

/* The other threads read what is being sent. */
static void take_step(double *u, double *halo, double *old, int messenger) {
  int own_rank;
  MPI_Comm_rank(WORLD, &own_rank);
  if (omp_get_thread_num() == messenger)
    // MULTIPLE: threads.c:[[@LINE+1]]:{{.*}} only a team's master may pass messages
    MPI_Sendrecv(u, N, MPI_DOUBLE, after(own_rank), 0, halo, N, MPI_DOUBLE, before(own_rank), 0,
                 WORLD, MPI_STATUS_IGNORE);
#pragma omp for schedule(static, 1)
  for (int i = 0; i < N; i++)
    old[i] = u[i];
#pragma omp for schedule(static, 1)
  for (int i = 0; i < N; i++)
    u[i] = mix(old, halo, i);
}

static void one_region(double *in, double *out) {
  double halo[N], old[N];
  memcpy(out, in, N * sizeof *in);
#pragma omp parallel
  for (int step = 0; step < STEPS; step++)
    take_step(out, halo, old, step % omp_get_num_threads());
}
OBJECTIVE(one_region)

static void checkpointed(double *in, double *out) {
  double halo[N], old[N];
  memcpy(out, in, N * sizeof *in);
  // CHECK: threads.c:[[@LINE+1]]:{{.*}} checkpointed
  for (int step = 0; step < STEPS; step++) {
    ad_checkpoint(0);
#pragma omp parallel
    take_step(out, halo, old, step % omp_get_num_threads());
  }
}
OBJECTIVE(checkpointed)

int main(int count, char **arguments) {
  begin_threaded_ranks(count > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED);
  COMPARE_TO(one_region, stepped_serial, 1e-7);
  COMPARE_TO(checkpointed, stepped_serial, 1e-7);
  return end_ranks();
}
