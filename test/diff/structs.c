// RUN: %verify
#include "verify.h"

typedef struct Tree {
  int depth;
  struct Tree *left, *right;
  double value;
} Tree;

static Tree *grow(const double *x, int n, int depth) {
  if (!n)
    return NULL;
  Tree *tree = malloc(sizeof *tree);
  *tree = (Tree){depth, grow(x, n / 2, depth + 1), grow(x + n / 2 + 1, n - n / 2 - 1, depth + 1),
                 x[n / 2] * x[0]};
  return tree;
}

static double fell(Tree *tree) {
  if (!tree)
    return 0.5;
  Tree copy = *tree;
  free(tree);
  return sin(fell(copy.left) * copy.value) + copy.depth * fell(copy.right);
}

static double tree(const double *x, int n) { return fell(grow(x, n, 1)); }

typedef struct {
  double x, y, z;
} Vector;
typedef struct {
  long id;
  Vector position, velocity;
  const double *mass;
} Particle;

NOINLINE static Vector cross(Vector a, Vector b) {
  return (Vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static double particles(const double *x, int n) {
  Particle all[4], *saved = malloc(sizeof all);
  for (int i = 0; i < 4; i++)
    all[i] = (Particle){i, {x[i], x[i + 1], x[i + 2]}, {x[7 - i], 1, x[i]}, &x[n - 1 - i]};
  for (int step = 0; step < 3; step++) {
    memcpy(saved, all, n / 2 * sizeof *all);
    for (int i = 0; i < 4; i++) {
      all[i] = saved[(i + 1) % 4];
      all[i].position = all[i].velocity;
      all[i].velocity = cross(saved[i].position, all[i].position);
      all[i].velocity.x += *all[i].mass * (double)all[i].id;
    }
  }
  free(saved);
  return all[0].velocity.x * all[2].position.y + all[3].velocity.z;
}

typedef struct {
  int count;
  double samples[INPUTS];
  double *target;
  float gain;
} Buffer;

NOINLINE static Buffer record(Buffer buffer, double sample) {
  buffer.samples[buffer.count++] = sample * *buffer.target;
  *buffer.target = sin(*buffer.target + sample);
  return buffer;
}

static double by_value(const double *x, int n) {
  double level = x[0], y = 0;
  Buffer buffer = {0, {0}, &level, 2};
  for (int i = 0; i < n; i++)
    buffer = record(buffer, x[i]);
  for (int i = 0; i < buffer.count; i++)
    y += buffer.gain * buffer.samples[i] * level;
  return y;
}

typedef struct {
  double *data;
  long length;
} Slice;
typedef struct {
  double value;
  int index;
} Best;

NOINLINE static Slice tail(Slice slice) { return (Slice){slice.data + 1, slice.length - 1}; }
NOINLINE static Best better(Best best, Slice slice) {
  return (Best){best.value * slice.data[0] + best.index, (int)slice.length};
}

static double in_registers(const double *x, int n) {
  double u[INPUTS];
  memcpy(u, x, sizeof u);
  Best best = {1, 0};
  for (Slice slice = {u, n}; slice.length; slice = tail(slice))
    best = better(best, slice);
  return best.value;
}

typedef struct {
  float x, y, z;
} Small;
typedef struct {
  int tag;
  float weight;
} Tagged;

NOINLINE static Small turn(Small v, Tagged t) { return (Small){v.y * t.weight, v.z, v.x * v.y}; }
NOINLINE static Tagged retag(Tagged t, Small v) {
  return (Tagged){t.tag + 1, sinf(t.weight + v.z)};
}

static double packed(const double *x, int n) {
  Small v = {(float)x[0], (float)x[1], (float)x[2]};
  Tagged t = {0, (float)x[3]};
  while (t.tag < n / 2) {
    v = turn(v, t);
    t = retag(t, v);
  }
  return v.x + v.y + v.z + t.weight;
}

typedef struct {
  long count;
  double items[];
} Flexible;

static double flexible(const double *x, int n) {
  size_t size = sizeof(Flexible) + n * sizeof *x;
  Flexible *a = calloc(1, size), *b = malloc(size);
  for (int i = 0; i < n; i++)
    a->items[a->count++] = x[i] * x[i / 2];
  memcpy(b, a, size);
  double y = 1;
  while (b->count)
    y = sin(y) + b->items[--b->count] * a->items[0];
  free(a);
  free(b);
  return y;
}

typedef struct {
  enum { NUMBER, REFERENCE, COUNT } kind;
  union {
    double number;
    const double *reference;
    long count;
  };
} Operand;

NOINLINE static double value_of(Operand operand) {
  if (operand.kind == COUNT)
    return (double)operand.count;
  return operand.kind == NUMBER ? operand.number : *operand.reference;
}

static double tagged_union(const double *x, int n) {
  Operand stack[INPUTS];
  double y = 0;
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < n; i++) {
      int kind = (i + round) % 3;
      stack[i] = kind == NUMBER      ? (Operand){NUMBER, {.number = x[i] * x[0]}}
                 : kind == REFERENCE ? (Operand){REFERENCE, {.reference = &x[i]}}
                                     : (Operand){COUNT, {.count = -i}};
    }
    memmove(stack, stack + 1, (n - 1) * sizeof *stack);
    for (int i = 1; i < n; i++)
      y += value_of(stack[i]) * value_of(stack[i - 1]);
  }
  return y;
}

typedef struct {
  _Alignas(8) char bytes[1024];
  size_t used;
} Pool;

NOINLINE static void *take(Pool *pool, size_t size) {
  pool->used += size;
  return pool->bytes + pool->used - size;
}

static double pooled(const double *x, int n) {
  Pool pool;
  double y = 0;
  for (int round = 0; round < 2; round++) {
    pool.used = 8 * (size_t)round;
    Tree *list = NULL;
    for (int i = 0; i < n; i++) {
      Tree *node = take(&pool, sizeof *node);
      *node = (Tree){i, list, NULL, x[i] * (list ? list->value : x[round])};
      list = node;
    }
    for (; list; list = list->left)
      y += list->depth * list->value;
  }
  return y;
}

typedef struct {
  int count;
  double field[700];
  const double *source;
  float weights[300];
  double last;
} Grid;

static double long_arrays(const double *x, int n) {
  Grid *grids = calloc(2, sizeof *grids);
  grids[0].source = x + 1;
  grids[0].last = x[0] * x[2];
  for (int i = 0; i < 700; i++)
    grids[0].field[i] = x[i % n] * x[i / 100];
  grids[n % 3 - 1] = grids[0];
  double y = grids[1].last * *grids[1].source + grids[1].weights[n];
  for (int i = 0; i < 700; i += n + 1)
    y += grids[1].field[i] * grids[0].field[699 - i];
  free(grids);
  return y;
}

int main(void) {
  VERIFY(long_arrays);
  VERIFY(tree);
  VERIFY(particles);
  VERIFY(by_value);
  VERIFY(in_registers);
  VERIFY_SINGLE(packed);
  VERIFY(flexible);
  VERIFY(tagged_union);
  VERIFY(pooled);
  return failures;
}
