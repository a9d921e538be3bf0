/* Finds the requests of a module and moves each into a thunk. The function or a marker may reach a
 * request through a variable or a wrapper's parameter, so one that makes no sense as written is
 * read again after its function has been cleaned up, then inlined into its callers. */
#include "import/internal.h"
#include "support/system.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>
#include <unistd.h>

enum { WRAPPER_DEPTH = 4 };

bool is_request_function(LLVMValueRef function) {
  return LLVMIsDeclaration(function) && strstr(name_of(function), "__enzyme_");
}

static LlvmValues find_requests(Arena *arena, LLVMModuleRef module) {
  LlvmValues requests = {0};
  LlvmValues instructions = all_instructions(arena, module);
  EACH (one, instructions)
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
    if (!access(path, F_OK))
      LLVMReplaceMDNodeOperandWith(LLVMMetadataAsValue(context, file), 0,
                                   LLVMMDStringInContext2(context, path, strlen(path)));
  }
}

static void promote_variables(LLVMValueRef function) {
  bool unoptimized = find_attribute(function, LLVMAttributeFunctionIndex, "optnone");
  remove_attribute(function, "optnone");
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMConsumeError(LLVMRunPassesOnFunction(function, "sroa,instsimplify,sroa", NULL, options));
  LLVMDisposePassBuilderOptions(options);
  if (unoptimized)
    add_attribute(function, "optnone", 0);
}

/* The wrapper itself is left to callers that have no IR, who can only be told at run time. */
static void inline_wrapper(Arena *arena, LLVMValueRef wrapper) {
  LlvmValues calls = direct_calls(arena, wrapper);
  bool inlined = calls.count;
  EACH (call, calls)
    inlined &= function_of(call) != wrapper && bridge_inline_call(call);
  if (!inlined || LLVMGetFirstUse(wrapper))
    return;
  LlvmValues requests = find_requests(arena, LLVMGetGlobalParent(wrapper));
  EACH (request, requests)
    if (function_of(request) == wrapper) {
      LLVMValueRef call = LLVMIsAInvokeInst(request) ? bridge_invoke_to_call(request) : request;
      insert_failure(call, format(arena, "%s: error: the function to differentiate is not known",
                                  place_of(arena, call)));
      replace_instruction(call, LLVMGetPoison(LLVMTypeOf(call)));
    }
}

static bool depends_on_caller(Arena *arena, LLVMValueRef call) {
  if (!parse_request(arena, call).error)
    return false;
  LlvmValues arguments = call_arguments(arena, call);
  EACH (argument, arguments)
    if (LLVMIsAArgument(argument))
      return true;
  return false;
}

static const char *outline(Arena *arena, LLVMValueRef call) {
  Request request = parse_request(arena, call);
  return request.error ? request.error : build_thunk(arena, &request);
}

static void clarify_requests(Arena *arena, LLVMModuleRef module) {
  Map unclear = {0}, wrappers = {0};
  LlvmValues requests = find_requests(arena, module);
  EACH (call, requests)
    if (outline(arena, call))
      map_add(arena, &unclear, function_of(call));
  EACH (entry, unclear.entries)
    promote_variables(entry.value);
  requests = find_requests(arena, module);
  EACH (call, requests)
    if (depends_on_caller(arena, call))
      map_add(arena, &wrappers, function_of(call));
  EACH (entry, wrappers.entries)
    inline_wrapper(arena, entry.value);
}

static void define_markers(LLVMModuleRef module) {
  EACH_GLOBAL (global, module) {
    LLVMTypeRef type = LLVMGlobalGetValueType(global);
    if (LLVMIsDeclaration(global) && LLVMGetFirstUse(global) &&
        starts_with(name_of(global), "enzyme_") && LLVMGetTypeKind(type) == LLVMIntegerTypeKind) {
      LLVMSetInitializer(global, LLVMConstNull(type));
      LLVMSetLinkage(global, LLVMWeakAnyLinkage);
    }
  }
}

/* Ignoring a registered rule would give another derivative than the one that the user meant. */
static bool check_registrations(Arena *arena, LLVMModuleRef module) {
  EACH_GLOBAL (global, module)
    if (strstr(name_of(global), "__enzyme_"))
      return complain("'%s' is not supported", source_name(arena, name_of(global)));
  return true;
}

bool outline_requests(Arena *arena, LLVMModuleRef module) {
  complete_file_names(arena, module);
  for (int depth = 0; depth < WRAPPER_DEPTH && has_requests(module); depth++)
    clarify_requests(arena, module);
  bool ok = check_registrations(arena, module);
  LlvmValues requests = find_requests(arena, module);
  EACH (call, requests) {
    const char *error = outline(arena, call);
    if (error)
      ok = report_at(call, "%s [ad-bad-request]", error);
  }
  if (ok && has_requests(module))
    ok = complain("a request must be called by its name, not through a pointer [ad-bad-request]");
  define_markers(module);
  return ok;
}
