/* The runtime's own matrix product, which needs no library: c += a b, for any strides, which count
 * elements. c is apart from a and b. Its own entries may coincide, as in the
 * adjoint of a convolution, unless they are in one row. */
#pragma once

#include "adlir/runtime.h"

#include <stdbool.h>

#define MULTIPLY_PARAMETERS(Real)                                                                  \
  ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t terms, const Real *a, ptrdiff_t a_down,             \
      ptrdiff_t a_across, const Real *b, ptrdiff_t b_down, ptrdiff_t b_across, Real *c,            \
      ptrdiff_t c_down, ptrdiff_t c_across
#define MULTIPLY_ARGUMENTS                                                                         \
  rows, columns, terms, a, a_down, a_across, b, b_down, b_across, c, c_down, c_across

void __adlir_multiply_float(MULTIPLY_PARAMETERS(float));
void __adlir_multiply_double(MULTIPLY_PARAMETERS(double));

void __adlir_multiply(AdMatrix c, AdMatrix a, AdMatrix b, AdRounding rounding);

/* Stops if the result of one of Eigen's products shares an element with a factor, which is `lines`
 * runs of `length` bytes. All strides count bytes. */
#define APART_PARAMETERS                                                                           \
  const void *factor, ptrdiff_t lines, ptrdiff_t length, ptrdiff_t stride, const void *c,          \
      ptrdiff_t size, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t down, ptrdiff_t across
void __adlir_check_apart(APART_PARAMETERS);
