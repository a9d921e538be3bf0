// Stock passes may remove and merge exactly the ops that have no effect.
// RUN: ad-opt %s -cse -canonicalize | FileCheck %s

// CHECK-LABEL: @unused
// CHECK-NEXT: ad.take
// CHECK-NEXT: ad.accumulate
// CHECK-NEXT: offload.barrier
// CHECK-NEXT: return
func.func @unused(%x: f64, %t: !ad.linear<f64>, %p: !llvm.ptr, %n: i64) {
  %0 = ad.detach %x : f64
  %1 = ad.scale %t by %x : !ad.linear<f64>
  %2 = ad.load %p : !llvm.ptr -> !ad.linear<f64>
  %3 = ad.take %p : !llvm.ptr -> !ad.linear<f64>
  %4 = ad.scratch %n align 8
  %5 = offload.thread_id "x"
  ad.accumulate %t, %p : !ad.linear<f64>, !llvm.ptr
  offload.barrier
  return
}

// CHECK-LABEL: @repeated
// CHECK-NEXT: %[[FIRST:.*]] = ad.load
// CHECK-NEXT: ad.store
// CHECK-NEXT: %[[LAST:.*]] = ad.load
// CHECK-NEXT: return %[[FIRST]], %[[FIRST]], %[[LAST]]
func.func @repeated(%t: !ad.linear<f64>, %p: !llvm.ptr)
    -> (!ad.linear<f64>, !ad.linear<f64>, !ad.linear<f64>) {
  %0 = ad.load %p : !llvm.ptr -> !ad.linear<f64>
  %1 = ad.load %p : !llvm.ptr -> !ad.linear<f64>
  ad.store %t, %p : !ad.linear<f64>, !llvm.ptr
  %2 = ad.load %p : !llvm.ptr -> !ad.linear<f64>
  return %0, %1, %2 : !ad.linear<f64>, !ad.linear<f64>, !ad.linear<f64>
}
