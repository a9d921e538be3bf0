/* Messages between two ranks.
 *
 * One with a derivative is self-describing: after its floats come their tangents, in forward mode,
 * and a trailer. Its length is then odd, as that of floats alone never is. So MPI's own matching
 * pairs derivatives with their messages, even wildcards, and a sender that has none, or is in no
 * request, sends as usual. In reverse mode the trailer says where to send the adjoint, on a
 * communicator of Adlir's own and with a tag that the sender uses once. */
#include "pairs.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

typedef struct __attribute__((packed)) {
  int sender, tag; /* A world rank. */
  unsigned lanes;
  bool reverse;
  uint64_t signature;
} Trailer;
#define SIGNATURE UINT64_C(0xAD11B7E5C3A9F00D)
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
  MPI_Recv(adjoint, bytes, NAMED_TYPE(_byte), ANY_SOURCE, d->tag, (Comm)__adlir_adjoint_world(),
           STATUS_IGNORE);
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
  MPI_Comm_get_attr(COMM_WORLD, TAG_UB, &greatest, &(int){0});
  MPI_Comm_rank(COMM_WORLD, &rank);
  trailer.signature = SIGNATURE;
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

static int post(char *block, int bytes, Address to, Request *request) {
  MPI_Isend(NULL, 0, NAMED_TYPE(_byte), PROC_NULL, 0, to.comm, request); /* It is done at once. */
  return __adlir_post(block, bytes, to.rank, to.tag, to.comm);
}

/* A persistent request stays inactive, and another does its work. */
static int send_with_derivative(Dispatch *d, const void *buffer, Address to, Request *request,
                                SendMode mode) {
  int bytes = __adlir_short_count(&d->side, length_with_trailer(&d->side, d->side.count));
  char *message = write_message(d, buffer, (size_t)bytes);
  Request active = 0;
  int error = mode == SYNCHRONOUS
                  ? MPI_Issend(message, bytes, NAMED_TYPE(_byte), to.rank, to.tag, to.comm, &active)
                  : post(message, bytes, to, &active);
  *request = to.persistent ? *request : active;
  if (mode == SYNCHRONOUS || to.persistent)
    __adlir_add_pending(*request, active, NULL, mode == SYNCHRONOUS ? message : NULL);
  return error;
}

static int send_plain(const void *buffer, int count, Datatype type, Address to, Request *request,
                      SendMode mode) {
  static BeginSend *const calls[] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
  if (to.persistent)
    return MPI_Start(request);
  if (mode != FROM_COPY)
    return calls[mode](buffer, count, type, to.rank, to.tag, to.comm, request);
  int room = 0, bytes = 0;
  MPI_Pack_size(count, type, to.comm, &room);
  char *copy = allocate((size_t)room, 1);
  MPI_Pack(buffer, count, type, copy, room, &bytes, to.comm);
  return post(copy, bytes, to, request);
}

/* Null, and the attachment freed, if the message has no derivative. */
static Dispatch *new_dispatch(Attachment attached, int count, Datatype type, int destination) {
  bool may_vary = (attached.shadows || attached.absolute) && count > 0 && destination != PROC_NULL;
  Side side = may_vary ? __adlir_begin_side(attached, type, false) : (Side){attached};
  if (!attached.shadows || !__adlir_add_items(&side, type, 0, count)) {
    __adlir_free_side(&side);
    return NULL;
  }
  Dispatch *d = allocate(1, sizeof *d);
  *d = (Dispatch){{receive_adjoint, discard_dispatch}, side};
  return d;
}

