#include "offload/replicas.h"

#include "analysis/loops/races.h"
#include "ir/motion.h"

bool is_parameter_of(const KernelBody *k, Value value) {
  return IS_NULL(definition(value)) && SAME(defining_block(value), function_body(k->function));
}

static bool is_pure(const Ir *ir, Op op) {
  return !mlirOperationGetNumRegions(op) && bridge_is_effect_free(op) &&
         kind_of(ir, op) != OP_CALL && kind_of(ir, op) != OP_INLINE_ASM &&
         kind_of(ir, op) != OP_FREEZE;
}

static void note_writes(KernelBody *k, Op op) {
  Ir *ir = k->ir;
  OpKind kind = kind_of(ir, op);
  if (is_pure(ir, op) || mlirOperationGetNumRegions(op) || kind == OP_LOAD ||
      kind == OP_LINEAR_LOAD || kind == OP_TYPED || kind == OP_OBSERVE || only_aborts(ir, op))
    return;
  bool copies = kind == OP_MEMCPY || kind == OP_MEMMOVE;
  EACH_OF (address, operands(ir, op)) {
    Value base = base_of(ir, address);
    if (!is_pointer(address) || (copies && address_at))
      continue;
    if (is_parameter_of(k, base))
      map_add(ir->arena, &k->written, base.ptr);
    else
      k->writes_anywhere |= IS_NULL(defined_by(ir, base, OP_ALLOCA)) && !is_constant(ir, base);
  }
}

Value coordinate_in(KernelBody *k, int which) {
  Builder b = builder_at_start(k->ir, function_body(k->function), location_of(k->function));
  if (IS_NULL(k->coordinates[which]))
    k->coordinates[which] = build_coordinate(&b, which);
  return k->coordinates[which];
}

KernelBody open_body(Ir *ir, Op function) {
  KernelBody k = {ir, function, .ranges = {ir, .modular = true}};
  EACH_OF (op, nested_ops(ir, function))
    if (coordinate_read_by(ir, op) >= 0)
      replace_op(op, VALUES(coordinate_in(&k, coordinate_read_by(ir, op))));
    else
      note_writes(&k, op);
  return k;
}

unsigned ids_along(int axis) { return (1U << AD_THREAD_ID | 1U << AD_BLOCK_ID) << axis; }

bool is_read_only(const KernelBody *k, Value address) {
  Value base = base_of(k->ir, address);
  Op named = defined_by(k->ir, base, OP_ADDRESS_OF);
  return named.ptr
             ? has_attr(referenced_symbol(k->ir, named), "constant")
             : is_parameter_of(k, base) && !k->writes_anywhere && !map_get(&k->written, base.ptr);
}

bool is_replicable(const KernelBody *k, Op op) {
  return kind_of(k->ir, op) == OP_LOAD ? is_plain(op) && is_read_only(k, operand(op, 0))
                                       : result_count(op) == 1 && is_pure(k->ir, op);
}

Values inputs_to(const Ir *ir, Value value) {
  Op op = definition(value);
  Values inputs = operands(ir, op);
  for (int arm = 0; kind_of(ir, op) == OP_IF && arm < 2; arm++)
    PUSH(ir->arena, inputs, arm_yields(ir, op, arm).items[mlirOpResultGetResultNumber(value)]);
  return inputs;
}

static unsigned find_dependences(KernelBody *k, Value value) {
  Ir *ir = k->ir;
  Op op = definition(value);
  if (IS_NULL(op))
    return is_parameter_of(k, value)              ? 0
           : mlirBlockArgumentGetArgNumber(value) ? ON_STATE
                                                  : ON_INDEX;
  if (coordinate_read_by(ir, op) >= 0)
    return 1U << coordinate_read_by(ir, op) & ON_IDS;
  if (kind_of(ir, op) != OP_IF && !is_replicable(k, op))
    return ON_STATE;
  unsigned all = kind_of(ir, op) == OP_LOAD && !SAME(parent_op(op), k->function) ? ON_BRANCH : 0;
  EACH_OF (input, inputs_to(ir, value))
    all |= dependences_of(k, input);
  return all;
}

unsigned dependences_of(KernelBody *k, Value value) {
  const unsigned *known = map_get(&k->dependences, value.ptr);
  unsigned all = known ? *known : find_dependences(k, value);
  return *RECORD(k->ir->arena, &k->dependences, value.ptr, unsigned) = all;
}

bool is_uniform(KernelBody *k, Polynomial a) {
  EACH (term, a.terms)
    for (int i = 0; i < term.degree; i++)
      if (dependences_of(k, term.atoms[i]))
        return false;
  return !a.unknown;
}

