// Requests in the host code of a CUDA program, through launches and the runtime's memory.
// REQUIRES: cuda-toolkit
// RUN: %compile-cuda -O2 %S/Inputs/other-file.cu && %t
#include <adlir.h>
#include <adlir/offload.h>
#include <initializer_list>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { N = 8, BYTES = N * sizeof(double) };

static void *upload(const void *data, size_t bytes) {
  void *copy;
  cudaMalloc(&copy, bytes);
  cudaMemcpy(copy, data, bytes, cudaMemcpyHostToDevice);
  return copy;
}

static double weigh(const double *on_device) {
  double values[N], sum = 0;
  cudaMemcpy(values, on_device, BYTES, cudaMemcpyDeviceToHost);
  for (int i = 0; i < N; i++)
    sum += (1 + i) * values[i] * values[i];
  return sum;
}

__global__ void diffuse(const double *u, double *next, double rate) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  next[i] = u[i] + rate * (sin(u[(i + 1) % N]) - u[i] * u[(i + N - 1) % N]);
}

static double swapped_buffers(const double *x, int steps) {
  double *u = (double *)upload(x, BYTES), *next;
  cudaMalloc(&next, BYTES);
  for (int step = 0; step < steps; step++) {
    diffuse<<<2, N / 2>>>(u, next, x[0] / 4);
    double *old = u;
    u = next, next = old;
  }
  double result = weigh(u);
  cudaFree(u);
  cudaFree(next);
  return result;
}

__constant__ double factors[2];
__device__ double total;

template <class Real> __global__ void add_up(const Real *u) {
  extern __shared__ double sums[];
  int i = threadIdx.x;
  sums[i] = u[blockIdx.x * blockDim.x + i] * factors[i % 2];
  for (int half = blockDim.x / 2; half; half /= 2) {
    __syncthreads();
    if (i < half)
      sums[i] += sums[i + half] * sums[i];
  }
  if (!i)
    atomicAdd(&total, sums[0]);
}

static double variables(const double *x, int) {
  double *u = (double *)upload(x, BYTES), sum = 0;
  cudaMemcpyToSymbol(factors, x + 3, sizeof factors);
  cudaMemcpyToSymbol(total, &sum, sizeof sum);
  add_up<<<2, N / 2, BYTES / 2>>>(u);
  cudaMemcpyFromSymbol(&sum, total, sizeof sum);
  cudaFree(u);
  return sum;
}

struct Field {
  double *values;
  int count;
  double scale;
};

__global__ void stretch(Field field) {
  if (threadIdx.x < field.count)
    field.values[threadIdx.x] *= field.scale + field.values[threadIdx.x];
}

static double managed_and_streams(const double *x, int) {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  Field field = {nullptr, N - 1, x[2]};
  cudaMallocManaged(&field.values, BYTES);
  memcpy(field.values, x, BYTES);
  stretch<<<1, 32, 0, stream>>>(field);
  cudaStreamSynchronize(stream);
  field.values[1] *= field.values[0];
  cudaMemsetAsync(field.values + 4, 0, sizeof(double), stream);
  stretch<<<1, 32, 0, stream>>>(field);
  cudaStreamSynchronize(stream);
  double result = weigh(field.values);
  cudaFree(field.values);
  cudaStreamDestroy(stream);
  return result;
}

__global__ void multiply_rows(double **rows) {
  rows[0][threadIdx.x] *= rows[1][N - 1 - threadIdx.x];
}

static double pointers_in_memory(const double *x, int) {
  double *rows[] = {(double *)upload(x, BYTES), (double *)upload(x, BYTES)};
  double **table = (double **)upload(rows, sizeof rows);
  multiply_rows<<<1, N>>>(table);
  cudaMemcpy(rows[1], rows[0], BYTES, cudaMemcpyDeviceToDevice);
  multiply_rows<<<1, N>>>(table);
  double result = weigh(rows[0]);
  cudaFree(table);
  cudaFree(rows[0]);
  cudaFree(rows[1]);
  return result;
}

__global__ void square_sum(const double *u, double *squares) {
  double sum = u[threadIdx.x] + blockIdx.x;
  for (int bit = N / 2; bit; bit /= 2)
    sum += __shfl_xor_sync(0xff, sum, bit);
  squares[blockIdx.x] = sum * sum / 100;
}

// All lanes store the same.
static double one_word(const double *x, int) {
  double *u = (double *)upload(x, BYTES), *squares = (double *)upload(x, BYTES);
  square_sum<<<2, N>>>(u, squares);
  double result = weigh(squares);
  cudaFree(u);
  cudaFree(squares);
  return result;
}

// Its buffers outlive the request, and have no shadows of the program's own.
static double *work[2];
void launch_in_other_file(double *u, int count);

static double kept_buffers(const double *x, int) {
  cudaMemcpy(work[0], x, BYTES, cudaMemcpyHostToDevice);
  diffuse<<<1, N>>>(work[0], work[1], 0.3);
  launch_in_other_file(work[1], N);
  return weigh(work[1]);
}

__global__ void relax(const double *u, double *next, const double *source) {
  int i = threadIdx.x;
  next[i] = u[i] + 0.05 * (source[i] * sin(u[(i + 1) % N]) - u[i]);
}

