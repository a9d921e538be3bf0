/* Turns a reducible control-flow graph into scf.if and scf.while.
 *
 * The walk follows the dominator tree, so a value is in scope wherever it is used. Emitting a piece
 * of the graph gives its outcome: the jumps that may leave it, each with a flag that says whether
 * it was taken and with the arguments for its target. A block with one way in is emitted inside its
 * branch. A block where paths merge follows its dominator, under its flag if other jumps are
 * pending. A loop goes on while the jump to its header is taken, and hands the others outwards.
 *
 * Blocks that can only stop the program are copied into each branch to them and count as no exit,
 * so that an assertion does not hide a loop's trip count. */
#include "ir/motion.h"
#include "ir/report.h"
#include "ir/symbols.h"
#include "raise/raise.h"
#include "support/flow_graph.h"
#include "support/limits.h"

#include <mlir-c/Dialect/LLVM.h>

enum { RETURN_TARGET = -1 };

typedef struct {
  int target;
  Value taken;
  Values arguments;
} Jump;
typedef VEC(Jump) Outcome;

typedef struct {
  Block block;
  int index;
  bool doomed, inlined;
  Ints after_block, after_loop; /* The merge blocks that follow it, in reverse postorder. */
} Node;

typedef struct {
  Ir *ir;
  FlowGraph graph;
  Node *nodes;
  Map node_of; /* Block -> Node. */
  Map values;
  Value yes, no;
  int depth; /* Of the scf ops under construction. */
} Structurer;

static int block_index(const Structurer *s, Block block) {
  return ((Node *)map_get(&s->node_of, block.ptr))->index;
}

static bool build_graph(Structurer *s, MlirRegion region) {
  Ir *ir = s->ir;
  Blocks blocks = {0};
  EACH_BLOCK (block, region)
    PUSH(ir->arena, blocks, block);
  s->nodes = NEW_ARRAY(ir->arena, Node, blocks.count);
  EACH (block, blocks) {
    s->nodes[block_at] = (Node){block, block_at};
    map_put(ir->arena, &s->node_of, block.ptr, &s->nodes[block_at]);
  }
  EACH (block, blocks) {
    Op last = terminator(block);
    OpKind kind = kind_of(ir, last);
    if (kind != OP_BRANCH && kind != OP_COND_BRANCH && kind != OP_LLVM_RETURN &&
        kind != OP_UNREACHABLE) {
      report(ir, last, "cannot differentiate through '%s' [ad-unsupported]", op_name(last));
      return false;
    }
    FlowVertex vertex = {0};
    for (int i = 0; i < mlirOperationGetNumSuccessors(last); i++)
      PUSH(ir->arena, vertex.successors, block_index(s, mlirOperationGetSuccessor(last, i)));
    PUSH(ir->arena, s->graph.vertices, vertex);
  }
  if (analyze_flow(ir->arena, &s->graph))
    return true;
  report(ir, mlirBlockGetParentOperation(s->nodes[0].block),
         "a loop of this function has several entries; import it with ad-translate, which mends "
         "that [ad-unsupported]");
  return false;
}

static void find_doomed(Structurer *s) {
  EACH_REVERSED (at, s->graph.order) {
    Ints successors = s->graph.vertices.items[at].successors;
    s->nodes[at].doomed = kind_of(s->ir, terminator(s->nodes[at].block)) == OP_UNREACHABLE ||
                          (successors.count == 1 && s->nodes[successors.items[0]].doomed);
  }
}

static int count_ways_on(const Structurer *s, int at) {
  int ways = 0;
  EACH (to, s->graph.vertices.items[at].successors)
    ways += !s->nodes[to].doomed;
  return ways;
}

static void place_block(Structurer *s, int at) {
  const FlowVertex *vertices = s->graph.vertices.items;
  int entries = 0, left = -1;
  EACH (from, vertices[at].predecessors)
    entries += vertices[from].rank < vertices[at].rank;
  for (int loop = vertices[vertices[at].dominator].loop; !loop_holds(&s->graph, loop, at);
       loop = vertices[loop].outer_loop)
    left = loop;
  if (left >= 0)
    PUSH(s->ir->arena, s->nodes[left].after_loop, at);
  else if (entries > 1 || count_ways_on(s, vertices[at].dominator) == 1)
    PUSH(s->ir->arena, s->nodes[vertices[at].dominator].after_block, at);
  else
    s->nodes[at].inlined = true;
}

