// Each op of the complex dialect, also on the axes, where MLIR's formulas have special cases.
// RUN: python3 %S/Inputs/complex.py > %t.mlir
// RUN: ad-cc %t.mlir %s -lm -o %t && %t
#include <complex.h>
#include <math.h>
#include <stdio.h>

// clang-format off
#define EACH_OP(X) \
  X(neg, -z) X(conj, conj(z)) X(exp, cexp(z)) X(expm1, cexp(z) - 1) X(log, clog(z)) \
  X(log1p, clog(1 + z)) X(sqrt, csqrt(z)) X(rsqrt, 1 / csqrt(z)) X(sin, csin(z)) X(cos, ccos(z)) \
  X(tan, ctan(z)) X(tanh, ctanh(z)) X(sign, z / cabs(z)) X(add, z + w) X(sub, z - w) \
  X(mul, z * w) X(div, z / w) X(pow, cpow(z, w)) \
  X(atan2, -I * clog((w + I * z) / csqrt(w * w + z * z))) X(abs, cabs(z) * (1 + I)) \
  X(angle, carg(z) * (1 + I)) X(powi, z * z * z)
// clang-format on

#define DEFINE(name, formula)                                                                      \
  void name##_check(double a, double b, double *out);                                              \
  static double name##_reference(double a, double b) {                                             \
    double complex z = a + I * b, w = z + 0.3, y = (formula);                                      \
    return (void)w, cimag(y) * a + creal(y);                                                       \
  }
EACH_OP (DEFINE)

  static int check(const char *name, void (*own)(double, double, double *),
                   double (*f)(double, double)) {
    const double points[][2] = {{0.7, 0.4}, {0.7, 0}, {0, 0.4}, {0.5, 0.5}}, h = 1e-6;
    int faults = 0;
    for (int i = 0; i < 4; i++) {
      double a = points[i][0], b = points[i][1], got[4];
      double da = (f(a + h, b) - f(a - h, b)) / (2 * h), db = (f(a, b + h) - f(a, b - h)) / (2 * h);
      own(a, b, got);
      double error =
          fabs(got[0] - f(a, b)) + fabs(got[1] - da) + fabs(got[2] - db) + fabs(got[3] - da - db);
      if (!(error <= 1e-7 * (fabs(da) + fabs(db) + fabs(f(a, b)))))
        faults += printf("%s at %g, %g is off by %g\n", name, a, b, error);
    }
    return faults;
  }

int main(void) {
  int faults = 0;
#define CHECK(name, formula) faults += check(#name, name##_check, name##_reference);
  EACH_OP (CHECK)
    return faults != 0;
}
