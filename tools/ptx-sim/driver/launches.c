/* Checks a launch against the device's limits, runs it, and keeps its outcome for later. */
#include "state.h"

#include <stdio.h>
#include <stdlib.h>

static const CUresult result_of_fault[] = {[FAULT_NONE] = CUDA_SUCCESS,
                                           [FAULT_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
                                           [FAULT_ALIGNMENT] = CUDA_ERROR_MISALIGNED_ADDRESS,
                                           [FAULT_SPACE] = CUDA_ERROR_INVALID_ADDRESS_SPACE,
                                           [FAULT_INSTRUCTION] = CUDA_ERROR_ILLEGAL_INSTRUCTION,
                                           [FAULT_STACK] = CUDA_ERROR_HARDWARE_STACK_ERROR,
                                           [FAULT_ASSERTION] = CUDA_ERROR_ASSERT,
                                           [FAULT_OTHER] = CUDA_ERROR_LAUNCH_FAILED};

static bool shape_fits(const unsigned shape[3], int first_attribute) {
  for (int axis = 0; axis < 3; axis++)
    if (!shape[axis] || shape[axis] > (unsigned)device_attribute(first_attribute + axis))
      return false;
  return true;
}

static bool is_within_limits(const Launch *launch) {
  const Function *kernel = launch->kernel;
  for (int axis = 0; axis < 3; axis++)
    if (kernel->required_shape[axis] && kernel->required_shape[axis] != launch->block[axis])
      return false;
  return shape_fits(launch->grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X) &&
         shape_fits(launch->block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X) &&
         launch->block[0] * launch->block[1] * launch->block[2] <= (unsigned)thread_limit(kernel) &&
         launch->dynamic_shared_bytes <= kernel->dynamic_shared_limit;
}

static bool has_arguments(const Launch *launch) {
  for (int i = 0; i < launch->kernel->parameter_count; i++)
    if (!launch->arguments || !launch->arguments[i])
      return false;
  return true;
}

static void report_statistics(const Launch *launch) {
  static const Space spaces[] = {GLOBAL, SHARED, LOCAL};
  const Statistics *counts = &launch->statistics;
  fprintf(stderr, "kernel '%s': %lu instructions\n", launch->kernel->name, counts->instructions);
  for (int i = 0; i < COUNT_OF(spaces); i++)
    fprintf(stderr, "  %s: %lu atomics, %lu bytes loaded, %lu bytes stored\n",
            space_name(spaces[i]), counts->atomics[spaces[i]], counts->loaded[spaces[i]],
            counts->stored[spaces[i]]);
}

static void run(Context *context, Launch *launch) {
  launch->arena = &context->arena;
  launch->output = context->output;
  run_launch(launch);
  context->output = launch->output;
  context->message = launch->message;
  context->pending = result_of_fault[launch->fault];
  if (getenv("ADLIR_PTX_STATISTICS"))
    report_statistics(launch);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra) {
  ENTER_CONTEXT();
  Launch launch = {module_of(context, function),
                   (const Function *)function,
                   {grid_x, grid_y, grid_z},
                   {block_x, block_y, block_z},
                   shared_bytes,
                   arguments};
  if (!launch.module || stream)
    return CUDA_ERROR_INVALID_HANDLE;
  if (extra)
    return CUDA_ERROR_NOT_SUPPORTED;
  if (!is_within_limits(&launch) || !has_arguments(&launch))
    return CUDA_ERROR_INVALID_VALUE;
  if (!has_registers(launch.module, (Function *)function, block_x * block_y * block_z))
    return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  if (!has_local_memory(context, launch.kernel->frame_bytes))
    return CUDA_ERROR_OUT_OF_MEMORY;
  if (!context->pending)
    run(context, &launch);
  return CUDA_SUCCESS;
}
