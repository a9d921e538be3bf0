/* Simplifies the code to differentiate, the same way at every -O level. Unrolling, vectorising and
 * instcombine wait until afterwards: they hide loops, struct members and the types of values. Only
 * the shortest loops are unrolled, and those of elements, so that small arrays become values. */
#include "import/internal.h"
#include "import/prepare/plans.h"
#include "ir/tables.h"
#include "parallel/openmp.h"

#include <string.h>

#define CLEAN_UP "sroa,early-cse<memssa>,instsimplify,simplifycfg"

/* With no target to ask, these two expand everything. */
static const char vector_passes[] = "function(scalarize-masked-mem-intrin,expand-reductions)";
static const char inlining_passes[] =
    "function(lower-expect," CLEAN_UP "),always-inline,"
    "cgscc(devirt<4>(inline,function(" CLEAN_UP ",sccp,gvn," CLEAN_UP "))),globaldce";
static const char scalar_passes[] =
    "function(lower-constant-intrinsics,scalarizer<load-store>,instsimplify,early-cse)";
/* Rotation takes quadratic time if it has to keep MemorySSA up to date. Load PRE would turn a
 * stencil's loads into carried values, which have to be saved and do not vectorise. */
static const char loop_passes[] =
    "function(" CLEAN_UP ",loop-mssa(licm<no-allowspeculation>),loop(loop-rotate),loop-mssa(licm),"
    "simplifycfg,loop-unroll<O2;no-partial;no-runtime;no-peeling;no-upperbound;full-unroll-max=4>"
    "," CLEAN_UP ",loop-mssa(licm),gvn<no-load-pre>,loop(indvars,loop-deletion),dse,adce," CLEAN_UP
    "),globaldce";
static const char shaping_passes[] =
    "function(dce,lower-switch,unreachableblockelim,fix-irreducible,loop-simplify,lcssa)";

/* An inlined call costs no tape frame and shows the analysis its arguments. */
static const char inline_threshold[] = "2500";

static bool reaches_return(Arena *arena, LLVMBasicBlockRef start, Map *seen) {
  VEC(LLVMBasicBlockRef) work = {0};
  PUSH(arena, work, start);
  EACH (block, work) {
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    if (LLVMIsAReturnInst(last))
      return true;
    for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++)
      if (map_add(arena, seen, LLVMGetSuccessor(last, i)))
        PUSH(arena, work, LLVMGetSuccessor(last, i));
  }
  return false;
}

/* The calls by which C++, D and Rust begin to handle an exception. */
bool catches_and_resumes(Arena *arena, LLVMValueRef call) {
  static const char *const handlers[] = {"__cxa_begin_catch", "_d_eh_enter_catch",
                                         "catch_unwind7cleanup"};
  for (int i = 0; i < COUNT_OF(handlers) && is_call(call); i++)
    if (strstr(name_of(LLVMGetCalledValue(call)), handlers[i]))
      return reaches_return(arena, LLVMGetInstructionParent(call), &(Map){0});
  return false;
}

/* Why a function has to stay a black box, or null. */
static const char *obstacle_in(Arena *arena, LLVMValueRef function) {
  if (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)))
    return "takes variable arguments";
  EACH_OF (one, instructions_of(arena, function)) {
    if (LLVMIsAIndirectBrInst(one) || LLVMIsACallBrInst(one))
      return "uses a computed goto";
    if (is_call(one) && find_attribute(one, LLVMAttributeFunctionIndex, "returns_twice"))
      return "calls setjmp";
    if (catches_and_resumes(arena, one) && !starts_with(name_of(LLVMGetCalledValue(one)), "__cxa_"))
      return "catches exceptions";
  }
  return NULL;
}

