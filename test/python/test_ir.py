# RUN: %pytest
import gc

import adlir
import numpy as np
import pytest
from adlir import ir
from common import assert_close

TEXT = """func.func @f(%x: f64, %n: i32) -> f64 attributes {tags = [1, "a", true]} {
  %two = arith.constant 2.0 : f64
  %y = arith.mulf %x, %two : f64
  %z = math.sin %y : f64
  return %z : f64
}"""
PARSED = ir.parse(TEXT)


@pytest.fixture
def module():
    return PARSED.clone()


def only(module, name):
    (op,) = module.walk(name)
    return op


def test_reading(module):
    names = "builtin.module func.func arith.constant arith.mulf math.sin func.return"
    assert [op.name for op in module.walk()] == names.split()
    product, function = only(module, "arith.mulf"), module["f"]
    x, n = function.blocks[0].arguments
    assert product.operands[0] is x and x.owner is product.block and n.type == "i32"
    assert product.operands[1].definition.attributes["value"] == 2
    assert product.result.uses == [(only(module, "math.sin"), 0)]
    assert product.parent is function and product.location == ("<source>", 3, 8)
    assert function.attributes["tags"] == [1, "a", True]
    assert str(function.attributes["function_type"]) == "(f64, i32) -> f64"
    assert str(product) == "%0 = arith.mulf %arg0, %cst : f64"
    assert str(ir.parse(module.text(generic=True))) == str(module)


def double_by_adding(module):
    for op in module.walk("arith.mulf"):
        x, factor = op.operands
        if factor.definition and factor.definition.attributes.get("value") == 2:
            op.replace_with(ir.Builder(before=op).create("arith.addf", [x, x]))
            factor.definition.erase()


def loop_and_shift(module):
    """Makes it sin(2 x) + 0.5 n."""
    sine, n = only(module, "math.sin"), module["f"].blocks[0].arguments[1]
    b = ir.Builder(after=sine)
    bounds = [b.constant(0, "i32"), n, b.constant(1, "i32")]
    loop = b.create("scf.for", [*bounds, sine.result], "f64", regions=1)
    sine.result.replace_all_uses_with(loop.result, except_in=loop)
    body = loop.regions[0].add_block("i32", "f64")
    b = ir.Builder(at_end=body)
    step = b.constant(9, "f64")
    b.create("scf.yield", b.create("arith.addf", [body.arguments[1], step]).results)
    step.definition.attributes["value"] = 0.5
    ir.Builder(before=loop).move(step.definition)


def test_passes_in_python_change_what_runs(module):
    module.run(double_by_adding, "cse", loop_and_shift)
    assert "mulf" not in str(module)
    found = adlir.value_and_grad(adlir.compile(module).f)(1, 4)
    assert_close(found, (np.sin(2) + 2, 2 * np.cos(2)))


def test_a_changed_c_function_keeps_its_signature():
    module = ir.load("double f(const double *x, unsigned at) { return x[at] + 3; }")
    add = only(module, "llvm.fadd")
    add.replace_with(ir.Builder(before=add).create("llvm.fmul", add.operands))
    f = adlir.compile(module).f
    assert f(x=[1, 5], at=1) == 15 and "unsigned int at" in str(f.signature)


def test_stale_handles_raise(module):
    sine, end = only(module, "math.sin"), only(module, "func.return")
    result, builder, attributes = sine.result, ir.Builder(before=sine), sine.attributes
    with pytest.raises(ValueError, match="func.return still uses it"):
        sine.erase()
    sine.replace_with(sine.operands[0])
    uses = [sine.erase, sine.text, lambda: result.type, lambda: builder.constant(1, "f64")]
    for use in [*uses, lambda: dict(attributes), lambda: end.operands.__setitem__(0, result)]:
        with pytest.raises(adlir.StaleHandleError, match="erased"):
            use()
    block = end.block
    module.run("canonicalize")
    with pytest.raises(adlir.StaleHandleError, match="last run"):
        _ = block.arguments
    argument = module["f"].blocks[0].arguments[0]
    module["f"].erase()
    assert not argument.alive and list(module) == []


