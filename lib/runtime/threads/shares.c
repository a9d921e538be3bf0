/* Lets the threads of a team add to the same shadows without atomics.
 *
 * Between two barriers, a page of shadow belongs to the first thread that claims it, which adds to
 * it directly. Any other adds to a window of its own, which the barrier adds to the shadows. A
 * claim extends into the next page, so that a page's worth of additions may start anywhere. A
 * window covers a span of pages, so that the processor can prefetch along it as along the shadow.
 *
 * An adjoint is read only where the primal wrote, which no other thread may write or read at the
 * same time. So the reader can gather that adjoint from all windows, whoever owns the page. */
#include "runtime/core/heap.h"
#include "runtime/core/thread.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

/* Pages that share an entry only make more windows. */
enum { PAGE = AD_CLAIM_BYTES, SPAN = 32 * PAGE, ENTRIES = 1 << 18, RANK_BITS = 16, LINE = 64 };
enum { LISTED_CLAIMS = 1024 };

/* It is mapped, so only the pages that are claimed take memory. */
typedef struct Window Window;
struct Window {
  char bytes[SPAN + PAGE + LINE];
  _Atomic uint64_t claimed; /* A bit for each page. */
  uintptr_t first;          /* The address of its first element. */
  size_t size;              /* Of each. */
  const AdShare *share;
  Window *next_in_entry, *next_in_share;
};

typedef struct {
  _Atomic uint64_t owner;  /* A share's stamp. */
  Window *_Atomic windows; /* On the span that starts here. */
} Entry;

struct AdShare {
  _Alignas(LINE) AdClaims recent;
  AdLedger *ledger;
  uint64_t stamp; /* The phase, then the rank. */
  Window *used, *spare;
  size_t claim_count;
  AdClaim *last_claims[LISTED_CLAIMS]; /* A phase with few claims need not clear the whole table. */
};

struct AdLedger {
  Entry *entries;
  AdShare *shares;
  int members, capacity;
  /* The last even and odd phase that had windows. A thread may be one phase ahead of another. */
  _Atomic uint64_t had_windows[2];
};

static _Thread_local AdShare *current;
static AdClaims alone; /* For all threads without a share: every distance is 0. */

static void *cleared_lines(size_t bytes) {
  return memset(checked(aligned_alloc(LINE, bytes)), 0, bytes);
}

static uint64_t phase_of(uint64_t stamp) { return stamp >> RANK_BITS; }
static uintptr_t page_of(uintptr_t address) { return address & -(uintptr_t)PAGE; }
static uintptr_t span_of(uintptr_t address) { return address & -(uintptr_t)SPAN; }
static uint64_t bit_of(uintptr_t address) { return UINT64_C(1) << address % SPAN / PAGE; }

static Entry *entry_of(const AdLedger *ledger, uintptr_t address) {
  return &ledger->entries[address / PAGE % ENTRIES];
}

static Window *_Atomic *windows_on(const AdLedger *ledger, uintptr_t address) {
  return &entry_of(ledger, span_of(address))->windows;
}

static bool has_page(const Window *window, uintptr_t address) {
  return span_of(window->first) == span_of(address) && (window->claimed & bit_of(address));
}

static bool is_in_window(const AdLedger *ledger, uintptr_t address) {
  for (const Window *one = *windows_on(ledger, address); one; one = one->next_in_entry)
    if (has_page(one, address))
      return true;
  return false;
}

void __adlir_ledger_free(AdLedger *ledger) {
  if (!ledger)
    return;
  for (int rank = 0; rank < ledger->capacity; rank++)
    for (Window *window = ledger->shares[rank].spare, *next; window; window = next) {
      next = window->next_in_share;
      munmap(window, sizeof *window);
    }
  free(ledger->shares);
  free(ledger->entries);
  free(ledger);
}

