// Each thread adds one point's gradient of a one-dimensional mixture's log-likelihood.
extern __device__ int enzyme_const, enzyme_dup;
__device__ void __enzyme_autodiff(void *, ...);

// Each component has a logarithmic weight, a mean and a logarithmic precision.
static __device__ double log_likelihood(const double *components, int count, double x) {
  double density = 0, total = 0;
  for (int k = 0; k < count; k++) {
    const double *component = &components[3 * k];
    const double distance = (x - component[1]) * exp(component[2]);
    density += exp(component[0] + component[2] - 0.5 * distance * distance);
    total += exp(component[0]);
  }
  return log(density / total);
}

extern "C" __global__ void mixture_gradient(const double *components, double *gradient, int count,
                                            const double *points, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    __enzyme_autodiff((void *)log_likelihood, enzyme_dup, components, gradient, count, enzyme_const,
                      points[i]);
}
