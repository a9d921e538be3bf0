// Each lane of a wide request gives what a request of its own does, from one run of the primal.
// RUN: %verify
#include "verify.h"

extern int enzyme_width, enzyme_dupv;
enum { N = 5, LANES = 3 };
typedef struct {
  double lane[LANES];
} Lanes;
typedef struct {
  double primal;
  Lanes x, y;
} Adjoints;
Lanes __enzyme_fwddiff_lanes(void *, ...);
Adjoints __enzyme_autodiff_lanes(void *, ...);

static int runs;
static double last[N];

typedef struct {
  double *items;
  int count;
} List;

NOINLINE static void append(List *list, double value) {
  list->items = realloc(list->items, (size_t)(list->count + 1) * sizeof value);
  list->items[list->count++] = value;
}

NOINLINE static float power(float x, int k) { return k ? x * power(x, k - 1) : 1; }

static void model(const double *x, double *y, const double *fixed, int n) {
  List list = {0};
  runs++;
  memcpy(last, x, sizeof last);
  for (int i = 0; i < n; i++) {
    const double *source = x[i] > 0.6 ? last : fixed;
    append(&list, sqrt(x[i] * source[(i + 1) % n]) + power((float)x[i], 2));
  }
  for (int i = 0; i < n; i++)
    y[i] = list.items[i] * (i ? y[i - 1] : fmax(x[0], x[1]));
  free(list.items);
}

static double scalar(double x, double y) { return x * sin(y); }

static void compare(const char *what, const double *got, const double *wanted) {
  double size = 0;
  for (int i = 0; i < N; i++)
    size = fmax(size, fabs(wanted[i]));
  expect_near(what, size > 0, 1, 0);
  for (int i = 0; i < N; i++)
    expect_near(what, got[i], wanted[i], 1e-6 * size);
}

int main(void) {
  double x[N] = {0.8, 0.4, 1.3, 0.5, 1.1}, fixed[N] = {1, 2, 3, 4, 5}, y[N], jacobian[N][N];
  for (int i = 0; i < N; i++) {
    double dx[N] = {0};
    dx[i] = 1;
    __enzyme_fwddiff((void *)model, x, dx, y, jacobian[i], enzyme_const, fixed, N);
  }
  double dx[N][N] = {{1}, {0, 1}, {0, 0, 1}, {0, 0, 0, 1}, {0, 0, 0, 0, 1}}, dy[N][N];
  runs = 0;
  __enzyme_fwddiff((void *)model, enzyme_width, LANES, x, dx[4], dx[0], dx[2], y, dy[4], dy[0],
                   dy[2], enzyme_const, fixed, N);
  EXPECT(runs, 1);
  for (int i = 0; i < N; i += 2)
    compare("forward", dy[i], jacobian[i]);
  memset(dy, 0, sizeof dy);
  __enzyme_autodiff((void *)model, enzyme_width, N, enzyme_dupv, sizeof *dy, x, dy, enzyme_dupv,
                    sizeof *dx, y, dx, enzyme_const, fixed, N);
  EXPECT(runs, 2);
  for (int i = 0; i < N; i++) {
    double row[N];
    for (int k = 0; k < N; k++)
      row[k] = jacobian[k][i];
    compare("reverse", dy[i], row);
  }
  Lanes tangents = __enzyme_fwddiff_lanes((void *)scalar, enzyme_width, 3, 2.0, 1.0, 0.0, 3.0, 0.5,
                                          0.0, 1.0, 1.0);
  EXPECT(tangents.lane[0], sin(0.5));
  EXPECT(tangents.lane[1], 2 * cos(0.5));
  EXPECT(tangents.lane[2], 3 * sin(0.5) + 2 * cos(0.5));
  Adjoints all =
      __enzyme_autodiff_lanes((void *)scalar, enzyme_width, 3, enzyme_primal_return, 2.0, 0.5);
  EXPECT(all.primal, 2 * sin(0.5));
  EXPECT(all.x.lane[2], sin(0.5));
  EXPECT(all.y.lane[0], 2 * cos(0.5));
  return failures;
}
