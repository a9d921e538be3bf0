/* Code that has no derivative on purpose: ad_no_diff(...), and __enzyme_ignore_derivatives.
 *
 * adlir.h puts the expression between two calls. In between, floats are detached as they are read,
 * and each call moves into a function of its own that has the note of an AD_NO_DIFF function. */
#include "import/internal.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

static bool calls_named(LLVMValueRef instruction, const char *part) {
  return is_call(instruction) && strstr(name_of(LLVMGetCalledValue(instruction)), part);
}

static void detach_uses(LLVMValueRef instruction) {
  LLVMBuilderRef builder = llvm_builder_before(LLVMGetNextInstruction(instruction));
  LLVMValueRef detached =
      build_detach(builder, LLVMGetGlobalParent(function_of(instruction)), instruction);
  LLVMDisposeBuilder(builder);
  LLVMReplaceAllUsesWith(instruction, detached);
  LLVMSetOperand(detached, 0, instruction);
}

static void mute_call(Arena *arena, LLVMValueRef call) {
  call = LLVMIsAInvokeInst(call) ? bridge_invoke_to_call(call) : call;
  LLVMValueRef callee = LLVMGetCalledValue(call), copy = LLVMInstructionClone(call);
  bool indirect = is_indirect_call(call);
  LlvmValues arguments = call_arguments(arena, call);
  if (indirect)
    PUSH(arena, arguments, callee);
  LLVMValueRef wrapper = add_private_function(arena, function_of(call), "adlir.no_diff",
                                              LLVMTypeOf(call), value_types(arena, arguments));
  set_note(wrapper, NOTE_NO_DIFF, "");
  for (unsigned i = 0; i < (unsigned)arguments.count; i++)
    LLVMSetOperand(copy, i, LLVMGetParam(wrapper, i));
  LLVMInstructionSetDebugLoc(copy, NULL);
  LLVMBuilderRef builder = begin_body(wrapper);
  LLVMInsertIntoBuilder(builder, copy);
  build_return(builder, copy);
  LLVMDisposeBuilder(builder);
  builder = llvm_builder_before(call);
  replace_instruction(call, build_plain_call(builder, wrapper, arguments));
  LLVMDisposeBuilder(builder);
}

/* The second half of the pair is the clean-up of a variable that the first half initialises. */
static bool ends_region(LLVMValueRef instruction, LLVMValueRef begin) {
  return calls_named(instruction, "adlir_no_diff_end") &&
         LLVMGetOperand(instruction, 0) == LLVMGetOperand(begin, 0);
}

static void add_region(Arena *arena, LLVMValueRef begin, Map *inside) {
  Map starts = {0};
  map_add(arena, &starts, begin);
  EACH (start, starts.entries)
    for (LLVMValueRef one = start.value; one && !ends_region(one, begin);
         one = LLVMGetNextInstruction(one)) {
      map_add(arena, inside, one);
      unsigned count = LLVMIsATerminatorInst(one) ? LLVMGetNumSuccessors(one) : 0;
      for (unsigned i = 0; i < (LLVMIsAInvokeInst(one) ? 1 : count); i++)
        map_add(arena, &starts, LLVMGetFirstInstruction(LLVMGetSuccessor(one, i)));
    }
}

static bool is_users_call(LLVMValueRef one) {
  const char *callee = is_call(one) ? name_of(LLVMGetCalledValue(one)) : "llvm.";
  return !starts_with(callee, "llvm.") && !starts_with(callee, "adlir.") &&
         !strstr(callee, "adlir_no_diff_");
}

static bool is_ignore_function(const char *name) {
  return strstr(name, "__enzyme_ignore_derivatives");
}

/* Its declarations may be variadic, so each call gets an identity function of its own. */
static bool define_identity(Arena *arena, LLVMValueRef call) {
  call = LLVMIsAInvokeInst(call) ? bridge_invoke_to_call(call) : call;
  LlvmValues arguments = call_arguments(arena, call);
  if (arguments.count != 1 || !can_convert(LLVMTypeOf(arguments.items[0]), LLVMTypeOf(call)))
    return report_at(call, "__enzyme_ignore_derivatives must return the one float or pointer that "
                           "it takes [ad-bad-request]");
  LLVMValueRef identity = add_private_function(arena, function_of(call), "adlir.ignore",
                                               LLVMTypeOf(call), value_types(arena, arguments));
  set_note(identity, NOTE_NO_DIFF, "");
  LLVMBuilderRef builder = begin_body(identity);
  build_return(builder, build_converted(builder, LLVMGetFirstParam(identity), LLVMTypeOf(call)));
  LLVMDisposeBuilder(builder);
  builder = llvm_builder_before(call);
  replace_instruction(call, build_plain_call(builder, identity, arguments));
  LLVMDisposeBuilder(builder);
  return true;
}

bool define_ignore_functions(Arena *arena, LLVMModuleRef program) {
  bool ok = true;
  EACH_FUNCTION (function, program) {
    bool ignores = LLVMIsDeclaration(function) && is_ignore_function(name_of(function));
    EACH_OF (call, ignores ? direct_calls(arena, function) : (LlvmValues){0})
      ok &= define_identity(arena, call);
  }
  return ok;
}

static void ignore_pointers(Arena *arena, LLVMValueRef identity) {
  EACH_OF (call, direct_calls(arena, identity))
    if (LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMPointerTypeKind)
      replace_instruction(
          call, build_no_diff(arena, call, LLVMGetOperand(call, 0), (Place){"", "", true}));
}

void mute_regions(Arena *arena, LLVMModuleRef part) {
  Map inside = {0};
  EACH_FUNCTION (function, part) {
    if (starts_with(name_of(function), "adlir.ignore"))
      ignore_pointers(arena, function);
    bool begins = strstr(name_of(function), "adlir_no_diff_begin");
    EACH_OF (call, begins ? direct_calls(arena, function) : (LlvmValues){0})
      add_region(arena, call, &inside);
  }
  EACH (entry, inside.entries) {
    if (LLVMIsALoadInst(entry.value) && can_carry_derivative(LLVMTypeOf(entry.value)))
      detach_uses(entry.value);
    else if (is_users_call(entry.value))
      mute_call(arena, entry.value);
  }
}
