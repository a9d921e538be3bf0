# RUN: %pytest
import subprocess

import adlir
import numpy as np
import pytest
from common import assert_close

x = np.array([1.0, 2.0, 3.0])


def test_cxx():
    m = adlir.compile("""
        #include <array>
        #include <complex>
        #include <stdexcept>
        #include <vector>
        static const std::vector<double> weights{2, 3, 4};
        namespace geometry {
        inline float area(float r) { return 3 * r * r; }
        double area(double r) { return 4 * r * r; }
        double area(const double *side, int n) { return n ? side[0] * area(side + 1, n - 1) : 1; }
        }
        template <class T> T twice(T x) { return 2 * x; }
        template int twice(int);
        template double twice(double);
        struct Line { double slope; double at(double x) const { return slope * x; } };
        void accumulate(const double &term, double &sum) { sum += term * term; }
        double dot(const double *x, int n) {
          std::vector<double> terms;
          for (int i = 0; i < n; i++) terms.push_back(weights.at(i) * x[i] * x[i]);
          double sum = 0;
          for (double term : terms) sum += term;
          return sum;
        }
        std::complex<double> turn(std::complex<double> z, std::array<double, 2> by) {
          return z * std::complex<double>(by[0], by[1]);
        }
        std::vector<double> owned() { return weights; }""")
    area = m.geometry.area
    assert (area(1.0), area(np.float32(1)), area(x, 3)) == (4, 3, 6)
    assert m["geometry::area(float)"](2) == 12
    assert repr(m.twice(2)) == "4" and repr(m["twice<double>"](2)) == "4.0"
    assert m.Line.at({"slope": 3}, 2) == 6
    assert m.turn(1j, x[:2]) == m.turn(1j, [1, 2]) == -2 + 1j
    total = np.ones(1)
    m.accumulate(3, total)
    assert total == 10
    assert_close(adlir.grad(area)(x, 3), [6, 3, 2])
    assert_close(adlir.grad(m.dot)(x, 3), [4, 12, 24])
    for call in (m.dot, adlir.grad(m.dot)):
        with pytest.raises(adlir.RunError, match="C.. exception: vector::_M_range_check"):
            call(np.ones(4), 4)
    with pytest.raises(TypeError, match="no overload fits"):
        area(x)
    with pytest.raises(TypeError, match="its result cannot be returned"):
        m.owned()


def test_files_in_several_languages(tmp_path, monkeypatch):
    folder = tmp_path / "a földer"
    folder.mkdir()
    (folder / "scale.h").write_text("#define SCALE (2 * EXTRA)\n")
    (folder / "one.c").write_text("""#include "scale.h"
        static double part(double x) { return SCALE * x; }
        double two(double), three(double), outside(int);
        double one(double x) { return part(two(x)) + three(x) + outside(1); }""")
    (folder / "two.cpp").write_text("""static double part(auto x) { return x * x; }
        extern "C" double two(double x) { return part(x); }""")
    (folder / "three.c").write_text("double three(double x) { return 100 * x; }")
    (folder / "outside.c").write_text("double outside(int x) { return 0.5 * x; }")
    monkeypatch.chdir(folder)
    subprocess.run(["ad-cc", "-c", "-O1", "three.c"], check=True)
    subprocess.run(["clang", "-shared", "outside.c", "-o", "liboutside.so"], check=True)
    sources = ["one.c", folder / "two.cpp", "three.o"]
    m = adlir.compile(sources, flags="-O0 -DEXTRA=3 -std=c++20 -L.", libraries=["outside"])
    monkeypatch.chdir(tmp_path)
    assert adlir.value_and_grad(m.one)(2.0) == (224.5, 124)


LLVM = """
define double @dot(ptr %x, ptr %y, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %sum = phi double [0.0, %entry], [%more, %loop]
  %at = getelementptr double, ptr %x, i64 %i
  %a = load double, ptr %at
  %b = load double, ptr %y
  %term = fmul double %a, %b
  %more = fadd double %sum, %term
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %end, label %loop
end:
  ret double %more
}
define internal fastcc {i32, double} @pair(i32 %n, ptr %unused) {
  %first = insertvalue {i32, double} {i32 0, double 2.5}, i32 %n, 0
  ret {i32, double} %first
}
"""


def test_llvm_ir_without_debug_types():
    m = adlir.compile(LLVM)
    assert str(m.dot.signature) == "double dot(double *x, double *y, int64_t n)"
    assert tuple(m.pair(-1, x)) == (-1, 2.5)
    assert_close(adlir.grad(m.dot, 1)([1, 2, 3], [10], 3), [6])
    bitcode = subprocess.run("llvm-as", input=LLVM.encode(), capture_output=True).stdout
    typed = adlir.compile(bitcode, signatures="double dot(const double *a, double *b, size_t n)")
    assert typed.dot(a=x, b=x[1:], n=3) == 12
    with pytest.raises(OverflowError):
        typed.dot(x, x, -1)
    with pytest.raises(TypeError, match="does not fit"):
        adlir.compile(bitcode, signatures="double dot(double a, double *b, size_t n)")


def test_mlir():
    m = adlir.compile("""
        func.func @f(%x: f64) -> f64 {
          %s = math.sin %x : f64
          %y = arith.mulf %s, %x : f64
          return %y : f64
        }""")
    assert_close(adlir.grad(m.f)(2.0), np.sin(2) + 2 * np.cos(2))


def test_mlir_with_memrefs():
    m = adlir.compile("""
        func.func @exps(%x: memref<3xf64>, %y: memref<3xf64>) {
          affine.for %i = 0 to 3 {
            %a = affine.load %x[%i] : memref<3xf64>
            %b = math.exp %a : f64
            affine.store %b, %y[%i] : memref<3xf64>
          }
          return
        }""")
    assert_close(adlir.jacfwd(m.exps)(x, np.zeros(3)), np.diag(np.exp(x)))
