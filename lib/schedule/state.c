/* A loop's state is what it writes, and what it reads that is overwritten after it, but for objects
 * that live within one step. Of shadows, only pointers and sizes belong to it: the forward sweep
 * leaves their floats alone. */
#include "adlir/runtime.h"
#include "analysis/library.h"
#include "ir/calls.h"
#include "ir/forms.h"
#include "ir/motion.h"
#include "schedule/checkpoint.h"

#include <string.h>

Steps steps_of(Ir *ir, Op loop) {
  Steps s = {ir, loop};
  Ops holders = functions_under(ir, loop, runs_own_code);
  PUSH(ir->arena, holders, loop);
  EACH (holder, holders)
    EACH_OF (op, own_ops(ir, holder)) {
      if (only_aborts(ir, op) || kind_of(ir, op) == OP_ALLOCA ||
          SAME(op, terminator(mlirOperationGetBlock(op))))
        continue;
      PUSH(ir->arena, s.ops, op);
      if (runs_own_code(ir, op))
        PUSH(ir->arena, *RECORD(ir->arena, &s.callers, callee_of(ir, op).ptr, Ops), op);
      EACH_OF (function,
               kind_of(ir, op) == OP_PARALLEL ? functions_under(ir, op, runs_own_code) : (Ops){0})
        map_add(ir->arena, &s.in_team, function.ptr);
    }
  return s;
}

static bool is_made_in_step(const Steps *s, Value address, Map *seen) {
  Value base = base_of(s->ir, address);
  Op holder = mlirBlockGetParentOperation(defining_block(base)), op = definition(base);
  if (op.ptr)
    return (kind_of(s->ir, op) == OP_ALLOCA ||
            (kind_of(s->ir, op) == OP_SCRATCH && !has_attr(op, MARK_BLOCK))) &&
           (is_inside(op, s->loop) || map_get(&s->callers, enclosing_function(s->ir, op).ptr));
  const Ops *calls = map_get(&s->callers, holder.ptr);
  for (int i = 0; calls && i < calls->count && (i || map_add(s->ir->arena, seen, base.ptr)); i++)
    if (!is_made_in_step(s, operand(calls->items[i], (int)mlirBlockArgumentGetArgNumber(base)),
                         seen))
      return false;
  return calls;
}

bool is_step_variable(const Steps *s, Value address) {
  return is_made_in_step(s, address, &(Map){0});
}

static bool is_allocation(Ir *ir, Op op) {
  return has_attr(op, MARK_BLOCK) ||
         (kind_of(ir, op) == OP_CALL && role_of(ir, op) == ROLE_ALLOCATE &&
          !calls_function(ir, op, "__adlir_reuse_block"));
}

static bool is_free(Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  return kind == OP_FORGET || kind == OP_RELEASE ||
         (kind == OP_CALL && role_of(ir, op) == ROLE_FREE);
}

/* The runtime tells a double's adjoint from a pointer by its value, but no other float's. */
static bool hides_adjoints(const Ir *ir, Op op) {
  const char *floats = text_attr(ir, op, MARK_RETYPES);
  bool mixes =
      floats || (kind_of(ir, op) == OP_LINEAR_COPY && strpbrk(text_attr(ir, op, "pattern"), "mw"));
  return has_attr(op, "tagged") || has_attr(op, "tagged_target") ||
         (!has_attr(op, MARK_PASSING) &&
          (ir->inner ? mixes : floats && same_text(floats, "others")));
}

/* A step opens a tape in the op's function, or on each way to that. */
static bool follows_opening(const Steps *s, Op op, Map *seen) {
  Op function = enclosing_function(s->ir, op);
  if (!map_add(s->ir->arena, seen, function.ptr))
    return true;
  EACH_OF (call, nested_ops_of_kind(s->ir, is_inside(op, s->loop) ? s->loop : function, OP_CALL))
    if (calls_function(s->ir, call, "__adlir_tape_open"))
      return true;
  const Ops *calls = map_get(&s->callers, function.ptr);
  for (int i = 0; calls && i < calls->count; i++)
    if (!follows_opening(s, calls->items[i], seen))
      return false;
  return calls;
}

