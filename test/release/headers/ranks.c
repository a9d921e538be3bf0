// adlir/ranks.h.
// REQUIRES: mpirun
// UNSUPPORTED: sanitizers
// RUN: env OMPI_CC=ad-cc mpicc %strict %s -o %t && mpirun -n 1 %t
#include <adlir/ranks.h>
#include <mpi.h>

int main(int argc, char **argv) {
  void (*const start)(void) = ad_mpi_start;
  MPI_Init(&argc, &argv);
  start();
  return MPI_Finalize();
}
