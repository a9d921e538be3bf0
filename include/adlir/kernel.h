/* Kernels in plain C or C++, which run on a GPU if there is one and on the CPU if not. adlir.h
 * includes this. docs/gpu.md has examples. */
#ifndef ADLIR_KERNEL_H
#define ADLIR_KERNEL_H

#include "adlir/offload.h"

#ifdef __clang__
#define ADLIR_MARK(text) __attribute__((annotate(text)))
#else
#define ADLIR_MARK(text)
#endif

/* On a function that returns nothing, and is only launched. */
#define AD_KERNEL ADLIR_MARK("adlir_kernel")

/* Runs `kernel(arguments)` in each thread of each block. The two counts are integers or AdShapes.
 * Each pointer among the arguments, also inside a struct, is null or into memory from ad_alloc. */
#define ad_launch(blocks, threads, ...)                                                            \
  do {                                                                                             \
    const AdShape adlir_grid = ADLIR_SHAPE(blocks), adlir_block = ADLIR_SHAPE(threads);            \
    __VA_ARGS__;                                                                                   \
    __adlir_launch(adlir_grid.x, adlir_grid.y, adlir_grid.z, adlir_block.x, adlir_block.y,         \
                   adlir_block.z);                                                                 \
  } while (0)

/* Each is an int. The axis is 0, 1 or 2. */
#define ad_thread_id(axis) __adlir_coordinate(AD_THREAD_ID + (axis))
#define ad_block_id(axis) __adlir_coordinate(AD_BLOCK_ID + (axis))
#define ad_block_dim(axis) __adlir_coordinate(AD_BLOCK_DIM + (axis))
#define ad_grid_dim(axis) __adlir_coordinate(AD_GRID_DIM + (axis))
#define ad_global_id(axis) (ad_block_id(axis) * ad_block_dim(axis) + ad_thread_id(axis))
#define ad_lane_id() __adlir_coordinate(AD_LANE_ID)

/* Waits for the threads of the block that have not returned. */
#define ad_barrier() __adlir_barrier()

/* The float, double or int of another of the warp's 32 lanes, all of which must take part. A lane
 * that would look past either end gets its own. */
#define ad_shuffle(value, lane) ADLIR_SHUFFLE(value)(value, (lane) & 31, ~0U)
#define ad_shuffle_down(value, by) ad_shuffle(value, adlir_lane_at(by))
#define ad_shuffle_up(value, by) ad_shuffle(value, adlir_lane_at(-(by)))
#define ad_shuffle_xor(value, bits) ad_shuffle(value, ad_lane_id() ^ (bits))

/* For a float, a double or an integer. Gives what was there before. */
#define ad_atomic_add(address, term) __atomic_fetch_add(address, term, __ATOMIC_RELAXED)

/* Say where a pointer points, as in `float AD_SHARED *p`. On the host they mean nothing. */
#if defined __clang__ && !defined __cplusplus
#define AD_GLOBAL __attribute__((btf_type_tag("adlir_global")))
#define AD_SHARED __attribute__((btf_type_tag("adlir_shared")))
#define AD_CONSTANT __attribute__((btf_type_tag("adlir_constant")))
#define AD_LOCAL __attribute__((btf_type_tag("adlir_local")))
#else
#define AD_GLOBAL
#define AD_SHARED
#define AD_CONSTANT
#define AD_LOCAL
#endif

/* Say where a variable lives, in place of `static`. A block's starts undefined. */
#define AD_IN_SHARED ADLIR_MARK("adlir_shared") static __thread
#define AD_IN_CONSTANT ADLIR_MARK("adlir_constant") static const

/* The rest is how the above is done. */

static __inline__ __attribute__((unused)) AdShape ad_shape(long x, long y, long z) {
  AdShape shape = {x, y, z};
  return shape;
}

static __inline__ __attribute__((unused)) AdShape adlir_row(long x) { return ad_shape(x, 1, 1); }
static __inline__ __attribute__((unused)) AdShape adlir_same(AdShape shape) { return shape; }

static __inline__ __attribute__((unused)) int adlir_lane_at(int distance) {
  int lane = ad_lane_id() + distance;
  return lane >= 0 && lane < 32 ? lane : ad_lane_id();
}

#ifdef __cplusplus
static __inline__ __attribute__((unused)) AdShape adlir_same(long x) { return adlir_row(x); }
template <class T> inline T adlir_shuffle(T value, int lane, unsigned mask);
template <> inline float adlir_shuffle(float value, int lane, unsigned mask) {
  return __adlir_shuffle_float(value, lane, mask);
}
template <> inline double adlir_shuffle(double value, int lane, unsigned mask) {
  return __adlir_shuffle_double(value, lane, mask);
}
template <> inline int adlir_shuffle(int value, int lane, unsigned mask) {
  return __adlir_shuffle_int(value, lane, mask);
}
#define ADLIR_SHAPE(count) adlir_same(count)
#define ADLIR_SHUFFLE(value) adlir_shuffle
#else
#define ADLIR_SHAPE(count)                                                                         \
  (__extension__ _Generic((count), AdShape: adlir_same, default: adlir_row)(count))
#define ADLIR_SHUFFLE(value)                                                                       \
  (__extension__ _Generic((value),                                                                 \
       float: __adlir_shuffle_float,                                                               \
       double: __adlir_shuffle_double,                                                             \
       int: __adlir_shuffle_int))
#endif

#endif
