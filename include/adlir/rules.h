/* Custom rules of one line, at file scope. adlir.h includes this, and has the other rules. */
#ifndef ADLIR_RULES_H
#define ADLIR_RULES_H

#include <stddef.h>

/* One function follows for each float that `function` takes. It has the same parameters, and
 * returns the partial by that float. */
#define AD_PARTIALS(function, ...)                                                                 \
  ADLIR_REGISTER(slopes, (void *)(function), ADLIR_ADDRESSES(__VA_ARGS__))

/* `function` overwrites the `m` floats or doubles at `output` with a linear map of the `n` at
 * `input`. Those are among its `parameters`, which are in parentheses. `transposed` has the same,
 * and takes m numbers at the first place to n at the second. */
#define AD_LINEAR_RULE(function, transposed, parameters, input, n, output, m)                      \
  _Pragma("GCC diagnostic push")                                                                   \
      _Pragma("GCC diagnostic ignored \"-Wunused-parameter\"") static void                         \
      ADLIR_UNIQUE(adlir_sides_)(ADLIR_UNWRAP parameters, size_t *adlir_counts) {                  \
    (void)sizeof(char[sizeof *(input) == sizeof *(output) && (sizeof *(input) == sizeof(float) ||  \
                                                              sizeof *(input) == sizeof(double))   \
                          ? 1                                                                      \
                          : -1]);                                                                  \
    adlir_linear_sides(input, (size_t)(n), output, (size_t)(m), sizeof *(input), adlir_counts);    \
  }                                                                                                \
  _Pragma("GCC diagnostic pop") ADLIR_REGISTER(linear, (void *)(function), (void *)(transposed),   \
                                               (void *)ADLIR_UNIQUE(adlir_sides_))

/* The rest is how the above is done. */

#define ADLIR_UNWRAP(...) __VA_ARGS__
/* Up to 16, and then nulls. */
#define ADLIR_ADDRESSES(...)                                                                       \
  ADLIR_SIXTEEN(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
#define ADLIR_FOUR(a, b, c, d) (void *)(a), (void *)(b), (void *)(c), (void *)(d)
#define ADLIR_SIXTEEN(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, ...)                         \
  ADLIR_FOUR(a, b, c, d), ADLIR_FOUR(e, f, g, h), ADLIR_FOUR(i, j, k, l), ADLIR_FOUR(m, n, o, p)

/* Adlir knows it by name. */
static __inline__ __attribute__((unused)) void adlir_linear_sides(const void *input, size_t n,
                                                                  const void *output, size_t m,
                                                                  size_t size, size_t *counts) {
  (void)input;
  (void)output;
  counts[1] = n;
  counts[3] = m;
  counts[4] = size;
}

#endif
