/* The special registers. */
#include "machine.h"

static uint64_t thread_id(const Thread *thread, int axis) {
  return coordinate(thread->index, thread->block->launch->block, axis);
}

static uint64_t block_id(const Thread *thread, int axis) {
  return coordinate(thread->block->index, thread->block->launch->grid, axis);
}

static uint64_t block_size(const Thread *thread, int axis) {
  return thread->block->launch->block[axis];
}

static uint64_t grid_size(const Thread *thread, int axis) {
  return thread->block->launch->grid[axis];
}

static uint64_t dynamic_shared_size(const Thread *thread, int unused) {
  (void)unused;
  return thread->block->launch->dynamic_shared_bytes;
}

static uint64_t remainder_by(const Thread *thread, int size) { return thread->index % size; }
static uint64_t quotient_by(const Thread *thread, int size) { return thread->index / size; }

static uint64_t constant(const Thread *thread, int value) {
  (void)thread;
  return (uint64_t)value;
}

enum { BELOW = 1, OWN = 2, ABOVE = 4 };
static uint64_t lane_mask(const Thread *thread, int parts) {
  uint32_t own = 1U << thread->index % WARP_SIZE, below = own - 1;
  return (parts & BELOW ? below : 0) | (parts & OWN ? own : 0) |
         (parts & ABOVE ? ~(own | below) : 0);
}

static const struct {
  const char *name;
  uint64_t (*read)(const Thread *thread, int argument);
  int argument;
} registers[] = {
    {"%tid.x", thread_id, 0},
    {"%tid.y", thread_id, 1},
    {"%tid.z", thread_id, 2},
    {"%ntid.x", block_size, 0},
    {"%ntid.y", block_size, 1},
    {"%ntid.z", block_size, 2},
    {"%ctaid.x", block_id, 0},
    {"%ctaid.y", block_id, 1},
    {"%ctaid.z", block_id, 2},
    {"%nctaid.x", grid_size, 0},
    {"%nctaid.y", grid_size, 1},
    {"%nctaid.z", grid_size, 2},
    {"%dynamic_smem_size", dynamic_shared_size},
    /* Cooperative groups read it. There is no such memory here, so an access faults. */
    {"%reserved_smem_offset_1", constant, 1 << 20},
    {"%laneid", remainder_by, WARP_SIZE},
    {"%warpid", quotient_by, WARP_SIZE},
    {"WARP_SZ", constant, WARP_SIZE},
    {"%lanemask_eq", lane_mask, OWN},
    {"%lanemask_lt", lane_mask, BELOW},
    {"%lanemask_le", lane_mask, BELOW | OWN},
    {"%lanemask_gt", lane_mask, ABOVE},
    {"%lanemask_ge", lane_mask, ABOVE | OWN}};

int find_special_register(const char *name) {
  for (int i = 0; i < COUNT_OF(registers); i++)
    if (same_text(name, registers[i].name))
      return i;
  return -1;
}

uint64_t special_register(const Thread *thread, int index) {
  return registers[index].read(thread, registers[index].argument);
}
