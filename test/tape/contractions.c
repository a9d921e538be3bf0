// Matrix products and convolutions in plain loops, which the runtime tiles. The result must be the
// plain call's to the last bit.
// RUN: ad-cc -O2 -march=native --ad-report %s -lm -o %t 2>&1 | FileCheck %s && %t
// RUN: ad-cc -O1 -DFEW --ad-disable=ad-commute %s -lm -o %t && %t
#include <adlir.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#define FOR(i, first, end) for (long i = (first); i < (end); i++)
enum { INPUTS = 3 * 41 * 41 };
static double sums[INPUTS];

static double loss(const double *c, long count) {
  double total = 0;
  FOR(i, 0, count) { total += (c[i] + (double)(i % 5)) / sqrt(100 + c[i] * c[i]) * c[i]; }
  return total;
}

/* The sums stay in a register, and a nonlinear function follows. */
static double dots(const double *x, long m, long n) {
  double *c = malloc(sizeof(double) * m * n);
  // CHECK-DAG: contractions.c:[[@LINE+1]]:{{.*}} tiled as a matrix product
  FOR(i, 0, m) {
    FOR(j, 0, n) {
      double sum = x[INPUTS - 1 - j];
      FOR(k, 0, m) { sum += x[i * m + k] * x[m * m + j * m + k]; }
      c[i * n + j] = sum / (1 + sum * sum / 200);
    }
  }
  double total = loss(c, m * n);
  free(c);
  return total;
}

/* A signal that is overwritten later, and outputs that fill no whole row. */
static double filters(const double *x, long m, long n) {
  double *signal = malloc(sizeof(double) * (m * n + m)), *c = malloc(sizeof(double) * m * n);
  FOR(i, 0, m * n + m) { signal[i] = x[m + i]; }
  // CHECK-DAG: contractions.c:[[@LINE+1]]:{{.*}} tiled as a convolution
  FOR(j, 0, m * n) {
    double sum = 0;
    FOR(k, 0, m) { sum += x[k] * signal[j + k]; }
    c[j] = sum;
  }
  FOR(i, 0, m * n) { signal[i] = c[i] - 1; }
  double total = loss(signal, m * n);
  free(signal), free(c);
  return total;
}

#ifdef FEW
/* Its factors are overwritten. */
static double squares(const double *x, long m, long n) {
  double *a = malloc(sizeof(double) * m * m), *c = calloc(m * m, sizeof(double));
  FOR(i, 0, m * m) { a[i] = x[i] / 4; }
  FOR(i, 0, m) {
    FOR(k, 0, m) {
      FOR(j, 0, m) { c[i * m + j] += a[i * m + k] * a[k * m + j]; }
    }
  }
  FOR(i, 0, m * m) { a[i] = c[i] - x[n]; }
  double total = loss(a, m * m);
  free(a), free(c);
  return total;
}
#else
NOINLINE static void multiply(long m, long n, const double *a, const double *b, double *c) {
  // CHECK-DAG: contractions.c:[[@LINE+1]]:{{.*}} tiled as a matrix product
  FOR(i, 0, m) {
    FOR(j, 0, n) { c[i * n + j] = 0; }
    FOR(k, 0, m) {
      FOR(j, 0, n) { c[i * n + j] += a[i * m + k] / 16 * b[k * n + j]; }
    }
  }
}

/* Slices of one block. The last product overwrites its own second factor, a row at a time. */
static double powers(const double *x, long m, long n) {
  double *block = calloc(2 * m * n, sizeof(double));
  FOR(i, 0, m * n) { block[i] = x[m * m + i]; }
  FOR(step, 0, 4) {
    multiply(m, n, x, block + step % 2 * m * n, block + (step < 3 ? 1 - step % 2 : 1) * m * n);
  }
  double total = loss(block, 2 * m * n);
  free(block);
  return total;
}

