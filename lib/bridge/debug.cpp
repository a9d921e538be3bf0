#include "bridge/debug.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Utils.h>
#include <mlir/Dialect/LLVMIR/LLVMAttrs.h>
#include <mlir/Dialect/LLVMIR/LLVMTypes.h>
#include <mlir/IR/AsmState.h>

using llvm::dyn_cast;
using llvm::dyn_cast_or_null;

LLVMModuleRef bridge_clone_sharing_debug_info(LLVMModuleRef module) {
  llvm::DebugInfoFinder finder;
  finder.processModule(*llvm::unwrap(module));
  llvm::ValueToValueMapTy map;
  const auto share = [&](auto nodes) {
    for (llvm::MDNode *node : nodes)
      map.MD()[node].reset(node);
  };
  share(finder.compile_units());
  share(finder.subprograms());
  share(finder.global_variables());
  share(finder.types());
  share(finder.scopes());
  return llvm::wrap(llvm::CloneModule(*llvm::unwrap(module), map).release());
}

namespace {

llvm::Value *plain_value(const llvm::DbgVariableRecord &record) {
  for (const auto &step : record.getExpression()->expr_ops())
    if (step.getOp() != llvm::dwarf::DW_OP_LLVM_fragment)
      return nullptr;
  return record.hasArgList() || record.isKillLocation() ? nullptr : record.getVariableLocationOp(0);
}

bool is_usable(const llvm::Value *value, const llvm::Instruction &place,
               const llvm::DominatorTree &tree, const llvm::LoopInfo &loops) {
  const auto *made = dyn_cast_or_null<llvm::Instruction>(value);
  if (!made)
    return value != nullptr;
  const llvm::Loop *loop = loops.getLoopFor(made->getParent());
  return tree.dominates(made, &place) && (!loop || loop->contains(&place));
}

const llvm::DIType *underlying(LLVMMetadataRef type) {
  const auto *node = dyn_cast_or_null<llvm::DIType>(llvm::unwrap(type));
  while (llvm::isa_and_nonnull<llvm::DIDerivedType>(node) && !node->getSizeInBits())
    node = llvm::cast<llvm::DIDerivedType>(node)->getBaseType();
  return node;
}

const char *terminated(llvm::StringRef name) { return name.empty() ? "" : name.begin(); }

} // namespace

void bridge_each_debug_record(LLVMValueRef function, void (*visit)(void *, BridgeRecord),
                              void *data) {
  llvm::Function &body = *llvm::unwrap<llvm::Function>(function);
  const llvm::DominatorTree tree(body);
  const llvm::LoopInfo loops(tree);
  for (llvm::BasicBlock &block : body)
    for (llvm::Instruction &place : block)
      for (const llvm::DbgRecord &record : place.getDbgRecordRange()) {
        BridgeRecord found = {};
        found.before = llvm::wrap(&place);
        found.location = llvm::wrap(record.getDebugLoc().get());
        if (const auto *own = dyn_cast<llvm::DbgVariableRecord>(&record)) {
          llvm::Value *value = plain_value(*own);
          const auto fragment = own->getExpression()->getFragmentInfo();
          found.variable = llvm::wrap(own->getVariable());
          found.value = is_usable(value, place, tree, loops) ? llvm::wrap(value) : nullptr;
          found.offset = fragment ? static_cast<int64_t>(fragment->OffsetInBits / 8) : 0;
          found.is_address = own->isDbgDeclare();
          if (own->isDbgAssign() && !own->isKillAddress() && !fragment &&
              llvm::isa<llvm::AllocaInst>(own->getAddress()) &&
              !own->getAddressExpression()->getNumElements()) {
            found.value = llvm::wrap(own->getAddress());
            found.is_address = true;
          }
        }
        visit(data, found);
      }
}

