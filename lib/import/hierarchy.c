#include "import/hierarchy.h"

#include "import/glue.h"

#include <inttypes.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <string.h>

enum { WORD = 8 };

VirtualSlot slot_named(LLVMValueRef beside, const char *text) {
  return LLVMMDStringInContext2(LLVMGetValueContext(beside), text, strlen(text));
}

/* A class without linkage has a node of its own, not a name. */
static VirtualSlot slot_at(Arena *arena, LLVMValueRef owner, int64_t offset) {
  unsigned length;
  const char *name = LLVMGetMDString(owner, &length);
  return slot_named(owner, name ? format(arena, "%.*s+%" PRId64, (int)length, name, offset)
                                : format(arena, "%p+%" PRId64, (void *)owner, offset));
}

bool is_virtual_table(LLVMValueRef value) {
  return LLVMIsAGlobalVariable(value) &&
         (starts_with(name_of(value), "_ZTV") || starts_with(name_of(value), "_ZTC"));
}

typedef struct {
  int64_t offset;
  LLVMValueRef owner;
} AddressPoint;
typedef VEC(AddressPoint) AddressPoints;

static AddressPoints address_points(Arena *arena, LLVMValueRef table) {
  LLVMContextRef context = LLVMGetValueContext(table);
  AddressPoints points = {0};
  size_t count;
  LLVMValueMetadataEntry *all = LLVMGlobalCopyAllMetadata(table, &count);
  for (unsigned i = 0; i < count; i++) {
    if (LLVMValueMetadataEntriesGetKind(all, i) != LLVMGetMDKindIDInContext(context, "type", 4))
      continue;
    LLVMValueRef pair[2];
    LLVMGetMDNodeOperands(LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(all, i)),
                          pair);
    unsigned length;
    const char *name = LLVMGetMDString(pair[1], &length);
    if (!name || !memmem(name, length, ".virtual", strlen(".virtual")))
      PUSH(arena, points, (AddressPoint){LLVMConstIntGetSExtValue(pair[0]), pair[1]});
  }
  LLVMDisposeValueMetadataEntries(all);
  return points;
}

/* A table has an array for each base that begins at another address. */
static void add_entries(Arena *arena, LLVMValueRef table, TableEntries *entries) {
  AddressPoints points = address_points(arena, table);
  LLVMValueRef arrays = LLVMGetInitializer(table);
  int64_t begin = 0, end = 0;
  for (int k = 0; k < LLVMGetNumOperands(arrays); k++, begin = end) {
    LLVMValueRef array = LLVMGetOperand(arrays, (unsigned)k);
    end += (int64_t)LLVMABISizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(table)),
                                      LLVMTypeOf(array));
    for (int64_t i = 0; LLVMIsAConstantArray(array) && i < LLVMGetNumOperands(array); i++) {
      LLVMValueRef function = LLVMGetOperand(array, (unsigned)i);
      if (!LLVMIsAFunction(without_casts(function)) || starts_with(name_of(function), "__cxa_") ||
          get_note(arena, without_casts(function), NOTE_UNUSED))
        continue;
      if (!points.count)
        PUSH(arena, *entries, (TableEntry){NULL, function, table});
      EACH (point, points)
        if (point.offset > begin && point.offset <= begin + WORD * i)
          PUSH(arena, *entries,
               (TableEntry){slot_at(arena, point.owner, begin + WORD * i - point.offset), function,
                            table});
    }
  }
}

TableEntries table_entries(Arena *arena, LLVMModuleRef module) {
  TableEntries entries = {0};
  EACH_GLOBAL (global, module)
    if (is_virtual_table(global) && LLVMGetInitializer(global))
      add_entries(arena, global, &entries);
  return entries;
}

/* The pointer that the callee is loaded from at a constant offset, or null. */
static LLVMValueRef table_of(LLVMValueRef call, int64_t *offset) {
  LLVMValueRef load = LLVMIsALoadInst(LLVMGetCalledValue(call));
  LLVMValueRef address = load ? LLVMGetOperand(load, 0) : NULL;
  *offset = 0;
  if (!address || !LLVMIsAGetElementPtrInst(address))
    return address;
  if (LLVMGetNumOperands(address) != 2 || !LLVMIsAConstantInt(LLVMGetOperand(address, 1)))
    return NULL;
  *offset =
      LLVMConstIntGetSExtValue(LLVMGetOperand(address, 1)) *
      (int64_t)LLVMABISizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(function_of(call))),
                                 LLVMGetGEPSourceElementType(address));
  return LLVMGetOperand(address, 0);
}

