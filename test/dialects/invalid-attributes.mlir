// An op's own attributes are checked for their spelling and their values.
// RUN: ad-opt %s -split-input-file -verify-diagnostics

func.func @misspelt(%p: !llvm.ptr, %d: !ad.linear<f64>) {
  // expected-error @+1 {{misspelling of one of its own}}
  ad.accumulate %d, %p {contented} : !ad.linear<f64>, !llvm.ptr
  return
}

// -----

func.func @misspelt_request() {
  // expected-error @+1 {{misspelling of one of its own}}
  ad.gradient @misspelt_request() [] {widt = 2} : () -> ()
  return
}

// -----

func.func @misspelt_offload() {
  // expected-error @+1 {{misspelling of one of its own}}
  offload.barrier {insweep}
  return
}

// -----

func.func @users_own(%p: !llvm.ptr, %d: !ad.linear<f64>) {
  ad.accumulate %d, %p {reviewed, my.contented} : !ad.linear<f64>, !llvm.ptr
  return
}

// -----

func.func @sharing(%p: !llvm.ptr, %d: !ad.linear<f64>) {
  // expected-error @+1 {{attribute 'sharing' failed to satisfy constraint: one of "team",}}
  ad.accumulate %d, %p {sharing = "all"} : !ad.linear<f64>, !llvm.ptr
  return
}

// -----

func.func @sweep(%n: i64, %p: !llvm.ptr) {
  // expected-error @+1 {{attribute 'sweep' failed to satisfy constraint: one of "tangents",}}
  ad.copy "reverse" "|d" %p from %p, %n
  return
}

// -----

func.func @pattern(%n: i64, %p: !llvm.ptr) {
  // expected-error @+1 {{'pattern' failed to satisfy constraint: string of the characters}}
  ad.copy "tangents" "|x" %p from %p, %n
  return
}

// -----

func.func @needs(%x: f64) {
  // expected-error @+1 {{'needs' failed to satisfy constraint: string of the characters "01"}}
  ad.gradient @needs(%x) ["const"] {needs = "2"} : (f64) -> ()
  return
}

// -----

func.func @activities(%n: i64) {
  // expected-error @+2 {{'activities' failed to satisfy constraint: string of the characters}}
  offload.launch "k" blocks(%n, %n, %n) threads(%n, %n, %n) ()
      {derivative = "gradient", activities = "x"} : () -> ()
  return
}

// -----

func.func @derivative(%n: i64) {
  // expected-error @+2 {{'derivative' failed to satisfy constraint: one of "tangent", "gradient"}}
  offload.launch "k" blocks(%n, %n, %n) threads(%n, %n, %n) ()
      {derivative = "hessian"} : () -> ()
  return
}

// -----

func.func @kind_too_large() {
  // expected-error @+1 {{attribute 'kind' failed to satisfy constraint}}
  ad.observe "x"() {kind = 5}
  return
}

// -----

func.func @kind_negative() {
  // expected-error @+1 {{attribute 'kind' failed to satisfy constraint}}
  ad.observe "x"() {kind = -1}
  return
}
