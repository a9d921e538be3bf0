/* What a bundle needs and LLVM's C API lacks: mostly the parts of debug types. */
#pragma once

#include "bridge/bridge.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  const char *tag, *encoding; /* DWARF's names for them. */
  LLVMMetadataRef base;
  unsigned parts;
} BridgeType;
BridgeType bridge_debug_type(LLVMMetadataRef type);
/* A struct's member, or a function's result and then its parameters. Null for void, and for what is
 * not a type. */
LLVMMetadataRef bridge_debug_part(LLVMMetadataRef type, unsigned at);
/* An array's extent along an axis; -1 if it is not a constant. */
int64_t bridge_debug_extent(LLVMMetadataRef array, unsigned axis);

/* Of a subprogram or a type, with its namespaces and classes. Free the result. */
char *bridge_qualified_name(LLVMMetadataRef scope);
LLVMMetadataRef bridge_subprogram_type(LLVMMetadataRef subprogram);
/* Whether it is written in the file that was compiled, and neither in a header nor by the compiler.
 */
bool bridge_is_in_main_file(LLVMMetadataRef subprogram);

/* Drops what the module assumes about being linked into an executable. */
void bridge_prepare_for_library(LLVMModuleRef module);

#ifdef __cplusplus
}
#endif
