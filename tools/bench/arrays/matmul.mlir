// The gradient of a product by both its factors, for matmul.c: on tensors, and on memrefs.
!tensor = tensor<512x512xf64>
!memref = memref<512x512xf64>

func.func private @product(%a: !tensor, %b: !tensor) -> !tensor {
  %zero = arith.constant 0.0 : f64
  %empty = tensor.empty() : !tensor
  %start = linalg.fill ins(%zero : f64) outs(%empty : !tensor) -> !tensor
  %c = linalg.matmul ins(%a, %b : !tensor, !tensor) outs(%start : !tensor) -> !tensor
  return %c : !tensor
}

// It drops the product itself.
func.func @of_tensors(%a: !tensor, %b: !tensor, %seed: !tensor) -> (!tensor, !tensor)
    attributes {llvm.emit_c_interface} {
  %c, %da, %db = ad.gradient @product(%a, %b, %seed) ["out", "out"]
    : (!tensor, !tensor, !tensor) -> (!tensor, !tensor, !tensor)
  return %da, %db : !tensor, !tensor
}

func.func private @add_product(%a: !memref, %b: !memref, %c: !memref) {
  linalg.matmul ins(%a, %b : !memref, !memref) outs(%c : !memref)
  return
}

// It computes the product too.
func.func @of_memrefs(%a: !memref, %da: !memref, %b: !memref, %db: !memref, %c: !memref, %dc: !memref)
    attributes {llvm.emit_c_interface} {
  ad.gradient @add_product(%a, %da, %b, %db, %c, %dc) ["dup", "dup", "dup"]
    : (!memref, !memref, !memref, !memref, !memref, !memref) -> ()
  return
}
