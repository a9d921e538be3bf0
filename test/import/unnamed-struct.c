// LLVM's linker takes the names off some structs.
// RUN: clang -S -emit-llvm -I%inputs %s -o - | sed 's/%%struct.Scaled/%%0/g' >%t.ll
// RUN: ad-cc %t.ll -lm -o %t && %t
#include "verify.h"

struct Scaled {
  double value;
  int count;
};

static double scales(const double *x, int n) {
  struct Scaled scaled = {x[0] * x[1], n};
  return scaled.value * scaled.count;
}

int main(void) {
  VERIFY(scales);
  return failures;
}
