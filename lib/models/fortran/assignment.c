/* Assignment, the copies of arguments, and the temporaries of array constructors and FORALL. */
#include "derived.h"

enum { FINALIZES = 1, KEEPS_LENGTH = 2, TAKES_TYPE = 4 };

INLINE bool needs_new_memory(const Array *to, const Array *from, int flags) {
  bool fits = to->base && (!is_text(from) || flags & KEEPS_LENGTH || to->size == from->size);
  if (flags & TAKES_TYPE)
    fits &=
        to->type == from->type && to->size == from->size && derived_type(to) == derived_type(from);
  for (int axis = 0; axis < from->rank; axis++)
    fits &= extent(to, axis) == extent(from, axis);
  return !fits && to->attribute == ALLOCATABLE;
}

/* The sides may overlap, so the right one is copied before the left one changes. */
INLINE char *copy_of(const Array *from, int64_t length, size_t size, const DerivedType *type) {
  char *packed = malloc((size_t)length * size + 1);
  if (size == from->size)
    gather_into(packed, from, length);
  for (int64_t i = 0; size != from->size && i < length; i++)
    copy_element(packed + (size_t)i * size, size, from, i);
  if (owns_memory(type))
    clone_objects(packed, length, type);
  return packed;
}

INLINE void assign_by_components(Array *to, char *packed, bool fresh) {
  const DerivedType *type = derived_type(to);
  if (fresh)
    initialize(to);
  for (int64_t i = 0; i < count(to); i++)
    assign_components(element(to, i), packed + (size_t)i * type->size, type);
  release_objects(packed, count(to), type);
  free(packed);
}

INLINE void assign(Array *to, const Array *from, int flags, WHERE) {
  bool fresh = needs_new_memory(to, from, flags);
  if (fresh ? !to->base && from->rank != to->rank : from->rank && count(to) != count(from))
    STOP("the sides of this assignment differ in shape");
  bool has_objects = derived_type(from) || flags & TAKES_TYPE;
  bool retyped = fresh && (flags & TAKES_TYPE || (is_text(from) && !(flags & KEEPS_LENGTH)));
  const DerivedType *type = !has_objects ? NULL : derived_type(retyped ? from : to);
  size_t size = retyped || !(has_objects || is_text(from)) ? from->size : to->size;
  char *packed = copy_of(from, from->rank ? count(from) : count(to), size, type);
  bool defined = flags & FINALIZES && defines_assignment(type);
  if (has_objects && flags & FINALIZES)
    finalize(to);
  if (has_objects && (fresh || !defined))
    release(to);
  if (fresh) {
    free(to->base);
    if (retyped)
      take_type(to, from);
    take_bounds(to, from);
    allocate(to);
  }
  if (defined)
    assign_by_components(to, packed, fresh);
  else
    scatter(to, packed);
}

#define ASSIGNMENT(name, flags)                                                                    \
  void MODEL(name)(Array * to, const Array *from, WHERE) { assign(to, from, flags, file, line); }
ASSIGNMENT(_FortranAAssign, FINALIZES)
ASSIGNMENT(_FortranAAssignExplicitLengthCharacter, KEEPS_LENGTH)
ASSIGNMENT(_FortranAAssignPolymorphic, FINALIZES | TAKES_TYPE)

/* The left side holds nothing yet. */
void MODEL(_FortranAAssignTemporary)(Array *to, const Array *from, WHERE) {
  if (!to->base && to->attribute == ALLOCATABLE) {
    take_type(to, from);
    take_bounds(to, from);
    allocate(to);
  }
  bool differs = derived_type(from) || is_text(from);
  scatter(to, copy_of(from, count(to), differs ? to->size : from->size,
                      derived_type(from) ? derived_type(to) : NULL));
}

/* The copy of an argument borrows what its elements have allocated. */
INLINE void copy_shallowly(Array *copy, const Array *from) {
  describe(copy, from, from->rank);
  take_bounds(copy, from);
  allocate(copy);
  gather_into(copy->base, from, count(from));
}

void MODEL(_FortranACopyInAssign)(Array *copy, const Array *from, WHERE) {
  copy_shallowly(copy, from);
}

void MODEL(_FortranAShallowCopy)(Array *copy, const Array *from, WHERE) {
  copy_shallowly(copy, from);
}

void MODEL(_FortranAShallowCopyDirect)(const Array *to, const Array *from, WHERE) {
  scatter(to, gather(from, count(from)));
}

