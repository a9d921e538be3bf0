// Only an inner request's scale by a gentle slope becomes a primitive.
// RUN: ad-opt %s -ad-products | FileCheck %s

!d = !ad.linear<f64>

// CHECK: ad.apply "adlir_product"
// CHECK: ad.scale
module attributes {ad.inner} {
  func.func @scales(%0: !d, %x: f64) -> !d {
    %1 = ad.scale %0 by %x {ad.gentle} : !d
    %2 = ad.scale %1 by %x : !d
    return %2 : !d
  }
}
