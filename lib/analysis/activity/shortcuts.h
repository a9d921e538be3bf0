/* Tests such as `if (a != 0) y += a * b`, which skip only what would leave every value as it is.
 * The derivative has to run the skipped code, since that does change the tangents. */
#pragma once

#include "analysis/activity/activity.h"

/* A comparison that holds, or fails, just where its two sides are equal. */
typedef struct {
  Value left, right;
} Equality;
/* False unless the op is one, and a derivative may reach it. */
bool is_varied_equality(const Program *p, Op op, Equality *equality);
/* A comparison of the program's own, between finite floats of which one may have a derivative. */
bool is_varied_comparison(const Program *p, Op op);

/* What a value comes to at the tie, where it is not computed: another value, or else a number. */
typedef struct {
  Op test;
  Value same;
  double number;
} Pin;
typedef VEC(Pin) Pins;

typedef struct {
  Map tests; /* Comparison -> the Values that the skipped code takes for valid pointers. */
  Map pins;  /* Value -> Pins. They keep an infinity from making a NaN that the program has not. */
} Shortcuts;
Shortcuts find_shortcuts(Program *p);
