/* The cheapest set of values from which the reverse sweep can recompute all that it needs.
 *
 * That set is a minimum cut. Each value is an edge whose capacity is the cost of saving it; an edge
 * from the source carries the cost of computing it again, and its operands lead to it. Costs grow
 * with loop depth, so what does not change in a loop is saved outside it. */
#pragma once

#include "ir/calls.h"
#include "support/min_cut.h"

typedef struct {
  Value value, recalled;
  int made, available; /* Its two vertices. */
} Candidate;

typedef struct {
  Ir *ir;
  CutGraph graph;
  Block at_hand;  /* Its values are still there in the reverse sweep. May be null. */
  Map weights;    /* Function -> how often it runs, as a double; once if it is absent. */
  Map reloads;    /* A load that is not stable -> the vertex without which it cannot be repeated. */
  Map trips;      /* Loop -> its guessed trip count, as a double. */
  Map candidates; /* Value -> Candidate. */
} Saving;

Candidate *candidate_for(Saving *s, Value value);
/* The value is needed if the vertex is on the sink's side. */
void need_value(Saving *s, Value value, int vertex);
/* Putting the vertex on the sink's side writes this many bytes to the tape whenever `op` runs. */
void charge_bytes(Saving *s, int vertex, Op op, int64_t bytes);
void solve_saving(Saving *s);
bool is_recomputed(const Saving *s, const Candidate *c);

/* The list has callees before their callers. */
void weigh_functions(Saving *s, Ops functions);
/* Roughly how often the ops of a block run. */
double frequency_of(Saving *s, Block block);
/* From its operands alone, with the same result. */
bool is_recomputable(Ir *ir, Op op);
bool is_loop_index(const Ir *ir, Value value);
