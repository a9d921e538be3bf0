/* What the runtime does to shadows, spelled out as loops, loads and stores, for a derivative that
 * will be differentiated again. Nothing here tests a derivative for zero: its own may not be. */
#include "lower/inline_runtime.h"

#include "ir/control.h"
#include "ir/symbols.h"

#include <stdlib.h>
#include <string.h>

static Value is_address(const Builder *b, Value bits) {
  Value high = build_binary(b, OP_LSHR, bits, build_size(b, 52));
  return build_binary(b, OP_AND, build_is_null(b, high), build_not(b, build_is_null(b, bits)));
}

static Value holds_address(const Builder *b, Value word) {
  return is_address(b, build_resize(b, build_load(b, b->ir->pointer, word), b->ir->i64, false));
}

Value open_take_mixed(const Builder *b, Value word) {
  Value zero = build_float(b, b->ir->f64, 0);
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  arms[0].yields = VALUES(zero);
  arms[1].yields = VALUES(build_load(&arms[1].builder, b->ir->f64, word));
  build_store(&arms[1].builder, zero, word);
  return result(build_if(b, holds_address(b, word), arms[0], arms[1]), 0);
}

void open_add_mixed(const Builder *b, Value word, Value term) {
  Value zero = build_float(b, b->ir->f64, 0), address = holds_address(b, word);
  Builder adds = builder_in_new_block(b);
  Value old = build_select(&adds, address, zero, build_load(&adds, b->ir->f64, word));
  build_store(&adds, build_binary(&adds, OP_FLOAT_ADD, old, term), word);
  Value stays = build_binary(b, OP_AND, address, build_float_compare(b, FLOAT_EQUAL, term, zero));
  build_when(b, build_not(b, stays), &adds);
}

static void open_store_mixed(const Builder *b, Value word, Value pointer) {
  Value address = is_address(b, build_resize(b, pointer, b->ir->i64, false));
  Builder stores = builder_in_new_block(b);
  build_store(&stores, build_select(&stores, address, pointer, build_null(&stores, b->ir->pointer)),
              word);
  build_when(b, build_binary(b, OP_OR, address, holds_address(b, word)), &stores);
}

/* One pass over a pattern, from `from` to `to`. */
typedef struct Walk Walk;
struct Walk {
  void (*visit)(const Builder *, char letter, Value to, Value from);
  const char *letters; /* Those that it visits. */
  Value to, from, bytes;
};

static int64_t letter_size(char letter) {
  return strchr(".b", letter) ? 1 : letter == 'f' ? 4 : letter == 'e' ? 10 : 8;
}

static const char *closing(const char *open) { return strchr(open, ')'); }

static int64_t run_size(const char *at, const char *end) {
  int64_t size = 0;
  for (char *open; at < end; at++) {
    int64_t times = strtoll(at, &open, 10);
    size += times ? times * run_size(open + 1, closing(open)) : letter_size(*at);
    at = times ? closing(open) : at;
  }
  return size;
}

static Value moved(const Builder *b, Value base, Value offset) {
  return base.ptr ? build_indexed(b, b->ir->i8, base, offset) : base;
}

static Walk walk_from(const Builder *b, Walk walk, Value offset) {
  walk.to = moved(b, walk.to, offset);
  walk.from = moved(b, walk.from, offset);
  walk.bytes = walk.bytes.ptr ? build_binary(b, OP_SUB, walk.bytes, offset) : walk.bytes;
  return walk;
}

static void walk_run(const Builder *b, Walk walk, const char *at, const char *end);

static void walk_repeats(const Builder *b, Walk walk, Value count, const char *at,
                         const char *end) {
  Value index;
  Builder body = begin_loop(b, &index);
  Value offset = build_binary(&body, OP_MUL, index, build_size(&body, run_size(at, end)));
  walk_run(&body, walk_from(&body, walk, offset), at, end);
  build_counted_loop(b, &body, count, NO_VALUES, NO_VALUES);
}

/* Without `bytes`, all of the run is known to fit. */
static void walk_run(const Builder *b, Walk walk, const char *at, const char *end) {
  for (int64_t offset = 0; at < end; at++) {
    char *open;
    int64_t times = strtoll(at, &open, 10), size = run_size(at, times ? closing(open) + 1 : at + 1);
    Builder inside = walk.bytes.ptr && !times ? builder_in_new_block(b) : *b;
    Walk here = walk_from(&inside, walk, build_size(&inside, offset));
    if (times)
      walk_repeats(b, here, build_size(b, times), open + 1, closing(open));
    else if (strchr(walk.letters, *at))
      walk.visit(&inside, *at, here.to, here.from);
    offset += size;
    if (!SAME(inside.block, b->block))
      build_when(b, build_compare(b, SLE, build_size(b, offset), walk.bytes), &inside);
    at = times ? closing(open) : at;
  }
}

