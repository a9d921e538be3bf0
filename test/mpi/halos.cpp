// An object makes its persistent requests once, and swaps them with its vectors at each step.
// RUN: %cxx-compare-ranks
// RUN: env OMPI_CXX=ad-c++ mpicxx -O2 -fopenmp -I%inputs %s -o %t
// RUN: env OMP_WAIT_POLICY=passive mpirun -n 2 %t
#include "Inputs/ranks.h"

#include <vector>

namespace {

const int STEPS = 6;

struct Field {
  std::vector<double> cells; // The first is the neighbour's last.
  std::vector<MPI_Request> requests;

  void open() {
    cells.resize(1 + N);
    requests.resize(2);
    MPI_Recv_init(cells.data(), 1, MPI_DOUBLE, before(rank), 0, WORLD, requests.data());
    MPI_Send_init(&cells[N], 1, MPI_DOUBLE, after(rank), 0, WORLD, &requests[1]);
  }
};

struct Grid {
  Field now, next;

  void open() { now.open(), next.open(); }

  void step() {
#pragma omp parallel num_threads(2)
    {
#pragma omp master
      {
        MPI_Startall(2, now.requests.data());
        MPI_Waitall(2, now.requests.data(), MPI_STATUSES_IGNORE);
      }
#pragma omp barrier
#pragma omp for
      for (int i = 1; i <= N; i++)
        next.cells[i] = sin(1 + (now.cells[i] * now.cells[i - 1]));
    }
    now.cells.swap(next.cells);
    now.requests.swap(next.requests);
  }
};

double update(double old[][N], int at, int i, int) {
  return sin(1 + (old[at][i] * (i ? old[at][i - 1] : old[before(at)][N - 1])));
}

double serial(int at, int i) { return evolved(update, STEPS, at, i); }

double in_argument(const double *x, Grid *grid) {
  for (int i = 0; i < N; i++)
    grid->now.cells[1 + i] = sin(x[i]);
  for (int step = 0; step < STEPS; step++)
    grid->step();
  double sum = 0;
  for (int i = 0; i < N; i++)
    sum += term(rank, i, sin(x[i]), grid->now.cells[1 + i]);
  return sum;
}

Grid global;

double in_global(const double *x) { return in_argument(x, &global); }

} // namespace

int main() {
  begin_threaded_ranks(MPI_THREAD_FUNNELED);
  Grid grid, shadow;
  global.open(), grid.open(), shadow.open();
  double *x = inputs[rank];
  Sample a = begin_sample(), b = begin_sample();
  for (int run = 0; run < 2; run++) {
    __enzyme_autodiff((void *)in_global, enzyme_dup, x, a.gradient);
    __enzyme_autodiff((void *)in_argument, enzyme_dup, x, b.gradient, enzyme_dup, &grid, &shadow);
  }
  a.slope = __enzyme_fwddiff((void *)in_global, enzyme_dup, x, a.direction);
  b.slope =
      __enzyme_fwddiff((void *)in_argument, enzyme_dup, x, b.direction, enzyme_dup, &grid, &shadow);
  a.value = b.value = in_global(x);
  judge_sample("in_global", serial, &a, 1e-7);
  judge_sample("in_argument", serial, &b, 1e-7);
  return end_ranks();
}
