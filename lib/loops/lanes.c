/* A wide request has a shadow for each lane, so a wide derivative is gathered from as many places.
 * Where the program allocates an array and does nothing with it but load and store, the first
 * lane's shadow grows to hold all lanes of each element side by side, and the others go unused. */
#include "analysis/ranges.h"
#include "analysis/roles.h"
#include "ir/control.h"
#include "ir/symbols.h"
#include "loops/loops.h"

typedef struct {
  Ir *ir;
  Ops accesses, fills;
  int width;
  bool early; /* The code is still for one direction. */
} Shadow;

static MlirOpOperand only_use(Value value) {
  MlirOpOperand use = mlirValueGetFirstUse(value);
  return use.ptr && !mlirOpOperandGetNextUse(use).ptr ? use : (MlirOpOperand){0};
}

/* The ad.pack or ad.unpack whose first lane the access moves; else null. */
static Op lanes_op(const Ir *ir, Op access) {
  if (kind_of(ir, access) == OP_LINEAR_LOAD) {
    MlirOpOperand use = only_use(result(access, 0));
    Op pack = use.ptr && !mlirOpOperandGetOperandNumber(use) ? mlirOpOperandGetOwner(use) : (Op){0};
    return pack.ptr && kind_of(ir, pack) == OP_LINEAR_PACK ? pack : (Op){0};
  }
  Op unpack = defined_by(ir, operand(access, 0), OP_LINEAR_UNPACK);
  for (int i = 0; unpack.ptr && i < result_count(unpack); i++) {
    MlirOpOperand use = only_use(result(unpack, i));
    if (IS_NULL(use) || kind_of(ir, mlirOpOperandGetOwner(use)) != OP_LINEAR_STORE)
      return (Op){0};
  }
  return unpack.ptr && SAME(result(unpack, 0), operand(access, 0)) ? unpack : (Op){0};
}

static bool add_access(Shadow *s, Op access) {
  if (has_attr(access, "mixed") || has_attr(access, "tagged") || has_attr(access, "overlaid"))
    return false;
  Op lanes = s->early ? (Op){0} : lanes_op(s->ir, access);
  if (IS_NULL(lanes))
    return s->early;
  s->width = result_count(access) ? operand_count(lanes) : result_count(lanes);
  PUSH(s->ir->arena, s->accesses, access);
  return true;
}

static bool only_names(Ir *ir, Op user) {
  const char *callee = kind_of(ir, user) == OP_CALL ? text_attr(ir, user, "callee") : NULL;
  return (callee && same_text(callee, "__adlir_owned_shadow")) || role_of(ir, user) == ROLE_FREE ||
         kind_of(ir, user) == OP_ICMP || kind_of(ir, user) == OP_FORGET;
}

static bool follow_uses(Shadow *s, Value pointer, bool whole);

/* A container that may be empty chooses between its allocation and null. */
static bool follow_yield(Shadow *s, Op yield, int at) {
  Op op = parent_op(yield);
  if (kind_of(s->ir, op) != OP_IF)
    return false;
  Value other =
      arm_yields(s->ir, op, SAME(mlirOperationGetBlock(yield), region_block(op, 0))).items[at];
  return defined_by(s->ir, other, OP_NULL).ptr && follow_uses(s, result(op, at), true);
}

static bool follow_use(Shadow *s, Op user, int at, bool whole) {
  Ir *ir = s->ir;
  OpKind kind = kind_of(ir, user);
  if (kind == OP_GEP)
    return follow_uses(s, result(user, 0), false);
  if (kind == OP_LINEAR_LOAD || kind == OP_LINEAR_STORE)
    return add_access(s, user);
  if (kind == OP_MEMSET ||
      (kind == OP_LINEAR_COPY && !at && defined_by(ir, operand(user, 1), OP_NULL).ptr &&
       !has_attr(user, "tagged_target") && same_text(text_attr(ir, user, "pattern"), "|d"))) {
    PUSH(ir->arena, s->fills, user);
    return true;
  }
  return whole && (kind == OP_YIELD ? follow_yield(s, user, at) : only_names(ir, user));
}

