/* Compares the gradient of each case that the command line names with central differences. */
#include "case.h"

#include <dlfcn.h>
#include <stdio.h>

const double point[N] = {0.7, 1.3, 0.4, 0.9, 1.1, 0.55};
const int few = N, many = (1 << 20) + 3;
char ptx[1 << 20];

static void read_ptx(const char *path) {
  FILE *file = fopen(path, "r");
  if (!file || !fread(ptx, 1, sizeof ptx - 1, file) || !feof(file)) {
    printf("cannot read %s\n", path);
    exit(1);
  }
  fclose(file);
}

const double *direction(int axis) {
  static const double row[2 * N] = {[N] = 1};
  return row + N - axis;
}

static void *find(const char *name, const char *role) {
  char symbol[100];
  snprintf(symbol, sizeof symbol, "%s_%s", name, role);
  void *address = dlsym(RTLD_DEFAULT, symbol);
  if (!address) {
    printf("the program has no %s\n", symbol);
    exit(1);
  }
  return address;
}

static double difference(double (*function)(const double *), int axis) {
  const double step = 1e-4;
  double above[N], below[N];
  for (int i = 0; i < N; i++) {
    above[i] = point[i] + step * direction(axis)[i];
    below[i] = point[i] - step * direction(axis)[i];
  }
  return (function(above) - function(below)) / (2 * step);
}

static int agrees(const char *name) {
  double x[N], found[N] = {0}, expected[N], size = 0;
  memcpy(x, point, sizeof x);
  ((void (*)(const double *, double *))find(name, "gradient"))(x, found);
  for (int i = 0; i < N; i++) {
    expected[i] = difference((double (*)(const double *))find(name, "reference"), i);
    size = fmax(size, fabs(expected[i]));
  }
  int good = 1;
  /* The test is strict, so that a NaN fails it, and so does a reference that is all zeros. */
  for (int i = 0; i < N; i++)
    if (!(fabs(found[i] - expected[i]) < 1e-6 * size)) {
      printf("%s: entry %d is %.9g, not %.9g\n", name, i, found[i], expected[i]);
      good = 0;
    }
  return good;
}

int main(int argc, char **argv) {
  const char *path = getenv("PTX");
  if (path)
    read_ptx(path);
  int good = argc > 1;
  for (int i = 1; i < argc; i++)
    good &= agrees(argv[i]);
  return !good;
}
