/* Reads inline PTX, such as that in NVIDIA's headers, into plain IR that can be differentiated. A
 * statement with any instruction that is not known here stays as it is. Cache hints are dropped. */
#include "offload/plain.h"

#include <ctype.h>
#include <llvm-c/Target.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  Arena *arena;
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMBuilderRef b;
  Map registers; /* Name -> its value. */
  /* Of the present instruction. */
  Strings suffixes, operands;
  LLVMValueRef guard;
  LLVMTypeRef type, source_type; /* They differ only where two are written. */
  bool is_pair, failed;
} Reader;

static const char *trimmed(Arena *arena, const char *text, size_t length) {
  for (; length && isspace((unsigned char)*text); length--)
    text++;
  while (length && isspace((unsigned char)text[length - 1]))
    length--;
  return arena_string(arena, text, length);
}

/* At the separators that are not between braces. */
static Strings split(Arena *arena, const char *text, char separator) {
  Strings parts = {0};
  for (const char *at = text, *start = text; start; at++) {
    if (*at == '{' && strchr(at, '}'))
      at = strchr(at, '}');
    if (*at && *at != separator)
      continue;
    PUSH(arena, parts, trimmed(arena, start, (size_t)(at - start)));
    start = *at ? at + 1 : NULL;
  }
  return parts;
}

/* The parts of a vector or an address, or else the operand itself. */
static Strings parts_of(const Reader *r, const char *operand, char separator) {
  bool enclosed = *operand == '{' || *operand == '[';
  return split(r->arena,
               enclosed ? arena_string(r->arena, operand + 1, strlen(operand) - 2) : operand,
               separator);
}

static LLVMTypeRef integer_type(const Reader *r, unsigned bits) {
  return LLVMIntTypeInContext(r->context, bits);
}

static LLVMTypeRef type_named(const Reader *r, const char *name) {
  if (starts_with(name, "f16") || starts_with(name, "bf16"))
    return (*name == 'f' ? LLVMHalfTypeInContext : LLVMBFloatTypeInContext)(r->context);
  if (same_text(name, "f32") || same_text(name, "f64"))
    return (name[1] == '3' ? LLVMFloatTypeInContext : LLVMDoubleTypeInContext)(r->context);
  if (same_text(name, "pred"))
    return integer_type(r, 1);
  long bits = *name && strchr("bus", *name) ? strtol(name + 1, NULL, 10) : 0;
  return bits >= 16 && bits <= 64 ? integer_type(r, (unsigned)bits) : NULL;
}

static unsigned bits_of(const Reader *r, LLVMTypeRef type) {
  return (unsigned)LLVMSizeOfTypeInBits(LLVMGetModuleDataLayout(r->module), type);
}

static bool is_integer_type(LLVMTypeRef type) { return is_kind(type, LLVMIntegerTypeKind); }
static bool has(const Reader *r, const char *suffix) { return contains(r->suffixes, suffix); }

static LLVMValueRef give_up(Reader *r, LLVMTypeRef type) {
  r->failed = true;
  return LLVMGetPoison(type);
}

static LLVMValueRef as_type(Reader *r, LLVMValueRef value, LLVMTypeRef type) {
  if (bits_of(r, LLVMTypeOf(value)) != bits_of(r, type))
    return give_up(r, type);
  bool pointer =
      is_kind(type, LLVMPointerTypeKind) || is_kind(LLVMTypeOf(value), LLVMPointerTypeKind);
  if (pointer && LLVMTypeOf(value) != type && !is_integer_type(type) &&
      !is_integer_type(LLVMTypeOf(value)))
    return give_up(r, type);
  return LLVMTypeOf(value) == type
             ? value
             : LLVMBuildCast(r->b,
                             pointer ? LLVMGetCastOpcode(value, false, type, false) : LLVMBitCast,
                             value, type, "");
}

