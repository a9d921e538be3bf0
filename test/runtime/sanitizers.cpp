// A sanitizer's checks change what LLVM makes of the code, but not the derivative.
// RUN: ad-c++ -fsanitize=pointer-overflow -fno-sanitize-recover=all -I%inputs %s -o %t && %t
// RUN: ad-cc -fsanitize=address -I%inputs %S/../diff/tagged.c -lm -o %t && %t
// RUN: ad-cc -O2 -fsanitize=address -I%inputs %S/../diff/tagged.c -lm -o %t && %t
#include "verify.h"

#include <algorithm>

static double sorted(const double *x, int n) {
  double v[INPUTS];
  std::copy(x, x + n, v);
  std::sort(v, v + n);
  return v[0] * v[3];
}

int main() {
  VERIFY(sorted);
  return failures;
}
