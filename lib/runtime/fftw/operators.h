/* A plan of FFTW's as a linear operator, for the precision `Real`.
 *
 * Each transform is a kernel K after a diagonal weight W, and the transpose of K is the kernel of a
 * partner: the opposite sign, the other direction between real and complex, or DCT-III for DCT-II.
 * So its transpose is W, after the partner, after the inverse of the partner's weight. The reverse
 * sweep needs no values, and makes that plan for itself, since the program's may be gone by then.
 */
#include "calls.h"
#include "runtime/core/heap.h"
#include "transform.h"

#include <pthread.h>
#include <string.h>

enum { ESTIMATE = 1 << 6, DESTROY_INPUT = 1 };
typedef struct {
  ptrdiff_t length, in, out;
} Dimension;

extern const char FFTW(version)[];
void *FFTW(malloc)(size_t), FFTW(free)(void *), FFTW(destroy_plan)(void *);
int FFTW(alignment_of)(void *);
#define SHAPE int, const Dimension *, int, const Dimension *, void *, void *
void *FFTW(plan_guru64_dft)(SHAPE, int, unsigned), *FFTW(plan_guru64_r2r)(SHAPE, int *, unsigned);
void *FFTW(plan_guru64_dft_r2c)(SHAPE, unsigned), *FFTW(plan_guru64_dft_c2r)(SHAPE, unsigned);
typedef void Execute(const void *plan, void *in, void *out);
Execute FFTW(execute_dft), FFTW(execute_dft_r2c), FFTW(execute_dft_c2r), FFTW(execute_r2r);

/* A plan of our own for a transform or its partner, on arrays without gaps. Operators share it. */
typedef struct Packed Packed;
struct Packed {
  Packed *next;
  Transform given, own;
  bool transposed;
  size_t users;
  void *plan;
  Real *_Atomic spare; /* Room for both arrays, unless a thread is using it. */
};

typedef struct {
  AdOperator map;
  const void *plan;
  Problem problem;
  Packed *packed[2];
} Operator;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Packed *all_packed;

static ptrdiff_t partner_of(ptrdiff_t kind) {
  static const int partners[] = {HC2R,    R2HC,    DHT,     REDFT00, REDFT10, REDFT01,
                                 REDFT11, RODFT00, RODFT10, RODFT01, RODFT11};
  return partners[kind];
}

/* Whether the weight of this input is 1, where the others' is 2. */
static bool is_light(ptrdiff_t kind, ptrdiff_t at, ptrdiff_t length) {
  return (at == 0 && (kind == HC2R || kind == REDFT00 || kind == REDFT01)) ||
         (at == length - 1 && (kind == REDFT00 || kind == RODFT01)) ||
         (2 * at == length && kind == HC2R);
}

static Real weight_of(ptrdiff_t kind, ptrdiff_t at, ptrdiff_t length) {
  return kind == R2HC || kind == DHT || is_light(kind, at, length) ? 1 : 2;
}

static Transform packed_form(Transform t, bool transposed) {
  t.sign = transposed ? -t.sign : t.sign;
  for (int i = t.batch_rank; transposed && i < t.rank; i++)
    if (t.family == REAL || (t.family != COMPLEX && i == t.rank - 1))
      t.axes[i].kind = partner_of(t.axes[i].kind);
  if (transposed && (t.family == TO_COMPLEX || t.family == TO_REAL))
    t.family = TO_COMPLEX + TO_REAL - t.family;
  for (int side = INPUT; side <= OUTPUT; side++) {
    ptrdiff_t stride = 1 + is_complex(&t, side);
    for (int i = t.rank; i--; stride *= count_along(&t, side, i))
      t.axes[i].strides[side] = stride;
  }
  return t;
}

/* The output follows the input, at a multiple of any alignment. */
static size_t output_offset(const Packed *p) {
  return ((size_t)__adlir_fftw_span(&p->own, INPUT) + 15) / 16 * 16 + 16;
}

static Real *take_room(Packed *p) {
  Real *room = __c11_atomic_exchange(&p->spare, NULL, __ATOMIC_SEQ_CST);
  size_t reals = output_offset(p) + (size_t)__adlir_fftw_span(&p->own, OUTPUT);
  return room ? room : checked(FFTW(malloc)(reals * sizeof *room));
}

static void give_room(Packed *p, Real *room) {
  FFTW(free)(__c11_atomic_exchange(&p->spare, room, __ATOMIC_SEQ_CST));
}

