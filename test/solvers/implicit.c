// ad_implicit, in each mode and order, by each way of solving its linear system.
// RUN: clang -O2 -c %S/Inputs/foreign.c -o %t.o
// RUN: ad-cc -O0 -I%inputs %s %t.o -lm -o %t && %t 2>&1 | count 0
#include "Inputs/foreign.h"
#include "Inputs/orders.h"

/* A root by bisection, whose iterations have no slope. */
static void kepler(const double *x, const double *angle, double *r) {
  *r = *angle - 0.5 * x[0] * sin(*angle) - x[1] * x[2];
}

static void bisect(const double *x, double *angle) {
  double low = -4, high = 4, r;
  for (int i = 0; i < 60; i++) {
    *angle = (low + high) / 2;
    kepler(x, angle, &r);
    *(r > 0 ? &high : &low) = *angle;
  }
}

static double root(const double *x, int n) {
  double angle, r;
  ad_implicit(bisect(x, &angle), kepler(x, ad_input(&angle, 1), ad_output(&r, 1)));
  return cos(angle) * x[n - 1];
}
ORDERS(root)

static double curvature(const double *x, int n) {
  double along[INPUTS] = {1, 2}, product[INPUTS];
  ad_hvp(root(ad_input(x, INPUTS), n), along, product);
  return product[2];
}

/* A grid of `width` columns, with a drift that takes the symmetry away. The residual also gives the
 * total flow, and adds to what its output holds. */
typedef struct {
  int n, width;
  double spread, drift, cubic;
  double *source, flow;
} Grid;

static inline double neighbours(const Grid *g, const double *u, int i) {
  return (g->spread + g->drift) * (i ? u[i - 1] : 0) + g->spread * (i + 1 < g->n ? u[i + 1] : 0) +
         g->spread * (i >= g->width ? u[i - g->width] : 0) +
         g->spread * (i + g->width < g->n ? u[i + g->width] : 0);
}

static void balance(Grid *g, const double *u, double *r) {
  g->flow = 0;
  for (int i = 0; i < g->n; i++) {
    r[i] += u[i] + g->cubic * u[i] * u[i] * u[i] - neighbours(g, u, i);
    g->flow += u[i] * g->spread;
  }
}

static void relax(const Grid *g, double *u) {
  for (int sweep = 0; sweep < 60; sweep++)
    for (int i = 0; i < g->n; i++)
      u[i] = (g->source[i] + neighbours(g, u, i)) / (1 + g->cubic * u[i] * u[i]);
}

static Grid make_grid(const double *x, int n, int width, double drift) {
  Grid g = {n, width, 0.08 * x[0], drift * x[1], 0.05 * x[2], malloc(n * sizeof(double))};
  for (int i = 0; i < n; i++)
    g.source[i] = sin(i * x[3] / n + x[4]);
  return g;
}

static void richardson(const AdSystem *system, const double *b, double *x, void *calls) {
  double *product = malloc(system->n * sizeof *product);
  for (int step = 0; step < 80; step++) {
    ad_multiply(system, x, product);
    for (size_t i = 0; i < system->n; i++)
      x[i] += b[i] - product[i];
  }
  free(product);
  ++*(int *)calls;
}

static int solver_calls;

