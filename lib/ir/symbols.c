#include "ir/symbols.h"

#include "ir/calls.h"
#include "ir/kernel_names.h"
#include "ir/llvm.h"
#include "ir/motion.h"
#include "ir/observers.h"
#include "ir/report.h"

#include <mlir-c/Dialect/LLVM.h>
#include <string.h>

/* A closure is named after its function and its purpose. */
const char *symbol_name(const Ir *ir, Op symbol) {
  static const char *const roles[OP_KIND_COUNT] = {[OP_FUSED] = "iteration",
                                                   [OP_REPLAYED] = "loop",
                                                   [OP_CHECKPOINTED] = "step",
                                                   [OP_STEPS] = "steps",
                                                   [OP_PARALLEL] = "team"};
  const char *role = roles[kind_of(ir, symbol)];
  return role ? format(ir->arena, "%s.%s", symbol_name(ir, enclosing_function(ir, symbol)), role)
              : text_attr(ir, symbol, "sym_name");
}

const char *display_name(const Ir *ir, Op symbol) {
  const char *name = symbol_name(ir, symbol);
  return source_name(ir->arena, name);
}

Op find_symbol(const Ir *ir, const char *name) {
  return mlirSymbolTableLookup(ir->symbols, text_ref(name));
}

Op referenced_symbol(const Ir *ir, Op op) {
  const char *name = text_attr(ir, op, kind_of(ir, op) == OP_ADDRESS_OF ? "global_name" : "callee");
  return name ? find_symbol(ir, name) : (Op){0};
}

bool is_function(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_FUNCTION || kind_of(ir, op) == OP_LLVM_FUNCTION;
}

bool is_request(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_GRADIENT || kind_of(ir, op) == OP_TANGENT;
}

Ops requests_in(const Ir *ir, Op root) {
  Ops all = nested_ops(ir, root), requests = {0};
  EACH (op, all)
    if (is_request(ir, op))
      PUSH(ir->arena, requests, op);
  return requests;
}

Ops chosen_requests(const Ir *ir) {
  Ops all = requests_in(ir, ir->module), chosen = {0};
  EACH (request, all)
    if (!ir->inner || has_attr(request, "inner"))
      PUSH(ir->arena, chosen, request);
  return chosen;
}

int request_width(Op request) {
  return has_attr(request, "width") ? (int)integer_attr(request, "width") : 1;
}

const char *const callee_roles[CALLEE_ROLES] = {"callee", "forward", "augment", "reverse",
                                                "partials"};

Block function_body(Op function) { return region_block(function, 0); }

Op enclosing_function(const Ir *ir, Op op) {
  do
    op = parent_op(op);
  while (op.ptr && !is_callable(ir, op));
  return op;
}

Op outer_function(const Ir *ir, Op op) {
  return is_function(ir, op) ? op : outer_function(ir, parent_op(op));
}

Builder builder_at_entry(Ir *ir, Op op) {
  return builder_at_start(ir, function_body(enclosing_function(ir, op)), location_of(op));
}

Ops module_functions(const Ir *ir) {
  Ops functions = {0};
  EACH_OP (op, region_block(ir->module, 0))
    if (is_function(ir, op) && function_body(op).ptr)
      PUSH(ir->arena, functions, op);
  return functions;
}

Attr argument_attr(Op function, int at, const char *name) {
  Attr all = attr_of(function, "arg_attrs");
  if (IS_NULL(all) || at >= mlirArrayAttrGetNumElements(all))
    return (Attr){0};
  return mlirDictionaryAttrGetElementByName(mlirArrayAttrGetElement(all, at), text_ref(name));
}

/* MLIR takes an op of an unknown dialect with one region for a table of symbols, and gives up. */
static bool hides_symbols(const Ir *ir) {
  EACH_OF (op, mlirContextGetAllowUnregisteredDialects(ir->context) ? nested_ops(ir, ir->module)
                                                                    : (Ops){0})
    if (mlirOperationGetNumRegions(op) == 1 &&
        !mlirContextIsRegisteredOperation(ir->context, text_ref(op_name(op))))
      return true;
  return false;
}

void erase_unused_functions(Ir *ir) {
  if (!hides_symbols(ir))
    run_passes(ir, "symbol-dce");
}

/* The symbol table renames it if the name is taken. */
static Op add_symbol(Ir *ir, OpKind kind, Location location, const char *name, Attrs attrs,
                     Block body) {
  Builder b = builder_at_end(ir, region_block(ir->module, 0), location);
  PUSH(ir->arena, attrs, (Named){"sym_name", string_attr(ir, name)});
  Op symbol = build_named(&b, kind_name(kind), NO_TYPES, NO_VALUES, attrs, BLOCKS(body));
  mlirSymbolTableInsert(ir->symbols, symbol);
  return symbol;
}

static Attr linkage_attr(const Ir *ir, MlirLLVMLinkage linkage) {
  return mlirLLVMLinkageAttrGet(ir->context, linkage);
}

static Attr function_type_attr(const Ir *ir, Types inputs, Types outputs) {
  return mlirTypeAttrGet(
      mlirFunctionTypeGet(ir->context, inputs.count, inputs.items, outputs.count, outputs.items));
}

