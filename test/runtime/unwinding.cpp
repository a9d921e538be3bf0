// An exception that leaves a derivative frees its tape.
// RUN: ad-c++ -O1 -fsanitize=address -I%inputs %s -o %t && %t
#include "verify.h"

#include <vector>

static double power(double x, int n) {
  std::vector<double> powers(n, 1);
  for (int i = 1; i < n; i++)
    powers[i] = powers[i - 1] * x;
  return powers.at(100);
}

int main() {
  for (int n = 100; n < 102; n++)
    try {
      EXPECT(__enzyme_autodiff((void *)power, 1.0, n), 100);
      failures += n == 100;
    } catch (const std::exception &) {
      failures += n == 101;
    }
  return failures;
}
