/* Checks the derivatives of a device function `f(const Real *x, const Real *p, Real *y)`. Its
 * inputs are `x` and the parameters `p`, which all threads read. A test file is compiled twice: as
 * CUDA for the kernels, and as C for a serial reference, whose differences give the derivatives. */
#ifndef PTX_HOST_GRADIENTS_H
#define PTX_HOST_GRADIENTS_H

#ifdef __CUDA__

// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): they are markers, and never defined.
extern __device__ int enzyme_const, enzyme_dup;
__device__ void __enzyme_autodiff(void *, ...);
__device__ void __enzyme_fwddiff(void *, ...);

#define DERIVATIVE_KERNEL(name, request, Real, ...)                                                \
  extern "C" __global__ void name(const Real *x, Real *dx, const Real *p, Real *dp, Real *y,       \
                                  Real *dy) {                                                      \
    request((void *)__VA_ARGS__, enzyme_dup, x, dx, enzyme_dup, p, dp, enzyme_dup, y, dy);         \
  }
#define DERIVATIVE_KERNELS(name, Real, ...)                                                        \
  DERIVATIVE_KERNEL(name##_forward, __enzyme_fwddiff, Real, __VA_ARGS__)                           \
  DERIVATIVE_KERNEL(name##_reverse, __enzyme_autodiff, Real, __VA_ARGS__)

static __device__ inline int thread_number() {
  return (int)(blockIdx.x * blockDim.x + threadIdx.x);
}

#else

#include "gpu.h"

typedef struct {
  const char *name; /* The kernels are name_forward and name_reverse. */
  size_t real_size;
  void (*reference)(const double *x, const double *p, double *y);
  size_t inputs, parameters, outputs; /* Inputs and parameters are drawn from 0.25 to 0.75. */
  Shape shape;
} Case;

/* Runs the cases from the PTX file that the command line names, and gives the exit status. */
int check_cases(int count, char **arguments, const Case *cases, size_t case_count);

#define CHECK_CASES(...)                                                                           \
  int main(int count, char **arguments) {                                                          \
    const Case cases[] = {__VA_ARGS__};                                                            \
    return check_cases(count, arguments, cases, sizeof cases / sizeof *cases);                     \
  }

#endif
#endif
