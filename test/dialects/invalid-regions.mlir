// The ops with regions, and those that have to stand in a certain place.
// RUN: ad-opt %s -split-input-file -verify-diagnostics

func.func @parallel_arguments(%t: i32) {
  // expected-error @+1 {{has a region that takes its operands}}
  ad.parallel(%t) : (i32) -> () {
  ^bb0(%threads: i32, %extra: f64):
    ad.yield
  }
  return
}

// -----

func.func @parallel_results(%t: i32) {
  // expected-error @+1 {{ends its region with an `ad.yield` of its results}}
  %0 = ad.parallel(%t) : (i32) -> f64 {
  ^bb0(%threads: i32):
    ad.yield
  }
  return
}

// -----

func.func @parallel_terminator(%t: i32) {
  // expected-error @+1 {{ends its region with an `ad.yield` of its results}}
  ad.parallel(%t) : (i32) -> () {
  ^bb0(%threads: i32):
    llvm.unreachable
  }
  return
}

// -----

func.func @parallel_isolation(%x: f64, %t: i32) {
  // expected-note @+1 {{required by region isolation constraints}}
  %0 = "ad.parallel"(%t) ({
  ^bb0(%threads: i32):
    // expected-error @+1 {{using value defined outside the region}}
    ad.yield %x : f64
  }) : (i32) -> f64
  return
}

// -----

func.func @fused_arguments(%n: i64) {
  // expected-error @+1 {{has a region that takes its operands}}
  ad.fused(%n) : (i64) -> () {
  ^bb0(%count: i64, %extra: f64):
    ad.yield
  }
  return
}

// -----

func.func @fused_results(%n: i64) {
  // expected-error @+1 {{ends its region with an `ad.yield` of its results}}
  %0 = ad.fused(%n) : (i64) -> f64 {
  ^bb0(%count: i64):
    ad.yield
  }
  return
}

// -----

func.func @fused_terminator(%n: i64) {
  // expected-error @+1 {{ends its region with an `ad.yield` of its results}}
  ad.fused(%n) : (i64) -> () {
  ^bb0(%count: i64):
    llvm.unreachable
  }
  return
}

// -----

func.func @fused_isolation(%x: f64, %n: i64) {
  // expected-note @+1 {{required by region isolation constraints}}
  %0 = "ad.fused"(%n) ({
  ^bb0(%count: i64):
    // expected-error @+1 {{using value defined outside the region}}
    ad.yield %x : f64
  }) : (i64) -> f64
  return
}

// -----

func.func @replayed_arguments(%n: i64) {
  // expected-error @+1 {{has a region that takes its operands}}
  ad.replayed(%n) : (i64) -> () {
  ^bb0(%count: i64, %extra: f64):
    ad.yield
  }
  return
}

// -----

func.func @replayed_results(%n: i64) {
  // expected-error @+1 {{ends its region with an `ad.yield` of its results}}
  %0 = ad.replayed(%n) : (i64) -> f64 {
  ^bb0(%count: i64):
    ad.yield
  }
  return
}

// -----

func.func @replayed_terminator(%n: i64) {
  // expected-error @+1 {{ends its region with an `ad.yield` of its results}}
  ad.replayed(%n) : (i64) -> () {
  ^bb0(%count: i64):
    llvm.unreachable
  }
  return
}

// -----

func.func @replayed_isolation(%x: f64, %n: i64) {
  // expected-note @+1 {{required by region isolation constraints}}
  %0 = "ad.replayed"(%n) ({
  ^bb0(%count: i64):
    // expected-error @+1 {{using value defined outside the region}}
    ad.yield %x : f64
  }) : (i64) -> f64
  return
}

// -----

func.func @checkpointed_arguments(%n: i64, %p: !llvm.ptr) {
  // expected-error @+1 {{has a region that takes its operands}}
  ad.checkpointed(%p, %n) : (!llvm.ptr, i64) -> () {
  ^bb0(%snapshots: !llvm.ptr, %step: i64, %extra: f64):
    ad.yield
  }
  return
}

// -----

func.func @checkpointed_results(%n: i64, %p: !llvm.ptr) {
  // expected-error @+1 {{ends its region with an `ad.yield` of its results}}
  %0 = ad.checkpointed(%p, %n) : (!llvm.ptr, i64) -> f64 {
  ^bb0(%snapshots: !llvm.ptr, %step: i64):
    ad.yield
  }
  return
}

// -----

func.func @checkpointed_terminator(%n: i64, %p: !llvm.ptr) {
  // expected-error @+1 {{ends its region with an `ad.yield` of its results}}
  ad.checkpointed(%p, %n) : (!llvm.ptr, i64) -> () {
  ^bb0(%snapshots: !llvm.ptr, %step: i64):
    llvm.unreachable
  }
  return
}

// -----