BridgeNode bridge_debug_node(LLVMMetadataRef node) {
  BridgeNode found = {};
  found.name = "";
  if (const auto *variable = dyn_cast<llvm::DIVariable>(llvm::unwrap(node))) {
    const auto *local = dyn_cast<llvm::DILocalVariable>(variable);
    return {terminated(variable->getName()),
            llvm::wrap(variable->getScope()),
            llvm::wrap(variable->getFile()),
            llvm::wrap(variable->getType()),
            variable->getLine(),
            local ? local->getArg() : 0,
            local && local->isArtificial()};
  }
  const auto *scope = llvm::unwrap<llvm::DIScope>(node);
  found.scope = llvm::wrap(scope->getScope());
  found.file = llvm::wrap(scope->getFile());
  if (const auto *subprogram = dyn_cast<llvm::DISubprogram>(scope)) {
    found.name = terminated(subprogram->getName());
    found.line = subprogram->getLine();
    if (subprogram->getType() && subprogram->getType()->getTypeArray().size())
      found.type = llvm::wrap(subprogram->getType()->getTypeArray()[0]);
  }
  return found;
}

LLVMMetadataRef bridge_subprogram_of(LLVMMetadataRef scope) {
  return llvm::wrap(llvm::unwrap<llvm::DILocalScope>(scope)->getSubprogram());
}

bool bridge_is_cxx(LLVMMetadataRef subprogram) {
  const llvm::DICompileUnit *unit = llvm::unwrap<llvm::DISubprogram>(subprogram)->getUnit();
  return unit && !unit->getSourceLanguage().hasVersionedName() &&
         llvm::dwarf::isCPlusPlus(
             static_cast<llvm::dwarf::SourceLanguage>(unit->getSourceLanguage().getName()));
}

LLVMMetadataRef bridge_debug_global(LLVMValueRef global) {
  llvm::SmallVector<llvm::DIGlobalVariableExpression *> all;
  llvm::unwrap<llvm::GlobalVariable>(global)->getDebugInfo(all);
  for (const llvm::DIGlobalVariableExpression *one : all)
    if (!one->getExpression()->getNumElements())
      return llvm::wrap(one->getVariable());
  return nullptr;
}

uint64_t bridge_debug_bytes(LLVMMetadataRef type) {
  return underlying(type) ? underlying(type)->getSizeInBits() / 8 : 0;
}

bool bridge_is_debug_array(LLVMMetadataRef type) {
  return underlying(type) && underlying(type)->getTag() == llvm::dwarf::DW_TAG_array_type;
}

void bridge_create_unit(LLVMDIBuilderRef builder, bool cxx, LLVMMetadataRef file,
                        const char *producer, bool optimized) {
  llvm::unwrap(builder)->createCompileUnit(
      llvm::DISourceLanguageName(cxx ? llvm::dwarf::DW_LANG_C_plus_plus_14
                                     : llvm::dwarf::DW_LANG_C11),
      llvm::unwrap<llvm::DIFile>(file), producer, optimized, "", 0, "",
      llvm::DICompileUnit::FullDebug, 0, false, false,
      llvm::DICompileUnit::DebugNameTableKind::None);
}

LLVMMetadataRef bridge_counted_array(LLVMMetadataRef element, LLVMMetadataRef count,
                                     int64_t stride) {
  auto *type = llvm::unwrap<llvm::DIType>(element);
  llvm::LLVMContext &context = type->getContext();
  llvm::Metadata *step = llvm::ConstantAsMetadata::get(
      llvm::ConstantInt::getSigned(llvm::Type::getInt64Ty(context), stride));
  llvm::Metadata *range = llvm::DISubrange::get(context, llvm::unwrap(count), nullptr, nullptr,
                                                stride ? step : nullptr);
  return llvm::wrap(llvm::DICompositeType::get(
      context, llvm::dwarf::DW_TAG_array_type, llvm::StringRef(), nullptr, 0, nullptr, type,
      uint64_t{0}, 0, uint64_t{0}, llvm::DINode::FlagZero,
      llvm::DINodeArray(llvm::MDTuple::get(context, range)), 0, std::nullopt, nullptr));
}