static void make_plan(Packed *p) {
  const Transform *t = &p->own;
  Dimension all[MOST_AXES], *axes = all + t->batch_rank;
  int kinds[MOST_AXES], rank = t->rank - t->batch_rank;
  for (int i = 0; i < t->rank; i++) {
    const Axis *axis = &t->axes[i];
    all[i] = (Dimension){axis->length, axis->strides[INPUT] / (1 + is_complex(t, INPUT)),
                         axis->strides[OUTPUT] / (1 + is_complex(t, OUTPUT))};
    kinds[i] = (int)axis->kind;
  }
  Real *in = take_room(p), *out = in + output_offset(p);
  unsigned flags = ESTIMATE;
  if (t->family == COMPLEX)
    p->plan = FFTW(plan_guru64_dft)(rank, axes, t->batch_rank, all, in, out, t->sign, flags);
  else if (t->family == REAL)
    p->plan = FFTW(plan_guru64_r2r)(rank, axes, t->batch_rank, all, in, out, kinds + t->batch_rank,
                                    flags | DESTROY_INPUT);
  else
    p->plan = (t->family == TO_REAL ? FFTW(plan_guru64_dft_c2r) : FFTW(plan_guru64_dft_r2c))(
        rank, axes, t->batch_rank, all, in, out, flags);
  give_room(p, in);
}

static Packed *packed_for(Operator *o, bool transposed) {
  if (o->packed[transposed])
    return o->packed[transposed];
  const Transform *t = &o->problem.transform;
  pthread_mutex_lock(&lock);
  Packed *p = all_packed;
  while (p && (p->transposed != transposed || memcmp(&p->given, t, sizeof *t) != 0))
    p = p->next;
  if (!p) {
    p = allocate(1, sizeof *p);
    *p = (Packed){all_packed, *t, packed_form(*t, transposed), transposed};
    make_plan(all_packed = p);
  }
  p->users++;
  pthread_mutex_unlock(&lock);
  checked(p->plan);
  return o->packed[transposed] = p;
}

static void release(Packed *p) {
  pthread_mutex_lock(&lock);
  if (!--p->users) {
    Packed **link = &all_packed;
    while (*link != p)
      link = &(*link)->next;
    *link = p->next;
    FFTW(destroy_plan)(p->plan);
    FFTW(free)(p->spare);
    free(p);
  }
  pthread_mutex_unlock(&lock);
}

static void execute(const Transform *t, const void *plan, void *in, void *out) {
  static Execute *const executes[] = {FFTW(execute_dft), FFTW(execute_dft_r2c),
                                      FFTW(execute_dft_c2r), FFTW(execute_r2r)};
  executes[t->family](plan, in, out);
}

/* Between one of the program's arrays and a packed one. A pull's two moves apply the weights. */
typedef enum { COPY_IN, COPY_OUT, CLEAR, TAKE, ADD } Move;

static Real factor_at(const Transform *t, Move move, int axis, ptrdiff_t at) {
  const Axis *a = &t->axes[axis];
  bool weighs =
      t->family == REAL ? axis >= t->batch_rank : t->family != COMPLEX && axis == t->rank - 1;
  if (!weighs || (move != TAKE && move != ADD))
    return 1;
  return move == ADD ? weight_of(a->kind, at, a->length)
                     : 1 / weight_of(partner_of(a->kind), at, a->length);
}

/* Of reals that are side by side. */
static inline void move_run(Move move, Real *restrict array, Real *restrict packed, ptrdiff_t count,
                            Real factor) {
  for (ptrdiff_t i = 0; move == ADD && i < count; i++)
    array[i] += factor * packed[i];
  for (ptrdiff_t i = 0; move == TAKE && i < count; i++)
    packed[i] = factor * array[i];
  if (move == COPY_IN || move == COPY_OUT)
    memcpy(move == COPY_IN ? packed : array, move == COPY_IN ? array : packed,
           (size_t)count * sizeof *array);
  if (move == CLEAR || move == TAKE)
    memset(array, 0, (size_t)count * sizeof *array);
}

/* Weights differ only at a row's ends and its middle, so a row without gaps moves in a few runs. */
static ptrdiff_t run_end(const Axis *axis, ptrdiff_t at, ptrdiff_t count) {
  ptrdiff_t middle = axis->length / 2;
  return at == 0 || at == middle || at == count - 1 ? at + 1 : at < middle ? middle : count - 1;
}

