/* The cross-entropy of a network with two dense tanh layers, by its weights. Sizes: inputs, hidden
 * units, classes, examples. */
#include "objective.h"

typedef struct {
  int inputs, hidden, classes, examples;
  const double *data;
} Network;

static Network network;

/* Each row of weights ends with a bias. Gives the next layer's. */
static const double *apply_layer(int rows, int columns, const double *weights, const double *in,
                                 double *out) {
  for (int i = 0; i < rows; i++) {
    const double *row = weights + i * (columns + 1);
    double sum = row[columns];
    for (int j = 0; j < columns; j++)
      sum += row[j] * in[j];
    out[i] = sum;
  }
  return weights + rows * (columns + 1);
}

static void activate(int n, double *values) {
  for (int i = 0; i < n; i++)
    values[i] = tanh(values[i]);
}

static void loss(const Network *net, const double *weights, double *out) {
  int hidden = net->hidden, classes = net->classes;
  double *first = malloc(hidden * sizeof *first), *second = malloc(hidden * sizeof *second);
  double *scores = malloc(classes * sizeof *scores), total = 0;
  for (int example = 0; example < net->examples; example++) {
    const double *next =
        apply_layer(hidden, net->inputs, weights, net->data + example * net->inputs, first);
    activate(hidden, first);
    next = apply_layer(hidden, hidden, next, first, second);
    activate(hidden, second);
    apply_layer(classes, hidden, next, second, scores);
    double sum = 0;
    for (int i = 0; i < classes; i++)
      sum += exp(scores[i]);
    total += log(sum) - scores[example % classes];
  }
  *out = total / net->examples;
  free(first), free(second), free(scores);
}

Problem set_up(const int *sizes) {
  network =
      (Network){sizes[0], sizes[1], sizes[2], sizes[3], uniform_numbers(sizes[0] * sizes[3], 1)};
  int count = sizes[1] * (sizes[0] + 1) + (sizes[1] + sizes[2]) * (sizes[1] + 1);
  return (Problem){count, 1, count, uniform_numbers(count, 0.2)};
}

void objective(const double *x, double *y) { loss(&network, x, y); }

void differentiate(const double *x, double *result) {
  double y, seed = 1;
  __enzyme_autodiff((void *)loss, enzyme_const, &network, enzyme_dup, x, result, enzyme_dupnoneed,
                    &y, &seed);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
