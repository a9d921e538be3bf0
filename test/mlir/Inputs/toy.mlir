// toy.power raises a number to the power n, and toy.shift moves a tensor's entries up by one.
func.func @scalar(%x: f64) -> f64 {
  %sine = math.sin %x : f64
  %r = "toy.power"(%sine) {n = 3} : (f64) -> f64
  return %r : f64
}

func.func @inside(%x: tensor<4xf64>) -> tensor<4xf64> {
  %shifted = "toy.shift"(%x) : (tensor<4xf64>) -> tensor<4xf64>
  %r = linalg.map ins(%shifted, %x : tensor<4xf64>, tensor<4xf64>) outs(%x : tensor<4xf64>)
  (%a: f64, %b: f64, %unused: f64) {
    %square = "toy.power"(%a) {n = 2} : (f64) -> f64
    %sum = arith.addf %square, %b : f64
    linalg.yield %sum : f64
  }
  return %r : tensor<4xf64>
}

func.func private @fourth(%x: f64) -> f64 {
  %r = "toy.power"(%x) {n = 4} : (f64) -> f64
  return %r : f64
}

func.func @second_order(%x: f64) -> f64 {
  %value, %slope = ad.gradient @fourth(%x) ["out"] : (f64) -> (f64, f64)
  return %slope : f64
}

func.func private @shift(%x: tensor<4xf64>) -> tensor<4xf64> {
  %first = tensor.extract_slice %x[0] [3] [1] : tensor<4xf64> to tensor<3xf64>
  %r = tensor.insert_slice %first into %x[1] [3] [1] : tensor<3xf64> into tensor<4xf64>
  return %r : tensor<4xf64>
}
