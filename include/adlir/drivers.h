/* The requests behind adlir.h's macros. For each use of a macro, the compiler copies the functions
 * named adlir_with_* that it needs, with the user's call in place of __adlir_call. They are here
 * and not in the runtime so that they can be differentiated again. */
#ifndef ADLIR_DRIVERS_H
#define ADLIR_DRIVERS_H

#include "adlir/results.h"

#ifdef __clang__
#pragma clang system_header
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The compiler replaces all of these. */
__attribute__((nothrow)) double *__adlir_input(const double *x, size_t n);
__attribute__((nothrow)) double *__adlir_output(double *y, size_t m);
__attribute__((nothrow)) double *__adlir_scratch(double *work, size_t count);
/* The same for elements of any type, which `step` tells; see arrays.h. */
__attribute__((nothrow)) void *__adlir_input_of(const void *x, size_t n, const void *step);
__attribute__((nothrow)) void *__adlir_output_of(void *y, size_t m, const void *step);
__attribute__((nothrow)) void *__adlir_scratch_of(void *work, size_t count, const void *step);
__attribute__((nothrow)) double *__adlir_array(void *array, int role, const void *step, void *next);
__attribute__((nothrow)) void *__adlir_anywhere(void);
__attribute__((nothrow)) const AdCall *__adlir_bound(int vector_and_flags);
AdFunction __adlir_call;
/* For 0 and 1: n or m if it is a constant, else 0. For 2: whether a rule allows only one lane.
 * For 3: whether the program has threads or ranks. For 4: the flags of ad_implicit.
 * For 5: whether the driver wants an array of outputs. */
__attribute__((nothrow)) size_t __adlir_known(int what);
/* A string literal, with the request's place in front. */
__attribute__((nothrow)) const char *__adlir_placed(const char *message);
extern int __adlir_const, __adlir_dup, __adlir_dupv, __adlir_width, __adlir_primal_return,
    __adlir_sparsity;
double __enzyme_autodiff_adlir(AdFunction *, ...);
void __enzyme_autodiff_adlir_lanes(AdFunction *, ...);
void __enzyme_fwddiff_adlir(AdFunction *, ...);
void *__enzyme_augmentfwd_adlir(AdFunction *, ...);

/* The dense Jacobian driver. Each sweep seeds a batch of `lanes` columns, or in reverse mode rows.
 * The Python package's generated code uses it too, so it is made of macros: those take float and
 * double arrays alike, and several of them may make up the input or the output. */

/* Spreads a constant count of columns or rows, and its probes, evenly over the fewest sweeps. 0
 * means unknown. */
#define ADLIR_LANES(reverse, count) ADLIR_SPREAD(count, (reverse) ? 8 : 16)
#define ADLIR_SPREAD(count, most)                                                                  \
  (!(count)            ? (most) / 2                                                                \
   : (count) <= (most) ? (count)                                                                   \
                       : 1 + ((count) + 1) / (1 + ((count) + 1) / (most)))

/* The loop over batches. The macros below belong in its body.
 *
 * Several sweeps make one matrix only if the function does the same in each. So all must give the
 * same outputs. Those may hide a difference, as at a zero, so the first and the last sweep also
 * probe: their lane 0 goes in one dense direction, and must give the same too. */
#define ADLIR_EACH_BATCH(count, lanes)                                                             \
  for (size_t adlir_count = (count), adlir_lanes = (lanes), adlir_sweep = 0,                       \
              adlir_sweeps = adlir_count <= adlir_lanes ? 1 : 1 + (adlir_count + 1) / adlir_lanes; \
       adlir_sweep < adlir_sweeps; adlir_sweep++)
#define ADLIR_PROBES (adlir_sweeps > 1 && (!adlir_sweep || adlir_sweep + 1 == adlir_sweeps))
/* The column or row of lane 0, were it no probe. */
#define ADLIR_FIRST (adlir_sweep * adlir_lanes - (adlir_sweeps > 1) - (adlir_sweep && ADLIR_PROBES))

