/* Reads a plan's problem. The structs mirror those inside FFTW 3.3, which hold for every planner
 * and wherever the plan was made. Another implementation of its interface is refused. */
#include "transform.h"

#include "runtime/core/platform.h"

#include <limits.h>
#include <string.h>

typedef struct {
  int rank; /* INT_MAX where there is nothing to do. */
  struct {
    ptrdiff_t length, strides[2];
  } axes[];
} Tensor;

enum { COMPLEX_PROBLEM = 1, REAL_PROBLEM, MIXED_PROBLEM };
/* Inside, the first two kinds each have four variants. */
enum { INNER_HC2R = 4, INNER_DHT = 8 };

typedef struct {
  const int *family;
  const Tensor *size, *batch;
  union {
    uintptr_t parts[2][2]; /* The real and the imaginary parts of the input, then the output. */
    struct {
      uintptr_t arrays[2];
      int kinds[1];
    } real;
    struct {
      uintptr_t even, odd, real, imaginary;
      int kind;
    } mixed;
  };
} Inner;

static __attribute__((noreturn)) void refuse(const char *what) {
  __adlir_failf("error: cannot differentiate a plan of FFTW's that %s [ad-unsupported]", what);
}

/* The low bits are flags. */
static char *address(uintptr_t flagged) { return (char *)(flagged & ~(uintptr_t)3); }

static void add_axes(Transform *t, const Tensor *tensor) {
  if (tensor->rank == INT_MAX) {
    t->axes[t->rank++] = (Axis){0};
    return;
  }
  if (t->rank + tensor->rank >= MOST_AXES)
    refuse("has so many axes");
  for (int i = 0; i < tensor->rank; i++) {
    const ptrdiff_t *strides = tensor->axes[i].strides;
    if (strides[INPUT] < 0 || strides[OUTPUT] < 0)
      refuse("has a negative stride");
    t->axes[t->rank++] = (Axis){tensor->axes[i].length, {strides[INPUT], strides[OUTPUT]}};
  }
}

static void *interleaved(uintptr_t real, uintptr_t imaginary, size_t size) {
  char *first = address(real < imaginary ? real : imaginary);
  if (address(real < imaginary ? imaginary : real) != first + size)
    refuse("has split arrays");
  return first;
}

/* The backward transform is the forward one with the parts exchanged. */
static void read_complex(Problem *p, const Inner *inner, size_t size) {
  p->transform.family = COMPLEX;
  p->transform.sign = inner->parts[INPUT][0] < inner->parts[INPUT][1] ? -1 : 1;
  for (int side = INPUT; side <= OUTPUT; side++)
    p->arrays[side] = interleaved(inner->parts[side][0], inner->parts[side][1], size);
}

static void read_real(Problem *p, const Inner *inner) {
  Transform *t = &p->transform;
  t->family = REAL;
  const int *kinds = inner->real.kinds;
  for (int i = 0; i < inner->size->rank; i++)
    t->axes[t->batch_rank + i].kind =
        kinds[i] < INNER_DHT ? kinds[i] / INNER_HC2R : kinds[i] - INNER_DHT + DHT;
  for (int side = INPUT; side <= OUTPUT; side++)
    p->arrays[side] = address(inner->real.arrays[side]);
}

/* The stride of the real side's last axis is that of its even elements. */
static void read_mixed(Problem *p, const Inner *inner, size_t size) {
  Transform *t = &p->transform;
  int real = inner->mixed.kind < INNER_HC2R ? INPUT : OUTPUT;
  t->family = real == INPUT ? TO_COMPLEX : TO_REAL;
  t->axes[t->rank - 1].strides[real] /= 2;
  t->axes[t->rank - 1].kind = real == INPUT ? R2HC : HC2R;
  p->arrays[real] = address(inner->mixed.even);
  p->arrays[!real] = interleaved(inner->mixed.real, inner->mixed.imaginary, size);
}

Problem __adlir_fftw_problem(const void *plan, size_t size, const char *version) {
  if (strncmp(version, "fftw-3.3", strlen("fftw-3.3")) != 0)
    refuse("is not from FFTW 3.3 itself");
  if (!plan)
    refuse("is null");
  const Inner *inner = ((const Inner *const *)plan)[1];
  if (*inner->family < COMPLEX_PROBLEM || *inner->family > MIXED_PROBLEM)
    refuse("spans ranks");
  Problem p;
  memset(&p, 0, sizeof p);
  Transform *t = &p.transform;
  add_axes(t, inner->batch);
  t->batch_rank = t->rank;
  add_axes(t, inner->size);
  if (t->rank == t->batch_rank) /* FFTW has dropped the axes of length 1. */
    t->axes[t->rank++] = (Axis){1, {2, 2}};
  if (*inner->family == COMPLEX_PROBLEM)
    read_complex(&p, inner, size);
  else if (*inner->family == REAL_PROBLEM)
    read_real(&p, inner);
  else
    read_mixed(&p, inner, size);
  return p;
}

ptrdiff_t __adlir_fftw_span(const Transform *t, int side) {
  ptrdiff_t span = 1 + is_complex(t, side);
  for (int i = 0; i < t->rank; i++) {
    if (!t->axes[i].length)
      return 0;
    span += (count_along(t, side, i) - 1) * t->axes[i].strides[side];
  }
  return span;
}
