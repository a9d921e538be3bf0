/* Messages between two ranks.
 *
 * One with a derivative is self-describing: after its floats come their tangents, in forward mode,
 * and a trailer. Its length is then odd, as that of floats alone never is. So MPI's own matching
 * pairs derivatives with their messages, even wildcards, and a sender that has none, or is in no
 * request, sends as usual. In reverse mode the trailer says where to send the adjoint, on a
 * communicator of Adlir's own and with a tag that the sender uses once. */
#include "internal.h"

#include <stdatomic.h>
#include <string.h>

typedef struct __attribute__((packed)) {
  int sender, tag; /* A world rank. */
  unsigned lanes;
  bool reverse;
} Trailer;
_Static_assert(sizeof(Trailer) % 2, "its length tells that it is there");

static size_t tangent_bytes(const AdMessages *m) {
  return m->reverse ? 0 : m->lanes * sizeof(double);
}

static size_t length_with_trailer(const Side *side, size_t count) {
  return count * (side->size + tangent_bytes(__adlir_messages())) + sizeof(Trailer);
}

/* How many floats of this size a message has. */
static size_t floats_in(size_t bytes, size_t size) {
  return bytes % 2 ? (bytes - sizeof(Trailer)) / (size + tangent_bytes(__adlir_messages()))
                   : bytes / size;
}

static int adjoint_bytes(const Side *side, size_t count) {
  return __adlir_short_count(side, count * side->lanes * sizeof(double));
}

/* Sending. */

typedef struct {
  Record record;
  Side side;
  int tag;
} Dispatch;

static void receive_adjoint(const Record *record) {
  const Dispatch *d = (const Dispatch *)record;
  int bytes = adjoint_bytes(&d->side, d->side.count);
  double *adjoint = allocate((size_t)bytes, 1);
  MPI_Recv(adjoint, bytes, ompi_mpi_byte, ANY_SOURCE, d->tag, __adlir_adjoint_world(), NULL);
  __adlir_add_to_shadows(&d->side, d->side.count, adjoint);
  free(adjoint);
}

static void discard_dispatch(Record *record) {
  __adlir_free_side(&((Dispatch *)record)->side);
  free(record);
}

static Trailer new_trailer(const Side *side) {
  static atomic_uint sent;
  Trailer trailer = {.lanes = (unsigned)side->lanes, .reverse = __adlir_messages()->reverse};
  if (trailer.reverse && !__adlir_adjoint_world())
    __adlir_message_fail(&side->attached,
                         "MPI was started where Adlir could not see it; call ad_mpi_start() on "
                         "every rank after MPI_Init [ad-bad-request]");
  int *greatest = NULL, rank = 0;
  MPI_Comm_get_attr(ompi_mpi_comm_world, TAG_UB, &greatest, &(int){0});
  MPI_Comm_rank(ompi_mpi_comm_world, &rank);
  trailer.sender = rank;
  trailer.tag = (int)(sent++ % (unsigned)*greatest);
  return trailer;
}

static char *write_message(Dispatch *d, const void *buffer, size_t length) {
  const Side *side = &d->side;
  Trailer trailer = new_trailer(side);
  char *message = checked(malloc(length));
  __adlir_pack(side, side->count, (char *)buffer, message, false);
  if (!trailer.reverse) {
    double *tangents = __adlir_read_shadows(side, side->count);
    memcpy(message + side->count * side->size, tangents, (size_t)adjoint_bytes(side, side->count));
    free(tangents);
  }
  memcpy(message + length - sizeof trailer, &trailer, sizeof trailer);
  d->tag = trailer.tag;
  return message;
}

typedef struct {
  int rank, tag;
  Comm comm;
} Address;

static int post(char *block, int bytes, Address to, Request *request) {
  MPI_Isend(NULL, 0, ompi_mpi_byte, PROC_NULL, 0, to.comm, request); /* It is done at once. */
  return __adlir_post(block, bytes, to.rank, to.tag, to.comm);
}

