/* Rewrites x86's float intrinsics as LLVM's own vector ops, which the scalarizer then splits. Those
 * that only compare or convert to integers are in the effects table instead. */
#include "import/internal.h"

#include <fnmatch.h>
#include <string.h>

typedef struct {
  Arena *arena;
  LLVMBuilderRef b;
  LLVMModuleRef module;
  LLVMValueRef call, x, y;
  LLVMTypeRef type;
  unsigned lanes, block; /* Lanes in all, and in 128 bits. */
} Simd;

static LLVMValueRef lane_number(const Simd *s, unsigned lane) {
  return LLVMConstInt(LLVMInt32TypeInContext(LLVMGetTypeContext(s->type)), lane, false);
}

static LLVMValueRef shuffle(const Simd *s, LLVMValueRef x, LLVMValueRef y,
                            unsigned (*source)(const Simd *, unsigned)) {
  LLVMValueRef *mask = NEW_ARRAY(s->arena, LLVMValueRef, s->lanes);
  for (unsigned i = 0; i < s->lanes; i++)
    mask[i] = lane_number(s, source(s, i));
  return LLVMBuildShuffleVector(s->b, x, y, LLVMConstVector(mask, s->lanes), "");
}

/* Each block takes its first half from x's pairs in that block, and its second from y's. */
static unsigned first_of_pair(const Simd *s, unsigned lane) {
  unsigned within = lane % s->block, half = s->block / 2;
  return lane - within + within % half * 2 + (within < half ? 0 : s->lanes);
}

static unsigned second_of_pair(const Simd *s, unsigned lane) { return first_of_pair(s, lane) + 1; }
static unsigned alternate(const Simd *s, unsigned lane) { return lane + lane % 2 * s->lanes; }
static unsigned only_lowest(const Simd *s, unsigned lane) { return lane ? lane + s->lanes : 0; }
static unsigned in_order(const Simd *s, unsigned lane) { return lane % (2 * s->lanes); }

static LLVMValueRef maximum(const Simd *s) {
  return LLVMBuildSelect(s->b, LLVMBuildFCmp(s->b, LLVMRealOGT, s->x, s->y, ""), s->x, s->y, "");
}

static LLVMValueRef minimum(const Simd *s) {
  return LLVMBuildSelect(s->b, LLVMBuildFCmp(s->b, LLVMRealOLT, s->x, s->y, ""), s->x, s->y, "");
}

static LLVMValueRef add_pairs(const Simd *s) {
  LLVMValueRef first = shuffle(s, s->x, s->y, first_of_pair);
  return LLVMBuildFAdd(s->b, first, shuffle(s, s->x, s->y, second_of_pair), "");
}

static LLVMValueRef subtract_pairs(const Simd *s) {
  LLVMValueRef first = shuffle(s, s->x, s->y, first_of_pair);
  return LLVMBuildFSub(s->b, first, shuffle(s, s->x, s->y, second_of_pair), "");
}

static LLVMValueRef subtract_and_add(const Simd *s) {
  LLVMValueRef difference = LLVMBuildFSub(s->b, s->x, s->y, "");
  return shuffle(s, difference, LLVMBuildFAdd(s->b, s->x, s->y, ""), alternate);
}

static LLVMValueRef fused(const Simd *s, LLVMValueRef addend) {
  return build_llvm_intrinsic(s->b, s->module, "llvm.fma", LLVM_VALUES(s->x, s->y, addend));
}

/* Null if it names a rounding mode of its own. */
static LLVMValueRef multiply_subtract_and_add(const Simd *s) {
  enum { CURRENT_MODE = 4 };
  if (LLVMGetNumArgOperands(s->call) > 3 &&
      LLVMConstIntGetZExtValue(LLVMGetOperand(s->call, 3)) != CURRENT_MODE)
    return NULL;
  LLVMValueRef z = LLVMGetOperand(s->call, 2);
  return fused(s, shuffle(s, LLVMBuildFNeg(s->b, z, ""), z, alternate));
}

static LLVMValueRef sign_is_set(const Simd *s, LLVMValueRef mask) {
  LLVMTypeRef lane = LLVMIntTypeInContext(LLVMGetTypeContext(s->type), 128 / s->block);
  LLVMValueRef bits = LLVMBuildBitCast(s->b, mask, LLVMVectorType(lane, s->lanes), "");
  return LLVMBuildICmp(s->b, LLVMIntSLT, bits, LLVMConstNull(LLVMTypeOf(bits)), "");
}

