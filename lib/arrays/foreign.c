/* Ops of other people's dialects, on their way to import.
 *
 * An op of scalars with an ad.forward becomes a function that has a rule of partials, as AD_RULE
 * would give it. One that nothing lowers is set aside in a function that import takes as opaque, so
 * the check finds whether a derivative reaches it. */
#include "arrays/lower.h"

#include "arrays/derivative.h"
#include "bridge/arrays.h"
#include "ir/forms.h"
#include "ir/report.h"

#include <string.h>

static Type function_type(const Ir *ir, Values inputs, Values more, Values outputs) {
  Types taken = types_of(ir, inputs), given = types_of(ir, outputs);
  APPEND(ir->arena, taken, types_of(ir, more));
  return mlirFunctionTypeGet(ir->context, taken.count, taken.items, given.count, given.items);
}

Type rule_type(const Ir *ir, Op op, const char *mark) {
  Values inputs = operands(ir, op), outputs = results(ir, op);
  Values from = float_values(ir, inputs), to = float_values(ir, outputs);
  return same_text(mark, MARK_BODY)      ? function_type(ir, inputs, NO_VALUES, outputs)
         : same_text(mark, MARK_FORWARD) ? function_type(ir, inputs, from, to)
                                         : function_type(ir, inputs, to, from);
}

static void check_rule(Ir *ir, Op op, const char *mark) {
  Op rule = find_symbol(ir, text_attr(ir, op, mark));
  Type wanted = rule_type(ir, op, mark);
  if (IS_NULL(rule) || kind_of(ir, rule) != OP_FUNCTION ||
      !SAME(mlirTypeAttrGetValue(attr_of(rule, "function_type")), wanted))
    report(ir, op, "the %s of this '%s' must be a func.func of type %s [ad-bad-rule]", mark,
           op_name(op), print_type(ir, wanted));
  if (mlirOperationGetNumRegions(op) && captured_values(ir, op).count)
    report(ir, op, "this '%s' has a rule, so its regions can use no outer value [ad-bad-rule]",
           op_name(op));
  if (same_text(mark, MARK_BACKWARD) && !has_attr(op, MARK_FORWARD))
    report(ir, op, "this '%s' needs an " MARK_FORWARD " beside its %s [ad-bad-rule]", op_name(op),
           mark);
}

void check_rules(Ir *ir) {
  EACH_OF (function, module_functions(ir))
    EACH_OF (op, nested_ops(ir, function))
      EACH_OF (mark, LIST(Strings, const char *, MARK_BODY, MARK_FORWARD, MARK_BACKWARD))
        if (has_attr(op, mark))
          check_rule(ir, op, mark);
}

/* What the op computes, without its rules. */
static Values build_primal(const Builder *b, Op op, Values inputs) {
  Ir *ir = b->ir;
  if (has_attr(op, MARK_BODY))
    return results(ir,
                   build_call(b, OP_FUNCTION_CALL, find_symbol(ir, text_attr(ir, op, MARK_BODY)),
                              types_of(ir, results(ir, op)), inputs));
  Op copy = clone_with_operands(b, op, inputs);
  take_mark(copy, MARK_FORWARD);
  take_mark(copy, MARK_BACKWARD);
  return results(ir, copy);
}

/* An llvm.func that is being built, and its arguments as the values that they stand for. */
typedef struct {
  Op function;
  Builder b;
  Values arguments;
} Outline;

static Outline begin_outline(const Builder *outer, const char *name, Types types, Type returned) {
  Ir *ir = outer->ir;
  Types lowered = {0};
  EACH (type, types)
    PUSH(ir->arena, lowered, bridge_lowered_type(type));
  Outline o = {define_function(outer, name, returned, lowered)};
  o.b = builder_at_end(ir, function_body(o.function), outer->location);
  EACH_OF (argument, block_arguments(ir, o.b.block))
    PUSH(ir->arena, o.arguments, make_cast(&o.b, argument, types.items[argument_at]));
  return o;
}

