// RUN: ad-cc -O0 %s -lm -o %t && %t 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: ad-cc -O3 -march=native %s -lm -o %t && %t 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: ad-cc -O2 --ad-ties=all %s -lm -o %t && %t 2>&1 | FileCheck %s --check-prefix=ALL
// RUN: ad-cc -O2 --ad-ties=ignore %s -lm -o %t && %t 2>&1 | FileCheck %s --check-prefix=IGNORE
// RUN: ad-cc -O2 --ad-ties=trap %s -lm -o %t && not --crash %t 2>&1 | FileCheck %s --check-prefix=TRAP
// RUN: not ad-cc --ad-ties=never %s 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: --ad-ties takes warn, trap, ignore or all, not 'never'
#include <adlir.h>
#include <math.h>
#include <stdio.h>

static double factorial(const double *x) {
  // CHECK: ties.c:[[#FIRST:@LINE+2]]: warning: a value that has a derivative is tested for equality{{.*}} [ad-tie]
  // TRAP: ties.c:[[@LINE+1]]:{{.*}} error: {{.*}} [ad-tie]
  if (*x == 3)
    return 6;
  return tgamma(*x + 1);
}

static double sincs(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    // CHECK: ties.c:[[#SECOND:@LINE+1]]: warning: {{.*}} [ad-tie]
    sum += x[i] == 0 ? 1 : sin(x[i]) / x[i];
  return sum;
}

static double meant(const double *x, double setting) {
  if (ad_detach(*x) == 3 && setting == 1)
    return 2 * *x;
  return *x;
}

// ALL: ties.c:[[@LINE+1]]: warning: 'fabs' has no derivative at this point [ad-tie]
static double kinked(const double *x) { return fabs(*x - 3); }

static double bisected(const double *x) {
  double low = 0, high = 8, last_square = 0;
  for (int step = 0; step < 50; step++) {
    double middle = (low + high) / 2;
    last_square = middle * middle;
    // ALL: ties.c:[[@LINE+1]]: warning: a float follows the inputs through this comparison alone
    if (middle * middle < *x)
      low = middle;
    else
      high = middle;
  }
  return low + last_square;
}

static void list_ties(const char *when) {
  const char *places[2] = {"", ""};
  size_t count = ad_take_ties(places, 2);
  fprintf(stderr, "%s: %zu %s %s\n", when, count, places[0], places[1]);
}

int main(int argc, char **argv) {
  (void)argv;
  double x = 2.5, g, xs[64], gs[64], one = 1;
  for (int i = 0; i < 64; i++)
    xs[i] = i - 20;
  ad_gradient(factorial(ad_input(&x, 1)), &g);
  size_t beside = ad_take_ties(NULL, 0);
  x = 3;
  ad_gradient(factorial(ad_input(&x, 1)), &g);
  ad_jvp(factorial(ad_input(&x, 1)), &one, &g);
  ad_gradient(sincs(ad_input(xs, 64), 63 + argc), gs);
  // CHECK: both: 2 {{.*}}ties.c:[[#FIRST]] {{.*}}ties.c:[[#SECOND]]
  // IGNORE-NOT: warning
  // IGNORE: both: 0
  list_ties("both");
  ad_gradient(meant(ad_input(&x, 1), argc), &g);
  double slope = g;
  ad_gradient(kinked(ad_input(&x, 1)), &g);
  ad_gradient(bisected(ad_input(&x, 1)), &g);
  // CHECK: others: 0
  list_ties("others");
  ad_hessian(factorial(ad_input(&x, 1)), &g);
  // CHECK: again: 1 {{.*}}ties.c:[[#FIRST]]
  list_ties("again");
  return beside || slope != 2 || fabs(gs[21] - (cos(1) - sin(1))) > 1e-14;
}
