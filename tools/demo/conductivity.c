/* Recovers a plate's conductivity from its steady temperatures. The solver is conjugate gradients,
 * on rows that are dealt out to MPI's ranks, and its derivative is implicit.
 *
 *   OMPI_CC=ad-cc mpicc -O2 conductivity.c -lm -o conductivity && mpirun -n 2 ./conductivity */
#include <adlir.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 24, CELLS = SIDE * SIDE, TERMS = 3 };

static int rank, ranks, first_row, rows;

static double conductivity(const double *p, double row, double column) {
  return exp(p[0] + (p[1] * column / SIDE) + (p[2] * row / SIDE));
}

/* The heat that each of this rank's cells loses, less `source`. The plate's edges are cold. */
static void imbalance(const double *p, double source, const double *u, double *r) {
  double above[SIDE] = {0}, below[SIDE] = {0};
  int up = rank ? rank - 1 : MPI_PROC_NULL, down = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  MPI_Sendrecv(u, SIDE, MPI_DOUBLE, up, 0, below, SIDE, MPI_DOUBLE, down, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Sendrecv(u + ((rows - 1) * SIDE), SIDE, MPI_DOUBLE, down, 1, above, SIDE, MPI_DOUBLE, up, 1,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < SIDE; j++) {
      int at = (i * SIDE) + j, row = first_row + i;
      r[at] = (conductivity(p, row - 0.5, j) * (u[at] - (i ? u[at - SIDE] : above[j]))) +
              (conductivity(p, row + 0.5, j) * (u[at] - (i + 1 < rows ? u[at + SIDE] : below[j]))) +
              (conductivity(p, row, j - 0.5) * (u[at] - (j ? u[at - 1] : 0))) +
              (conductivity(p, row, j + 0.5) * (u[at] - (j + 1 < SIDE ? u[at + 1] : 0))) - source;
    }
}

static double dot(const double *a, const double *b) {
  double sum = 0;
  for (int i = 0; i < rows * SIDE; i++)
    sum += a[i] * b[i];
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

static void solve(const double *p, double *u) {
  double r[CELLS], direction[CELLS], product[CELLS];
  imbalance(p, 1, u, r);
  memcpy(direction, r, sizeof r);
  for (double size = dot(r, r); size > 1e-20;) {
    imbalance(p, 0, direction, product);
    double step = size / dot(direction, product), old = size;
    for (int i = 0; i < rows * SIDE; i++) {
      u[i] -= step * direction[i];
      r[i] -= step * product[i];
    }
    size = dot(r, r);
    for (int i = 0; i < rows * SIDE; i++)
      direction[i] = r[i] + (size / old * direction[i]);
  }
}

/* This rank's part of it. Each solve starts from the last one's `u`. */
static double misfit(const double *p, double *u, const double *measured) {
  double r[CELLS], sum = 0;
  int n = rows * SIDE;
  ad_implicit(solve(p, u), imbalance(p, 1, ad_input(u, n), ad_output(r, n)));
  for (int i = 0; i < n; i++)
    sum += (u[i] - measured[i]) * (u[i] - measured[i]) / CELLS;
  return sum;
}

/* Gradient descent, with Barzilai and Borwein's steps. Every rank has a copy of p. */
static void fit(double *p, const double *measured) {
  double u[CELLS] = {0}, gradient[TERMS], last[TERMS] = {0}, rate = 1e-3;
  for (int step = 0; step < 200; step++) {
    ad_gradient(misfit(ad_input(p, TERMS), u, measured), gradient);
    MPI_Allreduce(MPI_IN_PLACE, gradient, TERMS, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double along = 0, change = 0, size = 0;
    for (int k = 0; k < TERMS; k++) {
      along += last[k] * (last[k] - gradient[k]);
      change += (last[k] - gradient[k]) * (last[k] - gradient[k]);
      size += gradient[k] * gradient[k];
    }
    if (size < 1e-9)
      return;
    rate *= along > 0 ? along / change : 1;
    for (int k = 0; k < TERMS; k++)
      p[k] -= rate * (last[k] = gradient[k]);
  }
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  first_row = rank * SIDE / ranks;
  rows = ((rank + 1) * SIDE / ranks) - first_row;
  double truth[TERMS] = {0.5, 0.8, -0.4}, p[TERMS] = {0}, measured[CELLS] = {0};
  solve(truth, measured);
  fit(p, measured);
  if (!rank)
    printf("the conductivity is exp(%.3f %+.3f x %+.3f y)\n", p[0], p[1], p[2]);
  MPI_Finalize();
}
