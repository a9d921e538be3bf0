/* Polynomials with integer coefficients over values of the IR, which are read as signed numbers. */
#pragma once

#include "ir/build.h"

enum { MAX_DEGREE = 4 };

typedef struct {
  int64_t factor;
  int degree;
  Value atoms[MAX_DEGREE];
} Monomial;

typedef struct {
  VEC(Monomial) terms; /* No two have the same atoms, and none has the factor 0. */
  bool unknown;        /* It grew too large to keep. Nothing can be proved of it. */
} Polynomial;
typedef VEC(Polynomial) Polynomials;

Polynomial monomial_polynomial(Arena *arena, Monomial term);
Polynomial number_polynomial(Arena *arena, int64_t number);
Polynomial atom_polynomial(Arena *arena, Value atom);
/* a + factor * b. */
Polynomial add_multiple(Arena *arena, Polynomial a, Polynomial b, int64_t factor);
Polynomial add_number(Arena *arena, Polynomial a, int64_t number);
Polynomial scaled(Arena *arena, Polynomial a, int64_t factor);
Polynomial multiply(Arena *arena, Polynomial a, Polynomial b);

bool is_number(Polynomial a, int64_t *number);
bool are_equal(Arena *arena, Polynomial a, Polynomial b);
/* The atoms of `term` without those of `divisor`, and the factor 1; false if it lacks one. */
bool divide_atoms(Monomial term, Monomial divisor, Monomial *quotient);
/* Writes `a` as start + stride * atom; false unless it is linear in the atom. */
bool split_linear(Arena *arena, Polynomial a, Value atom, Polynomial *start, Polynomial *stride);
/* Whether it may change while `op` runs. */
bool varies_inside(Polynomial a, Op op);
/* As an i64. Its atoms must be available. */
Value build_polynomial(const Builder *b, Polynomial a);
