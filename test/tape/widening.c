// Iterations run in lanes through inner loops and branches, and the function keeps its own results.
// RUN: %verify
// RUN: ad-cc -O2 -mavx2 --ad-report -S -I%inputs %s -o %t.s 2>%t.report
// RUN: FileCheck %s <%t.report
#include "verify.h"

#include <adlir.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ITEMS = 37 };

static double item(const double *x, int i) { return x[i % INPUTS] * (1 + 0.01 * i); }

// Scratch memory from before the loop, and a block of each iteration's own.
// CHECK-DAG: widening.c:[[@LINE+3]]:{{.*}} its iterations run in
static double scratch(const double *x, int n) {
  double *centred = malloc(n * sizeof *centred), sum = 0;
  for (int p = 0; p < 5 * n - 3; p++) {
    double *scores = calloc(n, sizeof *scores);
    for (int k = 0; k < n; k++) {
      for (int j = 0; j < n; j++)
        centred[j] = 0.02 * p - x[j] * x[k];
      for (int j = 0; j <= k; j++)
        scores[j] += x[k - j] * centred[j];
    }
    double total = 1;
    for (int k = 0; k < n; k++)
      total += scores[k] * scores[k];
    sum += log(total);
    free(scores);
  }
  free(centred);
  return sum;
}

// Each lane takes its own number of steps, and idle lanes would take the root of a negative number.
// CHECK-DAG: widening.c:[[@LINE+3]]:{{.*}} its iterations run in
static double diverging(const double *x, int n) {
  double sum = 0;
  for (int p = 0; p < 5 * n - 3; p++) {
    double left = 0.1 + 0.05 * p, y = x[0];
    do {
      y = y * x[1] + sqrt(left) * x[2] / (1 + y * y);
      left -= 0.1 + 0.21 * x[3];
    } while (left > 0);
    if (y > 0.6)
      sum += sqrt(y - 0.55) / x[4];
  }
  return sum;
}

// CHECK-DAG: widening.c:[[@LINE+6]]:{{.*}} its iterations run in
static double product(const double *x, int n) {
  double a[ITEMS * INPUTS], c[ITEMS * INPUTS], sum = 0;
  for (int i = 0; i < ITEMS * n; i++)
    a[i] = item(x, i);
  int rows = 5 * n - 3;
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < n; j++) {
      double dot = 0;
      for (int k = 0; k < n; k++)
        dot += a[i * n + k] * a[j * n + k];
      c[i * n + j] = dot;
    }
  for (int i = 0; i < rows * n; i++)
    sum = 0.9 * sum + c[i];
  return sum;
}

typedef struct {
  double mass, flow;
} Cell;

// CHECK-DAG: widening.c:[[@LINE+2]]:{{.*}} its iterations run in
NOINLINE static void limit(Cell *to, const Cell *from, int count) {
  for (int i = 1; i < count - 1; i++) {
    double a = from[i].mass - from[i - 1].mass, b = from[i + 1].mass - from[i].mass;
    double slope = a * b <= 0 ? 0 : a * b / (a + b), speed = from[i].flow / (2 + from[i].mass);
    to[i].mass = 0.5 * from[i].mass + 0.1 * slope * speed / sqrt(1 + speed * speed);
    to[i].flow = 0.5 * from[i + 1].flow + slope / (3 + speed);
  }
}

// The second call overlaps, which only the running program knows.
static double cells(const double *x, int n) {
  Cell u[2 * ITEMS];
  for (int i = 0; i < 2 * ITEMS; i++)
    u[i] = (Cell){item(x, i), item(x, i + 3)};
  for (int shift = ITEMS; shift > 0; shift -= 4 * n + 3)
    limit(u + shift, u, 5 * n - 3);
  double sum = 0;
  for (int i = 0; i < 2 * ITEMS; i++)
    sum = 0.9 * sum + u[i].mass * u[i].flow;
  return sum;
}

