#include "analysis/marks.h"

typedef struct Vertex Vertex;
struct Vertex {
  bool marked[MARK_COUNT];
  VEC(Vertex *) edges[MARK_COUNT];
};

static Vertex *vertex(Program *p, const void *key) {
  return key ? RECORD(p->ir->arena, &p->marks, key, Vertex) : NULL;
}

bool is_marked(const Program *p, const void *key, Mark mark) {
  const Vertex *found = key ? map_get(&p->marks, key) : NULL;
  return found && found->marked[mark];
}

bool is_varied(const Program *p, Value value) { return is_marked(p, value.ptr, VARIED); }
bool is_mangled(const Program *p, Value value) { return is_marked(p, value.ptr, MANGLED); }
bool becomes_float(const Program *p, Value value) { return is_marked(p, value.ptr, BECOMES_FLOAT); }
bool holds_varied(const Program *p, Cell cell) { return is_marked(p, resolve(cell).node, VARIED); }
bool has_shadow(const Program *p, Cell cell) { return is_marked(p, resolve(cell).node, SHADOWED); }

static void spread(Program *p, Vertex *start, Mark mark) {
  VEC(Vertex *) work = {&start, 1, 0};
  while (work.count) {
    Vertex *next = POP(work);
    if (!next || next->marked[mark])
      continue;
    next->marked[mark] = true;
    APPEND(p->ir->arena, work, next->edges[mark]);
  }
}

void mark_key(Program *p, const void *key, Mark mark) { spread(p, vertex(p, key), mark); }

void connect_marks(Program *p, Mark mark, const void *from, const void *to) {
  Vertex *source = vertex(p, from), *target = vertex(p, to);
  if (!source || !target)
    return;
  PUSH(p->ir->arena, source->edges[mark], target);
  if (source->marked[mark])
    spread(p, target, mark);
}
