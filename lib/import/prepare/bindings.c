/* The procedures that Fortran's types bind. flang lists them in tables, which tell a call's targets
 * better than its type does. */
#include "import/internal.h"

#include <string.h>

/* "v" for the type-bound procedures, and "s" for the special ones. */
static bool is_table(Arena *arena, LLVMValueRef global, const char *kind) {
  return starts_with(name_of(global), "_Q") && LLVMGetInitializer(global) &&
         strstr(name_of(global), format(arena, "EX%sX", kind));
}

static void add_functions(Arena *arena, LLVMValueRef constant, Map *functions) {
  if (LLVMIsAFunction(constant))
    map_add(arena, functions, constant);
  for (int i = 0; !LLVMIsAGlobalValue(constant) && i < LLVMGetNumOperands(constant); i++)
    add_functions(arena, LLVMGetOperand(constant, (unsigned)i), functions);
}

/* Those in the types' tables of special bindings. Final subroutines take one argument, defined
 * assignments two, and the procedures for input and output more. */
static LlvmValues special_procedures(Arena *arena, LLVMModuleRef part, unsigned parameters) {
  Map all = {0};
  EACH_GLOBAL (table, part)
    if (is_table(arena, table, "s"))
      add_functions(arena, LLVMGetInitializer(table), &all);
  LlvmValues found = {0};
  EACH (entry, all.entries)
    if (LLVMCountParams(entry.value) == parameters)
      PUSH(arena, found, entry.value);
  return found;
}

static LLVMValueRef define(LLVMModuleRef part, const char *name, LLVMTypeRef type) {
  LLVMValueRef function = LLVMAddFunction(part, name, type);
  add_attribute(function, "alwaysinline", 0);
  return function;
}

/* Defines adlir_fortran_has_KIND and adlir_fortran_call_KIND for the models. An indirect call there
 * would have every procedure of that type as a target. */
static void define_dispatcher(Arena *arena, LLVMModuleRef part, const char *kind, unsigned count) {
  LLVMContextRef context = LLVMGetModuleContext(part);
  LlvmValues procedures = special_procedures(arena, part, count);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0),
              truth = LLVMInt1TypeInContext(context);
  LLVMBuilderRef b = begin_body(define(part, format(arena, "adlir_fortran_has_%s", kind),
                                       LLVMFunctionType(truth, NULL, 0, false)));
  build_return(b, LLVMConstInt(truth, procedures.count > 0, false));
  LLVMDisposeBuilder(b);
  LLVMValueRef dispatcher =
      define(part, format(arena, "adlir_fortran_call_%s", kind),
             LLVMFunctionType(LLVMVoidTypeInContext(context),
                              (LLVMTypeRef[]){pointer, pointer, pointer}, count + 1, false));
  LlvmValues given = parameters_of(arena, dispatcher);
  b = begin_body(dispatcher);
  EACH (procedure, procedures) {
    LLVMBasicBlockRef match = LLVMAppendBasicBlockInContext(context, dispatcher, "");
    LLVMBasicBlockRef next = LLVMAppendBasicBlockInContext(context, dispatcher, "");
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntEQ, given.items[0], procedure, ""), match, next);
    LLVMPositionBuilderAtEnd(b, match);
    build_plain_call(b, procedure, (LlvmValues){given.items + 1, (int)count, 0});
    build_return(b, NULL);
    LLVMPositionBuilderAtEnd(b, next);
  }
  build_runtime_call(arena, b, "__adlir_fail", NULL,
                     LLVM_VALUES(LLVMBuildGlobalString(
                         b,
                         "error: a derivative reached a final subroutine or a defined assignment "
                         "of a type that ad-flang did not compile [ad-no-derivative]",
                         "adlir.text")));
  LLVMBuildUnreachable(b);
  LLVMDisposeBuilder(b);
}

/* The place in its type's table of the procedure that a call loads, or -1. */
static int64_t binding_of(LLVMValueRef call) {
  LLVMValueRef loaded = LLVMIsALoadInst(LLVMGetCalledValue(call));
  for (LLVMValueRef at = loaded ? LLVMGetOperand(loaded, 0) : NULL;
       at && LLVMIsAGetElementPtrInst(at); at = LLVMGetOperand(at, 0)) {
    LLVMTypeRef type = LLVMGetGEPSourceElementType(at);
    const char *name = is_kind(type, LLVMStructTypeKind) ? LLVMGetStructName(type) : NULL;
    if (name && starts_with(name, "_QM__fortran_type_infoTbinding") &&
        LLVMGetNumOperands(at) == 2 && LLVMIsAConstantInt(LLVMGetOperand(at, 1)))
      return LLVMConstIntGetSExtValue(LLVMGetOperand(at, 1));
  }
  return -1;
}

/* An overriding procedure has the place of the one that it overrides. */
static void promote_binding(Arena *arena, LLVMValueRef call, LlvmValues tables) {
  Map all = {0};
  int64_t place = binding_of(call);
  EACH (table, tables) {
    LLVMValueRef entry = LLVMGetAggregateElement(LLVMGetInitializer(table), (unsigned)place);
    if (entry)
      add_functions(arena, entry, &all);
  }
  EACH (entry, all.entries)
    if (LLVMGlobalGetValueType(entry.value) == LLVMGetCalledFunctionType(call) &&
        !get_note(arena, entry.value, NOTE_UNUSED))
      bridge_promote_call(call, entry.value);
  insert_failure(call, format(arena,
                              "%s: error: this call reached a procedure that Adlir did not "
                              "compile [ad-no-derivative]",
                              place_of(arena, call)));
  replace_instruction(call, LLVMGetPoison(LLVMTypeOf(call)));
}

void bind_procedures(Arena *arena, LLVMModuleRef part) {
  LlvmValues tables = {0};
  EACH_GLOBAL (global, part)
    if (is_table(arena, global, "v"))
      PUSH(arena, tables, global);
  EACH_OF (one, all_instructions(arena, part))
    if (is_indirect_call(one) && binding_of(one) >= 0)
      promote_binding(arena, one, tables);
  define_dispatcher(arena, part, "finals", 1);
  define_dispatcher(arena, part, "assignments", 2);
}

void release_dispatchers(LLVMModuleRef part) {
  EACH_FUNCTION (function, part)
    if (starts_with(name_of(function), "adlir_fortran_") && !LLVMIsDeclaration(function))
      LLVMSetLinkage(function, LLVMInternalLinkage);
}
