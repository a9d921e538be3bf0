/* ad.scale keeps a zero from meeting an infinite factor, at the price of two tests. A long stretch
 * of linear arithmetic is computed without those, and again with them only if something that it
 * gives is not finite. A scale by a steep slope keeps its tests, and a stretch that it may feed
 * first looks at the derivatives that it is given, so that nothing traps. A loop that may be
 * vectorised is left alone, since the branch would prevent that. */
#include "lower/unmask.h"
#include "analysis/loops/dependence.h"
#include "analysis/loops/footprint.h"
#include "analysis/loops/sums.h"
#include "analysis/ranges.h"
#include "ir/motion.h"
#include "ir/tables.h"
#include "lower/lower.h"

#include <math.h>

enum { SHORTEST_IN_RECURRENCE = 2 };
/* In scales; and in doubles of the slow path's array, for which two digits must do. */
enum { SHORTEST = 6, MOST_VECTOR_OPS = 1000, LONGEST = 400, BASE = 255, MOST_VALUES = 30000 };

typedef struct {
  Map arithmetic;
  Accesses writes; /* Of its results. They wait for the end of the stretch. */
  int scales, bounded, size;
} Stretch;

typedef struct {
  Ir *ir;
  Footprints footprints;
  Map arrays; /* Function -> the variable that its slow paths compute in. */
} Unmasker;

bool is_masked(const Ir *ir, Op op) {
  double number;
  return kind_of(ir, op) == OP_LINEAR_SCALE &&
         !(constant_float(ir, operand(op, 1), &number) && isfinite(number) && number != 0);
}

