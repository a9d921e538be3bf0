/* An arena, and the growable array and string formatting that live in one. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ArenaBlock ArenaBlock;
typedef struct {
  ArenaBlock *blocks;
  char *top;
  size_t left;
} Arena;

/* Zeroed memory that lives until arena_free. */
void *arena_alloc(Arena *arena, size_t bytes) __attribute__((returns_nonnull));
void arena_free(Arena *arena);
void *arena_copy(Arena *arena, const void *data, size_t bytes);
char *arena_string(Arena *arena, const char *data, size_t length);
char *format(Arena *arena, const char *pattern, ...) __attribute__((format(printf, 2, 3)));
char *format_list(Arena *arena, const char *pattern, va_list arguments)
    __attribute__((format(printf, 2, 0)));

#define NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (size_t)(count)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* A zeroed VEC is empty. One with capacity 0 borrows its items, and copies them to grow. */
#define VEC(type)                                                                                  \
  struct {                                                                                         \
    __typeof__(type) *items;                                                                       \
    int count, capacity;                                                                           \
  }
void *vec_grow(Arena *arena, void *items, int count, int *capacity, size_t item_size)
    __attribute__((returns_nonnull));

/* `vec` is evaluated more than once, and the item must not push to it. */
#define PUSH(arena, vec, ...)                                                                      \
  ((vec).items = (__typeof__((vec).items))vec_grow(arena, (void *)(vec).items, (vec).count,        \
                                                   &(vec).capacity, sizeof *(vec).items),          \
   (vec).items[(vec).count] = (__VA_ARGS__), (void)(vec).count++)
#define POP(vec) ((vec).items[--(vec).count])
#define LAST(vec) ((vec).items[(vec).count - 1])

/* Binds `item` to each element in turn, those pushed meanwhile included. `item##_at` counts. */
#define EACH(item, vec)                                                                            \
  for (int item##_at = 0, item##_on = 1; item##_on && item##_at < (vec).count; item##_at++)        \
    for (__typeof__(*(vec).items) item = (item##_on = 0, (vec).items[item##_at]); !item##_on;      \
         item##_on = 1)
/* The same for the list that an expression gives, which is evaluated once. */
#define EACH_OF(item, list)                                                                        \
  for (__typeof__(list) item##_all = (list), *item##_go = &item##_all; item##_go;                  \
       item##_go = NULL)                                                                           \
    EACH (item, item##_all)
#define EACH_REVERSED(item, vec)                                                                   \
  for (int item##_at = (vec).count - 1, item##_on = 1; item##_on && item##_at >= 0; item##_at--)   \
    for (__typeof__(*(vec).items) item = (item##_on = 0, (vec).items[item##_at]); !item##_on;      \
         item##_on = 1)
#define APPEND(arena, vec, more)                                                                   \
  do {                                                                                             \
    __typeof__(more) appended = (more);                                                            \
    EACH (appendee, appended)                                                                      \
      PUSH(arena, vec, appendee);                                                                  \
  } while (0)

typedef VEC(int) Ints;
typedef VEC(char) Bytes;
typedef VEC(const char *) Strings;

void append_bytes(Arena *arena, Bytes *bytes, const void *data, size_t length);
bool contains(Strings list, const char *text);
/* The patterns are the shell's. */
bool matches_any(const char *text, Strings patterns);
/* FNV-1a. */
uint64_t hash_text(const char *text);
bool same_text(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);
