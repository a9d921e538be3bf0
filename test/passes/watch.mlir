// A sum of derivatives gets an observer, but only in a module with ad.trap.
// RUN: ad-opt %s -ad-watch | FileCheck %s
// RUN: sed 's/{ad.trap}/{}/' %s | ad-opt -ad-watch | not grep ad.observe

!d = !ad.linear<f64>

module attributes {ad.trap} {
  // CHECK-LABEL: @f
  // CHECK: %[[SUM:[a-z0-9_]+]] = ad.add
  // CHECK: ad.observe "the sum x + y of two derivatives"(%[[SUM]],
  func.func @f(%a: !d, %b: !d) -> !d {
    %sum = ad.add %a, %b : !d
    return %sum : !d
  }
}
