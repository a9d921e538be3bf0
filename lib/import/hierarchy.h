/* C++'s class hierarchy, from the type tests that clang puts before virtual calls and the types
 * that it gives virtual tables. A slot is a class and an offset, as in "_ZTS5Shape+16". */
#pragma once

#include "ir/llvm.h"

/* An interned text. */
typedef LLVMMetadataRef VirtualSlot;

typedef struct {
  VirtualSlot slot; /* Null in a table without types. */
  LLVMValueRef function, table;
} TableEntry;
typedef VEC(TableEntry) TableEntries;

bool is_virtual_table(LLVMValueRef value);
/* A function comes once for each class through which it can be called. */
TableEntries table_entries(Arena *arena, LLVMModuleRef module);
/* The constant offset into a loaded table that the callee is loaded from, or -1. */
int64_t table_offset(LLVMValueRef call);
/* For IR as clang wrote it. The slot is null where the call has no type test. */
VirtualSlot tested_slot(Arena *arena, LLVMValueRef call);
bool may_be_virtual(Arena *arena, LLVMValueRef call);

/* Moves the slots into notes on the calls, which outlast optimisation, and erases the tests. Gives
 * a map from each slot to the set of its functions. */
Map note_virtual_calls(Arena *arena, LLVMModuleRef program);
void note_slot(LLVMValueRef call, const char *slot);
/* The note: a slot's text, "?" for a call that may be virtual, or null. */
const char *slot_note(Arena *arena, LLVMValueRef call);
VirtualSlot slot_named(LLVMValueRef beside, const char *text);
void remove_slot_notes(Arena *arena, LLVMModuleRef module);
