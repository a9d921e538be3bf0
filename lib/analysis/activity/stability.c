/* Time is counted in the root's ops. A loop or a call is one moment, which everything inside it
 * shares; a load is stable if its memory was last written at an earlier moment. */
#include "analysis/activity/stability.h"

#include "analysis/loops/races.h"

typedef struct {
  int first, last;
  int depth; /* Of the loops and recursive calls around it. */
} Moments;

enum { DEEPEST = 8 };

/* C's aliasing rules keep accesses of different scalar types apart, but only at one time: a store
 * may give allocated memory a new type. So the types count only for a member of a struct, which is
 * alive, at a place that the program uses for nothing else. */
typedef enum { UNTYPED, AS_F32, AS_F64, AS_POINTER, AS_INTEGER, ACCESS_TYPES } AccessType;

typedef struct {
  int last[ACCESS_TYPES];
} Writes;

typedef struct {
  const Program *p;
  Ir *ir;
  Map moments;      /* Op of the root, or another function's body -> Moments. */
  Map writes;       /* Node -> Writes. The aliased ones share the entry of the program itself. */
  bool replays;     /* Some loop may be run again from snapshots, so must leave nothing to undo. */
  int deepest_load; /* Of aliased memory. */
  Map awaited;      /* The nodes that messages arrive in. */
} Timeline;

bool is_deferred_free(const Program *p, Op op) {
  return p->reverse &&
         (has_shadow(p, cell_of(p, operand(op, 0))) || SAME(enclosing_scope(p->ir, op), p->root));
}

static Moments *moments_of(Timeline *t, const void *key) {
  return RECORD(t->ir->arena, &t->moments, key, Moments);
}

static Moments when(Timeline *t, Step step) {
  Moments moments = *moments_of(
      t, SAME(step.function, t->p->root) ? step.op.ptr : function_body(step.function).ptr);
  for (Op scope = enclosing_scope(t->ir, step.op); is_loop(t->ir, scope);
       scope = enclosing_scope(t->ir, scope))
    moments.depth++;
  moments.depth += step.role == ROLE_CALL && SAME(callee_of(t->ir, step.op), step.function);
  return moments;
}

static bool widen(Moments *moments, Moments by) {
  Moments old = *moments;
  moments->first = old.first && old.first < by.first ? old.first : by.first;
  moments->last = old.last > by.last ? old.last : by.last;
  moments->depth = by.depth > old.depth && by.depth <= DEEPEST ? by.depth : old.depth;
  return old.first != moments->first || old.last != moments->last || old.depth != moments->depth;
}

static void number_moments(Timeline *t) {
  const Program *p = t->p;
  EACH (step, p->steps)
    if (SAME(step.function, p->root)) {
      Op scope = enclosing_scope(t->ir, step.op);
      Moments now = {step_at + 1, step_at + 1};
      *moments_of(t, step.op.ptr) = SAME(scope, p->root) ? now : *moments_of(t, scope.ptr);
    }
  for (bool changed = true; changed;) {
    changed = false;
    EACH (step, p->steps)
      if (step.role == ROLE_CALL)
        changed |=
            widen(moments_of(t, function_body(callee_of(t->ir, step.op)).ptr), when(t, step));
  }
}

static Writes *writes_to(Timeline *t, Cell cell) {
  const void *key = has_flag(cell, NODE_ALIASED) ? (const void *)t->p : resolve(cell).node;
  return key ? RECORD(t->ir->arena, &t->writes, key, Writes) : NEW(t->ir->arena, Writes);
}

static AccessType access_type(const Timeline *t, Op access) {
  static const struct {
    const char *tag;
    AccessType type;
  } types[] = {{"float", AS_F32}, {"double", AS_F64}, {"int", AS_INTEGER}, {"long", AS_INTEGER}};
  const char *tag = intern(t->ir, bridge_access_type(access));
  for (int i = 0; i < COUNT_OF(types); i++)
    if (same_text(tag, types[i].tag))
      return types[i].type;
  return ends_with(tag, " pointer") || starts_with(tag, "p1 ") ? AS_POINTER : UNTYPED;
}

static void note_write(Writes *writes, AccessType type, int moment) {
  writes->last[type] = moment > writes->last[type] ? moment : writes->last[type];
}

static int last_write(const Writes *writes, AccessType type) {
  int last = 0;
  for (int i = 0; i < ACCESS_TYPES; i++)
    if (i == UNTYPED || type == UNTYPED || i == (int)type)
      last = writes->last[i] > last ? writes->last[i] : last;
  return last;
}

