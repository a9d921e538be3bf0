/* Places that cannot hold a derivative: those marked so, and a request's constant arguments.
 *
 * LLVM would erase a store to one that a later store overwrites, more often with the type-based
 * alias information of -O2 than without. So such stores are volatile while it simplifies, and the
 * check sees them all. */
#include "import/internal.h"

#include <string.h>

static const char kept_kind[] = "adlir.kept";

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

static unsigned kept_id(LLVMValueRef store) {
  return LLVMGetMDKindIDInContext(LLVMGetValueContext(store), kept_kind, sizeof kept_kind - 1);
}

static void keep_store(LLVMValueRef store) {
  if (!LLVMIsAStoreInst(store) || LLVMGetVolatile(store))
    return;
  LLVMContextRef context = LLVMGetValueContext(store);
  LLVMSetVolatile(store, true);
  LLVMSetMetadata(store, kept_id(store),
                  LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, NULL, 0)));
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

void keep_doubtful_stores(Arena *arena, LLVMModuleRef part) {
  LlvmValues marked = calls_with_note(arena, part, NOTE_VARIABLE), starts = {0};
  EACH (call, marked) {
    LLVMValueRef marker = called_function(call);
    mark_passed(arena, call,
                (Place){get_note(arena, marker, NOTE_VARIABLE),
                        get_note(arena, marker, NOTE_DECLARED),
                        get_note(arena, marker, NOTE_LENIENT), true});
  }
  EACH_OF (request, calls_with_note(arena, part, NOTE_ACTIVITY))
    APPEND(arena, starts, constant_parameters(arena, request));
  APPEND(arena, starts, calls_with_note(arena, part, NOTE_VARIABLE));
  EACH_OF (store, float_stores_through(arena, starts))
    keep_store(store);
}

void release_kept_store(LLVMValueRef instruction) {
  if (!LLVMIsAStoreInst(instruction) || !LLVMGetMetadata(instruction, kept_id(instruction)))
    return;
  LLVMSetVolatile(instruction, false);
  LLVMSetMetadata(instruction, kept_id(instruction), NULL);
}
