/* The state of one request's messages: what the compiler attaches to the next call, the records for
 * the reverse sweep, and the log from which checkpointed steps are replayed. */
#include "internal.h"
#include "runtime/blas/kept.h"

#include <string.h>

typedef struct AdLetter Letter;
struct AdLetter {
  Letter *next;
  Request request;
  void *block;
};

AdMessages *__adlir_messages(void) { return __adlir_requester()->messages; }

void __adlir_message_fail(const Attachment *place, const char *text) {
  __adlir_failf("%s: error: %s", place->position ? place->position : "adlir", text);
}

AdMessages *__adlir_messages_open(size_t reverse, size_t lanes) {
  AdMessages *m = allocate(1, sizeof *m);
  *m = (AdMessages){reverse, lanes, .end = &m->records};
  return __adlir_requester()->messages = m;
}

static void add_over(intptr_t communicator, double *terms, size_t count) {
  MPI_Allreduce(IN_PLACE, terms, (int)count, ompi_mpi_double, ompi_mpi_op_sum, (Comm)communicator);
}

void __adlir_note_ranks(Comm comm) {
  AdRanks *ranks = &__adlir_requester()->ranks;
  int count = 0;
  if ((intptr_t)comm != ranks->communicator && !MPI_Comm_size(comm, &count) && count > ranks->count)
    *ranks = (AdRanks){add_over, (intptr_t)comm, count};
}

static void free_sent(bool waits) {
  AdThread *owner = __adlir_requester();
  for (Letter *sent; (sent = owner->oldest_letter);) {
    int done = 1;
    if (waits)
      MPI_Wait(&sent->request, NULL);
    else
      MPI_Test(&sent->request, &done, NULL);
    if (!done)
      return;
    owner->oldest_letter = sent->next;
    free(sent->block);
    free(sent);
  }
}

/* A message that has grown by its derivative may be too long for MPI to buffer, and an adjoint's
 * receiver may have other adjoints to wait for first. So no sender waits. */
int __adlir_post(void *block, int bytes, int destination, int tag, Comm comm) {
  free_sent(false);
  Letter *letter = allocate(1, sizeof *letter);
  *letter = (Letter){NULL, ompi_request_null, block};
  AdThread *owner = __adlir_requester();
  *(owner->oldest_letter ? &owner->newest_letter->next : &owner->oldest_letter) = letter;
  owner->newest_letter = letter;
  return MPI_Isend(block, bytes, ompi_mpi_byte, destination, tag, comm, &letter->request);
}

void __adlir_messages_leave(void) {
  AdMessages *m = __adlir_messages();
  if (m && m->pending)
    m->abandon(m);
  if (m && m->bindings)
    m->unbind(m);
  if (m && m->memory)
    m->forget(m);
  __adlir_requester()->messages = NULL;
  free_sent(true);
}

void __adlir_messages_close(void *closed, size_t unused, size_t also_unused) {
  (void)unused;
  (void)also_unused;
  AdMessages *messages = closed;
  for (Record *record = messages->records, *next; record; record = next) {
    next = record->next;
    record->discard(record);
  }
  free(messages->source.shadows);
  free(messages->target.shadows);
  free(messages->log);
  free(messages);
}

/* Below MPI_THREAD_MULTIPLE, the program itself has its threads call one at a time. */
static void require_turn(const char *position) {
  int level = 0;
  if (__adlir_part() == AD_WORKER && !MPI_Query_thread(&level) && level == THREAD_MULTIPLE)
    __adlir_message_fail(&(Attachment){.position = position},
                         "under MPI_THREAD_MULTIPLE, only a team's master may pass messages in a "
                         "derivative [ad-unsupported]");
}

/* Called once for each lane. */
static void attach(bool target, const AdOperands *operands) {
  require_turn(operands->position);
  AdMessages *m = __adlir_messages();
  Attachment *to = target ? &m->target : &m->source;
  to->shared = operands->shared;
  to->position = operands->position;
  to->muted = operands->muted;
  const AdMatrix *buffer = &operands->matrices[0];
  to->absolute =
      buffer->rows > 0 && (!buffer->values || buffer->values == (char *)&mpi_fortran_bottom_);
  if (!has_shadow(operands->matrices[0]))
    return;
  if (!to->shadows)
    to->shadows = allocate(m->lanes, sizeof *to->shadows);
  if (to->found < m->lanes)
    to->shadows[to->found++] = operands->matrices[0].shadow;
}

void __adlir_source_attach(const AdOperands *o) { attach(false, o); }
void __adlir_target_attach(const AdOperands *o) { attach(true, o); }
void __adlir_bytes_attach(const AdOperands *o, int target) {
  if (target || !o->muted)
    attach(target, o);
}

/* The runtime finds the shadows itself. */
void __adlir_unnamed_attach(const AdOperands *o) {
  __adlir_messages()->source = (Attachment){.position = o->position, .muted = o->muted};
}

Attachment __adlir_take_attachment(bool target) {
  AdMessages *m = __adlir_messages();
  if (!m)
    return (Attachment){0};
  require_turn(NULL);
  Attachment *place = target ? &m->target : &m->source, taken = *place;
  *place = (Attachment){0};
  if (taken.shadows && taken.found != m->lanes)
    __adlir_message_fail(&taken, "this buffer has a shadow in some lanes but not in others "
                                 "[ad-bad-request]");
  return taken;
}

void __adlir_keep_record(Record *record) {
  AdMessages *m = __adlir_messages();
  if (!m || !m->reverse) {
    record->discard(record);
    return;
  }
  *m->end = record;
  m->end = &record->next;
}

void __adlir_reply_adjoint(const AdOperands *o, ptrdiff_t latest) {
  (void)o;
  const Record *record = (const Record *)latest;
  if (record)
    record->reply(record);
}

bool __adlir_replays(void) {
  const AdMessages *m = __adlir_messages();
  return m && m->log_position < m->log_size;
}

/* The position is part of the loop's state, so going back to a snapshot rewinds the log. */
void __adlir_log(void *begin, size_t bytes) {
  AdMessages *m = __adlir_messages();
  if (!m || !m->reverse || !bytes || !__adlir_latest_loop())
    return;
  __adlir_checkpoints_touch(__adlir_latest_loop(), (char *)&m->log_position, sizeof(size_t));
  if (__adlir_replays()) {
    memcpy(begin, m->log + m->log_position, bytes);
  } else {
    m->log = reserve(m->log, &m->log_capacity, m->log_size + bytes, 1);
    memcpy(m->log + m->log_size, begin, bytes);
    m->log_size += bytes;
  }
  m->log_position += bytes;
}

int __adlir_end_call(int error, void *record) {
  __adlir_log(&error, sizeof error);
  __adlir_log(&record, sizeof record);
  if (__adlir_messages())
    __adlir_messages()->latest = record;
  return error;
}

void __adlir_MPI_log(void *begin, ptrdiff_t bytes) { __adlir_log(begin, (size_t)bytes); }
ptrdiff_t __adlir_MPI_latest(void) {
  return __adlir_messages() ? (ptrdiff_t)__adlir_messages()->latest : 0;
}
