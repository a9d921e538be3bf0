/* A launch names what it runs in full: the kernel's entry, and for a derivative the mode and a
 * letter for each argument: constant, duplicated or out. So "step.entry:gradient:cdo". */
#pragma once

#include "support/arena.h"

/* Ends the name of a block's variable where kernels run on the CPU, which has no address space. */
#define SHARED_SUFFIX ".in_block"

enum { SPACE_GLOBAL = 1, SPACE_SHARED = 3, SPACE_CONSTANT = 4, SPACE_LOCAL = 5 };

typedef struct {
  const char *entry, *mode, *activities; /* The last two are null for the kernel itself. */
} KernelName;

KernelName parse_kernel_name(Arena *arena, const char *full_name);
const char *full_kernel_name(Arena *arena, KernelName name);
/* Valid in PTX, and different for different full names. */
const char *short_kernel_name(Arena *arena, const char *full_name);
/* For messages. */
const char *kernel_title(Arena *arena, const char *full_name);
