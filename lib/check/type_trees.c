/* A tree lists a node's fields from the pointer on, as `offset: kinds`. `*` leads to a pointer's
 * own tree, `[length/step]` marks an array in a struct, and `every N` a layout that repeats. */
#include "analysis/activity/activity.h"
#include "check/check.h"
#include "ir/report.h"

#include <inttypes.h>
#include <stdio.h>

static void print_tree(Arena *arena, Cell cell, Map *open);

static void print_field(Arena *arena, Cell cell, Field field, Map *open) {
  static const char *const names[] = {"float",   "double", "pointer",
                                      "integer", "other",  "long double"};
  printf("%" PRId64, field.offset - cell.offset);
  EACH (span, cell.node->spans)
    if (span.begin == field.offset)
      printf("[%" PRId64 "/%" PRId64 "]", span.length < ENDLESS_SPAN / 2 ? span.length : 0,
             span.step);
  const char *separator = ": ";
  for (int i = 0; i < COUNT_OF(names); i++)
    if (field.kinds >> i & 1) {
      printf("%s%s", separator, names[i]);
      separator = "|";
    }
  if (field.pointee.node) {
    putchar('*');
    print_tree(arena, resolve(field.pointee), open);
  }
}

static void print_tree(Arena *arena, Cell cell, Map *open) {
  if (!map_add(arena, open, cell.node)) {
    fputs("...", stdout);
    return;
  }
  const char *separator = "";
  putchar('{');
  EACH (field, cell.node->fields)
    if (field.kinds) {
      fputs(separator, stdout);
      print_field(arena, cell, field, open);
      separator = ", ";
    }
  if (cell.node->period && *separator)
    printf(", every %" PRId64, cell.node->period);
  putchar('}');
}

static void print_value(const Program *p, const char *label, Value value) {
  if (!is_pointer(value) || !cell_of(p, value).node)
    return;
  printf("// %s: ", label);
  print_tree(p->ir->arena, cell_of(p, value), &(Map){0});
  putchar('\n');
}

void print_type_trees(Ir *ir) {
  EACH_OF (request, requests_in(ir, ir->module)) {
    const Program *p = analyze_request(ir, request);
    if (!p)
      continue;
    EACH (function, p->functions)
      EACH_OF (parameter, block_arguments(ir, function_body(function)))
        print_value(
            p, format(ir->arena, "%s argument %d", display_name(ir, function), parameter_at + 1),
            parameter);
    EACH (step, p->steps)
      for (int i = 0; i < result_count(step.op); i++)
        print_value(p,
                    format(ir->arena, "%s at %s", op_name(step.op),
                           position_text(ir, location_of(step.op))),
                    result(step.op, i));
  }
  fflush(stdout);
}

void forget_debug_types(Ir *ir) {
  EACH_OF (op, nested_ops(ir, ir->module)) {
    if (kind_of(ir, op) == OP_TYPED)
      mlirOperationDestroy(op);
    else if (is_request(ir, op))
      take_mark(op, "layout");
  }
}
