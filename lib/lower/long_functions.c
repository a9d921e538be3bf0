/* Cuts a very long function into pieces. LLVM's scheduler, register allocator and vectorisers take
 * quadratic time in a function's length, and a gradient keeps thousands of values alive from its
 * forward sweep to its reverse. What one piece leaves for another lies in a frame in the caller. */
#include "ir/calls.h"
#include "ir/motion.h"
#include "lower/lower.h"

enum { LONG_FUNCTION = 10000, PIECE = 1000 }; /* In ops. */

typedef struct {
  int ops;
  bool pinned; /* It depends on the stack frame that it runs in. */
} Weight;

typedef struct {
  Ir *ir;
  Op function;
  Map weights; /* Op -> Weight, for those with regions and those that load from the frame. */
  Value frame;
  int64_t frame_bytes;
} Cutter;

static bool is_pinned(const Ir *ir, Op op) {
  Op callee = kind_of(ir, op) == OP_CALL ? referenced_symbol(ir, op) : (Op){0};
  return kind_of(ir, op) == OP_ALLOCA || starts_with(op_name(op), "llvm.intr.stack") ||
         (callee.ptr && same_text(symbol_name(ir, callee), "__adlir_tape_close"));
}

static Weight weigh(Cutter *c, Op op) {
  const Weight *known = map_get(&c->weights, op.ptr);
  if (known || !mlirOperationGetNumRegions(op) || is_closure(c->ir, op))
    return known ? *known : (Weight){1, is_pinned(c->ir, op)};
  Weight whole = {1};
  EACH_INNER_BLOCK (block, op)
    EACH_OP (inner, block) {
      Weight part = weigh(c, inner);
      whole = (Weight){whole.ops + part.ops, whole.pinned || part.pinned};
    }
  return *RECORD(c->ir->arena, &c->weights, op.ptr, Weight) = whole;
}

static bool is_too_long(Cutter *c, Op op) { return weigh(c, op).ops > 2 * PIECE; }

/* The outermost op around `op` that will not be cut. */
static Op whole_around(Cutter *c, Op op) {
  while (!is_too_long(c, parent_op(op)))
    op = parent_op(op);
  return op;
}

/* These ops weigh nothing, so that no piece ends between them and their user. */
static Value load_before(Cutter *c, Op user, Type type, int64_t offset) {
  Builder b = builder_before(c->ir, user);
  Value place = build_size(&b, offset);
  Value loaded = build_load(&b, type, build_element(&b, c->ir->i8, c->frame, place));
  for (Op op = definition(place); !SAME(op, user); op = mlirOperationGetNextInBlock(op))
    RECORD(c->ir->arena, &c->weights, op.ptr, Weight);
  unaligned(definition(loaded));
  return loaded;
}

/* Each use loads the value for itself, so the load goes along into the user's piece. */
static void pass_through_frame(Cutter *c, Op piece, Value value) {
  Uses outside = outside_uses(c->ir, value, piece);
  if (!outside.count)
    return;
  int64_t alignment = alignment_of(c->ir, type_of(value));
  int64_t offset = (c->frame_bytes + alignment - 1) / alignment * alignment;
  c->frame_bytes = offset + size_of(c->ir, type_of(value));
  Builder b = builder_after_value(c->ir, value);
  unaligned(build_store(&b, value, build_offset(&b, c->frame, offset)));
  EACH (use, outside)
    set_use(use,
            load_before(c, whole_around(c, mlirOpOperandGetOwner(use)), type_of(value), offset));
}

/* Constants stay behind, since each piece copies those that it uses. */
static Values move_into(Ir *ir, Block body, Op first, Op end) {
  Values defined = {0};
  for (Op op = first, next; !SAME(op, end); op = next) {
    next = mlirOperationGetNextInBlock(op);
    if (result_count(op) && is_constant(ir, result(op, 0)))
      continue;
    mlirOperationRemoveFromParent(op);
    mlirBlockAppendOwnedOperation(body, op);
    APPEND(ir->arena, defined, results(ir, op));
  }
  return defined;
}

/* Replaces the ops from `first` to `last` by a call, and gives the op that then follows it. */
static Op outline_piece(Cutter *c, Op first, Op last) {
  Builder b = builder_before(c->ir, mlirOperationGetNextInBlock(last));
  Op piece = begin_function(c->ir, c->function, "piece");
  Op call = build_call(&b, OP_FUNCTION_CALL, piece, NO_TYPES, NO_VALUES);
  Builder body = builder_at_end(c->ir, function_body(piece), b.location);
  Values defined = move_into(c->ir, body.block, first, call);
  build_effect(&body, OP_RETURN, NO_VALUES);
  EACH (value, defined)
    pass_through_frame(c, piece, value);
  capture_values(c->ir, piece, call);
  update_function_type(c->ir, piece);
  add_function_flag(c->ir, piece, "noinline");
  return mlirOperationGetNextInBlock(call);
}

static void cut_regions(Cutter *c, Op op);

/* An op that is too long for a piece, or is pinned, stays in place and ends the run before it. */
static void cut_block(Cutter *c, Block block) {
  Op first = mlirBlockGetFirstOperation(block);
  int ops = 0;
  for (Op op = first, next; !SAME(op, terminator(block)); op = next) {
    Weight weight = weigh(c, op);
    next = mlirOperationGetNextInBlock(op);
    bool stays = weight.pinned || is_too_long(c, op);
    if (is_too_long(c, op))
      cut_regions(c, op);
    ops = stays ? 0 : ops + weight.ops;
    if (ops >= PIECE) {
      next = outline_piece(c, first, op);
      ops = 0;
    }
    first = ops ? first : next;
  }
}

static void cut_regions(Cutter *c, Op op) {
  EACH_INNER_BLOCK (block, op)
    cut_block(c, block);
}

static void cut_function(Cutter *c) {
  Builder b = builder_at_start(c->ir, function_body(c->function), location_of(c->function));
  c->frame = build_alloca(&b, c->ir->i8, build_size(&b, 1), 16);
  cut_regions(c, c->function);
  b = builder_before(c->ir, definition(c->frame));
  mlirOperationSetOperand(b.before, 0, build_size(&b, c->frame_bytes));
}

void cut_long_functions(Ir *ir) {
  EACH_OF (function, module_functions(ir)) {
    Cutter c = {ir, function};
    if (kind_of(ir, function) == OP_FUNCTION && !ir->device &&
        weigh(&c, function).ops > LONG_FUNCTION)
      cut_function(&c);
  }
}
