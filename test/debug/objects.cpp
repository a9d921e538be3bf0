// RUN: ad-c++ -g %s -o %t && llvm-dwarfdump --verify --quiet %t && %gdb STEP %t | FileCheck %s
// RUN: ad-c++ -O2 -g %s -o %t && %t
#include <adlir.h>
#include <vector>

namespace physics {
template <class Number> struct Spring {
  Number stiffness;
  Number energy(const Number &length) const {
    Number stretch = length - 1;
    return stiffness * stretch * stretch; // @energy
  }
};
} // namespace physics

double chain(const double *x, int n) {
  struct Tally {
    double total;
  } tally = {0};
  physics::Spring<double> spring = {3};
  std::vector<double> lengths(x, x + n);
  auto add = [&](double term) { tally.total += term; };
  for (double length : lengths)
    add(spring.energy(length));
  return 2 * tally.total; // @end
}

int main(int argc, char **) {
  double x[] = {2, 5}, g[2];
  AdPullback *pullback = ad_vjp(chain(ad_input(x, 2), 1 + argc));
  double seed = 1;
  ad_pullback(pullback, &seed, g);
  ad_free_pullback(pullback);
  return g[0] != 12 || g[1] != 48;
}

// STEP> break @end; run; print tally; whatis d_lengths; print d_lengths._M_impl._M_start[1]
// CHECK:      = {total = 51}
// CHECK-NEXT: type = std::vector<double
// CHECK-NEXT: = 0
// STEP> delete; break @energy; continue; print stretch; next; print d_stretch; backtrace
// CHECK:      = 4
// CHECK:      = 48
// CHECK-NEXT: #0 energy
// CHECK-NEXT: #1 chain_reverse
// CHECK:      main
