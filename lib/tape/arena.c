/* A request's outermost function opens the arena, on its own stack, and closes it when the reverse
 * sweep has ended. The forward halves that it calls get it as a last argument. Allocating is a
 * pointer bump, with a call of the runtime only when the current block is full. Teams, and
 * functions that hold an ad.borrow, get it too. */
#include "adlir/runtime.h"
#include "ir/teams.h"
#include "tape/tape.h"

enum { WORD = 8, ARENA_SPACE = -(1 << 30) };

static Value read_word(const Builder *b, Value tape, size_t offset) {
  Value word = build_load(b, b->ir->pointer, build_offset(b, tape, (int64_t)offset));
  set_space(b->ir, definition(word), ARENA_SPACE);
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
  set_space(ir, bump, ARENA_SPACE);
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

static void lower_arena(Ir *ir, Op op, Value tape) {
  (void)ir;
  replace_op(op, VALUES(tape));
}

static void lower_mark(Ir *ir, Op op, Value tape) {
  Builder b = builder_before(ir, op);
  Value top = read_word(&b, tape, offsetof(AdTape, top));
  replace_op(op, VALUES(top, read_word(&b, tape, offsetof(AdTape, end))));
}

static void lower_rewind(Ir *ir, Op op, Value tape) {
  Builder b = builder_before(ir, op), grown = builder_in_new_block(&b);
  Value end = operand(op, 1);
  build_external_call(&grown, "__adlir_tape_rewind", (Type){0}, VALUES(tape, end));
  build_when(&b, build_compare(&b, NE, read_word(&b, tape, offsetof(AdTape, end)), end), &grown);
  set_space(ir, build_store(&b, operand(op, 0), tape), ARENA_SPACE);
  mlirOperationDestroy(op);
}

static void lower_release(Ir *ir, Op op, Value tape) {
  Builder b = builder_before(ir, op);
  add_operand(ir, op, tape);
  build_external_call(&b, "__adlir_tape_release", (Type){0}, operands(ir, op));
  mlirOperationDestroy(op);
}

/* An inner request's threads take turns, and so can use the same arena. */
static void pass_arena(Ir *ir, Op op, Value tape) {
  add_operand(ir, op, tape);
  if (!is_closure(ir, op))
    replace_call(ir, op, referenced_symbol(ir, op), operands(ir, op));
  else if (!ir->inner)
    set_mark(op, "arena");
}

static void lower_use(Ir *ir, Op op, Value tape) {
  static void (*const lowerings[OP_KIND_COUNT])(Ir *, Op,
                                                Value) = {[OP_SCRATCH] = lower_scratch,
                                                          [OP_RELEASE] = lower_release,
                                                          [OP_TAPE_MARK] = lower_mark,
                                                          [OP_ARENA] = lower_arena,
                                                          [OP_TAPE_REWIND] = lower_rewind};
  OpKind kind = kind_of(ir, op);
  if (ir->inner && (kind == OP_SCRATCH || kind == OP_RELEASE))
    lower_inner_use(ir, op, tape);
  else
    (lowerings[kind] ? lowerings[kind] : pass_arena)(ir, op, tape);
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
  return kind == OP_SCRATCH || kind == OP_ARENA || kind == OP_RELEASE || kind == OP_FORWARD_CALL ||
         ((kind == OP_FUNCTION_CALL || kind == OP_PARALLEL) &&
          map_get(takers, callee_of(ir, op).ptr));
}

static Map find_takers(const Ir *ir, Ops ops) {
  Map takers = {0}, borrowers = {0};
  EACH (op, ops) {
    OpKind kind = kind_of(ir, op);
    if (kind == OP_FORWARD_CALL)
      map_add(ir->arena, &takers, callee_of(ir, op).ptr);
    else if (kind == OP_PARALLEL || (kind == OP_BORROW && !operand_count(op)))
      map_add(ir->arena, &borrowers, (kind == OP_BORROW ? parent_op(op) : op).ptr);
  }
  Ops calls = {0};
  EACH (borrower, borrowers.entries) {
    Ops own = own_ops(ir, (Op){(void *)borrower.key});
    EACH (op, own)
      if (uses_arena(ir, &takers, op))
        map_add(ir->arena, &takers, borrower.key);
      else if (kind_of(ir, op) == OP_FUNCTION_CALL || is_closure(ir, op))
        PUSH(ir->arena, calls, op);
  }
  add_callers(ir, calls, &takers);
  return takers;
}

/* Bytes that are given back serve other alias spaces next, which holds only if a call stays one. */
static void settle_rewind(Ir *ir, const Map *takers, Op mark) {
  Op rewind = mlirOpOperandGetOwner(mlirValueGetFirstUse(result(mark, 0)));
  bool needed = false;
  for (Op op = mark; !SAME(op, rewind); op = mlirOperationGetNextInBlock(op)) {
    needed |= uses_arena(ir, takers, op);
    if (uses_arena(ir, takers, op) && kind_of(ir, op) == OP_FUNCTION_CALL)
      add_function_flag(ir, callee_of(ir, op), "noinline");
  }
  if (!needed) {
    mlirOperationDestroy(rewind);
    mlirOperationDestroy(mark);
  }
}

static void lower_function(Ir *ir, const Map *takers, Op function) {
  Value tape = NO_VALUE;
  if (map_get(takers, function.ptr))
    tape = mlirBlockAddArgument(function_body(function), ir->pointer, location_of(function));
  if (tape.ptr && is_function(ir, function))
    update_function_type(ir, function);
  EACH_OF (op, own_ops(ir, function)) {
    OpKind kind = kind_of(ir, op);
    if (kind == OP_BORROW) {
      tape = operand_count(op) ? operand(op, 0) : tape;
      mlirOperationDestroy(op);
    } else if (kind == OP_TAPE_MARK || kind == OP_TAPE_REWIND || uses_arena(ir, takers, op)) {
      tape = tape.ptr ? tape : open_arena(ir, function);
      lower_use(ir, op, tape);
    }
  }
}

void lower_arenas(Ir *ir) {
  lower_touches(ir);
  Map takers = find_takers(ir, nested_ops(ir, ir->module));
  Ops marks = nested_ops_of_kind(ir, ir->module, OP_TAPE_MARK), functions = module_functions(ir);
  EACH (mark, marks)
    settle_rewind(ir, &takers, mark);
  APPEND(ir->arena, functions, nested_ops_of_kind(ir, ir->module, OP_PARALLEL));
  EACH (function, functions)
    lower_function(ir, &takers, function);
}
