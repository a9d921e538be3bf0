/* The log from which a chunk that runs again takes clocks, random numbers, input and addresses. */
#include "heap.h"
#include "loop.h"

#include <string.h>

static void merge_last_entry(AdLog *log) {
  if (log->count < 2)
    return;
  size_t last = log->entries[log->count - 1].offset, before = log->entries[log->count - 2].offset;
  if (log->size - last == last - before &&
      (last == before || memcmp(log->bytes + before, log->bytes + last, last - before) == 0)) {
    log->size = last;
    log->count--;
  }
}

void __adlir_log_begin(AdLog *log, size_t chunk) {
  merge_last_entry(log);
  log->entries = reserve(log->entries, &log->room, log->count + 1, sizeof *log->entries);
  log->entries[log->count++] = (AdLogEntry){chunk, log->size};
}

void __adlir_log_seek(AdLog *log, size_t chunk) {
  size_t low = 0;
  for (size_t high = log->count; high - low > 1;) {
    size_t middle = (low + high) / 2;
    *(log->entries[middle].first_chunk <= chunk ? &low : &high) = middle;
  }
  log->position = log->entries[low].offset;
  log->end = low + 1 < log->count ? log->entries[low + 1].offset : log->size;
}

int __adlir_is_replay(void) {
  const AdLoop *loop = __adlir_running_loop();
  return loop && loop->untaped->replays;
}

void __adlir_replay(void *address, size_t bytes) {
  const AdLoop *loop = __adlir_running_loop();
  if (!loop || !address || !bytes)
    return;
  AdLog *log = &loop->untaped->log;
  if (!loop->untaped->replays) {
    log->bytes = reserve(log->bytes, &log->capacity, log->size + bytes, 1);
    memcpy(log->bytes + log->size, address, bytes);
    log->size += bytes;
    return;
  }
  if (bytes > log->end - log->position)
    __adlir_fail_to_replay(loop);
  memcpy(address, log->bytes + log->position, bytes);
  log->position += bytes;
}

void __adlir_fail_to_replay(const AdLoop *loop) {
  __adlir_failf("%s: error: a step of this checkpointed loop took another path when it ran again; "
                "threads that sum in another order can cause that [ad-checkpoint]",
                loop->position);
}
