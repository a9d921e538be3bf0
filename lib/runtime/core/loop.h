/* What the parts of a checkpointed loop share. */
#pragma once

#include "request.h"
#include "state.h"

/* What effects gave in the first run of each chunk. Consecutive chunks that agree share an entry.
 */
typedef struct {
  size_t first_chunk, offset;
} AdLogEntry;
typedef struct {
  char *bytes;
  size_t size, capacity;
  AdLogEntry *entries;
  size_t count, room;
  size_t position, end; /* Of the chunk that is being replayed. */
} AdLog;

void __adlir_log_begin(AdLog *log, size_t chunk);
void __adlir_log_seek(AdLog *log, size_t chunk);

typedef struct AdPool AdPool;
AdPool *__adlir_pool_open(void);
/* The blocks that a chunk has freed are used again only after it. */
void __adlir_pool_turn_over(AdPool *pool, bool recycles);
/* After the reverse sweep of the chunk that allocated them. */
void __adlir_pool_clear_shadows(AdPool *pool);
/* Of the program's live blocks, with their names; and of all that it holds. */
size_t __adlir_pool_size(const AdPool *pool), __adlir_pool_capacity(const AdPool *pool);
void __adlir_pool_save(const AdPool *pool, char *copy);
void __adlir_pool_restore(AdPool *pool, const char *copy, size_t size);
void __adlir_pool_touch(const AdPool *pool, AdState *journal);
void __adlir_pool_close(AdPool *pool);

typedef struct {
  size_t step;
  size_t state_size, size; /* The pool's bytes follow the state's. */
  AdTapeBlock *memory;     /* Null if it is in the file. */
  size_t offset, file_room;
  size_t held; /* The memory of this one and of those before it. */
} AdSnapshot;

struct AdCheckpoints {
  AdState *state;
  AdPool *pool; /* May be null. */
  size_t
      budget;  /* 0 for as many snapshots as it takes to run no step more than three extra times. */
  size_t end;  /* The steps from here on have been reversed. 0 while their number is unknown. */
  size_t next; /* The step before which the next snapshot is due; 0 for none. */
  size_t spacing;    /* Of the snapshots while `end` is unknown. */
  size_t usual;      /* Their number without a budget, and the least with one. */
  AdSnapshot *stack; /* The first is the initial state, which needs no copy. */
  size_t depth, capacity;
  int file; /* Negative until one is needed. */
  size_t file_size;
  AdState *last; /* The final state, for __adlir_checkpoints_finish. */
  bool reversing;
};

/* All that its snapshots take of memory. */
size_t __adlir_checkpoints_bytes(const AdCheckpoints *c);
/* As __adlir_checkpoints_rewind, but the final state goes to this journal. */
size_t __adlir_checkpoints_seek(AdCheckpoints *c, size_t step, AdState *journal);
void __adlir_checkpoints_drop(AdCheckpoints *c);

/* What a loop has once it stops taping. */
typedef struct {
  AdCheckpoints *checkpoints; /* Their steps are the chunks from `first_chunk` on. */
  size_t first_chunk, reached, sought;
  AdTape arena;
  AdLog log;
  size_t counted; /* Its part of the request's `loop_bytes`. */
  bool replays;
  AdStack stack;
  char *frame; /* A chunk's stack variables lie below it. */
} AdUntaped;

struct AdLoop {
  AdRequest *request;
  const char *position;
  size_t steps, length, done;
  size_t tape_before; /* What the request held as the loop began. */
  bool insists;
  size_t wanted; /* The bytes that ad_checkpoint gives. */
  AdUntaped *untaped;
};

/* The loop of which an untaped or replayed chunk is running; or null. */
AdLoop *__adlir_running_loop(void);
_Noreturn void __adlir_fail_to_replay(const AdLoop *loop);
/* Whether the memory is gone when that chunk ends. */
bool __adlir_is_temporary(const char *address);
