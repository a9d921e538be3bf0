#include "emit/emit.h"

#include "ir/ir.h"
#include "support/system.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Target.h>
#include <mlir-c/Target/LLVMIR.h>
#include <stdlib.h>
#include <string.h>

long arch_number(const char *arch) { return strtol(arch + strcspn(arch, "0123456789"), NULL, 10); }

/* The PTX version that clang chose for the installed toolkit, else the least that has both a stack
 * and the architecture. */
static const char *ptx_feature(Arena *arena, LLVMModuleRef module, const char *arch) {
  enum { OLDEST_USABLE = 70, FIRST_NEWER_ARCH = 87 };
  const char *features = module_note(arena, module, "target-features");
  const char *version = features ? strstr(features, "+ptx") : NULL;
  long number = version ? strtol(version + strlen("+ptx"), NULL, 10) : 0;
  if (number >= OLDEST_USABLE)
    return format(arena, "+ptx%ld", number);
  return arch_number(arch) < FIRST_NEWER_ARCH ? "+ptx73" : "";
}

LLVMTargetMachineRef create_machine(LLVMModuleRef module) {
  LLVMInitializeAllTargetInfos();
  LLVMInitializeAllTargets();
  LLVMInitializeAllTargetMCs();
  LLVMInitializeAllAsmPrinters();
  Arena arena = {0};
  char *host = LLVMGetDefaultTargetTriple(), *message = NULL;
  const char *triple = *LLVMGetTarget(module) ? LLVMGetTarget(module) : host;
  const char *arch = device_arch(&arena, module);
  LLVMTargetRef target;
  LLVMTargetMachineRef machine = NULL;
  if (LLVMGetTargetFromTriple(triple, &target, &message))
    complain("%s", message);
  else if (LLVMPointerSize(LLVMGetModuleDataLayout(module)) != 8 ||
           LLVMByteOrder(LLVMGetModuleDataLayout(module)) != LLVMLittleEndian)
    complain("cannot differentiate for '%s', which is not 64-bit and little-endian", triple);
  else
    machine = LLVMCreateTargetMachine(
        target, triple, arch ? arch : "", arch ? ptx_feature(&arena, module, arch) : "",
        LLVMCodeGenLevelAggressive, LLVMRelocDefault, LLVMCodeModelDefault);
  LLVMDisposeMessage(message);
  LLVMDisposeMessage(host);
  arena_free(&arena);
  return machine;
}

bool verify_module(LLVMModuleRef module) {
  char *message = NULL;
  bool valid = !LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
  if (!valid)
    complain("internal error: the generated code is not valid: %s", message);
  LLVMDisposeMessage(message);
  return valid;
}

bool retarget_to_device(LLVMModuleRef module) {
  LLVMSetTarget(module, "nvptx64-nvidia-cuda");
  return adopt_data_layout(module);
}

bool adopt_data_layout(LLVMModuleRef module) {
  LLVMTargetMachineRef machine = create_machine(module);
  if (!machine)
    return false;
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
  LLVMSetModuleDataLayout(module, layout);
  LLVMDisposeTargetData(layout);
  LLVMDisposeTargetMachine(machine);
  return true;
}

const char *target_chip(const Ir *ir, Op kernels) {
  Attr targets = attr_of(kernels, "targets");
  const char *chip = targets.ptr ? strstr(print_attr(ir, targets), "chip = \"") : NULL;
  chip = chip ? chip + strlen("chip = \"") : NULL;
  return chip ? arena_string(ir->arena, chip, strcspn(chip, "\"")) : NULL;
}

static void set_device_target(Ir *ir, Op kernels, LLVMModuleRef module) {
  const char *chip = target_chip(ir, kernels);
  EACH_FUNCTION (function, module)
    if (chip && !LLVMIsDeclaration(function))
      set_note(function, "target-cpu", chip);
  retarget_to_device(module);
}

/* The scf dialect has no way to say this. */
static void close_tapes_on_unwind(Arena *arena, LLVMModuleRef module) {
  LLVMValueRef close = LLVMGetNamedFunction(module, "__adlir_tape_close");
  EACH_OF (call, close ? direct_calls(arena, close) : (LlvmValues){0})
    if (!LLVMHasPersonalityFn(function_of(call)))
      bridge_repeat_on_unwind(call);
}

LLVMModuleRef export_module(MlirModule module, LLVMContextRef context) {
  Arena arena = {0};
  Ir ir = ir_open(&arena, mlirModuleGetOperation(module));
  Op exported = ir.module;
  EACH_OP (op, mlirModuleGetBody(module))
    if (kind_of(&ir, op) == OP_GPU_MODULE)
      exported = op;
  LLVMModuleRef translated = mlirTranslateModuleToLLVMIR(exported, context);
  if (translated && !SAME(exported, ir.module))
    set_device_target(&ir, exported, translated);
  else if (translated)
    close_tapes_on_unwind(&arena, translated);
  ir_close(&ir);
  arena_free(&arena);
  return translated;
}

static LLVMMemoryBufferRef assemble(LLVMModuleRef module) {
  LLVMTargetMachineRef machine = create_machine(module);
  if (!machine)
    return NULL;
  LLVMMemoryBufferRef buffer = NULL;
  char *message = NULL;
  LLVMSetTargetMachineAsmVerbosity(machine, true);
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMAssemblyFile, &message, &buffer))
    complain("%s", message);
  LLVMDisposeMessage(message);
  LLVMDisposeTargetMachine(machine);
  return buffer;
}

const char *assembly_of(Arena *arena, LLVMModuleRef module) {
  LLVMMemoryBufferRef buffer = assemble(module);
  const char *text =
      buffer ? arena_string(arena, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)) : NULL;
  LLVMDisposeMemoryBuffer(buffer);
  return text;
}

bool write_module(LLVMModuleRef module, OutputFormat format, const char *path) {
  if (format == AS_TEXT) {
    char *text = LLVMPrintModuleToString(module);
    bool written = write_file(path, text, strlen(text));
    LLVMDisposeMessage(text);
    return written;
  }
  LLVMMemoryBufferRef buffer =
      format == AS_BITCODE ? LLVMWriteBitcodeToMemoryBuffer(module) : assemble(module);
  bool written = buffer && write_file(path, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
  return written;
}