static LLVMValueRef read_literal(Reader *r, const char *text, LLVMTypeRef type) {
  char *end;
  bool is_bits = text[0] == '0' && text[1] && strchr("fFdD", text[1]);
  unsigned long long number = strtoull(text + (is_bits ? 2 : 0), &end, is_bits ? 16 : 0);
  if (*end == '.' && !is_integer_type(type) && !is_kind(type, LLVMPointerTypeKind))
    return LLVMConstReal(type, strtod(text, NULL));
  if ((*end && !same_text(end, "U")) || is_kind(type, LLVMPointerTypeKind))
    return give_up(r, type);
  return as_type(r,
                 LLVMConstInt(integer_type(r, bits_of(r, type)),
                              number & (UINT64_MAX >> (64 - bits_of(r, type))), false),
                 type);
}

static LLVMValueRef read_as(Reader *r, const char *operand, LLVMTypeRef type) {
  if (isdigit((unsigned char)*operand) || *operand == '-')
    return read_literal(r, operand, type);
  if (*operand == '!')
    return LLVMBuildNot(r->b, read_as(r, operand + 1, type), "");
  if (same_text(operand, "%laneid"))
    return as_type(r, build_lane_id(r->arena, r->b), type);
  LLVMValueRef value = map_get(&r->registers, text_key(r->context, operand));
  return value ? as_type(r, value, type) : give_up(r, type);
}

static LLVMValueRef operand_as(Reader *r, int at, LLVMTypeRef type) {
  return at < r->operands.count ? read_as(r, r->operands.items[at], type) : give_up(r, type);
}

static void assign(Reader *r, const char *name, LLVMValueRef value) {
  if (r->guard)
    value = LLVMBuildSelect(r->b, r->guard, value, read_as(r, name, LLVMTypeOf(value)), "");
  map_put(r->arena, &r->registers, text_key(r->context, name), value);
}

static LLVMValueRef piece_of(Reader *r, LLVMValueRef whole, int at, LLVMTypeRef type) {
  LLVMValueRef shift =
      LLVMConstInt(LLVMTypeOf(whole), (unsigned)at * (uint64_t)bits_of(r, type), false);
  return as_type(r,
                 LLVMBuildTrunc(r->b, LLVMBuildLShr(r->b, whole, shift, ""),
                                integer_type(r, bits_of(r, type)), ""),
                 type);
}

/* The first is the lowest. */
static LLVMValueRef join(Reader *r, LlvmValues pieces) {
  unsigned bits = bits_of(r, LLVMTypeOf(pieces.items[0]));
  LLVMTypeRef type = integer_type(r, bits * (unsigned)pieces.count);
  LLVMValueRef whole = LLVMConstNull(type);
  EACH (piece, pieces) {
    LLVMValueRef wide = LLVMBuildZExt(r->b, as_type(r, piece, integer_type(r, bits)), type, "");
    whole = LLVMBuildOr(r->b, whole,
                        LLVMBuildShl(r->b, wide,
                                     LLVMConstInt(type, (unsigned)piece_at * (uint64_t)bits, false),
                                     ""),
                        "");
  }
  return pieces.count == 1 ? pieces.items[0] : whole;
}

static void read_move(Reader *r) {
  Strings targets = parts_of(r, r->operands.items[0], ','),
          sources = parts_of(r, LAST(r->operands), ',');
  unsigned bits = bits_of(r, r->type);
  LlvmValues pieces = {0};
  EACH (source, sources)
    PUSH(r->arena, pieces,
         read_as(r, source,
                 sources.count > 1 ? integer_type(r, bits / (unsigned)sources.count) : r->type));
  LLVMValueRef whole = join(r, pieces);
  EACH (target, targets)
    assign(r, target,
           targets.count == 1 ? whole
                              : piece_of(r, as_type(r, whole, integer_type(r, bits)), target_at,
                                         integer_type(r, bits / (unsigned)targets.count)));
}

