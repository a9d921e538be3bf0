/* A large tape is written once and read once, in no cache. The hardware's prefetchers stop at each
 * page, and lose a stream that is interrupted as often as a tape's is. */
#include "ir/control.h"
#include "ir/teams.h"
#include "lower/lower.h"

enum { LINE = 64, DISTANCE = 2048, LEAST_BYTES = 32 };

static void build_prefetch(const Builder *b, Value address, int64_t ahead, bool writes) {
  Type i32 = b->ir->i32;
  build_named(b, "llvm.intr.prefetch", NO_TYPES,
              VALUES(build_indexed(b, b->ir->i8, address, build_size(b, ahead))),
              ATTRS({"rw", mlirIntegerAttrGet(i32, writes)}, {"hint", mlirIntegerAttrGet(i32, 3)},
                    {"cache", mlirIntegerAttrGet(i32, 1)}),
              (Blocks){0});
}

/* A vector gets its own, and so does the first word of a record. */
void prefetch_tapes(Ir *ir) {
  Map fetched = {0};
  EACH_OF (op, ir->device ? (Ops){0} : nested_ops(ir, ir->module)) {
    bool writes = kind_of(ir, op) == OP_STORE;
    int64_t space = (writes || kind_of(ir, op) == OP_LOAD) && has_attr(op, MARK_SPACE)
                        ? integer_attr(op, MARK_SPACE)
                        : 0;
    if ((space != RECORD_SPACE && !is_tape_array(space)) || !is_loop(ir, enclosing_scope(ir, op)) ||
        is_cold(ir, op))
      continue;
    int64_t size = stored_size(ir, type_of(writes ? operand(op, 0) : result(op, 0)));
    bool wanted =
        size >= LEAST_BYTES ||
        (space == RECORD_SPACE && map_add(ir->arena, &fetched, mlirOperationGetBlock(op).ptr));
    Builder b = builder_before(ir, op);
    for (int64_t at = 0; wanted && at < size; at += LINE)
      build_prefetch(&b, operand(op, writes), at + (writes ? DISTANCE : -DISTANCE), writes);
  }
}
