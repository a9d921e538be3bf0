/* Places that cannot hold a derivative: those marked so, and a request's constant arguments.
 *
 * LLVM would erase a store to one that a later store overwrites, more often with the type-based
 * alias information of -O2 than without. So such stores are volatile while it simplifies, and the
 * check sees them all. LLVM would also forward what is stored to the loads that read it back, which
 * the check has to see too. So the value passes through a marker, whose other users show that. */
#include "import/internal.h"

#include <string.h>

static const char kept_kind[] = "adlir.kept", stored_prefix[] = "adlir.stored.";

LLVMValueRef build_no_diff(Arena *arena, LLVMValueRef before, LLVMValueRef address, Place place) {
  LLVMModuleRef module = LLVMGetGlobalParent(function_of(before));
  LLVMTypeRef pointer = LLVMTypeOf(address), type = LLVMFunctionType(pointer, &pointer, 1, false);
  const char *name = format(arena, "adlir.place.%s.%s.%d%d%u", place.name, place.declared,
                            place.lenient, place.passed, LLVMGetPointerAddressSpace(pointer));
  LLVMValueRef marker = LLVMGetOrInsertFunction(module, name, strlen(name), type);
  make_pure(marker);
  set_note(marker, NOTE_OP, kind_name(OP_NO_DIFF));
  set_note(marker, NOTE_VARIABLE, place.name);
  set_note(marker, NOTE_DECLARED, place.declared);
  if (place.lenient)
    set_note(marker, NOTE_LENIENT, "");
  if (place.passed)
    set_note(marker, NOTE_PASSED, "");
  LLVMBuilderRef builder = llvm_builder_before(before);
  LLVMValueRef call = LLVMBuildCall2(builder, type, marker, &address, 1, "");
  LLVMDisposeBuilder(builder);
  return call;
}

static LLVMValueRef called_function(LLVMValueRef value) {
  return is_call(value) ? LLVMIsAFunction(LLVMGetCalledValue(value)) : NULL;
}

/* A place that a function gets as an argument is reported at the call. */
static void mark_passed(Arena *arena, LLVMValueRef address, Place place) {
  EACH_OF (user, users_of(arena, address)) {
    LLVMValueRef callee = called_function(user);
    if (LLVMIsAGetElementPtrInst(user))
      mark_passed(arena, user, place);
    if (!is_call(user) || (callee && LLVMIsDeclaration(callee)))
      continue;
    for (unsigned i = 0; i < LLVMGetNumArgOperands(user); i++)
      if (LLVMGetOperand(user, i) == address)
        LLVMSetOperand(user, i, build_no_diff(arena, user, address, place));
  }
}

static LlvmValues constant_parameters(Arena *arena, LLVMValueRef request) {
  LlvmValues found = {0};
  const char *words = get_note(arena, called_function(request), NOTE_ACTIVITY);
  LLVMValueRef root = LLVMGetOperand(request, 0);
  for (LLVMValueRef one = LLVMGetFirstParam(root); one; one = LLVMGetNextParam(one)) {
    if (starts_with(words, "const"))
      PUSH(arena, found, one);
    words += strcspn(words, ";") + 1;
  }
  return found;
}

static unsigned kept_id(LLVMValueRef access) {
  return LLVMGetMDKindIDInContext(LLVMGetValueContext(access), kept_kind, sizeof kept_kind - 1);
}

static void keep_access(LLVMValueRef access) {
  LLVMContextRef context = LLVMGetValueContext(access);
  LLVMSetVolatile(access, true);
  LLVMSetMetadata(access, kept_id(access),
                  LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, NULL, 0)));
}

/* The marker has an effect, so it stays next to its store. */
static void mark_stored_value(Arena *arena, LLVMValueRef store) {
  enum { INACCESSIBLE_MEMORY = 3 << 2 };
  LLVMValueRef value = LLVMGetOperand(store, 0);
  LLVMBuilderRef builder = llvm_builder_before(store);
  const char *name = format(arena, "%s%d", stored_prefix, LLVMGetTypeKind(LLVMTypeOf(value)));
  LLVMValueRef call =
      build_runtime_call(arena, builder, name, LLVMTypeOf(value), LLVM_VALUES(value));
  make_pure(called_function(call));
  remove_attribute(called_function(call), "speculatable");
  add_attribute(called_function(call), "memory", INACCESSIBLE_MEMORY);
  LLVMSetOperand(store, 0, call);
  LLVMDisposeBuilder(builder);
}

static void load_again(LLVMValueRef marker, LLVMValueRef store) {
  LLVMBuilderRef builder = llvm_builder_before(LLVMGetNextInstruction(store));
  LLVMValueRef load = LLVMBuildLoad2(builder, LLVMTypeOf(marker), LLVMGetOperand(store, 1), "");
  LLVMSetAlignment(load, LLVMGetAlignment(store));
  keep_access(load);
  LLVMSetOperand(store, 0, LLVMGetOperand(marker, 0));
  LLVMReplaceAllUsesWith(marker, load);
  LLVMDisposeBuilder(builder);
}

