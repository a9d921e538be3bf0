/* From MLIR's own dialects to the llvm dialect, mostly by MLIR's conversions. */
#include "arrays/lower.h"

#include "arrays/arrays.h"
#include "bridge/arrays.h"
#include "bridge/debug.h"
#include "ir/control.h"
#include "ir/report.h"
#include "ir/tables.h"

static const char to_loops[] =
    "convert-bufferization-to-memref,convert-linalg-to-loops,scf-forall-to-for,"
    "affine-expand-index-ops,lower-affine,expand-realloc,memref-expand,"
    "func.func(lower-vector-mask,lower-vector-multi-reduction),convert-vector-to-scf{full-unroll}";
static const char to_llvm[] =
    "ad-lower-primitives,expand-strided-metadata,lower-affine,convert-vector-to-llvm,"
    "convert-scf-to-cf,convert-math-to-funcs,finalize-memref-to-llvm{use-aligned-alloc},"
    "convert-to-llvm,reconcile-unrealized-casts";

void load_dialects(const Ir *ir) {
  EACH_OF (name, LIST(Strings, const char *, "linalg", "bufferization", "cf", "complex", "vector",
                      "ub", "dlti"))
    mlirContextGetOrLoadDialect(ir->context, text_ref(name));
}

bool is_foreign(Op op) {
  return !is_among(op, "llvm.* arith.* scf.* func.* math.* ad.* offload.* nvvm.* affine.* "
                       "bufferization.* builtin.* cf.* complex.* gpu.* index.* linalg.* memref.* "
                       "tensor.* ub.* vector.*");
}

static bool is_core_value(Value value) {
  return !mlirTypeIsAVector(type_of(value)) &&
         (is_linear(value) || bridge_is_llvm_value_type(type_of(value)));
}

static bool are_core_values(Values values) {
  EACH (value, values)
    if (!is_core_value(value))
      return false;
  return true;
}

static bool is_core_function(const Ir *ir, Op function) {
  Block body = function_body(function);
  return body.ptr && IS_NULL(mlirBlockGetNextInRegion(body)) &&
         are_core_values(block_arguments(ir, body));
}

bool has_seeds(const Ir *ir, Op request) {
  Attr activities = attr_of(request, "activity");
  int count = has_attr(request, "split");
  for (int i = 0; i < mlirArrayAttrGetNumElements(activities); i++)
    count += same_text(text_of(ir, mlirArrayAttrGetElement(activities, i)), "dup")
                 ? 1 + request_width(request)
                 : 1;
  return operand_count(request) > count;
}

bool is_core_op(Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  if (has_attr(op, MARK_FORWARD) || has_attr(op, MARK_BODY) || is_named(op, "llvm.switch"))
    return false;
  if (is_request(ir, op))
    return !has_seeds(ir, op) && (kind_of(ir, referenced_symbol(ir, op)) != OP_FUNCTION ||
                                  is_core_function(ir, referenced_symbol(ir, op)));
  if (is_among(op, "llvm.* ad.* offload.* nvvm.*"))
    return true;
  if (!are_core_values(operands(ir, op)) || !are_core_values(results(ir, op)))
    return false;
  if (kind == OP_FUNCTION || kind == OP_FUNCTION_CALL)
    return is_core_function(ir, kind == OP_FUNCTION ? op : referenced_symbol(ir, op));
  if (kind == OP_FOR)
    return is_canonical_loop(ir, op);
  return kind != OP_OTHER || rule_of(ir, op) ||
         is_among(op, "arith.*i arith.cmpf arith.?itofp ub.poison");
}

bool is_handwritten(const Ir *ir) {
  static const char *const imported[] = {"layout",  "sparsity", "split", "uniform",
                                         "derived", "needs",    "inner", "existing"};
  EACH_OF (op, nested_ops(ir, ir->module)) {
    if (is_among(op, "ad.* offload.*") &&
        !is_among(op, "ad.gradient ad.tangent ad.detach ad.apply"))
      return false;
    for (int i = 0; is_request(ir, op) && i < COUNT_OF(imported); i++)
      if (has_attr(op, imported[i]))
        return false;
  }
  return !ir->device;
}

/* A call of the C library that lowering adds has to find an llvm.func of its name, or none. */
static void declare_in_llvm(Ir *ir, Op function) {
  const char *name = symbol_name(ir, function);
  Type type = mlirTypeAttrGetValue(attr_of(function, "function_type"));
  Types inputs = {0};
  for (int i = 0; i < mlirFunctionTypeGetNumInputs(type); i++)
    PUSH(ir->arena, inputs, mlirFunctionTypeGetInput(type, i));
  Type returned =
      mlirFunctionTypeGetNumResults(type) ? mlirFunctionTypeGetResult(type, 0) : (Type){0};
  Builder b = builder_before(ir, function);
  mlirSymbolTableErase(ir->symbols, function);
  declare_external(&b, name, returned, inputs);
  EACH_OF (call, nested_ops_of_kind(ir, ir->module, OP_FUNCTION_CALL)) {
    b = builder_before(ir, call);
    if (same_text(text_attr(ir, call, "callee"), name))
      replace_op(call, results(ir, build_external_call(&b, name, returned, operands(ir, call))));
  }
}

