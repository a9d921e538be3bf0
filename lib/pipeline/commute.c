/* Turns the tangent of a gradient into the gradient of a tangent. The reverse sweep is then the
 * outermost, and so gets lanes, fusing, tiled products and the undo log.
 *
 * With x' the tangent of x and a the adjoint, the gradient of <a, f'(x) x'> + <a', f(x)> by x' is
 * what the gradient adds to a, and that by x is what its tangent adds to a'. So the gradient is
 * first replaced by a plain call of f, on pointers that may be x or a. The tangent of that call is
 * then asked for its gradient, with each shadow crossed over. */
#include "pipeline/passes.h"

#include "analysis/activity/activity.h"
#include "check/check.h"
#include "ir/motion.h"
#include "ir/observers.h"
#include "ir/report.h"
#include "raise/raise.h"

typedef struct {
  Ir *ir;
  Op tangent, gradient;
  Ints pairs; /* The arguments of f that have shadows. */
} Commuter;

/* The program's own code, without derivatives in memory that was there before it. */
static bool is_self_contained(const Program *p) {
  EACH (step, p->steps)
    if (step.role > ROLE_UNWIND || step.role == ROLE_ATOMIC || is_closure(p->ir, step.op) ||
        kind_of(p->ir, step.op) == OP_ANNOTATION || step.role == ROLE_NO_RULE)
      return false;
  EACH (global, p->globals)
    if (has_shadow(p, global_cell(p, global)))
      return false;
  return !p->mirrored && !p->tagged;
}

static bool is_plain_request(Op request) {
  return request_width(request) == 1 && !has_attr(request, "split") &&
         !has_attr(request, "sparsity") && !has_attr(request, MARK_MUTED);
}

/* Its loops are worth it, and only arrays of numbers have shadows. */
static bool find_pairs(Commuter *c) {
  Ir *ir = c->ir;
  Op root = callee_of(ir, c->gradient);
  Program *p = kind_of(ir, root) == OP_FUNCTION ? analyze_request(ir, c->gradient) : NULL;
  if (!p || !is_self_contained(p) || !reaches_kind(ir, root, NULL, OP_FOR) ||
      (result_count(c->gradient) && !is_float(result(c->gradient, 0))))
    return false;
  EACH_OF (parameter, block_arguments(ir, function_body(root))) {
    if (activity_of(p, parameter_at) == ACTIVITY_CONST)
      continue;
    if (!is_pointer(parameter) || (node_kinds(cell_of(p, parameter).node) & HOLDS_POINTER))
      return false;
    PUSH(ir->arena, c->pairs, parameter_at);
  }
  return c->pairs.count;
}

/* Makes a copy of the tangent, whose code calls f in the gradient's place. */
static Op build_stand_in(const Commuter *c) {
  Ir *ir = c->ir;
  Op outer = callee_of(ir, c->tangent), copy = copy_function(ir, outer, false);
  Op gradient = requests_in(ir, copy).items[0];
  Builder b = builder_before(ir, gradient);
  Value first = build_value(&b, OP_FREEZE, ir->i1, VALUES(build_integer(&b, ir->i1, 1)));
  set_mark(definition(first), MARK_CROSSED);
  Values inputs = {0};
  for (int at = 0, pair = 0; at < operand_count(gradient); at++) {
    bool paired = pair < c->pairs.count && c->pairs.items[pair] == inputs.count;
    Value input = paired ? build_select(&b, first, operand(gradient, at), operand(gradient, at + 1))
                         : operand(gradient, at);
    PUSH(ir->arena, inputs, input);
    at += paired, pair += paired;
  }
  replace_call(ir, gradient, callee_of(ir, gradient), inputs);
  b = builder_before(ir, c->tangent);
  Op stand_in = clone_op(&b, c->tangent, &(Map){0});
  set_attr(stand_in, "callee", symbol_attr(ir, symbol_name(ir, copy)));
  set_mark(stand_in, "derived"); /* It has no output until the gradient is back. */
  specialize_some(ir, LIST(Ops, Op, stand_in));
  return stand_in;
}

