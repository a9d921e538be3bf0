// A memref becomes a pointer, and the request is one that the next passes take.
// RUN: ad-opt -ad-import %s | FileCheck %s --implicit-check-not=memref
// CHECK: ad.gradient @first.root
func.func @first(%x: memref<?xf64>) -> f64 {
  %zero = arith.constant 0 : index
  %entry = memref.load %x[%zero] : memref<?xf64>
  return %entry : f64
}

func.func @slope(%x: memref<?xf64>, %dx: memref<?xf64>) {
  %value = ad.gradient @first(%x, %dx) ["dup"] : (memref<?xf64>, memref<?xf64>) -> f64
  return
}
