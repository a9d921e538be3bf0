/* What the models of flang 22's runtime share. Arrays come as descriptors; a result's descriptor is
 * filled in, and its memory allocated. */
#pragma once

#include "models/model.h"
#include "runtime/fortran/descriptor.h"

/* Sums and products round as the runtime's do, so that a request gives the plain call's value. */
#pragma STDC FP_CONTRACT OFF

#define UNUSED __attribute__((unused))
/* Most operations also get their source location, for messages. */
#define WHERE UNUSED const char *file, UNUSED int line
#define STOP(text) __adlir_failf("%s:%d: error: %s", file ? file : "?", line, text)
#define AT(Number, a, offset) (*(Number *)((a)->base + (offset)))

INLINE bool is_contiguous(const Array *a) {
  int64_t expected = (int64_t)a->size;
  for (int axis = 0; axis < a->rank; expected *= extent(a, axis++))
    if (stride(a, axis) != expected)
      return false;
  return true;
}

INLINE size_t bytes_of(const Array *a) { return (size_t)count(a) * a->size; }
INLINE char *element(const Array *a, int64_t index) { return a->base + place(a, index); }

INLINE void set_strides(Array *a) {
  int64_t bytes = (int64_t)a->size;
  for (int axis = 0; axis < a->rank; bytes *= extent(a, axis++))
    a->dimensions[axis].stride = bytes;
}

INLINE void allocate(Array *a) {
  set_strides(a);
  a->base = malloc(bytes_of(a) ? bytes_of(a) : 1);
}

INLINE void set_axis(Array *a, int axis, int64_t lower, int64_t length) {
  a->dimensions[axis].lower = length > 0 ? lower : 1;
  a->dimensions[axis].extent = length > 0 ? length : 0;
}

INLINE const DerivedType *derived_type(const Array *a) {
  return a->extra & HAS_ADDENDUM ? *(const DerivedType *const *)&a->dimensions[a->rank] : NULL;
}

INLINE void set_derived_type(Array *a, const DerivedType *type) {
  if (a->extra & HAS_ADDENDUM)
    *(const DerivedType **)&a->dimensions[a->rank] = type;
}

/* Gives `a` the dynamic type and the length of `like`. */
INLINE void take_type(Array *a, const Array *like) {
  a->size = like->size;
  a->type = like->type;
  set_derived_type(a, derived_type(like));
}

/* Set its axes, then allocate it. */
INLINE void describe(Array *a, const Array *like, int rank) {
  a->version = DESCRIPTOR_VERSION;
  a->rank = (unsigned char)rank;
  a->attribute = ALLOCATABLE;
  a->extra = like->extra & HAS_ADDENDUM;
  take_type(a, like);
}

INLINE void take_bounds(Array *a, const Array *like) {
  for (int axis = 0; axis < like->rank; axis++)
    set_axis(a, axis, like->dimensions[axis].lower, extent(like, axis));
}

INLINE void allocate_like(Array *a, const Array *like, const Array *shaped) {
  describe(a, like, shaped->rank);
  for (int axis = 0; axis < shaped->rank; axis++)
    set_axis(a, axis, 1, extent(shaped, axis));
  allocate(a);
}

INLINE void allocate_vector(Array *a, const Array *like, int64_t length) {
  describe(a, like, 1);
  set_axis(a, 0, 1, length);
  allocate(a);
}

INLINE void copy_descriptor(Array *to, const Array *from) {
  describe(to, from, from->rank);
  to->attribute = from->attribute;
  to->base = from->base;
  for (int axis = 0; axis < from->rank; axis++) {
    to->dimensions[axis].lower = from->dimensions[axis].lower;
    to->dimensions[axis].extent = extent(from, axis);
    to->dimensions[axis].stride = stride(from, axis);
  }
}

INLINE void gather_into(char *packed, const Array *a, int64_t length) {
  if (a->rank && is_contiguous(a))
    __builtin_memcpy(packed, a->base, (size_t)length * a->size);
  else
    for (int64_t i = 0; i < length; i++)
      __builtin_memcpy(packed + (size_t)i * a->size, element(a, i), a->size);
}

INLINE char *gather(const Array *a, int64_t length) {
  char *packed = malloc((size_t)length * a->size + 1);
  gather_into(packed, a, length);
  return packed;
}

INLINE void scatter(const Array *a, char *packed) {
  if (is_contiguous(a))
    __builtin_memcpy(a->base, packed, bytes_of(a));
  else
    for (int64_t i = 0; i < count(a); i++)
      __builtin_memcpy(element(a, i), packed + (size_t)i * a->size, a->size);
  free(packed);
}

/* Of any kind. */
INLINE int64_t integer_at(const Array *a, int64_t index) {
  const void *at = element(a, index);
  return a->size == 1   ? (int64_t)*(const int8_t *)at
         : a->size == 2 ? *(const int16_t *)at
         : a->size == 4 ? *(const int32_t *)at
                        : *(const int64_t *)at;
}

INLINE bool selects(const Array *mask, int64_t index) { return !mask || *element(mask, index); }

INLINE void fill_with_blanks(char *text, size_t bytes, int type) {
  size_t width = type == TYPE_CHAR32 ? 4 : type == TYPE_CHAR16 ? 2 : 1;
  for (size_t i = 0; i < bytes; i++)
    text[i] = i % width ? 0 : ' ';
}

INLINE bool is_text(const Array *a) {
  return a->type == TYPE_CHAR || a->type == TYPE_CHAR16 || a->type == TYPE_CHAR32;
}

/* Text is cut or padded to the length of the target's. */
INLINE void copy_element(char *to, size_t size, const Array *from, int64_t index) {
  if (is_text(from) && size > from->size)
    fill_with_blanks(to, size, from->type);
  __builtin_memcpy(to, element(from, index), size < from->size ? size : from->size);
}

/* An array is so many lines along `axis`. This is the index of a line's `step`th element. */
INLINE int64_t index_on_line(const Array *a, int axis, int64_t line, int64_t step) {
  int64_t before = 1;
  for (int other = 0; other < a->rank; other++)
    before *= other < axis ? extent(a, other) : 1;
  return line % before + (line / before * extent(a, axis) + step) * before;
}

INLINE int64_t count_lines(const Array *a, int axis) {
  int64_t lines = 1;
  for (int other = 0; other < a->rank; other++)
    lines *= other == axis ? 1 : extent(a, other);
  return lines;
}
