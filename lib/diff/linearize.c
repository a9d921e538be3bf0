/* Copies each function that touches a derivative, adding the channels of its values: as further
 * arguments, results, and values that ifs yield and loops carry. */
#include "analysis/loops/races.h"
#include "diff/observe.h"
#include "ir/report.h"

/* `sources` as they flow into `targets`: their copies, then the channels that the targets need. */
static Values with_channels(const Linearizer *l, const Builder *b, Values sources, Values targets) {
  Values all = mapped_values(l->ir, &l->values, sources);
  EACH (target, targets)
    EACH_OF (part, needed_parts(l, target))
      PUSH(l->ir->arena, all, channel(l, b, sources.items[target_at], part));
  return all;
}

static Types types_with_channels(const Linearizer *l, Values values) {
  Types types = types_of(l->ir, values);
  EACH (value, values)
    EACH_OF (part, needed_parts(l, value))
      PUSH(l->ir->arena, types, channel_type(l, value, part));
  return types;
}

/* The inverse of with_channels. `layout` says which channels `all` has for each value. */
static void bind(Linearizer *l, Values values, Values layout, Values all) {
  map_values(l->ir, &l->values, values, all);
  int next = values.count;
  EACH (value, values)
    EACH_OF (part, needed_parts(l, layout.items[value_at]))
      set_channel(l, value, part, all.items[next++]);
}

static void bind_arguments(Linearizer *l, const Builder *b, Values values) {
  bind(l, values, values, add_block_arguments(b, types_with_channels(l, values)));
}

static void linearize_block(Linearizer *l, const Builder *b, Block block);

static void linearize_if(Linearizer *l, const Builder *b, Op op) {
  Values outputs = results(l->ir, op);
  Arm arms[] = {begin_arm(b), begin_arm(b)};
  for (int i = 0; i < 2 && region_block(op, i).ptr; i++) {
    linearize_block(l, &arms[i].builder, region_block(op, i));
    arms[i].yields = with_channels(l, &arms[i].builder, arm_yields(l->ir, op, i), outputs);
  }
  Op copy = build_if(b, primal(l, operand(op, 0)), arms[0], arms[1]);
  bind(l, outputs, outputs, results(l->ir, copy));
}

static void linearize_loop(Linearizer *l, const Builder *b, Op op) {
  Loop loop = loop_of(l->ir, op);
  Values initial = with_channels(l, b, loop.initial, loop.carried);
  Builder body = begin_loop_like(b, &loop, &l->values);
  bind_arguments(l, &body, loop.carried);
  linearize_block(l, &body, loop.body);
  Values next = with_channels(l, &body, loop.next, loop.carried);
  Loop copy = build_loop_like(b, &body, &loop, &l->values, initial, next);
  bind(l, loop.results, loop.carried, copy.results);
}

static void linearize_call(Linearizer *l, const Builder *b, Op op) {
  Ir *ir = l->ir;
  Op callee = callee_of(ir, op);
  if (!map_get(&l->active, callee.ptr)) {
    clone_op(b, op, &l->values);
    return;
  }
  Block body = function_body(callee);
  Values returned = operands(ir, terminator(body));
  Values inputs = with_channels(l, b, operands(ir, op), block_arguments(ir, body));
  Types types = types_with_channels(l, returned);
  Op call = SAME(callee, op) ? begin_closure_like(b, op, types, inputs)
                             : build_call(b, OP_LINEAR_CALL, linearized(l, callee), types, inputs);
  if (SAME(callee, op)) {
    set_mark(call, "linear");
    map_put(ir->arena, &l->functions, op.ptr, call.ptr);
  }
  bind(l, results(ir, op), returned, results(ir, call));
}

static void linearize_convert(Linearizer *l, const Builder *b, Op op) {
  clone_op(b, op, &l->values);
  Value from = operand(op, 0), to = result(op, 0);
  Value tangent = find_channel(l, from, (Part){0, scalar_kind(l->ir, type_of(from))});
  EACH_OF (part, needed_parts(l, to))
    if (tangent.ptr)
      set_channel(l, to, part,
                  build_value(b, OP_LINEAR_CAST, channel_type(l, to, part), VALUES(tangent)));
}

