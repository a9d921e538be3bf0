/* Models of MPI's C functions. */
#include "operations.h"

/* Null for one that is ignored. */
INLINE Status *wanted(Status *status) { return status == STATUS_IGNORE ? NULL : status; }

int MODEL(MPI_Comm_rank)(Comm comm, int *rank) { return *rank = __adlir_MPI_rank(comm), 0; }
int MODEL(MPI_Comm_size)(Comm comm, int *size) { return *size = __adlir_MPI_size(comm), 0; }
int MODEL(MPI_Barrier)(Comm comm) { return replied(__adlir_MPI_barrier(comm)); }
double MODEL(MPI_Wtime)(void) { return __adlir_reply(0), __adlir_MPI_time(); }

/* The compiler then knows that paths to this call never return. */
int MODEL(MPI_Abort)(Comm comm, int code) {
  MPI_Abort(comm, code);
  abort();
}

int MODEL(MPI_Comm_free)(Comm *comm) {
  writes(comm, 1, sizeof *comm);
  return __adlir_MPI_free(comm);
}

int MODEL(MPI_Cart_shift)(Comm comm, int direction, int distance, int *source, int *destination) {
  writes(source, 1, sizeof *source);
  writes(destination, 1, sizeof *destination);
  return __adlir_MPI_shift(comm, direction, distance, source, destination);
}

#define ENVELOPE int count, Datatype type, int rank, int tag, Comm comm
#define SENDS(blocking, immediate, persistent, mode)                                               \
  int MODEL(blocking)(const void *buffer, ENVELOPE) {                                              \
    return send(buffer, count, type, rank, tag, comm, mode);                                       \
  }                                                                                                \
                                                                                                   \
  int MODEL(immediate)(const void *buffer, ENVELOPE, Request *request) {                           \
    writes(request, 1, sizeof *request);                                                           \
    return begin_send(buffer, count, type, rank, tag, comm, request, mode);                        \
  }                                                                                                \
                                                                                                   \
  int MODEL(persistent)(const void *buffer, ENVELOPE, Request *request) {                          \
    writes(request, 1, sizeof *request);                                                           \
    return persist(buffer, count, type, rank, tag, comm, request, mode);                           \
  }

SENDS(MPI_Send, MPI_Isend, MPI_Send_init, STANDARD)
SENDS(MPI_Ssend, MPI_Issend, MPI_Ssend_init, SYNCHRONOUS)
SENDS(MPI_Bsend, MPI_Ibsend, MPI_Bsend_init, BUFFERED)
SENDS(MPI_Rsend, MPI_Irsend, MPI_Rsend_init, READY)

int MODEL(MPI_Recv)(void *buffer, int count, Datatype type, int from, int tag, Comm comm,
                    Status *status) {
  return receive(buffer, count, type, from, tag, comm, NULL, wanted(status));
}

int MODEL(MPI_Sendrecv)(const void *out, int out_count, Datatype out_type, int to, int out_tag,
                        void *in, int in_count, Datatype in_type, int from, int in_tag, Comm comm,
                        Status *status) {
  return send_and_receive(out, out_count, out_type, to, out_tag, in, in_count, in_type, from,
                          in_tag, comm, wanted(status), STANDARD);
}

int MODEL(MPI_Sendrecv_replace)(void *buffer, int count, Datatype type, int to, int out_tag,
                                int from, int in_tag, Comm comm, Status *status) {
  return send_and_receive(buffer, count, type, to, out_tag, buffer, count, type, from, in_tag, comm,
                          wanted(status), FROM_COPY);
}

int MODEL(MPI_Irecv)(void *buffer, int count, Datatype type, int from, int tag, Comm comm,
                     Request *request) {
  writes(request, 1, sizeof *request);
  return begin_receive(buffer, count, type, from, tag, comm, NULL, request);
}

int MODEL(MPI_Mrecv)(void *buffer, int count, Datatype type, Message *matched, Status *status) {
  writes(matched, 1, sizeof *matched);
  return receive(buffer, count, type, ANY_SOURCE, 0, 0, matched, wanted(status));
}

int MODEL(MPI_Imrecv)(void *buffer, int count, Datatype type, Message *matched, Request *request) {
  writes(matched, 1, sizeof *matched);
  writes(request, 1, sizeof *request);
  return begin_receive(buffer, count, type, ANY_SOURCE, 0, 0, matched, request);
}

int MODEL(MPI_Recv_init)(void *buffer, ENVELOPE, Request *request) {
  writes(request, 1, sizeof *request);
  return persist(buffer, count, type, rank, tag, comm, request, RECEIVING);
}

int MODEL(MPI_Start)(const Request *request) { return start(*request); }

int MODEL(MPI_Startall)(int count, const Request *requests) {
  int error = 0;
  for (int i = 0; i < count; i++) {
    int own = start(requests[i]);
    error = error ? error : own;
  }
  return error;
}

int MODEL(MPI_Cancel)(const Request *request) { return replied(__adlir_MPI_cancel(*request)); }

int MODEL(MPI_Request_free)(Request *request) {
  int error = replied(__adlir_MPI_free_request(*request));
  *request = REQUEST_NULL;
  return error;
}

INLINE int complete(int how, int count, Request *requests, int *flag, int *found, int *indices,
                    Status *statuses) {
  writes(requests, count, sizeof *requests);
  completes(how, count, flag, found, indices, statuses);
  return replied(__adlir_MPI_complete(how, count, requests, flag, found, indices, statuses));
}

