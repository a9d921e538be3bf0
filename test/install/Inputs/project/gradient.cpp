#include <adlir.h>
#include <cmath>

extern "C" double model(const double *x);

int main() {
  double x[] = {3, 0.5}, g[2];
  ad_gradient(model(ad_input(x, 2)), g);
  return !(std::hypot(g[0] - std::sin(0.5), g[1] - 3 * std::cos(0.5)) < 1e-14);
}
