/* Checkpoints the long loops of a GPU's thread whose state is what they carry. After its first
 * steps, such a loop goes on in chunks that are replayed, and the tape holds only the state before
 * each. Each chunk is a step longer than the last, so n steps take about sqrt(2 n) states, and as
 * many steps' tape, without n being known. */
#include "analysis/loops/races.h"
#include "analysis/loops/sums.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "schedule/checkpoint.h"
#include "schedule/tape_size.h"

enum { TAPED_STEPS = 64, FIRST_CHUNK = 16, MOST_OPS = 2000 };

/* How far a loop has come. */
typedef struct {
  Value done, goes_on;
  Values state;
} Progress;

/* Runs up to `length` more steps. */
static Progress build_steps(const Builder *b, const Loop *loop, Progress from, Value length) {
  Ir *ir = b->ir;
  Value step;
  Builder body = begin_loop(b, &step);
  Map values = {0};
  map_values(ir, &values, loop->carried, add_block_arguments(&body, types_of(ir, loop->carried)));
  map_put(ir->arena, &values, loop->index.ptr,
          build_exact(&body, OP_ARITH_ADD, ir->i64, VALUES(from.done, step)).ptr);
  EACH_OP (op, loop->body)
    if (!SAME(op, terminator(loop->body)))
      clone_op(&body, op, &values);
  Values next = mapped_values(ir, &values, loop->next);
  if (IS_NULL(loop->proceed)) {
    Value left = build_binary(b, OP_SUB, loop->count, from.done),
          goes_on = build_compare(b, SLT, length, left);
    Loop chunk =
        build_counted_loop(b, &body, build_select(b, goes_on, length, left), from.state, next);
    return (Progress){build_binary(b, OP_ADD, from.done, chunk.count), goes_on, chunk.results};
  }
  Value proceed = mapped(&values, loop->proceed);
  Value fits =
      build_compare(&body, ULT, build_binary(&body, OP_ADD, step, build_size(&body, 1)), length);
  Values initial = {from.state.items, from.state.count, 0};
  add_argument(&body, ir->i1);
  PUSH(ir->arena, initial, build_integer(b, ir->i1, 1));
  PUSH(ir->arena, next, proceed);
  Loop chunk = build_open_loop(b, &body, build_binary(&body, OP_AND, proceed, fits), initial, next);
  Value goes_on = POP(chunk.results);
  return (Progress){build_binary(b, OP_ADD, from.done, chunk.count), goes_on, chunk.results};
}

/* The number of steps, and then the state. */
static Values listed(const Ir *ir, Progress progress) {
  Values all = {0};
  PUSH(ir->arena, all, progress.done);
  APPEND(ir->arena, all, progress.state);
  return all;
}

static Values build_chunks(const Builder *b, const Loop *loop, Progress from) {
  Ir *ir = b->ir;
  Value number;
  Builder body = begin_loop(b, &number);
  Values carried = add_block_arguments(&body, types_of(ir, listed(ir, from)));
  Progress to =
      build_steps(&body, loop, (Progress){carried.items[0], .state = values_from(carried, 1)},
                  build_binary(&body, OP_ADD, number, build_size(&body, FIRST_CHUNK)));
  Op end = definition(build_size(&body, 0));
  Loop driver = build_open_loop(b, &body, to.goes_on, listed(ir, from), listed(ir, to));
  enclose_ops(ir, mlirBlockGetFirstOperation(driver.body), end, OP_REPLAYED, NO_VALUES);
  return driver.results;
}

static void checkpoint_loop(Ir *ir, Op op) {
  repeat_owners(ir, op);
  Loop loop = loop_of(ir, op);
  Builder b = builder_before(ir, op);
  remark(ir, op, "checkpointed after its first %d steps", TAPED_STEPS);
  Progress head = build_steps(&b, &loop, (Progress){build_size(&b, 0), .state = loop.initial},
                              build_size(&b, TAPED_STEPS));
  Arm longer = begin_arm(&b), ended = begin_arm(&b);
  longer.yields = build_chunks(&longer.builder, &loop, head);
  ended.yields = listed(ir, head);
  replace_op(
      op, values_from(results(ir, build_if(&b, head.goes_on, longer, ended)), !loop.proceed.ptr));
}

static bool is_worth_it(Ir *ir, Op op) {
  int64_t count;
  bool is_short = kind_of(ir, op) == OP_FOR &&
                  is_number(polynomial_of(&(Ranges){ir}, loop_of(ir, op).count), &count) &&
                  count <= 2L * TAPED_STEPS;
  return !is_short && !carries_only_sums(ir, op) && needs_tape(ir, op) &&
         nested_ops(ir, op).count <= MOST_OPS;
}

static bool can_replay(Footprints *footprints, Op op) {
  unsigned traits = traits_of(accesses_in(footprints, op));
  return !(traits & ~(unsigned)(READS | LINEAR));
}

static void checkpoint_block(Footprints *footprints, Block block) {
  Ir *ir = footprints->ir;
  EACH_OP (op, block) {
    bool wanted = is_loop(ir, op) && is_canonical_loop(ir, op) && is_worth_it(ir, op);
    if (wanted && can_replay(footprints, op)) {
      checkpoint_loop(ir, op);
      continue;
    }
    if (wanted)
      remark(ir, op, "not checkpointed: it writes memory, or reads what may be overwritten");
    for (int i = 0; !is_closure(ir, op) && i < 2; i++)
      if (region_block(op, i).ptr)
        checkpoint_block(footprints, region_block(op, i));
  }
}

void checkpoint_kernel_loops(Ir *ir) {
  Footprints footprints = {ir};
  EACH_OF (pullback,
           ir->gpu && !ir->inner ? nested_ops_of_kind(ir, ir->module, OP_PULLBACK) : (Ops){0})
    EACH_OF (function, functions_under(ir, referenced_symbol(ir, pullback), is_linear_call))
      checkpoint_block(&footprints, function_body(function));
}
