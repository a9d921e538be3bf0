// Where MPI holds an address, or takes floats for bytes, a derivative stops the program.
// DEFINE: %{run} = mpirun --mca osc sm,pt2pt -n 2 %t
// RUN: %mpicc -O2 %s -lm -o %t
// RUN: %{run} harmless
// RUN: not %{run} global 2>&1 | FileCheck %s --check-prefix=GLOBAL
// RUN: not %{run} input 2>&1 | FileCheck %s --check-prefix=INPUT
// RUN: not %{run} shared 2>&1 | FileCheck %s --check-prefix=SHARED
// RUN: not %{run} packed 2>&1 | FileCheck %s --check-prefix=PACKED
// RUN: not %{run} counted 2>&1 | FileCheck %s --check-prefix=COUNTED
// RUN: not %{run} bottom 2>&1 | FileCheck %s --check-prefix=BOTTOM
// RUN: not %{run} middle 2>&1 | FileCheck %s --check-prefix=MIDDLE
// RUN: not %{run} constant 2>&1 | FileCheck %s --check-prefix=CONSTANT
#include "Inputs/ranks.h"

#include <adlir.h>

static MPI_Win window;
static MPI_Request requests[2];
static double exposed, *segment;

static double fetched(const double *x) {
  double got = 0;
  // INPUT: unseen.c:[[@LINE+2]]:{{.*}} a window may hold a derivative{{.*}} [ad-unsupported]
  // GLOBAL: unseen.c:[[@LINE+1]]:{{.*}} a window may hold a derivative{{.*}} [ad-unsupported]
  MPI_Win_fence(0, window);
  MPI_Get(&got, 1, MPI_DOUBLE, 1 - rank, 0, 1, MPI_DOUBLE, window);
  MPI_Win_fence(0, window);
  return got * *x;
}

static double published(const double *x) {
  exposed = *x * *x;
  return fetched(x);
}

static double shared(const double *x) {
  segment[0] = *x * *x;
  // SHARED: unseen.c:[[@LINE+1]]:{{.*}} a window may hold a derivative
  MPI_Win_fence(0, window);
  return segment[rank ? -1 : 1];
}

static double packed(const double *x) {
  char bytes[99];
  double got = 0;
  // PACKED: unseen.c:[[@LINE+1]]:{{.*}} unless it is received as floats [ad-lost-derivative]
  MPI_Sendrecv(x, 1, MPI_DOUBLE, 1 - rank, 0, bytes, 99, MPI_PACKED, 1 - rank, 0, WORLD,
               MPI_STATUS_IGNORE);
  MPI_Unpack(bytes, sizeof bytes, &(int){0}, &got, 1, MPI_DOUBLE, WORLD);
  return got * *x;
}

static double counted(const double *x) {
  double got = 0;
  int bytes = 0;
  MPI_Status status;
  MPI_Send(x, 1, MPI_DOUBLE, 1 - rank, 0, WORLD);
  MPI_Probe(1 - rank, 0, WORLD, &status);
  MPI_Get_count(&status, MPI_BYTE, &bytes);
  // COUNTED: unseen.c:[[@LINE+1]]:{{.*}} counted in another datatype
  MPI_Recv(&got, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, &status);
  return got / bytes;
}

static double bottom(const double *x, MPI_Datatype type) {
  double got = 0;
  // BOTTOM: unseen.c:[[@LINE+1]]:{{.*}} a message at MPI_BOTTOM cannot carry a derivative
  MPI_Sendrecv(MPI_BOTTOM, 1, type, 1 - rank, 0, &got, 1, MPI_DOUBLE, 1 - rank, 0, WORLD,
               MPI_STATUS_IGNORE);
  return got * *x;
}

static double started(const double *x, const double *got, int at) {
  // MIDDLE: unseen.c:[[@LINE+2]]:{{.*}} cannot tell which argument, if any, holds the buffer
  // CONSTANT: unseen.c:[[@LINE+1]]:{{.*}} memory that has no shadow [ad-lost-derivative]
  MPI_Startall(2, requests);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  return got[at] * x[at];
}

static void make_requests(double *sent, double *got) {
  MPI_Recv_init(got, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, &requests[0]);
  MPI_Send_init(sent, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, &requests[1]);
}

static void expose(double *value) {
  MPI_Win_create(value, sizeof *value, sizeof *value, MPI_INFO_NULL, WORLD, &window);
}

int main(int count, char **arguments) {
  begin_ranks();
  static double pool[8];
  double x = 2 + rank, slope = 0, table = 5 + rank, *volatile cells = pool + 1;
  const char *which = arguments[1];
  if (!strcmp(which, "harmless") || !strcmp(which, "input")) {
    expose(*which == 'h' ? &table : &x);
    ad_gradient(fetched(ad_input(&x, 1)), &slope);
    EXPECT(slope, 6 - rank);
    EXPECT(__enzyme_fwddiff((void *)fetched, &x, &(double){2}), 2 * (6 - rank));
    MPI_Win_free(&window);
  } else if (!strcmp(which, "global")) {
    expose(&exposed);
    ad_gradient(published(ad_input(&x, 1)), &slope);
  } else if (!strcmp(which, "shared")) {
    MPI_Win_allocate_shared(sizeof x, sizeof x, MPI_INFO_NULL, WORLD, (void *)&segment, &window);
    ad_gradient(shared(ad_input(&x, 1)), &slope);
  } else if (!strcmp(which, "packed")) {
    ad_jvp(packed(ad_input(&x, 1)), &x, &slope);
  } else if (!strcmp(which, "counted")) {
    ad_gradient(counted(ad_input(&x, 1)), &slope);
  } else if (!strcmp(which, "bottom")) {
    MPI_Datatype type;
    MPI_Type_create_hindexed(1, (int[]){1}, (MPI_Aint[]){(MPI_Aint)&x}, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    ad_gradient(bottom(ad_input(&x, 1), type), &slope);
  } else if (!strcmp(which, "middle")) {
    make_requests(cells + 1, &table);
    __enzyme_autodiff((void *)started, enzyme_dup, cells, cells + 4, enzyme_const, &table, 0);
  } else {
    make_requests(&x, &table);
    ad_gradient(started(ad_input(&x, 1), &table, 0), &slope);
  }
  return end_ranks();
}
