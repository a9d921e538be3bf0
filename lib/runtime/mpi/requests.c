/* Completes requests. The runtime follows those that leave it something to do: a receive has to be
 * delivered, and a block that was sent freed. A persistent request whose message may have a
 * derivative is never started: MPI is asked about the request that stands in for it. */
#include "pairs.h"

struct Pending {
  Pending *next;
  Request handle; /* The program's; null once it has freed it. */
  Request active;
  Receipt *receipt;
  void *block;
  bool stands_in;
  bool delivered; /* Then these are the bytes that the program sees. */
  size_t bytes;
};

/* The program may wait for its own request later, so that one is left to it. */
static void settle(Pending *p) {
  if (p->receipt)
    __adlir_abandon_receipt(p->receipt);
  for (int done = !p->block; !done;)
    MPI_Request_get_status(p->active, &done, STATUS_IGNORE);
  if (p->stands_in || !p->handle)
    MPI_Request_free(&p->active);
  free(p->block);
  free(p);
}

static void abandon_pending(AdMessages *m) {
  for (Pending *p; (p = m->pending);) {
    m->pending = p->next;
    settle(p);
  }
}

void __adlir_add_pending(Request handle, Request active, Receipt *receipt, void *block) {
  AdMessages *m = __adlir_messages();
  Pending *p = allocate(1, sizeof *p);
  *p = (Pending){m->pending, handle, active, receipt, block, handle != active};
  m->pending = p;
  m->abandon = abandon_pending;
}

/* What it gives points to null if the request is not followed. */
static Pending **link_to(Request handle) {
  static Pending *none;
  Pending **link = __adlir_messages() ? &__adlir_messages()->pending : &none;
  while (*link && (*link)->handle != handle)
    link = &(*link)->next;
  return link;
}

bool __adlir_disown(Request handle) {
  Pending *p = *link_to(handle);
  if (p)
    p->handle = 0;
  return p && !p->stands_in;
}

int __adlir_MPI_cancel(Request request) {
  if (__adlir_replays())
    return __adlir_end_call(0, NULL);
  const Pending *p = *link_to(request);
  return __adlir_end_call(MPI_Cancel(&(Request){p ? p->active : request}), NULL);
}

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
  case ONE | TESTS | KEEPS:
    return MPI_Request_get_status(*c.requests, c.flag, statuses);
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

static void finish(Pending *p, Status *status, bool keeps, Receipt **done) {
  if (p->receipt) {
    *done = __adlir_deliver(p->receipt, status, *done);
    *p = (Pending){p->next, p->handle, p->active, NULL, NULL, p->stands_in, true, bytes_in(status)};
  } else if (p->delivered) {
    set_bytes(status, p->bytes);
  }
  if (keeps)
    return;
  *link_to(p->handle) = p->next;
  free(p->block);
  free(p);
}

static int complete(Completion c, Status *statuses, Receipt **done) {
  Pending **followed = allocate((size_t)c.count, sizeof *followed);
  Status *own = statuses ? NULL : allocate((size_t)c.count, sizeof *own);
  statuses = own ? own : statuses;
  for (int i = 0; i < c.count; i++) {
    followed[i] = *link_to(c.requests[i]);
    c.requests[i] = followed[i] ? followed[i]->active : c.requests[i];
  }
  int error = call_mpi(c, statuses);
  for (int i = 0; i < c.count; i++)
    c.requests[i] = followed[i] && followed[i]->stands_in ? followed[i]->handle : c.requests[i];
  for (int i = 0; i < status_count(c); i++) {
    int at = c.indices ? c.indices[i] : i;
    if (at != UNDEFINED && followed[at])
      finish(followed[at], &statuses[i], c.how & KEEPS, done);
  }
  free(followed);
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

int __adlir_MPI_complete(int how, int count, Request *requests, int *flag, int *found, int *indices,
                         Status *statuses) {
  Completion c = {how, count, requests, flag, found, indices};
  Receipt *done = NULL;
  bool replays = __adlir_replays();
  int error = replays ? 0 : complete(c, statuses, &done);
  log_completion(c, statuses);
  return __adlir_end_completion(error, done, replays);
}

/* Fortran counts from 1. */
int __adlir_MPI_fortran_complete(int how, int count, int *requests, int *flag, int *found,
                                 int *indices, Status *statuses) {
  Request *handles = allocate((size_t)count, sizeof *handles);
  for (int i = 0; i < count && !__adlir_replays(); i++)
    handles[i] = MPI_Request_f2c(requests[i]);
  int error = __adlir_MPI_complete(how, count, handles, flag, found, indices, statuses);
  for (int i = 0; i < count; i++)
    if (handles[i] == REQUEST_NULL && requests[i] != FORTRAN_REQUEST_NULL)
      requests[i] = FORTRAN_REQUEST_NULL;
  for (int i = 0; indices && i < (found ? *found : 1); i++)
    indices[i] += indices[i] != UNDEFINED;
  free(handles);
  return error;
}
