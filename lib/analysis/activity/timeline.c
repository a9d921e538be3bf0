#include "analysis/activity/timeline.h"

#include <limits.h>

typedef struct {
  Ops calls, callees;
  int waiting;   /* The calls whose own functions have no place yet. */
  Op home;       /* The innermost scope around all its calls. */
  bool placed;   /* It is neither part of a recursion nor called from one. */
  bool repeated; /* A call stands in a loop. */
  Map hulls;     /* Scope -> the Moments of all its calls. */
} Function;

static Function *function_record(const Timeline *t, Op function) {
  return map_get(&t->functions, function.ptr);
}

/* Null around the root. */
static Op outer_scope(const Timeline *t, Op scope) {
  return is_loop(t->p->ir, scope) ? enclosing_scope(t->p->ir, scope)
                                  : function_record(t, scope)->home;
}

static int depth_of(const Timeline *t, Op scope) {
  int depth = 0;
  while ((scope = outer_scope(t, scope)).ptr)
    depth++;
  return depth;
}

static Op common_scope(const Timeline *t, Op a, Op b) {
  if (IS_NULL(a) || SAME(a, b))
    return b;
  for (int left = depth_of(t, a), right = depth_of(t, b); !SAME(a, b);)
    if (left > right)
      a = outer_scope(t, a), left--;
    else
      b = outer_scope(t, b), right--;
  return a;
}

bool is_repeated(const Timeline *t, Op op) {
  Op scope = enclosing_scope(t->p->ir, op);
  return is_loop(t->p->ir, scope) || !function_record(t, scope)->placed ||
         function_record(t, scope)->repeated;
}

static void place_functions(Timeline *t) {
  Ir *ir = t->p->ir;
  Ops ready = {0};
  PUSH(ir->arena, ready, t->p->root);
  EACH (function, ready) {
    Function *f = function_record(t, function);
    f->placed = true;
    Op home = {0};
    EACH (call, f->calls) {
      home = common_scope(t, home, enclosing_scope(ir, call));
      f->repeated |= is_repeated(t, call);
    }
    f->home = home;
    EACH (callee, f->callees)
      if (!--function_record(t, callee)->waiting && !SAME(callee, t->p->root))
        PUSH(ir->arena, ready, callee);
  }
}

static bool has_one_call(const Function *f) { return f->placed && f->calls.count == 1; }

/* A function with one call is numbered in that call's place. */
static void number_ops(Timeline *t, Op holder, int *next) {
  Ir *ir = t->p->ir;
  EACH_INNER_BLOCK (block, holder)
    EACH_OP (op, block) {
      Moments *moments = RECORD(ir->arena, &t->positions, op.ptr, Moments);
      const Function *callee =
          kind_of(ir, op) == OP_FUNCTION_CALL ? function_record(t, callee_of(ir, op)) : NULL;
      moments->first = ++*next;
      if (!is_closure(ir, op) || !function_record(t, op) || has_one_call(function_record(t, op)))
        number_ops(t, callee && has_one_call(callee) ? callee_of(ir, op) : op, next);
      moments->last = moments->earliest_end = *next;
    }
}

static bool widen_lifetime(Timeline *t, const Node *node, Op scope) {
  Op old = {map_get(&t->lifetimes, node)}, new = node ? common_scope(t, old, scope) : old;
  if (!SAME(old, new))
    map_put(t->p->ir->arena, &t->lifetimes, node, new.ptr);
  return !SAME(old, new);
}

/* A loop's results stand for the values that it carries. */
static void note_values(Timeline *t, Step step) {
  Ir *ir = t->p->ir;
  Op scope = function_record(t, step.function)->placed ? enclosing_scope(ir, step.op) : t->p->root;
  for (int i = 0; i < operand_count(step.op); i++)
    widen_lifetime(t, cell_of(t->p, operand(step.op, i)).node, scope);
  for (int i = 0; i < result_count(step.op); i++)
    widen_lifetime(t, cell_of(t->p, result(step.op, i)).node, scope);
}

static void find_lifetimes(Timeline *t) {
  const Program *p = t->p;
  EACH (step, p->steps)
    note_values(t, step);
  Nodes changed = {0};
  EACH (node, p->shapes.nodes) {
    if (node->merged_into.node)
      continue;
    if (node->flags & NODE_VISIBLE)
      widen_lifetime(t, node, p->root);
    PUSH(p->ir->arena, changed, node);
  }
  EACH (node, changed) {
    Op scope = {map_get(&t->lifetimes, node)};
    for (int i = 0; scope.ptr && i < node->fields.count; i++) {
      Node *pointee = resolve(node->fields.items[i].pointee).node;
      if (widen_lifetime(t, pointee, scope))
        PUSH(p->ir->arena, changed, pointee);
    }
  }
}

Timeline make_timeline(const Program *p) {
  Ir *ir = p->ir;
  Timeline t = {p};
  EACH (function, p->functions)
    RECORD(ir->arena, &t.functions, function.ptr, Function)->home =
        SAME(function, p->root) ? (Op){0} : p->root;
  EACH (step, p->steps)
    if (step.role == ROLE_CALL) {
      Function *callee = function_record(&t, callee_of(ir, step.op)),
               *caller = function_record(&t, step.function);
      PUSH(ir->arena, callee->calls, step.op);
      PUSH(ir->arena, caller->callees, callee_of(ir, step.op));
      callee->waiting++;
    }
  if (!function_record(&t, p->root)->calls.count)
    place_functions(&t);
  int next = 0;
  EACH (function, p->functions)
    if (!has_one_call(function_record(&t, function)))
      number_ops(&t, function, &next);
  find_lifetimes(&t);
  return t;
}

Op lifetime_of(const Timeline *t, Cell cell) {
  Op scope = {cell.node ? map_get(&t->lifetimes, resolve(cell).node) : NULL};
  return scope.ptr ? scope : t->p->root;
}

static void widen(Moments *moments, Moments by) {
  moments->first = by.first < moments->first ? by.first : moments->first;
  moments->last = by.last > moments->last ? by.last : moments->last;
  if (by.earliest_end < moments->earliest_end)
    moments->earliest_end = by.earliest_end;
}

/* Of the calls that lead to it from outside the recursion, if there is one. */
static Moments hull_of(Timeline *t, Op function, Op scope) {
  Ir *ir = t->p->ir;
  Moments *hull = RECORD(ir->arena, &function_record(t, function)->hulls, scope.ptr, Moments);
  if (hull->last)
    return *hull;
  Moments all = {INT_MAX, 0, INT_MAX};
  Map callers = {0};
  map_add(ir->arena, &callers, function.ptr);
  EACH (entry, callers.entries)
    EACH (call, function_record(t, (Op){(void *)entry.key})->calls)
      if (function_record(t, enclosing_function(ir, call))->placed)
        widen(&all, moments_in(t, call, scope));
      else
        map_add(ir->arena, &callers, enclosing_function(ir, call).ptr);
  return *hull = all.last ? all : (Moments){1, INT_MAX};
}

Moments moments_in(Timeline *t, Op op, Op scope) {
  Ir *ir = t->p->ir;
  Op moment = op;
  if (!function_record(t, t->p->root)->placed)
    return (Moments){1, INT_MAX};
  for (Op around; !SAME(around = enclosing_scope(ir, op), scope);) {
    const Function *f = is_loop(ir, around) ? NULL : function_record(t, around);
    if (f && !has_one_call(f))
      return hull_of(t, around, scope);
    op = f ? f->calls.items[0] : around;
    moment = SAME(op, around) ? op : moment;
  }
  return *(Moments *)map_get(&t->positions, moment.ptr);
}
