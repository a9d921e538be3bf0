#include "offload/plain.h"

#include "adlir/offload.h"

#include <string.h>

static LLVMValueRef word(LLVMBuilderRef builder, unsigned number) {
  return LLVMConstInt(LLVMInt32TypeInContext(LLVMGetBuilderContext(builder)), number, false);
}

LLVMValueRef build_lane_id(Arena *arena, LLVMBuilderRef builder) {
  LLVMValueRef which = word(builder, AD_LANE_ID);
  LLVMValueRef call = build_runtime_call(arena, builder, "__adlir_coordinate", LLVMTypeOf(which),
                                         LLVM_VALUES(which));
  make_pure(LLVMGetCalledValue(call));
  return call;
}

static LLVMValueRef call_shuffle(Arena *arena, LLVMBuilderRef b, LLVMValueRef value,
                                 LLVMValueRef lane, LLVMValueRef mask) {
  LLVMTypeRef type = LLVMTypeOf(value);
  const char *name = is_kind(type, LLVMIntegerTypeKind) ? "int"
                     : is_kind(type, LLVMFloatTypeKind) ? "float"
                                                        : "double";
  LLVMValueRef call = build_runtime_call(arena, b, format(arena, "__adlir_shuffle_%s", name), type,
                                         LLVM_VALUES(value, lane, mask));
  enum { ONLY_INACCESSIBLE_MEMORY = 3 << 2 };
  add_attribute(LLVMGetCalledValue(call), "convergent", 0);
  add_attribute(LLVMGetCalledValue(call), "nounwind", 0);
  add_attribute(LLVMGetCalledValue(call), "memory", ONLY_INACCESSIBLE_MEMORY);
  return call;
}

Shuffled build_warp_shuffle(Arena *arena, LLVMBuilderRef b, const char *mode, LlvmValues inputs) {
  LLVMValueRef own = build_lane_id(arena, b), last = word(b, 31),
               by = LLVMBuildAnd(b, inputs.items[2], last, "");
  LLVMValueRef groups =
      LLVMBuildAnd(b, LLVMBuildLShr(b, inputs.items[3], word(b, 8), ""), last, "");
  LLVMValueRef first = LLVMBuildAnd(b, own, groups, ""), within = LLVMBuildXor(b, groups, last, "");
  LLVMValueRef bound = LLVMBuildOr(b, first, LLVMBuildAnd(b, inputs.items[3], within, ""), "");
  LLVMValueRef source = same_text(mode, "up")     ? LLVMBuildSub(b, own, by, "")
                        : same_text(mode, "down") ? LLVMBuildAdd(b, own, by, "")
                        : same_text(mode, "bfly")
                            ? LLVMBuildXor(b, own, by, "")
                            : LLVMBuildOr(b, first, LLVMBuildAnd(b, by, within, ""), "");
  LLVMValueRef in_range =
      LLVMBuildICmp(b, same_text(mode, "up") ? LLVMIntSGE : LLVMIntSLE, source, bound, "");
  return (Shuffled){call_shuffle(arena, b, inputs.items[1],
                                 LLVMBuildSelect(b, in_range, source, own, ""), inputs.items[0]),
                    in_range};
}

/* The name goes on as "down.f32", with a p if it also gives the predicate. */
static LLVMValueRef spell_shuffle(Arena *arena, LLVMBuilderRef b, LLVMValueRef call,
                                  const char *rest) {
  Shuffled got = build_warp_shuffle(arena, b, arena_string(arena, rest, strcspn(rest, ".")),
                                    call_arguments(arena, call));
  if (!ends_with(rest, "p"))
    return got.value;
  return LLVMBuildInsertValue(
      b, LLVMBuildInsertValue(b, LLVMGetPoison(LLVMTypeOf(call)), got.value, 0, ""), got.in_range,
      1, "");
}

