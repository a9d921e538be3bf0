// The result's extents follow from those of the arguments, which come last.
// RUN: ad-opt -ad-add-entries %s | FileCheck %s
// CHECK: func.func @twice(%{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr, %{{.*}}: i64)
// CHECK-SAME: shapes = "twice;2 count;0 tensor f64 arg2;1 result f64 {{.*}}arg2
func.func @twice(%x: tensor<?xf64>) -> tensor<?xf64> {
  %both = tensor.concat dim(0) %x, %x : (tensor<?xf64>, tensor<?xf64>) -> tensor<?xf64>
  return %both : tensor<?xf64>
}
