/* A store to an argument that the caller passed as enzyme_dupnoneed is left out, unless the
 * function may read it. LLVM then removes the arithmetic that served only that store. */
#include "schedule/schedule.h"
#include "schedule/tape_size.h"

static Op only_user(const Ir *ir, Op op, OpKind kind) {
  MlirOpOperand use =
      result_count(op) == 1 ? mlirValueGetFirstUse(result(op, 0)) : (MlirOpOperand){0};
  bool only = use.ptr && !mlirOpOperandGetNextUse(use).ptr;
  return only && kind_of(ir, mlirOpOperandGetOwner(use)) == kind ? mlirOpOperandGetOwner(use)
                                                                 : (Op){0};
}

static bool may_be_read(const Ir *ir, Access store, Accesses reads) {
  EACH (read, reads)
    if (may_overlap(store, read) && may_follow(ir, read, store.op))
      return true;
  return false;
}

/* With the ops that would take it back and make it again. */
static void erase_store(const Ir *ir, Op store) {
  Op undo = mlirOperationGetNextInBlock(store), redo = undo;
  if (kind_of(ir, undo) == OP_UNDO) {
    while (kind_of(ir, redo) != OP_RELEASE)
      redo = mlirOperationGetNextInBlock(redo);
    mlirOperationDestroy(redo);
    mlirOperationDestroy(undo);
  }
  mlirOperationDestroy(store);
}

static void drop_stores(Footprints *footprints, Op function) {
  Ir *ir = footprints->ir;
  Accesses all = accesses_in(footprints, function), reads = {0};
  EACH (access, all)
    if ((access.traits & (READS | OPAQUE)) && IS_NULL(only_user(ir, access.op, OP_UNDO)))
      PUSH(ir->arena, reads, access);
  reads = distinct_accesses(ir, reads);
  Ops dropped = {0};
  EACH (access, all)
    if (has_attr(access.op, MARK_UNNEEDED) && !(access.traits & OPAQUE) &&
        !may_be_read(ir, access, reads))
      PUSH(ir->arena, dropped, access.op);
  EACH (store, dropped)
    erase_store(ir, store);
  erase_dead_ops(ir, function);
}

void drop_unneeded_stores(Ir *ir) {
  Footprints footprints = {ir};
  Map functions = {0};
  EACH_OF (store, ir->device ? (Ops){0} : nested_ops_of_kind(ir, ir->module, OP_STORE))
    if (has_attr(store, MARK_UNNEEDED))
      map_add(ir->arena, &functions, enclosing_function(ir, store).ptr);
  EACH (entry, functions.entries)
    drop_stores(&footprints, (Op){(void *)entry.key});
}
