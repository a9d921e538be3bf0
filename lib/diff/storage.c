/* Gives each object that needs one a shadow, which starts at zero. In reverse mode memory must
 * outlive the forward sweep: what never leaves the request lives on the tape, and for the rest a
 * free waits until the reverse sweep has ended. */
#include "diff/dynamic_shared.h"
#include "diff/observe.h"
#include "diff/plans.h"

#include <string.h>

/* A larger shadow stays off the stack, which the primal alone may nearly fill. */
enum { STACK_SHADOW_LIMIT = 1 << 15, HEAP_ALIGNMENT = 16 };

static Value call_for_pointer(const Builder *b, const char *name, Values inputs) {
  return result(build_external_call(b, name, b->ir->pointer, inputs), 0);
}

/* Of memory that is new, or a shadow. */
static Op clear_unseen(const Builder *b, Value target, Value bytes) {
  Op clear = build_clear(b, target, bytes);
  set_mark(clear, MARK_UNSEEN);
  return clear;
}

static bool may_checkpoint(const Linearizer *l) { return l->p->reverse && !l->ir->device; }

/* A checkpointed loop takes its blocks from a pool, which needs to know what they are. The tape of
 * an inner request has to end within the step. */
static bool is_pooled(const Linearizer *l, Value block) {
  return may_checkpoint(l) && !strchr(effect_of(l->ir, definition(block))->operands, 't');
}

static void mark_block(Linearizer *l, Value block) {
  Op allocation = definition(primal(l, block));
  set_space_of(l, allocation, block, false);
  if (is_pooled(l, block))
    set_attr(allocation, MARK_BLOCK, string_attr(l->ir, PRIMAL_BLOCK));
}

/* `cleared` is null where the allocator clears it. */
static void set_shadow_block(Linearizer *l, const Builder *b, Value block, Value shadow,
                             Value bytes, Value cleared) {
  Op clear = cleared.ptr ? clear_unseen(b, shadow, cleared) : (Op){0};
  set_shadow(l, block, own_in_lane(l, shadow));
  forget_adjoints(l, b, block, bytes);
  mark_passing(l, definition(shadow), block);
  if (clear.ptr)
    set_mark(clear, MARK_FRESH);
  if (!is_pooled(l, block))
    return;
  Pattern pattern = pattern_at(l->p, cell_of(l->p, block), UNKNOWN_LENGTH);
  set_attr(definition(shadow), MARK_BLOCK,
           string_attr(l->ir, pattern.kinds & HOLDS_POINTER ? pattern.text : ""));
}

/* That of the highest inner request that has a mirror, or 0. */
static int64_t inner_mirror_level(const Program *p) {
  int64_t highest = 0, level;
  EACH (step, p->steps)
    if (calls_function(p->ir, step.op, "__adlir_clear_inner_mirror") &&
        constant_integer(p->ir, operand(step.op, 0), &level) && level > highest)
      highest = level;
  return highest;
}

/* A lookup gives the same throughout one request, so it can be hoisted and repeated. But the halves
 * of split mode have different mirrors, and so have two runs of an inner request. */
Value build_mirror(const Linearizer *l, const Builder *b, Value address) {
  Values inputs = VALUES(address, build_size(b, l->mirror_level), build_size(b, 0));
  Op call = (l->ir->inner || l->p->split ? build_external_call : build_pure_call)(
      b, l->p->uses_devices ? "__adlir_mirror_in_buffers" : "__adlir_mirror_in", l->ir->pointer,
      inputs);
  return own_in_lane(l, result(call, 0));
}

void linearize_inspect(Linearizer *l, const Builder *b, Op op) {
  if (finds_planned(l->ir, op)) {
    linearize_planned(l, b, op);
    return;
  }
  if (divide_again(l, b, op))
    return;
  Values inputs = operands(l->ir, clone_op(b, op, &l->values));
  for (int i = 0; i < inputs.count; i++) {
    char use = operand_effect(effect_of(l->ir, op), i);
    if ((use != 's' && use != 'f') || !may_have_shadow(l, operand(op, i)))
      continue;
    Value shadow = shadow_of(l, operand(op, i));
    inputs.items[i] =
        use == 's' ? shadow
                   : call_for_pointer(b, "__adlir_owned_shadow", VALUES(inputs.items[i], shadow));
    clone_with_operands(b, op, inputs);
  }
  if (!finds_existing(effect_of(l->ir, op)) || !needed_parts(l, result(op, 0)).count)
    return;
  Value bytes = l->p->mirrored ? allocated_bytes(l, b, op) : NO_VALUE;
  if (IS_NULL(bytes)) {
    set_found_shadow(l, b, result(op, 0), NO_VALUE);
    return;
  }
  Value shadow = own_in_lane(l, call_for_pointer(b, "__adlir_mirror_block", VALUES(bytes)));
  clear_unseen(b, shadow, bytes);
  set_shadow(l, result(op, 0), shadow);
  forget_adjoints(l, b, result(op, 0), bytes);
}

