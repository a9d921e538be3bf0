/* A request's outermost function opens the arena, on its own stack, and closes it when the reverse
 * sweep has ended. The forward halves that it calls get it as a last argument. Allocating is a
 * pointer bump, with a call of the runtime only when the current block is full. Functions marked
 * ad.borrows get it too, and a call marked ad.rewind gives back what it has allocated. */
#include "adlir/runtime.h"
#include "ir/control.h"
#include "ir/symbols.h"
#include "ir/teams.h"
#include "tape/tape.h"

enum { WORD = 8, ARENA_SPACE = -(1 << 30) };

static Value read_word(const Builder *b, Value tape, size_t offset) {
  Value word = build_load(b, b->ir->pointer, build_offset(b, tape, (int64_t)offset));
  set_attr(definition(word), MARK_SPACE, mlirIntegerAttrGet(b->ir->i64, ARENA_SPACE));
  return word;
}

static Value address_bits(const Builder *b, Value pointer) {
  return build_resize(b, pointer, b->ir->i64, false);
}

static Value build_growth(const Builder *b, Value tape, Value bytes) {
  Ir *ir = b->ir;
  Op call = build_external_call(b, "__adlir_tape_grow", ir->pointer, VALUES(tape, bytes));
  Op function = referenced_symbol(ir, call);
  add_function_flag(ir, function, "cold");
  set_attr(function, "memory_effects", memory_effects_attr(ir, "readwrite"));
  return result(call, 0);
}

static void lower_scratch(Ir *ir, Op op, Value tape) {
  Builder b = builder_before(ir, op);
  int64_t alignment = integer_attr(op, "alignment"),
          slack = alignment > WORD ? alignment - WORD : 0;
  Value bytes = build_binary(&b, OP_ADD, operand(op, 0), build_size(&b, slack + WORD - 1));
  bytes = build_binary(&b, OP_AND, bytes, build_size(&b, -WORD));
  Value top = read_word(&b, tape, offsetof(AdTape, top));
  Value end = address_bits(&b, read_word(&b, tape, offsetof(AdTape, end)));
  Value fits = build_compare(&b, ULE, bytes, build_binary(&b, OP_SUB, end, address_bits(&b, top)));
  Arm room = begin_arm(&b), full = begin_arm(&b);
  room.yields = VALUES(top);
  full.yields = VALUES(build_growth(&full.builder, tape, bytes));
  Value start = result(build_if(&b, fits, room, full), 0);
  Op bump = build_store(&b, build_element(&b, ir->i8, start, bytes), tape);
  set_attr(bump, MARK_SPACE, mlirIntegerAttrGet(ir->i64, ARENA_SPACE));
  if (slack) {
    Value gap = build_binary(&b, OP_SUB, build_size(&b, 0), address_bits(&b, start));
    start = build_element(&b, ir->i8, start,
                          build_binary(&b, OP_AND, gap, build_size(&b, alignment - 1)));
  }
  replace_op(op, VALUES(start));
}

/* Calls that the effects table knows, for the request around this one. */
static void lower_inner_use(Ir *ir, Op op, Value tape) {
  Builder b = builder_before(ir, op);
  Op call;
  if (kind_of(ir, op) == OP_SCRATCH)
    call = build_external_call(
        &b, "__adlir_tape_allocate", ir->pointer,
        VALUES(operand(op, 0), build_size(&b, integer_attr(op, "alignment")), tape));
  else
    call = build_external_call(
        &b, "__adlir_tape_defer", (Type){0},
        VALUES(operand(op, 1), operand(op, 2), operand(op, 3), operand(op, 0), tape));
  replace_op(op, results(ir, call));
}

/* The same bytes then serve other alias spaces, which holds only if the call stays one. */
static void rewind_after(Ir *ir, Op call, Value tape) {
  Builder b = builder_before(ir, call);
  Value top = read_word(&b, tape, offsetof(AdTape, top));
  Value end = read_word(&b, tape, offsetof(AdTape, end));
  b = builder_before(ir, mlirOperationGetNextInBlock(call));
  Builder grown = builder_in_new_block(&b);
  build_external_call(&grown, "__adlir_tape_rewind", (Type){0}, VALUES(tape, end));
  build_when(&b, build_compare(&b, NE, read_word(&b, tape, offsetof(AdTape, end)), end), &grown);
  set_attr(build_store(&b, top, tape), MARK_SPACE, mlirIntegerAttrGet(ir->i64, ARENA_SPACE));
  add_function_flag(ir, referenced_symbol(ir, call), "noinline");
}

