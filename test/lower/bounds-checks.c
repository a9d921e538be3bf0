// A nest's bounds checks are made before it, and one that fails still stops the program at its
// place.
// RUN: ad-cc -O2 --ad-report -I%inputs %s -lm -o %t 2>&1 | FileCheck %s
// RUN: %t
// RUN: not %t 1 | grep -qx 'index 63 of 63'
// RUN: not %t 1 2 | grep -qx 'index -1 of 64'
#include "verify.h"

static volatile size_t length = INPUTS * INPUTS, shift, bias_length;

static size_t checked(size_t index, size_t count) {
  if (index >= count) {
    printf("index %ld of %zu\n", (long)index, count);
    exit(3);
  }
  return index;
}

static double squared(const double *x, int count) {
  size_t n = (size_t)count, size = length, back = shift, biases = bias_length;
  double a[INPUTS * INPUTS], c[INPUTS * INPUTS] = {0}, sum = 0;
  for (size_t i = 0; i < n * n; i++)
    a[i] = sin(x[i % n] * (double)i / 9);
  // CHECK: bounds-checks.c:[[@LINE+1]]:{{.*}} bounds checks are made before it
  for (size_t i = 0; i < n; i++)
    for (size_t k = 0; k < n; k++)
      for (size_t j = 0; j < n; j++) {
        double factor = a[checked(k * n + j - back, size)];
        if (biases)
          factor += x[checked(j, biases)];
        c[checked(i * n + j, size)] += a[i * n + k] * factor;
      }
  for (size_t i = 0; i < n * n; i++)
    sum += c[i] * c[i];
  return sum;
}

int main(int argc, char **argv) {
  (void)argv;
  length -= argc == 2;
  shift = argc == 3;
  VERIFY_WITH(squared, 1e-5, 1e-7);
  bias_length = INPUTS;
  VERIFY_WITH(squared, 1e-5, 1e-7);
  return failures;
}
