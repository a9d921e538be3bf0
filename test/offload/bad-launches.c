// A launch that cannot work is refused at its line, when it is compiled or when it is made.
// REQUIRES: ptxas
// RUN: not ad-cc -DFORM -S %s -o %t.s 2>&1 | FileCheck %s --check-prefix=FORM
// RUN: not ad-cc -DHOST -S %s -o %t.s 2>&1 | FileCheck %s --check-prefix=HOST
// RUN: not ad-cc -DLOST -S %s -o %t.s 2>&1 | FileCheck %s --check-prefix=LOST
// RUN: not ad-cc --offload-arch=sm_7 -S %s -o %t.s 2>&1 | FileCheck %s --check-prefix=ARCH
// RUN: %compile-kernels
// RUN: env ADLIR_DEVICE=cpu not --crash %t stack 2>&1 | FileCheck %s --check-prefix=STACK
// RUN: env ADLIR_DEVICE=gpu not --crash %t wide 2>&1 | FileCheck %s --check-prefix=WIDE
// RUN: env ADLIR_DEVICE=gpu not --crash %t bounds 2>&1 | FileCheck %s --check-prefix=BOUNDS
// RUN: env ADLIR_DEVICE=gpu not --crash %t text 2>&1 | FileCheck %s --check-prefix=TEXT
// RUN: env ADLIR_DEVICE=gpu not --crash %t count 2>&1 | FileCheck %s --check-prefix=COUNT
// RUN: env ADLIR_DEVICE=tpu not --crash %t wide 2>&1 | FileCheck %s --check-prefix=SIDE
// ARCH: error: 'sm_7' is not a GPU
// SIDE: error: ADLIR_DEVICE is 'tpu', but must be gpu or cpu
#include <adlir.h>
#include <stdlib.h>

float gain;

static AD_KERNEL void copy(const double *x, double *y, long at) {
#ifdef HOST
  // HOST-DAG: :[[@LINE+2]]:{{.*}} error: a kernel uses 'gain', a variable of the host
  // HOST-DAG: :[[@LINE+1]]:{{.*}} error: a kernel uses 'rand', which has no code for the GPU
  *y = gain * (float)rand();
#endif
  // LOST: :[[@LINE+1]]:9: error: derivative is lost in this store to argument 2 of 'copy'
  y[at] = *x;
}

#if defined FORM
static void plain(void) {}
// FORM: :[[@LINE+1]]:{{.*}} error: the last argument of ad_launch must be a call of an AD_KERNEL
void launch(void) { ad_launch(1, 1, plain()); }
#elif defined LOST
static double through(const double *x, double *cache) {
  ad_launch(1, 1, copy(x, cache, 0));
  return *cache;
}
void request(double *x, double *cache, double *out) {
  double __enzyme_autodiff(void *, ...);
  extern int enzyme_const;
  __enzyme_autodiff((void *)through, x, out, enzyme_const, cache);
}
#endif

#define PTX(body)                                                                                  \
  ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry one(.param .u64 p) {" body "}\n"

int main(int argc, char **argv) {
  double local = 0, *x = ad_alloc(sizeof *x);
  AdShape one = {1, 1, 1};
  switch (argv[argc - 1][0]) {
  case 's':
    // STACK: :[[@LINE+1]]:{{.*}}: error: kernel 'copy': pointer 2 among its arguments is not into memory from ad_alloc
    ad_launch(1, 1, copy(x, &local, 0));
    break;
  case 'w':
    // WIDE: :[[@LINE+1]]:{{.*}}: error: kernel 'copy': a block of 2000 x 1 x 1 threads
    ad_launch(1, 2000, copy(x, x, 0));
    break;
  case 'b':
    // BOUNDS: :[[@LINE+1]]:{{.*}}: error: kernel 'copy': {{.*}} CUDA_ERROR_ILLEGAL_ADDRESS
    ad_launch(1, 1, copy(x, x, 1L << 37));
    break;
  case 't':
    // TEXT: frobnicate
    // TEXT: error: kernel 'one': compiling its PTX: the CUDA driver gave CUDA_ERROR_INVALID_PTX
    ad_launch_ptx(PTX("frobnicate;"), "one", one, one, &(AdArgument){x}, 1);
    break;
  default:
    // COUNT: error: kernel 'one': it takes 1 arguments, but is given 0
    ad_launch_ptx(PTX("ret;"), "one", one, one, NULL, 0);
  }
  return (int)*x;
}
