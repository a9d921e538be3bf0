/* Models of FFTW for one precision. A transform is linear, so its rule is the plan as an operator.
 *
 * fftw_execute does not name its arrays. Where the planner's call is in sight, import takes them
 * from there; else the runtime finds them, and their shadows, by the addresses in the plan. */
#include "models/library.h"
#include "runtime/fftw/calls.h"

#define MODEL_OF(name) MODEL(name)
void *FFTW(malloc)(size_t bytes), FFTW(destroy_plan)(void *plan);

/* Gives the plan. lib/import/prepare/plans.c replaces it. */
void *__adlir_planned(void *plan, void *in, ptrdiff_t in_reals, void *out, ptrdiff_t out_reals,
                      ptrdiff_t size);
Real *__adlir_plan_array(const void *plan, int side, size_t address, ptrdiff_t bytes, int is_inner);

Real *MODEL_OF(FFTW(alloc_real))(size_t count) { return FFTW(malloc)(count * sizeof(Real)); }
Real *MODEL_OF(FFTW(alloc_complex))(size_t count) { return FFTW(malloc)(2 * count * sizeof(Real)); }
/* The reverse sweep has yet to plan, and to destroy plans. */
void MODEL_OF(FFTW(cleanup))(void) {}

INLINE void transform(const void *plan, Real *in, Real *out) {
  ptrdiff_t in_reals = OURS(reals)(plan, 0), out_reals = OURS(reals)(plan, 1);
  size_t map = OURS(operator)(plan);
  __adlir_linear(in, sizeof(Real), in_reals, 1, 1, 1, out, sizeof(Real), out_reals, 1, 1, 1, map,
                 0);
  /* Some plans overwrite their input. */
  __adlir_updates(in, in_reals * (ptrdiff_t)sizeof(Real));
  __adlir_updates(out, out_reals * (ptrdiff_t)sizeof(Real));
  __adlir_operate(map, 0, in, out);
  __adlir_close_operator(map);
}

INLINE Real *array_of(const void *plan, int side) {
  return __adlir_plan_array(plan, side, OURS(address)(plan, side),
                            OURS(reals)(plan, side) * (ptrdiff_t)sizeof(Real), 0);
}

void MODEL_OF(FFTW(execute))(void *plan) { transform(plan, array_of(plan, 0), array_of(plan, 1)); }
void MODEL_OF(LEGACY(execute))(void **plan) {
  transform(*plan, array_of(*plan, 0), array_of(*plan, 1));
}
void MODEL_OF(LEGACY(destroy_plan))(void **plan) { FFTW(destroy_plan)(*plan); }

#define EXECUTE(name)                                                                              \
  void MODEL_OF(FFTW(name))(void *plan, Real *in, Real *out) { transform(plan, in, out); }         \
  void MODEL_OF(LEGACY(name))(void **plan, Real *in, Real *out) { transform(*plan, in, out); }
EXECUTE(execute_dft)
EXECUTE(execute_dft_r2c)
EXECUTE(execute_dft_c2r)
EXECUTE(execute_r2r)

/* A planner that measures overwrites both arrays. */
INLINE void *planned(void *plan, Real *in, Real *out) {
  ptrdiff_t in_reals = OURS(reals)(plan, 0), out_reals = OURS(reals)(plan, 1);
  __adlir_updates(in, in_reals * (ptrdiff_t)sizeof(Real));
  __adlir_updates(out, out_reals * (ptrdiff_t)sizeof(Real));
  return __adlir_planned(plan, in, in_reals, out, out_reals, sizeof(Real));
}

#define PLANNER(name, parameters, arguments)                                                       \
  void *FFTW(name) parameters;                                                                     \
  void *MODEL_OF(FFTW(name)) parameters { return planned(FFTW(name) arguments, in, out); }

