// What the runtime assumes of each MPI holds for the one that is installed.
// RUN: env OMPI_CC=clang mpicc -DWITH_MPI_H %s -c -o %t.o
// RUN: env OMPI_CC=clang mpicc %s %t.o -o %t && mpirun -n 1 %t
// RUN: %if mpich %{ env MPICH_CC=clang mpicc.mpich -DWITH_MPI_H %s -c -o %t.o %}
// RUN: %if mpich %{ env MPICH_CC=clang mpicc.mpich -DADLIR_MPICH -I%build/generated %s %t.o -o %t %}
// RUN: %if mpich %{ %mpich-run -n 1 %t %}
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Each is what mpi.h has, and what Adlir takes it for. */
// clang-format off
#define FACTS(X) \
  X(MPI_IN_PLACE, IN_PLACE) X(MPI_STATUS_IGNORE, STATUS_IGNORE) X(MPI_ANY_SOURCE, ANY_SOURCE) \
  X(MPI_PROC_NULL, PROC_NULL) X(MPI_ROOT, ROOT) X(MPI_UNDEFINED, UNDEFINED) X(MPI_TAG_UB, TAG_UB) \
  X(MPI_COMBINER_NAMED, COMBINER_NAMED) X(MPI_THREAD_MULTIPLE, 3) X(MPI_WIN_FLAVOR_CREATE, 1) \
  X(MPI_WIN_FLAVOR_DYNAMIC, 3) X(MPI_WIN_FLAVOR_SHARED, 4) X(MPI_WIN_BASE, EITHER(7, 0x66000001)) \
  X(MPI_WIN_SIZE, EITHER(8, 0x66000003)) X(MPI_WIN_CREATE_FLAVOR, EITHER(10, 0x66000007)) \
  X(MPI_Win_c2f(MPI_WIN_NULL), EITHER(0, 0x20000000)) \
  X(MPI_Request_c2f(MPI_REQUEST_NULL), FORTRAN_REQUEST_NULL) \
  X(MPI_Message_c2f(MPI_MESSAGE_NULL), FORTRAN_MESSAGE_NULL) \
  X(MPI_Comm_c2f(MPI_COMM_NULL), FORTRAN_COMM_NULL) X(MPI_Type_c2f(MPI_BYTE), FORTRAN_BYTE) \
  X(MPI_Type_c2f(MPI_INTEGER), FORTRAN_INTEGER) X(MPI_Type_c2f(MPI_REAL), FORTRAN_REAL) \
  X(MPI_Type_c2f(MPI_DOUBLE_PRECISION), FORTRAN_DOUBLE_PRECISION) \
  X(sizeof(MPI_Status), sizeof(Status)) X(offsetof(MPI_Status, MPI_TAG), offsetof(Status, tag)) \
  X(MPI_DOUBLE, NAMED_TYPE(_double)) X(MPI_FLOAT_INT, NAMED_TYPE(_float_int)) \
  X(MPI_REQUEST_NULL, REQUEST_NULL) X(MPI_MESSAGE_NO_PROC, MESSAGE_NO_PROC) \
  X(MPI_COMM_SELF, COMM_SELF) X(MPI_SUM, OP_SUM) X(MPI_PROD, OP_PROD) X(MPI_MAX, OP_MAX) \
  X(MPI_MIN, OP_MIN)
// clang-format on

#define BYTES 0x500000003

/* The status gets that many bytes, and is cancelled. */
void list_facts(intptr_t *facts, void *status);

#ifdef WITH_MPI_H
#include <mpi.h>

void list_facts(intptr_t *facts, void *status) {
  MPI_Init(NULL, NULL);
#define REAL(real, assumed) *facts++ = (intptr_t)(real);
  FACTS(REAL)
  MPI_Status_set_elements_x(status, MPI_BYTE, BYTES);
  MPI_Status_set_cancelled(status, 1);
  MPI_Finalize();
}
#else
#include "../../lib/runtime/mpi/binary.h"

#define EITHER(open_mpi, mpich) (sizeof(Comm) == sizeof(void *) ? (open_mpi) : (mpich))

int main(void) {
  intptr_t facts[64], *fact = facts;
  Status status = {0};
  list_facts(facts, &status);
#define COMPARE(real, assumed)                                                                     \
  if (*fact++ != (intptr_t)(assumed))                                                              \
    return puts(#real " is not " #assumed), 1;
  FACTS(COMPARE)
  return bytes_in(&status) != BYTES || !status.cancelled;
}
#endif
