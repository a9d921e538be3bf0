/* Imports a module, and turns the calls and intrinsics that stand for ad and offload ops into
 * those ops. */
#include "import/internal.h"
#include "ir/forms.h"
#include "ir/symbols.h"
#include "parallel/openmp.h"

#include <stdlib.h>
#include <string.h>

static void replace_by(Ir *ir, Op call, OpKind kind, Values inputs) {
  Builder b = builder_before(ir, call);
  Op op = build_op(&b, kind, types_of(ir, results(ir, call)), inputs, NO_ATTRS);
  replace_op(call, results(ir, op));
}

/* A request's marker gives one struct of its results. */
static void replace_by_request(const Builder *b, Op call, const char *name, Values inputs,
                               Attrs attrs) {
  Ir *ir = b->ir;
  Type bundle = result_count(call) ? type_of(result(call, 0)) : (Type){0};
  Types types = {0};
  for (int i = 0; bundle.ptr && i < member_count(bundle); i++)
    PUSH(ir->arena, types, member_type(bundle, i));
  Op request = build_named(b, name, types, inputs, attrs, (Blocks){0});
  Value packed = bundle.ptr ? build_poison(b, bundle) : NO_VALUE;
  for (int64_t i = 0; i < types.count; i++) {
    Named position = {"position", mlirDenseI64ArrayGet(ir->context, 1, &i)};
    packed = result(build_op(b, OP_INSERT_VALUE, TYPES(bundle),
                             VALUES(packed, result(request, (int)i)), ATTRS(position)),
                    0);
  }
  replace_op(call, bundle.ptr ? VALUES(packed) : NO_VALUES);
}

/* The functions that the op names are the call's first arguments, or null pointers. */
static void convert_marker(Ir *ir, Op call, Op marker) {
  const char *name = function_note(ir, marker, NOTE_OP),
             *place = function_note(ir, marker, NOTE_PLACE);
  bool requests = function_note(ir, marker, NOTE_ACTIVITY);
  int named = same_text(name, kind_name(OP_CUSTOM)) ? CALLEE_ROLES : requests;
  Attrs attrs = noted_attrs(ir, marker);
  for (int i = 0; i < named; i++)
    PUSH(ir->arena, attrs,
         (Named){callee_roles[i], attr_of(definition(operand(call, i)), "global_name")});
  Builder b = builder_before(ir, call);
  b.location = place ? parse_place(ir, place) : b.location;
  Values inputs = values_from(operands(ir, call), named);
  if (requests)
    replace_by_request(&b, call, name, inputs, attrs);
  else
    replace_op(call, results(ir, build_named(&b, name, types_of(ir, results(ir, call)), inputs,
                                             attrs, (Blocks){0})));
}

static void convert_call(Ir *ir, Op call) {
  Op callee = referenced_symbol(ir, call);
  const char *name = callee.ptr ? symbol_name(ir, callee) : "";
  Builder b = builder_before(ir, call);
  if (same_text(name, TEAM_MARKER) || same_text(name, BARRIER_MARKER)) {
    replace_by(ir, call, same_text(name, TEAM_MARKER) ? OP_TEAM : OP_TEAM_BARRIER, NO_VALUES);
  } else if (same_text(name, EVENT_MARKER)) {
    build_value(&b, OP_EVENT, ir->i64, NO_VALUES);
    mlirOperationDestroy(call);
  } else if (callee.ptr && function_note(ir, callee, NOTE_OP)) {
    convert_marker(ir, call, callee);
  } else if (is_detach_function(name) && operand_count(call) == 1) {
    replace_by(ir, call, OP_DETACH, operands(ir, call));
  }
}

static bool is_block_barrier(Ir *ir, Op op) {
  const char *intrinsic = text_attr(ir, op, "intrin");
  int64_t barrier;
  return same_text(op_name(op), "nvvm.barrier0") ||
         (intrinsic && same_text(intrinsic, "llvm.nvvm.barrier.cta.sync.aligned.all") &&
          constant_integer(ir, operand(op, 0), &barrier) && barrier == 0);
}