Ops controls_of(const KernelBody *k, Op op) {
  Ops controls = SAME(parent_op(op), k->function) ? (Ops){0} : controls_of(k, parent_op(op));
  if (!SAME(parent_op(op), k->function))
    PUSH(k->ir->arena, controls, parent_op(op));
  return controls;
}

Replica replica_within(const Replica *r, Builder b) {
  Replica inner = *r;
  inner.builder = b;
  inner.values = inner.mirrors = (Map){0};
  EACH (entry, r->values.entries)
    map_put(b.ir->arena, &inner.values, entry.key, entry.value);
  return inner;
}

static const Builder *builder_for(const Replica *r, Op op) {
  for (; !SAME(op, r->k->function); op = parent_op(op))
    if (map_get(&r->mirrors, mlirOperationGetBlock(op).ptr))
      return map_get(&r->mirrors, mlirOperationGetBlock(op).ptr);
  return &r->builder;
}

static Value untruncated(const Ir *ir, Value value) {
  Op cut = defined_by(ir, value, OP_ARITH_TRUNC);
  return cut.ptr && bridge_has_no_signed_wrap(cut) ? operand(cut, 0) : value;
}

Value replicate_polynomial(Replica *r, const Builder *b, Polynomial a) {
  Polynomial copy = {0};
  EACH (term, a.terms) {
    for (int i = 0; i < term.degree; i++)
      term.atoms[i] = untruncated(b->ir, replicate(r, term.atoms[i]));
    PUSH(b->ir->arena, copy.terms, term);
  }
  return build_polynomial(b, copy);
}

/* A signed subscript is taken not to wrap. In 64 bits, LLVM can step its address along a loop. */
static Value replicate_operand(Replica *r, Op op, Value input) {
  Ir *ir = r->k->ir;
  if (kind_of(ir, op) != OP_GEP || IS_NULL(defined_by(ir, input, OP_SEXT)) ||
      !SAME(type_of(input), ir->i64))
    return replicate(r, input);
  Polynomial subscript = polynomial_of(&r->k->ranges, input);
  return dependences_of(r->k, input) & ON_STATE
             ? replicate(r, input)
             : replicate_polynomial(r, builder_for(r, op), subscript);
}

static void replicate_if(Replica *r, Op op, Value asked) {
  Ir *ir = r->k->ir;
  Values outputs = {0};
  EACH_OF (output, results(ir, op))
    if (SAME(output, asked) || (r->wanted && map_get(r->wanted, output.ptr)))
      PUSH(ir->arena, outputs, output);
  Arm arms[] = {begin_arm(&r->builder), begin_arm(&r->builder)};
  for (int i = 0; i < 2; i++) {
    map_put(ir->arena, &r->mirrors, region_block(op, i).ptr, &arms[i].builder);
    EACH (output, outputs) {
      Value copy = replicate(r, arm_yields(ir, op, i).items[mlirOpResultGetResultNumber(output)]);
      PUSH(ir->arena, arms[i].yields, copy);
    }
    map_put(ir->arena, &r->mirrors, region_block(op, i).ptr, NULL);
  }
  EACH_OF (inner, nested_ops(ir, op))
    EACH_OF (value, kind_of(ir, inner) == OP_LINEAR_LOAD ? NO_VALUES : results(ir, inner))
      map_put(ir->arena, &r->values, value.ptr, NULL);
  Value condition = replicate(r, operand(op, 0));
  map_values(ir, &r->values, outputs,
             results(ir, build_if(builder_for(r, op), condition, arms[0], arms[1])));
}

Value replicate(Replica *r, Value value) {
  Ir *ir = r->k->ir;
  if (map_get(&r->values, value.ptr))
    return mapped(&r->values, value);
  if (r->place.ptr && !(dependences_of(r->k, value) & r->replaced) && is_available(value, r->place))
    return value;
  Op op = definition(value);
  Value copy = r->special ? r->special(r, value) : NO_VALUE;
  if (IS_NULL(copy) && kind_of(ir, op) == OP_IF) {
    replicate_if(r, op, value);
    return mapped(&r->values, value);
  }
  if (IS_NULL(copy)) {
    Values inputs = operands(ir, op);
    for (int i = 0; i < inputs.count; i++)
      inputs.items[i] = replicate_operand(r, op, inputs.items[i]);
    copy = result(clone_with_operands(builder_for(r, op), op, inputs), 0);
  }
  map_put(ir->arena, &r->values, value.ptr, copy.ptr);
  return copy;
}

Value replicate_guard(Replica *r, const Builder *b, Op branch, Op inner) {
  while (!SAME(parent_op(inner), branch))
    inner = parent_op(inner);
  Value condition = replicate(r, operand(branch, 0));
  return SAME(mlirOperationGetBlock(inner), region_block(branch, 0)) ? condition
                                                                     : build_not(b, condition);
}
