/* The life of objects of derived types, as flang's descriptions of those types prescribe it. */
#pragma once

#include "arrays.h"

typedef struct {
  const void *base;
  int64_t header[2];
} Text;

/* A pointer to a vector of a derived type. */
#define LIST_OF(Item)                                                                              \
  struct {                                                                                         \
    const Item *items;                                                                             \
    int64_t header[3], count, stride, addendum[2];                                                 \
  }

typedef struct {
  int64_t genre, value;
} Bound;

typedef struct {
  Text name;
  unsigned char genre, category, kind, rank;
  int64_t offset;
  Bound length;
  const DerivedType *derived;
  int64_t rest_of_derived[4];
  LIST_OF(Bound) lengths;
  const Bound *bounds;
  int64_t rest_of_bounds[10];
  const char *initial;
} Component;
enum { DATA_COMPONENT = 1, POINTER_COMPONENT, ALLOCATABLE_COMPONENT };
enum { INTEGER, UNSIGNED, REAL, COMPLEX, CHARACTER, LOGICAL, DERIVED };

typedef struct {
  Text name;
  int64_t offset;
  void *initial;
} ProcedureComponent;

/* A defined assignment or a final subroutine. */
typedef struct {
  unsigned char which, takes_descriptors, is_type_bound, special_case;
  void *procedure;
} Special;
enum { SCALAR_ASSIGNMENT = 1, ELEMENTAL_ASSIGNMENT };
enum { ELEMENTAL_FINAL = 7, ASSUMED_RANK_FINAL, SCALAR_FINAL };

struct DerivedType {
  LIST_OF(void) bindings;
  Text name;
  size_t size;
  const DerivedType *uninstantiated;
  int64_t rest_of_uninstantiated[4], kind_parameters[6], length_parameters[6];
  LIST_OF(Component) components;
  LIST_OF(ProcedureComponent) procedures;
  LIST_OF(Special) specials;
  int32_t special_set;
  bool has_parent, needs_no_initialization, needs_no_destruction, needs_no_finalization,
      has_no_defined_assignment;
};

/* The compiler defines these from the program's types; see import/prepare/bindings.c. */
PURE bool adlir_fortran_has_finals(void), adlir_fortran_has_assignments(void);
void adlir_fortran_call_finals(void *procedure, void *object);
void adlir_fortran_call_assignments(void *procedure, void *to, void *from);

#define EACH_COMPONENT(c, type)                                                                    \
  for (const Component *c = (type)->components.items, *end = c + (type)->components.count;         \
       c != end; c++)
#define SHARED static __attribute__((noinline, unused))

INLINE int type_code(int category, int kind) {
  int power = __builtin_ctz((unsigned)kind | 16);
  int real = kind == 2 ? 0 : kind == 3 ? 1 : kind == 10 ? 4 : kind == 16 ? 6 : power;
  return category == INTEGER     ? TYPE_INT8 + power
         : category == UNSIGNED  ? TYPE_UINT8 + power
         : category == REAL      ? TYPE_HALF + real
         : category == COMPLEX   ? TYPE_HALF_COMPLEX + real
         : category == CHARACTER ? (kind == 1 ? TYPE_CHAR : TYPE_CHAR16 + power - 1)
         : category == LOGICAL   ? (kind == 1 ? TYPE_BOOL : TYPE_LEAST8 + power)
                                 : TYPE_DERIVED;
}

/* Of one number or character. */
INLINE size_t kind_size(int category, int kind) {
  return (size_t)(kind == 3 ? 2 : kind == 10 ? 16 : kind) * (category == COMPLEX ? 2 : 1);
}

INLINE void establish(Array *a, size_t size, int type, int rank, int attribute) {
  a->base = NULL;
  a->size = size;
  a->version = DESCRIPTOR_VERSION;
  a->rank = (unsigned char)rank;
  a->type = (unsigned char)type;
  a->attribute = (unsigned char)attribute;
  a->extra = 0;
}

/* No type stands for class(*). */
INLINE void establish_derived(Array *a, const DerivedType *type, int rank, int attribute) {
  establish(a, type ? type->size : 0, type ? TYPE_DERIVED : TYPE_OTHER, rank, attribute);
  a->extra = HAS_ADDENDUM;
  set_derived_type(a, type);
}

INLINE size_t element_size(const Component *c) {
  if (c->category == DERIVED)
    return c->derived ? c->derived->size : 0;
  return kind_size(c->category, c->kind) * (c->category == CHARACTER ? (size_t)c->length.value : 1);
}

INLINE int64_t component_extent(const Component *c, int64_t axis) {
  int64_t length = c->bounds[2 * axis + 1].value - c->bounds[2 * axis].value + 1;
  return length > 0 ? length : 0;
}

