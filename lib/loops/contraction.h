/* A nest of linearized loops that computes c[i][j] += a[i][k] * b[k][j], among other things.
 *
 * Its core is the loop that sums over k in a carried value, or else the two inner loops of a sum in
 * memory. What the loops around the core do besides is its prologue and its epilogue. Without a
 * loop over i, it is a convolution. */
#pragma once

#include "adlir/runtime.h"
#include "analysis/loops/footprint.h"
#include "loops/hull.h"

typedef enum { ROWS, COLUMNS, TERMS, AXES } Axis;

/* An address that moves along the axes, in bytes. */
typedef struct {
  Op access; /* Null if there is none. */
  Address start;
  Polynomial strides[AXES];
} Walk;

/* One without a walk is computed, and has to be stored first. */
typedef struct {
  Value value, tangent; /* The second is null if it has no derivative. */
  Walk walk, shadow;
} Factor;

/* Two accesses whose order would change, and which must not meet in different iterations. */
typedef struct {
  Access a, b;
  bool by_rows; /* It is enough that each iteration of the top loop keeps to its own bytes. */
} Conflict;

typedef struct {
  Ir *ir;
  Nest nest;
  Op core;
  Op loops[AXES]; /* That over rows may be null. */
  Polynomial extents[AXES];
  AdBand band;
  AdRounding rounding;
  bool copies; /* The factors that may be overwritten, since an inner request cannot keep them. */
  Factor a, b;
  Walk c, c_shadow;       /* Stores. Without them, the sums go to the tape. */
  Values first, totals;   /* Of carried sums, each with its derivative; else empty. */
  Ops guards;             /* For each scf.if on the way, the op in it that leads on. */
  Map prologue, epilogue; /* Ops of the blocks around the core. */
  VEC(Conflict) conflicts;
} Contraction;

/* From the innermost of its loops. */
bool find_product(Contraction *c, Op innermost);
/* Sets the phases and the conflicts; false if they cannot run one after the other. */
bool plan_phases(Contraction *c, Footprints *footprints);

bool find_walk(const Contraction *c, Op access, Walk *walk);
/* Adds the ops inside the nest that compute a value, in order. False if one has regions, or uses a
 * carried value. */
bool find_factor_ops(const Contraction *c, Value value, Map *ops);
/* The axis whose length differs between rows, or AXES. */
Axis banded_axis(const Contraction *c);
