/* Instructions at which the lanes of a warp meet. A thread waits at one until the others that its
 * mask names have come or exited, and only then are the results computed. */
#include "machine.h"

#include <string.h>

typedef struct {
  Thread *lanes;
  uint32_t members;
} Group;

typedef struct {
  uint64_t value;
  bool predicate;
} Outcome;

static unsigned lane_of(const Thread *thread) { return thread->index % WARP_SIZE; }
static bool has_lane(Group group, unsigned lane) { return group.members >> lane & 1; }

static uint64_t last_operand(const Thread *thread) {
  return operand_value(thread, thread->instruction->operands.count - 1);
}

static Group live_warp(Thread *thread) {
  Group warp = {thread - lane_of(thread)};
  unsigned left = thread->block->thread_count - warp.lanes->index;
  for (unsigned lane = 0; lane < WARP_SIZE && lane < left; lane++)
    warp.members |= (uint32_t)(warp.lanes[lane].state != EXITED) << lane;
  return warp;
}

/* A lane that takes no part gives poison. */
static Outcome shuffle(const Thread *thread, Group group) {
  const Instruction *instruction = thread->instruction;
  int own = (int)lane_of(thread), b = (int)(operand_value(thread, 2) & 31);
  int clamp = (int)(operand_value(thread, 3) & 31);
  int segment = (int)(operand_value(thread, 3) >> 8 & 31);
  int bound = (own & segment) | (clamp & ~segment);
  int source = HAS(instruction, UP)     ? own - b
               : HAS(instruction, DOWN) ? own + b
               : HAS(instruction, BFLY) ? own ^ b
                                        : (own & segment) | (b & ~segment);
  bool valid = HAS(instruction, UP) ? source >= bound : source <= bound;
  unsigned lane = (unsigned)(valid ? source : own);
  return (Outcome){has_lane(group, lane) ? operand_value(&group.lanes[lane], 1) : UINT64_MAX,
                   valid};
}

static uint32_t lanes_holding(Group group, uint64_t value) {
  uint32_t found = 0;
  for (unsigned lane = 0; lane < WARP_SIZE; lane++)
    if (has_lane(group, lane) && operand_value(&group.lanes[lane], 1) == value)
      found |= 1U << lane;
  return found;
}

static Outcome vote(const Thread *thread, Group group) {
  const Instruction *instruction = thread->instruction;
  uint32_t ballot = lanes_holding(group, true);
  bool all = ballot == group.members;
  return (Outcome){HAS(instruction, BALLOT) ? ballot
                   : HAS(instruction, ANY)  ? ballot != 0
                                            : all || (HAS(instruction, UNI) && !ballot)};
}

static Outcome match(const Thread *thread, Group group) {
  uint32_t alike = lanes_holding(group, operand_value(thread, 1));
  bool all = alike == group.members;
  return (Outcome){all || HAS(thread->instruction, ANY) ? alike : 0, all};
}

static Outcome reduce(const Thread *thread, Group group) {
  const Instruction *instruction = thread->instruction;
  uint64_t all = 0;
  for (unsigned lane = 0, count = 0; lane < WARP_SIZE; lane++) {
    uint64_t own =
        has_lane(group, lane) ? extend(operand_value(&group.lanes[lane], 1), instruction->type) : 0;
    if (has_lane(group, lane))
      all = count++ ? combine(instruction, all, own, 0) : own;
  }
  return (Outcome){all};
}

/* Each member comes to see what any of them saw. */
static void order_accesses(Block *block, Group group) {
  uint64_t met[WARP_SIZE] = {0};
  block->time++;
  for (unsigned lane = 0; lane < WARP_SIZE; lane++)
    for (unsigned other = 0; has_lane(group, lane) && other < WARP_SIZE; other++) {
      uint64_t time = has_lane(group, other) ? block->time : group.lanes[lane].met[other];
      met[other] = time > met[other] ? time : met[other];
    }
  for (unsigned lane = 0; lane < WARP_SIZE; lane++)
    if (has_lane(group, lane))
      memcpy(group.lanes[lane].met, met, sizeof met);
}

