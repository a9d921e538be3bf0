/* Models of the array operations that flang 22 leaves to its runtime. Arrays come as descriptors;
 * a result's descriptor is filled in, and its memory allocated. */
#include "runtime/core/fortran.h"

#include "model.h"

#include <float.h>

/* Sums and products round as the runtime's do, so that a request gives the plain call's value. */
#pragma STDC FP_CONTRACT OFF

enum { VERSION = 20240719, ALLOCATABLE = 2, DERIVED_TYPE = 42, HAS_ADDENDUM = 1 };

INLINE int64_t extent(const Array *a, int axis) {
  return axis < a->rank ? a->dimensions[axis].extent : 1;
}
INLINE int64_t stride(const Array *a, int axis) {
  return axis < a->rank ? a->dimensions[axis].stride : 0;
}

INLINE int64_t count(const Array *a) {
  int64_t all = 1;
  for (int axis = 0; axis < a->rank; axis++)
    all *= extent(a, axis);
  return all;
}

/* The byte offset of an element, counted in array element order. A scalar is every element. */
INLINE int64_t place(const Array *a, int64_t index) {
  int64_t offset = 0;
  for (int axis = 0; axis + 1 < a->rank; axis++) {
    offset += index % extent(a, axis) * stride(a, axis);
    index /= extent(a, axis);
  }
  return a->rank ? offset + index * stride(a, a->rank - 1) : 0;
}

INLINE bool is_contiguous(const Array *a) {
  int64_t expected = (int64_t)a->size;
  for (int axis = 0; axis < a->rank; expected *= extent(a, axis++))
    if (stride(a, axis) != expected)
      return false;
  return true;
}

INLINE void allocate(Array *a) {
  int64_t bytes = (int64_t)a->size;
  for (int axis = 0; axis < a->rank; bytes *= extent(a, axis++))
    a->dimensions[axis].stride = bytes;
  a->base = malloc(bytes ? (size_t)bytes : 1);
}

INLINE void set_axis(Array *a, int axis, int64_t lower, int64_t length) {
  a->dimensions[axis].lower = lower;
  a->dimensions[axis].extent = length > 0 ? length : 0;
}

/* Set its axes, then allocate it. */
INLINE void describe(Array *a, const Array *like, int rank) {
  a->size = like->size;
  a->version = VERSION;
  a->rank = (unsigned char)rank;
  a->type = like->type;
  a->attribute = ALLOCATABLE;
  a->extra = 0;
}

/* Of flang's description of a derived type, and of one of its components. */
typedef struct {
  char before[24];
  unsigned char genre, between[7];
  int64_t offset;
  char after[216];
} Component;
typedef struct {
  char before[232];
  const Component *components;
  char between[24];
  int64_t component_count;
  char after[158];
  bool is_plain, needs_no_finalization;
} DerivedType;
enum { ALLOCATABLE_COMPONENT = 3 };

INLINE const DerivedType *derived_type(const Array *a) {
  bool described = a->type == DERIVED_TYPE && (a->extra & HAS_ADDENDUM);
  return described ? *(const DerivedType *const *)&a->dimensions[a->rank] : NULL;
}

INLINE char *gather(const Array *a, int64_t length) {
  char *packed = malloc((size_t)length * a->size + 1);
  if (a->rank && is_contiguous(a))
    __builtin_memcpy(packed, a->base, (size_t)length * a->size);
  else
    for (int64_t i = 0; i < length; i++)
      __builtin_memcpy(packed + (size_t)i * a->size, a->base + place(a, i), a->size);
  return packed;
}

INLINE void scatter(const Array *a, char *packed) {
  if (is_contiguous(a))
    __builtin_memcpy(a->base, packed, (size_t)count(a) * a->size);
  else
    for (int64_t i = 0; i < count(a); i++)
      __builtin_memcpy(a->base + place(a, i), packed + (size_t)i * a->size, a->size);
  free(packed);
}

/* Each operation also gets its source location, for messages. */
#define WHERE __attribute__((unused)) const char *file, __attribute__((unused)) int line
#define STOP(text) __adlir_failf("%s:%d: error: %s", file ? file : "?", line, text)

