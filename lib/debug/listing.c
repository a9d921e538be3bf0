/* Writes the differentiated IR to a file, and makes that file the source of every op. Each value
 * gets a name that a debugger can spell, the user's where there is one, and a variable. */
#include "bridge/debug.h"
#include "debug/debug_info.h"
#include "ir/report.h"
#include "ir/symbols.h"
#include "support/system.h"

#include <ctype.h>
#include <string.h>

/* An observer while it is out of the IR. */
typedef struct {
  Observer observer;
  Values inputs;
  Op before;
} Hidden;

typedef struct {
  Ir *ir;
  const char *path;
  Map given;   /* Value -> the Observer that first named it. */
  Map names;   /* Value -> its name. */
  Map sources; /* Op -> its position in the user's code. */
  Map lines;   /* Op -> its line. */
  Map taken;   /* The names in the function at hand. */
  int unnamed;
  VEC(Hidden) arrays;
} Lister;

static Op next_listed(const Ir *ir, Op op) {
  while (kind_of(ir, op) == OP_OBSERVE)
    op = mlirOperationGetNextInBlock(op);
  return op;
}

static void take_out_observer(Lister *l, Op op) {
  Ir *ir = l->ir;
  Observer observer = observer_of(ir, op);
  if (observer.kind == SEE_STEP)
    return;
  if (observer.kind == SEE_VALUE && operand_count(op) && !map_get(&l->given, operand(op, 0).ptr))
    *RECORD(ir->arena, &l->given, operand(op, 0).ptr, Observer) = observer;
  if (observer.kind == SEE_ADDRESS || observer.kind == SEE_TAPE) {
    PUSH(ir->arena, l->arrays, (Hidden){observer, operands(ir, op), next_listed(ir, op)});
    *RECORD(ir->arena, &l->taken, intern(ir, text_ref(observer.name)), int) = 1;
  }
  mlirOperationDestroy(op);
}

static bool is_identifier(const char *name) {
  for (const char *at = name; *at; at++)
    if (!isalnum((unsigned char)*at) && *at != '_')
      return false;
  return *name && !isdigit((unsigned char)*name);
}

static Location name_location(Lister *l, Value value, const char *usual) {
  const Observer *given = map_get(&l->given, value.ptr);
  const char *name = given && is_identifier(given->name) ? given->name
                     : usual ? usual
                             : format(l->ir->arena, "v%d", l->unnamed++);
  name = unique_name(l->ir, &l->taken, name);
  map_put(l->ir->arena, &l->names, value.ptr, name);
  return mlirLocationNameGet(l->ir->context, text_ref(name),
                             mlirLocationUnknownGet(l->ir->context));
}

static void name_arguments(Lister *l, Op op) {
  EACH_INNER_BLOCK (block, op) {
    Values arguments = block_arguments(l->ir, block);
    bool parameters = is_function(l->ir, op) && SAME(block, function_body(op));
    EACH (argument, arguments) {
      const char *usual = parameters ? format(l->ir->arena, "arg%d", argument_at) : NULL;
      mlirBlockArgumentSetLocation(argument, name_location(l, argument, usual));
    }
  }
}

/* An op has one name. The listing's %v#1 is the variable v_1. */
static void name_results(Lister *l, Op op) {
  Values outputs = results(l->ir, op);
  if (!outputs.count)
    return;
  if (outputs.count > 1)
    map_put(l->ir->arena, &l->given, outputs.items[0].ptr, NULL);
  mlirOperationSetLocation(op, name_location(l, outputs.items[0], NULL));
  const char *name = map_get(&l->names, outputs.items[0].ptr);
  for (int i = 0; outputs.count > 1 && i < outputs.count; i++)
    map_put(l->ir->arena, &l->names, outputs.items[i].ptr,
            unique_name(l->ir, &l->taken, format(l->ir->arena, "%s_%d", name, i)));
}

static void note_source(Lister *l, Op op) {
  Location position = source_position(location_of(op));
  if (IS_NULL(position) || mlirLocationFileLineColRangeGetStartLine(position) <= 0)
    return;
  map_put(l->ir->arena, &l->sources, op.ptr,
          format(l->ir->arena, "%s%s", basename(position_text(l->ir, position)),
                 lineage_of(location_of(op)).reversals ? ", reverse" : ""));
}

/* The zeros that only observers use would clutter the listing. */
static void erase_observed_constants(const Ir *ir, Op function) {
  EACH_OF (op, nested_ops_of_kind(ir, function, OP_OBSERVE)) {
    Value value = operand_count(op) ? operand(op, 0) : NO_VALUE;
    if (has_attr(op, "backward") ||
        (observer_of(ir, op).kind == SEE_VALUE && value.ptr &&
         (is_constant(ir, value) || defined_by(ir, value, OP_LINEAR_ZERO).ptr)))
      mlirOperationDestroy(op);
  }
  erase_dead_ops(ir, function);
}