#define ON_GRID(name, cells, width, drift, implicit, ...)                                          \
  static double name(const double *x, int inputs) {                                                \
    int n = (cells) * inputs / INPUTS;                                                             \
    Grid g = make_grid(x, n, width, drift);                                                        \
    double *u = calloc(n, sizeof *u), *r = malloc(n * sizeof *r), sum = 0;                         \
    for (int i = 0; i < n; i++)                                                                    \
      r[i] = -g.source[i];                                                                         \
    implicit(relax(&g, u), balance(&g, ad_input(u, n), ad_output(r, n)), ##__VA_ARGS__);           \
    for (int i = 0; i < n; i++)                                                                    \
      sum += u[i] * u[i] * (1 + i % 3) + r[i];                                                     \
    free(u), free(r), free(g.source);                                                              \
    return (sum + g.flow * x[5]) / n;                                                              \
  }

/* The size decides among dense factors, sparse ones and conjugate gradients. */
static int cells, width;
static double drift;
ON_GRID(assembled, cells, width, drift, ad_implicit)
ORDERS(assembled)
ON_GRID(products, 50, 7, drift, ad_implicit_with, AD_MATRIX_FREE)
ORDERS(products)
ON_GRID(symmetric, 50, 7, 0, ad_implicit_with, AD_MATRIX_FREE | AD_SYMMETRIC)
ON_GRID(supplied, 50, 7, 0.1, ad_implicit_by, 0, richardson, &solver_calls)

static double first_partial(const double *x) {
  double gradient[INPUTS];
  ad_gradient(assembled(ad_input(x, INPUTS), INPUTS), gradient);
  return gradient[0];
}

/* Every equation has every unknown, or one equation has. */
static void coupled(const double *x, int n, int all, const double *u, double *r) {
  double mean = 0;
  for (int i = 0; i < n; i++)
    mean += u[i] * (1 + i % 2) / n;
  for (int i = 0; i < n; i++)
    r[i] = u[i] - (all || !i ? 0.3 * x[0] * sin(mean) : 0) - x[1 + i % 3];
}

static void iterate(const double *x, int n, int all, double *u, double *r) {
  for (int step = 0; step < 40; step++) {
    coupled(x, n, all, u, r);
    for (int i = 0; i < n; i++)
      u[i] -= r[i];
  }
}

static double nonlocal(const double *x, int inputs) {
  double u[600] = {0}, r[600], sum = 0;
  for (int all = 0; all < 2; all++) {
    int n = 75 * inputs;
    ad_implicit(iterate(x, n, all, u, r), coupled(x, n, all, ad_input(u, n), ad_output(r, n)));
    sum += u[0] * u[4];
  }
  return sum;
}

/* Implicit time steps, each of which starts from the last, with a solver that has no IR. */
static void backward_euler(const double *old, double stiffness, const double *state, double *r) {
  r[0] = state[0] - old[0] - 0.05 * state[1];
  r[1] = state[1] - old[1] + 0.05 * stiffness * sin(state[0]);
}

static void own_step(const double *old, double stiffness, double *state) {
  for (int i = 0; i < 20; i++) {
    state[0] = old[0] + 0.05 * state[1];
    state[1] = old[1] - 0.05 * stiffness * sin(state[0]);
  }
}

#define PENDULUM(name, solve, checkpoint)                                                          \
  static double name(const double *x, int n) {                                                     \
    double state[] = {x[0], x[1]}, old[2], r[2];                                                   \
    for (int step = 0; step < 10 * n; step++) {                                                    \
      checkpoint;                                                                                  \
      memcpy(old, state, sizeof old);                                                              \
      ad_implicit(solve(old, x[2], state),                                                         \
                  backward_euler(old, x[2], ad_input(state, 2), ad_output(r, 2)));                 \
    }                                                                                              \
    return state[0] * state[1];                                                                    \
  }
PENDULUM(foreign, step_pendulum, (void)0)
PENDULUM(stepped, own_step, ad_checkpoint(0))
ORDERS(stepped)

/* A residual that holds a solve of its own, and one that is a gradient. */
static void outer_residual(const double *x, const double *u, double *r) {
  double moved[] = {x[0], *u, x[3], x[4]};
  *r = *u - 0.5 * root(moved, 4);
}

static void outer_solve(const double *x, double *u) {
  double r = 0;
  for (int i = 0; i < 60; i++, *u -= r)
    outer_residual(x, u, &r);
}

static double energy(const double *u, const double *x) {
  return cosh(u[0] - x[0]) + cosh(u[1] - x[1]) + 0.2 * x[2] * u[0] * u[1];
}

static void force(const double *x, const double *u, double *r) {
  ad_gradient(energy(ad_input(u, 2), x), r);
}

static void descend(const double *x, double *u) {
  for (int i = 0; i < 40; i++) {
    u[0] = x[0] - asinh(0.2 * x[2] * u[1]);
    u[1] = x[1] - asinh(0.2 * x[2] * u[0]);
  }
}

static double nested(const double *x, int n) {
  double u[3] = {0}, r[2];
  ad_implicit(outer_solve(x, u + 2), outer_residual(x, ad_input(u + 2, 1), ad_output(r, 1)));
  ad_implicit(descend(x, u), force(x, ad_input(u, 2), ad_output(r, 2)));
  return u[0] * u[1] * u[2] * n;
}

static void check_pattern(void) {
  Trial at = begin_trial();
  AdSparse sparse = {0};
  double dense[INPUTS * INPUTS] = {0};
  ad_sparse_hessian(root(ad_input(at.x, INPUTS), INPUTS), &sparse);
  for (size_t row = 0; row < INPUTS; row++)
    for (size_t i = sparse.row_start[row]; i < sparse.row_start[row + 1]; i++)
      dense[row * INPUTS + sparse.column[i]] = sparse.value[i];
  judge_hessian("sparse Hessian", gradient_root, dense, INPUTS);
  EXPECT(sparse.row_start[5] - sparse.row_start[3], 0);
  ad_free_sparse(&sparse);
}

int main(void) {
  check_root();
  VERIFY(curvature);
  check_pattern();
  for (int way = 0; way < 4; way++) {
    cells = (int[]){7, 100, 100, 400}[way];
    width = (int[]){3, 9, 9, 70}[way];
    drift = way < 2 ? 0.1 : 0;
    check_assembled();
    Trial at = begin_trial();
    ad_gradient(first_partial(ad_input(at.x, INPUTS)), at.reverse);
    judge_hessian("reverse over reverse", gradient_assembled, at.reverse, 1);
    if (way % 2)
      check_products();
  }
  VERIFY(symmetric);
  VERIFY(supplied);
  EXPECT(solver_calls > 0, 1);
  VERIFY(nonlocal);
  VERIFY(foreign);
  check_stepped();
  VERIFY(nested);
  return failures != 0;
}
