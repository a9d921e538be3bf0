#include "ir/ir.h"

#include <mlir-c/Dialect/LLVM.h>

static const char *const kind_names[] = {
    "",
#define KIND(kind, name) name,
#include "ir/kinds.def"
#undef KIND
};

Ir ir_open(Arena *arena, Op module) {
  MlirContext context = mlirOperationGetContext(module);
  Ir ir = {.arena = arena,
           .context = context,
           .module = module,
           .symbols = mlirSymbolTableCreate(module),
           .device = has_attr(module, MARK_ARCH),
           .inner = has_attr(module, MARK_INNER),
           .i1 = mlirIntegerTypeGet(context, 1),
           .i8 = mlirIntegerTypeGet(context, 8),
           .i32 = mlirIntegerTypeGet(context, 32),
           .i64 = mlirIntegerTypeGet(context, 64),
           .f32 = mlirF32TypeGet(context),
           .f64 = mlirF64TypeGet(context),
           .f80 = mlirTypeParseGet(context, text_ref("f80")),
           .pointer = mlirLLVMPointerTypeGet(context, 0)};
  ir.gpu = ir.device && !same_text(text_attr(&ir, module, MARK_ARCH), "host");
  for (int kind = 1; kind < OP_KIND_COUNT; kind++)
    map_put(arena, &ir.kinds, mlirIdentifierGet(context, text_ref(kind_names[kind])).ptr,
            (const void *)&kind_names[kind]);
  return ir;
}

void ir_close(Ir *ir) {
  mlirSymbolTableDestroy(ir->symbols);
  bridge_close_layouts(ir->target);
}

void reread_symbols(Ir *ir) {
  mlirSymbolTableDestroy(ir->symbols);
  ir->symbols = mlirSymbolTableCreate(ir->module);
}

void run_passes_on(Ir *ir, Op op, const char *passes) {
  ir->failed = ir->failed || !bridge_run_nested(ir->pass, op, passes);
}

void run_passes(Ir *ir, const char *passes) {
  run_passes_on(ir, ir->module, passes);
  reread_symbols(ir);
}

MlirStringRef text_ref(const char *text) { return mlirStringRefCreateFromCString(text); }

const char *intern(const Ir *ir, MlirStringRef text) {
  return text.length ? mlirIdentifierStr(mlirIdentifierGet(ir->context, text)).data : "";
}

OpKind kind_of(const Ir *ir, Op op) {
  const char *const *entry = (const char *const *)map_get(&ir->kinds, mlirOperationGetName(op).ptr);
  return entry ? (OpKind)(entry - kind_names) : OP_OTHER;
}

const char *kind_name(OpKind kind) { return kind_names[kind]; }
const char *op_name(Op op) { return mlirIdentifierStr(mlirOperationGetName(op)).data; }

Op definition(Value value) {
  return mlirValueIsAOpResult(value) ? mlirOpResultGetOwner(value) : (Op){0};
}

Op defined_by(const Ir *ir, Value value, OpKind kind) {
  Op op = definition(value);
  return op.ptr && kind_of(ir, op) == kind ? op : (Op){0};
}

Block defining_block(Value value) {
  Op op = definition(value);
  return op.ptr ? mlirOperationGetBlock(op) : mlirBlockArgumentGetOwner(value);
}

int operand_count(Op op) { return (int)mlirOperationGetNumOperands(op); }
int result_count(Op op) { return (int)mlirOperationGetNumResults(op); }

static Values new_values(const Ir *ir, int count) {
  return (Values){NEW_ARRAY(ir->arena, Value, count), count, count};
}

Values operands(const Ir *ir, Op op) {
  Values values = new_values(ir, operand_count(op));
  for (int i = 0; i < values.count; i++)
    values.items[i] = operand(op, i);
  return values;
}

Values results(const Ir *ir, Op op) {
  Values values = new_values(ir, result_count(op));
  for (int i = 0; i < values.count; i++)
    values.items[i] = result(op, i);
  return values;
}

Values block_arguments(const Ir *ir, Block block) {
  Values values = new_values(ir, (int)mlirBlockGetNumArguments(block));
  for (int i = 0; i < values.count; i++)
    values.items[i] = mlirBlockGetArgument(block, i);
  return values;
}

Types types_of(const Ir *ir, Values values) {
  Types types = {0};
  EACH (value, values)
    PUSH(ir->arena, types, type_of(value));
  return types;
}

Values values_from(Values values, int first) {
  return first < values.count ? (Values){values.items + first, values.count - first, 0} : NO_VALUES;
}

Block region_block(Op op, int region) {
  bool exists = region < mlirOperationGetNumRegions(op);
  return exists ? mlirRegionGetFirstBlock(mlirOperationGetRegion(op, region)) : (Block){0};
}

Ops block_ops(const Ir *ir, Block block) {
  Ops ops = {0};
  EACH_OP (op, block)
    PUSH(ir->arena, ops, op);
  return ops;
}

static bool is_module(Op op) { return mlirModuleFromOperation(op).ptr; }

Ops inner_modules(const Ir *ir) {
  Ops modules = {0};
  EACH_OP (op, region_block(ir->module, 0))
    if (is_module(op))
      PUSH(ir->arena, modules, op);
  return modules;
}