/* Null for a call that stays. */
static LLVMValueRef spell_call(Arena *arena, LLVMBuilderRef b, LLVMValueRef call) {
  static const char shuffle[] = "llvm.nvvm.shfl.sync.";
  const char *name = name_of(LLVMGetCalledValue(call));
  if (LLVMIsAInlineAsm(LLVMGetCalledValue(call))) {
    LLVMValueRef function = read_assembly(arena, call);
    if (function)
      add_attribute(function, "alwaysinline", 0);
    return function ? build_plain_call(b, function, call_arguments(arena, call)) : NULL;
  }
  if (starts_with(name, shuffle))
    return spell_shuffle(arena, b, call, name + strlen(shuffle));
  if (same_text(name, "llvm.nvvm.read.ptx.sreg.laneid"))
    return build_lane_id(arena, b);
  if (starts_with(name, "llvm.nvvm.ldu.global."))
    return LLVMBuildLoad2(b, LLVMTypeOf(call), LLVMGetOperand(call, 0), "");
  return NULL;
}

/* Arrays of dynamic shared memory all start at the same place. */
static void merge_dynamic_shared(Arena *arena, LLVMModuleRef part) {
  LLVMValueRef first = NULL;
  EACH_OF (symbol, module_symbols(arena, part)) {
    if (!LLVMIsDeclaration(symbol) ||
        LLVMGetPointerAddressSpace(LLVMTypeOf(symbol)) != SPACE_SHARED)
      continue;
    first = first ? first : symbol;
    if (symbol != first)
      LLVMReplaceAllUsesWith(symbol, first);
  }
}

static LLVMValueRef indexed_array(LLVMValueRef one) {
  LLVMValueRef array = one;
  while (is_offset(array = without_casts(array)) || LLVMIsAAddrSpaceCastInst(array))
    array = LLVMGetOperand(array, 0);
  return is_offset(one) &&
                 !LLVMIsAConstant(LLVMGetOperand(one, (unsigned)LLVMGetNumOperands(one) - 1))
             ? array
             : NULL;
}

typedef struct {
  Arena *arena;
  Map branches; /* Loop -> the branches of the loops in it that read a tile. */
} TileLoops;

/* A loop over a tile that the loop around it fills can be gathered only while it is one. LLVM may
 * unroll it afterwards. One that indexes a thread's own array is better unrolled now, as that array
 * then becomes values. */
static bool keep_tile_loops(void *data, const BridgeLoop *loop) {
  TileLoops *loops = data;
  bool uses_tile = false, indexes_own = false;
  for (int i = 0; i < loop->block_count; i++)
    for (LLVMValueRef one = LLVMGetFirstInstruction(loop->blocks[i]); one;
         one = LLVMGetNextInstruction(one)) {
      LLVMValueRef array = indexed_array(one);
      uses_tile |= array && LLVMGetPointerAddressSpace(LLVMTypeOf(array)) == SPACE_SHARED;
      indexes_own |= array && LLVMIsAAllocaInst(array);
    }
  if (!uses_tile)
    return false;
  EACH_OF (branch, *RECORD(loops->arena, &loops->branches, loop->key, LlvmValues))
    LLVMSetMetadata(
        branch,
        LLVMGetMDKindIDInContext(LLVMGetValueContext(branch), "llvm.loop", strlen("llvm.loop")),
        NULL);
  for (int i = 0; loop->parent && !indexes_own && i < loop->block_count; i++) {
    LlvmValues *branches = RECORD(loops->arena, &loops->branches, loop->parent, LlvmValues);
    PUSH(loops->arena, *branches, LLVMGetBasicBlockTerminator(loop->blocks[i]));
  }
  return false;
}