/* Gives the end of what it has used of the packed array. */
static Real *move_all(const Transform *t, int side, Move move, int axis, Real *array, Real *packed,
                      Real factor) {
  ptrdiff_t stride = t->axes[axis].strides[side], count = count_along(t, side, axis);
  ptrdiff_t width = 1 + is_complex(t, side);
  for (ptrdiff_t at = 0, end; at < count; at = end) {
    Real own = factor * factor_at(t, move, axis, at);
    end = axis == t->rank - 1 && stride == width ? run_end(&t->axes[axis], at, count) : at + 1;
    if (axis < t->rank - 1) {
      packed = move_all(t, side, move, axis + 1, array + at * stride, packed, own);
      continue;
    }
    move_run(move, array + at * stride, packed, (end - at) * width, own);
    packed += move == CLEAR ? 0 : (end - at) * width;
  }
  return packed;
}

static void push_packed(Operator *o, Real *in, Real *out) {
  Packed *p = packed_for(o, false);
  Real *room = take_room(p), *results = room + output_offset(p);
  move_all(&o->problem.transform, INPUT, COPY_IN, 0, in, room, 1);
  execute(&p->own, p->plan, room, results);
  move_all(&o->problem.transform, OUTPUT, COPY_OUT, 0, out, results, 1);
  give_room(p, room);
}

static bool fits_plan(const Operator *o, void *in, void *out) {
  void *const *planned = o->problem.arrays;
  return !o->map.is_closed && (in == out) == (planned[INPUT] == planned[OUTPUT]) &&
         FFTW(alignment_of)(in) == FFTW(alignment_of)(planned[INPUT]) &&
         FFTW(alignment_of)(out) == FFTW(alignment_of)(planned[OUTPUT]);
}

/* The bytes of one side of a pull, if our plan can work on it where it is; else 0. */
static size_t direct_bytes(const Transform *t, const Packed *p, int side, Real *array) {
  bool fits = !FFTW(alignment_of)(array) &&
              (t->family == COMPLEX || (t->family != REAL && !is_complex(t, side)));
  for (int i = 0; i < t->rank; i++)
    fits &= t->axes[i].strides[side] == p->own.axes[i].strides[!side];
  return fits ? (size_t)__adlir_fftw_span(t, side) * sizeof *array : 0;
}

static bool is_zero(const void *bytes, size_t count) {
  return !*(const char *)bytes && !memcmp(bytes, (const char *)bytes + 1, count - 1);
}

/* A pass over an array takes a fair part of a transform's time, so as few as possible are made. */
static void pull_back(Operator *o, Real *in, Real *out) {
  const Transform *t = &o->problem.transform;
  Packed *p = packed_for(o, true);
  size_t given = in == out ? 0 : direct_bytes(t, p, OUTPUT, out),
         sum = in == out ? 0 : direct_bytes(t, p, INPUT, in);
  bool overwrites = sum && is_zero(in, sum);
  Real *room = take_room(p), *terms = room + output_offset(p);
  if (!given)
    move_all(t, OUTPUT, TAKE, 0, out, room, 1);
  execute(&p->own, p->plan, given ? out : room, overwrites ? in : terms);
  memset(out, 0, given);
  if (!overwrites)
    move_all(t, INPUT, ADD, 0, in, terms, 1);
  give_room(p, room);
}

static void push(AdOperator *map, void *in, void *out) {
  Operator *o = (Operator *)map;
  if (!in)
    move_all(&o->problem.transform, OUTPUT, CLEAR, 0, out, out, 1);
  else if (fits_plan(o, in, out))
    execute(&o->problem.transform, o->plan, in, out);
  else
    push_packed(o, in, out);
}

static void pull(AdOperator *map, void *in, void *out) {
  if (in)
    pull_back((Operator *)map, in, out);
  else
    push(map, NULL, out);
}

static void destroy(AdOperator *map) {
  Operator *o = (Operator *)map;
  for (int i = 0; i < 2; i++)
    if (o->packed[i])
      release(o->packed[i]);
  free(o);
}

static Problem problem_of(const void *plan) {
  return __adlir_fftw_problem(plan, sizeof(Real), FFTW(version));
}

size_t OURS(operator)(const void *plan) {
  static const AdOperatorKind kind = {push, pull, NULL, destroy};
  Operator *o = allocate(1, sizeof *o);
  *o = (Operator){{.bytes = sizeof *o}, plan, problem_of(plan)};
  return open_operator(&o->map, &kind);
}

ptrdiff_t OURS(reals)(const void *plan, int side) {
  Problem problem = plan ? problem_of(plan) : (Problem){.transform.rank = 1};
  return __adlir_fftw_span(&problem.transform, side);
}

size_t OURS(address)(const void *plan, int side) { return (size_t)problem_of(plan).arrays[side]; }
