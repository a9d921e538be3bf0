// Device code moves into a gpu.module, or calls the runtime if its architecture is the host.
// RUN: ad-opt %s -ad-offload | FileCheck %s
// RUN: sed 's/sm_80/host/' %s | ad-opt -ad-offload | FileCheck %s --check-prefix=HOST

// CHECK: gpu.module @kernels [#nvvm.target<chip = "sm_80">]
// CHECK: gpu.thread_id y
// CHECK: gpu.barrier
// HOST-NOT: gpu.module
// HOST: llvm.call @__adlir_coordinate(
// HOST: llvm.call @__adlir_barrier()
module attributes {offload.arch = "sm_80"} {
  llvm.func @f() -> i32 {
    %thread = offload.thread_id "y"
    offload.barrier
    llvm.return %thread : i32
  }
}
