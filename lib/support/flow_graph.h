/* Order, dominators and natural loops of a control-flow graph whose entry is vertex 0. */
#pragma once

#include "support/arena.h"

typedef struct {
  Ints successors, predecessors; /* Only reachable predecessors, once for each edge. */
  int rank;                      /* Place in reverse postorder; -1 if unreachable. */
  int dominator;                 /* The immediate one. */
  int loop;                      /* Header of the innermost loop that holds it, or -1. */
  int outer_loop;                /* For a header: the header of the enclosing loop, or -1. */
} FlowVertex;

typedef struct {
  VEC(FlowVertex) vertices;
  Ints order; /* Reverse postorder. */
} FlowGraph;

/* Fills in everything from the successors. False if a loop has several entries. */
bool analyze_flow(Arena *arena, FlowGraph *graph);
/* Whether the loop with this header holds the vertex. Loop -1 holds all. */
bool loop_holds(const FlowGraph *graph, int header, int vertex);
