/* Turns the errors that would abort a program into messages for the host that called it. */
#include "adlir/hosted.h"

#include "adlir/offload.h"
#include "heap.h"
#include "recovery.h"
#include "thread.h"

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { RUNNER_STACK_BYTES = 64 << 20, SPINS = 2000, NAME_BYTES = 16 };

/* A thread inherits the name of the one that starts it, so a team has its runner's number. */
#define RUNNER_NAME "adlir-"

/* In lib/bridge/catch.cpp. False after writing what the exception says. */
bool __adlir_catch(AdEntry *body, void *data, char *message, size_t size);

typedef struct {
  jmp_buf home;
  const char *volatile message;
} Attempt;

/* The thread that makes one host thread's threaded calls. */
typedef struct Runner Runner;
struct Runner {
  sem_t asked, answered;
  AdEntry *entry; /* Null asks it to end. */
  void *frame;
  const char *message;
  unsigned number;
  Runner *next; /* In the busy or the abandoned list. */
};

static _Thread_local Attempt *innermost;
static _Thread_local Runner *own_call; /* On a runner's thread. */
static Runner *busy_runners, *left_behind;
static _Atomic unsigned runner_count;
static pthread_mutex_t runners_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t runner_key;

static const char *lasting(const char *message) {
  const char *copy = strdup(message);
  return copy ? copy : "error: out of memory";
}

static void fail_on_exception(AdEntry *body, void *data) {
  char message[MESSAGE_BYTES];
  __adlir_prepare_for_faults();
  if (!__adlir_catch(body, data, message, sizeof message))
    __adlir_fail(message);
}

/* Zero in a thread that does not descend from a runner. */
static unsigned runner_number(void) {
  char name[NAME_BYTES] = "";
  pthread_getname_np(pthread_self(), name, sizeof name);
  size_t length = strlen(RUNNER_NAME);
  return strncmp(name, RUNNER_NAME, length) ? 0 : (unsigned)strtoul(name + length, NULL, 16);
}

bool __adlir_is_in_call(void) { return innermost || runner_number(); }

const char *__adlir_attempt(AdEntry *body, void *data) {
  Attempt attempt, *outer = innermost;
  AdThread *thread = __adlir_this_thread();
  AdRequest *request = thread->request;
  attempt.message = NULL;
  innermost = &attempt;
  if (!_setjmp(attempt.home))
    fail_on_exception(body, data);
  __adlir_return_to(thread);
  thread->request = request;
  innermost = outer;
  return attempt.message;
}

const char *ad_hosted_call(AdEntry *entry, void *frame) {
  const char *message = __adlir_attempt(entry, frame);
  if (message)
    __adlir_abandon_offload();
  return message;
}

static void serve_buffer(void *data) {
  AdBufferRequest *request = data;
  ad_free(request->memory);
  request->memory = request->bytes ? ad_alloc(request->bytes) : NULL;
  request->on_gpu = ad_offload_report().on_gpu;
}

const char *ad_hosted_buffer(AdBufferRequest *request) {
  return ad_hosted_call(serve_buffer, request);
}

int ad_hosted_prefers_reverse(size_t n, size_t m) { return ADLIR_PREFERS_REVERSE(n, m); }

static Runner **find(Runner **list, unsigned number) {
  while (*list && (*list)->number != number)
    list = &(*list)->next;
  return list;
}

static Runner *take(Runner **link) {
  Runner *runner = *link;
  *link = runner->next;
  return runner;
}

static void put(Runner **list, Runner *runner) {
  runner->next = *list;
  *list = runner;
}

static void fail_call(Runner *runner, const char *message) {
  put(&left_behind, runner);
  runner->message = message;
  sem_post(&runner->answered);
}

/* Gives whether this thread belongs to a call. One that fails after its team was abandoned must
 * not end a later call. Any other may serve any call, as OpenMP's pool does. */
static bool fail_calls(const char *message) {
  pthread_mutex_lock(&runners_lock);
  bool is_late = *find(&left_behind, runner_number()), any = busy_runners;
  if (!is_late && own_call)
    fail_call(take(find(&busy_runners, own_call->number)), message);
  while (!is_late && !own_call && busy_runners)
    fail_call(take(&busy_runners), message);
  pthread_mutex_unlock(&runners_lock);
  return is_late || any;
}

/* False if another thread has failed the call meanwhile. */
static bool finish_call(Runner *runner) {
  pthread_mutex_lock(&runners_lock);
  bool failed = runner->message;
  take(find(failed ? &left_behind : &busy_runners, runner->number));
  pthread_mutex_unlock(&runners_lock);
  if (!failed)
    sem_post(&runner->answered);
  return !failed;
}

void __adlir_recover(const char *message) {
  if (innermost) {
    innermost->message = lasting(message);
    _longjmp(innermost->home, 1);
  }
  __adlir_abandon_offload();
  if (!fail_calls(lasting(message)))
    return;
  for (;;)
    pause();
}

static void await(sem_t *signal) {
  for (int i = 0; i < SPINS; i++)
    if (!sem_trywait(signal))
      return;
  while (sem_wait(signal))
    continue;
}

static void *serve(void *data) {
  Runner *runner = own_call = data;
  char name[NAME_BYTES];
  snprintf(name, sizeof name, RUNNER_NAME "%x", runner->number);
  pthread_setname_np(pthread_self(), name);
  for (await(&runner->asked); runner->entry; await(&runner->asked)) {
    fail_on_exception(runner->entry, runner->frame);
    if (!finish_call(runner))
      return NULL;
  }
  free(runner);
  return NULL;
}

static void dismiss(void *data) {
  Runner *runner = data;
  runner->entry = NULL;
  sem_post(&runner->asked);
}

static void forget_runners(void) {
  busy_runners = left_behind = NULL;
  runners_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  pthread_setspecific(runner_key, NULL);
}

__attribute__((constructor)) static void start(void) {
  pthread_key_create(&runner_key, dismiss);
  pthread_atfork(NULL, NULL, forget_runners);
}

static Runner *new_runner(void) {
  Runner *runner = calloc(1, sizeof *runner);
  if (!runner)
    return NULL;
  runner->number = ++runner_count;
  sem_init(&runner->asked, 0, 0);
  sem_init(&runner->answered, 0, 0);
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, RUNNER_STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  int error = pthread_create(&thread, &attributes, serve, runner);
  pthread_attr_destroy(&attributes);
  if (error)
    free(runner);
  return error ? NULL : runner;
}

const char *ad_hosted_call_threaded(AdEntry *entry, void *frame) {
  Runner *runner = pthread_getspecific(runner_key);
  if (!runner && !(runner = new_runner()))
    return "error: cannot start a thread for the call";
  runner->entry = entry;
  runner->frame = frame;
  pthread_mutex_lock(&runners_lock);
  put(&busy_runners, runner);
  pthread_mutex_unlock(&runners_lock);
  sem_post(&runner->asked);
  await(&runner->answered);
  pthread_setspecific(runner_key, runner->message ? NULL : runner);
  return runner->message;
}

void __wrap_abort(void);
void __wrap_exit(int status);
void __wrap___assert_fail(const char *condition, const char *file, unsigned line,
                          const char *function);

void __wrap_abort(void) { __adlir_fail("error: the code called abort()"); }

void __wrap_exit(int status) { __adlir_failf("error: the code called exit(%d)", status); }

void __wrap___assert_fail(const char *condition, const char *file, unsigned line,
                          const char *function) {
  __adlir_failf("%s:%u: error: assertion '%s' failed in %s", file, line, condition, function);
}
