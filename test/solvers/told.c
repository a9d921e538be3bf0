// What has no derivative is told at its line.
// RUN: ad-cc -O1 %s -lopenblas -lm -o %t
// RUN: %t 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: not --crash %t singular 2>&1 | FileCheck %s --check-prefix=SINGULAR
// RUN: not --crash %t floating 2>&1 | FileCheck %s --check-prefix=SINGULAR
// RUN: not --crash %t counts 2>&1 | FileCheck %s --check-prefix=COUNTS
// RUN: not --crash %t asymmetric 2>&1 | FileCheck %s --check-prefix=ASYMMETRIC
// RUN: not --crash %t lazy 2>&1 | FileCheck %s --check-prefix=LAZY
// RUN: not --crash %t peeks 2>&1 | FileCheck %s --check-prefix=PEEKS
#include <adlir.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST = 60 };

/* Springs in a row. Without the anchor, they may all move together. */
static void springs(const double *x, int n, double anchor, const double *u, double *r) {
  for (int i = 0; i < n; i++)
    r[i] = (i ? 0.3 * (u[i] - u[i - 1]) : anchor * (u[i] - *x)) +
           (i + 1 < n ? 0.7 * (u[i] - u[i + 1]) : 0);
}

static void settle(double at, int n, double *u) {
  for (int i = 0; i < n; i++)
    u[i] = at;
}

static double chain(const double *x, int n, int m, double anchor, double error) {
  double u[MOST], r[MOST];
  // CHECK: told.c:[[@LINE+3]]:{{.*}} warning: the residual is not near zero{{.*}} [ad-implicit]
  // SINGULAR: told.c:[[@LINE+2]]:{{.*}} error: the Jacobian {{.*}} is singular{{.*}} [ad-implicit]
  // COUNTS: told.c:[[@LINE+1]]:{{.*}} error: this residual has 4 equations for 3 unknowns
  ad_implicit(settle(*x + error, n, u), springs(x, n, anchor, ad_input(u, n), ad_output(r, m)));
  return u[1];
}

static void peeking(const double *x, const double *own, const double *u, double *r) {
  *r = *u + *own - *x;
}

static double halved(const double *x) {
  double u, r;
  // PEEKS: told.c:[[@LINE+1]]:{{.*}} error: this residual reads its unknowns by another way
  ad_implicit(u = *x / 2, peeking(x, &u, ad_input(&u, 1), ad_output(&r, 1)));
  return u;
}

static void idle(const AdSystem *system, const double *b, double *x, void *data) {}

static double promised(const double *x, int lazy) {
  double u[3], r[3];
  if (lazy)
    // LAZY: told.c:[[@LINE+1]]:{{.*}} error: the solver given here has not solved the transposed
    ad_implicit_by(settle(*x, 3, u), springs(x, 3, 1, ad_input(u, 3), ad_output(r, 3)), 0, idle, 0);
  else
    // ASYMMETRIC: told.c:[[@LINE+1]]:{{.*}} error: the Jacobian of this residual is not symmetric
    ad_implicit_with(settle(*x, 3, u), springs(x, 3, 1, ad_input(u, 3), ad_output(r, 3)), 1);
  return u[1];
}

void ssyev_(const char *, const char *, const int *, float *, const int *, float *, float *,
            const int *, int *, size_t, size_t);

enum { SQUARES, LAST_VECTOR, LEAST, ROOT };

/* Two eigenvalues are 1, and the third is 4. */
static double spectral(const double *x, int result) {
  float a[3][3] = {{2, 0, 0}, {1, 2, 0}, {1 + *x, 1, 2}}, w[3], work[64];
  int info;
  // CHECK: squares 4.000, last vector 0.037
  // CHECK: told.c:[[@LINE+1]]:{{.*}} warning: two eigenvalues are equal{{.*}} [ad-tie]
  ssyev_("V", "U", &(int){3}, *a, &(int){3}, w, work, &(int){64}, &info, 1, 1);
  double squares = 0, root = 0;
  for (int k = 0; k < 3; k++) {
    squares += w[k] * w[k];
    root += sqrtf(w[k]) * a[k][0] * a[k][1];
  }
  return result == SQUARES       ? squares
         : result == LAST_VECTOR ? a[2][0] * a[2][0] * 0.5
         : result == LEAST       ? w[0]
                                 : root;
}

int main(int count, char **arguments) {
  double x = 2, slopes[4];
  if (count > 1) {
    char which = *arguments[1];
    if (which == 'p')
      return ad_gradient(halved(ad_input(&x, 1)), slopes);
    if (which == 'a' || which == 'l')
      return ad_gradient(promised(ad_input(&x, 1), which == 'l'), slopes);
    int n = which == 'f' ? MOST : 3;
    return ad_gradient(chain(ad_input(&x, 1), n, n + (which == 'c'), which == 'c', 0), slopes);
  }
  setvbuf(stdout, NULL, _IONBF, 0);
  int ties[6];
  for (int wrong = 0; wrong < 2; wrong++) {
    ad_gradient(chain(ad_input(&x, 1), 3, 3, 1, wrong ? 0.01 : 1e-9), slopes);
    ties[wrong] = ad_take_ties(NULL, 0);
  }
  x = 0;
  for (int result = SQUARES; result <= ROOT; result++) {
    ad_gradient(spectral(ad_input(&x, 1), result), slopes + result);
    ties[2 + result] = ad_take_ties(NULL, 0);
    if (result == LAST_VECTOR)
      printf("squares %.3f, last vector %.3f\n", slopes[0], slopes[1]);
  }
  // CHECK: ties 01 0011
  printf("ties %d%d %d%d%d%d\n", ties[0], ties[1], ties[2], ties[3], ties[4], ties[5]);
}
