// RUN: not ad-cc -fopenmp -I%inputs %s -lm -o %t 2>&1 | FileCheck %s
// RUN: not ad-cc -O2 -fopenmp -I%inputs %s -lm -o %t 2>&1 | FileCheck %s
// RUN: not ad-cc -fopenmp -I%inputs %s -DSECOND -lm -o %t 2>&1 | FileCheck %s --check-prefix=SECOND
// RUN: ad-cc -fopenmp -I%inputs %s -DORPHAN -lm -o %t 2>&1 | FileCheck %s --check-prefix=WARNS
// RUN: not --crash %t 2>&1 | FileCheck %s --check-prefix=ORPHAN
#include "enzyme.h"

#include <adlir.h>

#define GRADIENT(f) __enzyme_autodiff((void *)(f), enzyme_dup, x, dx)

static double own;
#pragma omp threadprivate(own)

double thread_private(const double *x) {
  double sum = 0;
#pragma omp parallel reduction(+ : sum)
  {
    // CHECK-DAG: refused.c:[[@LINE+1]]:{{.*}} 'own', which is threadprivate [ad-unsupported]
    own = x[0];
    sum += own * own;
  }
  return sum;
}

double cancelled(const double *x) {
  double sum = 0;
#pragma omp parallel
  {
#pragma omp atomic
    sum += x[0];
    // CHECK-DAG: refused.c:[[@LINE+1]]:{{.*}} cannot differentiate through OpenMP's 'cancel'
#pragma omp cancel parallel
  }
  return sum;
}

double league(const double *x) {
  double sum = 0;
  // CHECK-DAG: refused.c:[[@LINE+1]]:{{.*}} cannot differentiate through OpenMP's 'teams'
#pragma omp teams reduction(+ : sum)
  sum += x[0];
  return sum;
}

double product(const double *x) {
  double all = 1;
#pragma omp parallel for reduction(* : all)
  for (int i = 0; i < 2; i++)
    all *= x[i];
  return all;
}

double slope(const double *x) {
  double dx[2] = {0};
  GRADIENT(product);
  return dx[0];
}

double orphan(const double *x) {
  double y = x[0] * x[1];
  // ORPHAN: refused.c:[[@LINE+1]]:{{.*}} this barrier waits for threads outside the derivative
#pragma omp barrier
  return y;
}

double steps(const double *x) {
  double y = x[0];
  // WARNS: refused.c:[[@LINE+3]]:{{.*}} ad_checkpoint has no effect: it is inside a parallel region
#pragma omp parallel
  for (int step = 0; step < 100; step++) {
    ad_checkpoint(0);
#pragma omp single
    y *= x[1];
  }
  return y;
}

int main(void) {
  double x[] = {1, 2}, dx[2] = {0};
#if defined SECOND
  // SECOND: refused.c:[[@LINE+1]]:{{.*}} has no gradient itself [ad-unsupported]
  GRADIENT(slope);
#elif defined ORPHAN
  GRADIENT(steps);
#pragma omp parallel num_threads(2) firstprivate(dx)
  GRADIENT(orphan);
#else
  GRADIENT(thread_private);
  GRADIENT(cancelled);
  GRADIENT(league);
#endif
}
