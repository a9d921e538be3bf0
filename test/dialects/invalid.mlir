// RUN: ad-opt %s -split-input-file -verify-diagnostics

func.func @unknown(%x: f64) {
  // expected-error @+1 {{@nowhere is not a function}}
  ad.gradient @nowhere(%x) ["const"] : (f64) -> ()
  return
}

// -----

func.func @activities(%x: f64) {
  // expected-error @+1 {{needs one activity for each argument}}
  ad.gradient @activities(%x) [] : (f64) -> ()
  return
}

// -----

func.func @word(%x: f64) {
  // expected-error @+1 {{array of activities}}
  ad.gradient @word(%x) ["active"] : (f64) -> ()
  return
}

// -----

func.func @shadow(%p: !llvm.ptr) {
  // expected-error @+1 {{must have type '(!llvm.ptr, !llvm.ptr) -> ()'}}
  ad.gradient @shadow(%p) ["dup"] : (!llvm.ptr) -> ()
  return
}

// -----

func.func @forward_out(%x: f64) {
  // expected-error @+1 {{cannot take 'f64' as "out"}}
  ad.tangent @forward_out(%x) ["out"] : (f64) -> f64
  return
}

// -----

func.func @precision(%t: !ad.linear<f64>, %x: f32) {
  // expected-error @+1 {{has one 'factor' for all lanes, or a vector with one for each}}
  %0 = "ad.scale"(%t, %x) : (!ad.linear<f64>, f32) -> !ad.linear<f64>
  return
}

// -----

func.func @nested_turn(%c: i1) {
  scf.if %c {
    // expected-error @+1 {{expects parent op 'func.func'}}
    ad.turn() : () -> ()
  }
  return
}

// -----

func.func @axis() {
  // expected-error @+1 {{one of "x", "y", "z"}}
  %0 = offload.thread_id "w"
  return
}

// -----

func.func @slice(%wide: !ad.linear<f64, 4>) {
  // expected-error @+1 {{takes lanes that its source has}}
  %0 = ad.slice %wide from 2 by 2 : !ad.linear<f64, 4> to !ad.linear<f64, 2>
  return
}
