/* Reads from debug types what lies behind a function's pointer parameters. The accesses in the
 * code tell the rest; this matters for memory that is only ever copied.
 *
 * The description is a list of rows "type what offset a b;":
 *   f, d, i   a float, a double, or something without a derivative, at `offset`
 *   p         a pointer to type `a`
 *   s         an array of `a` bytes, in steps of `b`
 *   r         the type is `a` bytes long
 * Type 0 stands for the parameter list, with parameter numbers as its offsets. */
#include "import/internal.h"

#include <inttypes.h>
#include <llvm-c/DebugInfo.h>

enum { VARIABLE_TYPE = 3, BASE_TYPE = 5, ELEMENTS = 6 }; /* Metadata operands. */
enum {
  TAG_ARRAY = 0x01,
  TAG_CLASS = 0x02,
  TAG_ENUMERATION = 0x04,
  TAG_MEMBER = 0x0d,
  TAG_POINTER = 0x0f,
  TAG_REFERENCE = 0x10,
  TAG_STRUCTURE = 0x13,
  TAG_TYPEDEF = 0x16,
  TAG_UNION = 0x17,
  TAG_INHERITANCE = 0x1c,
  TAG_BASE = 0x24,
  TAG_CONST = 0x26,
  TAG_VOLATILE = 0x35,
  TAG_RESTRICT = 0x37,
  TAG_RVALUE_REFERENCE = 0x42,
  TAG_ATOMIC = 0x47
};
enum { ENCODING_COMPLEX = 3, ENCODING_FLOAT = 4 };
/* Types past this many go undescribed, which leaves them to the accesses. */
enum { TYPE_LIMIT = 64 };

typedef struct {
  Arena *arena;
  LLVMContextRef context;
  Map types; /* Debug type -> its number. */
  Bytes text;
  int current;
} Describer;

static LlvmValues metadata_operands(const Describer *d, LLVMMetadataRef node) {
  LLVMValueRef value = LLVMMetadataAsValue(d->context, node);
  LlvmValues all = {.count = (int)LLVMGetMDNodeNumOperands(value)};
  all.items = NEW_ARRAY(d->arena, LLVMValueRef, all.count);
  LLVMGetMDNodeOperands(value, all.items);
  return all;
}

static LLVMMetadataRef metadata_operand(const Describer *d, LLVMMetadataRef node, int at) {
  LlvmValues all = metadata_operands(d, node);
  return at < all.count && all.items[at] ? LLVMValueAsMetadata(all.items[at]) : NULL;
}

static LLVMMetadataRef unqualified(const Describer *d, LLVMMetadataRef type) {
  while (type) {
    unsigned tag = LLVMGetDINodeTag(type);
    if (tag != TAG_TYPEDEF && tag != TAG_CONST && tag != TAG_VOLATILE && tag != TAG_RESTRICT &&
        tag != TAG_ATOMIC)
      break;
    type = metadata_operand(d, type, BASE_TYPE);
  }
  return type;
}

static LLVMMetadataRef base_type(const Describer *d, LLVMMetadataRef type) {
  return unqualified(d, metadata_operand(d, type, BASE_TYPE));
}

static int64_t byte_size(LLVMMetadataRef type) {
  return type ? (int64_t)LLVMDITypeGetSizeInBits(type) / 8 : 0;
}

static bool is_pointer_tag(unsigned tag) {
  return tag == TAG_POINTER || tag == TAG_REFERENCE || tag == TAG_RVALUE_REFERENCE;
}

static void add_row(Describer *d, char what, int64_t offset, int64_t a, int64_t b) {
  const char *row = format(d->arena, "%d %c %" PRId64 " %" PRId64 " %" PRId64 ";", d->current, what,
                           offset, a, b);
  while (*row)
    PUSH(d->arena, d->text, *row++);
}

/* Anything may be cast to a pointer to bytes or to void, so those get type number 0. */
static void describe_pointer(Describer *d, LLVMMetadataRef target, int64_t offset) {
  int *number = byte_size(target) > 1 ? map_get(&d->types, target) : &(int){0};
  if (!number) {
    number = NEW(d->arena, int);
    if (d->types.entries.count < TYPE_LIMIT) {
      *number = d->types.entries.count + 1;
      map_put(d->arena, &d->types, target, number);
    }
  }
  add_row(d, 'p', offset, *number, 0);
}

static void describe_scalar(Describer *d, LLVMMetadataRef type, int64_t offset) {
  unsigned encoding = bridge_debug_encoding(type);
  int parts = encoding == ENCODING_COMPLEX ? 2 : 1;
  int64_t size = byte_size(type) / parts;
  bool real = encoding == ENCODING_COMPLEX || encoding == ENCODING_FLOAT;
  if (real && size != 4 && size != 8)
    return;
  for (int i = 0; i < parts; i++)
    add_row(d, "ifd"[real ? size / 4 : 0], offset + i * size, 0, 0);
}

