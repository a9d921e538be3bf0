// Arithmetic on a union's integer is fine; on its double's bits it stops the program, in both
// modes.
// RUN: ad-cc -O2 -I%inputs %s -o %t && %t
// RUN: not --crash %t reverse 2>&1 | FileCheck %s
// RUN: not --crash %t forward mode 2>&1 | FileCheck %s
#include "verify.h"

typedef union {
  long count;
  double value;
} Word;

// CHECK: union-arithmetic.c:[[@LINE+1]]:{{[0-9]+}}: error: derivative is lost in integer arithmetic
NOINLINE static void bump(Word *word) { word->count += 1L << 52; }

NOINLINE static double square(const Word *word) { return word->value * word->value; }

static double f(double x, int which) {
  Word words[] = {{.count = 1}, {.value = x}};
  bump(&words[which]);
  return square(&words[1]);
}

int main(int argc, char **argv) {
  (void)argv;
  EXPECT(__enzyme_autodiff((void *)f, 3.0, argc == 2), 6);
  EXPECT(__enzyme_fwddiff((void *)f, 3.0, 1.0, argc == 3), 6);
  return failures;
}