static LLVMValueRef blend(const Simd *s) {
  return LLVMBuildSelect(s->b, sign_is_set(s, LLVMGetOperand(s->call, 2)), s->y, s->x, "");
}

static LLVMValueRef divide_one_by(const Simd *s, LLVMValueRef divisor) {
  LLVMValueRef *ones = NEW_ARRAY(s->arena, LLVMValueRef, s->lanes);
  for (unsigned i = 0; i < s->lanes; i++)
    ones[i] = LLVMConstReal(LLVMGetElementType(s->type), 1);
  return LLVMBuildFDiv(s->b, LLVMConstVector(ones, s->lanes), divisor, "");
}

static LLVMValueRef lane_of(const Simd *s, LLVMValueRef vector, unsigned lane) {
  return LLVMBuildExtractElement(s->b, vector, lane_number(s, lane), "");
}

static LLVMValueRef detached(const Simd *s, LLVMValueRef vector) {
  LLVMValueRef all = LLVMGetPoison(s->type);
  for (unsigned i = 0; i < s->lanes; i++)
    all = LLVMBuildInsertElement(s->b, all, build_detach(s->b, s->module, lane_of(s, vector, i)),
                                 lane_number(s, i), "");
  return all;
}

/* The value that the instruction gives, with the derivatives of the function that it approximates.
 */
static LLVMValueRef approximation(const Simd *s, LLVMValueRef exact) {
  LlvmValues arguments = call_arguments(s->arena, s->call);
  EACH (argument, arguments)
    if (LLVMTypeOf(argument) == s->type)
      arguments.items[argument_at] = detached(s, argument);
  LLVMValueRef all = build_plain_call(s->b, LLVMGetCalledValue(s->call), arguments);
  LLVMTypeRef real = LLVMGetElementType(s->type);
  const char *name = s->block == 4 ? "adlir_slopedf" : "adlir_sloped";
  for (unsigned i = 0; i < s->lanes; i++) {
    LLVMValueRef lane = build_runtime_call(
        s->arena, s->b, name, real,
        LLVM_VALUES(lane_of(s, all, i), LLVMConstReal(real, 1), lane_of(s, exact, i)));
    make_pure(LLVMGetCalledValue(lane));
    exact = LLVMBuildInsertElement(s->b, exact, lane, lane_number(s, i), "");
  }
  return exact;
}

static LLVMValueRef reciprocal(const Simd *s) { return approximation(s, divide_one_by(s, s->x)); }

static LLVMValueRef reciprocal_root(const Simd *s) {
  LLVMValueRef root = build_llvm_intrinsic(s->b, s->module, "llvm.sqrt", LLVM_VALUES(s->x));
  return approximation(s, divide_one_by(s, root));
}

/* AVX-512 takes the lanes whose bit is clear from the operand before the mask. */
static LLVMValueRef masked(const Simd *s, LLVMValueRef value, unsigned mask_at) {
  LLVMContextRef context = LLVMGetTypeContext(s->type);
  LLVMValueRef bits = LLVMBuildIntCast2(s->b, LLVMGetOperand(s->call, mask_at),
                                        LLVMIntTypeInContext(context, s->lanes), false, "");
  bits = LLVMBuildBitCast(s->b, bits, LLVMVectorType(LLVMInt1TypeInContext(context), s->lanes), "");
  return LLVMBuildSelect(s->b, bits, value, LLVMGetOperand(s->call, mask_at - 1), "");
}

static LLVMValueRef masked_reciprocal(const Simd *s) { return masked(s, reciprocal(s), 2); }
static LLVMValueRef masked_root(const Simd *s) { return masked(s, reciprocal_root(s), 2); }

static LLVMValueRef rounded(const Simd *s, LLVMValueRef x, LLVMValueRef immediate) {
  static const char *const modes[] = {"llvm.roundeven", "llvm.floor", "llvm.ceil", "llvm.trunc"};
  unsigned long long control = LLVMConstIntGetZExtValue(immediate);
  const char *mode = control & 4 ? "llvm.nearbyint" : modes[control & 3];
  return build_llvm_intrinsic(s->b, s->module, mode, LLVM_VALUES(x));
}

static LLVMValueRef round_all(const Simd *s) { return rounded(s, s->x, s->y); }
static LLVMValueRef round_second(const Simd *s) {
  return rounded(s, s->y, LLVMGetOperand(s->call, 2));
}

/* Null if it keeps some bits of the fraction. */
static LLVMValueRef masked_rounding(const Simd *s) {
  return LLVMConstIntGetZExtValue(s->y) >> 4 ? NULL : masked(s, round_all(s), 3);
}

