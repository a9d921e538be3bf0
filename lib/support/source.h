/* IR from outside, and what it has to pass before LLVM's or MLIR's reader sees it. */
#pragma once

#include "support/arena.h"

typedef struct {
  const char *name, *data;
  size_t size;
} Source;

bool is_bitcode(Source source);
bool is_mlir_bytecode(Source source);
/* Drops a byte-order mark. Complains if the source is empty, is not IR, or nests too deeply. */
bool screen_source(Source *source);
/* Reads a file and screens it. */
bool read_source(Arena *arena, const char *path, Source *source);

/* The readers can crash, hang or fill the memory on damaged input, so `read` first runs in a child
 * process with limits. If it returns false, what it printed about the source is passed on; if it
 * does not return, the source is called damaged. */
bool probe_source(Source source, bool (*read)(Source, void *), void *data);
