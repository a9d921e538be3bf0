/* An entry holds a digest of its rest, the messages, a zero byte, and the object. */
#include "driver/cache.h"

#include "support/packages.h"
#include "support/system.h"

#include <llvm-c/BitWriter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { CACHE_BYTES = 1 << 30 };

static const char *digest(Arena *arena, const char *data, size_t size) {
  char *digits = arena_alloc(arena, BRIDGE_DIGEST_LENGTH + 1);
  bridge_digest(data, size, digits);
  return digits;
}

static const char *cache_folder(Arena *arena) {
  const char *chosen = getenv("ADLIR_CACHE_DIR");
  if (chosen)
    return chosen;
  char *own = bridge_user_cache_folder();
  const char *folder = *own ? format(arena, "%s/adlir", own) : "";
  free(own);
  return folder;
}

/* The files of an installation change only by being replaced. */
static const char *stamp(Arena *arena, const char *path) {
  struct stat status = {0};
  stat(path, &status);
  return format(arena, "%s %jd %jd.%ld", path, (intmax_t)status.st_size,
                (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/* What -march=native stands for. */
static const char *processor(Arena *arena) {
  char *name = LLVMGetHostCPUName(), *features = LLVMGetHostCPUFeatures();
  const char *both = format(arena, "%s %s", name, features);
  LLVMDisposeMessage(name);
  LLVMDisposeMessage(features);
  return both;
}

const char *cache_entry(const Driver *d, LLVMModuleRef program, Strings settings) {
  Arena *arena = d->arena;
  const char *folder = cache_folder(arena);
  if (!*folder)
    return NULL;
  LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(program);
  const char *libdevice = find_cuda_file(arena, LIBDEVICE);
  Strings parts = {0};
  APPEND(arena, parts,
         LIST(Strings, const char *,
              digest(arena, LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode)),
              processor(arena), stamp(arena, d->clang),
              stamp(arena, installed_path(arena, "lib/libadlir.so")),
              stamp(arena, installed_path(arena, "lib/adlir/models.bc")),
              libdevice ? stamp(arena, libdevice) : ""));
  LLVMDisposeMemoryBuffer(bitcode);
  APPEND(arena, parts, settings);
  Bytes key = {0};
  EACH (part, parts)
    append_bytes(arena, &key, part, strlen(part) + 1);
  return format(arena, "%s/llvmcache-%s", folder, digest(arena, key.items, (size_t)key.count));
}

typedef struct {
  Arena *arena;
  FILE *stream;
  Bytes copy;
} Tee;

static ssize_t write_twice(void *cookie, const char *text, size_t size) {
  Tee *tee = cookie;
  append_bytes(tee->arena, &tee->copy, text, size);
  return (ssize_t)fwrite(text, 1, size, tee->stream);
}

static bool make_and_store(const Driver *d, const char *entry, const char *object, Maker *make,
                           void *data) {
  Tee tee = {d->arena, stderr};
  append_bytes(d->arena, &tee.copy, (char[BRIDGE_DIGEST_LENGTH]){0}, BRIDGE_DIGEST_LENGTH);
  FILE *both = fopencookie(&tee, "w", (cookie_io_functions_t){.write = write_twice});
  if (!both)
    return make(data, object);
  setvbuf(both, NULL, _IONBF, 0);
  stderr = both;
  bool made = make(data, object);
  stderr = tee.stream;
  fclose(both);
  size_t size;
  const char *code = made ? read_input(d->arena, object, &size) : NULL;
  if (!code)
    return false;
  PUSH(d->arena, tee.copy, 0);
  append_bytes(d->arena, &tee.copy, code, size);
  size = (size_t)tee.copy.count;
  bridge_digest(tee.copy.items + BRIDGE_DIGEST_LENGTH, size - BRIDGE_DIGEST_LENGTH, tee.copy.items);
  bridge_store_in_cache(entry, tee.copy.items, size, CACHE_BYTES);
  return true;
}

bool make_through_cache(const Driver *d, const char *entry, const char *object, Maker *make,
                        void *data) {
  if (!entry)
    return make(data, object);
  size_t size;
  const char *kept = read_file(d->arena, entry, &size);
  if (!kept || size <= BRIDGE_DIGEST_LENGTH ||
      !starts_with(kept,
                   digest(d->arena, kept + BRIDGE_DIGEST_LENGTH, size - BRIDGE_DIGEST_LENGTH)))
    return make_and_store(d, entry, object, make, data);
  const char *messages = kept + BRIDGE_DIGEST_LENGTH, *code = messages + strlen(messages) + 1;
  fputs(messages, stderr);
  return write_file(object, code, size - (size_t)(code - kept));
}