static void linearize_select(Linearizer *l, const Builder *b, Op op) {
  clone_op(b, op, &l->values);
  EACH_OF (part, needed_parts(l, result(op, 0))) {
    Value chosen = channel(l, b, operand(op, 1), part);
    Values inputs = VALUES(primal(l, operand(op, 0)), chosen, channel(l, b, operand(op, 2), part));
    OpKind kind = part.kind == HOLDS_POINTER ? OP_SELECT : OP_LINEAR_SELECT;
    set_channel(l, result(op, 0), part, build_value(b, kind, type_of(chosen), inputs));
  }
}

static Value moved_channel(const Linearizer *l, const Builder *b, Moves moves, Part part) {
  EACH (move, moves) {
    if (part.offset < move.to || part.offset + kind_size(part.kind) > move.to + move.length)
      continue;
    if (part.kind == HOLDS_POINTER && is_pointer(move.from))
      return build_flat_pointer(b, shadow_of(l, move.from));
    return find_channel(l, move.from, (Part){part.offset - move.to + move.offset, part.kind});
  }
  return NO_VALUE;
}

static void linearize_move(Linearizer *l, const Builder *b, Op op) {
  clone_op(b, op, &l->values);
  Value output = result(op, 0);
  Parts parts = needed_parts(l, output);
  Moves moves = parts.count ? moves_of(l->ir, op) : (Moves){0};
  EACH (part, parts) {
    Value moved = moved_channel(l, b, moves, part);
    if (is_pointer(output) && part.kind == HOLDS_POINTER)
      set_found_shadow(l, b, output, moved);
    else
      set_channel(l, output, part, moved);
  }
}

/* Shadow memory mirrors primal memory, so the same arithmetic applies to its addresses. */
static void linearize_address(Linearizer *l, const Builder *b, Op op) {
  Values inputs = operands(l->ir, clone_op(b, op, &l->values));
  Value base = shadow_of(l, operand(op, 0));
  if (SAME(base, inputs.items[0]))
    return;
  Value shadow;
  if (kind_of(l->ir, op) == OP_GEP || kind_of(l->ir, op) == OP_SPACE_CAST) {
    inputs.items[0] = base;
    for (int i = 1; i < inputs.count; i++)
      inputs.items[i] = shadow_offset(l, b, op, i);
    shadow = result(clone_with_operands(b, op, inputs), 0);
  } else {
    Value from = build_resize(b, inputs.items[0], l->ir->i64, false);
    Value to = build_resize(b, primal(l, result(op, 0)), l->ir->i64, false);
    shadow = build_indexed(b, l->ir->i8, base, build_binary(b, OP_SUB, to, from));
  }
  set_shadow(l, result(op, 0), shadow);
}

static void (*const linearizers[ROLE_COUNT])(Linearizer *, const Builder *, Op) = {
    [ROLE_PRIMITIVE] = linearize_primitive, [ROLE_CONVERT] = linearize_convert,
    [ROLE_MOVE] = linearize_move,           [ROLE_SELECT] = linearize_select,
    [ROLE_GLOBAL] = linearize_global,       [ROLE_ALLOCA] = linearize_alloca,
    [ROLE_ADDRESS] = linearize_address,     [ROLE_LOAD] = linearize_load,
    [ROLE_STORE] = linearize_store,         [ROLE_IF] = linearize_if,
    [ROLE_LOOP] = linearize_loop,           [ROLE_CALL] = linearize_call,
    [ROLE_ALLOCATE] = linearize_allocate,   [ROLE_FREE] = linearize_free,
    [ROLE_MEASURE] = linearize_measure,     [ROLE_COPY] = linearize_copy,
    [ROLE_FILL] = linearize_copy,           [ROLE_UNWIND] = linearize_unwind,
    [ROLE_OPAQUE] = linearize_opaque,       [ROLE_SHUFFLE] = linearize_shuffle,
    [ROLE_ACCESS] = linearize_access,       [ROLE_ROUTINE] = linearize_routine,
    [ROLE_ATOMIC] = linearize_atomic,       [ROLE_INSPECT] = linearize_inspect};

