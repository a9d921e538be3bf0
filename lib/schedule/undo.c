/* Logs what stores overwrite, where that costs less than saving what loads read. The reverse sweep
 * then takes back each store that may meet a load, and can repeat the load with no proof.
 * One minimum cut over the whole request chooses the classes of stores. */
#include "schedule/undo.h"

#include "analysis/activity/stability.h"
#include "analysis/memory/shape.h"
#include "analysis/roles.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "schedule/requests.h"
#include "schedule/schedule.h"

enum { WORD = 8, LONGEST_BY_WORDS = 64, GUESSED_BYTES = 256 };

/* The writes of one class, as to one member of a struct. */
typedef struct {
  int vertex;
  Ops writes, variables;
} Class;

typedef struct {
  Class classes[ANY_WRITER + 1];
  Classes used, logged;
} Space;

typedef struct {
  Ir *ir;
  Op root;
  bool split;
  Ops functions;
  Saving saving;
  Map spaces;   /* Attribute -> Space. */
  Map early;    /* The functions that have no reverse sweep at their place in the request's. */
  Map replayed; /* Those of them that also run without one. */
  bool unknown; /* A write has lost its alias space. */
} Logger;

static Space *space_of(Logger *l, Op op) {
  return RECORD(l->ir->arena, &l->spaces, attr_of(op, MARK_SPACE).ptr, Space);
}

static Class *class_of(Logger *l, Op write) {
  Space *space = space_of(l, write);
  Classes own = has_attr(write, MARK_WRITERS) ? writers_of(write) : (Classes)1 << ANY_WRITER;
  Class *class = &space->classes[__builtin_ctzll(own)];
  space->used |= own & -own;
  class->vertex = class->vertex ? class->vertex : cut_add_vertex(&l->saving.graph);
  return class;
}

static bool is_overwrite(Ir *ir, Op op) {
  Role role = role_of(ir, op);
  return (role == ROLE_STORE || role == ROLE_COPY || role == ROLE_FILL) &&
         !has_attr(op, MARK_UNSEEN);
}

static bool is_free(Ir *ir, Op op) {
  return role_of(ir, op) == ROLE_FREE && !has_attr(op, MARK_UNSEEN);
}

static Value written_address(const Ir *ir, Op op) {
  return operand(op, kind_of(ir, op) == OP_STORE);
}

static int64_t written_bytes(Ir *ir, Op op) {
  return kind_of(ir, op) == OP_STORE ? stored_size(ir, type_of(operand(op, 0)))
         : is_free(ir, op)           ? UNKNOWN_LENGTH
                                     : constant_length(ir, op);
}

static void add_write(Logger *l, Op op) {
  Ir *ir = l->ir;
  l->unknown |= !has_attr(op, MARK_SPACE);
  if (!space_bit(op))
    return;
  Class *class = class_of(l, op);
  int64_t bytes = written_bytes(ir, op);
  PUSH(ir->arena, class->writes, op);
  charge_bytes(&l->saving, class->vertex, op, bytes < 0 ? GUESSED_BYTES : bytes);
  if (!is_free(ir, op))
    need_value(&l->saving, written_address(ir, op), class->vertex);
  if (map_get(has_attr(op, MARK_PRIVATE) ? &l->replayed : &l->early,
              enclosing_function(ir, op).ptr))
    cut_add_edge(&l->saving.graph, CUT_SOURCE, class->vertex, CUT_NEVER);
}

/* A stack that is gone by the reverse sweep has to move to the tape. */
static void add_variable(Logger *l, Op op) {
  if (!space_bit(op) || (SAME(enclosing_function(l->ir, op), l->root) && !l->split))
    return;
  Class *class = class_of(l, op);
  PUSH(l->ir->arena, class->variables, op);
  charge_bytes(&l->saving, class->vertex, op, variable_bytes(l->ir, op));
  if (map_get(&l->early, enclosing_function(l->ir, op).ptr) || variable_bytes(l->ir, op) < 0)
    cut_add_edge(&l->saving.graph, CUT_SOURCE, class->vertex, CUT_NEVER);
}

