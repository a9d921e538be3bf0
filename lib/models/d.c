/* Models of the allocations and array operations of D's runtime, as LDC 1.30 calls them. All reduce
 * to gc_malloc, whose effect is known. */
#include "runtime/core/d.h"

#include "model.h"

typedef struct {
  size_t length;
  char *start;
} Slice;

void *gc_malloc(size_t bytes, unsigned attributes, const void *type);

/* The spare byte keeps a pointer past the end from being the next block's. */
INLINE char *allocate(size_t bytes) { return gc_malloc(bytes + 1, 0, NULL); }

/* An empty array is null. */
INLINE char *allocate_elements(size_t bytes) { return bytes ? allocate(bytes) : NULL; }

INLINE void fill_with_default(const void *type, char *start, size_t bytes) {
  const void *value = __adlir_d_element_default(type);
  size_t period = __adlir_d_element_default_size(type);
  __builtin_memset(start, 0, bytes);
  for (size_t at = 0; value && at < bytes; at += period)
    __builtin_memcpy(start + at, value, period);
}

INLINE Slice new_array(const void *type, size_t length) {
  size_t bytes = length * __adlir_d_element_size(type);
  Slice array = {length, allocate_elements(bytes)};
  fill_with_default(type, array.start, bytes);
  return array;
}

INLINE void *new_item(const void *type) {
  size_t bytes = __adlir_d_size(type);
  char *item = allocate(bytes);
  const void *value = __adlir_d_default(type);
  if (value)
    __builtin_memcpy(item, value, bytes);
  else
    __builtin_memset(item, 0, bytes);
  return item;
}

INLINE void copy_elements(const void *type, char *to, Slice from) {
  if (from.length && __adlir_d_has_postblit(type))
    __adlir_fail("error: a derivative cannot join arrays of structs that have a postblit; append "
                 "their elements one by one [ad-unsupported]");
  __builtin_memcpy(to, from.start, from.length * __adlir_d_element_size(type));
}

Slice MODEL(_d_newarrayU)(const void *type, size_t length) {
  return (Slice){length, allocate_elements(length * __adlir_d_element_size(type))};
}
Slice MODEL(_d_newarrayT)(const void *type, size_t length) { return new_array(type, length); }
Slice MODEL(_d_newarrayiT)(const void *type, size_t length) { return new_array(type, length); }
void *MODEL(_d_allocmemory)(size_t bytes) { return allocate(bytes); }
void *MODEL(_d_allocmemoryT)(const void *type) { return allocate(__adlir_d_size(type)); }
void *MODEL(_d_newitemT)(const void *type) { return new_item(type); }
void *MODEL(_d_newitemiT)(const void *type) { return new_item(type); }

/* A class's information has its table, its monitor, then the length of an instance. */
void *MODEL(_d_allocclass)(const size_t *class_info) { return allocate(class_info[2]); }

INLINE void lengthen(const void *type, Slice *array, size_t more) {
  size_t size = __adlir_d_element_size(type), held = array->length * size;
  array->length += more;
  if (!more || __adlir_d_extend(array->start + held, more * size))
    return;
  size_t wanted = array->length * size;
  char *start = allocate(2 * wanted);
  __builtin_memcpy(start, array->start, held);
  __adlir_d_reserve(start + wanted, wanted + 1);
  array->start = start;
}

Slice MODEL(_d_arrayappendcTX)(const void *type, Slice *array, size_t more) {
  lengthen(type, array, more);
  return *array;
}

Slice MODEL(_d_arrayappendT)(const void *type, Slice *array, Slice more) {
  size_t size = __adlir_d_element_size(type), held = array->length * size;
  lengthen(type, array, more.length);
  copy_elements(type, array->start + held, more);
  return *array;
}

Slice MODEL(_d_arraycatT)(const void *type, Slice first, Slice second) {
  size_t size = __adlir_d_element_size(type), length = first.length + second.length;
  Slice joined = {length, allocate_elements(length * size)};
  copy_elements(type, joined.start, first);
  copy_elements(type, joined.start + first.length * size, second);
  return joined;
}

INLINE Slice set_length(const void *type, size_t length, Slice *array) {
  size_t size = __adlir_d_element_size(type), held = array->length;
  if (length > held) {
    lengthen(type, array, length - held);
    fill_with_default(type, array->start + held * size, (length - held) * size);
  }
  array->length = length;
  return *array;
}

Slice MODEL(_d_arraysetlengthT)(const void *type, size_t length, Slice *array) {
  return set_length(type, length, array);
}
Slice MODEL(_d_arraysetlengthiT)(const void *type, size_t length, Slice *array) {
  return set_length(type, length, array);
}

void MODEL(_d_array_slice_copy)(char *to, size_t length, const char *from, size_t from_length,
                                size_t size) {
  if (length != from_length)
    __adlir_fail("error: array lengths don't match for copy");
  __builtin_memcpy(to, from, length * size);
}
