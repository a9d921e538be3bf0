/* Lets the threads of a team add to the same shadows without atomics.
 *
 * Between two barriers, a page of shadow belongs to the first thread that claims it, which adds to
 * it directly. Any other adds to a window of its own that stands for the page and the next one, so
 * that a page's worth of additions may start anywhere. The barrier adds the windows to the shadows.
 *
 * An adjoint is read only where the primal wrote, which no other thread may do or watch at the same
 * time. So the reader can gather that adjoint from all windows, whoever owns the page. */
#include "thread.h"

#include <stdatomic.h>
#include <string.h>

/* Pages that share an entry only make more windows. */
enum { PAGE = AD_CLAIM_BYTES, ENTRIES = 1 << 18, SPARE_LIMIT = 1024, RANK_BITS = 16, LINE = 64 };

typedef struct Window Window;
struct Window {
  _Alignas(LINE) char bytes[2 * PAGE + LINE];
  uintptr_t first; /* The address of its first element. */
  size_t size;     /* Of each. */
  const AdShare *share;
  Window *next_in_entry, *next_in_share;
};

typedef struct {
  _Atomic uint64_t owner; /* A share's stamp. */
  Window *_Atomic windows;
} Entry;

struct AdShare {
  _Alignas(LINE) AdClaims recent;
  AdLedger *ledger;
  uint64_t stamp; /* The phase, then the rank. */
  Window *used, *spare;
  int spare_count;
  bool has_claimed;
};

struct AdLedger {
  Entry *entries;
  AdShare *shares;
  int members, capacity;
  /* The last even and odd phase that had windows. A thread may be one phase ahead of another. */
  _Atomic uint64_t had_windows[2];
};

static _Thread_local AdShare *current;
static _Thread_local AdClaims alone;

static void *checked(void *block) {
  if (!block)
    __adlir_fail("error: out of memory for the adjoints of a team of threads");
  return block;
}

static void *cleared_lines(size_t bytes) {
  return memset(checked(aligned_alloc(LINE, bytes)), 0, bytes);
}

static uint64_t phase_of(uint64_t stamp) { return stamp >> RANK_BITS; }
static uintptr_t page_of(uintptr_t address) { return address & -(uintptr_t)PAGE; }

static Entry *entry_of(const AdLedger *ledger, uintptr_t address) {
  return &ledger->entries[address / PAGE % ENTRIES];
}

void __adlir_ledger_free(AdLedger *ledger) {
  if (!ledger)
    return;
  for (int rank = 0; rank < ledger->capacity; rank++)
    for (Window *window = ledger->shares[rank].spare, *next; window; window = next) {
      next = window->next_in_share;
      free(window);
    }
  free(ledger->shares);
  free(ledger->entries);
  free(ledger);
}

AdLedger *__adlir_ledger_open(int members) {
  AdLedger *ledger = __adlir_take_ledger();
  if (!ledger || ledger->capacity < members) {
    __adlir_ledger_free(ledger);
    ledger = checked(calloc(1, sizeof *ledger));
    ledger->entries = checked(calloc(ENTRIES, sizeof(Entry)));
    ledger->shares = cleared_lines((size_t)members * sizeof(AdShare));
    ledger->capacity = members;
  }
  ledger->members = members;
  uint64_t phase = phase_of(ledger->shares[0].stamp) + 1;
  for (int rank = 0; rank < members; rank++) {
    ledger->shares[rank].ledger = ledger;
    ledger->shares[rank].stamp = phase << RANK_BITS | (unsigned)rank;
  }
  return ledger;
}

AdShare *__adlir_ledger_share(AdLedger *ledger, int rank) { return &ledger->shares[rank]; }

AdShare *__adlir_use_share(AdShare *share) {
  AdShare *before = current;
  current = share;
  return before;
}

bool __adlir_has_share(void) { return current; }

AdClaims *__adlir_recent_claims(void) { return current ? &current->recent : &alone; }

static bool owns(const AdShare *share, uintptr_t address) {
  _Atomic uint64_t *owner = &entry_of(share->ledger, address)->owner;
  uint64_t stamp = atomic_load_explicit(owner, memory_order_relaxed);
  return stamp == share->stamp || (phase_of(stamp) != phase_of(share->stamp) &&
                                   atomic_compare_exchange_strong(owner, &stamp, share->stamp));
}

static Window *new_window(AdShare *share) {
  Window *window = share->spare;
  if (window) {
    share->spare = window->next_in_share;
    share->spare_count--;
  } else {
    window = cleared_lines(sizeof *window);
  }
  if (!share->used)
    share->ledger->had_windows[phase_of(share->stamp) % 2] = phase_of(share->stamp);
  window->share = share;
  window->next_in_share = share->used;
  return share->used = window;
}

static AdClaim *recent_claim(AdClaims *claims, uintptr_t address, size_t size) {
  return &claims->pages[size == sizeof(double)][address / PAGE % AD_RECENT_CLAIMS];
}

/* The owner of a page that others need too does better with a window of its own, since its
 * additions would keep taking from them the cache lines of the primal's data next door. */
static void unseat_owner(AdLedger *ledger, uintptr_t address, size_t size) {
  uint64_t rank = entry_of(ledger, address)->owner % (1 << RANK_BITS);
  __atomic_store_n(&recent_claim(&ledger->shares[rank].recent, address, size)->first, 0,
                   __ATOMIC_RELAXED);
}