/* Of element `at`. Accesses that order or that name another space stay in their assembly. */
static LLVMValueRef address_of(Reader *r, const char *operand, int at) {
  static const char *const plain[] = {"global", "nc", "ca", "cg", "cs",  "lu",   "cv",
                                      "wb",     "wt", "v2", "v4", "add", "noftz"};
  EACH (suffix, r->suffixes)
    r->failed |= !type_named(r, suffix) && !starts_with(suffix, "L1::") &&
                 !starts_with(suffix, "L2::") &&
                 !contains((Strings){(const char **)plain, COUNT_OF(plain), 0}, suffix);
  r->failed |= r->guard || *operand != '[';
  Strings parts = parts_of(r, operand, '+');
  uint64_t offset = parts.count > 1 ? strtoull(parts.items[1], NULL, 0) : 0;
  r->failed |= parts.count > 1 && !isdigit((unsigned char)*parts.items[1]);
  return build_byte_offset(r->b,
                           read_as(r, parts.items[0], LLVMPointerTypeInContext(r->context, 0)),
                           offset + (unsigned)at * bits_of(r, r->type) / 8);
}

static void read_load(Reader *r) {
  EACH_OF (target, parts_of(r, r->operands.items[0], ','))
    assign(r, target,
           LLVMBuildLoad2(r->b, r->type, address_of(r, LAST(r->operands), target_at), ""));
}

static void read_store(Reader *r) {
  EACH_OF (source, parts_of(r, LAST(r->operands), ','))
    LLVMBuildStore(r->b, read_as(r, source, r->type),
                   address_of(r, r->operands.items[0], source_at));
}

static LLVMValueRef lane_of(Reader *r, int at, int lane) {
  return r->is_pair ? piece_of(r, operand_as(r, at, integer_type(r, 32)), lane, r->type)
                    : operand_as(r, at, r->source_type);
}

static void read_atomic(Reader *r) {
  r->failed |= !has(r, "add") || is_integer_type(r->type) || r->operands.count != 3;
  LlvmValues olds = {0};
  for (int lane = 0; !r->failed && lane <= r->is_pair; lane++)
    PUSH(r->arena, olds,
         LLVMBuildAtomicRMW(r->b, LLVMAtomicRMWBinOpFAdd, address_of(r, r->operands.items[1], lane),
                            lane_of(r, 2, lane), LLVMAtomicOrderingMonotonic, false));
  if (!r->failed)
    assign(r, r->operands.items[0], join(r, olds));
}

static void read_shuffle(Reader *r) {
  LLVMTypeRef word = integer_type(r, 32);
  Strings targets = split(r->arena, r->operands.items[0], '|');
  r->failed |= r->guard || r->suffixes.count != 3 || !has(r, "sync");
  if (r->failed)
    return;
  Shuffled got = build_warp_shuffle(r->arena, r->b, r->suffixes.items[1],
                                    LLVM_VALUES(operand_as(r, 4, word), operand_as(r, 1, word),
                                                operand_as(r, 2, word), operand_as(r, 3, word)));
  assign(r, targets.items[0], got.value);
  if (targets.count > 1)
    assign(r, targets.items[1], got.in_range);
}

/* Numbers of 16 bits are computed on as floats. */
static LLVMValueRef widened(Reader *r, LLVMValueRef value) {
  bool narrow = !is_integer_type(LLVMTypeOf(value)) && bits_of(r, LLVMTypeOf(value)) == 16;
  return narrow ? LLVMBuildFPExt(r->b, value, LLVMFloatTypeInContext(r->context), "") : value;
}

static LLVMValueRef call_libdevice(Reader *r, const char *name, LlvmValues inputs) {
  LLVMTypeRef type = LLVMTypeOf(inputs.items[0]);
  return build_runtime_call(r->arena, r->b,
                            format(r->arena, "__nv_%s%s", name, bits_of(r, type) == 32 ? "f" : ""),
                            type, inputs);
}

