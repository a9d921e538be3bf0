// cf, scf, affine and memref without linalg, which go through import.
// RUN: %cases
// RUN: ad-opt -ad-import -ad-pipeline %t.mlir | mlir-opt | mlir-translate --mlir-to-llvmir -o %t.ll
// RUN: %compile-cases %t.ll && %run-cases

func.func private @erf(f64) -> f64

func.func private @power(%x: f64, %n: i32) -> f64 {
  %one = arith.constant 1 : i32
  cf.switch %n : i32, [default: ^more, 0: ^last(%x : f64), 7: ^last(%x : f64)]
^more:
  %less = arith.subi %n, %one : i32
  %rest = call @power(%x, %less) : (f64, i32) -> f64
  %product = arith.mulf %rest, %x : f64
  cf.br ^last(%product : f64)
^last(%r: f64):
  %error = call @erf(%r) : (f64) -> f64
  return %error : f64
}

func.func @branches(%x: f64, %y: f64) -> (f64, f64) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  cf.br ^loop(%zero, %x : i32, f64)
^loop(%i: i32, %p: f64):
  %term = call @power(%y, %i) : (f64, i32) -> f64
  %next = arith.mulf %p, %term : f64
  %count = arith.addi %i, %one : i32
  %again = arith.cmpi slt, %count, %three : i32
  %finite = math.isfinite %next : f64
  cf.assert %finite, "it has overflowed"
  cf.cond_br %again, ^loop(%count, %next : i32, f64), ^end
^end:
  return %next, %p : f64, f64
}

func.func @regions(%x: memref<2x?xf64>, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = memref.dim %x, %c1 : memref<2x?xf64>
  scf.forall (%i, %j) in (2, %n) {
    %old = memref.load %x[%i, %j] : memref<2x?xf64>
    %new = scf.index_switch %j -> f64
    case 1 {
      %sine = math.sin %old : f64
      scf.yield %sine : f64
    }
    default {
      %scaled = arith.mulf %old, %s : f64
      scf.yield %scaled : f64
    }
    memref.store %new, %x[%i, %j] : memref<2x?xf64>
  }
  %product = scf.parallel (%i, %j) = (%c0, %c0) to (%c2, %n) step (%c1, %c2) init (%s) -> f64 {
    %entry = memref.load %x[%i, %j] : memref<2x?xf64>
    scf.reduce(%entry : f64) {
    ^bb0(%a: f64, %b: f64):
      %both = arith.mulf %a, %b : f64
      scf.reduce.return %both : f64
    }
  }
  %limit = arith.constant 3.0 : f64
  %r = scf.while (%p = %product) : (f64) -> f64 {
    %small = arith.cmpf olt, %p, %limit : f64
    scf.condition(%small) %p : f64
  } do {
  ^bb0(%p: f64):
    %next = scf.execute_region -> f64 {
      %more = math.fma %p, %p, %s : f64
      %most = arith.addf %more, %p : f64
      scf.yield %most : f64
    }
    scf.yield %next : f64
  }
  return %r : f64
}

func.func @affine(%x: memref<8xf64>) -> f64 {
  affine.for %i = 0 to 8 step 2 {
    affine.for %j = max affine_map<(i) -> (1, i - 1)>(%i) to min affine_map<(i) -> (8, i + 2)>(%i) {
      affine.if affine_set<(i, j) : (i + j - 3 >= 0)>(%i, %j) {
        %a = affine.load %x[%j - 1] : memref<8xf64>
        %b = affine.load %x[%i floordiv 2] : memref<8xf64>
        %c = math.fma %a, %b, %a : f64
        affine.store %c, %x[%j] : memref<8xf64>
      }
    }
  }
  %pair = affine.vector_load %x[3] : memref<8xf64>, vector<2xf64>
  affine.vector_store %pair, %x[0] : memref<8xf64>, vector<2xf64>
  %most = affine.parallel (%i) = (0) to (8) reduce ("maximumf") -> f64 {
    %entry = affine.load %x[%i] : memref<8xf64>
    affine.yield %entry : f64
  }
  return %most : f64
}

memref.global "private" @state : memref<2xf64> = dense<0.0>

func.func private @doubled(%x: memref<?xf64, strided<[?], offset: ?>>) -> memref<?xf64> {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf64, strided<[?], offset: ?>>
  %copy = memref.alloc(%n) {alignment = 64} : memref<?xf64>
  memref.copy %x, %copy : memref<?xf64, strided<[?], offset: ?>> to memref<?xf64>
  %twice = index.add %n, %n
  %more = memref.realloc %copy(%twice) : memref<?xf64> to memref<?xf64>
  %half = memref.subview %more[%n] [%n] [1] : memref<?xf64> to memref<?xf64, strided<[1], offset: ?>>
  memref.copy %x, %half : memref<?xf64, strided<[?], offset: ?>> to memref<?xf64, strided<[1], offset: ?>>
  return %more : memref<?xf64>
}

func.func @memory(%x: memref<?x2xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %n = memref.dim %x, %c0 : memref<?x2xf64>
  %column = memref.subview %x[0, 1] [%n, 1] [1, 1] : memref<?x2xf64> to memref<?xf64, strided<[2], offset: 1>>
  %any = memref.cast %column : memref<?xf64, strided<[2], offset: 1>> to memref<?xf64, strided<[?], offset: ?>>
  %long = call @doubled(%any) : (memref<?xf64, strided<[?], offset: ?>>) -> memref<?xf64>
  %a = memref.load %long[%c4] : memref<?xf64>
  %state = memref.get_global @state : memref<2xf64>
  memref.store %a, %state[%c1] : memref<2xf64>
  %bytes = memref.alloca() {alignment = 8} : memref<16xi8>
  %pair = memref.view %bytes[%c0][] : memref<16xi8> to memref<2xf64>
  memref.copy %state, %pair : memref<2xf64> to memref<2xf64>
  %b = memref.load %pair[%c1] : memref<2xf64>
  %square = arith.mulf %b, %b : f64
  %unused = memref.atomic_rmw addf %square, %x[%c0, %c0] : (f64, memref<?x2xf64>) -> f64
  %unranked = memref.cast %long : memref<?xf64> to memref<*xf64>
  %ranked = memref.cast %unranked : memref<*xf64> to memref<6xf64>
  %c = memref.load %ranked[%c0] : memref<6xf64>
  memref.dealloc %long : memref<?xf64>
  %r = arith.mulf %c, %square : f64
  return %r : f64
}

// The array level leaves a fold of two values.
func.func @coupled(%x: tensor<4xf64>, %start: tensor<f64>) -> tensor<f64> {
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
         ins(%x : tensor<4xf64>) outs(%start, %start : tensor<f64>, tensor<f64>) {
  ^bb0(%entry: f64, %a: f64, %b: f64):
    %next = math.fma %a, %entry, %b : f64
    linalg.yield %next, %a : f64, f64
  } -> (tensor<f64>, tensor<f64>)
  return %r#0 : tensor<f64>
}
