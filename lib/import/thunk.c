/* A thunk takes a request's arguments as the user passed them, converts them to the types of the
 * function, calls a marker that import turns into an ad op, and packs what that gives into the
 * type that the user declared. */
#include "import/internal.h"

#include <llvm-c/Target.h>
#include <string.h>

typedef VEC(LLVMTypeRef) LlvmTypes;

typedef struct {
  Arena *arena;
  const Request *request;
  LLVMModuleRef module;
  LLVMContextRef context;
  LLVMValueRef thunk;
  LLVMBuilderRef builder;
} Thunk;

typedef struct {
  LLVMTypeRef type;
  uint64_t offset;
} Leaf;
typedef VEC(Leaf) Leaves;

static bool is_kind(LLVMTypeRef type, LLVMTypeKind kind) { return LLVMGetTypeKind(type) == kind; }

static bool is_float_type(LLVMTypeRef type) {
  return is_kind(type, LLVMFloatTypeKind) || is_kind(type, LLVMDoubleTypeKind);
}

static LLVMTypeRef result_type(LLVMValueRef function) {
  return LLVMGetReturnType(LLVMGlobalGetValueType(function));
}

static LlvmTypes value_types(Arena *arena, LlvmValues values) {
  LlvmTypes types = {0};
  EACH (value, values)
    PUSH(arena, types, LLVMTypeOf(value));
  return types;
}

static LLVMValueRef add_function(const Thunk *t, const char *name, LLVMTypeRef returned,
                                 LlvmValues arguments) {
  LlvmTypes types = value_types(t->arena, arguments);
  return LLVMAddFunction(t->module, name,
                         LLVMFunctionType(returned, types.items, (unsigned)types.count, false));
}

static LLVMValueRef call(LLVMBuilderRef builder, LLVMValueRef function, LlvmValues arguments) {
  return LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, arguments.items,
                        (unsigned)arguments.count, "");
}

/* Starts a private function that is compiled for the same processor as the requester. */
static LLVMBuilderRef begin_body(const Thunk *t, LLVMValueRef function) {
  static const char *const keys[] = {"target-cpu", "target-features", "tune-cpu"};
  LLVMValueRef caller = function_of(t->request->call);
  for (int i = 0; i < COUNT_OF(keys); i++)
    if (get_note(t->arena, caller, keys[i]))
      set_note(function, keys[i], get_note(t->arena, caller, keys[i]));
  LLVMSetLinkage(function, LLVMInternalLinkage);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(t->context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(t->context, function, ""));
  return builder;
}

static void build_return(LLVMBuilderRef builder, LLVMValueRef value) {
  if (value && !is_kind(LLVMTypeOf(value), LLVMVoidTypeKind))
    LLVMBuildRet(builder, value);
  else
    LLVMBuildRetVoid(builder);
}

/* A library function is differentiated as a call of it, which may have a rule. */
static LLVMValueRef with_body(const Thunk *t, LLVMValueRef function) {
  if (!LLVMIsDeclaration(function))
    return function;
  LLVMValueRef wrapper = LLVMAddFunction(t->module, format(t->arena, "%s.call", name_of(function)),
                                         LLVMGlobalGetValueType(function));
  LlvmValues arguments = {0};
  for (LLVMValueRef one = LLVMGetFirstParam(wrapper); one; one = LLVMGetNextParam(one))
    PUSH(t->arena, arguments, one);
  LLVMBuilderRef builder = begin_body(t, wrapper);
  build_return(builder, call(builder, function, arguments));
  LLVMDisposeBuilder(builder);
  return wrapper;
}

static LLVMValueRef convert(const Thunk *t, LLVMValueRef value, LLVMTypeRef type) {
  if (LLVMTypeOf(value) == type)
    return value;
  return LLVMBuildCast(t->builder, LLVMGetCastOpcode(value, true, type, true), value, type, "");
}

static void collect_leaves(const Thunk *t, LLVMTypeRef type, uint64_t offset, Leaves *leaves) {
  LLVMTargetDataRef layout = LLVMGetModuleDataLayout(t->module);
  if (is_kind(type, LLVMStructTypeKind)) {
    for (unsigned i = 0; i < LLVMCountStructElementTypes(type); i++)
      collect_leaves(t, LLVMStructGetTypeAtIndex(type, i),
                     offset + LLVMOffsetOfElement(layout, type, i), leaves);
  } else if (is_kind(type, LLVMArrayTypeKind) || is_kind(type, LLVMVectorTypeKind)) {
    LLVMTypeRef element = LLVMGetElementType(type);
    uint64_t count =
        is_kind(type, LLVMArrayTypeKind) ? LLVMGetArrayLength2(type) : LLVMGetVectorSize(type);
    for (uint64_t i = 0; i < count; i++)
      collect_leaves(t, element, offset + i * LLVMABISizeOfType(layout, element), leaves);
  } else if (!is_kind(type, LLVMVoidTypeKind)) {
    PUSH(t->arena, *leaves, (Leaf){type, offset});
  }
}

