/* Loops that narrow two bounds onto a zero of a function by comparisons alone. */
#pragma once

#include "ir/control.h"

typedef struct {
  Loop loop;
  int bounds[2]; /* Among the carried values. */
  Value point;   /* Between them, where an iteration evaluates the function. */
  Op test;
  Value argument; /* Of the function: the point, or the next one. */
  Value sides[2]; /* The function is their difference; the second may be null. */
  Map slice;      /* The ops that compute those from the argument, in order. */
  Values roots;   /* The results that are used, each of which is a bound or a point. */
} Bisection;

/* The loop only reads memory, and nothing but the roots carries a float out of it. */
bool find_bisection(Ir *ir, Op loop, Bisection *found);
