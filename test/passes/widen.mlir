// The outer loop runs in lanes. The derivative that they share is spread over them.
// RUN: ad-opt %s -ad-widen | FileCheck %s

!d = !ad.linear<f64>

// CHECK: scf.for {{.*}} -> (!ad.linear<f64, [[LANES:[0-9]+]]>)
// CHECK: scf.for {{.*}} -> (vector<[[LANES]]xf64>, !ad.linear<f64, [[LANES]]>)
// CHECK: ad.slice %{{.*}} from 0 by 0 : !ad.linear<f64> to !ad.linear<f64, [[LANES]]>
// CHECK: ad.scale {{.*}} lanewise
// CHECK: ad.unpack
// CHECK: scf.for {{.*}} -> (!ad.linear<f64>)
func.func private @items(%p: !llvm.ptr, %dp: !llvm.ptr, %n: i64, %zero: !d) -> !d {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (!d) : i64 {
    %at = llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
    %x = llvm.load %at : !llvm.ptr -> f64
    %end:2 = scf.for %j = %c0 to %n step %c1 iter_args(%y = %x, %dy = %zero) -> (f64, !d) : i64 {
      %shared = ad.load %dp : !llvm.ptr -> !d
      %next = arith.divf %x, %y : f64
      %root = math.sqrt %next : f64
      %both = ad.add %dy, %shared : !d
      %dnext = ad.scale %both by %root : !d
      scf.yield %root, %dnext : f64, !d
    }
    %more = ad.add %sum, %end#1 : !d
    scf.yield %more : !d
  }
  return %total : !d
}
