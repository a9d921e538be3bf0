/* Gives tensors their buffers, and frees those.
 *
 * MLIR's deallocation wants to own every buffer of a function. The program's own are hidden from
 * it: those that it allocates by a mark, and those that it returns behind their descriptors. */
#include "arrays/lower.h"
#include "bridge/arrays.h"

static const char bufferization[] =
    "affine-expand-index-ops,lower-affine,convert-elementwise-to-linalg,resolve-shaped-type-result-"
    "dims,canonicalize,expand-realloc";
static const char one_shot[] =
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
    "allow-unknown-ops function-boundary-type-conversion=identity-layout-map}";
static const char tidying[] = "canonicalize,buffer-deallocation-simplification,"
                              "bufferization-lower-deallocations,canonicalize,"
                              "convert-bufferization-to-memref";

bool holds_tensors(const Ir *ir, Op root) {
  EACH_INNER_BLOCK (block, root) {
    EACH_OF (argument, block_arguments(ir, block))
      if (is_tensor(argument))
        return true;
    EACH_OP (op, block) {
      EACH_OF (output, results(ir, op))
        if (is_tensor(output))
          return true;
      if (holds_tensors(ir, op))
        return true;
    }
  }
  return false;
}

static Type hidden_type(Type type) {
  return mlirTypeIsAMemRef(type) ? bridge_lowered_type(type) : type;
}

static void hide_in_signature(Ir *ir, Op function) {
  Type type = mlirTypeAttrGetValue(attr_of(function, "function_type"));
  Types inputs = {0}, outputs = {0};
  for (int i = 0; i < mlirFunctionTypeGetNumInputs(type); i++)
    PUSH(ir->arena, inputs, mlirFunctionTypeGetInput(type, i));
  for (int i = 0; i < mlirFunctionTypeGetNumResults(type); i++)
    PUSH(ir->arena, outputs, hidden_type(mlirFunctionTypeGetResult(type, i)));
  set_attr(function, "function_type",
           mlirTypeAttrGet(mlirFunctionTypeGet(ir->context, inputs.count, inputs.items,
                                               outputs.count, outputs.items)));
}

/* A tensor's own buffer is freed as its function returns. */
static void hide_in_return(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  EACH_OF (value, operands(ir, op)) {
    Type type = type_of(value);
    if (is_named(definition(viewed_memref(value)), "bufferization.to_buffer"))
      value = make(&b, "memref.cast", type,
                   VALUES(copy_array(&b, value, new_array_like(&b, false, value))));
    mlirOperationSetOperand(op, value_at, make_cast(&b, value, hidden_type(type)));
  }
}

static void hide_in_call(Ir *ir, Op call) {
  EACH_OF (value, results(ir, call)) {
    if (!mlirTypeIsAMemRef(type_of(value)))
      continue;
    Builder b = builder_after_value(ir, value);
    Value seen = make(&b, "builtin.unrealized_conversion_cast", type_of(value), VALUES(value));
    mlirValueReplaceAllUsesExcept(value, seen, 1, (Op[]){definition(seen)});
    mlirValueSetType(value, hidden_type(type_of(value)));
  }
}

static void hide_own_buffers(Ir *ir) {
  EACH_OF (op, nested_ops(ir, ir->module)) {
    if (kind_of(ir, op) == OP_FUNCTION)
      hide_in_signature(ir, op);
    else if (kind_of(ir, op) == OP_RETURN)
      hide_in_return(ir, op);
    else if (kind_of(ir, op) == OP_FUNCTION_CALL)
      hide_in_call(ir, op);
  }
  EACH_OF (op, nested_ops(ir, ir->module))
    if (is_among(op, "memref.alloc memref.dealloc gpu.alloc gpu.dealloc"))
      set_mark(op, "bufferization.manual_deallocation");
}

/* A caller outside the module does not expect its tensors to change. */
static void protect_arguments(Ir *ir, Op function) {
  VEC(Attr) all = {0};
  Attr given = attr_of(function, "arg_attrs");
  EACH_OF (argument, block_arguments(ir, function_body(function))) {
    Attr own = given.ptr ? mlirArrayAttrGetElement(given, argument_at) : parse_attr(ir, "{}");
    bool open = is_tensor(argument) &&
                IS_NULL(argument_attr(function, argument_at, "bufferization.writable"));
    PUSH(ir->arena, all, open ? parse_attr(ir, "{bufferization.writable = false}") : own);
  }
  set_attr(function, "arg_attrs", mlirArrayAttrGet(ir->context, all.count, all.items));
}

static bool has_unknown_effects(const Ir *ir, Op op) {
  return (is_foreign(op) || is_among(op, "llvm.* ad.* offload.*")) &&
         !captured_values(ir, op).count && !bridge_is_effect_free(op) &&
         !SAME(op, terminator(mlirOperationGetBlock(op)));
}

/* MLIR's pass refuses an op that does not declare its effects, so a cast stands in for it. */
static void free_buffers(Ir *ir, Op function) {
  run_passes_on(ir, function, "scf-forall-to-for,lift-cf-to-scf");
  Map hidden = {0};
  Ops ops = {0};
  collect_ops(ir, function, has_unknown_effects, &ops);
  EACH (op, ops) {
    if (!has_unknown_effects(ir, op))
      continue;
    Builder b = builder_before(ir, op);
    Types types = types_of(ir, results(ir, op));
    PUSH(ir->arena, types, ir->i1);
    Op cast = make_op(&b, "builtin.unrealized_conversion_cast", types, operands(ir, op), NO_ATTRS);
    mlirOperationSetOperands(op, 0, NULL);
    EACH_OF (output, results(ir, op))
      mlirValueReplaceAllUsesOfWith(output, result(cast, output_at));
    mlirOperationRemoveFromParent(op);
    map_put(ir->arena, &hidden, cast.ptr, op.ptr);
  }
  run_passes_on(ir, function, "ownership-based-buffer-deallocation");
  EACH (entry, hidden.entries) {
    Op cast = {(void *)entry.key}, op = {entry.value};
    mlirBlockInsertOwnedOperationBefore(mlirOperationGetBlock(cast), cast, op);
    Values inputs = operands(ir, cast);
    mlirOperationSetOperands(op, inputs.count, inputs.items);
    replace_op(cast, results(ir, op));
  }
}

bool uses_tensors(const Ir *ir, Op op) {
  Values values = operands(ir, op);
  APPEND(ir->arena, values, results(ir, op));
  EACH (value, values)
    if (is_tensor(value))
      return true;
  return false;
}

void bufferize(Ir *ir) {
  if (!holds_tensors(ir, ir->module))
    return;
  EACH_OF (op, nested_ops(ir, ir->module))
    if (is_foreign(op) && uses_tensors(ir, op))
      refuse_to_lower(ir, op);
  if (ir->failed)
    return;
  EACH_OF (op, nested_ops(ir, ir->module))
    if (is_named(op, "bufferization.to_tensor") && !has_attr(op, "restrict")) {
      set_mark(op, "restrict"); /* MLIR's analysis needs that, and a copy at once makes it true. */
      snapshot_view(ir, op);
    }
  run_passes(ir, bufferization);
  hide_own_buffers(ir);
  Ops owners = {0};
  EACH_OF (function, module_functions(ir)) {
    if (!holds_tensors(ir, function))
      continue;
    PUSH(ir->arena, owners, function);
    if (!has_attr(function, "sym_visibility"))
      protect_arguments(ir, function);
  }
  run_passes(ir, one_shot);
  EACH (function, owners)
    free_buffers(ir, function);
  run_passes(ir, tidying);
}
