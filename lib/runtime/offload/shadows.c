/* Shadows that may be on a device: the two halves of a copy, and the mirror. */
#include "adlir/runtime.h"
#include "internal.h"

#include <string.h>

/* A view that the host can use of some bytes, at the same place within a word. */
typedef struct {
  Place place;
  char *bytes, *room;
} View;

static View open_view(Offload *o, const char *pointer, size_t bytes) {
  enum { WORD = 16 };
  View view = {__adlir_locate(o, pointer), (char *)pointer};
  if (!is_on_device(view.place))
    return view;
  view.room = checked(malloc(bytes + WORD));
  view.bytes = view.room + (uintptr_t)pointer % WORD;
  __adlir_move(o, view.bytes, view.place.address, bytes);
  return view;
}

static void close_view(Offload *o, View view, size_t written) {
  if (view.room && written) {
    __adlir_before_write(o, view.place);
    __adlir_move(o, view.place.address, view.bytes, written);
  }
  free(view.room);
}

void __adlir_device_copy_pointers(char *target, const char *source, size_t bytes,
                                  const char *pattern) {
  Offload *o = __adlir_enter();
  __adlir_wait(o);
  View to = open_view(o, target, bytes), from = open_view(o, source, bytes);
  __adlir_copy_pointers(to.bytes, from.bytes, bytes, pattern);
  close_view(o, to, bytes);
  close_view(o, from, 0);
  __adlir_leave();
}

/* Arrays of floats stay where they are. False for anything else. */
static bool move_array(Offload *o, Place to, Place from, size_t bytes, const char *pattern) {
  size_t size = strcmp(pattern, "|f") == 0   ? sizeof(float)
                : strcmp(pattern, "|d") == 0 ? sizeof(double)
                                             : 0;
  if (from.address ? !size || !is_on_device(from) ||
                         ((uintptr_t)from.address | (uintptr_t)to.address | bytes) % size
                   : !size && strcmp(pattern, "|b") != 0)
    return false;
  __adlir_before_write(o, to);
  __adlir_before_write(o, from);
  if (from.address && bytes) {
    Block terms =
        is_on_device(to) ? (Block){0} : __adlir_copy_to_scratch(o, (Block){to.address, bytes});
    __adlir_run_builtin(o, size == sizeof(float) ? "add_floats" : "add_doubles", from.address,
                        terms.begin ? terms.begin : to.address, bytes / size, NULL);
    __adlir_give_scratch(o, terms);
  }
  __adlir_set_bytes(o, to.address, 0, bytes);
  return true;
}

int __adlir_try_device_copy_adjoints(char *target, char *source, size_t bytes,
                                     const char *pattern) {
  Offload *o = __adlir_enter();
  int whole = target == source ||
              move_array(o, __adlir_locate(o, target), __adlir_locate(o, source), bytes, pattern);
  __adlir_wait(o);
  if (!whole) {
    View to = open_view(o, target, bytes), from = open_view(o, source, bytes);
    whole = __adlir_try_copy_adjoints(to.bytes, from.bytes, bytes, pattern);
    close_view(o, to, bytes);
    close_view(o, from, bytes);
  }
  __adlir_leave();
  return whole;
}

void __adlir_device_copy_adjoints(char *target, char *source, size_t bytes, const char *pattern) {
  __adlir_try_device_copy_adjoints(target, source, bytes, pattern);
}

/* The shadow of an allocation that was there before a request. It is of the same kind. */
typedef struct Reflection Reflection;
struct Reflection {
  Reflection *next;
  Block original;
  Place shadow;
  size_t level, lane;
  const void *thread;
};

static Reflection *reflections;
static _Thread_local char this_thread;

static bool overlap(Block a, Block b) {
  return (uintptr_t)a.begin < (uintptr_t)b.begin + b.size &&
         (uintptr_t)b.begin < (uintptr_t)a.begin + a.size;
}

/* The program may have freed an allocation unseen, which shows when its addresses serve another. */
static void drop_reflections(Offload *o, Block block, bool keeps_equal) {
  for (Reflection **link = &reflections, *one; (one = *link);) {
    bool equal = one->original.begin == block.begin && one->original.size == block.size;
    if (equal ? keeps_equal : !overlap(one->original, block)) {
      link = &one->next;
      continue;
    }
    *link = one->next;
    if (!__adlir_free_after_versions(one->shadow))
      __adlir_delete_memory(o, one->shadow);
    free(one);
  }
}

bool __adlir_leave_mirror(Offload *o, Place place) {
  for (const Reflection *one = reflections; one; one = one->next)
    if (one->shadow.whole.begin == place.whole.begin)
      return true;
  drop_reflections(o, place.whole, false);
  return false;
}

static Reflection *reflection_of(Offload *o, Place place, size_t level, size_t lane) {
  drop_reflections(o, place.whole, true);
  for (Reflection *one = reflections; one; one = one->next)
    if (one->original.begin == place.whole.begin && one->level == level && one->lane == lane &&
        one->shadow.kind == place.kind && one->thread == &this_thread)
      return one;
  char *memory = __adlir_new_memory(o, place.whole.size, place.kind);
  if (!memory)
    __adlir_fail(
        "error: out of memory for the shadow of a buffer that was there before the request");
  Reflection *one = allocate(1, sizeof *one);
  *one = (Reflection){reflections, place.whole, {memory, {memory, place.whole.size}, place.kind},
                      level,       lane,        &this_thread};
  return reflections = one;
}

void *__adlir_mirror_in_buffers(void *pointer, size_t level, size_t lane) {
  Offload *o = __adlir_enter();
  Place place = __adlir_locate(o, pointer);
  Reflection *one =
      place.whole.begin && place.address == pointer ? reflection_of(o, place, level, lane) : NULL;
  __adlir_leave();
  return one ? one->shadow.address + (place.address - place.whole.begin)
             : __adlir_mirror_in(pointer, level, lane);
}

/* An outer request's shadows of a shadow end with it. */
static void clear_reflection(Offload *o, Reflection *one) {
  __adlir_before_write(o, one->shadow);
  __adlir_set_bytes(o, one->shadow.address, 0, one->shadow.whole.size);
  for (Reflection *outer = reflections; outer; outer = outer->next)
    if (outer->original.begin == one->shadow.address)
      clear_reflection(o, outer);
}

void __adlir_clear_buffer_mirror(size_t level) {
  Offload *o = __adlir_enter();
  for (Reflection *one = reflections; one; one = one->next)
    if (one->level == level && one->thread == &this_thread)
      clear_reflection(o, one);
  __adlir_leave();
}
