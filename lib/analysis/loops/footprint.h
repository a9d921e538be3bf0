/* What linearized and transposed code reads and writes, through its calls too. Two accesses are
 * told apart by their alias spaces, or by the allocations that their addresses come from. */
#pragma once

#include "ir/calls.h"

typedef enum {
  READS = 1 << 0,
  WRITES = 1 << 1,
  LINEAR = 1 << 2,    /* Of derivatives. */
  UNSTABLE = 1 << 3,  /* A read that the reverse sweep cannot repeat. */
  POINTERS = 1 << 4,  /* A write that may store one. */
  ALLOCATES = 1 << 5, /* On the tape. */
  OPAQUE = 1 << 6,    /* An effect that cannot be seen into, nor repeated. */
  DEFERS = 1 << 7,    /* It leaves work for the reverse sweep, or for the end of the request. */
  MIXED = 1 << 8,     /* Of a shadow whose words are told apart at run time. */
  FRESH = 1 << 9,     /* Of memory that the called function allocates. */
  TEAMWORK = 1 << 10, /* It concerns only the team that runs it, so a call of the team hides it. */
  LIBRARY = 1 << 11,  /* A library's routine runs, or its messages arrive. */
} Trait;

typedef struct {
  Op op; /* The call, for what a called function does. */
  unsigned traits;
  Value object; /* The allocation or the parameter; null if unknown. */
  Attr space;
  Value address, bytes; /* Null in a call. `bytes` is null also where `size` gives the length. */
  int64_t size;
} Access;
typedef VEC(Access) Accesses;

/* Starts zeroed but for `ir`. */
typedef struct {
  Ir *ir;
  Map summaries;
  CallWalk walk;
} Footprints;

/* Of `root` and the ops inside it, in their order. */
Accesses accesses_in(Footprints *f, Op root);
/* One for each object, space and set of traits: the last. */
Accesses distinct_accesses(const Ir *ir, Accesses all);
unsigned traits_of(Accesses accesses);
bool has_traits(Access access, unsigned traits);
bool may_overlap(Access a, Access b);
/* Whether it may overlap one of `others` that has these traits. */
bool meets(Access access, Accesses others, unsigned traits);
/* Whether `access` may run after `op` has begun. Both are in one function. */
bool may_follow(const Ir *ir, Access access, Op op);
/* The accesses that may, from a list in order. */
Accesses accesses_from(const Ir *ir, Accesses all, Op op);

/* It is of an allocation that only this function's code can reach. */
bool is_local(Access access);
/* It is of memory that `part` allocates. */
bool is_allocated_in(Access access, Op part);

/* Whether a result of the op may hold a pointer that it has made. */
bool passes_on_pointers(const Ir *ir, Op op);
