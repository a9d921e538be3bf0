// Where members fold together, an integer that was copied from among them seems a float too.
// RUN: %verify
#include "verify.h"

typedef struct {
  long rows;
  double scale, shift;
  long columns;
} Block;

NOINLINE static void get_rows(long *rows, const Block *block, int n) {
  memcpy(rows, &block->rows, (size_t)n);
}

NOINLINE static void set_columns(Block *block, const long *columns) { block->columns = *columns; }

static double resizes(const double *x, int n) {
  Block block = {3, x[0], x[1], 0};
  struct {
    long rows, step;
  } shape = {0, n};
  double *chosen = n > 4 ? &block.scale : &block.shift;
  *chosen *= x[2];
  get_rows(&shape.rows, &block, n);
  set_columns(&block, &shape.rows);
  return block.scale * block.shift * (double)block.columns;
}

int main(void) {
  VERIFY(resizes);
  return failures;
}
