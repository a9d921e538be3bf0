/* The intrinsics that reduce or multiply arrays. */
#include "arrays.h"

#include <float.h>

typedef float _Complex Complex4;
typedef double _Complex Complex8;

/* What one result comes from: a line of an array along `axis`, or with WHOLE all of it. */
typedef struct {
  const Array *array, *mask;
  int axis;
  int64_t line;
} Run;
enum { WHOLE = -1 };

INLINE Run whole(const Array *a, const Array *mask) { return (Run){a, mask, WHOLE, 0}; }
INLINE int64_t length_of(Run r) {
  return r.axis == WHOLE ? count(r.array) : extent(r.array, r.axis);
}
INLINE int64_t index_in(Run r, int64_t step) {
  return r.axis == WHOLE ? step : index_on_line(r.array, r.axis, r.line, step);
}
#define ITEM(Number, run, step) (*(Number *)element((run).array, index_in(run, step)))

/* `step` takes each x that the mask selects into `total`. It may keep `extra` and `first`. */
#define REDUCTION(name, Number, start, step)                                                       \
  INLINE Number name##_##Number(Run run) {                                                         \
    Number total = start;                                                                          \
    UNUSED Number extra = 0;                                                                       \
    UNUSED bool first = true;                                                                      \
    for (int64_t i = 0, n = length_of(run); i < n; i++)                                            \
      if (selects(run.mask, index_in(run, i))) {                                                   \
        Number x = ITEM(Number, run, i);                                                           \
        total = step;                                                                              \
        first = false;                                                                             \
      }                                                                                            \
    return total;                                                                                  \
  }

/* Kahan's summation, whose correction has no derivative, and is dropped once it is not a number. A
 * product that has become 0 stays so, whatever follows. An extreme is NaN only if all are. */
#define STEPS(Real)                                                                                \
  INLINE Real add_##Real(Real total, Real x, Real *correction) {                                   \
    bool lost = __builtin_isnan(DETACHED(x) - *correction);                                        \
    Real term = x - (lost ? 0 : *correction), sum = total + term;                                  \
    *correction = lost ? 0 : DETACHED(sum) - DETACHED(total) - DETACHED(term);                     \
    return sum;                                                                                    \
  }                                                                                                \
  INLINE Real multiply_##Real(Real total, Real x) {                                                \
    bool ended = DETACHED(total) == 0;                                                             \
    Real product = total * (ended && !__builtin_isfinite(DETACHED(x)) ? 1 : x);                    \
    return VALUED(ended ? total : product, product);                                               \
  }                                                                                                \
  INLINE Real choose_##Real(Real total, Real x, bool beyond) {                                     \
    return beyond || __builtin_isnan(DETACHED(total)) ? x : total;                                 \
  }
STEPS(float)
STEPS(double)

/* The largest size so far, and the sum of the others' squares over its square. */
typedef struct {
  double largest, others;
} Norm;

INLINE Norm add_square(Norm norm, double size) {
  if (norm.largest == 0)
    return (Norm){size, norm.others};
  bool larger = size > norm.largest;
  double ratio = larger ? norm.largest / size : size / norm.largest, square = ratio * ratio;
  return (Norm){larger ? size : norm.largest,
                (larger ? norm.others * square : norm.others) + square};
}

/* The runtime's way has a kink wherever an element is 0, so a second pass gives the derivatives. */
#define NORM(Real)                                                                                 \
  INLINE Real norm_##Real(Run run) {                                                               \
    Norm norm = {0, 0};                                                                            \
    for (int64_t i = 0, n = length_of(run); i < n; i++)                                            \
      norm = add_square(norm, fabs((double)DETACHED(ITEM(Real, run, i))));                         \
    if (norm.largest == 0)                                                                         \
      return 0;                                                                                    \
    double sum = 0;                                                                                \
    for (int64_t i = 0, n = length_of(run); i < n; i++) {                                          \
      double ratio = ITEM(Real, run, i) / norm.largest;                                            \
      sum += ratio * ratio;                                                                        \
    }                                                                                              \
    return (Real)VALUED(norm.largest * sqrt(1 + norm.others), norm.largest * sqrt(sum));           \
  }

#define OF_WHOLE(name, reduction, Real)                                                            \
  Real MODEL(name)(const Array *a, WHERE, UNUSED int dim, const Array *mask) {                     \
    return reduction##_##Real(whole(a, mask));                                                     \
  }
#define OF_WHOLE_COMPLEX(name, reduction, Complex)                                                 \
  void MODEL(name)(Complex * out, const Array *a, WHERE, UNUSED int dim, const Array *mask) {      \
    *out = reduction##_##Complex(whole(a, mask));                                                  \
  }