static void describe(Describer *d, LLVMMetadataRef type, int64_t offset);

static void describe_members(Describer *d, LLVMMetadataRef type, int64_t offset) {
  LLVMMetadataRef list = metadata_operand(d, type, ELEMENTS);
  LlvmValues members = list ? metadata_operands(d, list) : (LlvmValues){0};
  EACH (value, members) {
    LLVMMetadataRef member = LLVMValueAsMetadata(value);
    unsigned tag = LLVMGetDINodeTag(member);
    if ((tag == TAG_MEMBER || tag == TAG_INHERITANCE) &&
        !(LLVMDITypeGetFlags(member) & (LLVMDIFlagStaticMember | LLVMDIFlagVirtual)))
      describe(d, base_type(d, member), offset + (int64_t)LLVMDITypeGetOffsetInBits(member) / 8);
  }
}

static void describe_array(Describer *d, LLVMMetadataRef type, int64_t offset) {
  LLVMMetadataRef element = base_type(d, type);
  if (!byte_size(element))
    return;
  add_row(d, 's', offset, byte_size(type), byte_size(element));
  describe(d, element, offset);
}

static void describe(Describer *d, LLVMMetadataRef type, int64_t offset) {
  unsigned tag = type ? LLVMGetDINodeTag(type) : 0;
  if (is_pointer_tag(tag))
    describe_pointer(d, base_type(d, type), offset);
  else if (tag == TAG_BASE)
    describe_scalar(d, type, offset);
  else if (tag == TAG_ENUMERATION)
    add_row(d, 'i', offset, 0, 0);
  else if (tag == TAG_ARRAY)
    describe_array(d, type, offset);
  else if (tag == TAG_STRUCTURE || tag == TAG_CLASS || tag == TAG_UNION)
    describe_members(d, type, offset);
}

LLVMValueRef parameter_home(LLVMValueRef parameter) {
  LLVMUseRef use = LLVMGetFirstUse(parameter);
  LLVMValueRef store = use && !LLVMGetNextUse(use) ? LLVMIsAStoreInst(LLVMGetUser(use)) : NULL;
  LLVMValueRef home = store ? LLVMGetOperand(store, 1) : NULL;
  while (home && LLVMIsAGetElementPtrInst(home))
    home = LLVMGetOperand(home, 0);
  return home ? LLVMIsAAllocaInst(home) : NULL;
}

/* Maps each value that a debug record of the entry block locates to the variable's type. */
static Map variable_types(const Describer *d, LLVMValueRef function, LLVMDbgRecordKind kind) {
  Map types = {0};
  LLVMBasicBlockRef entry = LLVMGetFirstBasicBlock(function);
  for (LLVMValueRef one = entry ? LLVMGetFirstInstruction(entry) : NULL; one;
       one = LLVMGetNextInstruction(one))
    for (LLVMDbgRecordRef record = bridge_first_debug_record(one); record;
         record = LLVMGetNextDbgRecord(record)) {
      if (LLVMDbgRecordGetKind(record) != kind)
        continue;
      LLVMMetadataRef variable = LLVMDbgVariableRecordGetVariable(record);
      LLVMValueRef value = LLVMDbgVariableRecordGetValue(record, 0);
      if (value && !map_get(&types, value))
        map_put(d->arena, &types, value,
                unqualified(d, metadata_operand(d, variable, VARIABLE_TYPE)));
    }
  return types;
}

const char *describe_parameters(Arena *arena, LLVMValueRef function) {
  Describer d = {arena, LLVMGetValueContext(function)};
  Map in_memory = variable_types(&d, function, LLVMDbgRecordDeclare);
  Map in_registers = variable_types(&d, function, LLVMDbgRecordValue);
  for (unsigned i = 0; i < LLVMCountParams(function); i++) {
    LLVMValueRef parameter = LLVMGetParam(function, i), home = parameter_home(parameter);
    LLVMMetadataRef type = home ? map_get(&in_memory, home) : map_get(&in_registers, parameter);
    if (map_get(&in_memory, parameter))
      describe_pointer(&d, map_get(&in_memory, parameter), i);
    else if (type && is_pointer_tag(LLVMGetDINodeTag(type)))
      describe_pointer(&d, base_type(&d, type), i);
  }
  EACH (entry, d.types.entries) {
    LLVMMetadataRef type = (LLVMMetadataRef)entry.key;
    d.current = entry_at + 1;
    add_row(&d, 'r', 0, byte_size(type), 0);
    describe(&d, type, 0);
  }
  return arena_string(arena, d.text.items, (size_t)d.text.count);
}
