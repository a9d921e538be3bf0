// The gradient of a product is two products, and needs no loop.
// RUN: ad-opt -ad-arrays %s | FileCheck %s --implicit-check-not=scf.for
func.func @product(%a: tensor<3x4xf64>, %b: tensor<4x5xf64>, %c: tensor<3x5xf64>) -> tensor<3x5xf64> {
  %sum = linalg.matmul ins(%a, %b : tensor<3x4xf64>, tensor<4x5xf64>) outs(%c : tensor<3x5xf64>) -> tensor<3x5xf64>
  return %sum : tensor<3x5xf64>
}

// CHECK-LABEL: func.func @pullback
// CHECK: call @product.gradient
// CHECK: func.func private @product.gradient(%[[A:.*]]: tensor<3x4xf64>, %[[B:.*]]: tensor<4x5xf64>, %{{.*}}: tensor<3x5xf64>, %[[SEED:.*]]: tensor<3x5xf64>)
// CHECK: linalg.matmul {{.*}} ins(%[[SEED]], %[[B]] :
// CHECK: linalg.matmul {{.*}} ins(%[[A]], %[[SEED]] :
func.func @pullback(%a: tensor<3x4xf64>, %b: tensor<4x5xf64>, %c: tensor<3x5xf64>, %seed: tensor<3x5xf64>)
    -> (tensor<3x4xf64>, tensor<4x5xf64>) {
  %sum, %da, %db = ad.gradient @product(%a, %b, %c, %seed) ["out", "out", "const"]
    : (tensor<3x4xf64>, tensor<4x5xf64>, tensor<3x5xf64>, tensor<3x5xf64>) -> (tensor<3x5xf64>, tensor<3x4xf64>, tensor<4x5xf64>)
  return %da, %db : tensor<3x4xf64>, tensor<4x5xf64>
}