static LLVMValueRef narrow(const Simd *s) {
  LLVMTypeRef type =
      LLVMVectorType(LLVMGetElementType(s->type), LLVMGetVectorSize(LLVMTypeOf(s->x)));
  return shuffle(s, LLVMBuildFPTrunc(s->b, s->x, type, ""), LLVMConstNull(type), in_order);
}

/* An operand with a bit or a sign for each lane, as booleans. */
static LLVMValueRef lane_mask(const Simd *s, LLVMValueRef mask) {
  bool bits =
      LLVMGetElementType(LLVMTypeOf(mask)) == LLVMInt1TypeInContext(LLVMGetTypeContext(s->type));
  return bits ? mask : sign_is_set(s, mask);
}

static LLVMValueRef call_masked(const Simd *s, const char *name, LLVMValueRef address,
                                LlvmValues inputs) {
  LLVMTypeRef types[] = {s->type, LLVMTypeOf(address)};
  LLVMValueRef function =
      LLVMGetIntrinsicDeclaration(s->module, LLVMLookupIntrinsicID(name, strlen(name)), types, 2);
  return build_plain_call(s->b, function, inputs);
}

static LLVMValueRef masked_load(const Simd *s) {
  return call_masked(s, "llvm.masked.load", s->x,
                     LLVM_VALUES(s->x, lane_mask(s, s->y), LLVMConstNull(s->type)));
}

static LLVMValueRef masked_store(const Simd *s) {
  return call_masked(s, "llvm.masked.store", s->x,
                     LLVM_VALUES(LLVMGetOperand(s->call, 2), s->x, lane_mask(s, s->y)));
}

/* Gathers and scatters have their indices third and their scale last. */
static LLVMValueRef addresses(const Simd *s, LLVMValueRef base, LLVMValueRef *mask) {
  LLVMContextRef context = LLVMGetTypeContext(s->type);
  LLVMTypeRef word = LLVMInt64TypeInContext(context);
  LLVMValueRef indices = LLVMGetOperand(s->call, 2),
               all = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(base), s->lanes));
  LLVMValueRef scale =
      LLVMConstInt(word, LLVMConstIntGetZExtValue(LLVMGetOperand(s->call, 4)), false);
  for (unsigned i = 0; i < s->lanes; i++) {
    LLVMValueRef offset =
        LLVMBuildMul(s->b, LLVMBuildSExt(s->b, lane_of(s, indices, i), word, ""), scale, "");
    LLVMValueRef address =
        LLVMBuildGEP2(s->b, LLVMInt8TypeInContext(context), base, &offset, 1, "");
    all = LLVMBuildInsertElement(s->b, all, address, lane_number(s, i), "");
  }
  *mask = lane_mask(s, *mask);
  return all;
}

static bool has_index_for_each_lane(const Simd *s) {
  return LLVMGetVectorSize(LLVMTypeOf(LLVMGetOperand(s->call, 2))) >= s->lanes;
}

static LLVMValueRef gather(const Simd *s) {
  if (!has_index_for_each_lane(s))
    return NULL;
  LLVMValueRef mask = LLVMGetOperand(s->call, 3), places = addresses(s, s->y, &mask);
  return call_masked(s, "llvm.masked.gather", places, LLVM_VALUES(places, mask, s->x));
}

static LLVMValueRef scatter(const Simd *s) {
  if (!has_index_for_each_lane(s))
    return NULL;
  LLVMValueRef mask = s->y, places = addresses(s, s->x, &mask);
  return call_masked(s, "llvm.masked.scatter", places,
                     LLVM_VALUES(LLVMGetOperand(s->call, 3), places, mask));
}

/* Each lane takes one of `count` from its group of that many, by the bits of its index from `shift`
 * on. Those past the first vector are in `second`. */
static LLVMValueRef permuted(const Simd *s, LLVMValueRef second, unsigned count, unsigned shift) {
  LLVMValueRef all = LLVMGetPoison(s->type);
  for (unsigned i = 0; i < s->lanes; i++) {
    LLVMValueRef index = lane_of(s, s->y, i), chosen = NULL;
    LLVMTypeRef type = LLVMTypeOf(index);
    index = LLVMBuildAnd(s->b, index, LLVMConstInt(type, (count - 1) << shift, false), "");
    for (unsigned k = 0; k < count; k++) {
      LLVMValueRef lane = lane_of(s, k < s->lanes ? s->x : second, (i - i % count + k) % s->lanes);
      LLVMValueRef takes =
          LLVMBuildICmp(s->b, LLVMIntEQ, index, LLVMConstInt(type, k << shift, false), "");
      chosen = chosen ? LLVMBuildSelect(s->b, takes, lane, chosen, "") : lane;
    }
    all = LLVMBuildInsertElement(s->b, all, chosen, lane_number(s, i), "");
  }
  return all;
}