static void add_needs(Logger *l, Op op) {
  EACH_OF (value, needed_operands(l->ir, op))
    need_value(&l->saving, value, CUT_SINK);
}

static void add_block(Logger *l, const Traffic *traffic, Block block, bool reversed) {
  Ir *ir = l->ir;
  EACH_OF (load, reversed ? hopeful_loads(traffic, block) : (Ops){0})
    *RECORD(ir->arena, &l->saving.reloads, load.ptr, int) = cut_add_vertex(&l->saving.graph);
  EACH_OP (op, block) {
    if (is_overwrite(ir, op) || is_free(ir, op))
      add_write(l, op);
    else if (kind_of(ir, op) == OP_ALLOCA)
      add_variable(l, op);
    else if (reversed)
      add_needs(l, op);
    if (!is_closure(ir, op) && !is_doomed(ir, op))
      EACH_INNER_BLOCK (inner, op)
        add_block(l, traffic, inner, reversed);
  }
}

static bool is_early(const Ir *ir, Op call) {
  OpKind kind = kind_of(ir, call);
  return kind == OP_REPLAYED || kind == OP_CHECKPOINTED ||
         (kind == OP_FUSED && !has_attr(call, "keeps_tape")) ||
         (kind == OP_PARALLEL && !is_linear_call(ir, call));
}

static void find_early_functions(Logger *l) {
  EACH_OF (call, own_calls(l->ir, l->functions))
    EACH_OF (under,
             is_early(l->ir, call) ? functions_under(l->ir, call, runs_own_code) : (Ops){0}) {
      map_add(l->ir->arena, &l->early, under.ptr);
      if (kind_of(l->ir, call) != OP_FUSED)
        map_add(l->ir->arena, &l->replayed, under.ptr);
    }
}

static void depend_on_writers(Logger *l, Op load, int vertex) {
  const Space *space = space_of(l, load);
  for (Classes left = writers_of(load) & space->used; left; left &= left - 1)
    cut_add_edge(&l->saving.graph, space->classes[__builtin_ctzll(left)].vertex, vertex, CUT_NEVER);
}

/* The spaces with a load that is worth repeating, which know the classes to log. */
static Map choose_spaces(Logger *l) {
  Ir *ir = l->ir;
  Traffic traffic = survey_traffic(ir, l->functions, is_overwrite);
  weigh_functions(&l->saving, l->functions);
  find_early_functions(l);
  EACH (function, l->functions)
    add_block(l, &traffic, function_body(function), !map_get(&l->replayed, function.ptr));
  Map chosen = {0};
  if (l->unknown || !l->saving.reloads.entries.count)
    return chosen;
  EACH (entry, l->saving.reloads.entries)
    depend_on_writers(l, (Op){(void *)entry.key}, *(int *)entry.value);
  solve_saving(&l->saving);
  EACH (entry, l->saving.reloads.entries) {
    Op load = {(void *)entry.key};
    const Candidate *c = map_get(&l->saving.candidates, result(load, 0).ptr);
    if (!c || !is_recomputed(&l->saving, c) || SAME(mlirOperationGetBlock(load), l->saving.at_hand))
      continue;
    Space *space = space_of(l, load);
    space->logged |= writers_of(load) & space->used;
    map_put(ir->arena, &chosen, attr_of(load, MARK_SPACE).ptr, space);
  }
  return chosen;
}

static void log_value(const Builder *after, Op write, Type type, int64_t offset) {
  Builder b = builder_before(after->ir, write);
  Value address = build_offset(&b, written_address(b.ir, write), offset);
  Op old = unaligned(definition(build_load(&b, type, address)));
  set_attr(old, MARK_SPACE, attr_of(write, MARK_SPACE));
  build_op(after, OP_UNDO, NO_TYPES, VALUES(result(old, 0), address),
           ATTRS({MARK_SPACE, attr_of(write, MARK_SPACE)}));
}

