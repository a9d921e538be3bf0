/* Four kernels `f(x, p, y, n)`, each with a hand-written gradient by x and p. */
#include <adlir.h>
#include <math.h>

enum { TILE = 16, DIRECTIONS = 9, TABLE = 1024 };

static void add_by_warp(float *sum, float term) {
  for (int by = 16; by; by /= 2)
    term += ad_shuffle_down(term, by);
  if (!ad_lane_id())
    ad_atomic_add(sum, term);
}

/* One D2Q9 lattice-Boltzmann step on an n by n torus, which relaxes at the rate *p. */

static int step_x(int q) { return q % 3 - 1; }
static int step_y(int q) { return q / 3 - 1; }
static float weight(int q) {
  return (step_x(q) ? 1.F / 6 : 2.F / 3) * (step_y(q) ? 1.F / 6 : 2.F / 3);
}

static int upstream(int q, int n) {
  int cell = ad_global_id(0);
  return q * n * n + (cell / n - step_y(q) + n) % n * n + (cell % n - step_x(q) + n) % n;
}

typedef struct {
  float f[DIRECTIONS], density, u, v;
} Cell;

static inline Cell stream(const float *x, int n) {
  Cell c = {{0}};
#pragma unroll
  for (int q = 0; q < DIRECTIONS; q++) {
    c.f[q] = x[upstream(q, n)];
    c.density += c.f[q];
    c.u += (float)step_x(q) * c.f[q];
    c.v += (float)step_y(q) * c.f[q];
  }
  c.u /= c.density;
  c.v /= c.density;
  return c;
}

static float along(const Cell *c, int q) {
  return (float)step_x(q) * c->u + (float)step_y(q) * c->v;
}

static float share(const Cell *c, int q) {
  float speed = along(c, q);
  return weight(q) * (1 + 3 * speed + 4.5F * speed * speed - 1.5F * (c->u * c->u + c->v * c->v));
}

static void lattice(const float *restrict x, const float *restrict p, float *restrict y, int n) {
  Cell c = stream(x, n);
  float rate = *p;
#pragma unroll
  for (int q = 0; q < DIRECTIONS; q++)
    y[q * n * n + ad_global_id(0)] = c.f[q] + rate * (c.density * share(&c, q) - c.f[q]);
}

static void lattice_by_hand(const float *x, float *dx, const float *p, float *dp, const float *dy,
                            int n) {
  Cell c = stream(x, n), d = {{0}};
  float rate = *p, d_rate = 0;
#pragma unroll
  for (int q = 0; q < DIRECTIONS; q++) {
    float seed = d.f[q] = dy[q * n * n + ad_global_id(0)], pull = 3 + 9 * along(&c, q);
    d_rate += seed * (c.density * share(&c, q) - c.f[q]);
    d.density += rate * seed * share(&c, q);
    d.u += rate * seed * weight(q) * (pull * (float)step_x(q) - 3 * c.u);
    d.v += rate * seed * weight(q) * (pull * (float)step_y(q) - 3 * c.v);
  }
  d.density -= d.u * c.u + d.v * c.v;
#pragma unroll
  for (int q = 0; q < DIRECTIONS; q++)
    dx[upstream(q, n)] += (1 - rate) * d.f[q] + d.density + along(&d, q);
  add_by_warp(dp, d_rate);
}

/* The product of two n by n matrices, in tiles. */

/* This thread's entry of the product of a and b, each of which has two strides. */
static inline float tiled(const float *a, int a_row, int a_step, const float *b, int b_step,
                          int b_column, int n) {
  AD_IN_SHARED float left[TILE][TILE], right[TILE][TILE];
  int i = ad_thread_id(1), j = ad_thread_id(0);
  float sum = 0;
  for (int first = 0; first < n; first += TILE) {
    left[i][j] = a[ad_global_id(1) * a_row + (first + j) * a_step];
    right[i][j] = b[(first + i) * b_step + ad_global_id(0) * b_column];
    ad_barrier();
    for (int k = 0; k < TILE; k++)
      sum += left[i][k] * right[k][j];
    ad_barrier();
  }
  return sum;
}

static void product(const float *restrict x, const float *restrict p, float *restrict y, int n) {
  y[ad_global_id(1) * n + ad_global_id(0)] = tiled(x, n, 1, p, n, 1, n);
}

static void product_by_hand(const float *x, float *dx, const float *p, float *dp, const float *dy,
                            int n) {
  int at = ad_global_id(1) * n + ad_global_id(0);
  dx[at] += tiled(dy, n, 1, p, 1, n, n);
  dp[at] += tiled(x, 1, n, dy, n, 1, n);
}

/* The pull of n bodies on each other, softened by *p. */

typedef struct {
  float x, y, z;
} Vector;

static Vector between(const float *all, int from, int to) {
  const Vector *v = (const Vector *)all;
  return (Vector){v[to].x - v[from].x, v[to].y - v[from].y, v[to].z - v[from].z};
}

static float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static Vector plus(Vector sum, float scale, Vector term) {
  return (Vector){sum.x + scale * term.x, sum.y + scale * term.y, sum.z + scale * term.z};
}

static void bodies(const float *restrict x, const float *restrict p, float *restrict y, int n) {
  Vector sum = {0};
  for (int j = 0; j < n; j++) {
    Vector d = between(x, ad_global_id(0), j);
    float inverse = 1 / sqrtf(dot(d, d) + *p);
    sum = plus(sum, inverse * inverse * inverse, d);
  }
  ((Vector *)y)[ad_global_id(0)] = sum;
}

static void bodies_by_hand(const float *x, float *dx, const float *p, float *dp, const float *dy,
                           int n) {
  int i = ad_global_id(0);
  Vector sum = ((Vector *)dx)[i], own = ((const Vector *)dy)[i];
  float d_soft = 0;
  for (int j = 0; j < n; j++) {
    Vector d = between(x, i, j), seeds = between(dy, i, j);
    float inverse = 1 / sqrtf(dot(d, d) + *p), cube = inverse * inverse * inverse;
    float fifth = cube * inverse * inverse;
    sum = plus(plus(sum, cube, seeds), -3 * fifth * dot(d, seeds), d);
    d_soft -= 1.5F * fifth * dot(d, own);
  }
  ((Vector *)dx)[i] = sum;
  add_by_warp(dp, d_soft);
}

/* Interpolates in the table p at each x. */

static void lookup(const float *restrict x, const float *restrict p, float *restrict y, int n) {
  float place = x[ad_global_id(0)] * (TABLE - 1);
  int at = (int)place;
  if (ad_global_id(0) < n)
    y[ad_global_id(0)] = p[at] + (place - (float)at) * (p[at + 1] - p[at]);
}

static void lookup_by_hand(const float *x, float *dx, const float *p, float *dp, const float *dy,
                           int n) {
  float place = x[ad_global_id(0)] * (TABLE - 1), seed = dy[ad_global_id(0)];
  int at = (int)place;
  if (ad_global_id(0) >= n)
    return;
  dx[ad_global_id(0)] += seed * (TABLE - 1) * (p[at + 1] - p[at]);
  ad_atomic_add(dp + at, seed * (1 - (place - (float)at)));
  ad_atomic_add(dp + at + 1, seed * (place - (float)at));
}
