/* Finds which inputs each output depends on, from one run that carries sets in place of tangents.
 *
 * A union only stores its operands, so a long sum takes linear time. Afterwards the outputs' sets
 * are enumerated, and of the rest only the shared subsets. A run that only repeats the unions of
 * the one before has its pattern too, and is spared that. */
#include "runtime/core/thread.h"
#include "sparse.h"

#include <string.h>

/* Set 0 is empty, and sets 1 to n hold one input. As a float, each other is a normal number. */
enum { FIRST_NORMAL = 1 << 23, SET_LIMIT = 0x7e000000 };

static float name_of(uint32_t set) {
  float name;
  memcpy(&name, &(uint32_t){set ? set + FIRST_NORMAL : 0}, sizeof name);
  return name;
}

static uint32_t set_named(const Trace *trace, float name) {
  uint32_t bits;
  memcpy(&bits, &name, sizeof bits);
  bits -= FIRST_NORMAL;
  return bits <= trace->inputs + trace->count ? bits : 0;
}

static __attribute__((noinline)) void note_difference(Trace *trace, Union found) {
  if (trace->inputs + trace->count == SET_LIMIT)
    __adlir_fail("error: too many operations to trace a sparsity pattern");
  trace->unions = reserve(trace->unions, &trace->capacity, trace->count + 1, sizeof(Union));
  trace->unions[trace->count] = found;
  trace->alike = 0;
}

float __adlir_join(float first, float second) {
  Trace *trace = __adlir_requester()->trace;
  uint32_t a = set_named(trace, first), b = set_named(trace, second), at = trace->count;
  if (!a || !b || a == b)
    return name_of(a ? a : b);
  if (at >= trace->alike || trace->unions[at].parts[0] != a || trace->unions[at].parts[1] != b)
    note_difference(trace, (Union){{a, b}});
  return name_of(trace->inputs + ++trace->count);
}

typedef struct {
  uint32_t *items, count;
} List;

typedef struct {
  const Trace *trace;
  uint32_t *uses; /* By outputs, and by the unions that they need. */
  uint32_t *list; /* One more than an index into `lists`, for a union that has been enumerated. */
  uint32_t *seen; /* For each input, the last set that it was found in. */
  List *lists;
  uint32_t *found, *stack;
  size_t list_count, list_capacity, stack_capacity;
} Speller;

static uint32_t union_index(const Speller *s, uint32_t set) { return set - s->trace->inputs - 1; }
static bool is_union(const Speller *s, uint32_t set) { return set > s->trace->inputs; }

static uint32_t add_input(Speller *s, uint32_t whole, uint32_t input, uint32_t count) {
  if (s->seen[input] == whole)
    return count;
  s->seen[input] = whole;
  s->found[count] = input;
  return count + 1;
}

/* The last use frees it. */
static uint32_t add_list(Speller *s, uint32_t whole, uint32_t at, uint32_t count) {
  List *list = &s->lists[s->list[at] - 1];
  for (uint32_t i = 0; i < list->count; i++)
    count = add_input(s, whole, list->items[i], count);
  if (!--s->uses[at]) {
    free(list->items);
    *list = (List){0};
  }
  return count;
}

/* Leaves the set's inputs in `found`. `whole` differs from call to call. */
static uint32_t gather(Speller *s, uint32_t set, uint32_t whole) {
  uint32_t count = 0;
  for (size_t depth = 0;; set = s->stack[--depth]) {
    if (is_union(s, set) && s->list[union_index(s, set)]) {
      count = add_list(s, whole, union_index(s, set), count);
    } else if (is_union(s, set)) {
      s->stack = reserve(s->stack, &s->stack_capacity, depth + 2, sizeof *s->stack);
      memcpy(s->stack + depth, &s->trace->unions[union_index(s, set)], sizeof(Union));
      depth += 2;
    } else if (set) {
      count = add_input(s, whole, set - 1, count);
    }
    if (!depth)
      return count;
  }
}

