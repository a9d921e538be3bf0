/* For --ad-profile: tells the runtime which line takes each piece of the tape, and keeps the line
 * of the innermost reverse loop where the runtime samples it. */
#include "ir/report.h"
#include "tape/tape.h"

typedef struct {
  Ir *ir;
  Map texts; /* A line -> its global. */
} Profiler;

static Value build_line(Profiler *p, const Builder *b) {
  const char *line = source_line(p->ir, b->location);
  Op *global = RECORD(p->ir->arena, &p->texts, line, Op);
  if (global->ptr)
    return build_address(b, *global);
  Value text = build_string(b, line);
  *global = referenced_symbol(p->ir, definition(text));
  return text;
}

static void count_bytes(Profiler *p, Op scratch) {
  Builder b = builder_before(p->ir, scratch);
  Value arena = build_value(&b, OP_ARENA, p->ir->pointer, NO_VALUES);
  build_external_call(&b, "__adlir_profile_bytes", (Type){0},
                      VALUES(build_line(p, &b), arena, operand(scratch, 0)));
}

static void set_line(const Builder *b, Value line, Value place) {
  set_mark(build_store(b, line, place), "volatile_");
}

static void time_loop(Profiler *p, Op loop) {
  Ir *ir = p->ir;
  Builder b = builder_before(ir, loop);
  Value place = result(build_pure_call(&b, "__adlir_profile_line", ir->pointer, NO_VALUES), 0);
  Value outer = build_load(&b, ir->pointer, place);
  set_line(&b, build_line(p, &b), place);
  b.before = mlirOperationGetNextInBlock(loop);
  set_line(&b, outer, place);
}

void add_profile(Ir *ir) {
  Profiler p = {ir};
  EACH_OF (op, has_attr(ir->module, MARK_PROFILE) && !ir->device ? nested_ops(ir, ir->module)
                                                                 : (Ops){0})
    if (kind_of(ir, op) == OP_SCRATCH)
      count_bytes(&p, op);
    else if (has_attr(op, MARK_REVERSE))
      time_loop(&p, op);
}
