// Which loops and calls are fused with their reverse, and that all of them stay right.
// RUN: %verify
// RUN: ad-cc -O2 --ad-report -S -I%inputs %s -o %t.s 2>%t.report
// RUN: FileCheck %s <%t.report
#include "verify.h"

// CHECK-DAG: fusion.c:[[@LINE+3]]:{{.*}} fused with its reverse
static double plain_sum(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += exp(x[i] * x[(i + 1) % n]);
  return -sum / n;
}

// CHECK-DAG: fusion.c:[[@LINE+3]]:{{.*}} fused with its reverse
static double with_scratch(const double *x, int n) {
  double sum = 0, *powers = malloc(n * sizeof *powers), scale = sin(x[0]);
  for (int i = 0; i < n; i++) {
    powers[0] = scale;
    for (int k = 1; k < n; k++)
      powers[k] = powers[k - 1] * x[i];
    for (int k = 0; k < n; k++)
      sum += powers[k] * x[k];
  }
  free(powers);
  return sum;
}

// CHECK-DAG: fusion.c:[[@LINE+3]]:{{.*}} fused with its reverse
static double with_matrix(const double *x, int n) {
  double sum = 0, matrix[400];
  for (int i = 0; i < n; i++) {
    for (int row = 0; row < n; row++)
      for (int column = 0; column < n; column++)
        matrix[row * n + column] = sin(x[row] + x[i] * x[column]);
    for (int row = 0; row < n; row++)
      for (int column = 0; column <= row; column++)
        sum += matrix[row * n + column] * matrix[column * n + row];
  }
  return sum;
}

// Its state is not repeatable, and has no derivative.
// CHECK-DAG: fusion.c:[[@LINE+4]]:{{.*}} fused with its reverse
static double sampled(const double *x, int n) {
  double sum = 0;
  srand48(1);
  for (int i = 0; i < 5 * n; i++) {
    double *own = malloc(2000 * sizeof *own);
    for (int k = 0; k < n; k++)
      own[k * 200] = x[k] * drand48();
    if (i % 3)
      sum += tanh(own[i % n * 200]);
    else
      sum -= own[0] * own[i % n * 200];
    free(own);
  }
  return sum;
}

// The last element comes from the iteration before.
// CHECK-DAG: fusion.c:[[@LINE+3]]:{{.*}} not fused: it writes memory that may be read later
static double one_short(const double *x, int n) {
  double sum = 0, *t = calloc(n, sizeof *t);
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < n - 1; k++)
      t[k] = x[k] * x[i];
    for (int k = 0; k < n; k++)
      sum += sin(t[k]);
    t[n - 1] = t[i / 2];
  }
  free(t);
  return sum;
}

// CHECK-DAG: fusion.c:[[@LINE+3]]:{{.*}} not fused: it writes memory that may be read later
static double sometimes_written(const double *x, int n) {
  double sum = 0, *t = calloc(n, sizeof *t);
  for (int i = 0; i < n; i++) {
    if (i % 2)
      for (int k = 0; k < n; k++)
        t[k] = x[k] * x[i];
    for (int k = 0; k < n; k++)
      sum += exp(t[k]);
  }
  free(t);
  return sum;
}

// CHECK-DAG: fusion.c:[[@LINE+3]]:{{.*}} not fused: it writes memory that may be read later
static double read_afterwards(const double *x, int n) {
  double sum = 0, *t = calloc(n, sizeof *t);
  for (int i = 0; i < n; i++) {
    for (int k = 0; k < n; k++)
      t[k] = x[k] * x[i];
    for (int k = 0; k < n; k++)
      sum += exp(t[k]);
  }
  sum += t[n / 2];
  free(t);
  return sum;
}

// CHECK-DAG: fusion.c:[[@LINE+5]]:{{.*}} not fused: memory that it reads may be overwritten
static double overwritten_afterwards(const double *x, int n) {
  double sum = 0, *t = malloc(n * sizeof *t);
  for (int k = 0; k < n; k++)
    t[k] = x[k] * x[k];
  for (int k = 0; k < n; k++)
    sum += exp(t[k]);
  t[n / 2] = x[0];
  for (int k = 0; k < n; k++)
    sum += t[k] * x[k];
  free(t);
  return sum;
}

// CHECK-DAG: fusion.c:[[@LINE+3]]:{{.*}} not fused: it carries a derivative that is not a sum
static double discounted(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum = 0.5 * sum + exp(x[i]);
  return sum;
}

// CHECK-DAG: fusion.c:[[@LINE+3]]:{{.*}} not fused: it carries a derivative that is not a sum
static double running(const double *x, int n) {
  double sum = 0, area = 0;
  for (int i = 0; i < n; i++) {
    sum += exp(x[i]);
    area += sum;
  }
  return area;
}

static long rounds;

// CHECK-DAG: fusion.c:[[@LINE+3]]:{{.*}} replayed and fused
static double norm(const double *x, int n) {
  double sum = 0, t[16], weight = 1;
  for (long i = 0; i < rounds; i++) {
    for (int k = 0; k < n; k++)
      t[k] = x[k] * weight;
    for (int k = 0; k < n; k++)
      sum += t[k] * t[n - 1 - k] * t[k];
    weight *= 0.9999;
  }
  return sqrt(sum);
}

// CHECK-DAG: fusion.c:[[@LINE+4]]:{{.*}} not repeatable
static double sampled_norm(const double *x, int n) {
  double sum = 0;
  srand48(1);
  for (long i = 0; i < rounds; i++)
    sum += x[i % n] * drand48();
  return sqrt(sum);
}

NOINLINE static double permanent(const double *x, int n, int row, unsigned used, double weight) {
  double sum = row == 4 ? weight : 0;
  for (int column = 0; row < 4 && column < n / 2; column++)
    if (!(used >> column & 1))
      sum += x[(row + 2 * column) % n] * permanent(x, n, row + 1, used | 1U << column, weight);
  return sum;
}

static double recursive(const double *x, int n) { return permanent(x, n, 0, 0, cos(x[1])); }
static double recursive_late(const double *x, int n) { return log(permanent(x, n, 0, 0, x[1])); }

// The result overwrites an input.
NOINLINE static void in_place(double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += exp(x[i]);
  x[1] = 3 * sum;
}

int main(void) {
  VERIFY(plain_sum);
  VERIFY(with_scratch);
  VERIFY(with_matrix);
  VERIFY(sampled);
  VERIFY(one_short);
  VERIFY(sometimes_written);
  VERIFY(read_afterwards);
  VERIFY(overwritten_afterwards);
  VERIFY(discounted);
  VERIFY(running);
  VERIFY(recursive);
  VERIFY(recursive_late);
  for (rounds = 10; rounds < 200000; rounds *= 12000) {
    VERIFY_WITH(norm, 1e-3, 1e-8);
    VERIFY_WITH(sampled_norm, 1e-3, 1e-8);
  }
  double x[] = {0.5, 0.25, 2}, dx[] = {7, 1, 0};
  __enzyme_autodiff((void *)in_place, x, dx, 3);
  EXPECT(dx[0], 7 + 3 * exp(0.5));
  EXPECT(dx[1], 3 * exp(0.25));
  EXPECT(x[1], 3 * (exp(0.5) + exp(0.25) + exp(2)));
  return failures;
}
