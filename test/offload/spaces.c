// Qualified pointers have their address spaces on the GPU and none on the host, in types and
// functions that both use. One run of ad-cc emits the host, two GPUs, and the host again.
// REQUIRES: ptxas
// RUN: %compile-kernels && %both-sides
// RUN: ad-cc -O1 -I%inputs --offload-arch=sm_75,sm_90 --ad-save-ptx=%t -S -emit-llvm %s -o %t.ll
// RUN: not grep -q addrspace %t.ll
// RUN: FileCheck %s < %t.sm_75.ptx
// RUN: FileCheck %s < %t.sm_90.ptx
// RUN: ptxas -arch=sm_90 %t.sm_90.ptx -o %t.cubin
// RUN: ad-cc -O1 -I%inputs -c --offload-arch=sm_80 %s -o %t.o
// RUN: ad-cc %t.o --ad-save-ptx=%t -lm -o %t && env ADLIR_DEVICE=cpu %t
// RUN: grep -q 'target sm_80' %t.sm_80.ptx
#include "verify.h"

#include <adlir.h>

typedef float AD_SHARED *Stage;

typedef struct {
  int count;
  struct {
    const float AD_CONSTANT *weights;
    float AD_LOCAL *own;
  } inner[2];
  Stage stage;
  float AD_GLOBAL * AD_LOCAL * out;
} Places;

// CHECK-LABEL: .func mix
// CHECK-DAG: ld.const
// CHECK-DAG: ld.local
// CHECK-DAG: ld.shared
// CHECK-DAG: ld.global
// CHECK-DAG: st.local
// CHECK-DAG: st.shared
// CHECK-DAG: st.global
// CHECK: ret;
NOINLINE static void mix(const Places *p, int i) {
  p->inner[1].own[i % 2] += p->inner[1].weights[i % p->count];
  p->stage[i] *= p->inner[1].own[i % 2];
  (*p->out)[i] += p->stage[i];
}

AD_IN_CONSTANT float table[] = {1, 2, 3};

static AD_KERNEL void kernel(float AD_GLOBAL *out) {
  AD_IN_SHARED float stage[8];
  float own[] = {10, 20};
  int i = ad_thread_id(0);
  stage[7 - i] = (float)i;
  ad_barrier();
  mix(&(Places){3, {{0}, {table, own}}, stage, &out}, i);
}

int main(void) {
  float *out = ad_alloc(8 * sizeof *out), plain[8] = {0}, *wanted = plain, stage[8];
  ad_launch(1, 8, kernel(out));
  for (int i = 0; i < 8; i++) {
    stage[i] = (float)(7 - i);
    mix(&(Places){3, {{0}, {table, (float[]){10, 20}}}, stage, &wanted}, i);
    EXPECT(out[i], plain[i]);
  }
  EXPECT(out[1], 6 * 22);
  ad_free(out);
  return failures;
}