/* A pointer that was loaded may lead to it, and one lookup then finds any shadow. */
static bool lies_in_mirror(const Linearizer *l, Op global) {
  return l->p->mirrored && !l->ir->inner && !l->p->split &&
         has_flag(global_cell(l->p, global), NODE_OPEN_GLOBAL);
}

static bool needs_shadow(const Linearizer *l, Op global) {
  return !has_attr(global, "constant") && has_shadow(l->p, global_cell(l->p, global));
}

/* The versions of a kernel's only request never run together, and shared memory is scarce. */
static Op twin_for(const Linearizer *l, Op global) {
  bool is_alone =
      has_attr(l->p->request, MARK_ALONE) && !l->ir->inner && request_width(l->p->request) == 1;
  const char *suffix = is_alone ? "sole_shadow" : "shadow";
  Op known =
      is_alone
          ? find_symbol(l->ir, format(l->ir->arena, "%s.%s", symbol_name(l->ir, global), suffix))
          : (Op){0};
  return known.ptr ? known : create_twin_global(l->ir, global, suffix);
}

void create_twins(Linearizer *l) {
  l->mirror_level = l->ir->inner ? 1 + inner_mirror_level(l->p) : 0;

  EACH (global, l->p->globals)
    if (needs_shadow(l, global) && !lies_in_mirror(l, global) && !is_dynamic_shared(l->ir, global))
      map_put(l->ir->arena, &l->twins, global.ptr, twin_for(l, global).ptr);
}

static bool uses_mirror(const Program *p) {
  EACH (step, p->steps)
    for (int i = 0; takes_route(p, step.op, BY_RULE) && i < operand_count(step.op); i++)
      if (is_pointer(operand(step.op, i)) && lacks_shadow(p, operand(step.op, i)))
        return true;
  return p->mirrored || (p->tagged && p->reverse) || inner_mirror_level(p);
}

void prepare_globals(Linearizer *l, const Builder *b, bool resumes) {
  Ir *ir = l->ir;
  EACH (twin, l->twins.entries) {
    Op global = {(void *)twin.key};
    Value address = build_flat_pointer(b, own_in_lane(l, build_address(b, (Op){twin.value})));
    Value bytes = build_size(b, size_of(ir, global_type(global)));
    if (is_shared_global(ir, (Op){twin.value}))
      build_external_call(b, "__adlir_clear_shared", (Type){0}, VALUES(address, bytes));
    else
      build_clear(b, address, bytes);
  }
  clear_dynamic_shadow(l, b);
  if (uses_mirror(l->p) && l->p->uses_devices)
    build_external_call(b, "__adlir_clear_buffer_mirror", (Type){0},
                        VALUES(build_size(b, l->mirror_level)));
  if (uses_mirror(l->p) && ir->inner)
    build_external_call(b, "__adlir_clear_inner_mirror", (Type){0},
                        VALUES(build_size(b, l->mirror_level)));
  else if (uses_mirror(l->p) && !(resumes && l->p->mirrored))
    build_external_call(b, "__adlir_clear_mirror", (Type){0}, NO_VALUES);
}

void linearize_global(Linearizer *l, const Builder *b, Op op) {
  clone_op(b, op, &l->values);
  Op global = referenced_symbol(l->ir, op), twin = {map_get(&l->twins, global.ptr)};
  if (twin.ptr)
    set_shadow(l, result(op, 0), own_in_lane(l, build_address(b, twin)));
  else if (is_dynamic_shared(l->ir, global) && needs_shadow(l, global))
    set_shadow(l, result(op, 0), build_dynamic_shadow(l, b, primal(l, result(op, 0))));
  else if (kind_of(l->ir, global) == OP_GLOBAL && lies_in_mirror(l, global) &&
           needs_shadow(l, global))
    set_shadow(l, result(op, 0), build_mirror(l, b, primal(l, result(op, 0))));
}