#define LIST(...) __VA_ARGS__
#define ARRAYS Real *in, Real *out
#define GURU(name, parameters, arguments)                                                          \
  PLANNER(name, (int rank, void *axes, int batch_rank, void *batch, ARRAYS, LIST parameters),      \
          (rank, axes, batch_rank, batch, in, out, LIST arguments))

/* The parameters are those after the arrays. */
#define ANY_RANK(name, parameters, arguments)                                                      \
  PLANNER(plan_##name, (int rank, int *n, ARRAYS, LIST parameters),                                \
          (rank, n, in, out, LIST arguments))                                                      \
  PLANNER(plan_many_##name,                                                                        \
          (int rank, int *n, int count, Real *in, int *in_sizes, int in_stride, int in_distance,   \
           Real *out, int *out_sizes, int out_stride, int out_distance, LIST parameters),          \
          (rank, n, count, in, in_sizes, in_stride, in_distance, out, out_sizes, out_stride,       \
           out_distance, LIST arguments))                                                          \
  GURU(plan_guru_##name, parameters, arguments)                                                    \
  GURU(plan_guru64_##name, parameters, arguments)

#define EACH_RANK(name, parameters, arguments)                                                     \
  ANY_RANK(name, parameters, arguments)                                                            \
  PLANNER(plan_##name##_1d, (int l, ARRAYS, LIST parameters), (l, in, out, LIST arguments))        \
  PLANNER(plan_##name##_2d, (int l, int m, ARRAYS, LIST parameters),                               \
          (l, m, in, out, LIST arguments))                                                         \
  PLANNER(plan_##name##_3d, (int l, int m, int n, ARRAYS, LIST parameters),                        \
          (l, m, n, in, out, LIST arguments))

EACH_RANK(dft, (int sign, unsigned flags), (sign, flags))
EACH_RANK(dft_r2c, (unsigned flags), (flags))
EACH_RANK(dft_c2r, (unsigned flags), (flags))
ANY_RANK(r2r, (int *kinds, unsigned flags), (kinds, flags))
PLANNER(plan_r2r_1d, (int l, ARRAYS, int a, unsigned flags), (l, in, out, a, flags))
PLANNER(plan_r2r_2d, (int l, int m, ARRAYS, int a, int b, unsigned flags),
        (l, m, in, out, a, b, flags))
PLANNER(plan_r2r_3d, (int l, int m, int n, ARRAYS, int a, int b, int c, unsigned flags),
        (l, m, n, in, out, a, b, c, flags))

/* Fortran's arrays have their axes in the other order. */
#define OLD_PLANNER(name, parameters, arguments)                                                   \
  void MODEL_OF(LEGACY(name))(void **plan, LIST parameters) {                                      \
    *plan = planned(FFTW(name) arguments, in, out);                                                \
  }
#define OLD_RANKS(name, parameters, arguments)                                                     \
  OLD_PLANNER(plan_##name##_1d, (int *l, ARRAYS, LIST parameters), (*l, in, out, LIST arguments))  \
  OLD_PLANNER(plan_##name##_2d, (int *l, int *m, ARRAYS, LIST parameters),                         \
              (*m, *l, in, out, LIST arguments))                                                   \
  OLD_PLANNER(plan_##name##_3d, (int *l, int *m, int *n, ARRAYS, LIST parameters),                 \
              (*n, *m, *l, in, out, LIST arguments))

OLD_RANKS(dft, (int *sign, unsigned *flags), (*sign, *flags))
OLD_RANKS(dft_r2c, (unsigned *flags), (*flags))
OLD_RANKS(dft_c2r, (unsigned *flags), (*flags))
OLD_PLANNER(plan_r2r_1d, (int *l, ARRAYS, int *a, unsigned *flags), (*l, in, out, *a, *flags))
OLD_PLANNER(plan_r2r_2d, (int *l, int *m, ARRAYS, int *a, int *b, unsigned *flags),
            (*m, *l, in, out, *b, *a, *flags))
