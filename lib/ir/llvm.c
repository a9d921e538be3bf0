#include "ir/llvm.h"

#include "support/system.h"

#include <ctype.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdlib.h>
#include <string.h>

const char *name_of(LLVMValueRef value) {
  size_t length;
  const char *name = LLVMGetValueName2(value, &length);
  return length ? name : "";
}

const void *text_key(LLVMContextRef context, const char *text) {
  return LLVMMDStringInContext2(context, text, strlen(text));
}

const void *name_key(LLVMValueRef value) {
  return text_key(LLVMGetValueContext(value), name_of(value));
}

void rename_value(LLVMValueRef value, const char *name) {
  LLVMSetValueName2(value, name, strlen(name));
}

/* flang's names are scopes, each a capital and a name; the last is the procedure or variable. */
static const char *fortran_name(Arena *arena, const char *symbol) {
  size_t end = strcspn(symbol, "."), start = end;
  while (!isupper((unsigned char)symbol[start - 1]))
    start--;
  return start < end ? arena_string(arena, symbol + start, end - start) : symbol;
}

const char *source_name(Arena *arena, const char *symbol) {
  if (starts_with(symbol, "_Q"))
    return fortran_name(arena, symbol);
  char *plain = bridge_demangle(arena_string(arena, symbol, strcspn(symbol, ".")));
  const char *name = format(arena, "%s", plain ? plain : symbol);
  free(plain);
  return name;
}

bool has_local_linkage(LLVMValueRef global) {
  LLVMLinkage linkage = LLVMGetLinkage(global);
  return linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
}

bool is_device_module(LLVMModuleRef module) { return starts_with(LLVMGetTarget(module), "nvptx"); }

LlvmValues module_symbols(Arena *arena, LLVMModuleRef module) {
  LlvmValues symbols = {0};
  EACH_FUNCTION (function, module)
    PUSH(arena, symbols, function);
  EACH_GLOBAL (global, module)
    PUSH(arena, symbols, global);
  for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(module); alias;
       alias = LLVMGetNextGlobalAlias(alias))
    PUSH(arena, symbols, alias);
  for (LLVMValueRef chosen = LLVMGetFirstGlobalIFunc(module); chosen;
       chosen = LLVMGetNextGlobalIFunc(chosen))
    PUSH(arena, symbols, chosen);
  return symbols;
}

LLVMValueRef find_named(LLVMModuleRef module, const char *name) {
  LLVMValueRef symbol = LLVMGetNamedFunction(module, name);
  symbol = symbol ? symbol : LLVMGetNamedGlobal(module, name);
  symbol = symbol ? symbol : LLVMGetNamedGlobalIFunc(module, name, strlen(name));
  return symbol ? symbol : LLVMGetNamedGlobalAlias(module, name, strlen(name));
}

LlvmValues instructions_of(Arena *arena, LLVMValueRef function) {
  LlvmValues all = {0};
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMGetNextBasicBlock(block))
    for (LLVMValueRef one = LLVMGetFirstInstruction(block); one; one = LLVMGetNextInstruction(one))
      PUSH(arena, all, one);
  return all;
}

LlvmValues used_constants(Arena *arena, LLVMValueRef user) {
  LlvmValues users = {0}, constants = {0};
  PUSH(arena, users, user);
  LlvmValues body = LLVMIsAFunction(user) ? instructions_of(arena, user) : (LlvmValues){0};
  APPEND(arena, users, body);
  EACH (one, users)
    for (int i = 0; i < LLVMGetNumOperands(one); i++) {
      LLVMValueRef value = LLVMGetOperand(one, (unsigned)i);
      if (value && LLVMIsAConstant(value))
        PUSH(arena, constants, value);
    }
  return constants;
}

LlvmValues all_instructions(Arena *arena, LLVMModuleRef module) {
  LlvmValues all = {0};
  EACH_FUNCTION (function, module)
    APPEND(arena, all, instructions_of(arena, function));
  return all;
}