static int send_with_derivative(Dispatch *d, const void *buffer, Address to, Request *request,
                                SendMode mode) {
  int bytes = __adlir_short_count(&d->side, length_with_trailer(&d->side, d->side.count));
  char *message = write_message(d, buffer, (size_t)bytes);
  if (mode != SYNCHRONOUS)
    return post(message, bytes, to, request);
  int error = MPI_Issend(message, bytes, ompi_mpi_byte, to.rank, to.tag, to.comm, request);
  MPI_Wait(request, NULL);
  free(message);
  return error;
}

static int send_plain(const void *buffer, int count, Datatype type, Address to, Request *request,
                      SendMode mode) {
  if (mode != FROM_COPY)
    return (mode == STANDARD ? MPI_Isend : MPI_Issend)(buffer, count, type, to.rank, to.tag,
                                                       to.comm, request);
  int room = 0, bytes = 0;
  MPI_Pack_size(count, type, to.comm, &room);
  char *copy = allocate((size_t)room, 1);
  MPI_Pack(buffer, count, type, copy, room, &bytes, to.comm);
  return post(copy, bytes, to, request);
}

/* Null, and the attachment freed, if the message has no derivative. */
static Dispatch *new_dispatch(Attachment attached, int count, Datatype type, int destination) {
  bool may_vary = attached.shadows && count > 0 && destination != PROC_NULL;
  Side side = may_vary ? __adlir_begin_side(attached, type, false) : (Side){attached};
  if (!__adlir_add_items(&side, type, 0, count)) {
    __adlir_free_side(&side);
    return NULL;
  }
  Dispatch *d = allocate(1, sizeof *d);
  *d = (Dispatch){{receive_adjoint, discard_dispatch}, side};
  return d;
}

int __adlir_MPI_send(const void *buffer, int count, Datatype type, int destination, int tag,
                     Comm comm, Request *request, SendMode mode) {
  Attachment attached = __adlir_take_attachment(false);
  Address to = {destination, tag, comm};
  bool replays = __adlir_replays();
  Dispatch *d = replays ? NULL : new_dispatch(attached, count, type, destination);
  int error = 0;
  if (!replays)
    error = d ? send_with_derivative(d, buffer, to, request, mode)
              : send_plain(buffer, count, type, to, request, mode);
  __adlir_log(request, sizeof *request);
  error = __adlir_end_call(error, d);
  if (replays)
    __adlir_reattach(__adlir_MPI_latest() ? &((Dispatch *)__adlir_MPI_latest())->side : NULL,
                     attached);
  else if (d)
    __adlir_keep_record(&d->record);
  return error;
}

/* Receiving. Floats arrive in a block of their own, since a derivative may come with them. */

struct Receipt {
  Record record;
  Receipt *next; /* Among the pending; later, among those that one call completed. */
  Request request;
  Side side;
  char *buffer, *message;
  size_t span, count; /* The buffer's bytes, and the floats received. */
  const AdCheckpoints *loop;
  bool has_trailer;
  Trailer trailer;
};

/* What is received overwrites the buffer, so the old values' adjoints are zeroed. */
static void send_adjoints(const Record *record) {
  for (const Receipt *r = (const Receipt *)record; r; r = r->next) {
    if (r->has_trailer)
      __adlir_post(__adlir_read_shadows(&r->side, r->count), adjoint_bytes(&r->side, r->count),
                   r->trailer.sender, r->trailer.tag, __adlir_adjoint_world());
    __adlir_write_shadows(&r->side, r->count, NULL);
  }
}

static void discard_receipt(Record *record) {
  __adlir_free_side(&((Receipt *)record)->side);
  free(record);
}

static void abandon_receipts(AdMessages *m) {
  for (Receipt *r = m->pending, *next; r; r = next) {
    if (r->message)
      __adlir_message_fail(&r->side.attached, "this receive has to be completed inside the "
                                              "function that is differentiated [ad-unsupported]");
    next = r->next;
    __adlir_keep_record(&r->record);
  }
  m->pending = NULL;
}

static Receipt *new_receipt(Attachment attached, int count, Datatype type) {
  AdMessages *m = __adlir_messages();
  Receipt *r = allocate(1, sizeof *r);
  *r = (Receipt){{send_adjoints, discard_receipt}, m->pending, .loop = __adlir_latest_loop()};
  r->side = __adlir_begin_side(attached, type, true);
  __adlir_add_items(&r->side, type, 0, count);
  m->pending = r;
  m->abandon = abandon_receipts;
  return r;
}

