// linalg on memrefs, whose operands are overwritten, freed and shared: as arrays, and by way of loops.
// RUN: %cases
// RUN: ad-opt -ad-arrays %t.mlir -o %t.arrays.mlir
// RUN: not grep -E 'ad\.(gradient|tangent)' %t.arrays.mlir
// RUN: %compile-cases %t.arrays.mlir && %run-cases
// RUN: ad-opt -ad-import -ad-pipeline %t.mlir | mlir-translate --mlir-to-llvmir -o %t.ll
// RUN: %compile-cases %t.ll && %run-cases

#each = affine_map<(i) -> (i)>

func.func @matmul(%a: memref<13x9xf64>, %b: memref<9x37xf64>, %c: memref<13x37xf64>) {
  linalg.matmul ins(%a, %b : memref<13x9xf64>, memref<9x37xf64>) outs(%c : memref<13x37xf64>)
  return
}

func.func @overwritten(%a: memref<?x?xf64>, %b: memref<?x?xf64>, %s: f64) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?x?xf64>
  %t = memref.alloc(%n, %n) : memref<?x?xf64>
  linalg.fill ins(%s : f64) outs(%t : memref<?x?xf64>)
  linalg.matmul ins(%a, %b : memref<?x?xf64>, memref<?x?xf64>) outs(%t : memref<?x?xf64>)
  linalg.mul ins(%t, %a : memref<?x?xf64>, memref<?x?xf64>) outs(%a : memref<?x?xf64>)
  linalg.exp ins(%b : memref<?x?xf64>) outs(%b : memref<?x?xf64>)
  linalg.mul ins(%b, %b : memref<?x?xf64>, memref<?x?xf64>) outs(%t : memref<?x?xf64>)
  memref.copy %t, %b : memref<?x?xf64> to memref<?x?xf64>
  memref.dealloc %t : memref<?x?xf64>
  return
}

func.func @blocks(%a: memref<20x20xf64>) {
  %left = memref.subview %a[10, 0] [10, 10] [1, 1] : memref<20x20xf64> to memref<10x10xf64, strided<[20, 1], offset: 200>>
  %top = memref.subview %a[0, 0] [10, 10] [1, 2] : memref<20x20xf64> to memref<10x10xf64, strided<[20, 2]>>
  %rest = memref.subview %a[10, 10] [10, 10] [1, 1] : memref<20x20xf64> to memref<10x10xf64, strided<[20, 1], offset: 210>>
  %turned = memref.transpose %rest (i, j) -> (j, i) : memref<10x10xf64, strided<[20, 1], offset: 210>> to memref<10x10xf64, strided<[1, 20], offset: 210>>
  linalg.matmul ins(%left, %top : memref<10x10xf64, strided<[20, 1], offset: 200>>, memref<10x10xf64, strided<[20, 2]>>)
                outs(%turned : memref<10x10xf64, strided<[1, 20], offset: 210>>)
  linalg.square ins(%rest : memref<10x10xf64, strided<[20, 1], offset: 210>>) outs(%top : memref<10x10xf64, strided<[20, 2]>>)
  return
}

memref.global "private" constant @weights : memref<3xf64> = dense<[0.5, -1.0, 2.0]>

func.func private @advance(%w: memref<3x3xf64>, %from: memref<3xf64>, %to: memref<3xf64>) {
  %sum = memref.alloca() : memref<3xf64>
  %weights = memref.get_global @weights : memref<3xf64>
  memref.copy %weights, %sum : memref<3xf64> to memref<3xf64>
  linalg.matvec ins(%w, %from : memref<3x3xf64>, memref<3xf64>) outs(%sum : memref<3xf64>)
  linalg.map { math.sin } ins(%sum : memref<3xf64>) outs(%to : memref<3xf64>)
  return
}

func.func @steps(%w: memref<3x3xf64>, %x: memref<3xf64>) -> f64 {
  %c1 = arith.constant 1 : index
  %other = memref.alloc() : memref<3xf64>
  %spare = memref.alloc() : memref<3xf64>
  memref.copy %x, %spare : memref<3xf64> to memref<3xf64>
  %r:2 = affine.for %t = 0 to 5 iter_args(%from = %spare, %to = %other) -> (memref<3xf64>, memref<3xf64>) {
    func.call @advance(%w, %from, %to) : (memref<3x3xf64>, memref<3xf64>, memref<3xf64>) -> ()
    affine.for %i = 1 to 3 {
      %before = affine.load %x[%i - 1] : memref<3xf64>
      %own = memref.load %to[%i] : memref<3xf64>
      %product = arith.mulf %before, %own : f64
      %large = arith.cmpf ogt, %own, %before : f64
      scf.if %large {
        affine.store %product, %x[%i] : memref<3xf64>
      }
    }
    affine.yield %to, %from : memref<3xf64>, memref<3xf64>
  }
  %entry = memref.load %r#0[%c1] : memref<3xf64>
  memref.dealloc %other : memref<3xf64>
  memref.dealloc %spare : memref<3xf64>
  return %entry : f64
}