// CHECK-DAG: widening.c:[[@LINE+3]]:{{.*}} its iterations run in
NOINLINE static double guarded(const double *u, const double *wanted, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++)
    if (wanted[i] > 0)
      sum += 1 / sqrt(1 + u[i] * u[i]) + u[i] / sqrt(2 + u[i]) / (3 + u[i]);
  return sum;
}

// CHECK-DAG: widening.c:[[@LINE+2]]:{{.*}} first and last iterations are peeled, with 3 tests
NOINLINE static void smooth(double *to, const double *u, int count, int reach) {
  for (int i = 0; i < count; i++) {
    double left = i >= reach ? u[i - reach] : u[i], right = i + reach < count ? u[i + reach] : 0;
    to[i] = i == 0 ? 1 : left * u[i] + right;
  }
}

// The last reach leaves no middle.
static double boundaries(const double *x, int n) {
  double u[ITEMS], v[ITEMS], sum = 0;
  for (int i = 0; i < ITEMS; i++)
    u[i] = item(x, i);
  for (int reach = 0; reach < 6 * n; reach += n - 1) {
    smooth(v, u, 5 * n - 3, reach);
    for (int i = 0; i < ITEMS; i++)
      sum = 0.9 * sum + v[i];
  }
  return sum;
}

// Functions that have an intrinsic, a vector form in libmvec, or neither.
// CHECK-DAG: widening.c:[[@LINE+3]]:{{.*}} its iterations run in
static double functions(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < 5 * n - 3; i++) {
    double a = 0.01 * i;
    for (int k = 0; k < n; k++)
      a = 0.3 * a + 0.5 * x[k] / (1 + a * a);
    sum += ldexp(a, i % 3) * tgamma(1 + a) + hypot(a, x[1]) * exp(a) + fma(a, a, x[2]);
  }
  return sum;
}

// An idle lane must not read past the array, which ends with its page.
static void check_idle_lanes(void) {
  enum { VALID = 13 };
  long page = sysconf(_SC_PAGESIZE);
  char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory + page, page, PROT_NONE);
  double *u = (double *)(memory + page) - VALID, wanted[ITEMS] = {0}, slopes[VALID] = {0};
  for (int i = 0; i < VALID; i++)
    u[i] = 0.1 * i, wanted[i] = i % 5;
  volatile int count = ITEMS;
  __enzyme_autodiff((void *)guarded, enzyme_dup, u, slopes, enzyme_const, wanted, count);
  for (int i = 0; i < VALID; i++) {
    u[i] += 1e-6;
    double above = guarded(u, wanted, count);
    u[i] -= 2e-6;
    expect_near("idle lanes", slopes[i], (above - guarded(u, wanted, count)) / 2e-6, 1e-7);
    u[i] += 1e-6;
  }
  munmap(memory, 2 * page);
}

#define EXPECT_SAME_VALUE(f)                                                                       \
  do {                                                                                             \
    Trial trial = begin_trial();                                                                   \
    double value = ad_gradient(f(ad_input(trial.x, INPUTS), INPUTS), trial.reverse);               \
    expect_near(#f ", value", value, f(trial.x, INPUTS), 0);                                       \
  } while (0)

static double tree(const double *x, int n) {
  double v[64];
  for (int i = 0; i < 64; i++)
    v[i] = x[i % n] + 0.01 * i;
  for (int level = 7 * n; level > 0; level--)
    // CHECK-DAG: widening.c:[[@LINE+1]]:{{.*}} its iterations run in
    for (int i = 0; i < level; i++)
      v[i] = (x[0] * v[i + 1] + x[1] * v[i]) / (0.2 + v[i] * v[i + 1]);
  return v[0] + v[5] * v[17];
}

int main(void) {
  VERIFY(scratch);
  VERIFY(diverging);
  VERIFY(product);
  VERIFY(cells);
  VERIFY(functions);
  VERIFY(boundaries);
  VERIFY(tree);
  EXPECT_SAME_VALUE(diverging);
  EXPECT_SAME_VALUE(product);
  check_idle_lanes();
  return failures;
}
