/* What ad-contract calls in the place of a nest of loops: c += a b, and its derivatives. Triangles
 * are filled up with zeros, and a convolution is the product of its signal, cut into rows, with a
 * band matrix of its taps. Zeros must not meet infinities, so those take plain loops. */
#include "algebra.h"
#include "multiply.h"
#include "runtime/core/heap.h"

#include <math.h>
#include <string.h>

enum { SIGNAL_ROW = 32 };

/* A matrix of which only a triangle may exist. */
typedef struct {
  AdMatrix m;
  AdBand band;
} Banded;

typedef struct {
  Banded a, b, c;
} Product;

static ptrdiff_t first_in(Banded x, ptrdiff_t row) { return x.band & AD_BAND_UPPER ? row : 0; }

static ptrdiff_t end_in(Banded x, ptrdiff_t row) {
  return x.m.columns - (x.band & AD_BAND_LOWER ? x.m.rows - 1 - row : 0);
}

/* An exponent of all ones carries into the sign. */
static bool is_finite_run(const char *at, ptrdiff_t size, ptrdiff_t count, ptrdiff_t step) {
  uint64_t doubles = 0;
  uint32_t floats = 0;
  for (ptrdiff_t i = 0; size == sizeof(double) && i < count; i++)
    doubles |= (((const uint64_t *)(const void *)at)[i * step] & 0x7ffULL << 52) + (1ULL << 52);
  for (ptrdiff_t i = 0; size == sizeof(float) && i < count; i++)
    floats |= (((const uint32_t *)(const void *)at)[i * step] & 0xffU << 23) + (1U << 23);
  return !(doubles >> 63) && !(floats >> 31);
}

static bool is_finite(Banded x) {
  x.m = !x.band && x.m.down < x.m.across ? transposed(x.m) : x.m;
  if (!x.band && x.m.across == 1 && x.m.down <= x.m.columns)
    return is_finite_run(x.m.values, x.m.size, (x.m.rows - 1) * x.m.down + x.m.columns, 1);
  for (ptrdiff_t i = 0; i < x.m.rows; i++)
    if (!is_finite_run(element(x.m, i, first_in(x, i)), x.m.size, end_in(x, i) - first_in(x, i),
                       x.m.across))
      return false;
  return true;
}

/* In the entries' own precision. */
static void add_term(AdMatrix c, ptrdiff_t i, ptrdiff_t j, double x, double y, bool fused) {
#pragma clang fp contract(off)
  float *single = (float *)(void *)element(c, i, j);
  double *sum = (double *)(void *)single;
  if (c.size == sizeof(float))
    *single = fused ? fmaf((float)x, (float)y, *single) : (float)x * (float)y + *single;
  else
    *sum = fused ? fma(x, y, *sum) : x * y + *sum;
}

/* Every term of the sums from column `from` on. */
#define EACH_TERM(p, from)                                                                         \
  for (ptrdiff_t i = 0; i < (p).c.m.rows; i++)                                                     \
    for (ptrdiff_t k = first_in((p).a, i); k < end_in((p).a, i); k++)                              \
      for (ptrdiff_t j = (from) + first_in((p).c, i); j < end_in((p).c, i); j++)

static void add_masked(AdMatrix c, ptrdiff_t i, ptrdiff_t j, double x, double y) {
  if (x != 0 && y != 0)
    add_term(c, i, j, x, y, false);
}

/* A product in any order is one of derivatives. */
static void multiply_plainly(Product p, ptrdiff_t from, AdRounding rounding) {
  EACH_TERM(p, from) {
    if (rounding == AD_IN_ANY_ORDER)
      add_masked(p.c.m, i, j, get(p.a.m, i, k), get(p.b.m, k, j));
    else
      add_term(p.c.m, i, j, get(p.a.m, i, k), get(p.b.m, k, j), rounding == AD_FUSED_IN_ORDER);
  }
}

