/* Imports a module, and turns the calls and intrinsics that stand for ad and offload ops into
 * those ops. */
#include "import/internal.h"
#include "ir/symbols.h"

#include <stdlib.h>
#include <string.h>

static Location parse_place(const Ir *ir, const char *place) {
  char *file = format(ir->arena, "%s", place);
  unsigned numbers[2] = {0};
  for (int i = 1; i >= 0 && strrchr(file, ':'); i--) {
    char *colon = strrchr(file, ':');
    numbers[i] = (unsigned)strtoul(colon + 1, NULL, 10);
    *colon = 0;
  }
  return mlirLocationFileLineColGet(ir->context, text_ref(file), numbers[0], numbers[1]);
}

static const char *note_or_empty(const Ir *ir, Op function, const char *key) {
  const char *note = function_note(ir, function, key);
  return note ? note : "";
}

static Attr parse_activities(const Ir *ir, const char *words) {
  VEC(Attr) activities = {0};
  for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] != 0))
    PUSH(ir->arena, activities, string_attr(ir, arena_string(ir->arena, words, length)));
  return mlirArrayAttrGet(ir->context, activities.count, activities.items);
}

static void convert_request(Ir *ir, Op call, Op marker) {
  Builder b = builder_before(ir, call);
  b.location = parse_place(ir, note_or_empty(ir, marker, "adlir-place"));
  Type bundle = result_count(call) ? type_of(result(call, 0)) : (Type){0};
  Types types = {0};
  for (int i = 0; bundle.ptr && i < member_count(bundle); i++)
    PUSH(ir->arena, types, member_type(bundle, i));
  bool forward = same_text(function_note(ir, marker, "adlir-request"), "tangent");
  const char *layout = note_or_empty(ir, marker, "adlir-layout");
  Op request = build_op(
      &b, forward ? OP_TANGENT : OP_GRADIENT, types, values_from(operands(ir, call), 1),
      ATTRS({"callee", attr_of(definition(operand(call, 0)), "global_name")},
            {"activity", parse_activities(ir, note_or_empty(ir, marker, "adlir-activity"))},
            {"layout", *layout ? string_attr(ir, layout) : (Attr){0}}));
  Value packed = bundle.ptr ? build_poison(&b, bundle) : NO_VALUE;
  for (int64_t i = 0; i < types.count; i++) {
    Named position = {"position", mlirDenseI64ArrayGet(ir->context, 1, &i)};
    Values inputs = VALUES(packed, result(request, (int)i));
    packed = result(build_op(&b, OP_INSERT_VALUE, TYPES(bundle), inputs, ATTRS(position)), 0);
  }
  replace_op(call, bundle.ptr ? VALUES(packed) : NO_VALUES);
}

static void convert_call(Ir *ir, Op call) {
  Op callee = referenced_symbol(ir, call);
  if (IS_NULL(callee))
    return;
  if (function_note(ir, callee, "adlir-request")) {
    convert_request(ir, call, callee);
  } else if (function_note(ir, callee, "adlir-typed")) {
    Builder b = builder_before(ir, call);
    Named layout = {"layout", string_attr(ir, function_note(ir, callee, "adlir-typed"))};
    build_op(&b, OP_TYPED, NO_TYPES, operands(ir, call), ATTRS(layout));
    mlirOperationDestroy(call);
  } else if (is_detach_function(symbol_name(ir, callee)) && operand_count(call) == 1) {
    Builder b = builder_before(ir, call);
    Value value = operand(call, 0);
    replace_op(call, VALUES(build_value(&b, OP_DETACH, type_of(value), VALUES(value))));
  }
}

static bool is_block_barrier(Ir *ir, Op op) {
  const char *intrinsic = text_attr(ir, op, "intrin");
  int64_t barrier;
  return same_text(op_name(op), "nvvm.barrier0") ||
         (intrinsic && same_text(intrinsic, "llvm.nvvm.barrier.cta.sync.aligned.all") &&
          constant_integer(ir, operand(op, 0), &barrier) && barrier == 0);
}

static void convert_device_op(Ir *ir, Op op) {
  static const char *const coordinates[][2] = {{"nvvm.read.ptx.sreg.tid.", "offload.thread_id"},
                                               {"nvvm.read.ptx.sreg.ctaid.", "offload.block_id"},
                                               {"nvvm.read.ptx.sreg.ntid.", "offload.block_dim"},
                                               {"nvvm.read.ptx.sreg.nctaid.", "offload.grid_dim"}};
  Builder b = builder_before(ir, op);
  if (is_block_barrier(ir, op)) {
    build_effect(&b, OP_BARRIER, NO_VALUES);
    mlirOperationDestroy(op);
    return;
  }
  for (int i = 0; i < COUNT_OF(coordinates); i++)
    if (starts_with(op_name(op), coordinates[i][0])) {
      Named axis = {"axis", string_attr(ir, op_name(op) + strlen(coordinates[i][0]))};
      Op read =
          build_named(&b, coordinates[i][1], TYPES(ir->i32), NO_VALUES, ATTRS(axis), (Blocks){0});
      replace_op(op, results(ir, read));
      return;
    }
}

static void convert_markers(Ir *ir) {
  Ops ops = nested_ops(ir, ir->module);
  EACH (op, ops) {
    if (kind_of(ir, op) == OP_CALL)
      convert_call(ir, op);
    else if (ir->device)
      convert_device_op(ir, op);
  }
  EACH_OP (op, region_block(ir->module, 0))
    if (is_function(ir, op) &&
        (function_note(ir, op, "adlir-request") || function_note(ir, op, "adlir-typed")))
      mlirSymbolTableErase(ir->symbols, op);
  erase_dead_ops(ir, ir->module);
}

MlirModule import_module(LLVMModuleRef module, MlirContext context) {
  Arena arena = {0};
  const char *arch = device_arch(&arena, module);
  MlirModule imported = bridge_import(module, context);
  if (imported.ptr) {
    Op top = mlirModuleGetOperation(imported);
    if (arch)
      set_attr(top, MARK_ARCH, mlirStringAttrGet(context, text_ref(arch)));
    Ir ir = ir_open(&arena, top);
    convert_markers(&ir);
    ir_close(&ir);
  }
  arena_free(&arena);
  return imported;
}