static LLVMValueRef compute(Reader *r, const char *opcode, LlvmValues in) {
  static const struct {
    const char *opcode;
    unsigned of_floats, of_integers; /* An LLVMOpcode, or 0. */
  } binary[] = {{"add", LLVMFAdd, LLVMAdd}, {"sub", LLVMFSub, LLVMSub}, {"mul", LLVMFMul},
                {"div", LLVMFDiv},          {"and", 0, LLVMAnd},        {"or", 0, LLVMOr},
                {"xor", 0, LLVMXor}};
  static const struct {
    const char *opcode, *function;
    int arity;
  } calls[] = {{"fma", "fma", 3},  {"mad", "fma", 3},   {"min", "fmin", 2},    {"max", "fmax", 2},
               {"abs", "fabs", 1}, {"sqrt", "sqrt", 1}, {"rsqrt", "rsqrt", 1}, {"sin", "sin", 1},
               {"cos", "cos", 1},  {"ex2", "exp2", 1},  {"lg2", "log2", 1},    {"tanh", "tanh", 1}};
  bool integers = is_integer_type(r->type);
  for (int i = 0; i < COUNT_OF(binary) && in.count == 2; i++)
    if (same_text(opcode, binary[i].opcode) &&
        (integers ? binary[i].of_integers : binary[i].of_floats))
      return LLVMBuildBinOp(r->b, integers ? binary[i].of_integers : binary[i].of_floats,
                            in.items[0], in.items[1], "");
  for (int i = 0; i < COUNT_OF(calls) && !integers; i++)
    if (same_text(opcode, calls[i].opcode) && in.count == calls[i].arity)
      return call_libdevice(r, calls[i].function, in);
  if (!integers && in.count == 1 && same_text(opcode, "neg"))
    return LLVMBuildFNeg(r->b, in.items[0], "");
  if (!integers && in.count == 1 && same_text(opcode, "rcp"))
    return LLVMBuildFDiv(r->b, LLVMConstReal(LLVMTypeOf(in.items[0]), 1), in.items[0], "");
  return give_up(r, LLVMTypeOf(in.items[0]));
}

/* Any other suffix changes the result by more than its rounding. */
static void require_plain(Reader *r) {
  EACH (suffix, r->suffixes)
    r->failed |= !type_named(r, suffix) &&
                 !contains(LIST(Strings, const char *, "rn", "ftz", "approx", "full"), suffix);
}

static void read_arithmetic(Reader *r, const char *opcode) {
  require_plain(r);
  LlvmValues lanes = {0};
  for (int lane = 0; lane <= r->is_pair; lane++) {
    LlvmValues inputs = {0};
    for (int i = 1; i < r->operands.count; i++)
      PUSH(r->arena, inputs, widened(r, lane_of(r, i, lane)));
    PUSH(r->arena, lanes, build_converted(r->b, compute(r, opcode, inputs), r->type));
  }
  assign(r, r->operands.items[0], join(r, lanes));
}

static bool is_signed(const Reader *r) { return has(r, "s16") || has(r, "s32") || has(r, "s64"); }

/* Two floats become a pair with the first in its upper half. */
static void read_conversion(Reader *r) {
  require_plain(r);
  r->failed |= is_integer_type(r->type) || r->operands.count != 2 + r->is_pair;
  LlvmValues lanes = {0};
  for (int i = r->operands.count - 1; i && !r->failed; i--) {
    LLVMValueRef value = widened(r, operand_as(r, i, r->source_type));
    PUSH(r->arena, lanes,
         LLVMTypeOf(value) == r->type
             ? value
             : LLVMBuildCast(r->b, LLVMGetCastOpcode(value, is_signed(r), r->type, true), value,
                             r->type, ""));
  }
  if (!r->failed)
    assign(r, r->operands.items[0], join(r, lanes));
}

static void read_comparison(Reader *r) {
  /* In the order of LLVM's predicates. */
  Strings tests = LIST(Strings, const char *, "", "eq", "gt", "ge", "lt", "le", "ne", "num", "nan",
                       "equ", "gtu", "geu", "ltu", "leu", "neu");
  LLVMValueRef answer = NULL;
  EACH (test, tests)
    if (same_text(test, r->suffixes.items[0]) && !is_integer_type(r->type))
      answer =
          LLVMBuildFCmp(r->b, (LLVMRealPredicate)test_at, widened(r, operand_as(r, 1, r->type)),
                        widened(r, operand_as(r, 2, r->type)), "");
  r->failed |= !answer || r->is_pair || r->operands.count != 3;
  if (answer)
    assign(r, r->operands.items[0], answer);
}

static void read_selection(Reader *r) {
  assign(r, r->operands.items[0],
         LLVMBuildSelect(r->b, operand_as(r, 3, integer_type(r, 1)), operand_as(r, 1, r->type),
                         operand_as(r, 2, r->type), ""));
}

