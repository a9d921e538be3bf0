/* Proves that no two threads of a kernel reach the same bytes of an object. */
#pragma once

#include "adlir/offload.h"
#include "analysis/program.h"
#include "analysis/ranges.h"

enum { AXES = 3 };

/* A request's view of the grid. It has a value of its own for each coordinate. */
typedef struct {
  const Program *p;
  Block prelude; /* Defines them, and is in no function. */
  Value coordinates[AD_LANE_ID];
  bool is_read[AD_LANE_ID];
  Ranges ranges;
} Grid;

typedef struct {
  Op op;
  Value address;
  int64_t bytes;
} Touch;
typedef VEC(Touch) Touches;

/* Coordinates have the numbers of adlir/offload.h; an op that reads none has -1. */
int coordinate_read_by(const Ir *ir, Op op);
Value build_coordinate(const Builder *b, int which);

bool has_uniform_arguments(const Program *p);
Grid open_grid(const Program *p);
void close_grid(Grid *grid);

/* The proof holds for a launch in which none of the conditions is negative. They are made of the
 * grid's extents and the request's arguments. */
bool prove_owned(Grid *grid, Touches touches, bool within_block, Polynomials *conditions);
/* That the number is from 0 to below the limit at the op, under conditions that this adds. */
bool prove_below(Grid *grid, Op op, Polynomial number, Polynomial limit, Polynomials *conditions);
/* `values` maps the root's parameters. */
Value build_conditions(const Builder *b, const Map *values, Polynomials conditions);
