// Each of these is refused at its line, all in one run, at every level, and nothing is written.
// RUN: rm -f %t.s
// RUN: not ad-cc -O0 -S -I%inputs %s -o %t.s 2>&1 | FileCheck %s
// RUN: not ad-cc -O3 -g -S -I%inputs %s -o %t.s 2>&1 | FileCheck %s
// RUN: not test -e %t.s
#include "enzyme.h"

#include <stdint.h>
#include <string.h>

double elsewhere(double);
void update(double *);
double shared[4];

static double no_body(double x) {
  // CHECK: refused.c:[[@LINE+4]]:14: error: cannot differentiate through 'elsewhere', which has no body and no derivative rule [ad-no-derivative]
  // CHECK-NEXT: return x * elsewhere(x);
  // CHECK-NEXT: {{^             \^}}
  // CHECK: note: in the derivative of 'no_body', asked for here
  return x * elsewhere(x);
}

static double through_memory(double x) {
  // CHECK: refused.c:[[@LINE+1]]:3: error: cannot differentiate through 'update'
  update(&x);
  return x;
}

static double through_global(double x) {
  shared[1] = x;
  // CHECK: refused.c:[[@LINE+1]]:10: error: 'shared' holds a derivative, and may be used by 'elsewhere'
  return elsewhere(1);
}

static double assembly(double x) {
  // CHECK: refused.c:[[@LINE+1]]:3: error: cannot differentiate through inline assembly
  __asm__("addsd %0, %0" : "+x"(x));
  return x;
}

static double into_constant(double x, double *cache) {
  // CHECK: refused.c:[[@LINE+1]]:12: error: derivative is lost in this store to 'cache', argument 2 of 'into_constant', which was passed as constant [ad-lost-derivative]
  cache[0] = x;
  return cache[x > 2];
}

static void remember(double *cache, double x) {
  // CHECK: refused.c:[[@LINE+1]]:10: error: derivative is lost in this store to 'cache', argument 2 of 'read_at_once'
  *cache = x;
}

// LLVM would pass x straight to the product.
static double read_at_once(double x, double *cache) {
  remember(cache, x);
  return x * *cache;
}

static double doubled(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof x);
  // CHECK: refused.c:[[@LINE+1]]:8: error: derivative is lost in integer arithmetic {{.*}} [ad-bit-manipulation]
  bits += UINT64_C(1) << 52;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static double extended(double x) {
  // CHECK: refused.c:[[@LINE+1]]:21: error: only float, double and long double can carry a derivative
  __float128 wide = x;
  return (double)(wide * wide);
}

static void untyped(void *to, const void *from, size_t bytes) {
  // CHECK: refused.c:[[@LINE+1]]:3: error: cannot tell the type of the data copied to the output here [ad-unknown-type]
  memcpy(to, from, bytes);
}

double far_away(double);

// One cause gives one error, with the calls that lead to it.
// CHECK: refused.c:[[@LINE+1]]:40: error: cannot differentiate through 'far_away'
static double twice(double x) { return far_away(x) + far_away(2 * x); }

// CHECK: refused.c:[[@LINE+1]]:{{.*}} note: called from here
__attribute__((noinline)) static double middle(double x) { return twice(x); }

// CHECK: refused.c:[[@LINE+2]]:{{.*}} note: called from here
// CHECK-NOT: error
static double chained(double x) { return middle(x) + x; }

void requests(double x, double *p, double *q) {
  __enzyme_autodiff((void *)no_body, x);
  __enzyme_autodiff((void *)through_memory, x);
  __enzyme_fwddiff((void *)through_global, x, x);
  __enzyme_autodiff((void *)assembly, x);
  __enzyme_autodiff((void *)into_constant, x, enzyme_const, p);
  __enzyme_autodiff((void *)read_at_once, x, enzyme_const, p);
  __enzyme_autodiff((void *)doubled, x);
  __enzyme_autodiff((void *)extended, x);
  __enzyme_autodiff((void *)untyped, p, q, p + 9, q + 9, (size_t)x);
  __enzyme_autodiff((void *)chained, x);
}
