#include "support/min_cut.h"

#include <string.h>

CutGraph cut_graph(Arena *arena) {
  CutGraph graph = {.arena = arena};
  cut_add_vertex(&graph);
  cut_add_vertex(&graph);
  return graph;
}

int cut_add_vertex(CutGraph *graph) {
  PUSH(graph->arena, graph->first_edge, -1);
  return graph->first_edge.count - 1;
}

static void add_arc(CutGraph *graph, int from, int to, int64_t capacity) {
  PUSH(graph->arena, graph->edges, (CutEdge){to, graph->first_edge.items[from], capacity});
  graph->first_edge.items[from] = graph->edges.count - 1;
}

void cut_add_edge(CutGraph *graph, int from, int to, int64_t capacity) {
  add_arc(graph, from, to, capacity);
  add_arc(graph, to, from, 0);
}

/* Levels count from 1 at the source; 0 is out of reach. */
static bool find_levels(CutGraph *graph, int *queue) {
  memset(graph->level, 0, sizeof(int) * (size_t)graph->first_edge.count);
  graph->level[queue[0] = CUT_SOURCE] = 1;
  for (int head = 0, tail = 1; head < tail; head++)
    for (int e = graph->first_edge.items[queue[head]]; e >= 0; e = graph->edges.items[e].next) {
      CutEdge edge = graph->edges.items[e];
      if (edge.capacity && !graph->level[edge.to])
        graph->level[queue[tail++] = edge.to] = graph->level[queue[head]] + 1;
    }
  return graph->level[CUT_SINK] != 0;
}

static int64_t push_flow(CutGraph *graph, int *cursor, int at, int64_t flow) {
  if (at == CUT_SINK)
    return flow;
  for (; cursor[at] >= 0; cursor[at] = graph->edges.items[cursor[at]].next) {
    CutEdge *edge = &graph->edges.items[cursor[at]];
    if (!edge->capacity || graph->level[edge->to] != graph->level[at] + 1)
      continue;
    int64_t sent =
        push_flow(graph, cursor, edge->to, flow < edge->capacity ? flow : edge->capacity);
    if (sent) {
      edge->capacity -= sent;
      graph->edges.items[cursor[at] ^ 1].capacity += sent;
      return sent;
    }
  }
  return 0;
}

void cut_solve(CutGraph *graph) {
  int count = graph->first_edge.count;
  int *cursor = NEW_ARRAY(graph->arena, int, count);
  graph->level = NEW_ARRAY(graph->arena, int, count);
  while (find_levels(graph, cursor)) {
    memcpy(cursor, graph->first_edge.items, sizeof(int) * (size_t)count);
    while (push_flow(graph, cursor, CUT_SOURCE, CUT_NEVER))
      continue;
  }
}

bool cut_on_sink_side(const CutGraph *graph, int vertex) { return !graph->level[vertex]; }
