// RUN: %cxx-verify
#include "verify.h"

#include <adlir.h>
#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace {

double vectors(const double *x, int n) {
  std::vector<std::vector<double>> levels{{x, x + n}};
  while (levels.back().size() > 1) {
    std::vector<double> next;
    for (size_t i = 1; i < levels.back().size(); i++)
      next.push_back(std::sin(levels.back().at(i) * levels.back()[i - 1]) +
                     0.1 * next.size() * x[i]);
    levels.push_back(std::move(next));
  }
  return std::accumulate(levels.begin(), levels.end(), 0.0,
                         [](double sum, const auto &level) { return sum + level.front(); });
}

double algorithms(const double *x, int n) {
  std::array<double, INPUTS> a{};
  std::transform(x, x + n, a.begin(), [&](double v) { return v * x[0]; });
  std::sort(a.begin(), a.end());
  std::rotate(a.begin(), a.begin() + 3, a.end());
  const std::function<double(double, double)> mix = [&a](double u, double v) {
    return u * a[1] + v;
  };
  return std::accumulate(a.begin(), a.end(), *std::max_element(x, x + n), mix);
}

struct Shape {
  virtual ~Shape() = default;
  [[nodiscard]] virtual double area() const = 0;
};

struct Disc : Shape {
  double radius;
  explicit Disc(double r) : radius(r) {
    if (r < 0)
      throw std::domain_error("negative radius");
  }
  [[nodiscard]] double area() const override { return 3 * radius * radius; }
};

struct Box : Shape {
  double width, height;
  Box(double w, double h) : width(w), height(h) {}
  [[nodiscard]] double area() const override { return width * height; }
};

double objects(const double *x, int n) {
  std::vector<std::unique_ptr<Shape>> shapes;
  for (int i = 0; i < n; i += 2) {
    shapes.push_back(std::make_unique<Disc>(x[i]));
    shapes.push_back(std::make_unique<Box>(x[i], x[i + 1]));
  }
  double y = 0;
  for (const auto &shape : shapes)
    y = std::sin(y) + shape->area();
  return y;
}

double disc(double r) { return Disc(r).area() * ad_detach(r); }

/* It has the type of the shapes' destructors. */
void check_objects(void * /*context*/) { VERIFY(objects); }

} // namespace

int main() {
  void (*volatile callback)(void *) = check_objects;
  callback(nullptr);
  VERIFY(vectors);
  VERIFY(algorithms);
  EXPECT(__enzyme_autodiff((void *)disc, 2.0), 24);
  try {
    __enzyme_autodiff((void *)disc, -2.0);
    return 1;
  } catch (const std::domain_error &) {
    return failures;
  }
}
