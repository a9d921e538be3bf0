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
  if (!b->ir->gpu) {
    build_external_call(b, "__adlir_barrier", (Type){0}, NO_VALUES);
    return;
  }
  const char *name = operand_count(op) ? "nvvm.bar.warp.sync" : "gpu.barrier";
  build_named(b, name, NO_TYPES, operands(b->ir, op), NO_ATTRS, (Blocks){0});
}

static Value read_on_cpu(const Builder *b, Op op, const char *axis) {
  static const char *const names[] = {"offload.thread_id", "offload.block_id", "offload.block_dim",
                                      "offload.grid_dim"};
  int which = 0;
  while (!same_text(op_name(op), names[which]))
    which++;
  Value number = build_integer(b, b->ir->i32, 3 * which + (*axis - 'x'));
  return result(build_external_call(b, "__adlir_coordinate", b->ir->i32, VALUES(number)), 0);
}

/* Each coordinate has a namesake in the gpu dialect. */
static Value read_on_gpu(const Builder *b, Op op, const char *axis) {
  Ir *ir = b->ir;
  Named dimension = {"dimension", parse_attr(ir, format(ir->arena, "#gpu<dim %s>", axis))};
  Op read =
      build_named(b, format(ir->arena, "gpu%s", strchr(op_name(op), '.')),
                  TYPES(mlirIndexTypeGet(ir->context)), NO_VALUES, ATTRS(dimension), (Blocks){0});
  return build_value(b, OP_INDEX_CAST, ir->i32, results(ir, read));
}

static void lower_op(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  if (kind_of(ir, op) == OP_BARRIER) {
    lower_barrier(&b, op);
    mlirOperationDestroy(op);
  } else if (kind_of(ir, op) == OP_WARP_SHUFFLE) {
    Type type = type_of(result(op, 0));
    replace_op(op, results(ir, build_external_call(&b, runtime_name(ir, "shuffle", type), type,
                                                   operands(ir, op))));
  } else {
    replace_op(op,
               VALUES((ir->gpu ? read_on_gpu : read_on_cpu)(&b, op, text_attr(ir, op, "axis"))));
  }
}

/* LLVM must not move a call that waits for other threads across a branch. */
static void mark_convergent(Ir *ir) {
  EACH_OP (op, region_block(ir->module, 0))
    if (kind_of(ir, op) == OP_LLVM_FUNCTION && starts_with(symbol_name(ir, op), "__adlir_"))
      set_mark(op, "convergent");
}

static void move_to_gpu_module(Ir *ir) {
  Builder b = builder_at_end(ir, region_block(ir->module, 0), location_of(ir->module));
  Builder inside = builder_in_new_block(&b);
  move_ops(&inside, mlirBlockGetFirstOperation(b.block), (Op){0});
  const char *target = format(ir->arena, "[#nvvm.target<chip = %s>]",
                              print_attr(ir, attr_of(ir->module, MARK_ARCH)));
  build_named(&b, kind_name(OP_GPU_MODULE), NO_TYPES, NO_VALUES,
              ATTRS({"sym_name", string_attr(ir, "kernels")}, {"targets", parse_attr(ir, target)}),
              BLOCKS(inside.block));
}

void lower_to_gpu_module(Ir *ir) {
  if (!ir->device)
    return;
  EACH_OF (op, nested_ops(ir, ir->module))
    if (starts_with(op_name(op), "offload."))
      lower_op(ir, op);
  mark_convergent(ir);
  if (ir->gpu)
    move_to_gpu_module(ir);
  take_mark(ir->module, MARK_ARCH);
}
