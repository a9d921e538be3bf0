/* Keeps a request's journal, and says by how much and where its budget was not kept. */
#include "loop.h"

#include <stdatomic.h>
#include <stdio.h>

enum { SMALL_TAPE = 8 << 20 };

size_t __adlir_tape_bytes(const AdTape *tape) {
  return tape->capacity - (size_t)(tape->end - tape->top);
}

size_t __adlir_request_bytes(const AdRequest *request) {
  return __adlir_tape_bytes(request->tape) + request->heap_bytes + request->loop_bytes +
         (request->running ? __adlir_tape_bytes(&request->running->untaped->arena) : 0);
}

static size_t spare_bytes(const AdTapeBlock *block) {
  size_t bytes = 0;
  for (; block; block = block->next)
    bytes += block->bytes;
  return bytes;
}

size_t __adlir_budget_for(AdRequest *request, size_t wanted) {
  request->budget = request->budget ? request->budget : __adlir_given_budget(request->flag);
  if (!request->budget && wanted >= SMALL_TAPE)
    request->budget =
        __adlir_default_budget(request->tape->capacity + spare_bytes(request->tape->spare) +
                               spare_bytes(__adlir_this_thread()->blocks));
  return request->budget ? request->budget : SIZE_MAX;
}

static const char *size_text(char text[static 32], size_t bytes) {
  int unit = 0;
  double size = (double)bytes;
  for (; size >= 10000 && unit < 3; unit++)
    size /= 1024;
  snprintf(text, 32, "%.0f %s", size, (const char *[]){"bytes", "KiB", "MiB", "GiB"}[unit]);
  return text;
}

/* A request that is made again and again has one warning. */
static void warn_of_excess(const AdRequest *request, const char *verb) {
  static _Thread_local const char *last_place, *last_verb;
  char peak[32], excess[32], budget[32];
  if (request->culprit == last_place && verb == last_verb)
    return;
  last_place = request->culprit;
  last_verb = verb;
  fprintf(stderr,
          "%s: warning: the tape %s %s, which is %s over its budget of %s%s%s [ad-tape-budget]\n",
          request->culprit, verb, size_text(peak, request->peak),
          size_text(excess, request->peak - request->budget), size_text(budget, request->budget),
          request->culprit_reason ? ": " : "",
          request->culprit_reason ? request->culprit_reason : "");
}

/* Near the limit that the default is a share of, the process may be killed before the request ends.
 */
void __adlir_account(AdRequest *request, size_t more) {
  size_t bytes = __adlir_request_bytes(request) + more, before = request->peak;
  if (bytes <= before)
    return;
  request->peak = bytes;
  size_t budget = __adlir_budget_for(request, bytes);
  if (bytes > budget && !request->culprit) {
    request->culprit = request->position;
    request->culprit_reason = request->reason;
  }
  if (bytes > budget && !__adlir_given_budget(request->flag) && bytes - budget > budget / 2 &&
      before <= budget + budget / 2)
    warn_of_excess(request, "has reached");
}

void __adlir_note_growth(const AdTape *tape, size_t bytes) {
  AdRequest *request = __adlir_requester()->request;
  if (request && !tape->lent)
    __adlir_account(request, bytes);
}

void __adlir_note_place(const char *position, const char *reason) {
  AdRequest *request = __adlir_requester()->request;
  if (request->tape->used)
    __adlir_account(request, 0);
  request->position = position;
  request->reason = reason;
}

void __adlir_request_enter(AdRequest *request) {
  AdThread *thread = __adlir_this_thread();
  request->outer = thread->request;
  thread->request = request;
}

/* An exception may have ended it. */
static void close_request(void *data, size_t unused, size_t also_unused) {
  (void)unused;
  (void)also_unused;
  AdRequest *request = data;
  AdThread *thread = __adlir_this_thread();
  if (thread->request == request)
    thread->request = request->outer;
  __adlir_state_close(request->journal);
  __adlir_state_close(request->mixed);
}

AdRequest *__adlir_request_open(AdTape *tape, size_t budget, const char *position) {
  AdRequest *request = __adlir_tape_allocate(sizeof *request, _Alignof(AdRequest), tape);
  *request = (AdRequest){.tape = tape, .flag = budget, .position = position};
  __adlir_tape_release(close_request, request, 0, 0, tape);
  __adlir_request_enter(request);
  return request;
}

void __adlir_request_leave(AdRequest *request) {
  if (request->tape->used)
    __adlir_account(request, 0);
  if (request->culprit)
    warn_of_excess(request, "took");
  if (request->journal) {
    __adlir_set_adjoints_aside(request);
    __adlir_state_restore(request->journal, NULL, 0);
    __adlir_bring_adjoints_back(request);
    __adlir_state_close(request->journal);
    request->journal = NULL;
  }
  if (request->last_untaped)
    __adlir_this_thread()->latest_loop = NULL;
  __adlir_this_thread()->request = request->outer;
}

AdState *__adlir_shared_state(AdState *_Atomic *place) {
  AdState *known = *place, *own = known ? NULL : __adlir_state_open();
  if (own && atomic_compare_exchange_strong(place, &known, own))
    return own;
  __adlir_state_close(own);
  return known;
}

AdState *__adlir_journal(void) {
  return __adlir_shared_state(&__adlir_requester()->request->journal);
}
