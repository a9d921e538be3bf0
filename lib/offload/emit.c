/* Completes device code. libdevice comes in only now: before differentiation, `exp` would have
 * arrived as arithmetic on bits. */
#include "emit/emit.h"
#include "bridge/debug.h"
#include "support/packages.h"
#include "support/system.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

static const char *first_needed(LLVMModuleRef module, const char *prefix) {
  EACH_FUNCTION (function, module)
    if (LLVMIsDeclaration(function) && LLVMGetFirstUse(function) &&
        starts_with(name_of(function), prefix))
      return name_of(function);
  return NULL;
}

/* Takes only the functions that are used, and makes them private. */
static bool link_used(Arena *arena, LLVMModuleRef module, const char *path) {
  LLVMModuleRef library = read_trusted_module(LLVMGetModuleContext(module), path);
  if (!library)
    return false;
  Strings offered = {0};
  EACH_FUNCTION (function, library) {
    /* LLVM would not inline across these. */
    EACH_OF (note, LIST(Strings, const char *, "target-cpu", "target-features", "no-builtins"))
      remove_note(function, note);
    if (LLVMIsDeclaration(function) || has_local_linkage(function))
      continue;
    LLVMSetLinkage(function, LLVMLinkOnceODRLinkage);
    PUSH(arena, offered, format(arena, "%s", name_of(function)));
  }
  if (!link_library(module, library))
    return false;
  EACH (name, offered) {
    LLVMValueRef function = LLVMGetNamedFunction(module, name);
    if (function && LLVMGetLinkage(function) == LLVMLinkOnceODRLinkage)
      LLVMSetLinkage(function, LLVMInternalLinkage);
  }
  return true;
}

static void define_tape_size(LLVMModuleRef module, size_t bytes) {
  enum { DEFAULT_BYTES = 512 };
  LLVMValueRef size = LLVMGetNamedGlobal(module, "__adlir_tape_bytes");
  if (!size)
    return;
  LLVMSetInitializer(
      size, LLVMConstInt(LLVMGlobalGetValueType(size), bytes ? bytes : DEFAULT_BYTES, false));
  LLVMSetLinkage(size, LLVMInternalLinkage);
  LLVMSetGlobalConstant(size, true);
}

/* Lanes can find those with the same address only from sm_70 on. */
static void add_lane_by_lane(Arena *arena, LLVMModuleRef module) {
  static const char *const reals[] = {"float", "double"};
  for (int i = 0; i < COUNT_OF(reals); i++) {
    LLVMValueRef uniform =
        LLVMGetNamedFunction(module, format(arena, "__adlir_add_uniform_%s", reals[i]));
    if (!uniform)
      continue;
    const char *name = format(arena, "__adlir_add_%s", reals[i]);
    LLVMReplaceAllUsesWith(uniform, LLVMGetOrInsertFunction(module, name, strlen(name),
                                                            LLVMGlobalGetValueType(uniform)));
  }
}

bool finish_device_code(Arena *arena, LLVMModuleRef module, const char *libdevice,
                        size_t tape_bytes) {
  if (!bridge_uses_debug_directives(module))
    LLVMStripModuleDebugInfo(module);
  const char *arch = device_arch(arena, module);
  if (arch && arch_number(arch) < 70)
    add_lane_by_lane(arena, module);
  if (!link_used(arena, module, installed_path(arena, "lib/adlir/runtime-device.bc")))
    return false;
  define_tape_size(module, tape_bytes);
  const char *needed = first_needed(module, "__nv_");
  libdevice = libdevice ? libdevice : find_cuda_file(arena, LIBDEVICE);
  if (needed && !libdevice)
    return complain("'%s' needs CUDA's libdevice, which is missing: " CUDA_ADVICE, needed);
  if (needed && !link_used(arena, module, libdevice))
    return false;

  LLVMTargetMachineRef machine = create_machine(module);
  if (!machine)
    return false;
  bool done = verify_module(module) && run_llvm_passes(module, "default<O3>", machine);
  LLVMDisposeTargetMachine(machine);
  needed = done ? first_needed(module, "__nv_") : NULL;
  return needed ? complain("libdevice has no function '%s'", needed) : done;
}
