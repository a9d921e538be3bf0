/* Conjugate gradients for conduction along a rod whose cells have near and far neighbours. With an
 * argument, the derivative stores no matrix. */
#include "compare.h"

static void conduct(int n, const double *conductivity, const double *u, double *loss) {
  for (int i = 0; i < n; i++) {
    double sum = 0.01 * u[i];
    for (int reach = 1; reach <= 64; reach *= 8) {
      if (i >= reach)
        sum += (conductivity[i] + conductivity[i - reach]) * (u[i] - u[i - reach]);
      if (i + reach < n)
        sum += (conductivity[i] + conductivity[i + reach]) * (u[i] - u[i + reach]);
    }
    loss[i] = sum;
  }
}

static double source(int i) { return sin(0.01 * i) + (i % 7 == 0); }

static void imbalance(int n, const double *conductivity, const double *u, double *r) {
  conduct(n, conductivity, u, r);
  for (int i = 0; i < n; i++)
    r[i] -= source(i);
}

static double dot(int n, const double *a, const double *b) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

static void solve(int n, const double *conductivity, double *u) {
  double *r = malloc(n * sizeof *r), *p = malloc(n * sizeof *p), *q = malloc(n * sizeof *q);
  for (int i = 0; i < n; i++)
    r[i] = p[i] = source(i);
  for (double size = dot(n, r, r), goal = 1e-24 * size; size > goal;) {
    conduct(n, conductivity, p, q);
    double step = size / dot(n, p, q), old = size;
    for (int i = 0; i < n; i++) {
      u[i] += step * p[i];
      r[i] -= step * q[i];
    }
    size = dot(n, r, r);
    for (int i = 0; i < n; i++)
      p[i] = r[i] + (size / old * p[i]);
  }
  free(r), free(p), free(q);
}

#define HEAT(name, flags)                                                                          \
  static double name(const double *x, int n) {                                                     \
    double *u = calloc(n, sizeof *u), *r = malloc(n * sizeof *r);                                  \
    ad_implicit_with(solve(n, x, u), imbalance(n, x, ad_input(u, n), ad_output(r, n)), flags);     \
    double sum = dot(n, u, u);                                                                     \
    free(u), free(r);                                                                              \
    return sum;                                                                                    \
  }                                                                                                \
  GRADIENT(name)
HEAT(assembled, 0)
HEAT(matrix_free, AD_SYMMETRIC | AD_MATRIX_FREE)

int main(int count, char **arguments) {
  return compare(count > 1
                     ? (Case){"conjugate-gradient 4000, matrix-free", matrix_free,
                              matrix_free_gradient, 4000, 3.5}
                     : (Case){"conjugate-gradient 4000", assembled, assembled_gradient, 4000, 3.5});
}
