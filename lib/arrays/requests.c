/* Replaces a request by a call of its derivative, a function of the request's operands. */
#include "arrays/arrays.h"
#include "arrays/derivative.h"
#include "arrays/lower.h"
#include "ir/calls.h"
#include "ir/report.h"
#include "ir/tables.h"

/* A rule's transpose may ask for another, but not without end. */
enum { MOST_ROUNDS = 16 };

static bool has_activity(const Derivative *d, int at, const char *activity) {
  return same_text(text_of(d->ir, mlirArrayAttrGetElement(attr_of(d->request, "activity"), at)),
                   activity);
}

typedef struct {
  Values active, outs, seeds;
} Parameters;

static Parameters take_parameters(Derivative *d) {
  Ir *ir = d->ir;
  Block body = function_body(d->function);
  Parameters p = {0};
  EACH_OF (parameter, block_arguments(ir, body)) {
    if (!has_activity(d, parameter_at, "const"))
      PUSH(ir->arena, p.active, parameter);
    if (has_activity(d, parameter_at, "out"))
      PUSH(ir->arena, p.outs, parameter);
    if (has_activity(d, parameter_at, "dup"))
      set_tangent(d, parameter,
                  mlirBlockInsertArgument(body, mlirBlockArgumentGetArgNumber(parameter) + 1,
                                          type_of(parameter), location_of(d->request)));
  }
  EACH_OF (seed, values_from(operands(ir, d->request), (int)mlirBlockGetNumArguments(body)))
    PUSH(ir->arena, p.seeds, mlirBlockAddArgument(body, type_of(seed), location_of(d->request)));
  return p;
}

static void check_extents(Derivative *d, Value array, Value partner, const char *what) {
  Builder b = builder_after_value(d->ir, array);
  b.location = location_of(d->request);
  for (int axis = 0; is_array(array) && axis < rank_of(array); axis++)
    if (mlirShapedTypeIsDynamicDim(type_of(array), axis))
      make_assertion(
          &b, make_compare(&b, EQ, extent_along(&b, array, axis), extent_along(&b, partner, axis)),
          format(d->ir->arena, "%s has other extents than its value", what));
}

static Value ones_like(const Builder *b, Value value) {
  Value one = make_number(b, element_of(value), 1);
  return is_tensor(value) ? fill_array(b, new_array_like(b, true, value), one) : one;
}

static void append_reverse_sweep(Derivative *d, Op exit, Parameters p) {
  Ir *ir = d->ir;
  Builder end = builder_before(ir, exit);
  Sweep s = {d, builder_in_new_block(&end)};
  EACH_OF (returned, operands(ir, exit)) {
    if (p.seeds.count)
      check_extents(d, returned, p.seeds.items[returned_at], "a seed");
    if (varies(d, returned))
      add_adjoint(&s, returned,
                  p.seeds.count ? p.seeds.items[returned_at] : ones_like(&s.b, returned));
  }
  Ops forward = nested_ops(ir, d->function);
  Ops frees = {0};
  EACH (op, forward)
    if (is_named(op, "memref.dealloc"))
      PUSH(ir->arena, frees, op);
  reverse_block(&s, function_body(d->function));
  EACH (out, p.outs)
    add_operand(ir, exit, full_adjoint(&s, out));
  move_ops(&end, mlirBlockGetFirstOperation(s.b.block), (Op){0});
  mlirBlockDestroy(s.b.block);
  EACH (op, frees)
    if (map_get(&d->freed, memory_of(d, operand(op, 0))))
      mlirOperationDestroy(op);
}

static bool has_output(const Derivative *d, Op exit, Parameters p) {
  EACH (parameter, p.active)
    if (is_memref(parameter) &&
        is_overwritten(d, mlirBlockGetFirstOperation(function_body(d->function)), parameter))
      return true;
  return float_values(d->ir, operands(d->ir, exit)).count;
}

/* A derivative may read a tensor later than the function does, after its memref has changed. */
static void copy_changing_views(Derivative *d) {
  EACH_OF (op, nested_ops(d->ir, d->function)) {
    if (!is_named(op, "bufferization.to_tensor") || !is_overwritten(d, op, operand(op, 0)))
      continue;
    Value copy = snapshot_view(d->ir, op);
    if (varies(d, result(op, 0)))
      mark_varied(d, copy);
  }
}

static bool is_plain_result(Value value) {
  Type element = is_tensor(value) ? element_of(value) : type_of(value);
  return mlirTypeIsAFloat(element) || mlirTypeIsAInteger(element) || mlirTypeIsAIndex(element);
}

static void derive(Derivative *d) {
  Ir *ir = d->ir;
  Parameters p = take_parameters(d);
  Op exit = terminator(function_body(d->function));
  Builder b = builder_at_start(ir, function_body(d->function), location_of(exit));
  make_index(&b, 0); /* Every write comes after this. */
  find_activity(d, p.active);
  EACH_OF (returned, operands(ir, exit))
    if (!d->reverse && !is_plain_result(returned))
      meet_obstacle(d, exit);
  if (!p.active.count || !has_output(d, exit, p))
    meet_obstacle(d, d->request);
  if (d->obstacle.ptr)
    return;
  EACH (parameter, p.active)
    if (map_get(&d->tangents, parameter.ptr))
      check_extents(d, parameter, mapped(&d->tangents, parameter), "a tangent or a shadow");
  copy_changing_views(d);
  add_tangents(d, function_body(d->function));
  b = builder_before(ir, exit);
  if (d->reverse)
    append_reverse_sweep(d, exit, p);
  else
    EACH_OF (returned, operands(ir, exit))
      add_operand(ir, exit, tangent_of(d, &b, returned));
}

