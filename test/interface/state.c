// A matrix that takes several runs of a function with state is an error at the request.
// RUN: %verify
// RUN: for case in 0 1 2 3 4 5 6 7; do not --crash %t $case 2>&1 || exit 1; done | FileCheck %s
#include "verify.h"

#include <adlir.h>

enum { N = 33 };
typedef enum { COUNTS, DRAWS, STEPS, DROPS } State;
static int calls;

static double gain(State state, size_t i) {
  return state == DRAWS   ? 1 + drand48()
         : state == STEPS ? calls
         : state == DROPS ? (double)((calls + i) % 2)
                          : 2 + (double)i;
}

static void scaled(const double *x, double *y, size_t n, size_t m, State state) {
  calls++;
  for (size_t i = 0; i < m; i++)
    y[i] = 0;
  for (size_t i = 0; i < n; i++)
    if (gain(state, i) > 0)
      y[i % m] += gain(state, i) * x[i];
}

static double squares(const double *x, State state) {
  calls++;
  double sum = 0;
  for (size_t i = 0; i < N; i++)
    sum += gain(state, i) * x[i] * x[i];
  return sum;
}

static double x[N], y[N], matrix[N * N];

static void jacobian(size_t n, size_t m, State state) {
  // CHECK-COUNT-4: state.c:[[@LINE+1]]:{{[0-9]+}}: error: {{.*}} [ad-not-repeatable]
  ad_jacobian(scaled(ad_input(x, n), ad_output(y, m), n, m, state), matrix);
}

/* At zero, the outputs of all runs are the same. */
static void refuse(int which) {
  AdSparse sparse = {0};
  x[0] = which == 0;
  if (which < 4)
    jacobian(N, which == 2 ? 9 : N, which == 3 ? STEPS : DRAWS);
  else if (which == 4)
    // CHECK: state.c:[[@LINE+1]]:{{[0-9]+}}: error: {{.*}} [ad-not-repeatable]
    ad_hessian(squares(ad_input(x, N), DRAWS), matrix);
  x[0] = which != 6;
  if (which < 7)
    // CHECK-COUNT-2: state.c:[[@LINE+1]]:{{[0-9]+}}: error: {{.*}} [ad-not-repeatable]
    ad_sparse_jacobian(scaled(ad_input(x, N), ad_output(y, N), N, N, which == 6 ? DROPS : DRAWS),
                       &sparse);
  else
    // CHECK: state.c:[[@LINE+1]]:{{[0-9]+}}: error: {{.*}} [ad-not-repeatable]
    ad_sparse_hessian(squares(ad_input(x, N), STEPS), &sparse);
}

int main(int count, char **arguments) {
  if (count > 1) {
    refuse(*arguments[1] - '0');
    return 0;
  }
  /* Every way for the columns or rows to lie between the two probes. */
  for (size_t n = 1; n <= N; n++)
    for (size_t m = 1; m <= n; m++) {
      memset(matrix, -1, sizeof matrix);
      jacobian(n, m, COUNTS);
      for (size_t at = 0; at < n * m; at++)
        EXPECT(matrix[at], at % n % m == at / n ? 2 + at % n : 0);
    }
  /* One run is enough for these. */
  x[0] = x[1] = 1;
  jacobian(2, 2, DRAWS);
  EXPECT(matrix[0], y[0]);
  EXPECT(matrix[3], y[1]);
  return failures + !(y[0] >= 1);
}
