// Enzyme's C++ interface and its smaller names, against closed forms.
// RUN: ad-c++ -std=c++17 -O1 %s -o %t && %t
#include <cassert>
#include <cstdlib>
#include <enzyme/enzyme>

using namespace enzyme;

static double scaled(double x, const double &by, int times) { return x * x * by * times; }

/* A table has no slope of its own. */
__attribute__((enzyme_function_like("sqrt"))) static double rough_root(double x) {
  static const double roots[] = {0, 1, 1.5, 1.75, 2};
  return roots[static_cast<int>(x)];
}

static void *take(size_t bytes) { return malloc(bytes); }
static void give(void *block) { free(block); }
void *__enzyme_allocation_like[] = {(void *)take, nullptr, (void *)"0", (void *)give};

static double boxed(double x) {
  auto *box = static_cast<double *>(take(sizeof x));
  *box = x;
  double root = rough_root(*box);
  give(box);
  return root * x;
}

long __enzyme_iter(long, long);
static double times_count(double x) { return x * static_cast<double>(__enzyme_iter(3, 2)); }

static double squared(double x) { return x * times_count(x); }
static double slope_of_squared(double x) { return __enzyme_autodiff<double>((void *)squared, x); }

static double product(const double *x, const double *y) { return *x * *y; }

int main() {
  double by = 5, slope = 0;
  auto [adjoints, value] =
      autodiff<ReverseWithPrimal>(scaled, Active{3.0}, Duplicated<double &>{by, slope}, Const{2});
  assert(value == 90 && get<0>(adjoints) == 60 && slope == 18);
  auto [y, dy] = autodiff<Forward, Duplicated<double>>([&](double x) { return scaled(x, by, 1); },
                                                       Duplicated{3.0, 2.0});
  assert(y == 45 && dy == 60);

  assert(__enzyme_autodiff<double>((void *)boxed, 4.0) == 3);
  assert(times_count(1) == 3 && __enzyme_autodiff<double>((void *)times_count, 1.0) == 5);

  assert(slope_of_squared(1) == 10 &&
         __enzyme_autodiff<double>((void *)slope_of_squared, 1.0) == 14);

  double a = 2, b = 7, da = 0, db = 0;
  __enzyme_autodiff<void>((void *)product, enzyme_dup, &a, &b, enzyme_interleave, &da, &db);
  assert(da == 7 && db == 2);
}
