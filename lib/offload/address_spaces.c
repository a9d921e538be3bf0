/* Gives the accesses through AD_GLOBAL, AD_SHARED, AD_CONSTANT and AD_LOCAL pointers their address
 * spaces, in a module for the GPU.
 *
 * The qualifiers are tags on debug types, so the host's IR has no address space, whatever types it
 * shares with kernels. The code has not been optimised: each pointer is loaded from a variable, or
 * from a member of what another pointer leads to, and its debug type follows from there. */
#include "import/internal.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>

/* What lies at an address: the part at `offset` of this type, which is null if it is not known. */
typedef struct {
  LLVMMetadataRef type;
  int64_t offset;
} Pointee;

typedef struct {
  Arena *arena;
  LLVMModuleRef module;
  Map variables; /* Alloca -> its debug type. */
} Typer;

static unsigned space_of(LLVMMetadataRef pointer) {
  static const struct {
    const char *tag;
    unsigned space;
  } spaces[] = {{"adlir_global", SPACE_GLOBAL},
                {"adlir_shared", SPACE_SHARED},
                {"adlir_constant", SPACE_CONSTANT},
                {"adlir_local", SPACE_LOCAL}};
  for (int i = 0; pointer && i < COUNT_OF(spaces); i++)
    if (bridge_has_type_tag(pointer, spaces[i].tag))
      return spaces[i].space;
  return 0;
}

/* Indices of arrays do not change the type, so only those of structs count. */
static int64_t member_offset_of(const Typer *t, LLVMValueRef gep) {
  LLVMTypeRef type = LLVMGetGEPSourceElementType(gep);
  LLVMValueRef first = LLVMGetOperand(gep, 1);
  int64_t offset = is_kind(type, LLVMIntegerTypeKind) && LLVMGetIntTypeWidth(type) == 8 &&
                           LLVMIsAConstantInt(first)
                       ? LLVMConstIntGetSExtValue(first)
                       : 0;
  for (unsigned i = 2; i < (unsigned)LLVMGetNumOperands(gep); i++) {
    bool record = is_kind(type, LLVMStructTypeKind);
    unsigned index = record ? (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(gep, i)) : 0;
    if (record)
      offset += (int64_t)LLVMOffsetOfElement(LLVMGetModuleDataLayout(t->module), type, index);
    type = record ? LLVMStructGetTypeAtIndex(type, index) : LLVMGetElementType(type);
  }
  return offset;
}

static Pointee pointee_of(const Typer *t, LLVMValueRef address);

/* The debug type of a pointer that was loaded or returned; null for any other. */
static LLVMMetadataRef pointer_type_of(const Typer *t, LLVMValueRef pointer) {
  LLVMValueRef callee = is_call(pointer) ? LLVMIsAFunction(LLVMGetCalledValue(pointer)) : NULL;
  if (callee)
    return bridge_pointer_at(bridge_declared_type(callee), 0);
  Pointee home =
      LLVMIsALoadInst(pointer) ? pointee_of(t, LLVMGetOperand(pointer, 0)) : (Pointee){0};
  return bridge_pointer_at(home.type, home.offset);
}

static Pointee pointee_of(const Typer *t, LLVMValueRef address) {
  if (is_offset(address)) {
    Pointee base = pointee_of(t, LLVMGetOperand(address, 0));
    return (Pointee){base.type, base.offset + member_offset_of(t, address)};
  }
  if (LLVMIsAIntrinsicInst(address) && LLVMGetNumArgOperands(address))
    return pointee_of(t, LLVMGetOperand(address, 0));
  if (LLVMIsAGlobalVariable(address))
    return (Pointee){bridge_declared_type(address)};
  if (map_get(&t->variables, address))
    return (Pointee){map_get(&t->variables, address)};
  return (Pointee){bridge_pointee_type(pointer_type_of(t, address))};
}

static void find_variables(Typer *t, LLVMValueRef instruction) {
  for (LLVMDbgRecordRef record = bridge_first_debug_record(instruction); record;
       record = LLVMGetNextDbgRecord(record))
    if (LLVMDbgRecordGetKind(record) == LLVMDbgRecordDeclare &&
        LLVMDbgVariableRecordGetValue(record, 0))
      map_put(t->arena, &t->variables, LLVMDbgVariableRecordGetValue(record, 0),
              bridge_variable_type(LLVMDbgVariableRecordGetVariable(record)));
}

typedef struct {
  LLVMValueRef access;
  unsigned at, space;
} Use;

static Use qualified_use(const Typer *t, LLVMValueRef access) {
  if (!LLVMIsALoadInst(access) && !LLVMIsAStoreInst(access) && !LLVMIsAAtomicRMWInst(access))
    return (Use){0};
  unsigned at = LLVMIsAStoreInst(access) != NULL;
  LLVMValueRef base = LLVMGetOperand(access, at);
  while (is_offset(base))
    base = LLVMGetOperand(base, 0);
  return (Use){access, at, space_of(pointer_type_of(t, base))};
}

static bool qualify(Use use) {
  if (use.space == SPACE_CONSTANT && !LLVMIsALoadInst(use.access))
    return report_at(use.access, "a kernel cannot write AD_CONSTANT memory [ad-bad-launch]");
  LLVMBuilderRef builder = llvm_builder_before(use.access);
  LLVMTypeRef type = LLVMPointerTypeInContext(LLVMGetValueContext(use.access), use.space);
  LLVMSetOperand(use.access, use.at,
                 LLVMBuildAddrSpaceCast(builder, LLVMGetOperand(use.access, use.at), type, ""));
  LLVMDisposeBuilder(builder);
  return true;
}

/* A launch can pass only buffers. */
static bool check_parameters(const Typer *t, LLVMValueRef kernel) {
  bool ok = true;
  for (LLVMValueRef one = LLVMGetFirstParam(kernel); one; one = LLVMGetNextParam(one)) {
    LLVMValueRef home = parameter_home(one);
    unsigned space = home ? space_of(bridge_pointer_at(map_get(&t->variables, home), 0)) : 0;
    if (space && space != SPACE_GLOBAL)
      ok = report_at(kernel,
                     "a kernel's parameter points to a buffer, so '%s' can only be AD_GLOBAL "
                     "[ad-bad-launch]",
                     variable_name(t->arena, home));
  }
  return ok;
}

bool apply_address_spaces(Arena *arena, LLVMModuleRef module) {
  Typer t = {arena, module};
  LlvmValues instructions = all_instructions(arena, module);
  VEC(Use) uses = {0};
  EACH (one, instructions)
    find_variables(&t, one);
  EACH (one, instructions)
    if (qualified_use(&t, one).space)
      PUSH(arena, uses, qualified_use(&t, one));
  bool ok = true;
  EACH_FUNCTION (function, module)
    if (get_note(arena, function, NOTE_KERNEL) && !LLVMIsDeclaration(function))
      ok &= check_parameters(&t, function);
  EACH (use, uses)
    ok &= qualify(use);
  return ok;
}
