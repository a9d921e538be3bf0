/* Reads from debug types what lies behind a function's parameters and variables. The accesses in
 * the code tell most of it too; this matters for memory that is only ever copied.
 *
 * The description is a list of rows "type what offset a b;":
 *   f, d, i   a float, a double, or something without a derivative, at `offset`
 *   h, b      a half, or a bfloat16
 *   p         a pointer to type `a`
 *   s         an array of `a` bytes, in steps of `b`
 *   r         the type is `a` bytes long
 * Type 0 stands for the parameter list, with parameter numbers as its offsets. */
#include "bridge/debug.h"
#include "bridge/types.h"
#include "import/internal.h"

#include <inttypes.h>
#include <llvm-c/DebugInfo.h>
#include <string.h>

enum {
  VARIABLE_NAME = 1,
  VARIABLE_TYPE = 3,
  BASE_TYPE = 5,
  ELEMENTS = 6,
  TEMPLATE_PARAMETERS = 8,
  DISCRIMINATOR = 10,
  DATA_LOCATION = 11,
  ASSOCIATED = 12,
  ALLOCATED = 13,
  RANK = 14,
  PARAMETER_TYPE = 1
}; /* Metadata operands. */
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
  TAG_VARIANT_PART = 0x33,
  TAG_VOLATILE = 0x35,
  TAG_RESTRICT = 0x37,
  TAG_RVALUE_REFERENCE = 0x42,
  TAG_ATOMIC = 0x47,
  TAG_IMMUTABLE = 0x4b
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
  LLVMMetadataRef element; /* Inside a Rust Vec, whose pointer is to bytes: what it holds. */
  int parameter;           /* The one being described, */
  int64_t wanted;          /* which lies at this offset in its variable. */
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
        tag != TAG_ATOMIC && tag != TAG_IMMUTABLE)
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

/* A Fortran array whose data is behind the pointer that its descriptor starts with. */
static bool has_descriptor(const Describer *d, LLVMMetadataRef type) {
  return type && LLVMGetDINodeTag(type) == TAG_ARRAY && metadata_operand(d, type, DATA_LOCATION);
}

static void add_row(Describer *d, char what, int64_t offset, int64_t a, int64_t b) {
  if (!d->current) {
    if (what != 'p' || offset != d->wanted)
      return;
    offset = d->parameter;
  }
  const char *row = format(d->arena, "%d %c %" PRId64 " %" PRId64 " %" PRId64 ";", d->current, what,
                           offset, a, b);
  while (*row)
    PUSH(d->arena, d->text, *row++);
}

