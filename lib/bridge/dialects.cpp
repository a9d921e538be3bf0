// The generated classes of the `ad` and `offload` dialects, behind C API handles.
#include "bridge/bridge.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Registration.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>

namespace adlir {

struct TapeResource : mlir::SideEffects::Resource::Base<TapeResource> {
  llvm::StringRef getName() final { return "Tape"; }
};

static llvm::LogicalResult verifyCallee(mlir::Operation *op, mlir::FlatSymbolRefAttr callee,
                                        mlir::SymbolTableCollection &symbols) {
  if (symbols.lookupNearestSymbolFrom<mlir::FunctionOpInterface>(op, callee))
    return mlir::success();
  return op->emitOpError() << callee << " is not a function";
}

static bool areLanesOf(mlir::Type wide, mlir::TypeRange lanes);

static llvm::LogicalResult verifyRequest(mlir::Operation *op, mlir::FlatSymbolRefAttr callee,
                                         mlir::ArrayAttr activity,
                                         mlir::SymbolTableCollection &symbols) {
  if (failed(verifyCallee(op, callee, symbols)))
    return mlir::failure();
  auto function = symbols.lookupNearestSymbolFrom<mlir::FunctionOpInterface>(op, callee);
  if (activity.size() != function.getNumArguments())
    return op->emitOpError() << "needs one activity for each argument of " << callee;
  const bool forward = op->getName().stripDialect() == "tangent";
  llvm::SmallVector<mlir::Type> inputs;
  llvm::SmallVector<mlir::Type> outputs(function.getResultTypes());
  const auto lanes = op->getAttrOfType<mlir::IntegerAttr>("width");
  const int64_t width = lanes ? lanes.getInt() : 1;
  const bool split = op->hasAttr("split");
  if (forward ? split || (width > 1 && op->hasAttr("sparsity"))
              : op->hasAttr("sparsity") || (split && width > 1))
    return op->emitOpError() << "has attributes that do not go together";
  for (int64_t lane = 0; forward && lane < width; lane++)
    llvm::append_range(outputs, function.getResultTypes());
  for (auto [name, type] :
       llvm::zip(activity.getAsValueRange<mlir::StringAttr>(), function.getArgumentTypes())) {
    const bool pointer = llvm::isa<mlir::LLVM::LLVMPointerType>(type);
    if (name == "out" ? forward || pointer : name == "dup" && !forward && !pointer)
      return op->emitOpError() << "cannot take " << type << " as \"" << name << "\"";
    inputs.append(name == "dup" ? 1 + width : 1, type);
    if (name == "out" && !split)
      outputs.append(width, type);
  }
  inputs.append(split ? 1 : 0, mlir::LLVM::LLVMPointerType::get(op->getContext()));
  outputs.append(split ? 2 : 0, mlir::LLVM::LLVMPointerType::get(op->getContext()));
  if (llvm::equal(inputs, op->getOperandTypes()) && llvm::equal(outputs, op->getResultTypes()))
    return mlir::success();
  return op->emitOpError() << "must have type "
                           << mlir::FunctionType::get(op->getContext(), inputs, outputs);
}

} // namespace adlir

#include "AdDialect.h.inc"
#include "OffloadDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "AdTypes.h.inc"
#define GET_OP_CLASSES
#include "AdOps.h.inc"
#define GET_OP_CLASSES
#include "OffloadOps.h.inc"

#include "AdDialect.cpp.inc"
#include "OffloadDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "AdTypes.cpp.inc"
#define GET_OP_CLASSES
#include "AdOps.cpp.inc"
#define GET_OP_CLASSES
#include "OffloadOps.cpp.inc"

bool adlir::areLanesOf(mlir::Type wide, mlir::TypeRange lanes) {
  auto type = llvm::cast<ad::LinearType>(wide);
  const mlir::Type lane = ad::LinearType::get(type.getContext(), type.getElement(), 1);
  return lanes.size() == type.getWidth() &&
         llvm::all_of(lanes, [&](mlir::Type one) { return one == lane; });
}

void adlir::ad::AdDialect::initialize() {
  addTypes<LinearType, SlotType>();
  addOperations<
#define GET_OP_LIST
#include "AdOps.cpp.inc"
      >();
}

void adlir::offload::OffloadDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "OffloadOps.cpp.inc"
      >();
}

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Ad, ad, adlir::ad::AdDialect)
MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Offload, offload, adlir::offload::OffloadDialect)

MlirType bridge_linear_type(MlirType element) {
  auto type = llvm::cast<mlir::FloatType>(unwrap(element));
  return wrap(adlir::ad::LinearType::get(type.getContext(), type, 1));
}

MlirType bridge_wide_type(MlirType linear, unsigned width) {
  auto type = llvm::cast<adlir::ad::LinearType>(unwrap(linear));
  return wrap(adlir::ad::LinearType::get(type.getContext(), type.getElement(), width));
}

MlirType bridge_slot_type(MlirType element) {
  return wrap(adlir::ad::SlotType::get(unwrap(element).getContext(), unwrap(element)));
}

MlirType bridge_linear_element(MlirType type) {
  auto linear = llvm::dyn_cast<adlir::ad::LinearType>(unwrap(type));
  return wrap(linear ? mlir::Type(linear.getElement()) : mlir::Type());
}

unsigned bridge_linear_width(MlirType type) {
  return llvm::cast<adlir::ad::LinearType>(unwrap(type)).getWidth();
}
