// Split mode is right whatever happens between its halves, and stops if they do not match.
// RUN: %verify
// RUN: not --crash %t mismatch 2>&1 | FileCheck %s
#include "verify.h"

extern int enzyme_nofree, enzyme_allocated, enzyme_tape;
typedef struct {
  void *tape;
  double value;
} Augmented;
void *__enzyme_augmentfwd(void *, ...);
Augmented __enzyme_augmentfwd_value(void *, ...);
double __enzyme_reverse(void *, ...);

static double gain = 1.5, memory[INPUTS];

static double model(const double *x, double scale, int n) {
  double local[INPUTS], *sums = calloc((size_t)n, sizeof *sums), product = scale;
  for (int i = 0; i < n; i++)
    local[i] = sin(x[i] * gain);
  for (int i = 0; i < 2000; i++) {
    sums[i % n] += local[i % n] * x[(i + 1) % n] / 200;
    memory[i % n] += sums[i % n] / 300;
  }
  for (int i = 0; i < n; i++)
    product *= sums[i] * memory[i];
  free(sums);
  return product;
}

static double objective(const double *x, int n) {
  memset(memory, 0, sizeof memory);
  gain = 1.5;
  return model(x, 2, n);
}

static void in_place(double *x) {
  x[0] *= x[1];
  x[1] *= x[0];
}

int main(int argc, char **argv) {
  Trial trial = begin_trial();
  double x[INPUTS], other[INPUTS] = {0}, wanted = objective(trial.x, INPUTS);
  memcpy(x, trial.x, sizeof x);
  memset(memory, 0, sizeof memory);
  Augmented first = __enzyme_augmentfwd_value((void *)model, x, trial.reverse, 2.0, INPUTS);
  EXPECT(first.value, wanted);
  for (int i = 0; i < INPUTS; i++)
    x[i] = gain = 7;
  void *second = __enzyme_augmentfwd((void *)model, x, other, 1.0, INPUTS);
  if (argc > 1)
    // CHECK: split.c:[[@LINE+1]]:5: error: this tape was made with another function
    __enzyme_reverse((void *)model, x, other, 2.0, INPUTS, 1.0, first.tape);
  EXPECT(__enzyme_reverse((void *)model, enzyme_nofree, x, trial.reverse, 2.0, INPUTS, 0.5,
                          first.tape),
         wanted / 4);
  __enzyme_reverse((void *)model, x, other, 1.0, INPUTS, second);
  __enzyme_reverse((void *)model, x, trial.reverse, 2.0, INPUTS, 1.5, first.tape);
  for (int i = 0; i < INPUTS; i++)
    trial.forward[i] = trial.reverse[i] / 2;
  judge("split", objective, &trial, 1e-4, 1e-8);

  double y[] = {2, 3}, dy[] = {0, 0};
  char buffer[16];
  __enzyme_augmentfwd((void *)in_place, y, dy, enzyme_allocated, 16, enzyme_tape, buffer);
  dy[1] = 1;
  __enzyme_reverse((void *)in_place, y, dy, enzyme_allocated, 16, enzyme_tape, buffer);
  EXPECT(y[1], 18);
  EXPECT(dy[0], 9);
  EXPECT(dy[1], 12);
  return failures;
}
