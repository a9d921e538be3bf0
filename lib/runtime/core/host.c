/* The parts of the runtime that need an operating system. Its only state belongs to a thread. */
#include "recovery.h"
#include "thread.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* A mirror is reserved address space, in which each byte near `centre` has a shadow. It serves the
 * pointers within REACH of the centre, and objects that extend up to REACH beyond them. */
#define REACH ((uintptr_t)1 << 35)
enum { HUGE_PAGE = 2 << 20 };

static _Thread_local AdThread thread, *requester;
static pthread_mutex_t mirror_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_key;
static pthread_once_t key_once = PTHREAD_ONCE_INIT;

static void end_thread(void *data) {
  AdThread *ended = data;
  __adlir_free_blocks(ended->blocks);
  for (int i = 0; i < ended->mirror_count; i++)
    munmap(ended->mirrors[i].memory, 4 * REACH);
  __adlir_ledger_free(ended->ledger);
  memset(ended, 0, sizeof *ended);
}

static void create_key(void) { pthread_key_create(&thread_key, end_thread); }

/* A library that is unloaded must unregister its destructor. */
__attribute__((destructor)) static void end_program(void) {
  pthread_once(&key_once, create_key);
  pthread_key_delete(thread_key);
  end_thread(&thread);
}

static void clean_up_with_thread(void) {
  pthread_once(&key_once, create_key);
  pthread_setspecific(thread_key, &thread);
}

void __adlir_fail(const char *message) {
  if (__adlir_recover)
    __adlir_recover(message);
  fflush(stdout);
  fprintf(stderr, "%s\n", message);
  abort();
}

void __adlir_failf(const char *format, ...) {
  char message[MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  __adlir_fail(message);
}

void __adlir_fail_to_grow(size_t held, size_t wanted) {
  __adlir_failf("error: out of memory: the tape holds %zu bytes, and cannot grow by %zu", held,
                wanted);
}

AdTapeBlock *__adlir_take_blocks(void) {
  AdTapeBlock *blocks = thread.blocks;
  thread.blocks = NULL;
  return blocks;
}

bool __adlir_keep_blocks(AdTapeBlock *blocks) {
  if (thread.blocks)
    return false;
  clean_up_with_thread();
  thread.blocks = blocks;
  return true;
}

/* Other members cannot use a member's spare room, so it takes little more than it needs. It takes
 * whole pages, since the hardware prefetches within a page, and would cause false sharing. */
AdTapeBlock *__adlir_borrow_block(AdTape *tape, size_t bytes) {
  enum { PAGE = 4096, MOST_EXTRA = 1 << 18 };
  AdLentTape *lent = (AdLentTape *)tape;
  if (bytes >= SIZE_MAX / 4)
    __adlir_fail_to_grow(tape->capacity, bytes);
  size_t extra = tape->capacity / 4 < MOST_EXTRA ? tape->capacity / 4 : MOST_EXTRA;
  bytes = !tape->capacity && lent->expected > bytes ? lent->expected : bytes + extra;
  bytes = (sizeof(AdTapeBlock) + bytes + PAGE - 1) & -(size_t)PAGE;
  pthread_mutex_lock(lent->lock);
  AdTapeBlock *block =
      __adlir_tape_allocate(bytes + (lent->is_reused ? PAGE : 0), PAGE, lent->lender);
  pthread_mutex_unlock(lent->lock);
  block->bytes = bytes - sizeof *block;
  return block;
}

AdThread *__adlir_requester(void) { return requester ? requester : &thread; }

AdPart __adlir_part(void) {
  return !requester ? AD_ALONE : requester == &thread ? AD_MASTER : AD_WORKER;
}

AdThread *__adlir_work_for(AdThread *other) {
  AdThread *before = requester;
  if (other == &thread)
    clean_up_with_thread(); /* Other members may make mirrors for it. */
  requester = other;
  return before;
}

AdLedger *__adlir_take_ledger(void) {
  AdLedger *ledger = thread.ledger;
  thread.ledger = NULL;
  return ledger;
}

void __adlir_keep_ledger(AdLedger *ledger) {
  clean_up_with_thread();
  __adlir_ledger_free(thread.ledger);
  thread.ledger = ledger;
}

void *__adlir_allocate_block(size_t bytes) {
  if (bytes < HUGE_PAGE)
    return malloc(bytes);
  void *block = NULL;
  if (posix_memalign(&block, HUGE_PAGE, bytes))
    return NULL;
  madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

static const AdMirror *find_mirror(const AdThread *owner, uintptr_t address) {
  for (int i = 0, count = owner->mirror_count; i < count; i++)
    if (address - owner->mirrors[i].centre + REACH < 2 * REACH)
      return &owner->mirrors[i];
  return NULL;
}

static const AdMirror *new_mirror(AdThread *owner, uintptr_t centre) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *memory = owner->mirror_count < AD_MIRROR_LIMIT
                     ? mmap(NULL, 4 * REACH, PROT_READ | PROT_WRITE, flags, -1, 0)
                     : MAP_FAILED;
  if (memory == MAP_FAILED)
    __adlir_fail("error: no address space for the shadow of memory that a global points to; pass "
                 "that memory as an argument, with enzyme_dup");
  madvise(memory, 4 * REACH, MADV_NOHUGEPAGE);
  madvise(memory, 4 * REACH, MADV_DONTDUMP);
  clean_up_with_thread();
  owner->mirrors[owner->mirror_count] = (AdMirror){centre & ~(uintptr_t)(HUGE_PAGE - 1), memory};
  return &owner->mirrors[owner->mirror_count++];
}

void *__adlir_mirror(void *address) {
  if (!address)
    return NULL;
  AdThread *owner = __adlir_requester();
  const AdMirror *mirror = find_mirror(owner, (uintptr_t)address);
  if (!mirror) {
    pthread_mutex_lock(&mirror_lock);
    mirror = find_mirror(owner, (uintptr_t)address);
    mirror = mirror ? mirror : new_mirror(owner, (uintptr_t)address);
    pthread_mutex_unlock(&mirror_lock);
  }
  return mirror->memory + ((uintptr_t)address - mirror->centre + 2 * REACH);
}

void __adlir_clear_mirror(void) {
  for (int i = 0; i < thread.mirror_count; i++)
    madvise(thread.mirrors[i].memory, 4 * REACH, MADV_DONTNEED);
}

void *__adlir_owned_shadow(void *primal, void *shadow) {
  const AdThread *owner = __adlir_requester();
  for (int i = 0; i < owner->mirror_count; i++)
    if ((uintptr_t)shadow - (uintptr_t)owner->mirrors[i].memory < 4 * REACH)
      return NULL;
  return primal && shadow != primal ? shadow : NULL;
}

size_t __adlir_usable_size(void *primal, void *shadow) {
  size_t size = malloc_usable_size(primal);
  size_t other = __adlir_owned_shadow(primal, shadow) ? malloc_usable_size(shadow) : size;
  return other < size ? other : size;
}
