#include "analysis/memory/shape.h"

#include <stdlib.h>
#include <string.h>

/* A copy up to this long is followed byte by byte; a longer one field by field. */
enum { SHORT_COPY = 256 };
/* Copies that shift a node onto itself could add fields for ever. Past these, it folds. */
enum { FIELD_LIMIT = 4096, ROUND_LIMIT = 64 };

int64_t gcd(int64_t a, int64_t b) { return b ? gcd(b, a % b) : a < 0 ? -a : a; }

static int64_t wrapped(int64_t offset, int64_t period) {
  return period ? (offset % period + period) % period : offset;
}

Cell new_cell(Shapes *shapes) {
  Node *node = NEW(shapes->arena, Node);
  PUSH(shapes->arena, shapes->nodes, node);
  return (Cell){node, 0};
}

Cell shifted(Cell cell, int64_t bytes) { return (Cell){cell.node, cell.offset + bytes}; }

Cell resolve(Cell cell) {
  while (cell.node && cell.node->merged_into.node) {
    Cell *parent = &cell.node->merged_into;
    if (parent->node->merged_into.node)
      *parent = shifted(parent->node->merged_into, parent->offset);
    cell = shifted(*parent, cell.offset);
  }
  return cell;
}

static const Span *span_at(const Node *node, int64_t offset) {
  for (int i = 0; i < node->spans.count; i++) {
    int64_t into = wrapped(offset - node->spans.items[i].begin, node->period);
    if (into >= 0 && into < node->spans.items[i].length)
      return &node->spans.items[i];
  }
  return NULL;
}

static int64_t folded(const Node *node, int64_t offset) {
  const Span *span = span_at(node, offset);
  if (span)
    offset = span->begin + wrapped(offset - span->begin, node->period) % span->step;
  return wrapped(offset, node->period);
}

