/* A case is a function of N doubles, with a request for its gradient. Stock clang compiles the same
 * source with REFERENCE, which leaves only the function, and compare.c takes its differences. */
#ifndef CASE_H
#define CASE_H

#include <adlir.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#define EXTERN extern "C"
#else
#define EXTERN extern
#endif
#define NOINLINE __attribute__((noinline)) static

enum { N = 6 };
EXTERN const double point[N];
/* Counts that the compiler cannot see: N, and enough for a loop to be replayed. */
EXTERN const int few, many;

EXTERN int enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_out, enzyme_width;
EXTERN double __enzyme_autodiff(void *, ...);
EXTERN double __enzyme_fwddiff(void *, ...);
EXTERN void *__enzyme_augmentfwd(void *, ...);
EXTERN void __enzyme_reverse(void *, ...);

#ifdef REFERENCE
typedef double Single;
/* What has no derivative stays at `point` while the input moves. */
#define FROZEN(value, at_point) (at_point)
#define CASE(name, value, ...)                                                                     \
  EXTERN double name##_reference(const double *x) { return value; }
#else
typedef float Single;
#define FROZEN(value, at_point) (value)
#define CASE(name, value, ...)                                                                     \
  EXTERN void name##_gradient(const double *x, double *g) { __VA_ARGS__; }
#endif

#define REVERSE(f) CASE(f, f(x, few), __enzyme_autodiff((void *)f, x, g, few))
#define FORWARD(name, f)                                                                           \
  CASE(name, f(x, few),                                                                            \
       for (int i = 0; i < N; i++) g[i] = __enzyme_fwddiff((void *)f, x, direction(i), few))
/* The text of a program's device code, which compare.c reads from the file that $PTX names. */
EXTERN char ptx[];
/* The unit vector along an axis. */
EXTERN const double *direction(int axis);

#endif
