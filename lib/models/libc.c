/* Models of the C library's functions that return through pointers, move data or call back. */
#include "adlir/offload.h"
#include "model.h"

/* The fraction has the sign of x even where it is 0, and the slope 1. */
INLINE double split_whole(double x, double *whole) {
  *whole = MATH(trunc)(x);
  if (__builtin_isinf(DETACHED(x)))
    return __builtin_copysign(0, *whole);
  return __builtin_signbit(*whole) ? -(*whole - x) : x - *whole;
}

INLINE double split_exponent(double x, int *exponent) {
  double fixed = DETACHED(x);
  *exponent = fixed == 0 || !__builtin_isfinite(fixed) ? 0 : MATH(ilogb)(fixed) + 1;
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
  *sine = MATH(sinf)(x);
  *cosine = MATH(cosf)(x);
}

double MODEL(jn)(int n, double x) { return adlir_bessel(x, n); }
double MODEL(yn)(int n, double x) { return adlir_neumann(x, n); }
float MODEL(jnf)(int n, float x) { return adlir_besself(x, (float)n); }
float MODEL(ynf)(int n, float x) { return adlir_neumannf(x, (float)n); }

#ifndef __NVPTX__
#include <errno.h>
#include <limits.h>
#include <malloc.h>

#define LONG_SPLITS(prefix)                                                                        \
  long double MODEL(prefix##modfl)(long double x, long double *whole) {                            \
    *whole = truncl(x);                                                                            \
    if (__builtin_isinf(DETACHED(x)))                                                              \
      return copysignl(0, *whole);                                                                 \
    return __builtin_signbit(*whole) ? -(*whole - x) : x - *whole;                                 \
  }                                                                                                \
  long double MODEL(prefix##frexpl)(long double x, int *exponent) {                                \
    long double fixed = DETACHED(x);                                                               \
    *exponent = fixed == 0 || !__builtin_isfinite(fixed) ? 0 : ilogbl(fixed) + 1;                  \
    return ldexpl(x, -*exponent);                                                                  \
  }
LONG_SPLITS()
LONG_SPLITS(pair_)

long double MODEL(jnl)(int n, long double x) { return adlir_bessell(x, n); }
long double MODEL(ynl)(int n, long double x) { return adlir_neumannl(x, n); }

/* Each move leaves a block on the tape, so a block grows by a factor, and in place while it can. */
void *MODEL(realloc)(void *old, size_t bytes) {
  if (old && !bytes) {
    free(old);
    return NULL;
  }
  size_t spare = old ? __adlir_spare_size(old) : 0, ample = spare + spare / 2;
  if (old && bytes <= spare && bytes >= spare / 2)
    return old;
  void *block = malloc(bytes > spare && bytes < ample ? ample : bytes);
  if (old && block) {
    size_t held = malloc_usable_size(old);
    __builtin_memcpy(block, old, held < bytes ? held : bytes);
    free(old);
  }
  return block;
}

/* Import gives these two the names that the program's own Rust compiler gave them. */
void *adlir_rust_alloc(size_t bytes, size_t alignment);
void adlir_rust_dealloc(void *block, size_t bytes, size_t alignment);

void *MODEL(rust_realloc)(void *old, size_t held, size_t alignment, size_t bytes) {
  void *block = adlir_rust_alloc(bytes, alignment);
  if (block) {
    __builtin_memcpy(block, old, held < bytes ? held : bytes);
    adlir_rust_dealloc(old, held, alignment);
  }
  return block;
}

/* x is first reduced exactly, so that the low bits of a huge quotient survive. */
#define REMAINDER(Real, f)                                                                         \
  Real MODEL(remquo##f)(Real x, Real y, int *quotient) {                                           \
    Real rest = remainder##f(x, y), divisor = DETACHED(y);                                         \
    Real low = round##f(fmod##f(DETACHED(x), 8 * divisor) / divisor - DETACHED(rest) / divisor);   \
    *quotient = __builtin_isnan(low) ? 0 : (int)low;                                               \
    return rest;                                                                                   \
  }
REMAINDER(double, )
REMAINDER(long double, l)

float MODEL(remquof)(float x, float y, int *quotient) {
  return (float)adlir_model_remquo(x, y, quotient);
}