INLINE void assign(Array *to, const Array *from, WHERE) {
  if (to->size != from->size || to->type == DERIVED_TYPE)
    STOP("a derivative cannot assign strings, or derived types that need flang's "
         "runtime; assign their components [ad-unsupported]");
  char *packed = gather(from, from->rank ? count(from) : count(to));
  bool fits = to->base;
  for (int axis = 0; axis < from->rank; axis++)
    fits &= extent(to, axis) == extent(from, axis);
  if (!fits && to->attribute == ALLOCATABLE) {
    free(to->base);
    for (int axis = 0; axis < from->rank; axis++)
      set_axis(to, axis, from->dimensions[axis].lower, extent(from, axis));
    allocate(to);
  }
  scatter(to, packed);
}

void MODEL(_FortranAAssign)(Array *to, const Array *from, WHERE) { assign(to, from, file, line); }
void MODEL(_FortranAAssignTemporary)(Array *to, const Array *from, WHERE) {
  assign(to, from, file, line);
}

void MODEL(_FortranACopyInAssign)(Array *copy, const Array *from, WHERE) {
  describe(copy, from, from->rank);
  copy->base = NULL;
  assign(copy, from, file, line);
}

void MODEL(_FortranACopyOutAssign)(Array *to, Array *copy, WHERE) {
  if (to)
    scatter(to, gather(copy, count(copy)));
  free(copy->base);
}

/* These two leave an array that is allocated as it is. */
void MODEL(_FortranAAllocatableSetBounds)(Array *a, int axis, int64_t lower, int64_t upper) {
  if (!a->base)
    set_axis(a, axis, lower, upper - lower + 1);
}

void MODEL(_FortranAAllocatableApplyMold)(Array *a, const Array *mold, int rank) {
  if (a->base)
    return;
  a->size = mold->size;
  a->type = mold->type;
  if (derived_type(mold) && (a->extra & HAS_ADDENDUM))
    *(const DerivedType **)&a->dimensions[a->rank] = derived_type(mold);
  for (int axis = 0; rank == mold->rank && axis < rank; axis++)
    set_axis(a, axis, mold->dimensions[axis].lower, extent(mold, axis));
}

/* Without STAT= an error stops the program. ERRMSG= is padded with blanks. */
INLINE int give_status(int status, const char *text, size_t length, bool has_status,
                       const Array *message, WHERE) {
  if (!has_status)
    STOP(text);
  if (message && message->base) {
    __builtin_memset(message->base, ' ', message->size);
    __builtin_memcpy(message->base, text, length < message->size ? length : message->size);
  }
  return status;
}
#define FAIL(status, text)                                                                         \
  give_status(status, text, sizeof(text) - 1, has_status, message, file, line)

int MODEL(_FortranAAllocatableAllocateSource)(Array *a, const Array *from, bool has_status,
                                              const Array *message, WHERE) {
  enum { IS_ALLOCATED = 12, NO_MEMORY = 19 };
  if (a->base)
    return FAIL(IS_ALLOCATED, "Base address is not null");
  allocate(a);
  if (!a->base)
    return FAIL(NO_MEMORY, "Memory allocation failed");
  assign(a, from, file, line);
  return 0;
}

void MODEL(_FortranADestroy)(const Array *a) {
  const DerivedType *type = derived_type(a);
  if (type && !type->needs_no_finalization)
    __adlir_fail("error: a derivative cannot run a final subroutine [ad-unsupported]");
  for (int64_t i = 0; type && i < count(a); i++)
    for (int64_t k = 0; k < type->component_count; k++)
      if (type->components[k].genre == ALLOCATABLE_COMPONENT) {
        void **base = (void **)a->base + (place(a, i) + type->components[k].offset) / 8;
        free(*base);
        *base = NULL;
      }
}

