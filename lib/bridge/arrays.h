/* What MLIR's C API lacks for tensors, memrefs and linalg. */
#pragma once

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  MlirAttribute
      maps; /* An array with an affine map for each operand; null if it is no linalg op. */
  int input_count, loop_count;
} BridgeLinalg;
BridgeLinalg bridge_linalg(MlirOperation op);

/* Rewrites a softmax, pack, unpack, pad, concat, generate, scan or all_reduce in simpler ops of its
 * level. */
void bridge_decompose(MlirOperation root);

/* What MLIR's conversions to the llvm dialect make of a type; null if they do not know it. */
MlirType bridge_lowered_type(MlirType type);
/* Each memref in it is in the default memory space. */
MlirType bridge_without_space(MlirType type);

#ifdef __cplusplus
}
#endif
