/* Makes the mistakes that a launcher can make, and expects the driver's answer to each. */
#include "../../../tools/ptx-sim/host/gpu.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define HEADER ".version 8.1\n.target sm_75\n.address_size 64\n"
static const char text[] = HEADER ".const .u32 term = 1;\n"
                                  ".entry store(.param .u64 place) .maxntid 256 {\n"
                                  "  .shared .b8 tile[1024];\n"
                                  "  .reg .b64 %place; .reg .b32 %term;\n"
                                  "  mov.u64 %place, tile;\n"
                                  "  ld.param.u64 %place, [place];\n"
                                  "  ld.const.u32 %term, [term];\n"
                                  "  red.add.u32 [%place], %term;\n"
                                  "}\n";

static Gpu gpu;
static int failures;

static void expect(bool holds, int line) {
  if (!holds)
    printf("line %d does not hold\n", line);
  failures += !holds;
}
#define EXPECT(condition) expect(condition, __LINE__)
#define SUCCEEDS(call) EXPECT(gpu.call == CUDA_SUCCESS)
#define FAILS(call, error) EXPECT(gpu.call == CUDA_ERROR_##error)

static void *synchronize_without_context(void *unused) {
  FAILS(cuCtxSynchronize(), INVALID_CONTEXT);
  return unused;
}

static void check_start(void) {
  CUcontext context;
  int value;
  FAILS(cuDeviceGetCount(&value), NOT_INITIALIZED);
  SUCCEEDS(cuInit(0));
  FAILS(cuDeviceGet(&value, 1), INVALID_DEVICE);
  EXPECT(!gpu.cuDeviceGetAttribute(&value, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 0) && value == 32);
  SUCCEEDS(cuDevicePrimaryCtxRetain(&context, 0));
  FAILS(cuCtxSynchronize(), INVALID_CONTEXT);
  SUCCEEDS(cuCtxSetCurrent(context));
  pthread_t other;
  EXPECT(!pthread_create(&other, NULL, synchronize_without_context, NULL) &&
         !pthread_join(other, NULL));
}

static void check_memory(void) {
  CUdeviceptr buffer;
  unsigned words[2] = {0};
  FAILS(cuMemAlloc_v2(&buffer, 0), INVALID_VALUE);
  FAILS(cuMemAlloc_v2(&buffer, (size_t)1 << 50), OUT_OF_MEMORY);
  SUCCEEDS(cuMemAlloc_v2(&buffer, sizeof words));
  EXPECT(buffer % 256 == 0);
  EXPECT(!gpu.cuMemcpyDtoH_v2(words, buffer, sizeof words) && words[0] && words[1]);
  SUCCEEDS(cuMemsetD8_v2(buffer, 1, 4));
  SUCCEEDS(cuMemcpyDtoD_v2(buffer + 4, buffer, 4));
  EXPECT(!gpu.cuMemcpyDtoH_v2(words, buffer, sizeof words) && words[1] == 0x01010101);
  FAILS(cuMemcpyHtoD_v2(buffer + 1, words, sizeof words), INVALID_VALUE);
  FAILS(cuMemFree_v2(buffer + 4), INVALID_VALUE);
  SUCCEEDS(cuMemFree_v2(buffer));
  FAILS(cuMemFree_v2(buffer), INVALID_VALUE);
}

static bool is_refused(const char *source, const char *reason) {
  char log[128];
  int options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)sizeof log};
  CUmodule module;
  return gpu.cuModuleLoadDataEx(&module, source, 2, options, values) == CUDA_ERROR_INVALID_PTX &&
         strstr(log, reason) && (size_t)values[1] == strlen(log);
}

static void check_refused_modules(void) {
  EXPECT(is_refused(".version 8.8\n.target sm_120\n", "cannot run 'sm_120'"));
  EXPECT(is_refused(HEADER ".extern .func f();\n.entry k() { call f; }", "unresolved extern"));
  EXPECT(is_refused(HEADER ".shared .b8 s[49153];\n.func f() { st.shared.b8 [s], 0; }\n"
                           ".entry k() { call f; }",
                    "49153 bytes of shared memory"));
  for (size_t length = (size_t)(strstr(text, ".entry") - text) + 1; length < sizeof text - 2;
       length++) {
    char cut[sizeof text] = "";
    EXPECT(is_refused(memcpy(cut, text, length), "PTX line"));
  }
}

static CUresult launch(CUfunction kernel, CUdeviceptr buffer, unsigned rows, unsigned threads,
                       unsigned shared_bytes) {
  return gpu.cuLaunchKernel(kernel, 1, rows, 1, threads, 1, 1, shared_bytes, NULL,
                            (void *[]){&buffer}, NULL);
}

static void check_launches(CUfunction kernel) {
  unsigned sum = 0;
  CUdeviceptr buffer = upload(&gpu, &sum, sizeof sum), term;
  SUCCEEDS(cuModuleGetGlobal_v2(&term, NULL, gpu.module, "term"));
  SUCCEEDS(cuMemcpyHtoD_v2(term, &(unsigned){3}, sizeof(unsigned)));
  EXPECT(launch(kernel, buffer, 0, 1, 0) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(launch(kernel, buffer, 65536, 1, 0) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(launch(kernel, buffer, 1, 257, 0) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(launch(kernel, buffer, 1, 1, (47 << 10) + 1) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(launch(kernel, buffer, 2, 256, 47 << 10) == CUDA_SUCCESS);
  download(&gpu, &sum, buffer, sizeof sum);
  EXPECT(sum == 2 * 256 * 3);
}

/* A fault shows at the next wait, and then stays until the context is made anew. */
static void check_late_error(CUfunction kernel) {
  CUdeviceptr buffer;
  CUcontext context;
  EXPECT(launch(kernel, 0, 1, 1, 0) == CUDA_SUCCESS);
  SUCCEEDS(cuMemAlloc_v2(&buffer, 4));
  FAILS(cuMemcpyDtoH_v2(&(int){0}, buffer, 4), ILLEGAL_ADDRESS);
  FAILS(cuMemAlloc_v2(&buffer, 4), ILLEGAL_ADDRESS);
  SUCCEEDS(cuDevicePrimaryCtxRelease_v2(0));
  FAILS(cuCtxSynchronize(), CONTEXT_IS_DESTROYED);
  SUCCEEDS(cuDevicePrimaryCtxRetain(&context, 0));
  SUCCEEDS(cuCtxSynchronize());
  EXPECT(launch(kernel, 0, 1, 1, 0) == CUDA_ERROR_INVALID_HANDLE);
}

int main(void) {
  gpu = load_driver();
  check_start();
  check_memory();
  check_refused_modules();
  CUfunction kernel;
  require(&gpu, gpu.cuModuleLoadData(&gpu.module, text), "cuModuleLoadData");
  FAILS(cuModuleGetFunction(&kernel, gpu.module, "absent"), NOT_FOUND);
  require(&gpu, gpu.cuModuleGetFunction(&kernel, gpu.module, "store"), "cuModuleGetFunction");
  check_launches(kernel);
  check_late_error(kernel);
  return failures > 0;
}
