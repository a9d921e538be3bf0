// RUN: %cxx-verify
#include "verify.h"

#include <stdexcept>
#include <vector>

struct Overshoot {
  double by;
};

struct Doubler {
  double &target;
  ~Doubler() { target *= 2; }
};

NOINLINE static double root(double value) {
  if (value > 1)
    throw std::domain_error("too large");
  return sqrt(1 - value);
}

static double falls_back(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    try {
      std::vector<double> copy(x, x + n);
      sum += root(copy[i]);
    } catch (const std::logic_error &) {
      sum += x[i] * x[i];
    }
  return sum;
}

NOINLINE static void step(double &state, double x) {
  Doubler doubler{state};
  state *= x;
  if (x > 1)
    throw Overshoot{x * x - 1};
}

static double carries_a_value(const double *x, int n) {
  double state = x[0];
  for (int i = 0; i < n; i++)
    try {
      step(state, x[i]);
    } catch (const std::exception &) {
      state = 0;
    } catch (const Overshoot &overshoot) {
      state += overshoot.by;
    }
  return state;
}

static double rethrows(const double *x, int) {
  double value = x[0];
  try {
    try {
      value += root(x[2]);
    } catch (...) {
      value *= x[1];
      throw;
    }
  } catch (const std::domain_error &) {
    value = sin(value);
  }
  return value;
}

static int destroyed;

static double leaves(double x) {
  struct Counter {
    ~Counter() { destroyed++; }
  } counter;
  return root(x);
}

int main() {
  VERIFY(falls_back);
  VERIFY(carries_a_value);
  VERIFY(rethrows);
  try {
    __enzyme_autodiff((void *)leaves, 2.0);
    failures++;
  } catch (const std::domain_error &) {
    EXPECT(destroyed, 1);
  }
  return failures;
}
