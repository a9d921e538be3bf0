/* What the models of MPI run. Each call logs its results while a checkpointed loop runs forwards,
 * and gives those again when a step is replayed. So a replay passes no message, and the ranks need
 * not agree on what they replay. */
#pragma once

#include "binary.h"
#include "runtime/session/calls.h"

/* The last is for persistent requests only. */
typedef enum { STANDARD, SYNCHRONOUS, BUFFERED, READY, FROM_COPY, RECEIVING } SendMode;
/* Which requests a call completes. It waits for them unless it has TESTS, and frees them unless
 * it has KEEPS. */
enum { ONE, ALL, ANY, SOME, TESTS = 4, KEEPS = 8 };
/* With UNEVEN, the calls that end in v. */
enum { GATHER, SCATTER, ALLGATHER, ALLTOALL, UNEVEN = 4 };
enum { EVERY_RANK = -100 };

/* One buffer of an exchange, which has either the count or the two arrays. */
#define SIDE(name)                                                                                 \
  const void *name, int name##_count, const int *name##_counts, const int *name##_places,          \
      Datatype name##_type

int __adlir_MPI_rank(Comm comm);
int __adlir_MPI_size(Comm comm);
int __adlir_MPI_is_root(Comm comm, int root);
int __adlir_MPI_shift(Comm comm, int direction, int distance, int *source, int *destination);
int __adlir_MPI_barrier(Comm comm);
int __adlir_MPI_free(Comm *comm);
/* The bytes from a buffer's address to the end of its last item. */
ptrdiff_t __adlir_MPI_span(const void *buffer, ptrdiff_t items, Datatype type);
/* How many items a buffer has room for, if it holds `count` or `counts` for each rank. */
ptrdiff_t __adlir_MPI_items(Comm comm, int count, const int *counts, const int *places);
int __adlir_MPI_send(const void *buffer, int count, Datatype type, int destination, int tag,
                     Comm comm, Request *request, SendMode mode);
/* `matched` is null unless a probe has matched the message. */
int __adlir_MPI_receive(void *buffer, int count, Datatype type, int source, int tag, Comm comm,
                        Message *matched, Request *request);
/* The pointers that MPI's own call lacks are null. */
int __adlir_MPI_complete(int how, int count, Request *requests, int *flag, int *found, int *indices,
                         Status *statuses);
int __adlir_MPI_probe(int source, int tag, Comm comm, int *flag, Message *matched, Status *status);
/* Of items, or of the basic elements in them. */
long long __adlir_MPI_count(const Status *status, Datatype type, bool elements);
int __adlir_MPI_cancel(Request request);
int __adlir_MPI_free_request(Request request);

int __adlir_MPI_persist(const void *buffer, int count, Datatype type, int rank, int tag, Comm comm,
                        Request *request, SendMode mode);
/* The buffer that starting a persistent request fills, and its bytes; none for a send. */
void *__adlir_MPI_awaited(Request request);
ptrdiff_t __adlir_MPI_awaited_bytes(Request request);
int __adlir_MPI_start(Request request);

int __adlir_MPI_broadcast(void *buffer, int count, Datatype type, int root, Comm comm);
/* `root` may be EVERY_RANK. */
int __adlir_MPI_reduce(const void *source, void *target, int count, Datatype type,
                       Operator operation, int root, Comm comm);
int __adlir_MPI_exchange(int pattern, SIDE(source), SIDE(target), int root, Comm comm);

Comm __adlir_MPI_fortran_comm(int comm);
Datatype __adlir_MPI_fortran_type(int type);
Operator __adlir_MPI_fortran_operator(int operation);
int __adlir_MPI_fortran_request(const Request *request);
Request __adlir_MPI_c_request(int request);
int __adlir_MPI_fortran_message(const Message *message);
Message __adlir_MPI_c_message(int message);
int __adlir_MPI_fortran_complete(int how, int count, int *requests, int *flag, int *found,
                                 int *indices, Status *statuses);
