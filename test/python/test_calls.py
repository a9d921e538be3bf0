# RUN: %pytest
import array
import ctypes
import pickle
import threading

import adlir
import numpy as np
import pytest

m = adlir.compile(r"""
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
typedef double real;
typedef struct { double x, y, z; } Point;
typedef struct { float a; int n; } Small;
typedef struct { char tag; double weight; } Mixed;
struct Table { int n; const double *values; Small inner; float pair[2]; };
enum Mode { LOW = -1, HIGH = 5 };
struct Counter;

real sum(const real *x, int n) { real s = 0; for (int i = 0; i < n; i++) s += x[i]; return s; }
float sumf(const float *x, size_t n) { float s = 0; while (n--) s += x[n]; return s; }
double unmarked(double *x) { return x[0]; }
void scale(double *x, int n, double by) { for (int i = 0; i < n; i++) x[i] *= by; }
void shift(const double *x, double *y, int n) { for (int i = 0; i < n; i++) y[i] = x[i] + 1; }
uintptr_t where(const double *x) { return (uintptr_t)x; }
int pick(const int *x, int at) { return x[at]; }
double corner(const double (*rows)[3]) { return rows[1][2]; }
double ragged(const double **rows) { return rows[1][0]; }
int64_t mix(int8_t a, uint8_t b, bool c, enum Mode d, short e) { return a + b + c + d + e; }
uint64_t same(uint64_t x) { return x; }
bool negative(float x) { return x < 0; }
static double hidden(double x) { return x + 1; }
inline int twice(int x) { return 2 * x; }
int step(int x) { return x + 1; }
int steps(int x) { return step(step(x)); }
size_t length(const char *text) { return strlen(text); }
double apply(double (*f)(double), double x) { return f(x); }
double complex rotate(double complex z) { return z * I; }
Point mirror(Point p) { return (Point){p.z, p.y, p.x}; }
Small bump(Small s, Mixed w) { return (Small){s.a + w.weight, s.n + w.tag}; }
double height(const Point *p, int at) { return p[at].z; }
void lift(Point *p) { p->z++; }
double look_up(const struct Table *t) { return t->values[t->n] + t->inner.a + t->pair[1]; }
struct Counter *new_counter(void) { return calloc(1, sizeof(int)); }
int count(struct Counter *c) { return ++*(int *)c; }
bool is_null(const double *x) { return !x; }
int report(const char *format, ...) { return !format; }
long double wide(long double x) { return x; }

double gain = 2, table[3] = {1, 2, 3};
const int limit = 7;
double amplify(int at) { return gain * table[at]; }
void meet(_Atomic int *arrived) { for (++*arrived; *arrived < 2;) {} }
""")
x = np.arange(6.0)


def test_signatures_come_from_debug_types():
    assert str(m.sum.signature) == "real sum(const real *x, int n)"
    assert [one.written for one in m.shift.signature.parameters] == [False, True, False]
    assert {"sum", "hidden", "gain"} <= set(dir(m))
    with pytest.raises(AttributeError, match="no 'absent'.*amplify"):
        _ = m.absent


def test_numbers():
    assert m.mix(-128, 255, True, -1, np.int64(-3)) == 124
    assert m.same(2**64 - 1) == 2**64 - 1
    assert m.negative(-1) is True and m.negative(np.float32(1)) is False
    assert m.rotate(1 + 2j) == -2 + 1j
    assert m.sum(n=3, x=x) == 3


def test_static_and_inline_functions_and_names_of_the_c_library():
    assert (m.hidden(1), m.twice(4), m.steps(1)) == (2, 8, 3)


def test_arrays_pass_without_a_copy():
    frozen = np.frombuffer(x.tobytes())
    for one in (x, x[2:], x.reshape(2, 3), frozen):
        assert m.where(one) == one.ctypes.data
    assert m.unmarked(frozen[1:]) == 1


def test_inputs_are_converted_where_nothing_is_lost():
    unaligned = np.frombuffer(b"-" + x.tobytes(), offset=1)
    for one in (x.astype("f4"), x.astype(">f8"), np.arange(6), list(x), range(6), unaligned):
        assert m.sum(one, 6) == 15
    assert m.sum(x[::-2], 2) == 8
    assert m.sum(np.asfortranarray(x.reshape(2, 3)), 3) == 3
    assert m.sumf([0.1, 0.2], 2) == np.float32(0.1) + np.float32(0.2)
    assert m.pick(np.array([5, -6]), 1) == -6
    assert m.corner(x.reshape(2, 3)) == 5 and m.ragged([x, x[4:]]) == 4
    assert m.ragged(x.reshape(2, 3)) == m.ragged(np.arange(6).reshape(2, 3)) == 3
    assert m.length("héllo") == 6 and m.length(b"ab") == 2