// The source is overwritten after the loop, and the host takes part in each step.
template <bool insists> static double many_steps(const double *x, int) {
  double *u = (double *)upload(x, BYTES), *next = (double *)upload(x, BYTES);
  double *source = (double *)upload(x, BYTES), sum = 0;
  static volatile int count = 40;
  for (int step = 0, steps = count; step < steps; step++) {
    if (insists)
      ad_checkpoint(0);
    relax<<<1, N>>>(u, next, source);
    cudaMemcpy(u, next, BYTES, cudaMemcpyDeviceToDevice);
    double first;
    cudaMemcpy(&first, u, sizeof first, cudaMemcpyDeviceToHost);
    sum += first * first;
  }
  relax<<<1, N>>>(u, source, next);
  sum += weigh(source);
  for (double *buffer : {u, next, source})
    cudaFree(buffer);
  return sum;
}

typedef double Objective(const double *, int);
static const double point[N] = {0.83, 0.41, 1.27, 0.59, 1.04, 0.36, 0.72, 1.15};
static const double direction[N] = {1, -2, 0.5, 3, -1, 0.25, 2, -0.5};
static int failures;

static void expect(const char *name, const char *what, double got, double wanted, double size) {
  if (!(size > 0 && fabs(got - wanted) <= 1e-6 * size))
    failures += printf("%s, %s: got %.12g, wanted %.12g\n", name, what, got, wanted);
}

static void move(double *x, const double *along, double by) {
  for (int i = 0; i < N; i++)
    x[i] = point[i] + by * along[i];
}

void __enzyme_autodiff(Objective *, ...);
struct Pair {
  double lanes[2];
};
Pair __enzyme_fwddiff(Objective *, ...);
extern int enzyme_width;

template <Objective f> static void check_first_order(const char *name) {
  const double h = 1e-6;
  double x[N], units[N + 1][N] = {}, wanted[N], size = 0, gradient[N], twice[N] = {};
  for (int i = 0; i < N; i++) {
    units[i][i] = 1;
    move(x, units[i], h);
    double above = f(x, 3);
    move(x, units[i], -h);
    wanted[i] = (above - f(x, 3)) / (2 * h);
    size = fmax(size, fabs(wanted[i]));
  }
  move(x, direction, 0);
  ad_gradient(f(ad_input(x, N), 3), gradient);
  for (int run = 0; run < 2; run++)
    __enzyme_autodiff(f, x, twice, 3);
  for (int i = 0; i < N; i += 2) {
    Pair tangents = __enzyme_fwddiff(f, enzyme_width, 2, x, units[i], units[i + 1], 3);
    for (int k = i; k < i + 2; k++) {
      expect(name, "ad_gradient", gradient[k], wanted[k], size);
      expect(name, "reverse", twice[k] / 2, wanted[k], size);
      expect(name, "forward", tangents.lanes[k - i], wanted[k], size);
    }
  }
}

template <Objective f> static void check_second_order(const char *name) {
  const double h = 1e-6;
  double x[N], gradients[2][N], product[N], size = 0;
  for (int side = 0; side < 2; side++) {
    move(x, direction, side ? h : -h);
    ad_gradient(f(ad_input(x, N), 3), gradients[side]);
  }
  move(x, direction, 0);
  ad_hvp(f(ad_input(x, N), 3), direction, product);
  for (int i = 0; i < N; i++)
    size = fmax(size, fabs(product[i]));
  for (int i = 0; i < N; i++)
    expect(name, "ad_hvp", product[i], (gradients[1][i] - gradients[0][i]) / (2 * h), size);
}

#define CHECK(f) (check_first_order<f>(#f), check_second_order<f>(#f))

int main() {
  cudaMalloc(&work[0], BYTES);
  cudaMalloc(&work[1], BYTES);
  CHECK(swapped_buffers);
  CHECK(variables);
  CHECK(managed_and_streams);
  CHECK(pointers_in_memory);
  CHECK(kept_buffers);
  CHECK(one_word);
  // Between the halves of split mode anything may change, so each launch compares what it reads.
  double start[N], whole[N], split[N], one = 1;
  move(start, direction, 0);
  ad_gradient(variables(ad_input(start, N), 3), whole);
  AdPullback *pullbacks[2];
  for (AdPullback *&pullback : pullbacks)
    pullback = ad_vjp(variables(ad_input(start, N), 3));
  for (AdPullback *pullback : pullbacks) {
    ad_pullback(pullback, &one, split);
    expect("variables", "ad_vjp", split[1], whole[1], fabs(whole[1]));
    ad_free_pullback(pullback);
  }
  // Each launch runs twice without checkpoints, once as its gradient.
  size_t launches[2];
  for (size_t budget : {0, 6000}) {
    double x[N], gradient[N] = {};
    move(x, direction, 0);
    ad_set_tape_budget(budget);
    launches[budget > 0] = -ad_offload_report().launches;
    __enzyme_autodiff(many_steps<false>, x, gradient, 0);
    launches[budget > 0] += ad_offload_report().launches;
  }
  if (launches[0] != 2 * 41 || launches[1] <= launches[0])
    failures += printf("%zu launches, and %zu within a budget\n", launches[0], launches[1]);
  check_first_order<many_steps<false>>("within a budget");
  check_first_order<many_steps<true>>("checkpointed");
  return failures || cudaGetLastError();
}
