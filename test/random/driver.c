/* Prints what Adlir's two modes give for one of the programs in PROGRAMS, which the first argument
 * picks; the second picks the start. It is C and C++. A gradient is printed as its products with
 * the directions. With -DWIDE, each request takes all the directions or weightings at once. */
#include "trials.h"

#include <adlir.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef double real;
#include PROGRAMS

extern int enzyme_dup, enzyme_dupv, enzyme_const, enzyme_width;

#ifdef WIDE
enum { LANES = DIRECTIONS };
#define SHADOWS enzyme_width, LANES, enzyme_dupv, sizeof(Shadow), x, dx, enzyme_dupv, sizeof(Shadow)
#else
enum { LANES = 1 };
#define SHADOWS enzyme_dup, x, dx, enzyme_dup
#endif

typedef double Shadow[2 * WIDTH];
typedef struct {
  double lanes[LANES];
} Tangents;
void __enzyme_autodiff(void *, ...);
Tangents __enzyme_fwddiff(void *, ...);

typedef Tangents Request(double *x, double *dx, double *y, double *dy, int n);

#define DEFINE(f)                                                                                  \
  static Tangents forward_##f(double *x, double *dx, double *y, double *dy, int n) {               \
    return __enzyme_fwddiff((void *)(f), SHADOWS, y, dy, enzyme_const, n);                         \
  }                                                                                                \
  static Tangents reverse_##f(double *x, double *dx, double *y, double *dy, int n) {               \
    __enzyme_autodiff((void *)(f), SHADOWS, y, dy, enzyme_const, n);                               \
    return (Tangents){{0}};                                                                        \
  }
#define LIST(f) {forward_##f, reverse_##f},
EACH_PROGRAM(DEFINE)
static Request *const requests[][2] = {EACH_PROGRAM(LIST)};

/* Volatile, so that loops over n keep a trip count that is unknown until run time. */
static volatile int length = N;
static int start;

/* y starts at `y_at`. What the program writes must be there afterwards, as after a plain call. */
static Tangents call(Request *request, double *shadow, int y_at) {
  double values[2 * WIDTH];
  for (int i = 0; i < 2 * WIDTH; i++)
    values[i] = point(start, i);
  Tangents result = request(values, shadow, values + y_at, shadow + y_at, length);
  print("value", values, 2 * WIDTH);
  return result;
}

static void print_forward(Request *request, int which, int y_at) {
  Shadow shadows[LANES];
  for (int lane = 0; lane < LANES; lane++)
    for (int i = 0; i < 2 * WIDTH; i++)
      shadows[lane][i] = direction(LANES > 1 ? lane : which, i);
  Tangents result = call(request, shadows[0], y_at);
  print("forward", &result.lanes[which % LANES], 1);
  print("forward", shadows[which % LANES], 2 * WIDTH);
}

/* The shadow of x starts at 1, since reverse mode must add to it. */
static void print_reverse(Request *request, int weighting, int y_at) {
  Shadow shadows[LANES] = {{0}};
  for (int lane = 0; lane < LANES; lane++)
    for (int i = 0; i < WIDTH; i++) {
      shadows[lane][i] = 1;
      shadows[lane][y_at + i] = weight(LANES > 1 ? lane : weighting, i);
    }
  call(request, shadows[0], y_at);
  const double *shadow = shadows[weighting % LANES];
  for (int which = 0; which < DIRECTIONS; which++) {
    double product = 0;
    for (int i = 0; i < 2 * WIDTH; i++)
      product += (shadow[i] - (i < y_at)) * direction(which, i);
    print("reverse", &product, 1);
  }
}

int main(int argc, char **argv) {
  Request *const *modes = requests[argc > 1 ? strtol(argv[1], NULL, 10) : 0];
  start = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
  for (int y_at = WIDTH; y_at >= 0; y_at -= WIDTH) {
    for (int which = 0; which < DIRECTIONS; which++)
      print_forward(modes[0], which, y_at);
    for (int weighting = 0; weighting < WEIGHTINGS; weighting++)
      print_reverse(modes[1], weighting, y_at);
  }
  return 0;
}
