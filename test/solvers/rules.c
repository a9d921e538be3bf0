// Rules of one line, and rules for functions of structs. The functions have no IR, so only their
// rules can give the derivatives.
// RUN: clang -O2 -c %S/Inputs/foreign.c -o %t.o
// RUN: ad-cc -O0 -I%inputs %s %t.o -lm -o %t && %t
// RUN: not ad-cc -O2 -DREFUSED -I%inputs %s %t.o -lm -o %t 2>&1 | FileCheck %s
#include "Inputs/foreign.h"
#include "Inputs/orders.h"

static double by_base(double base, int n, double shift) {
  return n * foreign_power(base, n - 1, shift);
}
static double by_shift(double base, int n, double shift) { return -by_base(base, n, shift); }
AD_PARTIALS(foreign_power, by_base, by_shift);

static double area_by_x(Pair p) { return p.y; }
static double area_by_y(Pair p) { return p.x; }
AD_PARTIALS(area, area_by_x, area_by_y);

AD_LINEAR_RULE(differences, sums, (const double *x, double *y, int n, double scale), x, n, y,
               n - 1);
AD_LINEAR_RULE(reverse_floats, reverse_floats, (int n, float *x), x, n, x, n);

static double one_liners(const double *x, int n) {
  double y[INPUTS];
  for (int i = 0; i < n; i++)
    y[i] = foreign_power(x[i], 3, x[0] / 2);
  double *slopes = malloc(n * sizeof *slopes), sum = 0;
  for (int round = 1; round < 3; round++) {
    sum += differences(y, slopes, n, 0.5 * round);
    for (int i = 0; i < n - 1; i++)
      y[i] += sin(slopes[i]);
  }
  free(slopes);
  return sum + area((Pair){y[1], y[5]});
}
ORDERS(one_liners)

static double in_place(const double *x, int n) {
  float y[] = {x[0], x[1], x[2]};
  reverse_floats(3, y);
  return y[0] * y[0] + n * y[2];
}

/* Small structs travel in registers, and large ones in memory. */
static Triple spread_rule(Pair p, Mixed m, double *partials) {
  memcpy(partials, (double[]){p.y, p.x, 0, m.count, 0, 0, 0, m.weight, p.y}, 9 * sizeof(double));
  return spread(p, m);
}
AD_RULE(spread, spread_rule);

static Pair fold_rule(Triple t, double *partials) {
  memcpy(partials, (double[]){t.y, t.x, 0, 0, 0, cos(t.z)}, 6 * sizeof(double));
  return fold(t);
}
AD_RULE(fold, fold_rule);

static double by_partials(const double *x, int n) {
  Pair p = {x[0], x[1]};
  for (int i = 0; i < n / 4; i++)
    p = fold(spread(p, (Mixed){2 + i, 0.5F}));
  return p.x * p.y;
}
ORDERS(by_partials)

static void turn_forward(Pair *out, Pair *tangent, Pair p, Pair dp, double by, double dby, Triple t,
                         const Triple *dt) {
  *out = turn(p, by, t);
  *tangent = (Pair){dp.y * by + p.y * dby, dp.x * t.z + p.x * dt->z};
}
AD_FORWARD_RULE(turn, turn_forward);

static void turn_first(Pair *out, Pair *adjoint, Pair p, Pair *dp, double by, Triple t,
                       Triple *dt) {
  *out = turn(p, by, t);
}

static double turn_second(Pair *out, const Pair *adjoint, Pair p, Pair *dp, double by, Triple t,
                          Triple *dt) {
  dp->y += adjoint->x * by;
  dp->x += adjoint->y * t.z;
  dt->z += adjoint->y * p.x;
  return adjoint->x * p.y;
}
AD_REVERSE_RULE(turn, turn_first, turn_second);

/* The shadow of a struct has the shadows of its pointers. */
static double total_forward(Span s, Span ds) { return total(ds); }
static double total_first(Span s, Span *ds) { return total(s); }
static void total_second(Span s, Span *ds, double adjoint) {
  for (long i = 0; i < s.count; i++)
    ds->at[i] += adjoint;
}
AD_FORWARD_RULE(total, total_forward);
AD_REVERSE_RULE(total, total_first, total_second);

static double by_shadows(const double *x, int n) {
  Pair p = {x[0], x[1]};
  for (int i = 0; i < n / 2; i++)
    p = turn(p, x[i + 2], (Triple){1, x[3], p.y + x[7]});
  double both[] = {p.x, p.y * p.y};
  return total((Span){both, 2});
}

#ifdef REFUSED
static double scaled(const double *x, int n) {
  double y[INPUTS];
  // CHECK: rules.c:[[@LINE+1]]:{{.*}} error: a linear function has a derivative only by its input
  differences(x, y, n, x[0]);
  return y[0];
}
#endif

int main(void) {
  check_one_liners();
  VERIFY_SINGLE(in_place);
  check_by_partials();
  VERIFY(by_shadows);
#ifdef REFUSED
  VERIFY(scaled);
#endif
  return failures != 0;
}
