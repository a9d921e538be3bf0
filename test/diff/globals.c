// RUN: %verify
#include "verify.h"

double visible[INPUTS];
static double total;
static _Thread_local double per_thread[INPUTS];

NOINLINE static void add_up(int n) {
  for (int i = 0; i < n; i++)
    total += visible[i] * per_thread[n - 1 - i];
}

static double scratch(const double *x, int n) {
  total = 0;
  for (int i = 0; i < n; i++)
    per_thread[i] = sin(visible[i] = x[i] * x[0]);
  add_up(n);
  return total * total;
}

static double first[INPUTS], second[INPUTS], *now = first, *next = second;

static double through_pointers(const double *x, int n) {
  for (int i = 0; i < n; i++)
    first[i] = x[i];
  for (int step = 0; step < 4; step++) {
    for (int i = 0; i < n; i++)
      next[i] = now[i] * cos(now[(i + 1) % n]);
    double *done = now;
    now = next;
    next = done;
  }
  return first[3] * next[1];
}

static struct {
  int count;
  double *work, *data;
} context;

/* Both blocks are allocated before any derivative is asked for. */
static double on_the_heap(const double *x, int n) {
  double y = 0;
  for (int i = 0; i < context.count; i++)
    context.work[i] = context.data[i] * x[i % n] * x[1];
  for (int i = 1; i < context.count; i++)
    y += context.work[i] * context.work[i - 1];
  return y;
}

static double allocated_once(const double *x, int n) {
  static double *cache;
  if (!cache)
    cache = malloc(n * sizeof *cache);
  for (int i = 0; i < n; i++)
    cache[i] = exp(x[i]);
  return cache[2] * cache[6];
}

static double state = 2;

/* What a global holds when a request starts is a constant, whatever the last request stored. */
static double stateful(double x) { return state = state * x; }

int main(void) {
  context.count = 1000;
  context.work = malloc(1000 * sizeof(double));
  context.data = malloc(1000 * sizeof(double));
  for (int i = 0; i < 1000; i++)
    context.data[i] = cos(i);
  VERIFY(scratch);
  VERIFY(through_pointers);
  VERIFY(on_the_heap);
  VERIFY(allocated_once);
  for (int call = 0, wanted = 2; call < 4; call += 2, wanted *= 9) {
    EXPECT(__enzyme_autodiff((void *)stateful, 3.0), wanted);
    EXPECT(__enzyme_fwddiff((void *)stateful, 3.0, 1.0), 3 * wanted);
  }
  EXPECT(state, 162);
  return failures;
}
