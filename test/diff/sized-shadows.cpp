// The shadow of an output that the function sizes is a container of that size.
// RUN: %cxx-verify
#include "verify.h"

#include <vector>

struct Samples {
  double *values;
  short count;
};

static void sample(const double *x, Samples *out, std::vector<double> *sums) {
  out->count = 4;
  out->values = new double[4];
  for (int i = 0; i < out->count; i++) {
    out->values[i] = sin(i * *x);
    sums->push_back(out->values[i] + *x);
  }
}

int main() {
  double x = 0.4, dx = 1;
  Samples samples = {}, slopes = {};
  std::vector<double> sums, sum_slopes;
  __enzyme_fwddiff((void *)sample, &x, &dx, &samples, &slopes, &sums, &sum_slopes);
  EXPECT(slopes.count, 4);
  EXPECT(sum_slopes.size(), 4);
  for (int i = 0; i < slopes.count; i++) {
    EXPECT(slopes.values[i], i * cos(i * x));
    EXPECT(sum_slopes[i], i * cos(i * x) + 1);
  }
  delete[] samples.values;
  delete[] slopes.values;
  return failures;
}