static Op find_crossed_call(const Ir *ir, Op function) {
  EACH_OF (op, nested_ops_of_kind(ir, function, OP_FREEZE))
    if (has_attr(op, MARK_CROSSED)) {
      Op select = mlirOpOperandGetOwner(mlirValueGetFirstUse(result(op, 0)));
      return mlirOpOperandGetOwner(mlirValueGetFirstUse(result(select, 0)));
    }
  return (Op){0};
}

static bool is_one_number(Ir *ir, Value address) {
  Op variable = defined_by(ir, address, OP_ALLOCA);
  int64_t count;
  return variable.ptr && mlirTypeIsAFloat(element_type(variable)) &&
         constant_integer(ir, operand(variable, 0), &count) && count == 1;
}

/* Every number that has an adjoint must have a tangent too, and so must that adjoint. */
static bool has_all_tangents(const Commuter *c, Op stand_in) {
  Ir *ir = c->ir;
  Program *p = analyze_request(ir, stand_in);
  Op call = p ? find_crossed_call(ir, p->root) : (Op){0};
  if (IS_NULL(call) || !is_self_contained(p) ||
      (result_count(call) && !is_varied(p, result(call, 0))))
    return false;
  EACH (at, c->pairs) {
    Op select = definition(operand(call, at));
    Cell cell = cell_of(p, operand(call, at));
    if (origin_of(p, operand(call, at)) != ORIGIN_SHADOWED || !holds_varied(p, cell) ||
        !carries_shadow(p, block_arguments(ir, function_body(callee_of(ir, call))).items[at]) ||
        (node_kinds(cell.node) & HOLDS_POINTER) ||
        !(has_flag(cell, NODE_DUPLICATED) ||
          (is_one_number(ir, operand(select, 1)) && is_one_number(ir, operand(select, 2)))))
      return false;
  }
  return true;
}

/* Gives the tangent of f's result, which gets the seed, and leaves the result at `place`. */
static Op build_seeded(Ir *ir, Op call, Value place) {
  Op callee = callee_of(ir, call), function = begin_function(ir, callee, "seeded");
  Builder b = builder_at_end(ir, function_body(function), location_of(call));
  Values inputs = {0};
  EACH_OF (input, operands(ir, call))
    PUSH(ir->arena, inputs, add_argument(&b, type_of(input)));
  Values given = results(ir, clone_with_operands(&b, call, inputs));
  if (place.ptr)
    build_store(&b, build_value(&b, OP_DETACH, type_of(given.items[0]), VALUES(given.items[0])),
                add_argument(&b, ir->pointer));
  finish_function(&b, function, values_from(given, 1));
  inline_call(ir, definition(given.items[0]));
  return function;
}

