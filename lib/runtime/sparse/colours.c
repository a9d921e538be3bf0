/* Greedy colouring of a matrix's columns. One long row would need as many colours as it has
 * entries, so the longest are excluded while that lowers the estimated cost. */
#include "sparse.h"

/* Rows no longer than this need at least as many colours, and each other costs its own lane. */
static size_t best_length(const AdSparse *matrix, size_t cost) {
  size_t *rows_of_length = allocate(matrix->columns + 1, sizeof(size_t));
  for (size_t row = 0; row < matrix->rows; row++)
    rows_of_length[row_length(matrix, row)]++;
  size_t best = matrix->columns, least = matrix->columns, longer = 0;
  for (size_t length = matrix->columns; length--;) {
    longer += rows_of_length[length + 1];
    if (length + cost * longer < least) {
      least = length + cost * longer;
      best = length;
    }
  }
  free(rows_of_length);
  return best;
}

/* The short rows that each column has an entry in. */
typedef struct {
  size_t *start, *row;
} Columns;

static Columns transposed(const AdSparse *matrix, size_t longest) {
  Columns columns = {allocate(matrix->columns + 2, sizeof(size_t)),
                     allocate(matrix->row_start[matrix->rows], sizeof(size_t))};
  for (int fill = 0; fill < 2; fill++) {
    for (size_t row = 0; row < matrix->rows; row++)
      for (size_t at = matrix->row_start[row];
           row_length(matrix, row) <= longest && at < matrix->row_start[row + 1]; at++) {
        if (fill)
          columns.row[columns.start[matrix->column[at] + 1]++] = row;
        else
          columns.start[matrix->column[at] + 2]++;
      }
    for (size_t i = 0; !fill && i < matrix->columns; i++)
      columns.start[i + 2] += columns.start[i + 1];
  }
  return columns;
}

static void colour_columns(const AdSparse *matrix, Colouring *c) {
  Columns columns = transposed(matrix, c->longest);
  size_t *taken = allocate(matrix->columns + 1, sizeof(size_t)); /* By a neighbour of this one. */
  for (size_t column = 0; column < matrix->columns; column++) {
    for (size_t i = columns.start[column]; i < columns.start[column + 1]; i++)
      for (size_t at = matrix->row_start[columns.row[i]]; matrix->column[at] < column; at++)
        taken[c->colour[matrix->column[at]]] = column + 1;
    while (taken[c->colour[column]] == column + 1)
      c->colour[column]++;
    if (columns.start[column] < columns.start[column + 1] && c->colour[column] >= c->colours)
      c->colours = c->colour[column] + 1;
  }
  free(taken);
  free(columns.start);
  free(columns.row);
}

Colouring __adlir_colour(const AdSparse *matrix, size_t cost) {
  Colouring c = {allocate(matrix->columns, sizeof(uint32_t))};
  c.longest = best_length(matrix, cost);
  size_t capacity = 0;
  for (size_t row = 0; row < matrix->rows; row++)
    if (row_length(matrix, row) > c.longest) {
      c.long_rows = reserve(c.long_rows, &capacity, c.long_count + 1, sizeof(size_t));
      c.long_rows[c.long_count++] = row;
    }
  colour_columns(matrix, &c);
  return c;
}
