// RUN: ad-cc -g %s -lm -o %t && llvm-dwarfdump --verify --quiet %t
// RUN: %gdb REVERSE %t | FileCheck %s --check-prefix=REVERSE
// RUN: %gdb CALLS %t | FileCheck %s --check-prefix=CALLS
// RUN: %gdb OTHERS %t | FileCheck %s --check-prefix=OTHERS
//
// Optimised code has lines in both sweeps, and its parameters.
// RUN: ad-cc -O2 -g %s -lm -o %t.fast && %gdb FAST %t.fast | FileCheck %s --check-prefix=FAST
// RUN: ad-cc %s -lm -o %t.plain && %t.plain > %t.out && %t | diff %t.out - && %t.fast | diff %t.out -
#include <adlir.h>
#include <math.h>
#include <stdio.h>

typedef struct {
  double mass;
  int count;
  float charge;
} Body;

static double square(double v) {
  return v * v; // @square
}

double model(const double *x, int n) {
  double y = 3 * x[0]; // @first
  Body body = {2 * y, 7, (float)x[1]};
  double product = 1;
  for (int i = 0; i < n; i++) {
    double t = x[i] + y;
    product *= t; // @product
  }
  double z = square(y) + product; // @sum
  z += body.mass * body.charge;
  return z; // @end
}

static double power(double base, int n) {
  if (!n)
    return 1;
  double rest = power(base, n - 1);
  return base * rest; // @power
}

double cube(const double *x, int n) {
  return power(x[0], n); // @cube
}

int main(int argc, char **argv __attribute__((unused))) {
  double x[] = {1, 2, 4}, along[] = {1, 0, 0}, out[9];
  int n = 2 + argc;
  ad_gradient(model(ad_input(x, 3), n), out); // @request
  printf("%g %g %g\n", out[0], out[1], out[2]);
  ad_jvp(model(ad_input(x, 3), n), along, out); // @jvp
  ad_hessian(model(ad_input(x, 3), n), out);
  printf("%g %g %g\n", out[0], out[1], out[2]);
  ad_gradient(cube(ad_input(x + 1, 1), n), out);
}

// REVERSE> break @request; run; step; step; step; backtrace
// REVERSE:      #0 model_gradient (x=0x{{.*}}, d_x=0x{{.*}}, n=3) at {{.*}}source.c:24
// REVERSE:      #3 {{.*}} in main {{.*}}source.c:50
// REVERSE> break @end; continue; print z; print ad_sweep; next; next
// REVERSE:      = 161
// REVERSE-NEXT: = ad_forward
// REVERSE-NEXT: z += body.mass
// REVERSE-NEXT: double z = square
// REVERSE> print z; print d_z; print body; print d_body; whatis d_body
// REVERSE-NEXT: = 149
// REVERSE-NEXT: = 1
// REVERSE-NEXT: = {mass = 6, count = 7, charge = 2}
// REVERSE-NEXT: = {mass = 2, count = 0, charge = 6}
// REVERSE-NEXT: type = Body
// REVERSE> break @product if i == 1; continue
// REVERSE> print t; print product; print d_product; print d_x[2]
// REVERSE:      = 5
// REVERSE-NEXT: = 20
// REVERSE-NEXT: = 7
// REVERSE-NEXT: = 20
// REVERSE> next; print product; print d_product; print d_t
// REVERSE-NEXT: double t =
// REVERSE-NEXT: = 4
// REVERSE-NEXT: = 35
// REVERSE-NEXT: = 28
// REVERSE> break @first; continue; print d_y; next; print *d_x@3
// REVERSE:      = 93
// REVERSE-NEXT: double model(
// REVERSE-NEXT: = {314, 34, 20}

// CALLS> tbreak @square if ad_sweep == ad_reverse; run; backtrace
// CALLS:      #0 square (v=3, d_v=0) at {{.*}}source.c:20
// CALLS-NEXT: #1 model_gradient {{.*}}source.c:31
// CALLS> tbreak @cube if ad_sweep == ad_reverse; continue; print d_x[0]
// CALLS:      cube_gradient
// CALLS:      = 0
// CALLS> break @power if ad_sweep == ad_reverse && n == 2; continue; print rest; backtrace
// CALLS:      = 2
// CALLS-NEXT: #0 power{{.*}} (base=2, {{.*}}n=2) at {{.*}}source.c:40
// CALLS:      cube_gradient

// OTHERS> break @jvp; run; break @sum; continue; print d_y; print d_product; frame
// OTHERS:      = 3
// OTHERS-NEXT: = 284
// OTHERS-NEXT: #0 model_tangent
// OTHERS> delete; break @first if ad_sweep == ad_reverse; continue
// OTHERS> print d_y; print d2_y; print d2_d_y
// OTHERS:      = 93
// OTHERS-NEXT: = {3, 0, 0}
// OTHERS-NEXT: = {114, 13, 9}

// FAST> break @first; run; print d_x[0]; print ad_sweep; backtrace
// FAST:      = 0
// FAST-NEXT: = ad_forward
// FAST-NEXT: #0 model_gradient (x={{.*}}, d_x=0x{{.*}}, n={{.*}}) at {{.*}}source.c:24
// FAST:      main
// FAST> delete; break @product if ad_sweep == ad_reverse; continue; print ad_sweep
// FAST:      = ad_reverse
// UNSUPPORTED: sanitizers
