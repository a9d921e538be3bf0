#include "offload/entries.h"

enum { MOST_LEAVES = 32, MOST_FLOATS = 128 };

/* The type of a kernel's parameter in the source. */
static LLVMTypeRef passed_type(LLVMValueRef kernel, unsigned at, bool *in_memory) {
  LLVMAttributeRef by_value = find_attribute(kernel, at + 1, "byval");
  *in_memory = by_value;
  return by_value ? LLVMGetTypeAttributeValue(by_value) : LLVMTypeOf(LLVMGetParam(kernel, at));
}

static Leaves pieces_of(Arena *arena, LLVMModuleRef module, LLVMTypeRef type) {
  Leaves leaves = leaves_of(arena, module, type), whole = {0};
  EACH (leaf, leaves)
    if (leaves.count <= (is_float_type(leaf.type) ? MOST_FLOATS : MOST_LEAVES) ||
        is_kind(leaf.type, LLVMPointerTypeKind))
      return leaves;
  PUSH(arena, whole, (Leaf){type, 0});
  return whole;
}

static bool is_whole(Leaves pieces, LLVMTypeRef type, bool in_memory) {
  return !in_memory && pieces.count == 1 && pieces.items[0].type == type;
}

/* A request would take parameters that are stored straight into one variable for one argument. */
static LLVMValueRef assemble_argument(Arena *arena, LLVMBuilderRef builder, LLVMValueRef kernel,
                                      unsigned at, LLVMValueRef *next) {
  bool in_memory;
  LLVMTypeRef type = passed_type(kernel, at, &in_memory);
  Leaves pieces = pieces_of(arena, LLVMGetGlobalParent(kernel), type);
  LLVMValueRef first = *next, home = LLVMBuildAlloca(builder, type, "");
  LLVMSetAlignment(home, 16);
  EACH (piece, pieces) {
    if (!is_whole(pieces, type, in_memory))
      LLVMSetAlignment(LLVMBuildStore(builder, LLVMBuildFreeze(builder, *next, ""),
                                      build_byte_offset(builder, home, piece.offset)),
                       1);
    *next = LLVMGetNextParam(*next);
  }
  return is_whole(pieces, type, in_memory) ? first
         : in_memory                       ? home
                                           : LLVMBuildLoad2(builder, type, home, "");
}

LLVMValueRef add_kernel_entry(Arena *arena, LLVMValueRef kernel, const char *name, LlvmTypes before,
                              LlvmTypes after) {
  LlvmTypes types = {0};
  APPEND(arena, types, before);
  for (unsigned i = 0; i < LLVMCountParams(kernel); i++)
    EACH_OF (piece,
             pieces_of(arena, LLVMGetGlobalParent(kernel), passed_type(kernel, i, &(bool){0})))
      PUSH(arena, types, piece.type);
  APPEND(arena, types, after);
  LLVMValueRef entry = add_private_function(arena, kernel, name, result_type(kernel), types);
  set_note(entry, NOTE_ENTRY, "");
  LLVMBuilderRef builder = begin_body(entry);
  LlvmValues arguments = {0};
  LLVMValueRef next =
      before.count < types.count ? LLVMGetParam(entry, (unsigned)before.count) : NULL;
  for (unsigned i = 0; i < LLVMCountParams(kernel); i++)
    PUSH(arena, arguments, assemble_argument(arena, builder, kernel, i, &next));
  build_return(builder, build_plain_call(builder, kernel, arguments));
  LLVMDisposeBuilder(builder);
  return entry;
}

void load_argument(Arena *arena, LLVMBuilderRef builder, LLVMValueRef kernel, unsigned at,
                   LLVMValueRef address, LlvmValues *flat) {
  EACH_OF (piece,
           pieces_of(arena, LLVMGetGlobalParent(kernel), passed_type(kernel, at, &(bool){0}))) {
    bool is_bit = is_kind(piece.type, LLVMIntegerTypeKind) && LLVMGetIntTypeWidth(piece.type) == 1;
    LLVMValueRef load = LLVMBuildLoad2(
        builder, is_bit ? LLVMInt8TypeInContext(LLVMGetTypeContext(piece.type)) : piece.type,
        build_byte_offset(builder, address, piece.offset), "");
    LLVMSetAlignment(load, 1);
    PUSH(arena, *flat, build_converted(builder, load, piece.type));
  }
}

void flatten_argument(Arena *arena, LLVMBuilderRef builder, LLVMValueRef kernel, unsigned at,
                      LLVMValueRef value, LlvmValues *flat) {
  bool in_memory;
  LLVMTypeRef type = passed_type(kernel, at, &in_memory);
  if (is_whole(pieces_of(arena, LLVMGetGlobalParent(kernel), type), type, in_memory))
    PUSH(arena, *flat, value);
  else if (!in_memory)
    APPEND(arena, *flat, split_into_scalars(arena, builder, value));
  else
    load_argument(arena, builder, kernel, at, value, flat);
}

LLVMValueRef build_launch(Arena *arena, LLVMBuilderRef builder, const char *entry,
                          LlvmValues flat) {
  LLVMValueRef marker = add_private_function(
      arena, LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)), "adlir.launch",
      LLVMVoidTypeInContext(LLVMGetBuilderContext(builder)), value_types(arena, flat));
  LLVMSetLinkage(marker, LLVMExternalLinkage);
  add_attribute(marker, "nounwind", 0);
  set_note(marker, NOTE_OP, kind_name(OP_LAUNCH));
  set_note(marker, NOTE_LAUNCH, entry);
  return build_plain_call(builder, marker, flat);
}
