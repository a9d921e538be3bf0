/* Which elements of a square matrix a routine uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
  WHOLE = 0,
  UPPER = 1,
  LOWER = 2,
  UNIT = 4,     /* The diagonal is not stored, and is 1. */
  SYMMETRIC = 8 /* The other triangle mirrors the stored one, and is not 0. */
};

static inline int transposed_form(int form) { return form ? form ^ (UPPER | LOWER) : WHOLE; }

/* The rows of a column that are stored are those from the first up to the end. */
static inline ptrdiff_t first_row(int form, ptrdiff_t column) {
  return form & LOWER ? column + (form & UNIT ? 1 : 0) : 0;
}

static inline ptrdiff_t end_row(int form, ptrdiff_t column, ptrdiff_t rows) {
  return form & UPPER ? column + (form & UNIT ? 0 : 1) : rows;
}
