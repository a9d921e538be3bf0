// Each folder, with a case that it leaves alone.
// RUN: ad-opt %s -canonicalize | FileCheck %s

!d = !ad.linear<f64>

// CHECK-LABEL: @detach(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: f64
// CHECK-NEXT: %[[TWO:[a-z0-9_]+]] = arith.constant
// CHECK-NEXT: %[[ONCE:[a-z0-9_]+]] = ad.detach %[[X]]
// CHECK-NEXT: return %[[TWO]], %[[ONCE]] :
func.func @detach(%x: f64) -> (f64, f64) {
  %two = arith.constant 2.0 : f64
  %constant = ad.detach %two : f64
  %once = ad.detach %x : f64
  %twice = ad.detach %once : f64
  return %constant, %twice : f64, f64
}

// CHECK-LABEL: @add(
// CHECK-SAME: %[[D:[a-z0-9_]+]]: !ad.linear<f64>
// CHECK-NEXT: %[[SUM:[a-z0-9_]+]] = ad.add %[[D]], %[[D]]
// CHECK-NEXT: return %[[SUM]]
func.func @add(%d: !d) -> !d {
  %zero = ad.zero : !d
  %left = ad.add %zero, %d : !d
  %right = ad.add %d, %zero : !d
  %sum = ad.add %left, %right : !d
  return %sum : !d
}

// An infinite derivative times zero is not zero.
// CHECK-LABEL: @scale(
// CHECK-SAME: %[[D:[a-z0-9_]+]]: !ad.linear<f64>
// CHECK: %[[ZERO:[a-z0-9_]+]] = ad.zero
// CHECK-NEXT: %[[KEPT:[a-z0-9_]+]] = ad.scale %[[D]]
// CHECK-NEXT: return %[[ZERO]], %[[D]], %[[KEPT]]
func.func @scale(%d: !d, %x: f64) -> (!d, !d, !d) {
  %c0 = arith.constant 0.0 : f64
  %c1 = arith.constant 1.0 : f64
  %zero = ad.zero : !d
  %of_zero = ad.scale %zero by %x : !d
  %by_one = ad.scale %d by %c1 : !d
  %by_zero = ad.scale %d by %c0 : !d
  return %of_zero, %by_one, %by_zero : !d, !d, !d
}

// CHECK-LABEL: @select(
// CHECK-SAME: %[[A:[a-z0-9_]+]]: !ad.linear<f64>, %[[B:[a-z0-9_]+]]: !ad.linear<f64>
// CHECK-NEXT: %[[KEPT:[a-z0-9_]+]] = ad.select
// CHECK-NEXT: return %[[A]], %[[B]], %[[A]], %[[KEPT]]
func.func @select(%a: !d, %b: !d, %c: i1) -> (!d, !d, !d, !d) {
  %true = arith.constant true
  %false = arith.constant false
  %always = ad.select %true, %a, %b : !d
  %never = ad.select %false, %a, %b : !d
  %same = ad.select %c, %a, %a : !d
  %unknown = ad.select %c, %a, %b : !d
  return %always, %never, %same, %unknown : !d, !d, !d, !d
}

// CHECK-LABEL: @cast(
// CHECK-SAME: %[[D:[a-z0-9_]+]]: !ad.linear<f64>
// CHECK-NEXT: ad.cast
// CHECK-NEXT: %[[ROUNDED:[a-z0-9_]+]] = ad.cast
// CHECK-NEXT: return %[[D]], %[[ROUNDED]]
func.func @cast(%d: !d) -> (!d, !d) {
  %same = ad.cast %d : !d to !d
  %narrow = ad.cast %d : !d to !ad.linear<f32>
  %rounded = ad.cast %narrow : !ad.linear<f32> to !d
  return %same, %rounded : !d, !d
}

// CHECK-LABEL: @unwrap(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: f64
// CHECK-NEXT: %[[KEPT:[a-z0-9_]+]] = ad.unwrap
// CHECK-NEXT: return %[[X]], %[[KEPT]]
func.func @unwrap(%x: f64, %d: !d) -> (f64, f64) {
  %wrapped = ad.wrap %x : !d
  %same = ad.unwrap %wrapped : !d
  %other = ad.unwrap %d : !d
  return %same, %other : f64, f64
}
