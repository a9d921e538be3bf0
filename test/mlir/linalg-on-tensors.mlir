// Each request stays at the array level. The same requests then go by way of loops.
// RUN: %cases
// RUN: ad-opt -ad-arrays %t.mlir -o %t.arrays.mlir
// RUN: not grep -E 'ad\.(gradient|tangent)|scf\.(for|while)|memref\.alloc' %t.arrays.mlir
// RUN: %compile-cases -O1 %t.arrays.mlir && %run-cases
// RUN: ad-opt -ad-import -ad-pipeline %t.mlir | mlir-translate --mlir-to-llvmir -o %t.ll
// RUN: %compile-cases %t.ll && %run-cases

#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>

func.func @matmul(%a: tensor<13x9xf64>, %b: tensor<9x37xf64>, %c: tensor<13x37xf64>) -> tensor<13x37xf64> {
  %r = linalg.matmul ins(%a, %b : tensor<13x9xf64>, tensor<9x37xf64>) outs(%c : tensor<13x37xf64>) -> tensor<13x37xf64>
  return %r : tensor<13x37xf64>
}

func.func @square(%a: tensor<?x?xf64>) -> tensor<?x?xf64> {
  %r = linalg.matmul indexing_maps = [affine_map<(i, j, k) -> (k, i)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]
       ins(%a, %a : tensor<?x?xf64>, tensor<?x?xf64>) outs(%a : tensor<?x?xf64>) -> tensor<?x?xf64>
  return %r : tensor<?x?xf64>
}

func.func @batches(%a: tensor<2x8x9xf64>, %b: tensor<2x9x10xf64>, %c: tensor<2x8x10xf64>) -> tensor<2x8x10xf64> {
  %r = linalg.batch_matmul ins(%a, %b : tensor<2x8x9xf64>, tensor<2x9x10xf64>) outs(%c : tensor<2x8x10xf64>) -> tensor<2x8x10xf64>
  return %r : tensor<2x8x10xf64>
}

func.func @quadratic(%a: tensor<?x?xf64>, %x: tensor<?xf64>, %start: tensor<f64>) -> tensor<f64> {
  %y = linalg.matvec ins(%a, %x : tensor<?x?xf64>, tensor<?xf64>) outs(%x : tensor<?xf64>) -> tensor<?xf64>
  %z = linalg.vecmat ins(%y, %a : tensor<?xf64>, tensor<?x?xf64>) outs(%x : tensor<?xf64>) -> tensor<?xf64>
  %r = linalg.dot ins(%y, %z : tensor<?xf64>, tensor<?xf64>) outs(%start : tensor<f64>) -> tensor<f64>
  return %r : tensor<f64>
}

func.func @convolution(%image: tensor<1x6x21x8xf64>, %filter: tensor<2x3x8x9xf64>, %bias: tensor<9xf64>) -> tensor<1x2x10x9xf64> {
  %empty = tensor.empty() : tensor<1x2x10x9xf64>
  %start = linalg.broadcast ins(%bias : tensor<9xf64>) outs(%empty : tensor<1x2x10x9xf64>) dimensions = [0, 1, 2]
  %r = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>, dilations = dense<[3, 1]> : tensor<2xi64>}
       ins(%image, %filter : tensor<1x6x21x8xf64>, tensor<2x3x8x9xf64>) outs(%start : tensor<1x2x10x9xf64>) -> tensor<1x2x10x9xf64>
  return %r : tensor<1x2x10x9xf64>
}

func.func @signal(%x: tensor<70xf64>, %taps: tensor<11xf64>, %y: tensor<60xf64>) -> tensor<60xf64> {
  %r = linalg.conv_1d ins(%x, %taps : tensor<70xf64>, tensor<11xf64>) outs(%y : tensor<60xf64>) -> tensor<60xf64>
  return %r : tensor<60xf64>
}

func.func @pooling(%image: tensor<1x5x5x2xf64>, %start: tensor<1x2x2x2xf64>) -> (tensor<1x2x2x2xf64>, tensor<1x2x2x2xf64>) {
  %window = tensor.empty() : tensor<3x3xf64>
  %most = linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>} ins(%image, %window : tensor<1x5x5x2xf64>, tensor<3x3xf64>)
          outs(%start : tensor<1x2x2x2xf64>) -> tensor<1x2x2x2xf64>
  %sum = linalg.pooling_nhwc_sum {strides = dense<2> : tensor<2xi64>} ins(%image, %window : tensor<1x5x5x2xf64>, tensor<3x3xf64>)
         outs(%start : tensor<1x2x2x2xf64>) -> tensor<1x2x2x2xf64>
  return %most, %sum : tensor<1x2x2x2xf64>, tensor<1x2x2x2xf64>
}

func.func @softmax(%x: tensor<2x4xf64>) -> tensor<2x4xf64> {
  %empty = tensor.empty() : tensor<2x4xf64>
  %r = linalg.softmax dimension(1) ins(%x : tensor<2x4xf64>) outs(%empty : tensor<2x4xf64>) -> tensor<2x4xf64>
  return %r : tensor<2x4xf64>
}

func.func @product(%x: tensor<2x?x4xf64>, %start: tensor<?xf64>) -> tensor<?xf64> {
  %r = linalg.reduce { arith.mulf } ins(%x : tensor<2x?x4xf64>) outs(%start : tensor<?xf64>) dimensions = [0, 2]
  return %r : tensor<?xf64>
}

