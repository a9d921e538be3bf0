/* A store to an argument that the caller passed as enzyme_dupnoneed is left out, unless the
 * function may read it. So is a result that the caller does not use. The arithmetic that served
 * only those goes too, which frees loops from the order of their sums. */
#include "ir/control.h"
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

static void note_live(const Ir *ir, Map *live, Value value) { map_add(ir->arena, live, value.ptr); }

/* A carried value, or its loop's result, needs the first and the next. */
static void note_sources(const Ir *ir, Map *live, Value value) {
  Op op = definition(value),
     holder = op.ptr ? op : mlirBlockGetParentOperation(defining_block(value));
  if (is_loop(ir, holder) && is_canonical_loop(ir, holder)) {
    Loop loop = loop_of(ir, holder);
    EACH (carried, loop.carried)
      if (SAME(carried, value) || SAME(loop.results.items[carried_at], value)) {
        note_live(ir, live, loop.initial.items[carried_at]);
        note_live(ir, live, loop.next.items[carried_at]);
      }
  } else if (op.ptr && kind_of(ir, op) == OP_IF) {
    for (int arm = 0; arm < 2; arm++)
      note_live(
          ir, live,
          operand(terminator(region_block(op, arm)), (int)mlirOpResultGetResultNumber(value)));
  } else if (op.ptr) {
    EACH_OF (input, operands(ir, op))
      note_live(ir, live, input);
  }
}

/* It only hands its floats on to a result or a carried value. */
static bool hands_on(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  Op holder = kind == OP_YIELD || kind == OP_CONDITION ? parent_op(op) : op;
  return kind_of(ir, holder) == OP_IF || (is_loop(ir, holder) && is_canonical_loop(ir, holder));
}

static bool closes_while(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_YIELD && kind_of(ir, parent_op(op)) == OP_WHILE;
}

/* A float that only feeds itself is not unused, so erase_dead_ops would keep it. */
static void erase_dead_floats(Ir *ir, Op function) {
  erase_dead_ops(ir, function);
  Ops ops = nested_ops(ir, function);
  Map live = {0};
  EACH (op, ops) {
    bool computes = result_count(op) == 1 && is_float(result(op, 0)) &&
                    !mlirOperationGetNumRegions(op) && bridge_is_effect_free(op);
    EACH_OF (input, computes || hands_on(ir, op) ? NO_VALUES : operands(ir, op))
      note_live(ir, &live, input);
  }
  EACH (entry, live.entries)
    if (is_float((Value){entry.key}))
      note_sources(ir, &live, (Value){entry.key});
  EACH (op, ops)
    EACH_OF (input, hands_on(ir, op) && !closes_while(ir, op) ? operands(ir, op) : NO_VALUES) {
      Builder b = builder_before(ir, op);
      if (is_float(input) && !map_get(&live, input.ptr))
        mlirOperationSetOperand(op, input_at, build_float(&b, type_of(input), 0));
    }
  erase_dead_ops(ir, function);
}

static int count_calls(const Ir *ir, Ops ops, Op function) {
  int count = 0;
  EACH (op, ops)
    count += SAME(callee_of(ir, op), function);
  return count;
}

/* Gives whether there was one. */
static bool drop_result(Ir *ir, Ops calls, Op pullback) {
  Op function = callee_of(ir, pullback), last = terminator(function_body(function));
  if (!operand_count(last) || !is_float(operand(last, 0)) ||
      mlirValueGetFirstUse(result(pullback, 0)).ptr || count_calls(ir, calls, function) != 1)
    return false;
  Builder b = builder_before(ir, last);
  mlirOperationSetOperand(last, 0, build_float(&b, type_of(operand(last, 0)), 0));
  return true;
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
  erase_dead_floats(ir, function);
}

void drop_unneeded_stores(Ir *ir) {
  Footprints footprints = {ir};
  Map functions = {0};
  EACH_OF (store, ir->device ? (Ops){0} : nested_ops_of_kind(ir, ir->module, OP_STORE))
    if (has_attr(store, MARK_UNNEEDED))
      map_add(ir->arena, &functions, enclosing_function(ir, store).ptr);
  Ops calls = {0};
  EACH_OF (op, ir->device ? (Ops){0} : nested_ops(ir, ir->module))
    if (has_attr(op, "callee"))
      PUSH(ir->arena, calls, op);
  EACH (call, calls)
    if (kind_of(ir, call) == OP_PULLBACK && drop_result(ir, calls, call))
      map_add(ir->arena, &functions, callee_of(ir, call).ptr);
  EACH (entry, functions.entries)
    drop_stores(&footprints, (Op){(void *)entry.key});
}
