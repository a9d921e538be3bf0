/* A gradient kernel needs memory as its launch found it. A version is copied on write, so what
 * nothing overwrites before the reverse sweep is never copied. */
#include "internal.h"

#include <string.h>

/* An allocation that has versions. */
typedef struct History History;
struct History {
  History *next;
  Place place;
  Version *latest;
  size_t versions;
  bool freed;
};

struct Version {
  History *history;
  Block copy; /* Empty while the allocation has these contents. */
  size_t users;
};

static History *histories;

static History **link_of(Place place) {
  History **link = &histories;
  while (*link && ((*link)->place.whole.begin != place.whole.begin ||
                   (*link)->place.whole.size != place.whole.size))
    link = &(*link)->next;
  return link;
}

bool __adlir_has_versions(void) { return histories; }

void __adlir_before_write(Offload *o, Place place) {
  const History *history = *link_of(place);
  if (!history || !history->latest || history->latest->copy.begin)
    return;
  history->latest->copy = __adlir_copy_to_scratch(o, place.whole);
  __adlir_count_version(place.whole.size);
}

/* A GPU compares where the memory is. */
static bool are_equal(Offload *o, Block first, char *second) {
  if (!o->device)
    return memcmp(first.begin, second, first.size) == 0;
  int differ = 0;
  Block flag = __adlir_copy_to_scratch(o, (Block){(char *)&differ, sizeof differ});
  Block copy = first.size <= MOST_CONSTANT_BYTES
                   ? __adlir_copy_to_scratch(o, (Block){second, first.size})
                   : (Block){0};
  __adlir_run_builtin(o, "compare", first.begin, copy.begin ? copy.begin : second, first.size,
                      flag.begin);
  __adlir_give_scratch(o, copy);
  __adlir_move(o, &differ, flag.begin, sizeof differ);
  __adlir_give_scratch(o, flag);
  return !differ;
}

Version *__adlir_keep_version(Offload *o, Place place, bool unwatched) {
  History **link = link_of(place);
  if (!*link)
    *(*link = allocate(1, sizeof **link)) = (History){.place = place};
  History *history = *link;
  unwatched |= !is_on_device(place);
  const Version *latest = history->latest;
  if (!latest ||
      (latest->copy.begin && !(unwatched && are_equal(o, latest->copy, place.whole.begin)))) {
    *(history->latest = allocate(1, sizeof *latest)) = (Version){history};
    history->versions++;
  }
  if (unwatched)
    __adlir_before_write(o, place);
  history->latest->users++;
  return history->latest;
}

char *__adlir_version_bytes(const Version *version) {
  return version->copy.begin ? version->copy.begin : version->history->place.whole.begin;
}

void __adlir_drop_version(Offload *o, Version *version) {
  if (!version || --version->users)
    return;
  History *history = version->history;
  history->latest = history->latest == version ? NULL : history->latest;
  __adlir_give_scratch(o, version->copy);
  free(version);
  if (--history->versions)
    return;
  *link_of(history->place) = history->next;
  if (history->freed)
    __adlir_delete_memory(o, history->place);
  free(history);
}

bool __adlir_free_after_versions(Place place) {
  History *history = *link_of(place);
  if (history)
    history->freed = true;
  return history;
}
