// A launch becomes a task, which gets each argument in its role and is then run.
// RUN: ad-opt %s -ad-lower-launches | FileCheck %s

// CHECK-LABEL: func.func @f(
// CHECK-SAME: %[[P:[a-z0-9_]+]]: !llvm.ptr, %[[SHADOW:[a-z0-9_]+]]: !llvm.ptr
// CHECK: %[[TASK:[a-z0-9_]+]] = llvm.call @__adlir_task_open(
// CHECK: llvm.call @__adlir_task_set_buffer(%[[TASK]], %{{.*}}, %[[P]])
// CHECK: llvm.call @__adlir_task_set_shadow_of(%[[TASK]], %{{.*}}, %[[SHADOW]],
// CHECK: llvm.call @__adlir_task_set_value(%[[TASK]],
// CHECK: llvm.call @__adlir_task_launch(%[[TASK]])
// CHECK-NEXT: return
func.func @f(%p: !llvm.ptr, %shadow: !llvm.ptr, %n: i64) {
  offload.launch "kernel" blocks(%n, %n, %n) threads(%n, %n, %n) (%p, %shadow, %n)
      {derivative = "gradient", activities = "dc"} : (!llvm.ptr, !llvm.ptr, i64) -> ()
  return
}
