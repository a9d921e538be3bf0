/* Models of the array operations that flang 22 leaves to its runtime. Arrays come as descriptors,
 * in the layout of ISO_Fortran_binding.h; a result's descriptor is filled in, and its memory
 * allocated. */
#include "model.h"

typedef struct {
  int64_t lower, extent, stride;
} Dimension;

typedef struct {
  char *base;
  size_t size;
  int version;
  unsigned char rank, type, attribute, extra;
  Dimension dimensions[];
} Array;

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

INLINE void assign(Array *to, const Array *from) {
  if (to->size != from->size || to->type == DERIVED_TYPE)
    __adlir_fail("error: a derivative cannot assign strings, or derived types that need flang's "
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

/* Each operation also gets its source location, for messages. */
#define WHERE __attribute__((unused)) const char *file, __attribute__((unused)) int line
#define STATUS __attribute__((unused)) bool has_status, __attribute__((unused)) const Array *message

void MODEL(_FortranAAssign)(Array *to, const Array *from, WHERE) { assign(to, from); }
void MODEL(_FortranAAssignTemporary)(Array *to, const Array *from, WHERE) { assign(to, from); }

void MODEL(_FortranACopyInAssign)(Array *copy, const Array *from, WHERE) {
  describe(copy, from, from->rank);
  copy->base = NULL;
  assign(copy, from);
}

void MODEL(_FortranACopyOutAssign)(Array *to, Array *copy, WHERE) {
  if (to)
    scatter(to, gather(copy, count(copy)));
  free(copy->base);
}

void MODEL(_FortranAAllocatableSetBounds)(Array *a, int axis, int64_t lower, int64_t upper) {
  set_axis(a, axis, lower, upper - lower + 1);
}

void MODEL(_FortranAAllocatableApplyMold)(Array *a, const Array *mold, int rank) {
  for (int axis = 0; rank == mold->rank && axis < rank; axis++)
    set_axis(a, axis, mold->dimensions[axis].lower, extent(mold, axis));
}

int MODEL(_FortranAAllocatableAllocateSource)(Array *a, const Array *from, STATUS, WHERE) {
  allocate(a);
  assign(a, from);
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

void MODEL(_FortranAReshape)(Array *out, const Array *from, const Array *shape, const Array *pad,
                             const Array *order, WHERE) {
  if (pad || order)
    __adlir_fail("error: a derivative cannot reshape with PAD or ORDER [ad-unsupported]");
  describe(out, from, (int)count(shape));
  for (int axis = 0; axis < out->rank; axis++)
    set_axis(out, axis, 1, *(const int32_t *)(shape->base + place(shape, axis)));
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

#define REDUCTION(name, Real, start, step)                                                         \
  Real MODEL(name)(const Array *a, WHERE, __attribute__((unused)) int axis, const Array *mask) {   \
    Real total = start;                                                                            \
    for (int64_t i = 0, n = count(a); i < n; i++) {                                                \
      Real x = AT(Real, a, place(a, i));                                                           \
      total = !mask || mask->base[place(mask, i)] ? step : total;                                  \
    }                                                                                              \
    return total;                                                                                  \
  }

/* A vector is a row on the left and a column on the right. `turned` transposes the left side. */
#define PRODUCT(name, Real, turned)                                                                \
  void MODEL(name)(Array * out, const Array *a, const Array *b, WHERE) {                           \
    int inner = turned ? 0 : a->rank - 1;                                                          \
    int64_t rows = extent(a, !inner), columns = extent(b, 1);                                      \
    describe(out, a, a->rank + b->rank - 2);                                                       \
    set_axis(out, out->rank - 1, 1, columns);                                                      \
    if (a->rank == 2)                                                                              \
      set_axis(out, 0, 1, rows);                                                                   \
    allocate(out);                                                                                 \
    for (int64_t j = 0; j < columns; j++)                                                          \
      for (int64_t i = 0; i < rows; i++) {                                                         \
        Real sum = 0;                                                                              \
        for (int64_t k = 0; k < extent(b, 0); k++)                                                 \
          sum += AT(Real, a, i * stride(a, !inner) + k * stride(a, inner)) *                       \
                 AT(Real, b, k * stride(b, 0) + j * stride(b, 1));                                 \
        ((Real *)out->base)[i + j * rows] = sum;                                                   \
      }                                                                                            \
  }

#define ARITHMETIC(Number, kind, combine)                                                          \
  REDUCTION(_FortranASumReal##kind, Number, 0, total + x)                                          \
  REDUCTION(_FortranAProductReal##kind, Number, 1, total *x)                                       \
  REDUCTION(_FortranAMaxvalReal##kind, Number, -INFINITY, (x > total ? x : total))                 \
  REDUCTION(_FortranAMinvalReal##kind, Number, INFINITY, (x < total ? x : total))                  \
  PRODUCT(_FortranAMatmulReal##kind##Real##kind, Number, false)                                    \
  PRODUCT(_FortranAMatmulTransposeReal##kind##Real##kind, Number, true)                            \
  Number MODEL(_FortranADotProductReal##kind)(const Array *a, const Array *b, WHERE) {             \
    Number sum = 0;                                                                                \
    for (int64_t i = 0; i < extent(a, 0); i++)                                                     \
      sum += AT(Number, a, i * stride(a, 0)) * AT(Number, b, i * stride(b, 0));                    \
    return sum;                                                                                    \
  }                                                                                                \
  Number MODEL(_FortranANorm2_##kind)(const Array *a, WHERE, __attribute__((unused)) int axis) {   \
    Number norm = 0;                                                                               \
    for (int64_t i = 0, n = count(a); i < n; i++)                                                  \
      norm = combine(norm, AT(Number, a, place(a, i)));                                            \
    return norm;                                                                                   \
  }
ARITHMETIC(float, 4, hypotf)
ARITHMETIC(double, 8, hypot)
