// adlir.h's macros take lambdas, member functions, virtual calls and templates.
// RUN: %cxx-verify
#include "verify.h"

#include <adlir.h>
#include <vector>

namespace {

struct Model {
  std::vector<double> weights = {2, 3};
  mutable double last AD_NO_DIFF = 0;

  virtual ~Model() = default;
  virtual double energy(const double *x) const {
    const std::vector<double> copy(x, x + weights.size());
    double sum = 0;
    for (size_t i = 0; i < copy.size(); i++)
      sum += weights.at(i) * copy[i] * copy[1 - i] * copy[0];
    last = ad_detach(sum);
    return sum + ad_no_diff(std::vector<double>(copy).at(0) - copy[0]);
  }
};

template <class Real> Real norm(const Real *x, const std::vector<int> &which) {
  Real sum = 0;
  for (const int i : which)
    sum += x[i] * x[i];
  return sum;
}

} // namespace

int main() {
  const Model model, &any = model;
  std::vector<double> x = {2, 5}, out(4);
  EXPECT(ad_gradient(any.energy(ad_input(x.data(), x.size())), out.data()), 100);
  EXPECT(out[0], 100);
  EXPECT(model.last, 100);
  ad_hessian(any.energy(ad_input(x.data(), 2)), out.data());
  EXPECT(out[0], 50);
  EXPECT(out[1], 20);
  ad_gradient(norm(ad_input(x.data(), 2), {1, 1, 0}), out.data());
  EXPECT(out[1], 20);
  double scale = 3, y[2];
  auto map = [&](const double *in, double *result) {
    result[0] = scale * in[0] * in[1];
    result[1] = model.energy(in);
  };
  ad_jacobian(map(ad_input(x.data(), 2), ad_output(y, 2)), out.data());
  EXPECT(out[0], 15);
  EXPECT(out[3], 20);
  return failures;
}
