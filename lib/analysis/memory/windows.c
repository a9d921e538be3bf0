/* Lists the floats and pointers in a stretch of memory, for the ops that move bytes untyped.
 *
 * A word that may be a double or a pointer is no obstacle: read as a double, an address is smaller
 * than the least normal number, so the runtime tells the two apart. A float leaves no such room. */
#include "analysis/memory/memory.h"

#include <inttypes.h>
#include <string.h>

static bool straddles(Cell cell, int64_t at, int64_t edge) {
  unsigned kinds = kinds_at(cell, at);
  return ((kinds & (HOLDS_F64 | HOLDS_POINTER)) && at + 8 > edge) ||
         ((kinds & HOLDS_F32) && at + 4 > edge) || ((kinds & HOLDS_F80) && at + 10 > edge) ||
         ((kinds & HOLDS_NARROW) && at + 2 > edge);
}

Window window_at(const Program *p, Cell cell, int64_t length) {
  Window window = {0};
  if (!cell.node || !resolve(cell).node->fields.count)
    return window;
  for (int64_t at = -9; at < 0; at++)
    window.partial |= straddles(cell, at, 0);
  for (int64_t at = 0, end = 0; at < length; at++) {
    unsigned kinds = kinds_at(cell, at) & ~HOLDS_INTEGER;
    for (unsigned kind = HOLDS_F32; kind <= HOLDS_BF16; kind <<= 1)
      if ((kinds & kind) && at + kind_size(kind) > length) {
        window.partial = true;
        kinds &= ~kind;
      }
    bool mixed = kinds == (HOLDS_F64 | HOLDS_POINTER);
    window.ambiguous |= kinds && (at < end || (!mixed && (kinds & (kinds - 1))));
    for (unsigned kind = 1; kind <= kinds; kind <<= 1)
      if (kinds & kind) {
        PUSH(p->ir->arena, window.parts, (Part){at, kind, mixed});
        end = at + kind_size(kind);
      }
  }
  return window;
}

Window value_window(const Program *p, Value value) {
  unsigned kind = scalar_kind(p->ir, type_of(value));
  if (!kind)
    return window_at(p, cell_of(p, value), stored_size(p->ir, type_of(value)));
  Window window = {0};
  bool mixed = kind == HOLDS_POINTER && may_be_double(p, value);
  if (mixed)
    PUSH(p->ir->arena, window.parts, (Part){0, HOLDS_F64, true});
  PUSH(p->ir->arena, window.parts, (Part){0, kind, mixed});
  return window;
}

Window access_window(const Program *p, Op access) {
  Value value = accessed_value(p->ir, access);
  Cell cell = cell_of(p, accessed_address(p->ir, access));
  if (scalar_kind(p->ir, type_of(value)))
    return value_window(p, value);
  if (is_declared_integer(p, access))
    return (Window){0};
  return window_at(p, cell, stored_size(p->ir, type_of(value)));
}

unsigned window_kinds(Window window) {
  unsigned kinds = 0;
  EACH (part, window.parts)
    kinds |= part.kind;
  return kinds;
}

static char letter_for(Part part) {
  static const char letters[HOLDS_ANY] = {
      [HOLDS_F32] = 'f', [HOLDS_F64] = 'd', [HOLDS_F80] = 'e', [HOLDS_POINTER] = 'p'};
  if (part.mixed)
    return 'm';
  return (char)(letters[part.kind] ? letters[part.kind] : '.');
}

static Pattern spell_each(const Program *p, Cell cell, int64_t length) {
  Arena *arena = p->ir->arena;
  Window window = window_at(p, cell, length);
  Pattern pattern = {.kinds = window_kinds(window),
                     .ambiguous = window.ambiguous ||
                                  (window_kinds(window) & (HOLDS_OTHER_FLOAT | HOLDS_NARROW))};
  Bytes text = {0};
  for (int64_t at = 0, next = 0, unknown = 0; at < length;) {
    while (next < window.parts.count && window.parts.items[next].offset < at)
      next++;
    bool here = next < window.parts.count && window.parts.items[next].offset == at;
    Part part = here ? window.parts.items[next] : (Part){0};
    PUSH(arena, text, letter_for(part));
    /* An integer and the padding after it are at most 8 bytes before the next known thing. */
    unknown = kinds_at(cell, at) ? 0 : unknown + 1;
    pattern.incomplete |= unknown >= 8 || (unknown && !at);
    at += part.kind & HOLDS_NARROW ? 1 : kind_size(part.kind);
  }
  pattern.text = arena_string(arena, text.items, (size_t)text.count);
  return pattern;
}

static void append_pattern(const Program *p, Pattern *whole, Pattern part, int64_t times) {
  whole->text = times == 1
                    ? format(p->ir->arena, "%s%s", whole->text, part.text)
                    : format(p->ir->arena, "%s%" PRId64 "(%s)", whole->text, times, part.text);
  whole->kinds |= part.kinds;
  whole->ambiguous |= part.ambiguous;
  whole->incomplete |= part.incomplete;
}

