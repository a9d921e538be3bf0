/* Stops a derivative at its first value that is not finite. The linearizer has put an observer
 * after each product of a derivative and a partial. This adds them where derivatives are summed,
 * converted or brought in, and turns all into calls of the runtime. */
#include "debug/debug_info.h"
#include "ir/report.h"
#include "ir/symbols.h"
#include "support/system.h"

#include <string.h>

enum { MOST_OPERANDS = 3 };

static const char *const origins[OP_KIND_COUNT] = {
    [OP_LINEAR_ADD] = "the sum x + y of two derivatives",
    [OP_LINEAR_ACCUMULATE] = "the addition of x to a shadow",
    [OP_LINEAR_SELECT] = "the side of this choice that is taken",
    [OP_LINEAR_CAST] = "the conversion of x to float",
    [OP_LINEAR_WRAP] = "a seed, or the result of a custom rule",
    [OP_LINEAR_LOAD] = "a read from a shadow",
    [OP_LINEAR_TAKE] = "a read from a shadow"};

/* Such a word may hold the bits of something else. */
static bool is_untyped(Op op) {
  return has_attr(op, "mixed") || has_attr(op, "tagged") || has_attr(op, "overlaid");
}

/* A union is read in each of its ways, so what comes from a shadow counts once it is computed with.
 */
static bool is_idle_read(const Ir *ir, Op op) {
  if (kind_of(ir, op) != OP_LINEAR_LOAD && kind_of(ir, op) != OP_LINEAR_TAKE)
    return false;
  EACH_USE (use, result(op, 0)) {
    Op user = mlirOpOperandGetOwner(use);
    if ((kind_of(ir, user) == OP_LINEAR_SCALE || kind_of(ir, user) == OP_LINEAR_ADD) &&
        SAME(parent_op(user), parent_op(op)))
      return false;
  }
  return true;
}

static void watch(Ir *ir, Op op, const char *origin) {
  Builder b = builder_before(ir, mlirOperationGetNextInBlock(op));
  b.location = location_of(op);
  Value value = result_count(op) ? result(op, 0)
                                 : build_value(&b, OP_LINEAR_LOAD, type_of(operand(op, 0)),
                                               VALUES(operand(op, 1)));
  Values inputs = VALUES(value, build_float(&b, bridge_linear_element(type_of(value)), 1));
  for (int i = 0; kind_of(ir, op) != OP_LINEAR_SELECT && i < operand_count(op); i++)
    if (is_linear(operand(op, i)))
      PUSH(ir->arena, inputs, operand(op, i));
  Observer observer = new_observer(SEE_STEP, origin);
  build_observer(&b, observer, inputs);
}

void watch_linear_ops(Ir *ir) {
  EACH_OF (op, has_attr(ir->module, MARK_TRAP) ? nested_ops(ir, ir->module) : (Ops){0}) {
    const char *origin = origins[kind_of(ir, op)];
    if (origin && !is_untyped(op) && !is_idle_read(ir, op) &&
        !(result_count(op) && may_be_discarded(ir, result(op, 0))))
      watch(ir, op, origin);
  }
}

typedef struct {
  Ir *ir;
  Map files; /* Interned name -> its lines. */
  Map texts; /* Interned message -> its global. */
} Watcher;

static const Strings *lines_of(Watcher *w, const char *file) {
  Strings *lines = RECORD(w->ir->arena, &w->files, file, Strings);
  size_t size;
  char *text = lines->count ? NULL : read_file(w->ir->arena, file, &size);
  if (!lines->count)
    PUSH(w->ir->arena, *lines, "");
  for (char *line; (line = strsep(&text, "\n"));) {
    line[strcspn(line, "\r")] = 0;
    PUSH(w->ir->arena, *lines, line);
  }
  return lines;
}

static const char *quoted_line(Watcher *w, Location location) {
  Location position = source_position(location);
  if (IS_NULL(position))
    return "";
  const Strings *lines =
      lines_of(w, mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(position)).data);
  int line = mlirLocationFileLineColRangeGetStartLine(position);
  return line > 0 && line < lines->count
             ? format(w->ir->arena, "\n%5d | %.200s", line, lines->items[line])
             : "";
}

