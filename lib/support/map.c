#include "support/map.h"

static int *find_bucket(const Map *map, const void *key) {
  size_t at = (size_t)(((uintptr_t)key * UINT64_C(0x9E3779B97F4A7C15)) >> 32);
  for (;; at++) {
    int *bucket = &map->buckets[at & (map->bucket_count - 1)];
    if (!*bucket || map->entries.items[*bucket - 1].key == key)
      return bucket;
  }
}

static void grow(Arena *arena, Map *map) {
  map->bucket_count = map->bucket_count ? 4 * map->bucket_count : 8;
  map->buckets = NEW_ARRAY(arena, int, map->bucket_count);
  EACH (entry, map->entries)
    *find_bucket(map, entry.key) = entry_at + 1;
}

void *map_get(const Map *map, const void *key) {
  int index = map->bucket_count ? *find_bucket(map, key) : 0;
  return index ? map->entries.items[index - 1].value : NULL;
}

void map_put(Arena *arena, Map *map, const void *key, const void *value) {
  if (2 * (size_t)map->entries.count >= map->bucket_count)
    grow(arena, map);
  int *bucket = find_bucket(map, key);
  if (!*bucket) {
    PUSH(arena, map->entries, (MapEntry){key, NULL});
    *bucket = map->entries.count;
  }
  map->entries.items[*bucket - 1].value = (void *)value;
}

bool map_add(Arena *arena, Map *map, const void *key) {
  if (map_get(map, key))
    return false;
  map_put(arena, map, key, key);
  return true;
}

void *map_record(Arena *arena, Map *map, const void *key, size_t bytes) {
  void *record = map_get(map, key);
  if (!record) {
    record = arena_alloc(arena, bytes);
    map_put(arena, map, key, record);
  }
  return record;
}
