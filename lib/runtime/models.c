/* Bodies that stand in for library functions inside a derivative: adlir_model_NAME replaces NAME.
 * They are built to bitcode and differentiated like the user's code, so they may call only what has
 * a rule or a known effect. A `pair_` model replaces the LLVM intrinsic of that name. */
#include "platform.h"

#define MODEL(name) __attribute__((always_inline, visibility("default"))) adlir_model_##name
#pragma clang diagnostic ignored "-Wmissing-prototypes"

static inline __attribute__((always_inline)) double split_whole(double x, double *whole) {
  *whole = MATH(trunc)(x);
  return __builtin_copysign(__builtin_isinf(x) ? 0 : x - *whole, x);
}

static inline __attribute__((always_inline)) double split_exponent(double x, int *exponent) {
  *exponent = x == 0 || !__builtin_isfinite(x) ? 0 : MATH(ilogb)(x) + 1;
  return MATH(ldexp)(x, -*exponent);
}

#define SPLITS(prefix)                                                                             \
  double MODEL(prefix##modf)(double x, double *whole) { return split_whole(x, whole); }            \
  double MODEL(prefix##frexp)(double x, int *exponent) { return split_exponent(x, exponent); }     \
  float MODEL(prefix##frexpf)(float x, int *exponent) {                                            \
    return (float)split_exponent(x, exponent);                                                     \
  }                                                                                                \
  float MODEL(prefix##modff)(float x, float *whole) {                                              \
    double wide;                                                                                   \
    float fraction = (float)split_whole(x, &wide);                                                 \
    *whole = (float)wide;                                                                          \
    return fraction;                                                                               \
  }
SPLITS()
SPLITS(pair_)

void MODEL(sincos)(double x, double *sine, double *cosine) {
  *sine = MATH(sin)(x);
  *cosine = MATH(cos)(x);
}

void MODEL(sincosf)(float x, float *sine, float *cosine) {
  *sine = (float)MATH(sin)((double)x);
  *cosine = (float)MATH(cos)((double)x);
}

#ifndef __NVPTX__
#include <complex.h>
#include <errno.h>
#include <malloc.h>

void *MODEL(realloc)(void *old, size_t bytes) {
  void *block = malloc(bytes);
  if (old && block) {
    size_t held = malloc_usable_size(old);
    __builtin_memcpy(block, old, held < bytes ? held : bytes);
    free(old);
  }
  return block;
}

int MODEL(posix_memalign)(void **block, size_t alignment, size_t bytes) {
  *block = memalign(alignment, bytes);
  return *block ? 0 : ENOMEM;
}

double MODEL(lgamma_r)(double x, int *sign) {
  *sign = x < 0 && fmod(floor(x), 2) != 0 ? -1 : 1;
  return lgamma(x);
}

/* A stable merge sort, as glibc's is. */
void MODEL(qsort)(char *items, size_t count, size_t size,
                  int (*compare)(const void *, const void *)) {
  char *spare = malloc(count * size);
  for (size_t run = 1; run < count; run *= 2) {
    for (size_t start = 0; start < count; start += 2 * run) {
      size_t middle = start + run < count ? start + run : count;
      size_t end = middle + run < count ? middle + run : count;
      for (size_t out = start, left = start, right = middle; out < end; out++) {
        bool first = left < middle &&
                     (right == end || compare(items + left * size, items + right * size) <= 0);
        __builtin_memcpy(spare + out * size, items + (first ? left++ : right++) * size, size);
      }
    }
    __builtin_memcpy(items, spare, count * size);
  }
  free(spare);
}

/* The helpers of complex arithmetic, without C's recovery of infinities, and libm's functions. */
#define COMPLEX_MODELS(Real, f, mode)                                                              \
  static inline __attribute__((always_inline)) Real _Complex pair##f(Real re, Real im) {           \
    return __builtin_complex(re, im);                                                              \
  }                                                                                                \
  Real _Complex MODEL(__mul##mode##c3)(Real a, Real b, Real c, Real d) {                           \
    return pair##f(a * c - b * d, a * d + b * c);                                                  \
  }                                                                                                \
  Real _Complex MODEL(__div##mode##c3)(Real a, Real b, Real c, Real d) {                           \
    Real size = hypot##f(c, d), x = c / size, y = d / size;                                        \
    return pair##f((a * x + b * y) / size, (b * x - a * y) / size);                                \
  }                                                                                                \
  Real MODEL(cabs##f)(Real _Complex z) { return hypot##f(__real__ z, __imag__ z); }                \
  Real MODEL(carg##f)(Real _Complex z) { return atan2##f(__imag__ z, __real__ z); }                \
  Real _Complex MODEL(cexp##f)(Real _Complex z) {                                                  \
    Real size = exp##f(__real__ z);                                                                \
    return pair##f(size * cos##f(__imag__ z), size * sin##f(__imag__ z));                          \
  }                                                                                                \
  Real _Complex MODEL(clog##f)(Real _Complex z) {                                                  \
    return pair##f(log##f(adlir_model_cabs##f(z)), adlir_model_carg##f(z));                        \
  }                                                                                                \
  Real _Complex MODEL(cpow##f)(Real _Complex z, Real _Complex w) {                                 \
    if (z == 0)                                                                                    \
      return w == 0;                                                                               \
    Real _Complex l = adlir_model_clog##f(z);                                                      \
    return adlir_model_cexp##f(                                                                    \
        adlir_model___mul##mode##c3(__real__ l, __imag__ l, __real__ w, __imag__ w));              \
  }                                                                                                \
  Real _Complex MODEL(csqrt##f)(Real _Complex z) {                                                 \
    Real size = sqrt##f(adlir_model_cabs##f(z)), angle = adlir_model_carg##f(z) / 2;               \
    return pair##f(size * cos##f(angle), size * sin##f(angle));                                    \
  }                                                                                                \
  Real _Complex MODEL(csinh##f)(Real _Complex z) {                                                 \
    Real x = __real__ z, y = __imag__ z;                                                           \
    return pair##f(sinh##f(x) * cos##f(y), cosh##f(x) * sin##f(y));                                \
  }                                                                                                \
  Real _Complex MODEL(ccosh##f)(Real _Complex z) {                                                 \
    Real x = __real__ z, y = __imag__ z;                                                           \
    return pair##f(cosh##f(x) * cos##f(y), sinh##f(x) * sin##f(y));                                \
  }                                                                                                \
  Real _Complex MODEL(csin##f)(Real _Complex z) {                                                  \
    Real x = __real__ z, y = __imag__ z;                                                           \
    return pair##f(sin##f(x) * cosh##f(y), cos##f(x) * sinh##f(y));                                \
  }                                                                                                \
  Real _Complex MODEL(ccos##f)(Real _Complex z) {                                                  \
    Real x = __real__ z, y = __imag__ z;                                                           \
    return pair##f(cos##f(x) * cosh##f(y), -sin##f(x) * sinh##f(y));                               \
  }
COMPLEX_MODELS(double, , d)
COMPLEX_MODELS(float, f, s)
#endif
