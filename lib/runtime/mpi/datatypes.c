/* Where the floats of a buffer lie, and how to move them and their derivatives. */
#include "internal.h"

#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

/* What a derived type keeps as an attribute. */
typedef struct {
  unsigned contents;
  size_t count;
  ptrdiff_t *offsets; /* Of the floats in one item; null until they are needed. */
} Layout;

static int layout_key;

static int free_layout(Datatype type, int key, void *layout, void *unused) {
  (void)type, (void)key, (void)unused;
  free(((Layout *)layout)->offsets);
  free(layout);
  return 0;
}

static void create_key(void) {
  MPI_Type_create_keyval(TYPE_NULL_COPY, free_layout, &layout_key, NULL);
}

typedef struct {
  int integers, addresses, types, combiner;
} Envelope;

static Envelope envelope_of(Datatype type) {
  Envelope e = {0};
  MPI_Type_get_envelope(type, &e.integers, &e.addresses, &e.types, &e.combiner);
  return e;
}

bool __adlir_is_predefined(Datatype type) { return envelope_of(type).combiner == COMBINER_NAMED; }

static unsigned contents_of_parts(Datatype type) {
  Envelope e = envelope_of(type);
  int *integers = allocate((size_t)e.integers, sizeof *integers);
  ptrdiff_t *addresses = allocate((size_t)e.addresses, sizeof *addresses);
  Datatype *parts = allocate((size_t)e.types, sizeof *parts);
  MPI_Type_get_contents(type, e.integers, e.addresses, e.types, integers, addresses, parts);
  unsigned contents = e.types ? 0 : HOLDS_OTHER_FLOATS;
  for (int i = 0; i < e.types; i++) {
    contents |= __adlir_contents(parts[i]);
    if (!__adlir_is_predefined(parts[i]))
      MPI_Type_free(&parts[i]);
  }
  free(integers);
  free(addresses);
  free(parts);
  return contents;
}

static Layout *layout_of(Datatype type) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_key);
  Layout *layout = NULL;
  int known = 0;
  MPI_Type_get_attr(type, layout_key, &layout, &known);
  if (known)
    return layout;
  layout = allocate(1, sizeof *layout);
  layout->contents = contents_of_parts(type);
  MPI_Type_set_attr(type, layout_key, layout);
  return layout;
}

unsigned __adlir_contents(Datatype type) {
  return IS_AMONG(DOUBLE_TYPES)        ? HOLDS_DOUBLES
         : IS_AMONG(FLOAT_TYPES)       ? HOLDS_FLOATS
         : IS_AMONG(INTEGER_TYPES)     ? HOLDS_INTEGERS
         : IS_AMONG(OTHER_FLOAT_TYPES) ? HOLDS_OTHER_FLOATS
         : __adlir_is_predefined(type) ? HOLDS_BYTES
                                       : layout_of(type)->contents;
}

/* Finds their offsets by packing an item in which each word holds its own index. */
static void find_offsets(const Side *side, Layout *layout, Datatype type) {
  ptrdiff_t start = 0, length = 0;
  int bytes = 0;
  MPI_Type_get_true_extent(type, &start, &length);
  MPI_Type_size(type, &bytes);
  size_t words = (size_t)length / sizeof(uint32_t) + 1, stride = side->size / sizeof(uint32_t);
  if (words > INT_MAX || start < 0 || start > INT_MAX)
    __adlir_message_fail(&side->attached, "a datatype that is not within its buffer cannot carry a "
                                          "derivative [ad-unsupported]");
  uint32_t *item = allocate(words, sizeof *item), *packed = allocate((size_t)bytes, 1);
  for (size_t i = 0; i < words; i++)
    item[i] = (uint32_t)i;
  MPI_Pack((void *)((uintptr_t)item - (uintptr_t)start), 1, type, packed, bytes, &(int){0},
           COMM_SELF);
  layout->count = (size_t)bytes / side->size;
  layout->offsets = allocate(layout->count, sizeof *layout->offsets);
  for (size_t i = 0; i < layout->count; i++)
    layout->offsets[i] = start + (ptrdiff_t)(packed[i * stride] * sizeof *item);
  free(item);
  free(packed);
}

