/* What may depend on a request's inputs. Memory is followed by buffer, whatever the order of ops.
 */
#include "arrays/derivative.h"

#include "ir/motion.h"

typedef struct {
  Value from, to;
} Flow;
typedef VEC(Flow) Flows;

void meet_obstacle(Derivative *d, Op op) { d->obstacle = d->obstacle.ptr ? d->obstacle : op; }

Memory *memory_of(const Derivative *d, Value memref) {
  Memory *memory = map_get(&d->memory, viewed_memref(memref).ptr);
  while (memory && memory->merged_into)
    memory = memory->merged_into;
  return memory;
}

static const void *key_of(const Derivative *d, Value value) {
  return is_memref(value) ? (const void *)memory_of(d, value) : value.ptr;
}

bool varies(const Derivative *d, Value value) {
  return key_of(d, value) && map_get(&d->varied, key_of(d, value));
}

void mark_varied(Derivative *d, Value value) {
  if (has_floats(value) && key_of(d, value))
    map_add(d->ir->arena, &d->varied, key_of(d, value));
}

bool is_write(Op op) {
  return is_among(op, "memref.store memref.copy bufferization.materialize_in_destination");
}

bool is_linear_op(Op op) {
  return is_among(op, "tensor.extract tensor.insert tensor.*_slice tensor.*_shape tensor.reshape "
                      "tensor.cast tensor.from_elements tensor.splat arith.extf arith.truncf "
                      "arith.select memref.load bufferization.*_tensor") ||
         is_write(op);
}

static bool only_inspects(Op op) {
  return is_among(op, "arith.cmpf arith.fpto?i math.is* *.dim *.rank ad.detach vector.print "
                      "memref.dealloc scf.yield scf.condition linalg.yield func.return");
}

static void add_flows(const Ir *ir, Flows *flows, Values from, Values to) {
  EACH (value, from)
    PUSH(ir->arena, *flows, (Flow){value, to.items[value_at]});
}

/* Where `to` may be `from` itself. */
static Flows passed_values(const Ir *ir, Op op) {
  Flows flows = {0};
  if (is_loop(ir, op)) {
    Range range = range_of(ir, op);
    add_flows(ir, &flows, range.initial, range.carried);
    add_flows(ir, &flows, range.next, range.carried);
    add_flows(ir, &flows, range.carried, range.results);
  } else if (kind_of(ir, op) == OP_IF) {
    add_flows(ir, &flows, arm_yields(ir, op, 0), results(ir, op));
    add_flows(ir, &flows, arm_yields(ir, op, 1), results(ir, op));
  } else if (kind_of(ir, op) == OP_ARITH_SELECT) {
    add_flows(ir, &flows, values_from(operands(ir, op), 1), VALUES(result(op, 0), result(op, 0)));
  }
  return flows;
}

static Flows structured_flows(const Ir *ir, Op op) {
  Structured s = structured_of(ir, op);
  Flows flows = {0};
  EACH_OF (access, all_accesses(ir, &s))
    PUSH(ir->arena, flows, (Flow){access.array, access.element});
  EACH (output, s.outputs) {
    Value target = s.tensors ? result(op, output_at) : output.array;
    PUSH(ir->arena, flows, (Flow){s.yields.items[output_at], target});
    if (!mlirAffineMapIsPermutation(output.map))
      APPEND(ir->arena, flows,
             LIST(Flows, Flow, {target, output.element}, {output.element, target}));
  }
  return flows;
}

static Flows flows_of(const Ir *ir, Op op) {
  if (is_structured_op(op))
    return structured_flows(ir, op);
  Flows flows = passed_values(ir, op);
  if (is_write(op))
    PUSH(ir->arena, flows, (Flow){operand(op, 0), operand(op, 1)});
  EACH_OF (input, flows.count || only_inspects(op) ? NO_VALUES : operands(ir, op))
    EACH_OF (output, results(ir, op))
      PUSH(ir->arena, flows, (Flow){input, output});
  return flows;
}

