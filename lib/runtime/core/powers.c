/* These read no table, as libmvec's do with slow gathers.
 *
 * The exact forms follow Ziv's strategy. They compute some bits more than a double has, and where
 * every number within their error and libm's rounds to one double, libm's result is that. The other
 * lanes, about one in twenty, are left to libm, as special arguments are. */
#include "powers.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <xmmintrin.h>

enum { MANTISSA_BITS = DBL_MANT_DIG - 1, BIAS = DBL_MAX_EXP - 1 };

#define ROUNDING 0x1p-53 /* The relative error of one operation. */
/* Relative errors before the last rounding. glibc's e_exp.c and e_pow.c give 0.011 ulps and
 * 1.5 * 2^-68 since release 2.28. The rest covers the truncation of the series below. */
#define LIBM_EXP_ERROR (0.0125 * DBL_EPSILON)
#define LIBM_LOG_ERROR 0x1p-66

#define SHIFT 0x1.8p52                /* Adding it to a whole number leaves that in the low bits. */
#define LN2_LOW 0x1.abc9e3b39803fp-56 /* log(2) - M_LN2 */
#define LN2_SHORT 0x1.62e42fefa38p-1  /* Its product with an exponent is exact. */
#define LN2_REST 0x1.ef35793c7673p-45
#define LARGEST_ARGUMENT 700 /* Of exp, whose result is then a normal number. */
#define VANISHING_ARGUMENT (-746)
#define LARGEST_EXPONENT 1e18

/* Of exp(r) from r^3 on, and of 2 atanh(s / 2) from s^3 on. */
static const double exp_terms[] = {1.0 / 6,         1.0 / 24,         1.0 / 120,
                                   1.0 / 720,       1.0 / 5040,       1.0 / 40320,
                                   1.0 / 362880,    1.0 / 3628800,    1.0 / 39916800,
                                   1.0 / 479001600, 1.0 / 6227020800, 1.0 / 87178291200};
static const double log_terms[] = {0x1p-2 / 3,   0x1p-4 / 5,   0x1p-6 / 7,   0x1p-8 / 9,
                                   0x1p-10 / 11, 0x1p-12 / 13, 0x1p-14 / 15, 0x1p-16 / 17,
                                   0x1p-18 / 19, 0x1p-20 / 21, 0x1p-22 / 23, 0x1p-24 / 25};

static double first_exp(double x, double unused) { return (void)unused, exp(x); }
static double first_log(double x, double unused) { return (void)unused, log(x); }

typedef int64_t Words __attribute__((ext_vector_type(LANES)));
typedef uint64_t Bits __attribute__((ext_vector_type(LANES)));
typedef bool Flags __attribute__((ext_vector_type(LANES)));
#define FMA(a, b, c) __builtin_elementwise_fma((Reals)(a), (Reals)(b), (Reals)(c))
#define ABS __builtin_elementwise_abs

typedef struct {
  Reals high, low, error; /* The last is a bound, in absolute terms. */
} Sum;

/* Two chains of Horner's rule, which halve the latency. `count` is even. */
static inline Reals polynomial(const double *terms, int count, Reals x) {
  Reals square = x * x, even = terms[count - 2], odd = terms[count - 1];
#pragma unroll
  for (int i = count - 4; i >= 2; i -= 2) {
    even = FMA(even, square, terms[i]);
    odd = FMA(odd, square, terms[i + 1]);
  }
  return FMA(FMA(odd, x, even), square, FMA(terms[1], x, terms[0]));
}

/* Comparing bits raises no exception. */
static inline Words is_below(Reals x, double limit) { return (Words)ABS(x) < (Words)(Reals)limit; }

/* For limits of one sign, with the smaller in size first. */
static inline Words is_between(Reals x, double first, double last) {
  return (Bits)x - (Bits)(Reals)first <= (Bits)(Reals)last - (Bits)(Reals)first;
}

static inline unsigned lanes_without(Words flags) {
  return (uint8_t)~__builtin_bit_cast(uint8_t, __builtin_convertvector(flags, Flags)) &
         ((1U << LANES) - 1);
}

/* x = k log(2) + r, where r is exact but for k times the low part of log(2). */
static inline Reals reduce(Reals x, Reals *k, Bits *exponent) {
  *k = __builtin_elementwise_roundeven(x * M_LOG2E);
  *exponent = (Bits)(*k + SHIFT) << MANTISSA_BITS;
  return FMA(*k, -M_LN2, x);
}

static inline Reals near_exp(Reals high, Reals low) {
  Reals k;
  Bits exponent;
  Reals r = reduce(high, &k, &exponent);
  r += FMA(k, -LN2_LOW, low);
  Reals sum = FMA(r * r, FMA(polynomial(exp_terms, 10, r), r, 0.5), r);
  return (Reals)((Bits)(sum + 1) + exponent);
}

