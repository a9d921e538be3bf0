#include "ir/symbols.h"

#include "ir/kernel_names.h"
#include "ir/llvm.h"
#include "ir/report.h"

#include <mlir-c/Dialect/LLVM.h>
#include <string.h>

const char *symbol_name(const Ir *ir, Op symbol) { return text_attr(ir, symbol, "sym_name"); }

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
  return ir->chosen.count ? ir->chosen : requests_in(ir, ir->module);
}

int request_width(Op request) {
  return has_attr(request, "width") ? (int)integer_attr(request, "width") : 1;
}

const char *const callee_roles[CALLEE_ROLES] = {"callee", "forward", "augment", "reverse",
                                                "partials"};

Ops referenced_symbols(const Ir *ir, Op op) {
  Ops symbols = {0};
  Op first = referenced_symbol(ir, op);
  if (first.ptr)
    PUSH(ir->arena, symbols, first);
  for (int i = 1; first.ptr && kind_of(ir, op) == OP_CUSTOM && i < CALLEE_ROLES; i++)
    if (has_attr(op, callee_roles[i]))
      PUSH(ir->arena, symbols, find_symbol(ir, text_attr(ir, op, callee_roles[i])));
  return symbols;
}

Block function_body(Op function) { return region_block(function, 0); }

Op enclosing_function(const Ir *ir, Op op) {
  while (op.ptr && !is_function(ir, op))
    op = parent_op(op);
  return op;
}

Ops module_functions(const Ir *ir) {
  Ops functions = {0};
  EACH_OP (op, region_block(ir->module, 0))
    if (is_function(ir, op) && function_body(op).ptr)
      PUSH(ir->arena, functions, op);
  return functions;
}

const char *function_note(const Ir *ir, Op function, const char *key) {
  Attr notes = attr_of(function, "passthrough");
  for (int i = 0; notes.ptr && i < mlirArrayAttrGetNumElements(notes); i++) {
    Attr note = mlirArrayAttrGetElement(notes, i);
    bool pair = mlirAttributeIsAArray(note) && mlirArrayAttrGetNumElements(note) == 2;
    const char *name = text_of(ir, pair ? mlirArrayAttrGetElement(note, 0) : note);
    if (name && same_text(name, key))
      return pair ? text_of(ir, mlirArrayAttrGetElement(note, 1)) : "";
  }
  return NULL;
}

void add_function_flag(const Ir *ir, Op function, const char *flag) {
  if (function_note(ir, function, flag))
    return;
  Attr notes = attr_of(function, "passthrough");
  VEC(Attr) all = {0};
  for (int i = 0; notes.ptr && i < mlirArrayAttrGetNumElements(notes); i++)
    PUSH(ir->arena, all, mlirArrayAttrGetElement(notes, i));
  PUSH(ir->arena, all, string_attr(ir, flag));
  set_attr(function, "passthrough", mlirArrayAttrGet(ir->context, all.count, all.items));
}

Attr argument_attr(Op function, int at, const char *name) {
  Attr all = attr_of(function, "arg_attrs");
  if (IS_NULL(all) || at >= mlirArrayAttrGetNumElements(all))
    return (Attr){0};
  return mlirDictionaryAttrGetElementByName(mlirArrayAttrGetElement(all, at), text_ref(name));
}

static bool is_private_function(const Ir *ir, Op op) {
  if (kind_of(ir, op) == OP_FUNCTION)
    return has_attr(op, "llvm.linkage");
  return kind_of(ir, op) == OP_LLVM_FUNCTION && function_note(ir, op, "adlir-copy");
}

