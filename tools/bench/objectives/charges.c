/* The energy of all pairs of charged particles, which are structs, with a soft core behind a
 * branch. Size: the particles. */
#include "objective.h"

typedef struct {
  double x, y, z, charge;
} Particle;

static int count;

static void energy(int n, const Particle *restrict p, double *restrict out) {
  double total = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      if (i == j)
        continue;
      double x = p[i].x - p[j].x, y = p[i].y - p[j].y, z = p[i].z - p[j].z;
      double square = x * x + y * y + z * z;
      total += p[i].charge * p[j].charge / sqrt(square + 0.1);
      if (square < 0.2)
        total += (0.2 - square) * (0.2 - square) * (0.2 - square);
    }
  *out = total;
}

Problem set_up(const int *sizes) {
  count = sizes[0];
  return (Problem){4 * count, 1, 4 * count, uniform_numbers(4 * count, 1)};
}

void objective(const double *x, double *y) { energy(count, (const Particle *)x, y); }

void differentiate(const double *x, double *result) {
  double y, seed = 1;
  __enzyme_autodiff((void *)energy, count, enzyme_dup, x, result, enzyme_dupnoneed, &y, &seed);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