INLINE int64_t component_count(const Component *c) {
  int64_t all = 1;
  for (int axis = 0; axis < c->rank; axis++)
    all *= component_extent(c, axis);
  return all;
}

INLINE size_t component_bytes(const Component *c) {
  if (c->genre == DATA_COMPONENT)
    return element_size(c) * (size_t)component_count(c);
  return sizeof(Array) + c->rank * sizeof(Dimension) + (c->category == DERIVED ? 16 : 0);
}

INLINE bool holds_objects(const Component *c) { return c->genre == DATA_COMPONENT && c->derived; }

/* Descriptors are aligned, and the analysis of memory gains by knowing it. */
INLINE Array *descriptor_in(char *object, const Component *c) {
  return (Array *)((void **)object + c->offset / 8);
}

INLINE Array *allocated_in(char *object, const Component *c) {
  return c->genre == ALLOCATABLE_COMPONENT && descriptor_in(object, c)->base
             ? descriptor_in(object, c)
             : NULL;
}

/* These work on `length` objects that lie end to end. */
#define EACH_OBJECT(object, objects, length, type)                                                 \
  for (char *object = (objects), *last = object + (size_t)(length) * (type)->size; object != last; \
       object += (type)->size)

SHARED void initialize_objects(char *objects, int64_t length, const DerivedType *type) {
  EACH_OBJECT(object, objects, length, type) {
    EACH_COMPONENT(c, type) {
      int attribute = c->genre == POINTER_COMPONENT ? POINTER : ALLOCATABLE;
      if (c->initial && c->genre != ALLOCATABLE_COMPONENT)
        __builtin_memcpy(object + c->offset, c->initial, component_bytes(c));
      else if (c->genre != DATA_COMPONENT && c->category == DERIVED)
        establish_derived(descriptor_in(object, c), c->derived, c->rank, attribute);
      else if (c->genre != DATA_COMPONENT)
        establish(descriptor_in(object, c), element_size(c), type_code(c->category, c->kind),
                  c->rank, attribute);
      else if (c->derived && !c->derived->needs_no_initialization)
        initialize_objects(object + c->offset, component_count(c), c->derived);
    }
    for (int64_t i = 0; i < type->procedures.count; i++)
      ((void **)object)[type->procedures.items[i].offset / 8] = type->procedures.items[i].initial;
  }
}

INLINE bool owns_memory(const DerivedType *type) { return type && !type->needs_no_destruction; }

SHARED void clone_objects(char *objects, int64_t length, const DerivedType *type);

/* After a copy of an object's bytes, gives its component memory of its own. */
INLINE void clone_component(char *object, const Component *c) {
  Array *held = allocated_in(object, c);
  if (held) {
    char *copy = malloc(bytes_of(held) + 1);
    __builtin_memcpy(copy, held->base, bytes_of(held));
    held->base = copy;
    if (owns_memory(derived_type(held)))
      clone_objects(copy, count(held), derived_type(held));
  } else if (holds_objects(c) && owns_memory(c->derived)) {
    clone_objects(object + c->offset, component_count(c), c->derived);
  }
}

SHARED void clone_objects(char *objects, int64_t length, const DerivedType *type) {
  EACH_OBJECT(object, objects, length, type) {
    EACH_COMPONENT(c, type) { clone_component(object, c); }
  }
}

SHARED void release_objects(char *objects, int64_t length, const DerivedType *type);

INLINE void release_component(char *object, const Component *c) {
  Array *held = allocated_in(object, c);
  if (held) {
    if (owns_memory(derived_type(held)))
      release_objects(held->base, count(held), derived_type(held));
    free(held->base);
    held->base = NULL;
    if (c->category == DERIVED)
      establish_derived(held, c->derived, c->rank, ALLOCATABLE);
  } else if (holds_objects(c) && owns_memory(c->derived)) {
    release_objects(object + c->offset, component_count(c), c->derived);
  }
}

SHARED void release_objects(char *objects, int64_t length, const DerivedType *type) {
  EACH_OBJECT(object, objects, length, type) {
    EACH_COMPONENT(c, type) { release_component(object, c); }
  }
}

INLINE const Special *find_special(const DerivedType *type, int which, int otherwise) {
  const Special *found = NULL;
  for (int64_t i = 0; i < type->specials.count; i++)
    if (type->specials.items[i].which == which ||
        (type->specials.items[i].which == otherwise && !found))
      found = &type->specials.items[i];
  return found;
}

/* What a special procedure takes as its argument `number`, for one object. */
INLINE void *passed(const Special *special, int number, AnyArray *view, char *object,
                    const DerivedType *type) {
  establish_derived((Array *)view, type, 0, POINTER);
  ((Array *)view)->base = object;
  return special->takes_descriptors >> number & 1 ? (void *)view : object;
}

