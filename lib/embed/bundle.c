/* A bundle's derivatives are compiled later, into libraries of their own, and must still see the
 * variables and function addresses of the first. So a bundle exports all that it defines, and each
 * later library has those definitions as `available_externally`. */
#include "adlir/bundle.h"

#include "bridge/types.h"
#include "driver/objects.h"
#include "embed/exports.h"
#include "emit/emit.h"
#include "import/import.h"
#include "support/system.h"

#include <llvm-c/Comdat.h>
#include <string.h>

#define KEPT "adlir.kept"

/* The linker and globaldce drop a static or inline function that nothing lists. */
static void keep(LLVMModuleRef module, LlvmValues symbols) {
  LLVMTypeRef pointer = LLVMPointerTypeInContext(LLVMGetModuleContext(module), 0);
  LLVMValueRef list = LLVMConstArray2(pointer, symbols.items, (uint64_t)symbols.count);
  LLVMValueRef global = LLVMAddGlobal(module, LLVMTypeOf(list), KEPT);
  LLVMSetInitializer(global, list);
  LLVMSetLinkage(global, LLVMAppendingLinkage);
}

static void drop_global(LLVMModuleRef module, const char *name) {
  if (LLVMGetNamedGlobal(module, name))
    LLVMDeleteGlobal(LLVMGetNamedGlobal(module, name));
}

static bool drop_unkept(LLVMModuleRef module) {
  bool done = run_llvm_passes(module, "globaldce", NULL);
  drop_global(module, KEPT);
  return done;
}

static void keep_exports(Arena *arena, LLVMModuleRef module) {
  LlvmValues functions = {0};
  EACH_OF (export, find_exports(arena, module)) {
    if (LLVMGetLinkage(export.function) == LLVMAvailableExternallyLinkage)
      LLVMSetLinkage(export.function, LLVMWeakODRLinkage); /* C's `inline`. */
    PUSH(arena, functions, export.function);
  }
  keep(module, functions);
}

static bool merge_module(Arena *arena, LLVMModuleRef program, Source source) {
  LLVMModuleRef module = read_module(LLVMGetModuleContext(program), source);
  if (module && is_device_module(module))
    return complain("'%s' is code for a GPU, which the host cannot call", source.name);
  if (!module || (!*LLVMGetDataLayoutStr(module) && !adopt_data_layout(module)))
    return false;
  keep_exports(arena, module);
  return link_modules(program, module);
}

static bool merge_object(Arena *arena, LLVMModuleRef program, Member object) {
  CarriedList carried = {0};
  if (!find_carried(arena, object, &carried))
    return false;
  EACH (one, carried)
    if (!merge_module(arena, program, (Source){object.name, one.bitcode, one.size}))
      return false;
  return carried.count ||
         complain("'%s' has no IR; compile it with ad-cc, or list it as a library", object.name);
}

static bool merge_file(Arena *arena, LLVMModuleRef program, const char *path) {
  Member file = {path};
  if (!(file.data = read_input(arena, path, &file.size)))
    return false;
  Members members = archive_members(arena, file);
  EACH (member, members) {
    member.name = format(arena, "%s(%s)", path, member.name);
    if (!merge_object(arena, program, member))
      return false;
  }
  return members.count || merge_object(arena, program, file);
}

/* Not LLVM's lists, a registered rule, or a literal, whose copies nobody can tell apart. */
static bool is_shared_with_clients(LLVMValueRef symbol) {
  LLVMLinkage linkage = LLVMGetLinkage(symbol);
  if (LLVMIsDeclaration(symbol) || linkage == LLVMAppendingLinkage ||
      linkage == LLVMAvailableExternallyLinkage)
    return false;
  return !LLVMIsAGlobalVariable(symbol) ||
         !(is_registration(symbol) ||
           (LLVMIsGlobalConstant(symbol) && linkage == LLVMPrivateLinkage));
}

static void share_symbols(Arena *arena, LLVMModuleRef module, LLVMLinkage linkage,
                          LLVMVisibility visibility) {
  EACH_OF (symbol, module_symbols(arena, module)) {
    if (!LLVMIsAGlobalAlias(symbol))
      LLVMSetComdat(symbol, NULL);
    if (!is_shared_with_clients(symbol))
      continue;
    if (!*name_of(symbol))
      rename_value(symbol, "adlir.unnamed");
    LLVMSetLinkage(symbol, linkage);
    LLVMSetVisibility(symbol, visibility);
  }
  bridge_prepare_for_library(module);
}