static bool is_arithmetic(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  bool scales = kind == OP_LINEAR_SCALE &&
                (has_attr(op, MARK_GENTLE) || has_attr(op, MARK_BOUNDED) || !is_masked(ir, op));
  for (int i = 0; i < operand_count(op); i++)
    if (mlirTypeIsAVector(type_of(operand(op, i))))
      return false;
  if (kind == OP_LINEAR_UNWRAP)
    return !SAME(type_of(result(op, 0)), ir->f80);
  return (kind == OP_LINEAR_ADD || scales || kind == OP_LINEAR_SELECT || kind == OP_LINEAR_CAST) &&
         !SAME(bridge_linear_element(type_of(result(op, 0))), ir->f80) &&
         !(kind == OP_LINEAR_CAST && SAME(bridge_linear_element(type_of(operand(op, 0))), ir->f80));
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

static bool is_scaled(const Ir *ir, const Stretch *s, Value value, Map *seen) {
  if (!map_add(ir->arena, seen, value.ptr))
    return false;
  EACH_USE (use, value) {
    Op user = mlirOpOperandGetOwner(use);
    if (map_get(&s->arithmetic, user.ptr) &&
        (kind_of(ir, user) == OP_LINEAR_SCALE || is_scaled(ir, s, result(user, 0), seen)))
      return true;
  }
  return false;
}

static Values inputs_of(const Ir *ir, const Stretch *s, bool only_scaled) {
  Values inputs = {0};
  Map seen = {0};
  EACH (entry, s->arithmetic.entries)
    EACH_OF (value, operands(ir, (Op){(void *)entry.key}))
      if (!(definition(value).ptr && map_get(&s->arithmetic, definition(value).ptr)) &&
          map_add(ir->arena, &seen, value.ptr) &&
          (!only_scaled || (is_linear(value) && IS_NULL(defined_by(ir, value, OP_LINEAR_ZERO)) &&
                            is_scaled(ir, s, value, &(Map){0}))))
        PUSH(ir->arena, inputs, value);
  return inputs;
}

static Values copy_stretch(const Builder *b, const Stretch *s, Values outputs, bool masked) {
  Map values = {0};
  EACH (entry, s->arithmetic.entries) {
    Op copy = clone_op(b, (Op){(void *)entry.key}, &values);
    if (!masked && kind_of(b->ir, copy) == OP_LINEAR_SCALE)
      set_mark(copy, MARK_FINITE);
  }
  return mapped_values(b->ir, &values, outputs);
}

static int width_of(Value value) {
  return is_linear(value) ? (int)bridge_linear_width(type_of(value)) : 1;
}

static Value in_precision(const Builder *b, Value value, Type type) {
  return SAME(type_of(value), type) ? value : build_value(b, OP_LINEAR_CAST, type, VALUES(value));
}

static Type as_doubles(const Ir *ir, Value value) {
  return bridge_wide_type(bridge_linear_type(ir->f64), (unsigned)width_of(value));
}

static void store_input(const Builder *b, Value value, Value place) {
  Ir *ir = b->ir;
  if (is_linear(value))
    build_effect(b, OP_LINEAR_STORE, VALUES(in_precision(b, value, as_doubles(ir, value)), place));
  else if (SAME(type_of(value), ir->f64))
    build_store(b, value, place);
  else
    build_store(
        b,
        build_value(b, is_float(value) ? OP_FP_EXTEND : OP_UINT_TO_FLOAT, ir->f64, VALUES(value)),
        place);
}

static void spell_number(Arena *arena, Bytes *text, int number) {
  append_bytes(arena, text, (unsigned char[]){number % BASE + 1, number / BASE + 1}, 2);
}

/* The array is the largest that any stretch of the function needs. */
static Value array_for(Unmasker *u, Op place, int count) {
  Ir *ir = u->ir;
  Value *array = RECORD(ir->arena, &u->arrays, enclosing_function(ir, place).ptr, Value);
  Builder top = array->ptr ? builder_before(ir, definition(*array)) : builder_at_entry(ir, place);
  int64_t known = 0;
  if (IS_NULL(*array))
    *array = build_alloca(&top, ir->f64, build_size(&top, count), sizeof(double));
  else if (constant_integer(ir, operand(definition(*array), 0), &known) && known < count)
    mlirOperationSetOperand(definition(*array), 0, build_size(&top, count));
  return *array;
}

static Values build_masked(Unmasker *u, const Builder *b, const Stretch *s, Values outputs,
                           Op end) {
  static const char letters[OP_KIND_COUNT] = {[OP_LINEAR_ADD] = '+',
                                              [OP_LINEAR_SCALE] = '*',
                                              [OP_LINEAR_SELECT] = '?',
                                              [OP_LINEAR_CAST] = '=',
                                              [OP_LINEAR_UNWRAP] = '='};
  Ir *ir = u->ir;
  Values inputs = inputs_of(ir, s, false), given = {0};
  Map places = {0};
  Bytes steps = {0};
  int count = 0;
  EACH (input, inputs) {
    *RECORD(ir->arena, &places, input.ptr, int) = count;
    count += width_of(input);
  }
  int first = count;
  EACH (entry, s->arithmetic.entries) {
    Op op = {(void *)entry.key};
    PUSH(ir->arena, steps, letters[kind_of(ir, op)]);
    spell_number(ir->arena, &steps, width_of(result(op, 0)));
    EACH_OF (value, operands(ir, op))
      spell_number(ir->arena, &steps, *(int *)map_get(&places, value.ptr));
    *RECORD(ir->arena, &places, result(op, 0).ptr, int) = count;
    count += width_of(result(op, 0));
  }
  PUSH(ir->arena, steps, 0);
  Value array = array_for(u, end, count);
  EACH (input, inputs)
    store_input(b, input, build_offset(b, array, 8L * *(int *)map_get(&places, input.ptr)));
  Op call = build_external_call(b, "__adlir_compute_masked", (Type){0},
                                VALUES(build_string(b, steps.items), array, build_size(b, first)));
  set_attr(callee_of(ir, call), "memory_effects", memory_effects_attr(ir, "readwrite"));
  EACH (output, outputs) {
    Value place = build_offset(b, array, 8L * *(int *)map_get(&places, output.ptr));
    PUSH(ir->arena, given,
         in_precision(b, build_value(b, OP_LINEAR_LOAD, as_doubles(ir, output), VALUES(place)),
                      type_of(output)));
  }
  return given;
}

/* A sum is finite only if its terms are, and then it is zero when scaled by zero. */
Value build_all_finite(const Builder *b, Values values) {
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
  return finite;
}

static Values lanes_of(const Builder *b, Value value) {
  Types types = {0};
  while (types.count < width_of(value))
    PUSH(b->ir->arena, types, bridge_linear_type(bridge_linear_element(type_of(value))));
  return types.count > 1
             ? results(b->ir, build_op(b, OP_LINEAR_UNPACK, types, VALUES(value), NO_ATTRS))
             : (Values){arena_copy(b->ir->arena, &value, sizeof value), 1};
}

/* The same by a sum of sizes, which cannot trap. */
static Value build_quietly_finite(const Builder *b, Values values) {
  Ir *ir = b->ir;
  Value sum = build_value(b, OP_LINEAR_ZERO, bridge_linear_type(ir->f64), NO_VALUES);
  EACH (value, values)
    EACH_OF (lane, lanes_of(b, value)) {
      Value number =
          build_value(b, OP_LINEAR_UNWRAP, ir->f64, VALUES(in_precision(b, lane, type_of(sum))));
      Value size = build_primitive(b, rule_spelled(ir, "fabs"), VALUES(number), NULL);
      sum = build_binary(b, OP_LINEAR_ADD, sum,
                         build_value(b, OP_LINEAR_WRAP, type_of(sum), VALUES(size)));
    }
  return build_float_compare(b, FLOAT_LESS, build_value(b, OP_LINEAR_UNWRAP, ir->f64, VALUES(sum)),
                             build_float(b, ir->f64, INFINITY));
}

static bool may_trap(const Ir *ir, const Stretch *s) { return !ir->gpu && s->bounded < s->scales; }

/* Gives the outputs, and then whether they are right. */
static Values build_attempt(const Builder *b, const Stretch *s, Values outputs) {
  Ir *ir = b->ir;
  bool looks_first = may_trap(ir, s);
  Arm tried = looks_first ? begin_arm(b) : (Arm){*b};
  tried.yields = copy_stretch(&tried.builder, s, outputs, false);
  Value finite = build_all_finite(&tried.builder, tried.yields);
  PUSH(ir->arena, tried.yields, finite);
  if (!looks_first)
    return tried.yields;
  Arm skipped = begin_arm(b);
  EACH (output, outputs)
    PUSH(ir->arena, skipped.yields,
         build_value(&skipped.builder, OP_LINEAR_ZERO, type_of(output), NO_VALUES));
  PUSH(ir->arena, skipped.yields, build_integer(&skipped.builder, ir->i1, 0));
  return results(
      ir, build_if(b, build_expected(b, build_quietly_finite(b, inputs_of(ir, s, true)), true),
                   tried, skipped));
}

/* Each test is two instructions, and so is looking at an input. */
static bool pays(const Ir *ir, const Stretch *s) {
  int looks = may_trap(ir, s) ? 2 * inputs_of(ir, s, true).count : 0;
  return s->scales >= SHORTEST &&
         4 * s->scales - 2 * s->bounded >= looks + outputs_of(ir, s).count + SHORTEST;
}

/* Makes its outputs linear. Gives the op that it then ends before. */
static Op unwrap_outside(Ir *ir, const Stretch *s, Op end) {
  EACH_OF (output, outputs_of(ir, s)) {
    if (is_linear(output))
      continue;
    Uses outside = {0};
    EACH_USE (use, output)
      if (!map_get(&s->arithmetic, mlirOpOperandGetOwner(use).ptr))
        PUSH(ir->arena, outside, use);
    Builder b = builder_before(ir, end);
    end = clone_op(&b, definition(output), &(Map){0});
    EACH (use, outside)
      set_use(use, result(end, 0));
  }
  return end;
}

static void unmask(Unmasker *u, const Stretch *s, Op end) {
  Ir *ir = u->ir;
  Builder b = builder_before(ir, end = unwrap_outside(ir, s, end));
  Values outputs = outputs_of(ir, s);
  Arm usual = begin_arm(&b), again = begin_arm(&b);
  usual.yields = build_attempt(&b, s, outputs);
  Value right = POP(usual.yields);
  again.yields = ir->gpu ? copy_stretch(&again.builder, s, outputs, true)
                         : build_masked(u, &again.builder, s, outputs, end);
  Op choice = build_if(&b, build_expected(&b, right, true), usual, again);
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
      s->scales >= LONGEST || s->size >= MOST_VALUES)
    return false;
  if (is_arithmetic(u->ir, op) && (kind != OP_LINEAR_UNWRAP || uses_stretch(s, op))) {
    s->scales += is_masked(u->ir, op);
    s->bounded += is_masked(u->ir, op) && has_attr(op, MARK_BOUNDED);
    s->size += (operand_count(op) + 1) * width_of(result(op, 0));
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

static bool comes_from_masks(const Ir *ir, Value value, Op loop, Map *seen) {
  Op op = definition(value);
  if (IS_NULL(op) || !is_linear(value) || !is_inside(op, loop) || !map_add(ir->arena, seen, op.ptr))
    return false;
  EACH_OF (input, operands(ir, op))
    if (comes_from_masks(ir, input, loop, seen))
      return true;
  return is_masked(ir, op) || kind_of(ir, op) == OP_IF;
}

/* Each iteration waits for a derivative from the one before, and so for the tests on its way. */
static bool is_recurrence(Ir *ir, Op op) {
  if (ir->gpu || !is_loop(ir, op) || holds_loop(ir, op))
    return false;
  Loop loop = loop_of(ir, op);
  EACH (next, loop.next)
    if (comes_from_masks(ir, next, op, &(Map){0}) && !is_sum(ir, &loop, next_at))
      return true;
  return kind_of(ir, op) == OP_FOR && links_neighbours(&(Ranges){ir, .modular = true}, op);
}

/* It is innermost, branches only as all its iterations do, and calls libm or mostly adds to
 * consecutive places without waiting. */
static bool may_be_vectorized(Ir *ir, Op op) {
  Ranges ranges = {ir};
  int balance = 0;
  bool vector_math = false;
  if (kind_of(ir, op) != OP_FOR || has_attr(op, MARK_SHORT))
    return false;
  Ops nested = nested_ops(ir, op);
  EACH (inner, nested) {
    OpKind kind = kind_of(ir, inner);
    if (is_loop(ir, inner) || kind == OP_FUNCTION_CALL || kind == OP_LINEAR_CALL ||
        kind == OP_ABORT_IF ||
        (result_count(inner) && mlirTypeIsAVector(type_of(result(inner, 0)))) ||
        (kind == OP_IF && !find_hoisted(ir, operand(inner, 0), op, NULL, &(Map){0})))
      return false;
    vector_math |= may_be_approximate(inner) && calls_libm(rule_of(ir, inner)) &&
                   nested.count < MOST_VECTOR_OPS;
    if (kind != OP_LINEAR_ACCUMULATE && kind != OP_LINEAR_TAKE && kind != OP_LINEAR_LOAD &&
        kind != OP_LINEAR_STORE)
      continue;
    balance += vector_gain(&ranges, operand(inner, operand_count(inner) - 1), op);
  }
  return vector_math || (balance >= 0 && !is_recurrence(ir, op));
}

static void unmask_block(Unmasker *u, Block block, bool waits) {
  Stretch s = {0};
  EACH_OP (op, block) {
    if (pass_over(u, &s, op))
      continue;
    if (pays(u->ir, &s) || (waits && s.scales >= SHORTEST_IN_RECURRENCE))
      unmask(u, &s, op);
    s = (Stretch){0};
    if (!is_doomed(u->ir, op) && !(u->ir->gpu ? unmask_loop : may_be_vectorized)(u->ir, op))
      EACH_INNER_BLOCK (inner, op)
        unmask_block(u, inner, is_loop(u->ir, op) ? is_recurrence(u->ir, op) : waits);
  }
}

void unmask_scales(Ir *ir) {
  Unmasker u = {ir, {ir}};

  EACH_OF (function, ir->device && !ir->gpu ? (Ops){0} : module_functions(ir))
    if (kind_of(ir, function) == OP_FUNCTION) {
      restore_scales(ir, function);
      unmask_block(&u, function_body(function), false);
    }
}
