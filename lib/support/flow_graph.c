#include "support/flow_graph.h"

static void order_vertices(Arena *arena, FlowGraph *graph) {
  FlowVertex *vertices = graph->vertices.items;
  int *visited = NEW_ARRAY(arena, int, graph->vertices.count); /* 1 + successors followed. */
  Ints path = {0}, postorder = {0};
  PUSH(arena, path, 0);
  visited[0] = 1;
  while (path.count) {
    int at = LAST(path);
    Ints successors = vertices[at].successors;
    if (visited[at] > successors.count) {
      PUSH(arena, postorder, POP(path));
      continue;
    }
    int next = successors.items[successors.count - visited[at]++];
    PUSH(arena, vertices[next].predecessors, at);
    if (!visited[next]) {
      visited[next] = 1;
      PUSH(arena, path, next);
    }
  }
  EACH_REVERSED (vertex, postorder) {
    vertices[vertex].rank = graph->order.count;
    PUSH(arena, graph->order, vertex);
  }
}

static int common_dominator(const FlowVertex *vertices, int a, int b) {
  while (a != b) {
    if (vertices[a].rank > vertices[b].rank)
      a = vertices[a].dominator;
    else
      b = vertices[b].dominator;
  }
  return a;
}

/* Back edges do not change the dominators of a reducible graph, so one sweep is enough. */
static void find_dominators(FlowGraph *graph) {
  FlowVertex *vertices = graph->vertices.items;
  EACH (at, graph->order) {
    FlowVertex *vertex = &vertices[at];
    EACH (from, vertex->predecessors)
      if (vertices[from].rank < vertex->rank)
        vertex->dominator =
            vertex->dominator < 0 ? from : common_dominator(vertices, from, vertex->dominator);
  }
}

/* Walks back from the latches. Inner loops are known by now, and count as their headers. */
static bool find_loop(Arena *arena, FlowVertex *vertices, int header) {
  Ints work = {0};
  EACH (from, vertices[header].predecessors)
    if (vertices[from].rank >= vertices[header].rank) {
      vertices[header].loop = header;
      PUSH(arena, work, from);
    }
  while (work.count) {
    int at = POP(work);
    if (vertices[at].rank < vertices[header].rank)
      return false;
    if (vertices[at].loop < 0) {
      vertices[at].loop = header;
    } else {
      for (at = vertices[at].loop; vertices[at].outer_loop >= 0;)
        at = vertices[at].outer_loop;
      if (at == header)
        continue;
      vertices[at].outer_loop = header;
    }
    APPEND(arena, work, vertices[at].predecessors);
  }
  return true;
}

bool analyze_flow(Arena *arena, FlowGraph *graph) {
  for (int i = 0; i < graph->vertices.count; i++) {
    FlowVertex *vertex = &graph->vertices.items[i];
    vertex->rank = vertex->dominator = vertex->loop = vertex->outer_loop = -1;
  }
  order_vertices(arena, graph);
  find_dominators(graph);
  EACH_REVERSED (header, graph->order)
    if (!find_loop(arena, graph->vertices.items, header))
      return false;
  return true;
}

bool loop_holds(const FlowGraph *graph, int header, int vertex) {
  int loop = graph->vertices.items[vertex].loop;
  while (loop >= 0 && loop != header)
    loop = graph->vertices.items[loop].outer_loop;
  return loop == header;
}