void linearize_alloca(Linearizer *l, const Builder *b, Op op) {
  Ir *ir = l->ir;
  Value output = result(op, 0), length = primal(l, operand(op, 0));
  int64_t count = 0, size = size_of(ir, element_type(op)),
          alignment = integer_attr(op, "alignment");
  bool fixed = constant_integer(ir, length, &count) && SAME(parent_op(op), l->function);
  Value bytes =
      fixed ? build_size(b, count * size)
            : build_binary(b, OP_MUL, build_resize(b, length, ir->i64, false), build_size(b, size));
  if (l->p->reverse &&
      (!fixed || has_flag(cell_of(l->p, output), NODE_KEPT) || is_observed_later(l, output)))
    map_put(ir->arena, &l->values, output.ptr, build_scratch(b, bytes, alignment).ptr);
  else
    clone_op(b, op, &l->values);
  set_space_of(l, definition(primal(l, output)), output, false);
  if (!has_shadow(l->p, cell_of(l->p, output)))
    return;
  bool large = fixed && count * size > STACK_SHADOW_LIMIT && !ir->device;
  Value shadow;
  if (l->p->reverse && (large || !fixed || !SAME(l->function, l->p->root))) {
    shadow = build_scratch(b, bytes, alignment);
  } else if (large) {
    shadow = call_for_pointer(b, "malloc", VALUES(bytes));
    PUSH(ir->arena, l->heap_shadows, shadow);
  } else {
    shadow = result(clone_with_operands(b, op, VALUES(length)), 0);
  }
  clear_unseen(b, shadow, bytes);
  set_shadow(l, output, own_in_lane(l, shadow));
  forget_adjoints(l, b, output, bytes);
}

/* Variable-length arrays are on the tape in reverse mode, so there is nothing to unwind. */
void linearize_unwind(Linearizer *l, const Builder *b, Op op) {
  if (!l->p->reverse)
    clone_op(b, op, &l->values);
}

static bool lives_on_tape(const Linearizer *l, Value pointer) {
  Cell cell = cell_of(l->p, pointer);
  return l->p->reverse && has_shadow(l->p, cell) &&
         !has_flag(cell, NODE_PINNED | NODE_ALIASED | NODE_FOREIGN);
}

Value allocated_bytes(const Linearizer *l, const Builder *b, Op allocation) {
  return build_allocated_bytes(b, allocation,
                               mapped_values(l->ir, &l->values, operands(l->ir, allocation)));
}

static void allocate_on_tape(Linearizer *l, const Builder *b, Op op, Value bytes) {
  const Effect *effect = effect_of(l->ir, op);
  Value output = result(op, 0);
  int64_t alignment = HEAP_ALIGNMENT;
  for (int i = 0; i < operand_count(op); i++)
    if (operand_effect(effect, i) == 'a')
      constant_integer(l->ir, operand(op, i), &alignment);
  map_put(l->ir->arena, &l->values, output.ptr, build_scratch(b, bytes, alignment).ptr);
  if (strchr(effect->operands, 't'))
    set_mark(definition(primal(l, output)), MARK_INNER_TAPE);
  mark_block(l, output);
  if (effect->kind == EffectAllocateZeroed)
    mark_passing(l, clear_unseen(b, primal(l, output), bytes), output);
  if (has_shadow(l->p, cell_of(l->p, output)))
    set_shadow_block(l, b, output, build_scratch(b, bytes, alignment), bytes, bytes);
}

static bool may_be_returned(const Program *p, Cell cell) {
  EACH_OF (value, operands(p->ir, terminator(function_body(p->root))))
    EACH_OF (node, reachable_nodes(p, cell_of(p, value)))
      if (node == cell.node)
        return true;
  return false;
}

/* The mirror starts afresh in each request, so no later one could free such a block's shadow. */
static bool is_kept_by_mirror(const Linearizer *l, Value pointer) {
  Cell cell = cell_of(l->p, pointer);
  return l->p->mirrored && has_flag(cell, NODE_FROM_GLOBAL) && !has_flag(cell, NODE_DUPLICATED) &&
         !may_be_returned(l->p, cell);
}

static bool is_mallocs(const Effect *effect) {
  return contains(LIST(Strings, const char *, "malloc", "calloc", "aligned_alloc", "memalign"),
                  effect->name);
}

