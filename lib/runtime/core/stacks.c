/* A derivative's frames are larger than the function's. So a recursion that nears the end of its
 * stack goes on in another, which the thread keeps. */
#include "thread.h"

enum { EXTRA_BYTES = 8 << 20, MARGIN = 256 << 10 };

typedef struct Extra Extra;
struct Extra {
  Extra *next;
  char *bottom;
};

static _Thread_local AdStack own;
static _Thread_local Extra *extras;

static AdStack own_stack(void) {
  pthread_attr_t attributes;
  size_t size;
  if (!own.top && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, (void **)&own.bottom, &size);
    pthread_attr_destroy(&attributes);
    own.top = own.bottom + size;
  }
  return own;
}

AdStack __adlir_stack_around(const char *address) {
  size_t depth = 1;
  for (const Extra *extra = extras; extra; extra = extra->next, depth++)
    if ((uintptr_t)address - (uintptr_t)extra->bottom < EXTRA_BYTES)
      return (AdStack){extra->bottom, extra->bottom + EXTRA_BYTES, depth};
  AdStack stack = own_stack();
  return address >= stack.bottom && address < stack.top ? stack : (AdStack){0};
}

static void note_room(AdRoom *room, AdStack stack) {
  size_t size = (size_t)(stack.top - stack.bottom), margin = size / 4 < MARGIN ? size / 4 : MARGIN;
  *room = (AdRoom){(uintptr_t)stack.bottom + margin, size - margin};
}

/* The end of a coroutine's stack is not known, so a recursion there stays in it. */
char *__adlir_find_stack(AdRoom *room, const char *frame) {
  AdStack stack = __adlir_stack_around(frame);
  note_room(room, stack);
  if (!stack.top || (uintptr_t)frame - room->floor < room->size)
    return NULL;
  Extra **link = &extras;
  for (size_t i = 0; i < stack.depth; i++)
    link = &(*link)->next;
  if (!*link) {
    char *bottom = __adlir_map(EXTRA_BYTES, AD_PAGE);
    if (!bottom)
      __adlir_fail("error: out of memory for the stack of a derivative's recursion");
    *link = (Extra *)(void *)(bottom + EXTRA_BYTES) - 1;
    (*link)->bottom = bottom;
    __adlir_clean_up_with_thread();
  }
  note_room(room, (AdStack){(*link)->bottom, (char *)*link});
  return (char *)*link;
}

void __adlir_free_stacks(void) {
  for (Extra *extra; (extra = extras) && !__adlir_stack_around(__builtin_frame_address(0)).depth;) {
    extras = extra->next;
    __adlir_unmap(extra->bottom, EXTRA_BYTES);
  }
}