/* By columns, with the terms outermost, into memory that was there before. */
static double outer_products(const double *x, long m, long n) {
  FOR(i, 0, m * n) { sums[i] = x[i]; }
  // CHECK-DAG: contractions.c:[[@LINE+1]]:{{.*}} tiled as a matrix product
  FOR(k, 0, n) {
    FOR(j, 0, n) {
      FOR(i, 0, m) { sums[i + j * m] += x[i + k * m] * x[m * m + k + j * n]; }
    }
  }
  return loss(sums, m * n);
}

/* No sum is stored. */
static double singles(const double *x, long m, long n) {
  float *y = malloc(sizeof(float) * INPUTS);
  FOR(i, 0, INPUTS) { y[i] = (float)x[i] - 0.5F; }
  double total = 0;
  // CHECK-DAG: contractions.c:[[@LINE+1]]:{{.*}} tiled as a matrix product
  FOR(i, 0, m) {
    FOR(j, 0, n) {
      float sum = 0;
      FOR(k, 0, m) { sum += y[i * m + k] * y[m * m + k * n + j]; }
      total += (double)sum * sum;
    }
  }
  free(y);
  return total;
}

/* The first factor has entries that coincide. The last nest also reads what it overwrites. */
static double triangles(const double *x, long m, long n) {
  double *c = calloc(m * n + m * m, sizeof(double)), *d = c + m * n;
  // CHECK-DAG: contractions.c:[[@LINE+1]]:{{.*}} tiled as a triangular matrix product
  FOR(i, 0, m) {
    FOR(k, 0, i + 1) {
      FOR(j, 0, n) { c[i * n + j] += x[i + k] * x[m * m + k * n + j]; }
    }
  }
  // CHECK-DAG: contractions.c:[[@LINE+1]]:{{.*}} tiled as a triangular matrix product
  FOR(i, 0, m) {
    FOR(j, i, m) {
      double sum = 0;
      FOR(k, 0, n) { sum += c[i * n + k] * x[j * n + k]; }
      d[i * m + j] = sum / 50;
    }
  }
  // CHECK-DAG: contractions.c:[[@LINE+1]]:{{.*}} tiled as a triangular matrix product
  FOR(i, 0, m) {
    FOR(j, 0, n) {
      double sum = 0;
      FOR(k, i, m) { sum += d[i * m + k] * x[k * n + j]; }
      c[i * n + j] = sum / 20 - c[i * n + j] / 2;
    }
  }
  double total = loss(c, m * n + m * m);
  free(c);
  return total;
}

/* The first row of the second factor is infinite, and the sums that it reaches go unused. */
static double infinite(const double *x, long m, long n) {
  double *b = malloc(sizeof(double) * m * n), *c = malloc(sizeof(double) * m * n);
  FOR(i, 0, m * n) { b[i] = i < m ? INFINITY : x[m * m + i]; }
  // CHECK-DAG: contractions.c:[[@LINE+1]]:{{.*}} tiled as a matrix product
  FOR(i, 0, m) {
    FOR(j, 0, n) {
      double sum = 0;
      FOR(k, 0, m) { sum += x[i * m + k] * b[j * m + k]; }
      c[j * m + i] = sum;
    }
  }
  double total = loss(c + m, m * n - m);
  free(b), free(c);
  return total;
}
#endif

extern int enzyme_width, enzyme_dup;
typedef struct {
  double first, second;
} Pair;
Pair __enzyme_fwddiff(void *, ...);
void __enzyme_autodiff(void *, ...);

static double x[INPUTS], gradient[INPUTS], direction[INPUTS], tangent;

/* Two directions at once, against what `judge` has checked. */
static int judge_wide(const char *name, Pair tangents, double (*rows)[INPUTS]) {
  double size = 0, error = fabs(tangents.first - tangent);
  FOR(i, 0, INPUTS) {
    size += gradient[i] * gradient[i];
    error += fabs(rows[0][i] - gradient[i]) + fabs(rows[1][i] - gradient[i]);
  }
  if (error < 1e-9 * sqrt(size) && fabs(tangents.second - size) < 1e-9 * size)
    return 0;
  printf("%s, wide: error %g; %g, not %g\n", name, error, tangents.second, size);
  return 1;
}

static double product[INPUTS], moved[INPUTS], slopes[2][INPUTS];

