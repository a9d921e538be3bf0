# RUN: %pytest
"""Tensors and memrefs as NumPy arrays, and rules for other dialects' ops."""

import adlir
import numpy as np
import pytest
from adlir import ir
from numpy.testing import assert_allclose

random = np.random.default_rng(0)


@pytest.fixture(scope="module")
def arrays():
    return adlir.compile("""
        func.func @layer(%w: tensor<?x?xf64>, %x: tensor<?x?xf64>) -> tensor<?x?xf64> {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %zero = arith.constant 0.0 : f64
          %rows = tensor.dim %w, %c0 : tensor<?x?xf64>
          %columns = tensor.dim %x, %c1 : tensor<?x?xf64>
          %empty = tensor.empty(%rows, %columns) : tensor<?x?xf64>
          %start = linalg.fill ins(%zero : f64) outs(%empty : tensor<?x?xf64>) -> tensor<?x?xf64>
          %sums = linalg.matmul ins(%w, %x : tensor<?x?xf64>, tensor<?x?xf64>)
                                outs(%start : tensor<?x?xf64>) -> tensor<?x?xf64>
          %r = math.tanh %sums : tensor<?x?xf64>
          return %r : tensor<?x?xf64>
        }
        func.func @scale(%x: memref<?x2xf32, strided<[?, ?], offset: ?>>, %s: f32) {
          linalg.map outs(%x : memref<?x2xf32, strided<[?, ?], offset: ?>>) (%old: f32) {
            %new = arith.mulf %old, %s : f32
            linalg.yield %new : f32
          }
          return
        }
        func.func @ends(%x: tensor<?xf64>, %n: index) -> (tensor<?xf64>, f64) {
          %head = tensor.extract_slice %x[0] [%n] [1] : tensor<?xf64> to tensor<?xf64>
          %both = tensor.concat dim(0) %head, %x : (tensor<?xf64>, tensor<?xf64>) -> tensor<?xf64>
          %entry = tensor.extract %x[%n] : tensor<?xf64>
          return %both, %entry : tensor<?xf64>, f64
        }
        func.func @moved(%x: tensor<4x3x2xf64>, %from: tensor<2x2xi64>, %to: tensor<2x2xi64>)
            -> tensor<4x3x2xf64> {
          %rows = tensor.gather %x[%from] gather_dims([0, 2])
            : (tensor<4x3x2xf64>, tensor<2x2xi64>) -> tensor<2x1x3x1xf64>
          %r = tensor.scatter %rows into %x[%to] scatter_dims([0, 2]) unique
            : (tensor<2x1x3x1xf64>, tensor<4x3x2xf64>, tensor<2x2xi64>) -> tensor<4x3x2xf64>
          return %r : tensor<4x3x2xf64>
        }
        func.func @slope(%w: tensor<?x?xf64>, %x: tensor<?x?xf64>) -> tensor<?x?xf64> {
          %y, %dw = ad.gradient @layer(%w, %x) ["out", "const"]
            : (tensor<?x?xf64>, tensor<?x?xf64>) -> (tensor<?x?xf64>, tensor<?x?xf64>)
          return %dw : tensor<?x?xf64>
        }""")


def test_tensors_in_both_modes(arrays):
    w, x, seed = random.random((7, 5)) - 0.5, random.random((5, 40)), random.random((7, 40))
    y = np.tanh(w @ x)
    assert_allclose(arrays.layer(w, x=x), y)
    _, pullback = adlir.vjp(arrays.layer, w, x)
    dw, dx = pullback(seed)
    assert_allclose(dw, (seed * (1 - y * y)) @ x.T)
    assert_allclose(dx, w.T @ (seed * (1 - y * y)))
    assert_allclose(adlir.jvp(arrays.layer, (w, x), (w, None))[1], (1 - y * y) * (w @ x))