/* Anything may be cast to a pointer to bytes or to void, so those get type number 0. */
static void describe_pointer(Describer *d, LLVMMetadataRef target, int64_t offset) {
  if (!d->current && offset != d->wanted)
    return;
  while (target && LLVMGetDINodeTag(target) == TAG_ARRAY && !has_descriptor(d, target))
    target = base_type(d, target);
  target = d->element && byte_size(target) == 1 ? d->element : target;
  int *number =
      byte_size(target) > 1 || has_descriptor(d, target) ? map_get(&d->types, target) : &(int){0};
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

/* CUDA keeps these floats in a struct with an integer. 0 for any other. */
static char narrow_letter(LLVMMetadataRef type) {
  size_t length;
  const char *name = LLVMDITypeGetName(type, &length);
  if (length == strlen("__half") && starts_with(name, "__half"))
    return 'h';
  if (length == strlen("__nv_bfloat16") && starts_with(name, "__nv_bfloat16"))
    return 'b';
  return 0;
}

static void describe(Describer *d, LLVMMetadataRef type, int64_t offset);

static void describe_member(Describer *d, LLVMMetadataRef member, int64_t offset) {
  describe(d, base_type(d, member), offset + (int64_t)LLVMDITypeGetOffsetInBits(member) / 8);
}

static LLVMMetadataRef vec_element(const Describer *d, LLVMMetadataRef type) {
  size_t length;
  const char *name = LLVMDITypeGetName(type, &length);
  LLVMMetadataRef list = metadata_operand(d, type, TEMPLATE_PARAMETERS);
  LLVMMetadataRef first = list ? metadata_operand(d, list, 0) : NULL;
  if (!first || length < 4 || !starts_with(name, "Vec<") || !strstr(name, "alloc::"))
    return d->element;
  return unqualified(d, metadata_operand(d, first, PARAMETER_TYPE));
}

/* The members of a union, and the variants of a Rust enum, are laid over each other. Where they
 * disagree, no type is certain, and the word is told apart at run time. */
static void describe_members(Describer *d, LLVMMetadataRef type, int64_t offset) {
  LLVMMetadataRef list = metadata_operand(d, type, ELEMENTS), outer = d->element;
  LlvmValues members = list ? metadata_operands(d, list) : (LlvmValues){0};
  d->element = vec_element(d, type);
  EACH (value, members) {
    LLVMMetadataRef member = LLVMValueAsMetadata(value);
    unsigned tag = LLVMGetDINodeTag(member);
    if (tag == TAG_VARIANT_PART) {
      LLVMMetadataRef discriminator = metadata_operand(d, member, DISCRIMINATOR);
      if (discriminator)
        describe_member(d, discriminator, offset);
      describe_members(d, member, offset);
    } else if ((tag == TAG_MEMBER || tag == TAG_INHERITANCE) &&
               !(LLVMDITypeGetFlags(member) & (LLVMDIFlagStaticMember | LLVMDIFlagVirtual))) {
      describe_member(d, member, offset);
    }
  }
  d->element = outer;
}

/* flang gives the extents but no size. 0 where an extent is not a constant. */
static int64_t array_size(const Describer *d, LLVMMetadataRef type) {
  LLVMMetadataRef list = metadata_operand(d, type, ELEMENTS);
  if (byte_size(type) || !list)
    return byte_size(type);
  int64_t size = byte_size(base_type(d, type));
  EACH_OF (range, metadata_operands(d, list)) {
    LLVMValueRef count = metadata_operands(d, LLVMValueAsMetadata(range)).items[0];
    bool known = count && LLVMIsAConstantInt(count) && LLVMConstIntGetSExtValue(count) > 0;
    size *= known ? LLVMConstIntGetSExtValue(count) : 0;
  }
  return size;
}

static void describe_array(Describer *d, LLVMMetadataRef type, int64_t offset) {
  LLVMMetadataRef element = base_type(d, type);
  if (has_descriptor(d, type)) {
    describe_pointer(d, element, offset);
  } else if (byte_size(element)) {
    add_row(d, 's', offset, array_size(d, type), byte_size(element));
    describe(d, element, offset);
  }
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
  else if (tag == TAG_STRUCTURE && narrow_letter(type))
    add_row(d, narrow_letter(type), offset, 0, 0);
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

const char *variable_name(Arena *arena, LLVMValueRef value) {
  Describer d = {arena, LLVMGetValueContext(value)};
  LLVMValueRef function = LLVMIsAArgument(value) ? LLVMGetParamParent(value) : function_of(value);
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
       block = LLVMIsAArgument(value) ? NULL : LLVMGetNextBasicBlock(block))
    for (LLVMValueRef one = LLVMGetFirstInstruction(block); one; one = LLVMGetNextInstruction(one))
      for (LLVMDbgRecordRef record = bridge_first_debug_record(one); record;
           record = LLVMGetNextDbgRecord(record)) {
        if (LLVMDbgRecordGetKind(record) == LLVMDbgRecordLabel ||
            LLVMDbgVariableRecordGetValue(record, 0) != value)
          continue;
        unsigned length = 0;
        LLVMValueRef name =
            metadata_operands(&d, LLVMDbgVariableRecordGetVariable(record)).items[VARIABLE_NAME];
        const char *text = name ? LLVMGetMDString(name, &length) : NULL;
        return length ? arena_string(arena, text, length) : NULL;
      }
  return NULL;
}

/* A pointer, and what a debug record says of it. */
typedef struct {
  LLVMValueRef pointer;
  LLVMMetadataRef type;
  bool is_address; /* Of a variable of that type. Else it lies in one, at `offset`. */
  int64_t offset;
} Fact;
typedef VEC(Fact) Facts;

static void collect_facts(const Describer *d, LLVMValueRef instruction, Facts *facts) {
  for (LLVMDbgRecordRef record = bridge_first_debug_record(instruction); record;
       record = LLVMGetNextDbgRecord(record)) {
    LLVMDbgRecordKind kind = LLVMDbgRecordGetKind(record);
    int64_t offset = kind == LLVMDbgRecordLabel ? -1 : bridge_debug_fragment(record);
    LLVMValueRef value = offset < 0 ? NULL : LLVMDbgVariableRecordGetValue(record, 0);
    if (!value || LLVMIsAConstant(value) ||
        LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMPointerTypeKind)
      continue;
    LLVMMetadataRef type =
        metadata_operand(d, LLVMDbgVariableRecordGetVariable(record), VARIABLE_TYPE);
    PUSH(d->arena, *facts,
         (Fact){value, unqualified(d, type), kind == LLVMDbgRecordDeclare, offset});
  }
}

/* Adds the fact as one about the parameter with this number. */
static void describe_fact(Describer *d, Fact fact, int parameter) {
  d->parameter = parameter;
  d->wanted = fact.offset;
  if (fact.is_address)
    describe_pointer(d, fact.type, fact.offset);
  else
    describe(d, fact.type, 0);
}

static const char *finish_description(Describer *d) {
  EACH (entry, d->types.entries) {
    LLVMMetadataRef type = (LLVMMetadataRef)entry.key;
    d->current = entry_at + 1;
    add_row(d, 'r', 0, has_descriptor(d, type) ? 0 : byte_size(type), 0);
    describe(d, type, 0);
  }
  return d->types.entries.count ? arena_string(d->arena, d->text.items, (size_t)d->text.count) : "";
}

/* The offset in its home that a parameter is stored at. */
static int64_t offset_in_home(LLVMValueRef parameter) {
  LLVMValueRef place = LLVMGetOperand(LLVMGetUser(LLVMGetFirstUse(parameter)), 1);
  if (!LLVMIsAGetElementPtrInst(place))
    return 0;
  LLVMValueRef index = LLVMGetOperand(place, (unsigned)LLVMGetNumOperands(place) - 1);
  int64_t number = LLVMIsAConstantInt(index) ? LLVMConstIntGetSExtValue(index) : -1;
  return LLVMGetNumOperands(place) == 2 ? number : 8 * number; /* A byte, or a register. */
}

static Facts entry_facts(const Describer *d, LLVMValueRef function) {
  Facts facts = {0};
  LLVMBasicBlockRef entry = LLVMGetFirstBasicBlock(function);
  for (LLVMValueRef one = entry ? LLVMGetFirstInstruction(entry) : NULL; one;
       one = LLVMGetNextInstruction(one))
    collect_facts(d, one, &facts);
  return facts;
}

bool is_descriptor_parameter(Arena *arena, LLVMValueRef parameter) {
  Describer d = {arena, LLVMGetValueContext(parameter)};
  EACH_OF (fact, entry_facts(&d, LLVMGetParamParent(parameter)))
    if (fact.pointer == parameter && has_descriptor(&d, fact.type))
      return true;
  return false;
}

Dummy describe_dummy(Arena *arena, LLVMValueRef parameter) {
  Describer d = {arena, LLVMGetValueContext(parameter)};
  LLVMValueRef procedure = LLVMGetParamParent(parameter);
  LLVMMetadataRef signature = bridge_subprogram_type(LLVMGetSubprogram(procedure));
  unsigned at = 0;
  while (LLVMGetParam(procedure, at++) != parameter)
    continue;
  LLVMMetadataRef type = signature && at < bridge_debug_type(signature).parts
                             ? bridge_debug_part(signature, at)
                             : NULL;
  bool array = type && LLVMGetDINodeTag(type) == TAG_ARRAY;
  LLVMMetadataRef element = array ? base_type(&d, type) : type;
  if (!element || !is_kind(LLVMTypeOf(parameter), LLVMPointerTypeKind))
    return (Dummy){0};
  bool real =
      LLVMGetDINodeTag(element) == TAG_BASE && bridge_debug_encoding(element) == ENCODING_FLOAT;
  uint64_t kind = real ? (uint64_t)byte_size(element) : 0;
  if (!array)
    return (Dummy){kind, 0, 1};
  return (Dummy){kind, metadata_operand(&d, type, RANK) ? 0 : bridge_debug_type(type).parts,
                 kind ? (uint64_t)array_size(&d, type) / kind : 0, has_descriptor(&d, type),
                 metadata_operand(&d, type, ASSOCIATED) || metadata_operand(&d, type, ALLOCATED)};
}

static void note_last_argument(void *last, BridgeRecord record) {
  unsigned argument = record.variable ? bridge_debug_node(record.variable).argument : 0;
  if (argument > *(unsigned *)last)
    *(unsigned *)last = argument;
}

/* The result has a parameter, but no number among the arguments. */
bool has_array_result(LLVMValueRef procedure) {
  unsigned last = 0, count = LLVMCountParams(procedure);
  bridge_each_debug_record(procedure, note_last_argument, &last);
  return last + (count && find_attribute(procedure, count, "nest")) < count;
}

const char *describe_parameters(Arena *arena, LLVMValueRef function) {
  Describer d = {arena, LLVMGetValueContext(function)};
  Facts facts = entry_facts(&d, function);
  for (unsigned i = 0; i < LLVMCountParams(function); i++) {
    LLVMValueRef parameter = LLVMGetParam(function, i), home = parameter_home(parameter);
    EACH (fact, facts) {
      if (fact.pointer == home && fact.is_address)
        fact = (Fact){parameter, fact.type, false, offset_in_home(parameter)};
      if (fact.pointer == parameter) {
        describe_fact(&d, fact, (int)i);
        break;
      }
    }
  }
  return finish_description(&d);
}

/* The function that stands for this fact's type, or null if the type says nothing. */
static LLVMValueRef marker_for(Arena *arena, LLVMModuleRef module, Map *markers, Fact fact) {
  typedef struct {
    Fact fact;
    LLVMValueRef marker;
  } Known;
  typedef VEC(Known) KnownList;
  KnownList *known = RECORD(arena, markers, fact.type, KnownList);
  EACH (one, *known)
    if (one.fact.is_address == fact.is_address && one.fact.offset == fact.offset)
      return one.marker;
  Describer d = {arena, LLVMGetModuleContext(module)};
  describe_fact(&d, fact, 0);
  const char *layout = finish_description(&d);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(d.context, 0);
  LLVMValueRef marker =
      *layout
          ? LLVMAddFunction(module, "adlir.typed",
                            LLVMFunctionType(LLVMVoidTypeInContext(d.context), &pointer, 1, false))
          : NULL;
  if (marker) {
    set_note(marker, NOTE_OP, kind_name(OP_TYPED));
    set_note(marker, NOTE_LAYOUT, layout);
  }
  PUSH(arena, *known, (Known){fact, marker});
  return marker;
}

static LLVMValueRef first_place_after(LLVMValueRef pointer) {
  LLVMValueRef place =
      LLVMIsAArgument(pointer)
          ? LLVMGetFirstInstruction(LLVMGetFirstBasicBlock(LLVMGetParamParent(pointer)))
          : LLVMGetNextInstruction(pointer);
  while (LLVMIsAPHINode(place))
    place = LLVMGetNextInstruction(place);
  return place;
}

void mark_typed_pointers(Arena *arena, LLVMModuleRef module) {
  Describer d = {arena, LLVMGetModuleContext(module)};
  Facts facts = {0};
  EACH_OF (one, all_instructions(arena, module))
    collect_facts(&d, one, &facts);
  Map markers = {0}, marked = {0};
  EACH (fact, facts) {
    if (!fact.type || (fact.is_address && fact.offset) ||
        LLVMGetPointerAddressSpace(LLVMTypeOf(fact.pointer)))
      continue;
    LLVMValueRef marker = marker_for(arena, module, &markers, fact);
    if (!marker || !map_add(arena, &marked, fact.pointer))
      continue;
    LLVMBuilderRef builder = llvm_builder_before(first_place_after(fact.pointer));
    LLVMBuildCall2(builder, LLVMGlobalGetValueType(marker), marker, &fact.pointer, 1, "");
    LLVMDisposeBuilder(builder);
  }
}