void spell_device_code(Arena *arena, LLVMModuleRef part) {
  if (!is_device_module(part))
    return;
  merge_dynamic_shared(arena, part);
  EACH_FUNCTION (function, part)
    if (!LLVMIsDeclaration(function))
      bridge_visit_loops(function, keep_tile_loops, &(TileLoops){arena});
  LLVMValueRef coordinate = LLVMGetNamedFunction(part, "__adlir_coordinate");
  if (coordinate) /* A loop's step that is an extent then leaves the loop. */
    add_attribute(coordinate, "speculatable", 0);
  EACH_OF (one, all_instructions(arena, part)) {
    if (!is_call(one))
      continue;
    LLVMBuilderRef builder = llvm_builder_before(one);
    LLVMValueRef plain = spell_call(arena, builder, one);
    LLVMDisposeBuilder(builder);
    if (plain)
      replace_instruction(one, plain);
  }
}

static bool is_operation(LLVMValueRef value, LLVMOpcode opcode) {
  return value && LLVMIsAInstruction(value) && LLVMGetInstructionOpcode(value) == opcode;
}

/* The first operand of such an instruction, or null. Only shifts by 32 count. */
static LLVMValueRef under(LLVMValueRef value, LLVMOpcode opcode) {
  if (!is_operation(value, opcode))
    return NULL;
  LLVMValueRef by = opcode == LLVMShl || opcode == LLVMLShr ? LLVMGetOperand(value, 1) : NULL;
  return !by || (LLVMIsAConstantInt(by) && LLVMConstIntGetZExtValue(by) == 32)
             ? LLVMGetOperand(value, 0)
             : NULL;
}

static LLVMValueRef as_shuffle(LLVMValueRef value) {
  return value && is_call(value) &&
                 same_text(name_of(LLVMGetCalledValue(value)), "__adlir_shuffle_int")
             ? value
             : NULL;
}

/* The shuffles of a word's halves, if `bits` puts them together again in this order of operands. */
static bool joins_halves(LLVMValueRef bits, unsigned order, LLVMValueRef halves[2]) {
  halves[0] = as_shuffle(under(LLVMGetOperand(bits, order), LLVMZExt));
  halves[1] = as_shuffle(under(under(LLVMGetOperand(bits, !order), LLVMShl), LLVMZExt));
  LLVMValueRef whole =
      halves[0] && halves[1] ? under(LLVMGetOperand(halves[0], 0), LLVMTrunc) : NULL;
  return whole && LLVMTypeOf(whole) == LLVMTypeOf(bits) &&
         whole == under(under(LLVMGetOperand(halves[1], 0), LLVMTrunc), LLVMLShr) &&
         LLVMGetOperand(halves[0], 1) == LLVMGetOperand(halves[1], 1) &&
         LLVMGetOperand(halves[0], 2) == LLVMGetOperand(halves[1], 2) &&
         LLVMGetInstructionParent(halves[0]) == LLVMGetInstructionParent(halves[1]);
}

static bool is_double(LLVMValueRef value) {
  return value && is_kind(LLVMTypeOf(value), LLVMDoubleTypeKind);
}

static bool is_bits_of_double(Arena *arena, LLVMValueRef before, LLVMValueRef after) {
  EACH_OF (user, users_of(arena, after))
    if (is_operation(user, LLVMBitCast) && is_double(user))
      return true;
  return is_double(under(before, LLVMBitCast));
}

static void join_shuffles(Arena *arena, LLVMValueRef bits) {
  LLVMValueRef halves[2];
  if (!joins_halves(bits, 0, halves) && !joins_halves(bits, 1, halves))
    return;
  LLVMValueRef whole = under(LLVMGetOperand(halves[0], 0), LLVMTrunc);
  if (!is_bits_of_double(arena, whole, bits))
    return;
  LLVMBuilderRef b = llvm_builder_before(halves[0]);
  LLVMValueRef real =
      LLVMBuildBitCast(b, whole, LLVMDoubleTypeInContext(LLVMGetValueContext(bits)), "");
  LLVMValueRef got = LLVMBuildBitCast(
      b, call_shuffle(arena, b, real, LLVMGetOperand(halves[0], 1), LLVMGetOperand(halves[0], 2)),
      LLVMTypeOf(bits), "");
  LLVMValueRef high = LLVMBuildLShr(b, got, LLVMConstInt(LLVMTypeOf(bits), 32, false), "");
  LLVMValueRef pieces[] = {LLVMBuildTrunc(b, got, LLVMTypeOf(halves[0]), ""),
                           LLVMBuildTrunc(b, high, LLVMTypeOf(halves[0]), "")};
  LLVMDisposeBuilder(b);
  LLVMReplaceAllUsesWith(bits, got);
  for (int i = 0; i < 2; i++)
    replace_instruction(halves[i], pieces[i]);
}

