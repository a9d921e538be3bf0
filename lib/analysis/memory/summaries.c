#include "analysis/memory/summaries.h"

#include "analysis/roles.h"
#include "ir/symbols.h"

enum { FIRST_PARAMETER = 2, LAST_PARAMETER = 63 };

typedef struct {
  Summaries *summaries;
  Ir *ir;
  Map users; /* Value -> the Values that take its sources on. */
  Map sources;
  Values work;
} Tracer;

static Sources parameter_bit(int at) {
  return (Sources)1 << (at < LAST_PARAMETER - FIRST_PARAMETER ? FIRST_PARAMETER + at
                                                              : LAST_PARAMETER);
}

static Sources sources_of(const Map *sources, Value value) {
  const Sources *known = map_get(sources, value.ptr);
  return known ? *known : 0;
}

static void add_sources(Tracer *t, Value value, Sources more) {
  if (!(more & ~sources_of(&t->sources, value)) || is_integer(value) || is_constant(t->ir, value))
    return;
  *RECORD(t->ir->arena, &t->sources, value.ptr, Sources) |= more;
  PUSH(t->ir->arena, t->work, value);
}

static void flow(Tracer *t, Value from, Value to) {
  Values *users = RECORD(t->ir->arena, &t->users, from.ptr, Values);
  PUSH(t->ir->arena, *users, to);
}

/* What is written through either of two pointers into one object is read through both. */
static void pass_on(Tracer *t, Value from, Value to) {
  flow(t, from, to);
  if (is_pointer(from) && is_pointer(to))
    flow(t, to, from);
}

static void take_summary(Tracer *t, Op call, Sources summary, Value target, bool returned) {
  add_sources(t, target, summary & FROM_GLOBALS);
  EACH_OF (argument, operands(t->ir, call))
    if (summary & parameter_bit(argument_at))
      (returned ? pass_on : flow)(t, argument, target);
}

static Context context_of(Ir *ir, const Map *sources, Values arguments, Values outputs) {
  Context context = {0};
  EACH (argument, arguments)
    PUSH(ir->arena, context, sources_of(sources, argument));
  PUSH(ir->arena, context, 0);
  EACH (output, outputs)
    LAST(context) |= sources_of(sources, output);
  return context;
}

/* The context in which a call leaves its arguments and results, in terms of its parameters. That
 * of a function which is still being summarised is empty. */
static Context summary_of(Summaries *summaries, Op function) {
  Ir *ir = summaries->ir;
  bool known = map_get(&summaries->known, function.ptr);
  Context *summary = RECORD(ir->arena, &summaries->known, function.ptr, Context), own = {0};
  if (known)
    return *summary;
  Block body = function_body(function);
  Values parameters = block_arguments(ir, body);
  for (int i = 0; i <= parameters.count; i++)
    PUSH(ir->arena, own, i < parameters.count ? parameter_bit(i) : 0);
  Map sources = trace_sources(summaries, function, own);
  return *summary = context_of(ir, &sources, parameters, operands(ir, terminator(body)));
}

static void connect_call(Tracer *t, Op call, Op callee) {
  Context summary = summary_of(t->summaries, callee);
  if (summary.count != operand_count(call) + 1)
    return;
  EACH_OF (argument, operands(t->ir, call))
    if (is_pointer(argument))
      take_summary(t, call, summary.items[argument_at], argument, false);
  EACH_OF (output, results(t->ir, call))
    take_summary(t, call, LAST(summary), output, true);
}

static void connect(Tracer *t, Op op) {
  Ir *ir = t->ir;
  Role role = role_of(ir, op);
  Op symbol = referenced_symbol(ir, op);
  if (role == ROLE_GLOBAL) {
    add_sources(t, result(op, 0),
                kind_of(ir, symbol) == OP_GLOBAL && !has_attr(symbol, "constant") ? FROM_GLOBALS
                                                                                  : 0);
  } else if (symbol.ptr && is_function(ir, symbol) && function_body(symbol).ptr) {
    connect_call(t, op, symbol);
  } else if (role == ROLE_STORE) {
    pass_on(t, operand(op, 0), operand(op, 1));
  } else if (role == ROLE_COPY) {
    flow(t, operand(op, 1), operand(op, 0));
  } else if (mlirOperationGetNumRegions(op)) {
    EACH_OF (link, links_of(ir, op, role))
      pass_on(t, link.from, link.to);
  } else if (role != ROLE_INERT && result_count(op)) {
    EACH_OF (input, operands(ir, op))
      pass_on(t, input, result(op, 0));
  }
}

Map trace_sources(Summaries *summaries, Op function, Context context) {
  Ir *ir = summaries->ir;
  Tracer t = {summaries, ir};
  Block body = function_body(function);
  EACH_OF (op, nested_ops(ir, function))
    if (!SAME(op, function))
      connect(&t, op);
  EACH_OF (parameter, block_arguments(ir, body))
    add_sources(&t, parameter, parameter_at < context.count ? context.items[parameter_at] : 0);
  EACH_OF (output, operands(ir, terminator(body)))
    add_sources(&t, output, is_pointer(output) ? LAST(context) : 0);
  EACH (value, t.work) {
    const Values *users = map_get(&t.users, value.ptr);
    EACH_OF (user, users ? *users : NO_VALUES)
      add_sources(&t, user, sources_of(&t.sources, value));
  }
  return t.sources;
}

Context context_of_call(Ir *ir, const Map *sources, Op call) {
  return context_of(ir, sources, operands(ir, call), results(ir, call));
}
