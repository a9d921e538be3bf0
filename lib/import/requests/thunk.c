/* A thunk takes a request's arguments as the user passed them, converts them to the types of the
 * function, calls a marker that import turns into an ad op, and packs what that gives into the
 * type that the user declared. */
#include "import/internal.h"

#include <fnmatch.h>
#include <string.h>

typedef struct {
  Arena *arena;
  const Request *request;
  LLVMModuleRef module;
  LLVMContextRef context;
  LLVMTypeRef pointer, word;
  LLVMValueRef thunk;
  LLVMBuilderRef builder;
} Thunk;

static LLVMValueRef given(const Thunk *t, int at) { return LLVMGetParam(t->thunk, (unsigned)at); }

static LLVMValueRef call_runtime(const Thunk *t, const char *name, LLVMTypeRef returned,
                                 LlvmValues arguments) {
  return build_runtime_call(t->arena, t->builder, name, returned, arguments);
}

static void detach_result(LLVMValueRef wrapper) {
  LLVMValueRef end = LLVMGetBasicBlockTerminator(LLVMGetFirstBasicBlock(wrapper));
  LLVMBuilderRef builder = llvm_builder_before(end);
  LLVMSetOperand(end, 0,
                 build_detach(builder, LLVMGetGlobalParent(wrapper), LLVMGetOperand(end, 0)));
  LLVMDisposeBuilder(builder);
}

/* A function that has no body, a rule or a mark is differentiated as a call of it. So is one in
 * split mode, since a call's variables outlive it. */
static LLVMValueRef root_of(const Thunk *t) {
  LLVMValueRef function = t->request->function;
  bool detaches = t->request->detaches_result && is_float_type(result_type(function));
  if (!LLVMIsDeclaration(function) && !is_split(t->request) && !detaches &&
      !get_note(t->arena, function, NOTE_LIKE) && !get_note(t->arena, function, NOTE_NO_DIFF) &&
      !get_note(t->arena, function, NOTE_RULES))
    return function;
  LLVMValueRef wrapper = build_wrapper(t->arena, t->thunk, function);
  if (detaches)
    detach_result(wrapper);
  if (is_split(t->request))
    forbid_inlining(LLVMGetFirstInstruction(LLVMGetFirstBasicBlock(wrapper)));
  return wrapper;
}

/* A request declared to give nothing may drop its outputs; one that has none gives zero. */
static const char *return_outputs(const Thunk *t, LlvmValues outputs) {
  LLVMTypeRef hidden = hidden_result_type(t->request->call), type = returned_type(t->request->call);
  if (is_kind(type, LLVMVoidTypeKind)) {
    build_return(t->builder, NULL);
    return NULL;
  }
  Leaves leaves = leaves_of(t->arena, t->module, type);
  LlvmValues scalars = {0};
  EACH (output, outputs)
    APPEND(t->arena, scalars, split_into_scalars(t->arena, t->builder, output));
  if (scalars.count && scalars.count != leaves.count)
    return format(t->arena, "this request gives %d value%s, but is declared to return %d",
                  scalars.count, scalars.count == 1 ? "" : "s", leaves.count);
  LLVMValueRef packed = hidden ? given(t, 0) : LLVMBuildAlloca(t->builder, type, "");
  EACH (leaf, leaves) {
    LLVMValueRef value = scalars.count ? scalars.items[leaf_at] : LLVMConstNull(leaf.type);
    if (!can_convert(LLVMTypeOf(value), leaf.type))
      return "the declared return type of this request does not match what it gives";
    LLVMBuildStore(t->builder, build_converted(t->builder, value, leaf.type),
                   build_byte_offset(t->builder, packed, leaf.offset));
  }
  build_return(t->builder, hidden ? NULL : LLVMBuildLoad2(t->builder, type, packed, ""));
  return NULL;
}