LLVMValueRef function_of(LLVMValueRef instruction) {
  return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

bool is_call(LLVMValueRef value) { return LLVMIsACallInst(value) || LLVMIsAInvokeInst(value); }

static bool is_constant_op(LLVMValueRef value, LLVMOpcode opcode) {
  return LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == opcode;
}

bool is_plain_load(LLVMValueRef one) {
  return LLVMIsALoadInst(one) && !LLVMGetVolatile(one) &&
         LLVMGetOrdering(one) == LLVMAtomicOrderingNotAtomic;
}

bool is_offset(LLVMValueRef value) {
  return LLVMIsAGetElementPtrInst(value) || is_constant_op(value, LLVMGetElementPtr);
}

LLVMValueRef without_casts(LLVMValueRef value) {
  while (LLVMIsAGlobalAlias(value) || LLVMIsAAddrSpaceCastInst(value) ||
         is_constant_op(value, LLVMAddrSpaceCast))
    value = LLVMGetOperand(value, 0);
  return value;
}

LlvmValues users_of(Arena *arena, LLVMValueRef value) {
  LlvmValues users = {0};
  Map seen = {0};
  EACH_LLVM_USE (use, value)
    if (map_add(arena, &seen, LLVMGetUser(use)))
      PUSH(arena, users, LLVMGetUser(use));
  return users;
}

LlvmValues direct_calls(Arena *arena, LLVMValueRef function) {
  LlvmValues users = users_of(arena, function), calls = {0};
  EACH (user, users)
    if (is_call(user) && LLVMGetCalledValue(user) == function)
      PUSH(arena, calls, user);
  return calls;
}

LlvmValues calls_of(Arena *arena, LLVMModuleRef module, const char *name) {
  LLVMValueRef function = LLVMGetNamedFunction(module, name);
  return function ? direct_calls(arena, function) : (LlvmValues){0};
}

LlvmValues calls_with_note(Arena *arena, LLVMModuleRef part, const char *key) {
  LlvmValues calls = {0};
  EACH_FUNCTION (function, part)
    if (get_note(arena, function, key))
      APPEND(arena, calls, direct_calls(arena, function));
  return calls;
}

LlvmValues call_arguments(Arena *arena, LLVMValueRef call) {
  LlvmValues arguments = {0};
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    PUSH(arena, arguments, LLVMGetOperand(call, i));
  return arguments;
}

LLVMBuilderRef llvm_builder_before(LLVMValueRef instruction) {
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetValueContext(instruction));
  LLVMPositionBuilderBefore(builder, instruction);
  LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(instruction));
  return builder;
}

LLVMValueRef build_llvm_intrinsic(LLVMBuilderRef builder, LLVMModuleRef module, const char *name,
                                  LlvmValues operands) {
  LLVMTypeRef type = LLVMTypeOf(operands.items[0]);
  LLVMValueRef function =
      LLVMGetIntrinsicDeclaration(module, LLVMLookupIntrinsicID(name, strlen(name)), &type, 1);
  return LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, operands.items,
                        (unsigned)operands.count, "");
}

void replace_instruction(LLVMValueRef instruction, LLVMValueRef value) {
  if (LLVMGetFirstUse(instruction))
    LLVMReplaceAllUsesWith(instruction, value);
  LLVMInstructionEraseFromParent(instruction);
}

bool is_address_taken(Arena *arena, LLVMValueRef function) {
  EACH_LLVM_USE (use, function) {
    LLVMValueRef user = LLVMGetUser(use), callee = is_call(user) ? LLVMGetCalledValue(user) : NULL;
    if (!callee)
      return true;
    if (LLVMIsAFunction(callee) && get_note(arena, callee, NOTE_ACTIVITY))
      continue;
    if (use != LLVMGetOperandUse(user, (unsigned)LLVMGetNumOperands(user) - 1))
      return true;
  }
  return false;
}

bool is_indirect_call(LLVMValueRef value) {
  return is_call(value) && !LLVMIsAConstant(LLVMGetCalledValue(value)) &&
         !LLVMIsAInlineAsm(LLVMGetCalledValue(value));
}

void insert_failure(LLVMValueRef instruction, const char *message) {
  LLVMBuilderRef builder = llvm_builder_before(instruction);
  LLVMContextRef context = LLVMGetValueContext(instruction);
  LLVMModuleRef module = LLVMGetGlobalParent(function_of(instruction));
  LLVMValueRef text = LLVMBuildGlobalString(builder, message, "adlir.text");
  LLVMTypeRef pointer = LLVMTypeOf(text);
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), &pointer, 1, false);
  LLVMValueRef stop = LLVMGetOrInsertFunction(module, "__adlir_fail", strlen("__adlir_fail"), type);
  add_attribute(stop, "noreturn", 0);
  LLVMBuildCall2(builder, type, stop, &text, 1, "");
  LLVMDisposeBuilder(builder);
}

