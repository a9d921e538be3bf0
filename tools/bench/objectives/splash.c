/* Smoothed-particle hydrodynamics in a periodic box: the kinetic energy after some steps, by the
 * initial velocities. Each step bins the particles again. Sizes: particles along a side, steps. */
#include "objective.h"

typedef struct {
  double position[3], velocity[3], force[3];
  double density, pressure;
} Particle;

typedef struct {
  int count, side;
  double length, radius, step;
  Particle *particles;
  int *head, *next;
} Fluid;

typedef void Visit(const Fluid *fluid, Particle *a, const Particle *b, const double *offset,
                   double distance);

static int lattice, step_count;

static int cell_along(const Fluid *fluid, double x) {
  int cell = (int)floor(x / fluid->length * fluid->side) % fluid->side;
  return cell < 0 ? cell + fluid->side : cell;
}

static int cell_near(const Fluid *fluid, const Particle *p, int neighbour) {
  int cell = 0;
  for (int axis = 0; axis < 3; axis++, neighbour /= 3)
    cell = cell * fluid->side +
           (cell_along(fluid, p->position[axis]) + neighbour % 3 - 1 + fluid->side) % fluid->side;
  return cell;
}

static void bin_particles(Fluid *fluid) {
  enum { OWN_CELL = 13 };
  memset(fluid->head, -1, sizeof *fluid->head * fluid->side * fluid->side * fluid->side);
  for (int i = 0; i < fluid->count; i++) {
    int cell = cell_near(fluid, &fluid->particles[i], OWN_CELL);
    fluid->next[i] = fluid->head[cell];
    fluid->head[cell] = i;
  }
}

static double separation(const Fluid *fluid, const Particle *a, const Particle *b, double *offset) {
  double square = 0;
  for (int axis = 0; axis < 3; axis++) {
    offset[axis] = a->position[axis] - b->position[axis];
    offset[axis] -= fluid->length * rint(offset[axis] / fluid->length);
    square += offset[axis] * offset[axis];
  }
  return square;
}

static void visit_pairs(Fluid *fluid, Visit *visit) {
  for (int i = 0; i < fluid->count; i++)
    for (int neighbour = 0; neighbour < 27; neighbour++) {
      Particle *a = &fluid->particles[i];
      for (int j = fluid->head[cell_near(fluid, a, neighbour)]; j >= 0; j = fluid->next[j]) {
        double offset[3], square = separation(fluid, a, &fluid->particles[j], offset);
        if (j != i && square < fluid->radius * fluid->radius)
          visit(fluid, a, &fluid->particles[j], offset, sqrt(square));
      }
    }
}

/* Wendland's kernel. */
static void add_density(const Fluid *fluid, Particle *a, const Particle *b, const double *offset,
                        double distance) {
  (void)b, (void)offset;
  double q = distance / fluid->radius, rest = 1 - q;
  a->density += rest * rest * rest * rest * (1 + 4 * q);
}

static void add_force(const Fluid *fluid, Particle *a, const Particle *b, const double *offset,
                      double distance) {
  double rest = 1 - distance / fluid->radius, approach = 0;
  for (int axis = 0; axis < 3; axis++)
    approach += (a->velocity[axis] - b->velocity[axis]) * offset[axis];
  double push = a->pressure / (a->density * a->density) + b->pressure / (b->density * b->density) -
                0.1 * approach / (distance * distance + 0.01);
  for (int axis = 0; axis < 3; axis++)
    a->force[axis] += 20 * rest * rest * rest * push * offset[axis];
}

static void advance(Fluid *fluid) {
  bin_particles(fluid);
  for (Particle *p = fluid->particles; p < fluid->particles + fluid->count; p++) {
    memset(p->force, 0, sizeof p->force);
    p->density = 1;
  }
  visit_pairs(fluid, add_density);
  for (Particle *p = fluid->particles; p < fluid->particles + fluid->count; p++)
    p->pressure = pow(p->density / 2, 7) - 1;
  visit_pairs(fluid, add_force);
  for (Particle *p = fluid->particles; p < fluid->particles + fluid->count; p++)
    for (int axis = 0; axis < 3; axis++) {
      p->velocity[axis] += fluid->step * p->force[axis];
      p->position[axis] += fluid->step * p->velocity[axis];
    }
}

static double kinetic_energy(int n, int steps, const double *velocities) {
  Fluid fluid = {n * n * n, n / 2, n, 1.9, 0.02};
  fluid.particles = calloc(fluid.count, sizeof *fluid.particles);
  fluid.head = malloc(sizeof *fluid.head * fluid.side * fluid.side * fluid.side);
  fluid.next = malloc(sizeof *fluid.next * fluid.count);
  for (int i = 0; i < fluid.count; i++)
    for (int axis = 0, rest = i; axis < 3; axis++, rest /= n) {
      fluid.particles[i].position[axis] = rest % n + 0.5;
      fluid.particles[i].velocity[axis] = velocities[3 * i + axis];
    }
  for (int step = 0; step < steps; step++)
    advance(&fluid);
  double energy = 0;
  for (int i = 0; i < fluid.count; i++)
    for (int axis = 0; axis < 3; axis++)
      energy += fluid.particles[i].velocity[axis] * fluid.particles[i].velocity[axis] / 2;
  free(fluid.particles), free(fluid.head), free(fluid.next);
  return energy;
}

Problem set_up(const int *sizes) {
  lattice = sizes[0], step_count = sizes[1];
  int count = 3 * lattice * lattice * lattice;
  return (Problem){count, 1, count, uniform_numbers(count, 1)};
}

void objective(const double *x, double *y) { *y = kinetic_energy(lattice, step_count, x); }

void differentiate(const double *x, double *result) {
  __enzyme_autodiff((void *)kinetic_energy, lattice, step_count, enzyme_dup, x, result);
}

double result_error(Problem problem, const double *result) {
  return gradient_error(problem, result);
}
