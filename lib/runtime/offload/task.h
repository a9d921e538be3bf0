/* A task collects one launch's kernel, shape and arguments. One that is kept can run later, on
 * memory as it was. */
#pragma once

#include "internal.h"

/* An adjoint is used as it is when the task runs. The tangent of a thing is of that thing's kind.
 */
typedef enum { MISSING, VALUE, BUFFER, ADJOINT } Kind;

typedef struct {
  Kind kind;
  bool is_shadow;
  size_t partner; /* What it is the shadow of. */
  void *value;    /* What the kernel gets: a value's bytes, or `address`. */
  char *address;
  const void *given;
  Place place;
  /* The kernel gets scratch memory in place of `place.whole`: zeros, for a shadow that is missing,
   * or a copy of the host's bytes, which are then updated. */
  bool is_zeros, is_staged;
  Block scratch;
  char *kept_bytes;
} Argument;

/* An allocation that a kept task's kernel uses. */
typedef struct {
  Place place;
  bool is_read, is_written;
  bool in_place; /* Pointers in memory lead to it, so no copy can stand in for it. */
  int depth;     /* To which the pointers in it have been followed. */
  Version *version;
  Block scratch;
} Holding;

/* A word of a shadow, where its primal has a pointer. */
typedef struct {
  char *address, *pointer;
  bool is_own;  /* The pointer is not the primal's. */
  bool differs; /* The word holds `present` by the time that the task runs. */
  char *present;
} ShadowWord;

struct AdTask {
  const char *const *ptx;
  const AdKernel *kernels, *kernel;
  const char *position;
  const Device *device;
  AdShape grid, block;
  size_t shared_bytes;
  Argument *arguments;
  size_t count;
  Holding *holdings;
  size_t holding_count, holding_room;
  ShadowWord *words;
  size_t word_count, word_room;
};

/* Finds the holdings, and with `shadows` the words. */
void __adlir_find_holdings(Offload *o, AdTask *task, bool shadows);
/* These go around a run of a kept task, and set the addresses of its buffers. */
void __adlir_go_back(Offload *o, AdTask *task);
void __adlir_come_back(Offload *o, AdTask *task);