static bool accesses_integer_member(LLVMValueRef access) {
  bool store = LLVMIsAStoreInst(access);
  LLVMValueRef member = store || LLVMIsALoadInst(access) ? LLVMGetOperand(access, store) : NULL;
  if (!member || !LLVMIsAGetElementPtrInst(member) || LLVMGetNumOperands(member) != 3)
    return false;
  LLVMTypeRef record = LLVMGetGEPSourceElementType(member);
  if (LLVMGetTypeKind(record) != LLVMStructTypeKind || LLVMIsLiteralStruct(record))
    return false;
  LLVMTypeRef type = LLVMStructGetTypeAtIndex(
      record, (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(member, 2)));
  const char *name = LLVMGetStructName(record); /* Linking may leave a struct without one. */
  return LLVMGetTypeKind(type) == LLVMIntegerTypeKind && !(name && starts_with(name, "union.")) &&
         type == LLVMTypeOf(store ? LLVMGetOperand(access, 0) : access);
}

/* -O0 gives no TBAA, which is how the analysis knows that an access is to an integer member. A tag
 * under a root of our own says so too, and sets nothing apart from anything else. */
static void tag_integer_member(LLVMValueRef access) {
  LLVMContextRef context = LLVMGetValueContext(access);
  unsigned kind = LLVMGetMDKindIDInContext(context, "tbaa", 4);
  if (LLVMGetMetadata(access, kind))
    return;
  LLVMMetadataRef name = LLVMMDStringInContext2(context, "Adlir", 5);
  LLVMMetadataRef zero = LLVMValueAsMetadata(LLVMConstNull(LLVMInt64TypeInContext(context)));
  LLVMMetadataRef type[] = {LLVMMDStringInContext2(context, "integer", 7),
                            LLVMMDNodeInContext2(context, &name, 1), zero};
  LLVMMetadataRef integer = LLVMMDNodeInContext2(context, type, 3),
                  tag[] = {integer, integer, zero};
  LLVMSetMetadata(access, kind,
                  LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, tag, 3)));
}

/* A derivative does not set errno, which would keep every load of an int inside its loop. */
static void forget_errno(LLVMValueRef call) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  if (!LLVMIsAFunction(callee) || !LLVMIsDeclaration(callee) || !is_libm_rule(name_of(callee)))
    return;
  unsigned memory = LLVMGetEnumAttributeKindForName("memory", strlen("memory"));
  LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                           LLVMCreateEnumAttribute(LLVMGetValueContext(call), memory, 0));
}

/* The annotations of integers that remain are those of ad_checkpoint. */
static bool is_foreign_annotation(LLVMValueRef call) {
  if (!is_call(call) || !starts_with(name_of(LLVMGetCalledValue(call)), "llvm.annotation."))
    return false;
  LLVMValueRef global = LLVMGetOperand(call, 1);
  LLVMValueRef text = LLVMIsAGlobalVariable(global) ? LLVMGetInitializer(global) : NULL;
  static const char own[] = "adlir.checkpoint";
  size_t length = 0;
  bool is_text = text && LLVMIsAConstantDataArray(text) && LLVMIsConstantString(text);
  const char *bytes = is_text ? LLVMGetAsString(text, &length) : NULL;
  return length != sizeof own || memcmp(bytes, own, length) != 0;
}

void hide_obstacles(Arena *arena, LLVMModuleRef part) {
  EACH_FUNCTION (function, part) {
    const char *obstacle = LLVMIsDeclaration(function) ? NULL : obstacle_in(arena, function);
    if (!LLVMIsDeclaration(function) && is_detach_function(name_of(function))) {
      bridge_delete_body(function);
      add_attribute(function, "memory", 0);
      add_attribute(function, "willreturn", 0);
    } else if (obstacle) {
      note_own_uses(arena, function);
      set_note(function, NOTE_OPAQUE, obstacle);
      bridge_delete_body(function);
    }
  }
}

