// RUN: %verify
#include "verify.h"

#include <complex.h>

static double determinant(const double *matrix, int size) {
  if (size == 1)
    return matrix[0];
  double minor[9], sum = 0;
  for (int column = 0; column < size; column++) {
    for (int i = size, at = 0; i < size * size; i++)
      if (i % size != column)
        minor[at++] = matrix[i];
    sum += (column % 2 ? -1 : 1) * matrix[column] * determinant(minor, size - 1);
  }
  return sum;
}

static double recursive(const double *x, int n) {
  double matrix[16];
  for (int i = 0; i < 16; i++)
    matrix[i] = x[i * 3 % n] * x[i / 2] + i % 5;
  return determinant(matrix, 4);
}

static double odd(double *u, int n);
NOINLINE static double even(double *u, int n) { return n ? sin(u[n] *= odd(u, n - 1)) : u[0]; }
NOINLINE static double odd(double *u, int n) { return n ? u[n] + even(u, n - 1) * u[n - 1] : 1; }

static double mutual(const double *x, int n) {
  double u[INPUTS];
  memcpy(u, x, sizeof u);
  double first = even(u, n - 1);
  return first * odd(u, n - 1);
}

static double itself(const double *x, int n) { return n ? sin(x[0] + itself(x + 1, n - 1)) : 0; }

typedef void Field(const double *y, double *slope, const void *context);

static void spring(const double *y, double *slope, const void *context) {
  slope[0] = y[1];
  slope[1] = -*(const double *)context * y[0];
}

static void decay(const double *y, double *slope, const void *context) {
  slope[0] = -y[0] * y[1];
  slope[1] = *(const double *)context;
}

NOINLINE static void integrate(Field *field, double *y, const void *context) {
  for (int step = 0; step < 10; step++) {
    double slope[2];
    field(y, slope, context);
    y[0] += 0.1 * slope[0];
    y[1] += 0.1 * slope[1];
  }
}

double (*activations[])(double) = {tanh, sin, exp};

static double callbacks(const double *x, int n) {
  double y[] = {x[0], x[1]};
  for (int i = 2; i < n; i++) {
    integrate(i % 2 ? spring : decay, y, &x[i]);
    y[0] = activations[i % 3](y[0]);
  }
  return y[0] + y[1];
}

NOINLINE static double dot(const double *a, const double *b, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

static double constant_at_one_call(const double *x, int n) {
  static const double weights[INPUTS] = {1, -2, 3, -4, 5, -6, 7, -8};
  return dot(weights, x, n) * dot(x, x, n) / dot(weights, weights, n);
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double sorted(const double *x, int n) {
  double u[INPUTS], y = 0;
  memcpy(u, x, sizeof u);
  qsort(u, n, sizeof *u, ascending);
  for (int i = 0; i < n; i++)
    y += i * u[i] * x[i];
  return y;
}

static double through_pointers(const double *x, int n) {
  double whole, fraction = modf(5 * x[0], &whole);
  int exponent;
  double mantissa = frexp(n * x[1], &exponent);
  return fraction * whole * x[2] + mantissa * exponent * x[3];
}

static double complex_numbers(const double *x, int n) {
  double complex z = x[0] + x[1] * I, w = x[2] - x[3] * I;
  z = cpow(z, w) / csqrt(w + n) + clog(z * w) * csin(z) - ccosh(w) * cexp(z * x[4]);
  return cabs(z) + carg(z) * creal(z);
}

static int effects;

static double noisy(double x) {
  char text[32];
  effects += snprintf(text, sizeof text, "%.1f", x);
  return x * x * (rand() + 1.0);
}

int main(void) {
  VERIFY(recursive);
  VERIFY(mutual);
  VERIFY(itself);
  VERIFY(callbacks);
  VERIFY(constant_at_one_call);
  VERIFY(sorted);
  VERIFY(through_pointers);
  VERIFY(complex_numbers);
  srand(7);
  double first = rand() + 1.0, second = rand();
  srand(7);
  EXPECT(__enzyme_autodiff((void *)noisy, 1.5), 3 * first);
  EXPECT(rand(), second);
  EXPECT(effects, 3);
  return failures;
}
