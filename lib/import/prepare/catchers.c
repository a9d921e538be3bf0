#include "import/prepare/catchers.h"

#include "ir/tables.h"

#include <string.h>

static LLVMContextRef context_of(const Catchers *c) { return LLVMGetModuleContext(c->part); }
static LLVMTypeRef pointer_type(const Catchers *c) {
  return LLVMPointerTypeInContext(context_of(c), 0);
}
static LLVMTypeRef int_type(const Catchers *c) { return LLVMInt32TypeInContext(context_of(c)); }

static LLVMValueRef in_program(const Catchers *c, LLVMValueRef symbol) {
  const char *name = name_of(symbol);
  LLVMValueRef known = find_named(c->program, name);
  return known ? known : LLVMAddFunction(c->program, name, LLVMGlobalGetValueType(symbol));
}

/* Null if the program has it already. */
static LLVMValueRef define(Catchers *c, const char *name, LLVMTypeRef type) {
  if (LLVMGetNamedFunction(c->program, name))
    return NULL;
  LLVMValueRef function = LLVMAddFunction(c->program, name, type);
  LLVMSetVisibility(function, LLVMHiddenVisibility);
  LLVMSetPersonalityFn(function, in_program(c, c->personality));
  PUSH(c->arena, c->extraction->locals, (LocalSymbol){name, name, LLVMInternalLinkage});
  return function;
}

static LLVMValueRef declare(const Catchers *c, const char *name, LLVMTypeRef type) {
  return LLVMGetOrInsertFunction(c->part, name, strlen(name), type);
}

static LLVMValueRef build_pad(const Catchers *c, LLVMBuilderRef b, LlvmValues types) {
  LLVMTypeRef members[] = {pointer_type(c), int_type(c)};
  LLVMValueRef pad = LLVMBuildLandingPad(
      b, LLVMStructTypeInContext(context_of(c), members, 2, false), NULL, 0, "");
  EACH (type, types)
    LLVMAddClause(pad, in_program(c, type));
  LLVMAddClause(pad, LLVMConstNull(pointer_type(c)));
  return pad;
}

/* Leaves the builder where an exception arrives. */
static LLVMValueRef build_invoke(LLVMBuilderRef b, LLVMValueRef callee, LlvmValues arguments) {
  LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInsertBlock(b));
  LLVMBasicBlockRef normal =
      LLVMAppendBasicBlockInContext(LLVMGetValueContext(callee), function, "");
  LLVMBasicBlockRef unwind =
      LLVMAppendBasicBlockInContext(LLVMGetValueContext(callee), function, "");
  LLVMValueRef call = LLVMBuildInvoke2(b, LLVMGlobalGetValueType(callee), callee, arguments.items,
                                       (unsigned)arguments.count, normal, unwind, "");
  bridge_copy_attributes(callee, call);
  LLVMPositionBuilderAtEnd(b, normal);
  build_return(b, call);
  LLVMPositionBuilderAtEnd(b, unwind);
  return call;
}

static void copy_attributes(LLVMValueRef catcher, LLVMValueRef callee) {
  bridge_take_attributes(catcher, callee);
  EACH_OF (name,
           LIST(Strings, const char *, "noreturn", "memory", "cold", "alwaysinline", "optnone"))
    remove_attribute(catcher, name);
  add_attribute(catcher, "nounwind", 0);
}

static void define_catcher(const Catchers *c, LLVMValueRef catcher, LLVMValueRef callee) {
  copy_attributes(catcher, callee);
  LLVMBuilderRef b = begin_body(catcher);
  LLVMTypeRef type =
      LLVMTypeOf(build_invoke(b, in_program(c, callee), parameters_of(c->arena, catcher)));
  LLVMValueRef exception = LLVMBuildExtractValue(b, build_pad(c, b, (LlvmValues){0}), 0, "");
  build_runtime_call(c->arena, b, "__adlir_hold_exception", NULL, LLVM_VALUES(exception));
  build_return(b, is_kind(type, LLVMVoidTypeKind) ? NULL : LLVMGetUndef(type));
  LLVMDisposeBuilder(b);
}

