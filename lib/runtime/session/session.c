/* The state of one request's messages: the records for the reverse sweep, and the log from which
 * checkpointed steps are replayed. */
#include "session.h"

#include "calls.h"

#include <search.h>
#include <string.h>

AdMessages *__adlir_messages(void) { return __adlir_requester()->messages; }

void __adlir_message_fail(const Attachment *place, const char *text) {
  __adlir_failf("%s: error: %s", place->position ? place->position : "adlir", text);
}

AdMessages *__adlir_messages_open(size_t reverse, size_t lanes) {
  AdMessages *m = allocate(1, sizeof *m);
  *m = (AdMessages){reverse, lanes, .end = &m->records};
  return __adlir_requester()->messages = m;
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
  if (__adlir_requester()->await_letters)
    __adlir_requester()->await_letters();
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
  tdestroy(messages->planned, free);
  free(messages->log);
  free(messages);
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
