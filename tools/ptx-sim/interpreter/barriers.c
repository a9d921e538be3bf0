/* Barriers of a whole block. A thread that has exited counts as having arrived. */
#include "machine.h"

static bool reduces(const Instruction *barrier) { return barrier->operands.count == 3; }

static uint64_t barrier_number(const Thread *thread) {
  return operand_value(thread, reduces(thread->instruction));
}

static bool all_have_arrived(const Block *block) {
  const Thread *first = NULL;
  for (const Thread *thread = block->threads; thread < block->threads + block->thread_count;
       thread++) {
    if (thread->state == EXITED)
      continue;
    first = first ? first : thread;
    if (thread->state != AT_BARRIER || barrier_number(thread) != barrier_number(first))
      return false;
  }
  return first;
}

/* `bar` is short for `barrier.aligned`, which all lanes of a warp have to reach together. */
static void check_convergence(Thread *thread, const Thread *previous) {
  const Instruction *barrier = thread->instruction;
  bool aligned = HAS(barrier, ALIGNED) || !starts_with(barrier->spelling, "barrier");
  if (aligned && previous && previous->index / WARP_SIZE == thread->index / WARP_SIZE &&
      previous->instruction != barrier)
    fault(thread, FAULT_OTHER, "divergent barrier: another lane of the warp waits at PTX line %d",
          previous->instruction->line);
}

typedef struct {
  unsigned arrived, agreed;
} Tally;

static Tally count_arrivals(Block *block) {
  Tally tally = {0};
  const Thread *previous = NULL;
  for (Thread *thread = block->threads; thread < block->threads + block->thread_count; thread++) {
    if (thread->state == EXITED)
      continue;
    check_convergence(thread, previous);
    previous = thread;
    tally.arrived++;
    tally.agreed += reduces(thread->instruction) && operand_value(thread, 2);
  }
  return tally;
}

static void pass_barrier(Thread *thread, Tally tally) {
  const Instruction *barrier = thread->instruction;
  if (reduces(barrier))
    assign(thread, barrier->operands.items,
           HAS(barrier, POPC)  ? tally.agreed
           : HAS(barrier, AND) ? tally.agreed == tally.arrived
                               : tally.agreed > 0);
  thread->state = RUNNING;
}

bool release_barrier(Block *block) {
  if (!all_have_arrived(block))
    return false;
  Tally tally = count_arrivals(block);
  for (Thread *thread = block->threads; thread < block->threads + block->thread_count; thread++)
    if (thread->state == AT_BARRIER)
      pass_barrier(thread, tally);
  block->barrier_time = ++block->time;
  return true;
}

static void wait_for_block(Thread *thread, const Instruction *instruction) {
  (void)instruction;
  thread->state = AT_BARRIER;
}

const Opcode barrier_opcodes[] = {
    {"bar.sync", "", "v", "", .execute = wait_for_block},
    {"barrier.sync", "", "v", "aligned", .execute = wait_for_block},
    {"bar.red", "up", "dvv", "popc and or", .execute = wait_for_block},
    {"barrier.red", "up", "dvv", "popc and or aligned", .execute = wait_for_block},
    {0},
};
