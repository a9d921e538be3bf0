/* Integers and addresses as polynomials, and proofs of inequalities between them. Sizes and indices
 * of 64 bits are taken not to wrap. */
#pragma once

#include "analysis/polynomial.h"

/* Starts zeroed but for `ir`. It remembers values, so none may be erased while it is in use. */
typedef struct {
  Ir *ir;
  Map polynomials, facts;
  /* For strides and remainders, not for order: 32 bits are taken not to wrap either. */
  bool modular;
} Ranges;

typedef struct {
  Value base;
  Polynomial offset; /* In bytes. */
} Address;

Polynomial polynomial_of(Ranges *r, Value integer);
Address split_address(Ranges *r, Value address);
/* What an access gains when the ad.for is vectorised: nothing at a fixed address, 1 at consecutive
 * ones, and -2 for a gather or a scatter. */
int vector_gain(Ranges *r, Value address, Op loop);

/* A fact is a polynomial that is not negative. These follow from the ifs and loops around. */
Polynomials facts_in(Ranges *r, Block block);
Polynomials with_fact(const Ranges *r, Polynomials facts, Polynomial fact);
Polynomials with_condition(Ranges *r, Polynomials facts, Value condition, bool holds);
/* Whether the facts show that low <= high. */
bool proves_order(const Ranges *r, Polynomials facts, Polynomial low, Polynomial high);
