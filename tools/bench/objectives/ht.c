/* Hand tracking: a skeleton's angles pose a skinned mesh, and each measured point is compared with
 * a place on one of its triangles. The result is the Jacobian by the pose, and by the two
 * coordinates of all places at once, by forward sweeps of LANES columns each. Sizes: vertices,
 * points. */
#include "objective.h"
#include "rotation.h"

enum { LANES = 4 };

/* The pose is a rotation, a translation and four angles for each finger. */
enum {
  FINGERS = 5,
  BONES = 2 + 4 * FINGERS,
  POSE = 6 + 4 * FINGERS,
  COLUMNS = POSE + 2,
  AFFINE = 12
};

typedef struct {
  int vertices, points;
  const double *rests, *inverse_rests; /* An affine map, 3 by 4, for each bone. */
  const double *positions, *weights, *measured;
  const int *corners;
} Hand;

static Hand model;
static double *directions, *errors;

static void compose(const double *a, const double *b, double *out) {
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 4; j++) {
      double sum = j == 3 ? a[4 * i + 3] : 0;
      for (int k = 0; k < 3; k++)
        sum += a[4 * i + k] * b[4 * k + j];
      out[4 * i + j] = sum;
    }
}

/* A finger's first bone is fixed. Its second bends and spreads, and the other two bend. */
static void place_bones(const Hand *hand, const double *pose, double *maps) {
  for (int bone = 0; bone < BONES; bone++) {
    int joint = bone < 2 ? 0 : (bone - 2) % 4;
    const double *angles = pose + 4 + bone - joint;
    double bend = joint ? angles[joint] : 0, spread = joint == 1 ? angles[0] : 0, local[AFFINE];
    double c = cos(bend), s = sin(bend), d = cos(spread), t = sin(spread);
    double turn[AFFINE] = {d, -t * c, t * s, 0, t, d * c, -d * s, 0, 0, s, c, 0};
    compose(hand->rests + AFFINE * bone, turn, bone ? local : maps);
    if (bone)
      compose(maps + AFFINE * (joint ? bone - 1 : 0), local, maps + AFFINE * bone);
  }
}

static void skin(const Hand *hand, const double *pose, double *mesh) {
  int n = hand->vertices;
  double maps[BONES * AFFINE], map[AFFINE];
  place_bones(hand, pose, maps);
  for (int bone = 0; bone < BONES; bone++) {
    compose(maps + AFFINE * bone, hand->inverse_rests + AFFINE * bone, map);
    for (int v = 0; v < n; v++) {
      const double *p = hand->positions + 3 * v;
      for (int i = 0; i < 3; i++)
        mesh[3 * v + i] +=
            hand->weights[bone * n + v] *
            (map[4 * i] * p[0] + map[4 * i + 1] * p[1] + map[4 * i + 2] * p[2] + map[4 * i + 3]);
    }
  }
  for (int v = 0; v < n; v++) {
    double turned[3];
    rotate(pose, mesh + 3 * v, turned);
    for (int i = 0; i < 3; i++)
      mesh[3 * v + i] = turned[i] + pose[3 + i];
  }
}

static void residuals(const Hand *hand, const double *x, double *y) {
  double *mesh = calloc(3 * hand->vertices, sizeof *mesh);
  skin(hand, x, mesh);
  for (int p = 0; p < hand->points; p++) {
    const int *corner = hand->corners + 3 * p;
    double u = x[POSE + 2 * p], v = x[POSE + 2 * p + 1];
    for (int i = 0; i < 3; i++)
      y[3 * p + i] = hand->measured[3 * p + i] - u * mesh[3 * corner[0] + i] -
                     v * mesh[3 * corner[1] + i] - (1 - u - v) * mesh[3 * corner[2] + i];
  }
  free(mesh);
}

Problem set_up(const int *sizes) {
  int n = sizes[0], points = sizes[1], inputs = POSE + 2 * points;
  int *corners = calloc(3 * points, sizeof *corners);
  for (int i = 0; i < 3 * points; i++)
    corners[i] = (int)(lrand48() % n);
  model = (Hand){n,
                 points,
                 uniform_numbers(BONES * AFFINE, 1),
                 uniform_numbers(BONES * AFFINE, 1),
                 uniform_numbers(3 * n, 1),
                 uniform_numbers(BONES * n, 1),
                 uniform_numbers(3 * points, 1),
                 corners};
  errors = zeros(3 * points);
  directions = zeros(COLUMNS * inputs);
  for (int i = 0; i < inputs; i++)
    directions[(i < POSE ? i : POSE + i % 2) * inputs + i] = 1;
  return (Problem){inputs, 3 * points, COLUMNS * 3 * points, uniform_numbers(inputs, 0.5)};
}

void objective(const double *x, double *y) { residuals(&model, x, y); }

void differentiate(const double *x, double *result) {
  int n = POSE + 2 * model.points, m = 3 * model.points;
  for (int column = 0; column < COLUMNS; column += LANES) {
    double *dx = directions + column * n, *dy = result + column * m;
    __enzyme_fwddiff((void *)residuals, enzyme_width, LANES, enzyme_const, &model, enzyme_dupv,
                     n * sizeof *dx, x, dx, enzyme_dupnoneedv, m * sizeof *dy, errors, dy);
  }
}

double result_error(Problem problem, const double *result) {
  double *wanted = zeros(problem.derivatives);
  for (int column = 0; column < COLUMNS; column++)
    difference(problem, directions + column * problem.inputs, wanted + column * problem.outputs);
  double error = relative_distance(result, wanted, problem.derivatives);
  free(wanted);
  return error;
}
