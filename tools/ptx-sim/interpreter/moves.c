/* Instructions that take any type: moves, comparisons, selections and conversions. */
#include "machine.h"

#include <math.h>

static uint64_t pack(const Thread *thread, const Operand *source, int bits) {
  if (source->kind != OPERAND_VECTOR)
    return value_of(thread, source);
  uint64_t value = 0;
  EACH (part, source->parts) {
    int width = bits / source->parts.count;
    value |= low_bits(value_of(thread, &part), width) << part_at * width;
  }
  return value;
}

static void move(Thread *thread, const Instruction *instruction) {
  const Operand *target = instruction->operands.items;
  uint64_t value = pack(thread, target + 1, instruction->type.bits);
  assign(thread, target, value);
  EACH (part, target->parts)
    assign(thread, &part, value >> part_at * (instruction->type.bits / target->parts.count));
}

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
static const struct {
  Modifier name;
  int outcomes;
} comparisons[] = {{MODIFIER_EQ, EQUAL},
                   {MODIFIER_NE, LESS | GREATER},
                   {MODIFIER_LT, LESS},
                   {MODIFIER_LE, LESS | EQUAL},
                   {MODIFIER_GT, GREATER},
                   {MODIFIER_GE, GREATER | EQUAL},
                   {MODIFIER_LO, LESS},
                   {MODIFIER_LS, LESS | EQUAL},
                   {MODIFIER_HI, GREATER},
                   {MODIFIER_HS, GREATER | EQUAL},
                   {MODIFIER_EQU, UNORDERED | EQUAL},
                   {MODIFIER_NEU, UNORDERED | LESS | GREATER},
                   {MODIFIER_LTU, UNORDERED | LESS},
                   {MODIFIER_LEU, UNORDERED | LESS | EQUAL},
                   {MODIFIER_GTU, UNORDERED | GREATER},
                   {MODIFIER_GEU, UNORDERED | GREATER | EQUAL},
                   {MODIFIER_NUM, LESS | EQUAL | GREATER},
                   {MODIFIER_UNORDERED, UNORDERED}};

static int order(const Inputs *in) {
  if (in->instruction->source_type.kind == 'f') {
    double a = real_input(in->instruction, in->a), b = real_input(in->instruction, in->b);
    return a < b ? LESS : a > b ? GREATER : a == b ? EQUAL : UNORDERED;
  }
  bool less = in->is_signed ? (int64_t)in->a < (int64_t)in->b : in->a < in->b;
  return less ? LESS : in->a == in->b ? EQUAL : GREATER;
}

static uint64_t compare(const Inputs *in) {
  for (int i = 0; i < COUNT_OF(comparisons); i++)
    if (in->instruction->modifiers[comparisons[i].name])
      return (order(in) & comparisons[i].outcomes) != 0;
  fault(in->thread, FAULT_INSTRUCTION, "'%s' names no comparison", in->instruction->spelling);
}

static uint64_t choose(const Inputs *in) { return in->raw[2] ? in->a : in->b; }

/* A long double holds every 64-bit integer exactly. */
static uint64_t saturate(long double value, Type type) {
  int magnitude = type.bits - (type.kind == 's');
  uint64_t highest = low_bits(UINT64_MAX, magnitude), lowest = type.kind == 's' ? ~highest : 0;
  if (value >= highest)
    return highest;
  if (value <= (int64_t)lowest)
    return lowest;
  return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static uint64_t convert_integer(const Inputs *in) {
  const Instruction *instruction = in->instruction;
  Type type = instruction->type;
  long double value = in->is_signed ? (long double)(int64_t)in->a : (long double)in->a;
  if (type.kind == 'f')
    return real_result(instruction, type.bits == 32 ? (float)value : (double)value);
  return HAS(instruction, SAT) ? saturate(value, type) : extend(in->a, type);
}

static uint64_t convert(const Inputs *in) {
  const Instruction *instruction = in->instruction;
  Type type = instruction->type;
  if (instruction->source_type.kind != 'f')
    return convert_integer(in);
  double value = real_input(instruction, in->a);
  if (HAS(instruction, RNI) || HAS(instruction, RZI) || HAS(instruction, RMI) ||
      HAS(instruction, RPI))
    value = nearbyint(value);
  if (type.kind == 'f')
    return real_result(instruction, value);
  if (isnan(value))
    return in->bits == 64 || type.bits == 64 ? extend(1ULL << (type.bits - 1), type) : 0;
  return saturate(value, type);
}

const Opcode move_opcodes[] = {
    {"mov", "busfp", "DV", "", .execute = move},
    {"setp", "busf", "dvv", "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan ftz",
     compare},
    {"selp", "busf", "dvvv", "", choose},
    {"cvt", "usf", "dv?v", "rn rz rm rp rni rzi rmi rpi ftz sat", convert},
    {0},
};