/* An op that LLVM has moved has no line, and is reported at the next one that has. */
static Location place_of(Op op) {
  for (Op at = op; at.ptr;) {
    Location position = source_position(location_of(at));
    if (position.ptr && mlirLocationFileLineColRangeGetStartLine(position) > 0)
      return position;
    Op next = mlirOperationGetNextInBlock(at);
    at = next.ptr ? next : parent_op(at);
  }
  return location_of(op);
}

static Value build_message(Watcher *w, const Builder *b, Op op) {
  Ir *ir = w->ir;
  Location place = place_of(op);
  const char *text =
      format(ir->arena, "%s: error: non-finite %s in %s [ad-not-finite]%s",
             position_text(ir, place), lineage_of(b->location).reversals ? "adjoint" : "tangent",
             text_attr(ir, op, "name"), quoted_line(w, place));
  Op *global = RECORD(ir->arena, &w->texts, intern(ir, text_ref(text)), Op);
  if (global->ptr)
    return build_address(b, *global);
  Value address = build_string(b, text);
  *global = referenced_symbol(ir, definition(address));
  return address;
}

static Value in_lane(const Builder *b, Value value, int lane) {
  if (!mlirTypeIsAVector(type_of(value)))
    return value;
  return build_value(b, OP_EXTRACT_ELEMENT, member_type(type_of(value), 0),
                     VALUES(value, build_size(b, lane)));
}

static Value as_double(const Builder *b, Value value) {
  if (SAME(type_of(value), b->ir->f64))
    return value;
  return build_value(b, is_float(value) ? OP_FP_EXTEND : OP_INT_TO_FLOAT, b->ir->f64,
                     VALUES(value));
}

static void call_runtime(const Builder *b, Op op, Value message, int lane, int64_t shown_lane) {
  Ir *ir = b->ir;
  Values inputs =
      VALUES(message, build_size(b, shown_lane), build_size(b, integer_attr(op, "offset")),
             build_size(b, operand_count(op) - 2));
  Value product = build_binary(b, OP_FLOAT_MUL, in_lane(b, operand(op, 0), lane), operand(op, 1));
  PUSH(ir->arena, inputs, as_double(b, product));
  for (int i = 0; i < 2 + MOST_OPERANDS; i++)
    PUSH(ir->arena, inputs,
         i < operand_count(op) ? as_double(b, in_lane(b, operand(op, i), lane))
                               : build_float(b, ir->f64, 0));
  build_external_call(b, "__adlir_watch", (Type){0}, inputs);
}

static void lower_step(Watcher *w, Op op) {
  Builder b = builder_before(w->ir, op);
  Type type = type_of(operand(op, 0));
  Value message = build_message(w, &b, op);
  if (!mlirTypeIsAVector(type))
    call_runtime(&b, op, message, 0, observer_of(w->ir, op).lane);
  for (int lane = 0; mlirTypeIsAVector(type) && lane < member_count(type); lane++)
    call_runtime(&b, op, message, lane, lane);
}

static bool is_step(const Ir *ir, Op op) {
  Values inputs = operands(ir, op);
  EACH (input, inputs)
    if (!is_float(input) && !is_integer(input) && !mlirTypeIsAVector(type_of(input)))
      return false;
  return observer_of(ir, op).kind == SEE_STEP && inputs.count >= 2 &&
         inputs.count <= 2 + MOST_OPERANDS;
}

/* A backward observer that is still here stands in code that has no reverse sweep. */
void lower_observers(Ir *ir) {
  Watcher w = {ir};
  EACH_OF (op, nested_ops_of_kind(ir, ir->module, OP_OBSERVE)) {
    bool step = observer_of(ir, op).kind == SEE_STEP, unused = has_attr(op, "backward");
    if (is_step(ir, op) && !unused)
      lower_step(&w, op);
    if (step || unused || debug_level(ir) < DEBUG_ARRAYS)
      mlirOperationDestroy(op);
  }
}
