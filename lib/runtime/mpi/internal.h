/* What the runtime's files for MPI share. Derivatives are sent as doubles, with the lanes of each
 * element contiguous. */
#pragma once

#include "calls.h"
#include "runtime/core/heap.h"

#include "runtime/core/thread.h"

#define MODES_DIFFER "the ranks ask for different kinds of derivative here [ad-bad-request]"

/* The compiler's description of the buffer that the next call sends, or receives into. */
typedef struct {
  char **shadows; /* One for each lane; null if there is none. */
  size_t found;
  const char *position;
  bool muted;
  bool shared;   /* With the other threads of a team. */
  bool absolute; /* The buffer is MPI_BOTTOM. */
} Attachment;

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

/* What the reverse sweep needs of a call. Each kind starts with this. */
typedef struct Record Record;
struct Record {
  void (*reply)(const Record *);
  void (*discard)(Record *);
  Record *next;
};

typedef struct Pending Pending;
typedef struct Memory Memory;
struct AdMessages {
  bool reverse;
  size_t lanes;
  Attachment source, target;
  Record *records, **end, *latest;
  Pending *pending;
  void *bindings;           /* A search tree of the persistent requests that have been met. */
  Memory *memory;           /* What was there before the request. */
  const char *window_place; /* Of the request's first call on a window; null if it has none. */
  Status miscounted;        /* The last one whose derivative may have been counted as its data. */
  /* For what is left of those when the request returns. */
  void (*abandon)(AdMessages *), (*unbind)(AdMessages *), (*forget)(AdMessages *);
  char *log;
  size_t log_size, log_capacity, log_position;
};

/* Generated code calls these. */
void __adlir_source_attach(const AdOperands *o), __adlir_target_attach(const AdOperands *o);
void __adlir_bytes_attach(const AdOperands *o, int target);
void __adlir_kept_attach(const AdOperands *o, char *original);
void __adlir_unnamed_attach(const AdOperands *o);
void __adlir_reply_adjoint(const AdOperands *o, ptrdiff_t latest);

/* Null outside a request that has messages. */
AdMessages *__adlir_messages(void);
__attribute__((noreturn)) void __adlir_message_fail(const Attachment *place, const char *text);
/* Keeps the largest communicator that has been used, for ad_implicit. */
void __adlir_note_ranks(Comm comm);
/* Resets it to empty. */
Attachment __adlir_take_attachment(bool target);
/* Whether the call that is beginning has run before, and has only to give its results again. */
bool __adlir_replays(void);
/* Logs or restores the bytes. */
void __adlir_log(void *begin, size_t bytes);
/* Keeps a new record until the request closes, or in forward mode discards it. */
void __adlir_keep_record(Record *record);
/* Ends a call: logs and gives its error code, and makes the record, which may be null, the latest.
 */
int __adlir_end_call(int error, void *record);
/* Sends a block from the heap without waiting, and frees it afterwards. */
int __adlir_post(void *block, int bytes, int destination, int tag, Comm comm);
/* Sets a variable to the value of an expression, which a replay does not evaluate. */
#define LOGGED(variable, expression)                                                               \
  ((void)(__adlir_replays() || ((variable) = (expression), true)),                                 \
   __adlir_log(&(variable), sizeof(variable)), (variable))
/* A duplicate of MPI_COMM_WORLD, which the program never uses. Null if it was not made. */
Comm __adlir_adjoint_world(void);

/* For functions that stand in for the library's own. */
#define REPLACES __attribute__((weak, visibility("default")))

/* Where the request has a buffer that MPI was given before it. */
typedef struct {
  char *buffer;   /* Another, if the request works on a copy. */
  char **shadows; /* A new block with one for each lane, or null. */
  bool unsure;
} Location;
Location __adlir_locate(char *buffer, size_t bytes, bool target);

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