static const char *state_obstacle(const Steps *s, Op op) {
  Ir *ir = s->ir;
  const char *block = text_attr(ir, op, MARK_BLOCK);
  if (has_attr(op, MARK_INNER_TAPE) && !follows_opening(s, op, &(Map){0}))
    return "a step adds to the tape of an inner request";
  if (hides_adjoints(ir, op))
    return "a step writes memory that holds now a float and now something else";
  if ((is_allocation(ir, op) || is_free(ir, op)) && is_for_devices(ir, op))
    return "a step allocates or frees a buffer";
  if (has_attr(op, MARK_ON_DEVICE) && strpbrk(text_attr(ir, op, "pattern"), "pmw"))
    return "a step copies pointers to or from a buffer";
  if (has_attr(op, MARK_PASSING) || !(is_allocation(ir, op) || is_free(ir, op)))
    return NULL;
  if (ir->inner && is_allocation(ir, op) &&
      (calls_function(ir, op, "__adlir_mirror_block") ||
       (has_attr(op, MARK_SPACE) && !integer_attr(op, MARK_SPACE))))
    return "in an inner request, a step allocates memory that the caller can reach";
  if (is_allocation(ir, op) && map_get(&s->in_team, enclosing_function(ir, op).ptr))
    return "a parallel region allocates memory that may outlive the step";
  if (is_allocation(ir, op) && (!block || same_text(block, UNKNOWN_BLOCK)))
    return "a step allocates memory of an unknown kind";
  return NULL;
}

Obstacle find_state_obstacle(const Steps *s) {
  EACH (op, s->ops) {
    const char *text = state_obstacle(s, op);
    if (text)
      return (Obstacle){op, text};
  }
  return (Obstacle){0};
}

Op build_touch(const Builder *b, Value address, Value bytes) {
  return build_effect(b, OP_TOUCH, VALUES(address, build_resize(b, bytes, b->ir->i64, false)));
}

/* Another loop may run the same function with other arguments. */
static bool is_own_variable(const Steps *s, Value address) {
  return definition(base_of(s->ir, address)).ptr && is_step_variable(s, address);
}

static void touch(const Steps *s, Op op, Value address, Value bytes) {
  if (is_own_variable(s, address))
    return;
  Builder b = builder_before(s->ir, op);
  if (is_device_call(s->ir, op)) {
    build_external_call(&b, "__adlir_device_touch", (Type){0}, VALUES(address, bytes));
    return;
  }
  Op notice = build_touch(&b, address, bytes);
  if (has_attr(op, MARK_HIDDEN) && kind_of(s->ir, op) == OP_STORE)
    set_mark(notice, MARK_HIDDEN);
}

static void touch_pointers(const Steps *s, Op copy, Value address) {
  Builder b = builder_before(s->ir, copy);
  if (!is_own_variable(s, address) && !is_constant(s->ir, address))
    build_op(&b, OP_TOUCH, NO_TYPES, VALUES(address, operand(copy, 2)),
             ATTRS({"pattern", attr_of(copy, "pattern")}));
}

static void touch_mixed(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  bool stores = kind_of(ir, op) == OP_STORE;
  Value bytes =
      build_size(&b, stores ? stored_size(ir, type_of(operand(op, 0))) : (int64_t)sizeof(void *));
  set_attr(build_touch(&b, operand(op, stores), bytes), "pattern", string_attr(ir, "w"));
}

static void touch_value(const Steps *s, Op op, Value address, Value value) {
  Builder b = builder_before(s->ir, op);
  touch(s, op, address, build_size(&b, stored_size(s->ir, type_of(value))));
}

static void touch_copy(const Steps *s, Op op, bool writes, bool reads) {
  Builder b = builder_before(s->ir, op);
  int64_t length = constant_length(s->ir, op);
  Value bytes = length >= 0 ? build_size(&b, length) : operand(op, 2);
  if (writes)
    touch(s, op, operand(op, 0), bytes);
  if (reads)
    touch(s, op, operand(op, 1), bytes);
}

static void announce_access(const Steps *s, Op op) {
  Ir *ir = s->ir;
  bool lasts = !has_attr(op, MARK_PASSING),
       unsettled = !has_attr(op, MARK_STABLE) && !has_attr(op, MARK_SETTLED);
  OpKind kind = kind_of(ir, op);
  Role role = role_of(ir, op);
  if (has_attr(op, MARK_RETYPES)) {
    if (lasts)
      touch_mixed(ir, op);
  } else if (kind == OP_LINEAR_COPY && strpbrk(text_attr(ir, op, "pattern"), "pmw")) {
    if (lasts)
      touch_pointers(s, op, operand(op, 0));
    if (unsettled)
      touch_pointers(s, op, operand(op, 1));
  } else if (role == ROLE_COPY || role == ROLE_FILL) {
    touch_copy(s, op, lasts && !has_attr(op, MARK_FRESH), unsettled && role == ROLE_COPY);
  } else if (lasts && kind == OP_STORE) {
    touch_value(s, op, operand(op, 1), operand(op, 0));
  } else if (lasts && (role == ROLE_ATOMIC || (kind == OP_LOAD && unsettled))) {
    touch_value(s, op, operand(op, 0), role == ROLE_ATOMIC ? operand(op, 1) : result(op, 0));
  } else if (lasts && unsettled && role == ROLE_ACCESS && operand_count(op)) {
    touch(s, op, operand(op, 0), operand(op, 1));
  }
}

