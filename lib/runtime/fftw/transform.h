/* What a plan of FFTW's computes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { COMPLEX, TO_COMPLEX, TO_REAL, REAL } Family;
/* FFTW's numbers for the kinds of a real transform. */
// clang-format off
enum { R2HC, HC2R, DHT, REDFT00, REDFT01, REDFT10, REDFT11, RODFT00, RODFT01, RODFT10, RODFT11 };
// clang-format on
enum { INPUT, OUTPUT, MOST_AXES = 16 };

typedef struct {
  ptrdiff_t length, strides[2]; /* In reals, for the input and the output. */
  ptrdiff_t kind;
} Axis;

/* Equal transforms have equal bytes. The axes that are not transformed come first. */
typedef struct {
  int family, sign, batch_rank, rank;
  Axis axes[MOST_AXES];
} Transform;

typedef struct {
  Transform transform;
  void *arrays[2];
} Problem;

/* FFTW has no call that tells this, so it is read from the plan. `size` is that of a real. */
Problem __adlir_fftw_problem(const void *plan, size_t size, const char *version);

static inline bool is_complex(const Transform *t, int side) {
  return t->family == COMPLEX || t->family == (side == INPUT ? TO_REAL : TO_COMPLEX);
}

/* The complex side of a real transform has half of the last axis. */
static inline ptrdiff_t count_along(const Transform *t, int side, int axis) {
  bool halved = axis == t->rank - 1 && t->family != COMPLEX && is_complex(t, side);
  return halved ? t->axes[axis].length / 2 + 1 : t->axes[axis].length;
}

/* The reals from a side's first to its last. */
ptrdiff_t __adlir_fftw_span(const Transform *t, int side);
