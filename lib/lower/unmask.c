/* ad.scale keeps a zero from meeting an infinite factor, at the price of a test. A long stretch of
 * linear arithmetic is first computed without those, and again with them only if something that it
 * gives is not finite. Scales that may well meet an infinity keep their tests, lest they trap.
 * Loops are left alone, since the branch would keep them from being
 * vectorised. */
#include "analysis/loops/footprint.h"
#include "ir/control.h"
#include "lower/lower.h"

/* In scales. Each stretch is compiled twice, so a module gets only so many. */
enum { SHORTEST = 8, LONGEST = 200, MODULE_LIMIT = 1500 };

typedef struct {
  Map arithmetic;
  Accesses writes; /* Of its results. They wait for the end of the stretch. */
  int scales;
} Stretch;

typedef struct {
  Ir *ir;
  Footprints footprints;
  int scales;
} Unmasker;

static bool is_arithmetic(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  return kind == OP_LINEAR_ADD || kind == OP_LINEAR_SCALE || kind == OP_LINEAR_SELECT ||
         kind == OP_LINEAR_CAST;
}

static Values outputs_of(const Ir *ir, const Stretch *s) {
  Values outputs = {0};
  EACH (entry, s->arithmetic.entries) {
    Value value = result((Op){(void *)entry.key}, 0);
    bool leaves = false;
    EACH_USE (use, value)
      leaves |= !map_get(&s->arithmetic, mlirOpOperandGetOwner(use).ptr);
    if (leaves)
      PUSH(ir->arena, outputs, value);
  }
  return outputs;
}

static Values copy_arithmetic(const Builder *b, const Stretch *s, Values outputs, bool masked) {
  Map values = {0};
  EACH (entry, s->arithmetic.entries) {
    Op copy = clone_op(b, (Op){(void *)entry.key}, &values);
    if (!masked && has_attr(copy, MARK_BOUNDED))
      set_mark(copy, MARK_FINITE);
  }
  return mapped_values(b->ir, &values, outputs);
}

/* A sum is finite only if its terms are, and then it is zero when scaled by zero. */
static Value build_all_finite(const Builder *b, Values values) {
  Ir *ir = b->ir;
  Map sums = {0};
  EACH (value, values) {
    Value sum = {map_get(&sums, type_of(value).ptr)};
    map_put(ir->arena, &sums, type_of(value).ptr,
            sum.ptr ? build_binary(b, OP_LINEAR_ADD, sum, value).ptr : value.ptr);
  }
  Value finite = build_integer(b, ir->i1, 1);
  EACH (entry, sums.entries) {
    Value sum = {entry.value}, zero = build_float(b, bridge_linear_element(type_of(sum)), 0);
    Value scaled = build_binary(b, OP_LINEAR_SCALE, sum, zero);
    set_mark(definition(scaled), MARK_FINITE);
    finite =
        build_binary(b, OP_AND, finite, build_value(b, OP_LINEAR_IS_ZERO, ir->i1, VALUES(scaled)));
  }
  return build_expected(b, finite, true);
}

static void unmask(Ir *ir, const Stretch *s, Op end) {
  Builder b = builder_before(ir, end);
  Values outputs = outputs_of(ir, s);
  Arm usual = begin_arm(&b), again = begin_arm(&b);
  usual.yields = copy_arithmetic(&b, s, outputs, false);
  again.yields = copy_arithmetic(&again.builder, s, outputs, true);
  Op choice = build_if(&b, build_all_finite(&b, usual.yields), usual, again);
  EACH (output, outputs)
    mlirValueReplaceAllUsesOfWith(output, result(choice, output_at));
  EACH (write, s->writes)
    mlirOperationMoveBefore(write.op, end);
  EACH_REVERSED (entry, s->arithmetic.entries)
    mlirOperationDestroy((Op){(void *)entry.key});
}

static bool uses_stretch(const Stretch *s, Op op) {
  for (int i = 0; i < operand_count(op); i++)
    if (definition(operand(op, i)).ptr && map_get(&s->arithmetic, definition(operand(op, i)).ptr))
      return true;
  return false;
}

/* Gives false if the stretch has to end before the op. */
static bool pass_over(Unmasker *u, Stretch *s, Op op) {
  OpKind kind = kind_of(u->ir, op);
  if (mlirOperationGetNumRegions(op) || SAME(op, terminator(mlirOperationGetBlock(op))) ||
      s->scales >= LONGEST)
    return false;
  if (is_arithmetic(u->ir, op)) {
    s->scales += has_attr(op, MARK_BOUNDED) && !is_constant(u->ir, operand(op, 1));
    return map_add(u->ir->arena, &s->arithmetic, op.ptr);
  }
  Accesses accesses = accesses_in(&u->footprints, op);
  if (traits_of(accesses) & (OPAQUE | MIXED))
    return false;
  if (kind == OP_LINEAR_ACCUMULATE || kind == OP_LINEAR_STORE) {
    bool waits = uses_stretch(s, op) || meets(accesses.items[0], s->writes, 0);
    if (waits)
      PUSH(u->ir->arena, s->writes, accesses.items[0]);
    return true;
  }
  EACH (access, accesses)
    if (meets(access, s->writes, 0))
      return false;
  return !uses_stretch(s, op);
}

static void unmask_block(Unmasker *u, Block block) {
  Stretch s = {0};
  EACH_OP (op, block) {
    if (u->scales >= MODULE_LIMIT || pass_over(u, &s, op))
      continue;
    if (s.scales >= SHORTEST) {
      u->scales += s.scales;
      unmask(u->ir, &s, op);
    }
    s = (Stretch){0};
    for (int i = 0; kind_of(u->ir, op) == OP_IF && i < 2 && region_block(op, i).ptr; i++)
      unmask_block(u, region_block(op, i));
  }
}

void unmask_scales(Ir *ir) {
  Unmasker u = {ir, {ir}};
  EACH_OF (function, ir->device ? (Ops){0} : module_functions(ir))
    if (kind_of(ir, function) == OP_FUNCTION)
      unmask_block(&u, function_body(function));
}
