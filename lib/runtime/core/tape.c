#include "platform.h"

struct AdRelease {
  AdRelease *next;
  void *address;
  size_t first, second;
  AdDeallocator *deallocate;
};

ON_GPU_INLINE void __adlir_tape_open(AdTape *tape, char *buffer, size_t bytes) {
#ifdef __NVPTX__
  buffer = __adlir_thread_tape(&bytes);
#endif
  *tape = (AdTape){.top = buffer, .end = buffer + bytes, .capacity = bytes};
}

static AdTapeBlock *spare_block(AdTape *tape, size_t bytes) {
  if (!tape->used && !tape->spare && !tape->lent)
    tape->spare = __adlir_take_blocks();
  AdTapeBlock **link = &tape->spare;
  while (*link && (*link)->bytes < bytes)
    link = &(*link)->next;
  AdTapeBlock *block = *link;
  if (block)
    *link = block->next;
  return block;
}

/* Growing by a factor keeps the number of blocks logarithmic. A large tape takes little more than
 * it needs, since address space may be limited, and a smaller block will do when memory is short.
 */
static AdTapeBlock *new_block(const AdTape *tape, size_t bytes) {
  enum { DOUBLES_UP_TO = 8 << 20, GROWTH = 8 };
  size_t extra =
      tape->capacity < DOUBLES_UP_TO ? tape->capacity : DOUBLES_UP_TO + tape->capacity / GROWTH;
  for (; bytes < SIZE_MAX / 4; extra /= 4) {
    size_t room = (bytes + extra) & ~(size_t)7;
    AdTapeBlock *block = __adlir_allocate_block(sizeof *block + room);
    if (block) {
      block->bytes = room;
      return block;
    }
    if (!extra)
      break;
  }
  __adlir_free_blocks(tape->used); /* A host that recovers must not leak it. */
  __adlir_fail_to_grow(tape->capacity, bytes);
}

void __adlir_tape_adopt(AdTape *tape, const AdTape *lent) {
  *(tape->releases ? &tape->last_release->next : &tape->releases) = lent->releases;
  tape->last_release = lent->last_release;
}

ON_GPU_APART char *__adlir_tape_grow(AdTape *tape, size_t bytes) {
#ifndef __NVPTX__
  __adlir_note_growth(tape, bytes);
#endif
  AdTapeBlock *block = spare_block(tape, bytes);
#ifndef __NVPTX__
  block = block || !tape->lent ? block : __adlir_borrow_block(tape, bytes);
#endif
  block = block ? block : new_block(tape, bytes);
  block->next = tape->used;
  tape->used = block;
  tape->capacity += block->bytes;
  tape->top = (char *)(block + 1);
  tape->end = tape->top + block->bytes;
  return tape->top;
}

void __adlir_tape_rewind(AdTape *tape, char *end) {
  while (tape->used && (char *)(tape->used + 1) + tape->used->bytes != end) {
    AdTapeBlock *block = tape->used;
    tape->used = block->next;
    block->next = tape->spare;
    tape->spare = block;
    tape->capacity -= block->bytes;
  }
  tape->end = end;
}

void __adlir_tape_release(AdDeallocator *deallocate, void *address, size_t first, size_t second,
                          AdTape *tape) {
  if (!address)
    return;
  if ((size_t)(tape->end - tape->top) < sizeof(AdRelease))
    __adlir_tape_grow(tape, sizeof(AdRelease));
  AdRelease *release = (AdRelease *)(void *)tape->top;
  tape->top += sizeof *release;
  *release = (AdRelease){NULL, address, first, second, deallocate};
  *(tape->releases ? &tape->last_release->next : &tape->releases) = release;
  tape->last_release = release;
}

void *__adlir_tape_allocate(size_t bytes, size_t alignment, AdTape *tape) {
  size_t room = (bytes + alignment + 7) & ~(size_t)7;
  char *start = (size_t)(tape->end - tape->top) < room ? __adlir_tape_grow(tape, room) : tape->top;
  start += alignment > 8 ? -(uintptr_t)start & (alignment - 1) : 0;
  tape->top = start + ((bytes + 7) & ~(size_t)7);
  return start;
}

void __adlir_tape_defer(void *address, size_t first, size_t second, AdDeallocator *deallocate,
                        AdTape *tape) {
  __adlir_tape_release(deallocate, address, first, second, tape);
}

void __adlir_store_again(void *address, size_t bits, size_t size) {
  if (size == sizeof bits)
    __builtin_memcpy(address, &bits, sizeof bits);
  else
    __builtin_memcpy(address, &bits, size);
}

void __adlir_free_blocks(AdTapeBlock *blocks) {
  while (blocks) {
    AdTapeBlock *block = blocks;
    blocks = block->next;
    __adlir_free_block(block);
  }
}

/* Those that are smaller than one in use have been passed over, and would pile up. */
static void drop_idle_blocks(AdTape *tape) {
  for (AdTapeBlock **link = &tape->spare, *block; (block = *link);) {
    if (block->bytes >= tape->used->bytes) {
      link = &block->next;
      continue;
    }
    *link = block->next;
    __adlir_free_block(block);
  }
}

/* A deallocator may take fewer arguments than it is given. */
__attribute__((no_sanitize("function"))) void __adlir_run_releases(AdTape *tape) {
  for (const AdRelease *release = tape->releases; release; release = release->next)
    release->deallocate(release->address, release->first, release->second);
  tape->releases = NULL;
}

void __adlir_tape_close(AdTape *tape) {
  __adlir_run_releases(tape);
  if (tape->used)
    drop_idle_blocks(tape);
  __adlir_tape_rewind(tape, NULL);
  if (tape->spare && !__adlir_keep_blocks(tape->spare))
    __adlir_free_blocks(tape->spare);
}
