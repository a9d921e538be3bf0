/* Turns each way of starting a parallel region into a call of a team function, and gives tasks
 * the one form that their model takes. */
#include "import/internal.h"
#include "parallel/openmp.h"

#include <string.h>

/* An outlined region starts with the addresses of two thread numbers. */
enum { THREAD_PARAMETERS = 2 };

LLVMValueRef add_team_function(Arena *arena, LLVMValueRef model, LLVMTypeRef returned,
                               LlvmTypes parameters) {
  const char *name = name_of(model);
  LLVMValueRef function =
      add_private_function(arena, model, format(arena, "%.*s.team", (int)strcspn(name, "."), name),
                           returned, parameters);
  set_note(function, NOTE_TEAM, "");
  forbid_inlining(function);
  return function;
}

bool is_team_call(Arena *arena, LLVMValueRef instruction) {
  LLVMValueRef callee = is_call(instruction) ? LLVMGetCalledValue(instruction) : NULL;
  return callee && LLVMIsAFunction(callee) && get_note(arena, callee, NOTE_TEAM);
}

static void demand_inlining(LLVMValueRef function) {
  remove_attribute(function, "optnone");
  remove_attribute(function, "noinline");
  add_attribute(function, "alwaysinline", 0);
}

static LLVMValueRef build_team(Arena *arena, LLVMValueRef place, LLVMValueRef outlined,
                               LlvmValues inputs) {
  LLVMContextRef context = LLVMGetValueContext(outlined);
  LLVMTypeRef number = LLVMInt32TypeInContext(context);
  LLVMValueRef team = add_team_function(arena, outlined, LLVMVoidTypeInContext(context),
                                        value_types(arena, inputs));
  LLVMBuilderRef b = begin_body(team);
  LlvmValues arguments =
      LLVM_VALUES(LLVMBuildAlloca(b, number, ""), LLVMBuildAlloca(b, number, ""));
  build_runtime_call(arena, b, TEAM_MARKER, NULL, (LlvmValues){0});
  LLVMBuildStore(
      b, build_runtime_call(arena, b, "__kmpc_global_thread_num", number, LLVM_VALUES(place)),
      arguments.items[0]);
  LLVMBuildStore(b, LLVMConstNull(number), arguments.items[1]);
  for (unsigned i = 1; i < (unsigned)inputs.count; i++)
    PUSH(arena, arguments, LLVMGetParam(team, i));
  build_plain_call(b, outlined, arguments);
  build_return(b, NULL);
  LLVMDisposeBuilder(b);
  demand_inlining(outlined);
  return team;
}

/* `given` ends with the captures. `parallel` is the value of the if clause. */
static void convert_region(Arena *arena, LLVMValueRef call, LLVMValueRef place,
                           LLVMValueRef outlined, LLVMValueRef parallel) {
  LlvmValues given = call_arguments(arena, call);
  int captures =
      LLVMIsAFunction(outlined) ? (int)LLVMCountParams(outlined) - THREAD_PARAMETERS : -1;
  if (captures < 0 || captures > given.count || !LLVMIsConstant(place))
    return;
  LLVMBuilderRef b = llvm_builder_before(call);
  LlvmValues inputs = LLVM_VALUES(build_runtime_call(arena, b, "__adlir_team_size",
                                                     LLVMTypeOf(parallel), LLVM_VALUES(parallel)));
  APPEND(arena, inputs, ((LlvmValues){given.items + given.count - captures, captures, 0}));
  build_plain_call(b, build_team(arena, place, outlined, inputs), inputs);
  LLVMDisposeBuilder(b);
  LLVMInstructionEraseFromParent(call);
}

static LLVMValueRef truth(LLVMValueRef call, bool value) {
  return LLVMConstInt(LLVMInt32TypeInContext(LLVMGetValueContext(call)), value, false);
}

static LLVMValueRef next_call(LLVMValueRef instruction) {
  do
    instruction = LLVMGetNextInstruction(instruction);
  while (instruction && (!is_call(instruction) || LLVMIsAIntrinsicInst(instruction)));
  return instruction;
}

