/* The plan for one innermost loop, which vector_plan.c makes and vectorize.c carries out. */
#pragma once

#include "analysis/loops/footprint.h"
#include "analysis/ranges.h"
#include "ir/control.h"

enum { MAX_LANES = 8 };

typedef enum {
  WALK_FIXED,       /* The same address in every iteration. */
  WALK_CONSECUTIVE, /* Upwards or downwards. */
  WALK_SCATTERED,
  WALK_PRIVATE /* A variable that each iteration sets before it reads it. */
} Walk;

/* A load, a store, or an addition to memory, which is all of a load, an add and a store. */
typedef struct Stream Stream;
struct Stream {
  Access access;
  Walk walk;
  Value base, term; /* `term` is what an addition adds; else null. */
  Polynomial start;
  int64_t stride;
  /* Additions to neighbouring elements are gathered into one. This one reaches each element
   * `lead` iterations before `gatherer` does. */
  Stream *gatherer;
  int lead, members;
  Value variable, gathered; /* For the emitter. */
};
typedef VEC(Stream *) Streams;

/* Two streams that have to be found apart at run time. */
typedef struct {
  const Stream *a, *b;
} Hazard;

typedef enum { CARRY_UNCHANGED, CARRY_SUM, CARRY_SERIAL } Carry;

typedef struct {
  Ir *ir;
  Loop loop;
  int lanes;
  bool descending; /* Lane 0 is the last iteration, so that falling addresses need no shuffle. */
  Carry *carries;
  Streams streams;
  VEC(Hazard) hazards;
  Map stream_of; /* Op -> Stream. */
  Map absorbed;  /* The loads and adds of additions to memory. */
  Map varying;   /* The values that differ between iterations. */
  Map feeding;   /* The ops that the serial values are computed by or from. */
  Map serial;    /* Those of them that run once for each lane, in turn. */
} VectorPlan;

/* Gives why not, or null. The reason is empty for a loop that LLVM handles as well. */
const char *plan_vectors(VectorPlan *p, Footprints *footprints);
/* The op can take vectors in place of its scalars. */
bool is_elementwise(Ir *ir, Op op);

/* The bytes in the function's vectors. */
int vector_bytes(const Ir *ir, Op function);
/* For an op that ad-vector-math has marked. */
Value build_vector_call(const Builder *b, Op op, Values inputs);
