// What a kernel's reverse sweep cannot do is refused at its line.
// RUN: not ad-c++ -O2 -S --offload-device-only --offload-arch=sm_75 %s -o %t.ptx 2>&1 | FileCheck %s
__device__ void __enzyme_autodiff(void *, ...);
extern __device__ int enzyme_const;

static __device__ void fenced(float *x) {
  x[1] = x[0] * x[0];
  // CHECK-DAG: :[[@LINE+1]]:3: error: the reverse sweep cannot follow values that pass between
  __nvvm_membar_gl();
}

static __device__ void roomy(float *x) {
  __shared__ float tile[7000];
  tile[threadIdx.x] = x[0];
  __syncthreads();
  x[1] = tile[threadIdx.x ^ 1];
}

static __device__ void reporting(float *x, float *report) {
  x[1] = x[0] * *report;
  // CHECK-DAG: :[[@LINE+1]]:11: warning: this store to 'report', {{.*}} drops a derivative
  *report = x[1];
}

// As __half is declared.
struct Half {
  unsigned short bits;
};

static __device__ void untyped(const void *from, void *to) {
  // CHECK-DAG: :[[@LINE+1]]:{{.*}} error: cannot tell the type of the data copied
  ((Half *)to)[threadIdx.x] = ((const Half *)from)[threadIdx.x];
}

static __device__ void textured(float *x, long texture) {
  float texel[4];
  // CHECK-DAG: :[[@LINE+1]]:3: warning: a texture or a surface is read as a constant
  asm("tex.1d.v4.f32.s32 {%0, %1, %2, %3}, [%4, {%5}];"
      : "=f"(texel[0]), "=f"(texel[1]), "=f"(texel[2]), "=f"(texel[3])
      : "l"(texture), "r"(0));
  x[1] = x[0] * texel[0];
}

__global__ void kernel(float *x, float *dx, float *report) {
  __enzyme_autodiff((void *)fenced, x, dx);
  // CHECK-DAG: :[[@LINE+1]]:3: error: {{.*}} needs 56000 bytes of static shared memory
  __enzyme_autodiff((void *)roomy, x, dx);
  __enzyme_autodiff((void *)reporting, x, dx, enzyme_const, report);
  __enzyme_autodiff((void *)untyped, x, dx, x + 1, dx + 1);
  __enzyme_autodiff((void *)textured, x, dx, 0L);
}
