// Import from LLVM IR, and the properties and queries that MLIR's C API does not reach.
#include "bridge/bridge.h"

#include <llvm/IR/Module.h>
#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Support.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/Diagnostics.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Target/LLVMIR/Import.h>
#include <mlir/Target/LLVMIR/TypeToLLVM.h>

namespace LLVM = mlir::LLVM;

MlirModule bridge_parse(MlirContext context, const char *data, size_t size, const char *name) {
  const mlir::ParserConfig config(unwrap(context));
  return wrap(mlir::parseSourceString<mlir::ModuleOp>({data, size}, config, name).release());
}

MlirModule bridge_import(LLVMModuleRef module, MlirContext context) {
  std::unique_ptr<llvm::Module> owned(llvm::unwrap(module));
  return wrap(mlir::translateLLVMIRToModule(std::move(owned), unwrap(context),
                                            /*emitExpensiveWarnings=*/false,
                                            /*dropDICompositeTypeElements=*/true,
                                            /*loadAllDialects=*/false)
                  .release());
}

void bridge_emit_error(MlirLocation location, const char *text, const BridgeNote *notes,
                       size_t count) {
  mlir::InFlightDiagnostic error = mlir::emitError(unwrap(location), text);
  for (const BridgeNote &note : llvm::ArrayRef(notes, count))
    error.attachNote(unwrap(note.location)) << llvm::Twine(note.text);
}

void bridge_omit_ops_from_diagnostics(MlirContext context) {
  unwrap(context)->printOpOnDiagnostic(false);
}

// What only a debugger sees must not change the code, so it counts as no effect.
static bool hasOnly(mlir::Operation *root,
                    bool (*allowed)(mlir::Operation *, mlir::MemoryEffects::Effect *)) {
  const auto visit = [&](mlir::Operation *op) {
    llvm::SmallVector<mlir::MemoryEffects::EffectInstance> effects;
    auto declared = llvm::dyn_cast<mlir::MemoryEffectOpInterface>(op);
    if (declared)
      declared.getEffects(effects);
    bool passes = declared || op->hasTrait<mlir::OpTrait::HasRecursiveMemoryEffects>();
    for (const auto &one : effects)
      passes &=
          one.getResource()->getName() == "Debugger" || (allowed && allowed(op, one.getEffect()));
    return passes ? mlir::WalkResult::advance() : mlir::WalkResult::interrupt();
  };
  return !root->walk<mlir::WalkOrder::PreOrder>(visit).wasInterrupted();
}

bool bridge_is_effect_free(MlirOperation op) { return hasOnly(unwrap(op), nullptr); }

// A slot that nothing restores from is erased with its saves, so an unused restore can go too.
bool bridge_is_trivially_dead(MlirOperation op) {
  return unwrap(op)->use_empty() && !unwrap(op)->mightHaveTrait<mlir::OpTrait::IsTerminator>() &&
         hasOnly(unwrap(op), [](mlir::Operation *inner, mlir::MemoryEffects::Effect *effect) {
           return llvm::isa<mlir::MemoryEffects::Read, mlir::MemoryEffects::Allocate>(effect) ||
                  inner->getName().getStringRef() == "ad.restore";
         });
}

bool bridge_has_no_signed_wrap(MlirOperation op) {
  auto flags = llvm::dyn_cast<LLVM::IntegerOverflowFlagsInterface>(unwrap(op));
  return flags && flags.hasNoSignedWrap();
}

bool bridge_has_no_unsigned_wrap(MlirOperation op) {
  auto flags = llvm::dyn_cast<LLVM::IntegerOverflowFlagsInterface>(unwrap(op));
  return flags && flags.hasNoUnsignedWrap();
}

bool bridge_is_inbounds(MlirOperation gep) {
  return bitEnumContainsAll(llvm::cast<LLVM::GEPOp>(unwrap(gep)).getNoWrapFlags(),
                            LLVM::GEPNoWrapFlags::inbounds);
}

void bridge_set_inbounds(MlirOperation gep) {
  llvm::cast<LLVM::GEPOp>(unwrap(gep)).setNoWrapFlags(LLVM::GEPNoWrapFlags::inbounds);
}

static LLVM::TBAATagAttr tagOf(MlirOperation op) {
  auto access = llvm::dyn_cast<LLVM::AliasAnalysisOpInterface>(unwrap(op));
  const mlir::ArrayAttr tags = access ? access.getTBAATagsOrNull() : mlir::ArrayAttr();
  return tags && tags.size() == 1 ? llvm::cast<LLVM::TBAATagAttr>(tags[0]) : LLVM::TBAATagAttr();
}

MlirStringRef bridge_access_type(MlirOperation op) {
  return wrap(tagOf(op) ? tagOf(op).getAccessType().getId() : llvm::StringRef(""));
}

bool bridge_accesses_member(MlirOperation op) {
  return tagOf(op) && tagOf(op).getBaseType() != tagOf(op).getAccessType();
}

MlirAttribute bridge_alias_scope(MlirContext context, MlirAttribute sibling) {
  auto domain = sibling.ptr ? llvm::cast<LLVM::AliasScopeAttr>(unwrap(sibling)).getDomain()
                            : LLVM::AliasScopeDomainAttr::get(unwrap(context));
  return wrap(mlir::Attribute(LLVM::AliasScopeAttr::get(domain)));
}

bool bridge_is_array(MlirType type) { return llvm::isa<LLVM::LLVMArrayType>(unwrap(type)); }

int64_t bridge_array_length(MlirType type) {
  return static_cast<int64_t>(llvm::cast<LLVM::LLVMArrayType>(unwrap(type)).getNumElements());
}

struct BridgeLayouts {
  llvm::LLVMContext context;
  LLVM::TypeToLLVMIRTranslator translator{context};
  llvm::DataLayout layout;
};

BridgeLayouts *bridge_open_layouts(const char *triple) {
  auto *layouts = new BridgeLayouts;
  layouts->layout = llvm::DataLayout(llvm::Triple(triple).computeDataLayout());
  return layouts;
}

void bridge_close_layouts(BridgeLayouts *layouts) { delete layouts; }

BridgeLayout bridge_layout(BridgeLayouts *layouts, MlirType type, int64_t *offsets) {
  llvm::Type *own = LLVM::isCompatibleType(unwrap(type))
                        ? layouts->translator.translateType(unwrap(type))
                        : llvm::Type::getInt64Ty(layouts->context);
  if (!own->isSized())
    return {0, 1, 0, offsets};
  const llvm::DataLayout &layout = layouts->layout;
  if (auto *record = llvm::dyn_cast<llvm::StructType>(own))
    llvm::copy(layout.getStructLayout(record)->getMemberOffsets(), offsets);
  return {int64_t(layout.getTypeAllocSize(own)), int64_t(layout.getABITypeAlign(own).value()),
          int64_t(layout.getTypeStoreSize(own)), offsets};
}
