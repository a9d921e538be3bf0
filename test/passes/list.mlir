// The module is written to the file that it names, and each op is then located at its line there.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: ad-opt %s -ad-list -mlir-print-debuginfo -mlir-print-local-scope -o located.mlir
// RUN: grep -n math.sin listing.mlir | cat - located.mlir | FileCheck %s

// CHECK: [[#LINE:]]: {{.*}}math.sin
// CHECK-NOT: ad.listing
// CHECK: math.sin {{.*}}"listing.mlir":[[#LINE]]:
module attributes {ad.listing = "listing.mlir"} {
  func.func @f(%x: f64) -> f64 {
    %y = math.sin %x : f64
    return %y : f64
  }
}