static const Node *node_around(const Structurer *s, Op op) {
  while (!map_get(&s->node_of, mlirOperationGetBlock(op).ptr))
    op = parent_op(op);
  return map_get(&s->node_of, mlirOperationGetBlock(op).ptr);
}

/* Import leaves none of these: values leave its loops as block arguments. */
static void spill_if_used_outside(Structurer *s, Value value, int loop) {
  Uses outside = {0};
  EACH_USE (use, value)
    if (!loop_holds(&s->graph, loop, node_around(s, mlirOpOperandGetOwner(use))->index))
      PUSH(s->ir->arena, outside, use);
  if (!outside.count)
    return;
  Builder b = builder_at_start(s->ir, s->nodes[0].block, mlirValueGetLocation(value));
  Value variable = build_variable(&b, type_of(value));
  EACH (use, outside) {
    b = builder_before(s->ir, mlirOpOperandGetOwner(use));
    set_use(use, build_load(&b, type_of(value), variable));
  }
  b = builder_after_value(s->ir, value);
  build_store(&b, value, variable);
}

static void close_loops(Structurer *s) {
  EACH (at, s->graph.order) {
    int loop = s->graph.vertices.items[at].loop;
    if (loop < 0)
      continue;
    Values defined = block_arguments(s->ir, s->nodes[at].block);
    EACH_OP (op, s->nodes[at].block)
      APPEND(s->ir->arena, defined, results(s->ir, op));
    EACH (value, defined)
      spill_if_used_outside(s, value, loop);
  }
}

static Jump *find_jump(Outcome outcome, int target) {
  for (int i = 0; i < outcome.count; i++)
    if (outcome.items[i].target == target)
      return &outcome.items[i];
  return NULL;
}

static Outcome without_jump(const Structurer *s, Outcome outcome, int target) {
  Outcome rest = {0};
  EACH (jump, outcome)
    if (jump.target != target)
      PUSH(s->ir->arena, rest, jump);
  if (rest.count == 1)
    rest.items[0].taken = s->yes;
  return rest;
}

static Outcome only_jump(const Structurer *s, int target, Values arguments) {
  Outcome outcome = {0};
  PUSH(s->ir->arena, outcome, (Jump){target, s->yes, arguments});
  return outcome;
}

/* An scf.if under construction, and the places that wait for its results. */
typedef struct {
  const Builder *outer;
  Value condition;
  Arm arms[2];
  VEC(Value *) waiting;
} Merge;

static bool is_in_arm(const Merge *m, int arm, Value value) {
  return value.ptr && SAME(defining_block(value), m->arms[arm].builder.block);
}

/* A null value is one that nobody reads on that arm. */
static void merge_values(const Structurer *s, Merge *m, Value chosen, Value otherwise, Value *out) {
  if (is_in_arm(m, 0, chosen) || is_in_arm(m, 1, otherwise) ||
      (chosen.ptr && otherwise.ptr && !SAME(chosen, otherwise) &&
       !SAME(type_of(chosen), s->ir->i1))) {
    Value sides[] = {chosen, otherwise};
    for (int i = 0; i < 2; i++)
      PUSH(s->ir->arena, m->arms[i].yields,
           sides[i].ptr ? sides[i] : build_poison(m->outer, type_of(sides[!i])));
    PUSH(s->ir->arena, m->waiting, out);
  } else if (IS_NULL(chosen) || IS_NULL(otherwise) || SAME(chosen, otherwise)) {
    *out = chosen.ptr ? chosen : otherwise;
  } else if (SAME(chosen, s->yes) && SAME(otherwise, s->no)) {
    *out = m->condition;
  } else if (SAME(chosen, s->no) && SAME(otherwise, s->yes)) {
    *out = build_not(m->outer, m->condition);
  } else {
    *out = build_select(m->outer, m->condition, chosen, otherwise);
  }
}