void erase_unused_functions(Ir *ir) {
  Ops live = {0};
  Map seen = {0};
  EACH_OP (op, region_block(ir->module, 0))
    if (!is_private_function(ir, op) && map_add(ir->arena, &seen, op.ptr))
      PUSH(ir->arena, live, op);
  EACH (user, live) {
    Ops ops = nested_ops(ir, user);
    EACH (op, ops) {
      Ops symbols = referenced_symbols(ir, op);
      EACH (symbol, symbols)
        if (map_add(ir->arena, &seen, symbol.ptr))
          PUSH(ir->arena, live, symbol);
    }
  }
  EACH_OP (op, region_block(ir->module, 0))
    if (!map_get(&seen, op.ptr))
      mlirSymbolTableErase(ir->symbols, op);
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

/* Keeps LLVM's string attributes, which tune code generation. The others describe the model. */
static Attr tuning_notes(const Ir *ir, Op model) {
  Attr notes = attr_of(model, "passthrough");
  VEC(Attr) kept = {0};
  for (int i = 0; notes.ptr && i < mlirArrayAttrGetNumElements(notes); i++) {
    Attr note = mlirArrayAttrGetElement(notes, i);
    const char *text = print_attr(ir, note);
    if (mlirAttributeIsAArray(note) ? strchr(text, '-') && !strstr(text, "adlir-")
                                    : starts_with(text, "\"sanitize_"))
      PUSH(ir->arena, kept, note);
  }
  return kept.count ? mlirArrayAttrGet(ir->context, kept.count, kept.items) : (Attr){0};
}

static Op begin_like(Ir *ir, OpKind kind, Op model, const char *suffix, Attrs attrs) {
  static const char *const inherited[] = {"target_cpu",    "tune_cpu",     "target_features",
                                          "frame_pointer", "uwtable_kind", "convergent",
                                          "no_unwind"};
  PUSH(ir->arena, attrs, (Named){"passthrough", tuning_notes(ir, model)});
  for (int i = 0; i < COUNT_OF(inherited); i++)
    PUSH(ir->arena, attrs, (Named){inherited[i], attr_of(model, inherited[i])});
  const char *name = format(ir->arena, "%s.%s", symbol_name(ir, model), suffix);
  return add_symbol(ir, kind, location_of(model), name, attrs, mlirBlockCreate(0, NULL, NULL));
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

void finish_function(const Builder *b, Op function, Values returned) {
  build_effect(b, OP_RETURN, returned);
  update_function_type(b->ir, function);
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
                SAME(type, ir->f32)   ? "float"
                : SAME(type, ir->f64) ? "double"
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

Op build_external_call(const Builder *b, const char *name, Type type, Values inputs) {
  Ir *ir = b->ir;
  declare_external(b, name, type, types_of(ir, inputs));
  Attr segments = mlirDenseI32ArrayGet(ir->context, 2, (int32_t[]){inputs.count, 0});
  return build_op(b, OP_CALL, type.ptr ? TYPES(type) : NO_TYPES, inputs,
                  ATTRS({"callee", symbol_attr(ir, name)}, {"operandSegmentSizes", segments},
                        {"op_bundle_sizes", mlirDenseI32ArrayGet(ir->context, 0, NULL)}));
}

Attr memory_effects_attr(const Ir *ir, const char *access) {
  return parse_attr(ir,
                    format(ir->arena,
                           "#llvm.memory_effects<other = none, argMem = %s, inaccessibleMem = %s, "
                           "errnoMem = none, targetMem0 = none, targetMem1 = none>",
                           access, access));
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

Op create_twin_global(Ir *ir, Op model, const char *suffix) {
  Builder b = builder_at_end(ir, mlirBlockCreate(0, NULL, NULL), location_of(model));
  OpKind initial = is_shared_global(ir, model) ? OP_UNDEF : OP_NULL;
  build_effect(&b, OP_LLVM_RETURN, VALUES(build_value(&b, initial, global_type(model), NO_VALUES)));
  Attrs attrs = ATTRS(
      {"global_type", attr_of(model, "global_type")}, {"addr_space", attr_of(model, "addr_space")},
      {"thread_local_", attr_of(model, "thread_local_")},
      {"alignment", mlirIntegerAttrGet(ir->i64, 16)}, {"dso_local", mlirUnitAttrGet(ir->context)},
      {"linkage", linkage_attr(ir, MlirLLVMLinkageInternal)});
  const char *name = format(ir->arena, "%s.%s", symbol_name(ir, model), suffix);
  return add_symbol(ir, OP_GLOBAL, b.location, name, attrs, b.block);
}