void linearize_allocate(Linearizer *l, const Builder *b, Op op) {
  const Effect *effect = effect_of(l->ir, op);
  Value output = result(op, 0), bytes = allocated_bytes(l, b, op);
  if (lives_on_tape(l, output) || (l->p->reverse && strchr(effect->operands, 't'))) {
    allocate_on_tape(l, b, op, bytes);
    return;
  }
  Values inputs = operands(l->ir, clone_op(b, op, &l->values));
  mark_block(l, output);
  if (!has_shadow(l->p, cell_of(l->p, output)))
    return;
  if (operand_effect(effect, 0) == 'c') {
    set_shadow(l, output, own_in_lane(l, result(clone_with_operands(b, op, inputs), 0)));
    return;
  }
  bool mirrored = is_kept_by_mirror(l, output);
  if (mirrored && l->p->uses_devices && is_for_devices(l->ir, op)) {
    set_shadow(l, output, build_mirror(l, b, primal(l, output)));
    return;
  }
  if (mirrored)
    bytes = build_select(b, build_is_null(b, primal(l, output)), build_size(b, 0), bytes);
  Value shadow = mirrored ? call_for_pointer(b, "__adlir_mirror_block", VALUES(bytes))
                          : result(clone_with_operands(b, op, inputs), 0);
  bytes = build_select(b, build_is_null(b, shadow), build_size(b, 0), bytes);
  Value cleared = mirrored || effect->kind != EffectAllocateZeroed ? bytes : NO_VALUE;
  if (has_flag(cell_of(l->p, output), NODE_MEASURED) && !l->ir->device && is_mallocs(effect))
    cleared = result(build_external_call(b, "__adlir_spare_size", l->ir->i64, VALUES(shadow)), 0);
  set_shadow_block(l, b, output, shadow, bytes, cleared);
}

static void forget_block(const Linearizer *l, const Builder *b, Value pointer, Value block) {
  if (may_checkpoint(l))
    mark_passing(l, build_effect(b, OP_FORGET, VALUES(block)), pointer);
}

void linearize_free(Linearizer *l, const Builder *b, Op op) {
  Value pointer = operand(op, 0);
  if (lives_on_tape(l, pointer)) {
    forget_block(l, b, pointer, primal(l, pointer));
    forget_block(l, b, pointer, shadow_of(l, pointer));
    return;
  }
  Values inputs = mapped_values(l->ir, &l->values, operands(l->ir, op));
  Values blocks = VALUES(inputs.items[0]);
  bool shadowed =
      has_shadow(l->p, cell_of(l->p, pointer)) &&
      !(is_kept_by_mirror(l, pointer) && l->p->uses_devices && is_for_devices(l->ir, op));
  if (shadowed && is_kept_by_mirror(l, pointer)) {
    forget_block(l, b, pointer, shadow_of(l, pointer));
    if (!l->p->reverse && !l->ir->inner)
      build_external_call(b, "__adlir_free_mirror_block", (Type){0}, VALUES(shadow_of(l, pointer)));
  } else if (shadowed) {
    Value owned =
        call_for_pointer(b, "__adlir_owned_shadow", VALUES(inputs.items[0], shadow_of(l, pointer)));
    PUSH(l->ir->arena, blocks, owned);
  }
  EACH (block, blocks) {
    inputs.items[0] = block;
    if (is_deferred_free(l->p, op)) {
      mark_passing(l, build_release(b, op, inputs), pointer);
      continue;
    }
    Builder present = builder_in_new_block(b); /* Rust's allocator takes no null. */
    describe_access(l, op, clone_with_operands(&present, op, inputs), pointer);
    build_when(b, build_not(b, build_is_null(b, block)), &present);
  }
}

/* A copy of that many bytes has to fit the shadow too. The caller's may hold anything past its end.
 */
void linearize_measure(Linearizer *l, const Builder *b, Op op) {
  Values inputs = VALUES(primal(l, operand(op, 0)), shadow_of(l, operand(op, 0)));
  bool unknown = l->p->reverse && calls_function(l->ir, op, "__adlir_spare_size") &&
                 has_flag(cell_of(l->p, operand(op, 0)), NODE_DUPLICATED);
  Value size =
      unknown
          ? build_size(b, 0)
          : result(build_external_call(b, "__adlir_usable_size", type_of(result(op, 0)), inputs),
                   0);
  map_values(l->ir, &l->values, results(l->ir, op), VALUES(size));
}
