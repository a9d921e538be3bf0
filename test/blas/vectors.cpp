// Conjugate gradients and a checkpointed iteration on std::vector, which is freed as it goes.
// RUN: ad-c++ -O2 -Werror -I%inputs %s -lopenblas -o %t 2>&1 | count 0
// RUN: %t
#include "verify.h"

#include <adlir.h>
#include <cblas.h>
#include <vector>

using Vector = std::vector<double>;

static double dot(const Vector &a, const Vector &b) {
  return cblas_ddot(int(a.size()), a.data(), 1, b.data(), 1);
}

static Vector times(const Vector &a, const Vector &x) {
  int n = int(x.size());
  Vector y(n);
  cblas_dsymv(CblasRowMajor, CblasUpper, n, 1, a.data(), n, x.data(), 1, 0, y.data(), 1);
  return y;
}

static double solve(const double *x, int n) {
  Vector a(9), r(x, x + 3), p = r, u(3);
  cblas_dsyrk(CblasRowMajor, CblasUpper, CblasNoTrans, 3, n - 6, 1, x + 2, 2, 0, a.data(), 3);
  const double one = 1;
  cblas_daxpy(3, 1, &one, 0, a.data(), 4);
  for (int step = 0; step < 2; step++) {
    Vector q = times(a, p);
    double old = dot(r, r), length = old / dot(p, q);
    cblas_daxpy(3, length, p.data(), 1, u.data(), 1);
    cblas_daxpy(3, -length, q.data(), 1, r.data(), 1);
    cblas_dscal(3, dot(r, r) / old, p.data(), 1);
    cblas_daxpy(3, 1, r.data(), 1, p.data(), 1);
  }
  for (int step = 0; step < 2 * n; step++) {
    ad_checkpoint(0);
    cblas_daxpy(3, -0.01, times(a, u).data(), 1, u.data(), 1);
  }
  return dot(u, u);
}

int main() {
  VERIFY(solve);
  return failures;
}