int __adlir_send(Attachment attached, const void *buffer, int count, Datatype type, Address to,
                 Request *request, SendMode mode) {
  __adlir_note_ranks(to.comm);
  bool replays = __adlir_replays();
  Dispatch *d = replays ? NULL : new_dispatch(attached, count, type, to.rank);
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

int __adlir_MPI_send(const void *buffer, int count, Datatype type, int destination, int tag,
                     Comm comm, Request *request, SendMode mode) {
  return __adlir_send(__adlir_take_attachment(false), buffer, count, type,
                      (Address){destination, tag, comm}, request, mode);
}

/* Receiving. Floats arrive in a block of their own, since a derivative may come with them. */

struct Receipt {
  Record record;
  Receipt *next; /* Among those that one call completed. */
  Side side;
  char *buffer, *message;
  size_t span, count; /* The buffer's bytes, and the floats received. */
  const AdCheckpoints *loop;
  bool contiguous, has_trailer;
  Trailer trailer;
};

/* What is received overwrites the buffer, so the old values' adjoints are zeroed. */
static void send_adjoints(const Record *record) {
  for (const Receipt *r = (const Receipt *)record; r; r = r->next) {
    if (r->has_trailer)
      __adlir_post(__adlir_read_shadows(&r->side, r->count), adjoint_bytes(&r->side, r->count),
                   r->trailer.sender, r->trailer.tag, (Comm)__adlir_adjoint_world());
    __adlir_write_shadows(&r->side, r->count, NULL);
  }
}

static void discard_receipt(Record *record) {
  __adlir_free_side(&((Receipt *)record)->side);
  free(record);
}

void __adlir_abandon_receipt(Receipt *r) {
  if (r->message)
    __adlir_message_fail(&r->side.attached, "this receive has to be completed inside the "
                                            "function that is differentiated [ad-unsupported]");
  __adlir_keep_record(&r->record);
}

static Receipt *new_receipt(Attachment attached, int count, Datatype type) {
  Receipt *r = allocate(1, sizeof *r);
  *r = (Receipt){{send_adjoints, discard_receipt}, .loop = __adlir_latest_loop()};
  r->side = __adlir_begin_side(attached, type, true);
  r->contiguous = __adlir_is_predefined(type);
  __adlir_add_items(&r->side, type, 0, count);
  return r;
}

static int begin_receipt(Receipt *r, void *buffer, int count, Datatype type, Address from,
                         Request *request) {
  bool aside = r && r->side.size > 1;
  if (aside) {
    count = __adlir_short_count(&r->side, length_with_trailer(&r->side, r->side.count));
    buffer = r->message = checked(malloc((size_t)count));
    type = NAMED_TYPE(_byte);
  }
  Request active = from.persistent ? *request : 0;
  int error = from.persistent && !aside ? MPI_Start(&active)
              : from.matched
                  ? MPI_Imrecv(buffer, count, type, from.matched, &active)
                  : MPI_Irecv(buffer, count, type, from.rank, from.tag, from.comm, &active);
  *request = from.persistent ? *request : active;
  if (r)
    __adlir_add_pending(*request, active, r, NULL);
  return error;
}

int __adlir_receive(Attachment attached, void *buffer, int count, Datatype type, Address from,
                    Request *request) {
  if (!from.matched)
    __adlir_note_ranks(from.comm);
  bool replays = __adlir_replays(), tracked = __adlir_messages() && from.rank != PROC_NULL;
  Receipt *r = !replays && tracked ? new_receipt(attached, count, type) : NULL;
  int error = replays ? 0 : begin_receipt(r, buffer, count, type, from, request);
  __adlir_log(from.matched, from.matched ? sizeof *from.matched : 0);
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

int __adlir_MPI_receive(void *buffer, int count, Datatype type, int source, int tag, Comm comm,
                        Message *matched, Request *request) {
  source = matched && *matched == MESSAGE_NO_PROC ? PROC_NULL : source;
  return __adlir_receive(__adlir_take_attachment(true), buffer, count, type,
                         (Address){source, tag, comm, matched}, request);
}

static bool ends_in_trailer(const char *message, size_t bytes) {
  return bytes % 2 && bytes >= sizeof(Trailer) &&
         !memcmp(message + bytes - sizeof(uint64_t), &(uint64_t){SIGNATURE}, sizeof(uint64_t));
}

static void read_trailer(Receipt *r, const Status *status) {
  const AdMessages *m = __adlir_messages();
  size_t bytes = bytes_in(status);
  if (!ends_in_trailer(r->message, bytes))
    __adlir_message_fail(&r->side.attached,
                         "this message does not consist of floats [ad-unsupported]");
  if (m->miscounted.bytes == bytes && m->miscounted.source == status->source &&
      m->miscounted.tag == status->tag)
    __adlir_message_fail(&r->side.attached,
                         "this message was probed and counted in another datatype, which included "
                         "its derivative; count it in this one [ad-unsupported]");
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

Receipt *__adlir_deliver(Receipt *r, Status *status, Receipt *done) {
  size_t bytes = status->cancelled ? 0 : bytes_in(status);
  r->has_trailer = r->message && bytes % 2;
  if (r->has_trailer)
    read_trailer(r, status);
  else if (!r->message && r->contiguous && ends_in_trailer(r->buffer, bytes))
    __adlir_message_fail(&r->side.attached, "this message has a derivative, which is lost unless "
                                            "it is received as floats [ad-lost-derivative]");
  r->count = r->message ? floats_in(bytes, r->side.size) : r->side.size ? bytes : 0;
  if (r->count > r->side.count)
    __adlir_message_fail(&r->side.attached,
                         "this message is longer than its buffer [ad-unsupported]");
  if (r->message) {
    __adlir_pack(&r->side, r->count, r->buffer, r->message, true);
    set_bytes(status, r->count * r->side.size);
  }
  if (!__adlir_messages()->reverse)
    write_tangents(r);
  free(r->message);
  r->next = done;
  return r;
}

/* A receive that was begun before a checkpointed loop has delivered by the time that the loop first
 * touches its buffer, so every snapshot has its data. */
int __adlir_end_completion(int error, Receipt *done, bool replays) {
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

/* Probing. */

static int probe(Address from, int *flag, Status *status) {
  if (from.matched)
    return flag ? MPI_Improbe(from.rank, from.tag, from.comm, flag, from.matched, status)
                : MPI_Mprobe(from.rank, from.tag, from.comm, from.matched, status);
  return flag ? MPI_Iprobe(from.rank, from.tag, from.comm, flag, status)
              : MPI_Probe(from.rank, from.tag, from.comm, status);
}

int __adlir_MPI_probe(int source, int tag, Comm comm, int *flag, Message *matched, Status *status) {
  int error = __adlir_replays() ? 0
                                : probe((Address){source, tag, comm, matched}, flag,
                                        status ? status : STATUS_IGNORE);
  __adlir_log(flag, flag ? sizeof *flag : 0);
  __adlir_log(matched, matched ? sizeof *matched : 0);
  __adlir_log(status, status ? sizeof *status : 0);
  return __adlir_end_call(error, NULL);
}

/* The status of a probe still counts the derivative. Only the datatype tells whether a message of
 * an odd length has one. */
static long long count_in(Status status, Datatype type, bool elements) {
  AdMessages *m = __adlir_messages();
  if (m && bytes_in(&status) % 2 && bytes_in(&status) > sizeof(Trailer)) {
    size_t size = __adlir_begin_side((Attachment){0}, type, true).size;
    if (size)
      set_bytes(&status, floats_in(bytes_in(&status), size) * size);
    else
      m->miscounted = (Arrival){status.source, status.tag, bytes_in(&status)};
  }
  long long basic = 0;
  int items = 0;
  if (elements)
    MPI_Get_elements_x(&status, type, &basic);
  else
    MPI_Get_count(&status, type, &items);
  return elements ? basic : items;
}

long long __adlir_MPI_count(const Status *status, Datatype type, bool elements) {
  long long count = 0;
  return LOGGED(count, count_in(*status, type, elements));
}