/* The seeded arrays lie end to end, and this one has `count` elements from `offset` on. Visits the
 * lanes whose index `adlir_at` is within it. A constant trip count lets the loop be unrolled. */
#define ADLIR_EACH_LANE(offset, count)                                                             \
  for (size_t adlir_lane = 0, adlir_at = ADLIR_FIRST - (offset); adlir_lane < adlir_lanes;         \
       adlir_lane++, adlir_at++)                                                                   \
    if (adlir_at < (size_t)(count) && (adlir_lane || !ADLIR_PROBES))

/* Sets the batch's directions in a seeded array's shadow, or with a `value` of 0 clears them. */
#define ADLIR_SEED(shadow, offset, count, value)                                                   \
  {                                                                                                \
    for (size_t adlir_i = 0; ADLIR_PROBES && adlir_i < (size_t)(count); adlir_i++)                 \
      (shadow)[adlir_i] = (value) * ADLIR_PROBE((offset) + adlir_i);                               \
    ADLIR_EACH_LANE(offset, count) { (shadow)[adlir_lane * (count) + adlir_at] = (value); }        \
  }

/* After a sweep, for each array of outputs (`is_output`) and each shadow that is not seeded. `kept`
 * has room for `count`. These raise `adlir_gap` and `adlir_size`, which start at 0. */
#define ADLIR_COMPARE(kept, given, count, is_output)                                               \
  {                                                                                                \
    if ((is_output) ? adlir_sweeps > 1 : ADLIR_PROBES)                                             \
      for (size_t adlir_i = 0; adlir_i < (size_t)(count); adlir_i++) {                             \
        if (!adlir_sweep)                                                                          \
          (kept)[adlir_i] = (given)[adlir_i];                                                      \
        adlir_compare((kept)[adlir_i], (given)[adlir_i], &adlir_gap, &adlir_size);                 \
      }                                                                                            \
  }
/* After the loop. */
#define ADLIR_REQUIRE_REPEATS(complaint, threaded)                                                 \
  if (adlir_gap > ADLIR_REPEAT_TOLERANCE(threaded) * adlir_size)                                   \
    __adlir_fail(complaint);

/* These copy the batch into the m by n block of one output and one input, in the block's order.
 * `offset` is the seeded array's. */
#define ADLIR_SCATTER_COLUMNS(block, m, n, dy, offset)                                             \
  for (size_t adlir_i = 0; adlir_i < (size_t)(m); adlir_i++) {                                     \
    ADLIR_EACH_LANE(offset, n) {                                                                   \
      (block)[adlir_i * (n) + adlir_at] = (dy)[adlir_lane * (m) + adlir_i];                        \
    }                                                                                              \
  }
/* clang-format off */
#define ADLIR_SCATTER_ROWS(block, m, n, dx, offset)                                                \
  {                                                                                                \
    ADLIR_EACH_LANE(offset, m) {                                                                   \
      for (size_t adlir_i = 0; adlir_i < (size_t)(n); adlir_i++)                                   \
        (block)[adlir_at * (n) + adlir_i] = (dx)[adlir_lane * (n) + adlir_i];                      \
    }                                                                                              \
  }
/* clang-format on */

#define ADLIR_COLUMN_LANES (__adlir_known(2) ? 1 : ADLIR_LANES(0, __adlir_known(0)))
#define ADLIR_ROW_LANES (__adlir_known(2) ? 1 : ADLIR_LANES(1, __adlir_known(1)))
#define ADLIR_SWEEP(name, request, function, ...)                                                  \
  ADLIR_DRIVER void adlir_with_##name(const AdCall *call, double *x, double *dx, double *dy) {     \
    request(function, __VA_ARGS__, __adlir_dupv, call->n * sizeof *x, x, dx, __adlir_dupv,         \
            call->m * sizeof *x, call->y, dy, __adlir_const, call->rest);                          \
  }