// The order of this fold matters, and it counts in a second output.
func.func @recurrence(%x: tensor<2x4xf64>, %start: tensor<2xf64>, %rate: f64) -> tensor<2xf64> {
  %ones = arith.constant dense<1> : tensor<2xi32>
  %one = arith.constant 1 : i32
  %r:2 = linalg.generic {indexing_maps = [#each, #row, #row], iterator_types = ["parallel", "reduction"]}
         ins(%x : tensor<2x4xf64>) outs(%start, %ones : tensor<2xf64>, tensor<2xi32>) {
  ^bb0(%entry: f64, %state: f64, %count: i32):
    %weight = arith.sitofp %count : i32 to f64
    %scaled = arith.mulf %entry, %weight : f64
    %mixed = math.fma %state, %rate, %scaled : f64
    %next = math.sin %mixed : f64
    %more = arith.addi %count, %one : i32
    linalg.yield %next, %more : f64, i32
  } -> (tensor<2xf64>, tensor<2xi32>)
  return %r#0 : tensor<2xf64>
}

func.func @two_outputs(%x: tensor<2x4xf64>, %rows: tensor<2xf64>, %columns: tensor<4xf64>, %scale: f64) -> (tensor<2x4xf64>, tensor<2xf64>) {
  %half = arith.constant 0.5 : f64
  %r:2 = linalg.generic {indexing_maps = [#column, affine_map<(i, j) -> ()>, #each, #row], iterator_types = ["parallel", "reduction"]}
         ins(%columns, %scale : tensor<4xf64>, f64) outs(%x, %rows : tensor<2x4xf64>, tensor<2xf64>) {
  ^bb0(%column: f64, %factor: f64, %old: f64, %sum: f64):
    %large = arith.cmpf ogt, %old, %half : f64
    %new = scf.execute_region -> f64 {
      %root = math.sqrt %old : f64
      %scaled = arith.mulf %root, %factor : f64
      %chosen = arith.select %large, %scaled, %column : f64
      scf.yield %chosen : f64
    }
    %term = arith.mulf %new, %scale : f64
    %next = arith.subf %sum, %term : f64
    linalg.yield %new, %next : f64, f64
  } -> (tensor<2x4xf64>, tensor<2xf64>)
  return %r#0, %r#1 : tensor<2x4xf64>, tensor<2xf64>
}

func.func @named(%x: tensor<2x3xf64>, %y: tensor<3x2xf64>, %s: f64) -> tensor<2x3xf64> {
  %e = tensor.empty() : tensor<2x3xf64>
  %a = linalg.transpose ins(%y : tensor<3x2xf64>) outs(%e : tensor<2x3xf64>) permutation = [1, 0]
  %b = linalg.fill ins(%s : f64) outs(%e : tensor<2x3xf64>) -> tensor<2x3xf64>
  %c = linalg.div ins(%a, %b : tensor<2x3xf64>, tensor<2x3xf64>) outs(%e : tensor<2x3xf64>) -> tensor<2x3xf64>
  %d = linalg.map { arith.mulf } ins(%c, %x : tensor<2x3xf64>, tensor<2x3xf64>) outs(%e : tensor<2x3xf64>)
  %f = linalg.copy ins(%d : tensor<2x3xf64>) outs(%a : tensor<2x3xf64>) -> tensor<2x3xf64>
  %g = linalg.elementwise kind=#linalg.elementwise_kind<tanh> ins(%f : tensor<2x3xf64>) outs(%e : tensor<2x3xf64>) -> tensor<2x3xf64>
  %h = linalg.max ins(%g, %x : tensor<2x3xf64>, tensor<2x3xf64>) outs(%e : tensor<2x3xf64>) -> tensor<2x3xf64>
  %r = linalg.add ins(%h, %g : tensor<2x3xf64>, tensor<2x3xf64>) outs(%e : tensor<2x3xf64>) -> tensor<2x3xf64>
  return %r : tensor<2x3xf64>
}

func.func @diagonal(%x: tensor<3x3xf64>, %y: tensor<3xf64>) -> tensor<3x3xf64> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (2 - i, 0)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
       ins(%y, %x : tensor<3xf64>, tensor<3x3xf64>) outs(%x : tensor<3x3xf64>) {
  ^bb0(%factor: f64, %edge: f64, %old: f64):
    %both = arith.mulf %factor, %edge : f64
    %new = arith.mulf %both, %old : f64
    linalg.yield %new : f64
  } -> tensor<3x3xf64>
  return %r : tensor<3x3xf64>
}

func.func @packing(%x: tensor<3x5xf64>, %padding: f64) -> (tensor<2x2x2x3xf64>, tensor<3x5xf64>) {
  %e = tensor.empty() : tensor<2x2x2x3xf64>
  %packed = linalg.pack %x padding_value(%padding : f64) inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %e : tensor<3x5xf64> -> tensor<2x2x2x3xf64>
  %sines = math.sin %packed : tensor<2x2x2x3xf64>
  %r = linalg.unpack %sines inner_dims_pos = [0, 1] inner_tiles = [2, 3] into %x : tensor<2x2x2x3xf64> -> tensor<3x5xf64>
  return %sines, %r : tensor<2x2x2x3xf64>, tensor<3x5xf64>
}
