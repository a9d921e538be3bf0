// Finding a pointer's debug type, and its tags.
#include "bridge/bridge.h"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/GlobalVariable.h>

LLVMMetadataRef bridge_declared_type(LLVMValueRef symbol) {
  if (const auto *function = llvm::dyn_cast<llvm::Function>(llvm::unwrap(symbol))) {
    const llvm::DISubprogram *subprogram = function->getSubprogram();
    const bool typed =
        subprogram && subprogram->getType() && subprogram->getType()->getTypeArray().size();
    return typed ? llvm::wrap(subprogram->getType()->getTypeArray()[0]) : nullptr;
  }
  llvm::SmallVector<llvm::DIGlobalVariableExpression *> all;
  llvm::unwrap<llvm::GlobalVariable>(symbol)->getDebugInfo(all);
  return all.empty() ? nullptr : llvm::wrap(all[0]->getVariable()->getType());
}

LLVMMetadataRef bridge_variable_type(LLVMMetadataRef variable) {
  return llvm::wrap(llvm::unwrap<llvm::DIVariable>(variable)->getType());
}

LLVMMetadataRef bridge_pointee_type(LLVMMetadataRef pointer) {
  return pointer ? llvm::wrap(llvm::unwrap<llvm::DIDerivedType>(pointer)->getBaseType()) : nullptr;
}

LLVMMetadataRef bridge_pointer_at(LLVMMetadataRef type, int64_t offset) {
  if (const auto *derived = llvm::dyn_cast_or_null<llvm::DIDerivedType>(llvm::unwrap(type))) {
    if (derived->getTag() == llvm::dwarf::DW_TAG_pointer_type)
      return offset ? nullptr : type;
    return bridge_pointer_at(llvm::wrap(derived->getBaseType()),
                             offset - static_cast<int64_t>(derived->getOffsetInBits() / 8));
  }
  const auto *whole = llvm::dyn_cast_or_null<llvm::DICompositeType>(llvm::unwrap(type));
  if (!whole || offset < 0)
    return nullptr;
  if (whole->getTag() == llvm::dwarf::DW_TAG_array_type)
    return bridge_pointer_at(llvm::wrap(whole->getBaseType()), offset);
  for (llvm::DINode *member : whole->getElements())
    if (LLVMMetadataRef found = bridge_pointer_at(llvm::wrap(member), offset))
      return found;
  return nullptr;
}

bool bridge_has_type_tag(LLVMMetadataRef pointer, const char *tag) {
  const llvm::DINodeArray tags = llvm::unwrap<llvm::DIDerivedType>(pointer)->getAnnotations();
  for (unsigned i = 0; tags && i < tags->getNumOperands(); i++) {
    const auto *pair = llvm::cast<llvm::MDNode>(tags->getOperand(i));
    if (pair->getOperand(1).equalsStr(tag))
      return true;
  }
  return false;
}
