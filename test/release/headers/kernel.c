// adlir/kernel.h, and what adlir/offload.h gives to programs.
// REQUIRES: ptxas
// RUN: ad-cc %strict -O1 %s -o %t && env ADLIR_DEVICE=gpu %t gpu && env ADLIR_DEVICE=cpu %t
#include <adlir/kernel.h>
#include <adlir/offload.h>
#include <assert.h>

AD_KERNEL static void everything(double AD_GLOBAL *y, double *total) {
  AD_IN_SHARED double tile[32];
  AD_IN_CONSTANT double table[] = {1, 2};
  double own[2] = {0};
  double AD_SHARED *shared = tile;
  const double AD_CONSTANT *constant = table;
  double AD_LOCAL *local = own;
  int i = ad_thread_id(0);
  shared[i] = ad_lane_id();
  ad_barrier();
  local[i & 1] = shared[31 - i] * constant[i & 1];
  y[ad_global_id(0)] = local[i & 1] + ad_shuffle(i, 3) + ad_shuffle_down((float)i, 1) +
                       ad_shuffle_up((double)i, 2) + ad_shuffle_xor(i, 1);
  ad_atomic_add(total, ad_block_id(0) + ad_block_dim(0) + ad_grid_dim(0));
}

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry set(.param .u64 to, .param .f64 value) {\n"
                          ".reg .b64 %to;\n.reg .f64 %value;\n"
                          "ld.param.u64 %to, [to];\nld.param.f64 %value, [value];\n"
                          "st.f64 [%to], %value;\nret;\n}\n";

int main(int argc, char **argv) {
  (void)argv;
  double *y = ad_alloc(64 * sizeof *y), *total = ad_alloc(sizeof *total), seven = 7;
  ad_launch(2, ad_shape(32, 1, 1), everything(y, total));
  ad_synchronize();
  ad_to_host(y);
  assert(y[32 + 5] == 52 + 3 + 6 + 3 + 4 && *total == 32 + 64 * 34);
  AdOffloadReport report = ad_offload_report();
  assert(report.on_gpu == (argc > 1) && report.launches == 1 && !report.retries);
  if (report.on_gpu) {
    assert(report.modules == 1 && report.bytes_to_host + report.bytes_to_device);
    const AdArgument arguments[] = {{.data = y}, {.data = &seven, .size = sizeof seven}};
    const AdShape one = {.x = 1, .y = 1, .z = 1};
    ad_launch_ptx(ptx, "set", one, one, arguments, 2);
    assert(*y == 7);
  }
  ad_free(y);
  ad_free(total);
}