AdLedger *__adlir_ledger_open(int members) {
  AdLedger *ledger = __adlir_take_ledger();
  if (!ledger || ledger->capacity < members) {
    __adlir_ledger_free(ledger);
    ledger = allocate(1, sizeof *ledger);
    ledger->entries = allocate(ENTRIES, sizeof(Entry));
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
  } else {
    window = mmap(NULL, sizeof *window, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    window = checked(window == MAP_FAILED ? NULL : window);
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

/* The owner of a contended page is faster with a window of its own, since its additions would cause
 * false sharing with the adjacent primal data. */
static void unseat_owner(AdLedger *ledger, uintptr_t address, size_t size) {
  uint64_t rank = entry_of(ledger, address)->owner % (1 << RANK_BITS);
  __atomic_store_n(&recent_claim(&ledger->shares[rank].recent, address, size)->first, 0,
                   __ATOMIC_RELAXED);
}

static Window *window_at(AdShare *share, uintptr_t first, size_t size) {
  Window *_Atomic *list = windows_on(share->ledger, first);
  for (Window *window = *list; window; window = window->next_in_entry)
    if (window->share == share && window->first == first && window->size == size)
      return window;
  Window *window = new_window(share);
  window->first = first;
  window->size = size;
  window->next_in_entry = *list;
  while (!atomic_compare_exchange_weak(list, &window->next_in_entry, window))
    continue;
  return window;
}

static uintptr_t claim_in_window(AdShare *share, uintptr_t address, size_t size) {
  if (!is_in_window(share->ledger, address))
    unseat_owner(share->ledger, address, size);
  Window *window = window_at(share, span_of(address) | (address & (size - 1)), size);
  if (!has_page(window, address))
    window->claimed |= bit_of(address);
  return (uintptr_t)window->bytes - span_of(address);
}

uintptr_t __adlir_claim(uintptr_t address, size_t size) {
  AdShare *share = current;
  AdClaim claim = {page_of(address) | (address & (size - 1))};
  AdClaim *recent = recent_claim(__adlir_recent_claims(), address, size);
  if (!share) {
    __atomic_store_n(&recent->first, claim.first, __ATOMIC_RELAXED);
    return 0;
  }
  if (!owns(share, address) || !owns(share, address + PAGE) || is_in_window(share->ledger, address))
    claim.distance = claim_in_window(share, address, size);
  share->last_claims[share->claim_count++ % LISTED_CLAIMS] = recent;
  *recent = claim;
  return claim.distance;
}

/* A window extends past the shadows that it was made for, so only what is not zero may move. */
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
  uintptr_t span = span_of(window->first);
  begin = begin > window->first ? begin : window->first;
  begin += (window->first - begin) & (window->size - 1);
  if (begin < end)
    (window->size == sizeof(float) ? move_float : move_double)(
        (char *)begin, window->bytes + (begin - span), // NOLINT(performance-no-int-to-ptr)
        (end - begin + window->size - 1) / window->size);
}

bool __adlir_has_windows(uintptr_t address, size_t bytes) {
  for (uintptr_t page = page_of(address) - PAGE; current && page < address + bytes; page += PAGE)
    if (is_in_window(current->ledger, page))
      return true;
  return false;
}

void __adlir_gather(void *shadow, size_t bytes) {
  uintptr_t begin = (uintptr_t)shadow, end = begin + bytes;
  for (uintptr_t page = page_of(begin) - PAGE; current && page < end; page += PAGE)
    for (Window *one = *windows_on(current->ledger, page); one; one = one->next_in_entry)
      if (has_page(one, page))
        empty_window(one, begin > page ? begin : page,
                     end < page + 2 * PAGE ? end : page + 2 * PAGE);
}

char *__adlir_claimed(char *shadow, size_t size) {
  uintptr_t address = (uintptr_t)shadow;
  return (char *)(address + __adlir_claim(address, size)); // NOLINT(performance-no-int-to-ptr)
}

void __adlir_copy_shared_adjoints(char *target, char *source, size_t bytes, const char *pattern) {
  __adlir_try_copy_shared_adjoints(target, source, bytes, pattern);
}

int __adlir_try_copy_shared_adjoints(char *target, char *source, size_t bytes,
                                     const char *pattern) {
  return __adlir_move_adjoints(target, source, bytes, pattern, current ? __adlir_claimed : NULL);
}

/* Each member merges the pages of its rank. */
static void empty_own_pages(const AdShare *share, Window *window) {
  uintptr_t rank = (uintptr_t)(share - share->ledger->shares), page = span_of(window->first);
  for (uint64_t filled = window->claimed | window->claimed << 1; filled; filled >>= 1, page += PAGE)
    if (filled & 1 && page / PAGE % (unsigned)share->ledger->members == rank)
      empty_window(window, page, page + PAGE);
}

static void empty_windows(const AdShare *share) {
  const AdLedger *ledger = share->ledger;
  for (const AdShare *other = ledger->shares; other < ledger->shares + ledger->members; other++)
    for (Window *window = other->used; window; window = window->next_in_share)
      empty_own_pages(share, window);
  for (const Window *window = share->used; window; window = window->next_in_share)
    atomic_store_explicit(windows_on(ledger, window->first), NULL, memory_order_relaxed);
}

static void forget_claims(AdShare *share) {
  if (share->claim_count > LISTED_CLAIMS)
    memset(&share->recent, 0, sizeof share->recent);
  else
    for (size_t at = 0; at < share->claim_count; at++)
      share->last_claims[at]->first = 0;
  share->claim_count = 0;
}

static void begin_phase(AdShare *share) {
  for (Window *window; (window = share->used);) {
    share->used = window->next_in_share;
    window->claimed = 0;
    window->next_in_share = share->spare;
    share->spare = window;
  }
  forget_claims(share);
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
