/* What the runtime's files for MPI share. Derivatives are sent as doubles, with the lanes of each
 * element contiguous. */
#pragma once

#include "calls.h"
#include "runtime/session/session.h"

#define MODES_DIFFER "the ranks ask for different kinds of derivative here [ad-bad-request]"

typedef struct {
  ptrdiff_t offset; /* In bytes. */
  size_t count;
} Run;

/* The floats of a buffer, in the order that a message has them. */
typedef struct {
  Attachment attached;
  size_t size, count, lanes;
  Run *runs;
  size_t run_count, run_capacity;
} Side;

/* Keeps the largest communicator that has been used, for ad_implicit. */
void __adlir_note_ranks(Comm comm);
/* Sends a block from the heap without waiting, and frees it afterwards. */
int __adlir_post(void *block, int bytes, int destination, int tag, Comm comm);
typedef enum {
  HOLDS_INTEGERS = 1,
  HOLDS_BYTES = 2,
  HOLDS_FLOATS = 4,
  HOLDS_DOUBLES = 8,
  HOLDS_OTHER_FLOATS = 16
} Contents;
unsigned __adlir_contents(Datatype type);
bool __adlir_is_predefined(Datatype type);
/* The bytes from a buffer's address to the end of its last item. */
size_t __adlir_span(ptrdiff_t items, Datatype type);
static inline bool has_floats(unsigned contents) { return contents >= HOLDS_FLOATS; }

/* An empty side, whose `size` is 0 unless the type is made of only floats or only doubles. Fails if
 * it would lose a derivative. A muted target of raw bytes has the size 1. */
Side __adlir_begin_side(Attachment attached, Datatype type, bool target);
/* Adds items of the type, from the one with this index on. Gives how many floats they have. */
size_t __adlir_add_items(Side *side, Datatype type, ptrdiff_t first, ptrdiff_t items);
/* Gives a side the shadows of a replay, or frees them if it is null. */
void __adlir_reattach(Side *side, Attachment attached);
void __adlir_free_side(Side *side);
/* Copies the first `count` floats between a buffer and a message. */
void __adlir_pack(const Side *side, size_t count, char *buffer, char *message, bool unpack);
/* These work on the derivatives of the first `count`, and do nothing without a shadow. Reading
 * gives a new block; writing takes null for zeros. */
double *__adlir_read_shadows(const Side *side, size_t count);
void __adlir_write_shadows(const Side *side, size_t count, const double *values);
void __adlir_add_to_shadows(const Side *side, size_t count, const double *values);
/* Fails unless the target can take a derivative, or is meant to drop it. */
void __adlir_require_shadow(const Side *target);
/* As an MPI count. */
int __adlir_short_count(const Side *side, size_t count);
