#include "driver/debugging.h"

#include "emit/emit.h"
#include "support/packages.h"
#include "support/system.h"

#include <stdlib.h>
#include <sys/stat.h>

static bool is_same_file(const char *a, const char *b) {
  struct stat first, second;
  return same_text(a, b) || (!stat(a, &first) && !stat(b, &second) &&
                             first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

bool ask_for_listing(Arena *arena, PipelineOptions *options, const char *path, Strings arguments) {
  if (!path)
    return true;
  bool debugs = false;
  EACH (argument, arguments) {
    debugs = starts_with(argument, "-g") ? !same_text(argument, "-g0") : debugs;
    if (is_same_file(argument, path))
      return complain("the listing would overwrite '%s'", argument);
  }
  if (!debugs)
    return complain("--ad-listing needs -g");
  return (options->debug.listing = new_listing(arena, path));
}

static bool optimizes(Strings flags) {
  bool any = false;
  EACH (flag, flags)
    any |= starts_with(flag, "-O") && !same_text(flag, "-O0");
  return any;
}

static DebugLevel level_for(DebugOptions options, Strings flags, bool on_device) {
  bool full = contains(flags, "-g") || options.listing;
  if (!full || on_device)
    return full || contains(flags, "-gline-tables-only") ? DEBUG_LINES : DEBUG_NONE;
  return options.listing ? DEBUG_VALUES : options.optimized ? DEBUG_ARRAYS : DEBUG_STEPS;
}

PipelineOptions with_debug_level(Arena *arena, PipelineOptions options, Strings flags,
                                 bool on_device) {
  options.debug.optimized = on_device || optimizes(flags);
  options.debug.level = level_for(options.debug, flags, on_device);
  options.disabled.capacity = 0;
  /* A user who steps expects each sweep whole, and the reverse one after the forward one. */
  if (options.debug.level == DEBUG_STEPS)
    APPEND(arena, options.disabled,
           LIST(Strings, const char *, "ad-fuse", "ad-interleave-sums", "ad-skip-zeros"));
  return options;
}

void fit_debug_level(DebugOptions *options, LLVMModuleRef program) {
  if (program && !options->listing && !LLVMGetNamedMetadataNumOperands(program, "llvm.dbg.cu"))
    options->level = DEBUG_NONE;
}

LLVMModuleRef export_described(MlirModule module, LLVMContextRef context, const Origins *origins,
                               DebugOptions options) {
  if (!options.level)
    return export_module(module, context);
  Arena arena = {0};
  Sites sites = number_sites(&arena, module, origins);
  LLVMModuleRef exported = export_module(module, context);
  if (exported)
    describe_module(exported, sites, origins, options);
  arena_free(&arena);
  return exported;
}

bool verify_debug_info(Arena *arena, const char *object, DebugOptions options) {
  const char *words[] = {llvm_program(arena, "llvm-dwarfdump"), "--verify", "--quiet", object};
  return !options.level || !getenv("ADLIR_VERIFY") ||
         !run_command(arena, (Strings){words, COUNT_OF(words), 0}, NULL, NULL) ||
         complain("internal error: llvm-dwarfdump rejects the derivatives' debug info");
}
