/* Finds the requests of a module and moves each into a thunk. The function or a marker may reach a
 * request through a variable or a wrapper's parameter, so one that makes no sense as written is
 * read again after its function has been cleaned up, then inlined into its callers. */
#include "import/requests/drivers.h"
#include "ir/languages.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>
#include <unistd.h>

bool is_request_function(LLVMValueRef function) {
  return LLVMIsDeclaration(function) &&
         (strstr(name_of(function), "__enzyme_") || same_text(name_of(function), "__adlir_launch"));
}

static LlvmValues find_requests(Arena *arena, LLVMModuleRef module) {
  LlvmValues requests = {0};
  EACH_OF (one, all_instructions(arena, module))
    if (is_call(one) && LLVMIsAFunction(LLVMGetCalledValue(one)) &&
        is_request_function(LLVMGetCalledValue(one)))
      PUSH(arena, requests, one);
  return requests;
}

bool has_requests(LLVMModuleRef module) {
  EACH_FUNCTION (function, module)
    if (is_request_function(function) && LLVMGetFirstUse(function))
      return true;
  return false;
}

/* Positions keep a file's name but not its folder, so the name has to be enough to open it. */
static void complete_file_names(Arena *arena, LLVMModuleRef module) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  EACH_FUNCTION (function, module) {
    LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
    LLVMMetadataRef file = subprogram ? LLVMDIScopeGetFile(subprogram) : NULL;
    unsigned name_length = 0, folder_length = 0;
    const char *name = file ? LLVMDIFileGetFilename(file, &name_length) : NULL;
    if (!name_length || *name == '/' || !access(arena_string(arena, name, name_length), F_OK))
      continue;
    const char *folder = LLVMDIFileGetDirectory(file, &folder_length);
    const char *path = format(arena, "%.*s/%.*s", (int)folder_length, folder_length ? folder : "",
                              (int)name_length, name);
    if (!access(path, F_OK) || is_library_file(path))
      LLVMReplaceMDNodeOperandWith(LLVMMetadataAsValue(context, file), 0,
                                   LLVMMDStringInContext2(context, path, strlen(path)));
  }
}

void clean_up_function(LLVMValueRef function, const char *passes) {
  bool unoptimized = find_attribute(function, LLVMAttributeFunctionIndex, "optnone");
  remove_attribute(function, "optnone");
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMConsumeError(LLVMRunPassesOnFunction(function, passes, NULL, options));
  LLVMDisposePassBuilderOptions(options);
  if (unoptimized)
    add_attribute(function, "optnone", 0);
}

void drop_call(LLVMValueRef call) {
  call = LLVMIsAInvokeInst(call) ? bridge_invoke_to_call(call) : call;
  replace_instruction(call, LLVMGetPoison(LLVMTypeOf(call)));
}

void leave_unbound(Arena *arena, LLVMValueRef request) {
  insert_failure(request, format(arena, "%s: error: the function to differentiate is not known",
                                 place_of(arena, request)));
  drop_call(request);
}

/* The wrapper itself is left to callers that have no IR, who can only be told at run time. */
void inline_wrapper(Arena *arena, LLVMValueRef wrapper) {
  LlvmValues calls = direct_calls(arena, wrapper);
  bool inlined = calls.count;
  EACH (call, calls)
    inlined &= function_of(call) != wrapper && bridge_inline_call(call);
  if (!inlined || LLVMGetFirstUse(wrapper))
    return;
  EACH_OF (request, find_requests(arena, LLVMGetGlobalParent(wrapper)))
    if (function_of(request) == wrapper)
      leave_unbound(arena, request);
}

static bool depends_on_caller(Arena *arena, LLVMValueRef call) {
  if (!parse_request(arena, call).error)
    return false;
  EACH_OF (argument, call_arguments(arena, call))
    if (LLVMIsAArgument(argument))
      return true;
  return false;
}

static const char *outline(Arena *arena, LLVMValueRef call) {
  Request request = parse_request(arena, call);
  if (!request.error)
    tell_extents(arena, call);
  return request.error ? request.error : build_thunk(arena, &request);
}

static void clarify_requests(Arena *arena, LLVMModuleRef module) {
  Map unclear = {0}, wrappers = {0};
  LlvmValues requests = find_requests(arena, module);
  EACH (call, requests)
    if (outline(arena, call))
      map_add(arena, &unclear, function_of(call));
  EACH (entry, unclear.entries)
    clean_up_function(entry.value, "sroa,instsimplify,sroa");
  requests = find_requests(arena, module);
  EACH (call, requests)
    if (depends_on_caller(arena, call))
      map_add(arena, &wrappers, function_of(call));
  EACH (entry, wrappers.entries)
    inline_wrapper(arena, entry.value);
}

static void define_markers(Arena *arena, LLVMModuleRef module) {
  EACH_GLOBAL (global, module)
    if (LLVMIsDeclaration(global) && LLVMGetFirstUse(global) && marker_name(arena, global)) {
      LLVMSetInitializer(global, LLVMConstNull(LLVMGlobalGetValueType(global)));
      LLVMSetLinkage(global, LLVMWeakAnyLinkage);
    }
}

bool outline_requests(Arena *arena, LLVMModuleRef module) {
  complete_file_names(arena, module);
  bool ok = read_function_annotations(arena, module);
  ok &= read_registrations(arena, module);
  ok &= define_ignore_functions(arena, module);
  ok &= define_helpers(arena, module);
  ok &= bind_calls(arena, module);
  ok &= bind_library_drivers(arena, module);
  erase_drivers(arena, module);
  for (int depth = 0; depth < WRAPPER_DEPTH && has_requests(module); depth++)
    clarify_requests(arena, module);
  EACH_OF (call, find_requests(arena, module)) {
    const char *error = outline(arena, call);
    if (error) {
      ok = report_at(call, "%s [ad-bad-request]", error);
      drop_call(call);
    }
  }
  if (ok && has_requests(module))
    ok = complain("a request must be called by its name, not through a pointer [ad-bad-request]");
  define_markers(arena, module);
  return ok;
}
