/* Turns a callable and its arguments into the function of doubles that adlir.h's macros take. */
#ifndef ADLIR_CALLS_HPP
#define ADLIR_CALLS_HPP

#include "adlir/results.h"
#include "adlir/values.hpp"

#include <functional>

#pragma clang system_header

namespace adlir {

template <class T> struct Constant {
  T &value;
};
template <class T> struct Output {
  T &value;
};

/* An argument that starts without derivatives. The function may write it. */
template <class T> Constant<std::remove_reference_t<T>> constant(T &&value) { return {value}; }
/* An argument that the function writes, and may resize, in place of returning its output. */
template <class T> Output<std::remove_reference_t<T>> output(T &&value) { return {value}; }

namespace detail {

/* How one argument takes part in a run. `Local` lives for the run. */
template <class T, class = void> struct Role {
  static auto local(const T &given, const double *&x) {
    auto copy = detail::owned(given);
    detail::read(copy, x);
    return copy;
  }
  template <class Local> static decltype(auto) pass(const T &, Local &own) {
    return passed<Plain<T>>(own);
  }
  static auto inputs(const T &given) { return std::make_tuple(detail::owned(given)); }
  template <class Local> static std::tuple<> outputs(Local &) { return {}; }
};

struct Unvaried {
  template <class T> static int local(const T &, const double *&) { return 0; }
  template <class T> static std::tuple<> inputs(const T &) { return {}; }
  static std::tuple<> outputs(int) { return {}; }
};

template <class T> struct Role<T, std::enable_if_t<is_fixed<T>>> : Unvaried {
  template <class Given> static Given &pass(Given &given, int) { return given; }
};
template <class T> struct Role<Constant<T>> : Unvaried {
  static T &pass(const Constant<T> &given, int) { return given.value; }
};
template <class T> struct Role<std::reference_wrapper<T>> : Unvaried {
  static T &pass(std::reference_wrapper<T> given, int) { return given; }
};

template <class T> struct Role<Output<T>> {
  static auto local(const Output<T> &given, const double *&) { return detail::owned(given.value); }
  template <class Local> static decltype(auto) pass(const Output<T> &, Local &own) {
    return passed<T>(own);
  }
  static std::tuple<> inputs(const Output<T> &) { return {}; }
  template <class Local> static std::tuple<Local> outputs(Local &own) { return {std::move(own)}; }
};

template <class F, class... Arguments> class Call {
  template <size_t at>
  using RoleAt = Role<Plain<std::tuple_element_t<at, std::tuple<Arguments...>>>>;
  using Places = std::index_sequence_for<Arguments...>;

  /* The arguments marked as outputs, or else the result. */
  template <size_t... at> auto run(const double *x, std::index_sequence<at...>) const {
    std::tuple<decltype(RoleAt<at>::local(std::get<at>(arguments_), x))...> locals{
        RoleAt<at>::local(std::get<at>(arguments_), x)...};
    auto invoke = [&]() -> decltype(auto) {
      return std::invoke(f_, RoleAt<at>::pass(std::get<at>(arguments_), std::get<at>(locals))...);
    };
    auto outputs = [&] { return std::tuple_cat(RoleAt<at>::outputs(std::get<at>(locals))...); };
    if constexpr (std::tuple_size_v<decltype(outputs())> > 0)
      return (void)invoke(), detail::single(outputs());
    else
      return detail::owned(invoke());
  }

  template <size_t... at> auto inputs(std::index_sequence<at...>) const {
    return std::tuple_cat(RoleAt<at>::inputs(std::get<at>(arguments_))...);
  }

public:
  Call(F &f, Arguments... arguments) : f_(f), arguments_(arguments...) {}

  /* A tuple of copies. */
  auto inputs() const { return inputs(Places()); }
  std::vector<double> point() const { return detail::flat(inputs()); }
  /* A run with no derivative, which tells the shape of the output. */
  auto plain() const { return run(point().data(), Places()); }

  double scalar(const double *x) const {
    static_assert(std::is_floating_point_v<decltype(run(x, Places()))>,
                  "the function must give one float; use jacobian, jvp or vjp");
    return static_cast<double>(run(x, Places()));
  }

  void vector(const double *x, double *y, size_t m) const {
    auto output = run(x, Places());
    size_t count = 0;
    auto put = [&](auto number) {
      if (count++ < m)
        *y++ = static_cast<double>(number);
    };
    detail::visit(output, put);
    if (count != m)
      __adlir_fail(
          "error: the size of the function's output differs between runs [ad-not-repeatable]");
  }

private:
  F &f_;
  std::tuple<Arguments...> arguments_;
};

template <class F, class... Arguments> auto bind(F &f, Arguments &...arguments) {
  return Call<F, Arguments &...>(f, arguments...);
}

/* A member function's object is no input. */
template <class Member, class Class, class Object, class... Arguments>
auto bind(Member Class::*&f, Object &object, Arguments &...arguments) {
  if constexpr (std::is_base_of_v<Class, Plain<Object>>)
    return Call<Member Class::*, Constant<Object>, Arguments &...>(f, {object}, arguments...);
  else
    return Call<Member Class::*, Object &, Arguments &...>(f, object, arguments...);
}

} // namespace detail
} // namespace adlir

#endif