/* The selects of the primal's pointers come first, and then those of their shadows. */
static Op request_gradient(const Commuter *c, Op call, const char *needs, bool existing) {
  Ir *ir = c->ir;
  Builder b = builder_before(ir, call), top = builder_at_entry(ir, call);
  Ops selects = {0};
  EACH_OF (input, operands(ir, call))
    if (defined_by(ir, input, OP_SELECT).ptr && definition(operand(definition(input), 0)).ptr &&
        has_attr(definition(operand(definition(input), 0)), MARK_CROSSED))
      PUSH(ir->arena, selects, definition(input));
  bool keeps = result_count(call) && mlirValueGetFirstUse(result(call, 0)).ptr;
  Value place = keeps ? build_variable(&top, type_of(result(call, 0))) : NO_VALUE;
  Values all = operands(ir, call), inputs = {0};
  APPEND(ir->arena, all, keeps ? VALUES(place) : NO_VALUES);
  const char *activity = "", *wanted = "";
  int seen = 0;
  EACH (input, all) {
    bool paired = seen < selects.count && SAME(input, result(selects.items[seen], 0));
    Op crossed =
        selects.items[seen < c->pairs.count ? seen + c->pairs.count : seen % c->pairs.count];
    APPEND(ir->arena, inputs,
           paired ? VALUES(operand(definition(input), 1), operand(crossed, 2)) : VALUES(input));
    activity =
        format(ir->arena, "%s%s\"%s\"", activity, input_at ? ", " : "", paired ? "dup" : "const");
    wanted = format(ir->arena, "%s%c", wanted,
                    paired && needs ? needs[c->pairs.items[seen % c->pairs.count]] : '1');
    seen += paired;
  }
  Op callee = result_count(call) ? build_seeded(ir, call, place) : callee_of(ir, call);
  Op gradient = build_op(&b, OP_GRADIENT, types_of(ir, values_from(results(ir, call), 1)), inputs,
                         ATTRS({"callee", symbol_attr(ir, symbol_name(ir, callee))},
                               {"activity", parse_attr(ir, format(ir->arena, "[%s]", activity))},
                               {"needs", string_attr(ir, wanted)},
                               {"existing", existing ? mlirUnitAttrGet(ir->context) : (Attr){0}}));
  if (keeps)
    mlirValueReplaceAllUsesOfWith(result(call, 0), build_load(&b, type_of(result(call, 0)), place));
  if (result_count(call))
    mlirValueReplaceAllUsesOfWith(result(call, 1), result(gradient, 0));
  mlirOperationDestroy(call);
  take_mark(definition(operand(selects.items[0], 0)), MARK_CROSSED);
  return gradient;
}

static void commute(Commuter *c) {
  Ir *ir = c->ir;
  const char *needs = text_attr(ir, c->gradient, "needs");
  bool existing = has_attr(c->gradient, "existing");
  Op stand_in = build_stand_in(c);
  if (!has_all_tangents(c, stand_in)) {
    mlirOperationDestroy(stand_in);
    erase_unused_functions(ir);
    return;
  }
  check_request(ir, c->gradient);
  remark(ir, c->gradient, "its tangent is computed as the gradient of a tangent");
  replace_op(c->tangent, results(ir, stand_in));
  finish_as_inner(ir, LIST(Ops, Op, stand_in));
  EACH_OF (function, ir->failed ? (Ops){0} : module_functions(ir)) {
    Op call = find_crossed_call(ir, function);
    if (call.ptr) {
      specialize_some(ir, LIST(Ops, Op, request_gradient(c, call, needs, existing)));
      return;
    }
  }
}

/* The tangent is outermost, and its function does little but ask for one gradient. */
static bool find_candidate(Commuter *c, Map *tried) {
  Ir *ir = c->ir;
  Map inner = {0};
  EACH_OF (function, requested_functions(ir))
    EACH_OF (request, requests_in(ir, function))
      map_add(ir->arena, &inner, request.ptr);
  EACH_OF (tangent, nested_ops_of_kind(ir, ir->module, OP_TANGENT)) {
    if (map_get(&inner, tangent.ptr) || !map_add(ir->arena, tried, tangent.ptr))
      continue;
    Ops inside = inner_requests(ir, tangent);
    *c = (Commuter){ir, tangent, inside.count == 1 ? inside.items[0] : (Op){0}};
    if (c->gradient.ptr && kind_of(ir, c->gradient) == OP_GRADIENT && is_plain_request(tangent) &&
        is_plain_request(c->gradient) && SAME(parent_op(c->gradient), callee_of(ir, tangent)) &&
        IS_NULL(mlirBlockGetNextInRegion(function_body(callee_of(ir, tangent)))) && find_pairs(c))
      return true;
  }
  return false;
}

/* What a debugger or a profile shows is the order that the user wrote. */
void commute_requests(Ir *ir) {
  if (ir->device || debug_level(ir) >= DEBUG_ARRAYS || has_attr(ir->module, MARK_TRAP) ||
      has_attr(ir->module, MARK_LISTING) || has_attr(ir->module, MARK_PROFILE))
    return;
  Commuter c = {ir};
  for (Map tried = {0}; !ir->failed && find_candidate(&c, &tried);)
    commute(&c);
}
