/* What the C APIs of LLVM and MLIR lack. No decision is made behind this header. */
#pragma once

#include <llvm-c/Core.h>
#include <mlir-c/IR.h>
#include <mlir-c/Pass.h>

#ifdef __cplusplus
extern "C" {
#endif

MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Ad, ad);
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Offload, offload);

/* Adds the stock dialects that Adlir uses, with their conversions and translations. */
void bridge_add_stock_dialects(MlirDialectRegistry registry);
void bridge_register_stock_passes(void);
void bridge_register_pass(MlirPass (*create)(const void *), const void *data);
void bridge_register_pipeline(const char *name, const char *description, const char *passes);
/* Runs a list of passes on the module from inside `pass`, as a part of the same pipeline. */
bool bridge_run_nested(MlirExternalPass pass, MlirOperation module, const char *passes);
int bridge_opt_main(int argc, char **argv, MlirDialectRegistry registry);

/* Exports MLIR's plugin entry points, which call `add_dialects` and `add_passes`. */
typedef struct {
  void (*add_dialects)(MlirDialectRegistry);
  void (*add_passes)(void);
} BridgePlugin;
extern const BridgePlugin bridge_plugin;

/* Parses text or bytecode, followed by a zero byte, whose locations name the file `name`. */
MlirModule bridge_parse(MlirContext context, const char *data, size_t size, const char *name);
/* Consumes `module`. Gives a null module after reporting a diagnostic. */
MlirModule bridge_import(LLVMModuleRef module, MlirContext context);

typedef struct {
  MlirLocation location;
  const char *text;
} BridgeNote;
void bridge_emit_error(MlirLocation location, const char *text, const BridgeNote *notes,
                       size_t count);

void bridge_omit_ops_from_diagnostics(MlirContext context);

bool bridge_is_effect_free(MlirOperation op);
bool bridge_is_trivially_dead(MlirOperation op);
bool bridge_has_no_signed_wrap(MlirOperation op);
bool bridge_has_no_unsigned_wrap(MlirOperation op);
void bridge_set_inbounds(MlirOperation gep);
bool bridge_is_inbounds(MlirOperation gep);
/* The name of the type in a load's or store's TBAA tag; empty without a tag. */
MlirStringRef bridge_access_type(MlirOperation op);
/* Whether that tag is of a member of a struct. */
bool bridge_accesses_member(MlirOperation op);
/* A fresh alias scope; `sibling` is a scope of the same domain, or null for a new domain. */
MlirAttribute bridge_alias_scope(MlirContext context, MlirAttribute sibling);
/* LLVM's data layout for a target. MLIR's differs from it for `long double` and for odd vectors. */
typedef struct BridgeLayouts BridgeLayouts;
typedef struct {
  int64_t size, alignment, stored;
  const int64_t *offsets;
} BridgeLayout;
BridgeLayouts *bridge_open_layouts(const char *triple);
void bridge_close_layouts(BridgeLayouts *layouts);
/* `offsets` has room for a struct's members. */
BridgeLayout bridge_layout(BridgeLayouts *layouts, MlirType type, int64_t *offsets);

int64_t bridge_array_length(MlirType type);
bool bridge_is_array(MlirType type);
MlirType bridge_linear_type(MlirType element);
MlirType bridge_wide_type(MlirType linear, unsigned width);
MlirType bridge_slot_type(MlirType element);
/* The element of an !ad.linear type, else null. */
MlirType bridge_linear_element(MlirType type);
unsigned bridge_linear_width(MlirType type);

/* A C++, Rust or D symbol as its user knows it. Free the result. */
char *bridge_demangle(const char *name);
/* Whether LLVM knows a function of this name from the C or C++ library. */
bool bridge_is_library_function(const char *name);
/* Visits a command line's words, with its response files read; false if that fails. */
bool bridge_expand_arguments(const char *const *words, size_t count,
                             void (*visit)(void *, const char *), void *data);
