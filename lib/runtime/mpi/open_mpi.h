/* The part of Open MPI's binary interface that is used here, so that Adlir builds without it.
 * test/mpi/interface.c compares it with mpi.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Handles are addresses, and the predefined ones are those of these objects. */
typedef void *Comm, *Datatype, *Operator, *Request, *Message, *Window, *Group;
extern char ompi_mpi_comm_world[1], ompi_mpi_comm_self[1], ompi_mpi_comm_null[1];
extern char ompi_request_null[1], ompi_message_no_proc[1];
extern char ompi_mpi_op_sum[1], ompi_mpi_op_prod[1], ompi_mpi_op_max[1], ompi_mpi_op_min[1];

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

#define DECLARE_TYPE(name) extern char ompi_mpi_##name[1];
DOUBLE_TYPES(DECLARE_TYPE)
FLOAT_TYPES(DECLARE_TYPE)
INTEGER_TYPES(DECLARE_TYPE)
BYTE_TYPES(DECLARE_TYPE)
OTHER_FLOAT_TYPES(DECLARE_TYPE)
#define OR_IS(name) | (type == ompi_mpi_##name)
#define IS_AMONG(TYPES) (0 TYPES(OR_IS))

#define IN_PLACE ((void *)1)
enum { ANY_SOURCE = -1, PROC_NULL = -2, ROOT = -4, UNDEFINED = -32766 };
enum { TAG_UB = 0, COMBINER_NAMED = 0, THREAD_MULTIPLE = 3 };
enum { WINDOW_BASE = 7, WINDOW_SIZE = 8, WINDOW_FLAVOUR = 10 };
enum { CREATED_WINDOW = 1, DYNAMIC_WINDOW = 3, SHARED_WINDOW = 4 };
enum { FORTRAN_COMM_NULL = 2, FORTRAN_REQUEST_NULL = 0, FORTRAN_MESSAGE_NULL = 0 };
extern int mpi_fortran_bottom_, mpi_fortran_in_place_;
extern int mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_;
enum { FORTRAN_BYTE = 1, FORTRAN_INTEGER = 7, FORTRAN_REAL = 13, FORTRAN_DOUBLE_PRECISION = 17 };

/* Fortran's has the same bytes, as an array of integers. */
typedef struct __attribute__((packed, aligned(4))) {
  int source, tag, error, cancelled;
  size_t bytes;
} Status;

int PMPI_Init(int *, char ***), PMPI_Init_thread(int *, char ***, int, int *);
int MPI_Abort(Comm, int), MPI_Barrier(Comm), MPI_Query_thread(int *);
double MPI_Wtime(void);
int MPI_Comm_rank(Comm, int *), MPI_Comm_size(Comm, int *), MPI_Comm_remote_size(Comm, int *);
int MPI_Comm_test_inter(Comm, int *), MPI_Comm_dup(Comm, Comm *), MPI_Comm_free(Comm *);
int MPI_Comm_get_attr(Comm, int, void *, int *), MPI_Cart_shift(Comm, int, int, int *, int *);
Comm MPI_Comm_f2c(int);
Datatype MPI_Type_f2c(int);
Operator MPI_Op_f2c(int);
Request MPI_Request_f2c(int);
Message MPI_Message_f2c(int);
Window MPI_Win_f2c(int);
int MPI_Request_c2f(Request), MPI_Message_c2f(Message);
int MPI_Win_get_attr(Window, int, void *, int *), MPI_Win_get_group(Window, Group *);
int MPI_Win_shared_query(Window, int, ptrdiff_t *, int *, void *);
int MPI_Group_size(Group, int *), MPI_Group_free(Group *);

int MPI_Type_size(Datatype, int *), MPI_Type_free(Datatype *);
int MPI_Type_dup(Datatype, Datatype *);
int MPI_Type_get_extent(Datatype, ptrdiff_t *, ptrdiff_t *);
int MPI_Type_get_true_extent(Datatype, ptrdiff_t *, ptrdiff_t *);
int MPI_Type_get_envelope(Datatype, int *, int *, int *, int *);
int MPI_Type_get_contents(Datatype, int, int, int, int *, ptrdiff_t *, Datatype *);
int MPI_Type_create_keyval(int (*)(Datatype, int, void *, void *, void *, int *),
                           int (*)(Datatype, int, void *, void *), int *, void *);
int OMPI_C_MPI_TYPE_NULL_COPY_FN(Datatype, int, void *, void *, void *, int *);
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
