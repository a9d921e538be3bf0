#include "ir/calls.h"

#include "ir/motion.h"

bool is_piece(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  return kind == OP_FUSED || kind == OP_REPLAYED || kind == OP_CHECKPOINTED || kind == OP_STEPS;
}

bool is_closure(const Ir *ir, Op op) { return kind_of(ir, op) == OP_PARALLEL || is_piece(ir, op); }

bool is_callable(const Ir *ir, Op op) { return is_function(ir, op) || is_closure(ir, op); }

bool is_linear_call(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  return kind == OP_PARALLEL ? has_attr(op, "linear") : kind == OP_LINEAR_CALL || is_piece(ir, op);
}

Op callee_of(const Ir *ir, Op op) {
  return is_closure(ir, op) ? op : has_attr(op, "callee") ? referenced_symbol(ir, op) : (Op){0};
}

Ops own_ops(const Ir *ir, Op root) {
  Ops ops = {0};
  collect_ops(ir, root, is_closure, &ops);
  return ops;
}

static bool are_same(Values a, Values b) {
  EACH (value, a)
    if (value_at >= b.count || !SAME(value, b.items[value_at]))
      return false;
  return a.count == b.count;
}

/* A team looks through to a call, and a piece also to a team. */
static Op forwarded_call(const Ir *ir, Op op) {
  Block body = is_closure(ir, op) ? function_body(op) : (Block){0};
  Op call = body.ptr ? mlirBlockGetFirstOperation(body) : (Op){0};
  bool forwards = call.ptr && SAME(mlirOperationGetNextInBlock(call), terminator(body)) &&
                  is_linear_call(ir, call) && !is_piece(ir, call) &&
                  kind_of(ir, call) != kind_of(ir, op) &&
                  are_same(operands(ir, call), block_arguments(ir, body)) &&
                  are_same(results(ir, call), operands(ir, terminator(body)));
  return forwards ? call : (Op){0};
}

Op code_run_by(const Ir *ir, Op op) {
  Op inner = forwarded_call(ir, op);
  return inner.ptr ? code_run_by(ir, inner) : callee_of(ir, op);
}

Op team_run_by(const Ir *ir, Op op) {
  return IS_NULL(op) || kind_of(ir, op) == OP_PARALLEL ? op
                                                       : team_run_by(ir, forwarded_call(ir, op));
}

static void walk_function(CallWalk *walk, Op function);

static void walk_call(CallWalk *walk, Op op) {
  const Ir *ir = walk->ir;
  Op callee = walk->follows && !walk->follows(ir, op) ? (Op){0} : callee_of(ir, op);
  if (IS_NULL(callee))
    return;
  walk_function(walk, callee);
  for (int i = 1; kind_of(ir, op) == OP_CUSTOM && i < CALLEE_ROLES; i++)
    if (has_attr(op, callee_roles[i]))
      walk_function(walk, find_symbol(ir, text_attr(ir, op, callee_roles[i])));
}

void walk_inside(CallWalk *walk, Op root) {
  EACH_OF (op, own_ops(walk->ir, root))
    walk_call(walk, op);
}

static void walk_function(CallWalk *walk, Op function) {
  enum { UNSEEN, OPEN, DONE };
  int *state = RECORD(walk->ir->arena, &walk->seen, function.ptr, int);
  walk->recursive |= *state == OPEN;
  if (*state != UNSEEN || IS_NULL(function_body(function)))
    return;
  *state = OPEN;
  walk_inside(walk, function);
  *state = DONE;
  PUSH(walk->ir->arena, walk->functions, function);
}

void walk_calls(CallWalk *walk, Op root) {
  bool calls = !mlirOperationGetNumRegions(root);
  (is_callable(walk->ir, root) ? walk_function : calls ? walk_call : walk_inside)(walk, root);
}

Ops functions_under(const Ir *ir, Op root, bool (*follows)(const Ir *, Op)) {
  CallWalk walk = {ir, follows};
  walk_calls(&walk, root);
  return walk.functions;
}

bool reaches_kind(const Ir *ir, Op root, bool (*follows)(const Ir *, Op), OpKind kind) {
  EACH_OF (function, functions_under(ir, root, follows))
    if (holds_kind(ir, function, kind))
      return true;
  return false;
}

Map taped_functions(const Ir *ir) {
  CallWalk walk = {ir, is_linear_call};
  EACH_OF (op, nested_ops(ir, ir->module))
    if (kind_of(ir, op) == OP_PULLBACK || kind_of(ir, op) == OP_FORWARD_CALL)
      walk_calls(&walk, callee_of(ir, op));
  return walk.seen;
}

void add_callers(const Ir *ir, Ops calls, Map *functions) {
  for (bool grew = true; grew;) {
    grew = false;
    EACH_REVERSED (call, calls)
      if (map_get(functions, callee_of(ir, call).ptr))
        grew |= map_add(ir->arena, functions, enclosing_function(ir, call).ptr);
  }
}

bool calls_function(const Ir *ir, Op op, const char *name) {
  return kind_of(ir, op) == OP_CALL && has_attr(op, "callee") &&
         same_text(text_attr(ir, op, "callee"), name);
}

bool is_device_call(const Ir *ir, Op op) {
  return op.ptr && kind_of(ir, op) == OP_CALL && has_attr(op, "callee") &&
         starts_with(text_attr(ir, op, "callee"), "__adlir_device_");
}
bool is_for_devices(const Ir *ir, Op op) {
  return is_device_call(ir, op) || calls_function(ir, op, "ad_alloc") ||
         calls_function(ir, op, "ad_free");
}

bool uses_device(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_LAUNCH || is_device_call(ir, op);
}

bool keeps_launch(const Ir *ir, Op op) {
  EACH_OF (launch, kind_of(ir, op) == OP_RULE_CALL
                       ? nested_ops_of_kind(ir, callee_of(ir, op), OP_LAUNCH)
                       : (Ops){0})
    if (result_count(launch))
      return true;
  return false;
}
