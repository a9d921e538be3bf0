/* Lowers ad.copy. A short one of known length becomes loads and stores, which LLVM can keep in
 * registers; the others call the runtime, which reads the pattern as it goes. */
#include "ir/control.h"
#include "ir/teams.h"
#include "lower/inline_runtime.h"
#include "lower/lower.h"

#include <string.h>

enum { INLINE_BYTES = 128 };

typedef struct {
  Builder b;
  Op op;
  Value target, source, bytes; /* `source` is null when it has no derivative. */
  const char *pattern;
} Copy;

typedef struct {
  int64_t offset;
  char letter;
} Item;
typedef VEC(Item) Items;

static bool is_array(const Copy *c) {
  return same_text(c->pattern, "|d") || same_text(c->pattern, "|f");
}

static bool list_items(const Copy *c, Items *items) {
  int64_t length;
  if (!constant_integer(c->b.ir, c->bytes, &length) || length > INLINE_BYTES ||
      strpbrk(c->pattern, "emwub("))
    return false;
  const char *cycle = strchr(c->pattern, '|'), *at = c->pattern;
  for (int64_t offset = 0; offset < length; at++) {
    at = !*at && cycle ? cycle + 1 : at + (*at == '|');
    if (!*at)
      break;
    int64_t size = *at == '.' ? 1 : *at == 'f' ? 4 : 8;
    if (offset + size > length && is_array(c))
      return false;
    if (offset + size <= length)
      PUSH(c->b.ir->arena, *items, (Item){offset, *at});
    offset += size;
  }
  return true;
}

#define CUT_MESSAGE                                                                                \
  "derivative is lost in this copy, which splits a float; copy whole floats [ad-bit-manipulation]"

/* An inner request cannot ask whether an adjoint is zero, so its copies must start and end between
 * floats. */
static void require_whole_floats(const Copy *c) {
  const Builder *b = &c->b;
  Value odd = c->bytes;
  if (!is_array(c))
    odd = build_select(b, build_is_null(b, build_binary(b, OP_AND, c->bytes, build_size(b, 7))),
                       build_size(b, 0),
                       build_binary(b, OP_OR, build_resize(b, c->target, b->ir->i64, false),
                                    build_resize(b, c->source, b->ir->i64, false)));
  Value rest = build_binary(b, OP_AND, odd, build_size(b, strchr(c->pattern, 'f') ? 3 : 7));
  build_failure_if(b, build_not(b, build_is_null(b, rest)), CUT_MESSAGE);
}

static void call_runtime(const Copy *c, const char *name) {
  const Builder *b = &c->b;
  bool adjoints = ends_with(name, "adjoints"),
       may_cut = adjoints && c->source.ptr && (is_array(c) || strchr("uw", *c->pattern));
  if (b->ir->inner) {
    if (may_cut && *c->pattern != 'w')
      require_whole_floats(c);
    open_copy(b, adjoints, VALUES(c->target, c->source, c->bytes), c->pattern);
    return;
  }
  Values inputs = operands(b->ir, c->op);
  PUSH(b->ir->arena, inputs, build_string(b, c->pattern));
  bool tries = may_cut && !b->ir->device;
  Op call = build_external_call(b, format(b->ir->arena, "__adlir_%s%s", tries ? "try_" : "", name),
                                tries ? b->ir->i32 : (Type){0}, inputs);
  if (tries)
    build_failure_if(b, build_is_null(b, result(call, 0)), CUT_MESSAGE);
}

/* Both of these read everything before they write, since the two sides may overlap. */
static void copy_pointers(const Copy *c) {
  const Builder *b = &c->b;
  Items items = {0};
  /* A tagged shadow holds nothing but pointers in the forward sweep. */
  if (has_attr(c->op, "tagged_target") && has_attr(c->op, "tagged_source")) {
    build_copy(b, OP_MEMMOVE, c->target, c->source, c->bytes);
    return;
  }
  if (has_attr(c->op, "tagged_target"))
    build_clear(b, c->target, c->bytes);
  if (!strpbrk(c->pattern, "pmw"))
    return;
  if (!list_items(c, &items)) {
    call_runtime(c, "copy_pointers");
    return;
  }
  Value *pointers = NEW_ARRAY(b->ir->arena, Value, items.count);
  EACH (item, items)
    if (item.letter == 'p')
      pointers[item_at] =
          c->source.ptr ? build_load(b, b->ir->pointer, build_offset(b, c->source, item.offset))
                        : build_null(b, b->ir->pointer);
  EACH (item, items)
    if (pointers[item_at].ptr)
      build_store(b, pointers[item_at], build_offset(b, c->target, item.offset));
}

static void require_no_adjoint(const Copy *c, const char *message) {
  const Builder *b = &c->b;
  int64_t length = 1;
  constant_integer(b->ir, c->bytes, &length);
  Value bits = build_load(b, mlirIntegerTypeGet(b->ir->context, 8 * (unsigned)length), c->target);
  build_failure_if(b, build_not(b, build_is_null(b, bits)), message);
}

