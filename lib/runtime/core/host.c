/* The parts of the runtime that need an operating system. Its only state belongs to a thread. */
#include "recovery.h"
#include "thread.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

static _Thread_local AdThread thread, *requester, *stand_in;

static pthread_key_t thread_key;
static pthread_once_t key_once = PTHREAD_ONCE_INIT;

static void end_thread(void *data) {
  AdThread *ended = data;
  __adlir_free_blocks(ended->blocks);
  __adlir_free_mirror(&ended->mirror);
  __adlir_free_stacks();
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

void __adlir_clean_up_with_thread(void) {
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
  __adlir_clean_up_with_thread();
  thread.blocks = blocks;
  return true;
}

/* Other members cannot use a member's spare room, so it takes little more than it needs. It takes
 * whole pages, since the hardware prefetches within a page, and would cause false sharing. */
AdTapeBlock *__adlir_borrow_block(AdTape *tape, size_t bytes) {
  enum { PAGE = AD_PAGE, MOST_EXTRA = 1 << 18 };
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

AdThread *__adlir_this_thread(void) { return stand_in ? stand_in : &thread; }

AdThread *__adlir_requester(void) { return requester ? requester : __adlir_this_thread(); }

void __adlir_step_aside(AdAside *aside) {
  *aside = (AdAside){{0}, stand_in, requester, __adlir_use_share(NULL)};
  stand_in = &aside->own;
  requester = NULL;
}

void __adlir_step_back(AdAside *aside) {
  __adlir_free_mirror(&aside->own.mirror);
  stand_in = aside->before;
  requester = aside->requester;
  __adlir_use_share(aside->share);
}

void __adlir_return_to(AdThread *before) { stand_in = before; }

AdPart __adlir_part(void) {
  return !requester ? AD_ALONE : requester == __adlir_this_thread() ? AD_MASTER : AD_WORKER;
}

AdThread *__adlir_work_for(AdThread *other) {
  AdThread *before = requester;
  if (other == &thread)
    __adlir_clean_up_with_thread(); /* Other members may make mirrors for it. */
  requester = other;
  return before;
}

AdLedger *__adlir_take_ledger(void) {
  AdLedger *ledger = thread.ledger;
  thread.ledger = NULL;
  return ledger;
}

void __adlir_keep_ledger(AdLedger *ledger) {
  __adlir_clean_up_with_thread();
  __adlir_ledger_free(thread.ledger);
  thread.ledger = ledger;
}

static size_t whole_pages(size_t bytes) { return (bytes + AD_PAGE - 1) & -(size_t)AD_PAGE; }

void *__adlir_map(size_t bytes, size_t alignment) {
  bytes = whole_pages(bytes);
  size_t all = bytes + alignment + AD_PAGE;
  char *start = mmap(NULL, all, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return NULL;
  size_t skipped = -((uintptr_t)start + AD_PAGE) & (alignment - 1);
  char *memory = start + skipped + AD_PAGE;
  munmap(start, skipped);
  munmap(memory + bytes + AD_PAGE, alignment - AD_PAGE - skipped);
  if (mprotect(memory, bytes, PROT_READ | PROT_WRITE) == 0)
    return memory;
  __adlir_unmap(memory, bytes);
  return NULL;
}

void __adlir_unmap(void *memory, size_t bytes) {
  munmap((char *)memory - AD_PAGE, whole_pages(bytes) + 2 * (size_t)AD_PAGE);
}

void *__adlir_allocate_block(size_t bytes) {
  if (bytes < HUGE_PAGE)
    return malloc(bytes);
  void *block = __adlir_map(bytes, HUGE_PAGE);
  if (block)
    madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

void __adlir_free_block(AdTapeBlock *block) {
  if (sizeof *block + block->bytes < HUGE_PAGE)
    free(block);
  else
    __adlir_unmap(block, sizeof *block + block->bytes);
}

size_t __adlir_usable_size(void *primal, void *shadow) {
  size_t size = malloc_usable_size(primal);
  size_t other = __adlir_owned_shadow(primal, shadow) ? malloc_usable_size(shadow) : size;
  return other < size ? other : size;
}

size_t __adlir_spare_size(void *block) { return malloc_usable_size(block); }
