/* Puts what flang leaves to run time into forms that can be analysed. */
#include "import/internal.h"

#include <llvm-c/Target.h>
#include <string.h>

static bool calls_itself(Arena *arena, LLVMValueRef function) {
  Map above = {0};
  map_add(arena, &above, function);
  EACH (entry, above.entries)
    EACH_OF (call, direct_calls(arena, entry.value)) {
      if (function_of(call) == function)
        return true;
      map_add(arena, &above, function_of(call));
    }
  return false;
}

/* A function that calls an internal procedure with the variables of its host that `home` holds. */
static LLVMValueRef bind_to_host(Arena *arena, LLVMValueRef procedure, LLVMValueRef home) {
  LlvmTypes types = value_types(arena, parameters_of(arena, procedure));
  LLVMTypeRef pointer = POP(types);
  LLVMValueRef bound =
      add_private_function(arena, procedure, format(arena, "%s.hosted", name_of(procedure)),
                           result_type(procedure), types);
  LLVMBuilderRef b = begin_body(bound);
  LlvmValues arguments = parameters_of(arena, bound);
  PUSH(arena, arguments, LLVMBuildLoad2(b, pointer, home, ""));
  build_return(b, build_plain_call(b, procedure, arguments));
  LLVMDisposeBuilder(b);
  return bound;
}

/* A trampoline is code on the stack. A host that runs once at a time can keep its variables'
 * address in a global, so that its procedure is an ordinary function. */
static void remove_trampoline(Arena *arena, LLVMValueRef start) {
  LLVMValueRef procedure = LLVMGetOperand(start, 1), host = LLVMGetOperand(start, 2);
  LLVMValueRef home = LLVMAddGlobal(LLVMGetGlobalParent(procedure), LLVMTypeOf(host), "adlir.host");
  LLVMSetInitializer(home, LLVMConstNull(LLVMTypeOf(host)));
  LLVMSetLinkage(home, LLVMInternalLinkage);
  LLVMSetThreadLocal(home, true);
  EACH_OF (user, users_of(arena, LLVMGetOperand(start, 0)))
    if (is_call_of(user, "llvm.adjust.trampoline"))
      replace_instruction(user, bind_to_host(arena, procedure, home));
  LLVMBuilderRef b = llvm_builder_before(start);
  LLVMBuildStore(b, host, home);
  LLVMDisposeBuilder(b);
  LLVMInstructionEraseFromParent(start);
}

void remove_trampolines(Arena *arena, LLVMModuleRef part) {
  if (LLVMGetNamedFunction(part, "__kmpc_fork_call"))
    return;
  EACH_OF (start, calls_of(arena, part, "llvm.init.trampoline"))
    if (LLVMIsAFunction(LLVMGetOperand(start, 1)) && !calls_itself(arena, function_of(start)))
      remove_trampoline(arena, start);
}

/* The members of a descriptor's type. */
enum { RANK = 3, EXTRA = 6, DIMENSIONS = 7, MOST_AXES = 15 };

bool is_descriptor_type(LLVMTypeRef type) {
  static const unsigned widths[] = {64, 32, 8, 8, 8, 8};
  if (!is_kind(type, LLVMStructTypeKind) || LLVMCountStructElementTypes(type) < DIMENSIONS)
    return false;
  for (unsigned i = 1; i < DIMENSIONS; i++)
    if (LLVMStructGetTypeAtIndex(type, i) !=
        LLVMIntTypeInContext(LLVMGetTypeContext(type), widths[i - 1]))
      return false;
  return is_kind(LLVMStructGetTypeAtIndex(type, 0), LLVMPointerTypeKind);
}

static void store_member(LLVMBuilderRef b, LLVMValueRef variable, unsigned member, uint64_t value) {
  LLVMTypeRef type = LLVMGetAllocatedType(variable);
  LLVMBuildStore(b, LLVMConstInt(LLVMStructGetTypeAtIndex(type, member), value, false),
                 LLVMBuildStructGEP2(b, type, variable, member, ""));
}

/* The type of a descriptor's variable tells its rank, and whether it may be of a derived type.
 * Storing those again makes them constants in the model, even of a descriptor that is a copy. */
static void restate_descriptor(LLVMValueRef call, LLVMValueRef variable) {
  LLVMTypeRef type = LLVMGetAllocatedType(variable);
  unsigned members = LLVMCountStructElementTypes(type);
  LLVMTypeRef next = members > DIMENSIONS ? LLVMStructGetTypeAtIndex(type, DIMENSIONS) : NULL;
  uint64_t rank = next && is_kind(next, LLVMArrayTypeKind) ? LLVMGetArrayLength2(next) : 0;
  if (rank == MOST_AXES) /* The rank is assumed. */
    return;
  LLVMBuilderRef b = llvm_builder_before(call);
  store_member(b, variable, RANK, rank);
  if (members == DIMENSIONS + (rank > 0))
    store_member(b, variable, EXTRA, 0);
  LLVMDisposeBuilder(b);
}

static void restate_descriptors(Arena *arena, LLVMValueRef entry_point) {
  EACH_OF (call, direct_calls(arena, entry_point))
    EACH_OF (argument, call_arguments(arena, call))
      if (LLVMIsAAllocaInst(argument) && is_descriptor_type(LLVMGetAllocatedType(argument)))
        restate_descriptor(call, argument);
}

