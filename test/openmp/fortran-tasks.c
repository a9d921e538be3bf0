// REQUIRES: flang-22
// RUN: flang-22 -fopenmp -g -c -emit-llvm %S/Inputs/tasks.f90 -o %t.bc
// RUN: ad-cc -fopenmp -I%inputs %s %t.bc -o %t -L$(clang --print-resource-dir)/lib/x86_64-pc-linux-gnu -lflang_rt.runtime -lm
// RUN: env OMP_WAIT_POLICY=passive %t
#include "Inputs/plain.h"

double scaled(const double *x, int n);

int main(void) {
  COMPARE(scaled);
  return failures;
}