static Window *window_at(AdShare *share, uintptr_t first, size_t size) {
  Window *_Atomic *list = &entry_of(share->ledger, first)->windows;
  for (Window *window = *list; window; window = window->next_in_entry)
    if (window->share == share && window->first == first && window->size == size)
      return window;
  Window *window = new_window(share);
  window->first = first;
  window->size = size;
  window->next_in_entry = *list;
  while (!atomic_compare_exchange_weak(list, &window->next_in_entry, window))
    continue;
  if (!window->next_in_entry)
    unseat_owner(share->ledger, first, size);
  return window;
}

uintptr_t __adlir_claim(uintptr_t address, size_t size) {
  AdShare *share = current;
  AdClaim claim = {page_of(address) | (address & (size - 1))};
  if (share && (!owns(share, address) || !owns(share, address + PAGE) ||
                entry_of(share->ledger, address)->windows))
    claim.distance = (uintptr_t)window_at(share, claim.first, size)->bytes - page_of(address);
  if (share)
    share->has_claimed = true;
  *recent_claim(__adlir_recent_claims(), address, size) = claim;
  return claim.distance;
}

/* A window reaches past the shadows that it was made for, so only what is not zero may move. */
#define DEFINE_MOVE(Real)                                                                          \
  static void move_##Real(char *target, char *source, size_t count) {                              \
    typedef Real __attribute__((aligned(1))) Loose;                                                \
    Loose *to = (Loose *)(void *)target, *from = (Loose *)(void *)source;                          \
    enum { RUN = 16 };                                                                             \
    for (size_t at = 0; at < count; at += RUN) {                                                   \
      size_t length = count - at < RUN ? count - at : RUN;                                         \
      int filled = 0;                                                                              \
      for (size_t i = at; length == RUN && i < at + RUN; i++)                                      \
        filled += from[i] != 0;                                                                    \
      for (size_t i = at; (filled || length < RUN) && i < at + length; i++)                        \
        if (filled == RUN || from[i] != 0) {                                                       \
          to[i] += from[i];                                                                        \
          from[i] = 0;                                                                             \
        }                                                                                          \
    }                                                                                              \
  }
DEFINE_MOVE(float)
DEFINE_MOVE(double)

/* Moves the elements that start from `begin` up to `end`. */
static void empty_window(Window *window, uintptr_t begin, uintptr_t end) {
  uintptr_t page = page_of(window->first), limit = page + 2 * PAGE;
  begin = begin > window->first ? begin : window->first;
  begin += (window->first - begin) & (window->size - 1);
  end = end < limit ? end : limit;
  if (begin < end)
    (window->size == sizeof(float) ? move_float : move_double)(
        (char *)begin, window->bytes + (begin - page), // NOLINT(performance-no-int-to-ptr)
        (end - begin + window->size - 1) / window->size);
}

bool __adlir_has_windows(uintptr_t address, size_t bytes) {
  for (uintptr_t page = page_of(address) - PAGE; current && page < address + bytes; page += PAGE)
    if (entry_of(current->ledger, page)->windows)
      return true;
  return false;
}

void __adlir_gather(void *shadow, size_t bytes) {
  uintptr_t address = (uintptr_t)shadow;
  for (uintptr_t page = page_of(address) - PAGE; current && page < address + bytes; page += PAGE)
    for (Window *one = entry_of(current->ledger, page)->windows; one; one = one->next_in_entry)
      empty_window(one, address, address + bytes);
}

static char *claimed(char *shadow, size_t size) {
  return shadow + __adlir_claim((uintptr_t)shadow, size);
}

void __adlir_copy_shared_adjoints(char *target, char *source, size_t bytes, const char *pattern) {
  __adlir_move_adjoints(target, source, bytes, pattern, current ? claimed : NULL);
}

/* Each member serves the pages of its rank, and unlists its own windows. */
static void empty_windows(const AdShare *share) {
  const AdLedger *ledger = share->ledger;
  for (const AdShare *other = ledger->shares; other < ledger->shares + ledger->members; other++)
    for (Window *window = other->used; window; window = window->next_in_share)
      for (uintptr_t half = 0, page = page_of(window->first); half < 2; half++, page += PAGE)
        if (page / PAGE % (unsigned)ledger->members == (uintptr_t)(share - ledger->shares))
          empty_window(window, page, page + PAGE);
  for (const Window *window = share->used; window; window = window->next_in_share)
    atomic_store_explicit(&entry_of(ledger, window->first)->windows, NULL, memory_order_relaxed);
}

static void begin_phase(AdShare *share) {
  for (Window *window; (window = share->used);) {
    share->used = window->next_in_share;
    if (share->spare_count == SPARE_LIMIT) {
      free(window);
      continue;
    }
    window->next_in_share = share->spare;
    share->spare = window;
    share->spare_count++;
  }
  if (share->has_claimed)
    memset(&share->recent, 0, sizeof share->recent);
  share->has_claimed = false;
  share->stamp += UINT64_C(1) << RANK_BITS;
}

void __adlir_settle(AdShare *share, void (*barrier)(void)) {
  uint64_t phase = phase_of(share->stamp);
  barrier();
  if (share->ledger->had_windows[phase % 2] == phase) {
    empty_windows(share);
    barrier();
  }
  begin_phase(share);
}
