// All four nestings, through memory, loops, calls and the heap, against differences of the
// gradient.
// RUN: %verify
#include "verify.h"

typedef struct Link {
  struct Link *next;
  double value;
  float weight;
} Link;

NOINLINE static double chain(const Link *link) {
  return link ? sin(link->value) * link->weight + chain(link->next) * link->value : 1;
}

static double listed(const double *x, int n) {
  Link *head = NULL;
  for (int i = 0; i < n; i++) {
    Link *link = malloc(sizeof *link);
    *link = (Link){head, x[i] * x[(i + 1) % n], 0.5F};
    head = link;
  }
  double value = chain(head);
  for (Link *next; head; head = next) {
    next = head->next;
    free(head);
  }
  return value;
}

static double stepped(const double *x, int n) {
  double now[n], *next = malloc(sizeof now), sum = 0;
  memcpy(now, x, sizeof now);
  for (int step = 0; step < 3; step++) {
    for (int i = 0; i < n; i++)
      next[i] = tanh(now[i] * now[(i + 3) % n]) + pow(now[i], 2) / 4;
    memcpy(now, next, sizeof now);
  }
  for (int i = 0; sum < 2.5; i++)
    sum += exp(now[i % n] / 3);
  free(next);
  return sum;
}

static double scratch[INPUTS];

static double grown(const double *x, int n) {
  double *items = NULL, product = 1;
  for (int i = 0; i < n; i++) {
    scratch[i] = lgamma(1 + x[i]);
    items = realloc(items, (size_t)(i + 1) * sizeof *items);
    items[i] = i ? items[i - 1] * x[i] + scratch[i - 1] : x[0];
  }
  for (int i = 0; i < n; i++)
    product *= cos(items[i]);
  free(items);
  return product;
}

typedef struct {
  int is_number;
  union {
    double number;
    const double *address;
  };
} Either;

static double unions(const double *x, int n) {
  Either *all = calloc(2 * (size_t)n, sizeof *all);
  for (int i = 0; i < n; i++)
    all[i] = i % 2 ? (Either){1, .number = x[i] * x[i - 1]} : (Either){0, .address = x + i};
  memcpy(all + n, all, (size_t)n * sizeof *all);
  double product = 1;
  for (int i = n; i < 2 * n; i++)
    product *= all[i].is_number ? all[i].number : *all[i].address;
  free(all);
  return product;
}

/* At the test's point the first factor is zero, and so are adjoints that have derivatives. */
static double at_zero(const double *x, int n) { return (x[0] - 0.83) * sin(x[1] * x[n - 1]); }

/* The derivative along a direction that depends on x, in each mode. VERIFY adds the outer one. */
#define NEST(f)                                                                                    \
  static double f##_reverse(const double *x, int n) {                                              \
    double gradient[INPUTS] = {0}, sum = 0;                                                        \
    __enzyme_autodiff((void *)(f), x, gradient, n);                                                \
    for (int i = 0; i < n; i++)                                                                    \
      sum += gradient[i] * x[n - 1 - i];                                                           \
    return sum;                                                                                    \
  }                                                                                                \
  static double f##_forward(const double *x, int n) {                                              \
    double along[INPUTS];                                                                          \
    for (int i = 0; i < n; i++)                                                                    \
      along[i] = x[n - 1 - i] - 0.41;                                                              \
    return __enzyme_fwddiff((void *)(f), x, along, n);                                             \
  }
NEST(listed)
NEST(stepped)
NEST(grown)
NEST(unions)
NEST(at_zero)
NEST(at_zero_reverse)
NEST(listed_reverse)

static double sum(double x, double y) { return x + y; }
static double confusing(double x) {
  return x * __enzyme_fwddiff((void *)sum, enzyme_const, x, enzyme_dup, x, 1.0);
}

static double first(double x) { return __enzyme_autodiff((void *)sin, x); }
static double second(double x) { return __enzyme_autodiff((void *)first, x); }
static double third(double x) { return __enzyme_fwddiff((void *)second, x, 1.0); }

int main(void) {
  VERIFY(listed_reverse);
  VERIFY(listed_forward);
  VERIFY(stepped_reverse);
  VERIFY(stepped_forward);
  VERIFY(grown_reverse);
  VERIFY(grown_forward);
  VERIFY(unions_reverse);
  VERIFY(unions_forward);
  VERIFY(at_zero_reverse);
  VERIFY(at_zero_forward);
  VERIFY(at_zero_reverse_reverse);
  VERIFY(at_zero_reverse_forward);
  VERIFY(listed_reverse_reverse);
  EXPECT(listed_reverse_forward(begin_trial().x, 1) != 0, 1);
  EXPECT(__enzyme_autodiff((void *)confusing, 3.0), 1);
  EXPECT(__enzyme_autodiff((void *)third, 0.7), sin(0.7));
  return failures;
}
