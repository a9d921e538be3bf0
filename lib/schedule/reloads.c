/* A load can be repeated once the stores after it have been undone, and until those before it are.
 * The reverse sweep mirrors the order of a block, so each undo moves down past the last op that
 * needs an earlier load. Each load's ad.reload moves with the undos, and keeps its place among
 * them. */
#include "analysis/activity/stability.h"
#include "ir/control.h"
#include "ir/observers.h"
#include "schedule/undo.h"

enum { SPACE_BITS = 64 };

typedef struct {
  Spaces loaded, written;
} Use;

static int bit_number(Op op) { return (int)(integer_attr(op, MARK_SPACE) / 2 % SPACE_BITS); }

Spaces space_bit(Op op) {
  int64_t space = has_attr(op, MARK_SPACE) ? integer_attr(op, MARK_SPACE) : -1;
  return space >= 0 && space % 2 == 0 ? (Spaces)1 << bit_number(op) : 0;
}

Classes writers_of(Op load) {
  return has_attr(load, MARK_WRITERS)
             ? (Classes)integer_attr(load, MARK_WRITERS) | (Classes)1 << ANY_WRITER
             : UINT64_MAX;
}

static bool is_call(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_LINEAR_CALL || kind_of(ir, op) == OP_FUNCTION_CALL;
}

/* Other threads undo their stores while this one waits, and the reverse of a library may read
 * anything. */
static Use inner_use(const Traffic *t, Op op) {
  OpKind kind = kind_of(t->ir, op);
  if (kind == OP_TEAM_BARRIER)
    return (Use){UINT64_MAX, UINT64_MAX};
  if (kind == OP_LIBRARY || kind == OP_RULE_CALL ||
      (kind == OP_REVERSE_ONLY_CALL && !is_undo(t->ir, op)))
    return (Use){UINT64_MAX};
  const Use *use = map_get(&t->uses, is_call(t->ir, op) ? callee_of(t->ir, op).ptr : op.ptr);
  return use ? *use : (Use){0};
}

/* Gives whether that has grown. */
static bool survey_op(Traffic *t, Op holder) {
  Use all = {0};
  EACH_INNER_BLOCK (block, holder)
    EACH_OP (op, block) {
      if (mlirOperationGetNumRegions(op) && !is_doomed(t->ir, op))
        survey_op(t, op);
      Use use = inner_use(t, op);
      all.loaded |= use.loaded | (kind_of(t->ir, op) == OP_LOAD ? space_bit(op) : 0);
      all.written |= use.written | (t->writes(t->ir, op) ? space_bit(op) : 0);
    }
  Use *known = RECORD(t->ir->arena, &t->uses, holder.ptr, Use), old = *known;
  *known = all;
  return old.loaded != all.loaded || old.written != all.written;
}

Traffic survey_traffic(Ir *ir, Ops functions, bool (*writes)(Ir *, Op)) {
  Traffic t = {ir, writes};
  for (bool grew = true; grew;) {
    grew = false;
    EACH (function, functions)
      grew |= is_function(ir, function) && survey_op(&t, function);
  }
  return t;
}

bool is_undo(Ir *ir, Op op) {
  return kind_of(ir, op) == OP_UNDO ||
         (kind_of(ir, op) == OP_REVERSE_ONLY_CALL && has_attr(op, MARK_SPACE));
}

static bool has_linear_value(Op op) {
  for (int i = 0; i < operand_count(op); i++)
    if (is_linear(operand(op, i)))
      return true;
  return result_count(op) && is_linear(result(op, result_count(op) - 1));
}

Values needed_operands(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  bool transposed = kind == OP_LINEAR_COPY || kind == OP_REVERSE_ONLY_CALL || kind == OP_UNDO ||
                    has_attr(op, "backward") || (is_closure(ir, op) && kind != OP_FUSED) ||
                    (has_linear_value(op) && !mlirOperationGetNumRegions(op) && !is_call(ir, op) &&
                     !SAME(op, terminator(mlirOperationGetBlock(op))));
  Values needed = {0};
  for (int i = 0; transposed && i < operand_count(op); i++)
    if (!is_linear(operand(op, i)))
      PUSH(ir->arena, needed, operand(op, i));
  return needed;
}

/* For each op of a block, the last one that may need its value in the reverse sweep, or -1. */
typedef struct {
  Ops ops;
  Map numbers;
  int *last;
} Demands;

static void demand(const Demands *d, Value value, int by) {
  const int *at = definition(value).ptr ? map_get(&d->numbers, definition(value).ptr) : NULL;
  if (at && by > d->last[*at])
    d->last[*at] = by;
}

/* A stock pass may turn an scf.if into a select, which can be recomputed. */
static void pass_demands_on(Ir *ir, const Demands *d, Op op, int at) {
  OpKind kind = kind_of(ir, op);
  if (mlirOperationGetNumRegions(op) && !is_doomed(ir, op)) {
    Ops all = is_closure(ir, op) ? (Ops){0} : nested_ops(ir, op);
    PUSH(ir->arena, all, op);
    EACH (user, all)
      for (int i = 0; i < operand_count(user); i++)
        demand(d, operand(user, i), kind == OP_IF && d->last[at] > at ? d->last[at] : at);
  } else if (kind == OP_RELOAD) {
    demand(d, operand(definition(operand(op, 0)), 0), at);
  } else if (kind == OP_LOAD || is_recomputable(ir, op)) {
    for (int i = 0; i < operand_count(op); i++)
      demand(d, operand(op, i), d->last[at]);
  }
  EACH_OF (value, needed_operands(ir, op))
    demand(d, value, at);
}

