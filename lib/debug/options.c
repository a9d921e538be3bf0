#include "bridge/debug.h"
#include "debug/debug_info.h"
#include "support/system.h"

#include <errno.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

Listing *new_listing(Arena *arena, const char *path) {
  if (!*path || same_text(path, "-")) {
    complain("--ad-listing needs the name of a file, which the debugger will read");
    return NULL;
  }
  const char *name = basename(path);
  char *folder = realpath(format(arena, "%.*s.", (int)(name - path), path), NULL);
  if (!folder) {
    complain("cannot write '%s': %s", path, strerror(errno));
    return NULL;
  }
  Listing *listing = NEW(arena, Listing);
  listing->path = format(arena, "%s/%s", folder[1] ? folder : "", name);
  free(folder);
  return listing;
}

void mark_for_debugging(MlirModule module, DebugOptions options) {
  Op top = mlirModuleGetOperation(module);
  MlirContext context = mlirModuleGetContext(module);
  if (options.level)
    set_attr(top, MARK_DEBUG, mlirIntegerAttrGet(mlirIntegerTypeGet(context, 64), options.level));
  if (options.trap)
    set_mark(top, MARK_TRAP);
  if (!options.listing)
    return;
  set_attr(top, MARK_LISTING, mlirStringAttrGet(context, text_ref(options.listing->path)));
  if (options.listing->begun)
    set_mark(top, MARK_LISTING_GOES_ON);
  options.listing->begun = true;
}

/* Without this flag, LLVM's readers drop a module's debug info. */
static void declare_debug_version(LLVMModuleRef module) {
  static const char key[] = "Debug Info Version";
  LLVMValueRef version = LLVMConstInt(LLVMInt32TypeInContext(LLVMGetModuleContext(module)),
                                      LLVMDebugMetadataVersion(), false);
  if (!LLVMGetModuleFlag(module, key, strlen(key)) &&
      LLVMGetNamedMetadataNumOperands(module, "llvm.dbg.cu"))
    LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorWarning, key, strlen(key),
                      LLVMValueAsMetadata(version));
}

/* ptxas optimises only code whose debug info is no more than `.loc` directives. */
void trim_debug_info(LLVMModuleRef module, DebugLevel level) {
  if (!level) {
    LLVMStripModuleDebugInfo(module);
    return;
  }
  if (level == DEBUG_LINES || is_device_module(module))
    run_llvm_passes(module, "strip-nonlinetable-debuginfo", NULL);
  if (is_device_module(module))
    bridge_use_debug_directives(module);
  declare_debug_version(module);
}
