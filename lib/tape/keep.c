/* Copies to the tape the operands of a library that may be overwritten before its adjoint runs.
 * That is often only feared, as of a fixed matrix beside a state that evolves. So in a loop an
 * operand is first compared with its last copy, which then serves again. */
#include "adlir/runtime.h"
#include "analysis/library.h"
#include "tape/tape.h"

enum { ALIGNMENT = 16 };

static Value build_matrix_copy(const Builder *b, Op keep) {
  Ir *ir = b->ir;
  Value bytes = operand(keep, SIZE_MEMBER);
  for (int member = ROWS_MEMBER; member <= COLUMNS_MEMBER; member++)
    bytes = build_binary(b, OP_MUL, bytes, operand(keep, member));
  bytes = build_binary(b, OP_ADD, bytes, build_size(b, AD_KEPT_HEADER));
  Values inputs = VALUES(build_scratch(b, bytes, ALIGNMENT));
  APPEND(ir->arena, inputs, operands(ir, keep));
  return result(build_external_call(b, "__adlir_keep", ir->pointer, inputs), 0);
}

/* Nothing that a function puts on the tape is given back before it returns. */
static Value build_shared_copy(const Builder *b, Op keep) {
  Ir *ir = b->ir;
  Builder top = builder_at_entry(ir, keep);
  Value variable = build_variable(&top, ir->pointer);
  build_store(&top, build_null(&top, ir->pointer), variable);
  Values inputs = VALUES(build_load(b, ir->pointer, variable));
  APPEND(ir->arena, inputs, operands(ir, keep));
  Value same = result(build_external_call(b, "__adlir_is_kept", ir->i32, inputs), 0);
  Arm reuse = begin_arm(b), renew = begin_arm(b);
  reuse.yields = VALUES(inputs.items[0]);
  renew.yields = VALUES(build_matrix_copy(&renew.builder, keep));
  build_store(&renew.builder, renew.yields.items[0], variable);
  return result(build_if(b, build_compare(b, NE, same, build_integer(b, ir->i32, 0)), reuse, renew),
                0);
}

/* In a function that runs both sweeps at once, only its own writes count. */
static Map find_unchanged(Footprints *footprints, Op function) {
  Ir *ir = footprints->ir;
  Map unchanged = {0};
  if (find_turn(ir, function).ptr)
    return unchanged;
  Accesses all = accesses_in(footprints, function), kinds = distinct_accesses(ir, all);
  EACH (read, all)
    if (kind_of(ir, read.op) == OP_KEEP && read.space.ptr &&
        !meets(read, accesses_from(ir, kinds, read.op), WRITES))
      map_add(ir->arena, &unchanged, read.op.ptr);
  return unchanged;
}

static void lower_keep(Ir *ir, Op keep, bool unchanged) {
  Builder b = builder_before(ir, keep);
  bool repeats = is_loop(ir, enclosing_scope(ir, keep));
  Value copy = unchanged ? build_null(&b, ir->pointer)
               : repeats ? build_shared_copy(&b, keep)
                         : build_matrix_copy(&b, keep);
  replace_op(keep, VALUES(copy));
}

static void lower_backup(Ir *ir, Op backup) {
  Builder b = builder_before(ir, backup);
  Value copy = build_scratch(&b, operand(backup, 1), ALIGNMENT);
  build_copy(&b, OP_MEMCPY, copy, operand(backup, 0), operand(backup, 1));
  replace_op(backup, VALUES(copy));
}

void keep_matrices(Ir *ir) {
  EACH_OF (backup, nested_ops_of_kind(ir, ir->module, OP_BACKUP))
    lower_backup(ir, backup);
  Footprints footprints = {ir};
  Ops keeps = nested_ops_of_kind(ir, ir->module, OP_KEEP);
  Map functions = {0};
  EACH (keep, keeps) {
    Op function = enclosing_function(ir, keep);
    if (!map_get(&functions, function.ptr))
      *RECORD(ir->arena, &functions, function.ptr, Map) = find_unchanged(&footprints, function);
  }
  EACH (keep, keeps)
    lower_keep(ir, keep, map_get(map_get(&functions, enclosing_function(ir, keep).ptr), keep.ptr));
}