static int begin_receipt(Receipt *r, void *buffer, int count, Datatype type, Address from,
                         Request *request) {
  if (r && r->side.size > 1) {
    count = __adlir_short_count(&r->side, length_with_trailer(&r->side, r->side.count));
    buffer = r->message = checked(malloc((size_t)count));
    type = ompi_mpi_byte;
  }
  int error = MPI_Irecv(buffer, count, type, from.rank, from.tag, from.comm, request);
  if (r)
    r->request = *request;
  return error;
}

int __adlir_MPI_receive(void *buffer, int count, Datatype type, int source, int tag, Comm comm,
                        Request *request) {
  Attachment attached = __adlir_take_attachment(true);
  bool replays = __adlir_replays(), tracked = __adlir_messages() && source != PROC_NULL;
  Receipt *r = !replays && tracked ? new_receipt(attached, count, type) : NULL;
  int error =
      replays ? 0 : begin_receipt(r, buffer, count, type, (Address){source, tag, comm}, request);
  __adlir_log(request, sizeof *request);
  __adlir_log(&r, sizeof r);
  if (replays || !r)
    __adlir_reattach(r ? &r->side : NULL, attached);
  if (r) {
    r->buffer = buffer;
    r->span = (size_t)__adlir_MPI_span(buffer, count, type);
  }
  return __adlir_end_call(error, NULL);
}

static void read_trailer(Receipt *r, size_t bytes) {
  const AdMessages *m = __adlir_messages();
  if (bytes < sizeof r->trailer)
    __adlir_message_fail(&r->side.attached, "this message does not consist of floats");
  memcpy(&r->trailer, r->message + bytes - sizeof r->trailer, sizeof r->trailer);
  if (r->trailer.reverse != m->reverse || r->trailer.lanes != m->lanes)
    __adlir_message_fail(&r->side.attached, MODES_DIFFER);
  __adlir_require_shadow(&r->side);
}

static void write_tangents(const Receipt *r) {
  size_t bytes = (size_t)adjoint_bytes(&r->side, r->count);
  double *tangents = r->has_trailer ? checked(malloc(bytes)) : NULL;
  if (tangents)
    memcpy(tangents, r->message + r->count * r->side.size, bytes);
  __adlir_write_shadows(&r->side, r->count, tangents);
  free(tangents);
}

static void deliver(Receipt *r, Status *status) {
  size_t bytes = status->cancelled ? 0 : status->bytes;
  r->has_trailer = r->message && bytes % 2;
  if (r->has_trailer)
    read_trailer(r, bytes);
  r->count = r->message ? floats_in(bytes, r->side.size) : r->side.size ? bytes : 0;
  if (r->count > r->side.count)
    __adlir_message_fail(&r->side.attached, "this message is longer than its buffer");
  if (r->message) {
    __adlir_pack(&r->side, r->count, r->buffer, r->message, true);
    status->bytes = r->count * r->side.size;
  }
  if (!__adlir_messages()->reverse)
    write_tangents(r);
  free(r->message);
}

/* Null if the request is no receive of this derivative's. */
static Receipt *take_pending(Request request) {
  AdMessages *m = __adlir_messages();
  for (Receipt **link = m ? &m->pending : NULL; link && *link; link = &(*link)->next)
    if ((*link)->request == request) {
      Receipt *found = *link;
      *link = found->next;
      return found;
    }
  return NULL;
}

/* Completing. */

typedef struct {
  int how, count;
  Request *requests;
  int *flag, *found, *indices;
} Completion;

static int call_mpi(Completion c, Status *statuses) {
  switch (c.how) {
  case ONE:
    return MPI_Wait(c.requests, statuses);
  case ONE | TESTS:
    return MPI_Test(c.requests, c.flag, statuses);
  case ALL:
    return MPI_Waitall(c.count, c.requests, statuses);
  case ALL | TESTS:
    return MPI_Testall(c.count, c.requests, c.flag, statuses);
  case ANY:
    return MPI_Waitany(c.count, c.requests, c.indices, statuses);
  case ANY | TESTS:
    return MPI_Testany(c.count, c.requests, c.indices, c.flag, statuses);
  default:
    return (c.how & TESTS ? MPI_Testsome : MPI_Waitsome)(c.count, c.requests, c.found, c.indices,
                                                         statuses);
  }
}

