// Code that the analyses cannot see must not read a derivative unnoticed.
// RUN: clang -DLIBRARY -c %s -o %t.o
// RUN: not ad-cc -O2 -DREFUSED -I%inputs %s %t.o -lm -o %t 2>&1 | FileCheck %s
// RUN: ad-cc -O2 -I%inputs %s %t.o -lm -o %t && %t
double sample(double (*curve)(double));

#ifdef LIBRARY
double sample(double (*curve)(double)) { return curve(2); }
#else
#include "verify.h"

#include <pthread.h>
#include <setjmp.h>

static double stiffness, kept;
static const double *state;

#ifdef REFUSED
static double spring(double t) { return stiffness * t; }

static double through_callback(double x) {
  stiffness = x * x;
  // CHECK-DAG: side-doors.c:[[@LINE+1]]:{{.*}} 'stiffness' holds a derivative, and may be used by a callback or a thread through 'sample'
  return x + sample(spring);
}

static void *worker(void *unused) {
  stiffness = 2 * kept;
  return unused;
}

static double through_thread(double x) {
  pthread_t thread;
  kept = x;
  // CHECK-DAG: side-doors.c:[[@LINE+1]]:{{.*}} 'kept' holds a derivative, and may be used by a callback or a thread
  pthread_create(&thread, NULL, worker, NULL);
  pthread_detach(thread);
  return x + stiffness;
}

static double with_recovery(void) {
  jmp_buf back;
  return setjmp(back) ? 0 : *state;
}

static double through_pointer(double x) {
  state = &x;
  // CHECK-DAG: side-doors.c:[[@LINE+1]]:{{.*}} 'state' leads to a derivative, and may be used by 'with_recovery'
  return x * with_recovery();
}

int main(void) {
  return __enzyme_autodiff((void *)through_callback, 1.0) +
             __enzyme_autodiff((void *)through_thread, 1.0) +
             __enzyme_autodiff((void *)through_pointer, 1.0) >
         0;
}
#else
static double line(double t) { return 5 * t; }

/* This callback cannot reach the variable. */
static double beside_callback(double x) {
  kept = x * x;
  return sample(line) * kept;
}

int main(void) {
  EXPECT(__enzyme_autodiff((void *)beside_callback, 3.0), 60);
  return failures;
}
#endif
#endif
