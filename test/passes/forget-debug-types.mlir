// ad.typed and a request's layout go; its names stay.
// RUN: ad-opt %s -ad-forget-debug-types | FileCheck %s

func.func private @f(!llvm.ptr)

// CHECK-LABEL: func.func @caller
// CHECK-NEXT: ad.gradient @f(%{{.*}}) ["dup"] {names = ["p"]} :
func.func @caller(%p: !llvm.ptr, %shadow: !llvm.ptr) {
  ad.typed %p, "0 p 0 1 0;1 d 0 0 0;" : !llvm.ptr
  ad.gradient @f(%p, %shadow) ["dup"] {layout = "0 p 0 1 0;1 d 0 0 0;", names = ["p"]}
      : (!llvm.ptr, !llvm.ptr) -> ()
  return
}
