// A program starts MPI itself, and loads the derivative afterwards.
// UNSUPPORTED: sanitizers
// RUN: %mpicc -O2 -shared -fPIC %s -o %t.so
// RUN: env OMPI_CC=clang mpicc -DHOST %s -o %t
// RUN: mpirun -n 2 %t %t.so start
// RUN: not mpirun -n 2 %t %t.so 2>&1 | FileCheck %s
#include <mpi.h>

#ifdef HOST
#include <dlfcn.h>

int main(int count, char **arguments) {
  MPI_Init(&count, &arguments);
  int (*run)(int) = dlsym(dlopen(arguments[1], RTLD_NOW), "run");
  int wrong = run(count > 2);
  MPI_Finalize();
  return wrong;
}
#else
#include <adlir.h>

static double crossed(const double *x, int peer) {
  double other;
  // CHECK: loaded.c:[[@LINE+1]]:{{.*}} call ad_mpi_start() on every rank after MPI_Init
  MPI_Sendrecv(x, 1, MPI_DOUBLE, peer, 0, &other, 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  return *x * other;
}

int run(int starts) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (starts)
    ad_mpi_start();
  double x = 3 + rank, slope;
  ad_gradient(crossed(ad_input(&x, 1), 1 - rank), &slope);
  return slope != 2 * (4 - rank);
}
#endif