/* Of any kind, and not negative. */
INLINE int64_t length_at(const Array *shape, int axis) {
  const void *at = shape->base + place(shape, axis);
  return shape->size == 1   ? *(const uint8_t *)at
         : shape->size == 2 ? *(const int16_t *)at
         : shape->size == 4 ? *(const int32_t *)at
                            : *(const int64_t *)at;
}

void MODEL(_FortranAReshape)(Array *out, const Array *from, const Array *shape, const Array *pad,
                             const Array *order, WHERE) {
  if (pad || order)
    STOP("a derivative cannot reshape with PAD or ORDER [ad-unsupported]");
  describe(out, from, (int)count(shape));
  for (int axis = 0; axis < out->rank; axis++)
    set_axis(out, axis, 1, length_at(shape, axis));
  allocate(out);
  scatter(out, gather(from, count(out)));
}

void MODEL(_FortranACshiftVector)(Array *out, const Array *from, int64_t shift, WHERE) {
  int64_t length = count(from);
  describe(out, from, 1);
  set_axis(out, 0, 1, length);
  allocate(out);
  for (int64_t i = 0; i < length; i++)
    __builtin_memcpy(out->base + place(out, i),
                     from->base + place(from, ((i + shift) % length + length) % length),
                     from->size);
}

void MODEL(_FortranATranspose)(Array *out, const Array *from, WHERE) {
  describe(out, from, 2);
  set_axis(out, 0, 1, extent(from, 1));
  set_axis(out, 1, 1, extent(from, 0));
  allocate(out);
  for (int64_t j = 0; j < extent(out, 1); j++)
    for (int64_t i = 0; i < extent(out, 0); i++)
      __builtin_memcpy(out->base + i * stride(out, 0) + j * stride(out, 1),
                       from->base + j * stride(from, 0) + i * stride(from, 1), from->size);
}

#define AT(Real, a, offset) (*(Real *)((a)->base + (offset)))

/* `step` takes each x that the mask selects into `total`. It may keep `extra` and `first`. */
#define REDUCTION(name, Real, start, step)                                                         \
  Real MODEL(name)(const Array *a, WHERE, __attribute__((unused)) int axis, const Array *mask) {   \
    Real total = start;                                                                            \
    __attribute__((unused)) Real extra = 0;                                                        \
    __attribute__((unused)) bool first = true;                                                     \
    for (int64_t i = 0, n = count(a); i < n; i++)                                                  \
      if (!mask || mask->base[place(mask, i)]) {                                                   \
        Real x = AT(Real, a, place(a, i));                                                         \
        total = step;                                                                              \
        first = false;                                                                             \
      }                                                                                            \
    return total;                                                                                  \
  }

/* Kahan's summation, whose correction has no derivative, and is dropped once it is not a number. A
 * product that has become 0 stays so, whatever follows. An extreme is NaN only if all are. */
#define STEPS(Real)                                                                                \
  INLINE Real add_##Real(Real total, Real x, Real *correction) {                                   \
    bool lost = __builtin_isnan(DETACHED(x) - *correction);                                        \
    Real term = x - (lost ? 0 : *correction), sum = total + term;                                  \
    *correction = lost ? 0 : DETACHED(sum) - DETACHED(total) - DETACHED(term);                     \
    return sum;                                                                                    \
  }                                                                                                \
  INLINE Real multiply_##Real(Real total, Real x) {                                                \
    bool ended = DETACHED(total) == 0;                                                             \
    Real product = total * (ended && !__builtin_isfinite(DETACHED(x)) ? 1 : x);                    \
    return VALUED(ended ? total : product, product);                                               \
  }                                                                                                \
  INLINE Real choose_##Real(Real total, Real x, bool beyond) {                                     \
    return beyond || __builtin_isnan(DETACHED(total)) ? x : total;                                 \
  }
STEPS(float)
STEPS(double)

/* The largest size so far, and the sum of the others' squares over its square. */
typedef struct {
  double largest, others;
} Norm;

INLINE Norm add_square(Norm norm, double size) {
  if (norm.largest == 0)
    return (Norm){size, norm.others};
  bool larger = size > norm.largest;
  double ratio = larger ? norm.largest / size : size / norm.largest, square = ratio * ratio;
  return (Norm){larger ? size : norm.largest,
                (larger ? norm.others * square : norm.others) + square};
}