static Value call_outline(const Builder *b, Op function, Type returned, Values inputs) {
  Values lowered = {0};
  EACH (input, inputs)
    PUSH(b->ir->arena, lowered, make_cast(b, input, bridge_lowered_type(type_of(input))));
  Op call = build_external_call(b, symbol_name(b->ir, function), returned, lowered);
  return returned.ptr ? result(call, 0) : NO_VALUE;
}

typedef struct {
  Ir *ir;
  Ops registrations;
  Map carriers; /* Type -> its function. */
} Expander;

/* `rule` has all of its body but the return. */
static void register_partials(Expander *e, Op function, Outline rule, Values partials) {
  Ir *ir = e->ir;
  Value place = POP(rule.arguments);
  EACH (partial, partials)
    build_store(&rule.b, converted(&rule.b, partial, ir->f64),
                build_offset(&rule.b, place, (int64_t)sizeof(double) * partial_at));
  Type returned = type_of(operand(terminator(function_body(function)), 0));
  build_effect(&rule.b, OP_LLVM_RETURN,
               VALUES(call_outline(&rule.b, function, returned, rule.arguments)));
  Builder b = builder_in_new_block(&rule.b);
  Values pair = VALUES(build_address(&b, function), build_address(&b, rule.function));
  PUSH(ir->arena, e->registrations,
       define_list(&b, "adlir__enzyme_register_partials", pair, false));
}

static Outline begin_rule(const Builder *b, const char *name, Types types, Type returned) {
  types.capacity = 0;
  PUSH(b->ir->arena, types, b->ir->pointer);
  return begin_outline(b, format(b->ir->arena, "%s.partials", name), types, returned);
}

/* Float result `at` of the op, which is number `number` among those. */
static Value build_ruled(Expander *e, const Builder *b, Op op, int at, int number) {
  Ir *ir = e->ir;
  Types types = types_of(ir, operands(ir, op));
  Type returned = type_of(result(op, at));
  Outline value = begin_outline(b, plain_name(ir, op_name(op)), types, returned);
  build_effect(&value.b, OP_LLVM_RETURN,
               VALUES(build_primal(&value.b, op, value.arguments).items[at]));
  Outline rule = begin_rule(b, plain_name(ir, op_name(op)), types, returned);
  Values floats = float_values(ir, operands(ir, op)), partials = {0};
  for (int by = 0; by < floats.count; by++) {
    Values inputs = {rule.arguments.items, types.count, 0};
    EACH (input, floats)
      PUSH(ir->arena, inputs, make_number(&rule.b, type_of(input), input_at == by));
    Op call =
        build_call(&rule.b, OP_FUNCTION_CALL, find_symbol(ir, text_attr(ir, op, MARK_FORWARD)),
                   types_of(ir, float_values(ir, results(ir, op))), inputs);
    PUSH(ir->arena, partials, result(call, number));
  }
  register_partials(e, value.function, rule, partials);
  return call_outline(b, value.function, returned, operands(ir, op));
}

/* Its first argument, with the derivative of its second. A higher order is refused. */
static Op carrier(Expander *e, const Builder *b, Type type) {
  Ir *ir = e->ir;
  Op *known = RECORD(ir->arena, &e->carriers, type.ptr, Op);
  if (known->ptr)
    return *known;
  Outline value = begin_outline(b, "adlir_carry", TYPES(type, type), type);
  build_effect(&value.b, OP_LLVM_RETURN, VALUES(value.arguments.items[0]));
  Outline rule = begin_rule(b, "adlir_carry", TYPES(type, type), type);
  Value wide = converted(&rule.b, rule.arguments.items[1], ir->f64);
  Op one = build_external_call(&rule.b, "adlir_array_rule", ir->f64, VALUES(wide));
  set_note_of(ir, referenced_symbol(ir, one), NOTE_OPAQUE,
              "stands for the rule of an op on tensors, and has one order below the array level");
  register_partials(e, value.function, rule, VALUES(make_number(&rule.b, type, 0), result(one, 0)));
  return *known = value.function;
}

