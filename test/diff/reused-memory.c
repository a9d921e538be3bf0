// Memory that changes its type, and doubles that travel as bytes or pointers.
// RUN: %verify
#include "verify.h"

#include <stdint.h>

static double weights_then_counts(const double *x, int n) {
  void *pool = calloc(n, sizeof(double));
  double *weight = pool, product = 1;
  for (int i = 0; i < n; i++)
    weight[i] = exp(-x[i]);
  for (int i = 0; i < n; i++)
    product *= 1 + weight[i] * weight[n - 1 - i];
  long *count = pool;
  for (int i = 0; i < n; i++)
    count[i] = i / 2;
  for (int i = 0; i < n; i++)
    product += x[count[i]];
  free(pool);
  return product;
}

static double order_then_terms(const double *x, int n) {
  void *pool = malloc(n * sizeof(double));
  long *order = pool;
  double sum = 0, *term = pool;
  for (int i = 0; i < n; i++)
    order[i] = 3 * i % n;
  for (int i = 0; i < n; i++)
    sum += (i + 1) * sin(x[order[i]]);
  for (int i = 0; i < n; i++)
    term[i] = sum * x[i];
  sum = term[0] + term[n - 1];
  free(pool);
  return sum;
}

typedef struct {
  void *items[INPUTS];
  int count;
} Stack;

NOINLINE static void push(Stack *stack, void *item) { stack->items[stack->count++] = item; }
NOINLINE static void *pop(Stack *stack) { return stack->items[--stack->count]; }

static double on_generic_stack(const double *x, int n) {
  Stack stack = {0};
  for (int i = 0; i < n; i++) {
    void *item;
    double value = cos(x[i]);
    memcpy((void *)&item, &value, sizeof item);
    push(&stack, item);
  }
  double horner = 0;
  while (stack.count) {
    void *item = pop(&stack);
    double value;
    memcpy(&value, (void *)&item, sizeof value);
    horner = horner * x[0] + value;
  }
  return horner;
}

static double squared_length(const double *values, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += (i + 1) * values[i] * values[i];
  return sum;
}

static double copied_in_pieces(const double *x, int n) {
  double sines[INPUTS], whole[INPUTS];
  for (int i = 0; i < n; i++)
    sines[i] = sin(x[i]);
  size_t cut = 11 + n % 2;
  memcpy(whole, sines, cut);
  memcpy((char *)whole + cut, (const char *)sines + cut, n * sizeof *x - cut);
  return squared_length(whole, n);
}

static double behind_header(const double *x, int n) {
  char packet[5 + sizeof(double[INPUTS])];
  double received[INPUTS];
  memcpy(packet, x, n * sizeof *x);
  memmove(packet + 5, packet, n * sizeof *x);
  memcpy(packet, &n, sizeof n);
  int count;
  memcpy(&count, packet, sizeof count);
  memcpy(received, packet + 5, count * sizeof *x);
  return squared_length(received, count);
}

static double cursor_follows_block(const double *x, int n) {
  double *first = malloc(n * sizeof *x), *second = malloc(2 * n * sizeof *x);
  for (int i = 0; i < n; i++)
    first[i] = sin(x[i]);
  double *cursor = first + 2;
  memcpy(second, first, n * sizeof *x);
  cursor = (double *)((uintptr_t)cursor + ((uintptr_t)second - (uintptr_t)first));
  free(first);
  double length = squared_length(cursor, n - 2);
  free(second);
  return length;
}

static const double defaults[INPUTS] = {1, 2, 3, 4};

static double leaves_constant_table(const double *x, int n) {
  const double *place = defaults + n / 4;
  place = (const double *)((uintptr_t)place + ((uintptr_t)x - (uintptr_t)defaults));
  return place[0] * place[1];
}

static double shifted_twice(const double *x, int n) {
  unsigned char raw[64];
  double back[2];
  memcpy(raw + 4, x, sizeof back);
  memmove(raw + 7, raw + 4, sizeof back + 3);
  memcpy(back, raw + 7, sizeof back);
  return n * back[0] * back[1];
}

/* LLVM cuts the buffer into variables, of which one starts inside a double. */
static double staged_in_pieces(const double *x, int n) {
  unsigned char raw[64];
  double sines[INPUTS], back[INPUTS];
  for (int i = 0; i < n; i++)
    sines[i] = sin(x[i]);
  memcpy(raw, sines, 20);
  memcpy(raw + 20, (const char *)sines + 20, 44);
  memcpy(back, raw, 20);
  memcpy((char *)back + 20, raw + 20, 44);
  return squared_length(back, n);
}

int main(void) {
  VERIFY(staged_in_pieces);
  VERIFY(leaves_constant_table);
  VERIFY(shifted_twice);
  VERIFY(weights_then_counts);
  VERIFY(order_then_terms);
  VERIFY(on_generic_stack);
  VERIFY(copied_in_pieces);
  VERIFY(behind_header);
  VERIFY(cursor_follows_block);
  return failures;
}
