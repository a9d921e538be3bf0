#include "d.h"

#include <string.h>

typedef struct {
  size_t length;
  const void *start;
} Slice;

/* The start of TypeInfo's virtual table, in LDC 1.30. */
typedef struct {
  const struct {
    const void *before[4];
    Slice name;
  } *class_info;
  const void *before[8];
  size_t (*size)(const void *);
  const void *swap;
  const void *(*next)(const void *);
  Slice (*initializer)(const void *);
} Methods;

static const Methods *methods(const void *type) { return *(const Methods *const *)type; }
static const void *element(const void *array_type) { return methods(array_type)->next(array_type); }

static Slice element_default(const void *array_type) {
  return methods(element(array_type))->initializer(element(array_type));
}

size_t __adlir_d_size(const void *type) { return methods(type)->size(type); }
size_t __adlir_d_element_size(const void *array_type) {
  return __adlir_d_size(element(array_type));
}
const void *__adlir_d_element_default(const void *array_type) {
  return element_default(array_type).start;
}
size_t __adlir_d_element_default_size(const void *array_type) {
  return element_default(array_type).length;
}
const void *__adlir_d_default(const void *type) { return methods(type)->initializer(type).start; }

static bool is_of_class(const void *type, const char *name) {
  Slice own = methods(type)->class_info->name;
  return own.length == strlen(name) && !memcmp(own.start, name, own.length);
}

static bool has_postblit(const void *type) {
  enum { WRAPPED_TYPE = 2, POSTBLIT = 12 }; /* Words of the type's information. */
  static const char *const wrappers[] = {"TypeInfo_Const",  "TypeInfo_Invariant",
                                         "TypeInfo_Shared", "TypeInfo_Inout",
                                         "TypeInfo_Enum",   "TypeInfo_StaticArray"};
  const void *const *words = type;
  for (size_t i = 0; i < sizeof wrappers / sizeof *wrappers; i++)
    if (is_of_class(type, wrappers[i]))
      return has_postblit(words[WRAPPED_TYPE]);
  return is_of_class(type, "TypeInfo_Struct") && words[POSTBLIT];
}

bool __adlir_d_has_postblit(const void *array_type) { return has_postblit(element(array_type)); }

/* The arrays that grew last. An evicted one is copied on its next append, and cached again. */
enum { REMEMBERED = 64 };
static _Thread_local struct {
  const char *ends[REMEMBERED];
  size_t rooms[REMEMBERED];
  unsigned next;
} growing;

void __adlir_d_reserve(const char *end, size_t room) {
  growing.ends[growing.next % REMEMBERED] = end;
  growing.rooms[growing.next++ % REMEMBERED] = room;
}

bool __adlir_d_extend(const char *end, size_t bytes) {
  for (unsigned i = 0; i < REMEMBERED && i < growing.next; i++)
    if (growing.ends[i] == end && growing.rooms[i] > bytes) {
      growing.ends[i] += bytes;
      growing.rooms[i] -= bytes;
      return true;
    }
  return false;
}

void __adlir_d_forget(void) { growing.next = 0; }