static void copy_adjoints(const Copy *c) {
  const Builder *b = &c->b;
  Ir *ir = b->ir;
  Items items = {0};
  bool to_shared = has_attr(c->op, "shared_source");
  if (is_shared_by_team(ir, c->op))
    build_external_call(b, "__adlir_gather", (Type){0}, VALUES(c->target, c->bytes));
  if (IS_NULL(c->source) &&
      (is_array(c) || same_text(c->pattern, "u") || same_text(c->pattern, "|b"))) {
    build_clear(b, c->target, c->bytes);
    return;
  }
  if (!list_items(c, &items)) {
    call_runtime(c, to_shared ? "copy_shared_adjoints" : "copy_adjoints");
    return;
  }
  Value *adjoints = NEW_ARRAY(ir->arena, Value, items.count);
  EACH (item, items)
    if (item.letter == 'f' || item.letter == 'd')
      adjoints[item_at] =
          build_value(b, OP_LINEAR_TAKE, bridge_linear_type(item.letter == 'f' ? ir->f32 : ir->f64),
                      VALUES(build_offset(b, c->target, item.offset)));
  EACH (item, items)
    if (adjoints[item_at].ptr && c->source.ptr)
      build_op(b, OP_LINEAR_ACCUMULATE, NO_TYPES,
               VALUES(adjoints[item_at], build_offset(b, c->source, item.offset)),
               ATTRS({"contended", attr_of(c->op, "contended")},
                     {"sharing", to_shared ? attr_of(c->op, "sharing") : (Attr){0}}));
}

static void copy_tagged_adjoints(const Copy *c) {
  const Builder *b = &c->b;
  bool target = has_attr(c->op, "tagged_target"), source = has_attr(c->op, "tagged_source");
  if (target && (source || IS_NULL(c->source))) {
    build_external_call(b, "__adlir_copy_tagged", (Type){0}, operands(b->ir, c->op));
    return;
  }
  copy_adjoints(c);
  if (target)
    build_external_call(b, "__adlir_copy_tagged", (Type){0},
                        VALUES(c->target, build_null(b, b->ir->pointer), c->bytes));
  if (source)
    build_external_call(b, "__adlir_tag_pattern", (Type){0},
                        VALUES(c->source, c->bytes, build_string(b, c->pattern)));
}

static void move_bytes(const Builder *b, Value target, Value source, Value bytes) {
  build_external_call(b, source.ptr ? "__adlir_device_copy" : "__adlir_device_fill", b->ir->pointer,
                      VALUES(target, source.ptr ? source : build_integer(b, b->ir->i32, 0), bytes));
}

/* An inner request works on copies on the host, by calls that the request around it knows. */
static void copy_through_host(const Copy *c, bool adjoints) {
  const Builder *b = &c->b;
  Value sides[] = {c->target, c->source}, copies[2] = {0};
  for (int i = 0; i < 2 && sides[i].ptr; i++) {
    copies[i] = result(build_external_call(b, "malloc", b->ir->pointer, VALUES(c->bytes)), 0);
    move_bytes(b, copies[i], sides[i], c->bytes);
  }
  (adjoints ? copy_adjoints
            : copy_pointers)(&(Copy){*b, c->op, copies[0], copies[1], c->bytes, c->pattern});
  for (int i = 0; i < 2 && sides[i].ptr; i++) {
    if (!i || adjoints)
      move_bytes(b, sides[i], copies[i], c->bytes);
    build_external_call(b, "free", (Type){0}, VALUES(copies[i]));
  }
}

static void copy_on_device(const Copy *c, const char *sweep) {
  const Builder *b = &c->b;
  bool adjoints = same_text(sweep, "adjoints");
  if (same_text(sweep, "tangents"))
    move_bytes(b, c->target, c->source, c->bytes);
  else if (has_attr(c->op, "tagged_target") || has_attr(c->op, "tagged_source"))
    build_failure(b, "cannot tell which of the bytes moved here are floats [ad-unknown-type]");
  else if (!adjoints && !strpbrk(c->pattern, "pmw"))
    return;
  else if (b->ir->inner)
    copy_through_host(c, adjoints);
  else
    call_runtime(c, adjoints ? "device_copy_adjoints" : "device_copy_pointers");
}

void lower_shadow_copies(Ir *ir) {
  EACH_OF (op, nested_ops_of_kind(ir, ir->module, OP_LINEAR_COPY)) {
    Copy c = {builder_before(ir, op),      op, operand(op, 0), operand(op, 1), operand(op, 2),
              text_attr(ir, op, "pattern")};
    c.source = defined_by(ir, c.source, OP_NULL).ptr ? NO_VALUE : c.source;
    const char *sweep = text_attr(ir, op, "sweep");
    if (has_attr(op, MARK_ON_DEVICE))
      copy_on_device(&c, sweep);
    else if (same_text(sweep, "pointers"))
      copy_pointers(&c);
    else if (same_text(sweep, "adjoints") && has_attr(op, "message"))
      require_no_adjoint(&c, text_attr(ir, op, "message"));
    else if (same_text(sweep, "adjoints"))
      copy_tagged_adjoints(&c);
    else if (c.source.ptr)
      build_copy(&c.b, OP_MEMMOVE, c.target, c.source, c.bytes);
    else
      build_clear(&c.b, c.target, c.bytes);
    mlirOperationDestroy(op);
  }
}
