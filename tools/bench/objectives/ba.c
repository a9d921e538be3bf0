/* Bundle adjustment: the weighted error of each point's projection by each camera that sees it, and
 * a penalty on the weight. The result is the blocks of the sparse Jacobian, by one reverse sweep
 * for each row. Sizes: cameras, points, observations. */
#include "objective.h"
#include "rotation.h"

/* A camera is a rotation, a centre, a focal length, a principal point and two distortions. */
enum { CAMERA = 11, POINT = 3, ROW = CAMERA + POINT + 1, BLOCK = 2 * ROW + 1 };

static int camera_count, point_count, observation_count;
static double *features;

static void reproject(const double *camera, const double *point, const double *weight,
                      const double *feature, double *error) {
  double moved[3], turned[3];
  for (int i = 0; i < 3; i++)
    moved[i] = point[i] - camera[3 + i];
  rotate(camera, moved, turned);
  double flat[2] = {turned[0] / turned[2], turned[1] / turned[2]};
  double radius = flat[0] * flat[0] + flat[1] * flat[1];
  double scale = camera[6] * (1 + camera[9] * radius + camera[10] * radius * radius);
  double image[2] = {flat[0] * scale + camera[7], flat[1] * scale + camera[8]};
  error[0] = *weight * (image[0] - feature[0]);
  error[1] = *weight * (image[1] - feature[1]);
}

static void penalise(const double *weight, double *error) { *error = 1 - *weight * *weight; }

/* Where an observation's inputs are. */
typedef struct {
  int camera, point, weight;
} Observation;
static Observation *observations;

Problem set_up(const int *sizes) {
  camera_count = sizes[0], point_count = sizes[1], observation_count = sizes[2];
  int points = CAMERA * camera_count, weights = points + POINT * point_count;
  double *x = uniform_numbers(weights + observation_count, 0.3);
  for (int i = 0; i < point_count; i++)
    x[points + POINT * i + 2] += 3;
  features = uniform_numbers(2 * observation_count, 1);
  observations = calloc(observation_count, sizeof *observations);
  for (int i = 0; i < observation_count; i++)
    observations[i] =
        (Observation){CAMERA * (i % camera_count), points + POINT * (i % point_count), weights + i};
  return (Problem){weights + observation_count, 3 * observation_count, BLOCK * observation_count,
                   x};
}

void objective(const double *x, double *y) {
  for (int i = 0; i < observation_count; i++) {
    Observation at = observations[i];
    reproject(x + at.camera, x + at.point, x + at.weight, features + 2 * i, y + 3 * i);
    penalise(x + at.weight, y + 3 * i + 2);
  }
}

void differentiate(const double *x, double *result) {
  for (int i = 0; i < observation_count; i++) {
    Observation at = observations[i];
    double *row = result + BLOCK * i, error[2], seed = 1;
    for (int k = 0; k < 2; k++, row += ROW) {
      double seeds[2] = {k == 0, k == 1};
      __enzyme_autodiff((void *)reproject, enzyme_dup, x + at.camera, row, enzyme_dup, x + at.point,
                        row + CAMERA, enzyme_dup, x + at.weight, row + CAMERA + POINT, enzyme_const,
                        features + 2 * i, enzyme_dupnoneed, error, seeds);
    }
    __enzyme_autodiff((void *)penalise, enzyme_dup, x + at.weight, row, enzyme_dupnoneed, error,
                      &seed);
  }
}

double result_error(Problem problem, const double *result) {
  double *direction = uniform_numbers(problem.inputs, 1);
  double *got = zeros(problem.outputs), *wanted = zeros(problem.outputs);
  difference(problem, direction, wanted);
  for (int i = 0; i < observation_count; i++) {
    Observation at = observations[i];
    const double *block = result + BLOCK * i;
    for (int j = 0; j < 2 * ROW; j++) {
      int column = j % ROW;
      int input = column < CAMERA    ? at.camera + column
                  : column < ROW - 1 ? at.point + column - CAMERA
                                     : at.weight;
      got[3 * i + j / ROW] += block[j] * direction[input];
    }
    got[3 * i + 2] = block[2 * ROW] * direction[at.weight];
  }
  double error = relative_distance(got, wanted, problem.outputs);
  free(direction), free(got), free(wanted);
  return error;
}