static int judge_second(const char *name, const double *given, double step, double tolerance) {
  double size = 0, error = 0;
  FOR(i, 0, INPUTS) {
    size += fabs(slopes[1][i] - slopes[0][i]) / (2 * step);
    error += fabs((slopes[1][i] - slopes[0][i]) / (2 * step) - given[i]);
  }
  if (error < tolerance * size)
    return 0;
  printf("%s, second order: error %g of %g\n", name, error, size);
  return 1;
}

#define JUDGE_SECOND(f, step, tolerance)                                                           \
  FOR(side, 0, 2) {                                                                                \
    FOR(i, 0, INPUTS) { moved[i] = x[i] + (side ? (step) : -(step)) * direction[i]; }              \
    ad_gradient(f(ad_input(moved, INPUTS), m, n), slopes[side]);                                   \
  }                                                                                                \
  ad_hvp(f(ad_input(x, INPUTS), m, n), direction, product);                                        \
  faults += judge_second(#f, product, step, tolerance)

#define JUDGE_WIDE(f)                                                                              \
  do {                                                                                             \
    double rows[2][INPUTS] = {{0}};                                                                \
    __enzyme_autodiff((void *)(f), enzyme_width, 2, enzyme_dup, x, rows[0], rows[1], m, n);        \
    faults += judge_wide(                                                                          \
        #f,                                                                                        \
        __enzyme_fwddiff((void *)(f), enzyme_width, 2, enzyme_dup, x, direction, gradient, m, n),  \
        rows);                                                                                     \
  } while (0)

static int judge(const char *name, double (*f)(const double *, long, long), long m, long n,
                 double value, double step, double tolerance) {
  double size = 0, error = 0, along = 0;
  FOR(i, 0, INPUTS) { along += gradient[i] * direction[i]; }
  FOR(i, 0, INPUTS) {
    if (i % 23 && i < INPUTS - 1)
      continue;
    double centre = x[i];
    x[i] = centre + step;
    double above = f(x, m, n);
    x[i] = centre - step;
    double slope = (above - f(x, m, n)) / (2 * step);
    x[i] = centre;
    size = fmax(size, fabs(slope));
    error = isnan(gradient[i]) ? INFINITY : fmax(error, fabs(slope - gradient[i]));
  }
  error = isnan(tangent) ? INFINITY : fmax(error, fabs(tangent - along));
  if (error < tolerance * size && value == f(x, m, n))
    return 0;
  printf("%s %ld by %ld: error %g of %g; value %a, not %a\n", name, m, n, error, size, value,
         f(x, m, n));
  return 1;
}

#define JUDGE(f, step, tolerance)                                                                  \
  ad_jvp(f(ad_input(x, INPUTS), m, n), direction, &tangent);                                       \
  faults += judge(#f, f, m, n, ad_gradient(f(ad_input(x, INPUTS), m, n), gradient), step, tolerance)

int main(void) {
  static const long sizes[][2] = {{41, 37}, {24, 9}, {5, 3}};
  int faults = 0;
  FOR(i, 0, INPUTS) { x[i] = fmod(0.137 + 0.618034 * (double)i + 0.3 * sin((double)i), 1); }
  FOR(i, 0, INPUTS) { direction[i] = cos((double)i); }
  FOR(i, 0, 3) {
    long m = sizes[i][0], n = sizes[i][1];
    JUDGE(dots, 1e-5, 1e-6);
    JUDGE_WIDE(dots);
    JUDGE_SECOND(dots, 1e-5, 1e-6);
    JUDGE(filters, 1e-5, 1e-6);
#ifdef FEW
    JUDGE_SECOND(squares, 1e-5, 1e-6);
#else
    JUDGE(powers, 1e-5, 1e-6);
    JUDGE_WIDE(powers);
    JUDGE(outer_products, 1e-5, 1e-6);
    JUDGE(singles, 1e-2, 2e-3);
    JUDGE_SECOND(singles, 1e-2, 2e-3);
    JUDGE(triangles, 1e-5, 1e-6);
    JUDGE(infinite, 1e-5, 1e-6);
#endif
  }
  return faults;
}