static int field_index(const Node *node, int64_t offset) {
  int low = 0, high = node->fields.count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (node->fields.items[middle].offset < offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

const Field *find_field(Cell cell) {
  cell = resolve(cell);
  if (!cell.node)
    return NULL;
  int64_t offset = folded(cell.node, cell.offset);
  int at = field_index(cell.node, offset);
  bool found = at < cell.node->fields.count && cell.node->fields.items[at].offset == offset;
  return found ? &cell.node->fields.items[at] : NULL;
}

/* Valid until the node next changes. */
static Field *field_at(Shapes *shapes, Cell cell) {
  Field *known = (Field *)find_field(cell);
  if (known)
    return known;
  cell = resolve(cell);
  Field field = {folded(cell.node, cell.offset)};
  int at = field_index(cell.node, field.offset);
  PUSH(shapes->arena, cell.node->fields, field);
  Field *place = cell.node->fields.items + at;
  memmove(place + 1, place, sizeof field * (size_t)(cell.node->fields.count - 1 - at));
  *place = field;
  return place;
}

static void merge_nodes(Shapes *shapes, Cell a, Cell b);

static void drain(Shapes *shapes) {
  if (shapes->unifying)
    return;
  shapes->unifying = true;
  while (shapes->pending.count) {
    CellPair pair = POP(shapes->pending);
    merge_nodes(shapes, resolve(pair.a), resolve(pair.b));
  }
  shapes->unifying = false;
}

void unify(Shapes *shapes, Cell a, Cell b) {
  if (a.node && b.node)
    PUSH(shapes->arena, shapes->pending, (CellPair){a, b});
  drain(shapes);
}

/* Leaves the pointees to be unified later, so that no node changes under the caller. */
static void absorb_field(Shapes *shapes, Cell cell, Field from) {
  Field *field = field_at(shapes, cell);
  field->kinds |= from.kinds;
  field->declared |= from.declared;
  field->record = from.record > field->record ? from.record : field->record;
  if (!field->pointee.node)
    field->pointee = from.pointee;
  else if (from.pointee.node)
    PUSH(shapes->arena, shapes->pending, (CellPair){field->pointee, from.pointee});
}

static bool overlaps(const Node *node, Span a, Span b) {
  int64_t distance = wrapped(b.begin - a.begin, node->period);
  return distance >= 0 && distance < a.length;
}

/* Spans that overlap become one, and a span as long as the period becomes the period. */
static bool normalize_spans(Node *node) {
  for (int i = 0; i < node->spans.count; i++) {
    Span *a = &node->spans.items[i];
    if (node->period && a->length >= node->period) {
      node->period = gcd(node->period, a->step);
      *a = POP(node->spans);
      return true;
    }
    for (int k = 0; k < node->spans.count; k++) {
      Span b = node->spans.items[k];
      if (k == i || !overlaps(node, *a, b))
        continue;
      int64_t end = wrapped(b.begin - a->begin, node->period) + b.length;
      node->flags |= a->step != b.step ? NODE_SMEARED : 0;
      *a = (Span){a->begin, end > a->length ? end : a->length, gcd(a->step, b.step),
                  a->loose || b.loose};
      node->spans.items[k] = POP(node->spans);
      return true;
    }
  }
  return false;
}

static void refold(Shapes *shapes, Node *node) {
  while (normalize_spans(node))
    continue;
  Fields fields = node->fields;
  node->fields = (Fields){0};
  EACH (field, fields)
    absorb_field(shapes, (Cell){node, field.offset}, field);
  shapes->changed = true;
}

/* An inner struct of nothing but pointers, whose members a table of addresses may stand for. */
static Span pointers_around(Cell cell) {
  EACH (field, cell.node->fields) {
    bool all = field.offset <= cell.offset && cell.offset < field.offset + field.record &&
               field.record < cell.node->largest_record;
    for (int64_t at = 0; all && at < field.record; at += 8)
      all = kinds_at((Cell){cell.node, field.offset}, at) == HOLDS_POINTER;
    if (all)
      return (Span){field.offset, field.record, 8};
  }
  return (Span){0};
}

/* One pointer may be at either place of the node. */
static void join_places(Shapes *shapes, Cell a, Cell b) {
  Span first = pointers_around(a);
  if (first.length && (a.offset - b.offset) % 8 == 0 && b.offset >= first.begin &&
      b.offset < first.begin + first.length)
    PUSH(shapes->arena, shapes->tables, (CellPair){{a.node, first.begin}, {0}, first.length});
  PUSH(shapes->arena, shapes->joins, (CellPair){a, b});
  shapes->changed = true;
}

static void merge_nodes(Shapes *shapes, Cell a, Cell b) {
  if (a.node == b.node) {
    if (folded(a.node, a.offset) != folded(a.node, b.offset))
      join_places(shapes, a, b);
    return;
  }
  if (a.node->fields.count < b.node->fields.count) {
    merge_nodes(shapes, b, a);
    return;
  }
  Node *kept = a.node, *gone = b.node;
  int64_t shift = a.offset - b.offset, period = gcd(kept->period, gone->period);
  gone->merged_into = (Cell){kept, shift};
  kept->flags |= gone->flags;
  if (gone->largest_record > kept->largest_record)
    kept->largest_record = gone->largest_record;
  EACH (span, gone->spans)
    PUSH(shapes->arena, kept->spans,
         (Span){span.begin + shift, span.length, span.step, span.loose});
  if (period != kept->period || gone->spans.count) {
    kept->period = period;
    refold(shapes, kept);
  }
  EACH (field, gone->fields)
    absorb_field(shapes, (Cell){kept, field.offset + shift}, field);
  shapes->changed = true;
}

static void add_period(Shapes *shapes, Cell cell, int64_t period) {
  Node *node = resolve(cell).node;
  if (gcd(node->period, period) == node->period)
    return;
  node->period = gcd(node->period, period);
  refold(shapes, node);
  drain(shapes);
}

void add_span(Shapes *shapes, Cell cell, int64_t length, int64_t step) {
  cell = resolve(cell);
  if (!cell.node || !step || (length && length <= step))
    return;
  length = length ? length : ENDLESS_SPAN;
  Node *node = cell.node;
  const Span *known = span_at(node, cell.offset);
  if ((node->period && step % node->period == 0) ||
      (known && step % known->step == 0 &&
       wrapped(cell.offset - known->begin, node->period) + length <= known->length))
    return;
  PUSH(shapes->arena, node->spans, (Span){cell.offset, length, step});
  refold(shapes, node);
  drain(shapes);
}

void add_kinds(Shapes *shapes, Cell cell, unsigned kinds) {
  if (!cell.node || !kinds)
    return;
  Field *field = field_at(shapes, cell);
  shapes->changed |= (kinds & ~field->kinds) != 0;
  field->kinds |= kinds;
}

void declare_kinds(Shapes *shapes, Cell cell, unsigned kinds) {
  add_kinds(shapes, cell, kinds);
  if (kinds)
    field_at(shapes, cell)->declared = true;
}

void add_flags(Shapes *shapes, Cell cell, unsigned flags) {
  Node *node = resolve(cell).node;
  if (!node)
    return;
  shapes->changed |= (flags & ~node->flags) != 0;
  node->flags |= flags;
}

void add_record(Shapes *shapes, Cell cell, int64_t size) {
  Node *node = resolve(cell).node;
  if (!node)
    return;
  absorb_field(shapes, cell, (Field){.record = size});
  node->largest_record = size > node->largest_record ? size : node->largest_record;
}

Cell pointee(Shapes *shapes, Cell cell) {
  if (!cell.node)
    return cell;
  add_kinds(shapes, cell, HOLDS_POINTER);
  Field *field = field_at(shapes, cell);
  if (!field->pointee.node)
    field->pointee = new_cell(shapes);
  return field->pointee;
}

void add_stride(Shapes *shapes, Cell cell, int64_t stride) {
  if (cell.node && stride)
    PUSH(shapes->arena, shapes->strides, (CellPair){cell, {0}, stride < 0 ? -stride : stride});
}

void add_shift(Shapes *shapes, Cell cell, int64_t bytes) {
  if (cell.node && bytes)
    PUSH(shapes->arena, shapes->shifts, (CellPair){cell, {0}, bytes});
}

void add_copy(Shapes *shapes, Cell a, Cell b, int64_t length) {
  if (a.node && b.node && length)
    PUSH(shapes->arena, shapes->copies, (CellPair){a, b, length});
}

/* Indexing stays inside the array that it starts in. */
static void apply_stride(Shapes *shapes, Cell cell, int64_t stride) {
  cell = resolve(cell);
  const Span *span = span_at(cell.node, cell.offset);
  if (!span || stride % span->step || stride >= span->length)
    add_period(shapes, cell, stride);
}

int64_t kind_size(unsigned kind) {
  if (kind == HOLDS_F80)
    return 10;
  if (kind & HOLDS_NARROW)
    return 2;
  return kind == HOLDS_F64 || kind == HOLDS_POINTER ? 8 : kind == HOLDS_F32 ? 4 : 1;
}

int64_t fold_step(Cell cell) {
  cell = resolve(cell);
  const Span *span = cell.node ? span_at(cell.node, cell.offset) : NULL;
  return span ? span->step : cell.node ? cell.node->period : 0;
}

unsigned kinds_at(Cell cell, int64_t at) {
  const Field *field = find_field(shifted(cell, at));
  if (!field)
    return 0;
  int64_t step = fold_step(shifted(cell, at));
  unsigned kinds = field->kinds;
  /* Folded more finely than a kind is long: take the window to start at one of them. */
  for (unsigned kind = HOLDS_F32; kind <= HOLDS_POINTER; kind <<= 1)
    if (step && step < kind_size(kind) && at % kind_size(kind))
      kinds &= ~kind;
  return kinds;
}

static bool is_declared(Cell cell, int64_t at) {
  const Field *here = find_field(shifted(cell, at)), *before = find_field(shifted(cell, at - 4));
  return (here && here->declared) ||
         (before && before->declared && (before->kinds & (HOLDS_F64 | HOLDS_POINTER)));
}

static void copy_field(Shapes *shapes, CellPair copy, int64_t at) {
  unsigned kinds = kinds_at(copy.a, at);
  for (unsigned kind = HOLDS_F32; kind <= HOLDS_BF16; kind <<= 1)
    if (copy.length != UNKNOWN_LENGTH && at + kind_size(kind) > copy.length)
      kinds &= ~kind;

  /* A pool's many kinds say nothing of the caller's array that it is copied to or from. */
  unsigned sized = kinds ? find_field(shifted(copy.a, at))->kinds & ~HOLDS_INTEGER : 0;
  if ((sized & (sized - 1)) && is_declared(copy.b, at))
    kinds &= kinds_at(copy.b, at);
  add_kinds(shapes, shifted(copy.b, at), kinds);
  Cell target = kinds & HOLDS_POINTER ? find_field(shifted(copy.a, at))->pointee : (Cell){0};
  if (target.node)
    unify(shapes, target, pointee(shapes, shifted(copy.b, at)));
}

const Span *endless_span(const Node *node) {
  for (int i = 0; i < node->spans.count; i++)
    if (node->spans.items[i].length >= ENDLESS_SPAN / 2)
      return &node->spans.items[i];
  return NULL;
}

/* A copy that runs past the struct or the array that it starts in shows that there are more. */
static void extend_to_copy(Shapes *shapes, Cell cell, int64_t length) {
  cell = resolve(cell);
  const Field *field = find_field(cell);
  const Span *span = span_at(cell.node, cell.offset);
  int64_t record = field ? field->record : 0;
  bool unknown = length == UNKNOWN_LENGTH;
  if (endless_span(cell.node))
    return;
  EACH (outer, cell.node->fields) {
    int64_t into = wrapped(cell.offset - outer.offset, cell.node->period);
    if (!unknown && into >= 0 && into + length <= outer.record)
      return;
  }
  if (span) {
    int64_t left = span->length - wrapped(cell.offset - span->begin, cell.node->period);
    if (unknown || length > left)
      add_period(shapes, cell, gcd(span->step, record));
  } else if (record && (unknown || (length % record == 0 && record == cell.node->largest_record))) {
    add_period(shapes, cell, record);
  }
}

static void copy_long(Shapes *shapes, CellPair copy) {
  Cell from = resolve(copy.a);
  Node source = *from.node; /* A snapshot, since the target may be the same node. */
  source.fields.items =
      arena_copy(shapes->arena, source.fields.items, sizeof(Field) * (size_t)source.fields.count);
  source.spans.items =
      arena_copy(shapes->arena, source.spans.items, sizeof(Span) * (size_t)source.spans.count);
  int64_t length = copy.length == UNKNOWN_LENGTH ? INT64_MAX : copy.length;
  const Field *first = find_field(copy.b);
  if (source.period && source.period < 8 && first && first->declared &&
      first->record > source.period)
    source.period = first->record;
  if (source.period && copy.length == UNKNOWN_LENGTH)
    apply_stride(shapes, copy.b, source.period);
  else if (source.period)
    add_span(shapes, copy.b, length, source.period);
  EACH (span, source.spans) {
    int64_t at = wrapped(span.begin - from.offset, source.period), skipped = at < 0 ? -at : 0;
    if (at < length && skipped < span.length)
      add_span(shapes, shifted(copy.b, at + skipped),
               length - at < span.length ? length - at - skipped : span.length - skipped,
               span.step);
  }
  EACH (field, source.fields) {
    int64_t at = wrapped(field.offset - from.offset, source.period);
    const Span *span = span_at(&source, field.offset);
    at = at < 0 && span ? wrapped(at, span->step) : at;
    if (at >= 0 && at < length)
      copy_field(shapes, copy, at);
  }
}

static void copy_shape(Shapes *shapes, CellPair copy) {
  bool is_short = copy.length != UNKNOWN_LENGTH && copy.length <= SHORT_COPY;
  if (!resolve(copy.a).node->fields.count && !resolve(copy.a).node->period)
    return;
  if (!is_short || copy.length > 8)
    extend_to_copy(shapes, copy.a, copy.length);
  if (!is_short) {
    Cell a = resolve(copy.a), b = resolve(copy.b);
    if (a.node == b.node && copy.length == UNKNOWN_LENGTH)
      apply_stride(shapes, a, a.offset > b.offset ? a.offset - b.offset : b.offset - a.offset);
    copy_long(shapes, copy);
    return;
  }
  for (int64_t at = 0; at < copy.length; at++)
    copy_field(shapes, copy, at);
}

static int64_t record_at(Cell cell) { return find_field(cell) ? find_field(cell)->record : 0; }

/* Two members of one type fold onto each other, with those between them, and spare the rest of
 * their struct. */
static void apply_join(Shapes *shapes, Cell a, Cell b) {
  Node *node = a.node;
  int64_t distance = llabs(a.offset - b.offset), record = record_at(a);
  if (folded(node, a.offset) == folded(node, b.offset))
    return;
  if (node->period || !record || record != record_at(b) || record >= node->largest_record ||
      distance % record) {
    apply_stride(shapes, a, distance);
    if (folded(node, a.offset) != folded(node, b.offset))
      add_period(shapes, a, distance);
    return;
  }
  PUSH(shapes->arena, node->spans,
       (Span){a.offset < b.offset ? a.offset : b.offset, distance + record, record, true});
  refold(shapes, node);
  drain(shapes);
}

/* A pointer that leaves such a member, as for the struct around it, shows that they are not apart.
 */
static void confine(Shapes *shapes, Cell cell, int64_t bytes) {
  cell = resolve(cell);
  const Span *span = span_at(cell.node, cell.offset);
  int64_t reached = span ? wrapped(cell.offset - span->begin, span->step) + bytes : 0;
  if (span && span->loose && (reached < 0 || reached >= span->step))
    add_period(shapes, cell, span->step);
}

static void settle_once(Shapes *shapes, bool give_up) {
  EACH (table, shapes->tables)
    add_span(shapes, table.a, table.length, 8);
  EACH (join, shapes->joins)
    apply_join(shapes, resolve(join.a), resolve(join.b));
  EACH (stride, shapes->strides)
    apply_stride(shapes, stride.a, stride.length);
  EACH (shift, shapes->shifts)
    confine(shapes, shift.a, shift.length);
  EACH (copy, shapes->copies) {
    confine(shapes, copy.a, copy.length == UNKNOWN_LENGTH ? -1 : copy.length - 1);
    confine(shapes, copy.b, copy.length == UNKNOWN_LENGTH ? -1 : copy.length - 1);
  }
  /* Sweeping both ways carries a kind along a whole chain of copies in one round. */
  EACH (copy, shapes->copies)
    copy_shape(shapes, (CellPair){copy.b, copy.a, copy.length});
  EACH_REVERSED (copy, shapes->copies) {
    copy_shape(shapes, copy);
    Node *node = resolve(copy.b).node;
    if (node->fields.count > (give_up ? SHORT_COPY / 4 : FIELD_LIMIT))
      add_period(shapes, copy.b, 4);
  }
}

void settle_shapes(Shapes *shapes) {
  for (int round = 0, strides = -1; shapes->changed || strides != shapes->strides.count; round++) {
    shapes->changed = false;
    strides = shapes->strides.count;
    settle_once(shapes, round > ROUND_LIMIT);
  }
  EACH (node, shapes->nodes)
    if (node->period && node->period < node->largest_record)
      node->flags |= NODE_SMEARED;
}

bool is_in_span(Cell cell) { return span_at(resolve(cell).node, resolve(cell).offset); }

int64_t run_length(Cell cell) {
  cell = resolve(cell);
  const Node *node = cell.node;
  const Span *span = span_at(node, cell.offset);
  if (span)
    return span->length - wrapped(cell.offset - span->begin, node->period);
  int64_t offset = wrapped(cell.offset, node->period),
          next = node->period ? node->period : offset + ENDLESS_SPAN;
  int at = field_index(node, offset + 1);
  next = at < node->fields.count ? node->fields.items[at].offset : next;
  EACH (other, node->spans) {
    int64_t begin = wrapped(other.begin, node->period);
    next = begin > offset && begin < next ? begin : next;
  }
  int64_t word = kinds_at(cell, 0) & HOLDS_F80 ? 16 : 8;
  return find_field(cell) && next - offset > word ? word : next - offset;
}

unsigned node_kinds(const Node *node) {
  unsigned kinds = 0;
  EACH (field, node->fields)
    kinds |= field.kinds;
  return kinds;
}

bool has_flag(Cell cell, unsigned flags) {
  const Node *node = resolve(cell).node;
  return node && (node->flags & flags);
}

int64_t known_extent(Cell cell) {
  cell = resolve(cell);
  int64_t end = cell.node->fields.count ? LAST(cell.node->fields).offset +
                                              (LAST(cell.node->fields).kinds & HOLDS_F80 ? 16 : 8)
                                        : cell.offset;
  EACH (span, cell.node->spans)
    end = span.begin + span.length > end ? span.begin + span.length : end;
  return end > cell.offset ? end - cell.offset : 0;
}

bool may_hold_floats(const Node *node) {
  return !node_kinds(node) || (node_kinds(node) & HOLDS_FLOAT);
}

Offsets offsets_of(Cell cell, int64_t length, bool is_member) {
  cell = resolve(cell);
  if (length == UNKNOWN_LENGTH || !cell.node || (cell.node->flags & NODE_SMEARED))
    return (Offsets){-ENDLESS_SPAN, 2 * ENDLESS_SPAN};
  int64_t begin = cell.offset, end = begin + length;
  bool indexes = !is_member || span_at(cell.node, cell.offset);
  EACH (span, cell.node->spans)
    if (indexes) {
      begin = span.begin < begin ? span.begin : begin;
      end = span.begin + span.length > end ? span.begin + span.length : end;
    }
  return (Offsets){begin, end - begin};
}

bool offsets_meet(const Node *node, Offsets a, Offsets b) {
  return overlaps(node, (Span){a.begin, a.length}, (Span){b.begin, b.length}) ||
         overlaps(node, (Span){b.begin, b.length}, (Span){a.begin, a.length});
}