static LLVMValueRef leaf_address(const Thunk *t, LLVMValueRef base, Leaf leaf) {
  LLVMValueRef offset = LLVMConstInt(LLVMInt64TypeInContext(t->context), leaf.offset, false);
  return LLVMBuildGEP2(t->builder, LLVMInt8TypeInContext(t->context), base, &offset, 1, "");
}

static LlvmValues split_into_scalars(const Thunk *t, LlvmValues values) {
  LlvmValues scalars = {0};
  EACH (value, values) {
    Leaves leaves = {0};
    collect_leaves(t, LLVMTypeOf(value), 0, &leaves);
    LLVMValueRef copy = LLVMBuildAlloca(t->builder, LLVMTypeOf(value), "");
    LLVMBuildStore(t->builder, value, copy);
    EACH (leaf, leaves)
      PUSH(t->arena, scalars,
           LLVMBuildLoad2(t->builder, leaf.type, leaf_address(t, copy, leaf), ""));
  }
  return scalars;
}

/* A request declared to give nothing may drop its outputs; one that has none gives zero. */
static const char *return_outputs(const Thunk *t, LlvmValues outputs) {
  LLVMTypeRef hidden = hidden_result_type(t->request->call);
  LLVMTypeRef type = hidden ? hidden : result_type(t->thunk);
  if (is_kind(type, LLVMVoidTypeKind)) {
    build_return(t->builder, NULL);
    return NULL;
  }
  Leaves leaves = {0};
  collect_leaves(t, type, 0, &leaves);
  LlvmValues scalars = split_into_scalars(t, outputs);
  if (scalars.count && scalars.count != leaves.count)
    return format(t->arena, "this request gives %d value%s, but is declared to return %d",
                  scalars.count, scalars.count == 1 ? "" : "s", leaves.count);
  LLVMValueRef packed = hidden ? LLVMGetParam(t->thunk, 0) : LLVMBuildAlloca(t->builder, type, "");
  EACH (leaf, leaves) {
    LLVMValueRef value = scalars.count ? scalars.items[leaf_at] : LLVMConstNull(leaf.type);
    if (LLVMTypeOf(value) != leaf.type &&
        !(is_float_type(leaf.type) && is_float_type(LLVMTypeOf(value))))
      return "the declared return type of this request does not match what it gives";
    LLVMBuildStore(t->builder, convert(t, value, leaf.type), leaf_address(t, packed, leaf));
  }
  build_return(t->builder, hidden ? NULL : LLVMBuildLoad2(t->builder, type, packed, ""));
  return NULL;
}

const char *place_of(Arena *arena, LLVMValueRef instruction) {
  unsigned length = 0;
  const char *file = LLVMGetDebugLocFilename(instruction, &length);
  if (!length) {
    LLVMValueRef function = function_of(instruction);
    return format(arena, "in '%s':0:0", source_name(arena, name_of(function)));
  }
  return format(arena, "%.*s:%u:%u", (int)length, file, LLVMGetDebugLocLine(instruction),
                LLVMGetDebugLocColumn(instruction));
}

/* D's collector cannot see the tape, so it has to rest during a request. */
static bool uses_d_runtime(LLVMModuleRef module) {
  static const char *const allocators[] = {"_d_new", "_d_alloc", "_d_arrayappend", "_d_arraycat",
                                           "_d_arrayset"};
  EACH_FUNCTION (function, module)
    for (int i = 0; i < COUNT_OF(allocators); i++)
      if (starts_with(name_of(function), allocators[i]))
        return true;
  return false;
}

static void call_plain(const Thunk *t, const char *name) {
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(t->context), NULL, 0, false);
  LLVMBuildCall2(t->builder, type, LLVMGetOrInsertFunction(t->module, name, strlen(name), type),
                 NULL, 0, "");
}

