// REQUIRES: flang-22
// DEFINE: %{link} = -I%inputs %s %t.bc -lopenblas -lflang_rt.runtime -lm -o %t \
// DEFINE:   -L$(clang --print-resource-dir)/lib/x86_64-pc-linux-gnu
// RUN: flang-22 -g -c -emit-llvm %S/Inputs/layers.f90 -o %t.bc && ad-cc %{link} && %t
// RUN: flang-22 -O2 -g -c -emit-llvm %S/Inputs/layers.f90 -o %t.bc && ad-cc -O2 %{link} && %t
#include "verify.h"

double layers(const double *x, int n);

int main(void) {
  VERIFY(layers);
  return failures;
}