/* REDUCE, whose operation takes its arguments by address or by value. */
#define REDUCE(name, Real, Argument, pass)                                                         \
  Real MODEL(name)(const Array *a, Real (*operation)(Argument, Argument), WHERE, UNUSED int dim,   \
                   const Array *mask, const Real *identity, UNUSED bool ordered) {                 \
    Real total = identity ? *identity : 0;                                                         \
    bool any = false;                                                                              \
    for (int64_t i = 0; i < count(a); i++)                                                         \
      if (selects(mask, i)) {                                                                      \
        Real x = AT(Real, a, place(a, i));                                                         \
        total = any ? operation(pass total, pass x) : x;                                           \
        any = true;                                                                                \
      }                                                                                            \
    if (!any && !identity)                                                                         \
      STOP("REDUCE has no elements, and no IDENTITY");                                             \
    return total;                                                                                  \
  }

#define ARITHMETIC(Real, kind, huge)                                                               \
  INLINE Complex##kind add_Complex##kind(Complex##kind total, Complex##kind x, Real *correction) { \
    return __builtin_complex(add_##Real(__real__ total, __real__ x, correction),                   \
                             add_##Real(__imag__ total, __imag__ x, correction + 1));              \
  }                                                                                                \
  REDUCTION(sum, Real, 0, add_##Real(total, x, &extra))                                            \
  REDUCTION(product, Real, 1, multiply_##Real(total, x))                                           \
  REDUCTION(most, Real, -(huge), choose_##Real(total, x, first || x > total))                      \
  REDUCTION(least, Real, huge, choose_##Real(total, x, first || x < total))                        \
  REDUCTION(sum, Complex##kind, 0, add_Complex##kind(total, x, (Real *)&extra))                    \
  REDUCTION(product, Complex##kind, 1, x *total)                                                   \
  NORM(Real)                                                                                       \
  OF_WHOLE(_FortranASumReal##kind, sum, Real)                                                      \
  OF_WHOLE(_FortranAProductReal##kind, product, Real)                                              \
  OF_WHOLE(_FortranAMaxvalReal##kind, most, Real)                                                  \
  OF_WHOLE(_FortranAMinvalReal##kind, least, Real)                                                 \
  OF_WHOLE_COMPLEX(_FortranACppSumComplex##kind, sum, Complex##kind)                               \
  OF_WHOLE_COMPLEX(_FortranACppProductComplex##kind, product, Complex##kind)                       \
  REDUCE(_FortranAReduceReal##kind##Ref, Real, const Real *, &)                                    \
  REDUCE(_FortranAReduceReal##kind##Value, Real, Real, )                                           \
  Real MODEL(_FortranANorm2_##kind)(const Array *a, WHERE, UNUSED int dim) {                       \
    return norm_##Real(whole(a, NULL));                                                            \
  }
ARITHMETIC(float, 4, FLT_MAX)
ARITHMETIC(double, 8, DBL_MAX)

INLINE void allocate_lines(Array *out, const Array *a, int dim) {
  describe(out, a, a->rank - 1);
  for (int axis = 0; axis < out->rank; axis++)
    set_axis(out, axis, 1, axis < dim - 1 ? extent(a, axis) : extent(a, axis + 1));
  allocate(out);
}

#define ALONG(reduction, Number, code)                                                             \
  if (type == (code)) {                                                                            \
    allocate_lines(out, a, dim);                                                                   \
    for (int64_t k = 0; k < count(out); k++)                                                       \
      ((Number *)out->base)[k] = reduction##_##Number((Run){a, mask, dim - 1, k});                 \
    return;                                                                                        \
  }
#define ALONG_REALS(reduction)                                                                     \
  ALONG(reduction, float, TYPE_FLOAT) ALONG(reduction, double, TYPE_DOUBLE)
#define ALONG_NUMBERS(reduction)                                                                   \
  ALONG_REALS(reduction)                                                                           \
  ALONG(reduction, Complex4, TYPE_FLOAT_COMPLEX) ALONG(reduction, Complex8, TYPE_DOUBLE_COMPLEX)

#define ONLY_TWO_KINDS "a derivative can reduce only reals of kind 4 or 8 [ad-unsupported]"

/* Integers and text are left to the runtime. Unlike the array's type, the result's is a constant.
 */
#define OF_LINES(name, cases)                                                                      \
  void name(Array *out, const Array *a, int dim, WHERE, const Array *mask);                        \
  void MODEL(name)(Array * out, const Array *a, int dim, WHERE, const Array *mask) {               \
    int type = out->type;                                                                          \
    cases;                                                                                         \
    if (type >= TYPE_HALF && type < TYPE_BOOL)                                                     \
      STOP(ONLY_TWO_KINDS);                                                                        \
    name(out, a, dim, file, line, mask);                                                           \
  }
OF_LINES(_FortranASumDim, ALONG_NUMBERS(sum))
OF_LINES(_FortranAProductDim, ALONG_NUMBERS(product))
OF_LINES(_FortranAMaxvalDim, ALONG_REALS(most))
OF_LINES(_FortranAMinvalDim, ALONG_REALS(least))

void MODEL(_FortranANorm2Dim)(Array *out, const Array *a, int dim, WHERE) {
  const Array *mask = NULL;
  int type = out->type;
  ALONG_REALS(norm)
  STOP(ONLY_TWO_KINDS);
}
