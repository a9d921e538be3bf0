/* A launch names what it runs in full: the kernel's entry, and for each order of a derivative the
 * mode, the width if it is above 1, and a letter for each argument: constant, duplicated or out. So
 * "step.entry:gradient:cdo" and "step.entry:gradient:cd:tangent4:cdd". */
#pragma once

#include "support/arena.h"

/* Ends the name of a block's variable where kernels run on the CPU, which has no address space. */
#define SHARED_SUFFIX ".in_block"
/* Ends the name of a CUDA kernel's entry, whose first argument is the size of its dynamic shared
 * memory. */
#define CUDA_SUFFIX ".cuda"

enum { SPACE_GLOBAL = 1, SPACE_SHARED = 3, SPACE_CONSTANT = 4, SPACE_LOCAL = 5 };
/* What a block may have without asking at its launch. */
enum { STATIC_SHARED_BYTES = 48 << 10 };

typedef struct {
  bool reverse;
  int width;
  const char *activities;
} KernelOrder;

typedef struct {
  const char *entry;
  VEC(KernelOrder) orders; /* The first derivative comes first. */
} KernelName;

KernelName parse_kernel_name(Arena *arena, const char *full_name);
const char *full_kernel_name(Arena *arena, KernelName name);
/* Valid in PTX, and different for different full names. */
const char *short_kernel_name(Arena *arena, const char *full_name);
/* For messages. */
const char *kernel_title(Arena *arena, const char *full_name);
/* The global that describes the kernels of the entry's language. */
const char *image_name(const char *entry);

/* Each shadow or tangent follows its argument, and the sums of the scalars' adjoints come last. */
typedef struct {
  int origin;  /* The entry's parameter that it is or belongs to; -1 for the sums. */
  int partner; /* The parameter that it is the shadow or the tangent of, or -1. */
  bool is_adjoint;
  int sums; /* Their number. */
} KernelParameter;
typedef VEC(KernelParameter) KernelParameters;

/* `count` is the entry's, and needed only without a derivative. */
KernelParameters kernel_parameters(Arena *arena, KernelName name, int count);
