/* A pointer may be moved from one block to another by the distance between them, as after a
 * realloc. Its shadow then has to move by the distance between their shadows. */
#include "diff/linearizer.h"

enum { DEPTH = 8 };

static Value pointer_behind(const Ir *ir, Value integer) {
  Op cast = defined_by(ir, integer, OP_POINTER_TO_INT);
  return cast.ptr && SAME(type_of(integer), ir->i64) ? operand(cast, 0) : NO_VALUE;
}

static bool is_new_block(Ir *ir, Value pointer, int depth) {
  Op op = definition(pointer);
  if (IS_NULL(op) || role_of(ir, op) == ROLE_ALLOCATE)
    return op.ptr;
  EACH_OF (link, depth && !is_loop(ir, op) ? links_of(ir, op, role_of(ir, op)) : (Links){0})
    if (SAME(link.to, pointer) && is_new_block(ir, link.from, depth - 1))
      return true;
  return false;
}

/* The difference of two pointers that may lead into different objects. */
static bool is_distance(const Program *p, Op op) {
  Value a = kind_of(p->ir, op) == OP_SUB ? pointer_behind(p->ir, operand(op, 0)) : NO_VALUE;
  Value b = a.ptr ? pointer_behind(p->ir, operand(op, 1)) : NO_VALUE;
  return b.ptr && !SAME(base_of(p->ir, a), base_of(p->ir, b)) &&
         (carries_shadow(p, a) || carries_shadow(p, b));
}

static Value end_of(const Ir *ir, Op distance, int at) {
  return pointer_behind(ir, operand(distance, at));
}

static bool spans_new_block(Ir *ir, Op distance) {
  return is_new_block(ir, end_of(ir, distance, 0), 2) ||
         is_new_block(ir, end_of(ir, distance, 1), 2);
}

static bool is_linear_in_operands(const Ir *ir, Op op) {
  static const char *const names[] = {"llvm.add",   "llvm.sub",   "llvm.mul",
                                      "llvm.sdiv",  "llvm.ashr",  "llvm.shl",
                                      "arith.addi", "arith.subi", "arith.muli"};
  return op.ptr && result_count(op) == 1 && SAME(type_of(result(op, 0)), ir->i64) &&
         contains((Strings){(const char **)names, COUNT_OF(names), 0}, op_name(op));
}

static Value shadow_distance(const Linearizer *l, const Builder *b, Op op) {
  Value ends[2];
  for (int i = 0; i < 2; i++)
    ends[i] = build_resize(b, shadow_of(l, end_of(l->ir, op, i)), l->ir->i64, false);
  return build_binary(b, OP_SUB, ends[0], ends[1]);
}

/* Arithmetic that is in bounds crosses only to a new block, as programs make it do after a realloc.
 */
static Value offset_within(const Linearizer *l, const Builder *b, Value index, bool in_bounds,
                           int depth) {
  Op op = definition(index);
  if (!depth || !is_linear_in_operands(l->ir, op))
    return primal(l, index);
  if (is_distance(l->p, op) && (!in_bounds || spans_new_block(l->ir, op)))
    return shadow_distance(l, b, op);
  Value left = offset_within(l, b, operand(op, 0), in_bounds, depth - 1),
        right = offset_within(l, b, operand(op, 1), in_bounds, depth - 1);
  if (SAME(left, primal(l, operand(op, 0))) && SAME(right, primal(l, operand(op, 1))))
    return primal(l, index);
  /* Without the op's promises, which hold for the primal alone. */
  return result(
      build_named(b, op_name(op), TYPES(l->ir->i64), VALUES(left, right), NO_ATTRS, (Blocks){0}),
      0);
}

Value shadow_offset(const Linearizer *l, const Builder *b, Op gep, int at) {
  return offset_within(l, b, operand(gep, at), bridge_is_inbounds(gep), DEPTH);
}

/* Whether it reaches an address by a way that shadow_offset cannot follow. */
static bool travels(const Program *p, Value value, int depth) {
  if (!becomes_offset(p, value))
    return false;
  EACH_USE (use, value) {
    Op user = mlirOpOperandGetOwner(use);
    OpKind kind = kind_of(p->ir, user);
    if (kind == OP_GEP || kind == OP_ICMP || kind == OP_OBSERVE)
      continue;
    if (!is_linear_in_operands(p->ir, user) || depth == 1 || travels(p, result(user, 0), depth - 1))
      return true;
  }
  return false;
}

/* The end of a range needs no shadow, so the guard asks only where both ends have one. */
void guard_distance(const Linearizer *l, const Builder *b, Op op) {
  if (!is_distance(l->p, op) ||
      (cell_of(l->p, end_of(l->ir, op, 0)).node == cell_of(l->p, end_of(l->ir, op, 1)).node &&
       !spans_new_block(l->ir, op)) ||
      !travels(l->p, result(op, 0), DEPTH))
    return;
  Value differs = build_compare(b, NE, shadow_distance(l, b, op), primal(l, result(op, 0)));
  for (int i = 0; i < 2; i++) {
    Value end = end_of(l->ir, op, i);
    differs =
        build_binary(b, OP_AND, differs, build_compare(b, NE, shadow_of(l, end), primal(l, end)));
  }
  build_failure_if(
      b, differs,
      "derivative is lost where a pointer is moved by this distance between two objects; "
      "write new + (pointer - old) [ad-bit-manipulation]");
}
