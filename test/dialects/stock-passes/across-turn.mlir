// The reverse sweep uses an argument, a pure value and a load of the forward sweep, without slots.
// RUN: ad-opt %s -ad-tape -ad-lower \
// RUN:   | %link -DCLOSED_FORM='x * (x + n) * cos(x)' && %t

!d = !ad.linear<f64>

func.func private @f(%x: f64, %n: i64) -> !d {
  %c1 = arith.constant 1 : i64
  %count = llvm.sitofp %n : i64 to f64
  %sum = arith.addf %x, %count : f64
  %cosine = math.cos %x : f64
  %variable = llvm.alloca %c1 x f64 : (i64) -> !llvm.ptr
  llvm.store %cosine, %variable : f64, !llvm.ptr
  %loaded = llvm.load %variable : !llvm.ptr -> f64
  llvm.store %x, %variable : f64, !llvm.ptr
  %seed = ad.turn() : () -> !d
  %0 = ad.scale %seed by %x : !d
  %1 = ad.scale %0 by %sum : !d
  %2 = ad.scale %1 by %loaded : !d
  return %2 : !d
}

func.func @derivative(%x: f64, %n: i64) -> f64 {
  %one = arith.constant 1.0 : f64
  %seed = ad.wrap %one : !d
  %frame = ad.forward_call @f(%x, %n) : (f64, i64) -> !llvm.ptr
  %adjoint = ad.reverse_call @f(%frame, %seed) : (!llvm.ptr, !d) -> !d
  %slope = ad.unwrap %adjoint : !d
  return %slope : f64
}