static Outcome merge_outcomes(Structurer *s, Merge *m, Outcome chosen, Outcome otherwise) {
  Arena *arena = s->ir->arena;
  Outcome merged = {0};
  APPEND(arena, merged, chosen);
  EACH (jump, otherwise)
    if (!find_jump(chosen, jump.target))
      PUSH(arena, merged, jump);
  for (int i = 0; i < merged.count; i++) {
    Jump *jump = &merged.items[i];
    const Jump *a = find_jump(chosen, jump->target), *b = find_jump(otherwise, jump->target);
    if (merged.count > 1)
      merge_values(s, m, a ? a->taken : s->no, b ? b->taken : s->no, &jump->taken);
    jump->arguments.items = NEW_ARRAY(arena, Value, jump->arguments.count);
    jump->arguments.capacity = 0;
    for (int k = 0; k < jump->arguments.count; k++)
      merge_values(s, m, a ? a->arguments.items[k] : NO_VALUE, b ? b->arguments.items[k] : NO_VALUE,
                   &jump->arguments.items[k]);
  }
  Op op = build_if(m->outer, m->condition, m->arms[0], m->arms[1]);
  EACH (place, m->waiting)
    *place = result(op, place_at);
  return merged;
}

static Merge begin_merge(const Builder *b, Value condition) {
  return (Merge){b, condition, {begin_arm(b), begin_arm(b)}};
}

static Outcome emit_node(Structurer *s, const Builder *b, int at, Values arguments);

static Values branch_arguments(const Structurer *s, Op branch, int successor) {
  Values all = mapped_values(s->ir, &s->values, operands(s->ir, branch));
  if (kind_of(s->ir, branch) != OP_COND_BRANCH)
    return all;
  int first = (int)mlirBlockGetNumArguments(mlirOperationGetSuccessor(branch, 0));
  Values arguments = values_from(all, successor ? 1 + first : 1);
  arguments.count = successor ? arguments.count : first;
  return arguments;
}

static Outcome emit_edge(Structurer *s, const Builder *b, int from, int successor) {
  const FlowVertex *vertices = s->graph.vertices.items;
  int to = vertices[from].successors.items[successor];
  Values arguments = branch_arguments(s, terminator(s->nodes[from].block), successor);
  bool forward = vertices[from].rank < vertices[to].rank;
  if (s->nodes[to].doomed || (s->nodes[to].inlined && forward))
    return emit_node(s, b, to, arguments);
  return only_jump(s, to, arguments);
}

static Outcome emit_choice(Structurer *s, const Builder *b, int at) {
  Value condition = mapped(&s->values, operand(terminator(s->nodes[at].block), 0));
  for (int side = 0; side < 2; side++)
    if (s->nodes[s->graph.vertices.items[at].successors.items[side]].doomed) {
      Builder stop = builder_in_new_block(b);
      emit_edge(s, &stop, at, side);
      build_abort_if(b, side ? build_not(b, condition) : condition, &stop);
      return emit_edge(s, b, at, !side);
    }
  Merge merge = begin_merge(b, condition);
  Outcome chosen = emit_edge(s, &merge.arms[0].builder, at, 0);
  return merge_outcomes(s, &merge, chosen, emit_edge(s, &merge.arms[1].builder, at, 1));
}

static Outcome emit_alone(Structurer *s, const Builder *b, int at, Values arguments);

static bool is_header(const Structurer *s, int at) {
  return s->graph.vertices.items[at].loop == at;
}

static Ints followers_of(const Structurer *s, int at) {
  return is_header(s, at) ? s->nodes[at].after_loop : s->nodes[at].after_block;
}

static Outcome emit_if_taken(Structurer *s, const Builder *outer, Outcome outcome, Jump jump) {
  Builder b = *outer;
  b.location =
      location_of(terminator(s->nodes[s->graph.vertices.items[jump.target].dominator].block));
  Merge merge = begin_merge(&b, jump.taken);
  Outcome entered = emit_node(s, &merge.arms[0].builder, jump.target, jump.arguments);
  return merge_outcomes(s, &merge, entered, without_jump(s, outcome, jump.target));
}

