/* Loads, stores, atomics, and conversions between address spaces. */
#include "machine.h"

#include <string.h>

/* The memory model takes a volatile access for a relaxed atomic one. */
static bool is_strong(const Instruction *instruction) {
  return HAS(instruction, VOLATILE) || HAS(instruction, RELAXED) || HAS(instruction, ACQUIRE) ||
         HAS(instruction, RELEASE);
}

static Operands elements(Thread *thread, const Instruction *instruction, int position) {
  Operand *operand = &instruction->operands.items[position];
  Operands all = operand->kind == OPERAND_VECTOR ? operand->parts : (Operands){operand, 1};
  if (all.count != (HAS(instruction, V4) ? 4 : HAS(instruction, V2) ? 2 : 1))
    fault(thread, FAULT_INSTRUCTION, "'%s' is given %d elements", instruction->spelling, all.count);
  return all;
}

/* Checks an access, and adds its size to the counter of the space that it reaches. */
static unsigned char *reach(Thread *thread, uint64_t address, unsigned size, AccessKind kind,
                            uint64_t counters[SPACE_COUNT]) {
  Region *region = resolve(thread, thread->instruction->space, &address, size, kind);
  record_access(thread, region, address, size, kind);
  counters[region->space] += size;
  return region->data + address;
}

static void load(Thread *thread, const Instruction *instruction) {
  Operands targets = elements(thread, instruction, 0);
  unsigned size = (unsigned)instruction->type.bits / 8;
  const unsigned char *data =
      reach(thread, operand_value(thread, 1), size * (unsigned)targets.count,
            is_strong(instruction) ? ATOMIC_READ : READ, thread->block->launch->statistics.loaded);
  EACH (target, targets) {
    uint64_t value = 0;
    memcpy(&value, data + target_at * size, size);
    assign(thread, &target, extend(value, instruction->type));
  }
}

static void store(Thread *thread, const Instruction *instruction) {
  Operands sources = elements(thread, instruction, 1);
  unsigned size = (unsigned)instruction->type.bits / 8;
  bool atomic = is_strong(instruction) && locate(operand_value(thread, 0)).space != LOCAL;
  uint64_t offset = operand_value(thread, 0);
  const Region *region = resolve(thread, instruction->space, &offset,
                                 size * (unsigned)sources.count, atomic ? ATOMIC_WRITE : WRITE);
  thread->rewrites = true;
  EACH (source, sources)
    thread->rewrites &= !memcmp(region->data + offset + source_at * size,
                                &(uint64_t){value_of(thread, &source)}, size);
  unsigned char *data =
      reach(thread, operand_value(thread, 0), size * (unsigned)sources.count,
            atomic ? ATOMIC_WRITE : WRITE, thread->block->launch->statistics.stored);
  EACH (source, sources) {
    uint64_t value = value_of(thread, &source);
    memcpy(data + source_at * size, &value, size);
  }
}

/* In global memory, and only there, an atomic sum of floats flushes subnormal numbers. */
static uint64_t add_reals(uint64_t old, uint64_t term, Type type, Space space) {
  int flushed = space == GLOBAL ? type.bits : 0;
  double sum = real_of_type(flush_subnormal(old, flushed), type) +
               real_of_type(flush_subnormal(term, flushed), type);
  return flush_subnormal(bits_of_type(sum, type), flushed);
}

uint64_t combine(const Instruction *instruction, uint64_t old, uint64_t b, uint64_t c) {
  bool less = instruction->type.kind == 's' ? (int64_t)old < (int64_t)b : old < b;
  const struct {
    Modifier name;
    uint64_t value;
  } outcomes[] = {{MODIFIER_ADD, old + b},
                  {MODIFIER_AND, old & b},
                  {MODIFIER_OR, old | b},
                  {MODIFIER_XOR, old ^ b},
                  {MODIFIER_MIN, less ? old : b},
                  {MODIFIER_MAX, less ? b : old},
                  {MODIFIER_INC, less ? old + 1 : 0},
                  {MODIFIER_DEC, !old || old > b ? b : old - 1},
                  {MODIFIER_CAS, old == b ? c : old}};
  for (int i = 0; i < COUNT_OF(outcomes); i++)
    if (instruction->modifiers[outcomes[i].name])
      return outcomes[i].value;
  return b;
}

static uint64_t update(Thread *thread, const Instruction *instruction, int position) {
  Type type = instruction->type;
  unsigned size = (unsigned)type.bits / 8;
  uint64_t offset = operand_value(thread, position), old = 0;
  uint64_t b = extend(operand_value(thread, position + 1), type);
  uint64_t c = operand_value(thread, instruction->operands.count - 1);
  Region *region = resolve(thread, instruction->space, &offset, size, ATOMIC_WRITE);
  record_access(thread, region, offset, size, ATOMIC_WRITE);
  thread->block->launch->statistics.atomics[region->space]++;
  if (HAS(instruction, ACQUIRE) || HAS(instruction, RELEASE) || HAS(instruction, ACQ_REL))
    pass_fence(thread);
  memcpy(&old, region->data + offset, size);
  uint64_t value = type.kind == 'f' ? add_reals(old, b, type, region->space)
                                    : combine(instruction, extend(old, type), b, c);
  memcpy(region->data + offset, &value, size);
  return old;
}

static void atomic(Thread *thread, const Instruction *instruction) {
  assign(thread, instruction->operands.items, update(thread, instruction, 1));
}

static void reduce(Thread *thread, const Instruction *instruction) {
  update(thread, instruction, 0);
}

/* Converting an address of another space is no fault, since it may never be used. It stays what it
 * was, and faults at the access. */
static uint64_t convert_address(const Inputs *in) {
  Space space = in->instruction->space == PARAMETER ? LOCAL : in->instruction->space;
  if (!HAS(in->instruction, TO))
    return generic_address(space, in->a);
  Location location = locate(in->a);
  if (location.space == space && !location.generic)
    fault(in->thread, FAULT_SPACE, "wrong address space: '%s' is given a %s address",
          in->instruction->spelling, space_name(space));
  return location.space == space ? location.address : in->a;
}

static uint64_t is_in_space(const Inputs *in) {
  Location location = locate(in->raw[0]);
  return location.generic && location.space == in->instruction->space;
}

/* Every access takes effect at once, so a fence matters only to the search for races. */
static void fence(Thread *thread, const Instruction *instruction) {
  (void)instruction;
  pass_fence(thread);
}

#define WRITABLE "global shared local param v2 v4 weak volatile relaxed cta gpu sys cg cs"
#define ATOMIC "global shared relaxed acquire release acq_rel cta gpu sys"
const Opcode access_opcodes[] = {
    {"ld", "busf", "Da", WRITABLE " const acquire nc ca lu cv", .execute = load},
    {"st", "busf", "aV", WRITABLE " release wb wt", .execute = store},
    {"atom", "bus", "dav", ATOMIC " and or xor add inc dec min max exch", .execute = atomic},
    {"atom", "b", "davv", ATOMIC " cas", .execute = atomic},
    {"atom", "f", "dav", ATOMIC " add noftz", .execute = atomic},
    {"red", "bus", "av", ATOMIC " and or xor add inc dec min max", .execute = reduce},
    {"red", "f", "av", ATOMIC " add", .execute = reduce},
    {"cvta", "u", "dv", "to global shared local const param", convert_address},
    {"isspacep", "", "dv", "global shared local const", is_in_space},
    {"membar", "", "", "cta gl sys", .execute = fence},
    {"fence", "", "", "sc acq_rel acquire release cta gpu sys", .execute = fence},
    {0},
};
