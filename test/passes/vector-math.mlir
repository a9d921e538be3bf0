// A function that libmvec has is marked if it may be approximate, but only where the target has glibc.
// RUN: ad-opt %s -ad-vector-math | FileCheck %s
// RUN: sed 's/linux-gnu/linux-musl/' %s | ad-opt -ad-vector-math | not grep ad.vector

module attributes {llvm.target_triple = "x86_64-unknown-linux-gnu"} {
  // CHECK-LABEL: @f
  // CHECK-NEXT: math.exp %{{.*}} {ad.approximate, ad.vector} : f64
  // CHECK-NEXT: ad.apply "tgamma"(%{{[a-z0-9]+}}) {ad.approximate} :
  // CHECK-NEXT: math.sin %{{[a-z0-9]+}} :
  func.func @f(%x: f64) -> f64 {
    %exp = math.exp %x {ad.approximate} : f64
    %gamma = ad.apply "tgamma"(%exp) {ad.approximate} : (f64) -> f64
    %exact = math.sin %gamma : f64
    return %exact : f64
  }
}