void collect_ops(const Ir *ir, Op root, bool (*is_leaf)(const Ir *, Op), Ops *ops) {
  EACH_INNER_BLOCK (block, root)
    EACH_OP (op, block) {
      PUSH(ir->arena, *ops, op);
      if (!is_module(op) && (!is_leaf || !is_leaf(ir, op)))
        collect_ops(ir, op, is_leaf, ops);
    }
}

Ops nested_ops(const Ir *ir, Op root) {
  Ops ops = {0};
  collect_ops(ir, root, NULL, &ops);
  return ops;
}

Ops nested_ops_of_kind(const Ir *ir, Op root, OpKind kind) {
  Ops all = nested_ops(ir, root), ops = {0};
  EACH (op, all)
    if (kind_of(ir, op) == kind)
      PUSH(ir->arena, ops, op);
  return ops;
}

void replace_op(Op op, Values values) {
  EACH (value, values)
    mlirValueReplaceAllUsesOfWith(result(op, value_at), value);
  mlirOperationDestroy(op);
}

void erase_dead_ops(const Ir *ir, Op root) {
  Ops ops = nested_ops(ir, root);
  EACH_REVERSED (op, ops)
    if (bridge_is_trivially_dead(op) && kind_of(ir, op) != OP_OBSERVE)
      mlirOperationDestroy(op);
}

Attr attr_of(Op op, const char *name) {
  return mlirOperationGetAttributeByName(op, text_ref(name));
}

bool has_attr(Op op, const char *name) { return !IS_NULL(attr_of(op, name)); }

void set_attr(Op op, const char *name, Attr value) {
  mlirOperationSetAttributeByName(op, text_ref(name), value);
}

void set_mark(Op op, const char *name) {
  set_attr(op, name, mlirUnitAttrGet(mlirOperationGetContext(op)));
}

bool take_mark(Op op, const char *name) {
  return mlirOperationRemoveAttributeByName(op, text_ref(name));
}

bool is_plain(Op access) {
  return !has_attr(access, "volatile_") && !integer_attr(access, "ordering");
}

bool lists_number(Op op, const char *name, int number) {
  Attr list = attr_of(op, name);
  for (int i = 0; list.ptr && i < mlirDenseArrayGetNumElements(list); i++)
    if (mlirDenseI32ArrayGetElement(list, i) == number)
      return true;
  return false;
}

const char *text_of(const Ir *ir, Attr attr) {
  if (attr.ptr && mlirAttributeIsAString(attr))
    return intern(ir, mlirStringAttrGetValue(attr));
  if (attr.ptr && mlirAttributeIsAFlatSymbolRef(attr))
    return intern(ir, mlirFlatSymbolRefAttrGetValue(attr));
  return NULL;
}

const char *text_attr(const Ir *ir, Op op, const char *name) {
  return text_of(ir, attr_of(op, name));
}

int64_t integer_attr(Op op, const char *name) {
  Attr attr = attr_of(op, name);
  return attr.ptr && mlirAttributeIsAInteger(attr) ? mlirIntegerAttrGetValueInt(attr) : 0;
}

Attr string_attr(const Ir *ir, const char *text) {
  return mlirStringAttrGet(ir->context, text_ref(text));
}

Attr symbol_attr(const Ir *ir, const char *name) {
  return mlirFlatSymbolRefAttrGet(ir->context, text_ref(name));
}

Attr parse_attr(const Ir *ir, const char *text) {
  return mlirAttributeParseGet(ir->context, text_ref(text));
}

void print_piece(MlirStringRef piece, void *printer) {
  Printer *p = printer;
  append_bytes(p->arena, &p->text, piece.data, piece.length);
}

const char *printed_text(const Printer *printer) {
  return arena_string(printer->arena, printer->text.items, (size_t)printer->text.count);
}

const char *print_attr(const Ir *ir, Attr attr) {
  Printer printer = {ir->arena};
  mlirAttributePrint(attr, print_piece, &printer);
  return printed_text(&printer);
}

bool is_constant(const Ir *ir, Value value) {
  Op op = definition(value);
  OpKind kind = op.ptr ? kind_of(ir, op) : OP_OTHER;
  return kind == OP_CONSTANT || kind == OP_ARITH_CONSTANT || kind == OP_NULL || kind == OP_POISON ||
         kind == OP_UNDEF || kind == OP_ADDRESS_OF;
}

static Attr constant_attr(const Ir *ir, Value value) {
  return is_constant(ir, value) ? attr_of(definition(value), "value") : (Attr){0};
}

bool constant_integer(const Ir *ir, Value value, int64_t *number) {
  Attr attr = constant_attr(ir, value);
  if (IS_NULL(attr) || !mlirAttributeIsAInteger(attr) || !mlirTypeIsAInteger(type_of(value)))
    return false;
  *number = mlirIntegerAttrGetValueInt(attr);
  return true;
}

bool constant_float(const Ir *ir, Value value, double *number) {
  Attr attr = constant_attr(ir, value);
  if (IS_NULL(attr) || !mlirAttributeIsAFloat(attr))
    return false;
  *number = mlirFloatAttrGetValueDouble(attr);
  return true;
}
