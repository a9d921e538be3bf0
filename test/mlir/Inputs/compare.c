/* Compares both modes of each case of cases.py with differences, along several directions. A memref
 * is an output too. */
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 8192, DIRECTIONS = 3 };

typedef struct {
  double *allocated, *aligned;
  long offset, size, stride;
} Buffer;
typedef void Value(Buffer *, Buffer *);
typedef void Derivative(Buffer *, Buffer *, Buffer *, Buffer *);

typedef struct {
  const char *name, *kinds; /* An 'm' for each input that is in a memref. */
  int outputs;
  Value *value;
  Derivative *forward, *reverse;
} Case;

#define CASE(name, kinds, outputs)                                                                 \
  Value _mlir_ciface_##name##_value;                                                               \
  Derivative _mlir_ciface_##name##_forward, _mlir_ciface_##name##_reverse;
#ifdef CASES
#include CASES
#endif
#undef CASE
#define CASE(name, kinds, outputs)                                                                 \
  {#name,                                                                                          \
   kinds,                                                                                          \
   outputs,                                                                                        \
   _mlir_ciface_##name##_value,                                                                    \
                                                                                                   \
   _mlir_ciface_##name##_forward,                                                                  \
   _mlir_ciface_##name##_reverse},
static const Case cases[] = {
#ifdef CASES
#include CASES
#endif
    {0}};

/* The inputs, and then the results. */
typedef struct {
  double at[2 * MOST];
} State;

#define BUFFERS(state)                                                                             \
  &(Buffer){(state).at, (state).at, 0, 8L * MOST, 1},                                              \
      &(Buffer){(state).at + MOST, (state).at + MOST, 0, 8L * MOST, 1}

static int is_output(const Case *c, int i) {
  return i < MOST ? i < (int)strlen(c->kinds) && c->kinds[i] == 'm' : i - MOST < c->outputs;
}

static State drawn(double low, double high) {
  State state;
  for (int i = 0; i < 2 * MOST; i++)
    state.at[i] = low + (high - low) * drand48();
  return state;
}

static State moved(Value *value, State x, const State *direction, double step) {
  for (int i = 0; i < MOST; i++)
    x.at[i] += step * direction->at[i];
  value(BUFFERS(x));
  return x;
}

static State differences(const Case *c, const State *x, const State *direction) {
  const double h = 1e-6;
  State above = moved(c->value, *x, direction, h), below = moved(c->value, *x, direction, -h);
  for (int i = 0; i < 2 * MOST; i++)
    above.at[i] = (above.at[i] - below.at[i]) / (2 * h);
  return above;
}

static int differs(const Case *c, const char *what, double error, double size, double tolerance) {
  if (size > 0 && error <= tolerance * size)
    return 0;
  printf("%s: %s is off by %g in %g\n", c->name, what, error, size);
  return 1;
}

static int compare(const Case *c, const char *what, const State *got, const State *wanted,
                   double tolerance) {
  double error = 0, size = 0;
  for (int i = 0; i < 2 * MOST; i++)
    if (is_output(c, i)) {
      error += fabs(got->at[i] - wanted->at[i]);
      size += fabs(wanted->at[i]);
    }
  return differs(c, what, error, size, tolerance);
}

static int check_reverse(const Case *c, State x, const State *value, const State *direction,
                         const State *slopes) {
  State seeds = drawn(-1, 1), adjoints = seeds;
  c->reverse(BUFFERS(x), BUFFERS(adjoints));
  double error = 0, size = 0;
  for (int i = 0; i < 2 * MOST; i++) {
    double term = is_output(c, i) ? seeds.at[i] * slopes->at[i] : 0;
    error += term - (i < (int)strlen(c->kinds) ? adjoints.at[i] * direction->at[i] : 0);
    size += term * term;
  }
  return differs(c, "the gradient", fabs(error), sqrt(size), 1e-6) +
         compare(c, "the value in reverse mode", &x, value, 1e-12);
}

static int check(const Case *c) {
  State x = drawn(0.2, 0.9), direction = drawn(-1, 1), y = x, dy = direction;
  State value = moved(c->value, x, &direction, 0), slopes = differences(c, &x, &direction);
  c->forward(BUFFERS(y), BUFFERS(dy));
  int changed = 0;
  for (size_t i = 0; i < strlen(c->kinds); i++)
    changed |= c->kinds[i] != 'm' && (value.at[i] != x.at[i] || y.at[i] != x.at[i]);
  return differs(c, "a constant input", changed, 1, 0) +
         compare(c, "the value in forward mode", &y, &value, 1e-12) +
         compare(c, "the tangent", &dy, &slopes, 1e-6) +
         check_reverse(c, x, &value, &direction, &slopes);
}

static size_t bytes_in_use(void) {
#ifdef KEEPS_MEMORY
  return 0;
#else
  return mallinfo2().uordblks + mallinfo2().hblkhd;
#endif
}

/* The first run may start a tape. glibc's cache of small blocks has to be off. */
int main(void) {
  int faults = !cases[0].name;
  setvbuf(stdout, NULL, _IONBF, 0);
  for (const Case *c = cases; c->name; c++) {
    int own = check(c);
    size_t before = bytes_in_use();
    for (int i = 1; i < DIRECTIONS && !own; i++)
      own = check(c);
    faults += own + differs(c, "the heap", (double)bytes_in_use() - (double)before, 1, 0);
  }
  return faults != 0;
}