static bool is_warp_barrier(Ir *ir, Op op) {
  const char *intrinsic = text_attr(ir, op, "intrin");
  return intrinsic && same_text(intrinsic, "llvm.nvvm.bar.warp.sync");
}

/* In the order of adlir/offload.h's numbers. */
static const char *const coordinates[][2] = {{"nvvm.read.ptx.sreg.tid.", "offload.thread_id"},
                                             {"nvvm.read.ptx.sreg.ctaid.", "offload.block_id"},
                                             {"nvvm.read.ptx.sreg.ntid.", "offload.block_dim"},
                                             {"nvvm.read.ptx.sreg.nctaid.", "offload.grid_dim"}};

static void replace_by_coordinate(Ir *ir, Op op, int which, const char *axis) {
  Builder b = builder_before(ir, op);
  Op read = build_named(&b, coordinates[which][1], TYPES(ir->i32), NO_VALUES,
                        ATTRS({"axis", string_attr(ir, axis)}), (Blocks){0});
  replace_op(op, results(ir, read));
}

static void replace_by_wait(Ir *ir, Op call) {
  Builder b = builder_before(ir, call);
  set_mark(build_effect(&b, OP_BARRIER, NO_VALUES), "in_sweep");
  replace_op(call, NO_VALUES);
}

static void convert_device_op(Ir *ir, Op op) {
  if (is_block_barrier(ir, op) || is_warp_barrier(ir, op)) {
    replace_by(ir, op, OP_BARRIER, is_warp_barrier(ir, op) ? operands(ir, op) : NO_VALUES);
    return;
  }
  for (int i = 0; i < COUNT_OF(coordinates); i++)
    if (starts_with(op_name(op), coordinates[i][0])) {
      replace_by_coordinate(ir, op, i, op_name(op) + strlen(coordinates[i][0]));
      return;
    }
}

/* The calls behind adlir/kernel.h. */
static bool convert_kernel_call(Ir *ir, Op call) {
  static const char *const axes[] = {"x", "y", "z"};
  const char *name = has_attr(call, "callee") ? text_attr(ir, call, "callee") : "";
  int64_t which;
  if (same_text(name, "__adlir_barrier"))
    replace_by(ir, call, OP_BARRIER, NO_VALUES);
  else if (same_text(name, "__adlir_wait_in_sweep"))
    replace_by_wait(ir, call);
  else if (starts_with(name, "__adlir_shuffle_"))
    replace_by(ir, call, OP_WARP_SHUFFLE, operands(ir, call));
  else if (same_text(name, "__adlir_coordinate") &&
           constant_integer(ir, operand(call, 0), &which) && which >= 0 &&
           which / 3 < COUNT_OF(coordinates))
    replace_by_coordinate(ir, call, (int)which / 3, axes[which % 3]);
  else
    return false;
  return true;
}

static void convert_markers(Ir *ir) {
  EACH_OF (op, nested_ops(ir, ir->module)) {
    if (kind_of(ir, op) != OP_CALL && ir->device)
      convert_device_op(ir, op);
    else if (kind_of(ir, op) == OP_CALL && !(ir->device && convert_kernel_call(ir, op)))
      convert_call(ir, op);
  }
  EACH_OP (op, region_block(ir->module, 0))
    if (is_function(ir, op) && function_note(ir, op, NOTE_OP))
      mlirSymbolTableErase(ir->symbols, op);
  erase_dead_ops(ir, ir->module);
  upgrade_module(ir);
}

MlirModule import_module(LLVMModuleRef module, MlirContext context, bool kernels_on_cpu) {
  Arena arena = {0};
  const char *arch = kernels_on_cpu ? "host" : device_arch(&arena, module);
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
