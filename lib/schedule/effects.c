/* Has each effect of a step happen once. A step that runs again skips it, and takes what it gave
 * from a log. dialects/Effects.td says which functions those are. */
#include "analysis/roles.h"
#include "ir/calls.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "schedule/checkpoint.h"

#include <string.h>

/* What linearization calls, and what can be repeated. */
static bool is_own_runtime(const char *name) {
  return contains(LIST(Strings, const char *, "__adlir_owned_shadow", "__adlir_usable_size",
                       "__adlir_spare_size", "__adlir_plan_shadow", "__adlir_store_mixed",
                       "__adlir_reuse_block", "__adlir_adopt_block", "__adlir_drop_block",
                       "__adlir_is_replay", "__adlir_replay", "__adlir_limit_snapshots",
                       "__adlir_device_touch"),
                  name);
}

static const char *callee_name(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_CALL && has_attr(op, "callee") ? text_attr(ir, op, "callee") : "";
}

static bool makes_string_stream(const Ir *ir, Op op) {
  return matches_any(callee_name(ir, op),
                     LIST(Strings, const char *, "_ZNSt7__cxx11*stringstreamIc*C[12]E*"));
}

/* Each insertion gives its stream back. */
static Value stream_of(Ir *ir, Value address) {
  Value base = base_of(ir, address);
  Op op = definition(base);
  if (op.ptr && kind_of(ir, op) == OP_IF) {
    int at = (int)mlirOpResultGetResultNumber(base);
    Value chosen = stream_of(ir, arm_yields(ir, op, 0).items[at]),
          other = stream_of(ir, arm_yields(ir, op, 1).items[at]);
    bool unset = is_constant(ir, chosen) && IS_NULL(defined_by(ir, chosen, OP_ADDRESS_OF)),
         other_unset = is_constant(ir, other) && IS_NULL(defined_by(ir, other, OP_ADDRESS_OF));
    return unset ? other : other_unset || SAME(chosen, other) ? chosen : base;
  }
  const Effect *effect = op.ptr ? effect_of(ir, op) : NULL;
  return effect && effect->replay == ReplayStream ? stream_of(ir, operand(op, 0)) : base;
}

static bool is_string_stream(Ir *ir, Value address) {
  EACH_USE (use, stream_of(ir, address))
    if (makes_string_stream(ir, mlirOpOperandGetOwner(use)))
      return true;
  return false;
}

/* Code without a body is logged if nothing shows that it writes what a step reads. */
static Replay replay_of(Ir *ir, Op op) {
  const Effect *effect = effect_of(ir, op);
  if (is_own_runtime(callee_name(ir, op)) || kind_of(ir, op) == OP_FENCE ||
      kind_of(ir, op) == OP_LAUNCH)
    return ReplayAgain;
  if (effect && effect->replay == ReplayStream && is_string_stream(ir, operand(op, 0)))
    return ReplayAgain;
  if (effect)
    return kind_of(ir, op) == OP_CALL && has_attr(callee_of(ir, op), MARK_PRINTS) ? ReplayNever
                                                                                  : effect->replay;
  if (kind_of(ir, op) == OP_CALL || kind_of(ir, op) == OP_INLINE_ASM ||
      kind_of(ir, op) == OP_CALL_INTRINSIC)
    return bridge_is_effect_free(op) ? ReplayAgain : ReplayOnce;
  bool foreign = !starts_with(op_name(op), "ad.") && !mlirOperationGetNumRegions(op) &&
                 role_of(ir, op) == ROLE_OPAQUE;
  return foreign && !bridge_is_effect_free(op) ? ReplayOnce : ReplayAgain;
}

static bool is_used(Op op) { return result_count(op) && mlirValueGetFirstUse(result(op, 0)).ptr; }

/* Of what foreign code might write, which is why the analysis has not called it stable or undoable.
 */
static bool reads_foreign_memory(const Steps *s) {
  EACH (op, s->ops) {
    bool open = has_attr(op, MARK_SPACE) && integer_attr(op, MARK_SPACE) == 0;
    bool global =
        operand_count(op) && defined_by(s->ir, base_of(s->ir, operand(op, 0)), OP_ADDRESS_OF).ptr;
    if (uses_device(s->ir, op))
      return true;
    if (kind_of(s->ir, op) == OP_LOAD && (open || global || !has_attr(op, MARK_SPACE)) &&
        !has_attr(op, MARK_STABLE) && !has_attr(op, MARK_UNDOABLE))
      return true;
  }
  return false;
}

