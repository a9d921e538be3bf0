/* What OpenMP code and MPI's windows may not do around a derivative. */
#include "analysis/loops/races.h"
#include "check/messages.h"
#include "ir/mpi_names.h"
#include "ir/teams.h"

#include <string.h>

const char *openmp_construct(const Ir *ir, Op call) {
  static const char *const constructs[][2] = {{"__kmpc_cancel", "cancel"},
                                              {"__kmpc_task_allow_completion", "detach"},
                                              {"__kmpc_fork_teams", "teams"},
                                              {"__kmpc_push_num_teams", "teams"},
                                              {"__kmpc_threadprivate", "threadprivate"},
                                              {"__kmpc_alloc", "allocate"},
                                              {"__kmpc_aligned_alloc", "allocate"},
                                              {"__kmpc_free", "allocate"},
                                              {"__tgt_", "target"}};
  const char *name = kind_of(ir, call) == OP_CALL ? text_attr(ir, call, "callee") : NULL;
  for (int i = 0; name && i < COUNT_OF(constructs); i++)
    if (starts_with(name, constructs[i][0]))
      return format(ir->arena, "OpenMP's '%s'", constructs[i][1]);
  return name && starts_with(name, "__kmpc_")
             ? format(ir->arena, "this OpenMP construct, which calls '%s'", name)
             : NULL;
}

static bool has_derivative(const Program *p, Op function) {
  EACH_OF (one, functions_under(p->ir, function, NULL))
    EACH_OF (op, nested_ops(p->ir, one))
      if (result_count(op) && is_varied(p, result(op, 0)))
        return true;
  return false;
}

/* It may change who waits for whom, whatever its operands are. */
static void check_region(const Program *p, Op region) {
  Ops functions = has_derivative(p, region) ? functions_under(p->ir, region, NULL) : (Ops){0};
  EACH_REVERSED (function, functions)
    EACH_OF (call, nested_ops_of_kind(p->ir, function, OP_CALL))
      if (role_of(p->ir, call) == ROLE_OPAQUE && !is_doomed(p->ir, parent_op(call)) &&
          openmp_construct(p->ir, call)) {
        refuse(p, call, NULL, "cannot differentiate through %s [ad-unsupported]",
               openmp_construct(p->ir, call));
        return;
      }
}

/* Only the thread that makes the request clears its shadow. */
static void check_global(const Program *p, Step step) {
  Op global = referenced_symbol(p->ir, step.op);
  if (!has_attr(global, "thread_local_") || !has_shadow(p, global_cell(p, global)))
    return;
  MlirOpOperand use = mlirValueGetFirstUse(result(step.op, 0));
  refuse(p, use.ptr ? mlirOpOperandGetOwner(use) : step.op, "make it private to the region",
         "a parallel region cannot keep a derivative in '%s', which is threadprivate "
         "[ad-unsupported]",
         display_name(p->ir, global));
}

/* Other requests look at the windows when they run. A start is opaque where no model replaced it.
 */
static void check_unnamed(const Program *p, Op call) {
  const char *callee = has_attr(call, MARK_MUTED) ? NULL : text_attr(p->ir, call, "callee");
  if (callee && is_window_function(callee) && (p->ir->inner || has_attr(p->request, "sparsity")))
    refuse(p, call, "wrap the call in ad_no_diff() if the window holds no derivative",
           "a derivative cannot pass through a window [ad-unsupported]");
  else if (callee && is_start_function(callee))
    refuse(p, call, "call MPI_Start by that name, or wrap the call in ad_no_diff()",
           "cannot tell which memory '%s' sends and receives [ad-unsupported]", callee);
}

void check_threads(const Program *p) {
  EACH (function, p->functions)
    if (is_closure(p->ir, function))
      check_region(p, function);
  EACH (step, p->steps)
    if (step.role == ROLE_GLOBAL && runs_in_team(p, step.function))
      check_global(p, step);
    else if (step.role == ROLE_OPAQUE)
      check_unnamed(p, step.op);
    else if (p->reverse && kind_of(p->ir, step.op) == OP_RECALL)
      refuse(
          p, p->request, "make the outer derivative a forward one, as ad_hessian does",
          "a gradient with critical sections or atomics has no gradient itself [ad-unsupported]");
}
