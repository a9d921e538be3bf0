#include "bridge/arrays.h"

#include <mlir/CAPI/IR.h>
#include <mlir/Conversion/LLVMCommon/TypeConverter.h>
#include <mlir/Dialect/GPU/Transforms/Passes.h>
#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/Tensor/Transforms/Transforms.h>
#include <mlir/Dialect/Vector/Transforms/LoweringPatterns.h>
#include <mlir/Transforms/WalkPatternRewriteDriver.h>

namespace linalg = mlir::linalg;

BridgeLinalg bridge_linalg(MlirOperation op) {
  auto structured = llvm::dyn_cast<linalg::LinalgOp>(unwrap(op));
  if (!structured)
    return {};
  return {wrap(mlir::Attribute(structured.getIndexingMaps())), int(structured.getNumDpsInputs()),
          int(structured.getNumLoops())};
}

static llvm::LogicalResult softmax(linalg::SoftmaxOp op, mlir::PatternRewriter &rewriter) {
  const auto results = op.hasPureTensorSemantics() ? op.decomposeOperation(rewriter)
                                                   : llvm::SmallVector<mlir::Value>();
  const llvm::SmallVector<mlir::Value> values = results.value_or(llvm::SmallVector<mlir::Value>());
  if (!values.empty())
    rewriter.replaceOp(op, values);
  return mlir::success(!values.empty());
}

static llvm::LogicalResult pack(linalg::PackOp op, mlir::PatternRewriter &rewriter) {
  return linalg::lowerPack(rewriter, op);
}

static llvm::LogicalResult unpack(linalg::UnPackOp op, mlir::PatternRewriter &rewriter) {
  return linalg::lowerUnPack(rewriter, op);
}

template <typename Op>
static llvm::LogicalResult withDestination(Op op, mlir::PatternRewriter &rewriter) {
  return linalg::rewriteInDestinationPassingStyle(rewriter, op);
}

// The first round may leave a pad.
void bridge_decompose(MlirOperation root) {
  mlir::RewritePatternSet first(unwrap(root)->getContext()), second(first.getContext());
  first.add(softmax).add(pack).add(unpack);
  mlir::tensor::populateDecomposeTensorConcatPatterns(first);
  mlir::vector::populateVectorScanLoweringPatterns(first);
  mlir::populateGpuAllReducePatterns(first);
  second.add(withDestination<mlir::tensor::PadOp>).add(withDestination<mlir::tensor::GenerateOp>);
  mlir::walkAndApplyPatterns(unwrap(root), std::move(first));
  mlir::walkAndApplyPatterns(unwrap(root), std::move(second));
}

MlirType bridge_lowered_type(MlirType type) {
  return wrap(mlir::LLVMTypeConverter(unwrap(type).getContext()).convertType(unwrap(type)));
}

MlirType bridge_without_space(MlirType type) {
  return wrap(unwrap(type).replace([](mlir::MemRefType memref) -> mlir::Type {
    return mlir::MemRefType(mlir::MemRefType::Builder(memref).setMemorySpace({}));
  }));
}
