/* Heat spreads over a plate whose rows are dealt out to MPI's ranks. Rank 0 gets the gradient of a
 * misfit by the conductivity and by every initial temperature, and compares it with differences.
 * With an argument, it prints the whole gradient.
 *
 *   OMPI_CC=ad-cc mpicc -O3 heat.c -lm -o heat && mpirun -n 4 ./heat */
#include <adlir.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 30, COLUMNS = 40, STEPS = 300, INPUTS = 1 + (ROWS * COLUMNS) };

static int rank, ranks;

static int first_row(int owner) { return owner * ROWS / ranks; }

/* A strip has a halo row at each end. Beyond the plate's edges, those stay cold. */
static void exchange_halos(double *strip, int rows) {
  int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  double *first = strip + COLUMNS, *last = &strip[rows * COLUMNS];
  MPI_Request requests[4];
  MPI_Irecv(strip, COLUMNS, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(last + COLUMNS, COLUMNS, MPI_DOUBLE, below, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(first, COLUMNS, MPI_DOUBLE, above, 1, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(last, COLUMNS, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

/* Hot metal conducts better, and radiates. */
static void diffuse(const double *u, double *next, int rows, double conductivity) {
  for (int row = 1; row <= rows; row++)
    for (int at = (row * COLUMNS) + 1; at < ((row + 1) * COLUMNS) - 1; at++) {
      double curvature = u[at - COLUMNS] + u[at - 1] + u[at + 1] + u[at + COLUMNS] - (4 * u[at]);
      next[at] = u[at] + (conductivity * (1 + (0.2 * u[at])) * curvature) - (1e-3 * pow(u[at], 4));
    }
}

static void deal_rows(const double *plate, double *strip) {
  int *counts = calloc(ranks, sizeof *counts), *places = calloc(ranks, sizeof *places);
  for (int owner = 0; owner < ranks; owner++) {
    places[owner] = first_row(owner) * COLUMNS;
    counts[owner] = (first_row(owner + 1) * COLUMNS) - places[owner];
  }
  MPI_Scatterv(plate, counts, places, MPI_DOUBLE, strip + COLUMNS, counts[rank], MPI_DOUBLE, 0,
               MPI_COMM_WORLD);
  free(counts);
  free(places);
}

/* Only rank 0's `x` is read, and the other ranks give 0. */
static double misfit(const double *x) {
  int rows = first_row(rank + 1) - first_row(rank), size = (rows + 2) * COLUMNS;
  double *u = calloc(size, sizeof *u), *next = calloc(size, sizeof *next), conductivity = x[0];
  MPI_Bcast(&conductivity, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  deal_rows(x + 1, u);
  for (int step = 0; step < STEPS; step++) {
    ad_checkpoint(0);
    exchange_halos(u, rows);
    diffuse(u, next, rows, conductivity);
    double *old = u;
    u = next;
    next = old;
  }
  double own = 0, total = 0;
  for (int at = COLUMNS; at < size - COLUMNS; at++)
    own += (u[at] - 0.25) * (u[at] - 0.25);
  MPI_Reduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  free(u);
  free(next);
  return total;
}

static double direction(int i) { return i ? cos(0.01 * i * i) : 0.01; }

static double misfit_at(const double *x, double distance) {
  double moved[INPUTS];
  for (int i = 0; i < INPUTS; i++)
    moved[i] = x[i] + (distance * direction(i));
  return misfit(moved);
}

int main(int count, char **arguments) {
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > ROWS)
    MPI_Abort(MPI_COMM_WORLD, 1);
  double x[INPUTS] = {0.15}, gradient[INPUTS], slope = 0;
  for (int i = 1; i < INPUTS; i++)
    x[i] = 0.6 + (0.4 * sin(0.011 * i) * cos(0.3 * i));
  double value = ad_gradient(misfit(ad_input(x, INPUTS)), gradient);
  double difference = (misfit_at(x, 1e-4) - misfit_at(x, -1e-4)) / 2e-4;
  MPI_Finalize();
  if (rank > 0)
    return 0;
  for (int i = 0; i < INPUTS; i++)
    slope += gradient[i] * direction(i);
  printf("misfit %.6f, by the conductivity %.6f\n", value, gradient[0]);
  printf("along one direction %.6f, by differences %.6f\n", slope, difference);
  for (int i = 0; count > 1 && i < INPUTS; i++)
    printf("%.17g\n", gradient[i]);
  return !(fabs(slope - difference) < 1e-6 * fabs(difference));
}
