// Masked, gathering and permuting intrinsics, as far as this processor has them.
// RUN: %verify
#include "verify.h"

#include <immintrin.h>

#define TARGET(name) __attribute__((target(name)))

TARGET("avx2") static double narrow(const double *x, int n) {
  double out[4] = {x[7], x[6], x[5], x[4]};
  __m256i mask = _mm256_set_epi64x(0, -1, n > 4 ? -1 : 0, -1);
  __m256d loaded = _mm256_maskload_pd(x + n - 3, mask);
  __m256d gathered = _mm256_i32gather_pd(x, _mm_set_epi32(1, n - 2, 1, 3), 8);
  __m256d moved = _mm256_permutevar_pd(gathered, _mm256_set_epi64x(0, 2, 0, n / 4));
  _mm256_maskstore_pd(out, mask, _mm256_mul_pd(loaded, moved));
  return out[0] + 2 * out[1] + out[2] * out[3];
}

TARGET("avx512f") static double wide(const double *x, int n) {
  double out[8] = {1, 2, 3, 4, 5, 6, 7, 8}, packed[8] = {0}, sum = 0;
  __m512i order = _mm512_set_epi64(0, 2, 4, 6, 1, 3, 5, n - 1);
  __m512d loaded = _mm512_maskz_loadu_pd((__mmask8)(0xe3 + n), x);
  __m512d gathered = _mm512_mask_i64gather_pd(loaded, 0x3c, order, x, 8);
  __m512d product = _mm512_mul_pd(gathered, _mm512_permutexvar_pd(order, loaded));
  _mm512_mask_i64scatter_pd(out, 0x7e, order, _mm512_permutex2var_pd(product, order, loaded), 8);
  _mm512_mask_compressstoreu_pd(packed, (__mmask8)(0x55 + n), product);
  for (int i = 0; i < 8; i++)
    sum += (i + 1) * out[i] + sin(packed[i] + i);
  return sum;
}

__attribute__((target_clones("avx2", "default"))) static double cloned(const double *x, int n) {
  return x[0] * sin(x[n - 1]);
}

static double calls_clone(const double *x, int n) { return cloned(x, n) * x[1]; }

int main(void) {
  if (__builtin_cpu_supports("avx2"))
    VERIFY(narrow);
  if (__builtin_cpu_supports("avx512f"))
    VERIFY(wide);
  VERIFY(calls_clone);
  return failures;
}
