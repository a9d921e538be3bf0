// The tensor dialect, and control flow around tensors: as arrays, and then by way of loops.
// RUN: %cases
// RUN: ad-opt -ad-arrays %t.mlir -o %t.arrays.mlir
// RUN: not grep -E 'ad\.(gradient|tangent)' %t.arrays.mlir
// RUN: %compile-cases %t.arrays.mlir && %run-cases
// RUN: ad-opt -ad-import -ad-pipeline %t.mlir | mlir-translate --mlir-to-llvmir -o %t.ll
// RUN: %compile-cases %t.ll && %run-cases

#each = affine_map<(i) -> (i)>

func.func @elements(%x: tensor<2x2xf64>, %s: f64) -> (tensor<2x2xf64>, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = tensor.extract %x[%c0, %c1] : tensor<2x2xf64>
  %b = arith.mulf %a, %s : f64
  %y = tensor.insert %b into %x[%c1, %c0] : tensor<2x2xf64>
  %z = tensor.from_elements %a, %s, %b, %a : tensor<2x2xf64>
  %all = tensor.splat %b : tensor<2x2xf64>
  %r = math.fma %y, %z, %all : tensor<2x2xf64>
  return %r, %b : tensor<2x2xf64>, f64
}

func.func @slices(%x: tensor<?x6xf64>) -> tensor<?x6xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?x6xf64>
  %column = tensor.extract_slice %x[0, %c1] [%n, 1] [1, 1] : tensor<?x6xf64> to tensor<?xf64>
  %row = tensor.extract_slice %x[%c1, 1] [1, %n] [1, 2] : tensor<?x6xf64> to tensor<?xf64>
  %both = arith.mulf %row, %column : tensor<?xf64>
  %r = tensor.insert_slice %both into %x[2, 0] [1, %n] [1, 2] : tensor<?xf64> into tensor<?x6xf64>
  return %r : tensor<?x6xf64>
}

func.func @shapes(%x: tensor<?x4xf64>) -> tensor<6x2xf64> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x4xf64>
  %wide = tensor.expand_shape %x [[0], [1, 2]] output_shape [%n, 2, 2] : tensor<?x4xf64> into tensor<?x2x2xf64>
  %a = math.sin %wide : tensor<?x2x2xf64>
  %flat = tensor.collapse_shape %a [[0, 1, 2]] : tensor<?x2x2xf64> into tensor<?xf64>
  %b = math.exp %flat : tensor<?xf64>
  %known = tensor.cast %b : tensor<?xf64> to tensor<12xf64>
  %shape = arith.constant dense<[6, 2]> : tensor<2xindex>
  %r = tensor.reshape %known(%shape) : (tensor<12xf64>, tensor<2xindex>) -> tensor<6x2xf64>
  return %r : tensor<6x2xf64>
}

func.func @joins(%x: tensor<?xf64>, %y: tensor<2xf64>, %s: f64) -> tensor<10xf64> {
  %padded = tensor.pad %x low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %s : f64
  } : tensor<?xf64> to tensor<?xf64>
  %made = tensor.generate {
  ^bb0(%i: index):
    %entry = tensor.extract %x[%i] : tensor<?xf64>
    %product = arith.mulf %entry, %s : f64
    tensor.yield %product : f64
  } : tensor<2xf64>
  %all = tensor.concat dim(0) %y, %padded, %made : (tensor<2xf64>, tensor<?xf64>, tensor<2xf64>) -> tensor<?xf64>
  %known = tensor.cast %all : tensor<?xf64> to tensor<10xf64>
  return %known : tensor<10xf64>
}

func.func @lookup(%table: tensor<4xf64>, %x: tensor<5xf64>) -> tensor<5xf64> {
  %places = arith.constant dense<[3, 0, 3, 1, 3]> : tensor<5xindex>
  %half = arith.constant 0.5 : f64
  %r = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]} ins(%places : tensor<5xindex>) outs(%x : tensor<5xf64>) {
  ^bb0(%place: index, %old: f64):
    %large = arith.cmpf ogt, %old, %half : f64
    %new = scf.if %large -> f64 {
      %entry = tensor.extract %table[%place] : tensor<4xf64>
      %sine = math.sin %entry : f64
      %product = arith.mulf %sine, %old : f64
      scf.yield %product : f64
    } else {
      scf.yield %old : f64
    }
    linalg.yield %new : f64
  } -> tensor<5xf64>
  return %r : tensor<5xf64>
}

