// Virtual calls reach their own hierarchy alone, and many targets go through a table.
// RUN: %cxx-verify
#include "verify.h"

#include <memory>
#include <string>
#include <variant>
#include <vector>

struct Curve {
  virtual ~Curve() = default;
  virtual double at(double x) const = 0;
};

template <int N> struct Wave : Curve {
  double at(double x) const override { return sin(N * x); }
};

struct Named {
  virtual ~Named() = default;
  std::string name = "line";
};

struct Line : Named, Curve {
  double slope;
  explicit Line(double slope) : slope(slope) {}
  double at(double x) const override { return slope * x; }
};

/* It has the signature and the slot of Curve::at, and no derivative. */
struct Unrelated {
  virtual ~Unrelated() = default;
  virtual double at(double x) const { return strfromd(nullptr, 0, "%g", x); }
};

template <int... N> static std::vector<std::shared_ptr<Curve>> waves() {
  return {std::make_shared<Wave<N>>()...};
}

static double dispatches(const double *x, int n) {
  auto curves = waves<1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14>();
  curves.push_back(std::make_shared<Line>(x[1]));
  double sum = 0;
  for (size_t i = 0; i < curves.size(); i++) {
    sum += curves[i]->at(x[i % n]);
    if (auto *line = dynamic_cast<Line *>(curves[i].get()))
      sum *= line->slope;
  }
  return sum;
}

static double visits(const double *x, int n) {
  struct Total {
    double operator()(double value) const { return value * value; }
    double operator()(const std::string &text) const { return (double)text.size(); }
    double operator()(const std::vector<double> &all) const { return all[2] * all[3]; }
  };
  std::vector<std::variant<double, std::string, std::vector<double>>> items = {
      x[0], std::string("a text too long to lie in its object"), std::vector<double>(x, x + n)};
  double product = 1;
  for (const auto &item : items)
    product *= std::visit(Total{}, item);
  return product;
}

NOINLINE static double twice(const double &value) { return 2 * value; }

/* Optimised, clang marks the constant as invariant from its first use on. */
static double has_static_constant(const double *x, int) {
  static volatile double one = 1;
  static const double pi = 4 * atan(one);
  const double &chosen = x[0] > 1 ? x[1] : pi;
  return twice(chosen) * x[0];
}

int main() {
  static Unrelated object, *volatile other = &object;
  EXPECT(other->at(0), 1);
  VERIFY(dispatches);
  VERIFY(visits);
  VERIFY(has_static_constant);
  return failures;
}
