// REQUIRES: flang-22
// DEFINE: %{compile} = flang-22 -I%t.include $(mpifort --showme:compile) -w -g -module-dir %t.include -c -emit-llvm %S/Inputs/ring.f90 -o %t.bc
// DEFINE: %{link} = %mpicc %s %t.bc -o %t -lmpi_mpifh -L$(clang --print-resource-dir)/lib/x86_64-pc-linux-gnu -lflang_rt.runtime -lm
// RUN: mkdir -p %t.include && grep -v sizeof $(mpifort --showme:incdirs | cut -d" " -f1)/mpif.h >%t.include/mpif.h
// RUN: %{compile} && %{link} && mpirun -n 2 %t
// RUN: %{compile} -O2 && %{link} -O2 && mpirun -n 4 %t
#include "Inputs/ranks.h"

void ring(double *in, double *out);
OBJECTIVE(ring)

static double ring_serial(int at, int i) {
  double sum = 0;
  for (int peer = 0; peer < ranks; peer++)
    sum += old_of(peer, i);
  if (i < 8)
    return i < 3 ? in_of(before(at), i) : i < 6 ? in_of(after(at), i) : sum;
  return i == 9 ? in_of(at, i) * in_of(at, i) : old_of(at, i) * (i == 8 ? in_of(0, i) : 1);
}

void open_halo(void), close_halo(void), halo(double *in, double *out);
OBJECTIVE(halo)

static double halo_serial(int at, int i) {
  return i < 4 ? in_of(before(before(at)), i) : i < 10 ? in_of(before(at), i) : old_of(at, i);
}

int main(void) {
  begin_ranks();
  COMPARE(ring);
  open_halo();
  COMPARE(halo);
  close_halo();
  return end_ranks();
}
