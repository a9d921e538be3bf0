/* MATMUL and DOT_PRODUCT. */
#include "arrays.h"

typedef int32_t Integer4;
typedef int64_t Integer8;
typedef float Real4;
typedef double Real8;
typedef float _Complex Complex4;
typedef double _Complex Complex8;

INLINE bool has_packed_columns(const Array *a) {
  return stride(a, 0) == (int64_t)a->size || extent(a, 0) == 1;
}

#define CODE_OF(x)                                                                                 \
  _Generic(x,                                                                                      \
      Real4: TYPE_FLOAT,                                                                           \
      Real8: TYPE_DOUBLE,                                                                          \
      Complex4: TYPE_FLOAT_COMPLEX,                                                                \
      Complex8: TYPE_DOUBLE_COMPLEX)

/* A vector is a row on the left and a column on the right. `turned` transposes the left side. The
 * runtime sums in double, unless the columns of both sides have no gaps. */
#define PRODUCT(name, Left, Right, turned)                                                         \
  void MODEL(name)(Array * out, const Array *a, const Array *b, WHERE) {                           \
    typedef __typeof__((Left)0 * (Right)0) Result;                                                 \
    typedef __typeof__((Result)0 * 0.0) Wide;                                                      \
    int inner = turned ? 0 : a->rank - 1;                                                          \
    int64_t rows = extent(a, !inner), columns = extent(b, 1);                                      \
    bool packed = has_packed_columns(a) && has_packed_columns(b);                                  \
    if (extent(a, inner) != extent(b, 0))                                                          \
      STOP("the shapes of MATMUL's arguments do not match");                                       \
    describe(out, a, a->rank + b->rank - 2);                                                       \
    out->size = sizeof(Result);                                                                    \
    out->type = CODE_OF((Result)0);                                                                \
    set_axis(out, out->rank - 1, 1, columns);                                                      \
    if (a->rank == 2)                                                                              \
      set_axis(out, 0, 1, rows);                                                                   \
    allocate(out);                                                                                 \
    for (int64_t j = 0; j < columns; j++)                                                          \
      for (int64_t i = 0; i < rows; i++) {                                                         \
        Wide sum = 0;                                                                              \
        for (int64_t k = 0; k < extent(b, 0); k++) {                                               \
          Result x = (Result)AT(Left, a, i * stride(a, !inner) + k * stride(a, inner));            \
          Result y = (Result)AT(Right, b, k * stride(b, 0) + j * stride(b, 1));                    \
          sum = packed ? (Result)sum + x * y : sum + (Wide)x * y;                                  \
        }                                                                                          \
        ((Result *)out->base)[i + j * rows] = (Result)sum;                                         \
      }                                                                                            \
  }

#define PRODUCTS(Left, Right)                                                                      \
  PRODUCT(_FortranAMatmul##Left##Right, Left, Right, false)                                        \
  PRODUCT(_FortranAMatmulTranspose##Left##Right, Left, Right, true)
#define MIXED(Left, Right) PRODUCTS(Left, Right) PRODUCTS(Right, Left)

PRODUCTS(Real4, Real4)
PRODUCTS(Real8, Real8)
PRODUCTS(Complex4, Complex4)
PRODUCTS(Complex8, Complex8)
MIXED(Real4, Real8)
MIXED(Real4, Integer4)
MIXED(Real8, Integer4)
MIXED(Real8, Integer8)
MIXED(Real4, Complex4)
MIXED(Real8, Complex8)

/* The sides of a dot product may differ in type. One whose type is no constant must have the
 * result's, since memory that might hold either kind of real has no derivative. */
INLINE int type_of(const Array *a, int usual, WHERE) {
  if (__builtin_constant_p(a->type))
    return a->type;
  if (a->type != usual)
    STOP("convert this argument of DOT_PRODUCT to the type of the result [ad-unsupported]");
  return usual;
}

INLINE double part_at(const Array *a, int type, int64_t index, int part) {
  const char *at = a->base + index * stride(a, 0);
  if (part && type != TYPE_DOUBLE_COMPLEX && type != TYPE_FLOAT_COMPLEX)
    return 0;
  return type == TYPE_DOUBLE || type == TYPE_DOUBLE_COMPLEX ? ((const double *)at)[part]
         : type == TYPE_FLOAT || type == TYPE_FLOAT_COMPLEX ? ((const float *)at)[part]
                                                            : (double)integer_at(a, index);
}

INLINE Complex8 dot_product(const Array *a, const Array *b, int type, WHERE) {
  int left = type_of(a, type, file, line), right = type_of(b, type, file, line);
  double re = 0, im = 0;
  for (int64_t i = 0; i < extent(a, 0); i++) {
    double x = part_at(a, left, i, 0), y = part_at(b, right, i, 0);
    double v = part_at(a, left, i, 1), w = part_at(b, right, i, 1);
    re += type <= TYPE_DOUBLE ? x * y : x * y + v * w;
    im += x * w - v * y;
  }
  return __builtin_complex(re, im);
}

#define DOT_PRODUCTS(kind)                                                                         \
  Real##kind MODEL(_FortranADotProductReal##kind)(const Array *a, const Array *b, WHERE) {         \
    return (Real##kind)dot_product(a, b, CODE_OF((Real##kind)0), file, line);                      \
  }                                                                                                \
  void MODEL(_FortranACppDotProductComplex##kind)(Complex##kind * out, const Array *a,             \
                                                  const Array *b, WHERE) {                         \
    *out = (Complex##kind)dot_product(a, b, CODE_OF((Complex##kind)0), file, line);                \
  }
DOT_PRODUCTS(4)
DOT_PRODUCTS(8)
