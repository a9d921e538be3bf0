#include "offload/offload.h"

#include "ir/symbols.h"

#include <string.h>

/* The gpu dialect has no barrier for a warp. */
static void lower_barrier(const Builder *b, Op op) {
  if (has_attr(op, "in_sweep") || has_attr(op, "turn")) {
    build_external_call(b, has_attr(op, "turn") ? "__adlir_wait_at_turn" : "__adlir_wait_in_sweep",
                        (Type){0}, NO_VALUES);
    return;
  }
  const char *name = operand_count(op) ? "nvvm.bar.warp.sync" : "gpu.barrier";
  build_named(b, name, NO_TYPES, operands(b->ir, op), NO_ATTRS, (Blocks){0});
}

/* Each coordinate has a namesake in the gpu dialect. */
static void lower_op(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  const char *name = format(ir->arena, "gpu%s", strchr(op_name(op), '.'));
  const char *axis = text_attr(ir, op, "axis");
  if (!axis) {
    lower_barrier(&b, op);
    mlirOperationDestroy(op);
    return;
  }
  Named dimension = {"dimension", parse_attr(ir, format(ir->arena, "#gpu<dim %s>", axis))};
  Op read = build_named(&b, name, TYPES(mlirIndexTypeGet(ir->context)), NO_VALUES, ATTRS(dimension),
                        (Blocks){0});
  replace_op(op, VALUES(build_value(&b, OP_INDEX_CAST, ir->i32, results(ir, read))));
}

void lower_to_gpu_module(Ir *ir) {
  if (!ir->device)
    return;
  Ops ops = nested_ops(ir, ir->module);
  EACH (op, ops)
    if (starts_with(op_name(op), "offload."))
      lower_op(ir, op);
  Builder b = builder_at_end(ir, region_block(ir->module, 0), location_of(ir->module));
  Builder inside = builder_in_new_block(&b);
  move_ops_from(&inside, mlirBlockGetFirstOperation(b.block));
  const char *target = format(ir->arena, "[#nvvm.target<chip = %s>]",
                              print_attr(ir, attr_of(ir->module, MARK_ARCH)));
  build_named(&b, kind_name(OP_GPU_MODULE), NO_TYPES, NO_VALUES,
              ATTRS({"sym_name", string_attr(ir, "kernels")}, {"targets", parse_attr(ir, target)}),
              BLOCKS(inside.block));
  mlirOperationRemoveDiscardableAttributeByName(ir->module, text_ref(MARK_ARCH));
}
