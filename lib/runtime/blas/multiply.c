/* The product of multiply.h, in a form for each width of vectors, and its derivatives. */
#include "multiply.h"

#include "kept.h"
#include "runtime/core/heap.h"

#include <string.h>

enum { TILE_ROWS = 6, BLOCK_TERMS = 256, BLOCK_TILES = 8, CACHE_LINE_TERMS = 8 };

static inline ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

#define TARGET "avx512f,fma"
#define BYTES 64
#define VECTORS 4
#define Real float
#define NAME(name) name##_float_512
#include "tiles.h"
#define Real double
#define NAME(name) name##_double_512
#include "tiles.h"
#undef TARGET
#undef BYTES
#undef VECTORS

#define VECTORS 2
#define TARGET "avx2,fma"
#define BYTES 32
#define Real float
#define NAME(name) name##_float_256
#include "tiles.h"
#define Real double
#define NAME(name) name##_double_256
#include "tiles.h"
#undef TARGET
#undef BYTES

#define TARGET "sse2"
#define BYTES 16
#define Real float
#define NAME(name) name##_float_128
#include "tiles.h"
#define Real double
#define NAME(name) name##_double_128
#include "tiles.h"

#define WIDEST(Real)                                                                               \
  (__builtin_cpu_supports("avx512f")                                 ? multiply_##Real##_512       \
   : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? multiply_##Real##_256       \
                                                                     : multiply_##Real##_128)

#define STRIDED(Real, m) (Real *)(void *)(m).values, (m).down, (m).across
#define MULTIPLY(Real)                                                                             \
  WIDEST(Real)(rounding, c.rows, c.columns, a.columns, STRIDED(Real, a), STRIDED(Real, b),         \
               STRIDED(Real, c))

/* The transpose is computed where that makes c's rows long, or contiguous. */
void __adlir_multiply(AdMatrix c, AdMatrix a, AdMatrix b, AdRounding rounding) {
  if (c.rows <= 0 || c.columns <= 0 || a.columns <= 0)
    return;
  if (c.columns == 1 || (c.rows > 1 && c.down == 1)) {
    AdMatrix left = transposed(b);
    b = transposed(a), a = left, c = transposed(c);
  }
  if (c.size == sizeof(float))
    MULTIPLY(float);
  else
    MULTIPLY(double);
}

static void multiply(AdMatrix c, AdMatrix a, AdMatrix b) {
  __adlir_multiply(c, a, b, AD_IN_ANY_ORDER);
}

#define MATRIX_OF(m, rows, columns)                                                                \
  (AdMatrix) { (char *)(m), sizeof *(m), rows, columns, m##_down, m##_across }
#define DEFINE(Real)                                                                               \
  void __adlir_multiply_##Real(MULTIPLY_PARAMETERS(Real)) {                                        \
    multiply(MATRIX_OF(c, rows, columns), MATRIX_OF(a, rows, terms),                               \
             MATRIX_OF(b, terms, columns));                                                        \
  }
DEFINE(float)
DEFINE(double)

void __adlir_check_apart(APART_PARAMETERS) {
  ptrdiff_t first = (intptr_t)c - (intptr_t)factor, run = down == size ? rows : 1;
  if (down <= 0 || across < 0 || stride <= 0 || first >= (lines - 1) * stride + length ||
      first + (rows - 1) * down + (columns - 1) * across + size <= 0)
    return;
  for (ptrdiff_t column = 0; column < columns; column++)
    for (ptrdiff_t row = 0; row < rows; row += run) {
      ptrdiff_t begin = first + row * down + column * across, end = begin + run * size;
      if (end > 0 && least((end - 1) / stride, lines - 1) * stride + length > begin)
        __adlir_fail("error: the result of a product of Eigen's overlaps one of its factors; "
                     "leave out noalias() [ad-unsupported]");
    }
}

static AdMatrix shadow(const AdOperands *o, int at) {
  AdMatrix m = o->matrices[at];
  if (o->shared && o->stand_ins[at].values)
    return o->stand_ins[at];
  m.values = has_shadow(m) ? m.shadow : NULL;
  return m;
}

static void clear(AdMatrix m) {
  for (ptrdiff_t i = 0; i < m.rows; i++)
    for (ptrdiff_t j = 0; j < m.columns; j++)
      memset(element(m, i, j), 0, (size_t)m.size);
}

/* Whether the product has a derivative. One that is muted has none afterwards. */
static bool begin(const AdOperands *o) {
  if (shadow(o, 2).values && o->muted)
    clear(shadow(o, 2));
  return shadow(o, 2).values && !o->muted;
}

void __adlir_contract_tangent(const AdOperands *o), __adlir_contract_adjoint(const AdOperands *o);

void __adlir_contract_tangent(const AdOperands *o) {
  if (!begin(o))
    return;
  if (shadow(o, 0).values)
    multiply(shadow(o, 2), shadow(o, 0), __adlir_kept_values(o->matrices[1]));
  if (shadow(o, 1).values)
    multiply(shadow(o, 2), __adlir_kept_values(o->matrices[0]), shadow(o, 1));
}

void __adlir_contract_adjoint(const AdOperands *o) {
  if (!begin(o))
    return;
  if (shadow(o, 0).values)
    multiply(shadow(o, 0), shadow(o, 2), transposed(__adlir_kept_values(o->matrices[1])));
  if (shadow(o, 1).values)
    multiply(shadow(o, 1), transposed(__adlir_kept_values(o->matrices[0])), shadow(o, 2));
}

/* The one by which lib/arrays/foreign.c has a second order refused. */
double adlir_array_rule(double x);
double adlir_array_rule(double x) { return (void)x, 1; }
