// Launches serialise their arguments, and buffers are ready for any use once a launch has returned.
// REQUIRES: ptxas
// RUN: %compile-kernels && %both-sides
// RUN: ad-c++ -O0 -fno-sanitize=undefined -I%inputs -xc++ %s -o %t && %both-sides
// RUN: %import -I%inputs %s | ad-translate --import-llvm | tee %t.mlir | FileCheck %s --check-prefix=OP
// RUN: env ADLIR_STATISTICS=1 ad-opt -ad-lower-launches %t.mlir 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=offload.launch --implicit-check-not='call @__adlir_launch'
#include "verify.h"

#include <adlir.h>

// CHECK: ad-lower-launches: 3 kernels, 4 launches
// CHECK: "k_axpy_{{[0-9a-f]+}}\00"
// OP-COUNT-4: offload.launch "{{.*}}.entry" blocks(

enum { N = 100, BYTES = N * sizeof(float) };

static AD_KERNEL void axpy(int n, float a, const float *x, float *y) {
  int i = ad_global_id(0);
  if (i < n)
    y[i] += a * x[i];
}

typedef struct {
  char tag;
  struct {
    const float *data;
    short count;
  } views[2];
  double scale;
} Job;

typedef struct {
  int numbers[40];
} Table;

typedef struct {
  float a, b;
} Pair;

static AD_KERNEL void gather(Job job, Table table, Pair pair, const float *nothing, double *out) {
  *out = job.tag + job.scale * job.views[1].data[job.views[0].count] + table.numbers[39] + pair.b +
         !nothing;
}

static AD_KERNEL void count(int *total) {
  AD_IN_SHARED int sum;
  int lanes = 1, first = !(ad_thread_id(0) + ad_thread_id(1));
  if (first)
    sum = 0;
  ad_barrier();
  for (int by = 16; by; by /= 2)
    lanes += ad_shuffle_down(lanes, by);
  if (!ad_lane_id())
    ad_atomic_add(&sum, lanes * (1 + ad_block_id(2)));
  ad_barrier();
  if (first)
    ad_atomic_add(total, sum * ad_grid_dim(0));
}

int main(void) {
  float *x = (float *)ad_alloc(BYTES), *y = (float *)ad_alloc(BYTES);
  for (int i = 0; i < N; i++)
    x[i] = (float)i;
  for (int round = 0; round < 3; round++)
    ad_launch(2, 64, axpy(N, 2, x, y));
  EXPECT(x[5], 5);

  EXPECT(y[7] + y[99], 6 * 106);
  x[8] = 100;
  ad_launch(1, 32, axpy(10, 1, x + 1, y));
  EXPECT(y[7], 142);

  double *out = (double *)ad_alloc(sizeof *out);
  Job job = {3, {{x, 2}, {x + 10, 0}}, 0.5};
  Table table = {{0}};
  Pair pair = {1, 0.25F};
  table.numbers[39] = 1000;
  ad_launch(1, 1, gather(job, table, pair, NULL, out));
  EXPECT(*out, 1010.25);

  int *total = (int *)ad_alloc(sizeof *total);
  ad_launch(ad_shape(3, 1, 2), ad_shape(16, 4, 1), count(total));
  EXPECT(*total, 64 * 3 * 3 * 3);
  EXPECT(ad_offload_report().modules, ad_offload_report().on_gpu);
  ad_free(x);
  ad_free(y);
  ad_free(out);
  ad_free(total);
  return failures;
}
