/* Bodies that replace library functions inside a derivative: adlir_model_NAME replaces NAME.
 * They are built to bitcode and differentiated like the user's code, so they may call only what has
 * a rule or a known effect. A `pair_` model replaces the LLVM intrinsic of that name. */
#pragma once

#include "runtime/core/platform.h"

#define MODEL_ATTRIBUTES __attribute__((always_inline, visibility("default")))
#define MODEL(name) MODEL_ATTRIBUTES adlir_model_##name
#define INLINE static inline __attribute__((always_inline))
#pragma clang diagnostic ignored "-Wmissing-prototypes"

#define PURE __attribute__((const))
PURE float adlir_detach_float(float value), adlir_slopedf(float value, float slope, float x);
PURE double adlir_detach_double(double value), adlir_sloped(double value, double slope, double x);
PURE long double adlir_detach_long_double(long double value);
PURE long double adlir_slopedl(long double value, long double slope, long double x);

/* x without its derivative. */
#define DETACHED(x)                                                                                \
  _Generic((x),                                                                                    \
      float: adlir_detach_float,                                                                   \
      long double: adlir_detach_long_double,                                                       \
      default: adlir_detach_double)(x)
/* `value`, whose derivative gains `slope` times that of x. Higher orders differentiate `slope`. */
#define SLOPED(value, slope, x)                                                                    \
  _Generic((value), float: adlir_slopedf, long double: adlir_slopedl, default: adlir_sloped)(      \
      value, slope, x)
/* One expression's value, with all the derivatives of another that equals it but for rounding. */
#define VALUED(value, formula) SLOPED(DETACHED(value), 1, formula)

/* The library's own NAME, for a function of numbers that are detached. Declare it with this name.
 */
#define OWN(name) __adlir_own_##name
