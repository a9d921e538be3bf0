/* Matches each function's parameters in the source with those that the ABI made of them, and wraps
 * it so that a caller needs to know neither the ABI nor the calling convention. */
#include "embed/exports.h"

#include "bridge/debug.h"
#include "bridge/types.h"
#include "import/internal.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>

enum { WORD = 8, EXTENTS = 6 };

static bool has_tag(LLVMMetadataRef type, const char *tag) {
  return type && bridge_debug_type(type).tag && ends_with(bridge_debug_type(type).tag, tag);
}

static LLVMMetadataRef underlying(LLVMMetadataRef type) {
  while (has_tag(type, "_typedef") || has_tag(type, "_const_type") ||
         has_tag(type, "_volatile_type") || has_tag(type, "_restrict_type"))
    type = bridge_debug_type(type).base;
  return type;
}

static bool is_record(LLVMMetadataRef type) {
  const char *encoding = type ? bridge_debug_type(type).encoding : NULL;
  return has_tag(type, "_structure_type") || has_tag(type, "_class_type") ||
         has_tag(type, "_union_type") || (encoding && ends_with(encoding, "_complex_float"));
}

static Passing passing_of(LLVMTypeRef type) {
  if (is_kind(type, LLVMPointerTypeKind))
    return LLVMGetPointerAddressSpace(type) ? PASS_NOTHING : PASS_POINTER;
  bool integer = is_kind(type, LLVMIntegerTypeKind) && LLVMGetIntTypeWidth(type) <= 8 * WORD;
  return integer || is_float_type(type) ? PASS_NUMBER : PASS_NOTHING;
}

static uint64_t bytes_of(LLVMValueRef function, LLVMTypeRef type) {
  return LLVMStoreSizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(function)), type);
}

/* C++ passes a class that has a copy constructor or a destructor as a temporary. */
static bool is_plain_data(LLVMMetadataRef record) {
  return !(LLVMDITypeGetFlags(record) & LLVMDIFlagTypePassByReference);
}

static Slot parameter_at(const Export *export, unsigned first, LLVMMetadataRef type) {
  LLVMValueRef function = export->function;
  LLVMTypeRef lowered = LLVMTypeOf(LLVMGetParam(function, first));
  Slot slot = {passing_of(lowered), type, lowered, first, 1};
  bool in_memory = find_attribute(function, first + 1, "byval");
  bool by_address = slot.passing == PASS_POINTER && !in_memory && export->fortran;
  if (!is_record(underlying(type)) || by_address)
    slot.passing = in_memory ? PASS_NOTHING : slot.passing;
  else
    slot.passing = is_plain_data(underlying(type)) ? PASS_RECORD : PASS_NOTHING;
  if (slot.passing == PASS_RECORD && !in_memory && bytes_of(function, lowered) <= WORD &&
      bridge_debug_bytes(type) > WORD)
    slot.pieces = 2;
  return slot;
}

static Slot result_of(LLVMValueRef function, LLVMMetadataRef type) {
  Slot slot = {passing_of(returned_type(function)), type, returned_type(function)};
  if (is_record(underlying(type)))
    slot.passing = is_plain_data(underlying(type)) ? PASS_RECORD : PASS_NOTHING;
  else if (!type && is_kind(slot.lowered, LLVMStructTypeKind))
    slot.passing = PASS_RECORD;
  return slot;
}

/* False if the debug type, which may be null, does not account for the parameters. */
static bool match_signature(Arena *arena, Export *export, LLVMMetadataRef type) {
  LLVMValueRef function = export->function;
  unsigned next = hidden_result_type(function) != NULL, count = LLVMCountParams(function);
  unsigned parts = type ? bridge_debug_type(type).parts : count - next + 1, at = 1;
  export->parameters.count = 0;
  export->result = result_of(function, type ? bridge_debug_part(type, 0) : NULL);
  for (; at < parts && next < count; next += LAST(export->parameters).pieces, at++)
    PUSH(arena, export->parameters,
         parameter_at(export, next, type ? bridge_debug_part(type, at) : NULL));
  return at == parts && next == count;
}

static const char *obstacle_of(Arena *arena, const Export *export) {
  if (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(export->function)))
    return "it takes variable arguments";
  EACH (slot, export->parameters)
    if (!slot.passing)
      return format(arena, "the type of its argument %d cannot be passed by value", slot_at + 1);
  bool returns = !is_kind(export->result.lowered, LLVMVoidTypeKind);
  if (returns && export->kernel)
    return "a kernel must return nothing";
  return returns && !export->result.passing ? "the type of its result cannot be returned" : NULL;
}

static Export export_of(Arena *arena, LLVMValueRef function, bool kernel) {
  Export export = {function, .kernel = kernel, .fortran = is_fortran(arena, function)};
  LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
  LLVMMetadataRef type = subprogram ? bridge_subprogram_type(subprogram) : NULL;
  bool typed = type && bridge_debug_type(type).parts;
  if (!typed || !match_signature(arena, &export, type))
    match_signature(arena, &export, NULL);
  export.obstacle = obstacle_of(arena, &export);

  if (export.fortran && !export.obstacle)
    fit_fortran(arena, &export);
  return export;
}

static bool is_exported(LLVMValueRef function) {
  LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
  LLVMLinkage linkage = LLVMGetLinkage(function);
  if (LLVMIsDeclaration(function) || !*name_of(function))
    return false;
  return linkage == LLVMExternalLinkage || linkage == LLVMWeakAnyLinkage ||
         linkage == LLVMWeakODRLinkage || (subprogram && bridge_is_in_main_file(subprogram)) ||
         (has_local_linkage(function) &&
          !LLVMGetNamedMetadataNumOperands(LLVMGetGlobalParent(function), "llvm.dbg.cu"));
}