/* The operands of __adlir_reuse_block. */
static Values describe_block(const Builder *b, Op op, int site) {
  Ir *ir = b->ir;
  const Effect *effect = kind_of(ir, op) == OP_CALL ? effect_of(ir, op) : NULL;
  const char *block = text_attr(ir, op, MARK_BLOCK);
  Value bytes = effect ? build_allocated_bytes(b, op, operands(ir, op)) : operand(op, 0);
  int flags =
      !effect ? 0 : AD_BLOCK_ON_HEAP | (effect->kind == EffectAllocateZeroed ? AD_BLOCK_ZEROED : 0);
  Values inputs =
      VALUES(build_size(b, site), bytes, build_size(b, effect ? 0 : integer_attr(op, "alignment")),
             build_size(b, flags),
             same_text(block, PRIMAL_BLOCK) ? build_null(b, ir->pointer) : build_string(b, block));
  return (Values){arena_copy(ir->arena, inputs.items, sizeof(Value) * (size_t)inputs.count),
                  inputs.count};
}

/* The adjoints in a shadow from the pool must stay. */
static void allocate_from_pool(Ir *ir, Op op, int site) {
  Builder b = builder_before(ir, op);
  Values wanted = describe_block(&b, op, site);
  Value pooled = result(build_external_call(&b, "__adlir_reuse_block", ir->pointer, wanted), 0),
        is_new = build_is_null(&b, pooled);
  Arm made = begin_arm(&b), reused = begin_arm(&b);
  made.yields = reused.yields = VALUES(pooled);
  Op branch = build_if(&b, is_new, made, reused), yield = terminator(made.builder.block);
  Value block = result(branch, 0);
  mlirValueReplaceAllUsesOfWith(result(op, 0), block);
  mlirOperationMoveBefore(op, yield);
  mlirOperationSetOperand(yield, 0, result(op, 0));
  b = builder_before(ir, yield);
  if (kind_of(ir, op) == OP_CALL)
    build_external_call(&b, "__adlir_adopt_block", (Type){0},
                        VALUES(result(op, 0), wanted.items[0], wanted.items[1], LAST(wanted)));
  EACH_USE (use, block) {
    Op clear = mlirOpOperandGetOwner(use);
    b = builder_before(ir, clear);
    if (has_attr(clear, MARK_FRESH))
      mlirOperationSetOperand(clear, 2,
                              build_select(&b, is_new, operand(clear, 2), build_size(&b, 0)));
  }
}

/* Gives whether the program is to free the block itself. */
static Value build_drop(const Builder *b, Values inputs) {
  return build_not(
      b, build_is_null(
             b, result(build_external_call(b, "__adlir_drop_block", b->ir->i32, inputs), 0)));
}

static void offer_to_pool(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  if (kind_of(ir, op) == OP_FORGET) {
    build_drop(&b, VALUES(build_null(&b, ir->pointer), operand(op, 0), build_size(&b, 0),
                          build_size(&b, 0)));
  } else if (kind_of(ir, op) == OP_RELEASE) {
    mlirOperationSetOperand(op, 1,
                            build_select(&b, build_drop(&b, operands(ir, op)), operand(op, 1),
                                         build_null(&b, ir->pointer)));
  } else {
    Op release = build_release(&b, op, operands(ir, op));
    Value left = build_drop(&b, operands(ir, release));
    mlirOperationDestroy(release);
    Builder own = builder_in_new_block(&b);
    Op branch = build_when(&b, left, &own);
    mlirOperationMoveBefore(op, terminator(region_block(branch, 0)));
  }
}

void announce_state(const Steps *s, Map *done) {
  Ir *ir = s->ir;
  EACH (op, s->ops) {
    if (!map_add(ir->arena, done, op.ptr))
      continue;
    if (is_allocation(ir, op) && !has_attr(op, MARK_PASSING))
      allocate_from_pool(ir, op, done->entries.count);
    else if (is_free(ir, op) && !has_attr(op, MARK_PASSING))
      offer_to_pool(ir, op);
    else
      announce_access(s, op);
  }
}

void hold_freed_blocks(Ir *ir, Ops functions, const Map *done) {
  EACH (function, functions)
    EACH_OF (op, own_ops(ir, function))
      if (kind_of(ir, op) == OP_CALL && is_free(ir, op) && !has_attr(op, MARK_PASSING) &&
          !only_aborts(ir, op) && !map_get(done, op.ptr))
        offer_to_pool(ir, op);
}
