/* Nothing has to know beforehand what a loop writes. A byte that is touched for the first time has
 * not changed since the loop began, so its present value serves every earlier snapshot. */
#include "state.h"

#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096, WORD_BITS = 64 };

struct AdPage {
  uintptr_t number;
  _Atomic size_t touched;
  _Atomic uint64_t bits[PAGE / WORD_BITS];
};

/* A hash table. It is read without the lock, so the smaller ones before it are kept. */
struct AdPages {
  AdPages *older;
  size_t capacity;
  AdPage *_Atomic slots[];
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

static AdPage *_Atomic *page_slot(AdPages *pages, uintptr_t number) {
  size_t mask = pages->capacity - 1, at = (number * UINT64_C(0x9E3779B97F4A7C15) >> 32) & mask;
  for (const AdPage *page; (page = pages->slots[at]) && page->number != number;)
    at = (at + 1) & mask;
  return &pages->slots[at];
}

static void *cleared(size_t bytes) { return memset(__adlir_resize(NULL, bytes), 0, bytes); }

static void grow_pages(AdState *state) {
  AdPages *old = state->pages;
  size_t capacity = old ? 2 * old->capacity : 16;
  AdPages *pages = cleared(sizeof *pages + capacity * sizeof(AdPage *));
  pages->older = old;
  pages->capacity = capacity;
  for (size_t i = 0; old && i < old->capacity; i++)
    if (old->slots[i])
      *page_slot(pages, old->slots[i]->number) = old->slots[i];
  state->pages = pages;
}

static AdPage *page_of(AdState *state, const char *address) {
  if (!state->pages || 2 * state->page_count >= state->pages->capacity)
    grow_pages(state);
  AdPage *_Atomic *slot = page_slot(state->pages, (uintptr_t)address / PAGE);
  if (!*slot) {
    AdPage *page = cleared(sizeof *page);
    page->number = (uintptr_t)address / PAGE;
    *slot = page;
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

/* The bits for the bytes from `begin` to `end`, or to the end of its word. */
static uint64_t bits_from(const char *begin, const char *end) {
  size_t first = (uintptr_t)begin % WORD_BITS, count = WORD_BITS - first;
  count = count < (size_t)(end - begin) ? count : (size_t)(end - begin);
  return UINT64_MAX >> (WORD_BITS - count) << first;
}

static size_t word_of(const char *byte) { return (uintptr_t)byte % PAGE / WORD_BITS; }
static char *next_word(char *byte) { return byte + (WORD_BITS - (uintptr_t)byte % WORD_BITS); }

/* The slot that was found free may have gone to another page since. */
static bool is_touched(AdPages *pages, char *begin, const char *end) {
  const AdPage *page = pages ? *page_slot(pages, (uintptr_t)begin / PAGE) : NULL;
  if (!page || page->number != (uintptr_t)begin / PAGE)
    return false;
  for (; begin < end && page->touched < PAGE; begin = next_word(begin))
    if (bits_from(begin, end) & ~page->bits[word_of(begin)])
      return false;
  return true;
}

/* A byte counts as touched only once its value is saved. */
static void touch_in_page(AdState *state, char *begin, const char *end) {
  if (is_touched(state->pages, begin, end))
    return;
  pthread_mutex_lock(&state->lock);
  for (AdPage *page = page_of(state, begin); begin < end; begin = next_word(begin)) {
    uint64_t fresh = bits_from(begin, end) & ~page->bits[word_of(begin)];
    for (uint64_t left = fresh; left; left &= left - 1)
      add_byte(state, next_word(begin) - WORD_BITS + __builtin_ctzll(left));
    page->bits[word_of(begin)] |= fresh;
    page->touched += (size_t)__builtin_popcountll(fresh);
  }
  pthread_mutex_unlock(&state->lock);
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

/* Memory that the loop only reads may be read-only, and a piece may overlap it. */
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
  for (size_t i = 0; state->pages && i < state->pages->capacity; i++)
    free(state->pages->slots[i]);
  for (AdPages *pages = state->pages, *older; pages; pages = older) {
    older = pages->older;
    free(pages);
  }
  free(state->pieces);
  free(state->initial.bytes);
  memset(state, 0, sizeof *state);
}
