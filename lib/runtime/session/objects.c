/* Finds the shadow of an address that MPI has held since before the request.
 *
 * The compiler gives the roots, which are the arguments and the globals, each with a map:
 *
 *   root    = source size ' ' object      c: constant   d: has a shadow   g, m: a global
 *   object  = known floats {pointer}      -: none   c: constant ones   v: they may vary
 *   pointer = '(' offset step count object ')' | '?'
 *
 * Behind an `m`, memory has its shadow in the mirror. `known` is a number of bytes that the object
 * surely has, a count of 0 runs to its end, and `?` stands for pointers that are not mapped.
 * Following the maps gives the objects. A pointer does not tell where its object ends, so an
 * address may lie in none for certain and in some perhaps. That is reported, never guessed. */
#include "objects.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef enum { CONSTANT, DUPLICATED, GLOBAL, SOURCES } Source;

typedef struct {
  Source source;
  char *address, **shadows; /* Null if it has none, or has the mirror. */
  Extent extent;
  bool whole;  /* Else it may reach beyond that extent. */
  bool named;  /* A global itself, not what one points to. */
  bool varies; /* May. */
  char *copy;  /* That the request works on, in its place. */
} Object;

typedef struct {
  char *address, **shadows;
  size_t found;
  const char *map;
  Extent told;
} Root;

struct Memory {
  Root *roots;
  Object *objects;
  size_t root_count, root_capacity, count, capacity, lanes;
  AdCall arrays;
  bool explored, mirrored, unmapped[SOURCES];
  int pipe[2];
};

static void forget_memory(AdMessages *m) {
  for (size_t i = 0; i < m->memory->root_count; i++)
    free(m->memory->roots[i].shadows);
  for (size_t i = 0; i < m->memory->count; i++)
    free(m->memory->objects[i].shadows);
  free(m->memory->roots);
  free(m->memory->objects);
  free(m->memory);
  m->memory = NULL;
}

static Memory *own_memory(void) {
  AdMessages *m = __adlir_messages();
  if (!m->memory) {
    m->memory = allocate(1, sizeof *m->memory);
    *m->memory = (Memory){.lanes = m->lanes, .arrays = __adlir_told_arrays()};
    m->forget = forget_memory;
  }
  return m->memory;
}

void __adlir_messages_root(size_t number, char *address, char *shadow, const char *map) {
  Memory *memory = own_memory();
  if (number == memory->root_count) {
    memory->roots = reserve(memory->roots, &memory->root_capacity, number + 1, sizeof(Root));
    memory->roots[memory->root_count++] = (Root){address, allocate(memory->lanes, sizeof(char *)),
                                                 0, map, __adlir_told_extent(address)};
  }
  Root *root = &memory->roots[number];
  if (root->found < memory->lanes)
    root->shadows[root->found++] = shadow;
}

static void add_object(Memory *memory, Object object) {
  memory->objects = reserve(memory->objects, &memory->capacity, memory->count + 1, sizeof object);
  memory->objects[memory->count++] = object;
}

/* Called once for each lane, for the copy that ad_scratch() makes. */
void __adlir_kept_attach(const AdOperands *o, char *original) {
  const AdMatrix *copy = &o->matrices[0];
  if (!original)
    return;
  Memory *memory = own_memory();
  if (!memory->count || memory->objects[memory->count - 1].copy != copy->values)
    add_object(memory, (Object){DUPLICATED,
                                original,
                                copy->shadow ? allocate(memory->lanes, sizeof(char *)) : NULL,
                                {original, (size_t)(copy->rows * copy->size)},
                                .whole = true,
                                .varies = true,
                                .copy = copy->values});
  char **shadows = memory->objects[memory->count - 1].shadows;
  size_t lane = 0;
  while (shadows && lane + 1 < memory->lanes && shadows[lane])
    lane++;
  if (shadows)
    shadows[lane] = copy->shadow;
  if (__adlir_messages()->window_place)
    __adlir_messages()->check_windows(__adlir_messages()->window_place);
}

/* A pointer that the request never follows may dangle, so the kernel reads for us. Gives 0 then. */
static uintptr_t read_word(const Memory *memory, uintptr_t address) {
  uintptr_t word = 0;
  if (address % sizeof word == 0 &&
      syscall(SYS_write, memory->pipe[1], address, sizeof word) == sizeof word &&
      read(memory->pipe[0], &word, sizeof word) != sizeof word)
    return 0;
  return word;
}

/* The usable bytes of the block of glibc's heap that starts here, or 0. Its size comes before it,
 * with flags. It either has a mapping of its own, or is followed by the size of the next block,
 * flagged that this one is in use. */
