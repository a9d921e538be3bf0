/* One thread: its operands, its next step, and its faults. */
#include "machine.h"

#include <fenv.h>

unsigned coordinate(uint64_t index, const unsigned shape[3], int axis) {
  for (int inner = 0; inner < axis; inner++)
    index /= shape[inner];
  return (unsigned)(index % shape[axis]);
}

static const char *describe_position(Arena *arena, uint64_t index, const unsigned shape[3]) {
  return format(arena, "(%u,%u,%u)", coordinate(index, shape, 0), coordinate(index, shape, 1),
                coordinate(index, shape, 2));
}

const char *describe_thread(const Launch *launch, uint64_t block, unsigned thread) {
  return format(launch->arena, "thread %s of block %s",
                describe_position(launch->arena, thread, launch->block),
                describe_position(launch->arena, block, launch->grid));
}

static const char *describe_calls(const Thread *thread) {
  enum { SHOWN = 8 };
  const char *notes = "";
  for (int i = thread->frames.count - 1; i > 0 && i >= thread->frames.count - SHOWN; i--)
    notes = format(thread->block->launch->arena, "%s\nnote: in '%s', called at PTX line %d", notes,
                   thread->frames.items[i].function->name, thread->frames.items[i].call->line);
  return notes;
}

void fault(Thread *thread, Fault kind, const char *pattern, ...) {
  Launch *launch = thread->block->launch;
  va_list arguments;
  va_start(arguments, pattern);
  const char *message = format_list(launch->arena, pattern, arguments);
  va_end(arguments);
  int line = thread->instruction ? thread->instruction->line : launch->kernel->line;
  launch->fault = kind;
  launch->message =
      format(launch->arena, "error: kernel '%s', PTX line %d, %s: %s%s", launch->kernel->name, line,
             describe_thread(launch, thread->block->index, thread->index), message,
             describe_calls(thread));
  longjmp(thread->block->escape, 1);
}

Region *frame_variable(const Thread *thread, const Frame *frame, int slot) {
  return &thread->locals.list.items[frame->first_region + slot];
}

uint64_t value_of(const Thread *thread, const Operand *operand) {
  switch (operand->kind) {
  case OPERAND_REGISTER:
    return low_bits(LAST(thread->frames).registers[operand->index], operand->bits) ^
           operand->negated;
  case OPERAND_SPECIAL:
    return special_register(thread, operand->index);
  case OPERAND_FRAME_VARIABLE:
    return frame_variable(thread, &LAST(thread->frames), operand->index)->address;
  case OPERAND_ADDRESS:
    return value_of(thread, operand->parts.items) + operand->value;
  default:
    return operand->value;
  }
}

uint64_t operand_value(const Thread *thread, int position) {
  return value_of(thread, &thread->instruction->operands.items[position]);
}

void assign(Thread *thread, const Operand *operand, uint64_t value) {
  if (operand->kind == OPERAND_REGISTER)
    LAST(thread->frames).registers[operand->index] = value;
}

void assign_pair(Thread *thread, const Operand *operand, uint64_t value, bool predicate) {
  if (operand->kind == OPERAND_PAIR) {
    assign(thread, &operand->parts.items[1], predicate);
    operand = operand->parts.items;
  }
  assign(thread, operand, value);
}

static Inputs read_inputs(Thread *thread, const Instruction *instruction) {
  Type type = instruction->source_type;
  Inputs in = {thread, instruction, type.bits, type.kind == 's'};
  for (int i = 1; i < instruction->operands.count; i++)
    in.raw[i - 1] = operand_value(thread, i);
  in.a = extend(in.raw[0], type);
  in.b = extend(in.raw[1], type);
  in.c = extend(in.raw[2], type);
  return in;
}

static uint64_t compute_one(const Inputs *in) {
  const Opcode *opcode = in->instruction->opcode;
  return opcode->compute ? opcode->compute(in) : apply_real_function(in);
}

/* A conversion has an operand for each half, of which the upper comes first. */
static uint64_t compute_pair(Inputs in) {
  uint64_t both = 0;
  for (int shift = 0; shift <= 16; shift += 16) {
    Inputs one = in;
    if (in.instruction->source_type.is_pair) {
      one.a = low_bits(in.raw[0] >> shift, 16);
      one.b = low_bits(in.raw[1] >> shift, 16);
      one.c = low_bits(in.raw[2] >> shift, 16);
    } else {
      one.a = one.raw[0] = in.raw[!shift];
    }
    both |= low_bits(compute_one(&one), 16) << shift;
  }
  return both;
}

static void compute(Thread *thread, const Instruction *instruction) {
  Inputs in = read_inputs(thread, instruction);
  int mode = rounding_mode(instruction);
  if (mode != FE_TONEAREST)
    fesetround(mode);
  uint64_t result = instruction->type.is_pair ? compute_pair(in) : compute_one(&in);
  if (mode != FE_TONEAREST)
    fesetround(FE_TONEAREST);
  assign(thread, instruction->operands.items, result);
}

void step(Thread *thread) {
  Frame *frame = &LAST(thread->frames);
  const Instruction *instruction = &frame->function->code.items[frame->next++];
  thread->instruction = instruction;
  if (instruction->guard && !value_of(thread, instruction->guard))
    return;
  thread->block->launch->statistics.instructions++;
  if (instruction->opcode->execute)
    instruction->opcode->execute(thread, instruction);
  else
    compute(thread, instruction);
}