static bool is_aliased(const Timeline *t, Step step, Role role) {
  return step.role == role &&
         has_flag(cell_of(t->p, accessed_address(t->ir, step.op)), NODE_ALIASED);
}

/* Not a store of a pointer, whose shadow would have to be taken back with it; nor one to a stack
 * that is gone by then, or in a function that has no reverse sweep. */
static bool can_undo(Timeline *t, Step step) {
  if (!is_aliased(t, step, ROLE_STORE) || !is_plain(step.op) || t->ir->device || t->ir->inner ||
      t->p->split || runs_in_team(t->p, step.function))
    return false;
  Value value = operand(step.op, 0);
  Cell cell = cell_of(t->p, operand(step.op, 1));
  return (is_float(value) || is_integer(value)) && size_of(t->ir, type_of(value)) <= 8 &&
         scalar_kind(t->ir, type_of(value)) != HOLDS_OTHER_FLOAT &&
         !(window_kinds(access_window(t->p, step.op)) & HOLDS_POINTER) &&
         !has_flag(cell, NODE_ON_STACK) &&
         (SAME(step.function, t->p->root) || has_shadow(t->p, cell)) &&
         when(t, step).depth < t->deepest_load && !(t->replays && when(t, step).depth);
}

static bool writes_first_operand(const Timeline *t, Step step) {
  return step.role == ROLE_COPY || step.role == ROLE_FILL || step.role == ROLE_ATOMIC ||
         (step.role == ROLE_FREE && !is_deferred_free(t->p, step.op));
}

/* Code without a body may write whatever is aliased, and any global that it can name. */
static void note_opaque(Timeline *t, int moment) {
  note_write(RECORD(t->ir->arena, &t->writes, t->p, Writes), UNTYPED, moment);
  EACH (global, t->p->globals)
    if (!has_attr(global, "constant"))
      note_write(writes_to(t, global_cell(t->p, global)), UNTYPED, moment);
}

static void note_access(Timeline *t, Op op, int moment) {
  if (access_use(t->ir, op) == 'u' || access_use(t->ir, op) == 'l')
    note_write(writes_to(t, cell_of(t->p, operand(op, 0))), UNTYPED, moment);
  for (int i = 0; !operand_count(op) && i < t->awaited.entries.count; i++)
    note_write(writes_to(t, (Cell){t->awaited.entries.items[i].value}), UNTYPED, moment);
}

static void note_writes(Timeline *t, Step step) {
  int moment = when(t, step).last;
  Op op = step.op;
  if (step.role == ROLE_STORE)
    note_write(writes_to(t, cell_of(t->p, operand(op, 1))), access_type(t, op), moment);
  else if (writes_first_operand(t, step))
    note_write(writes_to(t, cell_of(t->p, operand(op, 0))), UNTYPED, moment);
  else if (step.role == ROLE_OPAQUE || step.role == ROLE_BARRIER)
    note_opaque(t, moment);
  else if (step.role == ROLE_ACCESS)
    note_access(t, op, moment);
  for (int i = 0; step.role == ROLE_INSPECT && i < operand_count(op); i++)
    if (writes_operand(effect_of(t->ir, op), i))
      note_write(writes_to(t, cell_of(t->p, operand(op, i))), UNTYPED, moment);
}

/* Such memory changes behind the program's back: errno, or a buffer of the C library. */
static bool is_library_memory(const Timeline *t, Value address) {
  Op source = definition(base_of(t->ir, address));
  return source.ptr && role_of(t->ir, source) == ROLE_INSPECT;
}

static bool is_stable_at(Timeline *t, Step load, Value address, AccessType type) {
  Cell cell = cell_of(t->p, address);
  /* Between the halves of split mode, the caller may write whatever it can reach. */
  if (t->p->split && has_flag(cell, NODE_ALIASED | NODE_PINNED | NODE_GLOBAL))
    return false;
  return cell.node && is_plain(load.op) && !has_flag(cell, NODE_TRANSIENT) &&
         !is_library_memory(t, address) &&
         last_write(writes_to(t, cell), type) < when(t, load).first;
}

static bool has_one_type(const Timeline *t, Op load) {
  Cell cell = cell_of(t->p, operand(load, 0));
  unsigned own = scalar_kind(t->ir, type_of(result(load, 0)));
  Window window = window_at(t->p, cell, stored_size(t->ir, type_of(result(load, 0))));
  return bridge_accesses_member(load) && !window.partial && !(window_kinds(window) & ~own) &&
         !(own && ((kinds_at(cell, 0) | kinds_at(cell, own == HOLDS_F32 ? 0 : 4)) & HOLDS_INTEGER));
}