static size_t heap_block_size(const Memory *memory, const char *address) {
  enum { FOLLOWS_USED = 1, MAPPED = 2, FLAGS = 7, GRAIN = 16, PAGE = 4096, SIZE_BITS = 44 };
  uintptr_t at = (uintptr_t)address, header = at % GRAIN ? 0 : read_word(memory, at - 8);
  size_t size = header & ~(uintptr_t)FLAGS;
  if (size <= GRAIN || size % GRAIN || size >> SIZE_BITS)
    return 0;
  if (header & MAPPED)
    return (at - GRAIN + size) % PAGE ? 0 : size - GRAIN;
  uintptr_t next = read_word(memory, at - 8 + size);
  return next % GRAIN <= FLAGS && (next & (FOLLOWS_USED | MAPPED)) == FOLLOWS_USED &&
                 next > GRAIN && !(next >> SIZE_BITS)
             ? size - 8
             : 0;
}

/* No object lies in two of these. */
typedef enum { HEAP, STACK, STATIC } Segment;

static Segment segment_of(const char *address) {
  enum { DEEPEST_STACK = 1 << 30 };
  if (dladdr(address, &(Dl_info){0}))
    return STATIC;
  bool on_stack = getpid() == gettid() &&
                  (uintptr_t)address - (uintptr_t)__builtin_frame_address(0) < DEEPEST_STACK;
  return on_stack ? STACK : HEAP;
}

/* The first array of a pool starts a block that holds others, whose shadows may lie elsewhere. So a
 * block counts only if each shadow starts one that is about as long. */
static void measure(const Memory *memory, Object *object, size_t known) {
  enum { SLACK = 4096 };
  if (object->whole)
    return;
  bool on_heap = segment_of(object->address) == HEAP;
  size_t size = on_heap ? heap_block_size(memory, object->address) : 0, least = size;
  for (size_t lane = 0; least && object->shadows && lane < memory->lanes; lane++) {
    size_t other = heap_block_size(memory, object->shadows[lane]);
    least = other + SLACK < size || size + SLACK < other ? 0 : other < least ? other : least;
  }
  object->whole = least;
  object->extent = (Extent){object->address, least ? least : known};
}

static char **shadows_behind(const Memory *memory, const Object *holder, ptrdiff_t offset,
                             const char *address) {
  char **shadows = holder->shadows ? allocate(memory->lanes, sizeof *shadows) : NULL;
  for (size_t lane = 0; shadows && lane < memory->lanes; lane++) {
    shadows[lane] = (char *)read_word(memory, (uintptr_t)(holder->shadows[lane] + offset));
    if (!shadows[lane] || shadows[lane] == address) {
      free(shadows);
      shadows = NULL;
    }
  }
  return shadows;
}

static const char *after_parenthesis(const char *map) {
  int depth = 0;
  do
    depth += *map == '(' ? 1 : *map == ')' ? -1 : 0;
  while (map++, depth);
  return map;
}

static void explore(Memory *memory, Object object, const char *map);

static void follow_pointers(Memory *memory, const Object *holder, const char *map) {
  char *at = NULL;
  ptrdiff_t offset = strtol(map, &at, 10), step = strtol(at, &at, 10), count = strtol(at, &at, 10);
  if (!count) {
    ptrdiff_t room = holder->extent.begin + holder->extent.bytes - holder->address - offset;
    count = holder->whole ? (room + step - (ptrdiff_t)sizeof(char *)) / step : 1;
    memory->unmapped[holder->source] |= !holder->whole;
  }
  for (; count > 0; count--, offset += step) {
    char *address = (char *)read_word(memory, (uintptr_t)(holder->address + offset));
    char **shadows = address ? shadows_behind(memory, holder, offset, address) : NULL;
    Source source = holder->source == DUPLICATED && !shadows ? CONSTANT : holder->source;
    if (address)
      explore(memory, (Object){source, address, shadows}, at);
  }
}

/* Takes over the object's shadows. */
static void explore(Memory *memory, Object object, const char *map) {
  char *floats = NULL;
  size_t known = strtoul(map, &floats, 10);
  if (object.address)
    measure(memory, &object, known);
  for (const char *at = floats + 1; *at == '(' || *at == '?'; at = after_parenthesis(at))
    if (*at == '?')
      memory->unmapped[object.source] = true;
    else if (object.address)
      follow_pointers(memory, &object, at + 1);
  if (*floats == '-' || !object.address || (object.whole && !object.extent.bytes)) {
    free(object.shadows);
    return;
  }
  object.varies = *floats == 'v' && object.source != CONSTANT;
  add_object(memory, object);
}

/* The adapter of adlir.h's macros takes the input, which may be a copy, the output and the rest. */
static void place_arrays(const Memory *memory, size_t number, Object *object) {
  const AdCall *call = &memory->arrays;
  if (number > 1 || memory->root_count < 3 || !call->rest || memory->roots[2].address != call->rest)
    return;
  object->copy = object->address;
  object->address = number ? (char *)call->y : (char *)call->x;
  object->extent = (Extent){object->address, (number ? call->m : call->n) * sizeof(double)};
  object->whole = true;
}