static Op begin_like(Ir *ir, OpKind kind, Op model, const char *suffix, Attrs attrs) {
  static const char *const inherited[] = {"target_cpu",    "tune_cpu",     "target_features",
                                          "frame_pointer", "uwtable_kind", "convergent",
                                          "no_unwind"};
  Op outer = outer_function(ir, model);
  PUSH(ir->arena, attrs, (Named){"passthrough", tuning_notes(ir, outer)});
  for (int i = 0; i < COUNT_OF(inherited); i++)
    PUSH(ir->arena, attrs, (Named){inherited[i], attr_of(outer, inherited[i])});
  const char *name = format(ir->arena, "%s.%s", symbol_name(ir, model), suffix);
  return add_symbol(ir, kind, unscoped_location(model), name, attrs,
                    mlirBlockCreate(0, NULL, NULL));
}

Op begin_function(Ir *ir, Op model, const char *suffix) {
  return begin_like(ir, OP_FUNCTION, model, suffix,
                    ATTRS({"function_type", function_type_attr(ir, NO_TYPES, NO_TYPES)},
                          {"sym_visibility", string_attr(ir, "private")},
                          {"llvm.linkage", linkage_attr(ir, MlirLLVMLinkageInternal)}));
}

static Attr llvm_signature(const Ir *ir, Type returned, Types parameters) {
  return mlirTypeAttrGet(
      mlirLLVMFunctionTypeGet(returned.ptr ? returned : mlirLLVMVoidTypeGet(ir->context),
                              parameters.count, parameters.items, false));
}

Op begin_callback(Ir *ir, Op model, const char *suffix, Types parameters) {
  Op function = begin_like(ir, OP_LLVM_FUNCTION, model, suffix,
                           ATTRS({"function_type", llvm_signature(ir, (Type){0}, parameters)},
                                 {"linkage", linkage_attr(ir, MlirLLVMLinkageInternal)}));
  EACH (type, parameters)
    mlirBlockAddArgument(function_body(function), type, location_of(function));
  return function;
}

void update_function_type(const Ir *ir, Op function) {
  Block body = function_body(function);
  Types inputs = types_of(ir, block_arguments(ir, body));
  set_attr(function, "function_type",
           function_type_attr(ir, inputs, types_of(ir, operands(ir, terminator(body)))));
}

/* MLIR's inliner would leave a variable inside the caller's loops, where it grows the stack. */
void finish_function(const Builder *b, Op function, Values returned) {
  bool named = is_function(b->ir, function);
  build_effect(b, named ? OP_RETURN : OP_END, returned);
  if (named)
    update_function_type(b->ir, function);
  if (named && holds_kind(b->ir, function, OP_ALLOCA))
    set_mark(function, "no_inline");
}

Op replace_call(Ir *ir, Op op, Op callee, Values inputs) {
  Builder b = builder_before(ir, op);
  Op call = build_call(&b, OP_FUNCTION_CALL, callee, types_of(ir, results(ir, op)), inputs);
  replace_op(op, results(ir, call));
  return call;
}

Op build_call(const Builder *b, OpKind kind, Op callee, Types types, Values inputs) {
  Named name = {"callee", symbol_attr(b->ir, symbol_name(b->ir, callee))};
  return build_op(b, kind, types, inputs, ATTRS(name));
}

const char *runtime_name(const Ir *ir, const char *verb, Type type) {
  return format(ir->arena, "__adlir_%s_%s", verb,
                SAME(type, ir->f32)     ? "float"
                : SAME(type, ir->f64)   ? "double"
                : mlirTypeIsAF16(type)  ? "half"
                : mlirTypeIsABF16(type) ? "bfloat"
                                        : "int");
}

Op declare_external(const Builder *b, const char *name, Type type, Types parameters) {
  Ir *ir = b->ir;
  Op known = find_symbol(ir, name);
  if (known.ptr)
    return known;
  return add_symbol(ir, OP_LLVM_FUNCTION, mlirLocationUnknownGet(ir->context), name,
                    ATTRS({"function_type", llvm_signature(ir, type, parameters)},
                          {"no_unwind", mlirUnitAttrGet(ir->context)}),
                    (Block){0});
}

Op build_llvm_call(const Builder *b, OpKind kind, Types types, Values inputs, Named target) {
  Attr segments = mlirDenseI32ArrayGet(b->ir->context, 2, (int32_t[]){inputs.count, 0});
  return build_op(b, kind, types, inputs,
                  ATTRS(target, {"operandSegmentSizes", segments},
                        {"op_bundle_sizes", mlirDenseI32ArrayGet(b->ir->context, 0, NULL)}));
}

Op build_external_call(const Builder *b, const char *name, Type type, Values inputs) {
  Ir *ir = b->ir;
  declare_external(b, name, type, types_of(ir, inputs));
  return build_llvm_call(b, OP_CALL, type.ptr ? TYPES(type) : NO_TYPES, inputs,
                         (Named){"callee", symbol_attr(ir, name)});
}

