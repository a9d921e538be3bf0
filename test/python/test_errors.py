# RUN: %pytest
import pickle
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import adlir
import numpy as np
import pytest


def refusal(*sources, **options):
    with pytest.raises(adlir.CompileError) as caught:
        adlir.compile(*sources, **options)
    return caught.value


def test_a_syntax_error_has_its_place_and_line(tmp_path):
    text = "double f(double x) {\n  return x + y;\n}\n"
    (tmp_path / "model.c").write_text(text)
    for source, name in ((text, "<source>"), (tmp_path / "model.c", str(tmp_path / "model.c"))):
        error = pickle.loads(pickle.dumps(refusal(source)))
        assert (error.file, error.line, error.column) == (name, 2, 14)
        assert error.source_line == "  return x + y;"
        assert str(error).endswith(f"identifier 'y'\n  return x + y;\n{' ' * 13}^")


def test_a_refused_derivative_has_its_place_and_line():
    m = adlir.compile("""#include <adlir.h>
        AD_NO_DIFF double kept;
        double f(double x) {
          kept = x * x;
          return kept;
        }""")
    assert m.f(3) == 9
    with pytest.raises(adlir.CompileError, match="ad-lost-derivative") as caught:
        adlir.grad(m.f)(3)
    assert (caught.value.line, caught.value.source_line.strip()) == (4, "kept = x * x;")
    assert "'x', argument 1 of 'f'" in str(caught.value) and "<python>" not in str(caught.value)


def test_an_undefined_symbol_has_its_place():
    error = refusal("double g(double);\ndouble f(double x) { return g(x); }")
    assert "undefined symbol 'g'" in error.message and (error.line, error.column) == (2, 29)
    assert "absent" in str(refusal("int x;", libraries="absent"))


def test_bad_ir():
    assert refusal("define i32 @f() {\n  ret i64 0\n}").line == 2
    assert refusal("func.func @f() {\n  %0 = arith.nothing\n}").line == 2
    fatal = """define i64 @f() { %x = call i64 @llvm.read_register.i64(metadata !0) ret i64 %x }
        !0 = !{!"nowhere"}"""
    assert "register" in str(refusal(fatal))


def test_damaged_bitcode():
    text = b"define double @f(double %x) { %y = fmul double %x, %x ret double %y }"
    whole = subprocess.run("llvm-as", input=text, capture_output=True).stdout
    for seed in range(4):
        noise = random.Random(seed).randbytes(200)
        assert "<source>" in str(refusal(whole[: 40 + 100 * seed] + noise))


def test_bad_sources_and_flags():
    with pytest.raises(FileNotFoundError, match="absent.c"):
        adlir.compile("absent.c")
    with pytest.raises(FileNotFoundError, match="absent"):
        adlir.compile("absent")
    with pytest.raises(ValueError, match="bitcode"):
        adlir.compile("model.rs")
    with pytest.raises(TypeError, match="not int"):
        adlir.compile(3)
    assert "--nonsense" in str(refusal("int x;", flags="--nonsense"))


def test_warnings_come_also_from_the_cache():
    for _ in range(2):
        with pytest.warns(adlir.CompileWarning, match="<source>:1:.*does not return a value"):
            adlir.compile("int f(int x) { if (x) return 1; }", flags="-Wall")


def test_code_that_stops():
    m = adlir.compile(
        """#include <assert.h>
        #include <math.h>
        #include <stdlib.h>
        double f(double x) {
          assert(x >= 0);
          if (x == 1) abort();
          if (x == 2) exit(3);
          return sqrt(x);
        }""",
        flags="--ad-trap-nan",
    )
    for call in (m.f, adlir.grad(m.f)):
        with pytest.raises(adlir.RunError, match="assertion 'x >= 0' failed") as caught:
            call(-1)
        assert caught.value.source_line.strip() == "assert(x >= 0);"
        for x, text in ((1, "abort"), (2, r"exit\(3\)")):
            with pytest.raises(adlir.RunError, match=text):
                call(x)
    with pytest.raises(adlir.RunError, match="(?s)return sqrt.*the result is inf") as caught:
        adlir.grad(m.f)(0)
    assert caught.value.line == 8 and adlir.grad(m.f)(4) == 0.25


FAULTY = """#include <math.h>
    double at(const double *x, long i) { return x[i]; }
    int divide(int a, int b) { return a / b; }
    void trap(void) { __builtin_trap(); }
    double deep(double x, int n) { return n ? sin(deep(x, n - 1)) : x; }"""


def test_code_that_faults():
    m = adlir.compile(FAULTY)
    with ThreadPoolExecutor(1) as pool:
        for call, line, text in 2 * [
            (lambda: m.at(adlir.NULL, 0), 2, "null pointer"),
            (lambda: m.at([1], 1 << 50), 2, "lengths of the arrays"),
            (lambda: m.divide(1, 0), 3, "division by zero"),
            (m.trap, 4, "a trap"),
            (lambda: pool.submit(m.deep, 1, 10**9).result(), 5, "stack overflow"),
        ]:
            with pytest.raises(adlir.RunError, match=text) as caught:
                call()
            assert caught.value.line == line and m.divide(6, 3) == 2


def test_a_fault_of_other_code_is_not_hidden():
    script = f"import adlir, ctypes; adlir.compile({FAULTY!r}).divide(1, 1); ctypes.string_at(8, 1)"
    done = subprocess.run([sys.executable, "-X", "faulthandler", "-c", script], capture_output=True)
    assert done.returncode == -signal.SIGSEGV and b"string_at" in done.stderr


def test_a_thread_that_stops():
    m = adlir.compile("""#include <assert.h>
        #include <pthread.h>
        static void *halve(void *x) { assert(*(int *)x % 2 == 0); *(int *)x /= 2; return 0; }
        int in_thread(int x) {
          pthread_t thread;
          pthread_create(&thread, 0, halve, &x);
          pthread_join(thread, 0);
          return x;
        }""")
    for _ in range(2):
        assert m.in_thread(6) == 3
        with pytest.raises(adlir.RunError, match="assertion"):
            m.in_thread(7)


def test_a_tape_that_cannot_grow_is_given_back():
    script = """if True:
        import adlir, numpy, resource
        m = adlir.compile('''#include <math.h>
            double f(double x, long n) {
              for (double y = x; n-- && x < 9;) x = sin(x) * y;
              return x;
            }''', flags='--ad-tape-budget=100G')
        slope = adlir.grad(m.f)
        slope(1, 1)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (64 << 20),) * 2)
        try:
            slope(1, 10**10)
        except adlir.RunError as error:
            print(error.message, numpy.ones(4 << 20).size, slope(1, 0))"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert output.stdout.startswith("out of memory: the tape holds"), output.stderr
    assert output.stdout.endswith(f" {4 << 20} {np.float64(1)}\n")


def test_a_matrix_belongs_to_one_run():
    m = adlir.compile("""#include <stdlib.h>
        double noisy(const double *x, long n, int draws) {
          double gain = draws ? 1 + drand48() : 3, sum = 0;
          for (long i = 0; i < n; i++) sum += gain * x[i] * x[i];
          return sum;
        }""")
    for sparse in (False, True):
        hessian = adlir.hessian(m.noisy, sparse=sparse)
        assert (hessian(np.ones(40), 40, 0).diagonal() == 6).all()
        with pytest.raises(adlir.RunError, match="ad-not-repeatable") as caught:
            hessian(np.ones(40), 40, 1)
        assert caught.value.line == 2
    with pytest.raises(adlir.RunError, match="ad-not-repeatable"):
        adlir.hessian(m.noisy)(np.zeros(40), 40, 1)
