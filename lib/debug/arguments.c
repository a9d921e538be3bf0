/* Names the arguments of functions that have none of the user's parameters: those that were cut out
 * of others, glue, and all in a module that came as MLIR. */
#include "bridge/debug.h"
#include "debug/debug_info.h"
#include "ir/symbols.h"

static bool shows_parameter(const Ir *ir, const Origins *origins, Op op) {
  Observer observer = observer_of(ir, op);
  if (observer.variable < 0 || observer.variable >= origins->variables.count ||
      !has_lineage(location_of(op)))
    return observer.kind == SEE_VALUE && operand_count(op) && IS_NULL(definition(operand(op, 0)));
  SourceVariable variable = origins->variables.items[observer.variable];
  return !variable.inlined_at && bridge_debug_node(variable.node).argument;
}

static bool lacks_parameters(const Ir *ir, const Origins *origins, Op function) {
  EACH_OF (observer, nested_ops_of_kind(ir, function, OP_OBSERVE))
    if (shows_parameter(ir, origins, observer))
      return false;
  return true;
}

/* The arrays and parameters of a function stay in sight in both sweeps of a piece of it. */
static bool pass_on(const Builder *where, const Origins *origins, Value given, Value argument) {
  Ir *ir = where->ir;
  Ops found = {0};
  EACH_USE (use, given) {
    Op op = mlirOpOperandGetOwner(use);
    Lineage lineage = lineage_of(location_of(op));
    if (kind_of(ir, op) == OP_OBSERVE && lineage.origin >= 0 && !lineage.reversals &&
        (observer_of(ir, op).kind == SEE_ADDRESS || shows_parameter(ir, origins, op)))
      PUSH(ir->arena, found, op);
  }
  EACH (op, found)
    for (int reverse = 0; reverse < 2; reverse++) {
      Builder b = *where;
      b.location = reverse ? reversed_location(ir, location_of(op)) : location_of(op);
      build_observer(&b, observer_of(ir, op), VALUES(argument));
    }
  return found.count;
}

static void name_arguments(Ir *ir, const Origins *origins, Op function, Op call) {
  Builder b = builder_at_start(ir, function_body(function), mlirLocationUnknownGet(ir->context));
  Values arguments = block_arguments(ir, b.block);
  bool named = false;
  EACH (argument, arguments)
    if (call.ptr && operand_count(call) == arguments.count)
      named |= pass_on(&b, origins, operand(call, argument_at), argument);
  if (named && !lacks_parameters(ir, origins, function))
    return;
  /* A thunk ignores the markers among a request's arguments. */
  EACH (argument, arguments)
    if (mlirValueGetFirstUse(argument).ptr || !function_note(ir, function, NOTE_THUNK))
      build_observer(&b, new_observer(SEE_VALUE, format(ir->arena, "arg%d", argument_at)),
                     VALUES(argument));
}

static const char *stem_of(const Ir *ir, Op function) {
  return intern(ir, text_ref(display_name(ir, function)));
}

void observe_arguments(Ir *ir, const Origins *origins) {
  Map only_call = {0}; /* Null for a function with several, or one from another's code. */
  Ops calls = nested_ops_of_kind(ir, ir->module, OP_CALL), functions = module_functions(ir);
  EACH (call, calls) {
    Op callee = referenced_symbol(ir, call), caller = enclosing_function(ir, call);
    if (IS_NULL(callee) || IS_NULL(caller) || IS_NULL(function_body(callee)))
      continue;
    bool first = !map_get(&only_call, callee.ptr);
    *RECORD(ir->arena, &only_call, callee.ptr, Op) =
        first && stem_of(ir, callee) == stem_of(ir, caller) ? call : (Op){0};
  }
  EACH (function, functions)
    if (lacks_parameters(ir, origins, function))
      name_arguments(ir, origins, function, *RECORD(ir->arena, &only_call, function.ptr, Op));
}