/* `whole` says that the pointer is to the start of the allocation. */
static bool follow_uses(Shadow *s, Value pointer, bool whole) {
  EACH_USE (use, pointer)
    if (!follow_use(s, mlirOpOperandGetOwner(use), (int)mlirOpOperandGetOperandNumber(use), whole))
      return false;
  return true;
}

static void multiply_operand(const Shadow *s, Op op, int at) {
  Builder b = builder_before(s->ir, op);
  int64_t number;
  Value value = operand(op, at);
  mlirOperationSetOperand(
      op, at,
      constant_integer(s->ir, value, &number)
          ? build_integer(&b, type_of(value), number * s->width)
          : build_binary(&b, OP_MUL, value, build_integer(&b, type_of(value), s->width)));
}

static Value wide_address(const Shadow *s, const Builder *b, Value narrow) {
  Address address = split_address(&(Ranges){s->ir}, narrow);
  Polynomial offset = scaled(s->ir->arena, address.offset, s->width);
  Value bytes =
      offset.unknown
          ? build_binary(b, OP_MUL, build_size(b, s->width),
                         build_binary(b, OP_SUB, build_resize(b, narrow, s->ir->i64, false),
                                      build_resize(b, address.base, s->ir->i64, false)))
          : build_polynomial(b, offset);
  return build_indexed(b, s->ir->i8, address.base, bytes);
}

static void widen_access(const Shadow *s, Op access) {
  Op lanes = lanes_op(s->ir, access);
  Builder b = builder_before(s->ir, access);
  Value address = wide_address(s, &b, operand(access, operand_count(access) - 1));
  Attrs attrs = ATTRS({MARK_SPACE, attr_of(access, MARK_SPACE)});
  if (result_count(access)) {
    Op load =
        build_op(&b, OP_LINEAR_LOAD, TYPES(type_of(result(lanes, 0))), VALUES(address), attrs);
    replace_op(lanes, results(s->ir, load));
    return;
  }
  build_op(&b, OP_LINEAR_STORE, NO_TYPES, VALUES(operand(lanes, 0), address), attrs);
  for (int i = 0; i < s->width; i++)
    mlirOperationDestroy(mlirOpOperandGetOwner(only_use(result(lanes, i))));
}

/* The operand that its size is a multiple of; -1 if it is no allocation. */
static int size_operand(Ir *ir, Op op) {
  if (kind_of(ir, op) == OP_ALLOCA || kind_of(ir, op) == OP_SCRATCH)
    return 0;
  for (int i = 0; role_of(ir, op) == ROLE_ALLOCATE && i < operand_count(op); i++)
    if (operand_effect(effect_of(ir, op), i) == 'n')
      return same_text(text_attr(ir, op, "callee"), "malloc") ||
                     same_text(text_attr(ir, op, "callee"), "calloc")
                 ? i
                 : -1;
  return -1;
}

bool may_merge_lanes(Ir *ir, Value shadow) {
  Op allocation = shadow.ptr ? definition(shadow) : (Op){0};
  return allocation.ptr && has_attr(allocation, MARK_LANES) && size_operand(ir, allocation) >= 0 &&
         follow_uses(&(Shadow){ir, .early = true}, shadow, true);
}

static void merge_shadow(Ir *ir, Op allocation) {
  Shadow s = {ir};
  int size = size_operand(ir, allocation);
  if (size < 0 || !follow_uses(&s, result(allocation, 0), true) || !s.width)
    return;
  multiply_operand(&s, allocation, size);
  EACH (fill, s.fills) {
    Builder b = builder_before(ir, fill);
    mlirOperationSetOperand(fill, 0, wide_address(&s, &b, operand(fill, 0)));
    multiply_operand(&s, fill, 2);
  }
  EACH (access, s.accesses)
    widen_access(&s, access);
}

void merge_lane_shadows(Ir *ir) {
  Ops ops = ir->device ? (Ops){0} : nested_ops(ir, ir->module), allocations = {0};
  EACH (op, ops)
    if (has_attr(op, MARK_LANES) && result_count(op) == 1 && is_pointer(result(op, 0)))
      PUSH(ir->arena, allocations, op);
  EACH (allocation, allocations)
    merge_shadow(ir, allocation);
  if (allocations.count)
    erase_dead_ops(ir, ir->module);
}