static void pull_back_plainly(Product p, Product shadows, ptrdiff_t from) {
  EACH_TERM(p, from) {
    if (shadows.a.m.values)
      add_masked(shadows.a.m, i, k, get(shadows.c.m, i, j), get(p.b.m, k, j));
    if (shadows.b.m.values)
      add_masked(shadows.b.m, k, j, get(shadows.c.m, i, j), get(p.a.m, i, k));
  }
}

static void copy_entries(Banded like, AdMatrix to, AdMatrix from) {
  for (ptrdiff_t i = 0; i < like.m.rows; i++) {
    ptrdiff_t run = to.across == 1 && from.across == 1 ? end_in(like, i) - first_in(like, i) : 1;
    for (ptrdiff_t j = first_in(like, i); j < end_in(like, i); j += run)
      memcpy(element(to, i, j), element(from, i, j), (size_t)(run * to.size));
  }
}

/* Entries of `to` may coincide. */
static void add_entries(Banded to, AdMatrix from) {
  for (ptrdiff_t i = 0; i < to.m.rows; i++)
    for (ptrdiff_t j = first_in(to, i); j < end_in(to, i); j++)
      add(to.m, i, j, get(from, i, j));
}

/* A triangle becomes a whole matrix of its own, with its entries or with zeros. */
static AdMatrix open_dense(Banded x, bool copies) {
  if (!x.band)
    return x.m;
  AdMatrix whole =
      packed_like(x.m, allocate((size_t)(x.m.rows * x.m.columns), (size_t)x.m.size), true);
  if (copies)
    copy_entries(x, whole, x.m);
  return whole;
}

static void close_dense(Banded x, AdMatrix whole) {
  if (x.band)
    free(whole.values);
}

/* Entry (m, q) is tap m - q, or zero. */
static AdMatrix open_taps(AdMatrix taps, bool copies) {
  char *padded = allocate((size_t)taps.columns + 2 * (size_t)SIGNAL_ROW, (size_t)taps.size);
  AdMatrix line = packed_like(taps, padded + SIGNAL_ROW * taps.size, true);
  if (copies)
    copy_entries((Banded){taps}, line, taps);
  return (AdMatrix){line.values, taps.size, taps.columns + SIGNAL_ROW - 1, SIGNAL_ROW, 1, -1};
}

static void close_taps(AdMatrix band) { free(band.values - SIGNAL_ROW * band.size); }

/* Overlapping rows of a line, as many as fit the outputs whole. */
static AdMatrix cut(AdMatrix line, ptrdiff_t length) {
  return (AdMatrix){
      line.values, line.size, line.columns / SIGNAL_ROW, length, SIGNAL_ROW * line.across,
      line.across};
}

static ptrdiff_t whole_rows(Product p) { return p.c.m.columns / SIGNAL_ROW * SIGNAL_ROW; }

static void convolve(Product p, AdRounding rounding) {
  AdMatrix taps = open_taps(p.a.m, true);
  __adlir_multiply(cut(p.c.m, SIGNAL_ROW), cut(p.b.m, taps.rows), taps, rounding);
  close_taps(taps);
  multiply_plainly(p, whole_rows(p), rounding);
}

static void pull_back_convolution(Product p, Product shadows) {
  AdMatrix adjoints = cut(shadows.c.m, SIGNAL_ROW);
  if (shadows.a.m.values) {
    AdMatrix taps = open_taps(shadows.a.m, false);
    __adlir_multiply(taps, transposed(cut(p.b.m, taps.rows)), adjoints, AD_IN_ANY_ORDER);
    add_entries(shadows.a, packed_like(p.a.m, taps.values, true));
    close_taps(taps);
  }
  if (shadows.b.m.values) {
    AdMatrix taps = open_taps(p.a.m, true);
    __adlir_multiply(cut(shadows.b.m, taps.rows), adjoints, transposed(taps), AD_IN_ANY_ORDER);
    close_taps(taps);
  }
  pull_back_plainly(p, shadows, whole_rows(p));
}