static void settle_functions(Ir *ir) {
  EACH_OF (function, nested_ops_of_kind(ir, ir->module, OP_FUNCTION)) {
    if (take_mark(function, MARK_NO_DIFF))
      add_function_flag(ir, function, NOTE_NO_DIFF);
    if (IS_NULL(function_body(function)) && is_libm_rule(symbol_name(ir, function)))
      declare_in_llvm(ir, function);
    else if (function_body(function).ptr && has_attr(function, "sym_visibility") &&
             !has_attr(function, "llvm.linkage") && !has_attr(function, "llvm.emit_c_interface"))
      make_internal(ir, function);
  }
}

/* MLIR would call a library of its own for a copy, and prints an assertion's text to a buffer. */
static void spell_out(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  if (is_named(op, "memref.copy") && mlirTypeIsAMemRef(type_of(operand(op, 0))) &&
      !mlirTypeIsAShaped(element_of(operand(op, 0)))) {
    copy_array(&b, operand(op, 0), operand(op, 1));
  } else if (is_named(op, "cf.assert") && !ir->device) {
    Builder stop = builder_in_new_block(&b);
    Value text = build_string(&stop, text_attr(ir, op, "msg"));
    add_function_flag(
        ir,
        referenced_symbol(ir, build_external_call(&stop, "__adlir_fail", (Type){0}, VALUES(text))),
        "noreturn");
    build_when(&b, build_not(&b, operand(op, 0)), &stop);
  } else {
    return;
  }
  mlirOperationDestroy(op);
}

static void lower_to_loops(Ir *ir) {
  decompose(ir, ir->module);
  bufferize(ir);
  if (ir->failed)
    return;
  settle_functions(ir);
  call_contractions(ir);
  run_passes(ir, "convert-bufferization-to-memref,expand-realloc");
  EACH_OF (op, nested_ops(ir, ir->module))
    spell_out(ir, op);
  run_passes(ir, to_loops);
  if (!ir->failed)
    lower_complex_ops(ir);
  if (!ir->failed)
    lower_numbers(ir);
}

static bool is_device_code(const Ir *ir, Op op) { return kind_of(ir, op) == OP_GPU_MODULE; }

/* What the conversions at the end of the pipeline take. */
static bool is_nearly_lowered(Ir *ir, Op op) {
  if (kind_of(ir, op) == OP_FUNCTION)
    return function_body(op).ptr || !is_libm_rule(symbol_name(ir, op));
  EACH_OF (value, results(ir, op))
    if (is_tensor(value) || is_memref(value) ||
        (mlirTypeIsAVector(type_of(value)) && rank_of(value) != 1))
      return false;
  if (is_among(op, "math.*"))
    return lanewise_rule(ir, op) && mlirFloatTypeGetWidth(element_of(result(op, 0))) >= 32;
  return !has_attr(op, MARK_BODY) &&
         (is_among(op, "llvm.* arith.* func.* ad.* offload.* nvvm.* cf.*br builtin.module") ||
          kind_of(ir, op) != OP_OTHER || is_foreign(op));
}

void lower_arrays(Ir *ir) {
  restore_foreign_ops(ir);
  bool needed = false;
  EACH_OF (function, module_functions(ir))
    needed |= holds_tensors(ir, function);
  Ops ops = {0};
  collect_ops(ir, ir->module, is_device_code, &ops);
  EACH (op, ops)
    needed = needed || !is_nearly_lowered(ir, op);
  if (!needed)
    return;
  load_dialects(ir);
  check_rules(ir);
  if (ir->failed)
    return;
  expand_foreign_ops(ir, false);
  lower_to_loops(ir);
  run_passes(ir, to_llvm);
}

void refuse_to_lower(Ir *ir, Op op) {
  report(ir, op, "nothing lowers this '%s'%s [ad-unsupported]", op_name(op),
         is_foreign(op) ? "; give it an " MARK_BODY ", or run its dialect's passes first" : "");
}

static void check_lowered(Ir *ir) {
  EACH_OF (op, nested_ops(ir, ir->module))
    if (!is_among(op, "llvm.* nvvm.* builtin.unrealized_conversion_cast"))
      refuse_to_lower(ir, op);
}

void lower_for_import(Ir *ir, Ops *set_aside) {
  load_dialects(ir);
  lower_kernels(ir);
  if (!ir->failed)
    call_requests(ir);
  if (!ir->failed)
    expand_foreign_ops(ir, true);
  if (set_aside && !ir->failed)
    outline_foreign_ops(ir, set_aside);
  if (!ir->failed)
    lower_to_loops(ir);
  EACH_OF (op, nested_ops_of_kind(ir, ir->module, OP_DETACH)) {
    Builder b = builder_before(ir, op);
    replace_op(op, VALUES(build_detached(&b, operand(op, 0))));
  }
  run_passes(ir, to_llvm);
  if (!ir->failed)
    check_lowered(ir);
  run_passes(ir, "ensure-debug-info-scope-on-llvm-func");
}
