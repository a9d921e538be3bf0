/* A minimum cut between vertex CUT_SOURCE and vertex CUT_SINK, by Dinic's algorithm. */
#pragma once

#include "support/arena.h"

enum { CUT_SOURCE, CUT_SINK };
#define CUT_NEVER (INT64_MAX / 4)

typedef struct {
  int to, next;
  int64_t capacity;
} CutEdge;

typedef struct {
  Arena *arena;
  Ints first_edge;
  VEC(CutEdge) edges; /* Edge e ^ 1 is the reverse of edge e. */
  int *level;
} CutGraph;

CutGraph cut_graph(Arena *arena);
int cut_add_vertex(CutGraph *graph);
void cut_add_edge(CutGraph *graph, int from, int to, int64_t capacity);
void cut_solve(CutGraph *graph);
bool cut_on_sink_side(const CutGraph *graph, int vertex);