Exports find_exports(Arena *arena, LLVMModuleRef program) {
  Exports exports = {0};
  Map kernels = {0};
  EACH_OF (kernel, annotated(arena, program, "adlir_kernel"))
    map_add(arena, &kernels, kernel);
  EACH_FUNCTION (function, program)
    if (is_exported(function))
      PUSH(arena, exports, export_of(arena, function, map_get(&kernels, function)));
  return exports;
}

static LLVMValueRef load_at(LLVMBuilderRef builder, LLVMTypeRef type, LLVMValueRef base,
                            unsigned word) {
  LLVMValueRef address = word ? build_byte_offset(builder, base, (uint64_t)WORD * word) : base;
  return LLVMBuildLoad2(builder, type, address, "");
}

static LlvmValues load_arguments(Arena *arena, LLVMBuilderRef builder, const Export *export,
                                 LLVMValueRef adapter) {
  LlvmValues arguments = parameters_of(arena, export->function);
  if (hidden_result_type(export->function))
    arguments.items[0] = LLVMGetLastParam(adapter);
  EACH (slot, export->parameters)
    for (unsigned i = 0; i < slot.pieces; i++) {
      LLVMValueRef given = LLVMGetParam(adapter, (unsigned)slot_at);
      LLVMValueRef *argument = &arguments.items[slot.first + i];
      bool itself =
          slot.passing == PASS_POINTER || find_attribute(export->function, slot.first + 1, "byval");
      *argument = slot.axes ? build_descriptor(arena, builder, slot, given)
                  : itself  ? given
                            : load_at(builder, LLVMTypeOf(*argument), given, i);
    }
  return arguments;
}

/* Piece by piece, since the type's padding may reach past the source's struct. */
static void store_result(Arena *arena, LLVMBuilderRef builder, LLVMValueRef call,
                         LLVMValueRef address) {
  LLVMTypeRef type = LLVMTypeOf(call);
  if (is_kind(type, LLVMStructTypeKind) || is_kind(type, LLVMVectorTypeKind)) {
    Leaves leaves = leaves_of(arena, LLVMGetGlobalParent(function_of(call)), type);
    LlvmValues scalars = split_into_scalars(arena, builder, call);
    EACH (leaf, leaves)
      LLVMBuildStore(builder, scalars.items[leaf_at],
                     build_byte_offset(builder, address, leaf.offset));
  } else if (!is_kind(type, LLVMVoidTypeKind)) {
    LLVMBuildStore(builder, call, address);
  }
}

static LLVMValueRef add_wrapper(Arena *arena, LLVMValueRef function, const char *suffix,
                                int pointers) {
  LLVMContextRef context = LLVMGetValueContext(function);
  LlvmTypes types = {0};
  while (pointers--)
    PUSH(arena, types, LLVMPointerTypeInContext(context, 0));
  LLVMValueRef wrapper =
      add_private_function(arena, function, format(arena, "%s.%s", name_of(function), suffix),
                           LLVMVoidTypeInContext(context), types);
  LLVMSetLinkage(wrapper, LLVMExternalLinkage);
  return wrapper;
}

LLVMValueRef add_adapter(Arena *arena, const Export *export) {
  int count = export->parameters.count;
  LLVMValueRef adapter =
      add_wrapper(arena, export->function, "adapter", count + export->kernel + 1);
  add_attribute(adapter, "alwaysinline", 0);
  LLVMBuilderRef builder = begin_body(adapter);
  LlvmValues extents = {0}, arguments = load_arguments(arena, builder, export, adapter);
  LLVMValueRef call = build_plain_call(builder, export->function, arguments);
  store_result(arena, builder, call, LLVMGetLastParam(adapter));
  for (unsigned i = 0; export->kernel && i < EXTENTS; i++)
    PUSH(arena, extents,
         load_at(builder, LLVMInt64TypeInContext(LLVMGetValueContext(call)),
                 LLVMGetParam(adapter, (unsigned)count), i));
  if (export->kernel)
    build_runtime_call(arena, builder, "__adlir_launch", NULL, extents);
  build_return(builder, NULL);
  LLVMDisposeBuilder(builder);
  return adapter;
}

void add_entry(Arena *arena, const Export *export) {
  LLVMValueRef adapter = add_adapter(arena, export);
  LLVMSetLinkage(adapter, LLVMInternalLinkage);
  rename_value(adapter, "adlir.adapter"); /* A client gets one of its own. */
  LLVMValueRef entry = add_wrapper(arena, export->function, "entry", 1);
  LLVMValueRef frame = LLVMGetFirstParam(entry);
  LLVMBuilderRef builder = begin_body(entry);
  LlvmValues arguments = {0};
  for (int i = 0; i <= export->parameters.count; i++) {
    bool is_result = i == export->parameters.count;
    Passing passing = is_result ? export->result.passing : export->parameters.items[i].passing;
    bool indirect = passing == PASS_RECORD || (passing == PASS_POINTER && !is_result);
    PUSH(arena, arguments,
         indirect ? load_at(builder, LLVMTypeOf(frame), frame, (unsigned)i)
                  : build_byte_offset(builder, frame, (uint64_t)WORD * (unsigned)i));
  }
  build_plain_call(builder, adapter, arguments);
  build_return(builder, NULL);
  LLVMDisposeBuilder(builder);
}