int64_t table_offset(LLVMValueRef call) {
  int64_t offset;
  LLVMValueRef table = table_of(call, &offset);
  return table && LLVMIsALoadInst(table) ? offset : -1;
}

static bool is_type_test(LLVMValueRef function) {
  return same_text(name_of(function), "llvm.type.test") ||
         same_text(name_of(function), "llvm.public.type.test");
}

VirtualSlot tested_slot(Arena *arena, LLVMValueRef call) {
  int64_t offset;
  LLVMValueRef table = table_of(call, &offset);
  EACH_OF (user, table && LLVMIsALoadInst(table) ? users_of(arena, table) : (LlvmValues){0})
    if (is_call(user) && is_type_test(LLVMGetCalledValue(user)))
      return slot_at(arena, LLVMGetOperand(user, 1), offset);
  return NULL;
}

/* A pointer to a member gives a choice. Optimisation elsewhere may have made anything of a table.
 */
bool may_be_virtual(Arena *arena, LLVMValueRef call) {
  int64_t offset;
  LLVMValueRef callee = LLVMGetCalledValue(call), table = table_of(call, &offset);
  if (LLVMIsAPHINode(callee) || LLVMIsASelectInst(callee) || (table && LLVMIsAPHINode(table)))
    return true;
  EACH_OF (argument,
           table && LLVMIsALoadInst(table) ? call_arguments(arena, call) : (LlvmValues){0})
    if (argument == LLVMGetOperand(table, 0))
      return true;
  return false;
}

void note_slot(LLVMValueRef call, const char *slot) {
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                           LLVMCreateStringAttribute(LLVMGetValueContext(call), NOTE_SLOT,
                                                     strlen(NOTE_SLOT), slot,
                                                     (unsigned)strlen(slot)));
}

const char *slot_note(Arena *arena, LLVMValueRef call) {
  LLVMAttributeRef note = LLVMGetCallSiteStringAttribute(call, LLVMAttributeFunctionIndex,
                                                         NOTE_SLOT, strlen(NOTE_SLOT));
  unsigned length;
  const char *text = note ? LLVMGetStringAttributeValue(note, &length) : NULL;
  return text ? arena_string(arena, text, length) : NULL;
}

void remove_slot_notes(Arena *arena, LLVMModuleRef module) {
  EACH_OF (one, all_instructions(arena, module))
    if (is_call(one))
      LLVMRemoveCallSiteStringAttribute(one, LLVMAttributeFunctionIndex, NOTE_SLOT,
                                        strlen(NOTE_SLOT));
}

static void erase_type_tests(Arena *arena, LLVMModuleRef program) {
  LLVMContextRef context = LLVMGetModuleContext(program);
  EACH_OF (symbol, module_symbols(arena, program)) {
    if (is_virtual_table(symbol)) {
      LLVMGlobalEraseMetadata(symbol, LLVMGetMDKindIDInContext(context, "type", 4));
      LLVMGlobalEraseMetadata(symbol, LLVMGetMDKindIDInContext(context, "vcall_visibility", 16));
    }
    if (!is_type_test(symbol))
      continue;
    EACH_OF (test, direct_calls(arena, symbol))
      replace_instruction(test, LLVMConstAllOnes(LLVMTypeOf(test)));
    LLVMDeleteFunction(symbol);
  }
}

/* One table without types, as from an earlier release, may serve any call. */
Map note_virtual_calls(Arena *arena, LLVMModuleRef program) {
  Map functions = {0};
  bool typed = true;
  EACH_OF (entry, table_entries(arena, program)) {
    typed &= entry.slot != NULL;
    LLVMValueRef function = without_casts(entry.function);
    if (entry.slot)
      map_add(arena, RECORD(arena, &functions, entry.slot, Map), function);
  }
  EACH_OF (one, all_instructions(arena, program)) {
    VirtualSlot slot = is_indirect_call(one) ? tested_slot(arena, one) : NULL;
    unsigned length = 1;
    const char *text =
        slot && typed
            ? LLVMGetMDString(LLVMMetadataAsValue(LLVMGetModuleContext(program), slot), &length)
            : "?";
    if (slot || (is_indirect_call(one) && may_be_virtual(arena, one)))
      note_slot(one, arena_string(arena, text, length));
  }
  erase_type_tests(arena, program);
  return functions;
}
