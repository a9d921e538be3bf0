#include "ir/kernel_names.h"

#include "ir/llvm.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

KernelName parse_kernel_name(Arena *arena, const char *full_name) {
  char *entry = format(arena, "%s", full_name), *mode = strchr(entry, ':');
  if (!mode)
    return (KernelName){entry};
  char *activities = strchr(mode + 1, ':');
  *mode = *activities = 0;
  return (KernelName){entry, mode + 1, activities + 1};
}

const char *full_kernel_name(Arena *arena, KernelName name) {
  return name.mode ? format(arena, "%s:%s:%s", name.entry, name.mode, name.activities) : name.entry;
}

const char *short_kernel_name(Arena *arena, const char *full_name) {
  enum { LONGEST_STEM = 24 };
  KernelName name = parse_kernel_name(arena, full_name);
  const char *source = source_name(arena, name.entry);
  size_t length = strcspn(source, "(");
  char *stem = arena_string(arena, source, length < LONGEST_STEM ? length : LONGEST_STEM);
  for (char *at = stem; *at; at++)
    *at = (char)(isalnum((unsigned char)*at) ? *at : '_');
  return format(arena, "k_%s%s%s_%016" PRIx64, stem, name.mode ? "_" : "",
                name.mode ? name.mode : "", hash_text(full_name));
}

const char *kernel_title(Arena *arena, const char *full_name) {
  KernelName name = parse_kernel_name(arena, full_name);
  return format(arena, "'%s'%s", source_name(arena, name.entry),
                name.mode ? format(arena, " (its %s)", name.mode) : "");
}