static void follow_use(Arena *arena, LLVMValueRef pointer, LLVMValueRef user, Map *found) {
  LLVMValueRef callee = called_function(user);
  if (is_offset(user) || LLVMIsALoadInst(user) || LLVMIsAPHINode(user) || LLVMIsASelectInst(user))
    map_add(arena, found, user);
  if (!callee || LLVMIsDeclaration(callee))
    return;
  for (unsigned i = 0; i < LLVMCountParams(callee) && i < LLVMGetNumArgOperands(user); i++)
    if (LLVMGetOperand(user, i) == pointer)
      map_add(arena, found, LLVMGetParam(callee, i));
}

static bool stores_float(LLVMValueRef user, LLVMValueRef pointer) {
  if (LLVMIsAMemCpyInst(user) || LLVMIsAMemMoveInst(user))
    return LLVMGetOperand(user, 0) == pointer;
  if (LLVMIsAAtomicRMWInst(user))
    return can_carry_derivative(LLVMTypeOf(user));
  if (!LLVMIsAStoreInst(user) || LLVMGetOperand(user, 1) != pointer)
    return false;
  LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(user, 0));
  return !LLVMIsAConstant(LLVMGetOperand(user, 0)) && !is_kind(type, LLVMIntegerTypeKind) &&
         !is_kind(type, LLVMPointerTypeKind);
}

static LlvmValues float_stores_through(Arena *arena, LlvmValues pointers) {
  LlvmValues stores = {0};
  Map found = {0};
  EACH (pointer, pointers)
    map_add(arena, &found, pointer);
  EACH (entry, found.entries) {
    LLVMValueRef pointer = entry.value;
    if (!is_kind(LLVMTypeOf(pointer), LLVMPointerTypeKind))
      continue;
    EACH_LLVM_USE (use, pointer) {
      follow_use(arena, pointer, LLVMGetUser(use), &found);
      if (stores_float(LLVMGetUser(use), pointer))
        PUSH(arena, stores, LLVMGetUser(use));
    }
  }
  return stores;
}

const char *written_parameters(Arena *arena, LLVMValueRef function) {
  LlvmValues parameters = parameters_of(arena, function);
  const char *list = "";
  EACH (parameter, parameters)
    if (float_stores_through(arena, LLVM_VALUES(parameter)).count)
      list = format(arena, "%s%s%d", list, *list ? ", " : ": ", parameter_at);
  return format(arena, "array<i32%s>", list);
}

static LlvmValues constant_arguments(Arena *arena, LLVMModuleRef part) {
  LlvmValues found = {0};
  EACH_OF (request, calls_with_note(arena, part, NOTE_ACTIVITY))
    APPEND(arena, found, constant_parameters(arena, request));
  return found;
}

static bool is_plain_store(LLVMValueRef one) {
  return LLVMIsAStoreInst(one) && !LLVMGetVolatile(one);
}

static bool is_stored_value(LLVMValueRef value) {
  return called_function(value) && starts_with(name_of(called_function(value)), stored_prefix);
}

void keep_doubtful_stores(Arena *arena, LLVMModuleRef part) {
  LlvmValues marked = calls_with_note(arena, part, NOTE_VARIABLE);
  EACH (call, marked) {
    LLVMValueRef marker = called_function(call);
    mark_passed(arena, call,
                (Place){get_note(arena, marker, NOTE_VARIABLE),
                        get_note(arena, marker, NOTE_DECLARED),
                        get_note(arena, marker, NOTE_LENIENT), true});
  }
  LlvmValues starts = constant_arguments(arena, part);
  EACH_OF (store, float_stores_through(arena, starts))
    if (is_plain_store(store) && can_carry_derivative(LLVMTypeOf(LLVMGetOperand(store, 0))))
      mark_stored_value(arena, store);
  APPEND(arena, starts, calls_with_note(arena, part, NOTE_VARIABLE));
  EACH_OF (store, float_stores_through(arena, starts))
    if (is_plain_store(store))
      keep_access(store);
}

void restore_forwarded_loads(Arena *arena, LLVMModuleRef part) {
  EACH_OF (store, float_stores_through(arena, constant_arguments(arena, part))) {
    LLVMValueRef value = LLVMGetOperand(store, 0);
    if (LLVMIsAStoreInst(store) && is_stored_value(value) &&
        LLVMGetNextInstruction(value) == store && users_of(arena, value).count > 1)
      load_again(value, store);
  }
  EACH_OF (one, all_instructions(arena, part))
    if (is_stored_value(one))
      replace_instruction(one, LLVMGetOperand(one, 0));
}

void release_kept_access(LLVMValueRef instruction) {
  if (!LLVMGetMetadata(instruction, kept_id(instruction)))
    return;
  LLVMSetVolatile(instruction, false);
  LLVMSetMetadata(instruction, kept_id(instruction), NULL);
}
