/* Turns scatters into gathers.
 *
 * A loop in which all threads along an axis read the same elements would have each of them add to
 * each adjoint. Instead the kernel is launched a second time, with that axis and the loop
 * exchanged: a thread takes an element, and sums the terms of all the threads that have read it.
 * What it cannot compute again, above all the adjoints of the loop's sums, those have left in their
 * records. */
#pragma once

#include "offload/replicas.h"

/* The linear loads in one loop whose addresses are the same along an axis. */
typedef struct {
  int axis, number;
  Ops loads;
  Ops loops;   /* Around them, from the outside in. */
  Map reached; /* The derivatives that depend on them. */
  Map needed;  /* The values from which their adjoints are computed. */
  Map left;    /* And those that are read from the record. */
  Values sums; /* The outermost loop's results that they reach. Their adjoints are there too. */
} Gather;
typedef VEC(Gather) Gathers;

/* `complete` says whether the other loads that move with a loop are all owned. */
Gathers plan_gathers(KernelBody *k, int axes, bool *complete);
/* Finds what must not be negative if each element is to have its own bytes; false if it cannot. */
bool find_apart_conditions(KernelBody *k, const Gather *gather, int axes, Polynomials *conditions);

void hoist_shared_shadows(Ir *ir, Op function);