static void linearize_block(Linearizer *l, const Builder *b, Block block) {
  Builder here = *b;
  Op last = terminator(block);
  Bindings bindings;
  enter_observed_block(l, b, block, &bindings);
  EACH_OP (op, block) {
    if (SAME(op, last))
      break;
    here.location = location_of(source_position(location_of(op)).ptr ? op : l->function);
    Role role = role_of(l->ir, op);
    if (linearizers[role])
      linearizers[role](l, &here, op);
    else if (kind_of(l->ir, op) == OP_OBSERVE)
      linearize_observer(l, &here, op);
    else if (kind_of(l->ir, op) == OP_GUARD)
      linearize_guard(l, &here, op);
    else if (kind_of(l->ir, op) != OP_TYPED)
      clone_op(&here, op, &l->values);
    if (role == ROLE_INTEGER || role == ROLE_MOVE)
      guard_bit_manipulation(l, &here, op);
    if (role == ROLE_INTEGER)
      guard_distance(l, &here, op);
    if (kind_of(l->ir, op) == OP_FCMP)
      linearize_comparison(l, &here, op);
    apply_pins(l, &here, op);
  }
  leave_observed_block(l, b, block);
}

static void linearize_body(Linearizer *l, Op function, Op version) {
  Block body = function_body(function);
  Builder b = builder_at_end(l->ir, function_body(version), location_of(function));
  l->function = function;
  l->heap_shadows = NO_VALUES;
  bind_arguments(l, &b, block_arguments(l->ir, body));
  if (l->ir->gpu && l->p->reverse && !l->ir->inner && SAME(function, l->p->root))
    l->owners = find_owned_accesses(l->p, &b, &l->values);
  linearize_block(l, &b, body);
  EACH (shadow, l->heap_shadows)
    build_external_call(&b, "free", (Type){0}, VALUES(shadow));
  Values returned = operands(l->ir, terminator(body));
  finish_function(&b, version, with_channels(l, &b, returned, returned));
  erase_dead_ops(l->ir, version);
}

Op linearized(Linearizer *l, Op function) {
  Op version = {map_get(&l->functions, function.ptr)};
  if (IS_NULL(version)) {
    version = begin_function(l->ir, function, "linear");
    map_put(l->ir->arena, &l->functions, function.ptr, version.ptr);
  }
  return version;
}

static bool any_needs_channels(const Linearizer *l, Values values) {
  EACH (value, values)
    if (needed_parts(l, value).count)
      return true;
  return false;
}

static bool makes_active(const Linearizer *l, Step step) {
  if (kind_of(l->ir, step.op) == OP_TYPED || kind_of(l->ir, step.op) == OP_OBSERVE)
    return false;
  return step.role == ROLE_BARRIER || kind_of(l->ir, step.op) == OP_GUARD ||
         is_message(l->ir, step) || any_needs_channels(l, operands(l->ir, step.op)) ||
         any_needs_channels(l, results(l->ir, step.op));
}

static void find_active_functions(Linearizer *l) {
  Arena *arena = l->ir->arena;
  Ops calls = {0};
  bool waits = false;
  EACH (step, l->p->steps) {
    if (!map_get(&l->active, step.function.ptr) && makes_active(l, step))
      map_add(arena, &l->active, step.function.ptr);
    if (step.role == ROLE_CALL)
      PUSH(arena, calls, step.op);
    waits |= step.role == ROLE_TEAMWORK;
  }
  add_callers(l->ir, calls, &l->active);
  if (waits && l->p->reverse) {
    activate_waits(l, calls);
    add_callers(l->ir, calls, &l->active);
  }
}

void linearize_functions(Linearizer *l) {
  mark_nested_teams(l->p);
  find_active_functions(l);
  find_observed_derivatives(l);
  /* Alias spaces hold within one request. */
  set_mark(linearized(l, l->p->root), "no_inline");
  EACH (entry, l->functions.entries)
    linearize_body(l, (Op){(void *)entry.key}, (Op){entry.value});
  EACH (step, l->p->steps)
    if (l->p->reverse && !l->ir->device && !map_get(&l->functions, step.function.ptr))
      describe_inactive_access(l, step);
  mark_turns(l);
}