void MODEL(_FortranACopyOutAssign)(Array *to, Array *copy, WHERE) {
  if (to)
    scatter(to, gather(copy, count(copy)));
  free(copy->base);
}

/* flang reserves 80 bytes for this. */
typedef struct {
  Array *to;
  int64_t length, room;
  bool takes_length;
} Constructor;

void MODEL(_FortranAInitArrayConstructorVector)(Constructor *c, Array *to, bool takes_length,
                                                WHERE) {
  c->to = to;
  c->length = 0;
  c->room = to->base ? to->dimensions[0].extent : 0;
  c->takes_length = takes_length;
}

/* Gives the place of `more` new elements. The extent may have been known beforehand. */
INLINE char *extend(Constructor *c, int64_t more, size_t size) {
  Array *to = c->to;
  int64_t before = c->length, after = c->length += more, known = to->dimensions[0].extent;
  if (!to->base || after > c->room) {
    c->room = known >= after ? known : 2 * after;
    char *wider = malloc((size_t)c->room * size + 1);
    if (to->base)
      __builtin_memcpy(wider, to->base, (size_t)before * size);
    free(to->base);
    to->base = wider;
  }
  set_axis(to, 0, 1, known >= after ? known : after);
  to->dimensions[0].stride = (int64_t)size;
  return to->base + (size_t)before * size;
}

void MODEL(_FortranAPushArrayConstructorValue)(Constructor *c, const Array *from) {
  if (c->takes_length && !c->to->base)
    c->to->size = from->size;
  size_t size = derived_type(from) || is_text(from) ? c->to->size : from->size;
  char *added = extend(c, count(from), size);
  for (int64_t i = 0; i < count(from); i++)
    copy_element(added + (size_t)i * size, size, from, i);
  if (derived_type(from) && owns_memory(derived_type(c->to)))
    clone_objects(added, count(from), derived_type(c->to));
}

void MODEL(_FortranAPushArrayConstructorSimpleScalar)(Constructor *c, const void *from) {
  __builtin_memcpy(extend(c, 1, c->to->size), from, c->to->size);
}

/* The right or the left sides of a FORALL or a WHERE, which are kept until all are known. */
typedef struct {
  Array **items;
  int64_t count;
} Stack;

INLINE Stack *create_stack(void) {
  Stack *stack = malloc(sizeof *stack);
  stack->items = NULL;
  stack->count = 0;
  return stack;
}

INLINE Array *push(Stack *stack, const Array *like) {
  if (!(stack->count & (stack->count - 1))) {
    Array **wider = (Array **)malloc((size_t)(2 * stack->count + 1) * sizeof *wider);
    for (int64_t i = 0; i < stack->count; i++)
      wider[i] = stack->items[i];
    free((void *)stack->items);
    stack->items = wider;
  }
  return stack->items[stack->count++] =
             malloc(sizeof(Array) + (like->rank + 1) * sizeof(Dimension));
}

INLINE void destroy_stack(Stack *stack, bool owns) {
  for (int64_t i = 0; i < stack->count; i++) {
    if (owns) {
      release(stack->items[i]);
      free(stack->items[i]->base);
    }
    free(stack->items[i]);
  }
  free((void *)stack->items);
  free(stack);
}

Stack *MODEL(_FortranACreateValueStack)(WHERE) { return create_stack(); }
Stack *MODEL(_FortranACreateDescriptorStack)(WHERE) { return create_stack(); }
void MODEL(_FortranADestroyValueStack)(Stack *stack) { destroy_stack(stack, true); }
void MODEL(_FortranADestroyDescriptorStack)(Stack *stack) { destroy_stack(stack, false); }

void MODEL(_FortranAPushValue)(Stack *stack, const Array *value) {
  Array *copy = push(stack, value);
  copy_shallowly(copy, value);
  if (derived_type(value))
    clone(copy);
}

void MODEL(_FortranAPushDescriptor)(Stack *stack, const Array *value) {
  copy_descriptor(push(stack, value), value);
}

void MODEL(_FortranAValueAt)(Stack *stack, int64_t at, Array *out) {
  copy_descriptor(out, stack->items[at]);
}

void MODEL(_FortranADescriptorAt)(Stack *stack, int64_t at, Array *out) {
  copy_descriptor(out, stack->items[at]);
}