/* The size of the variable or the global that holds the address; negative for another object. */
static int64_t object_bytes(Ir *ir, Value address) {
  Op op = definition(base_of(ir, address));
  if (op.ptr && kind_of(ir, op) == OP_ALLOCA)
    return variable_bytes(ir, op);
  Op global = op.ptr && kind_of(ir, op) == OP_ADDRESS_OF ? referenced_symbol(ir, op) : (Op){0};
  return global.ptr && kind_of(ir, global) == OP_GLOBAL ? size_of(ir, global_type(global)) : -1;
}

static bool is_used_only_in(const Ir *ir, Value address, Op loop) {
  EACH_USE (use, address) {
    Op user = mlirOpOperandGetOwner(use);
    if (kind_of(ir, user) == OP_GEP ? !is_used_only_in(ir, result(user, 0), loop)
                                    : !is_inside(user, loop) && kind_of(ir, user) != OP_OBSERVE)
      return false;
  }
  return true;
}

/* An object that only the steps use is made and destroyed by one of them. */
static bool is_step_object(const Steps *s, Value address) {
  Value base = base_of(s->ir, address);
  return is_step_variable(s, address) ||
         (defined_by(s->ir, base, OP_ALLOCA).ptr && is_used_only_in(s->ir, base, s->loop));
}

/* A constant method, and a method's other operands, are only read. */
static bool writes_through(Ir *ir, Op op, int at) {
  const Effect *effect = effect_of(ir, op);
  char use = operand_effect(effect, at);
  return is_pointer(operand(op, at)) && effect->kind == EffectInspect &&
         writes_operand(effect, at) &&
         (use != 'o' || (!at && !starts_with(callee_name(ir, op), "_ZNK")));
}

/* The step that throws it is the last. */
static bool is_exception(const Ir *ir, Value address) {
  Op op = definition(base_of(ir, address));
  return op.ptr && calls_function(ir, op, "__cxa_allocate_exception");
}

static const char *repeated_obstacle(const Steps *s, Op op) {
  Ir *ir = s->ir;
  for (int i = 0;
       effect_of(ir, op) && !is_own_runtime(callee_name(ir, op)) && i < operand_count(op); i++)
    if (writes_through(ir, op, i) && !is_step_object(s, stream_of(ir, operand(op, i))) &&
        !is_exception(ir, operand(op, i)) &&
        (operand_effect(effect_of(ir, op), i) == 'o' || object_bytes(ir, operand(op, i)) < 0))
      return "writes an object that outlives the step";
  return NULL;
}

static const char *logged_obstacle(const Steps *s, Op op, bool has_string_streams) {
  Ir *ir = s->ir;
  const Effect *effect = effect_of(ir, op);
  bool is_stream = effect && effect->replay == ReplayStream;
  bool logs =
      (is_used(op) && !(is_stream && is_pointer(result(op, 0)))) || (effect && effect->written);
  if (logs && map_get(&s->in_team, enclosing_function(ir, op).ptr))
    return "gives a result inside a parallel region";
  if (is_stream && has_string_streams && object_bytes(ir, stream_of(ir, operand(op, 0))) < 0)
    return "prints to a stream that may be a string";
  for (int i = 0; !effect && i < operand_count(op); i++)
    if (is_step_variable(s, operand(op, i)))
      return "has no IR, and may write a variable of the step";
  return !effect && reads_foreign_memory(s) ? "has no IR, and may write what the step reads" : NULL;
}

static const char *structure_obstacle(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  if (kind == OP_STEPS || kind == OP_CHECKPOINTED)
    return "a loop inside it is checkpointed";
  if ((kind == OP_RULE_CALL && !keeps_launch(ir, op)) || kind == OP_REVERSE_ONLY_CALL ||
      kind == OP_UNDO)
    return "a step has a custom rule";
  if (ir->inner && uses_device(ir, op))
    return "in an inner request, a step uses a device";
  return kind == OP_PARALLEL && has_attr(op, "nested") ? "a step has nested parallel regions"
                                                       : NULL;
}