/* `inputs` starts with the function and its hidden result, if any. Gives the op's results. */
static LlvmValues call_marker(const Thunk *t, LlvmValues inputs) {
  const Request *request = t->request;
  Arena *arena = t->arena;
  LlvmTypes types = {0};
  if (!is_kind(result_type(request->function), LLVMVoidTypeKind))
    for (int i = 0; i <= request->forward; i++)
      PUSH(arena, types, result_type(request->function));
  int hidden = inputs.count > 1, next = 0;
  const char *activities = hidden ? "dup " : "";
  EACH (activity, request->activities) {
    LLVMTypeRef type =
        LLVMTypeOf(LLVMGetParam(request->function, (unsigned)(hidden + activity_at)));
    for (int i = 0; i <= same_text(activity, "dup"); i++)
      PUSH(arena, inputs,
           convert(t, LLVMGetParam(t->thunk, (unsigned)request->inputs.items[next++]), type));
    if (same_text(activity, "out"))
      PUSH(arena, types, type);
    activities = format(arena, "%s%s ", activities, activity);
  }
  LLVMTypeRef bundle = types.count
                           ? LLVMStructTypeInContext(t->context, types.items, types.count, false)
                           : LLVMVoidTypeInContext(t->context);
  LLVMValueRef marker = add_function(t, "adlir.marker", bundle, inputs);
  set_note(marker, "adlir-request", request->forward ? "tangent" : "gradient");
  set_note(marker, "adlir-activity", activities);
  set_note(marker, "adlir-layout", describe_parameters(arena, request->function));
  set_note(marker, "adlir-place", place_of(arena, request->call));
  bool collected = uses_d_runtime(t->module);
  if (collected) {
    call_plain(t, "gc_disable");
    call_plain(t, "__adlir_d_forget");
  }
  LLVMValueRef given = call(t->builder, marker, inputs);
  if (collected)
    call_plain(t, "gc_enable");
  LlvmValues outputs = {0};
  for (int i = 0; i < types.count; i++)
    PUSH(arena, outputs, LLVMBuildExtractValue(t->builder, given, (unsigned)i, ""));
  return outputs;
}

static const char *build_body(const Thunk *t) {
  const Request *request = t->request;
  LLVMTypeRef hidden = hidden_result_type(request->function), type = result_type(request->function);
  bool compound = is_kind(type, LLVMStructTypeKind) || is_kind(type, LLVMVectorTypeKind);
  if (!request->forward && (hidden || compound))
    return format(t->arena,
                  "'%s' returns a struct, so there is no one number to differentiate; "
                  "write the results through a pointer, and seed its shadow",
                  source_name(t->arena, name_of(request->function)));
  LlvmValues inputs = {0};
  PUSH(t->arena, inputs, with_body(t, request->function));
  for (int i = 0; hidden && i < 2; i++) {
    PUSH(t->arena, inputs, LLVMBuildAlloca(t->builder, hidden, ""));
    LLVMBuildStore(t->builder, LLVMConstNull(hidden), LAST(inputs));
  }
  LlvmValues outputs = call_marker(t, inputs);
  for (int i = 1; i < inputs.count; i++)
    PUSH(t->arena, outputs, LLVMBuildLoad2(t->builder, hidden, inputs.items[i], ""));
  if (!request->wants_primal && (hidden || !is_kind(type, LLVMVoidTypeKind)))
    outputs = (LlvmValues){outputs.items + 1, outputs.count - 1, 0};
  return return_outputs(t, outputs);
}

static void redirect_call(const Thunk *t, LlvmValues arguments) {
  LLVMValueRef old = t->request->call;
  LLVMBuilderRef builder = llvm_builder_before(old);
  LLVMValueRef redirected =
      LLVMIsAInvokeInst(old) ? LLVMBuildInvoke2(builder, LLVMGlobalGetValueType(t->thunk), t->thunk,
                                                arguments.items, (unsigned)arguments.count,
                                                LLVMGetNormalDest(old), LLVMGetUnwindDest(old), "")
                             : call(builder, t->thunk, arguments);
  LLVMDisposeBuilder(builder);
  replace_instruction(old, redirected);
  /* The thunk ignores the function and the markers, which need not even be defined. */
  EACH (argument, arguments)
    if (!LLVMGetFirstUse(LLVMGetParam(t->thunk, (unsigned)argument_at))) {
      LLVMSetOperand(redirected, (unsigned)argument_at, LLVMConstNull(LLVMTypeOf(argument)));
      if (LLVMIsALoadInst(argument) && !LLVMGetFirstUse(argument))
        LLVMInstructionEraseFromParent(argument);
    }
}

const char *build_thunk(Arena *arena, const Request *request) {
  LLVMModuleRef module = LLVMGetGlobalParent(request->function);
  Thunk t = {arena, request, module, LLVMGetModuleContext(module)};
  LlvmValues arguments = call_arguments(arena, request->call);
  const char *name = format(arena, "%s.request", name_of(request->function));
  t.thunk = add_function(&t, name, LLVMTypeOf(request->call), arguments);
  set_note(t.thunk, "adlir-thunk", "");
  t.builder = begin_body(&t, t.thunk);
  const char *error = build_body(&t);
  LLVMDisposeBuilder(t.builder);
  if (error)
    LLVMDeleteFunction(t.thunk);
  else
    redirect_call(&t, arguments);
  return error;
}
