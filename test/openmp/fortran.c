// REQUIRES: flang-22
// DEFINE: %{link} = ad-cc -I%inputs %s %t.bc -o %t -L$(clang --print-resource-dir)/lib/x86_64-pc-linux-gnu -lflang_rt.runtime -lm
// RUN: flang-22 -g -c -emit-llvm %S/Inputs/relax.f90 -o %t.bc && %{link} && %t >%t.serial
// RUN: flang-22 -fopenmp -g -c -emit-llvm %S/Inputs/relax.f90 -o %t.bc && %{link} -fopenmp
// RUN: env OMP_WAIT_POLICY=passive %t <%t.serial
// RUN: flang-22 -fopenmp -O2 -g -c -emit-llvm %S/Inputs/relax.f90 -o %t.bc && %{link} -fopenmp -O2
// RUN: env OMP_WAIT_POLICY=passive %t <%t.serial
#include "teams.h"

double relax(const double *x, int n);
DERIVATIVES(relax)

int main(void) {
  COMPARE(relax);
  return failures;
}
