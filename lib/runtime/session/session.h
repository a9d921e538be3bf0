/* The state of a request that a library may reach into. Nothing here depends on which MPI there is,
 * or needs one. */
#pragma once

#include "runtime/core/heap.h"
#include "runtime/core/thread.h"

/* The compiler's description of the buffer that the next call sends, or receives into. */
typedef struct {
  char **shadows; /* One for each lane; null if there is none. */
  size_t found;
  const char *position;
  bool muted;
  bool shared;   /* With the other threads of a team. */
  bool absolute; /* The buffer is MPI_BOTTOM. */
} Attachment;

/* What the reverse sweep needs of a call. Each kind starts with this. */
typedef struct Record Record;
struct Record {
  void (*reply)(const Record *);
  void (*discard)(Record *);
  Record *next;
};

typedef struct {
  int source, tag;
  size_t bytes;
} Arrival;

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
  void *planned;            /* A search tree of the arrays that it has given to FFTW's planners. */
  Arrival miscounted;       /* The last whose derivative may have been counted as its data. */
  /* For what is left of those when the request returns. */
  void (*abandon)(AdMessages *), (*unbind)(AdMessages *), (*forget)(AdMessages *);
  void (*check_windows)(const char *position);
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

/* Where the request has a buffer that MPI was given before it. */
typedef struct {
  char *buffer;   /* Another, if the request works on a copy. */
  char **shadows; /* A new block with one for each lane, or null. */
  bool unsure;
  bool is_argument; /* It lies in or behind one that has a shadow. */
} Location;
Location __adlir_locate_held(char *buffer, size_t bytes, bool target);

/* Sets a variable to the value of an expression, which a replay does not evaluate. */
#define LOGGED(variable, expression)                                                               \
  ((void)(__adlir_replays() || ((variable) = (expression), true)),                                 \
   __adlir_log(&(variable), sizeof(variable)), (variable))
/* A duplicate of MPI_COMM_WORLD, which the program never uses. 0 if it was not made. */
intptr_t __adlir_adjoint_world(void);

/* For functions that stand in for the library's own. */
#define REPLACES __attribute__((weak, visibility("default")))

/* Handles have 32 bits in MPICH, and are passed and kept here in 64. */
extern __attribute__((weak)) char ompi_mpi_win_null[];
static inline bool is_open_mpi(void) { return ompi_mpi_win_null; }
