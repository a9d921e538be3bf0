// The vector dialect.
// RUN: %cases
// RUN: ad-opt -ad-import -ad-pipeline %t.mlir | mlir-translate --mlir-to-llvmir -o %t.ll
// RUN: %compile-cases %t.ll && %run-cases

func.func @products(%a: memref<2x3xf64>, %b: memref<3x2xf64>, %c: memref<2x2xf64>, %padding: f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = vector.transfer_read %a[%c0, %c1], %padding : memref<2x3xf64>, vector<2x3xf64>
  %turned = vector.transfer_read %b[%c0, %c0], %padding {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<3x2xf64>, vector<2x3xf64>
  %y = vector.transpose %turned, [1, 0] : vector<2x3xf64> to vector<3x2xf64>
  %z = vector.transfer_read %c[%c0, %c0], %padding : memref<2x2xf64>, vector<2x2xf64>
  %sum = vector.contract {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
                          iterator_types = ["parallel", "parallel", "reduction"]} %x, %y, %z : vector<2x3xf64>, vector<3x2xf64> into vector<2x2xf64>
  %row = vector.extract %sum[1] : vector<2xf64> from vector<2x2xf64>
  %outer = vector.outerproduct %row, %row, %z : vector<2xf64>, vector<2xf64>
  %logs = math.log1p %outer : vector<2x2xf64>
  vector.transfer_write %logs, %c[%c0, %c0] : vector<2x2xf64>, memref<2x2xf64>
  return
}

func.func @lanes(%x: memref<8xf64>, %s: f64) -> (f64, f64, f64, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = vector.load %x[%c1] : memref<8xf64>, vector<4xf64>
  %all = vector.broadcast %s : f64 to vector<4xf64>
  %b = vector.fma %a, %a, %all : vector<4xf64>
  %c = vector.shuffle %a, %b [5, 0, 3, 6] : vector<4xf64>, vector<4xf64>
  %d = vector.insert %s, %c[2] : f64 into vector<4xf64>
  %part = vector.extract_strided_slice %b {offsets = [1], sizes = [2], strides = [1]} : vector<4xf64> to vector<2xf64>
  %e = vector.insert_strided_slice %part, %d {offsets = [0], strides = [1]} : vector<2xf64> into vector<4xf64>
  %long = vector.interleave %e, %a : vector<4xf64> -> vector<8xf64>
  %sines = math.sin %long : vector<8xf64>
  vector.store %sines, %x[%c0] : memref<8xf64>, vector<8xf64>
  %square = vector.shape_cast %long : vector<8xf64> to vector<2x4xf64>
  %rows = vector.multi_reduction <mul>, %square, %part [1] : vector<2x4xf64> to vector<2xf64>
  %sum = vector.reduction <add>, %rows, %s : vector<2xf64> into f64
  %most = vector.reduction <maximumf>, %a : vector<4xf64> into f64
  %least = vector.reduction <minnumf>, %b : vector<4xf64> into f64
  %start = vector.broadcast %s : f64 to vector<2xf64>
  %partial, %last = vector.scan <mul>, %square, %start {inclusive = true, reduction_dim = 1} : vector<2x4xf64>, vector<2xf64>
  %entry = vector.extract %partial[1, 2] : f64 from vector<2x4xf64>
  return %sum, %most, %least, %entry : f64, f64, f64, f64
}

func.func @moving_lane(%x: memref<4xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %four = arith.constant 4.0 : f64
  %a = vector.load %x[%c0] : memref<4xf64>, vector<4xf64>
  %first = vector.extract %a[0] : f64 from vector<4xf64>
  %scaled = arith.mulf %first, %four : f64
  %whole = arith.fptosi %scaled : f64 to i64
  %lane = arith.index_cast %whole : i64 to index
  %entry = vector.extract %a[%lane] : f64 from vector<4xf64>
  %b = vector.insert %scaled, %a[%lane] : f64 into vector<4xf64>
  vector.store %b, %x[%c0] : memref<4xf64>, vector<4xf64>
  return %entry : f64
}

func.func @masks(%x: memref<8xf64>, %s: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %places = arith.constant dense<[6, 1, 2, 4]> : vector<4xi32>
  %all = vector.broadcast %s : f64 to vector<4xf64>
  %three = vector.create_mask %c3 : vector<4xi1>
  %a = vector.maskedload %x[%c5], %three, %all : memref<8xf64>, vector<4xi1>, vector<4xf64> into vector<4xf64>
  %cut = arith.constant dense<0.4> : vector<4xf64>
  %large = arith.cmpf ogt, %a, %cut : vector<4xf64>
  %b = vector.gather %x[%c0][%places], %large, %all : memref<8xf64>, vector<4xi32>, vector<4xi1>, vector<4xf64> into vector<4xf64>
  %c = arith.mulf %a, %b : vector<4xf64>
  vector.scatter %x[%c0][%places], %three, %c : memref<8xf64>, vector<4xi32>, vector<4xi1>, vector<4xf64>
  %d = vector.expandload %x[%c0], %large, %c : memref<8xf64>, vector<4xi1>, vector<4xf64> into vector<4xf64>
  vector.compressstore %x[%c3], %large, %d : memref<8xf64>, vector<4xi1>, vector<4xf64>
  vector.maskedstore %x[%c5], %three, %d : memref<8xf64>, vector<4xi1>, vector<4xf64>
  %sum = vector.mask %three { vector.reduction <add>, %d : vector<4xf64> into f64 } : vector<4xi1> -> f64
  %most = vector.mask %three { vector.reduction <maximumf>, %c : vector<4xf64> into f64 } : vector<4xi1> -> f64
  %r = arith.mulf %sum, %most : f64
  return %r : f64
}

func.func private @lengths(%v: vector<2x2xf64>, %z: complex<f64>) -> f64 {
  %re = complex.re %z : complex<f64>
  %im = complex.im %z : complex<f64>
  %squares = arith.mulf %v, %v : vector<2x2xf64>
  %sum = vector.multi_reduction <add>, %squares, %re [0, 1] : vector<2x2xf64> to f64
  %r = arith.mulf %sum, %im : f64
  return %r : f64
}

// Vectors and complex numbers as a request's own arguments, two lanes wide.
func.func @arguments(%x: f64, %y: f64) -> (f64, f64, f64) {
  %v = vector.from_elements %x, %y, %y, %x : vector<2x2xf64>
  %z = complex.create %x, %y : complex<f64>
  %value, %dv, %dz = ad.gradient @lengths(%v, %z) ["out", "out"] : (vector<2x2xf64>, complex<f64>) -> (f64, vector<2x2xf64>, complex<f64>)
  %a = vector.extract %dv[1, 0] : f64 from vector<2x2xf64>
  %b = complex.im %dz : complex<f64>
  %again, %first, %second = ad.tangent @lengths(%v, %v, %dv, %z) ["dup", "const"] {width = 2}
    : (vector<2x2xf64>, vector<2x2xf64>, vector<2x2xf64>, complex<f64>) -> (f64, f64, f64)
  return %a, %b, %second : f64, f64, f64
}