INLINE void call_final(const Array *a, const DerivedType *type) {
  AnyArray view;
  const Special *whole = find_special(type, SCALAR_FINAL + a->rank, ASSUMED_RANK_FINAL);
  const Special *each = whole ? NULL : find_special(type, ELEMENTAL_FINAL, 0);
  for (int64_t i = 0; each && i < count(a); i++)
    adlir_fortran_call_finals(each->procedure, passed(each, 0, &view, element(a, i), type));
  if (!whole)
    return;
  Array *copy = (Array *)&view;
  copy_descriptor(copy, a);
  copy->size = type->size;
  set_derived_type(copy, type);
  bool moves = !is_contiguous(copy) && (!whole->takes_descriptors || whole->special_case);
  if (moves) {
    copy->base = gather(copy, count(copy));
    set_strides(copy);
  }
  adlir_fortran_call_finals(whole->procedure, whole->takes_descriptors ? (void *)copy : copy->base);
  for (int64_t i = 0; moves && i < count(a); i++)
    __builtin_memcpy(element(a, i), element(copy, i), type->size);
  if (moves)
    free(copy->base);
}

SHARED void finalize_array(const Array *a, const DerivedType *type);

INLINE bool needs_finalization(const DerivedType *type) {
  return adlir_fortran_has_finals() && type && !type->needs_no_finalization;
}

INLINE void finalize_component(char *object, const Component *c) {
  AnyArray view;
  Array *held = allocated_in(object, c);
  if (holds_objects(c)) {
    establish_derived(held = (Array *)&view, c->derived, c->rank, POINTER);
    for (int axis = 0; axis < c->rank; axis++)
      set_axis(held, axis, 1, component_extent(c, axis));
    set_strides(held);
    held->base = object + c->offset;
  }
  if (held && needs_finalization(derived_type(held)))
    finalize_array(held, derived_type(held));
}

/* The type's own subroutine comes first, and its parent last. */
SHARED void finalize_array(const Array *a, const DerivedType *type) {
  call_final(a, type);
  for (int64_t k = type->has_parent; k < type->components.count; k++)
    for (int64_t i = 0; i < count(a); i++)
      finalize_component(element(a, i), &type->components.items[k]);
  if (type->has_parent && needs_finalization(type->components.items->derived))
    finalize_array(a, type->components.items->derived);
}

INLINE void finalize(const Array *a) {
  if (a->base && needs_finalization(derived_type(a)))
    finalize_array(a, derived_type(a));
}

INLINE void initialize(const Array *a) {
  const DerivedType *type = derived_type(a);
  for (int64_t i = 0; type && !type->needs_no_initialization && i < count(a); i++)
    initialize_objects(element(a, i), 1, type);
}

/* Frees what the elements have allocated. */
INLINE void release(const Array *a) {
  for (int64_t i = 0; a->base && owns_memory(derived_type(a)) && i < count(a); i++)
    release_objects(element(a, i), 1, derived_type(a));
}

/* For a new array, whose elements are copies of bytes so far. */
INLINE void clone(const Array *a) {
  if (owns_memory(derived_type(a)))
    clone_objects(a->base, count(a), derived_type(a));
}

INLINE bool defines_assignment(const DerivedType *type) {
  return adlir_fortran_has_assignments() && type && !type->has_no_defined_assignment;
}

SHARED void assign_components(char *to, char *from, const DerivedType *type);

INLINE void assign_objects(char *to, char *from, int64_t length, const DerivedType *type) {
  const Special *own = find_special(type, SCALAR_ASSIGNMENT, ELEMENTAL_ASSIGNMENT);
  AnyArray left, right;
  for (size_t at = 0; at < (size_t)length * type->size; at += type->size)
    if (own && (length == 1 || own->which == ELEMENTAL_ASSIGNMENT))
      adlir_fortran_call_assignments(own->procedure, passed(own, 0, &left, to + at, type),
                                     passed(own, 1, &right, from + at, type));
    else
      assign_components(to + at, from + at, type);
}

/* Intrinsic assignment of an object, some of whose components have a defined one. */
SHARED void assign_components(char *to, char *from, const DerivedType *type) {
  EACH_COMPONENT(c, type) {
    if (holds_objects(c) && defines_assignment(c->derived)) {
      assign_objects(to + c->offset, from + c->offset, component_count(c), c->derived);
      continue;
    }
    release_component(to, c);
    __builtin_memcpy(to + c->offset, from + c->offset, component_bytes(c));
    Array *held = allocated_in(to, c);
    if (held && defines_assignment(derived_type(held))) {
      allocate(held);
      initialize(held);
      assign_objects(held->base, descriptor_in(from, c)->base, count(held), derived_type(held));
    } else {
      clone_component(to, c);
    }
  }
  for (int64_t i = 0; i < type->procedures.count; i++)
    ((void **)to)[type->procedures.items[i].offset / 8] =
        ((void **)from)[type->procedures.items[i].offset / 8];
}
