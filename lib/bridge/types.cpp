#include "bridge/types.h"

#include <cstring>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

BridgeType bridge_debug_type(LLVMMetadataRef type) {
  const auto *node = llvm::unwrap<llvm::DIType>(type);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are string literals.
  BridgeType facts{llvm::dwarf::TagString(node->getTag()).data(), nullptr, nullptr, 0};
  if (const auto *basic = llvm::dyn_cast<llvm::DIBasicType>(node))
    facts.encoding = llvm::dwarf::AttributeEncodingString(basic->getEncoding()).data();
  if (const auto *derived = llvm::dyn_cast<llvm::DIDerivedType>(node))
    facts.base = llvm::wrap(derived->getBaseType());
  if (const auto *function = llvm::dyn_cast<llvm::DISubroutineType>(node))
    facts.parts = function->getTypeArray().size();
  if (const auto *whole = llvm::dyn_cast<llvm::DICompositeType>(node)) {
    facts.base = llvm::wrap(whole->getBaseType());
    facts.parts = whole->getElements().size();
  }
  return facts;
}

LLVMMetadataRef bridge_debug_part(LLVMMetadataRef type, unsigned at) {
  if (const auto *function = llvm::dyn_cast<llvm::DISubroutineType>(llvm::unwrap(type)))
    return llvm::wrap(function->getTypeArray()[at]);
  return llvm::wrap(llvm::dyn_cast_or_null<llvm::DIType>(
      llvm::unwrap<llvm::DICompositeType>(type)->getElements()[at]));
}

int64_t bridge_debug_extent(LLVMMetadataRef array, unsigned axis) {
  const auto *range = llvm::dyn_cast_or_null<llvm::DISubrange>(
      llvm::unwrap<llvm::DICompositeType>(array)->getElements()[axis]);
  const auto *count =
      range ? llvm::dyn_cast_if_present<llvm::ConstantInt *>(range->getCount()) : nullptr;
  return count ? count->getSExtValue() : -1;
}

char *bridge_qualified_name(LLVMMetadataRef scope) {
  const auto *node = llvm::unwrap<llvm::DIScope>(scope);
  std::string name = node->getName().str();
  while (!name.empty() && (node = node->getScope()))
    if (!node->getName().empty())
      name.insert(0, node->getName().str() + "::");
  return strdup(name.c_str());
}

LLVMMetadataRef bridge_subprogram_type(LLVMMetadataRef subprogram) {
  return llvm::wrap(llvm::unwrap<llvm::DISubprogram>(subprogram)->getType());
}

bool bridge_is_in_main_file(LLVMMetadataRef subprogram) {
  const auto *node = llvm::unwrap<llvm::DISubprogram>(subprogram);
  const auto name = [](llvm::StringRef path) { return path.substr(path.rfind('/') + 1); };
  return node->getUnit() && !node->isArtificial() &&
         name(node->getFilename()) == name(node->getUnit()->getFilename());
}

void bridge_prepare_for_library(LLVMModuleRef module) {
  llvm::Module &whole = *llvm::unwrap(module);
  for (llvm::GlobalValue &symbol : whole.global_values())
    symbol.setDSOLocal(symbol.isImplicitDSOLocal());
  whole.setModuleFlag(llvm::Module::Max, "PIE Level", llvm::PIELevel::Default);
  whole.setModuleFlag(llvm::Module::Min, "PIC Level", llvm::PICLevel::BigPIC);
}