static void multiply(Product p, AdRounding rounding) {
  AdMatrix a = open_dense(p.a, true), c = open_dense(p.c, true);
  __adlir_multiply(c, a, p.b.m, rounding);
  close_dense(p.a, a);
  if (p.c.band)
    copy_entries(p.c, p.c.m, c);
  close_dense(p.c, c);
}

static void pull_back(Product p, Product shadows) {
  AdMatrix adjoints = open_dense(shadows.c, true);
  if (shadows.a.m.values) {
    AdMatrix sums = open_dense(shadows.a, false);
    __adlir_multiply(sums, adjoints, transposed(p.b.m), AD_IN_ANY_ORDER);
    if (p.a.band)
      add_entries(shadows.a, sums);
    close_dense(p.a, sums);
  }
  if (shadows.b.m.values) {
    AdMatrix a = open_dense(p.a, true);
    __adlir_multiply(shadows.b.m, transposed(a), adjoints, AD_IN_ANY_ORDER);
    close_dense(p.a, a);
  }
  close_dense(shadows.c, adjoints);
}

#define SHAPE                                                                                      \
  ptrdiff_t size, ptrdiff_t band, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t terms,              \
      ptrdiff_t a_down, ptrdiff_t a_across, ptrdiff_t b_down, ptrdiff_t b_across,                  \
      ptrdiff_t c_down, ptrdiff_t c_across
#define PRODUCT_OF(x, y, z)                                                                        \
  (Product) {                                                                                      \
    {{x, size, rows, terms, a_down, a_across}, band & AD_BAND_OF_SUMS ? 0 : (AdBand)band},         \
        {{y, size, terms, columns, b_down, b_across}},                                             \
        {{z, size, rows, columns, c_down, c_across}, band & AD_BAND_OF_SUMS ? (AdBand)band : 0}    \
  }

void __adlir_loop_product(char *a, char *b, char *c, ptrdiff_t rounding, SHAPE);
void __adlir_loop_product_tangent(const AdOperands *o, SHAPE);
void __adlir_loop_product_adjoint(const AdOperands *o, SHAPE);

static void add_product(Product p, AdRounding rounding) {
  if (!is_finite(p.a) || !is_finite(p.b))
    multiply_plainly(p, 0, rounding);
  else
    (p.c.m.rows == 1 ? convolve : multiply)(p, rounding);
}

void __adlir_loop_product(char *a, char *b, char *c, ptrdiff_t rounding, SHAPE) {
  add_product(PRODUCT_OF(a, b, c), (AdRounding)rounding);
}

void __adlir_loop_product_tangent(const AdOperands *o, SHAPE) {
  const AdMatrix *given = o->matrices;
  if (given[0].shadow)
    add_product(PRODUCT_OF(given[0].shadow, given[1].values, given[2].shadow), AD_IN_ANY_ORDER);
  if (given[1].shadow)
    add_product(PRODUCT_OF(given[0].values, given[1].shadow, given[2].shadow), AD_IN_ANY_ORDER);
}

/* A signal is kept as its one line. */
static void use_kept(AdMatrix *m, char *kept, bool is_signal) {
  m->kept = kept;
  if (is_signal && kept)
    m->values = kept;
  else
    *m = __adlir_kept_values(*m);
}

void __adlir_loop_product_adjoint(const AdOperands *o, SHAPE) {
  const AdMatrix *given = o->matrices;
  Product p = PRODUCT_OF(given[0].values, given[1].values, given[2].values),
          shadows = PRODUCT_OF(given[0].shadow, given[1].shadow, given[2].shadow);
  use_kept(&p.a.m, given[0].kept, false);
  use_kept(&p.b.m, given[1].kept, rows == 1);
  if (!is_finite(shadows.c) || (shadows.b.m.values && !is_finite(p.a)) ||
      (shadows.a.m.values && !is_finite(p.b)))
    pull_back_plainly(p, shadows, 0);
  else
    (rows == 1 ? pull_back_convolution : pull_back)(p, shadows);
}
