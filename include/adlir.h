/* Adlir's interface for C, C++ and CUDA programs. ad-cc finds this header by itself.
 * docs/derivatives.md has examples. */
#ifndef ADLIR_H
#define ADLIR_H

#include "adlir/arrays.h"
#include "adlir/checkpoint.h"
#include "adlir/drivers.h"
#include "adlir/ranks.h"
#include "adlir/rules.h"
#include "adlir/solvers.h"
#ifndef __CUDA__
#include "adlir/kernel.h"
#endif

/* Derivatives. `call` is an ordinary call, which the compiler checks as such, with these around
 * some of its arguments. The others are constant. Each is evaluated once. */

/* The `n` elements to differentiate by: floats, doubles, or structs of them. A call may have
 * several inputs, whose floats then count end to end. */
#define ad_input(x, n) ADLIR_TYPED_AS(input, x, n)
/* The `m` elements that the function writes. Without any, its result is the one output. */
#define ad_output(y, m) ADLIR_TYPED_AS(output, y, m)
/* `count` elements that the function works in. It gets a copy of them. */
#define ad_scratch(work, count) ADLIR_TYPED_AS(scratch, work, count)

/* The arrays below are of floats or doubles. One for a single input or output may have its type. */

/* Gives the function's result, and writes its n derivatives: to one array, or one for each input.
 */
#define ad_gradient(call, ...) ADLIR_DERIVE(call, 0, gradient, ADLIR_GRADIENTS(__VA_ARGS__))
/* Writes the m entries of J dx. */
#define ad_jvp(call, dx, dy)                                                                       \
  ADLIR_DERIVE(call, 1, jvp, ADLIR_READS(dx, ADLIR_N), ADLIR_WRITES(dy, ADLIR_M, 0))
/* Runs the call, and gives an AdPullback * for ad_pullback. */
#define ad_vjp(call) ((void)(call), adlir_with_vjp(__adlir_bound(1)))
/* Writes m rows of n entries. */
#define ad_jacobian(call, out)                                                                     \
  ADLIR_DERIVE(call, 1, jacobian, ADLIR_WRITES(out, ADLIR_M | ADLIR_N, 0))
/* Writes the n entries of H v. */
#define ad_hvp(call, v, product)                                                                   \
  ADLIR_DERIVE(call, 0, hvp, ADLIR_READS(v, ADLIR_N), ADLIR_WRITES(product, ADLIR_N, 0))
/* Writes n rows of n entries. */
#define ad_hessian(call, out)                                                                      \
  ADLIR_DERIVE(call, 0, hessian, ADLIR_WRITES(out, ADLIR_N | ADLIR_N_AGAIN, 0))
/* These fill in an AdSparse *, which starts zeroed and keeps its pattern for as long as that fits.
 */
#define ad_sparse_jacobian(call, matrix) ADLIR_DERIVE(call, 1, sparse_jacobian, matrix)
#define ad_sparse_hessian(call, matrix) ADLIR_DERIVE(call, 0, sparse_hessian, matrix)
/* Compares the gradient with differences of the function, and gives an AdCheck. */
#define ad_check_gradient(call) ((void)(call), adlir_with_check(__adlir_bound(0)))

/* Custom rules, at file scope. */

/* `rule` takes the function's arguments and a double *, writes there the partial by each float
 * argument, and returns the function's result. It serves every mode, order and width. */
#define AD_RULE(function, rule) ADLIR_REGISTER(partials, (void *)(function), (void *)(rule))
/* For a function that takes arrays. docs/custom-rules.md has the signatures. */
#define AD_FORWARD_RULE(function, rule)                                                            \
  ADLIR_REGISTER(derivative, (void *)(function), (void *)(rule))
#define AD_REVERSE_RULE(function, forward_half, reverse_half)                                      \
  ADLIR_REGISTER(gradient, (void *)(function), (void *)(forward_half), (void *)(reverse_half))

/* No derivative, on purpose. */

/* On a field, a variable or a global: it holds no derivative, and to store one there is an error.
 * On a function: what it returns and writes has none. */
#ifdef __clang__
#define AD_NO_DIFF __attribute__((annotate("adlir_no_diff")))
#else
#define AD_NO_DIFF
#endif

/* Evaluates a call, or any expression or statement, as if it were in an AD_NO_DIFF function. */
#define ad_no_diff(...) ADLIR_NO_DIFF(ADLIR_UNIQUE(adlir_scope_), __VA_ARGS__)

/* ad_detach(x) is x, with no derivative. A float stays a float; any other number gives a double. */
#ifndef __cplusplus
#define ad_detach(value)                                                                           \
  (__extension__ _Generic((value), float: adlir_detach_float, default: adlir_detach_double)(value))
#endif

/* The rest is how the above is done. */

#define ADLIR_DERIVE(call, vector, driver, ...)                                                    \
  ((void)(call), adlir_with_##driver(__adlir_bound(vector), __VA_ARGS__))
#define ADLIR_JOIN(a, b) a##b
#define ADLIR_EXPANDED_JOIN(a, b) ADLIR_JOIN(a, b)
#define ADLIR_UNIQUE(prefix) ADLIR_EXPANDED_JOIN(prefix, __LINE__)
#define ADLIR_REGISTER(kind, ...)                                                                  \
  __attribute__((used)) static void *const ADLIR_UNIQUE(adlir__enzyme_register_##kind##_)[] = {    \
      __VA_ARGS__}
#define ADLIR_NO_DIFF(scope, ...)                                                                  \
  (__extension__({                                                                                 \
    char scope __attribute__((cleanup(adlir_no_diff_end))) = 0;                                    \
    adlir_no_diff_begin(&scope);                                                                   \
    __VA_ARGS__;                                                                                   \
  }))

#ifdef __CUDA__
#define ADLIR_FUNCTION static __inline__ __attribute__((host, device, unused))
#else
#define ADLIR_FUNCTION static __inline__ __attribute__((unused))
#endif

/* Adlir knows these by name. Outside a derivative they cost nothing. */
ADLIR_FUNCTION float adlir_detach_float(float value) { return value; }
ADLIR_FUNCTION double adlir_detach_double(double value) { return value; }
ADLIR_FUNCTION void adlir_no_diff_begin(const char *scope) { (void)scope; }
ADLIR_FUNCTION void adlir_no_diff_end(const char *scope) { (void)scope; }

#ifdef __cplusplus
ADLIR_FUNCTION float ad_detach(float value) { return adlir_detach_float(value); }
template <class Number> ADLIR_FUNCTION double ad_detach(Number value) {
  return adlir_detach_double(static_cast<double>(value));
}
#endif

#undef ADLIR_FUNCTION

#endif
