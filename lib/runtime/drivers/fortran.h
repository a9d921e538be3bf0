/* The requests of the Fortran module, for one kind of real. Each copies its arrays, which may have
 * any strides, to and from the doubles that adlir.h's drivers take. */
#define __adlir_call adlir_with_procedure
#include "adlir.h"
#include "runtime/fortran/descriptor.h"

#define DRIVER static inline __attribute__((nodebug))
#define JOIN(name, kind) name##kind
#define NAMED(name, kind) JOIN(name, kind)
#define ENTRY(name) __attribute__((nodebug)) void NAMED(adlir_with_any_##name, KIND)
#pragma clang diagnostic ignored "-Wmissing-prototypes"

/* The compiler replaces these by calls of the user's procedures. */
void __adlir_solver(void *host, const AnyArray *u, const AnyArray *unused);
void __adlir_procedure(void *host, const AnyArray *x, const AnyArray *y);
enum { HAS_VECTOR_OUTPUT = 5 };

/* The variables of an internal procedure's host, and the shapes of its arguments. */
typedef struct {
  void *host;
  size_t n, m;
  AnyArray x, y;
} Closure;

/* Constants, where the optimiser can see them. */
DRIVER AnyArray adlir_view(const AnyArray *shape, Real *items) {
  AnyArray view = *shape;
  view.base = (char *)items;
  view.size = sizeof(Real);
  view.dimensions[0].stride = sizeof(Real);
  return view;
}

DRIVER Real *adlir_narrowed(double *wide, size_t length) {
  if (sizeof(Real) == sizeof *wide)
    return (Real *)wide;
  Real *narrow = __builtin_malloc(length * sizeof *narrow + 1);
  for (size_t i = 0; i < length; i++)
    narrow[i] = (Real)wide[i];
  return narrow;
}

__attribute__((nodebug)) double adlir_with_procedure(double *x, double *y, void *rest) {
  const Closure *closure = rest;
  bool vector = __adlir_known(HAS_VECTOR_OUTPUT);
  Real value = 0, *inputs = adlir_narrowed(x, closure->n);
  Real *outputs = vector ? adlir_narrowed(y, closure->m) : &value;
  AnyArray from = adlir_view(&closure->x, inputs), to = adlir_view(&closure->y, outputs);
  __adlir_procedure(closure->host, &from, &to);
  if (sizeof(Real) == sizeof *x)
    return value;
  for (size_t i = 0; vector && i < closure->m; i++)
    y[i] = outputs[i];
  if (vector)
    __builtin_free(outputs);
  __builtin_free(inputs);
  return value;
}

DRIVER AnyArray adlir_contiguous_shape(const Array *a) {
  AnyArray shape = {NULL,
                    sizeof(Real),
                    DESCRIPTOR_VERSION,
                    a ? a->rank : 0,
                    sizeof(Real) == sizeof(float) ? TYPE_FLOAT : TYPE_DOUBLE,
                    .extra = 0};
  int64_t bytes = sizeof(Real);
  for (int axis = 0; axis < shape.rank; bytes *= extent(a, axis++))
    shape.dimensions[axis] = (Dimension){1, extent(a, axis), bytes};
  return shape;
}

DRIVER double *adlir_gathered(const Array *a) {
  double *packed = adlir_zeros((size_t)count(a));
  for (int64_t i = 0, length = count(a); i < length; i++)
    packed[i] = *(const Real *)(a->base + place(a, i));
  return packed;
}

/* `packed` has rows of `columns`, and Fortran's order goes down the columns. */
DRIVER void adlir_scatter_matrix(const Array *a, double *packed, int64_t columns) {
  for (int64_t i = 0, length = count(a), rows = length ? length / columns : 0; i < length; i++)
    *(Real *)(a->base + place(a, i)) =
        (Real)packed[columns == 1 ? i : i % rows * columns + i / rows];
  __builtin_free(packed);
}

DRIVER void adlir_scatter(const Array *a, double *packed) { adlir_scatter_matrix(a, packed, 1); }

/* With no `y`, the output is one number. */
DRIVER AdCall adlir_open(Closure *closure, void *host, const Array *x, const Array *y) {
  *closure = (Closure){host, (size_t)count(x), y ? (size_t)count(y) : 1, adlir_contiguous_shape(x),
                       adlir_contiguous_shape(y)};
  return (AdCall){adlir_gathered(x), closure->n, adlir_zeros(closure->m), closure->m, closure};
}

