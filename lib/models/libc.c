/* Models of the C library's functions that return through pointers, move data or call back. */
#include "adlir/offload.h"
#include "model.h"

INLINE double split_whole(double x, double *whole) {
  *whole = MATH(trunc)(x);
  return __builtin_copysign(__builtin_isinf(x) ? 0 : x - *whole, x);
}

INLINE double split_exponent(double x, int *exponent) {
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
#include <errno.h>
#include <limits.h>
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

double MODEL(remquo)(double x, double y, int *quotient) {
  double rest = remainder(x, y);
  *quotient = (int)fmod(round((x - rest) / y), 8);
  return rest;
}

float MODEL(remquof)(float x, float y, int *quotient) {
  return (float)adlir_model_remquo(x, y, quotient);
}

INLINE int short_exponent(long n) { return n > INT_MAX ? INT_MAX : n < INT_MIN ? INT_MIN : (int)n; }
double MODEL(scalbln)(double x, long n) { return scalbn(x, short_exponent(n)); }
float MODEL(scalblnf)(float x, long n) { return scalbnf(x, short_exponent(n)); }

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