ADLIR_DRIVER double *adlir_zeros(size_t count) {
  double *zeros = (double *)__builtin_calloc(count + 1, sizeof *zeros);
  if (!zeros)
    __adlir_fail("error: out of memory in a derivative");
  return zeros;
}

ADLIR_DRIVER void adlir_clear(double *to, size_t count) {
  for (size_t i = 0; i < count; i++)
    to[i] = 0;
}

ADLIR_DRIVER void adlir_copy(double *to, const double *from, size_t count) {
  for (size_t i = 0; i < count; i++)
    to[i] = from[i];
}

ADLIR_DRIVER double adlir_with_gradient(const AdCall *call, double *gradient) {
  adlir_clear(gradient, call->n);
  return __enzyme_autodiff_adlir(__adlir_call, __adlir_primal_return, __adlir_dup, call->x,
                                 gradient, __adlir_const, call->y, __adlir_const, call->rest);
}

/* The gradient, as a function from n numbers to n. */
ADLIR_DRIVER double adlir_with_slope(double *x, double *gradient, void *rest) {
  AdCall call = *(const AdCall *)rest;
  call.x = x;
  adlir_with_gradient(&call, gradient);
  return 0;
}

ADLIR_SWEEP(tangent, __enzyme_fwddiff_adlir, __adlir_call, __adlir_width, 1)
ADLIR_SWEEP(columns, __enzyme_fwddiff_adlir, __adlir_call, __adlir_width, ADLIR_COLUMN_LANES)
ADLIR_SWEEP(rows, __enzyme_autodiff_adlir_lanes, __adlir_call, __adlir_width, ADLIR_ROW_LANES)
ADLIR_SWEEP(sets, __enzyme_fwddiff_adlir, __adlir_call, __adlir_sparsity)
ADLIR_SWEEP(colours, __enzyme_fwddiff_adlir, __adlir_call, __adlir_width, AD_SPARSE_LANES)
ADLIR_SWEEP(long_rows, __enzyme_autodiff_adlir_lanes, __adlir_call, __adlir_width, AD_SPARSE_LANES)
ADLIR_SWEEP(slope_tangent, __enzyme_fwddiff_adlir, adlir_with_slope, __adlir_width, 1)
ADLIR_SWEEP(slope_columns, __enzyme_fwddiff_adlir, adlir_with_slope, __adlir_width,
            ADLIR_COLUMN_LANES)
ADLIR_SWEEP(slope_sets, __enzyme_fwddiff_adlir, adlir_with_slope, __adlir_sparsity)
ADLIR_SWEEP(slope_colours, __enzyme_fwddiff_adlir, adlir_with_slope, __adlir_width, AD_SPARSE_LANES)

/* The function may write its input, so each sweep gets a copy of that and of the direction. */
ADLIR_DRIVER void adlir_along(const AdCall *call, AdSweep *sweep, const double *dx, double *dy) {
  double *x = adlir_zeros(2 * call->n);
  adlir_copy(x, call->x, call->n);
  adlir_copy(x + call->n, dx, call->n);
  adlir_clear(dy, call->m);
  sweep(call, x, x + call->n, dy);
  __builtin_free(x);
}

/* The function may write its input and read its output, so each sweep starts from copies. It runs
 * even for an empty matrix, since it gives the output too. */
ADLIR_DRIVER void adlir_fill(const AdCall *call, AdSweep *sweep, size_t lanes, int reverse,
                             double *jacobian) {
  size_t n = call->n, m = call->m, seeded = reverse ? m : n;
  double *x = adlir_zeros((n + m) * (lanes + 2) + m), *y = x + n, *dx = y + m, *dy = dx + n * lanes;
  double *kept = dy + m * lanes, adlir_gap = 0, adlir_size = 0;
  adlir_copy(y, call->y, m);
  ADLIR_EACH_BATCH(seeded, lanes) {
    adlir_copy(x, call->x, n);
    adlir_copy(call->y, y, m);
    adlir_clear(dx, (n + m) * lanes);
    ADLIR_SEED(reverse ? dy : dx, 0, seeded, 1)
    sweep(call, x, dx, dy);
    ADLIR_COMPARE(kept, call->y, m, 1)
    ADLIR_COMPARE(kept + m, reverse ? dx : dy, reverse ? n : m, 0)
    if (reverse) {
      ADLIR_SCATTER_ROWS(jacobian, m, n, dx, 0)
    } else {
      ADLIR_SCATTER_COLUMNS(jacobian, m, n, dy, 0)
    }
  }
  __builtin_free(x);
  ADLIR_REQUIRE_REPEATS(__adlir_placed(ADLIR_NOT_REPEATABLE), __adlir_known(3))
}

