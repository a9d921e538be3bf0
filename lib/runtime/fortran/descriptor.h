/* flang's array descriptor, in the layout of ISO_Fortran_binding.h, and what the runtime does for
 * the models of flang's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  int64_t lower, extent, stride;
} Dimension;

/* With an addendum, the address of a DerivedType follows the dimensions. */
typedef struct {
  char *base;
  size_t size;
  int version;
  unsigned char rank, type, attribute, extra;
  Dimension dimensions[];
} Array;
typedef struct DerivedType DerivedType;

enum { DESCRIPTOR_VERSION = 20240719, MOST_AXES = 15, HAS_ADDENDUM = 1 };
enum { POINTER = 1, ALLOCATABLE = 2 };
enum {
  TYPE_INT8 = 7,
  TYPE_LEAST8 = 12,
  TYPE_HALF = 25,
  TYPE_FLOAT = 27,
  TYPE_DOUBLE = 28,
  TYPE_HALF_COMPLEX = 32,
  TYPE_FLOAT_COMPLEX = 34,
  TYPE_DOUBLE_COMPLEX = 35,
  TYPE_BOOL = 39,
  TYPE_CHAR = 40,
  TYPE_DERIVED = 42,
  TYPE_CHAR16 = 43,
  TYPE_CHAR32 = 44,
  TYPE_UINT8 = 45,
  TYPE_OTHER = 255
};

/* Room for an Array of any rank. */
typedef struct {
  char *base;
  size_t size;
  int version;
  unsigned char rank, type, attribute, extra;
  Dimension dimensions[MOST_AXES + 1];
} AnyArray;

#define ACCESSOR static inline __attribute__((always_inline, unused))

ACCESSOR int64_t extent(const Array *a, int axis) {
  return axis < a->rank ? a->dimensions[axis].extent : 1;
}

ACCESSOR int64_t stride(const Array *a, int axis) {
  return axis < a->rank ? a->dimensions[axis].stride : 0;
}

ACCESSOR int64_t count(const Array *a) {
  int64_t all = 1;
  for (int axis = 0; axis < a->rank; axis++)
    all *= extent(a, axis);
  return all;
}

/* The byte offset of an element, counted in array element order. A scalar is every element. */
ACCESSOR int64_t place(const Array *a, int64_t index) {
  int64_t offset = 0;
  for (int axis = 0; axis + 1 < a->rank; axis++) {
    offset += index % extent(a, axis) * stride(a, axis);
    index /= extent(a, axis);
  }
  return a->rank ? offset + index * stride(a, a->rank - 1) : 0;
}

/* Puts the word after a pointer's memory by which flang's runtime knows it. */
void __adlir_fortran_seal(void *block, size_t bytes);
/* RANDOM_NUMBER and an item of a READ, for elements of this size and type that lie end to end. */
void __adlir_fortran_draw(void *items, size_t bytes, size_t size, int type);
bool __adlir_fortran_read(void *items, size_t bytes, size_t size, int type, void *unit);

/* These stop the program unless an argument of the module's requests fits: a dummy of this rank,
 * where that is not 0, and of at least so many elements; or a matrix of so many rows and columns.
 */
void __adlir_fortran_fit_dummy(const Array *actual, int64_t rank, int64_t least, const char *what);
void __adlir_fortran_fit(const Array *actual, int64_t rows, int64_t columns, const char *what);