static LLVMValueRef permute_in_blocks(const Simd *s) {
  return permuted(s, NULL, s->block, s->block == 2);
}
static LLVMValueRef permute(const Simd *s) { return permuted(s, NULL, s->lanes, 0); }
static LLVMValueRef permute_two(const Simd *s) {
  return permuted(s, LLVMGetOperand(s->call, 2), 2 * s->lanes, 0);
}

/* The lanes whose bit is set move to the front, or in `expand` come from there. */
static LLVMValueRef packed(const Simd *s, bool expands) {
  LLVMValueRef all = s->y, next = lane_number(s, 0);
  for (unsigned i = 0; i < s->lanes; i++) {
    LLVMValueRef bit = lane_of(s, LLVMGetOperand(s->call, 2), i), own = lane_number(s, i);
    LLVMValueRef lane = LLVMBuildExtractElement(s->b, s->x, expands ? next : own, "");
    all = LLVMBuildSelect(
        s->b, bit, LLVMBuildInsertElement(s->b, all, lane, expands ? own : next, ""), all, "");
    next = LLVMBuildAdd(s->b, next, LLVMBuildZExt(s->b, bit, LLVMTypeOf(next), ""), "");
  }
  return all;
}

static LLVMValueRef compress(const Simd *s) { return packed(s, false); }
static LLVMValueRef expand(const Simd *s) { return packed(s, true); }

/* The immediate of cmpps names one of 16 tests, here as LLVM's predicates. */
static LLVMValueRef compare(const Simd *s) {
  static const LLVMRealPredicate tests[] = {
      LLVMRealOEQ, LLVMRealOLT, LLVMRealOLE, LLVMRealUNO,
      LLVMRealUNE, LLVMRealUGE, LLVMRealUGT, LLVMRealORD,
      LLVMRealUEQ, LLVMRealULT, LLVMRealULE, LLVMRealPredicateFalse,
      LLVMRealONE, LLVMRealOGE, LLVMRealOGT, LLVMRealPredicateTrue};
  LLVMRealPredicate test = tests[LLVMConstIntGetZExtValue(LLVMGetOperand(s->call, 2)) % 16];
  LLVMTypeRef lane = LLVMIntTypeInContext(LLVMGetTypeContext(s->type), 128 / s->block);
  LLVMValueRef holds = LLVMBuildFCmp(s->b, test, s->x, s->y, "");
  return LLVMBuildBitCast(s->b, LLVMBuildSExt(s->b, holds, LLVMVectorType(lane, s->lanes), ""),
                          s->type, "");
}

static const struct {
  const char *pattern;
  LLVMValueRef (*build)(const Simd *);
} intrinsics[] = {{"llvm.x86.*.max.[ps][sd]*", maximum},
                  {"llvm.x86.*.min.[ps][sd]*", minimum},
                  {"llvm.x86.*.hadd.p[sd]*", add_pairs},
                  {"llvm.x86.*.hsub.p[sd]*", subtract_pairs},
                  {"llvm.x86.*.addsub.p[sd]*", subtract_and_add},
                  {"llvm.x86.*.vfmaddsub.p[sd]*", multiply_subtract_and_add},
                  {"llvm.x86.*.blendv*p[sd]*", blend},
                  {"llvm.x86.*.round.p[sd]*", round_all},
                  {"llvm.x86.*.round.s[sd]", round_second},
                  {"llvm.x86.*.rcp.[ps]s*", reciprocal},
                  {"llvm.x86.*.rsqrt.[ps]s*", reciprocal_root},
                  {"llvm.x86.avx512.rcp14.p[sd].*", masked_reciprocal},
                  {"llvm.x86.avx512.rsqrt14.p[sd].*", masked_root},
                  {"llvm.x86.avx512.mask.rndscale.p[sd].*", masked_rounding},
                  {"llvm.x86.*.cvt*pd2*ps*", narrow},
                  {"llvm.x86.*.cmp.[ps][sd]*", compare},
                  {"llvm.x86.avx.maskload.p[sd]*", masked_load},
                  {"llvm.x86.avx.maskstore.p[sd]*", masked_store},
                  {"llvm.x86.avx2.gather.?.p[sd]*", gather},
                  {"llvm.x86.avx512.mask.gather.?p[sd].*", gather},
                  {"llvm.x86.avx512.mask.gather3*.[sd]f", gather},
                  {"llvm.x86.avx512.mask.scatter.?p[sd].*", scatter},
                  {"llvm.x86.avx512.mask.scatter?iv?.[sd]f", scatter},
                  {"llvm.x86.*.vpermilvar.p[sd]*", permute_in_blocks},
                  {"llvm.x86.avx2.permps", permute},
                  {"llvm.x86.avx512.permvar.[sd]f.*", permute},
                  {"llvm.x86.avx512.vpermi2var.p[sd].*", permute_two},
                  {"llvm.x86.avx512.mask.compress.v*f[36][24]", compress},
                  {"llvm.x86.avx512.mask.expand.v*f[36][24]", expand}};

