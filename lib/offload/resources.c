/* What a finished kernel needs of its launch. */
#include "adlir/offload.h"
#include "offload/kernels.h"
#include "support/system.h"

#include <llvm-c/Target.h>

LlvmValues symbols_under(Arena *arena, LLVMValueRef symbol) {
  Map seen = {0};
  LlvmValues symbols = {0};
  map_add(arena, &seen, symbol);
  EACH (entry, seen.entries) {
    if (LLVMIsAGlobalValue(entry.value))
      PUSH(arena, symbols, entry.value);
    EACH_OF (used, used_constants(arena, entry.value))
      map_add(arena, &seen, used);
  }
  return symbols;
}

size_t record_bytes_of(Arena *arena, LLVMValueRef kernel) {
  EACH_OF (call, calls_of(arena, LLVMGetGlobalParent(kernel), RECORD_FUNCTION))
    EACH_OF (symbol, symbols_under(arena, kernel))
      if (symbol == function_of(call))
        return LLVMConstIntGetZExtValue(LLVMGetOperand(call, 0));
  return 0;
}

const char *uses_of(Arena *arena, LLVMValueRef kernel) {
  char *uses = NEW_ARRAY(arena, char, LLVMCountParams(kernel) + 1);
  for (unsigned i = 0; i < LLVMCountParams(kernel); i++)
    uses[i] =
        (char)(LLVMGetTypeKind(LLVMTypeOf(LLVMGetParam(kernel, i))) != LLVMPointerTypeKind ? 'v'
               : find_attribute(kernel, i + 1, "readnone")                                 ? 'n'
               : find_attribute(kernel, i + 1, "readonly")                                 ? 'r'
               : find_attribute(kernel, i + 1, "writeonly")                                ? 'o'
                                                                                           : 'w');
  return uses;
}

/* The driver cannot know the depth of its calls. */
static bool may_recur(Arena *arena, LLVMValueRef function) {
  EACH_OF (one, instructions_of(arena, function)) {
    if (is_indirect_call(one))
      return true;
    LLVMValueRef callee = is_call(one) ? LLVMIsAFunction(LLVMGetCalledValue(one)) : NULL;
    EACH_OF (under,
             callee && !LLVMIsDeclaration(callee) ? symbols_under(arena, callee) : (LlvmValues){0})
      if (under == function)
        return true;
  }
  return false;
}

size_t needs_of(Arena *arena, LLVMValueRef kernel) {
  size_t needs = 0;
  EACH_OF (symbol, symbols_under(arena, kernel))
    if (starts_with(name_of(symbol), "__adlir_tape_grow"))
      needs |= AD_NEEDS_POOL;
    else if (LLVMIsAFunction(symbol) && may_recur(arena, symbol))
      needs |= AD_NEEDS_STACK;
  return needs;
}

typedef struct {
  Map arrays;
  size_t static_bytes;
  bool has_own_dynamic;
} Tenant;

static size_t bytes_of(LLVMValueRef array) {
  enum { ALIGNMENT = 16 };
  size_t size = LLVMABISizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(array)),
                                  LLVMGlobalGetValueType(array));
  return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static Tenant tenant_of(Arena *arena, LLVMValueRef kernel) {
  Tenant tenant = {0};
  EACH_OF (symbol, symbols_under(arena, kernel)) {
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(symbol)) != SPACE_SHARED)
      continue;
    tenant.has_own_dynamic |= LLVMIsDeclaration(symbol);
    if (!LLVMIsDeclaration(symbol))
      map_add(arena, &tenant.arrays, symbol);
    tenant.static_bytes += bytes_of(symbol);
  }
  return tenant;
}

/* It goes after all that the kernels which use it have there so far. */
static void move_array(LLVMValueRef array, Tenant *tenants, size_t *ends, int count) {
  LLVMModuleRef module = LLVMGetGlobalParent(array);
  LLVMTypeRef byte = LLVMInt8TypeInContext(LLVMGetModuleContext(module));
  LLVMValueRef base = LLVMGetNamedGlobal(module, "adlir_dynamic_shared");
  base = base ? base
              : LLVMAddGlobalInAddressSpace(module, LLVMArrayType2(byte, 0), "adlir_dynamic_shared",
                                            SPACE_SHARED);
  LLVMSetAlignment(base, 16);
  size_t offset = 0;
  for (int i = 0; i < count; i++)
    offset = map_get(&tenants[i].arrays, array) && ends[i] > offset ? ends[i] : offset;
  for (int i = 0; i < count; i++)
    if (map_get(&tenants[i].arrays, array)) {
      ends[i] = offset + bytes_of(array);
      tenants[i].static_bytes -= bytes_of(array);
    }
  LLVMValueRef index =
      LLVMConstInt(LLVMInt64TypeInContext(LLVMGetModuleContext(module)), offset, false);
  LLVMReplaceAllUsesWith(array, LLVMConstGEP2(byte, base, &index, 1));
}

size_t *fit_shared_memory(Arena *arena, LlvmValues kernels) {
  size_t *ends = NEW_ARRAY(arena, size_t, kernels.count);
  Tenant *tenants = NEW_ARRAY(arena, Tenant, kernels.count);
  EACH (kernel, kernels)
    tenants[kernel_at] = tenant_of(arena, kernel);
  Map moved = {0};
  for (int i = 0; i < kernels.count; i++)
    EACH (array, tenants[i].arrays.entries)
      if (tenants[i].static_bytes > STATIC_SHARED_BYTES && map_add(arena, &moved, array.key))
        move_array(array.value, tenants, ends, kernels.count);
  EACH (array, moved.entries)
    LLVMDeleteGlobal(array.value);
  EACH (kernel, kernels)
    if (ends[kernel_at] && tenants[kernel_at].has_own_dynamic) {
      complain("with their shadows, the __shared__ arrays of '%s' pass 48 KiB; make them a part of "
               "its extern __shared__ array [ad-unsupported]",
               name_of(kernel));
      return NULL;
    }
  return ends;
}