static void count_use(Speller *s, uint32_t set) {
  if (is_union(s, set))
    s->uses[union_index(s, set)]++;
}

static void spell_shared(Speller *s) {
  for (uint32_t at = s->trace->count; at--;)
    for (int i = 0; s->uses[at] && i < 2; i++)
      count_use(s, s->trace->unions[at].parts[i]);
  for (uint32_t at = 0; at < s->trace->count; at++) {
    if (s->uses[at] < 2)
      continue;
    List list = {.count = gather(s, s->trace->inputs + 1 + at, 1 + at)};
    list.items = allocate(list.count, sizeof *list.items);
    memcpy(list.items, s->found, list.count * sizeof *list.items);
    s->lists = reserve(s->lists, &s->list_capacity, s->list_count + 1, sizeof list);
    s->lists[s->list_count++] = list;
    s->list[at] = (uint32_t)s->list_count;
  }
}

static int compare_inputs(const void *a, const void *b) {
  return (*(const uint32_t *)a > *(const uint32_t *)b) -
         (*(const uint32_t *)a < *(const uint32_t *)b);
}

static void spell_rows(Speller *s, const double *dy, AdSparse *matrix) {
  size_t capacity = 0, entries = 0;
  matrix->row_start = allocate(matrix->rows + 1, sizeof(size_t));
  matrix->column = reserve(NULL, &capacity, 0, sizeof(size_t));
  for (size_t row = 0; row < matrix->rows; row++) {
    uint32_t count =
        gather(s, set_named(s->trace, (float)dy[row]), s->trace->count + 1 + (uint32_t)row);
    qsort(s->found, count, sizeof *s->found, compare_inputs);
    matrix->column = reserve(matrix->column, &capacity, entries + count, sizeof(size_t));
    for (uint32_t i = 0; i < count; i++)
      matrix->column[entries++] = s->found[i];
    matrix->row_start[row + 1] = entries;
  }
}

static void spell(const Trace *trace, const double *dy, AdSparse *matrix) {
  uint32_t *words = allocate(2 * ((size_t)trace->count + trace->inputs), sizeof *words);
  Speller s = {trace, words, words + trace->count, words + 2 * (size_t)trace->count};
  s.found = s.seen + trace->inputs;
  for (size_t row = 0; row < matrix->rows; row++)
    count_use(&s, set_named(trace, (float)dy[row]));
  spell_shared(&s);
  spell_rows(&s, dy, matrix);
  free(s.lists);
  free(s.stack);
  free(words);
}

bool __adlir_trace_pattern(const AdCall *call, AdSweep *sweep, double *x, double *dx, double *dy,
                           Trace *trace, AdSparse *matrix) {
  if (call->n >= SET_LIMIT || call->m >= SET_LIMIT)
    __adlir_fail("error: too many inputs or outputs for a sparse derivative");
  Trace *outer = __adlir_requester()->trace;
  uint32_t before = trace->count;
  bool changed = !trace->rows;
  *trace = (Trace){(uint32_t)call->n,
                   0,
                   before,
                   trace->unions,
                   trace->capacity,
                   changed ? allocate(call->m, sizeof *trace->rows) : trace->rows};
  memcpy(x, call->x, call->n * sizeof *x);
  memset(dy, 0, call->m * sizeof *dy);
  for (uint32_t i = 0; i < call->n; i++)
    dx[i] = name_of(i + 1);
  __adlir_requester()->trace = trace;
  sweep(call, x, dx, dy);
  __adlir_requester()->trace = outer;
  changed |= trace->count != before || trace->alike != before;
  for (size_t row = 0; row < call->m; row++) {
    uint32_t set = set_named(trace, (float)dy[row]);
    changed |= set != trace->rows[row];
    trace->rows[row] = set;
  }
  if (changed)
    spell(trace, dy, matrix);
  return changed;
}
