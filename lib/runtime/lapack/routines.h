/* What the models of LAPACK and their derivatives in the runtime agree on. */
#pragma once

#include "runtime/blas/forms.h"

/* Each has three matrices, which may be empty, and three integers. Those that name old values come
 * before their routine, and the others after it. `triangle` is a form. */
typedef enum {
  LU,                 /* pivots, -, factors */
  BAND_LU,            /* pivots, -, band; rows, diagonals below, above */
  CHOLESKY,           /* -, -, lower factor */
  BAND_CHOLESKY,      /* -, -, band; triangle */
  LU_SOLVE,           /* pivots, factors, solution; transposed, of the matrix itself */
  CHOLESKY_SOLVE,     /* -, lower factor, solution; -, of the matrix itself */
  TRIANGULAR_SOLVE,   /* -, matrix, solution; triangle */
  LU_INVERSE,         /* pivots, -, old factors */
  CHOLESKY_INVERSE,   /* -, -, old lower factor */
  TRIANGULAR_INVERSE, /* -, -, old matrix; triangle */
  QR,                 /* -, scalars of the reflectors, factors */
  FORM_Q,             /* -, scalars, old reflectors */
  APPLY_Q,            /* reflectors, scalars, old operand; transposed */
  LEAST_SQUARES,      /* -, tall factors, solution; transposed */
  PSEUDO_SOLVE,       /* matrix, right-hand sides, solution; rank */
  EIGEN,              /* matrix, -, results; values found, vectors found */
  SINGULAR,           /* tall matrix, -, results; columns of U found, V found */
  ROUTINE_COUNT
} Routine;

/* The results of an eigenproblem of order n are n values and n vectors, of which the first are
 * those found. Those of a decomposition of m rows and n columns are n values, V, and U with at
 * least n columns. These fill in what has not been found, for a matrix without gaps. The first
 * keeps those found at the front. `size` is that of a real. */
void __adlir_complete_eigen(ptrdiff_t size, const void *matrix, ptrdiff_t n, void *results,
                            ptrdiff_t values, ptrdiff_t vectors);
void __adlir_complete_singular(ptrdiff_t size, const void *matrix, ptrdiff_t m, ptrdiff_t n,
                               void *results, ptrdiff_t columns, ptrdiff_t has_v);

/* Closer than this, relative to the largest, two eigenvalues or singular values count as equal. */
static inline double repeat_tolerance(size_t size) { return size == sizeof(float) ? 2e-5 : 4e-11; }