ADLIR_DRIVER void adlir_with_jvp(const AdCall *call, const double *dx, double *dy) {
  adlir_along(call, adlir_with_tangent, dx, dy);
}

ADLIR_DRIVER AdPullback *adlir_with_vjp(const AdCall *call) {
  double *shadows = adlir_zeros(call->n + call->m);
  void *tape = __enzyme_augmentfwd_adlir(__adlir_call, __adlir_dup, call->x, shadows, __adlir_dup,
                                         call->y, shadows + call->n, __adlir_const, call->rest);
  return __adlir_pullback(call, tape, shadows);
}

ADLIR_DRIVER void adlir_with_jacobian(const AdCall *call, double *jacobian) {
  size_t n = __adlir_known(0) ? __adlir_known(0) : call->n;
  size_t m = __adlir_known(1) ? __adlir_known(1) : call->m;
  if (ADLIR_PREFERS_REVERSE(n, m))
    adlir_fill(call, adlir_with_rows, ADLIR_ROW_LANES, 1, jacobian);
  else
    adlir_fill(call, adlir_with_columns, ADLIR_COLUMN_LANES, 0, jacobian);
}

ADLIR_DRIVER AdCall adlir_slope_call(const AdCall *call, double *gradient) {
  AdCall slope = {call->x, call->n, gradient, call->n, (void *)call};
  return slope;
}

ADLIR_DRIVER void adlir_with_hvp(const AdCall *call, const double *v, double *product) {
  AdCall slope = adlir_slope_call(call, adlir_zeros(call->n));
  adlir_along(&slope, adlir_with_slope_tangent, v, product);
  __builtin_free(slope.y);
}

ADLIR_DRIVER void adlir_with_hessian(const AdCall *call, double *hessian) {
  AdCall slope = adlir_slope_call(call, adlir_zeros(call->n));
  adlir_fill(&slope, adlir_with_slope_columns, ADLIR_COLUMN_LANES, 0, hessian);
  __builtin_free(slope.y);
}

ADLIR_DRIVER void adlir_with_sparse_jacobian(const AdCall *call, AdSparse *matrix) {
  __adlir_sparse_at(__adlir_placed(ADLIR_NOT_REPEATABLE), (int)__adlir_known(3), call,
                    adlir_with_sets, adlir_with_colours, adlir_with_long_rows, matrix);
}

ADLIR_DRIVER void adlir_with_sparse_hessian(const AdCall *call, AdSparse *matrix) {
  AdCall slope = adlir_slope_call(call, 0);
  __adlir_sparse_at(__adlir_placed(ADLIR_NOT_REPEATABLE), (int)__adlir_known(3), &slope,
                    adlir_with_slope_sets, adlir_with_slope_colours, 0, matrix);
}

ADLIR_DRIVER AdCheck adlir_with_check(const AdCall *call) {
  double *x = adlir_zeros(2 * call->n);
  adlir_copy(x, call->x, call->n);
  adlir_with_slope(x, x + call->n, (void *)call);
  AdCheck check = __adlir_check(call, __adlir_call, x + call->n);
  __builtin_free(x);
  return check;
}

#undef ADLIR_DRIVER
#undef ADLIR_COLUMN_LANES
#undef ADLIR_ROW_LANES
#undef ADLIR_SWEEP

#ifdef __cplusplus
}
#endif

#endif
