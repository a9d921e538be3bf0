/* A persistent request or a window may hold the address of any memory that was there before the
 * request. So the runtime is given the roots of that memory, the arguments and the globals, with
 * their shadows and a map of what lies behind each; lib/runtime/session/objects.c reads those. */
#include "diff/linearizer.h"
#include "ir/mpi_names.h"
#include "ir/report.h"

#include <inttypes.h>

enum { MAP_DEPTH = 5, MAP_OBJECTS = 400 };

typedef struct {
  const Program *p;
  bool duplicated;
  int objects;
} Mapper;

Op find_window_call(const Program *p) {
  EACH (step, p->steps) {
    const char *callee = step.role == ROLE_OPAQUE ? text_attr(p->ir, step.op, "callee") : NULL;
    if (callee && is_window_function(callee) && !has_attr(step.op, MARK_MUTED))
      return step.op;
  }
  return (Op){0};
}

static bool has_floats(const Mapper *m, const Node *node) {
  return m->duplicated ? may_hold_floats(node) : node_kinds(node) & HOLDS_FLOAT;
}

static bool leads_to_floats(const Mapper *m, Cell cell) {
  EACH_OF (node, reachable_nodes(m->p, cell))
    if (has_floats(m, node))
      return true;
  return false;
}

static const char *map_object(Mapper *m, Cell cell, int depth);

static const char *map_pointer(Mapper *m, Cell object, Field field, int depth) {
  Cell place = {object.node, field.offset}, target = resolve(field.pointee);
  if (!target.node || !leads_to_floats(m, target))
    return m->duplicated && (field.kinds & HOLDS_POINTER) ? "?" : "";
  int64_t step = fold_step(place), offset = field.offset - object.offset;
  bool in_member = step && is_in_span(place) && run_length(place) < ENDLESS_SPAN / 2;
  if (depth == MAP_DEPTH || m->objects > MAP_OBJECTS || (step && step < 8))
    return "?";
  int64_t count = in_member ? (run_length(place) + step - 1) / step : !step;
  return format(m->p->ir->arena, "%s(%" PRId64 " %" PRId64 " %" PRId64 " %s)",
                in_member && object.node->period ? "?" : "", offset, step, count,
                map_object(m, target, depth + 1));
}

static const char *map_object(Mapper *m, Cell cell, int depth) {
  cell = resolve(cell);
  m->objects++;
  int64_t known = cell.node->period || endless_span(cell.node) ? 0 : known_extent(cell);
  const char *floats = !has_floats(m, cell.node) ? "-" : holds_varied(m->p, cell) ? "v" : "c";
  const char *text = format(m->p->ir->arena, "%" PRId64 "%s", known, floats);
  EACH (field, cell.node->fields)
    text = format(m->p->ir->arena, "%s%s", text, map_pointer(m, cell, field, depth));
  return text;
}

/* A call that has a shadow is repeated for each lane, and `number` tells the runtime so. */
static void build_root(const Builder *b, int number, Value address, Value shadow, const char *map) {
  build_external_call(b, "__adlir_messages_root", (Type){0},
                      VALUES(build_size(b, number), address, shadow, build_string(b, map)));
}

static int tell_arguments(const Linearizer *l, const Builder *b, Values given) {
  Ir *ir = l->ir;
  int next = 0, count = 0;
  EACH_OF (parameter, block_arguments(ir, function_body(l->p->root))) {
    Mapper m = {l->p, activity_of(l->p, parameter_at) == ACTIVITY_DUP};
    Value address = given.items[next++], none = build_null(b, ir->pointer);
    Value shadow = m.duplicated ? given.items[next++] : none;
    Cell cell = cell_of(l->p, parameter);
    bool hides =
        (window_kinds(value_window(l->p, parameter)) & HOLDS_POINTER) && leads_to_floats(&m, cell);
    const char *map = is_pointer(parameter) && cell.node ? map_object(&m, cell, 0)
                      : hides                            ? "0-?"
                                                         : "0-";
    build_root(b, count++, is_pointer(parameter) ? address : none,
               is_pointer(parameter) ? shadow : none,
               format(ir->arena, "%c0 %s", m.duplicated ? 'd' : 'c', map));
  }
  return count;
}

static void tell_globals(const Linearizer *l, const Builder *b, int count) {
  Ir *ir = l->ir;
  EACH (global, l->p->globals) {
    Mapper m = {l->p};
    Cell cell = global_cell(l->p, global);
    if (kind_of(ir, global) != OP_GLOBAL || !leads_to_floats(&m, cell))
      continue;
    Op twin = {map_get(&l->twins, global.ptr)};
    build_root(b, count++, build_address(b, global),
               twin.ptr ? own_in_lane(l, build_address(b, twin)) : build_null(b, ir->pointer),
               format(ir->arena, "%c%" PRId64 " %s", l->p->mirrored ? 'm' : 'g',
                      size_of(ir, global_type(global)), map_object(&m, cell, 0)));
  }
}

void tell_roots(const Linearizer *l, const Builder *b, Values given) {
  Op window = find_window_call(l->p);
  bool needed = window.ptr;
  EACH (step, l->p->steps)
    needed |= reaches_unnamed(l->ir, step.op);
  if (!needed)
    return;
  tell_globals(l, b, tell_arguments(l, b, given));
  if (window.ptr)
    build_external_call(b, "__adlir_check_windows", (Type){0},
                        VALUES(build_string(b, position_text(l->ir, location_of(window)))));
}
