/* Gives each observed variable a stack slot, which its observers write and both sweeps share. LLVM
 * keeps track of it from there as it does for any variable. */
#include "debug/keeper.h"

static bool is_same(const Variable *v, Observer observer) {
  return v->observer.variable == observer.variable && v->observer.kind == observer.kind &&
         (observer.kind != SEE_TAPE ||
          (v->observer.offset == observer.offset && v->observer.order == observer.order &&
           SAME(v->observer.element, observer.element)));
}

static Variable *new_variable(const Keeper *k, LLVMValueRef call, Observer observer,
                              int namesakes) {
  Variable *v = NEW(k->d->arena, Variable);
  *v = (Variable){observer, call, .name = observer.name, .bytes = sizeof(void *)};
  if (observer.variable != NO_VARIABLE)
    v->node = k->d->origins->variables.items[observer.variable].node;
  if (namesakes && site_of(k, call)->lineage.origin < 0 && observer.kind != SEE_VALUE)
    v->name = format(k->d->arena, "%s_%d", v->name, namesakes + 1);
  if (observer.kind != SEE_VALUE)
    return v;
  v->bytes = v->node ? bridge_debug_bytes(bridge_debug_node(v->node).type) : 0;
  /* A value of the listing may be only a member of the variable that it is named after. */
  if (observed_value(call) && site_of(k, call)->lineage.origin < 0 &&
      v->bytes != value_bytes(k, observed_value(call))) {
    v->node = NULL;
    v->bytes = value_bytes(k, observed_value(call));
  }
  return v;
}

static void collect(Keeper *k, LLVMValueRef call, Observer observer) {
  Arena *arena = k->d->arena;
  Variables *namesakes = RECORD(arena, &k->named, observer.name, Variables);
  Variable *v = NULL;
  EACH (known, *namesakes)
    v = is_same(known, observer) ? known : v;
  if (!v) {
    v = new_variable(k, call, observer, namesakes->count);
    PUSH(arena, *namesakes, v);
  }
  int64_t lanes = vector_lanes(observer, observed_value(call));
  lanes = lanes ? lanes : observer.lane + 1;
  v->lanes = lanes > v->lanes ? lanes : v->lanes;
  v->gets_lost |= observer.kind == SEE_VALUE && !observed_value(call);
  map_put(arena, &k->of_call, call, v);
  /* In an inlined function, gdb does not find the variable that holds a length. */
  if (locates_array(observer) && observer.kind != SEE_ADDRESS)
    add_attribute(k->s->function, "noinline", 0);
  if (v->node && !observer.order)
    map_put(arena, &k->of_node, v->node, v);
}

static void assign(Keeper *k, Variable *v, LLVMValueRef call) {
  const Site *site = site_of(k, call);
  LLVMValueRef value = observed_value(call);
  Metadata variable = declared_variable(k, v, site);
  if (!value && v->observer.kind == SEE_ADDRESS)
    value = LLVMConstNull(LLVMTypeOf(v->slot));
  if (value)
    store_lanes(k, v, *site->observer, value);
  if (v->length)
    store_in_slot(k->builder, LLVMGetOperand(call, 1), v->length, true);
  if (v->gets_lost && !k->d->options.optimized)
    LLVMDIBuilderInsertDbgValueRecordBefore(
        k->d->builder, value ? v->slot : LLVMGetPoison(LLVMTypeOf(v->slot)), variable,
        slot_expression(k, 1), location_in(k->s, variable_scope(k, v, site), 0), call);
}

static LlvmValues collect_calls(Keeper *k) {
  LlvmValues instructions = instructions_of(k->d->arena, k->s->function), calls = {0};
  EACH (one, instructions) {
    const Site *site = site_of(k, one);
    if (!site || !site->observer || !is_call(one))
      continue;
    PUSH(k->d->arena, calls, one);
    if (site->observer->kind != SEE_LINE &&
        (site->observer->variable != NO_VARIABLE || observed_value(one)))
      collect(k, one, *site->observer);
  }
  return calls;
}

/* A store that nothing reads gives a line some code to stop at. */
static void add_stop(Keeper *k) {
  LLVMValueRef zero = LLVMConstNull(LLVMInt8TypeInContext(k->d->context));
  k->unread = k->unread ? k->unread : new_slot(k, LLVMTypeOf(zero));
  store_in_slot(k->builder, zero, k->unread, false);
}

/* Where the sweep changes within a line, the head of the function comes in between. The line table
 * would otherwise show one statement, and a breakpoint miss the second sweep. */
static void separate_sweeps(Keeper *k) {
  LlvmValues instructions = instructions_of(k->d->arena, k->s->function);
  const Site *previous = NULL;
  EACH (one, instructions) {
    const Site *site = site_of(k, one);
    if (!site || LLVMIsAPHINode(one) || !locate(k->s, site))
      continue;
    if (previous && previous->line == site->line &&
        previous->lineage.reversals != site->lineage.reversals) {
      Frame *frame = own_frame(k->s, site->lineage.reversals);
      LLVMPositionBuilderBefore(k->builder, one);
      LLVMSetCurrentDebugLocation2(k->builder,
                                   location_in(k->s, (Scope){frame->top, frame}, k->s->site.line));
      add_stop(k);
    }
    previous = site;
  }
}

static void replace_calls(Keeper *k, LlvmValues calls) {
  EACH (call, calls) {
    Variable *v = map_get(&k->of_call, call);
    LLVMPositionBuilderBefore(k->builder, call);
    LLVMSetCurrentDebugLocation2(k->builder, LLVMInstructionGetDebugLoc(call));
    if (v && v->bytes)
      assign(k, v, call);
    else if (site_of(k, call)->observer->kind == SEE_LINE)
      add_stop(k);
  }
}

void describe_variables(Subject *s) {
  Describer *d = s->d;
  Keeper k = {s, d, LLVMCreateBuilderInContext(d->context), LLVMCreateBuilderInContext(d->context)};
  LLVMPositionBuilderBefore(k.top, LLVMGetFirstInstruction(LLVMGetFirstBasicBlock(s->function)));
  LLVMSetCurrentDebugLocation2(k.top, prologue_location(s));
  k.start = new_slot(&k, LLVMInt8TypeInContext(d->context));
  LLVMPositionBuilderBefore(k.top, k.start);
  LlvmValues calls = collect_calls(&k);
  if (!d->options.optimized)
    separate_sweeps(&k);
  replace_calls(&k, calls);
  if (!d->options.listing)
    declare_sweeps(&k);
  PUSH(d->arena, calls, k.start);
  EACH (call, calls) {
    map_put(d->arena, &d->sites, call, NULL);
    LLVMInstructionEraseFromParent(call);
  }
  LLVMDisposeBuilder(k.top);
  LLVMDisposeBuilder(k.builder);
}
