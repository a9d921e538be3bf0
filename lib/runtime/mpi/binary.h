/* The part of MPI's binary interface that is used here, so that Adlir builds without MPI. The files
 * that include this are compiled once for Open MPI, and with ADLIR_MPICH once for MPICH and its
 * derivatives. test/mpi/interface.c compares both with mpi.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

// clang-format off
#define DOUBLE_TYPES(X) X(double) X(dblprec) X(real8)
#define FLOAT_TYPES(X) X(float) X(real) X(real4)
#define INTEGER_TYPES(X) \
  X(int) X(unsigned) X(long) X(unsigned_long) X(long_long_int) X(unsigned_long_long) X(short) \
  X(unsigned_short) X(int16_t) X(uint16_t) X(int32_t) X(uint32_t) X(int64_t) X(uint64_t) X(2int) \
  X(c_bool) X(cxx_bool) X(aint) X(integer) X(integer8) X(logical)
/* These may hold anything, or floats in a way that has no derivative. */
#define BYTE_TYPES(X) \
  X(byte) X(packed) X(char) X(signed_char) X(unsigned_char) X(int8_t) X(uint8_t) X(character)
#define OTHER_FLOAT_TYPES(X) \
  X(long_double) X(double_int) X(float_int) X(c_float_complex) X(c_double_complex) X(cplex) \
  X(dblcplex) X(cxx_cplex) X(cxx_dblcplex) X(2real) X(2dblprec)
// clang-format on

#ifdef ADLIR_MPICH
#include "mpich.h"
#else
#include "open_mpi.h"
#endif

#define OR_IS(name) | (type == NAMED_TYPE(_##name))
#define IS_AMONG(TYPES) (0 TYPES(OR_IS))
enum { UNDEFINED = -32766 };

int MPI_Abort(Comm, int), MPI_Barrier(Comm);
int MPI_Comm_rank(Comm, int *), MPI_Comm_size(Comm, int *), MPI_Comm_remote_size(Comm, int *);
int MPI_Comm_test_inter(Comm, int *), MPI_Comm_free(Comm *);
int MPI_Comm_get_attr(Comm, int, void *, int *), MPI_Cart_shift(Comm, int, int, int *, int *);

int MPI_Type_size(Datatype, int *), MPI_Type_free(Datatype *);
int MPI_Type_dup(Datatype, Datatype *);
int MPI_Type_get_extent(Datatype, ptrdiff_t *, ptrdiff_t *);
int MPI_Type_get_true_extent(Datatype, ptrdiff_t *, ptrdiff_t *);
int MPI_Type_get_envelope(Datatype, int *, int *, int *, int *);
int MPI_Type_get_contents(Datatype, int, int, int, int *, ptrdiff_t *, Datatype *);
int MPI_Type_create_keyval(int (*)(Datatype, int, void *, void *, void *, int *),
                           int (*)(Datatype, int, void *, void *), int *, void *);
int MPI_Type_get_attr(Datatype, int, void *, int *), MPI_Type_set_attr(Datatype, int, void *);
int MPI_Pack(const void *, int, Datatype, void *, int, int *, Comm);
int MPI_Pack_size(int, Datatype, Comm, int *), MPI_Get_count(const Status *, Datatype, int *);

int MPI_Get_elements_x(const Status *, Datatype, long long *);

typedef int BeginSend(const void *, int, Datatype, int, int, Comm, Request *);
BeginSend MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend;
BeginSend MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init;
BeginSend PMPI_Send_init, PMPI_Ssend_init, PMPI_Bsend_init, PMPI_Rsend_init;
int MPI_Start(Request *), MPI_Cancel(Request *), MPI_Request_get_status(Request, int *, Status *);
int MPI_Request_free(Request *), PMPI_Request_free(Request *);
int MPI_Irecv(void *, int, Datatype, int, int, Comm, Request *);
int MPI_Recv(void *, int, Datatype, int, int, Comm, Status *);
int MPI_Recv_init(void *, int, Datatype, int, int, Comm, Request *);
int PMPI_Recv_init(void *, int, Datatype, int, int, Comm, Request *);
int MPI_Imrecv(void *, int, Datatype, Message *, Request *);
int MPI_Mprobe(int, int, Comm, Message *, Status *);
int MPI_Improbe(int, int, Comm, int *, Message *, Status *);
int MPI_Probe(int, int, Comm, Status *), MPI_Iprobe(int, int, Comm, int *, Status *);
int MPI_Wait(Request *, Status *), MPI_Test(Request *, int *, Status *);
int MPI_Waitall(int, Request *, Status *), MPI_Testall(int, Request *, int *, Status *);
int MPI_Waitany(int, Request *, int *, Status *);
int MPI_Testany(int, Request *, int *, int *, Status *);
int MPI_Waitsome(int, Request *, int *, int *, Status *);
int MPI_Testsome(int, Request *, int *, int *, Status *);

int MPI_Bcast(void *, int, Datatype, int, Comm);
int MPI_Reduce(const void *, void *, int, Datatype, Operator, int, Comm);
int MPI_Allreduce(const void *, void *, int, Datatype, Operator, Comm);
int MPI_Gather(const void *, int, Datatype, void *, int, Datatype, int, Comm);
int MPI_Scatter(const void *, int, Datatype, void *, int, Datatype, int, Comm);
int MPI_Allgather(const void *, int, Datatype, void *, int, Datatype, Comm);
int MPI_Alltoall(const void *, int, Datatype, void *, int, Datatype, Comm);
int MPI_Gatherv(const void *, int, Datatype, void *, const int *, const int *, Datatype, int, Comm);
int MPI_Scatterv(const void *, const int *, const int *, Datatype, void *, int, Datatype, int,
                 Comm);
int MPI_Allgatherv(const void *, int, Datatype, void *, const int *, const int *, Datatype, Comm);
int MPI_Alltoallv(const void *, const int *, const int *, Datatype, void *, const int *,
                  const int *, Datatype, Comm);