Obstacle find_effect_obstacle(const Steps *s) {
  Ir *ir = s->ir;
  bool has_string_streams = false;
  EACH (op, s->ops)
    has_string_streams |= makes_string_stream(ir, op);
  EACH (op, s->ops) {
    if (structure_obstacle(ir, op))
      return (Obstacle){op, structure_obstacle(ir, op)};
    Replay replay = replay_of(ir, op);
    const char *text = replay == ReplayNever   ? "cannot be repeated"
                       : replay == ReplayAgain ? repeated_obstacle(s, op)
                                               : logged_obstacle(s, op, has_string_streams);
    if (text)
      return (Obstacle){
          op, format(ir->arena, "'%s' %s",
                     *callee_name(ir, op) ? display_name(ir, callee_of(ir, op)) : "a call", text)};
  }
  return (Obstacle){0};
}

static void build_log(const Builder *b, Value address, Value bytes) {
  build_external_call(b, "__adlir_replay", (Type){0}, VALUES(address, bytes));
}

/* The result may be the first operand, whose address differs from run to run. */
static Value build_result(const Builder *b, Op op, Value given) {
  Ir *ir = b->ir;
  const Effect *effect = effect_of(ir, op);
  if (effect && effect->replay == ReplayStream && is_pointer(given))
    return operand(op, 0);
  Builder top = builder_at_entry(ir, op);
  Value variable = build_variable(&top, type_of(given));
  set_mark(build_store(b, given, variable), MARK_UNSEEN);
  build_log(b, variable, build_size(b, stored_size(ir, type_of(given))));
  Value logged = build_load(b, type_of(given), variable);
  bool is_operand = effect && operand_effect(effect, 0) == 'W';
  return is_operand ? build_select(b, build_is_null(b, logged), logged, operand(op, 0)) : logged;
}

/* Of a file stream, inlined code reads the members. */
static void log_written(const Steps *s, const Builder *before, const Builder *after, Op op,
                        int at) {
  Ir *ir = s->ir;
  const Effect *effect = effect_of(ir, op);
  Value address = operand(op, at), bytes;
  if (effect->written) {
    bytes = effect->written > 0 ? build_size(before, effect->written)
                                : build_resize(before, operand(op, 1), ir->i64, false);
    bytes = build_select(before, build_is_null(before, address), build_size(before, 0), bytes);
    build_touch(before, address, bytes);
    build_log(after, address, bytes);
  } else if (effect->replay == ReplayOnce && object_bytes(ir, address) > 0 &&
             is_step_object(s, address)) {
    build_log(after, base_of(ir, address), build_size(after, object_bytes(ir, address)));
  }
}

static void run_once(const Steps *s, Op op) {
  Ir *ir = s->ir;
  Builder b = builder_before(ir, op), after = builder_before(ir, mlirOperationGetNextInBlock(op));
  for (int i = 0; effect_of(ir, op) && i < operand_count(op); i++)
    if (writes_through(ir, op, i))
      log_written(s, &b, &after, op, i);
  Value again = result(build_external_call(&b, "__adlir_is_replay", ir->i32, NO_VALUES), 0);
  Arm first = begin_arm(&b), skipped = begin_arm(&b);
  if (is_used(op))
    first.yields = skipped.yields = VALUES(build_null(&b, type_of(result(op, 0))));
  Op branch = build_if(&b, build_is_null(&b, again), first, skipped);
  if (is_used(op))
    mlirValueReplaceAllUsesOfWith(result(op, 0), build_result(&after, op, result(branch, 0)));
  mlirOperationMoveBefore(op, terminator(first.builder.block));
  if (result_count(branch))
    mlirOperationSetOperand(terminator(first.builder.block), 0, result(op, 0));
}

static void touch_written(const Steps *s, Op op) {
  Ir *ir = s->ir;
  Builder b = builder_before(ir, op);
  for (int i = 0;
       effect_of(ir, op) && !is_own_runtime(callee_name(ir, op)) && i < operand_count(op); i++)
    if (writes_through(ir, op, i) && object_bytes(ir, operand(op, i)) > 0 &&
        !is_step_variable(s, operand(op, i)))
      build_touch(&b, base_of(ir, operand(op, i)),
                  build_size(&b, object_bytes(ir, operand(op, i))));
}

/* Which stream an insertion has is known only while the insertions before it are as they were. */
void log_effects(const Steps *s, Map *done) {
  Ops once = {0};
  EACH (op, s->ops) {
    if (!map_add(s->ir->arena, done, op.ptr))
      continue;
    if (replay_of(s->ir, op) == ReplayAgain)
      touch_written(s, op);
    else
      PUSH(s->ir->arena, once, op);
  }
  EACH (op, once)
    run_once(s, op);
}
