#include "ir/tables.h"

#include "ir/symbols.h"
#include "ir/vectors.h"
#include <math.h>

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static const Rule rules[] = {
#include "rules.inc"
};

static const Effect effects[] = {
#include "effects.inc"
};

const Rule *rule_at(int index) { return &rules[index]; }

bool is_flat(const Rule *rule, int at) {
  const Term *partial = rule->partials[at];
  return partial && partial->kind == TERM_NUMBER && partial->number == 0;
}

bool calls_libm(const Rule *rule) {
  return rule && *rule->libm && !rule->cheap && !rule->body && !same_text(rule->libm, "sqrt");
}

bool is_sloped_rule(const Rule *rule) { return same_text(rule->libm, "adlir_sloped"); }

static void add_spelling(Ir *ir, const char *pattern, const char *name, const Rule *rule) {
  if (*name)
    map_put(ir->arena, &ir->rules, intern(ir, text_ref(format(ir->arena, pattern, name))), rule);
}

static void index_rules(Ir *ir) {
  static const char *const on_host[] = {"%s", "%sf", "%sl", "__%s_finite", "__%sf_finite"};
  for (const Rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
    add_spelling(ir, "%s", rule->op, rule);
    add_spelling(ir, "%s", rule->source, rule);
    add_spelling(ir, "ad.apply %s", rule->libm, rule);
    add_spelling(ir, "llvm.%s.f32", rule->intrinsic, rule);
    add_spelling(ir, "llvm.%s.f64", rule->intrinsic, rule);
    add_spelling(ir, "llvm.%s.f80", rule->intrinsic, rule);
    add_spelling(ir, "__nv_%s", rule->libm, rule);
    add_spelling(ir, "__nv_%sf", rule->libm, rule);
    for (int i = 0; i < COUNT_OF(on_host) && !rule->device_only; i++)
      add_spelling(ir, on_host[i], rule->libm, rule);
  }
}

const Rule *rule_spelled(Ir *ir, const char *spelling) {
  if (!ir->rules.entries.count)
    index_rules(ir);
  return map_get(&ir->rules, intern(ir, text_ref(spelling)));
}

bool is_libm_rule(const char *name) {
  for (const Rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
    const char *rest =
        *rule->libm && starts_with(name, rule->libm) ? name + strlen(rule->libm) : "?";
    if (!rule->device_only && (!*rest || same_text(rest, "f") || same_text(rest, "l")))
      return true;
  }
  return false;
}

const Rule *rule_of(Ir *ir, Op op) {
  return result_count(op) == 1 && is_float(result(op, 0)) ? lanewise_rule(ir, op) : NULL;
}

const Rule *lanewise_rule(Ir *ir, Op op) {
  if (result_count(op) != 1 || !holds_floats(result(op, 0)))
    return NULL;
  bool applied = kind_of(ir, op) == OP_APPLY;
  const Rule *rule = rule_spelled(
      ir, applied ? format(ir->arena, "ad.apply %s", text_attr(ir, op, "primitive")) : op_name(op));
  return rule && rule->arity == operand_count(op) ? rule : NULL;
}

const char *fastmath_of(const Ir *ir, Op op) {
  Attr flags = attr_of(op, has_attr(op, "fastmath") ? "fastmath" : "fastmathFlags");
  const char *list = flags.ptr ? strchr(print_attr(ir, flags), '<') : NULL;
  if (!list || starts_with(list, "<none"))
    return NULL;
  return arena_string(ir->arena, list + 1, strlen(list) - 2);
}

Value build_primitive(const Builder *b, const Rule *rule, Values inputs, const char *fastmath) {
  Ir *ir = b->ir;
  bool in_llvm = starts_with(rule->op, "llvm.");
  Named detail = {in_llvm ? "fastmathFlags" : "fastmath"};
  if (!*rule->op)
    detail = (Named){"primitive", string_attr(ir, rule->libm)};
  else if (fastmath)
    detail.value =
        parse_attr(ir, format(ir->arena, "#%s.fastmath<%s>", in_llvm ? "llvm" : "arith", fastmath));
  Op op = build_named(b, *rule->op ? rule->op : kind_name(OP_APPLY),
                      TYPES(type_of(inputs.items[0])), inputs, ATTRS(detail), (Blocks){0});
  return result(op, 0);
}

bool is_system_function(const char *name) {
  static const char *const prefixes[] = {"_ZNS",  "_ZNKS", "_ZSt",     "__cxa_",
                                         "__nv_", "llvm.", "_FortranA"};
  for (int i = 0; i < COUNT_OF(prefixes); i++)
    if (starts_with(name, prefixes[i]))
      return true;
  return bridge_is_library_function(name);
}

const Effect *effect_named(const char *name) {
  const char *suffix = strstr(name, CATCHER_SUFFIX);
  if (suffix) {
    char *stem = strndup(name, (size_t)(suffix - name));
    const Effect *effect = effect_named(stem);
    free(stem);
    return effect;
  }
  for (int i = 0; i < COUNT_OF(effects); i++)
    if (fnmatch(effects[i].name, name, 0) == 0)
      return &effects[i];
  return NULL;
}

const Effect *effect_of(Ir *ir, Op op) {
  const char *name = has_attr(op, "intrin") ? text_attr(ir, op, "intrin") : op_name(op);
  if (kind_of(ir, op) == OP_CALL) {
    Op callee = referenced_symbol(ir, op);
    if (IS_NULL(callee) || function_body(callee).ptr)
      return NULL;
    name = has_attr(callee, MARK_PRINTS) ? "sprintf" : symbol_name(ir, callee);
  }
  static const Effect none = {0};
  if (!map_get(&ir->effects, name))
    map_put(ir->arena, &ir->effects, name, effect_named(name) ? effect_named(name) : &none);
  const Effect *effect = map_get(&ir->effects, name);
  return effect->name ? effect : NULL;
}

char operand_effect(const Effect *effect, int at) {
  size_t last = strlen(effect->operands) - 1;
  return effect->operands[(size_t)at < last ? (size_t)at : last];
}

bool writes_operand(const Effect *effect, int at) {
  return strchr("wWo", operand_effect(effect, at));
}
bool may_return_operand(const Effect *effect, int at) {
  return strchr("iWo", operand_effect(effect, at));
}

bool finds_existing(const Effect *effect) { return effect->operands[0] == 'e'; }
