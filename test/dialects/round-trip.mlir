// Every op reads back the same from its custom form, its generic form and bytecode.
// RUN: ad-opt %s -o %t.custom && FileCheck %s < %t.custom
// RUN: ad-opt %s -mlir-print-op-generic -o %t.generic
// RUN: ad-opt %t.custom -mlir-print-op-generic | diff %t.generic -
// RUN: ad-opt %t.generic | diff %t.custom -
// RUN: ad-opt %s -emit-bytecode | ad-opt -mlir-print-op-generic | diff %t.generic -
//
// No op of the dialects is missing here.
// RUN: sed -n 's/^def \(Ad\|Offload\)_\(.*\)Op :.*/\1.\2/p' %root/dialects/{Ad,Offload}.td \
// RUN:   | tr A-Z a-z | sort > %t.defined
// RUN: grep -oE '"(ad|offload)\.[a-z_]+"\(' %t.generic | tr -d '"(_' | sort -u | diff %t.defined -

!d = !ad.linear<f64>

// Without a version, reading would replace the ad.team.
module attributes {ad.version = 2} {

func.func private @f(f64) -> f64

func.func @requests(%x: f64, %p: !llvm.ptr) {
  %0:3 = ad.gradient @f(%x) ["out"] {layout = "", names = ["x"], width = 2, uniform, derived,
                                    needs = "1", inner, existing} : (f64) -> (f64, f64, f64)
  %1:3 = ad.gradient @f(%x, %p) ["out"] {split} : (f64, !llvm.ptr) -> (f64, !llvm.ptr, !llvm.ptr)
  %2:2 = ad.tangent @f(%x, %x) ["dup"] {sparsity} : (f64, f64) -> (f64, f64)
  %3 = ad.detach %x : f64
  %4 = ad.no_diff %p, "p" {lenient, passed} : !llvm.ptr
  %5 = ad.custom @f(%x) {forward = @f, augment = @f, reverse = @f, partials = @f, everywhere,
                         writes = array<i32: 0>} : (f64) -> f64
  ad.typed %p, "0 p 0 1 0;" : !llvm.ptr
  ad.observe "x"(%x) {kind = 0, variable = 1, order = 1, offset = 8, lane = 0, element = f64,
                      backward} : f64
  ad.observe "line"() {kind = 2}
  %6 = ad.apply "hypot"(%x, %x) : (f64, f64) -> f64
  return
}

func.func @linear(%x: f64, %c: i1, %lane: i32) {
  %d = ad.zero : !d
  %0 = ad.add %d, %d : !d
  %1 = ad.scale %d by %x : !d
  %2 = ad.select %c, %0, %1 : !d
  %3 = ad.cast %d : !d to !ad.linear<f32>
  %4 = ad.pack %0, %1 : (!d, !d) -> !ad.linear<f64, 2>
  %5:2 = ad.unpack %4 : (!ad.linear<f64, 2>) -> (!d, !d)
  %6 = ad.shuffle %d, %lane, %lane {transposed} : !d
  %7 = ad.wrap %x : !d
  %8 = ad.unwrap %d : !d
  ad.require_zero %d, "message" : !d
  %9 = ad.is_zero %d : !d
  %10 = ad.unused "message" : !d
  return
}

func.func @shadows(%d: !d, %p: !llvm.ptr, %n: i64) {
  %0 = ad.load %p {mixed, sharing = "team"} : !llvm.ptr -> !d
  %1 = ad.take %p {tagged, sharing = "maker"} : !llvm.ptr -> !d
  ad.store %d, %p {early, overlaid, sharing = "block"} : !d, !llvm.ptr
  ad.accumulate %d, %p {contended, sharing = "atomic"} : !d, !llvm.ptr
  ad.copy "adjoints" "|dp" %p from %p, %n {message = "message", tagged_target, tagged_source,
                                          contended, shared_source, sharing = "team"}
  ad.library "routine" ""(%n) {backward, muted, shared = 1, sharing = "team"} : i64
  return
}

func.func @calls(%x: f64, %d: !d) {
  %0 = ad.call @f(%x) : (f64) -> f64
  %1 = ad.rule_call @f(%x) : (f64) -> f64
  %2 = ad.pullback @f(%x) : (f64) -> f64
  %3:2 = ad.forward_call @f(%x) : (f64) -> (f64, !llvm.ptr)
  %4 = ad.reverse_call @f(%3#1, %d) : (!llvm.ptr, !d) -> !d
  ad.reverse_only_call @f(%x) : (f64) -> ()
  return
}

func.func @regions(%x: f64, %c: i1, %p: !llvm.ptr, %n: i64, %threads: i32) {
  ad.team {nested, turns}
  ad.tie %c, "model.c:3: warning: a tie"
  ad.guard "a loss", %x, %p : f64, !llvm.ptr
  ad.abort_if %c attributes {ad.muted} {
    ad.yield
  }
  %0 = ad.fused(%x) {keeps_tape} : (f64) -> f64 {
  ^bb0(%y: f64):
    ad.yield %y : f64
  }
  ad.replayed() : () -> () {
    ad.yield
  }
  ad.steps(%p, %n) : (!llvm.ptr, i64) -> () {
  ^bb0(%loop: !llvm.ptr, %chunk: i64):
    ad.touch %loop, %chunk {journal, backward}
    %copy = ad.backup %loop, %chunk
    %arena = ad.arena
    ad.reload %chunk : i64
    ad.deadline %chunk : i64
    ad.forget %copy
    ad.yield
  }
  ad.checkpointed(%p, %n) : (!llvm.ptr, i64) -> () {
  ^bb0(%snapshots: !llvm.ptr, %step: i64):
    ad.yield
  }
  ad.parallel(%threads) {linear, nested, turns, reverse_turns, adds, events} : (i32) -> () {
  ^bb0(%size: i32):
    ad.barrier {reverse}
    %event = ad.event
    ad.recall %event {last}
    ad.yield
  }
  return
}

// The result of the op after an ad.borrow is not taken for its operand.
// CHECK-LABEL: @tape
// CHECK-NEXT: ad.borrow{{$}}
// CHECK-NEXT: %{{.*}} = ad.slot
func.func @tape(%x: f64, %p: !llvm.ptr, %n: i64) {
  ad.borrow
  %slot = ad.slot : !ad.slot<f64>
  ad.save %x in %slot : !ad.slot<f64>
  ad.undo %x, %p : f64, !llvm.ptr
  %top, %end = ad.tape_mark
  %memory = ad.scratch %n align 16
  ad.tape_rewind %top, %end
  %copy = ad.keep %p, %n, %n, %n, %n, %n
  ad.release %p(%p, %n, %n)
  %seed = ad.turn(%x) : (f64) -> !d
  %saved = ad.restore %slot : !ad.slot<f64>
  return
}

// CHECK-LABEL: @given_arena(
// CHECK-SAME: %[[ARENA:[a-z0-9_]+]]: !llvm.ptr
// CHECK-NEXT: ad.borrow from %[[ARENA]]{{$}}
func.func @given_arena(%arena: !llvm.ptr) {
  ad.borrow from %arena
  %slot = ad.slot : !ad.slot<f64>
  return
}

func.func @device(%x: f64, %p: !llvm.ptr, %n: i64) {
  offload.barrier {in_sweep}
  offload.barrier
  %0 = offload.thread_id "x"
  %1 = offload.block_id "y"
  %2 = offload.block_dim "z"
  %3 = offload.grid_dim "x"
  offload.barrier lanes %0
  %4 = offload.shuffle %x from %0 among %1 : f64
  %task = offload.launch "kernel" blocks(%n, %n, %n) threads(%n, %n, %n) (%p, %p)
      {writes = array<i32: 0>, derivative = "gradient", activities = "d"}
      : (!llvm.ptr, !llvm.ptr) -> !llvm.ptr
  return
}


// CHECK-LABEL: @lanewise
func.func @lanewise(%one: !d, %factors: vector<2xf64>, %mask: vector<2xi1>) -> !ad.linear<f64, 4> {
  %0 = ad.slice %one from 0 by 0 : !d to !ad.linear<f64, 2>
  // CHECK: ad.scale {{.*}} : !ad.linear<f64, 2> lanewise
  %1 = ad.scale %0 by %factors : !ad.linear<f64, 2> lanewise
  %2 = ad.select %mask, %0, %1 : !ad.linear<f64, 2> lanewise
  %3 = ad.slice %2 from 1 by 2 {transposed} : !ad.linear<f64, 2> to !ad.linear<f64, 4>
  return %3 : !ad.linear<f64, 4>
}
}