/* With no `function`, it detaches the one input. */
static Value for_each_element(const Builder *b, Op function, Values inputs) {
  Value first = inputs.items[0];
  if (!is_tensor(first))
    return function.ptr ? call_outline(b, function, type_of(first), inputs)
                        : build_detached(b, first);
  Generic g = begin_generic(b, rank_of(first));
  Values elements = {0};
  EACH (input, inputs)
    PUSH(b->ir->arena, elements, add_input(&g, input, identity_map(b->ir, g.loops)));
  add_output(&g, new_array_like(b, true, first), identity_map(b->ir, g.loops));
  return result(end_generic(&g, VALUES(for_each_element(&g.body, function, elements))), 0);
}

static Values detached(const Builder *b, Values values) {
  Values copies = {0};
  EACH (value, values)
    PUSH(b->ir->arena, copies,
         has_floats(value) ? for_each_element(b, (Op){0}, VALUES(value)) : value);
  return copies;
}

/* The forward rule is linear, so with the operands as its tangents it has the op's derivative. Its
 * own ops run by their bodies, or it could call itself without end. */
static Values build_carried(Expander *e, const Builder *b, Op op) {
  Ir *ir = e->ir;
  Values inputs = detached(b, operands(ir, op)), outputs = build_primal(b, op, inputs);
  APPEND(ir->arena, inputs, float_values(ir, operands(ir, op)));
  Op rule = find_symbol(ir, text_attr(ir, op, MARK_FORWARD));
  rule = can_prepare(ir, rule) ? prepare_function(ir, rule) : rule;
  EACH_OF (inner, nested_ops(ir, rule)) {
    Builder here = builder_before(ir, inner);
    if (has_attr(inner, MARK_FORWARD))
      replace_op(inner, build_primal(&here, inner, operands(ir, inner)));
  }
  Op call = build_call(b, OP_FUNCTION_CALL, rule, types_of(ir, float_values(ir, outputs)), inputs);
  int next = 0;
  EACH (output, outputs)
    if (has_floats(output))
      outputs.items[output_at] = for_each_element(b, carrier(e, b, element_of(output)),
                                                  VALUES(output, result(call, next++)));
  return outputs;
}

static Values build_with_rule(Expander *e, const Builder *b, Op op) {
  Ir *ir = e->ir;
  Values all = operands(ir, op), outputs = {0};
  APPEND(ir->arena, all, results(ir, op));
  bool scalars = true;
  EACH (value, all) {
    Type element = is_tensor(value) ? element_of(value) : type_of(value);
    if (!mlirTypeIsAFloat(element) && !mlirTypeIsAInteger(element) && !mlirTypeIsAIndex(element))
      report(ir, op, "a rule serves numbers and tensors of them, not %s [ad-bad-rule]",
             print_type(ir, type_of(value)));
    scalars &= !is_tensor(value);
  }
  if (ir->failed || !scalars)
    return ir->failed ? NO_VALUES : build_carried(e, b, op);
  int floats = 0;
  EACH_OF (output, results(ir, op))
    PUSH(ir->arena, outputs,
         is_float(output) ? build_ruled(e, b, op, output_at, floats++)
                          : build_primal(b, op, detached(b, operands(ir, op))).items[output_at]);
  return outputs;
}