/* The runtime's way has a kink wherever an element is 0, so a second pass gives the derivatives. */
#define NORM(name, Real)                                                                           \
  Real MODEL(name)(const Array *a, WHERE, __attribute__((unused)) int axis) {                      \
    Norm norm = {0, 0};                                                                            \
    for (int64_t i = 0, n = count(a); i < n; i++)                                                  \
      norm = add_square(norm, fabs((double)DETACHED(AT(Real, a, place(a, i)))));                   \
    if (norm.largest == 0)                                                                         \
      return 0;                                                                                    \
    double sum = 0;                                                                                \
    for (int64_t i = 0, n = count(a); i < n; i++) {                                                \
      double ratio = AT(Real, a, place(a, i)) / norm.largest;                                      \
      sum += ratio * ratio;                                                                        \
    }                                                                                              \
    return (Real)VALUED(norm.largest * sqrt(1 + norm.others), norm.largest * sqrt(sum));           \
  }

INLINE bool has_packed_columns(const Array *a) {
  return stride(a, 0) == (int64_t)a->size || extent(a, 0) == 1;
}

/* A vector is a row on the left and a column on the right. `turned` transposes the left side. The
 * runtime sums in double, unless the columns of both sides have no gaps. */
#define PRODUCT(name, Real, turned)                                                                \
  void MODEL(name)(Array * out, const Array *a, const Array *b, WHERE) {                           \
    int inner = turned ? 0 : a->rank - 1;                                                          \
    int64_t rows = extent(a, !inner), columns = extent(b, 1);                                      \
    bool packed = has_packed_columns(a) && has_packed_columns(b);                                  \
    describe(out, a, a->rank + b->rank - 2);                                                       \
    set_axis(out, out->rank - 1, 1, columns);                                                      \
    if (a->rank == 2)                                                                              \
      set_axis(out, 0, 1, rows);                                                                   \
    allocate(out);                                                                                 \
    for (int64_t j = 0; j < columns; j++)                                                          \
      for (int64_t i = 0; i < rows; i++) {                                                         \
        double sum = 0;                                                                            \
        for (int64_t k = 0; k < extent(b, 0); k++) {                                               \
          Real x = AT(Real, a, i * stride(a, !inner) + k * stride(a, inner));                      \
          Real y = AT(Real, b, k * stride(b, 0) + j * stride(b, 1));                               \
          sum = packed ? (Real)sum + x * y : sum + (double)x * y;                                  \
        }                                                                                          \
        ((Real *)out->base)[i + j * rows] = (Real)sum;                                             \
      }                                                                                            \
  }

#define ARITHMETIC(Number, kind, huge)                                                             \
  REDUCTION(_FortranASumReal##kind, Number, 0, add_##Number(total, x, &extra))                     \
  REDUCTION(_FortranAProductReal##kind, Number, 1, multiply_##Number(total, x))                    \
  REDUCTION(_FortranAMaxvalReal##kind, Number, -(huge),                                            \
            choose_##Number(total, x, first || x > total))                                         \
  REDUCTION(_FortranAMinvalReal##kind, Number, huge,                                               \
            choose_##Number(total, x, first || x < total))                                         \
  PRODUCT(_FortranAMatmulReal##kind##Real##kind, Number, false)                                    \
  PRODUCT(_FortranAMatmulTransposeReal##kind##Real##kind, Number, true)                            \
  NORM(_FortranANorm2_##kind, Number)                                                              \
  Number MODEL(_FortranADotProductReal##kind)(const Array *a, const Array *b, WHERE) {             \
    double sum = 0;                                                                                \
    for (int64_t i = 0; i < extent(a, 0); i++)                                                     \
      sum += (double)AT(Number, a, i * stride(a, 0)) * AT(Number, b, i * stride(b, 0));            \
    return (Number)sum;                                                                            \
  }
ARITHMETIC(float, 4, FLT_MAX)
ARITHMETIC(double, 8, DBL_MAX)
