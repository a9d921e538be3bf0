/* What the C APIs lack for debug info. */
#pragma once

#include "bridge/bridge.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A clone whose debug info is the very nodes of the original's, not copies of them. */
LLVMModuleRef bridge_clone_sharing_debug_info(LLVMModuleRef module);

typedef struct {
  LLVMValueRef before;
  LLVMMetadataRef location, variable; /* A label has no variable. */
  LLVMValueRef
      value; /* Null if the record computes it, or an instruction there could not use it. */
  int64_t offset;
  bool is_address;
} BridgeRecord;
void bridge_each_debug_record(LLVMValueRef function, void (*visit)(void *, BridgeRecord),
                              void *data);

typedef struct {
  const char *name; /* Of a variable or a subprogram. It lives as long as the context. */
  LLVMMetadataRef scope, file, type;
  unsigned line, argument;
  bool artificial;
} BridgeNode;
/* Takes a variable, a subprogram or a lexical block. */
BridgeNode bridge_debug_node(LLVMMetadataRef node);
LLVMMetadataRef bridge_subprogram_of(LLVMMetadataRef scope);
bool bridge_is_cxx(LLVMMetadataRef subprogram);
/* The first that describes all of a global, or null. */
LLVMMetadataRef bridge_debug_global(LLVMValueRef global);
/* These two look through typedefs and qualifiers. */
uint64_t bridge_debug_bytes(LLVMMetadataRef type);
bool bridge_is_debug_array(LLVMMetadataRef type);

/* It has no index of names: gdb takes one that covers some of a program's units to cover all. */
void bridge_create_unit(LLVMDIBuilderRef builder, bool cxx, LLVMMetadataRef file,
                        const char *producer, bool optimized);
/* An array whose length is in a variable. A stride of 0 is the size of an element. */
LLVMMetadataRef bridge_counted_array(LLVMMetadataRef element, LLVMMetadataRef count,
                                     int64_t stride);
/* The type, with `replace` applied to the variables that hold an array's lengths. */
LLVMMetadataRef bridge_replace_lengths(LLVMMetadataRef type,
                                       LLVMMetadataRef (*replace)(void *, LLVMMetadataRef),
                                       void *data);
/* As LLVMDIBuilderCreateDebugLocation, but equal to no other. */
LLVMMetadataRef bridge_distinct_location(unsigned line, unsigned column, LLVMMetadataRef scope,
                                         LLVMMetadataRef inlined_at);
/* Has the module's line tables written as `.loc` directives alone. */
void bridge_use_debug_directives(LLVMModuleRef module);
bool bridge_uses_debug_directives(LLVMModuleRef module);

/* Takes them out of a branch's loop annotation, if it has one. */
void bridge_drop_loop_locations(MlirOperation op);
bool bridge_is_llvm_value_type(MlirType type);
/* Prints with each value named after its location, and tells `visit` the line of each op. */
void bridge_print_with_lines(MlirOperation root, MlirStringCallback print, void *printer,
                             void (*visit)(void *, MlirOperation, unsigned), void *data);

#ifdef __cplusplus
}
#endif
