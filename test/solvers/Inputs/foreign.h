/* What foreign.c has, which clang compiles so that it has no IR. */
#pragma once

typedef struct {
  double x, y;
} Pair;
typedef struct {
  double x, y, z;
} Triple;
typedef struct {
  int count;
  float weight;
} Mixed;
typedef struct {
  double *at;
  long count;
} Span;

void step_pendulum(const double *old, double stiffness, double *state);
double foreign_power(double base, int n, double shift), area(Pair p), total(Span s);
int differences(const double *x, double *y, int n, double scale);
int sums(const double *y, double *x, int n, double scale);
void reverse_floats(int n, float *x);
Triple spread(Pair p, Mixed m);
Pair fold(Triple t), turn(Pair p, double by, Triple t);