const char *place_of(Arena *arena, LLVMValueRef instruction) {
  const char *origin = get_note(arena, function_of(instruction), NOTE_PLACE);
  if (origin)
    return origin;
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

static LLVMValueRef parameter_at(const Thunk *t, int at) {
  LLVMValueRef function = t->request->function;
  return LLVMGetParam(function, (unsigned)at + (hidden_result_type(function) != NULL));
}

static LLVMTypeRef parameter_type(const Thunk *t, int at) {
  return LLVMTypeOf(parameter_at(t, at));
}

static LLVMValueRef input_value(const Thunk *t, Input input, LLVMTypeRef type) {
  LLVMValueRef value = build_converted(t->builder, given(t, input.argument), type);
  if (!input.stride)
    return value;
  LLVMValueRef offset =
      LLVMBuildMul(t->builder, build_converted(t->builder, given(t, input.stride), t->word),
                   LLVMConstInt(t->word, (unsigned)input.lane, false), "");
  return LLVMBuildGEP2(t->builder, LLVMInt8TypeInContext(t->context), value, &offset, 1, "");
}

static LlvmValues input_values(const Thunk *t) {
  const Request *request = t->request;
  LlvmValues values = {0};
  EACH (activity, request->activities)
    for (int i = 0; i <= (same_text(activity, "dup") ? request->width : 0); i++) {
      Input input = request->inputs.items[values.count];
      PUSH(t->arena, values, input_value(t, input, parameter_type(t, activity_at)));
    }
  return values;
}

/* A variable in which flang builds an array's descriptor. */
static bool is_descriptor_variable(LLVMValueRef value) {
  return LLVMIsAAllocaInst(value) && is_descriptor_type(LLVMGetAllocatedType(value));
}

/* A Fortran shadow has strides of its own, which the derivative does not read. */
static void match_descriptors(const Thunk *t) {
  const Request *request = t->request;
  int first = 0;
  EACH (activity, request->activities) {
    int shadows = same_text(activity, "dup") ? request->width : 0;
    for (int i = 1; i <= shadows; i++) {
      Input own = request->inputs.items[first], other = request->inputs.items[first + i];
      if (!is_descriptor_parameter(t->arena, parameter_at(t, activity_at)) &&
          !is_descriptor_variable(LLVMGetOperand(request->call, (unsigned)own.argument)) &&
          !is_descriptor_variable(LLVMGetOperand(request->call, (unsigned)other.argument)))
        continue;
      const char *name = request->names.items[activity_at];
      const char *place = place_of(t->arena, request->call);
      call_runtime(t, "__adlir_match_descriptors", NULL,
                   LLVM_VALUES(input_value(t, own, t->pointer), input_value(t, other, t->pointer),
                               LLVMBuildGlobalString(t->builder, name, "adlir.text"),
                               LLVMBuildGlobalString(t->builder, place, "adlir.text")));
    }
    first += 1 + shadows;
  }
}

static LlvmTypes adjoint_types(const Thunk *t) {
  LlvmTypes types = {0};
  EACH (activity, t->request->activities)
    for (int lane = 0; same_text(activity, "out") && lane < t->request->width; lane++)
      PUSH(t->arena, types, parameter_type(t, activity_at));
  return types;
}

static LlvmTypes output_types(const Thunk *t) {
  const Request *request = t->request;
  LlvmTypes types = {0};
  if (!is_kind(result_type(request->function), LLVMVoidTypeKind))
    for (int i = 0; i <= (request->mode == MODE_FORWARD ? request->width : 0); i++)
      PUSH(t->arena, types, result_type(request->function));
  APPEND(t->arena, types,
         request->mode == MODE_AUGMENT ? LIST(LlvmTypes, LLVMTypeRef, t->pointer, t->pointer)
                                       : adjoint_types(t));
  return types;
}

/* `first` is for the hidden result, where there is one. */
static const char *joined(const Thunk *t, const char *first, Strings items, const char *ending) {
  const char *text =
      hidden_result_type(t->request->function) ? format(t->arena, "%s%s", first, ending) : "";
  EACH (item, items)
    text = format(t->arena, "%s%s%s", text, item, ending);
  return text;
}

/* A parameter, or the variable that clang keeps one in if nothing else is stored there. */
static bool is_same_for_all_threads(Arena *arena, LLVMValueRef value) {
  if (!LLVMIsALoadInst(value))
    return !LLVMIsAInstruction(value);
  LLVMValueRef home = without_casts(LLVMGetOperand(value, 0));
  if (!LLVMIsAAllocaInst(home))
    return marker_name(arena, home);
  EACH_OF (user, users_of(arena, home))
    if (!LLVMIsALoadInst(user) &&
        !(LLVMIsAStoreInst(user) && LLVMIsAArgument(LLVMGetOperand(user, 0))))
      return false;
  return true;
}

static bool is_kernel(Arena *arena, LLVMValueRef function) {
  EACH_OF (call, direct_calls(arena, function))
    if (!get_note(arena, function_of(call), NOTE_ENTRY))
      return false;
  return LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv ||
         get_note(arena, function, NOTE_ENTRY) || get_note(arena, function, NOTE_KERNEL);
}

/* No pointer may come twice, so that a launch can tell whether the shadows overlap. */
static bool is_uniform(const Thunk *t) {
  LLVMValueRef call = t->request->call;
  if (!is_kernel(t->arena, function_of(call)))
    return false;
  EACH_OF (one, instructions_of(t->arena, function_of(call)))
    if (is_call(one) && one != call && !LLVMIsAIntrinsicInst(one) &&
        !starts_with(name_of(LLVMGetCalledValue(one)), "__adlir_"))
      return false;
  Map pointers = {0};
  EACH_OF (argument, call_arguments(t->arena, call)) {
    LLVMValueRef home =
        LLVMIsALoadInst(argument) ? without_casts(LLVMGetOperand(argument, 0)) : argument;
    if (!is_same_for_all_threads(t->arena, argument) ||
        (is_kind(LLVMTypeOf(argument), LLVMPointerTypeKind) && !LLVMIsAConstant(home) &&
         !map_add(t->arena, &pointers, home)))
      return false;
  }
  return true;
}

static bool is_own_variable(LLVMValueRef address) {
  return LLVMIsAAllocaInst(without_casts(address));
}

/* Of a uniform request. A derived kernel only goes on to add up the adjoints of its scalars. */
static bool is_alone(const Thunk *t, bool is_derived) {
  LLVMValueRef call = t->request->call, kernel = function_of(call);
  bool alone = LLVMCountBasicBlocks(kernel) == 1 &&
               (get_note(t->arena, kernel, NOTE_ENTRY) || get_note(t->arena, kernel, NOTE_KERNEL));
  EACH_OF (argument, call_arguments(t->arena, call))
    alone &= !is_kind(LLVMTypeOf(argument), LLVMPointerTypeKind) || !LLVMIsAConstant(argument) ||
             LLVMIsAFunction(argument) || marker_name(t->arena, without_casts(argument));
  EACH_OF (one, is_derived ? (LlvmValues){0} : instructions_of(t->arena, kernel))
    if (is_call(one))
      alone &= one == call || starts_with(name_of(LLVMGetCalledValue(one)), "llvm.lifetime.");
    else
      alone &= !LLVMIsAAtomicRMWInst(one) && !LLVMIsAAtomicCmpXchgInst(one) &&
               (!LLVMIsAStoreInst(one) || is_own_variable(LLVMGetOperand(one, 1)));
  return alone;
}

static void describe_request(const Thunk *t, LLVMValueRef marker) {
  const Request *request = t->request;
  Arena *arena = t->arena;
  const char *layout = get_note(arena, request->function, NOTE_LAYOUT);
  const char *names = get_note(arena, request->function, NOTE_NAMES);
  set_note(marker, NOTE_OP, kind_name(request->mode == MODE_FORWARD ? OP_TANGENT : OP_GRADIENT));
  set_note(marker, NOTE_ACTIVITY, joined(t, "dup", request->activities, ";"));
  set_note(marker, NOTE_NAMES, names ? names : joined(t, "the result", request->names, ";"));
  layout = layout ? layout : describe_parameters(arena, request->function);
  if (*layout)
    set_note(marker, NOTE_LAYOUT, layout);
  set_note(marker, NOTE_PLACE, place_of(arena, request->call));
  if (fnmatch("__enzyme_*_adlir*", name_of(LLVMGetCalledValue(request->call)), 0) == 0)
    set_note(marker, NOTE_EXISTING, "");
  if (request->width > 1)
    set_note(marker, NOTE_WIDTH, format(arena, "%d", request->width));
  if (contains(request->needs, "0"))
    set_note(marker, NOTE_NEEDS, joined(t, "1", request->needs, ""));
  const char *entry = get_note(arena, function_of(request->call), NOTE_ENTRY);
  if (entry && *entry)
    set_note(marker, NOTE_DERIVED, "");
  if (is_uniform(t))
    set_note(marker, NOTE_UNIFORM, "");
  if (is_uniform(t) && is_alone(t, entry && *entry))
    set_note(marker, NOTE_ALONE, "");
  if (request->sparsity)
    set_note(marker, NOTE_SPARSITY, "");
  if (is_split(request))
    set_note(marker, NOTE_SPLIT, "");
}

/* Gives the op's results. */
static LlvmValues call_marker(const Thunk *t, LlvmValues values) {
  Arena *arena = t->arena;
  LlvmValues inputs = LLVM_VALUES(root_of(t)), outputs = {0};
  APPEND(arena, inputs, values);
  LlvmTypes types = output_types(t);
  LLVMTypeRef bundle = types.count
                           ? LLVMStructTypeInContext(t->context, types.items, types.count, false)
                           : LLVMVoidTypeInContext(t->context);
  LLVMValueRef marker =
      add_private_function(arena, t->thunk, "adlir.marker", bundle, value_types(arena, inputs));
  LLVMSetLinkage(marker, LLVMExternalLinkage);
  describe_request(t, marker);
  bool collected = uses_d_runtime(t->module);
  if (collected) {
    call_runtime(t, "gc_disable", NULL, (LlvmValues){0});
    call_runtime(t, "__adlir_d_forget", NULL, (LlvmValues){0});
  }
  LLVMValueRef all = build_plain_call(t->builder, marker, inputs);
  if (collected && !is_split(t->request))
    call_runtime(t, "gc_enable", NULL, (LlvmValues){0});
  for (int i = 0; i < types.count; i++)
    PUSH(arena, outputs, LLVMBuildExtractValue(t->builder, all, (unsigned)i, ""));
  return outputs;
}

static LlvmValues run_whole(const Thunk *t) {
  const Request *request = t->request;
  LLVMTypeRef hidden = hidden_result_type(request->function);
  LlvmValues homes = {0}, inputs = {0};
  for (int i = 0; hidden && i <= request->width; i++) {
    PUSH(t->arena, homes, LLVMBuildAlloca(t->builder, hidden, ""));
    LLVMBuildStore(t->builder, LLVMConstNull(hidden), LAST(homes));
  }
  APPEND(t->arena, inputs, homes);
  APPEND(t->arena, inputs, input_values(t));
  LlvmValues outputs = call_marker(t, inputs);
  EACH (home, homes)
    PUSH(t->arena, outputs, LLVMBuildLoad2(t->builder, hidden, home, ""));
  if (request->detaches_result && request->mode == MODE_FORWARD && outputs.count)
    outputs.count = 1;
  if (!request->wants_primal && !is_kind(returned_type(request->function), LLVMVoidTypeKind))
    return (LlvmValues){outputs.items + 1, outputs.count - 1, 0};
  return outputs;
}

/* Both halves of split mode must have the same function, activities and shadows. */
static LLVMValueRef fingerprint(const Thunk *t) {
  const uint64_t prime = UINT64_C(1099511628211);
  uint64_t hash = hash_text(format(t->arena, "%s %s", name_of(t->request->function),
                                   joined(t, "", t->request->activities, " ")));
  LLVMValueRef print = LLVMConstInt(t->word, hash, false);
  LlvmValues inputs = input_values(t);
  int at = 0;
  EACH (activity, t->request->activities) {
    at += same_text(activity, "dup") ? 2 : 1;
    if (same_text(activity, "dup"))
      print = LLVMBuildXor(t->builder,
                           LLVMBuildMul(t->builder, print, LLVMConstInt(t->word, prime, false), ""),
                           build_converted(t->builder, inputs.items[at - 1], t->word), "");
  }
  return print;
}

/* A program may declare its tape as a struct of bytes, which then starts with the address. */
static LlvmValues as_bytes(const Thunk *t, LLVMValueRef tape, Leaves declared) {
  LLVMTypeRef byte = LLVMInt8TypeInContext(t->context), word = LLVMInt64TypeInContext(t->context);
  LlvmValues bytes = {0};
  EACH (leaf, declared)
    if (leaf.type != byte || declared.count < (int)sizeof(void *))
      return bytes;
  LLVMValueRef bits = declared.count ? LLVMBuildPtrToInt(t->builder, tape, word, "") : NULL;
  for (int i = 0; i < declared.count; i++) {
    PUSH(t->arena, bytes, LLVMBuildTrunc(t->builder, bits, byte, ""));
    bits = LLVMBuildLShr(t->builder, bits, LLVMConstInt(word, 8, false), "");
  }
  return bytes;
}

/* The tape, and the result if the declared type has room for it, in the declared order. */
static LlvmValues run_first_half(const Thunk *t) {
  LLVMValueRef tape = call_runtime(t, "__adlir_split_open", t->pointer, (LlvmValues){0});
  LlvmValues inputs = input_values(t), outputs = {0};
  PUSH(t->arena, inputs, tape);
  LlvmValues all = call_marker(t, inputs);
  LLVMValueRef resume = POP(all), frame = POP(all);
  call_runtime(t, "__adlir_split_suspend", NULL, LLVM_VALUES(tape, frame, resume, fingerprint(t)));
  Leaves declared = leaves_of(t->arena, t->module, returned_type(t->request->call));
  LlvmValues bytes = t->request->buffer ? outputs : as_bytes(t, tape, declared);
  if (bytes.count)
    return bytes;
  if (t->request->buffer)
    LLVMSetAlignment(LLVMBuildStore(t->builder, tape, given(t, t->request->buffer)), 1);
  if (!t->request->buffer || (declared.count && declared.items[0].type == t->pointer))
    PUSH(t->arena, outputs, tape);
  if (declared.count > outputs.count)
    APPEND(t->arena, outputs, all);
  if (outputs.count == 2 && declared.items[0].type != t->pointer)
    PUSH(t->arena, all, tape);
  return all.count == 2 ? all : outputs;
}

static LlvmValues run_second_half(const Thunk *t) {
  const Request *request = t->request;
  LLVMValueRef tape = given(t, request->buffer ? request->buffer : request->tape);
  if (request->buffer || find_attribute(request->call, (unsigned)request->tape + 1, "byval"))
    LLVMSetAlignment(tape = LLVMBuildLoad2(t->builder, t->pointer, tape, ""), 1);
  LLVMTypeRef real = LLVMDoubleTypeInContext(t->context);
  LLVMValueRef seed = request->seed ? given(t, request->seed) : LLVMConstReal(real, 1);
  LlvmTypes types = adjoint_types(t);
  LLVMTypeRef bundle = LLVMStructTypeInContext(t->context, types.items, types.count, false);
  LLVMValueRef adjoints = LLVMBuildAlloca(t->builder, bundle, "");
  LLVMValueRef place =
      LLVMBuildGlobalString(t->builder, place_of(t->arena, request->call), "adlir.text");
  call_runtime(
      t, "__adlir_split_resume", NULL,
      LLVM_VALUES(tape, fingerprint(t), build_converted(t->builder, seed, real), adjoints, place));
  if (!request->keeps_tape)
    call_runtime(t, "__adlir_split_close", NULL, LLVM_VALUES(tape));
  if (!request->keeps_tape && uses_d_runtime(t->module))
    call_runtime(t, "gc_enable", NULL, (LlvmValues){0});
  return load_leaves(t->arena, t->builder, bundle, adjoints);
}

static const char *build_body(const Thunk *t) {
  static LlvmValues (*const runs[])(const Thunk *) = {[MODE_REVERSE] = run_whole,
                                                      [MODE_FORWARD] = run_whole,
                                                      [MODE_AUGMENT] = run_first_half,
                                                      [MODE_RESUME] = run_second_half};
  const Request *request = t->request;
  LLVMTypeRef type = returned_type(request->function);
  bool compound = is_kind(type, LLVMStructTypeKind) || is_kind(type, LLVMVectorTypeKind);
  if (request->mode != MODE_FORWARD && (hidden_result_type(request->function) || compound))
    return format(t->arena,
                  "'%s' returns a struct, so there is no one number to differentiate; "
                  "write the results through a pointer, and seed its shadow",
                  source_name(t->arena, name_of(request->function)));

  match_descriptors(t);
  return return_outputs(t, runs[request->mode](t));
}

static void redirect_call(const Thunk *t, LlvmValues arguments) {
  LLVMValueRef old = t->request->call;
  LLVMBuilderRef builder = llvm_builder_before(old);
  LLVMValueRef redirected =
      LLVMIsAInvokeInst(old) ? LLVMBuildInvoke2(builder, LLVMGlobalGetValueType(t->thunk), t->thunk,
                                                arguments.items, (unsigned)arguments.count,
                                                LLVMGetNormalDest(old), LLVMGetUnwindDest(old), "")
                             : build_plain_call(builder, t->thunk, arguments);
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
  LLVMContextRef context = LLVMGetModuleContext(module);
  Thunk t = {arena,
             request,
             module,
             context,
             LLVMPointerTypeInContext(context, 0),
             LLVMInt64TypeInContext(context)};
  LlvmValues arguments = call_arguments(arena, request->call);
  t.thunk = add_private_function(arena, function_of(request->call),
                                 format(arena, "%s.request", name_of(request->function)),
                                 LLVMTypeOf(request->call), value_types(arena, arguments));
  set_note(t.thunk, NOTE_THUNK, "");
  t.builder = begin_body(t.thunk);
  const char *error = build_body(&t);
  LLVMDisposeBuilder(t.builder);
  if (error)
    LLVMDeleteFunction(t.thunk);
  else
    redirect_call(&t, arguments);
  return error;
}
