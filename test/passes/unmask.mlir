// Twelve scales run without their tests, and again with them if that fails. A single one stays.
// RUN: ad-opt %s -ad-unmask | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: @long
// CHECK-COUNT-12: ad.scale {{.*}} {ad.bounded, ad.finite}
// CHECK: ad.is_zero
// CHECK: %[[RESULT:[a-z0-9_]+]] = scf.if
// CHECK: else
// CHECK: llvm.call @__adlir_compute_masked
// CHECK: return %[[RESULT]]
func.func @long(%0: !d, %x: f64) -> !d {
  %1 = ad.scale %0 by %x {ad.bounded} : !d
  %2 = ad.scale %1 by %x {ad.bounded} : !d
  %3 = ad.scale %2 by %x {ad.bounded} : !d
  %4 = ad.scale %3 by %x {ad.bounded} : !d
  %5 = ad.scale %4 by %x {ad.bounded} : !d
  %6 = ad.scale %5 by %x {ad.bounded} : !d
  %7 = ad.scale %6 by %x {ad.bounded} : !d
  %8 = ad.scale %7 by %x {ad.bounded} : !d
  %9 = ad.scale %8 by %x {ad.bounded} : !d
  %10 = ad.scale %9 by %x {ad.bounded} : !d
  %11 = ad.scale %10 by %x {ad.bounded} : !d
  %12 = ad.scale %11 by %x {ad.bounded} : !d
  return %12 : !d
}

// CHECK-LABEL: @short
// CHECK-NOT: ad.finite
func.func @short(%0: !d, %x: f64) -> !d {
  %1 = ad.scale %0 by %x {ad.bounded} : !d
  return %1 : !d
}
