/* Allocatables and pointers, and the start and the end of an object's life. */
#include "derived.h"

enum { NOT_ALLOCATED = 11, IS_ALLOCATED = 12, NO_MEMORY = 19 };

/* Without STAT= an error stops the program. ERRMSG= is padded with blanks. */
INLINE int give_status(int status, const char *text, size_t length, bool has_status,
                       const Array *message, WHERE) {
  if (!has_status)
    STOP(text);
  if (message && message->base) {
    __builtin_memset(message->base, ' ', message->size);
    __builtin_memcpy(message->base, text, length < message->size ? length : message->size);
  }
  return status;
}
#define STATUS UNUSED bool has_status, UNUSED const Array *message, WHERE
#define PASS_STATUS has_status, message, file, line
#define FAIL(status, text) give_status(status, text, sizeof(text) - 1, PASS_STATUS)

/* ALLOCATE leaves an array that is allocated as it is. */
INLINE bool is_taken(const Array *a, int attribute) { return attribute == ALLOCATABLE && a->base; }

#define ESTABLISH(attribute, intrinsic, character, derived)                                        \
  void MODEL(intrinsic)(Array * a, int category, int kind, int rank, UNUSED int corank) {          \
    if (!is_taken(a, attribute))                                                                   \
      establish(a, kind_size(category, kind), type_code(category, kind), rank, attribute);         \
  }                                                                                                \
  void MODEL(character)(Array * a, int64_t length, int kind, int rank, UNUSED int corank) {        \
    if (!is_taken(a, attribute))                                                                   \
      establish(a, length > 0 ? (size_t)(length * kind) : 0, type_code(CHARACTER, kind), rank,     \
                attribute);                                                                        \
  }                                                                                                \
  void MODEL(derived)(Array * a, const DerivedType *type, int rank, UNUSED int corank) {           \
    if (!is_taken(a, attribute))                                                                   \
      establish_derived(a, type, rank, attribute);                                                 \
  }
ESTABLISH(ALLOCATABLE, _FortranAAllocatableInitIntrinsicForAllocate,
          _FortranAAllocatableInitCharacterForAllocate, _FortranAAllocatableInitDerivedForAllocate)
ESTABLISH(POINTER, _FortranAPointerNullifyIntrinsic, _FortranAPointerNullifyCharacter,
          _FortranAPointerNullifyDerived)

#define SHAPE(attribute, set_bounds, apply_mold)                                                   \
  void MODEL(set_bounds)(Array * a, int axis, int64_t lower, int64_t upper) {                      \
    if (!is_taken(a, attribute))                                                                   \
      set_axis(a, axis, lower, upper - lower + 1);                                                 \
  }                                                                                                \
  void MODEL(apply_mold)(Array * a, const Array *mold, int rank) {                                 \
    if (is_taken(a, attribute))                                                                    \
      return;                                                                                      \
    a->rank = (unsigned char)rank;                                                                 \
    take_type(a, mold);                                                                            \
    if (rank == mold->rank)                                                                        \
      take_bounds(a, mold);                                                                        \
  }
SHAPE(ALLOCATABLE, _FortranAAllocatableSetBounds, _FortranAAllocatableApplyMold)
SHAPE(POINTER, _FortranAPointerSetBounds, _FortranAPointerApplyMold)

/* The runtime deallocates a pointer only if a check word follows its memory. */
INLINE int allocate_or_fail(Array *a, int attribute, STATUS) {
  if (is_taken(a, attribute))
    return FAIL(IS_ALLOCATED, "Base address is not null");
  set_strides(a);
  size_t bytes = (bytes_of(a) + 7) / 8 * 8;
  a->base = malloc(bytes + 8);
  if (!a->base)
    return FAIL(NO_MEMORY, "Memory allocation failed");
  if (attribute == POINTER)
    __adlir_fortran_seal(a->base, bytes);
  return 0;
}

INLINE int allocate_fresh(Array *a, int attribute, STATUS) {
  int status = allocate_or_fail(a, attribute, PASS_STATUS);
  if (!status)
    initialize(a);
  return status;
}

INLINE int allocate_copy(Array *a, const Array *from, int attribute, STATUS) {
  int status = allocate_or_fail(a, attribute, PASS_STATUS);
  if (status)
    return status;
  if (from->rank && count(a) != count(from))
    STOP("the source of this allocation has another shape");
  size_t size = derived_type(from) || is_text(from) ? a->size : from->size;
  if (size == from->size)
    gather_into(a->base, from, count(a));
  for (int64_t i = 0; size != from->size && i < count(a); i++)
    copy_element(a->base + (size_t)i * size, size, from, i);
  if (derived_type(from))
    clone(a);
  return 0;
}

int MODEL(_FortranAAllocatableAllocate)(Array *a, UNUSED void *stream, STATUS, UNUSED void *copy) {
  return allocate_fresh(a, ALLOCATABLE, PASS_STATUS);
}

int MODEL(_FortranAPointerAllocate)(Array *a, STATUS, UNUSED void *copy) {
  return allocate_fresh(a, POINTER, PASS_STATUS);
}

