// adlir.hpp takes callables and values of many types, against closed forms.
// RUN: ad-c++ -std=c++20 -O1 -Wall -Wextra -Werror -isystem/usr/include/eigen3 %s -o %t && %t
// RUN: not ad-c++ -std=c++17 -DREFUSED -fsyntax-only -isystem/usr/include/eigen3 %s 2>&1 | FileCheck %s
#include <adlir.hpp>

#include <cassert>
#include <cmath>

#ifdef REFUSED
// CHECK: Adlir cannot list the floats of this type: use a span or a vector for a pointer
auto refused(double *x) {
  return adlir::gradient([](double *at) { return *at; }, x);
}
#elif __cplusplus >= 202002L
#include <Eigen/Core>
#include <span>

using Vector = std::vector<double>;

static double cubic(std::span<const double> x) { return x[0] * x[0] * x[1] + x[2] * x[2] * x[2]; }

struct Spring {
  double stiffness;
  int turns;
  float rest[2];
  double energy(double x) const { return stiffness * x * x; }
};

class Layer {
public:
  explicit Layer(Vector given) : weights(std::move(given)) {}
  auto parameters() { return std::tie(weights); }
  Vector weights;
  double gain = 2;
};

static void powers(double x, int count, Vector &all) {
  for (double power = x; count > 0; count--, power *= x)
    all.push_back(power);
}

static void inputs() {
  Vector x{2, 3, 5};
  auto [y, g] = adlir::value_and_gradient(cubic, x);
  assert(y == 137 && (g == Vector{12, 4, 75}));
  assert((adlir::gradient(cubic, std::span(x)) == g));

  Spring spring{3, 2, {5, 7}};
  assert(adlir::gradient(&Spring::energy, spring, 2.0) == 12);
  auto load = [&](const Spring &s, float t, double scale) {
    return s.energy(t) * s.rest[1] * s.turns * scale * x[0];
  };
  auto [ds, dt] = adlir::gradient(load, spring, 2.0F, adlir::constant(0.5));
  assert(ds.stiffness == 56 && ds.rest[0] == 0 && ds.rest[1] == 24 && dt == 168);

  auto activation = [](const Layer &layer) { return layer.gain * cubic(layer.weights); };
  assert((adlir::gradient(activation, Layer(x)).weights == Vector{24, 8, 150}));

  Eigen::MatrixXd a(2, 2);
  a << 1, 2, 3, 4;
  Eigen::Vector2d v(1, -2);
  auto form = [](const Eigen::MatrixXd &m, const Eigen::Vector2d &u) { return u.dot(m * u); };
  auto [da, dv] = adlir::gradient(form, a, v);
  assert(da == v * v.transpose() && dv == (a + a.transpose()) * v);
}

static void matrices() {
  Vector x{2, 3, 5}, all;
  assert((adlir::hessian(cubic, x).values == Vector{6, 4, 0, 4, 0, 0, 0, 0, 30}));
  assert((adlir::hvp(cubic, Vector{1, 0, 2}, x) == Vector{6, 4, 60}));
  adlir::Sparse sparse;
  adlir::sparse_hessian(sparse, cubic, x);
  assert(sparse.value[0] == 6 && sparse.value[1] == 4);
  assert(adlir::check_gradient(cubic, x).passed);

  assert((adlir::jacobian(powers, 2.0, 3, adlir::output(all)).values == Vector{1, 4, 12}));
  auto [y, dy] = adlir::jvp(powers, 0.5, 2.0, 3, adlir::output(all));
  assert((y == Vector{2, 4, 8} && dy == Vector{0.5, 2, 6}));
  auto [z, pullback] = adlir::vjp(powers, 2.0, 3, adlir::output(all));
  assert(pullback(z) == 114 && pullback(Vector{0, 1, 0}) == 4);
}

int main() {
  inputs();
  matrices();
}
#endif
