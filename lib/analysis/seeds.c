/* What types say about memory: those in the IR, and the debug types of a request's parameters,
 * in the rows that import/debug_types.c describes. */
#include "analysis/program.h"
#include "ir/symbols.h"

#include <mlir-c/Dialect/LLVM.h>
#include <stdlib.h>
#include <string.h>

unsigned scalar_kind(const Ir *ir, Type type) {
  if (mlirTypeIsAFloat(type))
    return SAME(type, ir->f32) ? HOLDS_F32 : SAME(type, ir->f64) ? HOLDS_F64 : HOLDS_OTHER_FLOAT;
  return is_pointer_type(type) ? HOLDS_POINTER : 0;
}

static Type innermost_element(Type type) {
  while (is_sequence_type(type))
    type = member_type(type, 0);
  return type;
}

static void seed_member(Program *p, Cell cell, Type type) {
  Type element = innermost_element(type);
  if (!SAME(element, type))
    add_span(&p->shapes, cell, size_of(p->ir, type), size_of(p->ir, element));
  if (is_struct_type(element))
    seed_type(p, cell, element);
  else
    add_kinds(&p->shapes, cell,
              mlirTypeIsAInteger(element) ? HOLDS_INTEGER : scalar_kind(p->ir, element));
}

/* Bytes at the top say nothing: a buffer of them may be cast to anything. */
void seed_type(Program *p, Cell cell, Type type) {
  Ir *ir = p->ir;
  Type element = innermost_element(type);
  if (!SAME(element, type) && size_of(ir, element) > 1)
    add_stride(&p->shapes, cell, size_of(ir, element));
  if (!is_struct_type(element)) {
    add_kinds(&p->shapes, cell, scalar_kind(ir, element));
    return;
  }
  if (mlirLLVMStructTypeIsOpaque(element))
    return;
  add_record(&p->shapes, cell, size_of(ir, element));
  for (int64_t i = 0; i < member_count(element); i++)
    seed_member(p, shifted(cell, member_offset(ir, element, i)), member_type(element, i));
}

typedef struct {
  char what;
  int64_t offset, a, b;
} Row;
typedef VEC(Row) Rows;

typedef struct {
  Program *p;
  VEC(Rows) types;
  Map *visited; /* For each type, the nodes that it has been applied to. */
} Seeder;

static void parse_rows(Seeder *s, const char *text) {
  Arena *arena = s->p->ir->arena;
  for (char *at; text && *text; text = strchr(at, ';') ? strchr(at, ';') + 1 : NULL) {
    int64_t type = strtoll(text, &at, 10);
    if (type < 0 || type > s->types.count + 1 || *at != ' ' || !at[1])
      return;
    Row row = {at[1]};
    row.offset = strtoll(at + 2, &at, 10);
    row.a = strtoll(at, &at, 10);
    row.b = strtoll(at, &at, 10);
    while (s->types.count <= type)
      PUSH(arena, s->types, (Rows){0});
    PUSH(arena, s->types.items[type], row);
  }
}

static void apply_type(Seeder *s, Cell cell, int64_t type) {
  Shapes *shapes = &s->p->shapes;
  if (!cell.node || type <= 0 || type >= s->types.count ||
      !map_add(shapes->arena, &s->visited[type], resolve(cell).node))
    return;
  EACH (row, s->types.items[type]) {
    Cell place = shifted(cell, row.offset);
    if (row.what == 'r') {
      add_record(shapes, place, row.a);
    } else if (row.what == 's') {
      add_span(shapes, place, row.a, row.b);
    } else if (row.what == 'p') {
      add_kinds(shapes, place, HOLDS_POINTER);
      apply_type(s, find_field(place)->pointee, row.a);
    } else {
      add_kinds(shapes, place,
                row.what == 'f'   ? HOLDS_F32
                : row.what == 'd' ? HOLDS_F64
                                  : HOLDS_INTEGER);
    }
  }
}

/* Follows only the pointers that the code does, so it runs again when it has taught something. */
bool seed_parameters(Program *p) {
  Seeder s = {p};
  parse_rows(&s, text_attr(p->ir, p->request, "layout"));
  s.visited = NEW_ARRAY(p->ir->arena, Map, s.types.count);
  Values parameters = block_arguments(p->ir, function_body(p->root));
  for (int i = 0; s.types.count && i < s.types.items[0].count; i++) {
    Row row = s.types.items[0].items[i];
    if (row.offset >= 0 && row.offset < parameters.count &&
        is_pointer(parameters.items[row.offset]))
      apply_type(&s, cell_of(p, parameters.items[row.offset]), row.a);
  }
  return p->shapes.changed;
}
