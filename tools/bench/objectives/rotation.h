#ifndef ROTATION_H
#define ROTATION_H

#include <math.h>

/* Rodrigues' formula: turns `point` about `axis` by the length of that. */
static inline void rotate(const double *axis, const double *point, double *out) {
  double angle = sqrt(axis[0] * axis[0] + axis[1] * axis[1] + axis[2] * axis[2]);
  double cosine = cos(angle), sine = sin(angle), inverse = 1 / angle, unit[3], along = 0;
  for (int i = 0; i < 3; i++) {
    unit[i] = axis[i] * inverse;
    along += unit[i] * point[i];
  }
  for (int i = 0; i < 3; i++) {
    double across = unit[(i + 1) % 3] * point[(i + 2) % 3] - unit[(i + 2) % 3] * point[(i + 1) % 3];
    out[i] = point[i] * cosine + across * sine + unit[i] * along * (1 - cosine);
  }
}

#endif
