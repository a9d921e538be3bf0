/* Declares a variable, with its type, in the scope that it has in each sweep. */
#include "debug/keeper.h"

#include <string.h>

enum { OPERATION_DEREFERENCE = 6, ORDER_LIMIT = 16 };

Metadata slot_expression(const Keeper *k, int dereferences) {
  uint64_t operations[] = {OPERATION_DEREFERENCE};
  return LLVMDIBuilderCreateExpression(k->d->builder, operations, (size_t)dereferences);
}

static void declare_slot(const Keeper *k, LLVMValueRef slot, Metadata variable, Scope scope,
                         bool indirect) {
  LLVMDIBuilderInsertDeclareRecordBefore(k->d->builder, slot, variable,
                                         slot_expression(k, indirect), location_in(k->s, scope, 0),
                                         k->start);
}

static Metadata declare_artificial(const Keeper *k, Scope scope, const char *name, Metadata type,
                                   LLVMValueRef slot) {
  Metadata variable =
      LLVMDIBuilderCreateAutoVariable(k->d->builder, scope.scope, name, strlen(name), k->s->file, 0,
                                      type, true, LLVMDIFlagArtificial, 0);
  declare_slot(k, slot, variable, scope, false);
  return variable;
}

static Scope whole_function(const Keeper *k) {
  return (Scope){k->s->subprogram, own_frame(k->s, 0)};
}

/* The function's own parameters, and the globals that it uses, belong to no sweep. */
Scope variable_scope(const Keeper *k, const Variable *v, const Site *site) {
  if (!v->node || site->lineage.origin < 0 ||
      LLVMGetMetadataKind(v->node) != LLVMDILocalVariableMetadataKind)
    return whole_function(k);
  BridgeNode node = bridge_debug_node(v->node);
  Scope scope =
      scope_in(k->s, node.scope, k->d->origins->variables.items[v->observer.variable].inlined_at,
               site->lineage.reversals);
  return node.argument && !scope.frame->inlined_at ? whole_function(k) : scope;
}

/* A derivative follows its parameter. 0 for a local variable. */
static unsigned argument_number(const Keeper *k, const Variable *v) {
  LLVMValueRef value = observed_value(v->call);
  if (v->node && site_of(k, v->call)->lineage.origin >= 0) {
    unsigned argument = bridge_debug_node(v->node).argument;
    bool fits = argument && argument < UINT16_MAX / ORDER_LIMIT && v->observer.order < ORDER_LIMIT;
    return fits ? (argument - 1) * ORDER_LIMIT + (unsigned)v->observer.order + 1 : 0;
  }
  for (unsigned i = 0; v->observer.kind == SEE_VALUE && i < LLVMCountParams(k->s->function); i++)
    if (LLVMGetParam(k->s->function, i) == value && !site_of(k, v->call)->file)
      return i + 1;
  return 0;
}

typedef struct {
  Keeper *k;
  const Site *site;
} Place;

static Metadata length_variable(void *data, Metadata node) {
  const Place *place = data;
  Variable *length = map_get(&place->k->of_node, node);
  return length ? declared_variable(place->k, length, place->site) : NULL;
}

static Metadata tape_type(const Keeper *k, const Variable *v, Scope scope) {
  Metadata length =
      declare_artificial(k, scope, format(k->d->arena, "%s_count", v->name),
                         describe_type(k->d, LLVMTypeOf(build_word(k, 0))), v->length);
  Metadata element = describe_type(k->d, LLVMTypeOf(LLVMGetOperand(v->call, 2)));
  return bridge_counted_array(v->observer.order ? pointer_to(k->d, element) : element, length,
                              v->observer.offset);
}

/* The lanes of something in memory lie apart, so the variable is an array of their addresses. */
static Metadata variable_type(Keeper *k, const Variable *v, const Site *site, Scope scope) {
  if (v->observer.kind == SEE_TAPE)
    return tape_type(k, v, scope);
  Metadata type = v->node ? bridge_replace_lengths(bridge_debug_node(v->node).type, length_variable,
                                                   &(Place){k, site})
                          : describe_value_type(k->d, observed_value(v->call));
  if (!v->lanes)
    return type;
  return array_of(k->d, v->observer.kind == SEE_ADDRESS ? pointer_to(k->d, type) : type, v->bytes,
                  v->lanes);
}

Metadata declared_variable(Keeper *k, Variable *v, const Site *site) {
  Scope scope = variable_scope(k, v, site);
  Metadata variable = map_get(&v->declared, scope.scope);
  if (variable)
    return variable;
  if (!v->slot)
    allocate_slot(k, v);
  BridgeNode node = v->node ? bridge_debug_node(v->node) : (BridgeNode){.file = k->s->file};
  Metadata type = variable_type(k, v, site, scope);
  LLVMDIFlags flags = node.artificial ? LLVMDIFlagArtificial : LLVMDIFlagZero;
  unsigned argument = argument_number(k, v);
  variable = argument ? LLVMDIBuilderCreateParameterVariable(k->d->builder, scope.scope, v->name,
                                                             strlen(v->name), argument, node.file,
                                                             node.line, type, true, flags)
                      : LLVMDIBuilderCreateAutoVariable(k->d->builder, scope.scope, v->name,
                                                        strlen(v->name), node.file, node.line, type,
                                                        true, flags, 0);
  map_put(k->d->arena, &v->declared, scope.scope, variable);
  if (!v->gets_lost || k->d->options.optimized)
    declare_slot(k, v->slot, variable, scope, v->observer.kind != SEE_VALUE && !v->lanes);
  return variable;
}

/* It also keeps LLVM from leaving out the scope of a sweep that has no other variable. */
void declare_sweeps(const Keeper *k) {
  LLVMTypeRef type = LLVMInt32TypeInContext(k->d->context);
  LLVMValueRef slots[2] = {0};
  EACH (frame, k->s->all_frames) {
    bool reverse = frame->reversals;
    if (!frame->top || (frame->inlined_at && k->d->options.optimized))
      continue;
    if (!slots[reverse])
      store_in_slot(k->top, LLVMConstInt(type, reverse, false), slots[reverse] = new_slot(k, type),
                    false);
    declare_artificial(k, (Scope){frame->top, frame}, "ad_sweep", sweep_type(k->d), slots[reverse]);
  }
}