INLINE int short_exponent(long n) { return n > INT_MAX ? INT_MAX : n < INT_MIN ? INT_MIN : (int)n; }
double MODEL(scalbln)(double x, long n) { return scalbn(x, short_exponent(n)); }
float MODEL(scalblnf)(float x, long n) { return scalbnf(x, short_exponent(n)); }
long double MODEL(scalblnl)(long double x, long n) { return scalbnl(x, short_exponent(n)); }

int MODEL(posix_memalign)(void **block, size_t alignment, size_t bytes) {
  if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
    return EINVAL;
  void *made = memalign(alignment, bytes);
  if (!made)
    return ENOMEM;
  *block = made;
  return 0;
}

/* The gamma function is negative at -0 and between -1 and 0, -3 and -2, and so on. */
INLINE int gamma_sign(double x) {
  double below = floor(x);
  return __builtin_signbit(x) && (x == 0 || (below != x && fmod(below, 2) != 0)) ? -1 : 1;
}

/* A call of lgamma may be moved or repeated, and would then overwrite signgam. The runtime's does
 * not touch it. */
#define LOG_GAMMA(Real, f)                                                                         \
  PURE Real OWN(__adlir_lgamma##f)(Real x);                                                        \
  Real MODEL(lgamma##f##_r)(Real x, int *sign) {                                                   \
    *sign = gamma_sign(DETACHED(x));                                                               \
    return SLOPED(OWN(__adlir_lgamma##f)(DETACHED(x)), adlir_digamma##f(x), x);                    \
  }                                                                                                \
  Real MODEL(lgamma##f)(Real x) { return adlir_model_lgamma##f##_r(x, &signgam); }                 \
  Real MODEL(gamma##f)(Real x) { return adlir_model_lgamma##f##_r(x, &signgam); }
LOG_GAMMA(double, )
LOG_GAMMA(float, f)
LOG_GAMMA(long double, l)

/* A stable merge sort, as glibc's is. It sorts positions, so that the tape sees each item move
 * once. */
void MODEL(qsort)(char *items, size_t count, size_t size,
                  int (*compare)(const void *, const void *)) {
  size_t *order = malloc(2 * count * sizeof *order), from = 0, to = count;
  for (size_t i = 0; i < count; i++)
    order[i] = i;
  for (size_t run = 1; run < count; run *= 2, from = to, to = count - to)
    for (size_t start = 0; start < count; start += 2 * run) {
      size_t middle = start + run < count ? start + run : count;
      size_t end = middle + run < count ? middle + run : count;
      for (size_t out = start, left = start, right = middle; out < end; out++) {
        bool first =
            left < middle && (right == end || compare(items + order[from + left] * size,
                                                      items + order[from + right] * size) <= 0);
        order[to + out] = order[from + (first ? left++ : right++)];
      }
    }
  char *spare = malloc(count * size);
  for (size_t i = 0; i < count; i++)
    __builtin_memcpy(spare + i * size, items + order[from + i] * size, size);
  for (size_t i = 0; i < count; i++)
    __builtin_memcpy(items + i * size, spare + i * size, size);
  free(spare);
  free(order);
}
#endif

#ifdef __NVPTX__
/* CUDA's shuffles work within groups of `width` lanes. */
static int lane_within(int lane, int width) {
  int own = __adlir_coordinate(AD_LANE_ID);
  return lane >= 0 && lane / width == own / width ? lane : own;
}

#define SHUFFLE(name, Real, Amount, source)                                                        \
  Real MODEL(name)(unsigned mask, Real value, Amount by, int width) {                              \
    int own = __adlir_coordinate(AD_LANE_ID);                                                      \
    return __adlir_shuffle_##Real(value, source, mask);                                            \
  }
#define SHUFFLES(Real, letter)                                                                     \
  SHUFFLE(_Z11__shfl_syncj##letter##ii, Real, int, (own & -width) | (by & (width - 1)))            \
  SHUFFLE(_Z14__shfl_up_syncj##letter##ji, Real, unsigned, lane_within(own - (int)by, width))      \
  SHUFFLE(_Z16__shfl_down_syncj##letter##ji, Real, unsigned, lane_within(own + (int)by, width))    \
  SHUFFLE(_Z15__shfl_xor_syncj##letter##ii, Real, int,                                             \
          (own ^ by) / width > own / width ? own : own ^ by)
SHUFFLES(float, f)
SHUFFLES(double, d)
#endif
