/* A CUDA kernel that makes its own request. Its lanes wait for each other, and some leave early. */
enum { THREADS = 8 };

#ifdef __CUDA__
__device__ void __enzyme_autodiff(void *, ...);

struct Pair {
  double first, second;
};

static __device__ __attribute__((noinline)) void pairs(const double *x, double *y, int n) {
  __shared__ double stage[THREADS];
  unsigned i = threadIdx.x;
  if (i >= n)
    return;
  double product = 1;
  for (unsigned j = 0; j <= i; j++)
    product *= x[j];
  stage[i] = product;
  __syncwarp(3U << (i & 30));
  product *= stage[i ^ 1];
  __syncthreads();
  Pair pair[2];
  __builtin_memcpy(pair, x, n / 3 * sizeof(Pair));
  atomicAdd(y, product * pair[i & 1].second);
}

extern "C" __global__ void gradient(const double *x, double *dx, double *y, double *dy, int n) {
  __enzyme_autodiff((void *)pairs, x, dx, y, dy, n);
}
#else
#include "../case.h"

#ifdef REFERENCE
static double pairs(const double *x) {
  double products[N], sum = 0;
  for (int i = 0; i < N; i++)
    products[i] = x[i] * (i ? products[i - 1] : 1);
  for (int i = 0; i < N; i++)
    sum += products[i] * products[i ^ 1] * x[2 * (i & 1) + 1];
  return sum;
}
#else
static void launch(const double *input, double *g) {
  const size_t bytes = sizeof(double[N]);
  double *x = ad_alloc(bytes), *dx = ad_alloc(bytes), *y = ad_alloc(bytes), *dy = ad_alloc(bytes);
  memcpy(x, input, bytes);
  *dy = 1;
  const AdArgument arguments[] = {{x, 0}, {dx, 0}, {y, 0}, {dy, 0}, {&few, sizeof few}};
  ad_launch_ptx(ptx, "gradient", ad_shape(1, 1, 1), ad_shape(THREADS, 1, 1), arguments, 5);
  memcpy(g, dx, bytes);
  ad_free(x), ad_free(dx), ad_free(y), ad_free(dy);
}
#endif
CASE(pairs, pairs(x), launch(x, g))
#endif
