// A pointer to either of two members folds only those, unless the program goes from it to their
// struct.
// RUN: %verify
#include "verify.h"

#include <stddef.h>

typedef struct {
  double *values;
  long count;
} Array;

typedef struct {
  Array old, new;
  double time, rate;
} Mesh;

NOINLINE static void advance(Mesh *mesh, Array *array) {
  for (long i = 0; i < array->count; i++) {
    array->values[i] += mesh->rate * mesh->time;
    mesh->time += array->values[i];
  }
}

static double either(const double *x, int n) {
  double a[INPUTS], b[INPUTS];
  memcpy(a, x, sizeof a);
  memcpy(b, x, sizeof b);
  Mesh mesh = {{a, n}, {b, n / 2}, x[0], 0.01 * x[1]};
  for (int step = 0; step < n; step++)
    advance(&mesh, step % 3 ? &mesh.old : &mesh.new);
  return mesh.time;
}

typedef struct Link {
  struct Link *next, *previous;
} Link;

typedef struct {
  double mass;
  Link by_row, by_column;
  double fixed, charge;
} Node;

NOINLINE static double weigh(Link *link, int by_column) {
  if (by_column)
    return ((Node *)((char *)link - offsetof(Node, by_column)))->charge;
  return ((Node *)((char *)link - offsetof(Node, by_row)))->fixed;
}

static double embedded(const double *x, int n) {
  Node node = {1, {0}, {0}, 2, x[0] * x[1]};
  double product = 1;
  for (int i = 0; i < n; i++)
    product *= weigh(i % 2 ? &node.by_column : &node.by_row, i % 2);
  return product;
}

int main(void) {
  VERIFY(either);
  VERIFY(embedded);
  return failures;
}
