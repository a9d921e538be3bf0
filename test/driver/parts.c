// A large derivative is compiled in parts, which share the program's variables and its own.
// UNSUPPORTED: sanitizers
// RUN: ad-cc -O1 -g -v -I%inputs %s -lm -o %t 2>&1 | FileCheck %s
// RUN: %t
// CHECK: ld.lld" -r {{.*}}part.o {{.*}}part.o
#include "verify.h"

static double state[4];
static _Thread_local int turn;

#define TIMES_8(code) code code code code code code code code
#define STEP state[turn++ & 3] = sin(state[from++ & 3] + x[place++ % n]) * 0.9;
#define STAGE(name)                                                                                \
  NOINLINE static void name(const double *x, int n) {                                              \
    int place = 0, from = turn + 1;                                                                \
    TIMES_8(TIMES_8(TIMES_8(STEP)))                                                                \
  }
STAGE(first)
STAGE(second)

static double stages(const double *x, int n) {
  memset(state, 0, sizeof state);
  turn = 0;
  first(x, n);
  second(x, n);
  return state[0] * state[3];
}

int main(void) {
  VERIFY(stages);
  return failures;
}
