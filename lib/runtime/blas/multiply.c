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

/* The transpose is computed where that makes c's rows long, or contiguous. */
#define DEFINE(Real)                                                                               \
  void __adlir_multiply_##Real(MULTIPLY_PARAMETERS(Real)) {                                        \
    if (rows <= 0 || columns <= 0 || terms <= 0)                                                   \
      return;                                                                                      \
    if (columns == 1 || (rows > 1 && c_down == 1))                                                 \
      WIDEST(Real)(columns, rows, terms, b, b_across, b_down, a, a_across, a_down, c, c_across,    \
                   c_down);                                                                        \
    else                                                                                           \
      WIDEST(Real)(MULTIPLY_ARGUMENTS);                                                            \
  }
DEFINE(float)
DEFINE(double)

#define STRIDED(Real, m) (Real *)(void *)(m).values, (m).down, (m).across

static void multiply(AdMatrix c, AdMatrix a, AdMatrix b) {
  if (c.size == sizeof(float))
    __adlir_multiply_float(c.rows, c.columns, a.columns, STRIDED(float, a), STRIDED(float, b),
                           STRIDED(float, c));
  else
    __adlir_multiply_double(c.rows, c.columns, a.columns, STRIDED(double, a), STRIDED(double, b),
                            STRIDED(double, c));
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
