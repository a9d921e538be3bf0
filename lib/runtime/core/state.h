/* The state of a checkpointed loop: the bytes that it has touched so far, and copies of them. */
#pragma once

#include "platform.h"

#include <pthread.h>

typedef struct {
  char *bytes;
  size_t size;
} AdSnapshot;

typedef struct AdPage AdPage;
typedef struct AdPages AdPages;
typedef struct AdPiece AdPiece;

/* Starts zeroed. */
typedef struct {
  AdPages *_Atomic pages;
  size_t page_count;
  pthread_mutex_t lock; /* For adding bytes. */
  AdPiece *pieces; /* In the order of their first touch, which is that of a snapshot's bytes. */
  size_t piece_count, piece_capacity;
  AdSnapshot initial; /* Each byte as it was when it was first touched. */
  size_t initial_capacity;
} AdState;

/* The loop that this request last began to run or to reverse; null once that has been reversed. */
AdCheckpoints *__adlir_latest_loop(void);
/* As realloc, but it stops the program when memory runs out. */
void *__adlir_resize(void *block, size_t bytes);
/* The threads of a team may call this at once. */
void __adlir_state_touch(AdState *state, char *begin, size_t bytes);
void __adlir_state_save(const AdState *state, AdSnapshot *snapshot);
/* Bytes that were touched only after the snapshot get their initial values. */
void __adlir_state_restore(const AdState *state, AdSnapshot snapshot);
void __adlir_state_clear(AdState *state);