static void name_values(Lister *l, Op function) {
  l->taken = (Map){0};
  l->unnamed = 0;
  erase_observed_constants(l->ir, function);
  EACH_OF (observer, nested_ops_of_kind(l->ir, function, OP_OBSERVE))
    take_out_observer(l, observer);
  name_arguments(l, function);
  EACH_OF (op, nested_ops(l->ir, function)) {
    note_source(l, op);
    name_results(l, op);
    name_arguments(l, op);
  }
}

static void note_line(void *data, Op op, unsigned line) {
  Lister *l = data;
  *RECORD(l->ir->arena, &l->lines, op.ptr, unsigned) = line;
}

/* Each line gets its op's source position as a comment. */
static void append_commented(Lister *l, Bytes *listing, const char *text) {
  Arena *arena = l->ir->arena;
  Strings comments = {0};
  EACH (entry, l->lines.entries) {
    int line = (int)*(unsigned *)entry.value;
    while (comments.count <= line)
      PUSH(arena, comments, NULL);
    comments.items[line] = line ? map_get(&l->sources, entry.key) : NULL;
  }
  for (int line = 1; *text; line++) {
    size_t length = strcspn(text, "\n");
    const char *comment = line < comments.count ? comments.items[line] : NULL;
    const char *ending = comment ? format(arena, " // %s\n", comment) : "\n";
    append_bytes(arena, listing, text, length);
    append_bytes(arena, listing, ending, strlen(ending));
    text += length + (text[length] != 0);
  }
}

/* The text of an annotation is not in the program. */
static bool exists_at_run_time(const Ir *ir, Value value) {
  Op address = defined_by(ir, value, OP_ADDRESS_OF);
  const char *section =
      address.ptr ? text_attr(ir, referenced_symbol(ir, address), "section") : NULL;
  return !section || !same_text(section, "llvm.metadata");
}

/* A pointer keeps the type that the user gave it. */
static void observe_values(Lister *l, const Builder *b, Values values) {
  EACH (value, values) {
    Observer observer = new_observer(SEE_VALUE, map_get(&l->names, value.ptr));
    const Observer *given = map_get(&l->given, value.ptr);
    observer.variable = given && is_pointer(value) ? given->variable : NO_VARIABLE;
    Type type = is_linear(value) ? lanes_type(type_of(value)) : type_of(value);
    if (observer.name && bridge_is_llvm_value_type(type) && exists_at_run_time(l->ir, value))
      build_observer(b, observer, VALUES(value));
  }
}

static void observe_op(Lister *l, Op op) {
  Ir *ir = l->ir;
  EACH_INNER_BLOCK (block, op) {
    Builder b = builder_at_start(ir, block, mlirLocationUnknownGet(ir->context));
    observe_values(l, &b, block_arguments(ir, block));
  }
  if (!result_count(op) || IS_NULL(mlirOperationGetNextInBlock(op)))
    return;
  Builder b = builder_after_value(ir, result(op, 0));
  observe_values(l, &b, results(ir, op));
}

static void relocate(const Lister *l, Op op, unsigned line) {
  MlirContext context = l->ir->context;
  mlirOperationSetLocation(op, line
                                   ? mlirLocationFileLineColGet(context, text_ref(l->path), line, 1)
                                   : mlirLocationUnknownGet(context));
}

static void move_into_listing(Lister *l, unsigned earlier_lines) {
  Ir *ir = l->ir;
  bool variables = debug_level(ir) > DEBUG_LINES && !ir->device;
  EACH (entry, l->lines.entries) {
    unsigned line = *(unsigned *)entry.value;
    relocate(l, (Op){(void *)entry.key}, line ? earlier_lines + line : 0);
  }
  EACH (entry, l->lines.entries)
    if (variables)
      observe_op(l, (Op){(void *)entry.key});
  EACH (array, l->arrays) {
    Builder b = builder_before(ir, array.before);
    b.location = mlirLocationUnknownGet(ir->context);
    build_observer(&b, array.observer, array.inputs);
  }
}

static Bytes earlier_modules(const Lister *l) {
  size_t size = 0;
  char *text = take_mark(l->ir->module, MARK_LISTING_GOES_ON)
                   ? read_file(l->ir->arena, l->path, &size)
                   : NULL;
  return text ? (Bytes){text, (int)size, 0} : (Bytes){0};
}

void write_listing(Ir *ir) {
  Lister l = {ir, text_attr(ir, ir->module, MARK_LISTING)};
  if (!take_mark(ir->module, MARK_LISTING) || !l.path)
    return;
  Bytes listing = earlier_modules(&l);
  unsigned earlier_lines = 0;
  EACH (byte, listing)
    earlier_lines += byte == '\n';
  EACH_OF (function, module_functions(ir))
    name_values(&l, function);
  Printer printer = {ir->arena};
  bridge_print_with_lines(ir->module, print_piece, &printer, note_line, &l);
  append_commented(&l, &listing, printed_text(&printer));
  move_into_listing(&l, earlier_lines);
  ir->failed = !write_file(l.path, listing.items, (size_t)listing.count);
}
