// Which loops get a vector loop in front, and that all of them stay right at any length.
// RUN: %verify
// RUN: ad-cc -O2 -mavx2 --ad-report -S -I%inputs %s -o %t.s 2>%t.report
// RUN: FileCheck %s <%t.report
// RUN: grep -q _ZGVdN4v_exp %t.s
// RUN: ad-cc -O2 -mavx2 --ad-disable=ad-vector-math -S -I%inputs %s -o - | not grep _ZGV
#include "verify.h"

enum { ROOM = 64 };
static int length, shift;

NOINLINE static void spread(const double *x, int n, double *u) {
  for (int i = 0; i < ROOM; i++)
    u[i] = x[i % n] * (1 + 0.01 * i);
}

NOINLINE static double weigh(const double *u) {
  double sum = 0;
  for (int i = 0; i < ROOM; i++)
    sum += u[i] * u[i] * (1 + i % 3);
  return sum;
}

// CHECK-DAG: vector-loops.c:[[@LINE+4]]:{{.*}} reverse loop vectorised in 4 lanes
static double stencil(const double *x, int n) {
  double u[ROOM], v[ROOM] = {x[1]};
  spread(x, n, u);
  for (int i = 3; i < 3 + length; i++)
    v[i] =
        u[i - 3] * u[i - 1] - 2 * u[i] + u[i + 1] * x[0] + u[i + 9] + u[ROOM - i] * u[ROOM - 1 - i];
  return weigh(v);
}

// The two overlap at some shifts, which only the test at run time can tell.
// CHECK-DAG: vector-loops.c:[[@LINE+3]]:{{.*}} forward loop vectorised
// CHECK-DAG: vector-loops.c:[[@LINE+2]]:{{.*}} reverse loop vectorised
NOINLINE static void smooth(double *to, const double *from, const double *gain) {
  for (int i = 0; i < length; i++)
    to[i] = tanh(from[i] * *gain) + 0.5 * from[i + 1];
}

static double overlapping(const double *x, int n) {
  double u[ROOM];
  spread(x, n, u);
  smooth(u + 20, u + 20 + shift, u + 20 + 3 * shift / 2);
  return weigh(u);
}

// CHECK-DAG: vector-loops.c:[[@LINE+4]]:{{.*}} reverse loop not vectorised: an iteration may use
static double recurrence(const double *x, int n) {
  double u[ROOM];
  spread(x, n, u);
  for (int i = 0; i < length; i++)
    u[i + 2] = sin(u[i]) + u[i + 2];
  return weigh(u);
}

// CHECK-DAG: vector-loops.c:[[@LINE+4]]:{{.*}} forward loop vectorised
static double serial(const double *x, int n) {
  double u[ROOM], state = x[0], weight = 1;
  spread(x, n, u);
  for (int i = 0; i < length; i++) {
    state = 0.5 * state * weight + exp(-u[i]);
    weight *= 0.9;
    u[i] = cos(state) * sqrt(fmax(fabs(state), 0.1)) * (u[i] > 0.7 ? u[i] : 2);
  }
  return state * weigh(u);
}

static double scattered(const double *x, int n) {
  double u[ROOM], sum = 0;
  spread(x, n, u);
  for (int i = 0; i < length; i++)
    sum += log(u[i * i % 3] + u[2 * i] * u[i]);
  return sum * sum + weigh(u);
}

static double single(const double *x, int n) {
  float u[ROOM], sum = 0;
  for (int i = 0; i < ROOM; i++)
    u[i] = (float)x[i % n];
  for (int i = 0; i < length; i++)
    sum += expf(u[i] * u[i + 2]) * u[i + 7];
  return sum * sum + x[0];
}

// Reordered, this sum would lose its ones.
static void ordered(const double *x, int n, double *out) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * exp(x[i + n]);
  *out = sum;
}

int main(void) {
  for (length = 0; length < 20; length++) {
    VERIFY(stencil);
    VERIFY(recurrence);
    VERIFY(serial);
    VERIFY(scattered);
    VERIFY_SINGLE(single);
    for (shift = -10; shift <= 10; shift++)
      VERIFY(overlapping);
  }
  double x[16] = {1e100, 1, 1, -1e100, 1, 1, 1, 1}, dx[16] = {0}, out, seed = 1;
  __enzyme_autodiff((void *)ordered, x, dx, 8, &out, &seed);
  EXPECT(out, 4);
  EXPECT(dx[8], 1e100);
  return failures;
}
