// Objects in which a float lies where a double or a pointer does at another time or index.
// RUN: %verify
#include "verify.h"

#include <stdarg.h>

typedef struct {
  enum { FLOATS, DOUBLE, POINTER } kind;
  union {
    float pair[2];
    double number;
    const double *pointer;
  };
} Value;

NOINLINE static Value make(int kind, const double *x) {
  if (kind == FLOATS)
    return (Value){FLOATS, {.pair = {(float)*x, (float)(*x * *x)}}};
  return kind == DOUBLE ? (Value){DOUBLE, {.number = 2 * *x}} : (Value){POINTER, {.pointer = x}};
}

NOINLINE static double get(Value v) {
  if (v.kind == FLOATS)
    return v.pair[0] * v.pair[1];
  return v.kind == DOUBLE ? sin(v.number) : *v.pointer;
}

static double unions(const double *x, int n) {
  Value values[INPUTS];
  double y = 0;
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < n; i++)
      values[i] = make((i + round) % 3, x + i);
    memmove(values + 1, values, (n - 2) * sizeof *values);
    values[0] = values[5];
    for (int i = 1; i < n; i++)
      y += get(values[i]) * get(values[i - 1]);
  }
  return y;
}

static _Alignas(16) char pool[512];
static size_t used;

static void *take(size_t bytes) { return pool + (used += bytes) - bytes; }

static void note(const char *pattern, ...) {
  char text[64];
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(text, sizeof text, pattern, arguments);
  va_end(arguments);
}

static double pooled(const double *x, int n) {
  used = 0;
  struct {
    float *narrow;
    double *wide;
  } *both = take(sizeof *both);
  both->narrow = take(n * sizeof(float));
  both->wide = memcpy(take(n * sizeof *x), x, n * sizeof *x);
  double y = 0;
  for (int i = 0; i < n; i++)
    both->narrow[i] = (float)(both->wide[i] * x[0]);
  for (int i = 0; i < n; i++)
    y += both->narrow[i] * both->wide[n - 1 - i];
  note("%g", y);
  return y;
}

int main(void) {
  VERIFY_SINGLE(unions);
  VERIFY_SINGLE(pooled);
  return failures;
}