static void rewrite_call(Arena *arena, LLVMValueRef call, LLVMValueRef (*build)(const Simd *)) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  LLVMTypeRef type = LLVMTypeOf(call);
  if (is_kind(type, LLVMVoidTypeKind))
    type = LLVMTypeOf(LLVMGetOperand(call, build == scatter ? 3 : 2));
  Simd s = {arena,
            llvm_builder_before(call),
            LLVMGetGlobalParent(callee),
            call,
            LLVMGetOperand(call, 0),
            LLVMGetOperand(call, 1),
            type,
            LLVMGetVectorSize(type),
            LLVMGetTypeKind(LLVMGetElementType(type)) == LLVMFloatTypeKind ? 4 : 2};
  LLVMValueRef value = build(&s);
  if (fnmatch("*.s[sd]", name_of(callee), 0) == 0)
    value = shuffle(&s, value, s.x, only_lowest);
  LLVMDisposeBuilder(s.b);
  if (value)
    replace_instruction(call, value);
}

static bool picks_extreme(const char *text, const char *constraints) {
  if (starts_with(constraints, "=x,x,0"))
    return fnmatch("m[ai][xn]p[sd] $1, $0", text, 0) == 0;
  return starts_with(constraints, "=x,x,x") && fnmatch("vm[ai][xn]p[sd] $1, $2, $0", text, 0) == 0;
}

/* Eigen uses inline assembly to fix the form of a fused multiply-add, a minimum or a maximum, and
 * with no instruction at all to keep a value from the optimiser. */
static void rewrite_assembly(LLVMModuleRef module, LLVMValueRef call) {
  size_t length;
  LLVMValueRef assembly = LLVMGetCalledValue(call);
  const char *text = LLVMGetInlineAsmAsmString(assembly, &length);
  const char *constraints = LLVMGetInlineAsmConstraintString(assembly, &length);
  unsigned count = LLVMGetNumArgOperands(call);
  LLVMBuilderRef b = llvm_builder_before(call);
  if (!*text && count == 1 && fnmatch("=[!*]*,0[,|]*", constraints, 0) == 0) {
    replace_instruction(call, LLVMGetOperand(call, 0));
  } else if (!*text && count == 2 && fnmatch("=\\**,0[,|]*", constraints, 0) == 0) {
    replace_instruction(call, LLVMBuildStore(b, LLVMGetOperand(call, 1), LLVMGetOperand(call, 0)));
  } else if (count == 2 && picks_extreme(text, constraints)) {
    Simd s = {.b = b, .x = LLVMGetOperand(call, 1), .y = LLVMGetOperand(call, 0)};
    replace_instruction(call, strstr(text, "max") ? maximum(&s) : minimum(&s));
  } else if (count == 3 && fnmatch("vfmadd231p[sd] $1, $2, $0", text, 0) == 0 &&
             starts_with(constraints, "=x,x,x,0")) {
    LLVMValueRef terms[] = {LLVMGetOperand(call, 0), LLVMGetOperand(call, 1),
                            LLVMGetOperand(call, 2)};
    replace_instruction(call,
                        build_llvm_intrinsic(b, module, "llvm.fma", (LlvmValues){terms, 3, 0}));
  }
  LLVMDisposeBuilder(b);
}

static LLVMValueRef uncast(LLVMValueRef value) {
  while (LLVMIsABitCastInst(value))
    value = LLVMGetOperand(value, 0);
  return value;
}

