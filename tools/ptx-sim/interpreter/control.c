/* Branches, calls and frames. */
#include "machine.h"

#include <stdlib.h>
#include <string.h>

/* What a call is taken to cost beyond its variables. */
enum { CALL_BYTES = 64 };

/* LLVM widens a load from a parameter as far as its alignment allows. */
static uint64_t padded_size(const Variable *variable) {
  uint64_t unit = variable->space == PARAMETER ? variable->alignment : 1;
  return (variable->size + unit - 1) / unit * unit;
}

/* The driver knows beforehand what the first frame of each function takes. The others have to fit
 * its limit for stacks. */
static bool is_running(const Thread *thread, const Function *function) {
  EACH_REVERSED (frame, thread->frames)
    if (frame.function == function)
      return true;
  return false;
}

void enter_function(Thread *thread, const Function *function) {
  size_t bytes = ((size_t)function->register_count + 1) * sizeof(uint64_t);
  Frame frame = {
      function,      thread->instruction,         0, thread->locals.list.count, thread->locals.next,
      malloc(bytes), is_running(thread, function)};
  PUSH(&thread->block->arena, thread->frames, frame);
  thread->stack_bytes += function->frame_bytes + CALL_BYTES;
  thread->recursion_bytes += frame.recurs ? function->frame_bytes + CALL_BYTES : 0;
  bool fits = frame.registers && thread->stack_bytes <= LOCAL_LIMIT &&
              thread->recursion_bytes <= thread->block->launch->module->memory->stack_limit;
  EACH (variable, function->variables) {
    Region region = {variable->name, variable->space, .size = padded_size(variable)};
    fits = fits && add_region(&thread->locals, region, variable->alignment);
  }
  if (!fits)
    fault(thread, FAULT_STACK, "stack overflow in '%s'", function->name);
  memset(frame.registers, POISON, bytes);
}

void leave_function(Thread *thread) {
  Frame frame = POP(thread->frames);
  free(frame.registers);
  keep_first_regions(&thread->locals, frame.first_region);
  thread->locals.next = frame.first_address;
  thread->stack_bytes -= frame.function->frame_bytes + CALL_BYTES;
  thread->recursion_bytes -= frame.recurs ? frame.function->frame_bytes + CALL_BYTES : 0;
}

/* Copies between the variables of two frames. */
static void pass(Thread *thread, const Frame *from, int source, const Frame *to, int target) {
  const Variable *given = from->function->variables.items[source];
  const Variable *taken = to->function->variables.items[target];
  if (given->size != taken->size)
    fault(thread, FAULT_INSTRUCTION, "'%s' has %lu bytes, but '%s' has %lu", given->name,
          given->size, taken->name, taken->size);
  memcpy(frame_variable(thread, to, target)->data, frame_variable(thread, from, source)->data,
         given->size);
}

static void return_to_caller(Thread *thread, const Instruction *instruction) {
  (void)instruction;
  const Frame *frame = &LAST(thread->frames);
  if (!frame->call) {
    thread->state = EXITED;
    return;
  }
  EACH (result, frame->call->operands.items[0].parts)
    pass(thread, frame, result_at, frame - 1, result.index);
  leave_function(thread);
}

static size_t word_size(const Region *region) { return region->size < 8 ? region->size : 8; }

static void run_builtin(Thread *thread, const Function *function) {
  const Frame *frame = &LAST(thread->frames);
  uint64_t *arguments = NEW_ARRAY(&thread->block->arena, uint64_t, function->parameter_count);
  for (int i = 0; i < function->parameter_count; i++) {
    const Region *parameter = frame_variable(thread, frame, function->result_count + i);
    memcpy(&arguments[i], parameter->data, word_size(parameter));
  }
  uint64_t value = function->builtin->call(thread, arguments);
  if (function->result_count) {
    Region *result = frame_variable(thread, frame, 0);
    memcpy(result->data, &value, word_size(result));
  }
  return_to_caller(thread, frame->call);
}

static const Function *function_at(Thread *thread, uint64_t address) {
  const Module *module = thread->block->launch->module;
  uint64_t index = address - module->functions.items[0]->address;
  const Function *function =
      index < (uint64_t)module->functions.count ? module->functions.items[index] : NULL;
  if (!function || function->is_kernel || !(function->is_defined || function->builtin))
    fault(thread, FAULT_ADDRESS, "call of 0x%lx, where there is no function", address);
  return function;
}

/* Arguments beyond the callee's parameters are harmless in a device's calling convention. */
static void call(Thread *thread, const Instruction *instruction) {
  const Function *function = function_at(thread, operand_value(thread, 1));
  if (instruction->operands.items[0].parts.count > function->result_count ||
      instruction->operands.items[2].parts.count < function->parameter_count)
    fault(thread, FAULT_INSTRUCTION, "this call does not fit '%s'", function->name);
  enter_function(thread, function);
  const Frame *frame = &LAST(thread->frames);
  for (int i = 0; i < function->parameter_count; i++)
    pass(thread, frame - 1, instruction->operands.items[2].parts.items[i].index, frame,
         function->result_count + i);
  if (function->builtin)
    run_builtin(thread, function);
}

static void branch(Thread *thread, const Instruction *instruction) {
  LAST(thread->frames).next = instruction->operands.items[0].label->position;
}

static void branch_by_index(Thread *thread, const Instruction *instruction) {
  const Label *table = instruction->operands.items[1].label;
  uint64_t index = operand_value(thread, 0);
  if (index >= (uint64_t)table->targets.count)
    fault(thread, FAULT_INSTRUCTION, "'%s' has no target %lu", table->name, index);
  LAST(thread->frames).next = table->targets.items[index]->position;
}

static void end_thread(Thread *thread, const Instruction *instruction) {
  (void)instruction;
  thread->state = EXITED;
}

static void trap(Thread *thread, const Instruction *instruction) {
  fault(thread, FAULT_OTHER, "reached '%s'", instruction->spelling);
}

const Opcode control_opcodes[] = {
    {"bra", "", "l", "uni", .execute = branch},
    {"brx.idx", "", "vl", "uni", .execute = branch_by_index},
    {"call", "", "LvL?l", "uni", .execute = call},
    {"ret", "", "", "uni", .execute = return_to_caller},
    {"exit", "", "", "", .execute = end_thread},
    {"trap", "", "", "", .execute = trap},
    {0},
};