static void lower_use(Ir *ir, Op op, Value tape) {
  if (ir->inner && (kind_of(ir, op) == OP_SCRATCH || kind_of(ir, op) == OP_RELEASE)) {
    lower_inner_use(ir, op, tape);
    return;
  }
  if (kind_of(ir, op) == OP_SCRATCH) {
    lower_scratch(ir, op, tape);
    return;
  }
  Values inputs = operands(ir, op);
  PUSH(ir->arena, inputs, tape);
  if (kind_of(ir, op) != OP_RELEASE) {
    if (has_attr(op, MARK_REWIND))
      rewind_after(ir, op, tape);
    replace_call(ir, op, referenced_symbol(ir, op), inputs);
    return;
  }
  Builder b = builder_before(ir, op);
  build_external_call(&b, "__adlir_tape_release", (Type){0}, inputs);
  mlirOperationDestroy(op);
}

static Value open_arena(Ir *ir, Op function) {
  Block body = function_body(function);
  Builder b = builder_at_start(ir, body, location_of(function));
  Value tape = build_alloca(&b, ir->i8, build_size(&b, sizeof(AdTape)), WORD);
  Value bytes = build_size(&b, AD_TAPE_FIRST_BYTES), first = build_alloca(&b, ir->i8, bytes, WORD);
  build_external_call(&b, "__adlir_tape_open", (Type){0}, VALUES(tape, first, bytes));
  b = builder_before(ir, terminator(body));
  build_external_call(&b, "__adlir_tape_close", (Type){0}, VALUES(tape));
  return tape;
}

/* `takers` are the functions that get their caller's arena. */
static bool uses_arena(const Ir *ir, const Map *takers, Op op) {
  OpKind kind = kind_of(ir, op);
  return kind == OP_SCRATCH || kind == OP_RELEASE || kind == OP_FORWARD_CALL ||
         (kind == OP_FUNCTION_CALL && map_get(takers, referenced_symbol(ir, op).ptr));
}

static bool add_taker(const Ir *ir, Map *takers, Op function) {
  if (!has_attr(function, MARK_BORROWS) || map_get(takers, function.ptr))
    return false;
  Ops ops = nested_ops(ir, function);
  EACH (op, ops)
    if (uses_arena(ir, takers, op))
      return map_add(ir->arena, takers, function.ptr);
  return false;
}

static void lower_function(Ir *ir, const Map *takers, Op function) {
  Value tape = NO_VALUE;
  if (has_attr(function, MARK_ARENA))
    tape = LAST(block_arguments(ir, function_body(function)));
  if (map_get(takers, function.ptr)) {
    tape = mlirBlockAddArgument(function_body(function), ir->pointer, location_of(function));
    update_function_type(ir, function);
    /* An inner request's threads take turns, and so can use the same arena. */
    if (team_of(ir, function).ptr && !ir->inner)
      set_mark(team_of(ir, function), "arena");
  }
  Ops ops = nested_ops(ir, function);
  EACH (op, ops) {
    if (!uses_arena(ir, takers, op))
      continue;
    tape = tape.ptr ? tape : open_arena(ir, function);
    lower_use(ir, op, tape);
  }
}

void lower_arenas(Ir *ir) {
  Map takers = {0};
  Ops calls = nested_ops_of_kind(ir, ir->module, OP_FORWARD_CALL), functions = module_functions(ir);
  EACH (call, calls)
    map_add(ir->arena, &takers, referenced_symbol(ir, call).ptr);
  for (bool grew = true; grew;) {
    grew = false;
    EACH_REVERSED (function, functions)
      grew |= add_taker(ir, &takers, function);
  }
  EACH (function, functions)
    lower_function(ir, &takers, function);
}