static void explore_root(Memory *memory, size_t number) {
  Root *root = &memory->roots[number];
  char *map = NULL, letter = *root->map;
  size_t size = strtoul(root->map + 1, &map, 10);
  Object object = {letter == 'c' ? CONSTANT : letter == 'd' ? DUPLICATED : GLOBAL, root->address};
  object.named = object.source == GLOBAL;
  object.extent = object.named ? (Extent){root->address, size} : root->told;
  object.whole = object.extent.bytes;
  if (root->found == memory->lanes && root->shadows[0] && root->shadows[0] != root->address) {
    object.shadows = root->shadows;
    root->shadows = NULL;
  }
  memory->mirrored |= letter == 'm';
  place_arrays(memory, number, &object);
  explore(memory, object, map);
}

static const Memory *explored_memory(void) {
  Memory *memory = own_memory();
  if (memory->explored)
    return memory;
  if (pipe2(memory->pipe, O_CLOEXEC))
    __adlir_fail("error: no file descriptor is left to look for the buffers that MPI holds");
  for (size_t i = 0; i < memory->root_count; i++)
    explore_root(memory, i);
  close(memory->pipe[0]);
  close(memory->pipe[1]);
  memory->explored = true;
  return memory;
}

static int precedence(const Object *object) {
  return object->source == DUPLICATED ? 3 : object->named ? 2 : object->source == GLOBAL;
}

static bool has_same_shadows(const Object *a, const Object *b) {
  return a->shadows && b->shadows && a->shadows[0] - a->address == b->shadows[0] - b->address;
}

/* A pool may hold an array whose end is not known, and whose shadow is not the pool's. */
static bool is_contested(const Memory *memory, const Object *pool) {
  for (const Object *one = memory->objects; one < memory->objects + memory->count; one++)
    if (one != pool && one->varies && !one->whole && precedence(one) >= precedence(pool) &&
        covers(pool->extent, one->address, 1) && !has_same_shadows(one, pool) &&
        (one->source != GLOBAL || pool->source != GLOBAL))
      return true;
  return false;
}

/* Of those that surely hold the bytes: an argument with a shadow, or else a global, or the last to
 * begin. Null if there is none. */
static const Object *holder_of(const Memory *memory, const char *address, size_t bytes) {
  const Object *best = NULL;
  for (const Object *one = memory->objects; one < memory->objects + memory->count; one++)
    if ((covers(one->extent, address, one->whole ? bytes : 1) ||
         (!one->whole && one->address == address)) &&
        (!best || precedence(one) > precedence(best) ||
         (precedence(one) == precedence(best) && one->extent.begin > best->extent.begin)))
      best = one;
  return best && best->whole && is_contested(memory, best) ? NULL : best;
}

/* Whether an object from this source, of which the end is not known, may hold the address. */
static bool may_hold(const Memory *memory, Source source, const char *address) {
  Segment segment = segment_of(address);
  for (const Object *one = memory->objects; one < memory->objects + memory->count; one++)
    if (one->source == source && !one->whole && segment_of(one->address) == segment)
      return true;
  return memory->unmapped[source];
}

Location __adlir_locate_held(char *buffer, size_t bytes, bool target) {
  const Memory *memory = explored_memory();
  const Object *holder = holder_of(memory, buffer, bytes);
  Location found = {holder && holder->copy ? holder->copy + (buffer - holder->address) : buffer};
  found.is_argument = holder && holder->source == DUPLICATED;
  found.unsure = !holder && (may_hold(memory, DUPLICATED, buffer) ||
                             (target && memory->mirrored && may_hold(memory, CONSTANT, buffer)));
  if (holder ? !holder->varies : found.unsure || !memory->mirrored)
    return found;
  bool mirrored = !holder || (!holder->shadows && holder->source == GLOBAL && memory->mirrored);
  if (mirrored || holder->shadows)
    found.shadows = allocate(memory->lanes, sizeof *found.shadows);
  for (size_t lane = 0; found.shadows && lane < memory->lanes; lane++)
    found.shadows[lane] = mirrored ? __adlir_mirror_in(buffer, 0, lane)
                                   : holder->shadows[lane] + (buffer - holder->address);
  return found;
}

bool __adlir_may_vary(Extent extent, bool alone) {
  const Memory *memory = explored_memory();
  for (const Object *one = memory->objects; one < memory->objects + memory->count; one++)
    if (one->varies && (covers(extent, one->address, 1) || covers(one->extent, extent.begin, 1)))
      return true;
  if (alone)
    return memory->unmapped[DUPLICATED] || (memory->mirrored && memory->unmapped[GLOBAL]);
  return !holder_of(memory, extent.begin, extent.bytes) &&
         (may_hold(memory, DUPLICATED, extent.begin) ||
          (memory->mirrored && may_hold(memory, GLOBAL, extent.begin)));
}