/* A shuffle of doubles that is spelled as one of their halves. */
static void widen_shuffle(Arena *arena, LLVMValueRef cast) {
  LLVMValueRef halves = uncast(cast);
  LLVMTypeRef type = LLVMTypeOf(cast);
  if (!LLVMIsAShuffleVectorInst(halves) || LLVMGetTypeKind(type) != LLVMVectorTypeKind ||
      LLVMGetNumMaskElements(halves) != 2 * LLVMGetVectorSize(type) ||
      LLVMTypeOf(LLVMGetOperand(halves, 0)) != LLVMTypeOf(halves))
    return;
  Simd s = {.type = type, .lanes = LLVMGetVectorSize(type)};
  LLVMValueRef *mask = NEW_ARRAY(arena, LLVMValueRef, s.lanes);
  for (unsigned i = 0; i < s.lanes; i++) {
    int low = LLVMGetMaskValue(halves, 2 * i);
    if (low % 2 || LLVMGetMaskValue(halves, 2 * i + 1) != low + 1)
      return;
    mask[i] = lane_number(&s, (unsigned)low / 2);
  }
  s.b = llvm_builder_before(cast);
  s.x = LLVMBuildBitCast(s.b, uncast(LLVMGetOperand(halves, 0)), type, "");
  s.y = LLVMBuildBitCast(s.b, uncast(LLVMGetOperand(halves, 1)), type, "");
  replace_instruction(cast,
                      LLVMBuildShuffleVector(s.b, s.x, s.y, LLVMConstVector(mask, s.lanes), ""));
  LLVMDisposeBuilder(s.b);
}

static bool is_mask(LLVMValueRef value) {
  LLVMOpcode opcode = LLVMIsAInstruction(value) ? LLVMGetInstructionOpcode(value) : LLVMRet;
  return opcode == LLVMAnd || opcode == LLVMOr || opcode == LLVMXor;
}

static LLVMValueRef mask_in_lanes(LLVMBuilderRef b, LLVMValueRef value, LLVMTypeRef lanes,
                                  int depth) {
  value = uncast(value);
  if (LLVMIsAConstant(value)) /* Only the cast of an instruction is folded later. */
    return LLVMBuildBitCast(b, LLVMBuildFreeze(b, value, ""), lanes, "");
  if (!is_mask(value) || !depth)
    return LLVMBuildBitCast(b, value, lanes, "");
  LLVMValueRef left = mask_in_lanes(b, LLVMGetOperand(value, 0), lanes, depth - 1);
  return LLVMBuildBinOp(b, LLVMGetInstructionOpcode(value), left,
                        mask_in_lanes(b, LLVMGetOperand(value, 1), lanes, depth - 1), "");
}

/* A mask of floats that is spelled as one of their pairs. */
static void narrow_mask(LLVMValueRef cast) {
  LLVMTypeRef type = LLVMTypeOf(cast);
  LLVMTypeRef lanes =
      LLVMVectorType(LLVMInt32TypeInContext(LLVMGetTypeContext(type)), LLVMGetVectorSize(type));
  if (!is_mask(uncast(cast)) || LLVMTypeOf(uncast(cast)) == lanes)
    return;
  LLVMBuilderRef b = llvm_builder_before(cast);
  LLVMSetOperand(cast, 0, mask_in_lanes(b, cast, lanes, 4));
  LLVMDisposeBuilder(b);
}

static bool is_vector_of_floats(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind &&
         LLVMGetTypeKind(LLVMGetElementType(type)) == LLVMFloatTypeKind;
}

void widen_shuffles(Arena *arena, LLVMModuleRef module) {
  EACH_OF (one, all_instructions(arena, module)) {
    if (LLVMIsABitCastInst(one) && is_vector_of_floats(LLVMTypeOf(one)))
      narrow_mask(one);
    if (LLVMIsABitCastInst(one))
      widen_shuffle(arena, one);
  }
}

void rewrite_simd_intrinsics(Arena *arena, LLVMModuleRef module) {
  EACH_OF (one, all_instructions(arena, module))
    if (LLVMIsACallInst(one) && LLVMIsAInlineAsm(LLVMGetCalledValue(one)))
      rewrite_assembly(module, one);
  EACH_FUNCTION (function, module)
    for (int i = 0; i < COUNT_OF(intrinsics); i++) {
      const char *name = name_of(function);
      if (fnmatch(intrinsics[i].pattern, name, 0) ||
          (strstr(name, ".mask") && !strstr(intrinsics[i].pattern, ".mask")))
        continue;
      EACH_OF (call, direct_calls(arena, function))
        rewrite_call(arena, call, intrinsics[i].build);
    }
}