static void prepare_function(Arena *arena, LLVMValueRef function) {
  if (find_attribute(function, LLVMAttributeFunctionIndex, "optnone")) {
    remove_attribute(function, "optnone");
    remove_attribute(function, "noinline");
  }
  if (get_note(arena, function, NOTE_NO_DIFF) || get_note(arena, function, NOTE_RULES))
    forbid_inlining(function);
  else if (get_note(arena, function, NOTE_THUNK))
    add_attribute(function, "alwaysinline", 0); /* An inner request belongs to the outer one. */
  set_note(function, "function-inline-threshold", inline_threshold);
  EACH_OF (one, instructions_of(arena, function)) {
    if (LLVMIsAInvokeInst(one))
      bridge_invoke_to_call(one);
    else if (is_foreign_annotation(one))
      replace_instruction(one, LLVMGetOperand(one, 0));
    else if (is_call(one))
      forget_errno(one);
    else if (accesses_integer_member(one))
      tag_integer_member(one);
  }
}

/* LLVM replaces x by 2 where x == 2 holds, and x's derivative goes with it. So it sees such tests
 * as calls, named after their predicate. */
static const char comparison_prefix[] = "adlir.compare.";

static void hide_comparison(Arena *arena, LLVMModuleRef part, LLVMValueRef compare) {
  LLVMValueRef sides[] = {LLVMGetOperand(compare, 0), LLVMGetOperand(compare, 1)};
  LLVMTypeRef types[] = {LLVMTypeOf(sides[0]), LLVMTypeOf(sides[0])};
  char *type_name = LLVMPrintTypeToString(types[0]);
  const char *name =
      format(arena, "%s%c.%s", comparison_prefix, 'a' + LLVMGetFCmpPredicate(compare), type_name);
  LLVMDisposeMessage(type_name);
  LLVMTypeRef type = LLVMFunctionType(LLVMTypeOf(compare), types, 2, false);
  LLVMValueRef stand_in = LLVMGetOrInsertFunction(part, name, strlen(name), type);
  make_pure(stand_in);
  LLVMBuilderRef builder = llvm_builder_before(compare);
  replace_instruction(compare, LLVMBuildCall2(builder, type, stand_in, sides, 2, ""));
  LLVMDisposeBuilder(builder);
}

static void restore_comparison(LLVMValueRef call, const char *name) {
  LLVMRealPredicate predicate = (LLVMRealPredicate)(name[strlen(comparison_prefix)] - 'a');
  LLVMBuilderRef builder = llvm_builder_before(call);
  replace_instruction(call, LLVMBuildFCmp(builder, predicate, LLVMGetOperand(call, 0),
                                          LLVMGetOperand(call, 1), ""));
  LLVMDisposeBuilder(builder);
}

/* LLVM draws no such conclusion from a test of vectors. */
static bool tests_equality(LLVMValueRef instruction) {
  if (LLVMGetTypeKind(LLVMTypeOf(instruction)) != LLVMIntegerTypeKind)
    return false;
  LLVMRealPredicate test =
      LLVMIsAFCmpInst(instruction) ? LLVMGetFCmpPredicate(instruction) : LLVMRealPredicateFalse;
  return test == LLVMRealOEQ || test == LLVMRealUEQ || test == LLVMRealONE || test == LLVMRealUNE;
}

/* These hints would be wrong for a reverse sweep, which comes back to memory later. */
static void drop_hints(LLVMValueRef instruction) {
  static const char *const kinds[] = {"alias.scope", "noalias", "llvm.access.group",
                                      "invariant.group"};
  for (int i = 0; i < COUNT_OF(kinds); i++)
    LLVMSetMetadata(instruction,
                    LLVMGetMDKindIDInContext(LLVMGetValueContext(instruction), kinds[i],
                                             (unsigned)strlen(kinds[i])),
                    NULL);
  const char *name = is_call(instruction) ? name_of(LLVMGetCalledValue(instruction)) : "";
  if (starts_with(name, "llvm.lifetime.") || same_text(name, "llvm.assume") ||
      same_text(name, "llvm.experimental.noalias.scope.decl") ||
      starts_with(name, "llvm.invariant.end") || same_text(name, "llvm.fake.use"))
    LLVMInstructionEraseFromParent(instruction);
  else if (starts_with(name, "llvm.invariant.start"))
    replace_instruction(instruction, LLVMConstNull(LLVMTypeOf(instruction)));
  else if (starts_with(name, "llvm.threadlocal.address") || ends_with(name, ".invariant.group.p0"))
    replace_instruction(instruction, LLVMGetOperand(instruction, 0));
  else if (starts_with(name, comparison_prefix))
    restore_comparison(instruction, name);
}