static void exchange(Group group, Outcome (*outcome_of)(const Thread *, Group)) {
  Outcome outcomes[WARP_SIZE] = {0};
  for (unsigned lane = 0; lane < WARP_SIZE; lane++)
    if (has_lane(group, lane))
      outcomes[lane] = outcome_of(&group.lanes[lane], group);
  for (unsigned lane = 0; lane < WARP_SIZE; lane++)
    if (has_lane(group, lane))
      assign_pair(&group.lanes[lane], group.lanes[lane].instruction->operands.items,
                  outcomes[lane].value, outcomes[lane].predicate);
}

static bool waits_with(const Thread *thread, const Thread *other) {
  return other->state == AT_WARP_OPERATION &&
         same_text(other->instruction->spelling, thread->instruction->spelling) &&
         (uint32_t)last_operand(other) == (uint32_t)last_operand(thread);
}

static void resume(Group group) {
  for (unsigned lane = 0; lane < WARP_SIZE; lane++)
    if (has_lane(group, lane))
      group.lanes[lane].state = RUNNING;
}

static void wait_for_lanes(Thread *thread, const Instruction *instruction) {
  if (!(last_operand(thread) >> lane_of(thread) & 1))
    fault(thread, FAULT_INSTRUCTION, "the mask of '%s' leaves out the thread itself",
          instruction->spelling);
  thread->state = AT_WARP_OPERATION;
}

static void wait_to_converge(Thread *thread, const Instruction *instruction) {
  (void)instruction;
  thread->state = CONVERGING;
}

enum { SHUFFLE, VOTE, MATCH, REDUCE, SYNCHRONIZE, ACTIVE_MASK };
const Opcode warp_opcodes[] = {
    [SHUFFLE] = {"shfl.sync", "b", "pvvvv", "up down bfly idx", .execute = wait_for_lanes},
    [VOTE] = {"vote.sync", "bp", "dvv", "all any uni ballot", .execute = wait_for_lanes},
    [MATCH] = {"match", "b", "pvv", "any all sync", .execute = wait_for_lanes},
    [REDUCE] = {"redux.sync", "bsu", "dvv", "add min max and or xor", .execute = wait_for_lanes},
    [SYNCHRONIZE] = {"bar.warp.sync", "", "v", "", .execute = wait_for_lanes},
    [ACTIVE_MASK] = {"activemask", "b", "d", "", .execute = wait_to_converge},
    {0},
};

static bool release_named_lanes(Thread *thread) {
  static Outcome (*const outcomes[])(const Thread *, Group) = {
      [SHUFFLE] = shuffle, [VOTE] = vote, [MATCH] = match, [REDUCE] = reduce};
  Group group = live_warp(thread);
  group.members &= (uint32_t)last_operand(thread);
  for (unsigned lane = 0; lane < WARP_SIZE; lane++)
    if (has_lane(group, lane) && !waits_with(thread, &group.lanes[lane]))
      return false;
  ptrdiff_t row = thread->instruction->opcode - warp_opcodes;
  if (row == SYNCHRONIZE)
    order_accesses(thread->block, group);
  else
    exchange(group, outcomes[row]);
  resume(group);
  return true;
}

static Outcome active_mask(const Thread *thread, Group group) {
  (void)thread;
  return (Outcome){group.members};
}

/* The active lanes are those at this instruction once no lane of the warp can go on. */
static bool release_converged_lanes(Thread *thread) {
  Group warp = live_warp(thread), group = {warp.lanes};
  for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
    if (has_lane(warp, lane) && warp.lanes[lane].state == RUNNING)
      return false;
    if (has_lane(warp, lane) && warp.lanes[lane].instruction == thread->instruction)
      group.members |= 1U << lane;
  }
  exchange(group, active_mask);
  resume(group);
  return true;
}

bool release_warps(Block *block) {
  bool any = false;
  for (Thread *thread = block->threads; thread < block->threads + block->thread_count; thread++)
    if (thread->state == AT_WARP_OPERATION)
      any |= release_named_lanes(thread);
    else if (thread->state == CONVERGING)
      any |= release_converged_lanes(thread);
  return any;
}
