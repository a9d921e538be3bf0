/* Untyped moves in shadow memory. Words may be unaligned, so they are accessed by memcpy. */
#include "platform.h"

#define COPY __builtin_memcpy

static uint64_t word_at(const void *place) {
  uint64_t word;
  COPY(&word, place, sizeof word);
  return word;
}

static void set_word(void *place, uint64_t word) { COPY(place, &word, sizeof word); }

static bool is_address(uint64_t word) { return word && word >> 52 == 0; }

static void store_mixed(void *place, uint64_t word) {
  if (is_address(word) || is_address(word_at(place)))
    set_word(place, is_address(word) ? word : 0);
}

void __adlir_store_mixed(void *word, void *pointer) { store_mixed(word, (uintptr_t)pointer); }

double __adlir_take_mixed(void *word) {
  double adjoint = 0;
  if (!is_address(word_at(word))) {
    COPY(&adjoint, word, sizeof adjoint);
    set_word(word, 0);
  }
  return adjoint;
}

void __adlir_add_mixed(void *word, double term) {
  if (term == 0)
    return;
  if (is_address(word_at(word)))
    set_word(word, 0);
  __adlir_add_double(word, term);
}

/* Walks a pattern over `bytes` bytes. */
typedef struct {
  const char *at, *cycle, *group;
  size_t repeats; /* Of the group, this one included. */
  size_t offset, size, bytes;
  char letter;
} Walk;

/* Words are aligned in the target, unless whole ones come from an aligned source. */
static Walk begin_walk(const char *pattern, const char *target, const char *source, size_t bytes) {
  bool whole = source && (uintptr_t)source % 8 == 0 && bytes % 8 == 0;
  if (*pattern == 'w' || *pattern == 'u')
    return (Walk){.at = *pattern == 'w' ? "|m" : "|d",
                  .offset = whole ? 0 : -(uintptr_t)target % 8,
                  .bytes = bytes};
  return (Walk){.at = pattern, .bytes = bytes};
}

static bool advance(Walk *walk) {
  if (*walk->at == ')')
    walk->at = --walk->repeats ? walk->group : walk->at + 1;
  if (*walk->at == '|')
    walk->cycle = ++walk->at;
  if (!*walk->at && walk->cycle)
    walk->at = walk->cycle;
  if (*walk->at >= '0' && *walk->at <= '9') {
    while (*walk->at != '(')
      walk->repeats = 10 * walk->repeats + (size_t)(*walk->at++ - '0');
    walk->group = ++walk->at;
  }
  walk->offset += walk->size;
  walk->letter = *walk->at++;
  walk->size = walk->letter == '.' || walk->letter == 'b' ? 1
               : walk->letter == 'f'                      ? 4
               : walk->letter == 'e'                      ? 10
                                                          : 8;
  return walk->letter && walk->offset + walk->size <= walk->bytes;
}

static bool overlap(const char *a, const char *b, size_t bytes) {
  return b && ((uintptr_t)a - (uintptr_t)b < bytes || (uintptr_t)b - (uintptr_t)a < bytes);
}

static char *duplicate(const char *memory, size_t bytes) {
  char *copy = malloc(bytes);
  if (!copy)
    __adlir_fail("error: out of memory in a derivative");
  return COPY(copy, memory, bytes);
}

void __adlir_copy_pointers(char *target, const char *source, size_t bytes, const char *pattern) {
  char *copy = overlap(target, source, bytes) ? duplicate(source, bytes) : NULL;
  Walk walk = begin_walk(pattern, target, source, bytes);
  source = copy ? copy : source;
  while (advance(&walk)) {
    uint64_t word = source && walk.size == 8 ? word_at(source + walk.offset) : 0;
    if (walk.letter == 'p')
      set_word(target + walk.offset, word);
    else if (walk.letter == 'm')
      store_mixed(target + walk.offset, word);
  }
  free(copy);
}

static void add_adjoint(char letter, char *sum, char *term, AdPlacer *place) {
  if (place && (letter == 'f' || letter == 'd'))
    sum = place(sum, letter == 'f' ? sizeof(float) : sizeof(double));
  if (letter == 'f') {
    float value;
    COPY(&value, term, sizeof value);
    __adlir_add_float((float *)(void *)sum, value);
  } else if (letter == 'd') {
    double value;
    COPY(&value, term, sizeof value);
    __adlir_add_double((double *)(void *)sum, value);
  } else if (letter == 'm') {
    __adlir_add_mixed(sum, __adlir_take_mixed(term));
  }
#ifndef __NVPTX__
  if (letter == 'e') {
    long double old = 0, value = 0;
    COPY(&old, sum, 10);
    COPY(&value, term, 10);
    old += value;
    COPY(sum, &old, 10);
  }
#endif
}

static void clear_adjoint(const Walk *walk, char *place) {
  if (walk->letter == 'm')
    __adlir_take_mixed(place);
  else if (walk->letter != '.' && walk->letter != 'p')
    __builtin_memset(place, 0, walk->size);
}

#ifndef __NVPTX__
void __adlir_touch_pointers(AdState *state, char *begin, size_t bytes, const char *pattern) {
  if (*pattern == 'w') {
    __adlir_touch_mixed(state, begin, bytes);
    return;
  }
  for (Walk walk = begin_walk(pattern, begin, NULL, bytes); advance(&walk);)
    if (walk.letter == 'p')
      __adlir_touch(state, begin + walk.offset, sizeof(void *));
    else if (walk.letter == 'm')
      __adlir_touch_mixed(state, begin + walk.offset, sizeof(void *));
}