func.func @checkpointed_isolation(%x: f64, %n: i64, %p: !llvm.ptr) {
  // expected-note @+1 {{required by region isolation constraints}}
  %0 = "ad.checkpointed"(%p, %n) ({
  ^bb0(%snapshots: !llvm.ptr, %step: i64):
    // expected-error @+1 {{using value defined outside the region}}
    ad.yield %x : f64
  }) : (!llvm.ptr, i64) -> f64
  return
}

// -----

func.func @argument_type(%x: f64) {
  // expected-error @+1 {{has a region that takes its operands}}
  ad.fused(%x) : (f64) -> () {
  ^bb0(%narrow: f32):
    ad.yield
  }
  return
}

// -----

func.func @result_type(%x: f64) {
  // expected-error @+1 {{ends its region with an `ad.yield` of its results}}
  %0 = ad.fused(%x) : (f64) -> f32 {
  ^bb0(%wide: f64):
    ad.yield %wide : f64
  }
  return
}

// -----

func.func @empty_block(%x: f64) {
  // expected-error @+1 {{expects a non-empty block}}
  ad.fused(%x) : (f64) -> () {
  ^bb0(%y: f64):
  }
  return
}

// -----

func.func @no_threads() {
  // expected-error @+1 {{takes the number of threads first}}
  ad.parallel() : () -> () {
    ad.yield
  }
  return
}

// -----

func.func @wide_threads(%n: i64) {
  // expected-error @+1 {{takes the number of threads first}}
  ad.parallel(%n) : (i64) -> () {
  ^bb0(%threads: i64):
    ad.yield
  }
  return
}

// -----

func.func @no_snapshots(%n: i64) {
  // expected-error @+1 {{takes the loop's snapshots first}}
  ad.checkpointed(%n, %n) : (i64, i64) -> () {
  ^bb0(%snapshots: i64, %step: i64):
    ad.yield
  }
  return
}

// -----

func.func @no_step(%p: !llvm.ptr) {
  // expected-error @+1 {{takes the number of the step second}}
  ad.checkpointed(%p) : (!llvm.ptr) -> () {
  ^bb0(%snapshots: !llvm.ptr):
    ad.yield
  }
  return
}

// -----

func.func @abort_arguments(%c: i1) {
  // expected-error @+1 {{region should have no arguments}}
  ad.abort_if %c {
  ^bb0(%extra: f64):
    ad.yield
  }
  return
}

// -----

func.func @abort_results(%x: f64, %c: i1) {
  // expected-error @+1 {{ends its region with an `ad.yield` of its results}}
  ad.abort_if %c {
    ad.yield %x : f64
  }
  return
}

// -----

func.func @abort_terminator(%c: i1) {
  // expected-error @+1 {{ends its region with an `ad.yield` of its results}}
  ad.abort_if %c {
    llvm.unreachable
  }
  return
}

// -----

func.func @abort_condition(%n: i64) {
  // expected-error @+1 {{must be 1-bit signless integer}}
  "ad.abort_if"(%n) ({
    ad.yield
  }) : (i64) -> ()
  return
}

// -----

func.func @abort_is_not_isolated(%x: f64, %c: i1, %p: !llvm.ptr) {
  ad.abort_if %c {
    llvm.store %x, %p : f64, !llvm.ptr
    ad.yield
  }
  return
}

// -----

func.func @stray_yield() {
  // expected-error @+1 {{expects parent op to be one of}}
  ad.yield
}

// -----

func.func @early_yield() {
  ad.fused() : () -> () {
    // expected-error @+1 {{must be the last operation in the parent block}}
    "ad.yield"() : () -> ()
    ad.yield
  }
  return
}

// -----

func.func @nested_borrow(%c: i1) {
  scf.if %c {
    // expected-error @+1 {{expects parent op 'func.func'}}
    ad.borrow
  }
  return
}

// -----

func.func @borrow_from_integer(%n: i64) {
  // expected-error @+1 {{must be generic pointer}}
  "ad.borrow"(%n) : (i64) -> ()
  return
}

// -----

func.func @never_rewound() {
  // expected-error @+1 {{is used by one `ad.tape_rewind` in its block}}
  %top, %end = ad.tape_mark
  return
}

// -----

func.func @rewound_twice() {
  // expected-error @+1 {{is used by one `ad.tape_rewind` in its block}}
  %top, %end = ad.tape_mark
  ad.tape_rewind %top, %end
  ad.tape_rewind %top, %end
  return
}

// -----

func.func @rewound_elsewhere(%c: i1) {
  // expected-error @+1 {{is used by one `ad.tape_rewind` in its block}}
  %top, %end = ad.tape_mark
  scf.if %c {
    ad.tape_rewind %top, %end
  }
  return
}

// -----

func.func @region_without_a_block() {
  // expected-error @+1 {{region with 1 blocks}}
  "ad.fused"() ({}) : () -> ()
  return
}
