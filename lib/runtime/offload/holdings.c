/* The memory that a kernel uses, and how it gets that as it was at an earlier time. */
#include "task.h"

#include <string.h>

/* The addresses of allocations lie between these. */
static bool may_be_pointer(const char *word) {
  return (uintptr_t)word >> 16 && !((uintptr_t)word >> 57);
}

static Place target_of(const Offload *o, const char *word) {
  return may_be_pointer(word) ? __adlir_locate(o, word) : (Place){0};
}

static bool holds(Block block, const char *address, size_t bytes) {
  return bytes <= block.size && (uintptr_t)address - (uintptr_t)block.begin <= block.size - bytes;
}

static Holding *find_holding(const AdTask *task, const char *begin) {
  for (Holding *one = task->holdings; one < task->holdings + task->holding_count; one++)
    if (one->place.whole.begin == begin)
      return one;
  return NULL;
}

static Holding *holding_of(AdTask *task, Place place) {
  Holding *known = find_holding(task, place.whole.begin);
  if (known)
    return known;
  task->holdings =
      reserve(task->holdings, &task->holding_room, task->holding_count + 1, sizeof *known);
  task->holdings[task->holding_count] = (Holding){place};
  return &task->holdings[task->holding_count++];
}

static char *read_word(Offload *o, const char *address) {
  char *word;
  __adlir_move(o, (void *)&word, address, sizeof word);
  return word;
}

/* Gives the word, or null if the shadow does not reach that far. */
static char *note_shadow_word(Offload *o, AdTask *task, Place shadow, ptrdiff_t distance,
                              const char *primal) {
  if (!shadow.whole.begin || !holds(shadow.whole, shadow.address + distance, sizeof(char *)))
    return NULL;
  ShadowWord word = {shadow.address + distance, read_word(o, shadow.address + distance)};
  word.is_own = word.pointer != primal;
  task->words = reserve(task->words, &task->word_room, task->word_count + 1, sizeof word);
  task->words[task->word_count++] = word;
  return word.pointer;
}

/* Any word that points into an allocation is taken for a pointer. `shadow` may be empty. */
static void follow(Offload *o, AdTask *task, Place place, Place shadow, int depth) {
  Holding *holding = holding_of(task, place);
  if (depth <= holding->depth)
    return;
  holding->depth = depth;
  size_t count = place.whole.size / sizeof(char *);
  char **words = (char **)allocate(count, sizeof *words);
  __adlir_move(o, (void *)words, place.whole.begin, count * sizeof *words);
  for (size_t i = 0; i < count; i++) {
    Place target = target_of(o, words[i]);
    if (!target.whole.begin)
      continue;
    holding = holding_of(task, target);
    holding->is_read = holding->is_written = holding->in_place = true;
    char *twin = note_shadow_word(o, task, shadow,
                                  place.whole.begin + i * sizeof *words - place.address, words[i]);
    follow(o, task, target, twin == words[i] ? (Place){0} : target_of(o, twin),
           depth - (depth < AD_ANY_DEPTH));
  }
  free((void *)words);
}

static bool is_held(const Argument *argument) {
  return argument->kind == BUFFER && argument->place.whole.begin && !argument->is_zeros &&
         !argument->is_staged;
}

/* A pointer that is only compared may mark the end of an allocation, where the next one starts. */
static void find_ends(AdTask *task) {
  for (Argument *end = task->arguments; end < task->arguments + task->count; end++)
    for (size_t i = 0; task->kernel->uses[end - task->arguments] == 'n' && i < task->count; i++) {
      Block other = task->arguments[i].place.whole;
      if (is_held(end) && is_held(&task->arguments[i]) &&
          other.begin + other.size == end->place.address)
        end->place.whole = other;
    }
}

static void follow_argument(Offload *o, AdTask *task, size_t index, bool shadows) {
  int depth = task->kernel->depths ? task->kernel->depths[index] - '0' : 0;
  Place place = task->arguments[index].place, shadow = {0};
  for (const Argument *other = task->arguments; shadows && other < task->arguments + task->count;
       other++)
    if (other->kind == ADJOINT && other->is_shadow && other->partner == index && !other->is_zeros)
      shadow = other->place;
  follow(o, task, place, shadow, depth);
}

