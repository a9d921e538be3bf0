/* Models of the subroutines of mpif.h. */
#include "operations.h"

extern int mpi_fortran_in_place_, mpi_fortran_status_ignore_, mpi_fortran_statuses_ignore_;

#define COMM __adlir_MPI_fortran_comm(*comm)
#define OPERATOR __adlir_MPI_fortran_operator(*operation)

INLINE Datatype type_of(const int *type) {
  if (!__builtin_constant_p(*type))
    return __adlir_MPI_fortran_type(*type);
  return *type == FORTRAN_DOUBLE_PRECISION ? ompi_mpi_dblprec
         : *type == FORTRAN_REAL           ? ompi_mpi_real
         : *type == FORTRAN_INTEGER        ? ompi_mpi_integer
         : *type == FORTRAN_BYTE           ? ompi_mpi_byte
                                           : __adlir_MPI_fortran_type(*type);
}

INLINE void *buffer_of(void *buffer) {
  return buffer == &mpi_fortran_in_place_ ? IN_PLACE : buffer;
}

INLINE Status *status_of(int *status) {
  bool ignored = status == &mpi_fortran_status_ignore_ || status == &mpi_fortran_statuses_ignore_;
  return ignored ? NULL : (Status *)status;
}

void MODEL(mpi_comm_rank_)(int *comm, int *rank, int *error) {
  *rank = __adlir_MPI_rank(COMM);
  *error = 0;
}

void MODEL(mpi_comm_size_)(int *comm, int *size, int *error) {
  *size = __adlir_MPI_size(COMM);
  *error = 0;
}

void MODEL(mpi_comm_free_)(int *comm, int *error) {
  *error = __adlir_MPI_free(&(Comm){COMM});
  *comm = FORTRAN_COMM_NULL;
}

void MODEL(mpi_barrier_)(int *comm, int *error) { *error = replied(__adlir_MPI_barrier(COMM)); }

void MODEL(mpi_get_count_)(int *status, int *type, int *count, int *error) {
  writes(count, 1, sizeof *count);
  *error = __adlir_MPI_count((Status *)status, type_of(type), count);
}

void MODEL(mpi_send_)(void *buffer, int *count, int *type, int *to, int *tag, int *comm,
                      int *error) {
  *error = send(buffer, *count, type_of(type), *to, *tag, COMM, STANDARD);
}

void MODEL(mpi_recv_)(void *buffer, int *count, int *type, int *from, int *tag, int *comm,
                      int *status, int *error) {
  *error = receive(buffer, *count, type_of(type), *from, *tag, COMM, status_of(status));
}

void MODEL(mpi_sendrecv_)(void *out, int *out_count, int *out_type, int *to, int *out_tag, void *in,
                          int *in_count, int *in_type, int *from, int *in_tag, int *comm,
                          int *status, int *error) {
  *error = send_and_receive(out, *out_count, type_of(out_type), *to, *out_tag, in, *in_count,
                            type_of(in_type), *from, *in_tag, COMM, status_of(status), STANDARD);
}

void MODEL(mpi_isend_)(void *buffer, int *count, int *type, int *to, int *tag, int *comm,
                       int *request, int *error) {
  Request handle;
  *error = begin_send(buffer, *count, type_of(type), *to, *tag, COMM, &handle, STANDARD);
  *request = __adlir_MPI_fortran_request(&handle);
}

void MODEL(mpi_irecv_)(void *buffer, int *count, int *type, int *from, int *tag, int *comm,
                       int *request, int *error) {
  Request handle;
  *error = begin_receive(buffer, *count, type_of(type), *from, *tag, COMM, &handle);
  *request = __adlir_MPI_fortran_request(&handle);
}

INLINE int complete(int how, int count, int *requests, Status *statuses) {
  writes(requests, count, sizeof *requests);
  writes(statuses, count, sizeof *statuses);
  __adlir_arrives();
  return replied(__adlir_MPI_fortran_complete(how, count, requests, statuses));
}

void MODEL(mpi_wait_)(int *request, int *status, int *error) {
  *error = complete(ONE, 1, request, status_of(status));
}

void MODEL(mpi_waitall_)(int *count, int *requests, int *statuses, int *error) {
  *error = complete(ALL, *count, requests, status_of(statuses));
}

void MODEL(mpi_bcast_)(void *buffer, int *count, int *type, int *root, int *comm, int *error) {
  *error = broadcast(buffer, *count, type_of(type), *root, COMM);
}

void MODEL(mpi_reduce_)(void *out, void *in, int *count, int *type, int *operation, int *root,
                        int *comm, int *error) {
  *error = reduce(buffer_of(out), in, *count, type_of(type), OPERATOR, *root, COMM);
}

void MODEL(mpi_allreduce_)(void *out, void *in, int *count, int *type, int *operation, int *comm,
                           int *error) {
  *error = reduce(buffer_of(out), in, *count, type_of(type), OPERATOR, EVERY_RANK, COMM);
}

#define EVEN(name) void *name, int *name##_count, int *name##_type
#define EVENLY(name) buffer_of(name), *name##_count, NULL, NULL, type_of(name##_type)

void MODEL(mpi_gather_)(EVEN(out), EVEN(in), int *root, int *comm, int *error) {
  *error = exchange(GATHER, EVENLY(out), EVENLY(in), *root, COMM);
}

void MODEL(mpi_scatter_)(EVEN(out), EVEN(in), int *root, int *comm, int *error) {
  *error = exchange(SCATTER, EVENLY(out), EVENLY(in), *root, COMM);
}

void MODEL(mpi_allgather_)(EVEN(out), EVEN(in), int *comm, int *error) {
  *error = exchange(ALLGATHER, EVENLY(out), EVENLY(in), EVERY_RANK, COMM);
}

void MODEL(mpi_alltoall_)(EVEN(out), EVEN(in), int *comm, int *error) {
  *error = exchange(ALLTOALL, EVENLY(out), EVENLY(in), EVERY_RANK, COMM);
}