Attr memory_effects_attr(const Ir *ir, const char *access) {
  return parse_attr(ir,
                    format(ir->arena,
                           "#llvm.memory_effects<other = none, argMem = %s, inaccessibleMem = %s, "
                           "errnoMem = none, targetMem0 = none, targetMem1 = none>",
                           access, access));
}

Op build_pure_call(const Builder *b, const char *name, Type type, Values inputs) {
  Op call = build_external_call(b, name, type, inputs);
  set_attr(call, "memory_effects", memory_effects_attr(b->ir, "none"));
  set_mark(call, "will_return");
  set_mark(call, "no_unwind");
  return call;
}

Value build_address(const Builder *b, Op symbol) {
  Ir *ir = b->ir;
  Type type = mlirLLVMPointerTypeGet(ir->context, (unsigned)integer_attr(symbol, "addr_space"));
  Named name = {"global_name", symbol_attr(ir, symbol_name(ir, symbol))};
  return result(build_op(b, OP_ADDRESS_OF, TYPES(type), NO_VALUES, ATTRS(name)), 0);
}

Value build_string(const Builder *b, const char *text) {
  Ir *ir = b->ir;
  size_t size = strlen(text) + 1;
  Attrs attrs =
      ATTRS({"global_type", mlirTypeAttrGet(mlirLLVMArrayTypeGet(ir->i8, (unsigned)size))},
            {"value", mlirStringAttrGet(ir->context, mlirStringRefCreate(text, size))},
            {"constant", mlirUnitAttrGet(ir->context)},
            {"linkage", linkage_attr(ir, MlirLLVMLinkagePrivate)});
  Location nowhere = mlirLocationUnknownGet(ir->context);
  return build_address(b, add_symbol(ir, OP_GLOBAL, nowhere, "adlir.text", attrs, (Block){0}));
}

void build_failure(const Builder *b, const char *text) {
  const char *message =
      format(b->ir->arena, "%s: error: %s", position_text(b->ir, b->location), text);
  build_external_call(b, "__adlir_fail", (Type){0}, VALUES(build_string(b, message)));
}

void build_failure_if(const Builder *b, Value condition, const char *text) {
  Builder stop = builder_in_new_block(b);
  build_failure(&stop, text);
  build_when(b, condition, &stop);
}

Type global_type(Op global) { return mlirTypeAttrGetValue(attr_of(global, "global_type")); }

bool is_shared_global(const Ir *ir, Op global) {
  return integer_attr(global, "addr_space") == SPACE_SHARED ||
         (ir->device && strstr(symbol_name(ir, global), SHARED_SUFFIX));
}

Op declare_variable(Ir *ir, const char *name) {
  Op known = find_symbol(ir, name);
  Attrs attrs = ATTRS({"global_type", mlirTypeAttrGet(ir->i8)},
                      {"linkage", linkage_attr(ir, MlirLLVMLinkageExternal)});
  return known.ptr ? known
                   : add_symbol(ir, OP_GLOBAL, mlirLocationUnknownGet(ir->context), name, attrs,
                                (Block){0});
}

Op declare_thread_variable(Ir *ir, const char *name, Type type) {
  Op known = find_symbol(ir, name);
  if (known.ptr)
    return known;
  Builder b =
      builder_at_end(ir, mlirBlockCreate(0, NULL, NULL), mlirLocationUnknownGet(ir->context));
  build_effect(&b, OP_LLVM_RETURN, VALUES(build_null(&b, type)));
  return add_symbol(ir, OP_GLOBAL, b.location, name,
                    ATTRS({"global_type", mlirTypeAttrGet(type)},
                          {"thread_local_", mlirUnitAttrGet(ir->context)},
                          {"linkage", linkage_attr(ir, MlirLLVMLinkageInternal)}),
                    b.block);
}

/* On a GPU each block has its own, since no more than a block's threads can clear one together. */
Op create_twin_global(Ir *ir, Op model, const char *suffix) {
  Builder b = builder_at_end(ir, mlirBlockCreate(0, NULL, NULL), location_of(model));
  bool moves = ir->gpu && !is_shared_global(ir, model);
  OpKind initial = moves || is_shared_global(ir, model) ? OP_UNDEF : OP_NULL;
  build_effect(&b, OP_LLVM_RETURN, VALUES(build_value(&b, initial, global_type(model), NO_VALUES)));
  Attrs attrs = ATTRS({"global_type", attr_of(model, "global_type")},
                      {"addr_space", moves ? mlirIntegerAttrGet(ir->i32, SPACE_SHARED)
                                           : attr_of(model, "addr_space")},
                      {"thread_local_", attr_of(model, "thread_local_")},
                      {"alignment", mlirIntegerAttrGet(ir->i64, 16)},
                      {"dso_local", mlirUnitAttrGet(ir->context)},
                      {"linkage", linkage_attr(ir, MlirLLVMLinkageInternal)});
  const char *name = format(ir->arena, "%s.%s", symbol_name(ir, model), suffix);
  return add_symbol(ir, OP_GLOBAL, b.location, name, attrs, b.block);
}
