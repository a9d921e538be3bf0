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

LLVMValueRef bridge_clone_with_list(LLVMValueRef function) {
  auto *model = llvm::unwrap<llvm::Function>(function);
  llvm::SmallVector<llvm::Type *> types(model->getFunctionType()->params());
  types.push_back(llvm::PointerType::get(model->getContext(), 0));
  auto *copy =
      llvm::Function::Create(llvm::FunctionType::get(model->getReturnType(), types, false),
                             model->getLinkage(), model->getName() + ".listed", model->getParent());
  llvm::ValueToValueMapTy values;
  for (const llvm::Argument &parameter : model->args())
    values[&parameter] = copy->getArg(parameter.getArgNo());
  llvm::SmallVector<llvm::ReturnInst *> returns;
  llvm::CloneFunctionInto(copy, model, values, llvm::CloneFunctionChangeType::LocalChangesOnly,
                          returns);
  copy->setLinkage(llvm::GlobalValue::InternalLinkage);
  return llvm::wrap(copy);
}

void bridge_take_attributes(LLVMValueRef copy, LLVMValueRef model) {
  if (auto *call = llvm::dyn_cast<llvm::CallBase>(llvm::unwrap(copy)))
    call->setAttributes(llvm::unwrap<llvm::CallBase>(model)->getAttributes());
  else
    llvm::unwrap<llvm::Function>(copy)->setAttributes(
        llvm::unwrap<llvm::Function>(model)->getAttributes());
}