func.func private @layer(%w: tensor<?x?xf64>, %h: tensor<?xf64>, %input: tensor<?xf64>) -> tensor<?xf64> {
  %sum = linalg.matvec ins(%w, %h : tensor<?x?xf64>, tensor<?xf64>) outs(%input : tensor<?xf64>) -> tensor<?xf64>
  %r = math.sin %sum : tensor<?xf64>
  return %r : tensor<?xf64>
}

func.func @recurrent(%w: tensor<?x?xf64>, %inputs: tensor<7x?xf64>, %start: tensor<?xf64>) -> tensor<?xf64> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c7 = arith.constant 7 : index
  %n = tensor.dim %inputs, %c1 : tensor<7x?xf64>
  %r = scf.for %t = %c1 to %c7 step %c2 iter_args(%h = %start) -> tensor<?xf64> {
    %input = tensor.extract_slice %inputs[%t, 0] [1, %n] [1, 1] : tensor<7x?xf64> to tensor<?xf64>
    %next = affine.for %i = 0 to 2 iter_args(%inner = %h) -> tensor<?xf64> {
      %new = func.call @layer(%w, %inner, %input) : (tensor<?x?xf64>, tensor<?xf64>, tensor<?xf64>) -> tensor<?xf64>
      affine.yield %new : tensor<?xf64>
    }
    scf.yield %next : tensor<?xf64>
  }
  return %r : tensor<?xf64>
}

// It takes over 16 steps, swaps what it carries, and branches.
func.func @iteration(%x: tensor<2xf64>, %y: tensor<2xf64>) -> (tensor<2xf64>, f64) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %limit = arith.constant 23.0 : f64
  %cut = arith.constant 0.6 : f64
  %r:3 = scf.while (%a = %x, %b = %y, %sum = %zero) : (tensor<2xf64>, tensor<2xf64>, f64) -> (tensor<2xf64>, tensor<2xf64>, f64) {
    %entry = tensor.extract %a[%c0] : tensor<2xf64>
    %more = arith.addf %sum, %entry : f64
    %goes = arith.cmpf olt, %more, %limit : f64
    scf.condition(%goes) %b, %a, %more : tensor<2xf64>, tensor<2xf64>, f64
  } do {
  ^bb0(%a: tensor<2xf64>, %b: tensor<2xf64>, %sum: f64):
    %entry = tensor.extract %a[%c0] : tensor<2xf64>
    %large = arith.cmpf ogt, %entry, %cut : f64
    %new = scf.if %large -> tensor<2xf64> {
      %sine = math.sin %a : tensor<2xf64>
      %product = arith.mulf %sine, %x : tensor<2xf64>
      scf.yield %product : tensor<2xf64>
    } else {
      %cosine = math.cos %b : tensor<2xf64>
      scf.yield %cosine : tensor<2xf64>
    }
    scf.yield %new, %b, %sum : tensor<2xf64>, tensor<2xf64>, f64
  }
  return %r#0, %r#2 : tensor<2xf64>, f64
}

func.func @empty_loop(%x: tensor<2xf64>, %y: tensor<2xf64>) -> tensor<2xf64> {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %first = tensor.extract %x[%c0] : tensor<2xf64>
  %none = arith.fptosi %first : f64 to i32
  %squares = scf.for %i = %one to %none step %one iter_args(%p = %x) -> tensor<2xf64> : i32 {
    %next = arith.mulf %p, %p : tensor<2xf64>
    scf.yield %next : tensor<2xf64>
  }
  %test = arith.cmpi slt, %none, %one : i32
  %chosen = arith.select %test, %squares, %y : tensor<2xf64>
  %less = arith.cmpf olt, %x, %y : tensor<2xf64>
  %r = arith.select %less, %chosen, %y : tensor<2xi1>, tensor<2xf64>
  return %r : tensor<2xf64>
}

// The side that is not chosen has no derivative, nor a value.
func.func @guarded(%x: tensor<6xf64>) -> tensor<6xf64> {
  %cut = arith.constant dense<0.5> : tensor<6xf64>
  %above = arith.subf %x, %cut : tensor<6xf64>
  %root = math.sqrt %above : tensor<6xf64>
  %product = arith.mulf %root, %x : tensor<6xf64>
  %large = arith.cmpf ogt, %x, %cut : tensor<6xf64>
  %r = arith.select %large, %product, %x : tensor<6xi1>, tensor<6xf64>
  return %r : tensor<6xf64>
}

func.func private @energy(%w: tensor<3x3xf64>, %x: tensor<3xf64>) -> tensor<3xf64> {
  %y = linalg.matvec ins(%w, %x : tensor<3x3xf64>, tensor<3xf64>) outs(%x : tensor<3xf64>) -> tensor<3xf64>
  %z = math.tanh %y : tensor<3xf64>
  %r = linalg.reduce { arith.mulf } ins(%w : tensor<3x3xf64>) outs(%z : tensor<3xf64>) dimensions = [1]
  return %r : tensor<3xf64>
}