static void walk_pattern(const Builder *b, Walk walk, const char *pattern) {
  const char *end = pattern + strlen(pattern), *cycle = pattern + strcspn(pattern, "|");
  walk_run(b, walk, pattern, cycle);
  if (cycle == end)
    return;
  walk = walk_from(b, walk, build_size(b, run_size(pattern, cycle++)));
  Value zero = build_size(b, 0), step = build_size(b, run_size(cycle, end));
  Value left = build_select(b, build_compare(b, SLT, walk.bytes, zero), zero, walk.bytes);
  Value count = build_binary(b, OP_UDIV, left, step);
  walk_repeats(b, (Walk){walk.visit, walk.letters, walk.to, walk.from}, count, cycle, end);
  if (end - cycle > 1)
    walk_run(b, walk_from(b, walk, build_binary(b, OP_MUL, count, step)), cycle, end - 1);
}

static void move_pointer(const Builder *b, char letter, Value to, Value from) {
  Value pointer = from.ptr ? build_load(b, b->ir->pointer, from) : build_null(b, b->ir->pointer);
  if (letter == 'm')
    open_store_mixed(b, to, pointer);
  else
    build_store(b, pointer, to);
}

static Type float_type(const Ir *ir, char letter) {
  return letter == 'f' ? ir->f32 : letter == 'e' ? ir->f80 : ir->f64;
}

static void take_adjoint(const Builder *b, char letter, Value to, Value from) {
  Type type = float_type(b->ir, letter);
  Value adjoint = letter == 'm' ? open_take_mixed(b, from) : build_load(b, type, from);
  if (letter != 'm')
    build_store(b, build_float(b, type, 0), from);
  if (to.ptr)
    build_store(b, adjoint, to);
}

static void add_adjoint(const Builder *b, char letter, Value to, Value from) {
  Type type = float_type(b->ir, letter);
  Value term = build_load(b, type, from);
  if (letter == 'm')
    open_add_mixed(b, to, term);
  else
    build_store(b, build_binary(b, OP_FLOAT_ADD, build_load(b, type, to), term), to);
}

/* The two sides may overlap, so everything goes through a buffer. */
void open_copy(const Builder *b, bool adjoints, Values inputs, const char *pattern) {
  Ir *ir = b->ir;
  Value target = inputs.items[0], source = inputs.items[1], bytes = inputs.items[2];
  pattern = same_text(pattern, "w") ? "|m" : same_text(pattern, "u") ? "|d" : pattern;
  Value buffer = NO_VALUE;
  if (source.ptr)
    buffer = result(build_external_call(b, "malloc", ir->pointer, VALUES(bytes)), 0);
  if (adjoints)
    walk_pattern(b, (Walk){take_adjoint, "efdm", buffer, target, bytes}, pattern);
  else if (source.ptr)
    build_copy(b, OP_MEMCPY, buffer, source, bytes);
  if (!adjoints)
    walk_pattern(b, (Walk){move_pointer, "pm", target, buffer, bytes}, pattern);
  else if (source.ptr)
    walk_pattern(b, (Walk){add_adjoint, "efdm", source, buffer, bytes}, pattern);
  if (source.ptr)
    build_external_call(b, "free", (Type){0}, VALUES(buffer));
}

static Value owned_shadow(const Builder *b, Value primal, Value shadow) {
  Value none =
      build_binary(b, OP_OR, build_is_null(b, primal), build_compare(b, EQ, primal, shadow));
  return build_select(b, none, build_null(b, b->ir->pointer), shadow);
}

static Value usable_size(const Builder *b, Value primal, Value shadow) {
  Value sizes[2], blocks[] = {primal, shadow};
  for (int i = 0; i < 2; i++)
    sizes[i] =
        result(build_external_call(b, "malloc_usable_size", b->ir->i64, VALUES(blocks[i])), 0);
  Value smaller = build_binary(b, OP_AND, build_not(b, build_is_null(b, shadow)),
                               build_compare(b, ULT, sizes[1], sizes[0]));
  return build_select(b, smaller, sizes[1], sizes[0]);
}

static Value store_mixed(const Builder *b, Value word, Value pointer) {
  open_store_mixed(b, word, pointer);
  return NO_VALUE;
}

void open_runtime_call(Ir *ir, Op call) {
  static const struct {
    const char *name;
    Value (*build)(const Builder *, Value, Value);
  } calls[] = {{"__adlir_owned_shadow", owned_shadow},
               {"__adlir_usable_size", usable_size},
               {"__adlir_store_mixed", store_mixed}};
  const char *callee = text_attr(ir, call, "callee");
  for (int i = 0; callee && i < COUNT_OF(calls); i++) {
    if (!same_text(callee, calls[i].name))
      continue;
    Builder b = builder_before(ir, call);
    Value value = calls[i].build(&b, operand(call, 0), operand(call, 1));
    replace_op(call, value.ptr ? VALUES(value) : NO_VALUES);
    return;
  }
}
