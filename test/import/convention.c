// RUN: %verify
#include "verify.h"

typedef struct {
  double a, b;
} Two;
typedef struct {
  double a, b, c;
} Three;
typedef struct {
  float a, b;
} TwoFloats;
typedef struct {
  double *in, *out;
} Pointers;

Two __enzyme_autodiff_two(void *, ...);
Three __enzyme_autodiff_three(void *, ...);
TwoFloats __enzyme_autodiff_floats(void *, ...);
float __enzyme_autodiff_prototyped(float (*)(float, float), int, float, float);
Two __enzyme_fwddiff_two(void *, ...);
Three __enzyme_fwddiff_three(void *, ...);

static double mix(double x, int n, double y) { return x * x * y * n; }
static float mix_floats(float x, float y) { return x * x * y; }
static double of_struct(Two v) { return v.a * v.b * v.b; }
static double of_large_struct(Three v, double x) { return v.c * x * x; }
static Two to_two(double x) { return (Two){x * x, 3 * x}; }
static Three to_three(double x) { return (Three){x, x * x, x * x * x}; }
static void of_pointers(Pointers p) { *p.out = *p.in * *p.in; }
static double cube(double x) { return x * x * x; }

static double wrapper(double (*f)(double), double x) { return __enzyme_autodiff((void *)f, x); }

static void scalars(void) {
  Two two = __enzyme_autodiff_two((void *)mix, 2.0, 5, 3.0);
  EXPECT(two.a, 60);
  EXPECT(two.b, 20);
  EXPECT(__enzyme_autodiff((void *)mix, enzyme_const, 2.0, 5, enzyme_out, 3.0), 20);
  Three three = __enzyme_autodiff_three((void *)mix, enzyme_primal_return, 2.0, 5, 3.0);
  EXPECT(three.a, 60);
  EXPECT(three.c, 20);
  EXPECT(__enzyme_fwddiff((void *)mix, 2.0, 1.0, 5, enzyme_dup, 3.0, 10.0), 260);
  two = __enzyme_fwddiff_two((void *)mix, enzyme_primal_return, enzyme_const, 2.0, 1, 3.0, 1.0);
  EXPECT(two.a, 12);
  EXPECT(two.b, 4);
  TwoFloats floats = __enzyme_autodiff_floats((void *)mix_floats, 2.0F, 3.0F);
  EXPECT(floats.a, 12);
  EXPECT(floats.b, 4);
  EXPECT(__enzyme_autodiff_prototyped(mix_floats, enzyme_const, 2, 3), 4);
}

static void structs(void) {
  Two two = __enzyme_autodiff_two((void *)of_struct, (Two){2, 3});
  EXPECT(two.a, 9);
  EXPECT(two.b, 12);
  EXPECT(__enzyme_fwddiff((void *)of_struct, enzyme_dup, (Two){2, 3}, (Two){0, 1}), 12);
  EXPECT(__enzyme_autodiff((void *)of_large_struct, enzyme_const, (Three){0, 0, 5}, 2.0), 20);
  EXPECT(__enzyme_fwddiff_two((void *)to_two, 2.0, 1.0).b, 3);
  EXPECT(__enzyme_fwddiff_three((void *)to_three, 2.0, 1.0).c, 12);
  double x = 3, dx = 0, y, dy = 1;
  __enzyme_autodiff((void *)of_pointers, enzyme_dup, (Pointers){&x, &y}, (Pointers){&dx, &dy});
  EXPECT(dx, 6);
}

static void indirectly(void) {
  void *function = (void *)cube;
  int marker = enzyme_out;
  EXPECT(__enzyme_autodiff(function, marker, 2.0), 12);
  EXPECT(wrapper(cube, 3), 27);
  EXPECT(wrapper(sin, 1), cos(1));
}

int main(void) {
  scalars();
  structs();
  indirectly();
  return failures;
}
