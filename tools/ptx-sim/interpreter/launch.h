/* Runs a kernel to its end, or to its first fault. */
#ifndef PTX_LAUNCH_H
#define PTX_LAUNCH_H

#include "module.h"

typedef enum {
  FAULT_NONE,
  FAULT_ADDRESS,
  FAULT_ALIGNMENT,
  FAULT_SPACE,
  FAULT_INSTRUCTION,
  FAULT_STACK,
  FAULT_ASSERTION,
  FAULT_OTHER
} Fault;

/* An atomic counts as neither a load nor a store. */
typedef struct {
  uint64_t instructions;
  uint64_t atomics[SPACE_COUNT], loaded[SPACE_COUNT], stored[SPACE_COUNT];
} Statistics;

typedef struct {
  const Module *module;
  const Function *kernel;
  unsigned grid[3], block[3], dynamic_shared_bytes;
  void *const *arguments;
  Arena *arena; /* Holds the output and the message. */
  Bytes output;
  Fault fault;
  const char *message;
  Statistics statistics;
  unsigned fences;
  VEC(unsigned) last_fences; /* The number of each thread's. */
} Launch;

void run_launch(Launch *launch);

#endif