def test_writes_reach_the_caller():
    matrix, plain = np.ones((3, 2)), array.array("d", [1, 2])
    m.scale(matrix[:, 1], 3, 5)
    m.scale(plain, 2, 2)
    m.shift(matrix, matrix, 6)
    assert matrix.tolist() == [[2, 6]] * 3 and list(plain) == [2, 4]


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: m.sum(x), TypeError, r"takes 2 arguments \(const real \*x, int n\), but .* 1"),
        (lambda: m.sum(x, x=x), TypeError, "twice"),
        (lambda: m.sum(x, count=1), TypeError, "no argument 'count'"),
        (lambda: m.sum(6, x), TypeError, r"'const real \*x' must be an array, not int"),
        (lambda: m.sum(None, 0), TypeError, "adlir.NULL"),
        (lambda: m.sum(x, 6.0), TypeError, "'int n' must be an integer"),
        (lambda: m.sum(x, 2**31), OverflowError, "int32 cannot hold"),
        (lambda: m.same(-1), OverflowError, "uint64"),
        (lambda: m.negative(1e300), OverflowError, "float32"),
        (lambda: m.hidden(np.complex128(1j)), TypeError, "real number"),
        (lambda: m.hidden(x), TypeError, "shape"),
        (lambda: m.hidden("1"), TypeError, "real number"),
        (lambda: m.sumf(x, 6), TypeError, "array of float32, not of float64"),
        (lambda: m.sum(x + 1j, 6), TypeError, "complex128"),
        (lambda: m.sum(["1"], 1), TypeError, "array of float64"),
        (lambda: m.sum([[1], [1, 2]], 1), ValueError, "not an array"),
        (lambda: m.sum(np.ma.array(x), 6), TypeError, "masked"),
        (lambda: m.sum(np.array([2**53 + 1]), 1), OverflowError, "cannot hold"),
        (lambda: m.pick(np.array([2**40]), 0), OverflowError, "cannot hold"),
        (lambda: m.pick(x, 0), TypeError, "array of int32"),
        (lambda: m.corner(x.reshape(3, 2)), ValueError, r"ends in \(3,\)"),
        (lambda: m.ragged(np.arange(2)), TypeError, "list of arrays"),
        (lambda: pickle.dumps(m.sum), TypeError, "compile it again"),
        (lambda: m.scale([1.0], 1, 2), TypeError, "written to.*not list"),
        (lambda: m.scale(x.astype("f4"), 1, 2), TypeError, "written to.*float64"),
        (lambda: m.scale(np.frombuffer(bytes(8)), 1, 2), ValueError, "read-only"),
        (lambda: m.scale(np.broadcast_to(1.0, 3), 1, 2), ValueError, "read-only"),
        (lambda: m.shift(x[::-1], x, 6), ValueError, "overlaps"),
        (lambda: m.mirror({"x": 1}), TypeError, "x, y, z"),
        (lambda: m.bump((1, 2**40), (1, 2)), OverflowError, "member 'n'"),
        (lambda: m.lift((1, 2, 3)), TypeError, "written to"),
        (lambda: m.apply(abs, 1), TypeError, "compiled function"),
        (lambda: m.report("a"), TypeError, "variable arguments"),
        (lambda: m.wide(1), TypeError, "cannot be called"),
    ],
)
def test_bad_arguments(call, error, text):
    with pytest.raises(error, match=text):
        call()


def test_structs():
    mirrored = m.mirror({"x": 1, "y": 2, "z": 3})
    assert (mirrored.x, mirrored["z"]) == (3, 1) and m.mirror(mirrored).x == 1
    assert tuple(m.bump((0.5, 2), (3, 0.25))) == (0.75, 5)
    points = np.zeros(2, adlir.dtype(m, "Point"))
    m.lift(points[1:])
    assert m.height(points, 1) == 1 and m.height(x.reshape(2, 3), 1) == 5
    assert m.height([(0, 0, 1), (0, 0, 9)], 1) == 9
    assert m.look_up({"n": 1, "values": [0, 100], "inner": (20, 0), "pair": [0, 3]}) == 123


def test_pointers():
    counter = m.new_counter()
    assert [m.count(counter), m.count(counter)] == [1, 2]
    assert m.is_null(adlir.NULL) and not m.is_null(x)
    assert m.apply(m.hidden, 2) == 3
    assert m.apply(ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(abs), -2) == 2


def test_variables():
    m.gain = 10
    m.table[1] = 4
    assert m.amplify(1) == 40 and m.limit == 7
    with pytest.raises(ValueError, match="read-only"):
        m.limit = 8


def test_calls_release_the_gil():
    """Each call returns only once the other has begun."""
    arrived = np.zeros(1, np.int32)
    other = threading.Thread(target=m.meet, args=[arrived])
    other.start()
    m.meet(arrived)
    other.join()
    assert arrived[0] == 2
