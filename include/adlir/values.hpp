/* How <adlir.hpp> finds the floats in a value, and copies one that is only a view. */
#ifndef ADLIR_VALUES_HPP
#define ADLIR_VALUES_HPP

#include <array>
#include <complex>
#include <iterator>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#pragma clang system_header

namespace adlir::detail {

template <class T> using Plain = std::remove_cv_t<std::remove_reference_t<T>>;
template <class> inline constexpr bool never = false;

#define ADLIR_DETECT(name, ...)                                                                    \
  template <class T, class = void> inline constexpr bool name = false;                             \
  template <class T> inline constexpr bool name<T, std::void_t<__VA_ARGS__>> = true;
ADLIR_DETECT(lists_parameters, decltype(std::declval<T &>().parameters()))
ADLIR_DETECT(is_eigen, typename T::PlainObject, typename T::Scalar)
ADLIR_DETECT(is_range, decltype(std::begin(std::declval<T &>())))
ADLIR_DETECT(is_span, typename T::element_type, decltype(std::declval<T &>().subspan(0)))
ADLIR_DETECT(is_tuple, decltype(std::tuple_size<T>::value))
ADLIR_DETECT(is_complex, decltype(std::declval<T &>().imag(0)))
#undef ADLIR_DETECT

/* What has no derivative, whatever it is passed for. A pointer to floats lacks a length. */
template <class T>
inline constexpr bool is_fixed =
    std::is_integral_v<T> || std::is_enum_v<T> || std::is_null_pointer_v<T> ||
    std::is_function_v<T> || std::is_member_pointer_v<T> || std::is_empty_v<T> ||
    (std::is_pointer_v<T> && !std::is_floating_point_v<std::remove_pointer_t<T>>);

/* Calls `each` with every float, in the order of a matrix's rows and columns. */
template <class T, class Each> void visit(T &value, Each &each) {
  if constexpr (std::is_floating_point_v<T>) {
    each(value);
  } else if constexpr (lists_parameters<T>) {
    std::apply([&](auto &...parts) { (detail::visit(parts, each), ...); }, value.parameters());
  } else if constexpr (is_eigen<T>) {
    for (std::ptrdiff_t i = 0, count = value.size(); i < count; i++)
      detail::visit(value.data()[i], each);
  } else if constexpr (is_complex<T>) {
    detail::visit(reinterpret_cast<typename T::value_type(&)[2]>(value), each);
  } else if constexpr (is_range<T>) {
    static_assert(!is_span<T>, "a span inside an input is not copied; use a vector");
    if constexpr (!is_fixed<Plain<decltype(*std::begin(value))>>)
      for (auto &item : value)
        detail::visit(item, each);
  } else if constexpr (std::is_const_v<T> || is_fixed<T>) {
  } else if constexpr (is_tuple<T> || std::is_aggregate_v<T>) {
    auto &[... members] = value;
    (detail::visit(members, each), ...);
  } else {
    static_assert(never<T>, "Adlir cannot list the floats of this type: use a span or a vector for "
                            "a pointer; give a class a member parameters() that returns a std::tie "
                            "of them; or pass it as adlir::constant()");
  }
}

/* A copy that owns its floats. */
template <class T> auto owned(const T &value) {
  if constexpr (is_eigen<T>) {
    return typename T::PlainObject(value);
  } else if constexpr (is_span<T>) {
    return std::vector<typename T::value_type>(value.begin(), value.end());
  } else if constexpr (std::is_array_v<T>) {
    std::array<std::remove_extent_t<T>, std::extent_v<T>> copy;
    __builtin_memcpy(copy.data(), value, sizeof value);
    return copy;
  } else {
    return value;
  }
}

/* What stands for an argument of type T, given such a copy. */
template <class T, class Owned> decltype(auto) passed(Owned &copy) {
  if constexpr (is_span<T>)
    return T(copy.data(), copy.size());
  else if constexpr (std::is_array_v<T>)
    return *reinterpret_cast<T *>(copy.data());
  else
    return (copy);
}

template <class T> void read(T &value, const double *&from) {
  auto take = [&](auto &number) { number = static_cast<Plain<decltype(number)>>(*from++); };
  detail::visit(value, take);
}

template <class T> std::vector<double> flat(const T &value) {
  std::vector<double> all;
  auto copy = detail::owned(value);
  auto add = [&](auto number) { all.push_back(static_cast<double>(number)); };
  detail::visit(copy, add);
  return all;
}

template <class T> std::vector<double> flat(const T &value, size_t count) {
  std::vector<double> all = detail::flat(value);
  if (all.size() != count)
    throw std::invalid_argument("adlir: a direction needs one entry for each float");
  return all;
}

template <class T> T shaped(T like, const std::vector<double> &values) {
  const double *from = values.data();
  detail::read(like, from);
  return like;
}

template <class... T> auto single(std::tuple<T...> all) {
  if constexpr (sizeof...(T) == 1)
    return std::get<0>(std::move(all));
  else
    return all;
}

} // namespace adlir::detail

#endif