/* A long array, or a long stretch of which nothing is known, is spelled once with a count. */
static Pattern spell(const Program *p, Cell cell, int64_t length) {
  enum { LONG_RUN = 256 };
  Pattern whole = {""};
  int64_t done = 0;
  for (int64_t at = 0, run; at < length; at += run) {
    run = run_length(shifted(cell, at));
    run = run < length - at ? run : length - at;
    int64_t step = is_in_span(shifted(cell, at)) ? fold_step(shifted(cell, at)) : 8;
    step = step < 8 ? step * 8 / gcd(step, 8) : step;
    if (run <= LONG_RUN || run < 2 * step)
      continue;
    append_pattern(p, &whole, spell_each(p, shifted(cell, done), at - done), 1);
    append_pattern(p, &whole, spell_each(p, shifted(cell, at), step), run / step);
    done = at + run / step * step;
  }
  append_pattern(p, &whole, spell_each(p, shifted(cell, done), length - done), 1);
  return whole;
}

/* A folded node's words are found by address, as the copy may start in the middle of one. */
static Pattern spell_folded(const Program *p, Cell cell) {
  Pattern pattern = spell(p, cell, 8);
  unsigned kinds = node_kinds(cell.node);
  pattern.ambiguous |= (kinds & HOLDS_F32) && (kinds & (HOLDS_F64 | HOLDS_POINTER));
  pattern.ambiguous |= (kinds & HOLDS_F80) != 0;
  pattern.kinds = kinds & ~HOLDS_INTEGER;
  if (kinds == HOLDS_F64)
    pattern.text = "|d";
  else
    pattern.text = kinds & HOLDS_F32               ? "|f"
                   : pattern.kinds & HOLDS_POINTER ? "w"
                   : pattern.kinds                 ? "u"
                                                   : ".";
  return pattern;
}

static bool is_uniform(const char *text) {

  return text[0] != 'e' && strspn(text, (char[]){text[0], 0}) == strlen(text);
}

/* The cycle of a pattern has to start between two words, or it would miss the one that it cuts. */
static int64_t next_boundary(const Program *p, Cell cell, int64_t from) {
  for (int64_t at = from; at < from + 8; at++)
    if (!window_at(p, shifted(cell, at), 0).partial)
      return at;
  return from;
}

static Pattern spell_any(const Program *p, Cell cell, int64_t length) {
  cell = resolve(cell);
  if (!cell.node || !length)
    return (Pattern){"."};
  int64_t period = cell.node->period, prefix = 0;
  const Span *tail = period ? NULL : endless_span(cell.node);
  if (period && period < 8)
    return spell_folded(p, cell);
  if (tail) {
    prefix = tail->begin > cell.offset ? tail->begin - cell.offset : 0;
    period = tail->step < 8 ? 8 : tail->step;
  }
  prefix = period ? next_boundary(p, cell, prefix) : 0;
  bool unknown = length == UNKNOWN_LENGTH;
  if (!period || (!unknown && length < prefix + period)) {
    int64_t known = period ? length : known_extent(cell);
    Pattern whole = spell(p, cell, unknown || known < length ? known : length);
    whole.incomplete |= unknown || known + 8 <= length || !known;
    if (!whole.incomplete && is_uniform(whole.text))
      whole.text = format(p->ir->arena, "|%c", whole.text[0]);
    return whole;
  }
  Pattern head = spell(p, cell, prefix), cycle = spell(p, shifted(cell, prefix), period);
  return (Pattern){
      format(p->ir->arena, is_uniform(cycle.text) ? "%s|%.1s" : "%s|%s", head.text, cycle.text),
      head.kinds | cycle.kinds, head.ambiguous || cycle.ambiguous,
      head.incomplete || cycle.incomplete};
}

static bool has_only_doubles(Cell cell) {
  return cell.node && (node_kinds(resolve(cell).node) & ~HOLDS_INTEGER) == HOLDS_F64;
}

Pattern pattern_at(const Program *p, Cell cell, int64_t length) {
  Pattern pattern = spell_any(p, cell, length);
  return pattern.ambiguous && has_only_doubles(cell) ? (Pattern){"u", HOLDS_F64} : pattern;
}

bool cuts_doubles(const Program *p, Cell cell, int64_t length) {
  if (!has_only_doubles(cell))
    return false;
  if (fold_step(cell) && fold_step(cell) < 8)
    return length > 0 && length % 8;
  return window_at(p, cell, 0).partial ||
         (length > 0 && window_at(p, shifted(cell, length), 0).partial);
}

bool may_be_floats(const Program *p, Matrix matrix) {
  Cell cell = cell_of(p, matrix.address);
  if (!cell.node || !may_hold_floats(cell.node))
    return false;
  if (matrix.kind || matrix.bytes == UNKNOWN_LENGTH)
    return true;
  Pattern pattern = pattern_at(p, cell, matrix.bytes);
  return pattern.incomplete || (pattern.kinds & HOLDS_FLOAT) ||
         window_at(p, cell, matrix.bytes < 8 ? matrix.bytes : 0).partial;
}