/* How many statuses the call has written. */
static int status_count(Completion c) {
  int count = c.found ? *c.found : c.flag && !*c.flag ? 0 : c.indices ? 1 : c.count;
  return count > 0 ? count : 0;
}

static int complete(Completion c, Status *statuses, Receipt **done) {
  Request *before = allocate((size_t)c.count, sizeof *before);
  Status *own = statuses ? NULL : allocate((size_t)c.count, sizeof *own);
  statuses = own ? own : statuses;
  for (int i = 0; i < c.count; i++)
    before[i] = c.requests[i];
  int error = call_mpi(c, statuses);
  for (int i = 0; i < status_count(c); i++) {
    int at = c.indices ? c.indices[i] : i;
    Receipt *r = at == UNDEFINED ? NULL : take_pending(before[at]);
    if (!r)
      continue;
    deliver(r, &statuses[i]);
    r->next = *done;
    *done = r;
  }
  free(before);
  free(own);
  return error;
}

static void log_completion(Completion c, Status *statuses) {
  __adlir_log(c.requests, (size_t)c.count * sizeof *c.requests);
  __adlir_log(c.flag, c.flag ? sizeof *c.flag : 0);
  __adlir_log(c.found, c.found ? sizeof *c.found : 0);
  size_t count = (size_t)status_count(c);
  __adlir_log(c.indices, (c.found ? count : c.indices != NULL) * sizeof *c.indices);
  __adlir_log(statuses, statuses ? count * sizeof *statuses : 0);
}

/* A receive that was begun before a checkpointed loop has delivered by the time that the loop first
 * touches its buffer, so every snapshot has its data. */
int __adlir_MPI_complete(int how, int count, Request *requests, int *flag, int *found, int *indices,
                         Status *statuses) {
  Completion c = {how, count, requests, flag, found, indices};
  Receipt *done = NULL;
  bool replays = __adlir_replays();
  int error = replays ? 0 : complete(c, statuses, &done);
  log_completion(c, statuses);
  __adlir_log(&done, sizeof done);
  for (Receipt *r = done; r; r = r->next)
    __adlir_log(r->buffer, r->loop == __adlir_latest_loop() ? r->span : 0);
  error = __adlir_end_call(error, done);
  for (Receipt *r = done, *next; r && !replays; r = next) {
    next = r->next;
    __adlir_keep_record(&r->record);
  }
  return error;
}

int __adlir_MPI_fortran_complete(int how, int count, int *requests, Status *statuses) {
  Request *handles = allocate((size_t)count, sizeof *handles);
  for (int i = 0; i < count && !__adlir_replays(); i++)
    handles[i] = MPI_Request_f2c(requests[i]);
  int error = __adlir_MPI_complete(how, count, handles, NULL, NULL, NULL, statuses);
  for (int i = 0; i < count; i++)
    requests[i] = handles[i] == ompi_request_null ? 0 : requests[i];
  free(handles);
  return error;
}

int __adlir_MPI_probe(int source, int tag, Comm comm, int *flag, Status *status) {
  int error = __adlir_replays() ? 0
              : flag            ? MPI_Iprobe(source, tag, comm, flag, status)
                                : MPI_Probe(source, tag, comm, status);
  __adlir_log(flag, flag ? sizeof *flag : 0);
  __adlir_log(status, status ? sizeof *status : 0);
  return __adlir_end_call(error, NULL);
}

/* The status of a probe still counts the derivative. */
static int count_items(Status status, Datatype type, int *count) {
  size_t size = __adlir_messages() ? __adlir_begin_side((Attachment){0}, type, true).size : 0;
  if (size && status.bytes % 2 && status.bytes > sizeof(Trailer))
    status.bytes = floats_in(status.bytes, size) * size;
  return MPI_Get_count(&status, type, count);
}

int __adlir_MPI_count(const Status *status, Datatype type, int *count) {
  int error = __adlir_replays() ? 0 : count_items(*status, type, count);
  __adlir_log(count, sizeof *count);
  return __adlir_end_call(error, NULL);
}
