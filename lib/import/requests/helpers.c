/* Enzyme's names that are no requests and no rules. */
#include "import/internal.h"
#include "ir/tables.h"

#include <string.h>

/* A call through a pointer finds its derivative by the primal pointer, so any shadow will do. */
static LLVMValueRef build_virtual_shadow(LLVMValueRef call, LlvmValues arguments) {
  return arguments.count == 1 && LLVMTypeOf(arguments.items[0]) == LLVMTypeOf(call)
             ? arguments.items[0]
             : NULL;
}

/* __enzyme_iter(n, more) is n, and `more` more for each derivative that is taken of it. */
static LLVMValueRef build_iterations(Arena *arena, LLVMValueRef call, LlvmValues arguments) {
  LLVMTypeRef type = LLVMTypeOf(call);
  if (arguments.count != 2 || !is_kind(type, LLVMIntegerTypeKind) ||
      LLVMTypeOf(arguments.items[0]) != type || LLVMTypeOf(arguments.items[1]) != type)
    return NULL;
  LLVMBuilderRef b = llvm_builder_before(call);
  LLVMTypeRef word = LLVMInt64TypeInContext(LLVMGetValueContext(call));
  LLVMValueRef count =
      build_runtime_call(arena, b, "__adlir_iterations", word,
                         LLVM_VALUES(build_converted(b, arguments.items[0], word),
                                     build_converted(b, arguments.items[1], word)));
  make_pure(LLVMGetCalledValue(count));
  count = build_converted(b, count, type);
  LLVMDisposeBuilder(b);
  return count;
}

static bool define_helper(Arena *arena, LLVMValueRef call, bool counts) {
  call = LLVMIsAInvokeInst(call) ? bridge_invoke_to_call(call) : call;
  LlvmValues arguments = call_arguments(arena, call);
  LLVMValueRef value =
      counts ? build_iterations(arena, call, arguments) : build_virtual_shadow(call, arguments);
  if (!value)
    report_at(call, "%s [ad-bad-request]",
              counts ? "__enzyme_iter must take two integers of the type that it returns"
                     : "__enzyme_virtualreverse must return the one pointer that it takes");
  replace_instruction(call, value ? value : LLVMGetPoison(LLVMTypeOf(call)));
  return value;
}

bool define_helpers(Arena *arena, LLVMModuleRef program) {
  bool ok = true;
  EACH_FUNCTION (function, program) {
    bool counts = strstr(name_of(function), "__enzyme_iter");
    if (LLVMIsDeclaration(function) &&
        (counts || strstr(name_of(function), "__enzyme_virtualreverse")))
      EACH_OF (call, direct_calls(arena, function))
        ok &= define_helper(arena, call, counts);
  }
  return ok;
}

bool note_likeness(Arena *arena, LLVMValueRef function, const char *name) {
  bool fits = is_libm_rule(name) && is_float_type(result_type(function));
  EACH_OF (parameter, parameters_of(arena, function))
    fits &= is_float_type(LLVMTypeOf(parameter));
  if (!fits)
    return report_at(function,
                     "'%s' cannot be like '%s', which must be a function of math.h with the same "
                     "floats [ad-bad-rule]",
                     source_name(arena, name_of(function)), name);
  const char *stem = arena_string(arena, name, strlen(name) - 1);
  set_note(function, NOTE_LIKE, ends_with(name, "f") && is_libm_rule(stem) ? stem : name);
  return true;
}

/* It gives the function's own value, with the derivatives of the other. */
static LLVMValueRef build_likeness(Arena *arena, LLVMValueRef function, const char *name) {
  LLVMModuleRef part = LLVMGetGlobalParent(function);
  LLVMTypeRef real = LLVMDoubleTypeInContext(LLVMGetModuleContext(part));
  LLVMValueRef like = add_private_function(
      arena, function, format(arena, "%s.like", name_of(function)), result_type(function),
      value_types(arena, parameters_of(arena, function)));
  LLVMBuilderRef b = begin_body(like);
  LlvmValues detached = {0}, wide = {0};
  EACH_OF (parameter, parameters_of(arena, like)) {
    PUSH(arena, detached, build_detach(b, part, parameter));
    PUSH(arena, wide, build_converted(b, parameter, real));
  }
  LLVMValueRef own = build_detach(b, part, build_plain_call(b, function, detached));
  LLVMValueRef value =
      build_runtime_call(arena, b, "adlir_sloped", real,
                         LLVM_VALUES(build_converted(b, own, real), LLVMConstReal(real, 1),
                                     build_runtime_call(arena, b, name, real, wide)));
  build_return(b, build_converted(b, value, result_type(function)));
  LLVMDisposeBuilder(b);
  return like;
}

void apply_likenesses(Arena *arena, LLVMModuleRef part) {
  EACH_FUNCTION (function, part) {
    const char *name = get_note(arena, function, NOTE_LIKE);
    LlvmValues calls = name ? direct_calls(arena, function) : (LlvmValues){0};
    LLVMValueRef like = calls.count ? build_likeness(arena, function, name) : NULL;
    EACH (call, calls)
      LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, like);
    remove_note(function, NOTE_LIKE);
  }
}
