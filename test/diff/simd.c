// RUN: %verify
#include "verify.h"

#include <adlir.h>
#include <immintrin.h>

typedef double Quad __attribute__((vector_size(32), aligned(8)));

static double vector_types(const double *x, int n) {
  Quad a = *(const Quad *)x, b = *(const Quad *)(x + 4);
  for (int i = 0; i < 3; i++) {
    a = a * b - __builtin_shufflevector(a, b, 5, 0, 3, 6) / 2;
    b[(i + n) % 4] = a[i];
  }
  return a[0] + a[1] * a[2] - a[3];
}

static double sign_masks(const double *x, int n) {
  __m128d sum = _mm_setzero_pd(), sign = _mm_set1_pd(-0.0);
  for (int i = 0; i < n; i += 2) {
    __m128d v = _mm_sub_pd(_mm_loadu_pd(x + i), _mm_set1_pd(0.7));
    __m128d size = _mm_andnot_pd(sign, v), large = _mm_cmpgt_pd(size, _mm_set1_pd(0.2));
    __m128d root = _mm_or_pd(_mm_sqrt_pd(size), _mm_and_pd(sign, v));
    __m128d chosen = _mm_or_pd(_mm_and_pd(large, root), _mm_andnot_pd(large, _mm_xor_pd(v, sign)));
    sum = _mm_add_pd(_mm_max_pd(sum, v), _mm_min_sd(chosen, _mm_shuffle_pd(v, v, 1)));
  }
  return _mm_cvtsd_f64(sum) * _mm_cvtsd_f64(_mm_unpackhi_pd(sum, sum));
}

__attribute__((target("sse4.1"))) static double horizontal(const double *x, int n) {
  __m128 a = _mm_movelh_ps(_mm_cvtpd_ps(_mm_loadu_pd(x)), _mm_cvtpd_ps(_mm_loadu_pd(x + 2)));
  __m128 b = _mm_set_ps((float)x[4], (float)x[5], (float)-x[6], (float)x[n - 1]);
  __m128 c = _mm_blendv_ps(_mm_hsub_ps(a, b), _mm_addsub_ps(a, b), b);
  c = _mm_hadd_ps(_mm_mul_ps(c, c), _mm_mul_ps(a, _mm_floor_ps(b)));
  return c[0] + 2 * c[1] + 3 * c[2] + 4 * c[3];
}

__attribute__((target("avx512f"))) static double masked(const double *x, int n) {
  __m512d v = _mm512_loadu_pd(x), r = _mm512_mask_rsqrt14_pd(v, 0x5b, v);
  /* Newton's steps hide that the instructions only approximate. */
  __m512d q = _mm512_rcp14_pd(v);
  for (int step = 0; step < n; step++) {
    r = _mm512_mask_mul_pd(r, 0x5b, r, 1.5 - (0.5 * v * r * r));
    q *= 2 - (v * q);
  }
  return _mm512_reduce_add_pd((r + q) * _mm512_mask_roundscale_pd(v, 0x0f, 3 * v, 1));
}

/* The high lanes of a scalar instruction pass through. */
__attribute__((target("sse4.1"))) static double lowest_rounded(const double *x, int n) {
  __m128d pair = _mm_ceil_sd(_mm_loadu_pd(x), _mm_loadu_pd(x + 2));
  __m128 four = _mm_floor_ss(_mm_set1_ps((float)x[4]), _mm_set1_ps((float)x[n - 1]));
  return pair[0] * pair[1] + four[0] * x[5] + four[3];
}

static double estimates(const double *x) {
  __m128 v = _mm_set1_ps((float)*x);
  return _mm_rcp_ps(v)[2] + _mm_rsqrt_ss(v)[0] + _mm_rsqrt_ss(v)[1];
}

/* Only a fused product leaves its rounding error. */
__attribute__((target("fma"))) static double fused(const double *x) {
  __m128d v = _mm_set1_pd(*x), error = _mm_fmaddsub_pd(v, v, _mm_set_pd(-1, 1));
  return error[0] + 2 * error[1];
}

int main(void) {
  double x = 3, g;
  EXPECT(ad_gradient(estimates(ad_input(&x, 1)), &g), estimates(&x));
  expect_near("estimates", g, 1 - 1.0 / 9 - 0.5 / sqrt(27), 1e-6);
  x = 1 + 0x1p-30;
  if (__builtin_cpu_supports("fma")) {
    EXPECT(ad_gradient(fused(ad_input(&x, 1)), &g), 3 * (0x1p-29 + 0x1p-60));
    EXPECT(g, 6 * x);
  }
  VERIFY_SINGLE(lowest_rounded);
  if (__builtin_cpu_supports("avx512f"))
    VERIFY(masked);
  VERIFY(vector_types);
  VERIFY(sign_masks);
  VERIFY_SINGLE(horizontal);
  return failures;
}