void spread_activity(Derivative *d, Block block) {
  Flows flows = {0};
  EACH_OP (op, block) {
    APPEND(d->ir->arena, flows, flows_of(d->ir, op));
    EACH_OF (inner, nested_ops(d->ir, op))
      APPEND(d->ir->arena, flows, flows_of(d->ir, inner));
  }
  for (int known = -1; known < d->varied.entries.count;) {
    known = d->varied.entries.count;
    EACH (flow, flows)
      if (varies(d, flow.from))
        mark_varied(d, flow.to);
  }
}

static Memory *new_memory(Derivative *d, Value memref) {
  return RECORD(d->ir->arena, &d->memory, memref.ptr, Memory);
}

static void merge_memory(Derivative *d, Flow flow) {
  Memory *from = memory_of(d, flow.from), *to = memory_of(d, flow.to);
  from = from ? from : new_memory(d, viewed_memref(flow.from));
  to = to ? to : new_memory(d, flow.to);
  if (from == to)
    return;
  *to = (Memory){.outside = from->outside || to->outside,
                 .shadowless = from->shadowless || to->shadowless};
  from->merged_into = to;
}

static bool passes_values(const Ir *ir, Op op) {
  return is_loop(ir, op) || is_among(op, "scf.if arith.select");
}

static void find_memory(Derivative *d, Values active) {
  Ir *ir = d->ir;
  Ops ops = nested_ops(ir, d->function);
  EACH_OF (parameter, block_arguments(ir, function_body(d->function)))
    *new_memory(d, parameter) = (Memory){.outside = true, .shadowless = true};
  EACH (parameter, active)
    new_memory(d, parameter)->shadowless = false;
  EACH (op, ops)
    EACH_OF (output, is_view(op) || passes_values(ir, op) ? NO_VALUES : results(ir, op))
      if (is_memref(output))
        *new_memory(d, output) = is_named(op, "memref.alloc")
                                     ? (Memory){.allocation = op}
                                     : (Memory){.outside = true, .shadowless = true};
  EACH (op, ops)
    EACH_OF (flow, passed_values(ir, op))
      if (is_memref(flow.to))
        merge_memory(d, flow);
}

static bool has_rule(Ir *ir, Op op) {
  return is_structured_op(op) || is_linear_op(op) || is_view(op) || only_inspects(op) ||
         passes_values(ir, op) || primitive_rule(ir, op) || is_named(op, "memref.alloc") ||
         has_attr(op, MARK_FORWARD);
}

static bool any_varies(const Derivative *d, Values values) {
  EACH (value, values)
    if (varies(d, value))
      return true;
  return false;
}

bool is_active(const Derivative *d, Op op) {
  if (any_varies(d, operands(d->ir, op)) || any_varies(d, results(d->ir, op)))
    return true;
  EACH_INNER_BLOCK (block, op)
    EACH_OP (inner, block)
      if (is_active(d, inner))
        return true;
  return false;
}

static bool has_plain_type(const Derivative *d, Value value) {
  Type type = type_of(value);
  bool ranked = mlirTypeIsARankedTensor(type) && IS_NULL(mlirRankedTensorTypeGetEncoding(type));
  bool buffer = mlirTypeIsAMemRef(type) && IS_NULL(mlirMemRefTypeGetMemorySpace(type)) &&
                memory_of(d, value) && !memory_of(d, value)->shadowless;
  return mlirTypeIsAFloat(ranked || buffer ? element_of(value) : type);
}

/* The function's own buffers must be its alone, since the reverse sweep frees them. */
static bool loses_track(const Derivative *d, Op op) {
  if (is_named(op, "memref.dealloc"))
    return !is_named(definition(viewed_memref(operand(op, 0))), "memref.alloc") &&
           (!memory_of(d, operand(op, 0)) || memory_of(d, operand(op, 0))->outside);
  EACH_OF (input, operands(d->ir, op))
    if (is_memref(input) && (has_attr(op, MARK_FORWARD) || is_among(op, "func.return *.*alloc") ||
                             (is_named(op, "memref.store") && !input_at)))
      return true;
  if (is_named(op, "bufferization.to_tensor"))
    return has_attr(op, "writable");
  return has_attr(op, "unsignedCmp") || (is_named(op, "ub.poison") && is_array(result(op, 0))) ||
         (d->reverse && is_named(op, "memref.alloca"));
}

