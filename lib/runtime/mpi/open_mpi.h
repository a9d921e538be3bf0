/* What binary.h takes from Open MPI. */
#pragma once

/* Handles are addresses, and the predefined ones are those of these objects. */
typedef void *Comm, *Datatype, *Operator, *Request, *Message;
extern char ompi_mpi_comm_world[1], ompi_mpi_comm_self[1], ompi_mpi_comm_null[1];
extern char ompi_request_null[1], ompi_message_no_proc[1];
extern char ompi_mpi_op_sum[1], ompi_mpi_op_prod[1], ompi_mpi_op_max[1], ompi_mpi_op_min[1];
#define COMM_WORLD ompi_mpi_comm_world
#define COMM_SELF ompi_mpi_comm_self
#define COMM_NULL ompi_mpi_comm_null
#define REQUEST_NULL ompi_request_null
#define MESSAGE_NO_PROC ompi_message_no_proc
#define OP_SUM ompi_mpi_op_sum
#define OP_PROD ompi_mpi_op_prod
#define OP_MAX ompi_mpi_op_max
#define OP_MIN ompi_mpi_op_min

#define NAMED_TYPE(name) ompi_mpi##name
#define DECLARE_TYPE(name) extern char ompi_mpi_##name[1];
DOUBLE_TYPES(DECLARE_TYPE)
FLOAT_TYPES(DECLARE_TYPE)
INTEGER_TYPES(DECLARE_TYPE)
BYTE_TYPES(DECLARE_TYPE)
OTHER_FLOAT_TYPES(DECLARE_TYPE)

#define IN_PLACE ((void *)1)
#define STATUS_IGNORE ((Status *)0)
enum { ANY_SOURCE = -1, PROC_NULL = -2, ROOT = -4, TAG_UB = 0, COMBINER_NAMED = 0 };
int OMPI_C_MPI_TYPE_NULL_COPY_FN(Datatype, int, void *, void *, void *, int *);
#define TYPE_NULL_COPY OMPI_C_MPI_TYPE_NULL_COPY_FN

/* Fortran's has the same bytes, as an array of integers. */
typedef struct __attribute__((packed, aligned(4))) {
  int source, tag, error, cancelled;
  size_t bytes;
} Status;
static inline size_t bytes_in(const Status *status) { return status->bytes; }
static inline void set_bytes(Status *status, size_t bytes) { status->bytes = bytes; }

enum { FORTRAN_COMM_NULL = 2, FORTRAN_REQUEST_NULL = 0, FORTRAN_MESSAGE_NULL = 0 };
enum { FORTRAN_BYTE = 1, FORTRAN_INTEGER = 7, FORTRAN_REAL = 13, FORTRAN_DOUBLE_PRECISION = 17 };
extern int mpi_fortran_bottom_, mpi_fortran_in_place_;
extern int mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_;
#define FORTRAN_IN_PLACE (&mpi_fortran_in_place_)
#define FORTRAN_STATUS_IGNORE (&mpi_fortran_status_ignore_)
#define FORTRAN_STATUSES_IGNORE (&mpi_fortran_statuses_ignore_)
Comm MPI_Comm_f2c(int);
Datatype MPI_Type_f2c(int);
Operator MPI_Op_f2c(int);
Request MPI_Request_f2c(int);
Message MPI_Message_f2c(int);
int MPI_Request_c2f(Request), MPI_Message_c2f(Message);
