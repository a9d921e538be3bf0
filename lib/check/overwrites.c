/* The reverse sweep calls a linear function's transpose with the other arguments that the function
 * had. What they point to is not saved, so a later write to it would change the derivative. */
#include "analysis/loops/footprint.h"
#include "check/messages.h"
#include "ir/calls.h"
#include "ir/motion.h"

/* The op, and every call under which it runs. */
static Ops sites_of(const Program *p, Op op) {
  Ops sites = {0};
  Map seen = {0};
  PUSH(p->ir->arena, sites, op);
  for (int i = 0; i < sites.count; i++) {
    Op function = enclosing_function(p->ir, sites.items[i]);
    bool *known = RECORD(p->ir->arena, &seen, function.ptr, bool);
    EACH (step, p->steps)
      if (!*known && step.role == ROLE_CALL && SAME(callee_of(p->ir, step.op), function))
        PUSH(p->ir->arena, sites, step.op);
    *known = true;
  }
  return sites;
}

static bool may_run_after(const Ir *ir, Ops writes, Ops calls) {
  EACH (write, writes)
    EACH (call, calls) {
      if (!SAME(enclosing_function(ir, write), enclosing_function(ir, call)))
        continue;
      if (SAME(write, call) ? !SAME(outermost_loop(ir, call), call)
                            : may_follow(ir, (Access){write}, call))
        return true;
    }
  return false;
}

static Values written_by(const Program *p, Step step) {
  if (has_attr(step.op, MARK_MUTED))
    return NO_VALUES;
  Values written = step.role == ROLE_OPAQUE ? operands(p->ir, step.op) : NO_VALUES;
  if (step.role == ROLE_STORE || step.role == ROLE_COPY || step.role == ROLE_FILL)
    PUSH(p->ir->arena, written, operand(step.op, step.role == ROLE_STORE));
  return written;
}

/* The op of the block that holds this one, or null. */
static Op holder_in(Block block, Op op) {
  while (op.ptr && !SAME(mlirOperationGetBlock(op), block))
    op = parent_op(op);
  return op;
}

/* It fills an object that is new each time, before any of the calls that this one reaches. */
static bool initializes(const Program *p, Op write, Value address, Ops calls) {
  Op source = definition(base_of(p->ir, address));
  Role role = source.ptr ? role_of(p->ir, source) : ROLE_INERT;
  if (role != ROLE_ALLOCA && role != ROLE_ALLOCATE)
    return false;
  Block block = mlirOperationGetBlock(source);
  Op own = holder_in(block, write);
  EACH (call, calls) {
    Op other = holder_in(block, call);
    if (other.ptr && !mlirOperationIsBeforeInBlock(own, other))
      return false;
  }
  return true;
}

static Op find_overwrite(const Program *p, Op open, Value argument) {
  Nodes nodes = reachable_nodes(p, cell_of(p, argument));
  Ops calls = sites_of(p, open);
  EACH (step, p->steps)
    EACH_OF (address, written_by(p, step))
      EACH (node, nodes)
        if (is_pointer(address) && cell_of(p, address).node == node &&
            !initializes(p, step.op, address, calls) &&
            may_run_after(p->ir, sites_of(p, step.op), calls))
          return step.op;
  return (Op){0};
}

static void check_arguments(const Program *p, Op open) {
  const Effect *effect = effect_of(p->ir, open);
  EACH_OF (argument, operands(p->ir, open)) {
    if (operand_effect(effect, argument_at) != 'z' || !is_pointer(argument) ||
        derivative_in(p, argument))
      continue;
    Op write = find_overwrite(p, open, argument);
    if (write.ptr)
      warn(p->ir, write,
           "this may change what an argument of the linear function at %s points to, which its "
           "transpose reads later; allocate an object for each call, or wrap this in "
           "ad_no_diff() if it changes nothing that the function reads [ad-overwritten]",
           position_text(p->ir, location_of(open)));
  }
}

void check_overwrites(const Program *p, Op routine) {
  EACH_OF (input, operands(p->ir, routine))
    if (definition(input).ptr && calls_function(p->ir, definition(input), "__adlir_open_linear"))
      check_arguments(p, definition(input));
}
