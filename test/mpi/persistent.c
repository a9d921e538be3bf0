// Persistent requests, made inside a derivative or before it.
// RUN: %compare-ranks
// RUN: %mpicc -O2 --ad-report %s -lm -o %t 2>&1 | FileCheck %s
#include "Inputs/ranks.h"

#include <adlir.h>

enum { STEPS = 9 };
typedef int Maker(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static double advance(double own, double neighbour) { return sin(own + (0.3 * neighbour)); }

static double update(double old[][N], int at, int i, int step) {
  return advance(old[at][i], old[before(at)][i]);
}

static double stepped_serial(int at, int i) { return evolved(update, STEPS, at, i); }

static void make_ring(Maker *maker, double *sent, double *got, MPI_Request *requests) {
  MPI_Recv_init(got, N, MPI_DOUBLE, before(rank), 0, WORLD, &requests[0]);
  maker(sent, N, MPI_DOUBLE, after(rank), 0, WORLD, &requests[1]);
}

static void free_ring(MPI_Request *requests) {
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

/* A ready send needs its receive to have been started. */
static void take_step(double *u, double *sent, const double *got, MPI_Request *requests) {
  memcpy(sent, u, N * sizeof *u);
  MPI_Start(&requests[0]);
  MPI_Barrier(WORLD);
  MPI_Start(&requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < N; i++)
    u[i] = advance(u[i], got[i]);
}

static void inside(double *in, double *out) {
  double sent[N], got[N];
  MPI_Request requests[4];
  MPI_Recv_init(got, N, MPI_DOUBLE, MPI_ANY_SOURCE, 0, WORLD, &requests[0]);
  MPI_Send_init(sent, N, MPI_DOUBLE, after(rank), 0, WORLD, &requests[1]);
  int label = 0;
  MPI_Recv_init(&label, 1, MPI_INT, before(rank), 1, WORLD, &requests[2]);
  MPI_Ssend_init(&rank, 1, MPI_INT, after(rank), 1, WORLD, &requests[3]);
  memcpy(out, in, N * sizeof *in);
  for (int step = 0; step < STEPS; step++) {
    memcpy(sent, out, sizeof sent);
    MPI_Startall(4, requests);
    for (int index = 0; index != MPI_UNDEFINED;)
      MPI_Waitany(4, requests, &index, MPI_STATUS_IGNORE);
    for (int i = 0; i < N; i++)
      out[i] = advance(out[i], got[i]) * (label == before(rank));
  }
  free_ring(requests);
  free_ring(requests + 2);
  out[0] *= requests[0] == MPI_REQUEST_NULL;
}
OBJECTIVE(inside)

/* Replays make the requests again. */
static void each_step(double *in, double *out) {
  memcpy(out, in, N * sizeof *in);
  // CHECK-DAG: persistent.c:[[@LINE+1]]:{{.*}} checkpointed
  for (int step = 0; step < STEPS; step++) {
    ad_checkpoint(0);
    double sent[N], got[N];
    MPI_Request requests[2];
    MPI_Recv_init(got, N, MPI_DOUBLE, before(rank), 0, WORLD, &requests[0]);
    MPI_Rsend_init(sent, N, MPI_DOUBLE, after(rank), 0, WORLD, &requests[1]);
    take_step(out, sent, got, requests);
    free_ring(requests);
  }
}
OBJECTIVE(each_step)

static double static_sent[N], static_got[N];
static MPI_Request static_requests[2];

static void in_globals(double *in, double *out) {
  memcpy(out, in, N * sizeof *in);
  // CHECK-DAG: persistent.c:[[@LINE+1]]:{{.*}} checkpointed
  for (int step = 0; step < STEPS; step++) {
    ad_checkpoint(rank * 1000);
    take_step(out, static_sent, static_got, static_requests);
  }
}
OBJECTIVE(in_globals)

typedef struct {
  double *cells; /* What is sent, then what is received. */
  MPI_Request requests[2];
} Halo;

static Halo *global_halo;

static void behind_globals(double *in, double *out) {
  memcpy(out, in, N * sizeof *in);
  for (int step = 0; step < STEPS; step++)
    take_step(out, global_halo->cells, global_halo->cells + N, global_halo->requests);
}
OBJECTIVE(behind_globals)

/* The ranks' sum is that over r of x[r] * x[r - 1] * x[r - 1]. */
static double cubic(const double *x, double *sent, const double *got, MPI_Request *requests) {
  *sent = *x * *x;
  MPI_Startall(2, requests);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  return *got * *x;
}

static double cubic_slope(void) {
  double left = inputs[before(rank)][0];
  return (left * left) + (2 * inputs[rank][0] * inputs[after(rank)][0]);
}

static double with_halo(const double *x, Halo *halo) {
  return cubic(x, halo->cells, halo->cells + N, halo->requests);
}

static double with_cells(const double *x, double *cells, MPI_Request *requests) {
  return cubic(x, cells + 1, cells + 1 + N, requests);
}

static void check_arguments(void) {
  Halo halo = {calloc(2 * (size_t)N, sizeof(double))},
       shadow = {calloc(2 * (size_t)N, sizeof(double))};
  double *x = inputs[rank], slope = 0, left = inputs[before(rank)][0];
  make_ring(MPI_Send_init, halo.cells, halo.cells + N, halo.requests);
  __enzyme_autodiff((void *)with_halo, enzyme_dup, x, &slope, enzyme_dup, &halo, &shadow);
  EXPECT(slope, cubic_slope());
  slope =
      __enzyme_fwddiff((void *)with_halo, enzyme_dup, x, &(double){1}, enzyme_dup, &halo, &shadow);
  EXPECT(slope, left * (left + (2 * *x)));
  free_ring(halo.requests);
  free(halo.cells);
  free(shadow.cells);

  double cells[1 + (2 * N)] = {0}, adjoints[1 + (2 * N)] = {0};
  make_ring(MPI_Send_init, cells + 1, cells + 1 + N, halo.requests);
  slope = 0;
  __enzyme_autodiff((void *)with_cells, enzyme_dup, x, &slope, enzyme_dup, cells, adjoints,
                    enzyme_const, halo.requests);
  EXPECT(slope, cubic_slope());
  free_ring(halo.requests);
}

/* Only the requests touch the input's second element, and the output's first. */
static void relay(const double *x, double *y, MPI_Request *requests) {
  MPI_Startall(2, requests);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  y[1] = x[0] * y[0];
}

/* The drivers work on a copy of the input, in several lanes. The datatype is freed early. */
static void check_drivers(void) {
  double *x = inputs[rank], y[2], jacobian[4], tangent[2];
  MPI_Request requests[2];
  MPI_Datatype type;
  MPI_Type_contiguous(1, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  MPI_Recv_init(y, 1, type, before(rank), 0, WORLD, &requests[0]);
  MPI_Send_init(x + 1, 1, type, after(rank), 0, WORLD, &requests[1]);
  MPI_Type_free(&type);
  ad_jvp(relay(ad_input(x, 2), ad_output(y, 2), requests), ((double[]){0, 2}), tangent);
  EXPECT(tangent[0], 2);
  EXPECT(tangent[1], 2 * x[0]);
  ad_jacobian(relay(ad_input(x, 2), ad_output(y, 2), requests), jacobian);
  EXPECT(jacobian[1], 1);
  EXPECT(jacobian[2], inputs[before(rank)][1]);
  y[0] = 0;
  relay(x, y, requests);
  EXPECT(y[0], inputs[before(rank)][1]);
  free_ring(requests);
}

/* The function is given a copy of the scratch array. */
static void check_scratch(void) {
  double cells[1 + (2 * N)] = {0}, slope = 0, left = inputs[before(rank)][0];
  MPI_Request requests[2];
  make_ring(MPI_Send_init, cells + 1, cells + 1 + N, requests);
  ad_gradient(with_cells(ad_input(inputs[rank], 1), ad_scratch(cells, 1 + (2 * N)), requests),
              &slope);
  EXPECT(slope, cubic_slope());
  double slopes[2];
  ad_jacobian(with_cells(ad_input(inputs[rank], 2), ad_scratch(cells, 1 + (2 * N)), requests),
              slopes);
  EXPECT(slopes[0], left * (left + (2 * inputs[rank][0])));
  ad_jvp(with_cells(ad_input(inputs[rank], 1), ad_scratch(cells, 1 + (2 * N)), requests),
         &(double){1}, &slope);
  EXPECT(slope, left * (left + (2 * inputs[rank][0])));
  free_ring(requests);
}

/* The block has a mapping of its own, and the requests are freed between the sweeps. */
static double *big_cells;

static void with_big_cells(const double *x, double *y, MPI_Request *requests) {
  *y = cubic(x, big_cells + 5000, big_cells + 90000, requests);
}

static void check_halves(void) {
  double y = 0, slope = 0;
  MPI_Request requests[2];
  big_cells = calloc(1 << 20, sizeof *big_cells);
  make_ring(MPI_Send_init, big_cells + 5000, big_cells + 90000, requests);
  AdPullback *pullback =
      ad_vjp(with_big_cells(ad_input(inputs[rank], 1), ad_output(&y, 1), requests));
  free_ring(requests);
  ad_pullback(pullback, &(double){1}, &slope);
  EXPECT(slope, cubic_slope());
  ad_free_pullback(pullback);
  free(big_cells);
}

int main(void) {
  static char attached[1 << 16];
  begin_ranks();
  MPI_Buffer_attach(attached, sizeof attached);
  COMPARE_TO(inside, stepped_serial, 1e-7);
  COMPARE_TO(each_step, stepped_serial, 1e-7);
  Maker *const makers[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init};
  for (int i = 0; i < 4; i++) {
    make_ring(makers[i], static_sent, static_got, static_requests);
    COMPARE_TO(in_globals, stepped_serial, 1e-7);
    free_ring(static_requests);
  }
  global_halo = malloc(sizeof *global_halo);
  global_halo->cells = calloc(2 * (size_t)N, sizeof(double));
  make_ring(MPI_Send_init, global_halo->cells, global_halo->cells + N, global_halo->requests);
  COMPARE_TO(behind_globals, stepped_serial, 1e-7);
  free_ring(global_halo->requests);
  check_arguments();
  check_drivers();
  check_scratch();
  check_halves();
  return end_ranks();
}
