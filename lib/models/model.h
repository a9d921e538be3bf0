/* Bodies that replace library functions inside a derivative: adlir_model_NAME replaces NAME.
 * They are built to bitcode and differentiated like the user's code, so they may call only what has
 * a rule or a known effect. A `pair_` model replaces the LLVM intrinsic of that name. */
#pragma once

#include "runtime/core/platform.h"

#define MODEL_ATTRIBUTES __attribute__((always_inline, visibility("default")))
#define MODEL(name) MODEL_ATTRIBUTES adlir_model_##name
#define INLINE static inline __attribute__((always_inline))
#pragma clang diagnostic ignored "-Wmissing-prototypes"
