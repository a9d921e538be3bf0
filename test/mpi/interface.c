// What the runtime assumes of Open MPI holds for the one that is installed.
// RUN: env OMPI_CC=clang mpicc -DWITH_MPI_H %s -c -o %t.o
// RUN: env OMPI_CC=clang mpicc %s %t.o -o %t && mpirun -n 1 %t
#include <stddef.h>
#include <stdio.h>

enum { FACTS = 27 };
void list_facts(long facts[FACTS]);

#ifdef WITH_MPI_H
#include <mpi.h>
#include <string.h>

void list_facts(long facts[FACTS]) {
  MPI_Init(NULL, NULL);
  long own[FACTS] = {(long)MPI_IN_PLACE,
                     MPI_ANY_SOURCE,
                     MPI_PROC_NULL,
                     MPI_ROOT,
                     MPI_UNDEFINED,
                     MPI_TAG_UB,
                     MPI_COMBINER_NAMED,
                     MPI_THREAD_MULTIPLE,
                     MPI_WIN_BASE,
                     MPI_WIN_SIZE,
                     MPI_WIN_CREATE_FLAVOR,
                     MPI_WIN_FLAVOR_CREATE,
                     MPI_WIN_FLAVOR_DYNAMIC,
                     MPI_WIN_FLAVOR_SHARED,
                     MPI_Win_c2f(MPI_WIN_NULL),
                     MPI_Request_c2f(MPI_REQUEST_NULL),
                     MPI_Message_c2f(MPI_MESSAGE_NULL),
                     MPI_Comm_c2f(MPI_COMM_NULL),
                     MPI_Type_c2f(MPI_BYTE),
                     MPI_Type_c2f(MPI_INTEGER),
                     MPI_Type_c2f(MPI_REAL),
                     MPI_Type_c2f(MPI_DOUBLE_PRECISION),
                     sizeof(MPI_Status),
                     offsetof(MPI_Status, _cancelled),
                     offsetof(MPI_Status, _ucount),
                     (long)MPI_DOUBLE,
                     (long)MPI_REQUEST_NULL};
  memcpy(facts, own, sizeof own);
  MPI_Finalize();
}
#else
#include "../../lib/runtime/mpi/open_mpi.h"

int main(void) {
  long real[FACTS];
  long assumed[FACTS] = {(long)IN_PLACE,
                         ANY_SOURCE,
                         PROC_NULL,
                         ROOT,
                         UNDEFINED,
                         TAG_UB,
                         COMBINER_NAMED,
                         THREAD_MULTIPLE,
                         WINDOW_BASE,
                         WINDOW_SIZE,
                         WINDOW_FLAVOUR,
                         CREATED_WINDOW,
                         DYNAMIC_WINDOW,
                         SHARED_WINDOW,
                         0,
                         FORTRAN_REQUEST_NULL,
                         FORTRAN_MESSAGE_NULL,
                         FORTRAN_COMM_NULL,
                         FORTRAN_BYTE,
                         FORTRAN_INTEGER,
                         FORTRAN_REAL,
                         FORTRAN_DOUBLE_PRECISION,
                         sizeof(Status),
                         offsetof(Status, cancelled),
                         offsetof(Status, bytes),
                         (long)ompi_mpi_double,
                         (long)ompi_request_null};
  list_facts(real);
  for (int i = 0; i < FACTS; i++)
    if (assumed[i] != real[i])
      return printf("fact %d is %ld, not %ld\n", i, real[i], assumed[i]), 1;
  return 0;
}
#endif
