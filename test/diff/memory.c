// RUN: %verify
// RUN: ad-cc -O2 --ad-disable=ad-tape-recompute -I%inputs %s -lm -o %t && %t
// RUN: ad-cc -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -I%inputs %s -lm -o %t && %t
#include "verify.h"

static double in_place(const double *x, int n) {
  double u[INPUTS];
  memcpy(u, x, sizeof u);
  for (int sweep = 0; sweep < 4; sweep++)
    for (int i = 0; i < n; i++)
      u[i] = sin(u[i] * u[(i + 1) % n]) + 0.3 * u[i];
  return u[0] * u[5];
}

NOINLINE static void multiply(double *out, const double *a, const double *b, int n) {
  for (int i = 0; i < n; i++)
    out[i] = a[i] * b[n - 1 - i];
}

static double aliased(const double *x, int n) {
  double u[INPUTS];
  multiply(u, x, x, n);
  multiply(u, u, u, n);
  multiply(u + 1, u, x, n - 1);
  return u[2] + u[7];
}

static double ping_pong(const double *x, int n) {
  double *buffers[2] = {calloc(n, sizeof(double)), calloc(n, sizeof(double))};
  memcpy(buffers[0], x, n * sizeof *x);
  for (int step = 0; step < 5; step++) {
    const double *from = buffers[step % 2];
    double *to = buffers[1 - step % 2];
    memset(to, 0, n * sizeof *to);
    for (int i = 1; i < n; i++)
      to[i] += from[i] - 0.3 * from[i] * from[i - 1];
  }
  double y = buffers[1][6] * buffers[0][7];
  free(buffers[0]);
  free(buffers[1]);
  return y;
}

static double temporaries(const double *x, int n) {
  double y = 0;
  for (int size = 1; size <= n; size++) {
    double stack[size], *heap = malloc(size * sizeof *heap);
    for (int i = 0; i < size; i++)
      heap[i] = stack[i] = x[i] + 0.1 * y;
    y += sin(heap[size / 2] * stack[size - 1]);
    free(heap);
  }
  return y;
}

static double rows(const double *x, int n) {
  double **matrix = (double **)malloc(n * sizeof *matrix), y = 0;
  for (int i = 0; i < n; i++) {
    matrix[i] = malloc(n * sizeof **matrix);
    for (int j = 0; j < n; j++)
      matrix[i][j] = x[i] * x[j] + (i == j ? 2 + i : 0);
  }
  for (int k = 0; k < n; k++) {
    double *pivot = matrix[n - 1];
    matrix[n - 1] = matrix[k];
    matrix[k] = pivot;
    for (int i = k + 1; i < n; i++)
      for (int j = n - 1; j >= k; j--)
        matrix[i][j] -= 0.1 * matrix[i][k] * pivot[j];
    y += pivot[k] * pivot[n - 1];
  }
  for (int i = 0; i < n; i++)
    free(matrix[i]);
  free((void *)matrix);
  return y;
}

static double shifted(const double *x, int n) {
  double window[2 * INPUTS];
  for (int i = 0; i < 2 * n; i++)
    window[i] = x[i % n] * (1 + 0.1 * i);
  for (int i = 1; i < n; i++) {
    memmove(window + 1, window, (n + i) * sizeof *window);
    window[0] = window[3] * window[i];
    memmove(window + 1, window + 3, i * sizeof *window);
    memmove(window + 2, window + 1, 3 * sizeof *window);
  }
  return window[0] * window[4] + window[12];
}

static double growing(const double *x, int n) {
  double *items = calloc(1, sizeof *items), y = 0;
  for (int count = 1; count < 40; count++) {
    double *more = realloc(items, (count + 1) * sizeof *items);
    if (!more)
      abort();
    items = more;
    items[count] = sin(items[count / 2] + x[count % n]);
    y += items[count] * items[count - 1];
  }
  free(items);
  return y;
}

static double cleared(const double *x, int n) {
  double u[INPUTS], y = 0;
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < n; i++)
      u[i] = x[i] * x[round];
    memset(u + round, 0, 2 * sizeof *u);
    for (size_t i = 0; i < (round + 1) * sizeof *u; i++)
      ((char *)(u + 5))[i] = 0;
    for (int i = 0; i < n; i++)
      y += (u[i] + 1) * (i + 1) * x[i];
  }
  return y;
}

static const double table[INPUTS] = {3, 1, 4, 1, 5, 9, 2, 6};

static double sometimes_constant(const double *x, int n) {
  double u[INPUTS], y = 0;
  for (int round = 0; round < 3; round++) {
    const double *from = round == 1 ? table : x;
    memcpy(u, from, n * sizeof *u);
    for (int i = 0; i < n; i++)
      y += sin(from[i] * x[i]) * u[n - 1 - i];
  }
  return y;
}

NOINLINE static double large_frame(const double *x, int n) {
  enum { SIZE = 700000 };
  double u[SIZE], y = 0;
  for (int i = 0; i < SIZE; i += 1000)
    u[i] = x[i / 1000 % n] * i / SIZE;
  for (int i = 1000; i < SIZE; i += 1000)
    y += u[i] * u[i - 1000];
  return y;
}

static double aligned(const double *x, int n) {
  double *a = aligned_alloc(64, 64), y = 0;
  void *b;
  char *raw = malloc(n * sizeof *x + 32);
  double *c = (double *)(((size_t)raw + 31) & ~(size_t)31);
  if (posix_memalign(&b, 32, 64) || (size_t)a % 64)
    abort();
  for (int i = 0; i < n; i++)
    c[i] = (((double *)b)[i] = (a[i] = x[i]) * x[0]) * x[1];
  for (int i = 0; i < n; i++)
    y += a[n - 1 - i] * ((double *)b)[i] * c[i / 2];
  free(a);
  free(b);
  free(raw);
  return y;
}

static double single(const double *x, int n) {
  float u[INPUTS], v[INPUTS], y = 0;
  for (int i = 0; i < n; i++)
    u[i] = (float)x[i];
  for (int round = 1; round < 4; round++) {
    memcpy(v, u, n * sizeof *u);
    for (int i = 0; i < n; i++)
      y += u[i] = sinf(v[i] * v[(i + round) % n]);
  }
  return y;
}

/* A copy of no bytes has no type to find. */
static void copy_nothing(double *out, const double *in, int n) {
  memmove(out, in, 0);
  for (int i = 0; i < n; i++)
    out[i] += 3 * in[i];
}

int main(void) {
  double in = 2, out = 0, by_in = 0, by_out = 1;
  __enzyme_autodiff((void *)copy_nothing, &out, &by_out, &in, &by_in, 1);
  EXPECT(by_in, 3);
  VERIFY(in_place);
  VERIFY(aliased);
  VERIFY(ping_pong);
  VERIFY(temporaries);
  VERIFY(rows);
  VERIFY(shifted);
  VERIFY(growing);
  VERIFY(cleared);
  VERIFY(sometimes_constant);
  VERIFY(large_frame);
  VERIFY(aligned);
  VERIFY_SINGLE(single);
  return failures;
}
