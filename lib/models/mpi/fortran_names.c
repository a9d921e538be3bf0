/* Models of the subroutines of mpif.h. */
#include "operations.h"

#define COMM __adlir_MPI_fortran_comm(*comm)
#define OPERATOR __adlir_MPI_fortran_operator(*operation)

INLINE Datatype type_of(const int *type) {
  if (!__builtin_constant_p(*type))
    return __adlir_MPI_fortran_type(*type);
  return *type == FORTRAN_DOUBLE_PRECISION ? NAMED_TYPE(_dblprec)
         : *type == FORTRAN_REAL           ? NAMED_TYPE(_real)
         : *type == FORTRAN_INTEGER        ? NAMED_TYPE(_integer)
         : *type == FORTRAN_BYTE           ? NAMED_TYPE(_byte)
                                           : __adlir_MPI_fortran_type(*type);
}

INLINE void *buffer_of(void *buffer) { return buffer == FORTRAN_IN_PLACE ? IN_PLACE : buffer; }

INLINE Status *status_of(int *status) {
  bool ignored = status == FORTRAN_STATUS_IGNORE || status == FORTRAN_STATUSES_IGNORE;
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

double MODEL(mpi_wtime_)(void) { return __adlir_reply(0), __adlir_MPI_time(); }

void MODEL(mpi_get_count_)(int *status, int *type, int *count, int *error) {
  *count = (int)__adlir_MPI_count((Status *)status, type_of(type), false);
  *error = 0;
}

void MODEL(mpi_get_elements_)(int *status, int *type, int *count, int *error) {
  *count = count_elements((Status *)status, type_of(type));
  *error = 0;
}

void MODEL(mpi_get_elements_x_)(int *status, int *type, long long *count, int *error) {
  *count = __adlir_MPI_count((Status *)status, type_of(type), true);
  *error = 0;
}

#define ENVELOPE void *buffer, int *count, int *type, int *rank, int *tag, int *comm
#define ADDRESSED buffer, *count, type_of(type), *rank, *tag, COMM

#define PERSISTS(name, mode)                                                                       \
  void MODEL(name)(ENVELOPE, int *request, int *error) {                                           \
    Request handle;                                                                                \
    *error = persist(ADDRESSED, &handle, mode);                                                    \
    *request = __adlir_MPI_fortran_request(&handle);                                               \
  }

#define SENDS(blocking, immediate, persistent, mode)                                               \
  void MODEL(blocking)(ENVELOPE, int *error) { *error = send(ADDRESSED, mode); }                   \
                                                                                                   \
  void MODEL(immediate)(ENVELOPE, int *request, int *error) {                                      \
    Request handle;                                                                                \
    *error = begin_send(ADDRESSED, &handle, mode);                                                 \
    *request = __adlir_MPI_fortran_request(&handle);                                               \
  }                                                                                                \
                                                                                                   \
  PERSISTS(persistent, mode)

SENDS(mpi_send_, mpi_isend_, mpi_send_init_, STANDARD)
SENDS(mpi_ssend_, mpi_issend_, mpi_ssend_init_, SYNCHRONOUS)
SENDS(mpi_bsend_, mpi_ibsend_, mpi_bsend_init_, BUFFERED)
SENDS(mpi_rsend_, mpi_irsend_, mpi_rsend_init_, READY)
PERSISTS(mpi_recv_init_, RECEIVING)

void MODEL(mpi_recv_)(ENVELOPE, int *status, int *error) {
  *error = receive(ADDRESSED, NULL, status_of(status));
}

void MODEL(mpi_irecv_)(ENVELOPE, int *request, int *error) {
  Request handle;
  *error = begin_receive(ADDRESSED, NULL, &handle);
  *request = __adlir_MPI_fortran_request(&handle);
}

void MODEL(mpi_sendrecv_)(void *out, int *out_count, int *out_type, int *to, int *out_tag, void *in,
                          int *in_count, int *in_type, int *from, int *in_tag, int *comm,
                          int *status, int *error) {
  *error = send_and_receive(out, *out_count, type_of(out_type), *to, *out_tag, in, *in_count,
                            type_of(in_type), *from, *in_tag, COMM, status_of(status), STANDARD);
}

void MODEL(mpi_sendrecv_replace_)(void *buffer, int *count, int *type, int *to, int *out_tag,
                                  int *from, int *in_tag, int *comm, int *status, int *error) {
  *error = send_and_receive(buffer, *count, type_of(type), *to, *out_tag, buffer, *count,
                            type_of(type), *from, *in_tag, COMM, status_of(status), FROM_COPY);
}

void MODEL(mpi_probe_)(int *from, int *tag, int *comm, int *status, int *error) {
  *error = probe(*from, *tag, COMM, NULL, NULL, status_of(status));
}

void MODEL(mpi_iprobe_)(int *from, int *tag, int *comm, int *flag, int *status, int *error) {
  *error = probe(*from, *tag, COMM, flag, NULL, status_of(status));
}

INLINE int match(int from, int tag, Comm comm, int *flag, int *matched, Status *status) {
  Message handle;
  int error = probe(from, tag, comm, flag, &handle, status);
  *matched = flag && !*flag ? FORTRAN_MESSAGE_NULL : __adlir_MPI_fortran_message(&handle);
  return error;
}

void MODEL(mpi_mprobe_)(int *from, int *tag, int *comm, int *matched, int *status, int *error) {
  *error = match(*from, *tag, COMM, NULL, matched, status_of(status));
}

void MODEL(mpi_improbe_)(int *from, int *tag, int *comm, int *flag, int *matched, int *status,
                         int *error) {
  *error = match(*from, *tag, COMM, flag, matched, status_of(status));
}

#define MATCHED                                                                                    \
  buffer, *count, type_of(type), ANY_SOURCE, 0, 0, &(Message) { __adlir_MPI_c_message(*matched) }

void MODEL(mpi_mrecv_)(void *buffer, int *count, int *type, int *matched, int *status, int *error) {
  *error = receive(MATCHED, status_of(status));
  *matched = FORTRAN_MESSAGE_NULL;
}

void MODEL(mpi_imrecv_)(void *buffer, int *count, int *type, int *matched, int *request,
                        int *error) {
  Request handle;
  *error = begin_receive(MATCHED, &handle);
  *request = __adlir_MPI_fortran_request(&handle);
  *matched = FORTRAN_MESSAGE_NULL;
}

void MODEL(mpi_start_)(int *request, int *error) {
  *error = start(__adlir_MPI_c_request(*request));
}

void MODEL(mpi_startall_)(int *count, int *requests, int *error) {
  int first = 0;
  for (int i = 0; i < *count; i++) {
    int own = start(__adlir_MPI_c_request(requests[i]));
    first = first ? first : own;
  }
  *error = first;
}

void MODEL(mpi_cancel_)(int *request, int *error) {
  *error = replied(__adlir_MPI_cancel(__adlir_MPI_c_request(*request)));
}

void MODEL(mpi_request_free_)(int *request, int *error) {
  *error = replied(__adlir_MPI_free_request(__adlir_MPI_c_request(*request)));
  *request = FORTRAN_REQUEST_NULL;
}

INLINE int complete(int how, int count, int *requests, int *flag, int *found, int *indices,
                    int *statuses) {
  writes(requests, count, sizeof *requests);
  completes(how, count, flag, found, indices, status_of(statuses));
  return replied(__adlir_MPI_fortran_complete(how, count, requests, flag, found, indices,
                                              status_of(statuses)));
}

void MODEL(mpi_wait_)(int *request, int *status, int *error) {
  *error = complete(ONE, 1, request, NULL, NULL, NULL, status);
}

void MODEL(mpi_test_)(int *request, int *flag, int *status, int *error) {
  *error = complete(ONE | TESTS, 1, request, flag, NULL, NULL, status);
}

void MODEL(mpi_request_get_status_)(int *request, int *flag, int *status, int *error) {
  *error = complete(ONE | TESTS | KEEPS, 1, &(int){*request}, flag, NULL, NULL, status);
}

void MODEL(mpi_waitall_)(int *count, int *requests, int *statuses, int *error) {
  *error = complete(ALL, *count, requests, NULL, NULL, NULL, statuses);
}

void MODEL(mpi_testall_)(int *count, int *requests, int *flag, int *statuses, int *error) {
  *error = complete(ALL | TESTS, *count, requests, flag, NULL, NULL, statuses);
}

void MODEL(mpi_waitany_)(int *count, int *requests, int *index, int *status, int *error) {
  *error = complete(ANY, *count, requests, NULL, NULL, index, status);
}

void MODEL(mpi_testany_)(int *count, int *requests, int *index, int *flag, int *status,
                         int *error) {
  *error = complete(ANY | TESTS, *count, requests, flag, NULL, index, status);
}

void MODEL(mpi_waitsome_)(int *count, int *requests, int *found, int *indices, int *statuses,
                          int *error) {
  *error = complete(SOME, *count, requests, NULL, found, indices, statuses);
}

void MODEL(mpi_testsome_)(int *count, int *requests, int *found, int *indices, int *statuses,
                          int *error) {
  *error = complete(SOME | TESTS, *count, requests, NULL, found, indices, statuses);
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
