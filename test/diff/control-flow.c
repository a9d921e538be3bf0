// RUN: %verify
// RUN: ad-cc -O2 --ad-disable=ad-raise-loops --ad-disable=ad-tape-recompute --ad-disable=ad-alias-scopes -I%inputs %s -lm -o %t && %t
#include "verify.h"

#include <assert.h>

static double strides(const double *x, int n) {
  double y = 1;
  for (int i = n - 1; i >= 0; i -= 3)
    y = y * x[i] + sin(y);
  for (unsigned i = 1; i <= (unsigned)n - 1; i += 2)
    y = cos(y * x[i]) + y;
  for (const double *p = x + n; p != x;)
    y += *--p * sin(y);
  for (int i = n; i < n; i++)
    y *= x[i];
  for (unsigned char c = 250; c != 3; c++)
    y += 0.1 * x[c % n] * cos(y);
  return y;
}

static volatile int step = 2;

#define COUNTED(name, header)                                                                      \
  static double name(const double *x, int n) {                                                     \
    double y = 1;                                                                                  \
    int k = step;                                                                                  \
    for (int end = 0; end <= n; end++) {                                                           \
      size_t size = (size_t)end;                                                                   \
      for                                                                                          \
        header y = 0.9 * y + sin(y * x[i]) * 0.1;                                                  \
    }                                                                                              \
    return y;                                                                                      \
  }
COUNTED(with_margin, (int i = 0; i + 2 < end; i += 3))
COUNTED(in_blocks, (size_t i = 0; i + 4 <= size; i += 4))
COUNTED(in_threes, (size_t i = 1; i < size; i += 3))
COUNTED(looking_ahead, (size_t i = 1; i + 1 < size; i++))
COUNTED(ahead_from_variable, (size_t i = (size_t)k; i + 1 < size; i++))
COUNTED(narrow, (unsigned i = 0; i < size; i++))
COUNTED(narrow_from_variable, (unsigned i = (unsigned)k; i < size; i++))
COUNTED(by_variable, (int i = 0; i < end; i += k))
COUNTED(down_by_variable, (int i = end - 1; i >= 1; i -= k))
COUNTED(by_negative, (int i = end - 1; i > 0; i += 1 - 2 * k))

// Its counter wraps before the first test.
static double from_minus_one(const double *x, int n) {
  double y = 1;
  unsigned i = 1U - (unsigned)step;
  do
    y = cos(y * x[(size_t)i % 7]);
  while (++i < (size_t)n + (size_t)step - 2);
  return y;
}

static double triangle(const double *x, int n) {
  double y = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < i; j++)
      for (int k = j; k <= i; k++)
        y += x[i] * x[j] * sin(x[k] + 0.01 * y);
  return y;
}

static double until_converged(const double *x, int n) {
  double product = 1;
  for (int i = 0; i < n; i++) {
    double y = 0, last;
    do {
      last = y;
      y = 0.5 * cos(x[i] * y);
    } while (fabs(y - last) > 1e-15);
    product *= y + x[i];
  }
  return product;
}

static double exits(const double *x, int n) {
  double y = x[0];
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      if (j == i)
        continue;
      if (x[j] > 1.2)
        break;
      y = sin(y) + x[i] * x[j];
      if (i == 2 && j == 1)
        goto next;
      if (i == 6)
        return y * x[7];
    }
    y *= x[i];
  next:;
  }
  return y;
}

static double two_entries(const double *x, int n) {
  double y = x[2];
  int i = 0;
  if (x[0] > x[1])
    goto inside;
  while (i < n) {
    y = tanh(y) * x[i];
  inside:
    y += x[i] * x[i];
    i++;
  }
  return y;
}

static double machine(const double *x, int n) {
  double y = 0.3;
  for (int state = 0, steps = 0; state != 4 && steps < 40; steps++)
    switch (state) {
    case 0:
      y += x[steps % n];
      __attribute__((fallthrough));
    case 1:
      y = sin(y * x[1]);
      state = y > 0.3 ? 2 : 3;
      break;
    case 2:
      y = y * y + x[2];
      state = steps > 12 ? 4 : 0;
      break;
    default:
      y = exp(y) * x[3];
      state = 1;
    }
  return y;
}

static double checked(const double *x, int n) {
  double *copy = malloc(n * sizeof *copy), y = 0;
  for (int i = 0; i < n; i++) {
    assert(x[i] > 0);
    if (!isfinite(x[i])) {
      fprintf(stderr, "bad input %g\n", x[i]);
      free(copy);
      exit(2);
    }
    copy[i] = log(x[i]);
    y += copy[i] * copy[i / 2];
  }
  free(copy);
  return y;
}

static double largest(const double *x, int n) {
  int best = 0;
  double least = x[0];
  for (int i = 1; i < n; i++) {
    best = x[i] > x[best] ? i : best;
    least = x[i] < least ? x[i] : least;
  }
  return x[best] * least * least;
}

static double swaps(const double *x, int n) {
  double a = x[0], b = x[1], c = x[2];
  for (int i = 0; i < n; i++) {
    double first = a;
    a = b;
    b = c * x[i];
    c = first + sin(b);
  }
  return a + b * c;
}

int main(void) {
  VERIFY(strides);
  VERIFY(with_margin);
  VERIFY(in_blocks);
  VERIFY(in_threes);
  VERIFY(looking_ahead);
  VERIFY(ahead_from_variable);
  VERIFY(narrow);
  VERIFY(narrow_from_variable);
  VERIFY(by_variable);
  VERIFY(down_by_variable);
  VERIFY(by_negative);
  VERIFY(from_minus_one);
  VERIFY(triangle);
  VERIFY(until_converged);
  VERIFY(exits);
  VERIFY(two_entries);
  VERIFY(machine);
  VERIFY(checked);
  VERIFY(largest);
  VERIFY(swaps);
  return failures;
}
