// The custom syntax reads back, here and in a stock mlir-opt with the plugin.
// RUN: ad-opt %s | ad-opt | FileCheck %s
// RUN: ad-opt %s -mlir-print-op-generic | mlir-opt --load-dialect-plugin=%build/lib/libadlir.so | FileCheck %s

func.func private @f(f64, !llvm.ptr) -> f64

// CHECK-LABEL: @requests
func.func @requests(%x: f64, %p: !llvm.ptr) {
  // CHECK: ad.gradient @f(%{{.*}}) ["out", "dup"] : (f64, !llvm.ptr, !llvm.ptr) -> (f64, f64)
  %0:2 = ad.gradient @f(%x, %p, %p) ["out", "dup"] : (f64, !llvm.ptr, !llvm.ptr) -> (f64, f64)
  // CHECK: ad.tangent @f(%{{.*}}) ["dup", "const"]
  %1:2 = ad.tangent @f(%x, %x, %p) ["dup", "const"] : (f64, f64, !llvm.ptr) -> (f64, f64)
  // CHECK: ad.detach %{{.*}} : f64
  %2 = ad.detach %x : f64
  // CHECK: ad.apply "hypot"(
  %3 = ad.apply "hypot"(%x, %x) : (f64, f64) -> f64
  return
}

// CHECK-LABEL: @linear(%{{.*}}: !ad.linear<f32, 4>,
func.func @linear(%wide: !ad.linear<f32, 4>, %x: f64, %c: i1, %p: !llvm.ptr, %n: i64) -> f64 {
  %0 = ad.zero : !ad.linear<f64>
  %1 = ad.wrap %x : !ad.linear<f64>
  %2 = ad.add %0, %1 : !ad.linear<f64>
  // CHECK: ad.scale %{{.*}} by %{{.*}} : !ad.linear<f64>
  %3 = ad.scale %2 by %x : !ad.linear<f64>
  %4 = ad.select %c, %3, %0 : !ad.linear<f64>
  %5 = ad.cast %4 : !ad.linear<f64> to !ad.linear<f32>
  %6 = ad.load %p : !llvm.ptr -> !ad.linear<f64>
  // CHECK: ad.take %{{.*}} {mixed} : !llvm.ptr -> !ad.linear<f64>
  %7 = ad.take %p {mixed} : !llvm.ptr -> !ad.linear<f64>
  ad.store %6, %p : !ad.linear<f64>, !llvm.ptr
  ad.accumulate %7, %p {contended} : !ad.linear<f64>, !llvm.ptr
  // CHECK: ad.copy "tangents" "|dp" %{{.*}} from
  ad.copy "tangents" "|dp" %p from %p, %n
  %8 = ad.unwrap %7 : !ad.linear<f64>
  return %8 : f64
}

// CHECK-LABEL: @tape
func.func @tape(%x: f64, %n: i64) -> !ad.linear<f64> {
  %slot = ad.slot : !ad.slot<f64>
  // CHECK: ad.save %{{.*}} in %{{.*}} : !ad.slot<f64>
  ad.save %x in %slot : !ad.slot<f64>
  // CHECK: ad.scratch %{{.*}} align 16
  %memory = ad.scratch %n align 16
  ad.release %memory(%memory, %n, %n)
  %seed = ad.turn(%x) : (f64) -> !ad.linear<f64>
  %0 = ad.restore %slot : !ad.slot<f64>
  return %seed : !ad.linear<f64>
}

// CHECK-LABEL: @device
func.func @device() {
  // CHECK: offload.thread_id "x"
  %0 = offload.thread_id "x"
  %1 = offload.block_id "y"
  %2 = offload.block_dim "z"
  %3 = offload.grid_dim "x"
  // CHECK: offload.barrier
  offload.barrier
  return
}
