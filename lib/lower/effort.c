/* LLVM's unrolling, unswitching and inlining take more than linear time. A generated function that
 * is already huge, as a library's unrolled kernel becomes, gains too little from them. */
#include "ir/symbols.h"
#include "lower/lower.h"

enum { LARGE_FUNCTION = 500, LARGE_MODULE = 60000 };

void limit_effort(Ir *ir) {
  cut_long_functions(ir);
  Ops functions = module_functions(ir);
  if (nested_ops(ir, ir->module).count < LARGE_MODULE)
    return;
  EACH (function, functions)
    if (kind_of(ir, function) == OP_FUNCTION && nested_ops(ir, function).count > LARGE_FUNCTION) {
      add_function_flag(ir, function, "optsize");
      add_function_flag(ir, function, "noinline");
    }
}
