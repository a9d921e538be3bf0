/* A call with many targets looks its callee up in a table, and goes through a switch of direct
 * calls. Calls with the same targets share that function. */
#include "import/internal.h"

static LLVMValueRef add_variable(LLVMModuleRef module, LLVMValueRef value, const char *name) {
  LLVMValueRef global = LLVMAddGlobal(module, LLVMTypeOf(value), name);
  LLVMSetInitializer(global, value);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  return global;
}

static LLVMValueRef build_lookup(Arena *arena, LLVMBuilderRef b, LLVMValueRef list,
                                 LLVMValueRef callee) {
  LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetParamParent(callee));
  LLVMTypeRef word = LLVMInt64TypeInContext(LLVMGetModuleContext(module));
  LLVMValueRef table = add_variable(module, list, "adlir.targets");
  LLVMValueRef index = add_variable(module, LLVMConstNull(LLVMTypeOf(callee)), "adlir.index");
  LLVMSetGlobalConstant(table, true);
  LLVMValueRef count = LLVMConstInt(word, LLVMGetArrayLength2(LLVMTypeOf(list)), false);
  return build_runtime_call(arena, b, "__adlir_find_target", word,
                            LLVM_VALUES(callee, table, count, index));
}

/* It takes the call's arguments, then the callee and the message of failure. */
static LLVMValueRef build_dispatcher(Arena *arena, LLVMValueRef call, LlvmValues arguments,
                                     LlvmValues targets, LLVMValueRef list) {
  LLVMValueRef function = add_private_function(arena, function_of(call), "adlir.dispatch",
                                               LLVMTypeOf(call), value_types(arena, arguments));
  LLVMContextRef context = LLVMGetValueContext(call);
  forbid_inlining(function);
  LlvmValues inputs = parameters_of(arena, function);
  LLVMValueRef failure = POP(inputs), callee = POP(inputs);
  LLVMBuilderRef b = begin_body(function);
  LLVMValueRef number = build_lookup(arena, b, list, callee);
  LLVMBasicBlockRef unknown = LLVMAppendBasicBlockInContext(context, function, "");
  LLVMValueRef choice = LLVMBuildSwitch(b, number, unknown, (unsigned)targets.count);
  LLVMPositionBuilderAtEnd(b, unknown);
  build_runtime_call(arena, b, "__adlir_fail", NULL, LLVM_VALUES(failure));
  LLVMBuildUnreachable(b);
  EACH (target, targets) {
    LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, function, ""));
    LLVMAddCase(choice, LLVMConstInt(LLVMTypeOf(number), (unsigned)target_at, false),
                LLVMGetInsertBlock(b));
    LLVMValueRef direct = build_plain_call(b, target, inputs);
    forbid_inlining(direct);
    build_return(b, direct);
  }
  LLVMDisposeBuilder(b);
  return function;
}

void dispatch_call(Arena *arena, LLVMValueRef call, LlvmValues targets, const char *failure,
                   Map *dispatchers) {
  LLVMBuilderRef b = llvm_builder_before(call);
  LLVMValueRef callee = LLVMGetCalledValue(call);
  LLVMValueRef list = LLVMConstArray2(LLVMTypeOf(callee), targets.items, (uint64_t)targets.count);
  LlvmValues arguments = call_arguments(arena, call);
  PUSH(arena, arguments, callee);
  PUSH(arena, arguments, LLVMBuildGlobalString(b, failure, "adlir.text"));
  if (!map_get(dispatchers, list))
    map_put(arena, dispatchers, list, build_dispatcher(arena, call, arguments, targets, list));
  replace_call_by(b, call, map_get(dispatchers, list), arguments);
  LLVMDisposeBuilder(b);
}