static Demands find_demands(Ir *ir, Block block) {
  Demands d = {block_ops(ir, block)};
  d.last = NEW_ARRAY(ir->arena, int, d.ops.count);
  EACH (op, d.ops) {
    *RECORD(ir->arena, &d.numbers, op.ptr, int) = op_at;
    d.last[op_at] = -1;
  }
  EACH_REVERSED (op, d.ops)
    pass_demands_on(ir, &d, op, op_at);
  return d;
}

static int last_demand(const Demands *d, Op op) {
  return d->last[*(int *)map_get(&d->numbers, op.ptr)];
}

/* For each bit of a set of spaces, the number of the next op that stands in the way. */
typedef struct {
  int at[SPACE_BITS];
} Obstacles;

static void note_obstacle(Obstacles *next, Spaces spaces, int at) {
  for (; spaces; spaces &= spaces - 1)
    next->at[__builtin_ctzll(spaces)] = at;
}

static Obstacles no_obstacles(const Demands *d) {
  Obstacles next;
  note_obstacle(&next, UINT64_MAX, d->ops.count);
  return next;
}

static bool is_undoable(Op op) { return has_attr(op, MARK_UNDOABLE) && space_bit(op); }

Ops hopeful_loads(const Traffic *traffic, Block block) {
  Demands d = find_demands(traffic->ir, block);
  Obstacles next = no_obstacles(&d);
  Ops loads = {0};
  EACH_REVERSED (op, d.ops) {
    note_obstacle(&next, inner_use(traffic, op).written, op_at);
    if (is_undoable(op) && d.last[op_at] >= 0 && d.last[op_at] < next.at[bit_number(op)])
      PUSH(traffic->ir->arena, loads, op);
  }
  return loads;
}

static Op reloaded(Op reload) { return definition(operand(reload, 0)); }

/* The undos and reloads of one space that are on their way down. */
typedef struct {
  Ops ops;
  Ints until;
  int first, reach; /* `reach` is the last op that needs one of the loads so far. */
} Queue;

static void release_queue(Queue *q, Op before, int at, bool all) {
  for (; q->first < q->ops.count && (all || q->until.items[q->first] < at); q->first++)
    mlirOperationMoveBefore(q->ops.items[q->first], before);
}

static void enqueue(Ir *ir, Queue *q, Op op, int until) {
  PUSH(ir->arena, q->ops, op);
  PUSH(ir->arena, q->until, until);
}

/* An undo must not pass a stable load either, which would then see an older value. */
static void meet_load(Ir *ir, Queue *q, Op load, bool hopeful, int last) {
  bool crossed = q->first < q->ops.count;
  if (!hopeful && !(crossed && take_mark(load, MARK_STABLE)))
    return;
  Builder b = builder_after_value(ir, result(load, 0));
  Op reload = build_effect(&b, OP_RELOAD, results(ir, load));
  if (crossed)
    enqueue(ir, q, reload, 0);
  q->reach = last > q->reach ? last : q->reach;
}

static void delay_undos(const Traffic *traffic, Block block, const Map *hopeful) {
  Ir *ir = traffic->ir;
  Demands d = find_demands(ir, block);
  Queue queues[SPACE_BITS] = {0};
  Spaces waiting = 0;
  EACH (op, d.ops) {
    Use use = inner_use(traffic, op);
    Spaces blocked = op_at == d.ops.count - 1 ? UINT64_MAX : use.loaded | use.written;
    for (Spaces left = waiting; left; left &= left - 1)
      release_queue(&queues[__builtin_ctzll(left)], op, op_at,
                    blocked >> __builtin_ctzll(left) & 1);
    Queue *q = space_bit(op) ? &queues[bit_number(op)] : NULL;
    if (q && kind_of(ir, op) == OP_LOAD) {
      meet_load(ir, q, op, map_get(hopeful, op.ptr), d.last[op_at]);
    } else if (q && (is_undo(ir, op) || kind_of(ir, op) == OP_TOUCH)) {
      enqueue(ir, q, op, q->reach);
      waiting |= space_bit(op);
    }
  }
}

/* A load may still be needed too early, as for the address of a later undo. */
static void drop_late_reloads(const Traffic *traffic, Block block) {
  Ir *ir = traffic->ir;
  Demands d = find_demands(ir, block);
  Obstacles next = no_obstacles(&d);
  EACH_REVERSED (op, d.ops) {
    note_obstacle(&next, is_undo(ir, op) ? space_bit(op) : inner_use(traffic, op).written, op_at);
    if (kind_of(ir, op) != OP_RELOAD)
      continue;
    int last = last_demand(&d, reloaded(op));
    if (last < 0 || last >= next.at[bit_number(reloaded(op))])
      mlirOperationDestroy(op);
  }
}

void order_reloads(const Traffic *traffic, Block block, const Map *unlogged) {
  Map hopeful = {0};
  EACH_OF (load, hopeful_loads(traffic, block)) {
    const Classes *missing = map_get(unlogged, attr_of(load, MARK_SPACE).ptr);
    if (missing && !(*missing & writers_of(load)))
      map_add(traffic->ir->arena, &hopeful, load.ptr);
  }
  if (!hopeful.entries.count)
    return;
  delay_undos(traffic, block, &hopeful);
  drop_late_reloads(traffic, block);
}
