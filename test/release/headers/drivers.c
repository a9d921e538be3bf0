// adlir/drivers.h, and the functions of other headers that only the compiler or MPI's part of the
// runtime defines. adlir.c runs the drivers; here each is held to its type.
// RUN: ad-cc %strict -I%root/include -fsyntax-only %s
#include <adlir/drivers.h>
#include <adlir/offload.h>
#include <adlir/runtime.h>

#define DECLARED(name, Result, ...)                                                                \
  _Static_assert(__builtin_types_compatible_p(__typeof__(name), Result(__VA_ARGS__)), #name)

DECLARED(__adlir_input, double *, const double *, size_t);
DECLARED(__adlir_output, double *, double *, size_t);
DECLARED(__adlir_scratch, double *, double *, size_t);
DECLARED(__adlir_bound, const AdCall *, int);
DECLARED(__adlir_call, double, double *, double *, void *);
DECLARED(__adlir_known, size_t, int);
DECLARED(__enzyme_autodiff_adlir, double, AdFunction *, ...);
DECLARED(__enzyme_autodiff_adlir_lanes, void, AdFunction *, ...);
DECLARED(__enzyme_fwddiff_adlir, void, AdFunction *, ...);
DECLARED(__enzyme_augmentfwd_adlir, void *, AdFunction *, ...);
DECLARED(adlir_zeros, double *, size_t);
DECLARED(adlir_clear, void, double *, size_t);
DECLARED(adlir_copy, void, double *, const double *, size_t);
DECLARED(adlir_with_gradient, double, const AdCall *, double *);
DECLARED(adlir_with_slope, double, double *, double *, void *);
DECLARED(adlir_with_tangent, void, const AdCall *, double *, double *, double *);
DECLARED(adlir_with_columns, void, const AdCall *, double *, double *, double *);
DECLARED(adlir_with_rows, void, const AdCall *, double *, double *, double *);
DECLARED(adlir_with_sets, void, const AdCall *, double *, double *, double *);
DECLARED(adlir_with_colours, void, const AdCall *, double *, double *, double *);
DECLARED(adlir_with_long_rows, void, const AdCall *, double *, double *, double *);
DECLARED(adlir_with_slope_tangent, void, const AdCall *, double *, double *, double *);
DECLARED(adlir_with_slope_columns, void, const AdCall *, double *, double *, double *);
DECLARED(adlir_with_slope_sets, void, const AdCall *, double *, double *, double *);
DECLARED(adlir_with_slope_colours, void, const AdCall *, double *, double *, double *);
DECLARED(adlir_along, void, const AdCall *, AdSweep *, const double *, double *);
DECLARED(adlir_fill, void, const AdCall *, AdSweep *, size_t, int, double *);
DECLARED(adlir_with_jvp, void, const AdCall *, const double *, double *);
DECLARED(adlir_with_vjp, AdPullback *, const AdCall *);
DECLARED(adlir_with_jacobian, void, const AdCall *, double *);
DECLARED(adlir_slope_call, AdCall, const AdCall *, double *);
DECLARED(adlir_with_hvp, void, const AdCall *, const double *, double *);
DECLARED(adlir_with_hessian, void, const AdCall *, double *);
DECLARED(adlir_with_sparse_jacobian, void, const AdCall *, AdSparse *);
DECLARED(adlir_with_sparse_hessian, void, const AdCall *, AdSparse *);
DECLARED(adlir_with_check, AdCheck, const AdCall *);

DECLARED(__adlir_launch, void, long, long, long, long, long, long);
DECLARED(__adlir_messages_open, AdMessages *, size_t, size_t);
DECLARED(__adlir_messages_leave, void, void);
DECLARED(__adlir_messages_close, void, void *, size_t, size_t);

int *const markers[] = {&__adlir_const, &__adlir_dup,           &__adlir_dupv,
                        &__adlir_width, &__adlir_primal_return, &__adlir_sparsity};
