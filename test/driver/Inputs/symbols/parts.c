// Each macro selects one object's definitions.
#include <math.h>
#include <stdlib.h>

#define WEAK __attribute__((weak))
// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
double __real_rate(double x);
double __real_sin(double x);
void *__real_malloc(size_t size);

#ifdef defaults
WEAK double rate(double x) { return 2 * x; }
WEAK double gain = 3;
WEAK const double scale = 5;
#elif defined(other_defaults)
WEAK double rate(double x) { return x * x * x; }
#elif defined(aliased)
double linear(double x) { return 4 * x; }
double rate(double x) __attribute__((weak, alias("linear")));
#elif defined(aliasee)
WEAK double cube(double x) { return x * x * x; }
double rate(double x) __attribute__((alias("cube")));
#elif defined(other_cube)
double cube(double x) { return x; }
#elif defined(square)
double rate(double x) { return x * x; }
double pulled;
#elif defined(sine)
double rate(double x) { return sin(x) + cos(2 * x); }
#elif defined(heap)
double rate(double x) {
  double *volatile cell = malloc(sizeof *cell);
  *cell = x * x;
  x = *cell;
  free(cell);
  return x;
}
#elif defined(numbers)
double gain = 7;
const double scale = 11;
#elif defined(common)
double gain;
#elif defined(wrapper)
double __wrap_rate(double x) { return 5 * x * __real_rate(x); }
#elif defined(own_wrapper)
__attribute__((noinline)) double inner(double x) { return x * x; }
double __wrap_inner(double x) { return exp(x); }
double small(double x) { return 3 * x; }
double __wrap_small(double x) { return x; }
double rate(double x) { return inner(x) + small(x); }
#elif defined(math_wrapper)
double __wrap_sin(double x) { return x * __real_sin(x); }
double __wrap_cos(double x) { return x * x; }
#elif defined(heap_wrapper)
void *__wrap_malloc(size_t size) { return __real_malloc(size + 8); }
#endif
// NOLINTEND(bugprone-reserved-identifier)
