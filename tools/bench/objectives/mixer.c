/* The loss of an MLP-Mixer, by its weights. As in a program for inference, all activations are
 * slices of one block, which each layer uses again. Sizes: tokens, channels, layers. */
#include "objective.h"

enum { WIDENING = 2 };

typedef struct {
  int tokens, channels, layers;
  const double *input;
} Shape;

typedef struct {
  double *stream, *normed, *turned, *hidden, *update;
} Activations;

static Shape shape;

static void normalize(int rows, int columns, const double *in, double *out) {
  for (int i = 0; i < rows; i++, in += columns, out += columns) {
    double mean = 0, variance = 1e-5;
    for (int j = 0; j < columns; j++)
      mean += in[j] / columns;
    for (int j = 0; j < columns; j++)
      variance += (in[j] - mean) * (in[j] - mean) / columns;
    for (int j = 0; j < columns; j++)
      out[j] = (in[j] - mean) / sqrt(variance);
  }
}

static void transpose(int rows, int columns, const double *in, double *out) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      out[j * rows + i] = in[i * columns + j];
}

/* These two give the weights that follow their own. */
static const double *project(int rows, int from, int to, const double *weights, const double *in,
                             double *out) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < to; j++) {
      double sum = 0;
      for (int k = 0; k < from; k++)
        sum += in[i * from + k] * weights[j * from + k];
      out[i * to + j] = sum;
    }
  return weights + from * to;
}

static const double *mix(int rows, int columns, const double *weights, const double *in,
                         const Activations *a) {
  weights = project(rows, columns, WIDENING * columns, weights, in, a->hidden);
  for (int i = 0; i < rows * WIDENING * columns; i++)
    a->hidden[i] /= 1 + exp(-a->hidden[i]);
  return project(rows, WIDENING * columns, columns, weights, a->hidden, a->update);
}

static void add_to(int count, double *sum, const double *term) {
  for (int i = 0; i < count; i++)
    sum[i] += term[i];
}

static double loss(const Shape *s, const double *weights) {
  int count = s->tokens * s->channels;
  double *block = malloc(sizeof *block * (4 + WIDENING) * count), sum = 0;
  Activations a = {block, block + count, block + 2 * count, block + 4 * count, block + 3 * count};
  memcpy(a.stream, s->input, sizeof *block * count);
  for (int layer = 0; layer < s->layers; layer++) {
    normalize(s->tokens, s->channels, a.stream, a.normed);
    transpose(s->tokens, s->channels, a.normed, a.turned);
    weights = mix(s->channels, s->tokens, weights, a.turned, &a);
    transpose(s->channels, s->tokens, a.update, a.turned);
    add_to(count, a.stream, a.turned);
    normalize(s->tokens, s->channels, a.stream, a.normed);
    weights = mix(s->tokens, s->channels, weights, a.normed, &a);
    add_to(count, a.stream, a.update);
  }
  for (int i = 0; i < count; i++)
    sum += a.stream[i] * a.stream[i] / count;
  free(block);
  return sum;
}

Problem set_up(const int *sizes) {
  shape = (Shape){sizes[0], sizes[1], sizes[2], uniform_numbers(sizes[0] * sizes[1], 1)};
  int count = sizes[2] * 2 * WIDENING * (sizes[0] * sizes[0] + sizes[1] * sizes[1]);
  return (Problem){count, 1, count, uniform_numbers(count, 0.1)};
}

void objective(const double *x, double *y) { *y = loss(&shape, x); }

void differentiate(const double *x, double *result) {
  __enzyme_autodiff((void *)loss, enzyme_const, &shape, enzyme_dup, x, result);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
