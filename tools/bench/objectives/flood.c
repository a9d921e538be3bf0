/* The shallow-water equations by finite volumes, on a periodic mesh that is kept as a list of
 * faces: the momentum at the end, by the initial depths. The time step follows the flow, and each
 * allocates its work space. Sizes: cells along a side, about the number of steps. */
#include "objective.h"

enum { DEPTH, FIELDS = 3 };
static const double gravity = 9.81;

typedef struct {
  int left, right;
  double normal[2];
} Face;

typedef struct {
  int cells, face_count;
  Face *faces;
  double *state;
  double time;
} Basin;

static int side, duration;

/* Gives the speed of the fastest wave, smoothed. */
static double physical_flux(const double *u, const double *normal, double *flux) {
  double speed = (u[1] * normal[0] + u[2] * normal[1]) / u[DEPTH];
  double thrust = gravity * u[DEPTH] * u[DEPTH] / 2;
  for (int k = 0; k < FIELDS; k++)
    flux[k] = u[k] * speed + (k == DEPTH ? 0 : thrust * normal[k - 1]);
  return sqrt(speed * speed + gravity * u[DEPTH]);
}

static void rusanov_flux(const double *left, const double *right, const double *normal,
                         double *flux) {
  double from_left[FIELDS], from_right[FIELDS];
  double speed = physical_flux(left, normal, from_left) + physical_flux(right, normal, from_right);
  for (int k = 0; k < FIELDS; k++)
    flux[k] = (from_left[k] + from_right[k]) / 2 - speed / 4 * (right[k] - left[k]);
}

static void find_rates(const Basin *basin, const double *state, double *rates) {
  memset(rates, 0, sizeof *rates * FIELDS * basin->cells);
  for (const Face *face = basin->faces; face < basin->faces + basin->face_count; face++) {
    double flux[FIELDS];
    rusanov_flux(state + FIELDS * face->left, state + FIELDS * face->right, face->normal, flux);
    for (int k = 0; k < FIELDS; k++) {
      rates[FIELDS * face->left + k] -= flux[k];
      rates[FIELDS * face->right + k] += flux[k];
    }
  }
}

static double stable_step(const Basin *basin) {
  double sum = 0;
  for (int cell = 0; cell < basin->cells; cell++)
    sum += basin->state[FIELDS * cell] * basin->state[FIELDS * cell];
  return 0.15 / sqrt(gravity * sqrt(sum / basin->cells));
}

/* Heun's method. */
static void advance(Basin *basin, double step) {
  int count = FIELDS * basin->cells;
  double *work = malloc(2 * sizeof *work * count), *trial = work, *rates = work + count;
  find_rates(basin, basin->state, rates);
  for (int i = 0; i < count; i++)
    trial[i] = basin->state[i] + step * rates[i];
  find_rates(basin, trial, rates);
  for (int i = 0; i < count; i++)
    basin->state[i] = (basin->state[i] + trial[i] + step * rates[i]) / 2;
  basin->time += step;
  free(work);
}

static double momentum(int n, double end, const double *surface) {
  Basin basin = {n * n, 2 * n * n};
  basin.faces = malloc(sizeof *basin.faces * basin.face_count);
  basin.state = calloc(basin.cells, FIELDS * sizeof *basin.state);
  for (int cell = 0; cell < basin.cells; cell++) {
    basin.faces[2 * cell] = (Face){cell, cell - cell % n + (cell + 1) % n, {1, 0}};
    basin.faces[2 * cell + 1] = (Face){cell, (cell + n) % basin.cells, {0, 1}};
    basin.state[FIELDS * cell] = 1 + 0.3 * sin(2 * M_PI * (cell % n) / n) + surface[cell];
  }
  while (basin.time < end)
    advance(&basin, fmin(stable_step(&basin), end - basin.time + 1e-12));
  double sum = 0;
  for (const double *u = basin.state; u < basin.state + FIELDS * basin.cells; u += FIELDS)
    sum += u[1] * u[1] + u[2] * u[2];
  free(basin.faces), free(basin.state);
  return sum;
}

Problem set_up(const int *sizes) {
  side = sizes[0], duration = sizes[1];
  return (Problem){side * side, 1, side * side, uniform_numbers(side * side, 0.1)};
}

void objective(const double *x, double *y) { *y = momentum(side, 0.047 * duration, x); }

void differentiate(const double *x, double *result) {
  __enzyme_autodiff((void *)momentum, side, enzyme_const, 0.047 * duration, enzyme_dup, x, result);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
