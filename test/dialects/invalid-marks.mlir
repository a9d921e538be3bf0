// The attributes of dialects/Marks.td are checked for their name, type, op and value.
// RUN: ad-opt %s -split-input-file -verify-diagnostics

func.func @unknown(%x: f64) {
  // expected-error @+1 {{has the unknown attribute "ad.partal"}}
  %0 = math.sin %x {ad.partal} : f64
  return
}

// -----

// expected-error @+1 {{has the unknown attribute "offload.architecture"}}
module attributes {offload.architecture = "sm_80"} {}

// -----

func.func @wrong_type(%p: !llvm.ptr) {
  // expected-error @+1 {{cannot have "one" as its "ad.space"}}
  %0 = llvm.load %p {ad.space = "one"} : !llvm.ptr -> f64
  return
}

// -----

// expected-error @+1 {{cannot have 80 : i64 as its "offload.arch"}}
module attributes {offload.arch = 80} {}

// -----

func.func @wrong_op(%x: f64, %p: !llvm.ptr) {
  // expected-error @+1 {{cannot have the attribute "ad.stable"}}
  llvm.store %x, %p {ad.stable} : f64, !llvm.ptr
  return
}

// -----

// expected-error @+1 {{cannot have the attribute "offload.arch"}}
func.func private @not_a_module() attributes {offload.arch = "sm_80"}

// -----

func.func @wrong_value(%p: !llvm.ptr) {
  // expected-error @+1 {{cannot have "all" as its "ad.sharing"}}
  %0 = ad.load %p {ad.sharing = "all"} : !llvm.ptr -> !ad.linear<f64>
  return
}

// -----

func.func @accepted(%p: !llvm.ptr) {
  %0 = llvm.load %p {ad.space = 1, ad.stable} : !llvm.ptr -> f64
  %1 = ad.load %p {ad.sharing = "team"} : !llvm.ptr -> !ad.linear<f64>
  return
}
