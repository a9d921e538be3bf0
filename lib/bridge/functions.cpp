// Cloning functions, and searching debug info and targets.
#include "bridge/bridge.h"

#include <llvm-c/Target.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Transforms/Utils/Cloning.h>

LLVMValueRef bridge_clone_function(LLVMValueRef function) {
  llvm::ValueToValueMapTy values;
  return llvm::wrap(llvm::CloneFunction(llvm::unwrap<llvm::Function>(function), values));
}

void bridge_each_debug_member(LLVMModuleRef module, void (*visit)(void *, BridgeMember),
                              void *data) {
  llvm::DebugInfoFinder finder;
  finder.processModule(*llvm::unwrap(module));
  for (const llvm::DIType *type : finder.types())
    if (type->getTag() == llvm::dwarf::DW_TAG_member && type->getScope())
      visit(data, {type->getScope()->getName().str().c_str(), type->getName().str().c_str(),
                   type->getFilename().str().c_str(), type->getLine(),
                   static_cast<int64_t>(type->getOffsetInBits() / 8)});
}

void bridge_copy_attributes(LLVMValueRef function, LLVMValueRef call) {
  const auto *callee = llvm::unwrap<llvm::Function>(function);
  auto *site = llvm::unwrap<llvm::CallBase>(call);
  site->setAttributes(callee->getAttributes().removeFnAttributes(callee->getContext()));
  site->setCallingConv(callee->getCallingConv());
}

bool bridge_is_gpu(const char *name) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTargetMC();
  const llvm::Triple triple("nvptx64-nvidia-cuda");
  std::string error;
  const std::unique_ptr<llvm::MCSubtargetInfo> any(
      llvm::TargetRegistry::lookupTarget(triple, error)->createMCSubtargetInfo(triple, "", ""));
  return any->isCPUStringValid(name);
}
