/* What the models of MPI's C and Fortran names share. Before each call, the buffers that it sends
 * and receives into are named, which gives their shadows to the runtime. After it comes the reply,
 * at which the reverse sweep passes the adjoints back. */
#include "models/library.h"
#include "runtime/mpi/calls.h"

void __adlir_source(MATRIX), __adlir_target(MATRIX), __adlir_bytes(MATRIX, int target);
void __adlir_unnamed(MATRIX);
void __adlir_reply(ptrdiff_t latest);

/* Import takes the prefix off, in a program that uses MPICH. */
#ifdef ADLIR_MPICH
#undef MODEL
#define MODEL(name) MODEL_ATTRIBUTES adlir_model_mpich_##name
#endif

/* At compile time. A datatype that is known only later is left to the runtime. */
#define IS_KNOWN_AMONG(TYPES) (__builtin_constant_p(IS_AMONG(TYPES)) && IS_AMONG(TYPES))

INLINE ptrdiff_t known_size(Datatype type) {
  return IS_KNOWN_AMONG(DOUBLE_TYPES) ? 8 : IS_KNOWN_AMONG(FLOAT_TYPES) ? 4 : 0;
}

/* Gives its length in bytes. */
INLINE ptrdiff_t name_buffer(const void *buffer, ptrdiff_t items, Datatype type, bool target) {
  ptrdiff_t size = known_size(type), bytes = items > 0 ? items * size : 0;
  if (!size)
    bytes = __adlir_MPI_span(buffer, items, type);
  if (IS_KNOWN_AMONG(BYTE_TYPES))
    __adlir_bytes(buffer, 1, items, 1, 1, 1, target);
  else if (IS_KNOWN_AMONG(OTHER_FLOAT_TYPES))
    __adlir_bytes(buffer, 1, bytes, 1, 1, 1, target);
  else if (IS_KNOWN_AMONG(INTEGER_TYPES))
    return bytes;
  else if (target)
    __adlir_target(buffer, size, items, 1, 1, 1);
  else
    __adlir_source(buffer, size, items, 1, 1, 1);
  return bytes;
}

INLINE void sends(const void *buffer, ptrdiff_t items, Datatype type) {
  __adlir_reads(buffer, name_buffer(buffer, items, type, false));
}

INLINE ptrdiff_t receives(void *buffer, ptrdiff_t items, Datatype type) {
  ptrdiff_t bytes = name_buffer(buffer, items, type, true);
  __adlir_updates(buffer, bytes);
  return bytes;
}

/* A result that the caller may not want. */
INLINE void writes(void *result, ptrdiff_t count, size_t size) {
  if (result)
    __adlir_updates(result, count * (ptrdiff_t)size);
}

INLINE int replied(int error) {
  __adlir_reply(__adlir_MPI_latest());
  return error;
}

INLINE int begin_send(const void *buffer, int count, Datatype type, int destination, int tag,
                      Comm comm, Request *request, SendMode mode) {
  sends(buffer, count, type);
  return replied(__adlir_MPI_send(buffer, count, type, destination, tag, comm, request, mode));
}

INLINE int begin_receive(void *buffer, int count, Datatype type, int source, int tag, Comm comm,
                         Message *matched, Request *request) {
  ptrdiff_t bytes = name_buffer(buffer, count, type, true);
  __adlir_awaits(buffer, source == PROC_NULL ? 0 : bytes);
  return replied(__adlir_MPI_receive(buffer, count, type, source, tag, comm, matched, request));
}

INLINE int finish(Request *request, Status *status) {
  writes(status, 1, sizeof *status);
  return replied(__adlir_MPI_complete(ONE, 1, request, NULL, NULL, NULL, status));
}

INLINE int send(const void *buffer, int count, Datatype type, int destination, int tag, Comm comm,
                SendMode mode) {
  Request request;
  int error = begin_send(buffer, count, type, destination, tag, comm, &request, mode);
  return error ? error : __adlir_MPI_complete(ONE, 1, &request, NULL, NULL, NULL, NULL);
}

INLINE int receive(void *buffer, int count, Datatype type, int source, int tag, Comm comm,
                   Message *matched, Status *status) {
  Request request;
  ptrdiff_t bytes = name_buffer(buffer, count, type, true);
  __adlir_updates(buffer, source == PROC_NULL ? 0 : bytes);
  int error = __adlir_MPI_receive(buffer, count, type, source, tag, comm, matched, &request);
  return error ? error : finish(&request, status);
}

