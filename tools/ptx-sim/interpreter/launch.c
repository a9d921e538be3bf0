/* Runs the blocks one after another. The threads of a block take short turns, so that none can
 * count on its warp moving in step. */
#include "machine.h"

#include <fenv.h>
#include <string.h>

enum { TURN = 199 };

static void add_shared(Block *block, const char *name, uint64_t address, uint64_t size) {
  if (!place_region(&block->shared, (Region){name, SHARED, .address = address, .size = size}))
    fault(block->threads, FAULT_OTHER, "the host is out of memory");
}

static void start_thread(Thread *thread) {
  const Launch *launch = thread->block->launch;
  enter_function(thread, launch->kernel);
  for (int i = 0; i < launch->kernel->parameter_count; i++) {
    Region *parameter = frame_variable(thread, &LAST(thread->frames), i);
    memcpy(parameter->data, launch->arguments[i], launch->kernel->variables.items[i]->size);
    parameter->read_only = true;
  }
}

static void start_block(Block *block) {
  const Launch *launch = block->launch;
  for (unsigned i = 0; i < block->thread_count; i++)
    block->threads[i] = (Thread){block, i, .locals = empty_regions(&block->arena, LOCAL)};
  add_shared(block, "dynamic shared memory", launch->module->dynamic_shared_address,
             launch->dynamic_shared_bytes);
  EACH (variable, launch->kernel->shared)
    add_shared(block, variable->name, variable->address, variable->size);
  for (unsigned i = 0; i < block->thread_count; i++)
    start_thread(&block->threads[i]);
}

static bool give_turns(Block *block) {
  bool any = false;
  for (Thread *thread = block->threads; thread < block->threads + block->thread_count; thread++)
    for (int i = 0; i < TURN && thread->state == RUNNING; i++) {
      step(thread);
      any = true;
    }
  return any;
}

static void run_threads(Block *block) {
  if (setjmp(block->escape))
    return;
  start_block(block);
  for (bool moved = true; moved;) {
    moved = give_turns(block);
    moved |= release_warps(block);
    moved |= release_barrier(block);
  }
  for (Thread *thread = block->threads; thread < block->threads + block->thread_count; thread++)
    if (thread->state != EXITED)
      fault(thread, FAULT_OTHER, "deadlock: '%s' waits for threads that wait elsewhere",
            thread->instruction->spelling);
}

static void run_block(Launch *launch, uint64_t index) {
  Block block = {launch, .index = index};
  block.thread_count = launch->block[0] * launch->block[1] * launch->block[2];
  block.threads = NEW_ARRAY(&block.arena, Thread, block.thread_count);
  block.shared = empty_regions(&block.arena, SHARED);
  run_threads(&block);
  for (unsigned i = 0; i < block.thread_count; i++)
    while (block.threads[i].frames.count)
      leave_function(&block.threads[i]);
  keep_first_regions(&block.shared, 0);
  arena_free(&block.arena);
}

/* The caller's rounding and flushing modes are not the device's. */
void run_launch(Launch *launch) {
  fenv_t caller;
  fegetenv(&caller);
  fesetenv(FE_DFL_ENV);
  uint64_t blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
  for (uint64_t index = 0; index < blocks && !launch->fault; index++)
    run_block(launch, index);
  forget_accesses(&launch->module->memory->global);
  fesetenv(&caller);
}
