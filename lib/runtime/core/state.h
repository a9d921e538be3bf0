/* A set of bytes that have been touched, and copies of them. */
#pragma once

#include "platform.h"

#include <pthread.h>

typedef struct AdPage AdPage;
typedef struct AdPages AdPages;
typedef void *AdCopier(void *target, const void *source, size_t bytes);
typedef struct {
  char *begin;
  size_t size;
  AdCopier *copier; /* For a device's memory; otherwise null. */
} AdPiece;

struct AdState {
  _Atomic uintptr_t known[AD_KNOWN_GRANULES];
  AdPages *_Atomic pages;
  size_t page_count;
  pthread_mutex_t lock; /* For adding bytes. */
  AdPiece *pieces;      /* In the order of their first touch, which is that of a copy's bytes. */
  size_t piece_count, piece_capacity;
  char *initial; /* Each byte as it was when it was first touched. */
  size_t size, capacity;
};

AdState *__adlir_state_open(void);
/* A device's piece is a whole allocation. */
void __adlir_touch_piece(AdState *state, AdPiece piece);
/* Has later touches of these bytes do nothing. */
void __adlir_state_exempt(AdState *state, char *begin, size_t bytes);
/* `copy` has room for `size` bytes. */
void __adlir_state_save(const AdState *state, char *copy);
/* Bytes that were touched only after the copy was made get their initial values. */
void __adlir_state_restore(const AdState *state, const char *copy, size_t size);
/* Takes null too. */
void __adlir_state_close(AdState *state);
