/* Puts constructs that only LLVM's back end or the loader understands into ordinary IR. */
#include "import/internal.h"

#include <stdio.h>
#include <string.h>

static const char strict_prefix[] = "llvm.experimental.constrained.";

static const struct {
  const char *name;
  LLVMOpcode opcode;
} instructions[] = {{"fadd", LLVMFAdd},       {"fsub", LLVMFSub},     {"fmul", LLVMFMul},
                    {"fdiv", LLVMFDiv},       {"frem", LLVMFRem},     {"fpext", LLVMFPExt},
                    {"fptrunc", LLVMFPTrunc}, {"sitofp", LLVMSIToFP}, {"uitofp", LLVMUIToFP},
                    {"fptosi", LLVMFPToSI},   {"fptoui", LLVMFPToUI}};

static LLVMRealPredicate predicate_named(LLVMValueRef text) {
  static const char names[] = "    oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une ";
  unsigned length;
  const char *name = LLVMGetMDString(text, &length);
  return (LLVMRealPredicate)(((const char *)memmem(names, sizeof names, name, length) - names) / 4);
}

/* They are overloaded on the result's type, and on each other type among the operands. */
static LLVMValueRef build_plain_intrinsic(Arena *arena, LLVMBuilderRef b, LLVMValueRef call,
                                          const char *stem, LlvmValues inputs) {
  const char *name = format(arena, "llvm.%s", stem);
  LlvmTypes types = LIST(LlvmTypes, LLVMTypeRef, LLVMTypeOf(call));
  EACH (input, inputs)
    if (LLVMTypeOf(input) != LLVMTypeOf(call))
      PUSH(arena, types, LLVMTypeOf(input));
  LLVMValueRef function = LLVMGetIntrinsicDeclaration(LLVMGetGlobalParent(function_of(call)),
                                                      LLVMLookupIntrinsicID(name, strlen(name)),
                                                      types.items, (size_t)types.count);
  return build_plain_call(b, function, inputs);
}

static LLVMValueRef build_relaxed(Arena *arena, LLVMBuilderRef b, LLVMValueRef call,
                                  const char *stem) {
  LlvmValues inputs = call_arguments(arena, call);
  if (starts_with(stem, "fcmp"))
    return LLVMBuildFCmp(b, predicate_named(inputs.items[2]), inputs.items[0], inputs.items[1], "");
  while (is_kind(LLVMTypeOf(LAST(inputs)), LLVMMetadataTypeKind))
    inputs.count--;
  for (int i = 0; i < COUNT_OF(instructions); i++)
    if (same_text(stem, instructions[i].name))
      return inputs.count == 2
                 ? LLVMBuildBinOp(b, instructions[i].opcode, inputs.items[0], inputs.items[1], "")
                 : LLVMBuildCast(b, instructions[i].opcode, inputs.items[0], LLVMTypeOf(call), "");
  return build_plain_intrinsic(arena, b, call, stem, inputs);
}

static bool uses_environment(LLVMValueRef function) {
  EACH_OF (prefix, LIST(Strings, const char *, "fesetround", "fesetenv", "feupdateenv",
                        "llvm.set.rounding"))
    if (starts_with(name_of(function), prefix))
      return LLVMGetFirstUse(function);
  return false;
}

void relax_strict_floats(Arena *arena, LLVMModuleRef part) {
  unsigned strict = LLVMGetEnumAttributeKindForName("strictfp", strlen("strictfp"));
  bool any = false;
  EACH_FUNCTION (function, part) {
    if (!starts_with(name_of(function), strict_prefix))
      continue;
    const char *stem = name_of(function) + strlen(strict_prefix);
    stem = arena_string(arena, stem, strcspn(stem, "."));
    EACH_OF (call, direct_calls(arena, function)) {
      LLVMBuilderRef b = llvm_builder_before(call);
      replace_instruction(call, build_relaxed(arena, b, call, stem));
      LLVMDisposeBuilder(b);
      any = true;
    }
  }
  EACH_FUNCTION (function, part) {
    remove_attribute(function, "strictfp");
    EACH_OF (one, instructions_of(arena, function))
      if (is_call(one))
        LLVMRemoveCallSiteEnumAttribute(one, LLVMAttributeFunctionIndex, strict);
    EACH_OF (call,
             any && uses_environment(function) ? direct_calls(arena, function) : (LlvmValues){0})
      fprintf(stderr,
              "%s: warning: in a derivative, arithmetic may move across this change of the "
              "rounding mode [ad-rounding]\n",
              place_of(arena, call));
  }
}

void call_resolvers(Arena *arena, LLVMModuleRef part) {
  for (LLVMValueRef chosen; (chosen = LLVMGetFirstGlobalIFunc(part));) {
    LLVMValueRef resolver = LLVMGetGlobalIFuncResolver(chosen);
    EACH_OF (call, direct_calls(arena, chosen)) {
      LLVMBuilderRef b = llvm_builder_before(call);
      LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1,
                     build_plain_call(b, resolver, (LlvmValues){0}));
      LLVMDisposeBuilder(b);
    }
    const char *name = format(arena, "%s", name_of(chosen));
    LLVMValueRef declared = LLVMAddFunction(part, "", LLVMGlobalGetValueType(chosen));
    LLVMReplaceAllUsesWith(chosen, declared);
    LLVMEraseGlobalIFunc(chosen);
    rename_value(declared, name);
  }
}

bool split_coroutines(LLVMModuleRef program) {
  return run_llvm_passes(program, "coro-cond(coro-early,cgscc(coro-split),coro-cleanup)", NULL);
}
