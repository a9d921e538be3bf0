/* A condition is a truth table over the first few tests that it is made of, one bit for each row.
 */
#include "analysis/paths.h"

enum { MOST_TESTS = 6 };

typedef struct {
  const Ir *ir;
  Map tests; /* Value -> its table. */
} Tables;

static uint64_t table_of_test(Tables *t, Value test) {
  uint64_t *table = RECORD(t->ir->arena, &t->tests, test.ptr, uint64_t);
  int column = t->tests.entries.count - 1;
  for (unsigned row = 0, is_new = !*table; is_new && column < MOST_TESTS && row < 1U << MOST_TESTS;
       row++)
    *table |= (uint64_t)(row >> column & 1) << row;
  return *table;
}

static uint64_t table_of(Tables *t, Value condition) {
  Op op = definition(condition);
  OpKind kind = op.ptr ? kind_of(t->ir, op) : OP_OTHER;
  int64_t number;
  if (constant_integer(t->ir, condition, &number))
    return number ? UINT64_MAX : 0;
  if (kind == OP_AND || kind == OP_OR || kind == OP_XOR) {
    uint64_t a = table_of(t, operand(op, 0)), b = table_of(t, operand(op, 1));
    return kind == OP_AND ? a & b : kind == OP_OR ? a | b : a ^ b;
  }
  if (kind != OP_SELECT && kind != OP_IF)
    return table_of_test(t, condition);
  uint64_t holds = table_of(t, operand(op, 0)), arms[2];
  for (int i = 0; i < 2; i++)
    arms[i] =
        table_of(t, kind == OP_SELECT
                        ? operand(op, 1 + i)
                        : arm_yields(t->ir, op, i).items[mlirOpResultGetResultNumber(condition)]);
  return (holds & arms[0]) | (~holds & arms[1]);
}

bool one_always_runs(const Ir *ir, Ops ops, Block block) {
  Tables t = {ir};
  uint64_t any = 0;
  EACH (op, ops) {
    uint64_t runs = UINT64_MAX;
    for (Op at = op; !SAME(mlirOperationGetBlock(at), block); at = parent_op(at)) {
      uint64_t holds = table_of(&t, operand(parent_op(at), 0));
      runs &= SAME(mlirOperationGetBlock(at), region_block(parent_op(at), 0)) ? holds : ~holds;
    }
    any |= runs;
  }
  return any == UINT64_MAX && t.tests.entries.count <= MOST_TESTS;
}