/* Where an if clause is false, clang calls the region itself, between two calls of libomp. */
static void convert_serialized(Arena *arena, LLVMValueRef begin) {
  LLVMValueRef call = next_call(begin), end = call ? next_call(call) : NULL;
  if (!end || !same_text(name_of(LLVMGetCalledValue(end)), "__kmpc_end_serialized_parallel"))
    return;
  convert_region(arena, call, LLVMGetOperand(begin, 0), LLVMGetCalledValue(call),
                 truth(call, false));
  LLVMInstructionEraseFromParent(begin);
  LLVMInstructionEraseFromParent(end);
}

/* Likewise it calls a task itself. In a derivative every task runs at once. */
static void convert_undeferred(Arena *arena, LLVMValueRef begin) {
  LLVMValueRef call = next_call(begin), end = call ? next_call(call) : NULL;
  if (!end || !same_text(name_of(LLVMGetCalledValue(end)), "__kmpc_omp_task_complete_if0"))
    return;
  LLVMBuilderRef b = llvm_builder_before(call);
  build_runtime_call(arena, b, "__kmpc_omp_task", LLVMTypeOf(truth(call, false)),
                     call_arguments(arena, begin));
  LLVMDisposeBuilder(b);
  LLVMInstructionEraseFromParent(begin);
  LLVMInstructionEraseFromParent(call);
  LLVMInstructionEraseFromParent(end);
}

/* flang's routine for a task gives no result, and takes no task if it shares nothing. The model
 * calls it as it does clang's. */
static void adapt_routine(Arena *arena, LLVMValueRef call) {
  enum { ROUTINE = 5 };
  LLVMValueRef routine =
      LLVMGetNumArgOperands(call) > ROUTINE ? LLVMGetOperand(call, ROUTINE) : NULL;
  if (!routine || !LLVMIsAFunction(routine) || LLVMCountParams(routine) > 2 ||
      !is_kind(result_type(routine), LLVMVoidTypeKind))
    return;
  LLVMTypeRef number = LLVMTypeOf(truth(call, false));
  LLVMValueRef adapter =
      add_private_function(arena, routine, format(arena, "%s.task", name_of(routine)), number,
                           LIST(LlvmTypes, LLVMTypeRef, number, LLVMTypeOf(call)));
  LLVMBuilderRef b = begin_body(adapter);
  LlvmValues arguments = parameters_of(arena, adapter);
  arguments.count = (int)LLVMCountParams(routine);
  build_plain_call(b, routine, arguments);
  build_return(b, truth(call, false));
  LLVMDisposeBuilder(b);
  LLVMSetOperand(call, ROUTINE, adapter);
}

void convert_regions(Arena *arena, LLVMModuleRef part) {
  LlvmValues forks = calls_of(arena, part, "__kmpc_fork_call");
  LlvmValues conditional = calls_of(arena, part, "__kmpc_fork_call_if");
  LlvmValues serialized = calls_of(arena, part, "__kmpc_serialized_parallel");
  EACH (call, forks)
    convert_region(arena, call, LLVMGetOperand(call, 0), LLVMGetOperand(call, 2),
                   truth(call, true));
  EACH (call, conditional)
    convert_region(arena, call, LLVMGetOperand(call, 0), LLVMGetOperand(call, 2),
                   LLVMGetOperand(call, 3));
  EACH (call, serialized)
    convert_serialized(arena, call);
  EACH_OF (call, calls_of(arena, part, "__kmpc_omp_task_begin_if0"))
    convert_undeferred(arena, call);
  EACH_OF (call, calls_of(arena, part, "__kmpc_omp_task_alloc"))
    adapt_routine(arena, call);
  /* With debug info, a region's code is one call further in. */
  EACH_FUNCTION (function, part)
    if (!LLVMIsDeclaration(function) && strstr(name_of(function), ".omp_outlined_debug__"))
      demand_inlining(function);
}
