/* The cross-entropy of a stack of LSTM cells with diagonal weights, which predicts each character
 * of a text from those before. Sizes: layers, characters, bits of a character. */
#include "objective.h"

static int layer_count, length, bit_count;
static double *first_state, *characters;

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

/* Four rows of weights, then four of biases: to forget, to take in, to give out and to change.
 * Enzyme gives a wrong gradient if this is inlined. */
__attribute__((noinline)) static void
step_layer(int bits, const double *weights, const double *input, double *hidden, double *cell) {
  const double *biases = weights + 4 * bits;
  for (int i = 0; i < bits; i++) {
    double forget = sigmoid(input[i] * weights[i] + biases[i]);
    double in = sigmoid(hidden[i] * weights[bits + i] + biases[bits + i]);
    double out = sigmoid(input[i] * weights[2 * bits + i] + biases[2 * bits + i]);
    double change = tanh(hidden[i] * weights[3 * bits + i] + biases[3 * bits + i]);
    cell[i] = cell[i] * forget + in * change;
    hidden[i] = out * tanh(cell[i]);
  }
}

static void predict(int layers, int bits, const double *weights, double *state,
                    const double *character, double *embedded, double *scores) {
  const double *outer = weights + 8 * layers * bits, *input = embedded;
  for (int i = 0; i < bits; i++)
    embedded[i] = character[i] * outer[i];
  for (int layer = 0; layer < layers; layer++) {
    double *hidden = state + 2 * layer * bits;
    step_layer(bits, weights + 8 * layer * bits, input, hidden, hidden + bits);
    input = hidden;
  }
  for (int i = 0; i < bits; i++)
    scores[i] = input[i] * outer[bits + i] + outer[2 * bits + i];
}

static void loss(int layers, int count, int bits, const double *weights, const double *start,
                 const double *text, double *out) {
  double *state = malloc(2 * layers * bits * sizeof *state),
         *scores = malloc(bits * sizeof *scores), total = 0;
  double *embedded = malloc(bits * sizeof *embedded);
  memcpy(state, start, 2 * layers * bits * sizeof *state);
  for (int t = 0; t + 1 < count; t++) {
    predict(layers, bits, weights, state, text + t * bits, embedded, scores);
    double sum = 2;
    for (int i = 0; i < bits; i++)
      sum += exp(scores[i]);
    double normaliser = log(sum);
    for (int i = 0; i < bits; i++)
      total += text[(t + 1) * bits + i] * (scores[i] - normaliser);
  }
  *out = -total / ((count - 1) * bits);
  free(state);
  free(embedded);
  free(scores);
}

Problem set_up(const int *sizes) {
  layer_count = sizes[0], length = sizes[1], bit_count = sizes[2];
  first_state = uniform_numbers(2 * layer_count * bit_count, 1);
  characters = zeros(length * bit_count);
  for (int i = 0; i < length * bit_count; i++)
    characters[i] = drand48() < 0.5;
  int count = (8 * layer_count + 3) * bit_count;
  return (Problem){count, 1, count, uniform_numbers(count, 1)};
}

void objective(const double *x, double *y) {
  loss(layer_count, length, bit_count, x, first_state, characters, y);
}

void differentiate(const double *x, double *result) {
  double y, seed = 1;
  __enzyme_autodiff((void *)loss, layer_count, length, bit_count, enzyme_dup, x, result,
                    enzyme_const, first_state, enzyme_const, characters, enzyme_dupnoneed, &y,
                    &seed);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
