/* The heap, copies, stores that are taken back, and words of more than one type. */
#include "../case.h"

static double heap(const double *x, int n) {
  double *copy = malloc(n * sizeof *x);
  memcpy(copy, x, n * sizeof *x);
  copy[1] *= (Single)copy[n - 1];
  double y = copy[1] * copy[n - 2];
  free(copy);
  return y;
}
REVERSE(heap)
FORWARD(heap_forward, heap)

static double overwrite(const double *x, double *y, int n) {
  double product = 1;
  for (int i = 0; i < n; i++)
    product = product * x[i] + x[i];
  *y = product;
  return product * *x;
}
CASE(undone, overwrite(x, &(double){0}, few), double y = 0, seed = 0;
     __enzyme_autodiff((void *)overwrite, x, g, &y, &seed, few))

typedef union {
  long count;
  double value;
  const double *pointer;
} Word;

NOINLINE void bump(Word *word) { word->count += 1L << 52; }
NOINLINE void pass(Word *to, const Word *from) { to->count = from->count; }

static double mixed(const double *x, int n) {
  Word words[4];
  words[n - 6].count = 1;
  words[n - 5].value = x[0] * x[1];
  words[n - 4].pointer = x + 2;
  bump(&words[n - 6]);
  pass(&words[n - 3], &words[n - 5]);
  return words[n - 3].value * *words[n - 4].pointer;
}
REVERSE(mixed)
FORWARD(mixed_forward, mixed)

typedef union {
  Single pair[2];
  double number;
  long bits;
} Value;

NOINLINE void move(Value *to, const Value *from) { to->bits = from->bits; }

static double tagged(const double *x, int n) {
  Value values[3], copies[3];
  values[n - 6].pair[0] = (Single)x[0];
  values[n - 5].number = x[1] * x[2];
  move(&values[n - 4], &values[n - 5]);
  memcpy(copies, values, (n - 3) * sizeof *values);
  return copies[n - 6].pair[0] * copies[n - 4].number;
}
REVERSE(tagged)

/* A byte of a double that nothing reads afterwards. */
static double mangled(const double *x, int n) {
  double y[] = {x[0] * x[1], x[2]};
  unsigned char *bytes = (unsigned char *)&y[n - 5];
  bytes[n] ^= 1;
  return y[n - 6];
}
REVERSE(mangled)
