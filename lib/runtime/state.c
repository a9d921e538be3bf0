/* Nothing has to know beforehand what a loop writes. A byte that is touched for the first time has
 * not changed since the loop began, so its present value serves every earlier snapshot. */
#include "state.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096, WORD_BITS = 64 };

struct AdPage {
  uintptr_t number;
  size_t touched;
  uint64_t bits[PAGE / WORD_BITS];
};

struct AdPiece {
  char *begin;
  size_t size;
};

void *__adlir_resize(void *block, size_t bytes) {
  void *resized = realloc(block, bytes ? bytes : 1);
  if (!resized)
    __adlir_fail("error: out of memory for the snapshots of a checkpointed loop");
  return resized;
}

static AdPage **page_slot(const AdState *state, uintptr_t number) {
  size_t mask = state->page_capacity - 1, at = (number * UINT64_C(0x9E3779B97F4A7C15) >> 32) & mask;
  while (state->pages[at] && state->pages[at]->number != number)
    at = (at + 1) & mask;
  return &state->pages[at];
}

static void grow_pages(AdState *state) {
  AdPage **old = state->pages;
  size_t count = state->page_capacity;
  state->page_capacity = count ? 2 * count : 16;
  state->pages = (AdPage **)__adlir_resize(NULL, state->page_capacity * sizeof(AdPage *));
  memset((void *)state->pages, 0, state->page_capacity * sizeof(AdPage *));
  for (size_t i = 0; i < count; i++)
    if (old[i])
      *page_slot(state, old[i]->number) = old[i];
  free((void *)old);
}

static AdPage *page_of(AdState *state, const char *address) {
  if (2 * state->page_count >= state->page_capacity)
    grow_pages(state);
  AdPage **slot = page_slot(state, (uintptr_t)address / PAGE);
  if (!*slot) {
    *slot = __adlir_resize(NULL, sizeof **slot);
    **slot = (AdPage){(uintptr_t)address / PAGE};
    state->page_count++;
  }
  return *slot;
}

static void add_byte(AdState *state, char *byte) {
  AdPiece *last = state->piece_count ? &state->pieces[state->piece_count - 1] : NULL;
  if (!last || last->begin + last->size != byte) {
    if (state->piece_count == state->piece_capacity)
      state->pieces = __adlir_resize(
          state->pieces, (state->piece_capacity = 2 * state->piece_count + 8) * sizeof *last);
    last = &state->pieces[state->piece_count++];
    *last = (AdPiece){byte};
  }
  last->size++;
  if (state->initial.size == state->initial_capacity)
    state->initial.bytes = __adlir_resize(state->initial.bytes,
                                          state->initial_capacity = 2 * state->initial.size + 64);
  state->initial.bytes[state->initial.size++] = *byte;
}

static void touch_in_page(AdState *state, char *begin, const char *end) {
  AdPage *page = page_of(state, begin);
  while (begin < end && page->touched < PAGE) {
    size_t at = (uintptr_t)begin % PAGE, first = at % WORD_BITS, count = WORD_BITS - first;
    count = count < (size_t)(end - begin) ? count : (size_t)(end - begin);
    uint64_t fresh = (UINT64_MAX >> (WORD_BITS - count) << first) & ~page->bits[at / WORD_BITS];
    page->bits[at / WORD_BITS] |= fresh;
    for (; fresh; fresh &= fresh - 1, page->touched++)
      add_byte(state, begin + (__builtin_ctzll(fresh) - first));
    begin += count;
  }
}

void __adlir_state_touch(AdState *state, char *begin, size_t bytes) {
  while (bytes) {
    size_t count = PAGE - (uintptr_t)begin % PAGE;
    count = count < bytes ? count : bytes;
    touch_in_page(state, begin, begin + count);
    begin += count;
    bytes -= count;
  }
}

void __adlir_state_save(const AdState *state, AdSnapshot *snapshot) {
  if (snapshot->size != state->initial.size)
    *snapshot =
        (AdSnapshot){__adlir_resize(snapshot->bytes, state->initial.size), state->initial.size};
  for (size_t i = 0, at = 0; i < state->piece_count; at += state->pieces[i++].size)
    memcpy(snapshot->bytes + at, state->pieces[i].begin, state->pieces[i].size);
}

/* Memory that the loop only reads may be read-only, and a piece may reach into it. */
static void put_back(char *target, const char *source, size_t bytes) {
  for (size_t count; bytes; target += count, source += count, bytes -= count) {
    count = PAGE - (uintptr_t)target % PAGE;
    count = count < bytes ? count : bytes;
    if (memcmp(target, source, count) != 0)
      memcpy(target, source, count);
  }
}

void __adlir_state_restore(const AdState *state, AdSnapshot snapshot) {
  for (size_t i = 0, at = 0; i < state->piece_count; at += state->pieces[i++].size) {
    AdPiece piece = state->pieces[i];
    size_t kept = snapshot.size > at ? snapshot.size - at : 0;
    kept = kept < piece.size ? kept : piece.size;
    if (kept)
      put_back(piece.begin, snapshot.bytes + at, kept);
    put_back(piece.begin + kept, state->initial.bytes + at + kept, piece.size - kept);
  }
}

void __adlir_state_clear(AdState *state) {
  for (size_t i = 0; i < state->page_capacity; i++)
    free(state->pages[i]);
  free((void *)state->pages);
  free(state->pieces);
  free(state->initial.bytes);
  *state = (AdState){0};
}