int MODEL(_FortranAAllocatableAllocateSource)(Array *a, const Array *from, STATUS) {
  return allocate_copy(a, from, ALLOCATABLE, PASS_STATUS);
}

int MODEL(_FortranAPointerAllocateSource)(Array *a, const Array *from, STATUS) {
  return allocate_copy(a, from, POINTER, PASS_STATUS);
}

INLINE int deallocate(Array *a, STATUS) {
  if (!a->base)
    return FAIL(NOT_ALLOCATED, "Base address is null");
  finalize(a);
  release(a);
  free(a->base);
  a->base = NULL;
  return 0;
}

/* The variable returns to its declared type. */
INLINE int deallocate_polymorphic(Array *a, const DerivedType *declared, STATUS) {
  int status = deallocate(a, PASS_STATUS);
  if (!status)
    establish_derived(a, declared, a->rank, a->attribute);
  return status;
}

int MODEL(_FortranAAllocatableDeallocate)(Array *a, STATUS) { return deallocate(a, PASS_STATUS); }
int MODEL(_FortranAPointerDeallocate)(Array *a, STATUS) { return deallocate(a, PASS_STATUS); }

int MODEL(_FortranAAllocatableDeallocatePolymorphic)(Array *a, const DerivedType *type, STATUS) {
  return deallocate_polymorphic(a, type, PASS_STATUS);
}

int MODEL(_FortranAPointerDeallocatePolymorphic)(Array *a, const DerivedType *type, STATUS) {
  return deallocate_polymorphic(a, type, PASS_STATUS);
}

/* Unlike a copy of the descriptor, this keeps the target's attribute and its room for a type. */
INLINE void associate(Array *pointer, const Array *target) {
  pointer->base = target->base;
  pointer->rank = target->rank;
  take_type(pointer, target);
  take_bounds(pointer, target);
  for (int axis = 0; axis < target->rank; axis++)
    pointer->dimensions[axis].stride = stride(target, axis);
}

int MODEL(_FortranAMoveAlloc)(Array *to, Array *from, const DerivedType *declared, STATUS) {
  enum { SAME_ALLOCATABLE = 109 };
  if (to == from && from->base)
    return FAIL(SAME_ALLOCATABLE, "MOVE_ALLOC passed the same address as to and from");
  if (to->base)
    deallocate(to, PASS_STATUS);
  if (from->base)
    associate(to, from);
  from->base = NULL;
  if (declared)
    establish_derived(from, declared, from->rank, ALLOCATABLE);
  return 0;
}

void MODEL(_FortranAPointerAssociateScalar)(Array *pointer, void *target) {
  pointer->base = target;
}

void MODEL(_FortranAPointerAssociate)(Array *pointer, const Array *target) {
  associate(pointer, target);
}

void MODEL(_FortranAPointerAssociateLowerBounds)(Array *pointer, const Array *target,
                                                 const Array *lower) {
  associate(pointer, target);
  for (int axis = 0; axis < target->rank; axis++)
    set_axis(pointer, axis, integer_at(lower, axis), extent(target, axis));
}

INLINE void remap(Array *pointer, const Array *target, const Array *bounds) {
  int64_t step = target->rank ? stride(target, 0) : (int64_t)target->size;
  pointer->base = target->base;
  for (int64_t axis = 0; axis < extent(bounds, 1); step *= pointer->dimensions[axis++].extent) {
    int64_t lower = integer_at(bounds, 2 * axis);
    set_axis(pointer, (int)axis, lower, integer_at(bounds, 2 * axis + 1) - lower + 1);
    pointer->dimensions[axis].stride = step;
  }
}

void MODEL(_FortranAPointerAssociateRemapping)(Array *pointer, const Array *target,
                                               const Array *bounds, WHERE) {
  take_type(pointer, target);
  remap(pointer, target, bounds);
}

void MODEL(_FortranAPointerAssociateRemappingMonomorphic)(Array *pointer, const Array *target,
                                                          const Array *bounds, WHERE) {
  if (!derived_type(target))
    pointer->size = target->size;
  remap(pointer, target, bounds);
}

void MODEL(_FortranACopyAndUpdateDescriptor)(Array *to, const Array *from, const DerivedType *type,
                                             unsigned char attribute, int lower_bounds) {
  enum { KEEP, ONES, ZEROS };
  copy_descriptor(to, from);
  to->attribute = attribute;
  if (type) {
    to->size = type->size;
    set_derived_type(to, type);
  }
  for (int axis = 0; lower_bounds != KEEP && axis < from->rank; axis++)
    to->dimensions[axis].lower = lower_bounds == ONES;
}

void MODEL(_FortranAInitialize)(const Array *a, WHERE) { initialize(a); }
void MODEL(_FortranAFinalize)(const Array *a, WHERE) { finalize(a); }
void MODEL(_FortranADestroyWithoutFinalization)(const Array *a) { release(a); }

void MODEL(_FortranADestroy)(const Array *a) {
  finalize(a);
  release(a);
}