Side __adlir_begin_side(Attachment attached, Datatype type, bool target) {
  unsigned contents = __adlir_contents(type);
  Side side = {attached, contents == HOLDS_DOUBLES  ? sizeof(double)
                         : contents == HOLDS_FLOATS ? sizeof(float)
                                                    : 0};
  side.lanes = __adlir_messages()->lanes;
  if (attached.absolute && has_floats(contents) && !attached.muted && !__adlir_is_predefined(type))
    __adlir_message_fail(&attached, "a message at MPI_BOTTOM cannot carry a derivative; give its "
                                    "datatype offsets from a buffer [ad-unsupported]");
  if (side.size || !attached.shadows || contents == HOLDS_INTEGERS)
    return side;
  if (!target || !attached.muted || !__adlir_is_predefined(type))
    __adlir_message_fail(&attached, "a message of this datatype cannot carry a derivative; use one "
                                    "that holds only floats or only doubles [ad-unsupported]");
  side.size = 1;
  return side;
}

static void add_run(Side *side, ptrdiff_t offset, size_t count) {
  Run *last = side->run_count ? &side->runs[side->run_count - 1] : NULL;
  side->count += count;
  if (last && last->offset + (ptrdiff_t)(last->count * side->size) == offset) {
    last->count += count;
    return;
  }
  side->runs = reserve(side->runs, &side->run_capacity, side->run_count + 1, sizeof(Run));
  side->runs[side->run_count++] = (Run){offset, count};
}

size_t __adlir_add_items(Side *side, Datatype type, ptrdiff_t first, ptrdiff_t items) {
  if (!side->size || items <= 0)
    return 0;
  size_t before = side->count;
  ptrdiff_t extent = 0;
  MPI_Type_get_extent(type, &(ptrdiff_t){0}, &extent);
  Layout *layout = __adlir_is_predefined(type) ? NULL : layout_of(type);
  if (!layout)
    add_run(side, first * extent, (size_t)(items * extent) / side->size);
  else if (!layout->offsets)
    find_offsets(side, layout, type);
  for (ptrdiff_t item = first; layout && item < first + items; item++)
    for (size_t i = 0; i < layout->count; i++)
      add_run(side, item * extent + layout->offsets[i], 1);
  return side->count - before;
}

void __adlir_reattach(Side *side, Attachment attached) {
  free(side ? side->attached.shadows : attached.shadows);
  if (side)
    side->attached = attached;
}

void __adlir_free_side(Side *side) {
  free(side->attached.shadows);
  free(side->runs);
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

void __adlir_pack(const Side *side, size_t count, char *buffer, char *message, bool unpack) {
  for (const Run *run = side->runs; count; count -= least(run++->count, count)) {
    size_t bytes = least(run->count, count) * side->size;
    memcpy(unpack ? buffer + run->offset : message, unpack ? message : buffer + run->offset, bytes);
    message += bytes;
  }
}

typedef enum { READ, WRITE, ADD } Action;

static void act(Action action, const Side *side, char *shadow, double *value) {
  size_t size = side->size;
  if (side->attached.shared && action == ADD)
    shadow = __adlir_claimed(shadow, size);
  else if (side->attached.shared)
    __adlir_gather(shadow, size);
  void *place = shadow;
  if (size == 1)
    *(char *)place = action == WRITE ? 0 : *(char *)place;
  else if (action == READ)
    *value = size == sizeof(float) ? *(float *)place : *(double *)place;
  else if (size == sizeof(float))
    *(float *)place = (float)*value + (action == ADD ? *(float *)place : 0);
  else
    *(double *)place = *value + (action == ADD ? *(double *)place : 0);
}

static void visit_shadows(const Side *side, size_t count, double *values, Action action) {
  for (size_t lane = 0; side->attached.shadows && lane < side->lanes; lane++) {
    size_t done = 0;
    for (const Run *run = side->runs; done < count; run++)
      for (size_t i = 0; i < run->count && done < count; i++, done++)
        act(action, side, side->attached.shadows[lane] + run->offset + i * side->size,
            values ? &values[done * side->lanes + lane] : &(double){0});
  }
}

double *__adlir_read_shadows(const Side *side, size_t count) {
  double *values = allocate(count * side->lanes, sizeof *values);
  if (!side->attached.muted)
    visit_shadows(side, count, values, READ);
  return values;
}

void __adlir_write_shadows(const Side *side, size_t count, const double *values) {
  visit_shadows(side, count, side->attached.muted ? NULL : (double *)values, WRITE);
}

void __adlir_add_to_shadows(const Side *side, size_t count, const double *values) {
  visit_shadows(side, count, (double *)values, ADD);
}

void __adlir_require_shadow(const Side *target) {
  if (!target->attached.shadows && !target->attached.muted)
    __adlir_message_fail(&target->attached, "derivative is lost in this message to memory that has "
                                            "no shadow [ad-lost-derivative]");
}

int __adlir_short_count(const Side *side, size_t count) {
  if (count > INT_MAX)
    __adlir_message_fail(&side->attached,
                         "this message is too long to carry a derivative [ad-too-large]");
  return (int)count;
}