static bool is_stable(Timeline *t, Step load) {
  return is_stable_at(t, load, operand(load.op, 0),
                      has_one_type(t, load.op) ? access_type(t, load.op) : UNTYPED);
}

static unsigned stable_matrices(Timeline *t, Step routine) {
  unsigned stable = 0;
  EACH_OF (matrix, matrices_of(t->ir, routine.op))
    if (is_stable_at(t, routine, matrix.address, UNTYPED))
      stable |= 1U << matrix_at;
  return stable;
}

/* What a library reads counts as a loop of loads. */
static void survey_accesses(Timeline *t) {
  EACH (step, t->p->steps) {
    char use = step.role == ROLE_ACCESS ? access_use(t->ir, step.op) : '-';
    Cell cell = use == '-' ? (Cell){0} : cell_of(t->p, operand(step.op, 0));
    if (use == 'l' && cell.node)
      map_add(t->ir->arena, &t->awaited, cell.node);
    if (use == 'r' && has_flag(cell, NODE_ALIASED) && when(t, step).depth >= t->deepest_load)
      t->deepest_load = when(t, step).depth + 1;
  }
}

/* Making a store again at the end is right only if no other kind of write may follow it. */
static Map choose_undone_stores(Timeline *t) {
  Arena *arena = t->ir->arena;
  VEC(Step) stores = {0};
  EACH (step, t->p->steps)
    if (is_aliased(t, step, ROLE_LOAD) && when(t, step).depth > t->deepest_load)
      t->deepest_load = when(t, step).depth;
  EACH (step, t->p->steps) {
    if (can_undo(t, step))
      PUSH(arena, stores, step);
    else
      note_writes(t, step);
  }
  const Writes *aliased = RECORD(arena, &t->writes, t->p, Writes);
  for (int before = -1; before != stores.count;) {
    before = stores.count;
    for (int i = stores.count - 1; i >= 0; i--)
      if (last_write(aliased, UNTYPED) >= when(t, stores.items[i]).first) {
        note_writes(t, stores.items[i]);
        stores.items[i] = POP(stores);
      }
  }
  Map undone = {0};
  EACH (store, stores)
    map_add(arena, &undone, store.op.ptr);
  return undone;
}

/* The undone stores, and the ops and functions that hold or call one. */
static Map find_holders(const Timeline *t, const Map *undone) {
  Map holders = {0};
  for (int before = -1; before != holders.entries.count;) {
    before = holders.entries.count;
    EACH (step, t->p->steps)
      if (map_get(undone, step.op.ptr) ||
          (step.role == ROLE_CALL && map_get(&holders, callee_of(t->ir, step.op).ptr)))
        for (Op op = step.op; !SAME(op, t->ir->module) && map_add(t->ir->arena, &holders, op.ptr);)
          op = parent_op(op);
  }
  return holders;
}

/* A load may be repeated anywhere in the mirror of its block, so before a later store of the same
 * block has been taken back. */
Stability find_stability(const Program *p) {
  Timeline t = {p, p->ir, .replays = has_attr(p->ir->module, MARK_BUDGET)};
  EACH (step, p->steps)
    t.replays |= kind_of(p->ir, step.op) == OP_ANNOTATION;
  number_moments(&t);
  survey_accesses(&t);
  Stability stability = {.undone_stores = choose_undone_stores(&t)};
  Map holders = find_holders(&t, &stability.undone_stores), overwritten = {0};
  EACH_REVERSED (step, p->steps) {
    const void *block = mlirOperationGetBlock(step.op).ptr;
    if (map_get(&holders, step.op.ptr))
      map_add(p->ir->arena, &overwritten, block);
    if (step.role == ROLE_LOAD && is_stable(&t, step) &&
        !(is_aliased(&t, step, ROLE_LOAD) && map_get(&overwritten, block)))
      map_add(p->ir->arena, &stability.stable_loads, step.op.ptr);
    if (step.role == ROLE_ACCESS && access_use(p->ir, step.op) == 'r' &&
        is_stable_at(&t, step, operand(step.op, 0), UNTYPED))
      map_add(p->ir->arena, &stability.stable_loads, step.op.ptr);
    if (step.role == ROLE_ROUTINE)
      *RECORD(p->ir->arena, &stability.stable_matrices, step.op.ptr, unsigned) =
          stable_matrices(&t, step);
  }
  return stability;
}