/* The DW_ATE_ encoding of a basic debug type. */
unsigned bridge_debug_encoding(LLVMMetadataRef type);
/* Turns `function` into a declaration. */
void bridge_delete_body(LLVMValueRef function);
/* As LLVMGetFirstDbgRecord, which crashes on an instruction that never had one. */
LLVMDbgRecordRef bridge_first_debug_record(LLVMValueRef instruction);
/* The byte offset of the part of its variable that a record locates; -1 if it computes it. */
int64_t bridge_debug_fragment(LLVMDbgRecordRef record);
typedef struct {
  const char *record, *name, *file; /* Valid during the visit. */
  unsigned line;
  int64_t offset;
} BridgeMember;
void bridge_each_debug_member(LLVMModuleRef module, void (*visit)(void *, BridgeMember),
                              void *data);
/* Debug types, each of which may be null: of a global or of a function's result; of a variable; of
 * what a pointer points to; of the pointer that lies at an offset in a type. */
LLVMMetadataRef bridge_declared_type(LLVMValueRef symbol);
LLVMMetadataRef bridge_variable_type(LLVMMetadataRef variable);
LLVMMetadataRef bridge_pointee_type(LLVMMetadataRef pointer);
LLVMMetadataRef bridge_pointer_at(LLVMMetadataRef type, int64_t offset);
bool bridge_has_type_tag(LLVMMetadataRef pointer, const char *tag);
/* Whether LLVM knows an NVIDIA GPU of this name. */
bool bridge_is_gpu(const char *name);
LLVMValueRef bridge_clone_function(LLVMValueRef function);
/* Gives a call the convention, and the attributes of parameters and result, that its callee has. */
void bridge_copy_attributes(LLVMValueRef function, LLVMValueRef call);
void bridge_erase_module_flags(LLVMModuleRef module);
typedef struct {
  const void *key, *parent;
  const LLVMBasicBlockRef *blocks; /* Without those of the loops inside it. */
  int block_count;
  unsigned trips; /* 0 if that is not a small constant. */
} BridgeLoop;
/* Gives whether LLVM is to unroll the loop in full. */
typedef bool BridgeLoopVisitor(void *data, const BridgeLoop *loop);
/* Inner loops come first. */
void bridge_visit_loops(LLVMValueRef value, BridgeLoopVisitor *visit, void *data);
/* Inlines one call; false if it cannot be. */
bool bridge_inline_call(LLVMValueRef call);
/* Turns `call` into `callee == target ? target(...) : callee(...)`; false if the types differ. */
bool bridge_promote_call(LLVMValueRef call, LLVMValueRef target);
/* Moves `instruction` and what follows it into a new block, and leaves its old one without an end.
 */
LLVMBasicBlockRef bridge_split_block(LLVMValueRef instruction);
/* A copy that takes one more parameter, a pointer, in place of its variable arguments. */
LLVMValueRef bridge_clone_with_list(LLVMValueRef function);
/* Makes `copy` have the attributes that `model` has. Both are calls, or both functions. */
void bridge_take_attributes(LLVMValueRef copy, LLVMValueRef model);
/* Has an exception that leaves `call`'s function repeat that call on its way out. */
void bridge_repeat_on_unwind(LLVMValueRef call);
/* Makes an invoke a plain call followed by a branch, and returns the call. */
LLVMValueRef bridge_invoke_to_call(LLVMValueRef invoke);
/* A copy of the module in which the symbols that `defines` rejects are declarations. */
LLVMModuleRef bridge_clone_part(LLVMModuleRef module, bool (*defines)(void *, LLVMValueRef),
                                void *data);

enum { BRIDGE_DIGEST_LENGTH = 64 };
/* Writes a cryptographic hash in hexadecimal, with no zero after it. */
void bridge_digest(const char *data, size_t size, char digits[BRIDGE_DIGEST_LENGTH]);
/* Empty if the user has none. Free it. */
char *bridge_user_cache_folder(void);
/* Writes the file whole or not at all. Of its folder's files named "llvmcache-*", those that are
 * stale or beyond the limit in bytes go. */
void bridge_store_in_cache(const char *path, const char *data, size_t size, uint64_t limit);

#ifdef __cplusplus
}
#endif
