/* Gives the ops that a user has rules for the functions which those rules build. */
#include "adlir/compiler.h"
#include "arrays/lower.h"
#include "ir/report.h"

/* A rule may use its op with ever new attributes. Those this deep get only a body. */
enum { DEEPEST = 6 };

typedef struct {
  Ir *ir;
  const AdOpRule *rules;
  size_t count;
  Map built; /* What tells ops apart, with a mark -> the function's symbol. */
} Registrar;

static const void *key_of(const Ir *ir, Op op, const char *mark) {
  const char *text = format(ir->arena, "%s %s %s", op_name(op), mark,
                            print_type(ir, rule_type(ir, op, MARK_BODY)));
  EACH_OF (attr, attrs_of(ir, op))
    if (!starts_with(attr.name, "ad."))
      text = format(ir->arena, "%s %s %p", text, attr.name, attr.value.ptr);
  return mlirOperationGetNumRegions(op)
             ? intern(ir, text_ref(format(ir->arena, "%p %s", op.ptr, mark)))
             : intern(ir, text_ref(text));
}

static Op build_rule(Ir *ir, Op op, const char *mark, AdRuleBuilder build, void *data) {
  Type type = rule_type(ir, op, mark);
  Op function = begin_function(ir, outer_function(ir, op), op_name(op));
  Builder b = builder_at_end(ir, function_body(function), location_of(op));
  mlirOperationSetLocation(function, b.location);
  for (int i = 0; i < mlirFunctionTypeGetNumInputs(type); i++)
    add_argument(&b, mlirFunctionTypeGetInput(type, i));
  int count = (int)mlirFunctionTypeGetNumResults(type);
  Values given = {NEW_ARRAY(ir->arena, Value, count), count};
  bool fits = build(op, b.block, given.items, data);
  EACH (value, given)
    fits = fits && value.ptr && SAME(type_of(value), mlirFunctionTypeGetResult(type, value_at));
  if (fits) {
    finish_function(&b, function, given);
    return function;
  }
  report(ir, op, "the %s of this '%s' has failed, or is not of type %s [ad-bad-rule]", mark,
         op_name(op), print_type(ir, type));
  mlirSymbolTableErase(ir->symbols, function);
  return (Op){0};
}

static void register_in(Registrar *r, Op function, int depth);

static void attach(Registrar *r, Op op, const char *mark, AdRuleBuilder build, void *data,
                   int depth) {
  Ir *ir = r->ir;
  if (!build || ir->failed || has_attr(op, mark))
    return;
  Attr *symbol = RECORD(ir->arena, &r->built, key_of(ir, op, mark), Attr);
  Op function = symbol->ptr ? (Op){0} : build_rule(ir, op, mark, build, data);
  if (function.ptr) {
    *symbol = symbol_attr(ir, symbol_name(ir, function));
    register_in(r, function, depth + 1);
  }
  if (symbol->ptr)
    set_attr(op, mark, *symbol);
}

static void register_in(Registrar *r, Op function, int depth) {
  EACH_OF (op, nested_ops(r->ir, function))
    for (const AdOpRule *rule = r->rules; rule < r->rules + r->count; rule++) {
      if (!is_named(op, rule->op))
        continue;
      attach(r, op, MARK_BODY, depth < 2 * DEEPEST ? rule->body : NULL, rule->data, depth);
      attach(r, op, MARK_FORWARD, depth < DEEPEST ? rule->forward : NULL, rule->data, depth);
      attach(r, op, MARK_BACKWARD, depth < DEEPEST ? rule->backward : NULL, rule->data, depth);
    }
}

static bool register_rules(Op module, const AdOpRule *rules, size_t count) {
  Arena arena = {0};
  Ir ir = ir_open(&arena, module);
  Registrar r = {&ir, rules, count};
  EACH_OF (function, module_functions(&ir))
    register_in(&r, function, 0);
  EACH_OF (inner, inner_modules(&ir))
    ir.failed = ir.failed || !register_rules(inner, rules, count);
  ir_close(&ir);
  arena_free(&arena);
  return !ir.failed;
}

bool ad_register_rules(MlirModule module, const AdOpRule *rules, size_t count) {
  EACH_OF (name, LIST(Strings, const char *, "ad", "func", "arith", "math"))
    mlirContextGetOrLoadDialect(mlirModuleGetContext(module), text_ref(name));
  return register_rules(mlirModuleGetOperation(module), rules, count);
}

bool ad_has_derivative(MlirValue value) { return has_floats(value); }