INLINE int send_and_receive(const void *out, int out_count, Datatype out_type, int destination,
                            int out_tag, void *in, int in_count, Datatype in_type, int source,
                            int in_tag, Comm comm, Status *status, SendMode mode) {
  Request request;
  int error = begin_send(out, out_count, out_type, destination, out_tag, comm, &request, mode);
  error = error ? error : receive(in, in_count, in_type, source, in_tag, comm, NULL, status);
  return error ? error : __adlir_MPI_complete(ONE, 1, &request, NULL, NULL, NULL, NULL);
}

INLINE int probe(int source, int tag, Comm comm, int *flag, Message *matched, Status *status) {
  writes(flag, 1, sizeof *flag);
  writes(matched, 1, sizeof *matched);
  writes(status, 1, sizeof *status);
  return replied(__adlir_MPI_probe(source, tag, comm, flag, matched, status));
}

/* All that a completion does but to its requests. */
INLINE void completes(int how, int count, int *flag, int *found, int *indices, Status *statuses) {
  int results = (how & ~TESTS) == ANY ? 1 : count;
  writes(flag, 1, sizeof *flag);
  writes(found, 1, sizeof *found);
  writes(indices, results, sizeof *indices);
  writes(statuses, results, sizeof *statuses);
  __adlir_arrives();
}

INLINE int count_elements(const Status *status, Datatype type) {
  long long count = __adlir_MPI_count(status, type, true);
  return count == (int)count ? (int)count : UNDEFINED;
}

INLINE int persist(const void *buffer, int count, Datatype type, int rank, int tag, Comm comm,
                   Request *request, SendMode mode) {
  __adlir_kept(buffer, 0, 0, 1, 1, 1, NULL);
  name_buffer(buffer, count, type, mode == RECEIVING);
  return replied(__adlir_MPI_persist(buffer, count, type, rank, tag, comm, request, mode));
}

INLINE int start(Request request) {
  void *buffer = __adlir_MPI_awaited(request);
  __adlir_awaits(buffer, __adlir_MPI_awaited_bytes(request));
  __adlir_unnamed(buffer, 0, 0, 1, 1, 1);
  return replied(__adlir_MPI_start(request));
}

INLINE int delivered(int error, void *buffer, ptrdiff_t bytes) {
  __adlir_MPI_log(buffer, bytes);
  return replied(error);
}

INLINE int broadcast(void *buffer, int count, Datatype type, int root, Comm comm) {
  ptrdiff_t bytes = 0;
  if (__adlir_MPI_is_root(comm, root))
    sends(buffer, count, type);
  else
    bytes = receives(buffer, count, type);
  return delivered(__adlir_MPI_broadcast(buffer, count, type, root, comm), buffer, bytes);
}

INLINE int reduce(const void *source, void *target, int count, Datatype type, Operator operation,
                  int root, Comm comm) {
  if (source == IN_PLACE)
    sends(target, count, type);
  else
    sends(source, count, type);
  bool gets = root == EVERY_RANK || __adlir_MPI_is_root(comm, root);
  ptrdiff_t bytes = gets ? receives(target, count, type) : 0;
  return delivered(__adlir_MPI_reduce(source, target, count, type, operation, root, comm), target,
                   bytes);
}

#define ITEMS(name, for_each)                                                                      \
  ((for_each) ? __adlir_MPI_items(comm, name##_count, name##_counts, name##_places) : name##_count)
#define PASS_ON(name) name, name##_count, name##_counts, name##_places, name##_type

INLINE int exchange(int how, SIDE(source), SIDE(target), int root, Comm comm) {
  int pattern = how & ~UNEVEN;
  bool leads = (pattern == GATHER || pattern == SCATTER) && __adlir_MPI_is_root(comm, root);
  if (source == IN_PLACE && pattern != GATHER)
    sends(target, ITEMS(target, true), target_type);
  else if (source != IN_PLACE && (pattern != SCATTER || leads))
    sends(source, ITEMS(source, pattern == SCATTER || pattern == ALLTOALL), source_type);
  ptrdiff_t bytes = 0;
  if (pattern == GATHER ? leads : pattern != SCATTER || target != IN_PLACE)
    bytes = receives((void *)target, ITEMS(target, pattern != SCATTER), target_type);
  return delivered(__adlir_MPI_exchange(how, PASS_ON(source), PASS_ON(target), root, comm),
                   (void *)target, bytes);
}