LLVMValueRef catch_natively(Catchers *c, LLVMValueRef call) {
  LLVMValueRef callee = LLVMGetCalledValue(call), catcher;
  LlvmValues arguments = call_arguments(c->arena, call);
  LlvmTypes types = value_types(c->arena, arguments);
  LLVMTypeRef type = LLVMFunctionType(LLVMTypeOf(call), types.items, (unsigned)types.count, false);
  const char *name;
  int form = 0; /* A function with variable arguments may need several. */
  do {
    name = format(c->arena, "%s" CATCHER_SUFFIX "%d", name_of(callee), form++);
    catcher = LLVMGetNamedFunction(c->program, name);
  } while (catcher && LLVMGlobalGetValueType(catcher) != type);
  if (!catcher)
    define_catcher(c, define(c, name, type), callee);
  copy_attributes(declare(c, name, type), callee);
  LLVMBuilderRef b = llvm_builder_before(call);
  call = replace_call_by(b, call, declare(c, name, type), arguments);
  LLVMDisposeBuilder(b);
  return call;
}

LLVMValueRef type_number(Catchers *c, LLVMValueRef type) {
  if (!map_get(&c->type_numbers, type))
    map_put(c->arena, &c->type_numbers, type,
            LLVMConstInt(int_type(c), 1 + (unsigned)c->type_numbers.entries.count, false));
  return map_get(&c->type_numbers, type);
}

static LLVMValueRef unwinder(const Catchers *c, LLVMModuleRef module) {
  static const char name[] = "_Unwind_Resume_or_Rethrow";
  LLVMTypeRef pointer = pointer_type(c);
  return LLVMGetOrInsertFunction(module, name, strlen(name),
                                 LLVMFunctionType(int_type(c), &pointer, 1, false));
}

/* Throwing it again has the C++ library match the types, and adjust the pointer that the handler
 * gets. The function gives one plus the place of the type in the list, or 0. */
static void define_matcher(const Catchers *c, LLVMValueRef matcher, LlvmValues types) {
  LLVMBuilderRef b = begin_body(matcher);
  build_invoke(b, unwinder(c, c->program), parameters_of(c->arena, matcher));
  LLVMValueRef selector = LLVMBuildExtractValue(b, build_pad(c, b, types), 1, "");
  LLVMValueRef place = LLVMConstNull(int_type(c));
  EACH (type, types) {
    LLVMValueRef own =
        build_llvm_intrinsic(b, c->program, "llvm.eh.typeid.for", LLVM_VALUES(in_program(c, type)));
    place = LLVMBuildSelect(b, LLVMBuildICmp(b, LLVMIntEQ, selector, own, ""),
                            LLVMConstInt(int_type(c), 1 + (unsigned)type_at, false), place, "");
  }
  LLVMBuildRet(b, place);
  LLVMDisposeBuilder(b);
}

LLVMValueRef build_selector(Catchers *c, LLVMBuilderRef b, LLVMValueRef pad,
                            LLVMValueRef exception) {
  LlvmValues types = {0};
  const char *name = "__adlir_match_exception";
  for (unsigned i = 0; i < LLVMGetNumClauses(pad); i++)
    if (LLVMIsAGlobalValue(LLVMGetClause(pad, i))) {
      PUSH(c->arena, types, LLVMGetClause(pad, i));
      name = format(c->arena, "%s.%s", name, name_of(LAST(types)));
    }
  LLVMValueRef selector = LLVMConstNull(int_type(c));
  if (!types.count)
    return selector;
  LLVMTypeRef signature = LLVMGlobalGetValueType(unwinder(c, c->part));
  LLVMValueRef matcher = define(c, name, signature);
  if (matcher)
    define_matcher(c, matcher, types);
  LLVMValueRef place = build_plain_call(b, declare(c, name, signature), LLVM_VALUES(exception));
  EACH (type, types) {
    LLVMValueRef matches = LLVMBuildICmp(
        b, LLVMIntEQ, place, LLVMConstInt(int_type(c), 1 + (unsigned)type_at, false), "");
    selector = LLVMBuildSelect(b, matches, type_number(c, type), selector, "");
  }
  return selector;
}

/* The unwinder returns if nothing catches it. */
void build_throw(Catchers *c, LLVMBuilderRef b) {
  LLVMValueRef exception =
      build_runtime_call(c->arena, b, "__adlir_take_exception", pointer_type(c), (LlvmValues){0});
  build_plain_call(b, unwinder(c, c->part), LLVM_VALUES(exception));
  build_runtime_call(c->arena, b, "__cxa_begin_catch", pointer_type(c), LLVM_VALUES(exception));
  build_runtime_call(c->arena, b, "_ZSt9terminatev", NULL, (LlvmValues){0});
  LLVMBuildUnreachable(b);
}