/* Clears `sure` where the result is too near the middle of two doubles to know libm's choice. */
static inline Reals exact_exp(Sum x, Words *sure) {
  Reals k;
  Bits exponent;
  Reals r = reduce(x.high, &k, &exponent), r_low = FMA(k, -LN2_LOW, x.low);
  Reals square = 0.5 * r * r, linear = 1 + r, high = linear + square;
  Reals tail = r * r * r * polynomial(exp_terms, 12, r);
  Reals low = ((1 - linear) + r) + ((linear - high) + square) + FMA(0.5 * r, r, -square);
  low = FMA(r_low, high + tail, low) + tail;
  Reals margin = FMA(ABS(tail), 8 * ROUNDING, high * (x.error + LIBM_EXP_ERROR));
  Reals result = high + (low + margin);
  *sure &=
      (result == high + (low - margin)) & -(int64_t)(_MM_GET_ROUNDING_MODE() == _MM_ROUND_NEAREST);
  return (Reals)((Bits)result + exponent);
}

/* x = 2^k m with m near 1, and log(m) = 2 atanh(s) for s = (m - 1) / (m + 1). */
static inline Sum wide_log(Reals x) {
  Bits biased = ((Bits)x + ((Bits)(Reals)1.0 - (Bits)(Reals)M_SQRT1_2)) >> MANTISSA_BITS;
  Reals k = (Reals)(biased + (Bits)(Reals)SHIFT) - (SHIFT + BIAS);
  Reals m = (Reals)((Bits)x - (biased << MANTISSA_BITS) + (Bits)(Reals)1.0), f = m - 1;
  Reals inverse = 2 / (m + 1), s = f * inverse; /* Twice the s above. */
  Reals s_low = FMA(-0.5 * s, f, f - s) * inverse, square = s * s;
  Reals tail = square * s * polynomial(log_terms, 12, square);
  Reals whole = k * LN2_SHORT, high = whole + s;
  Reals low = ((whole - high) + s) + FMA(k, LN2_REST, FMA(0.25 * square, s_low, s_low)) + tail;
  Reals sum = high + low;
  return (Sum){sum, (high - sum) + low, FMA(ABS(tail), 8 * ROUNDING, ABS(sum) * LIBM_LOG_ERROR)};
}

static inline Sum log_of_power(Reals x, Reals y, Words *sure) {
  *sure = is_between(x, DBL_MIN, DBL_MAX) & is_below(y, LARGEST_EXPONENT);
  y = *sure ? y : 0;
  Sum logarithm = wide_log(*sure ? x : 1);
  Reals high = y * logarithm.high;
  *sure &= is_below(high, LARGEST_ARGUMENT);
  return (Sum){*sure ? high : 0, *sure ? FMA(y, logarithm.low, FMA(y, logarithm.high, -high)) : 0,
               ABS(y) * logarithm.error};
}

static __attribute__((noinline)) Reals ask_libm(double (*function)(double, double), Reals x,
                                                Reals y, Reals results, unsigned lanes) {
  double first[LANES], second[LANES];
  memcpy(first, &x, sizeof x);
  memcpy(second, &y, sizeof y);
  Words numbers;
  for (int i = 0; i < LANES; i++)
    numbers[i] = i;
  for (; lanes; lanes &= lanes - 1) {
    int lane = __builtin_ctz(lanes);
    results = numbers == lane ? (Reals)function(first[lane], second[lane]) : results;
  }
  return results;
}

static inline Reals finish(double (*function)(double, double), Reals x, Reals y, Reals results,
                           Words sure) {
  unsigned lanes = lanes_without(sure);
  return lanes ? ask_libm(function, x, y, results, lanes) : results;
}

Reals ENTRY(near_exp)(Reals x) {
  Words sure = is_below(x, LARGEST_ARGUMENT);
  Reals results = near_exp(sure ? x : 0, -0.0);
  if (!lanes_without(sure))
    return results;
  /* A softmax has many of these. */
  Words vanishes = is_between(x, VANISHING_ARGUMENT, -INFINITY);
  return finish(first_exp, x, x, vanishes ? 0 : results, sure | vanishes);
}

Reals ENTRY(near_log)(Reals x) {
  Words sure = is_between(x, DBL_MIN, DBL_MAX);
  return finish(first_log, x, x, wide_log(sure ? x : 1).high, sure);
}

Reals ENTRY(near_pow)(Reals x, Reals y) {
  Words sure;
  Sum logarithm = log_of_power(x, y, &sure);
  return finish(pow, x, y, near_exp(logarithm.high, logarithm.low),
                sure & is_below(logarithm.error, DBL_EPSILON));
}

Reals ENTRY(exact_exp)(Reals x) {
  Words sure = is_below(x, LARGEST_ARGUMENT);
  Reals results = exact_exp((Sum){sure ? x : 0, -0.0, -0.0}, &sure);
  return finish(first_exp, x, x, results, sure);
}

Reals ENTRY(exact_pow)(Reals x, Reals y) {
  Words sure;
  Reals results = exact_exp(log_of_power(x, y, &sure), &sure);
  return finish(pow, x, y, results, sure);
}
