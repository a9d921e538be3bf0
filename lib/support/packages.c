#include "support/packages.h"

#include "support/system.h"

#include <stdlib.h>
#include <string.h>

static const struct {
  const char *program, *advice;
} providers[] = {
    {"clang", "install the package clang-22"},
    {"clang++", "install the package clang-22"},
    {"flang", "install the package flang-22"},
    {"ld.lld", "install the package lld-22"},
    {"llvm-objcopy", "install the package llvm-22"},
    {"llvm-dwarfdump", "install the package llvm-22"},
    {"ptxas", CUDA_ADVICE},
    {"fatbinary", "install the package nvidia-cuda-toolkit, or write only the device's code with "
                  "--offload-device-only"},
};

const char *llvm_program(Arena *arena, const char *name) {
  const char *root = getenv("ADLIR_LLVM_ROOT");
  return root && *root ? format(arena, "%s/bin/%s", root, name)
                       : format(arena, ADLIR_LLVM_BIN "/%s", name);
}

/* The folders on the PATH that have it. */
static Strings folders_with(Arena *arena, const char *program) {
  Strings folders = {0};
  for (const char *path = getenv("PATH"); path && *path;) {
    size_t length = strcspn(path, ":");
    const char *folder = length ? arena_string(arena, path, length) : ".";
    if (file_exists(format(arena, "%s/%s", folder, program)))
      PUSH(arena, folders, folder);
    path += length + (path[length] != 0);
  }
  return folders;
}

const char *find_cuda_file(Arena *arena, const char *relative) {
  Strings roots = {0}, on_path = folders_with(arena, "ptxas");
  PUSH(arena, roots, getenv("CUDA_PATH"));
  PUSH(arena, roots, getenv("CUDA_HOME"));
  PUSH(arena, roots, installed_path(arena, "cuda"));
  PUSH(arena, roots, installed_path(arena, "../../nvidia/cuda_nvcc")); /* From Adlir's wheel. */
  EACH (folder, on_path)
    PUSH(arena, roots, format(arena, "%s/..", folder));
  PUSH(arena, roots, "/usr/local/cuda");
  PUSH(arena, roots, "/usr/lib/cuda");
  EACH (root, roots) {
    const char *path = root ? format(arena, "%s/%s", root, relative) : NULL;
    if (path && file_exists(path))
      return path;
  }
  return NULL;
}

bool require_program(Arena *arena, const char *program) {
  for (int i = 0; i < COUNT_OF(providers); i++)
    if (same_text(providers[i].program, basename(program)) &&
        !(strchr(program, '/') ? file_exists(program) : folders_with(arena, program).count))
      return complain("'%s' is missing: %s", program, providers[i].advice);
  return true;
}
