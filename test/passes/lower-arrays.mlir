// A large contraction calls the runtime, and its temporary tensor is freed.
// RUN: ad-opt -ad-lower-arrays %s | FileCheck %s --implicit-check-not=linalg --implicit-check-not=tensor
// CHECK-LABEL: llvm.func @corner
// CHECK: llvm.call @aligned_alloc
// CHECK: llvm.call @__adlir_multiply_double
// CHECK: llvm.call @free
func.func @corner(%a: tensor<64x64xf64>) -> f64 {
  %first = arith.constant 0 : index
  %square = linalg.matmul ins(%a, %a : tensor<64x64xf64>, tensor<64x64xf64>) outs(%a : tensor<64x64xf64>) -> tensor<64x64xf64>
  %entry = tensor.extract %square[%first, %first] : tensor<64x64xf64>
  return %entry : f64
}
