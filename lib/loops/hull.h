/* Bounds, computed before a nest runs, of the addresses that it will use. */
#pragma once

#include "analysis/ranges.h"
#include "ir/control.h"

typedef struct {
  Ranges *ranges;
  Op top;
  bool sweeps_top; /* Otherwise the bounds are those of one iteration of it. */
} Nest;

typedef struct {
  Value low, high;
} Bounds;

/* The loop that the bounds range over and that has this index, or null. */
Op indexed_loop(const Nest *nest, Value atom);
Polynomial count_polynomial(Ranges *ranges, Op loop);
/* Each term has at most this many such indices, and is otherwise known before the nest. */
bool can_bound(const Nest *nest, Polynomial a, int most_indices);

/* These build before the nest. The first gives the least and the greatest value. */
Bounds build_bounds(const Nest *nest, const Builder *b, Polynomial a);
/* Of a polynomial without indices. */
Value build_fixed(const Nest *nest, const Builder *b, Polynomial a);
/* The addresses from the least offset plus `begin`, up to the greatest plus `end`. */
Bounds build_hull(const Nest *nest, const Builder *b, Address address, int64_t begin, int64_t end);
/* Adds what a multiple of `stride` from 0 to `most` may come to. */
Bounds build_sweep(const Builder *b, Bounds bounds, Value stride, Value most);
Value build_apart(const Builder *b, Bounds x, Bounds y);
/* The length of the shortest range that holds both. */
Value build_joint_width(const Builder *b, Bounds x, Bounds y);