static bool are_other_members(LLVMValueRef a, LLVMValueRef b) {
  for (unsigned i = 0; i < LLVMGetNumIndices(a) && i < LLVMGetNumIndices(b); i++)
    if (LLVMGetIndices(a)[i] != LLVMGetIndices(b)[i])
      return true;
  return false;
}

/* flang builds a descriptor by inserting into a constant, which holds its rank and element size.
 * Only instcombine would look past the insertions. */
static bool expose_constant_members(Arena *arena, LLVMModuleRef part) {
  bool any = false;
  EACH_OF (one, all_instructions(arena, part)) {
    if (!LLVMIsAExtractValueInst(one))
      continue;
    LLVMValueRef whole = LLVMGetOperand(one, 0);
    while (LLVMIsAInsertValueInst(whole) && are_other_members(whole, one))
      whole = LLVMGetOperand(whole, 0);
    if (LLVMIsAConstantStruct(whole)) {
      LLVMSetOperand(one, 0, whole);
      any = true;
    }
  }
  return any;
}

bool inline_part(Arena *arena, LLVMModuleRef part, LLVMTargetMachineRef machine) {
  EACH_FUNCTION (function, part)
    if (!LLVMIsDeclaration(function))
      prepare_function(arena, function);
  rewrite_simd_intrinsics(arena, part);
  EACH_OF (one, all_instructions(arena, part))
    if (tests_equality(one))
      hide_comparison(arena, part, one);
  if (!run_llvm_passes(part, "function(sroa)", machine))
    return false;
  keep_doubtful_stores(arena, part);
  if (!run_llvm_passes(part, inlining_passes, machine))
    return false;
  restore_forwarded_loads(arena, part);
  return true;
}

static bool inline_further(Arena *arena, LLVMModuleRef part, bool steps) {
  bool any = !steps && inline_elements(arena, part);
  return inline_leaves(arena, part) || any;
}

bool simplify_part(Arena *arena, LLVMModuleRef part, LLVMTargetMachineRef machine,
                   CallTargets call_targets, bool steps) {
  if ((promote_calls(arena, part, call_targets) &&
       !run_llvm_passes(part, inlining_passes, machine)) ||
      (expose_constant_members(arena, part) && !run_llvm_passes(part, inlining_passes, machine)) ||
      (inline_further(arena, part, steps) && !run_llvm_passes(part, inlining_passes, machine)) ||
      !privatize_captures(arena, part, machine) || !run_llvm_passes(part, vector_passes, NULL))
    return false;
  order_atomics(arena, part);
  widen_shuffles(arena, part);
  if (!run_llvm_passes(part, scalar_passes, machine))
    return false;
  rewrite_sign_bits(arena, part);
  detach_rounding(arena, part);
  bound_narrow_counters(arena, part);
  if (!run_llvm_passes(part, loop_passes, machine) ||
      (!steps && unroll_elements(arena, part) && !run_llvm_passes(part, loop_passes, machine)))
    return false;
  load_unions_as_bits(arena, part);
  resolve_plans(arena, part);
  EACH_OF (one, all_instructions(arena, part)) {
    release_kept_access(one);
    drop_hints(one);
  }
  EACH_FUNCTION (function, part) {
    remove_note(function, "function-inline-threshold");
    if (get_note(arena, function, NOTE_THUNK))
      remove_attribute(function, "alwaysinline");
  }
  return run_llvm_passes(part, shaping_passes, machine);
}