/* Looks through the choices between a value and its shuffle. */
static bool is_cast_float(LLVMValueRef bits, int depth) {
  LLVMValueRef cast = under(bits, LLVMBitCast);
  if (cast || !depth)
    return cast && is_kind(LLVMTypeOf(cast), LLVMFloatTypeKind);
  bool chooses = is_operation(bits, LLVMSelect) || is_operation(bits, LLVMPHI) ||
                 is_operation(bits, LLVMFreeze);
  for (int i = 0; chooses && i < LLVMGetNumOperands(bits); i++)
    if (is_cast_float(LLVMGetOperand(bits, (unsigned)i), depth - 1))
      return true;
  return false;
}

static void shuffle_as_float(Arena *arena, LLVMValueRef call) {
  enum { DEEPEST_CHOICE = 4 };
  bool real = is_cast_float(LLVMGetOperand(call, 0), DEEPEST_CHOICE);
  EACH_OF (user, users_of(arena, call))
    real |= is_operation(user, LLVMBitCast) && is_kind(LLVMTypeOf(user), LLVMFloatTypeKind);
  if (!real)
    return;
  LLVMBuilderRef b = llvm_builder_before(call);
  LLVMValueRef value = LLVMBuildBitCast(b, LLVMGetOperand(call, 0),
                                        LLVMFloatTypeInContext(LLVMGetValueContext(call)), "");
  LLVMValueRef got =
      call_shuffle(arena, b, value, LLVMGetOperand(call, 1), LLVMGetOperand(call, 2));
  got = LLVMBuildBitCast(b, got, LLVMTypeOf(call), "");
  LLVMDisposeBuilder(b);
  replace_instruction(call, got);
}

/* The lanes of a warp may come to a barrier of cooperative groups from different places, as to
 * those of a gradient. */
static void spell_barriers(Arena *arena, LLVMModuleRef part) {
  EACH_OF (call, calls_of(arena, part, "llvm.nvvm.barrier.cta.sync.all")) {
    if (!LLVMIsAConstantInt(LLVMGetOperand(call, 0)) || !LLVMIsNull(LLVMGetOperand(call, 0)))
      continue;
    LLVMBuilderRef b = llvm_builder_before(call);
    LLVMValueRef wait =
        build_runtime_call(arena, b, "__adlir_wait_in_sweep", NULL, (LlvmValues){0});
    add_attribute(LLVMGetCalledValue(wait), "convergent", 0);
    LLVMDisposeBuilder(b);
    replace_instruction(call, wait);
  }
}

static bool is_narrow(LLVMValueRef value) {
  return is_kind(LLVMTypeOf(value), LLVMHalfTypeKind) ||
         is_kind(LLVMTypeOf(value), LLVMBFloatTypeKind);
}

/* The runtime's copies know no halves, but the analysis follows them through an integer. */
static void copy_as_integer(LLVMValueRef copy) {
  LLVMValueRef length =
      LLVMIsAMemCpyInst(copy) ? LLVMIsAConstantInt(LLVMGetOperand(copy, 2)) : NULL;
  uint64_t bytes = length ? LLVMConstIntGetZExtValue(length) : 0;
  if (bytes != 2 && bytes != 4)
    return;
  LLVMBuilderRef b = llvm_builder_before(copy);
  LLVMValueRef bits =
      LLVMBuildLoad2(b, LLVMIntTypeInContext(LLVMGetValueContext(copy), 8 * (unsigned)bytes),
                     LLVMGetOperand(copy, 1), "");
  LLVMValueRef accesses[] = {LLVMBuildStore(b, bits, LLVMGetOperand(copy, 0)), bits};
  for (unsigned i = 0; i < 2; i++) {
    LLVMAttributeRef alignment = find_attribute(copy, i + 1, "align");
    LLVMSetAlignment(accesses[i], alignment ? (unsigned)LLVMGetEnumAttributeValue(alignment) : 1);
  }
  LLVMDisposeBuilder(b);
  LLVMInstructionEraseFromParent(copy);
}

