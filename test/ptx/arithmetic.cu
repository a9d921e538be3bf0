// Evaluates the same expressions in the interpreter and on the host, for every pair of some awkward
// numbers. Arithmetic has to agree to the bit, and libdevice to a few units in the last place.
// REQUIRES: ptxas
// RUN: %emit-ptx -O2 -ffp-contract=off
// RUN: %host-cc -frounding-math -ffp-contract=off -x c %s %host-libraries -o %t && %t %t.ptx
#include <stdint.h>

#ifdef __CUDA__
#define ROUNDED(mode, on_device, on_host) on_device
#else
#define ROUNDED(mode, on_device, on_host) (fesetround(mode), on_host)
#endif

// `i` and `j` are 64-bit words, `m` and `n` their signed low halves.
// clang-format off
#define INTEGERS(F)                                                                                \
  F(i + j) F(i - j) F(i * j) F(i / (j | 1)) F(i % (j | 1)) F((int64_t)i / (int64_t)(j | 2))        \
  F(m / (n == -1 || !n ? 3 : n)) F(m % (n == -1 || !n ? 3 : n)) F((int64_t)m * n + i)              \
  F((unsigned __int128)i * j >> 64) F((__int128)(int64_t)i * (int64_t)j >> 64)                     \
  F((((unsigned __int128)i << 64 | j) + ((unsigned __int128)j << 64 | i)) >> 64)                   \
  F((((unsigned __int128)i << 64 | j) - ((unsigned __int128)j << 64 | i)) >> 64)                   \
  F(i << (j & 63)) F(i >> (j & 63)) F((int64_t)i >> (j & 63)) F(m >> (n & 31)) F(i >> 5 & 0x3ff)   \
  F((int16_t)i) F((int16_t)i * (uint8_t)j) F(m < n) F(i <= j) F(m > n ? m : n) F(i < j ? i : j)    \
  F((i & ~j) ^ (i | j)) F(__builtin_popcountll(i)) F(__builtin_clzll(i | 1))                       \
  F(__builtin_bitreverse32(m)) F(__builtin_bswap64(i)) F(__builtin_rotateleft32(m, n))             \
  F(__builtin_rotateright32(m, n)) F(x < y) F(!(x >= y)) F(x != y) F(s == t)                       \
  F(fabs(x) < 1e18 ? (int64_t)x : 0) F(fabsf(s) < 1e9F ? (int)s : 0)
// clang-format on

// `x` and `y` are doubles, `s` and `t` floats. The first column is the relative tolerance.
// clang-format off
#define REALS(F)                                                                                   \
  F(0, x + y) F(0, x * y) F(0, x / y) F(0, s - t) F(0, s * t) F(0, s / t) F(0, fma(x, y, -x))      \
  F(0, fmaf(s, t, -s)) F(0, sqrt(x)) F(0, sqrtf(s)) F(0, fmin(x, y)) F(0, fmaxf(s, t))             \
  F(0, copysign(x, y)) F(0, floor(x)) F(0, ceilf(s)) F(0, rint(x)) F(0, trunc(x)) F(0, round(x))   \
  F(0, (float)i) F(0, (double)(int64_t)i) F(0, (float)(_Float16)s) F(0, fmod(x, y))                \
  F(1e-15, sin(x)) F(1e-15, tan(x)) F(1e-15, exp(x)) F(1e-15, log(x)) F(1e-15, pow(x, y))          \
  F(1e-15, atan2(x, y)) F(1e-15, cbrt(x)) F(1e-15, erf(x)) F(1e-15, hypot(x, y))                   \
  F(5e-7, cosf(s)) F(5e-7, expf(s)) F(5e-7, logf(s)) F(5e-7, powf(s, t)) F(5e-7, tanhf(s))         \
  F(0, ROUNDED(FE_UPWARD, __dadd_ru(x, y), x + y))                                                 \
  F(0, ROUNDED(FE_DOWNWARD, __fmul_rd(s, t), s * t))                                               \
  F(0, ROUNDED(FE_TOWARDZERO, __double2float_rz(x), (float)x))
// clang-format on