/* It recurses only where the result nests, however many blocks follow each other. */
static Outcome emit_followers(Structurer *s, const Builder *b, Outcome outcome, Ints followers) {
  Ints pending = {0};
  for (;;) {
    EACH_REVERSED (follower, followers)
      PUSH(s->ir->arena, pending, follower);
    if (!pending.count)
      return outcome;
    int at = POP(pending);
    const Jump *jump = find_jump(outcome, at);
    bool certain = jump && outcome.count == 1;
    followers = certain ? followers_of(s, at) : (Ints){0};
    if (jump)
      outcome =
          certain ? emit_alone(s, b, at, jump->arguments) : emit_if_taken(s, b, outcome, *jump);
  }
}

static Outcome emit_block(Structurer *s, const Builder *outer, int at, Values arguments) {
  Block block = s->nodes[at].block;
  Op last = terminator(block);
  Builder b = *outer;
  b.location = location_of(last);
  map_values(s->ir, &s->values, block_arguments(s->ir, block), arguments);
  EACH_OP (op, block)
    if (!SAME(op, last))
      clone_op(&b, op, &s->values);
  OpKind kind = kind_of(s->ir, last);
  if (kind == OP_LLVM_RETURN)
    return only_jump(s, RETURN_TARGET, branch_arguments(s, last, 0));
  if (kind == OP_BRANCH)
    return emit_edge(s, &b, at, 0);
  return kind == OP_COND_BRANCH ? emit_choice(s, &b, at) : (Outcome){0};
}

/* Emits a block, or the loop that it heads, and its followers, one level further in. */
static Outcome emit_nested(Structurer *s, const Builder *b, int at, Values arguments,
                           bool as_loop) {
  if (s->depth > MAX_BRANCH_DEPTH && !s->ir->failed)
    report(s->ir, terminator(s->nodes[at].block),
           "branches nest more than %d deep here, each early exit counting as a level; split the "
           "function [ad-too-large]",
           MAX_BRANCH_DEPTH);
  if (s->depth > MAX_BRANCH_DEPTH)
    return (Outcome){0};
  s->depth++;
  Outcome outcome = (as_loop ? emit_alone : emit_block)(s, b, at, arguments);
  outcome =
      emit_followers(s, b, outcome, as_loop ? s->nodes[at].after_loop : s->nodes[at].after_block);
  s->depth--;
  return outcome;
}

/* A loop under construction, and the places that wait for its results. */
typedef struct {
  const Builder *outer;
  Builder body;
  Values initial, next;
  Value again;
  VEC(Value *) waiting;
  Ints awaited;
} OpenLoop;

/* A loop that tests before it works leaves with what it carries. If that stays in its own slot, a
 * sum can be seen to be one. Gives the value that is the same on leaving. */
static Value keep_on_leaving(const Ir *ir, const OpenLoop *loop, Value value) {
  if (definition(value).ptr)
    return value;
  int slot = (int)mlirBlockArgumentGetArgNumber(value) - 1;
  Value next = loop->next.items[slot];
  Op choice = defined_by(ir, next, OP_IF);
  if (IS_NULL(choice) || !SAME(defining_block(next), loop->body.block))
    return value;
  Op negation = defined_by(ir, loop->again, OP_XOR);
  int64_t mask = 0;
  bool negated = negation.ptr && constant_integer(ir, operand(negation, 1), &mask) && mask;
  if (!SAME(operand(choice, 0), negated ? operand(negation, 0) : loop->again))
    return value;
  Op leaving = terminator(region_block(choice, !negated));
  int at = (int)mlirOpResultGetResultNumber(next);
  if (defined_by(ir, operand(leaving, at), OP_POISON).ptr)
    mlirOperationSetOperand(leaving, at, value);
  return SAME(operand(leaving, at), value) ? next : value;
}