static void read_instruction(Reader *r, const char *word) {
  static const struct {
    const char *opcode;
    void (*read)(Reader *);
  } readers[] = {{"mov", read_move},        {"ld", read_load},       {"st", read_store},
                 {"atom", read_atomic},     {"shfl", read_shuffle},  {"cvt", read_conversion},
                 {"setp", read_comparison}, {"selp", read_selection}};
  Strings names = split(r->arena, word, '.');
  r->suffixes = (Strings){names.items + 1, names.count - 1, 0};
  r->type = NULL;
  r->is_pair = strstr(word, "16x2");
  EACH (suffix, r->suffixes) {
    r->source_type = type_named(r, suffix) ? type_named(r, suffix) : r->source_type;
    r->type = r->type ? r->type : type_named(r, suffix);
  }
  if ((r->failed |= !r->type || r->operands.count < 2))
    return;
  for (int i = 0; i < COUNT_OF(readers); i++)
    if (same_text(names.items[0], readers[i].opcode)) {
      readers[i].read(r);
      return;
    }
  read_arithmetic(r, names.items[0]);
}

static void read_statement(Reader *r, const char *text) {
  static const char blanks[] = " \t\r\n";
  text += strspn(text, " \t\r\n{}");
  if (!*text || starts_with(text, ".reg"))
    return;
  r->guard = *text == '@' ? read_as(r, arena_string(r->arena, text + 1, strcspn(text + 1, blanks)),
                                    integer_type(r, 1))
                          : NULL;
  text += r->guard ? strcspn(text, blanks) : 0;
  text += strspn(text, blanks);
  size_t length = strcspn(text, " \t\r\n{[$");
  r->operands = split(r->arena, text + length, ',');
  read_instruction(r, arena_string(r->arena, text, length));
}

/* The outputs come first. An input may be tied to one, by its number. */
static int bind_inputs(Reader *r, const char *constraints, LLVMValueRef function) {
  int outputs = 0;
  LLVMValueRef next = LLVMGetFirstParam(function);
  EACH_OF (constraint, split(r->arena, constraints, ',')) {
    outputs += *constraint == '=';
    r->failed |= strchr(constraint, '*') != NULL;
    if (*constraint == '=' || *constraint == '~' || !next)
      continue;
    assign(r,
           isdigit((unsigned char)*constraint) ? format(r->arena, "$%s", constraint)
                                               : format(r->arena, "$%d", constraint_at),
           next);
    next = LLVMGetNextParam(next);
  }
  return outputs;
}

static LLVMValueRef gather_outputs(Reader *r, int count, LLVMTypeRef type) {
  if (count < 2)
    return count ? read_as(r, "$0", type) : NULL;
  LLVMValueRef all = LLVMGetPoison(type);
  for (unsigned i = 0; i < (unsigned)count; i++)
    all = LLVMBuildInsertValue(
        r->b, all, read_as(r, format(r->arena, "$%u", i), LLVMStructGetTypeAtIndex(type, i)), i,
        "");
  return all;
}

LLVMValueRef read_assembly(Arena *arena, LLVMValueRef call) {
  LLVMValueRef assembly = LLVMGetCalledValue(call);
  LLVMValueRef function =
      add_private_function(arena, function_of(call), "adlir.assembly", LLVMTypeOf(call),
                           value_types(arena, call_arguments(arena, call)));
  Reader r = {arena, LLVMGetValueContext(call), LLVMGetGlobalParent(function),
              begin_body(function)};
  size_t length;
  const char *text = LLVMGetInlineAsmConstraintString(assembly, &length);
  int outputs = bind_inputs(&r, arena_string(arena, text, length), function);
  text = LLVMGetInlineAsmAsmString(assembly, &length);
  char *rest = arena_string(arena, text, length);
  r.failed |= !strchr(rest, ';');
  while (rest && !r.failed)
    read_statement(&r, strsep(&rest, ";"));
  build_return(r.b, gather_outputs(&r, outputs, LLVMTypeOf(call)));
  LLVMDisposeBuilder(r.b);
  if (r.failed)
    LLVMDeleteFunction(function);
  return r.failed ? NULL : function;
}
