#include "analysis/activity/marks.h"

typedef struct Vertex Vertex;
struct Vertex {
  const void *key;
  const Vertex *cause; /* Of its being VARIED. */
  bool marked[MARK_COUNT];
  VEC(Vertex *) edges[MARK_COUNT];
};

static Vertex *vertex(Program *p, const void *key) {
  Vertex *found = key ? RECORD(p->ir->arena, &p->marks, key, Vertex) : NULL;
  if (found)
    found->key = key;
  return found;
}

bool is_marked(const Program *p, const void *key, Mark mark) {
  const Vertex *found = key ? map_get(&p->marks, key) : NULL;
  return found && found->marked[mark];
}

bool is_varied(const Program *p, Value value) { return is_marked(p, value.ptr, VARIED); }
bool may_be_unbounded(const Program *p, Value value) { return is_marked(p, value.ptr, UNBOUNDED); }
bool is_mangled(const Program *p, Value value) {
  return is_marked(p, value.ptr, MANGLED) || is_marked(p, value.ptr, MANGLED_ADDRESS);
}
bool becomes_float(const Program *p, Value value) { return is_marked(p, value.ptr, BECOMES_FLOAT); }
bool becomes_offset(const Program *p, Value value) {
  return is_marked(p, value.ptr, BECOMES_OFFSET);
}
bool holds_varied(const Program *p, Cell cell) { return is_marked(p, resolve(cell).node, VARIED); }
bool has_shadow(const Program *p, Cell cell) { return is_marked(p, resolve(cell).node, SHADOWED); }

bool is_varied_call(const Program *p, Op op) { return is_marked(p, call_key(op), VARIED); }

Causes causes_of(const Program *p, const void *key) {
  Causes causes = {0};
  for (const Vertex *at = map_get(&p->marks, key); at; at = at->cause)
    PUSH(p->ir->arena, causes, at->key);
  return causes;
}

static bool add_mark(Vertex *target, const Vertex *source, Mark mark) {
  if (!target || target->marked[mark])
    return false;
  target->marked[mark] = true;
  target->cause = mark == VARIED ? source : target->cause;
  return true;
}

static void spread(Program *p, Vertex *start, const Vertex *cause, Mark mark) {
  VEC(Vertex *) work = {&start, add_mark(start, cause, mark), 0};
  EACH (next, work)
    EACH (target, next->edges[mark])
      if (add_mark(target, next, mark))
        PUSH(p->ir->arena, work, target);
}

void mark_key(Program *p, const void *key, Mark mark) { spread(p, vertex(p, key), NULL, mark); }

void connect_marks(Program *p, Mark mark, const void *from, const void *to) {
  Vertex *source = vertex(p, from), *target = vertex(p, to);
  if (!source || !target)
    return;
  if (mark == VARIED) /* A tangent takes the same way, and an adjoint the opposite one. */
    connect_marks(p, UNBOUNDED, p->reverse ? to : from, p->reverse ? from : to);
  PUSH(p->ir->arena, source->edges[mark], target);
  if (source->marked[mark])
    spread(p, target, source, mark);
}

bool part_has_shadow(const Program *p, Value value, Part part) {
  if (is_pointer(value))
    return has_shadow(p, cell_of(p, value));
  const Field *field = find_field(shifted(cell_of(p, value), part.offset));
  return field && has_shadow(p, field->pointee);
}

bool carries_shadow(const Program *p, Value value) {
  Window window = value_window(p, value);
  EACH (part, window.parts)
    if (part.kind == HOLDS_POINTER && part_has_shadow(p, value, part))
      return true;
  return false;
}
