/* LLVM's unrolling, unswitching and inlining take more than linear time. So in a huge derivative
 * only the functions in which most of the arithmetic is likely to run get them. */
#include "analysis/loops/saving.h"
#include "ir/types.h"
#include "ir/vectors.h"
#include "lower/lower.h"

#include <stdlib.h>

enum { LARGE_FUNCTION = 500, LARGE_MODULE = 60000 }; /* In ops. */
/* How often the float ops of a hot function run, over its size. That takes two loops. */
enum { LEAST_HEAT = 8 };

typedef struct {
  Op function;
  int ops;
  double heat;
} Measured;

static Measured measure(Saving *s, Op function) {
  Ops ops = nested_ops(s->ir, function);
  double work = 0;
  EACH (op, ops)
    if (result_count(op) && operand_count(op) > 1 && holds_floats(result(op, 0)) &&
        kind_of(s->ir, op) != OP_SELECT)
      work += frequency_of(s, mlirOperationGetBlock(op));
  return (Measured){function, ops.count, work / ops.count};
}

static int compare_heat(const void *left, const void *right) {
  const Measured *a = left, *b = right;
  return (a->heat < b->heat) - (a->heat > b->heat);
}

void limit_effort(Ir *ir) {
  cut_long_functions(ir);
  if (nested_ops(ir, ir->module).count < LARGE_MODULE)
    return;
  CallWalk walk = {ir};
  EACH_OF (function, module_functions(ir))
    walk_calls(&walk, function);
  Saving s = {ir};
  weigh_functions(&s, walk.functions);
  VEC(Measured) large = {0};
  EACH (function, walk.functions)
    if (kind_of(ir, function) == OP_FUNCTION && nested_ops(ir, function).count > LARGE_FUNCTION)
      PUSH(ir->arena, large, measure(&s, function));
  if (large.count)
    qsort(large.items, (size_t)large.count, sizeof *large.items, compare_heat);
  int spent = 0;
  EACH (one, large) {
    add_function_flag(ir, one.function, "noinline");
    if (one.heat < LEAST_HEAT || (spent += one.ops) > 2 * LARGE_MODULE)
      add_function_flag(ir, one.function, "optsize");
  }
}

bool is_cold(const Ir *ir, Op op) { return function_note(ir, outer_function(ir, op), "optsize"); }