void __adlir_tag_pattern(char *source, size_t bytes, const char *pattern) {
  for (Walk walk = begin_walk(pattern, source, NULL, bytes); advance(&walk);)
    if ((walk.letter == 'f' && __builtin_memcmp(source + walk.offset, &(float){0}, 4) != 0) ||
        ((walk.letter == 'd' || walk.letter == 'm') && word_at(source + walk.offset) >> 52))
      *(unsigned char *)__adlir_mirror(source + walk.offset) = (unsigned char)walk.size;
}

/* An array of one type, in the order opposite to memmove's. */
#define MOVE_BACK(Type)                                                                            \
  do {                                                                                             \
    typedef Type __attribute__((aligned(1))) Loose;                                                \
    Loose *to = (Loose *)(void *)target, *from = (Loose *)(void *)source;                          \
    size_t count = bytes / sizeof(Type);                                                           \
    if (target < source && overlap(target, source, bytes))                                         \
      for (size_t i = count; i--;) {                                                               \
        from[i] += to[i];                                                                          \
        to[i] = 0;                                                                                 \
      }                                                                                            \
    else if (target != source)                                                                     \
      for (size_t i = 0; i < count; i++) {                                                         \
        from[i] += to[i];                                                                          \
        to[i] = 0;                                                                                 \
      }                                                                                            \
  } while (0)

static void move_array_back(char *target, char *source, size_t bytes, size_t size) {
  if (size == sizeof(double))
    MOVE_BACK(double);
  else
    MOVE_BACK(float);
}

/* Of the floats, if the pattern is an array of one type; else 0. */
static size_t element_size(const char *pattern) {
  if (pattern[0] != '|' || pattern[2])
    return 0;
  return pattern[1] == 'd' ? sizeof(double) : pattern[1] == 'f' ? sizeof(float) : 0;
}

static bool move_any_array(char *target, char *source, size_t bytes, size_t size, AdPlacer *place) {
  if (!source || !size ||
      (overlap(target, source, bytes) && (place || ((uintptr_t)target - (uintptr_t)source) % size)))
    return false;
  for (size_t at = 0, step = place ? AD_CLAIM_BYTES : bytes; at < bytes; at += step)
    move_array_back(target + at, place ? place(source + at, size) : source,
                    bytes - at < step ? bytes - at : step, size);
  return true;
}

static bool is_clear(const char *memory, size_t bytes) {
  return !bytes || (!*memory && __builtin_memcmp(memory, memory + 1, bytes - 1) == 0);
}

/* Where nothing has to be added, the adjoints can go back as bytes, wherever their floats begin. */
static bool move_bytes(char *target, char *source, size_t bytes) {
  size_t gap = target < source ? (size_t)(source - target) : (size_t)(target - source);
  size_t apart = gap < bytes ? gap : bytes;
  if (!is_clear(target < source ? source + bytes - apart : source, apart))
    return false;
  __builtin_memmove(source, target, bytes);
  __builtin_memset(target < source ? target : target + bytes - apart, 0, apart);
  return true;
}

/* Of some bytes within one word. */
static bool has_no_adjoint(const char *memory, size_t bytes, char letter) {
  return is_clear(memory, bytes) ||
         (letter == 'w' && is_address(word_at(memory - (uintptr_t)memory % 8)));
}

/* Whether the words that a walk of `u` or `w` takes hold all the adjoints, as far as addresses can
 * tell.
 */
static bool has_whole_words(const char *target, const char *source, size_t bytes, char letter) {
  size_t head = -(uintptr_t)target % 8;
  if (((uintptr_t)target - (uintptr_t)source) % 8)
    return bytes % 8 == 0 && (!head || (uintptr_t)source % 8 == 0);
  head = head < bytes ? head : bytes;
  size_t tail = (bytes - head) % 8;
  return has_no_adjoint(target, head, letter) &&
         has_no_adjoint(target + bytes - tail, tail, letter);
}
#endif

bool __adlir_move_adjoints(char *target, char *source, size_t bytes, const char *pattern,
                           AdPlacer *place) {
#ifndef __NVPTX__
  size_t size = element_size(pattern);
  if (source && (*pattern == 'u' || (size && bytes % size))) {
    if (is_clear(target, bytes) || (!place && move_bytes(target, source, bytes)))
      return true;
    size_t tail = size ? bytes % size : 0;
    if (size ? ((uintptr_t)target | (uintptr_t)source) % size ||
                   !is_clear(target + bytes - tail, tail)
             : !has_whole_words(target, source, bytes, 'u'))
      return false;
  }
  if (source && *pattern == 'w' && !has_whole_words(target, source, bytes, 'w') &&
      !is_clear(target, bytes))
    return false;
  if (move_any_array(target, source, bytes, size, place))
    return true;
#endif
  char *copy = overlap(target, source, bytes) ? duplicate(target, bytes) : NULL;
  for (Walk walk = begin_walk(pattern, target, source, bytes); advance(&walk);) {
    if (source && !copy)
      add_adjoint(walk.letter, source + walk.offset, target + walk.offset, place);
    clear_adjoint(&walk, target + walk.offset);
  }
  for (Walk walk = begin_walk(pattern, target, source, bytes); copy && advance(&walk);)
    add_adjoint(walk.letter, source + walk.offset, copy + walk.offset, place);
  free(copy);
  return true;
}

void __adlir_copy_adjoints(char *target, char *source, size_t bytes, const char *pattern) {
  __adlir_move_adjoints(target, source, bytes, pattern, NULL);
}

int __adlir_try_copy_adjoints(char *target, char *source, size_t bytes, const char *pattern) {
  return __adlir_move_adjoints(target, source, bytes, pattern, NULL);
}