/* Gives whether the end of the reverse sweep has to make the write again. */
static bool log_write(Ir *ir, Op write) {
  Builder b = builder_before(ir, write),
          after = builder_before(ir, mlirOperationGetNextInBlock(write));
  after.location = b.location;
  int64_t length = written_bytes(ir, write);
  Value address = written_address(ir, write);
  Value bytes =
      length >= 0 ? build_size(&b, length) : build_resize(&b, operand(write, 2), ir->i64, false);
  Attrs space = ATTRS({MARK_SPACE, attr_of(write, MARK_SPACE)});
  if (kind_of(ir, write) == OP_STORE) {
    log_value(&after, write, type_of(operand(write, 0)), 0);
  } else if (length >= 0 && length <= LONGEST_BY_WORDS && length % WORD == 0) {
    for (int64_t offset = 0; offset < length; offset += WORD)
      log_value(&after, write, ir->i64, offset);
  } else {
    Value copy = build_value(&b, OP_BACKUP, ir->pointer, VALUES(address, bytes));
    Op back = declare_external(&b, "__adlir_copy_back", (Type){0},
                               TYPES(ir->pointer, ir->pointer, ir->i64));
    set_attr(build_call(&after, OP_REVERSE_ONLY_CALL, back, NO_TYPES, VALUES(address, copy, bytes)),
             MARK_SPACE, space.items[0].value);
  }
  if (has_attr(write, MARK_HIDDEN))
    return false;
  Op touch = build_op(&after, OP_TOUCH, NO_TYPES, VALUES(address, bytes), space);
  set_mark(touch, "journal");
  set_mark(touch, "backward");
  return true;
}

/* Gives whether it needs the journal. */
static bool log_class(Logger *l, const Class *class, Map *changed) {
  Ir *ir = l->ir;
  bool visible = false;
  EACH (write, class->writes) {
    map_add(ir->arena, changed, enclosing_function(ir, write).ptr);
    if (is_free(ir, write)) {
      Builder b = builder_before(ir, write);
      build_release(&b, write, operands(ir, write));
      mlirOperationDestroy(write);
      continue;
    }
    if (is_loop(ir, enclosing_scope(ir, write)))
      remark(ir, enclosing_scope(ir, write),
             "what it overwrites is logged, so that loads can be repeated");
    visible |= log_write(ir, write);
  }
  EACH (variable, class->variables) {
    map_add(ir->arena, changed, enclosing_function(ir, variable).ptr);
    move_to_tape(ir, variable);
  }
  return visible;
}

static void order_blocks(const Traffic *traffic, Op holder, const Map *unlogged) {
  EACH_INNER_BLOCK (block, holder) {
    order_reloads(traffic, block, unlogged);
    EACH_OP (op, block)
      if (!is_closure(traffic->ir, op) && !is_doomed(traffic->ir, op))
        order_blocks(traffic, op, unlogged);
  }
}

static void log_request(Ir *ir, Op request) {
  Logger l = {ir, callee_of(ir, request), kind_of(ir, request) != OP_PULLBACK,
              .saving = {ir, cut_graph(ir->arena)}};
  l.functions = functions_under(ir, l.root, runs_own_code);
  l.saving.at_hand = l.split ? (Block){0} : function_body(l.root);
  Map chosen = choose_spaces(&l), changed = {0};
  if (!chosen.entries.count)
    return;
  bool visible = false;
  Map unlogged = {0};
  EACH (entry, chosen.entries) {
    const Space *space = entry.value;
    *RECORD(ir->arena, &unlogged, entry.key, Classes) = space->used & ~space->logged;
    for (Classes left = space->logged; left; left &= left - 1)
      visible |= log_class(&l, &space->classes[__builtin_ctzll(left)], &changed);
  }
  give_sweeps(ir, l.functions, &changed);
  if (visible)
    tell_runtime(ir, request);
  Traffic traffic = survey_traffic(ir, l.functions, is_undo);
  EACH (function, l.functions)
    if (!map_get(&l.replayed, function.ptr))
      order_blocks(&traffic, function, &unlogged);
}

void log_overwrites(Ir *ir) {
  EACH_OF (request, reverse_requests(ir))
    log_request(ir, request);
}