/* flang builds a descriptor by inserting into a constant. Null unless that shows the member. */
static LLVMValueRef inserted_member(LLVMValueRef whole, unsigned member) {
  for (; LLVMIsAInsertValueInst(whole); whole = LLVMGetOperand(whole, 0))
    if (LLVMGetIndices(whole)[0] == member)
      return LLVMGetNumIndices(whole) == 1 ? LLVMGetOperand(whole, 1) : NULL;
  return LLVMIsAConstant(whole) ? LLVMGetAggregateElement(whole, member) : NULL;
}

static void store_scalars(LLVMBuilderRef b, LLVMValueRef value, LLVMValueRef address) {
  LLVMTypeRef type = LLVMTypeOf(value), index = LLVMInt32TypeInContext(LLVMGetTypeContext(type));
  uint64_t count = is_kind(type, LLVMStructTypeKind)  ? LLVMCountStructElementTypes(type)
                   : is_kind(type, LLVMArrayTypeKind) ? LLVMGetArrayLength2(type)
                                                      : 0;
  if (!count)
    LLVMBuildStore(b, value, address);
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef member = inserted_member(value, i);
    LLVMValueRef path[] = {LLVMConstNull(index), LLVMConstInt(index, i, false)};
    store_scalars(b, member ? member : LLVMBuildExtractValue(b, value, i, ""),
                  LLVMBuildInBoundsGEP2(b, type, address, path, 2, ""));
  }
}

static bool copies_descriptor(LLVMValueRef call) {
  LLVMValueRef to = LLVMIsAMemCpyInst(call) ? LLVMIsAAllocaInst(LLVMGetOperand(call, 0)) : NULL;
  LLVMValueRef bytes = to ? LLVMIsAConstantInt(LLVMGetOperand(call, 2)) : NULL;
  LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function_of(call)));
  return bytes && is_descriptor_type(LLVMGetAllocatedType(to)) &&
         LLVMConstIntGetZExtValue(bytes) == LLVMABISizeOfType(layout, LLVMGetAllocatedType(to));
}

/* LLVM follows no member through a store or a copy of the whole, if the variable escapes. */
static void split_descriptor(Arena *arena, LLVMValueRef one) {
  bool stores = LLVMIsAStoreInst(one) && is_descriptor_type(LLVMTypeOf(LLVMGetOperand(one, 0)));
  if (!stores && !copies_descriptor(one))
    return;
  LLVMBuilderRef b = llvm_builder_before(one);
  LLVMValueRef to = LLVMGetOperand(one, stores), from = LLVMGetOperand(one, !stores);
  if (stores)
    store_scalars(b, from, to);
  LLVMModuleRef module = LLVMGetGlobalParent(function_of(one));
  EACH_OF (leaf, stores ? (Leaves){0} : leaves_of(arena, module, LLVMGetAllocatedType(to)))
    LLVMBuildStore(b, LLVMBuildLoad2(b, leaf.type, build_byte_offset(b, from, leaf.offset), ""),
                   build_byte_offset(b, to, leaf.offset));
  LLVMDisposeBuilder(b);
  LLVMInstructionEraseFromParent(one);
}

static bool has_fortran(Arena *arena, LLVMModuleRef module) {
  unsigned count = LLVMGetNamedMetadataNumOperands(module, "llvm.ident"), length;
  LLVMValueRef *compilers = NEW_ARRAY(arena, LLVMValueRef, count), name;
  LLVMGetNamedMetadataOperands(module, "llvm.ident", compilers);
  for (unsigned i = 0; i < count; i++) {
    LLVMGetMDNodeOperands(compilers[i], &name);
    const char *text = LLVMGetMDString(name, &length);
    if (memmem(text, length, "flang", strlen("flang")))
      return true;
  }
  return false;
}

/* flang 22 says `nuw` of the negative offsets in the loops that it makes for CSHIFT. */
static void allow_negatives(LLVMValueRef one) {
  if (LLVMGetInstructionOpcode(one) == LLVMAdd || LLVMGetInstructionOpcode(one) == LLVMSub)
    LLVMSetNUW(one, false);
}

/* A C_PTR and a binding hold an address as an integer. */
static void keep_address_whole(LLVMValueRef one) {
  LLVMValueRef first = LLVMGetNumOperands(one) ? LLVMGetOperand(one, 0) : NULL;
  if (LLVMIsAStoreInst(one) && LLVMIsAPtrToIntInst(first) &&
      LLVMGetIntTypeWidth(LLVMTypeOf(first)) == 64)
    LLVMSetOperand(one, 0, LLVMGetOperand(first, 0));
  if (!LLVMIsAIntToPtrInst(one) || !is_plain_load(first) ||
      LLVMGetIntTypeWidth(LLVMTypeOf(first)) != 64)
    return;
  LLVMBuilderRef b = llvm_builder_before(first);
  replace_instruction(one, LLVMBuildLoad2(b, LLVMTypeOf(one), LLVMGetOperand(first, 0), ""));
  LLVMDisposeBuilder(b);
}

void prepare_fortran(Arena *arena, LLVMModuleRef part) {
  if (!has_fortran(arena, part))
    return;
  EACH_FUNCTION (function, part)
    if (starts_with(name_of(function), "_FortranA"))
      restate_descriptors(arena, function);
  EACH_OF (one, all_instructions(arena, part)) {
    allow_negatives(one);
    split_descriptor(arena, one);
  }
  EACH_OF (one, all_instructions(arena, part))
    keep_address_whole(one);
  bind_procedures(arena, part);
}