LLVMMetadataRef bridge_replace_lengths(LLVMMetadataRef type,
                                       LLVMMetadataRef (*replace)(void *, LLVMMetadataRef),
                                       void *data) {
  const auto *array = dyn_cast_or_null<llvm::DICompositeType>(llvm::unwrap(type));
  if (!array || array->getTag() != llvm::dwarf::DW_TAG_array_type)
    return type;
  llvm::SmallVector<llvm::Metadata *> ranges;
  for (llvm::DINode *node : array->getElements()) {
    const auto *range = dyn_cast<llvm::DISubrange>(node);
    auto *count =
        range ? dyn_cast_or_null<llvm::DILocalVariable>(range->getRawCountNode()) : nullptr;
    ranges.push_back(count ? llvm::DISubrange::get(array->getContext(),
                                                   llvm::unwrap(replace(data, llvm::wrap(count))),
                                                   range->getRawLowerBound(), nullptr,
                                                   range->getRawStride())
                           : node);
  }
  llvm::TempDICompositeType copy = array->clone();
  copy->replaceOperandWith(6, llvm::MDTuple::get(array->getContext(), ranges));
  return llvm::wrap(llvm::MDNode::replaceWithUniqued(std::move(copy)));
}

LLVMMetadataRef bridge_distinct_location(unsigned line, unsigned column, LLVMMetadataRef scope,
                                         LLVMMetadataRef inlined_at) {
  auto *within = llvm::unwrap<llvm::MDNode>(scope);
  return llvm::wrap(llvm::DILocation::getDistinct(within->getContext(), line, column, within,
                                                  llvm::unwrap(inlined_at)));
}

void bridge_use_debug_directives(LLVMModuleRef module) {
  llvm::NamedMDNode *units = llvm::unwrap(module)->getNamedMetadata("llvm.dbg.cu");
  if (!units || !units->getNumOperands())
    return;
  const auto *first = llvm::cast<llvm::DICompileUnit>(units->getOperand(0));
  llvm::DebugInfoFinder finder;
  finder.processModule(*llvm::unwrap(module));
  llvm::DICompileUnit *unit = llvm::DICompileUnit::getDistinct(
      first->getContext(), first->getSourceLanguage(), first->getFile(), first->getProducer(), true,
      "", 0, "", llvm::DICompileUnit::DebugDirectivesOnly, nullptr, nullptr, nullptr, nullptr,
      nullptr, 0, false, false, llvm::DICompileUnit::DebugNameTableKind::None, false, "", "");
  for (llvm::DISubprogram *subprogram : finder.subprograms())
    if (subprogram->getUnit())
      subprogram->replaceUnit(unit);
  units->clearOperands();
  units->addOperand(unit);
}

bool bridge_uses_debug_directives(LLVMModuleRef module) {
  return llvm::all_of(
      llvm::unwrap(module)->debug_compile_units(),
      [](const llvm::DICompileUnit *unit) { return unit->isDebugDirectivesOnly(); });
}

void bridge_drop_loop_locations(MlirOperation op) {
  const auto old = unwrap(op)->getAttrOfType<mlir::LLVM::LoopAnnotationAttr>("loop_annotation");
  if (old)
    unwrap(op)->setAttr("loop_annotation",
                        mlir::LLVM::LoopAnnotationAttr::get(
                            old.getContext(), old.getDisableNonforced(), old.getVectorize(),
                            old.getInterleave(), old.getUnroll(), old.getUnrollAndJam(),
                            old.getLicm(), old.getDistribute(), old.getPipeline(), old.getPeeled(),
                            old.getUnswitch(), old.getMustProgress(), old.getIsVectorized(), {}, {},
                            old.getParallelAccesses()));
}

bool bridge_is_llvm_value_type(MlirType type) { return mlir::LLVM::isLoadableType(unwrap(type)); }

void bridge_print_with_lines(MlirOperation root, MlirStringCallback print, void *printer,
                             void (*visit)(void *, MlirOperation, unsigned), void *data) {
  mlir::AsmState::LocationMap lines;
  mlir::AsmState state(unwrap(root), mlir::OpPrintingFlags().printNameLocAsPrefix().useLocalScope(),
                       &lines);
  mlir::detail::CallbackOstream stream(print, printer);
  unwrap(root)->print(stream, state);
  unwrap(root)->walk<mlir::WalkOrder::PreOrder>(
      [&](mlir::Operation *op) { visit(data, wrap(op), lines.lookup(op).first); });
}
