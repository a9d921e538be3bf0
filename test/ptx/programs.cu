// Small kernels whose results are known, one for each facility of the device.
// RUN: %emit-ptx -O2
// RUN: %launch %t.ptx shuffles 1 64 8 | FileCheck %s --check-prefix=SHUFFLES
// RUN: %launch %t.ptx votes 1 40 10 | FileCheck %s --check-prefix=VOTES
// RUN: %launch %t.ptx atomics 2 5 11 | FileCheck %s --check-prefix=ATOMICS
// RUN: %launch %t.ptx calls 1 3 3 | FileCheck %s --check-prefix=CALLS
// RUN: %launch %t.ptx jumps 1 7 7 | FileCheck %s --check-prefix=JUMPS
// RUN: %launch %t.ptx heap 1 1 4 | FileCheck %s --check-prefix=HEAP
// RUN: %launch %t.ptx printing 1 1 1 | FileCheck %s --check-prefix=PRINTING
// RUN: not %launch %t.ptx printing 1 2 1 2>&1 | FileCheck %s --check-prefixes=PRINTING,ASSERTION
#include <assert.h>

#define KERNEL extern "C" __global__ void
#define NOINLINE __attribute__((noinline))
static const unsigned all = ~0U;

// As thread 37 sees them. The last three keep within groups of eight lanes.
// SHUFFLES: 1520 35 39 36 41 37 37 33
KERNEL shuffles(int *out) {
  int own = (int)threadIdx.x, sum = own, eights = 24 << 8;
  for (int distance = 16; distance; distance /= 2)
    sum += __nvvm_shfl_sync_bfly_i32(all, sum, distance, 31);
  int seen[] = {sum,
                __nvvm_shfl_sync_up_i32(all, own, 2, 0),
                __nvvm_shfl_sync_down_i32(all, own, 2, 31),
                __nvvm_shfl_sync_bfly_i32(all, own, 1, 31),
                __nvvm_shfl_sync_idx_i32(all, own, 9, 31),
                __nvvm_shfl_sync_up_i32(all, own, 6, eights),
                __nvvm_shfl_sync_down_i32(all, own, 3, eights | 31),
                __nvvm_shfl_sync_idx_i32(all, own, 9, eights | 31)};
  if (own == 37)
    memcpy(out, seen, sizeof seen);
}

// The second warp has eight lanes.
// VOTES: 170 1 0 1 7 0 14 0 1 15
KERNEL votes(unsigned *out) {
  unsigned own = threadIdx.x;
  unsigned seen[] = {
      __nvvm_vote_ballot_sync(all, own % 2),       __nvvm_vote_all_sync(all, own > 31),
      __nvvm_vote_any_sync(all, own < 32),         __nvvm_vote_uni_sync(all, own > 99),
      __nvvm_match_any_sync_i32(all, own / 5),     __nvvm_vote_all_sync(all, own > 32),
      (unsigned)__syncthreads_count(own % 3 == 0), (unsigned)__syncthreads_and(own > 0),
      (unsigned)__syncthreads_or(own == 3),        own / 4 == 8 ? __nvvm_activemask() : 0};
  if (own == 33)
    memcpy(out, seen, sizeof seen);
}

// The last word is 10.0f.
// ATOMICS: 45 -4 5 1023 1 2 2 10 7 0 1092616192
KERNEL atomics(int *out) {
  int own = (int)(blockIdx.x * blockDim.x + threadIdx.x);
  __nvvm_atom_add_gen_i(out, own);
  __nvvm_atom_min_gen_i(out + 1, own - 4);
  __nvvm_atom_max_gen_i(out + 2, own - 4);
  __nvvm_atom_or_gen_i(out + 3, 1 << own);
  __nvvm_atom_xor_gen_i(out + 4, own);
  __nvvm_atom_inc_gen_ui((unsigned *)out + 5, 3);
  __nvvm_atom_dec_gen_ui((unsigned *)out + 6, 3);
  for (int old = 0; __nvvm_atom_cas_gen_i(out + 7, old, old + 1) != old;)
    old++;
  __nvvm_atom_xchg_gen_i(out + 8, 7);
  __nvvm_atom_and_gen_i(out + 9, own);
  atomicAdd((float *)out + 10, 1);
}

struct Triple {
  int members[3];
};
static __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static __device__ int negate(int n) { return -n; }
__device__ int (*functions[])(int) = {fibonacci, negate};
__constant__ Triple inputs = {{10, 11, 12}};

static __device__ NOINLINE Triple apply(Triple triple, unsigned which) {
  triple.members[which] = functions[which % 2](triple.members[which]);
  return triple;
}

// CALLS: 55 -11 144
KERNEL calls(int *out) { out[threadIdx.x] = apply(inputs, threadIdx.x).members[threadIdx.x]; }

// JUMPS: 5 -1 1 0 -8 21 0
KERNEL jumps(int *out) {
  int own = (int)threadIdx.x;
  switch (own) {
  case 0:
    out[0] = fibonacci(own + 5);
    break;
  case 1:
    out[1] = functions[1](own);
    break;
  case 2:
    atomicAdd(out + 2, 1);
    break;
  case 4:
    out[4] = functions[1](2 * own);
    break;
  case 5:
    out[5] = fibonacci(own + 3);
    break;
  default:
    break;
  }
}

// The heap has 8 MiB, and comes uncleared.
// HEAP: 1 0 1 -1
KERNEL heap(int *out) {
  void *volatile first = malloc(5 << 20), *volatile second = malloc(5 << 20);
  out[0] = first != nullptr;
  out[1] = second != nullptr;
  free(first);
  int *volatile third = (int *)malloc(5 << 20);
  out[2] = third != nullptr;
  out[3] = *third;
  free(third);
}

// PRINTING: -3|  2.50|word|1099511627776|x|100%
KERNEL printing(int *out) {
  printf("%d|%6.2f|%s|%llu|%c|100%%\n", *out - 3, 2.5, "word", 1ULL << 40, 'x');
  // ASSERTION: error: kernel 'printing', {{.*}}programs.cu:[[@LINE+2]]: assertion 'threadIdx.x == 0' failed
  // ASSERTION: CUDA_ERROR_ASSERT
  assert(threadIdx.x == 0);
}
