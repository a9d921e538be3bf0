/* A load is stable if its memory was last written at an earlier moment of its object's lifetime. */
#include "analysis/activity/stability.h"

#include "analysis/activity/timeline.h"
#include "analysis/loops/races.h"

#include <limits.h>

/* C's aliasing rules keep accesses of different scalar types apart, but only at one time: a store
 * may give allocated memory a new type. So the types count only for a member of a struct, which is
 * alive, at a place that the program uses for nothing else. */
typedef enum { UNTYPED, AS_F32, AS_F64, AS_POINTER, AS_INTEGER } AccessType;

typedef enum { BY_STORE = 1, BY_FREE = 2, BY_OTHER = 4, BY_ANY = 7 } Writer;

typedef struct {
  Cell cell;
  Offsets place;
  AccessType type;
} Target;

typedef struct {
  Target target;
  Writer writer;
  int last;
} Write;

typedef struct {
  VEC(Write) writes; /* One of each kind. */
  int first_load;
} History;

typedef struct {
  const Program *p;
  Ir *ir;
  Timeline timeline;
  Map histories; /* Node -> History. The aliased ones share the entry of the program itself. */
  Map awaited;   /* The nodes that messages arrive in. */
  Map owners;    /* Of a kernel whose threads do not wait for each other. */
  bool rereads;  /* Aliased memory is read in a loop. */
  bool ordered;  /* Threads hand data over at events. */
  Stability found;
} Survey;

bool is_deferred_free(const Program *p, Op op) {
  Cell cell = cell_of(p, operand(op, 0));
  return p->reverse && (has_shadow(p, cell) || has_flag(cell, NODE_KEPT) ||
                        operand_effect(effect_of(p->ir, op), 0) == 'k' ||
                        SAME(enclosing_scope(p->ir, op), p->root));
}

bool has_quality(const Stability *s, Op op, Quality quality) {
  const unsigned *qualities = map_get(&s->qualities, op.ptr);
  return qualities && (*qualities & quality);
}

static void grant(Survey *t, Op op, Quality quality, bool holds) {
  if (holds)
    *RECORD(t->ir->arena, &t->found.qualities, op.ptr, unsigned) |= quality;
}

static Moments when(Survey *t, Op op, Cell cell) {
  return moments_in(&t->timeline, op, lifetime_of(&t->timeline, cell));
}

static History *history_of(Survey *t, Cell cell) {
  const void *key = has_flag(cell, NODE_ALIASED) ? (const void *)t->p : resolve(cell).node;
  return key ? RECORD(t->ir->arena, &t->histories, key, History) : NEW(t->ir->arena, History);
}

