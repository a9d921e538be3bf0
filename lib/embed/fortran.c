/* What a Fortran procedure's arrays need besides their address. */
#include "bridge/types.h"
#include "embed/exports.h"
#include "import/internal.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

static bool is_array(LLVMMetadataRef type) {
  return type && same_text(bridge_debug_type(type).tag, "DW_TAG_array_type");
}

/* ISO_Fortran_binding.h's code for a type; 0 for one that Python cannot pass. */
static unsigned type_code(LLVMMetadataRef type) {
  enum { INT8 = 7, LEAST8 = 12, FLOAT = 27, FLOAT_COMPLEX = 34, BOOL = 39 };
  const char *encoding = bridge_debug_type(type).encoding;
  unsigned bytes = (unsigned)LLVMDITypeGetSizeInBits(type) / 8;
  if (!encoding || bytes > (ends_with(encoding, "complex_float") ? 16 : 8))
    return 0;
  return ends_with(encoding, "complex_float") ? FLOAT_COMPLEX + bytes / 16
         : ends_with(encoding, "_float")      ? FLOAT + bytes / 8
         : ends_with(encoding, "_signed")     ? INT8 + (unsigned)__builtin_ctz(bytes)
         : !ends_with(encoding, "_boolean")   ? 0
         : bytes == 1                         ? BOOL
                                              : LEAST8 + (unsigned)__builtin_ctz(bytes);
}

static void add_extents(Arena *arena, Export *export, int at) {
  Slot *slot = &export->parameters.items[at];
  Dummy dummy = describe_dummy(arena, LLVMGetParam(export->function, slot->first));
  if (!dummy.by_descriptor)
    return;
  if (dummy.is_allocatable || !dummy.rank || !type_code(bridge_debug_type(slot->type).base))
    export->obstacle =
        "it has an allocatable, a pointer, or an assumed rank or shape of a derived type";
  slot->axes = (unsigned)dummy.rank;
  slot->extents = export->parameters.count;
  LLVMTypeRef word = LLVMInt64TypeInContext(LLVMGetValueContext(export->function));
  for (uint64_t axis = 0; axis < dummy.rank; axis++)
    PUSH(arena, export->parameters, (Slot){PASS_NUMBER, NULL, word, .hidden = true});
}

bool is_fortran(Arena *arena, LLVMValueRef function) {
  enum { UNIT = 5, PRODUCER = 1 }; /* Operands of a subprogram, and of its compile unit. */
  LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
  LLVMValueRef node =
      subprogram ? LLVMMetadataAsValue(LLVMGetValueContext(function), subprogram) : NULL;
  EACH_OF (at, LIST(Ints, int, UNIT, PRODUCER)) {
    if (!node)
      return false;
    LLVMValueRef *operands = NEW_ARRAY(arena, LLVMValueRef, LLVMGetMDNodeNumOperands(node));
    LLVMGetMDNodeOperands(node, operands);
    node = operands[at];
  }
  unsigned length = 0;
  const char *producer = node ? LLVMGetMDString(node, &length) : NULL;
  return length && memmem(producer, length, "flang", strlen("flang"));
}

void fit_fortran(Arena *arena, Export *export) {
  int count = export->parameters.count;
  if (count && is_array(export->parameters.items[0].type) && has_array_result(export->function)) {
    Slot result = export->parameters.items[0];
    for (int i = 1; i < count; i++)
      export->parameters.items[i - 1] = export->parameters.items[i];
    result.hidden = true;
    LAST(export->parameters) = result;
  }
  for (int i = 0; i < count; i++)
    if (!export->parameters.items[i].type)
      export->obstacle = "it takes a string, a procedure or the variables of a host";
    else if (is_array(export->parameters.items[i].type))
      add_extents(arena, export, i);
}

LLVMValueRef build_descriptor(Arena *arena, LLVMBuilderRef builder, Slot slot, LLVMValueRef data) {
  enum { VERSION = 20240719 };
  LLVMContextRef context = LLVMGetValueContext(data);
  LLVMTypeRef word = LLVMInt64TypeInContext(context), byte = LLVMInt8TypeInContext(context);
  LLVMMetadataRef element = bridge_debug_type(slot.type).base;
  LLVMValueRef stride = LLVMConstInt(word, LLVMDITypeGetSizeInBits(element) / 8, false);
  LlvmValues members = LLVM_VALUES(
      data, stride, LLVMConstInt(LLVMInt32TypeInContext(context), VERSION, false),
      LLVMConstInt(byte, slot.axes, false), LLVMConstInt(byte, type_code(element), false),
      LLVMConstNull(byte), LLVMConstNull(byte));
  for (unsigned axis = 0; axis < slot.axes; axis++) {
    LLVMValueRef given = LLVMGetParam(LLVMGetParamParent(data), (unsigned)slot.extents + axis);
    LLVMValueRef extent = LLVMBuildLoad2(builder, word, given, "");
    APPEND(arena, members, LLVM_VALUES(LLVMConstInt(word, 1, false), extent, stride));
    stride = LLVMBuildMul(builder, stride, extent, "");
  }
  LLVMTypeRef type = LLVMStructTypeInContext(context, value_types(arena, members).items,
                                             (unsigned)members.count, false);
  LLVMValueRef descriptor = LLVMBuildAlloca(builder, type, "");
  EACH (member, members)
    LLVMBuildStore(builder, member,
                   LLVMBuildStructGEP2(builder, type, descriptor, (unsigned)member_at, ""));
  return descriptor;
}
