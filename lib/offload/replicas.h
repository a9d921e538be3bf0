/* What a value of a kernel depends on, and how one thread computes it for another. These are for a
 * request whose written arguments overlap no others. */
#pragma once

#include "analysis/loops/owners.h"

/* The bits below these stand for the ids of the thread and its block, by their numbers. */
typedef enum {
  ON_THREAD = (1 << AD_BLOCK_ID) - 1,
  ON_IDS = (1 << AD_BLOCK_DIM) - 1,
  ON_INDEX = 1 << AD_BLOCK_DIM, /* Of a loop. */
  ON_BRANCH = ON_INDEX << 1,    /* It needs a load that is valid only where it stands. */
  ON_STATE = ON_BRANCH << 1     /* Only its own thread can tell it. */
} Dependence;

typedef struct {
  Ir *ir;
  Op function;
  Value coordinates[AD_LANE_ID];
  Map written; /* Parameters. */
  bool writes_anywhere;
  Map dependences;
  Ranges ranges;
} KernelBody;

/* Also leaves one read of each coordinate, at the start. */
KernelBody open_body(Ir *ir, Op function);
Value coordinate_in(KernelBody *k, int which);
/* The ids along an axis, as a set of dependences. */
unsigned ids_along(int axis);
/* The operands of its op, and for an if what each arm yields for it. */
Values inputs_to(const Ir *ir, Value value);
unsigned dependences_of(KernelBody *k, Value value);
bool is_uniform(KernelBody *k, Polynomial a);
bool is_parameter_of(const KernelBody *k, Value value);
/* It leads into an argument or a constant that nothing writes during the launch. */
bool is_read_only(const KernelBody *k, Value address);
/* Any thread gets the same result from the same operands, at any time. */
bool is_replicable(const KernelBody *k, Op op);
/* The ifs and loops around the op, from the outside in. */
Ops controls_of(const KernelBody *k, Op op);

typedef struct Replica Replica;
struct Replica {
  KernelBody *k;
  Builder builder;
  Map values;        /* It starts with those that are to be replaced. */
  Map mirrors;       /* Block -> the Builder for its values, if that is not `builder`. */
  const Map *wanted; /* The results of an if that are made together. May be null. */
  /* Where the copy stands in the kernel itself, it uses what depends on none of `replaced`. */
  Op place;
  unsigned replaced;
  Value (*special)(Replica *, Value); /* May be null, or give null. */
  void *data;
};

/* For a block inside, whose values are of no use after it. */
Replica replica_within(const Replica *r, Builder b);
Value replicate(Replica *r, Value value);
Value replicate_polynomial(Replica *r, const Builder *b, Polynomial a);
/* Whether the branch around `inner` takes its arm. */
Value replicate_guard(Replica *r, const Builder *b, Op branch, Op inner);
