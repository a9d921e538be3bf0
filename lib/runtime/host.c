/* The parts of the runtime that need an operating system. Its only state belongs to a thread. */
#include "platform.h"
#include "recovery.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* A mirror is untouched address space, in which each byte near `centre` has a shadow. It serves the
 * pointers within REACH of the centre, and objects that extend up to REACH beyond them. */
#define REACH ((uintptr_t)1 << 35)
enum { MIRROR_LIMIT = 16, HUGE_PAGE = 2 << 20 };

typedef struct {
  uintptr_t centre;
  char *memory;
} Mirror;

typedef struct {
  AdTapeBlock *blocks;
  Mirror mirrors[MIRROR_LIMIT];
  int mirror_count;
} Thread;

static _Thread_local Thread thread;
static pthread_key_t thread_key;
static pthread_once_t key_once = PTHREAD_ONCE_INIT;

static void end_thread(void *data) {
  Thread *ended = data;
  __adlir_free_blocks(ended->blocks);
  for (int i = 0; i < ended->mirror_count; i++)
    munmap(ended->mirrors[i].memory, 4 * REACH);
  *ended = (Thread){0};
}

static void create_key(void) { pthread_key_create(&thread_key, end_thread); }

/* A library that is unloaded must not leave its destructor behind. */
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

void __adlir_fail_to_grow(size_t held, size_t wanted) {
  char message[128];
  snprintf(message, sizeof message,
           "error: out of memory: the tape holds %zu bytes, and cannot grow by %zu", held, wanted);
  __adlir_fail(message);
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

void *__adlir_allocate_block(size_t bytes) {
  if (bytes < HUGE_PAGE)
    return malloc(bytes);
  void *block = NULL;
  if (posix_memalign(&block, HUGE_PAGE, bytes))
    return NULL;
  madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}

static const Mirror *new_mirror(uintptr_t centre) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *memory = thread.mirror_count < MIRROR_LIMIT
                     ? mmap(NULL, 4 * REACH, PROT_READ | PROT_WRITE, flags, -1, 0)
                     : MAP_FAILED;
  if (memory == MAP_FAILED)
    __adlir_fail("error: no address space for the shadow of memory that a global points to; pass "
                 "that memory as an argument, with enzyme_dup");
  madvise(memory, 4 * REACH, MADV_NOHUGEPAGE);
  madvise(memory, 4 * REACH, MADV_DONTDUMP);
  clean_up_with_thread();
  thread.mirrors[thread.mirror_count] = (Mirror){centre & ~(uintptr_t)(HUGE_PAGE - 1), memory};
  return &thread.mirrors[thread.mirror_count++];
}

void *__adlir_mirror(void *address) {
  if (!address)
    return NULL;
  const Mirror *mirror = thread.mirrors, *end = mirror + thread.mirror_count;
  while (mirror < end && (uintptr_t)address - mirror->centre + REACH >= 2 * REACH)
    mirror++;
  mirror = mirror < end ? mirror : new_mirror((uintptr_t)address);
  return mirror->memory + ((uintptr_t)address - mirror->centre + 2 * REACH);
}

void __adlir_clear_mirror(void) {
  for (int i = 0; i < thread.mirror_count; i++)
    madvise(thread.mirrors[i].memory, 4 * REACH, MADV_DONTNEED);
}

void *__adlir_owned_shadow(void *primal, void *shadow) {
  for (int i = 0; i < thread.mirror_count; i++)
    if ((uintptr_t)shadow - (uintptr_t)thread.mirrors[i].memory < 4 * REACH)
      return NULL;
  return primal && shadow != primal ? shadow : NULL;
}

size_t __adlir_usable_size(void *primal, void *shadow) {
  size_t size = malloc_usable_size(primal);
  size_t other = __adlir_owned_shadow(primal, shadow) ? malloc_usable_size(shadow) : size;
  return other < size ? other : size;
}