static bool write_bundle(Arena *arena, LLVMModuleRef program, const char *output,
                         const char *description) {
  if (!drop_unkept(program))
    return false;
  Exports exports = find_exports(arena, program);
  share_symbols(arena, program, LLVMExternalLinkage, LLVMProtectedVisibility);
  const char *text = describe_exports(arena, program, exports);
  EACH (export, exports)
    if (!export.obstacle && !export.kernel)
      add_entry(arena, &export);
  return verify_module(program) && write_module(program, AS_BITCODE, output) &&
         write_file(description, text, strlen(text));
}

bool ad_bundle(const char *const *inputs, int count, const char *output, const char *description) {
  Arena arena = {0};
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef program = LLVMModuleCreateWithNameInContext("bundle", context);
  bool done = true;
  for (int i = 0; done && i < count; i++)
    done = merge_file(&arena, program, inputs[i]);
  done = done && write_bundle(&arena, program, output, description);
  LLVMContextDispose(context);
  arena_free(&arena);
  return done;
}

/* An indirect call may reach any function whose address the first library can have stored. */
static void keep_call_targets(Arena *arena, LLVMModuleRef program) {
  LlvmValues kept = {0}, instructions = all_instructions(arena, program);
  EACH_GLOBAL (global, program)
    if (LLVMGetLinkage(global) != LLVMAppendingLinkage &&
        !LLVMGetPointerAddressSpace(LLVMTypeOf(global)))
      PUSH(arena, kept, global);
  EACH (one, instructions) {
    LLVMValueRef callee = is_call(one) ? LLVMIsAFunction(LLVMGetCalledValue(one)) : NULL;
    int count = callee && is_request_function(callee) ? 0 : LLVMGetNumOperands(one) - !!callee;
    for (int i = 0; i < count; i++)
      if (LLVMIsAFunction(LLVMGetOperand(one, (unsigned)i)) ||
          LLVMIsAConstantExpr(LLVMGetOperand(one, (unsigned)i)))
        PUSH(arena, kept, function_of(one));
  }
  keep(program, kept);
}

static void borrow_definitions(Arena *arena, LLVMModuleRef program) {
  LLVMSetModuleInlineAsm2(program, "", 0);
  drop_global(program, "llvm.global_ctors");
  drop_global(program, "llvm.global_dtors");
  share_symbols(arena, program, LLVMAvailableExternallyLinkage, LLVMDefaultVisibility);
  for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(program); alias;
       alias = LLVMGetNextGlobalAlias(alias))
    LLVMReplaceAllUsesWith(alias, LLVMAliasGetAliasee(alias));
  keep_call_targets(arena, program);
}

static bool extend(Arena *arena, LLVMModuleRef program, LLVMModuleRef client) {
  LlvmValues adapters = {0};
  Exports exports = find_exports(arena, program);
  borrow_definitions(arena, program);
  EACH (export, exports)
    if (!export.obstacle &&
        find_named(client, format(arena, "%s.adapter", name_of(export.function))))
      PUSH(arena, adapters, add_adapter(arena, &export));
  /* Linking the other way would take only those borrowed definitions that the client names. */
  if (!link_modules(program, client))
    return false;
  EACH (adapter, adapters)
    LLVMSetLinkage(adapter, LLVMInternalLinkage);
  return drop_unkept(program) && verify_module(program);
}

bool ad_extend_bundle(const char *bundle, const char *client, const char *output) {
  Arena arena = {0};
  LLVMContextRef context = LLVMContextCreate();
  Source sources[2];
  LLVMModuleRef program =
      read_source(&arena, bundle, &sources[0]) ? read_module(context, sources[0]) : NULL;
  LLVMModuleRef caller =
      program && read_source(&arena, client, &sources[1]) ? read_module(context, sources[1]) : NULL;
  bool done =
      caller && extend(&arena, program, caller) && write_module(program, AS_BITCODE, output);
  LLVMContextDispose(context);
  arena_free(&arena);
  return done;
}
