/* Adlir's interface for C++17 and later. It takes callables and values, and returns values:
 *
 *   auto [y, g] = adlir::value_and_gradient(f, x);
 *
 * The arguments after the callable are those of a call. Each that holds floats is an input, unless
 * it is adlir::constant() or adlir::output(). docs/cpp.md has examples. */
#ifndef ADLIR_HPP
#define ADLIR_HPP

#include "adlir.h"
#include "adlir/calls.hpp"

#include <memory>

#pragma clang system_header

namespace adlir {

/* Row by row. */
struct Matrix {
  size_t rows = 0, columns = 0;
  std::vector<double> values;

  double operator()(size_t row, size_t column) const { return values[row * columns + column]; }
};

/* An AdSparse that frees itself. It keeps its pattern for as long as that fits. */
struct Sparse : AdSparse {
  Sparse() : AdSparse() {}
  Sparse(Sparse &&other) noexcept : AdSparse(std::exchange<AdSparse>(other, {})) {}
  Sparse &operator=(Sparse other) noexcept { return std::swap<AdSparse>(*this, other), *this; }
  ~Sparse() { ad_free_sparse(this); }
};

/* A tuple of the function's result, and of its gradient by each input, in that input's shape. */
template <class F, class... Arguments> auto value_and_gradient(F &&f, Arguments &&...arguments) {
  auto call = detail::bind(f, arguments...);
  std::vector<double> x = call.point(), slopes(x.size());
  double value = ad_gradient(call.scalar(ad_input(x.data(), x.size())), slopes.data());
  return std::tuple_cat(std::tuple(static_cast<decltype(call.plain())>(value)),
                        detail::shaped(call.inputs(), slopes));
}

/* The gradient, or a tuple of them if there are several inputs. */
template <class F, class... Arguments> auto gradient(F &&f, Arguments &&...arguments) {
  return std::apply(
      [](auto, auto &&...slopes) { return detail::single(std::tuple(std::move(slopes)...)); },
      value_and_gradient(f, arguments...));
}

/* The output, and its derivative along `direction`, which is a tuple for several inputs. */
template <class F, class Direction, class... Arguments>
auto jvp(F &&f, const Direction &direction, Arguments &&...arguments) {
  auto call = detail::bind(f, arguments...);
  auto output = call.plain();
  std::vector<double> x = call.point(), dx = detail::flat(direction, x.size());
  std::vector<double> y = detail::flat(output), dy(y.size());
  ad_jvp(call.vector(ad_input(x.data(), x.size()), ad_output(y.data(), y.size()), y.size()),
         dx.data(), dy.data());
  return std::pair(detail::shaped(output, y), detail::shaped(output, dy));
}

/* The tape of one run. A call takes weights in the output's shape, and costs a reverse sweep. */
template <class Inputs> class Pullback {
public:
  Pullback(AdPullback *tape, Inputs like, size_t m)
      : tape_(tape, ad_free_pullback), like_(std::move(like)), m_(m) {}

  template <class Weights> auto operator()(const Weights &weights) {
    std::vector<double> dy = detail::flat(weights, m_), dx = detail::flat(like_);
    ad_pullback(tape_.get(), dy.data(), dx.data());
    return detail::single(detail::shaped(like_, dx));
  }

private:
  std::unique_ptr<AdPullback, void (*)(AdPullback *)> tape_;
  Inputs like_;
  size_t m_;
};

/* The output, and a Pullback. */
template <class F, class... Arguments> auto vjp(F &&f, Arguments &&...arguments) {
  auto call = detail::bind(f, arguments...);
  auto output = call.plain();
  std::vector<double> x = call.point(), y = detail::flat(output);
  Pullback pullback(
      ad_vjp(call.vector(ad_input(x.data(), x.size()), ad_output(y.data(), y.size()), y.size())),
      call.inputs(), y.size());
  return std::pair(detail::shaped(output, y), std::move(pullback));
}

/* A row for each float of the output, and a column for each of the inputs. */
template <class F, class... Arguments> Matrix jacobian(F &&f, Arguments &&...arguments) {
  auto call = detail::bind(f, arguments...);
  std::vector<double> x = call.point(), y = detail::flat(call.plain());
  Matrix matrix{y.size(), x.size(), std::vector<double>(y.size() * x.size())};
  ad_jacobian(call.vector(ad_input(x.data(), x.size()), ad_output(y.data(), y.size()), y.size()),
              matrix.values.data());
  return matrix;
}

/* The product of the Hessian and `v`, in the shape of the gradient. */
template <class F, class Direction, class... Arguments>
auto hvp(F &&f, const Direction &v, Arguments &&...arguments) {
  auto call = detail::bind(f, arguments...);
  std::vector<double> x = call.point(), dx = detail::flat(v, x.size()), product(x.size());
  ad_hvp(call.scalar(ad_input(x.data(), x.size())), dx.data(), product.data());
  return detail::single(detail::shaped(call.inputs(), product));
}

template <class F, class... Arguments> Matrix hessian(F &&f, Arguments &&...arguments) {
  auto call = detail::bind(f, arguments...);
  std::vector<double> x = call.point();
  Matrix matrix{x.size(), x.size(), std::vector<double>(x.size() * x.size())};
  ad_hessian(call.scalar(ad_input(x.data(), x.size())), matrix.values.data());
  return matrix;
}

template <class F, class... Arguments>
void sparse_jacobian(Sparse &matrix, F &&f, Arguments &&...arguments) {
  auto call = detail::bind(f, arguments...);
  std::vector<double> x = call.point(), y = detail::flat(call.plain());
  ad_sparse_jacobian(
      call.vector(ad_input(x.data(), x.size()), ad_output(y.data(), y.size()), y.size()), &matrix);
}

template <class F, class... Arguments>
void sparse_hessian(Sparse &matrix, F &&f, Arguments &&...arguments) {
  auto call = detail::bind(f, arguments...);
  std::vector<double> x = call.point();
  ad_sparse_hessian(call.scalar(ad_input(x.data(), x.size())), &matrix);
}

/* Compares the gradient with central differences, which need the precision of doubles. */
template <class F, class... Arguments> AdCheck check_gradient(F &&f, Arguments &&...arguments) {
  auto call = detail::bind(f, arguments...);
  std::vector<double> x = call.point();
  return ad_check_gradient(call.scalar(ad_input(x.data(), x.size())));
}

} // namespace adlir

#endif