/* NVIDIA's headers widen a bfloat16 by a shift. */
static void widen_bfloat(LLVMValueRef real) {
  LLVMValueRef shift =
      is_kind(LLVMTypeOf(real), LLVMFloatTypeKind) ? under(real, LLVMBitCast) : NULL;
  LLVMValueRef by =
      is_operation(shift, LLVMShl) ? LLVMIsAConstantInt(LLVMGetOperand(shift, 1)) : NULL;
  LLVMValueRef bits =
      by && LLVMConstIntGetZExtValue(by) == 16 ? under(LLVMGetOperand(shift, 0), LLVMZExt) : NULL;
  if (!bits || LLVMGetIntTypeWidth(LLVMTypeOf(bits)) != 16)
    return;
  LLVMBuilderRef b = llvm_builder_before(real);
  LLVMValueRef narrow = under(bits, LLVMBitCast);
  narrow = LLVMBuildBitCast(b, narrow ? narrow : bits,
                            LLVMBFloatTypeInContext(LLVMGetValueContext(real)), "");
  replace_instruction(real, LLVMBuildFPExt(b, narrow, LLVMTypeOf(real), ""));
  LLVMDisposeBuilder(b);
}

/* Rounding to 16 bits and back has the derivative 1, as rounding to a float has. */
static void pass_through_rounding(Arena *arena, LLVMValueRef widened) {
  LLVMValueRef narrow = under(widened, LLVMFPExt), exact = under(narrow, LLVMFPTrunc);
  if (!exact || !is_narrow(narrow))
    return;
  LLVMBuilderRef b = llvm_builder_before(widened);
  LLVMTypeRef type = LLVMTypeOf(exact);
  LLVMValueRef fixed = build_runtime_call(
      arena, b, is_double(exact) ? "adlir_detach_rounded_double" : "adlir_detach_rounded_float",
      type, LLVM_VALUES(exact));
  LLVMValueRef rounded = LLVMBuildFPExt(b, LLVMBuildFPTrunc(b, fixed, LLVMTypeOf(narrow), ""),
                                        LLVMTypeOf(widened), "");
  LLVMValueRef zero =
      LLVMBuildFPCast(b, LLVMBuildFSub(b, fixed, exact, ""), LLVMTypeOf(widened), "");
  LLVMValueRef is_finite = LLVMBuildFCmp(b, LLVMRealORD, zero, zero, "");
  LLVMValueRef passed =
      LLVMBuildSelect(b, is_finite, LLVMBuildFSub(b, rounded, zero, ""), rounded, "");
  LLVMDisposeBuilder(b);
  replace_instruction(widened, passed);
}

bool retype_device_values(Arena *arena, LLVMModuleRef part) {
  if (!is_device_module(part))
    return true;
  spell_barriers(arena, part);
  EACH_OF (one, all_instructions(arena, part))
    copy_as_integer(one);
  EACH_OF (one, all_instructions(arena, part))
    widen_bfloat(one);
  EACH_OF (one, all_instructions(arena, part))
    pass_through_rounding(arena, one);
  LlvmValues joins = {0};
  EACH_OF (one, all_instructions(arena, part))
    if (is_operation(one, LLVMOr))
      PUSH(arena, joins, one);
  EACH (bits, joins)
    join_shuffles(arena, bits);
  EACH_OF (call, calls_of(arena, part, "__adlir_shuffle_int"))
    shuffle_as_float(arena, call);
  return run_llvm_passes(part, "function(instsimplify,dce,lcssa)", NULL);
}