static Op renamed(Ir *ir, Op function, Op model, const char *suffix) {
  Op named = begin_function(ir, model, suffix);
  mlirRegionTakeBody(mlirOperationGetRegion(named, 0), mlirOperationGetRegion(function, 0));
  mlirSymbolTableErase(ir->symbols, function);
  update_function_type(ir, named);
  return named;
}

/* What only those need is then not computed. Gives the request's other results. */
static Values drop_unused_results(const Derivative *d) {
  Op exit = terminator(function_body(d->function));
  Values used = {0}, returned = {0};
  EACH_OF (value, results(d->ir, d->request))
    if (mlirValueGetFirstUse(value).ptr) {
      PUSH(d->ir->arena, used, value);
      PUSH(d->ir->arena, returned, operand(exit, value_at));
    }
  mlirOperationSetOperands(exit, returned.count, returned.items);
  return used;
}

static bool differentiate(Ir *ir, Op request, Map *made) {
  Op callee = referenced_symbol(ir, request);
  Derivative d = {ir, request, prepare_function(ir, callee), kind_of(ir, request) == OP_GRADIENT,
                  .discards = mlirBlockCreate(0, NULL, NULL)};
  if (!ir->failed)
    derive(&d);
  if (d.obstacle.ptr && is_foreign(d.obstacle) && uses_tensors(ir, d.obstacle) &&
      !has_attr(d.obstacle, MARK_FORWARD) && !has_attr(d.obstacle, MARK_BODY))
    report(ir, d.obstacle,
           "'%s' has no derivative rule; give it an " MARK_FORWARD " [ad-no-derivative]",
           op_name(d.obstacle));
  else if (d.obstacle.ptr)
    remark(ir, d.obstacle, "this '%s' has '%s' differentiated as loops, not as arrays",
           op_name(d.obstacle), display_name(ir, callee));
  mlirBlockDestroy(d.discards);
  if (d.obstacle.ptr || ir->failed) {
    mlirSymbolTableErase(ir->symbols, d.function);
    return false;
  }
  Values used = drop_unused_results(&d);
  Op derivative = renamed(ir, d.function, callee, d.reverse ? "gradient" : "tangent");
  map_add(ir->arena, made, symbol_name(ir, derivative));
  spell_partials(ir, derivative);
  run_passes_on(ir, derivative, "canonicalize");
  Builder b = builder_before(ir, request);
  Op call = build_call(&b, OP_FUNCTION_CALL, derivative, types_of(ir, used), operands(ir, request));
  EACH (value, used)
    mlirValueReplaceAllUsesOfWith(value, result(call, value_at));
  mlirOperationDestroy(request);
  return true;
}

static bool works_on_arrays(Ir *ir, Op request) {
  Op callee = referenced_symbol(ir, request);
  if (!can_prepare(ir, callee) || request_width(request) > 1)
    return false;
  EACH_OF (function, functions_under(ir, request, NULL)) {
    if (holds_tensors(ir, function))
      return true;
    EACH_OF (op, nested_ops(ir, function))
      if (is_among(op, "linalg.*") || has_attr(op, MARK_FORWARD))
        return true;
  }
  return has_seeds(ir, request);
}

/* An inner request comes first, or is an obstacle if it stays. */
static bool waits(Ir *ir, Op request, const Map *tried) {
  EACH_OF (function, functions_under(ir, request, NULL))
    EACH_OF (inner, requests_in(ir, function))
      if (!map_get(tried, inner.ptr))
        return true;
  return false;
}

static bool differentiate_round(Ir *ir, Map *tried, Map *made) {
  Ops ready = {0};
  EACH_OF (function, module_functions(ir))
    EACH_OF (request, requests_in(ir, function))
      if (!map_get(tried, request.ptr) && !waits(ir, request, tried))
        PUSH(ir->arena, ready, request);
  EACH (request, ready) {
    bool chosen = works_on_arrays(ir, request);
    if (chosen)
      load_dialects(ir);
    if (!chosen || ir->failed || !differentiate(ir, request, made))
      map_add(ir->arena, tried, request.ptr);
  }
  return ready.count;
}

void differentiate_arrays(Ir *ir) {
  check_rules(ir);
  if (ir->failed || !is_handwritten(ir))
    return;
  Map tried = {0}, made = {0};
  for (int round = 0; round < MOST_ROUNDS && differentiate_round(ir, &tried, &made);)
    round++;
  if (ir->failed || requests_in(ir, ir->module).count)
    return;
  expand_parts(ir);
  EACH (entry, made.entries)
    spell_partials(ir, find_symbol(ir, entry.key));
}