def test_a_handle_keeps_its_module():
    op = only(PARSED.clone(), "math.sin")
    gc.collect()
    assert "math.sin" in str(op.parent)


def test_bad_edits_are_refused(module):
    sine, function, before = only(module, "math.sin"), module["f"], str(module)
    b = ir.Builder(before=sine)
    for edit, error, text in [
        (lambda: b.create("no.such"), adlir.CompileError, "no dialect has"),
        (lambda: b.create("math.cos", [], "f65"), ValueError, "not a valid type"),
        (lambda: b.create("math.cos", [], "tuple<" * 10**5), ValueError, "nests"),
        (lambda: b.create("arith.addf"), adlir.CompileError, "infer"),
        (lambda: b.create("math.cos", [sine]), TypeError, "ir.Value"),
        (lambda: b.clone(only(PARSED, "math.sin")), ValueError, "another module"),
        (lambda: b.create("cf.br", successors=[module.body]), ValueError, "its region"),
        (lambda: b.move(function), ValueError, "into itself"),
        (lambda: sine.replace_with([]), ValueError, "1 results"),
        (lambda: sine.operands[1], IndexError, "range"),
        (lambda: function.attributes.update(sym_name=3), TypeError, "cannot be 3"),
        (module.operation.erase, ValueError, "own op"),
    ]:
        with pytest.raises(error, match=text):
            edit()
    assert str(module) == before


def test_a_failed_pass_leaves_the_module_as_it_was(module):
    def raises(module):
        double_by_adding(module)
        raise KeyError("mine")

    def breaks(module):
        only(module, "math.sin").operands[0] = module["f"].blocks[0].arguments[1]

    before = str(module)
    with pytest.raises(KeyError, match="mine"):
        module.run(raises)
    with pytest.raises(adlir.CompileError, match="(?s)math.sin.*after the pass breaks") as caught:
        module.run("cse", breaks)
    assert caught.value.source_line == "  %z = math.sin %y : f64"
    with pytest.raises(adlir.CompileError, match="no-such-pass"):
        module.run(double_by_adding, "no-such-pass")
    assert str(module) == before


@pytest.mark.parametrize("name", ["scf.for", "llvm.func", "llvm.call", "ad.gradient", "gpu.launch"])
def test_malformed_ops_are_survived(module, name):
    ir.Builder(before=only(module, "math.sin")).create(name, results=[], regions=1)
    assert name in str(module)
    with pytest.raises(adlir.CompileError):
        module.verify()


def test_bad_text():
    with pytest.raises(adlir.CompileError) as caught:
        ir.parse(TEXT.replace("%x, %two", "%x, %three"))
    assert (caught.value.line, caught.value.column) == (3, 23)
    for data in (b"ML\xefR" + bytes(range(99)), "module {" * 10**5):
        with pytest.raises(adlir.CompileError, match="bytecode version|cannot read"):
            ir.parse(data)


def test_the_stages_of_a_derivative():
    m = adlir.compile("""#include <math.h>
        double f(const double *x, int n) {
          double p = 1;
          for (int i = 0; i < n; i++) p *= sin(x[i]);
          return p;
        }""")
    stages = ir.load(adlir.grad(m.f)).stages()
    assert list(stages) == ["input", *ir.pipeline()]
    assert "ad-transpose" in ir.pipeline()["ad-differentiate"]
    assert only(stages["input"], "ad.gradient") and only(stages["ad-raise"], "math.sin")
    assert only(stages["ad-differentiate"], "math.cos").location[:2] == ("<source>", 4)
    assert {op.name.split(".")[0] for op in stages["ad-lower"].walk()} == {"builtin", "llvm"}
    for text in (stages["ad-tape"].to_llvm(), ir.host_ir(adlir.grad(m.f))):
        assert "cos" in text and "__enzyme_autodiff" not in text
