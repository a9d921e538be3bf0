/* The state of one request's messages: what the compiler attaches to the next call, the records for
 * the reverse sweep, and the log from which checkpointed steps are replayed. */
#include "../kept.h"
#include "internal.h"

#include <stdio.h>
#include <string.h>

typedef struct Letter Letter;
struct Letter {
  Letter *next;
  Request request;
  void *block;
};

static _Thread_local AdMessages *current;
static _Thread_local Letter *oldest, *newest;

AdMessages *__adlir_messages(void) { return current; }

void __adlir_message_fail(const Attachment *place, const char *text) {
  char message[1024];
  snprintf(message, sizeof message, "%s: error: %s", place->position ? place->position : "adlir",
           text);
  __adlir_fail(message);
}

AdMessages *__adlir_messages_open(size_t reverse, size_t lanes) {
  current = allocate(1, sizeof *current);
  *current = (AdMessages){reverse, lanes, .end = &current->records};
  return current;
}

static void free_sent(bool waits) {
  while (oldest) {
    int done = 1;
    if (waits)
      MPI_Wait(&oldest->request, NULL);
    else
      MPI_Test(&oldest->request, &done, NULL);
    if (!done)
      return;
    Letter *sent = oldest;
    oldest = sent->next;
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
  *(oldest ? &newest->next : &oldest) = letter;
  newest = letter;
  return MPI_Isend(block, bytes, ompi_mpi_byte, destination, tag, comm, &letter->request);
}

void __adlir_messages_leave(void) {
  if (current && current->pending)
    current->abandon(current);
  current = NULL;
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

/* Comes once for each lane. */
static void attach(Attachment *to, const AdOperands *operands) {
  to->position = operands->position;
  to->muted = operands->muted;
  if (!has_shadow(operands->matrices[0]))
    return;
  if (!to->shadows)
    to->shadows = allocate(current->lanes, sizeof *to->shadows);
  if (to->found < current->lanes)
    to->shadows[to->found++] = operands->matrices[0].shadow;
}

void __adlir_source_attach(const AdOperands *o) { attach(&current->source, o); }
void __adlir_target_attach(const AdOperands *o) { attach(&current->target, o); }
void __adlir_bytes_attach(const AdOperands *o, int target) {
  if (target || !o->muted)
    attach(target ? &current->target : &current->source, o);
}

Attachment __adlir_take_attachment(bool target) {
  if (!current)
    return (Attachment){0};
  Attachment *place = target ? &current->target : &current->source, taken = *place;
  *place = (Attachment){0};
  if (taken.shadows && taken.found != current->lanes)
    __adlir_message_fail(&taken, "this buffer has a shadow in some lanes but not in others "
                                 "[ad-bad-request]");
  return taken;
}

void __adlir_keep_record(Record *record) {
  if (!current || !current->reverse) {
    record->discard(record);
    return;
  }
  *current->end = record;
  current->end = &record->next;
}

void __adlir_reply_adjoint(const AdOperands *o, ptrdiff_t latest) {
  (void)o;
  const Record *record = (const Record *)latest;
  if (record)
    record->reply(record);
}

bool __adlir_replays(void) { return current && current->log_position < current->log_size; }

/* The position is part of the loop's state, so going back to a snapshot rewinds the log. */
void __adlir_log(void *begin, size_t bytes) {
  AdMessages *m = current;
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
  if (current)
    current->latest = record;
  return error;
}

void __adlir_MPI_log(void *begin, ptrdiff_t bytes) { __adlir_log(begin, (size_t)bytes); }
ptrdiff_t __adlir_MPI_latest(void) { return current ? (ptrdiff_t)current->latest : 0; }
