// LLVM copies a struct's padding together with the pointer after it, so the copy starts in the
// middle of a word of an object whose members have folded together.
// RUN: %verify
#include "verify.h"

typedef struct {
  int tag;
  double w, v[5];
  int count;
  const double *from, *to;
} Cell;

static Cell change(Cell s, double t) {
  s.w = sin(s.w + s.to[s.v[1] > 1 ? 1 : s.count] + t);
  return s;
}

static double padded(const double *x, int n) {
  Cell start[2] = {{1, 2, {x[0]}, 0, x + 1, x}, {1, x[0], {x[1]}, n - 6, x, x + 2}};
  Cell *s = malloc(sizeof start);
  memcpy(s, start, sizeof start);
  s[0] = change(s[1], s[0].v[2]);
  double y = s[0].w * s[0].from[3] + s[0].to[s[1].tag];
  free(s);
  return y;
}

int main(void) {
  VERIFY(padded);
  return failures;
}
