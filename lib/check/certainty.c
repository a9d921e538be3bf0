/* What is so on every run of a request that does not abort: which ops run, and which values have a
 * derivative or point to one. It follows no branch, so its answers do not hang on the precision of
 * the other analyses. Erring towards "certain" only makes a guard an error. */
#include "check/messages.h"

typedef struct {
  const Program *p;
  Map *certain; /* Ops, values, globals, and the bodies that have been entered. */
} Walk;

/* What stands for the object behind a pointer. */
static const void *key_of(Ir *ir, Value value) {
  Value base = base_of(ir, value);
  Op address = defined_by(ir, base, OP_ADDRESS_OF);
  return address.ptr ? referenced_symbol(ir, address).ptr : base.ptr;
}

bool is_certain_value(Ir *ir, const Map *certain, Value value) {
  return map_get(certain, key_of(ir, value));
}

static void pass_on(Walk *w, Value from, Value to) {
  if (is_certain_value(w->p->ir, w->certain, from))
    map_add(w->p->ir->arena, w->certain, key_of(w->p->ir, to));
}

static void pass_links(Walk *w, Op op, Role role) {
  EACH_OF (link, links_of(w->p->ir, op, role)) {
    pass_on(w, link.from, link.to);
    if (role == ROLE_CALL && is_pointer(link.to))
      pass_on(w, link.to, link.from);
  }
}

static void join_choices(Walk *w, Op op, Role role) {
  Links links = links_of(w->p->ir, op, role);
  for (int i = 0, half = links.count / 2; i < half; i++)
    if (is_certain_value(w->p->ir, w->certain, links.items[i].from))
      pass_on(w, links.items[half + i].from, links.items[i].to);
}

static void walk_block(Walk *w, Block block, bool runs);

static void walk_op(Walk *w, Op op, Role role, bool runs) {
  Ir *ir = w->p->ir;
  if (role == ROLE_IF || role == ROLE_SELECT) {
    EACH_INNER_BLOCK (arm, op)
      walk_block(w, arm, false);
    join_choices(w, op, role);
  } else if (role == ROLE_LOOP || (role == ROLE_CALL && runs)) {
    pass_links(w, op, role);
    Block body = role == ROLE_LOOP ? loop_of(ir, op).body : function_body(callee_of(ir, op));
    if (map_add(ir->arena, w->certain, body.ptr))
      walk_block(w, body, runs);
    pass_links(w, op, role);
  } else if (role == ROLE_STORE || role == ROLE_COPY) {
    if (runs)
      pass_on(w, operand(op, role == ROLE_COPY), operand(op, role == ROLE_STORE));
  } else if (role == ROLE_LOAD || role == ROLE_PRIMITIVE || role == ROLE_CONVERT ||
             role == ROLE_MOVE) {
    EACH_OF (input, operands(ir, op))
      pass_on(w, input, result(op, 0));
  }
}

static void walk_block(Walk *w, Block block, bool runs) {
  EACH_OP (op, block) {
    if (runs)
      map_add(w->p->ir->arena, w->certain, op.ptr);
    walk_op(w, op, role_of(w->p->ir, op), runs);
  }
}

Map find_certain(const Program *p) {
  Map certain = {0};
  EACH_OF (parameter, block_arguments(p->ir, function_body(p->root)))
    if (activity_of(p, parameter_at) != ACTIVITY_CONST)
      map_add(p->ir->arena, &certain, parameter.ptr);
  walk_block(&(Walk){p, &certain}, function_body(p->root), true);
  return certain;
}