static void carry_out(const Structurer *s, OpenLoop *loop, Value *place) {
  Arena *arena = s->ir->arena;
  if (!SAME(defining_block(*place), loop->body.block))
    return;
  *place = keep_on_leaving(s->ir, loop, *place);
  int slot = 0;
  while (slot < loop->next.count && !SAME(loop->next.items[slot], *place))
    slot++;
  if (slot == loop->next.count) {
    add_argument(&loop->body, type_of(*place));
    PUSH(arena, loop->initial, build_poison(loop->outer, type_of(*place)));
    PUSH(arena, loop->next, *place);
  }
  PUSH(arena, loop->waiting, place);
  PUSH(arena, loop->awaited, slot);
}

static Outcome emit_loop(Structurer *s, const Builder *b, int header, Values arguments) {
  Arena *arena = s->ir->arena;
  Value index;
  OpenLoop loop = {b, begin_loop(b, &index)};
  Values carried = {0};
  EACH (argument, arguments)
    PUSH(arena, carried, add_argument(&loop.body, type_of(argument)));
  Outcome outcome = emit_nested(s, &loop.body, header, carried, false);
  const Jump *found = find_jump(outcome, header); /* Only a refusal leaves none. */
  Jump again = found ? *found : (Jump){header, s->no, carried};
  loop.again = again.taken;
  APPEND(arena, loop.initial, arguments);
  APPEND(arena, loop.next, again.arguments);
  Outcome exits = without_jump(s, outcome, header);
  for (Jump *jump = exits.items; jump && jump < exits.items + exits.count; jump++) {
    carry_out(s, &loop, &jump->taken);
    for (int k = 0; k < jump->arguments.count; k++)
      carry_out(s, &loop, &jump->arguments.items[k]);
  }
  Builder outer = *b;
  outer.location = location_of(terminator(s->nodes[header].block));
  Loop built = build_open_loop(&outer, &loop.body, again.taken, loop.initial, loop.next);
  EACH (place, loop.waiting)
    *place = built.results.items[loop.awaited.items[place_at]];
  return exits;
}

static Outcome emit_alone(Structurer *s, const Builder *b, int at, Values arguments) {
  return (is_header(s, at) ? emit_loop : emit_block)(s, b, at, arguments);
}

static Outcome emit_node(Structurer *s, const Builder *b, int at, Values arguments) {
  return emit_nested(s, b, at, arguments, is_header(s, at));
}

static Values poison_result(const Builder *b, Op function) {
  Type type =
      mlirLLVMFunctionTypeGetReturnType(mlirTypeAttrGetValue(attr_of(function, "function_type")));
  Values values = {0};
  if (!SAME(type, mlirLLVMVoidTypeGet(b->ir->context)))
    PUSH(b->ir->arena, values, build_poison(b, type));
  return values;
}

static void structure_function(Ir *ir, Op function) {
  Structurer s = {ir};
  MlirRegion region = mlirOperationGetRegion(function, 0);
  if (!build_graph(&s, region))
    return;
  find_doomed(&s);
  EACH (at, s.graph.order)
    if (at && !s.nodes[at].doomed)
      place_block(&s, at);
  close_loops(&s);
  Builder b = builder_at_end(ir, mlirBlockCreate(0, NULL, NULL), location_of(function));
  EACH_OF (parameter, block_arguments(ir, s.nodes[0].block))
    add_argument(&b, type_of(parameter));
  s.yes = build_integer(&b, ir->i1, 1);
  s.no = build_integer(&b, ir->i1, 0);
  Outcome outcome = emit_node(&s, &b, 0, block_arguments(ir, b.block));
  build_effect(&b, OP_LLVM_RETURN,
               outcome.count ? outcome.items[0].arguments : poison_result(&b, function));
  MlirRegion structured = mlirRegionCreate();
  mlirRegionAppendOwnedBlock(structured, b.block);
  mlirRegionTakeBody(region, structured);
  mlirRegionDestroy(structured);
  erase_dead_ops(ir, function);
}

void raise_control_flow(Ir *ir) {
  EACH_OF (function, requested_functions(ir))
    if (kind_of(ir, function) == OP_LLVM_FUNCTION)
      structure_function(ir, function);
}