DRIVER void adlir_close(const AdCall *call, const Array *y) {
  __builtin_free((double *)call->x);
  if (y)
    adlir_scatter(y, call->y);
  else
    __builtin_free(call->y);
}

#define FIT(array, rows, columns)                                                                  \
  __adlir_fortran_fit(array, rows, columns, __adlir_placed("error: the argument '" #array "'"))

ENTRY(scalar_gradient)(void *host, const Array *x, Real *y, const Array *gradient) {
  FIT(gradient, count(x), 1);
  Closure closure;
  AdCall call = adlir_open(&closure, host, x, NULL);
  double *packed = adlir_zeros(call.n);
  *y = (Real)adlir_with_gradient(&call, packed);
  adlir_scatter(gradient, packed);
  adlir_close(&call, NULL);
}

ENTRY(scalar_hvp)(void *host, const Array *x, const Array *v, const Array *product) {
  FIT(v, count(x), 1);
  FIT(product, count(x), 1);
  Closure closure;
  AdCall call = adlir_open(&closure, host, x, NULL);
  double *direction = adlir_gathered(v), *packed = adlir_zeros(call.n);
  adlir_with_hvp(&call, direction, packed);
  adlir_scatter(product, packed);
  __builtin_free(direction);
  adlir_close(&call, NULL);
}

ENTRY(scalar_hessian)(void *host, const Array *x, const Array *hessian) {
  FIT(hessian, count(x), count(x));
  Closure closure;
  AdCall call = adlir_open(&closure, host, x, NULL);
  double *packed = adlir_zeros(call.n * call.n);
  adlir_with_hessian(&call, packed);
  adlir_scatter(hessian, packed);
  adlir_close(&call, NULL);
}

ENTRY(vector_jacobian)(void *host, const Array *x, const Array *y, const Array *jacobian) {
  FIT(jacobian, count(y), count(x));
  Closure closure;
  AdCall call = adlir_open(&closure, host, x, y);
  double *packed = adlir_zeros(call.n * call.m);
  adlir_with_jacobian(&call, packed);
  adlir_scatter_matrix(jacobian, packed, (int64_t)call.n);
  adlir_close(&call, y);
}

ENTRY(vector_jvp)(void *host, const Array *x, const Array *dx, const Array *y, const Array *dy) {
  FIT(dx, count(x), 1);
  FIT(dy, count(y), 1);
  Closure closure;
  AdCall call = adlir_open(&closure, host, x, y);
  double *direction = adlir_gathered(dx), *packed = adlir_zeros(call.m);
  adlir_with_tangent(&call, (double *)call.x, direction, packed);
  adlir_scatter(dy, packed);
  __builtin_free(direction);
  adlir_close(&call, y);
}

ENTRY(vector_vjp)(void *host, const Array *x, const Array *dx, const Array *y, const Array *dy) {
  FIT(dx, count(x), 1);
  FIT(dy, count(y), 1);
  Closure closure;
  AdCall call = adlir_open(&closure, host, x, y);
  double *weights = adlir_gathered(dy), *packed = adlir_zeros(call.n);
  __enzyme_autodiff_adlir_lanes(__adlir_call, __adlir_dup, call.x, packed, __adlir_dup, call.y,
                                weights, __adlir_const, call.rest);
  adlir_scatter(dx, packed);
  __builtin_free(weights);
  adlir_close(&call, y);
}

ENTRY(vector_implicit)(void *solver_host, void *host, const Array *u) {
  Closure closure;
  AdCall call = adlir_open(&closure, host, u, u);
  double *unknowns = (double *)call.x;
  Real *guess = adlir_narrowed(unknowns, call.n);
  AnyArray view = adlir_view(&closure.x, guess);
  __adlir_solver(solver_host, &view, NULL);
  for (size_t i = 0; sizeof(Real) < sizeof *unknowns && i < call.n; i++)
    unknowns[i] = guess[i];
  if (sizeof(Real) < sizeof *unknowns)
    __builtin_free(guess);
  adlir_with_implicit(&call, NULL, NULL);
  adlir_scatter(u, unknowns);
  __builtin_free(call.y);
}