int MODEL(MPI_Wait)(Request *request, Status *status) {
  return complete(ONE, 1, request, NULL, NULL, NULL, wanted(status));
}

int MODEL(MPI_Test)(Request *request, int *flag, Status *status) {
  return complete(ONE | TESTS, 1, request, flag, NULL, NULL, wanted(status));
}

int MODEL(MPI_Waitall)(int count, Request *requests, Status *statuses) {
  return complete(ALL, count, requests, NULL, NULL, NULL, wanted(statuses));
}

int MODEL(MPI_Testall)(int count, Request *requests, int *flag, Status *statuses) {
  return complete(ALL | TESTS, count, requests, flag, NULL, NULL, wanted(statuses));
}

int MODEL(MPI_Waitany)(int count, Request *requests, int *index, Status *status) {
  return complete(ANY, count, requests, NULL, NULL, index, wanted(status));
}

int MODEL(MPI_Testany)(int count, Request *requests, int *index, int *flag, Status *status) {
  return complete(ANY | TESTS, count, requests, flag, NULL, index, wanted(status));
}

int MODEL(MPI_Waitsome)(int count, Request *requests, int *found, int *indices, Status *statuses) {
  return complete(SOME, count, requests, NULL, found, indices, wanted(statuses));
}

int MODEL(MPI_Testsome)(int count, Request *requests, int *found, int *indices, Status *statuses) {
  return complete(SOME | TESTS, count, requests, NULL, found, indices, wanted(statuses));
}

int MODEL(MPI_Request_get_status)(Request request, int *flag, Status *status) {
  return complete(ONE | TESTS | KEEPS, 1, &request, flag, NULL, NULL, wanted(status));
}

int MODEL(MPI_Probe)(int from, int tag, Comm comm, Status *status) {
  return probe(from, tag, comm, NULL, NULL, wanted(status));
}

int MODEL(MPI_Iprobe)(int from, int tag, Comm comm, int *flag, Status *status) {
  return probe(from, tag, comm, flag, NULL, wanted(status));
}

int MODEL(MPI_Mprobe)(int from, int tag, Comm comm, Message *matched, Status *status) {
  return probe(from, tag, comm, NULL, matched, wanted(status));
}

int MODEL(MPI_Improbe)(int from, int tag, Comm comm, int *flag, Message *matched, Status *status) {
  return probe(from, tag, comm, flag, matched, wanted(status));
}

int MODEL(MPI_Get_count)(const Status *status, Datatype type, int *count) {
  return *count = (int)__adlir_MPI_count(status, type, false), 0;
}

int MODEL(MPI_Get_elements)(const Status *status, Datatype type, int *count) {
  return *count = count_elements(status, type), 0;
}

int MODEL(MPI_Get_elements_x)(const Status *status, Datatype type, long long *count) {
  return *count = __adlir_MPI_count(status, type, true), 0;
}

int MODEL(MPI_Test_cancelled)(const Status *status, int *flag) {
  return *flag = status->cancelled, 0;
}

int MODEL(MPI_Bcast)(void *buffer, int count, Datatype type, int root, Comm comm) {
  return broadcast(buffer, count, type, root, comm);
}

int MODEL(MPI_Reduce)(const void *out, void *in, int count, Datatype type, Operator operation,
                      int root, Comm comm) {
  return reduce(out, in, count, type, operation, root, comm);
}

int MODEL(MPI_Allreduce)(const void *out, void *in, int count, Datatype type, Operator operation,
                         Comm comm) {
  return reduce(out, in, count, type, operation, EVERY_RANK, comm);
}

#define EVEN(name) const void *name, int name##_count, Datatype name##_type
#define EVENLY(name) name, name##_count, NULL, NULL, name##_type
#define VARYING(name)                                                                              \
  const void *name, const int *name##_counts, const int *name##_places, Datatype name##_type
#define UNEVENLY(name) name, 0, name##_counts, name##_places, name##_type

int MODEL(MPI_Gather)(EVEN(out), EVEN(in), int root, Comm comm) {
  return exchange(GATHER, EVENLY(out), EVENLY(in), root, comm);
}

int MODEL(MPI_Gatherv)(EVEN(out), VARYING(in), int root, Comm comm) {
  return exchange(GATHER | UNEVEN, EVENLY(out), UNEVENLY(in), root, comm);
}

int MODEL(MPI_Scatter)(EVEN(out), EVEN(in), int root, Comm comm) {
  return exchange(SCATTER, EVENLY(out), EVENLY(in), root, comm);
}

int MODEL(MPI_Scatterv)(VARYING(out), EVEN(in), int root, Comm comm) {
  return exchange(SCATTER | UNEVEN, UNEVENLY(out), EVENLY(in), root, comm);
}

int MODEL(MPI_Allgather)(EVEN(out), EVEN(in), Comm comm) {
  return exchange(ALLGATHER, EVENLY(out), EVENLY(in), EVERY_RANK, comm);
}

int MODEL(MPI_Allgatherv)(EVEN(out), VARYING(in), Comm comm) {
  return exchange(ALLGATHER | UNEVEN, EVENLY(out), UNEVENLY(in), EVERY_RANK, comm);
}

int MODEL(MPI_Alltoall)(EVEN(out), EVEN(in), Comm comm) {
  return exchange(ALLTOALL, EVENLY(out), EVENLY(in), EVERY_RANK, comm);
}

int MODEL(MPI_Alltoallv)(VARYING(out), VARYING(in), Comm comm) {
  return exchange(ALLTOALL | UNEVEN, UNEVENLY(out), UNEVENLY(in), EVERY_RANK, comm);
}