/* The stages below tell a shortcut from a tie, and warn of that. */
static bool may_tie(const Derivative *d, Op op) {
  int64_t test = is_named(op, "arith.cmpf") ? integer_attr(op, "predicate") : 0;
  const char *mode = text_attr(d->ir, d->ir->module, MARK_TIES);
  return (test == IS_EQUAL || test == IS_UNEQUAL || test == IS_UNORDERED_OR_EQUAL ||
          test == IS_UNORDERED_OR_UNEQUAL) &&
         !SAME(operand(op, 0), operand(op, 1)) && is_active(d, op) &&
         !(mode && same_text(mode, "ignore"));
}

static void check_op(Derivative *d, Op op) {
  Values values = operands(d->ir, op);
  APPEND(d->ir->arena, values, results(d->ir, op));
  EACH (value, kind_of(d->ir, op) == OP_CONDITION ? NO_VALUES : values)
    if (varies(d, value) && !has_plain_type(d, value))
      meet_obstacle(d, op);
  if (loses_track(d, op) || may_tie(d, op) || (!has_rule(d->ir, op) && is_active(d, op)))
    meet_obstacle(d, op);
}

/* An op that is not known may write its memrefs, and all that is outside: a null value. */
static void note_writes(Derivative *d, Op op) {
  Ir *ir = d->ir;
  Values written = {0};
  if (is_structured_op(op)) {
    EACH_OF (output, structured_of(ir, op).outputs)
      PUSH(ir->arena, written, output.array);
  } else if (is_write(op)) {
    PUSH(ir->arena, written, operand(op, 1));
  } else if (!has_rule(ir, op) && !bridge_is_effect_free(op) && !is_named(op, "cf.assert")) {
    written = operands(ir, op);
    PUSH(ir->arena, written, NO_VALUE);
  }
  if (written.count)
    *RECORD(ir->arena, &d->writes, op.ptr, Values) = written;
}

void find_activity(Derivative *d, Values active) {
  find_memory(d, active);
  EACH (parameter, active) {
    mark_varied(d, parameter);
    if (!has_floats(parameter) || !has_plain_type(d, parameter))
      meet_obstacle(d, d->request);
  }
  spread_activity(d, function_body(d->function));
  EACH_OF (op, nested_ops(d->ir, d->function)) {
    check_op(d, op);
    note_writes(d, op);
  }
}

static bool may_overlap(const Derivative *d, const Memory *memory, Value written) {
  if (IS_NULL(written) || !is_memref(written))
    return IS_NULL(written) && memory->outside;
  const Memory *other = memory_of(d, written);
  return !other || other == memory || (other->outside && memory->outside);
}

static bool may_run_after(const Derivative *d, Op writer, Op op, const Memory *memory) {
  Op place = ancestor_beside(writer, op), own = ancestor_beside(op, place);
  for (Op outer = parent_op(op); !SAME(outer, d->function); outer = parent_op(outer))
    if (is_loop(d->ir, outer) && is_inside(writer, outer) && !is_inside(memory->allocation, outer))
      return true;
  return !SAME(writer, op) && (SAME(place, own) || mlirOperationIsBeforeInBlock(own, place));
}

/* An op's inputs are apart from a sum that it makes, unless they are views of its buffer. */
static bool overwrites_own_input(const Derivative *d, Op op, const Memory *memory) {
  EACH_OF (output, is_structured_op(op) ? structured_of(d->ir, op).outputs : (Accesses){0})
    if (mlirAffineMapIsPermutation(output.map) ? may_overlap(d, memory, output.array)
                                               : memory_of(d, output.array) == memory)
      return true;
  return false;
}

bool is_overwritten(const Derivative *d, Op op, Value memref) {
  const Memory *memory = memory_of(d, memref);
  if (!memory || overwrites_own_input(d, op, memory))
    return true;
  EACH (entry, d->writes.entries)
    EACH (written, *(const Values *)entry.value)
      if (may_overlap(d, memory, written) && may_run_after(d, (Op){(void *)entry.key}, op, memory))
        return true;
  return false;
}