func.func @second_order(%w: tensor<3x3xf64>, %x: tensor<3xf64>) -> (tensor<3x3xf64>, tensor<?xf64>) {
  %value, %dw = ad.gradient @energy(%w, %x) ["out", "const"] : (tensor<3x3xf64>, tensor<3xf64>) -> (tensor<3xf64>, tensor<3x3xf64>)
  %loose = tensor.cast %w : tensor<3x3xf64> to tensor<?x?xf64>
  %h = tensor.cast %x : tensor<3xf64> to tensor<?xf64>
  %again, %slope = ad.tangent @layer(%loose, %h, %h, %h) ["const", "dup", "const"]
    : (tensor<?x?xf64>, tensor<?xf64>, tensor<?xf64>, tensor<?xf64>) -> (tensor<?xf64>, tensor<?xf64>)
  return %dw, %slope : tensor<3x3xf64>, tensor<?xf64>
}

func.func @blocks(%x: tensor<2xf64>, %s: f64) -> tensor<2xf64> {
  %half = arith.constant 0.5 : f64
  %large = arith.cmpf ogt, %s, %half : f64
  cf.cond_br %large, ^scale, ^end(%x : tensor<2xf64>)
^scale:
  %all = tensor.splat %s : tensor<2xf64>
  %scaled = arith.mulf %all, %x : tensor<2xf64>
  cf.br ^end(%scaled : tensor<2xf64>)
^end(%y: tensor<2xf64>):
  %r = math.exp %y : tensor<2xf64>
  return %r : tensor<2xf64>
}

func.func @parallel(%x: tensor<4x?xf64>, %s: f64) -> (tensor<4x?xf64>, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c1 : tensor<4x?xf64>
  %tiled = scf.forall (%i, %j) = (0, 1) to (4, %n) step (2, 1) shared_outs(%all = %x) -> tensor<4x?xf64> {
    %part = tensor.extract_slice %all[%i, %j] [2, 1] [1, 1] : tensor<4x?xf64> to tensor<2xf64>
    %new = scf.index_switch %j -> tensor<2xf64>
    case 2 {
      %sines = math.sin %part : tensor<2xf64>
      scf.yield %sines : tensor<2xf64>
    }
    default {
      %squares = arith.mulf %part, %part : tensor<2xf64>
      scf.yield %squares : tensor<2xf64>
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %all[%i, %j] [2, 1] [1, 1] : tensor<2xf64> into tensor<4x?xf64>
    }
  }
  %product = scf.parallel (%j) = (%c0) to (%n) step (%c1) init (%s) -> f64 {
    %entry = tensor.extract %tiled[%j, %j] : tensor<4x?xf64>
    scf.reduce(%entry : f64) {
    ^bb0(%a: f64, %b: f64):
      %both = arith.mulf %a, %b : f64
      scf.reduce.return %both : f64
    }
  }
  return %tiled, %product : tensor<4x?xf64>, f64
}

func.func @gathered(%x: tensor<?x2x3xf64>) -> (tensor<3x2xf64>, tensor<2x?x1x3xf64>) {
  %pairs = arith.constant dense<[[2, 0], [0, 1], [2, 0]]> : tensor<3x2xindex>
  %ones = arith.constant dense<[[1], [0]]> : tensor<2x1xi32>
  %waves = math.sin %x : tensor<?x2x3xf64>
  %a = tensor.gather %waves[%pairs] gather_dims([0, 2])
    : (tensor<?x2x3xf64>, tensor<3x2xindex>) -> tensor<3x2xf64>
  %b = tensor.gather %x[%ones] gather_dims([1])
    : (tensor<?x2x3xf64>, tensor<2x1xi32>) -> tensor<2x?x1x3xf64>
  return %a, %b : tensor<3x2xf64>, tensor<2x?x1x3xf64>
}

func.func @scattered(%x: tensor<2x?xf64>, %y: tensor<4x?xf64>) -> tensor<4x?xf64> {
  %rows = arith.constant dense<[[3], [1]]> : tensor<2x1xi32>
  %a = tensor.scatter %x into %y[%rows] scatter_dims([0]) unique
    : (tensor<2x?xf64>, tensor<4x?xf64>, tensor<2x1xi32>) -> tensor<4x?xf64>
  %b = arith.mulf %a, %y : tensor<4x?xf64>
  return %b : tensor<4x?xf64>
}