void __adlir_find_holdings(Offload *o, AdTask *task, bool shadows) {
  find_ends(task);
  for (size_t i = 0; i < task->count; i++) {
    if (!is_held(&task->arguments[i]))
      continue;
    Holding *holding = holding_of(task, task->arguments[i].place);
    holding->is_read |= strchr("rw", task->kernel->uses[i]) != NULL;
    holding->is_written |= strchr("ow", task->kernel->uses[i]) != NULL;
    follow_argument(o, task, i, shadows);
  }
}

static bool has_adjoints(const AdTask *task, Block block) {
  for (const Argument *one = task->arguments; one < task->arguments + task->count; one++)
    if (one->kind == ADJOINT && !one->is_zeros && holds(block, one->place.address, 1))
      return true;
  for (size_t i = 0; i < task->word_count; i++)
    if (holds(block, task->words[i].address, 1))
      return true;
  return false;
}

/* Putting a shadow's allocation back would put its adjoints back too. A shadow word that is the
 * primal's pointer only says that there is no shadow. */
static void require_apart(Offload *o, const AdTask *task, Block block) {
  bool mixed = has_adjoints(task, block);
  for (size_t i = 0; i < task->word_count; i++)
    mixed |= task->words[i].is_own && holds(block, task->words[i].pointer, 1);
  if (mixed)
    __adlir_stop(o, "it follows a pointer in memory to an allocation that also holds shadows; "
                    "allocate those apart [ad-unsupported]");
}

/* Gives what the kernel is to have for the start of the allocation. */
static char *bring_back(Offload *o, const AdTask *task, Holding *holding) {
  Block live = holding->place.whole;
  if (holding->in_place) {
    require_apart(o, task, live);
    holding->scratch = __adlir_copy_to_scratch(o, live);
    if (__adlir_version_bytes(holding->version) != live.begin)
      __adlir_move(o, live.begin, __adlir_version_bytes(holding->version), live.size);
    return live.begin;
  }
  if (!holding->is_written)
    return holding->version ? __adlir_version_bytes(holding->version) : live.begin;
  holding->scratch = __adlir_take_scratch(o, live.size);
  if (holding->version)
    __adlir_move(o, holding->scratch.begin, __adlir_version_bytes(holding->version), live.size);
  return holding->scratch.begin;
}

/* A word that has been no pointer at either time may be an adjoint, and stays. */
static void swap_word(Offload *o, ShadowWord *word) {
  char *present = read_word(o, word->address);
  word->differs = present != word->pointer &&
                  (target_of(o, present).whole.begin || target_of(o, word->pointer).whole.begin);
  word->present = present;
  if (word->differs)
    __adlir_move(o, word->address, (void *)&word->pointer, sizeof present);
}

void __adlir_go_back(Offload *o, AdTask *task) {
  for (Holding *holding = task->holdings; holding < task->holdings + task->holding_count;
       holding++) {
    char *begin = bring_back(o, task, holding);
    for (Argument *one = task->arguments; one < task->arguments + task->count; one++)
      if (is_held(one) && one->place.whole.begin == holding->place.whole.begin)
        one->address = begin + (one->place.address - one->place.whole.begin);
  }
  for (size_t i = 0; i < task->word_count; i++)
    swap_word(o, &task->words[i]);
}

void __adlir_come_back(Offload *o, AdTask *task) {
  for (ShadowWord *word = task->words; word < task->words + task->word_count; word++)
    if (word->differs)
      __adlir_move(o, word->address, (void *)&word->present, sizeof word->present);
  for (Holding *holding = task->holdings; holding < task->holdings + task->holding_count;
       holding++) {
    if (holding->in_place)
      __adlir_move(o, holding->place.whole.begin, holding->scratch.begin, holding->scratch.size);
    __adlir_give_scratch(o, holding->scratch);
    holding->scratch = (Block){0};
  }
}