static AccessType access_type(const Survey *t, Op access) {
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

static Target whole_target(Cell cell) {
  return (Target){cell, offsets_of(cell, UNKNOWN_LENGTH, false)};
}

static Target target_at(const Survey *t, Value address) {
  return whole_target(cell_of(t->p, address));
}

static Target target_of(const Survey *t, Op access) {
  Cell cell = cell_of(t->p, accessed_address(t->ir, access));
  int64_t size = has_flag(cell, NODE_ALIASED)
                     ? UNKNOWN_LENGTH
                     : stored_size(t->ir, type_of(accessed_value(t->ir, access)));
  return (Target){cell, offsets_of(cell, size, bridge_accesses_member(access)),
                  access_type(t, access)};
}

/* Gives the number of its kind. */
static int add_write(Survey *t, History *history, Write write) {
  enum { MOST_KINDS = 256 };
  if (history->writes.count >= MOST_KINDS)
    write.target = whole_target(write.target.cell);
  EACH_REVERSED (known, history->writes)
    if (known.writer == write.writer && known.target.type == write.target.type &&
        known.target.place.begin == write.target.place.begin &&
        known.target.place.length == write.target.place.length) {
      history->writes.items[known_at].last = write.last > known.last ? write.last : known.last;
      return known_at;
    }
  PUSH(t->ir->arena, history->writes, write);
  return history->writes.count - 1;
}

static uint64_t class_of(int kind) { return (uint64_t)1 << kind % ANY_WRITER; }

static void note_write(Survey *t, Op op, Target target, Writer writer) {
  int kind = add_write(t, history_of(t, target.cell),
                       (Write){target, writer, when(t, op, target.cell).last});
  *RECORD(t->ir->arena, &t->found.writers, op.ptr, uint64_t) = class_of(kind);
}

static bool may_change(Write write, Target read) {
  return (write.target.type == UNTYPED || read.type == UNTYPED || write.target.type == read.type) &&
         offsets_meet(read.cell.node, read.place, write.target.place);
}

static int last_write(Survey *t, Target read, unsigned writers) {
  int last = 0;
  const History *history = history_of(t, read.cell);
  EACH (write, history->writes)
    if ((write.writer & writers) && write.last > last && may_change(write, read))
      last = write.last;
  return last;
}

static bool is_aliased(const Survey *t, Step step, Role role) {
  return step.role == role &&
         has_flag(cell_of(t->p, accessed_address(t->ir, step.op)), NODE_ALIASED);
}

/* Not a store of a pointer, whose shadow would have to be taken back with it; nor one to a stack
 * that is gone by then, or in a function that has no reverse sweep. */
static bool can_undo(Survey *t, Step step) {
  if (!t->rereads || !is_aliased(t, step, ROLE_STORE) || !is_plain(step.op) ||
      (t->ir->device && !map_get(&t->owners, step.op.ptr)) || t->ir->inner || t->p->split ||
      runs_in_team(t->p, step.function) || is_repeated(&t->timeline, step.op))
    return false;
  Value value = operand(step.op, 0);
  Cell cell = cell_of(t->p, operand(step.op, 1));
  return (is_float(value) || is_integer(value)) && size_of(t->ir, type_of(value)) <= 8 &&
         scalar_kind(t->ir, type_of(value)) != HOLDS_OTHER_FLOAT &&
         !(window_kinds(access_window(t->p, step.op)) & HOLDS_POINTER) &&
         !has_flag(cell, NODE_ON_STACK) &&
         (SAME(step.function, t->p->root) || has_shadow(t->p, cell));
}

/* Code without a body may write whatever is aliased, and any global that it can name. */
static void note_opaque(Survey *t, Op op) {
  add_write(t, RECORD(t->ir->arena, &t->histories, t->p, History),
            (Write){whole_target((Cell){0}), BY_OTHER, when(t, op, (Cell){0}).last});
  EACH (global, t->p->globals)
    if (!has_attr(global, "constant"))
      note_write(t, op, whole_target(global_cell(t->p, global)), BY_OTHER);
}

static void note_access(Survey *t, Op op) {
  if (access_use(t->ir, op) == 'u' || access_use(t->ir, op) == 'l')
    note_write(t, op, target_at(t, operand(op, 0)), BY_OTHER);
  for (int i = 0; !operand_count(op) && i < t->awaited.entries.count; i++) {
    Cell cell = {t->awaited.entries.items[i].value};
    bool outlives = SAME(lifetime_of(&t->timeline, cell), t->p->root);
    add_write(t, history_of(t, cell),
              (Write){whole_target(cell), BY_OTHER, outlives ? when(t, op, cell).last : INT_MAX});
  }
}

/* Such memory belongs to a library, or to a stack that cannot be moved to the tape. */
static bool may_vanish(Cell cell) {
  return has_flag(cell, NODE_TRANSIENT) && has_flag(cell, NODE_FOREIGN | NODE_FROM_GLOBAL);
}

/* The order of stores that threads make under locks is mirrored only where derivatives pass. */
static Writer writer_of(const Survey *t, Step step) {
  if ((t->ordered && runs_in_team(t->p, step.function)) || !is_plain(step.op) ||
      step.role == ROLE_ATOMIC || is_device_call(t->ir, step.op) ||
      may_vanish(cell_of(t->p, operand(step.op, step.role == ROLE_STORE))))
    return BY_OTHER;
  return step.role == ROLE_FREE ? BY_FREE : BY_STORE;
}

static void note_writes(Survey *t, Step step) {
  Op op = step.op;
  if (step.role == ROLE_STORE)
    note_write(t, op, target_of(t, op), writer_of(t, step));
  else if (step.role == ROLE_COPY || step.role == ROLE_FILL || step.role == ROLE_ATOMIC ||
           (step.role == ROLE_FREE && !is_deferred_free(t->p, op)))
    note_write(t, op, target_at(t, operand(op, 0)), writer_of(t, step));
  else if (step.role == ROLE_OPAQUE || step.role == ROLE_BARRIER)
    note_opaque(t, op);
  else if (step.role == ROLE_ACCESS)
    note_access(t, op);
  for (int i = 0; step.role == ROLE_INSPECT && i < operand_count(op); i++)
    if (writes_operand(effect_of(t->ir, op), i) && is_pointer(operand(op, i)))
      note_write(t, op, target_at(t, operand(op, i)), BY_OTHER);
}

/* Such memory changes behind the program's back: errno, or a buffer of the C library. */
static bool is_library_memory(const Survey *t, Value address) {
  Op source = definition(base_of(t->ir, address));
  return source.ptr && role_of(t->ir, source) == ROLE_INSPECT;
}

/* Between the halves of split mode, the caller may write whatever it can reach. */
static bool is_followed(const Survey *t, Op read, Value address) {
  Cell cell = cell_of(t->p, address);
  return cell.node && is_plain(read) && !is_library_memory(t, address) &&
         !(t->p->split && has_flag(cell, NODE_ALIASED | NODE_PINNED | NODE_GLOBAL));
}

static bool is_stable_at(Survey *t, Op read, Value address, Target target) {
  return is_followed(t, read, address) && !has_flag(target.cell, NODE_TRANSIENT) &&
         last_write(t, target, BY_ANY) < when(t, read, target.cell).first;
}

static bool has_one_type(const Survey *t, Op load) {
  Cell cell = cell_of(t->p, operand(load, 0));
  unsigned own = scalar_kind(t->ir, type_of(result(load, 0)));
  Window window = window_at(t->p, cell, stored_size(t->ir, type_of(result(load, 0))));
  return bridge_accesses_member(load) && !window.partial && !(window_kinds(window) & ~own) &&
         !(own && ((kinds_at(cell, 0) | kinds_at(cell, own == HOLDS_F32 ? 0 : 4)) & HOLDS_INTEGER));
}

static void judge_read(Survey *t, Op op, Value address, Target target) {
  grant(t, op, IS_SETTLED,
        map_get(&t->found.passing, target.cell.node) ||
            (is_followed(t, op, address) &&
             last_write(t, target, BY_STORE | BY_OTHER) <= when(t, op, target.cell).earliest_end));
}

static void find_passing(Survey *t) {
  EACH (entry, t->timeline.lifetimes.entries) {
    Op lifetime = {entry.value};
    if (!SAME(lifetime, t->p->root) &&
        (is_loop(t->ir, lifetime) ||
         is_repeated(&t->timeline, terminator(function_body(lifetime)))))
      map_add(t->ir->arena, &t->found.passing, entry.key);
  }
}

static void judge_load(Survey *t, Op op, bool is_taken_back) {
  Value address = operand(op, 0);
  Target target = target_of(t, op);
  target.type = has_one_type(t, op) ? target.type : UNTYPED;
  if (is_stable_at(t, op, address, target) && !is_taken_back) {
    grant(t, op, IS_STABLE, true);
    return;
  }
  judge_read(t, op, address, target);
  int now = when(t, op, target.cell).first;
  if (t->ir->device || t->ir->inner || !is_followed(t, op, address) || may_vanish(target.cell) ||
      last_write(t, target, BY_OTHER) >= now)
    return;
  grant(t, op, IS_UNDOABLE, true);
  History *history = history_of(t, target.cell);
  uint64_t *writers = RECORD(t->ir->arena, &t->found.writers, op.ptr, uint64_t);
  EACH (write, history->writes)
    *writers |= write.last >= now && may_change(write, target) ? class_of(write_at) : 0;
  history->first_load =
      history->first_load && history->first_load < now ? history->first_load : now;
}

/* A pullback may run more than once, so it must find all memory as the forward sweep left it. */
static void judge_write(Survey *t, Step step) {
  Cell cell = cell_of(t->p, operand(step.op, step.role == ROLE_STORE));
  int first_load = history_of(t, cell)->first_load;
  grant(t, step.op, IS_UNSEEN,
        !first_load || when(t, step.op, cell).last < first_load || writer_of(t, step) == BY_OTHER ||
            has_quality(&t->found, step.op, IS_UNDONE));
  grant(t, step.op, IS_HIDDEN, !t->p->split && !has_flag(cell, NODE_VISIBLE));
}

static unsigned stable_matrices(Survey *t, Op routine) {
  unsigned stable = 0;
  EACH_OF (matrix, matrices_of(t->ir, routine))
    if (is_stable_at(t, routine, matrix.address, target_at(t, matrix.address)))
      stable |= 1U << matrix_at;
  return stable;
}

/* What a library reads counts as a loop of loads. */
static void survey_reads(Survey *t) {
  EACH (step, t->p->steps) {
    char use = step.role == ROLE_ACCESS ? access_use(t->ir, step.op) : '-';
    Cell cell = use == '-' ? (Cell){0} : cell_of(t->p, operand(step.op, 0));
    if (use == 'l' && cell.node)
      map_add(t->ir->arena, &t->awaited, cell.node);
    t->rereads |= (use == 'r' && has_flag(cell, NODE_ALIASED)) ||
                  (is_aliased(t, step, ROLE_LOAD) && is_repeated(&t->timeline, step.op));
    t->ordered |= kind_of(t->ir, step.op) == OP_EVENT;
  }
}

/* Making a store again at the end is right only if no other kind of write may follow it. */
static void survey_writes(Survey *t) {
  VEC(Step) stores = {0};
  EACH (step, t->p->steps) {
    if (can_undo(t, step))
      PUSH(t->ir->arena, stores, step);
    else
      note_writes(t, step);
  }
  for (int before = -1; before != stores.count;) {
    before = stores.count;
    for (int i = stores.count - 1; i >= 0; i--) {
      Op store = stores.items[i].op;
      Target target = target_at(t, operand(store, 1));
      if (last_write(t, target, BY_ANY) >= when(t, store, target.cell).first) {
        note_writes(t, stores.items[i]);
        stores.items[i] = POP(stores);
      }
    }
  }
  EACH (store, stores)
    grant(t, store.op, IS_UNDONE, true);
}

/* The undone stores, and the ops and functions that hold or call one. */
static Map find_holders(const Survey *t) {
  Map holders = {0};
  for (int before = -1; before != holders.entries.count;) {
    before = holders.entries.count;
    EACH (step, t->p->steps)
      if (has_quality(&t->found, step.op, IS_UNDONE) ||
          (step.role == ROLE_CALL && map_get(&holders, callee_of(t->ir, step.op).ptr)))
        for (Op op = step.op; !SAME(op, t->ir->module) && map_add(t->ir->arena, &holders, op.ptr);)
          op = parent_op(op);
  }
  return holders;
}

/* A load may be repeated anywhere in the mirror of its block, so before a later store of the same
 * block has been taken back. */
static void judge_reads(Survey *t) {
  Map holders = find_holders(t), overwritten = {0};
  EACH_REVERSED (step, t->p->steps) {
    Op op = step.op;
    const void *block = mlirOperationGetBlock(op).ptr;
    if (map_get(&holders, op.ptr))
      map_add(t->ir->arena, &overwritten, block);
    if (step.role == ROLE_LOAD) {
      judge_load(t, op, is_aliased(t, step, ROLE_LOAD) && map_get(&overwritten, block));
    } else if (step.role == ROLE_COPY) {
      judge_read(t, op, operand(op, 1), target_at(t, operand(op, 1)));
    } else if (step.role == ROLE_ACCESS && access_use(t->ir, op) == 'r') {
      grant(t, op, IS_STABLE, is_stable_at(t, op, operand(op, 0), target_at(t, operand(op, 0))));
    } else if (step.role == ROLE_ROUTINE) {
      *RECORD(t->ir->arena, &t->found.stable_matrices, op.ptr, unsigned) = stable_matrices(t, op);
    }
  }
}

static bool waits_for_others(const Program *p) {
  EACH (step, p->steps)
    if (step.role == ROLE_BARRIER)
      return true;
  return false;
}

Stability find_stability(const Program *p) {
  Survey t = {p, p->ir, make_timeline(p)};
  find_passing(&t);
  survey_reads(&t);
  if (t.ir->gpu && t.rereads && !waits_for_others(p))
    t.owners = find_owned_accesses(p, NULL, NULL);
  survey_writes(&t);
  judge_reads(&t);
  EACH (step, p->steps)
    if (step.role == ROLE_STORE || step.role == ROLE_COPY || step.role == ROLE_FILL ||
        step.role == ROLE_FREE)
      judge_write(&t, step);
  return t.found;
}
