// RUN: not %mpicc %s -o %t 2>&1 | FileCheck %s
// RUN: not %mpicc -O2 -DSECOND %s -o %t 2>&1 | FileCheck %s --check-prefix=SECOND
// RUN: %mpicc -O2 -DRUNS %s -o %t
// RUN: not mpirun -n 2 %t operator 2>&1 | FileCheck %s --check-prefix=OPERATOR
// RUN: not mpirun -n 2 %t record 2>&1 | FileCheck %s --check-prefix=RECORD
// RUN: not mpirun -n 2 %t pending 2>&1 | FileCheck %s --check-prefix=PENDING
// RUN: not mpirun -n 2 %t modes 2>&1 | FileCheck %s --check-prefix=MODES
#include "enzyme.h"

#include <adlir.h>
#include <mpi.h>
#include <stddef.h>

#define WORLD MPI_COMM_WORLD

double bytes(const double *x) {
  double y = x[0];
  // CHECK-DAG: refused.c:[[@LINE+1]]:{{.*}} this datatype cannot carry a derivative [ad-unsupported]
  MPI_Bcast(&y, sizeof y, MPI_BYTE, 0, WORLD);
  return y;
}

double scanned(const double *x) {
  double y;
  // CHECK-DAG: refused.c:[[@LINE+1]]:{{.*}} 'MPI_Scan'{{.*}} [ad-no-derivative]
  MPI_Scan(x, &y, 1, MPI_DOUBLE, MPI_SUM, WORLD);
  return y;
}

double carried(const double *x, MPI_Win window, MPI_File file) {
  double y = x[0];
  char bytes[sizeof y];
  MPI_Request request;
  // CHECK-DAG: refused.c:[[@LINE+1]]:{{.*}} 'MPI_Put'{{.*}} [ad-no-derivative]
  MPI_Put(x, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, window);
  // CHECK-DAG: refused.c:[[@LINE+1]]:{{.*}} 'MPI_Pack'{{.*}} [ad-no-derivative]
  MPI_Pack(x, 1, MPI_DOUBLE, bytes, sizeof bytes, &(int){0}, WORLD);
  // CHECK-DAG: refused.c:[[@LINE+1]]:{{.*}} 'MPI_File_write'{{.*}} [ad-no-derivative]
  MPI_File_write(file, x, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
  // CHECK-DAG: refused.c:[[@LINE+1]]:{{.*}} 'MPI_Neighbor_alltoall'{{.*}} [ad-no-derivative]
  MPI_Neighbor_alltoall(x, 1, MPI_DOUBLE, &y, 1, MPI_DOUBLE, WORLD);
  // CHECK-DAG: refused.c:[[@LINE+1]]:{{.*}} 'MPI_Ibcast'{{.*}} [ad-no-derivative]
  MPI_Ibcast(&y, 1, MPI_DOUBLE, 0, WORLD, &request);
  // CHECK-DAG: refused.c:[[@LINE+1]]:{{.*}} which memory 'PMPI_Start' sends and receives
  PMPI_Start(&request);
  return y;
}

double reduced(const double *x, MPI_Op operation) {
  double y;
  // SECOND: refused.c:[[@LINE+3]]:{{.*}} [ad-unsupported]
  // OPERATOR: refused.c:[[@LINE+2]]:{{.*}} this reduction has no derivative
  // MODES: refused.c:[[@LINE+1]]:{{.*}} the ranks ask for different kinds of derivative
  MPI_Allreduce(x, &y, 1, MPI_DOUBLE, operation, WORLD);
  return y * y;
}

typedef struct {
  double weight;
  int label;
} Item;

double recorded(const double *x, MPI_Datatype type) {
  Item item = {x[0], 1};
  // RECORD: refused.c:[[@LINE+1]]:{{.*}} this datatype cannot carry a derivative
  MPI_Bcast(&item, 1, type, 0, WORLD);
  return item.weight;
}

static double late;

double pending(const double *x, MPI_Request *request) {
  // PENDING: refused.c:[[@LINE+1]]:{{.*}} has to be completed inside the function
  MPI_Irecv(&late, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, WORLD, request);
  return x[0];
}

static void keep(void *from, void *to, int *count, MPI_Datatype *type) {}

int main(int count, char **arguments) {
  double x = 1, slope;
  int rank;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(WORLD, &rank);
#if defined SECOND
  ad_hessian(reduced(ad_input(&x, 1), MPI_SUM), &slope);
#elif defined RUNS
  MPI_Op own;
  MPI_Datatype type;
  MPI_Request request;
  MPI_Op_create(keep, 1, &own);
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(Item, label)},
                         (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &type);
  MPI_Type_commit(&type);
  char which = arguments[1][0];
  if (which == 'r')
    ad_gradient(recorded(ad_input(&x, 1), type), &slope);
  else if (which == 'p')
    ad_gradient(pending(ad_input(&x, 1), &request), &slope);
  else if (which == 'o' || rank == 0)
    ad_gradient(reduced(ad_input(&x, 1), which == 'o' ? own : MPI_SUM), &slope);
  else
    ad_jvp(reduced(ad_input(&x, 1), MPI_SUM), &x, &slope);
#else
  ad_gradient(bytes(ad_input(&x, 1)), &slope);
  ad_gradient(scanned(ad_input(&x, 1)), &slope);
  ad_gradient(carried(ad_input(&x, 1), MPI_WIN_NULL, MPI_FILE_NULL), &slope);
#endif
  return MPI_Finalize();
}
