/* What linearizing adds for OpenMP: which functions have to mirror their waits, and which teams can
 * be reversed only one thread at a time. */
#include "analysis/loops/races.h"
#include "diff/linearizer.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "ir/teams.h"

#include <string.h>

/* A team that touches no derivative needs no reverse sweep, whatever it waits for. */
void activate_waits(Linearizer *l, Ops calls) {
  Ir *ir = l->ir;
  Map live = {0};
  map_add(ir->arena, &live, l->p->root.ptr);
  for (int before = 0; before != live.entries.count;) {
    before = live.entries.count;
    EACH (call, calls) {
      Op caller = enclosing_function(ir, call);
      if (map_get(&live, caller.ptr) &&
          (!is_closure(ir, call) || map_get(&l->active, call.ptr) || runs_in_team(l->p, caller)))
        map_add(ir->arena, &live, callee_of(ir, call).ptr);
    }
  }
  EACH (step, l->p->steps)
    if (step.role == ROLE_TEAMWORK && kind_of(ir, step.op) != OP_RECALL &&
        map_get(&live, step.function.ptr))
      map_add(ir->arena, &l->active, step.function.ptr);
}

/* Words that are told apart at run time are added to in place. */
static bool adds_in_place(const Ir *ir, Op op) {
  const char *pattern = text_attr(ir, op, "pattern");
  return is_shared_by_team(ir, op) &&
         (has_attr(op, "mixed") || has_attr(op, "tagged") || has_attr(op, "overlaid") ||
          has_attr(op, "tagged_target") || has_attr(op, "tagged_source") ||
          has_attr(op, "message") || (pattern && strpbrk(pattern, "mwut")));
}

/* So is whatever a rule is given. */
static bool hands_shared_to_rule(const Program *p, Op op) {
  if (role_of(p->ir, op) != ROLE_OPAQUE || !is_varied_call(p, op))
    return false;
  EACH_OF (input, operands(p->ir, op))
    EACH_OF (node, reachable_nodes(p, cell_of(p, input)))
      if (is_shared_node(p, node) && holds_varied(p, (Cell){node}))
        return true;
  return false;
}

static Op find_turn_taker(const Linearizer *l, Op function) {
  Ops functions = functions_under(l->ir, function, NULL);
  EACH_REVERSED (one, functions) {
    Op version = {map_get(&l->functions, one.ptr)};
    Ops ops = version.ptr ? nested_ops(l->ir, one) : (Ops){0};
    EACH (op, ops)
      if (hands_shared_to_rule(l->p, op) || reaches_unnamed(l->ir, op))
        return op;
    ops = version.ptr ? nested_ops(l->ir, version) : (Ops){0};
    EACH (op, ops)
      if (adds_in_place(l->ir, op))
        return op;
  }
  return (Op){0};
}

bool takes_turns(const Program *p) { return p->ir->inner || has_attr(p->request, "sparsity"); }

void mark_nested_teams(const Program *p) {
  EACH (step, p->steps)
    if (kind_of(p->ir, step.op) == OP_PARALLEL && runs_in_team(p, step.function))
      set_mark(step.op, "nested");
}

void mark_turns(const Linearizer *l) {
  EACH (entry, l->functions.entries) {
    Op team = {is_closure(l->ir, (Op){entry.value}) ? entry.value : NULL};
    Op cause = team.ptr && l->p->reverse ? find_turn_taker(l, (Op){(void *)entry.key}) : (Op){0};
    if (team.ptr && takes_turns(l->p)) {
      set_mark(team, "turns");
    } else if (cause.ptr) {
      set_mark(team, "reverse_turns");
      remark(l->ir, cause, "the threads take turns in the reverse sweep, as this adds in place");
    }
  }
}
