#include "gradients.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The kernels' parameters, in order. All lie in one array on the host. */
enum { X, DX, P, DP, Y, DY, ARRAYS };

typedef struct {
  const Case *test;
  double *arrays[ARRAYS];
  size_t lengths[ARRAYS], total;
} State;

static const double step = 0x1p-16;

/* The numbers are the same each time, never zero, and exact as floats. */
static State initial_state(const Case *test) {
  State state = {test, .lengths = {test->inputs, test->inputs, test->parameters, test->parameters,
                                   test->outputs, test->outputs}};
  state.total = 2 * (test->inputs + test->parameters + test->outputs);
  state.arrays[0] = allocate_zeros(state.total, sizeof(double));
  for (int i = 1; i < ARRAYS; i++)
    state.arrays[i] = state.arrays[i - 1] + state.lengths[i - 1];
  uint64_t seed = 1;
  for (size_t i = 0; i < state.total; i++) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    state.arrays[0][i] = 0.25 + (double)(seed >> 44) * 0x1p-21;
  }
  return state;
}

static void free_state(const State *state) { free(state->arrays[0]); }

static CUdeviceptr upload_array(const Gpu *gpu, const State *state, int array) {
  size_t length = state->lengths[array];
  if (state->test->real_size == sizeof(double))
    return upload(gpu, state->arrays[array], length * sizeof(double));
  float *singles = allocate_zeros(length, sizeof *singles);
  for (size_t i = 0; i < length; i++)
    singles[i] = (float)state->arrays[array][i];
  CUdeviceptr buffer = upload(gpu, singles, length * sizeof *singles);
  free(singles);
  return buffer;
}

static void download_array(const Gpu *gpu, const State *state, int array, CUdeviceptr buffer) {
  size_t length = state->lengths[array];
  if (state->test->real_size == sizeof(double)) {
    download(gpu, state->arrays[array], buffer, length * sizeof(double));
    return;
  }
  float *singles = allocate_zeros(length, sizeof *singles);
  download(gpu, singles, buffer, length * sizeof *singles);
  for (size_t i = 0; i < length; i++)
    state->arrays[array][i] = singles[i];
  free(singles);
}

static State run_on_device(const Gpu *gpu, const Case *test, const char *kernel) {
  State state = initial_state(test);
  CUdeviceptr buffers[ARRAYS];
  void *arguments[ARRAYS];
  for (int i = 0; i < ARRAYS; i++) {
    buffers[i] = upload_array(gpu, &state, i);
    arguments[i] = &buffers[i];
  }
  run_kernel(gpu, kernel, test->shape, arguments);
  for (int i = 0; i < ARRAYS; i++)
    download_array(gpu, &state, i, buffers[i]);
  return state;
}

static void evaluate(const State *state) {
  state->test->reference(state->arrays[X], state->arrays[P], state->arrays[Y]);
}

/* Gives the derivative of every output by one input, from central differences of fourth order. */
static void differentiate(const State *state, double *input, double *column) {
  static const double offsets[] = {-2, -1, 1, 2}, weights[] = {1, -8, 8, -1};
  double centre = *input;
  memset(column, 0, state->lengths[Y] * sizeof *column);
  for (int i = 0; i < 4; i++) {
    *input = centre + offsets[i] * step;
    evaluate(state);
    for (size_t row = 0; row < state->lengths[Y]; row++)
      column[row] += weights[i] * state->arrays[Y][row] / (12 * step);
  }
  *input = centre;
}

/* Multiplies the Jacobian's columns for one array by its tangents, and by the outputs' adjoints. */
static void apply_columns(const State *start, int array, State *forward, State *reverse) {
  double *column = allocate_zeros(start->lengths[Y], sizeof *column);
  for (size_t i = 0; i < start->lengths[array]; i++) {
    differentiate(start, &start->arrays[array][i], column);
    for (size_t row = 0; row < start->lengths[Y]; row++) {
      forward->arrays[DY][row] += column[row] * start->arrays[array + 1][i];
      reverse->arrays[array + 1][i] += column[row] * start->arrays[DY][row];
    }
  }
  free(column);
}

/* Forward mode overwrites dy. Reverse mode adds to dx and dp, and leaves dy at zero. */
static void predict(const Case *test, State *forward, State *reverse) {
  State start = initial_state(test);
  State *modes[] = {forward, reverse};
  for (int i = 0; i < 2; i++) {
    *modes[i] = initial_state(test);
    evaluate(modes[i]);
    memset(modes[i]->arrays[DY], 0, test->outputs * sizeof(double));
  }
  apply_columns(&start, X, forward, reverse);
  apply_columns(&start, P, forward, reverse);
  free_state(&start);
}

/* The size of what the kernel has to compute: for an adjoint, of what it adds. */
static double size_of_result(const State *wanted, int array) {
  State start = initial_state(wanted->test);
  double size = 0;
  for (size_t i = 0; i < wanted->lengths[array]; i++)
    size = fmax(size, fabs(wanted->arrays[array][i] - (array < Y ? start.arrays[array][i] : 0)));
  free_state(&start);
  return size;
}

static bool agrees(const char *kernel, const State *got, const State *wanted, int array,
                   bool is_result) {
  static const char *const names[] = {"x", "dx", "p", "dp", "y", "dy"};
  double size = size_of_result(wanted, array);
  double tolerance = size * (got->test->real_size == sizeof(double) ? 1e-8 : 2e-5);
  if (is_result && !(size > 0 && isfinite(size))) {
    printf("%s: the reference for %s has size %g\n", kernel, names[array], size);
    return false;
  }
  for (size_t i = 0; i < got->lengths[array]; i++)
    if (!(fabs(got->arrays[array][i] - wanted->arrays[array][i]) <= tolerance)) {
      printf("%s: %s[%zu] is %.12g, wanted %.12g\n", kernel, names[array], i, got->arrays[array][i],
             wanted->arrays[array][i]);
      return false;
    }
  return true;
}

/* Arrays that are no results have to match exactly. */
static bool check_mode(const Gpu *gpu, const State *wanted, const char *mode, unsigned results) {
  char *kernel = allocate_zeros(strlen(wanted->test->name) + strlen(mode) + 1, 1);
  stpcpy(stpcpy(kernel, wanted->test->name), mode);
  State got = run_on_device(gpu, wanted->test, kernel);
  bool right = true;
  for (int array = 0; array < ARRAYS; array++)
    right &= agrees(kernel, &got, wanted, array, results >> array & 1);
  free_state(&got);
  free(kernel);
  return right;
}

static bool check_case(const Gpu *gpu, const Case *test) {
  State forward, reverse;
  predict(test, &forward, &reverse);
  bool right = check_mode(gpu, &forward, "_forward", 1 << Y | 1 << DY);
  right &= check_mode(gpu, &reverse, "_reverse", 1 << Y | 1 << DX | 1 << DP);
  free_state(&forward);
  free_state(&reverse);
  return right;
}

int check_cases(int count, char **arguments, const Case *cases, size_t case_count) {
  if (count != 2) {
    fprintf(stderr, "usage: %s FILE.ptx\n", arguments[0]);
    return 2;
  }
  Gpu gpu = open_gpu(arguments[1]);
  bool right = true;
  for (size_t i = 0; i < case_count; i++)
    right &= check_case(&gpu, &cases[i]);
  close_gpu(&gpu);
  return !right;
}
