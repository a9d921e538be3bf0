/* A template, a virtual call, a destructor and the heap, around a function of a C object. */
#include "parts.h"

namespace {

template <class T> struct Array {
  T *items;
  explicit Array(int count) : items(new T[count]) {}
  Array(const Array &) = delete;
  Array &operator=(const Array &) = delete;
  ~Array() { delete[] items; }
};

struct Term {
  virtual double operator()(double x) const = 0;
  virtual ~Term() = default;
};

struct Power : Term {
  double exponent;
  explicit Power(double exponent) : exponent(exponent) {}
  double operator()(double x) const override { return pow(x, exponent); }
};

void fill(const Term &term, const double *x, Array<double> &array, int n) {
  for (int i = 0; i < n; i++)
    array.items[i] = term(x[i]);
}

double classes(const double *x, int n) {
  Array<double> array(n);
  fill(Power(x[1]), x, array, n);
  return model(array.items, n);
}

} // namespace

CASE(classes, classes(x, few), ad_gradient(classes(ad_input(x, N), few), g))