func.func @folds(%x: memref<2x4xf64>, %most: memref<2xf64>, %product: memref<4xf64>) {
  linalg.reduce { arith.maximumf } ins(%x : memref<2x4xf64>) outs(%most : memref<2xf64>) dimensions = [1]
  linalg.reduce { arith.mulf } ins(%x : memref<2x4xf64>) outs(%product : memref<4xf64>) dimensions = [0]
  linalg.broadcast ins(%most : memref<2xf64>) outs(%x : memref<2x4xf64>) dimensions = [1]
  return
}

func.func @lookup(%table: memref<4xf64>, %x: memref<5xf64>) {
  linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%x : memref<5xf64>) {
  ^bb0(%old: f64):
    %i = linalg.index 0 : index
    %place = affine.apply affine_map<(i) -> ((2 * i) mod 4)>(%i)
    %entry = memref.load %table[%place] : memref<4xf64>
    %sine = math.sin %entry : f64
    %new = arith.mulf %sine, %old : f64
    linalg.yield %new : f64
  }
  %seven = arith.constant 7.0 : f64
  linalg.fill ins(%seven : f64) outs(%table : memref<4xf64>)
  return
}

func.func @views(%x: memref<2x3xf64>, %y: memref<2x3xf64>) {
  %c0 = arith.constant 0 : index
  %flat = memref.collapse_shape %x [[0, 1]] : memref<2x3xf64> into memref<6xf64>
  %other = memref.expand_shape %flat [[0, 1]] output_shape [3, 2] : memref<6xf64> into memref<3x2xf64>
  %same = memref.reinterpret_cast %other to offset: [0], sizes: [2, 3], strides: [3, 1] : memref<3x2xf64> to memref<2x3xf64>
  %a = memref.load %flat[%c0] : memref<6xf64>
  %b = memref.load %y[%c0, %c0] : memref<2x3xf64>
  %less = arith.cmpf olt, %a, %b : f64
  %chosen = arith.select %less, %same, %y : memref<2x3xf64>
  linalg.mul ins(%x, %y : memref<2x3xf64>, memref<2x3xf64>) outs(%chosen : memref<2x3xf64>)
  return
}

func.func @as_tensors(%x: memref<?xf64>, %y: memref<?xf64>) {
  %a = bufferization.to_tensor %x : memref<?xf64> to tensor<?xf64>
  %b = math.sin %a : tensor<?xf64>
  %c = arith.mulf %a, %b : tensor<?xf64>
  bufferization.materialize_in_destination %c in writable %y : (tensor<?xf64>, memref<?xf64>) -> ()
  linalg.mul ins(%y, %y : memref<?xf64>, memref<?xf64>) outs(%x : memref<?xf64>)
  return
}

// An argument and a temporary change places; then comes a loop of blocks.
func.func @swaps(%x: memref<3xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %other = memref.alloc() : memref<3xf64>
  %r:2 = scf.for %t = %c0 to %c4 step %c1 iter_args(%from = %x, %to = %other) -> (memref<3xf64>, memref<3xf64>) {
    linalg.map { math.cos } ins(%from : memref<3xf64>) outs(%to : memref<3xf64>)
    scf.yield %to, %from : memref<3xf64>, memref<3xf64>
  }
  memref.dealloc %other : memref<3xf64>
  cf.br ^again(%c0 : index)
^again(%i: index):
  linalg.square ins(%x : memref<3xf64>) outs(%x : memref<3xf64>)
  %next = arith.addi %i, %c1 : index
  %more = arith.cmpi slt, %i, %c1 : index
  cf.cond_br %more, ^again(%next : index), ^end
^end:
  return
}

func.func @softmax(%x: memref<2x?xf64>) {
  linalg.softmax dimension(0) ins(%x : memref<2x?xf64>) outs(%x : memref<2x?xf64>)
  return
}
