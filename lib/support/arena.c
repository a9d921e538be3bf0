#include "support/arena.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ArenaBlock {
  alignas(max_align_t) ArenaBlock *next;
};

/* ASan sees an overrun only if each allocation is a block of its own. */
#if __has_feature(address_sanitizer)
enum { BLOCK_BYTES = 1 };
#else
enum { BLOCK_BYTES = 1 << 16 };
#endif

static _Noreturn void run_out_of_memory(void) {
  fputs("adlir: error: out of memory\n", stderr);
  abort();
}

void *arena_alloc(Arena *arena, size_t bytes) {
  bytes = (bytes + alignof(max_align_t)) & ~(alignof(max_align_t) - 1);
  if (bytes > arena->left) {
    size_t size = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
    ArenaBlock *block = calloc(1, sizeof *block + size);
    if (!block)
      run_out_of_memory();
    block->next = arena->blocks;
    *arena = (Arena){block, (char *)(block + 1), size};
  }
  void *memory = arena->top;
  arena->top += bytes;
  arena->left -= bytes;
  return memory;
}

void arena_free(Arena *arena) {
  while (arena->blocks) {
    ArenaBlock *block = arena->blocks;
    arena->blocks = block->next;
    free(block);
  }
  *arena = (Arena){0};
}

void *arena_copy(Arena *arena, const void *data, size_t bytes) {
  return arena_string(arena, data, bytes);
}

char *arena_string(Arena *arena, const char *data, size_t length) {
  char *copy = arena_alloc(arena, length + 1);
  return length ? memcpy(copy, data, length) : copy;
}

char *format_list(Arena *arena, const char *pattern, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  size_t size = (size_t)vsnprintf(NULL, 0, pattern, again) + 1;
  va_end(again);
  char *text = arena_alloc(arena, size);
  vsnprintf(text, size, pattern, arguments);
  return text;
}

char *format(Arena *arena, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  char *text = format_list(arena, pattern, arguments);
  va_end(arguments);
  return text;
}

void *vec_grow(Arena *arena, void *items, int count, int *capacity, size_t item_size) {
  if (count < *capacity)
    return items;
  *capacity = count ? 2 * count : 2;
  void *grown = arena_alloc(arena, (size_t)*capacity * item_size);
  return count ? memcpy(grown, items, (size_t)count * item_size) : grown;
}

void append_bytes(Arena *arena, Bytes *bytes, const void *data, size_t length) {
  size_t count = (size_t)bytes->count + length;
  if (count > INT_MAX)
    run_out_of_memory();
  if (count > (size_t)bytes->capacity) {
    bytes->capacity = count < INT_MAX / 2 ? (int)(2 * count) : INT_MAX;
    char *grown = arena_alloc(arena, (size_t)bytes->capacity);
    bytes->items = bytes->count ? memcpy(grown, bytes->items, (size_t)bytes->count) : grown;
  }
  if (length)
    memcpy(bytes->items + bytes->count, data, length);
  bytes->count = (int)count;
}

bool same_text(const char *a, const char *b) { return strcmp(a, b) == 0; }

bool matches_any(const char *text, Strings patterns) {
  EACH (pattern, patterns)
    if (fnmatch(pattern, text, 0) == 0)
      return true;
  return false;
}

bool contains(Strings list, const char *text) {
  EACH (item, list)
    if (same_text(item, text))
      return true;
  return false;
}

bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix) {
  size_t length = strlen(text), tail = strlen(suffix);
  return length >= tail && same_text(text + length - tail, suffix);
}

uint64_t hash_text(const char *text) {
  uint64_t hash = UINT64_C(0xCBF29CE484222325);
  for (; *text; text++)
    hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001B3);
  return hash;
}
