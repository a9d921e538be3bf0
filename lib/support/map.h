/* A map keyed by address. It iterates in insertion order, so output is the same on every run. */
#pragma once

#include "support/arena.h"

typedef struct {
  const void *key;
  void *value;
} MapEntry;

typedef struct {
  VEC(MapEntry) entries;
  int *buckets; /* One more than an index into `entries`; 0 is empty. */
  size_t bucket_count;
} Map;

/* Null when the key is absent. */
void *map_get(const Map *map, const void *key);
void map_put(Arena *arena, Map *map, const void *key, const void *value);
/* Adds the key to a map used as a set; false if it was there. */
bool map_add(Arena *arena, Map *map, const void *key);
/* The key's value, which starts as `bytes` zeroed bytes. */
void *map_record(Arena *arena, Map *map, const void *key, size_t bytes)
    __attribute__((returns_nonnull));
#define RECORD(arena, map, key, type) ((type *)map_record(arena, map, key, sizeof(type)))
