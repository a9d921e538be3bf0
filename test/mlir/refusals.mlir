// A derivative that reaches an op without a rule is an error at that op, however it gets there.
// RUN: split-file --leading-lines %s %t
// DEFINE: %{opt} = ad-opt --allow-unregistered-dialect --mlir-print-op-on-diagnostic=false
// RUN: not %{opt} -ad-pipeline %t/reached.mlir 2>&1 | FileCheck %s --check-prefix=REACHED
// RUN: not %{opt} -ad-pipeline %t/tensor.mlir 2>&1 | FileCheck %s --check-prefix=TENSOR
// RUN: not %{opt} -ad-pipeline %t/bits.mlir 2>&1 | FileCheck %s --check-prefix=BITS
// RUN: not %{opt} -ad-pipeline %t/rule.mlir 2>&1 | FileCheck %s --check-prefix=RULE
// RUN: %{opt} -ad-pipeline %t/constant.mlir 2>&1 | FileCheck %s --check-prefix=CONSTANT
// RUN: not %{opt} -ad-differentiate %t/unraised.mlir 2>&1 | FileCheck %s --check-prefix=UNRAISED
// RUN: %{opt} -ad-pipeline %t/unreached.mlir | FileCheck %s --check-prefix=UNREACHED
// RUN: not ad-cc -c %t/unreached.mlir -o %t/object 2>&1 | FileCheck %s --check-prefix=UNLOWERED
// RUN: not test -e %t/object

//--- reached.mlir
func.func @operand(%x: f64) -> f64 {
  // REACHED-DAG: reached.mlir:[[@LINE+1]]:11: error: cannot differentiate through {{.*}}'toy.bits'
  %bits = "toy.bits"(%x) : (f64) -> i64
  %r = arith.bitcast %bits : i64 to f64
  return %r : f64
}

func.func @region(%x: f64) -> f64 {
  // REACHED-DAG: reached.mlir:[[@LINE+1]]:8: error: cannot differentiate through {{.*}}'toy.later'
  %r = "toy.later"() ({
    "toy.give"(%x) : (f64) -> ()
  }) : () -> f64
  return %r : f64
}

func.func @memory(%x: f64) -> f64 {
  %place = memref.alloca() : memref<f64>
  linalg.fill ins(%x : f64) outs(%place : memref<f64>)
  // REACHED-DAG: reached.mlir:[[@LINE+1]]:8: error: cannot differentiate through {{.*}}'toy.read'
  %r = "toy.read"(%place) : (memref<f64>) -> f64
  return %r : f64
}

memref.global @state : memref<f64> = dense<0.0>

func.func @global(%x: f64) -> f64 {
  %place = memref.get_global @state : memref<f64>
  memref.store %x, %place[] : memref<f64>
  // REACHED-DAG: reached.mlir:[[@LINE+1]]:8: error: 'state' holds a derivative, and may be used by {{.*}}'toy.peek'
  %r = "toy.peek"() {variable = @state} : () -> f64
  return %r : f64
}

func.func @requests(%x: f64) {
  %a:2 = ad.gradient @operand(%x) ["out"] : (f64) -> (f64, f64)
  %b:2 = ad.tangent @region(%x, %x) ["dup"] : (f64, f64) -> (f64, f64)
  %c:2 = ad.gradient @memory(%x) ["out"] : (f64) -> (f64, f64)
  %d:2 = ad.gradient @global(%x) ["out"] : (f64) -> (f64, f64)
  return
}

//--- tensor.mlir
func.func @sorted(%x: tensor<4xf64>) -> tensor<4xf64> {
  // TENSOR: tensor.mlir:[[@LINE+1]]:8: error: {{.*}}'toy.sort' has no derivative rule
  %r = "toy.sort"(%x) : (tensor<4xf64>) -> tensor<4xf64>
  return %r : tensor<4xf64>
}

func.func @request(%x: tensor<4xf64>) {
  %r:2 = ad.gradient @sorted(%x) ["out"] : (tensor<4xf64>) -> (tensor<4xf64>, tensor<4xf64>)
  return
}

//--- bits.mlir
func.func @doubled(%x: tensor<4xf64>) -> tensor<4xf64> {
  %step = arith.constant dense<0x10000000000000> : tensor<4xi64>
  %bits = arith.bitcast %x : tensor<4xf64> to tensor<4xi64>
  // BITS: bits.mlir:{{[0-9]+}}:{{[0-9]+}}: error: {{.*}}[ad-bit-manipulation]
  %more = arith.addi %bits, %step : tensor<4xi64>
  %r = arith.bitcast %more : tensor<4xi64> to tensor<4xf64>
  return %r : tensor<4xf64>
}

func.func @request(%x: tensor<4xf64>) {
  %r:2 = ad.gradient @doubled(%x) ["out"] : (tensor<4xf64>) -> (tensor<4xf64>, tensor<4xf64>)
  return
}

//--- rule.mlir
func.func private @slope(f64) -> f64

func.func @f(%x: f64) -> f64 {
  // RULE: rule.mlir:[[@LINE+1]]:8: error: the ad.forward of this 'toy.op' must be a func.func of type (f64, f64) -> f64
  %r = "toy.op"(%x) {ad.forward = @slope} : (f64) -> f64
  return %r : f64
}

//--- constant.mlir
func.func @f(%x: memref<f64>, %y: memref<f64>) -> f64 {
  // CONSTANT: constant.mlir:[[@LINE+1]]:3: warning: {{.*}}[ad-lost-derivative]
  linalg.exp ins(%x : memref<f64>) outs(%y : memref<f64>)
  %r = memref.load %y[] : memref<f64>
  return %r : f64
}

func.func @request(%x: memref<f64>, %dx: memref<f64>, %y: memref<f64>) {
  %r = ad.gradient @f(%x, %dx, %y) ["dup", "const"] : (memref<f64>, memref<f64>, memref<f64>) -> f64
  return
}

//--- unraised.mlir
func.func @region(%x: f64) -> f64 {
  // UNRAISED-DAG: unraised.mlir:[[@LINE+1]]:8: error: this 'scf.execute_region' is not in the form that ad-raise gives
  %r = scf.execute_region -> f64 {
    scf.yield %x : f64
  }
  return %r : f64
}

func.func @bits(%x: f64) -> f64 {
  // UNRAISED-DAG: unraised.mlir:[[@LINE+1]]:11: error: cannot differentiate through 'arith.bitcast'
  %bits = arith.bitcast %x : f64 to i64
  %r = arith.bitcast %bits : i64 to f64
  return %r : f64
}

func.func @requests(%x: f64) {
  %a:2 = ad.gradient @region(%x) ["out"] : (f64) -> (f64, f64)
  %b:2 = ad.gradient @bits(%x) ["out"] : (f64) -> (f64, f64)
  return
}

//--- unreached.mlir
// An op that no derivative reaches stays, for its own dialect's passes.
// UNREACHED-NOT: ad.gradient
// UNREACHED: "toy.measure"
func.func @f(%x: f64, %n: index) -> f64 {
  // UNLOWERED: unreached.mlir:[[@LINE+1]]:13: error: nothing lowers this 'toy.measure'
  %factor = "toy.measure"(%n) : (index) -> f64
  %r = arith.mulf %x, %factor : f64
  return %r : f64
}

func.func @request(%x: f64, %n: index) -> f64 {
  %r:2 = ad.gradient @f(%x, %n) ["out", "const"] : (f64, index) -> (f64, f64)
  return %r#1 : f64
}
