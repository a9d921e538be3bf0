#include "bridge/reading.h"

#include <cstring>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

char *bridge_bitcode_producer(const char *data, size_t size) {
  const llvm::MemoryBufferRef buffer({data, size}, "");
  return strdup(
      llvm::expectedToOptional(llvm::getBitcodeProducerString(buffer)).value_or("").c_str());
}

void bridge_keep_debug_info_unchecked(void) {
  const llvm::StringRef name = "disable-auto-upgrade-debug-info";
  if (llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(name))
    option->addOccurrence(0, name, "true");
}

char *bridge_verify(LLVMModuleRef module) {
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  bool broken_debug_info = false;
  if (llvm::verifyModule(*llvm::unwrap(module), &stream, &broken_debug_info))
    return strdup(faults.c_str());
  if (broken_debug_info)
    llvm::StripDebugInfo(*llvm::unwrap(module));
  return nullptr;
}

bool bridge_knows_target(const char *triple, const char *processor) {
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargetMCs();
  std::string error;
  const llvm::Target *target = llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), error);
  const std::unique_ptr<llvm::MCSubtargetInfo> info(
      target ? target->createMCSubtargetInfo(llvm::Triple(triple), "", "") : nullptr);
  return info && (!*processor || info->isCPUStringValid(processor));
}