static unsigned attribute_kind(const char *name) {
  return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

static const LLVMAttributeIndex whole_function = (LLVMAttributeIndex)LLVMAttributeFunctionIndex;

LLVMAttributeRef find_attribute(LLVMValueRef function, LLVMAttributeIndex index, const char *name) {
  if (is_call(function))
    return LLVMGetCallSiteEnumAttribute(function, index, attribute_kind(name));
  return LLVMGetEnumAttributeAtIndex(function, index, attribute_kind(name));
}

void add_attribute(LLVMValueRef function, const char *name, uint64_t value) {
  LLVMContextRef context = LLVMGetValueContext(function);
  LLVMAddAttributeAtIndex(function, whole_function,
                          LLVMCreateEnumAttribute(context, attribute_kind(name), value));
}

void remove_attribute(LLVMValueRef function, const char *name) {
  LLVMRemoveEnumAttributeAtIndex(function, whole_function, attribute_kind(name));
}

const char *get_note(Arena *arena, LLVMValueRef function, const char *key) {
  LLVMAttributeRef note =
      LLVMGetStringAttributeAtIndex(function, whole_function, key, (unsigned)strlen(key));
  unsigned length = 0;
  const char *value = note ? LLVMGetStringAttributeValue(note, &length) : NULL;
  return note ? arena_string(arena, value, length) : NULL;
}

const char *module_note(Arena *arena, LLVMModuleRef module, const char *key) {
  EACH_FUNCTION (function, module)
    if (get_note(arena, function, key))
      return get_note(arena, function, key);
  return NULL;
}

const char *device_arch(Arena *arena, LLVMModuleRef module) {
  if (!is_device_module(module))
    return NULL;
  const char *arch = module_note(arena, module, "target-cpu");
  return arch ? arch : "sm_75";
}

void set_note(LLVMValueRef function, const char *key, const char *value) {
  LLVMAddAttributeAtIndex(function, whole_function,
                          LLVMCreateStringAttribute(LLVMGetValueContext(function), key,
                                                    (unsigned)strlen(key), value,
                                                    (unsigned)strlen(value)));
}

void remove_note(LLVMValueRef function, const char *key) {
  LLVMRemoveStringAttributeAtIndex(function, whole_function, key, (unsigned)strlen(key));
}

bool report_at(LLVMValueRef instruction, const char *pattern, ...) {
  Arena arena = {0};
  va_list arguments;
  va_start(arguments, pattern);
  const char *text = format_list(&arena, pattern, arguments);
  va_end(arguments);
  unsigned length = 0;
  const char *file = LLVMGetDebugLocFilename(instruction, &length);
  bool whole = LLVMIsAFunction(instruction);
  LLVMValueRef function = whole ? instruction : function_of(instruction);
  if (length)
    print_located(arena_string(&arena, file, length), LLVMGetDebugLocLine(instruction),
                  whole ? 1 : LLVMGetDebugLocColumn(instruction), "error", text);
  else
    complain("in '%s': %s", source_name(&arena, name_of(function)), text);
  arena_free(&arena);
  return false;
}

bool run_llvm_passes(LLVMModuleRef module, const char *passes, LLVMTargetMachineRef machine) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(module, passes, machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (!error)
    return true;
  char *message = LLVMGetErrorMessage(error);
  complain("%s", message);
  LLVMDisposeErrorMessage(message);
  return false;
}

static void print_link_error(LLVMDiagnosticInfoRef diagnostic, void *data) {
  (void)data;
  char *message = LLVMGetDiagInfoDescription(diagnostic);
  if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
    complain("%s", message);
  LLVMDisposeMessage(message);
}

bool link_modules(LLVMModuleRef target, LLVMModuleRef source) {
  LLVMContextSetDiagnosticHandler(LLVMGetModuleContext(target), print_link_error, NULL);
  return !LLVMLinkModules2(target, source);
}

bool link_library(LLVMModuleRef target, LLVMModuleRef library) {
  LLVMSetDataLayout(library, LLVMGetDataLayoutStr(target));
  LLVMSetTarget(library, LLVMGetTarget(target));
  bridge_erase_module_flags(library);
  return link_modules(target, library);
}