void expand_foreign_ops(Ir *ir, bool with_rules) {
  Expander e = {ir};
  Ops ops = nested_ops(ir, ir->module);
  EACH_REVERSED (op, ops) {
    bool ruled = with_rules && has_attr(op, MARK_FORWARD);
    if (!ruled && !has_attr(op, MARK_BODY) && !has_attr(op, MARK_FORWARD))
      continue;
    Builder b = builder_before(ir, op);
    Values outputs = ruled ? build_with_rule(&e, &b, op) : build_primal(&b, op, operands(ir, op));
    if (ir->failed)
      return;
    replace_op(op, outputs);
  }
  Builder b = builder_at_end(ir, mlirBlockCreate(0, NULL, NULL), location_of(ir->module));
  Values addresses = {0};
  EACH (global, e.registrations)
    PUSH(ir->arena, addresses, build_address(&b, global));
  if (addresses.count)
    define_list(&b, "llvm.compiler.used", addresses, true);
  else
    mlirBlockDestroy(b.block);
}

static bool can_lower(Values values) {
  EACH (value, values)
    if (IS_NULL(bridge_lowered_type(type_of(value))))
      return false;
  return true;
}

/* The results come back through variables. Gives the function, which leaves a declaration. */
static Op outline_op(Ir *ir, Op op, Values inputs) {
  Builder b = builder_before(ir, op), entry = builder_at_entry(ir, op);
  Values arguments = inputs, outputs = {0};
  arguments.capacity = 0;
  EACH_OF (output, results(ir, op))
    PUSH(ir->arena, arguments, build_variable(&entry, bridge_lowered_type(type_of(output))));
  Outline o = begin_outline(&b, plain_name(ir, op_name(op)), types_of(ir, arguments), (Type){0});
  Map values = {0};
  map_values(ir, &values, inputs, o.arguments);
  EACH_OF (output, results(ir, clone_op(&o.b, op, &values)))
    build_store(&o.b, make_cast(&o.b, output, bridge_lowered_type(type_of(output))),
                o.arguments.items[inputs.count + output_at]);
  build_effect(&o.b, OP_LLVM_RETURN, NO_VALUES);
  call_outline(&b, o.function, (Type){0}, arguments);
  EACH_OF (output, results(ir, op)) {
    Value place = arguments.items[inputs.count + output_at];
    PUSH(ir->arena, outputs,
         make_cast(&b, build_load(&b, bridge_lowered_type(type_of(output)), place),
                   type_of(output)));
  }
  Op whole = mlirOperationClone(o.function);
  const char *name = symbol_name(ir, whole);
  set_attr(whole, "sym_name", string_attr(ir, format(ir->arena, "%s" SET_ASIDE, name)));

  Types parameters = types_of(ir, block_arguments(ir, o.b.block));
  mlirSymbolTableErase(ir->symbols, o.function);
  set_note_of(ir, declare_external(&b, name, (Type){0}, parameters), NOTE_OPAQUE,
              format(ir->arena, "is the op '%s' and has no " MARK_FORWARD, op_name(op)));
  replace_op(op, outputs);
  return whole;
}

static bool is_leaf(const Ir *ir, Op op) { return is_foreign(op) && !is_function(ir, op); }

void outline_foreign_ops(Ir *ir, Ops *set_aside) {
  Ops ops = {0};
  EACH_OF (function, module_functions(ir))
    collect_ops(ir, function, is_leaf, &ops);
  EACH (op, ops) {
    if (!is_foreign(op) || SAME(op, terminator(mlirOperationGetBlock(op))))
      continue;
    Values inputs = operands(ir, op);
    APPEND(ir->arena, inputs, captured_values(ir, op));
    if (can_lower(inputs) && can_lower(results(ir, op)))
      PUSH(ir->arena, *set_aside, outline_op(ir, op, inputs));
  }
}

void restore_foreign_ops(Ir *ir) {
  EACH_OF (function, module_functions(ir)) {
    const char *name = symbol_name(ir, function);
    if (!ends_with(name, SET_ASIDE))
      continue;
    name = arena_string(ir->arena, name, strlen(name) - strlen(SET_ASIDE));
    if (find_symbol(ir, name).ptr)
      mlirSymbolTableErase(ir->symbols, find_symbol(ir, name));
    set_attr(function, "sym_name", string_attr(ir, name));
    reread_symbols(ir);
  }
}
