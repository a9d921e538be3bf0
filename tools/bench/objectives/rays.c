/* The light that reaches the end of independent rays through a layered medium, by the layers'
 * densities. Each ray is a recurrence with math calls. Sizes: rays, layers. */
#include "objective.h"

static int ray_count, layer_count;

static void transmit(int rays, int layers, const double *restrict density, double *restrict out) {
  double total = 0;
  for (int ray = 0; ray < rays; ray++) {
    double angle = (double)ray / rays, light = 1;
    for (int layer = 0; layer < layers; layer++) {
      angle += 0.1 * density[layer] * sin(angle);
      light *= exp(-0.05 * density[layer] * density[layer] * (1 + angle * angle));
    }
    total += light;
  }
  *out = total / rays;
}

Problem set_up(const int *sizes) {
  ray_count = sizes[0], layer_count = sizes[1];
  return (Problem){layer_count, 1, layer_count, uniform_numbers(layer_count, 1)};
}

void objective(const double *x, double *y) { transmit(ray_count, layer_count, x, y); }

void differentiate(const double *x, double *result) {
  double y, seed = 1;
  __enzyme_autodiff((void *)transmit, ray_count, layer_count, enzyme_dup, x, result,
                    enzyme_dupnoneed, &y, &seed);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