def test_gathers_and_scatters_as_numpy_indexes(arrays):
    x = random.random((4, 3, 2))
    sources, targets = np.array([[3, 0], [1, 1]]), np.array([[1, 1], [2, 0]])
    expected = x.copy()
    expected[targets[:, 0], :, targets[:, 1]] = x[sources[:, 0], :, sources[:, 1]]
    assert_allclose(arrays.moved(x, sources, targets), expected)


def test_a_request_of_the_module(arrays):
    w, x = random.random((2, 3)), random.random((3, 4))
    y = np.tanh(w @ x)
    assert_allclose(arrays.slope(w, x), (1 - y * y) @ x.T)
    assert_allclose(
        adlir.jvp(arrays.slope, (w, x), (w, None))[1], (-2 * y * (1 - y * y) * (w @ x)) @ x.T
    )


def test_memrefs_and_several_results(arrays):
    x = np.ones((3, 2), np.float32)
    arrays.scale(x, 2)
    assert_allclose(x, 2)
    both, entry = arrays.ends([1.0, 2, 3], 2)
    assert_allclose(both, [1, 2, 1, 2, 3])
    assert entry == 3


def test_extents_are_checked(arrays):
    with pytest.raises(adlir.RunError, match="extents") as caught:
        arrays.layer(np.ones((2, 3)), np.ones((4, 2)))
    assert caught.value.line == 10
    with pytest.raises(ValueError, match="shape"):
        arrays.scale(np.ones((3, 3), np.float32), 2)


TOY = """
    func.func @f(%x: f64) -> f64 {
      %y = "toy.sine"(%x) : (f64) -> f64
      return %y : f64
    }
    func.func @g(%x: tensor<3xf64>) -> tensor<3xf64> {
      %y = "toy.sine"(%x) : (tensor<3xf64>) -> tensor<3xf64>
      return %y : tensor<3xf64>
    }
    func.func @slopes(%x: tensor<3xf64>) -> tensor<3xf64> {
      %y, %dx = ad.gradient @g(%x) ["out"] : (tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>)
      return %dx : tensor<3xf64>
    }"""


def twice_cosine(b, _op, x, dx):
    """No true derivative, so that the body's cannot pass for it."""
    term = b.create("arith.mulf", [b.create("math.cos", [x]).result, dx]).result
    return b.create("arith.addf", [term, term])


def test_rules():
    module = ir.parse(TOY)
    ir.register_rule(
        module,
        "toy.sine",
        body=lambda b, _op, x: b.create("math.sin", [x]),
        forward=twice_cosine,
        backward=lambda b, _op, x, seed: b.create("arith.mulf", [x, seed]),
    )
    m, x = adlir.compile(module), np.array([0.1, 0.2, 0.3])
    assert_allclose([m.f(0.5), adlir.grad(m.f)(0.5)], [np.sin(0.5), 2 * np.cos(0.5)])
    assert_allclose(adlir.grad(adlir.grad(m.f))(0.5), -2 * np.sin(0.5))
    assert_allclose(adlir.jacrev(m.g)(x), np.diag(2 * np.cos(x)))
    assert_allclose(m.slopes(x), x)
    with pytest.raises(adlir.Error, match="one order"):
        adlir.jacfwd(adlir.jacfwd(m.g))(x)


def test_a_rule_that_fails_changes_nothing():
    module = ir.parse(TOY)
    before = str(module)
    with pytest.raises(ValueError, match="gives 2 values, not 1"):
        ir.register_rule(module, "toy.sine", forward=lambda _b, _op, x, dx: [x, dx])
    with pytest.raises(adlir.CompileError, match="is not of type"):
        ir.register_rule(
            module,
            "toy.sine",
            body=lambda b, _op, x: b.create("arith.cmpf", [x, x], None, {"predicate": 1}),
        )
    assert str(module) == before
    with pytest.raises(adlir.CompileError, match="'toy.sine' has no derivative rule"):
        adlir.compile(module)