#define COUNT_ONE(...) +1
enum { SAMPLES = 14, INTEGER_COUNT = 0 INTEGERS(COUNT_ONE), REAL_COUNT = 0 REALS(COUNT_ONE) };

typedef struct {
  uint64_t word;
  double real;
} Sample;

typedef struct {
  uint64_t integers[INTEGER_COUNT];
  double reals[REAL_COUNT];
} Results;

#define EVALUATE(first, second, results)                                                           \
  uint64_t i = (first).word, j = (second).word, *integer = (results).integers;                     \
  double x = (first).real, y = (second).real, *real = (results).reals;                             \
  int m = (int)i, n = (int)j;                                                                      \
  float s = (float)x, t = (float)y;                                                                \
  INTEGERS(STORE_INTEGER) REALS(STORE_REAL)
#define STORE_INTEGER(expression) *integer++ = (uint64_t)(expression);
#define STORE_REAL(tolerance, expression) *real++ = expression;

#ifdef __CUDA__

extern "C" __global__ void evaluate(const Sample *samples, Results *results) {
  EVALUATE(samples[blockIdx.x], samples[threadIdx.x], results[blockIdx.x * SAMPLES + threadIdx.x])
}

#else

#include "../../tools/ptx-sim/host/gpu.h"

#include <fenv.h>
#include <math.h>
#include <stdio.h>

static const Sample samples[SAMPLES] = {{0, 0},
                                        {1, 1},
                                        {UINT64_MAX, -1},
                                        {31, 0.1},
                                        {32, 2.5},
                                        {63, -3.5},
                                        {0x80000000, 17.3},
                                        {0x7fffffff, 1e-40},
                                        {0xffffffff, 123456.789},
                                        {0x8000000000000001, -1e22},
                                        {INT64_MAX, 1e300},
                                        {0x0123456789abcdef, 1e-310},
                                        {0xfedcba9876543210, INFINITY},
                                        {0x1000001000000001, NAN}};

static Results evaluate(Sample first, Sample second) {
  Results results;
  EVALUATE(first, second, results)
  fesetround(FE_TONEAREST);
  return results;
}

static int count_integer_errors(const Results *got, const Results *wanted, int pair) {
#define NAME_INTEGER(expression) #expression,
  static const char *const names[] = {INTEGERS(NAME_INTEGER)};
  int errors = 0;
  for (int k = 0; k < INTEGER_COUNT; k++)
    if (got->integers[k] != wanted->integers[k] && ++errors)
      printf("%s of pair %d: got %lx, wanted %lx\n", names[k], pair, got->integers[k],
             wanted->integers[k]);
  return errors;
}

static int count_real_errors(const Results *got, const Results *wanted, int pair) {
#define DESCRIBE_REAL(tolerance, expression) {tolerance, #expression},
  static const struct {
    double tolerance;
    const char *name;
  } rows[] = {REALS(DESCRIBE_REAL)};
  int errors = 0;
  for (int k = 0; k < REAL_COUNT; k++) {
    double a = got->reals[k], b = wanted->reals[k];
    if (a == b || (isnan(a) && isnan(b)) || fabs(a / b - 1) < rows[k].tolerance)
      continue;
    printf("%s of pair %d: got %a, wanted %a\n", rows[k].name, pair, a, b);
    errors++;
  }
  return errors;
}

int main(int count, char **arguments) {
  static Results got[SAMPLES * SAMPLES];
  Gpu gpu = open_gpu(arguments[count - 1]);
  CUdeviceptr inputs = upload(&gpu, samples, sizeof samples),
              outputs = upload(&gpu, got, sizeof got);
  run_kernel(&gpu, "evaluate", (Shape){{SAMPLES}, {SAMPLES}}, (void *[]){&inputs, &outputs});
  download(&gpu, got, outputs, sizeof got);
  int errors = 0;
  for (int pair = 0; pair < SAMPLES * SAMPLES; pair++) {
    Results wanted = evaluate(samples[pair / SAMPLES], samples[pair % SAMPLES]);
    errors += count_integer_errors(&got[pair], &wanted, pair);
    errors += count_real_errors(&got[pair], &wanted, pair);
  }
  close_gpu(&gpu);
  return errors > 0;
}

#endif
