/* Nothing has to know beforehand what a loop writes. A byte that is touched for the first time has
 * not changed since the loop began, so its present value serves every earlier snapshot. */
#include "state.h"

#include "heap.h"
#include "loop.h"

#include <stdatomic.h>
#include <string.h>

enum { PAGE = 4096, WORD_BITS = 64, GRANULE = 1 << AD_GRANULE_SHIFT };

struct AdPage {
  uintptr_t number;

  _Atomic uint64_t bits[PAGE / WORD_BITS];
};

/* A hash table. It is read without the lock, so the smaller ones before it are kept. */
struct AdPages {
  AdPages *older;
  size_t capacity;
  AdPage *_Atomic slots[];
};

static AdPage *_Atomic *page_slot(AdPages *pages, uintptr_t number) {
  size_t mask = pages->capacity - 1, at = (number * UINT64_C(0x9E3779B97F4A7C15) >> 32) & mask;
  for (const AdPage *page; (page = pages->slots[at]) && page->number != number;)
    at = (at + 1) & mask;
  return &pages->slots[at];
}

static void grow_pages(AdState *state) {
  AdPages *old = state->pages;
  size_t capacity = old ? 2 * old->capacity : 16;
  AdPages *pages = allocate(1, sizeof *pages + capacity * sizeof(AdPage *));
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
    AdPage *page = allocate(1, sizeof *page);
    page->number = (uintptr_t)address / PAGE;
    *slot = page;
    state->page_count++;
  }
  return *slot;
}

static void add_piece(AdState *state, AdPiece piece) {
  AdPiece *last = state->piece_count ? &state->pieces[state->piece_count - 1] : NULL;
  if (!last || last->begin + last->size != piece.begin || last->copier || piece.copier) {
    state->pieces =
        reserve(state->pieces, &state->piece_capacity, state->piece_count + 1, sizeof *last);
    last = &state->pieces[state->piece_count++];
    *last = (AdPiece){piece.begin, 0, piece.copier};
  }
  last->size += piece.size;
  state->initial = reserve(state->initial, &state->capacity, state->size + piece.size, 1);
  if (piece.copier)
    piece.copier(state->initial + state->size, piece.begin, piece.size);
  else
    memcpy(state->initial + state->size, piece.begin, piece.size);
  state->size += piece.size;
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
static const AdPage *find_page(AdPages *pages, const char *address) {
  const AdPage *page = pages ? *page_slot(pages, (uintptr_t)address / PAGE) : NULL;
  return page && page->number == (uintptr_t)address / PAGE ? page : NULL;
}

static bool is_touched(const AdPage *page, char *begin, const char *end) {
  for (; page && begin < end; begin = next_word(begin))
    if (bits_from(begin, end) & ~page->bits[word_of(begin)])
      return false;
  return page;
}

/* A byte counts as touched only once its value is saved. */
static const AdPage *add_in_page(AdState *state, char *begin, const char *end, bool saves) {
  pthread_mutex_lock(&state->lock);
  AdPage *page = page_of(state, begin);
  for (; begin < end; begin = next_word(begin)) {
    uint64_t fresh = bits_from(begin, end) & ~page->bits[word_of(begin)];
    for (uint64_t left = saves ? fresh : 0, beyond; left; left &= beyond) {
      beyond = left + (left & -left);
      int first = __builtin_ctzll(left), stop = beyond ? __builtin_ctzll(beyond) : WORD_BITS;
      add_piece(state, (AdPiece){next_word(begin) - WORD_BITS + first, (size_t)(stop - first)});
    }
    atomic_store_explicit(&page->bits[word_of(begin)], page->bits[word_of(begin)] | fresh,
                          memory_order_release);
  }
  pthread_mutex_unlock(&state->lock);
  return page;
}

static void touch_in_granule(AdState *state, char *begin, const char *end, bool saves) {
  uintptr_t number = (uintptr_t)begin / GRANULE;
  _Atomic uintptr_t *known = &state->known[number % AD_KNOWN_GRANULES];
  if (atomic_load_explicit(known, memory_order_acquire) == number)
    return;
  char *granule = begin - (uintptr_t)begin % GRANULE;
  const AdPage *page = find_page(state->pages, begin);
  bool is_new = !is_touched(page, begin, end), passes = is_new && __adlir_is_temporary(begin);
  if (is_new && !passes)
    page = add_in_page(state, begin, end, saves);
  if (passes ? __adlir_is_temporary(granule) && __adlir_is_temporary(granule + GRANULE - 1)
             : is_touched(page, granule, granule + GRANULE))
    atomic_store_explicit(known, number, memory_order_release);
}

static void touch(AdState *state, char *begin, size_t bytes, bool saves) {
  for (size_t count; bytes; begin += count, bytes -= count) {
    count = GRANULE - (uintptr_t)begin % GRANULE;
    count = count < bytes ? count : bytes;
    touch_in_granule(state, begin, begin + count, saves);
  }
}

void __adlir_touch(AdState *state, char *begin, ptrdiff_t bytes) {
  touch(state, begin, bytes > 0 ? (size_t)bytes : 0, true);
}

void __adlir_touch_piece(AdState *state, AdPiece piece) {
  if (!piece.copier) {
    touch(state, piece.begin, piece.size, true);
    return;
  }
  pthread_mutex_lock(&state->lock);
  bool known = false;
  for (size_t i = 0; i < state->piece_count; i++)
    known |= state->pieces[i].begin == piece.begin;
  if (!known)
    add_piece(state, piece);
  pthread_mutex_unlock(&state->lock);
}

void __adlir_state_exempt(AdState *state, char *begin, size_t bytes) {
  touch(state, begin, bytes, false);
}

void __adlir_state_save(const AdState *state, char *copy) {
  for (size_t i = 0; i < state->piece_count; copy += state->pieces[i++].size)
    if (state->pieces[i].copier)
      state->pieces[i].copier(copy, state->pieces[i].begin, state->pieces[i].size);
    else
      memcpy(copy, state->pieces[i].begin, state->pieces[i].size);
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

void __adlir_state_restore(const AdState *state, const char *copy, size_t size) {
  for (size_t i = 0, at = 0; i < state->piece_count; at += state->pieces[i++].size) {
    AdPiece piece = state->pieces[i];
    size_t kept = size > at ? size - at : 0;
    kept = kept < piece.size ? kept : piece.size;
    if (piece.copier) {
      piece.copier(piece.begin, (kept ? copy : state->initial) + at, piece.size);
      continue;
    }
    if (kept)
      put_back(piece.begin, copy + at, kept);
    put_back(piece.begin + kept, state->initial + at + kept, piece.size - kept);
  }
}

AdState *__adlir_state_open(void) { return allocate(1, sizeof(AdState)); }

void __adlir_state_close(AdState *state) {
  if (!state)
    return;
  for (size_t i = 0; state->pages && i < state->pages->capacity; i++)
    free(state->pages->slots[i]);
  for (AdPages *pages = state->pages, *older; pages; pages = older) {
    older = pages->older;
    free(pages);
  }
  free(state->pieces);
  free(state->initial);
  free(state);
}

void __adlir_copy_back(void *address, const void *copy, size_t bytes) {
  if (bytes)
    memcpy(address, copy, bytes);
}
