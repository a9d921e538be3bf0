/* Short helpers over LLVM's C API, for the stages before import and after export. */
#pragma once

#include "bridge/bridge.h"
#include "marks.h"
#include "support/map.h"
#include "support/source.h"

#include <llvm-c/TargetMachine.h>

typedef VEC(LLVMValueRef) LlvmValues;

#define EACH_FUNCTION(function, module)                                                            \
  for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                             \
       function = LLVMGetNextFunction(function))
#define EACH_GLOBAL(global, module)                                                                \
  for (LLVMValueRef global = LLVMGetFirstGlobal(module); global; global = LLVMGetNextGlobal(global))
#define EACH_LLVM_USE(use, value)                                                                  \
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))

const char *name_of(LLVMValueRef value);
/* Keys for maps: equal for equal texts, and for values of one name in any module of the context. */
const void *text_key(LLVMContextRef context, const char *text);
const void *name_key(LLVMValueRef value);
void rename_value(LLVMValueRef value, const char *name);
/* A symbol's name without the suffixes that copies get, demangled. */
const char *source_name(Arena *arena, const char *symbol);
bool has_local_linkage(LLVMValueRef global);
bool is_device_module(LLVMModuleRef module);
/* Functions, variables, aliases and indirect functions. */
LlvmValues module_symbols(Arena *arena, LLVMModuleRef module);
LLVMValueRef find_named(LLVMModuleRef module, const char *name);
LlvmValues instructions_of(Arena *arena, LLVMValueRef function);
/* The constants among the operands of a value, and of a function's instructions. They may repeat.
 */
LlvmValues used_constants(Arena *arena, LLVMValueRef user);
LlvmValues all_instructions(Arena *arena, LLVMModuleRef module);
LLVMValueRef function_of(LLVMValueRef instruction);
bool is_call(LLVMValueRef value);
bool is_plain_load(LLVMValueRef one);
/* A getelementptr, as an instruction or a constant. */
bool is_offset(LLVMValueRef value);
/* Looks through aliases and casts of the address space. */
LLVMValueRef without_casts(LLVMValueRef value);
/* Each user once. */
LlvmValues users_of(Arena *arena, LLVMValueRef value);
LlvmValues direct_calls(Arena *arena, LLVMValueRef function);
LlvmValues calls_of(Arena *arena, LLVMModuleRef module, const char *name);
LlvmValues calls_with_note(Arena *arena, LLVMModuleRef part, const char *key);
LlvmValues call_arguments(Arena *arena, LLVMValueRef call);
/* A builder that inserts before `instruction`, at its source position. Dispose of it. */
LLVMBuilderRef llvm_builder_before(LLVMValueRef instruction);
/* An intrinsic that is overloaded on its first operand's type. */
LLVMValueRef build_llvm_intrinsic(LLVMBuilderRef builder, LLVMModuleRef module, const char *name,
                                  LlvmValues operands);
void replace_instruction(LLVMValueRef instruction, LLVMValueRef value);

/* Whether a pointer to the function is kept or passed anywhere but to a request. */
bool is_address_taken(Arena *arena, LLVMValueRef function);
bool is_indirect_call(LLVMValueRef value);
/* Makes the program stop with a message when it gets to `instruction`. */
void insert_failure(LLVMValueRef instruction, const char *message);

/* Attributes of a function, or of its parameter `index` - 1. */
LLVMAttributeRef find_attribute(LLVMValueRef function, LLVMAttributeIndex index, const char *name);
void add_attribute(LLVMValueRef function, const char *name, uint64_t value);
void remove_attribute(LLVMValueRef function, const char *name);
const char *get_note(Arena *arena, LLVMValueRef function, const char *key);
/* The first function's that has it. */
const char *module_note(Arena *arena, LLVMModuleRef module, const char *key);
/* Null for host code. */
const char *device_arch(Arena *arena, LLVMModuleRef module);
void set_note(LLVMValueRef function, const char *key, const char *value);
void remove_note(LLVMValueRef function, const char *key);

/* Parses and verifies text or bitcode in a child process, since LLVM's readers can crash on
 * damaged input. Complains about the source if it is not sound. */
bool check_module(LLVMContextRef context, Source *source);
/* Checks it, then parses it. Null after complaining. */
LLVMModuleRef read_module(LLVMContextRef context, Source source);
/* These take IR that is checked, or is as Adlir or its clang wrote it. Skimming bitcode leaves the
 * bodies of its functions unread. */
LLVMModuleRef parse_trusted_module(LLVMContextRef context, Source source);
LLVMModuleRef skim_trusted_module(LLVMContextRef context, Source source);
LLVMModuleRef read_trusted_module(LLVMContextRef context, const char *path);

/* Prints an error at an instruction's or a function's source line, and returns false. */
bool report_at(LLVMValueRef instruction, const char *pattern, ...)
    __attribute__((format(printf, 2, 3)));
/* `machine` may be null. These two complain on failure; linking consumes `source`. */
bool run_llvm_passes(LLVMModuleRef module, const char *passes, LLVMTargetMachineRef machine);
bool link_modules(LLVMModuleRef target, LLVMModuleRef source);
/* Links a module that takes the target's triple, data layout and flags for its own. */
bool link_library(LLVMModuleRef target, LLVMModuleRef library);
