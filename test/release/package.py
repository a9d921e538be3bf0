"""Uses each public name of the release's Python package, with its keywords."""

import os
from pathlib import Path

import adlir
import numpy as np
from adlir import ir

SOURCE = """
#include <adlir.h>
struct Point { double x, y; };
double offset = 1;
double cubic(const double *x, double k) { return k * x[0] * x[0] * x[1]; }
double norm(const Point *p) { return p ? p->x * p->x + p->y * p->y : offset; }
int kind(int) { return 1; }
int kind(double) { return 2; }
namespace inner { int ratio(int a, int b) { return a / b; } }
double wrong(double x) { return x * ad_detach(x); }
"""
KERNEL = "#include <adlir.h>\nAD_KERNEL void twice(double *x) { x[ad_global_id(0)] *= 2; }"
MLIR = """
func.func @f(%x: f64) -> f64 {
  %y = math.sin %x : f64 loc("a.c":2:3)
  return %y : f64
}"""


def near(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def raised(kind, function, *args, **kwargs):
    try:
        function(*args, **kwargs)
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


def check_module(module):
    assert isinstance(module, adlir.Module) and "cubic" in dir(module) and list(module)
    assert isinstance(module["cubic"], adlir.Function) and module.cubic([2, 3], k=2) == 24
    assert module.cubic.signature.name == "cubic" and module.cubic.signature.result.kind
    assert [one.name for one in module.cubic.signature.parameters] == ["x", "k"]
    pointer = module.cubic.pointer
    assert pointer and pointer == adlir.Pointer(address=pointer.address, owner=None)
    module.offset = 4
    assert module.norm(adlir.NULL) == module.offset == 4
    assert module.norm(np.array([(3, 4)], adlir.dtype(module=module, name="Point"))) == 25
    assert isinstance(module.kind, adlir.Overloads) and len(module.kind.functions) == 2
    assert module.kind(1) == 1 and module.kind.resolve(1.0)(1.0) == 2
    assert module["inner::ratio"](6, 3) == module.inner.ratio(a=6, b=3) == 2


def check_derivatives(f):
    x, gradient, hessian = np.array([2.0, 3]), [12, 4], [[6, 4], [4, 0]]
    chosen = {"fun": f, "argnums": "x", "outputs": "return"}
    assert isinstance(adlir.grad(**chosen), adlir.Derivative)
    near(adlir.grad(**chosen)(x, k=1), gradient)
    near(np.hstack(adlir.value_and_grad(**chosen)(x, 1)), [12, *gradient])
    near(adlir.jacfwd(**chosen)(x, 1), gradient)
    near(adlir.jacrev(**chosen)(x, 1), gradient)
    near(adlir.jacobian(**chosen, sparse=False)(x, 1), gradient)
    near(adlir.hessian(**chosen, sparse=True)(x, 1).toarray(), hessian)
    near(adlir.jvp(fun=f, primals=(x, 1), tangents=([1, 10], None), outputs="return"), [12, 52])
    value, pullback = adlir.vjp(f, x, 1, argnums=0, outputs="return")
    assert value == 12 and isinstance(pullback, adlir.Pullback)
    near(*pullback(cotangent=1), gradient)
    check = adlir.check_grad(f, x, 1, argnums="x", outputs="return", rtol=1e-6)
    assert isinstance(check, adlir.GradientCheck) and check and check.passed and str(check)
    assert check.argument == "x" and check.index in (0, 1) and check.error < 1e-6
    assert abs(check.derivative - check.difference) < 1e-4


def check_errors(module):
    assert not raised(adlir.GradientMismatch, adlir.check_grad, module.wrong, 2).check
    assert raised(adlir.RunError, module.inner.ratio, 1, 0).message
    error = raised(adlir.CompileError, adlir.compile, "int x = y;")
    assert (error.line, error.column, error.source_line) == (1, 9, "int x = y;") and error.file
    assert error.diagnostics[0].severity == "error" and error.message in str(error)
    fields = {"file": "a.c", "line": 1, "column": 1, "source_line": None}
    diagnostic = adlir.Diagnostic(severity="note", message="here", **fields)
    assert diagnostic.quoting(texts={"a.c": "text"}).source_line == "text"
    for kind, base in (
        (adlir.CompileError, Exception),
        (adlir.GradientMismatch, AssertionError),
        (adlir.InstallationError, ImportError),
        (adlir.RunError, RuntimeError),
        (adlir.StaleHandleError, ReferenceError),
    ):
        assert issubclass(kind, adlir.Error) and issubclass(kind, base)
    assert issubclass(adlir.CompileWarning, UserWarning)


def check_kernels():
    kernel = adlir.compile(KERNEL, flags="-O0", cache=False).twice
    x = adlir.to_buffer(values=[1.0, 2])
    kernel[1, 2](x)
    adlir.launch(kernel, 2, (1, 1, 1), x=x)
    near(x + adlir.buffer(shape=2, dtype=np.float32), [4, 8])
    assert isinstance(kernel, adlir.Kernel) and adlir.device() == "cpu"
    assert ".target sm_80" in ir.ptx(subject=kernel, arch="sm_80", language=None, flags=())


def check_reading(module):
    function, (sine,) = module["f"], module.walk("math.sin")
    assert isinstance(module, ir.Module) and list(module) == module.body.operations == [function]
    assert isinstance(sine, ir.Operation) and sine.name == "math.sin" and sine.alive
    assert sine.parent is function and function.parent is module.operation
    assert sine.location == ir.Location(file="a.c", line=2, column=3) and not sine.successors
    (region,), (block,) = function.regions, function.blocks
    assert isinstance(region, ir.Region) and region.blocks == [block] and block.region is region
    assert isinstance(block, ir.Block) and sine.block is block and block.parent is function
    (x,) = block.arguments
    assert isinstance(x, ir.Value) and x.type == "f64" and x.owner is block and not x.definition
    assert x.uses == [ir.Use(operation=sine, operand=0)] and list(sine.operands) == [x]
    assert sine.results == [sine.result] and list(function.walk("math.sin")) == [sine]
    assert '"math.sin"' in sine.text(locations=False, generic=True) and "math.sin" in str(sine)
    assert "a.c" in module.text(locations=True, generic=False) and "@f" in str(module)


def edit(module):
    """Turns sin(x) into 3 x x."""
    (sine,) = module.walk("math.sin")
    x, builder = sine.operands[0], ir.Builder(before=sine)
    three = builder.constant(value=2, type="f64")
    three.definition.attributes["value"] = 3
    square = builder.create(
        name="arith.mulf", operands=[x, x], results="f64", attributes={}, regions=0, successors=()
    )
    product = ir.Builder(after=square).clone(op=square)
    product.operands[0], product.operands[1] = three, square.result
    sine.result.replace_all_uses_with(other=x, except_in=sine.block.operations[-1])
    sine.replace_with(new=product)
    raised(adlir.StaleHandleError, lambda: sine.name)

    scope = ir.Builder(after=product).create("scf.execute_region", results=[], regions=1)
    block = scope.regions[0].add_block("i32")
    block.arguments[0].type = "i64"
    ir.Builder(at_end=block).move(op=ir.Builder(after=product).clone(square))
    scope.attributes["note"] = ir.Attribute(text="affine_map<(i) -> (i)>")
    assert len(scope.attributes) == 1 and "affine_map" in scope.attributes["note"].text
    del scope.attributes["note"]
    scope.erase()


def check_ir():
    module = ir.parse(text=MLIR)
    check_reading(module)
    passes: list[ir.Pass] = [edit, "canonicalize"]
    edited = module.clone().run(*passes)
    edited.verify()
    options = {"language": "mlir", "libraries": (), "signatures": "double f(double y)"}
    assert adlir.compile(str(edited), **options).f(y=2) == 12 and "fmul" in edited.to_llvm()
    raised(adlir.CompileError, edited.to_ptx)
    assert list(ir.pipeline()) == ["ad-raise", "ad-differentiate", "ad-tape", "ad-lower"]
    assert list(module.stages(every_pass=False)) == ["input", *ir.pipeline()]
    source = {"subject": "int g(void) { return 1; }", "language": "c", "flags": ["-O1"]}
    assert ir.load(**source)["g"].name == "llvm.func" and "@g" in ir.host_ir(**source)


def main():
    module = adlir.compile(SOURCE, language="c++", flags=["-O0"], libraries=["m"], cache=True)
    check_module(module)
    check_derivatives(module.cubic)
    check_errors(module)
    check_kernels()
    check_ir()
    folder = adlir.cache_folder()
    assert adlir.__version__ and folder == Path(os.environ["ADLIR_CACHE_DIR"])
    assert any(folder.iterdir())
    adlir.clear_cache()
    assert not any(folder.iterdir())


if __name__ == "__main__":
    main()
