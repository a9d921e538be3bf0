/* What types say about memory: those in the IR, and the debug types of parameters and variables,
 * in the rows that import/types/debug_types.c describes. */
#include "analysis/memory/memory.h"

#include <mlir-c/Dialect/LLVM.h>
#include <stdlib.h>
#include <string.h>

static Type innermost_element(Type type) {
  while (is_sequence_type(type))
    type = member_type(type, 0);
  return type;
}

/* CUDA's headers declare a 16-bit float as a struct of one such integer. */
static bool may_be_half(Ir *ir, Type record) {
  return ir->gpu && member_count(record) == 1 && mlirTypeIsAInteger(member_type(record, 0)) &&
         size_of(ir, record) == least_float_bytes(ir);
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
  for (int64_t i = 0; i < member_count(element) && !may_be_half(ir, element); i++)
    seed_member(p, shifted(cell, member_offset(ir, element, i)), member_type(element, i));
}

typedef struct {
  char what;
  int64_t offset, a, b;
} Row;
typedef VEC(Row) Rows;

typedef VEC(Rows) Layout;

typedef struct {
  Program *p;
  const Layout *layout;
  Map visited; /* Node -> the types that it has been given. */
  bool weak;   /* Fills only what nothing else has told. */
} Seeder;

static const Layout *parse_layout(Program *p, const char *text) {
  Arena *arena = p->ir->arena;
  Layout *layout = RECORD(arena, &p->layouts, text ? text : "", Layout);
  if (layout->count)
    return layout;
  for (char *at; text && *text; text = strchr(at, ';') ? strchr(at, ';') + 1 : NULL) {
    int64_t type = strtoll(text, &at, 10);
    if (type < 0 || type > layout->count + 1 || *at != ' ' || !at[1])
      break;
    Row row = {at[1]};
    row.offset = strtoll(at + 2, &at, 10);
    row.a = strtoll(at, &at, 10);
    row.b = strtoll(at, &at, 10);
    while (layout->count <= type)
      PUSH(arena, *layout, (Rows){0});
    PUSH(arena, layout->items[type], row);
  }
  return layout;
}

static unsigned row_kind(Row row) {
  static const char letters[] = "fdpi..hb"; /* In the order of Holds. */
  const char *letter = strchr(letters, row.what);
  return letter ? 1U << (letter - letters) : 0;
}

/* A variable may point past the end of its array, or into a pool, so its type is taken only for a
 * node of which nothing that is known contradicts it. */
static bool agrees(Cell cell, Rows rows) {
  const Node *node = resolve(cell).node;
  EACH (row, rows) {
    unsigned known = kinds_at(shifted(cell, row.offset), 0), allowed = 0;
    for (int i = 0; known && i < rows.count; i++)
      allowed |= rows.items[i].offset == row.offset ? row_kind(rows.items[i]) : 0;
    allowed |= allowed & HOLDS_NARROW ? HOLDS_INTEGER : 0;
    if (row.what == 'r' ? node->period && row.a && node->period % row.a
                        : allowed && !(known & allowed))
      return false;
  }
  return true;
}

static void apply_type(Seeder *s, Cell cell, int64_t type) {
  Shapes *shapes = &s->p->shapes;
  if (!cell.node || type <= 0 || type >= s->layout->count)
    return;
  const Rows *rows = &s->layout->items[type];
  if (!map_add(shapes->arena, RECORD(shapes->arena, &s->visited, resolve(cell).node, Map), rows) ||
      (s->weak && !agrees(cell, *rows)))
    return;
  EACH (row, *rows) {
    Cell place = shifted(cell, row.offset);
    if (row.what == 'r')
      add_record(shapes, place, row.a);
    else if (row.what == 's')
      add_span(shapes, place, row.a, row.b);
    (s->weak ? add_kinds : declare_kinds)(shapes, place, row_kind(row));
    if (row.what == 'p')
      apply_type(s, find_field(place)->pointee, row.a);
  }
}

static void apply_layout(Seeder *s, Op op, Values pointers) {
  s->layout = parse_layout(s->p, text_attr(s->p->ir, op, "layout"));
  for (int i = 0; s->layout->count && i < s->layout->items[0].count; i++) {
    Row row = s->layout->items[0].items[i];
    if (row.offset >= 0 && row.offset < pointers.count && is_pointer(pointers.items[row.offset]))
      apply_type(s, cell_of(s->p, pointers.items[row.offset]), row.a);
  }
}

bool seed_debug_types(Program *p, bool variables) {
  Seeder s = {p};
  apply_layout(&s, p->request, block_arguments(p->ir, function_body(p->root)));
  s.weak = true;
  EACH (step, p->steps)
    if (variables && kind_of(p->ir, step.op) == OP_TYPED)
      apply_layout(&s, step.op, operands(p->ir, step.op));
  return p->shapes.changed;
}
