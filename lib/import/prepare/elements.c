/* Makes an element straight-line code. An element is one iteration over cells, particles or pairs,
 * which works on small arrays on the stack, in short loops and in the functions that it calls. Once
 * those are inlined and unrolled, the arrays are values, and the reverse sweep can recompute them.
 */
#include "analysis/library.h"
#include "import/internal.h"

enum { MOST_TRIPS = 32, LARGEST_ARRAY = 2048 /* bytes */ };
/* In instructions. Each of the two kinds of growth has this limit for the whole program. */
enum { LARGEST_ELEMENT = 6000, GROWTH_LIMIT = 24000, MOST_DEPTH = 4 };

static LlvmValues loop_instructions(Arena *arena, const BridgeLoop *loop) {
  LlvmValues all = {0};
  for (int i = 0; i < loop->block_count; i++)
    for (LLVMValueRef one = LLVMGetFirstInstruction(loop->blocks[i]); one;
         one = LLVMGetNextInstruction(one))
      PUSH(arena, all, one);
  return all;
}

static bool is_short(const BridgeLoop *loop) { return loop->trips && loop->trips <= MOST_TRIPS; }

static bool calls_body(LLVMValueRef one) {
  return is_call(one) && LLVMIsAFunction(LLVMGetCalledValue(one)) &&
         !LLVMIsDeclaration(LLVMGetCalledValue(one));
}

typedef struct {
  Arena *arena;
  Map sizes; /* Function -> its instructions with those of its callees; 0 if it is no part of an
                element. */
  LlvmValues calls;
  int growth;
} Inliner;

static bool note_long_loop(void *data, const BridgeLoop *loop) {
  *(bool *)data |= !is_short(loop);
  return false;
}

/* It is mostly arithmetic, and neither allocates nor runs for long. */
static int element_size(Inliner *in, LLVMValueRef function) {
  if (map_get(&in->sizes, function))
    return *(int *)map_get(&in->sizes, function);
  int *known = RECORD(in->arena, &in->sizes, function, int), size = 0, floats = 0;
  bool fails =
      get_note(in->arena, function, NOTE_APART) || starts_with(name_of(function), LOOPS_PREFIX);
  EACH_OF (one, fails ? (LlvmValues){0} : instructions_of(in->arena, function)) {
    int inner = calls_body(one) ? element_size(in, LLVMGetCalledValue(one)) : 1;
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(one));
    fails |= !inner || (LLVMIsAAllocaInst(one) && !LLVMIsAConstantInt(LLVMGetOperand(one, 0)));
    floats +=
        calls_body(one) || kind == LLVMDoubleTypeKind || kind == LLVMFloatTypeKind ? inner : 0;
    size += inner;
  }
  fails |= size > LARGEST_ELEMENT || 6 * floats < size;
  if (!fails)
    bridge_visit_loops(function, note_long_loop, &fails);
  return *known = fails ? 0 : size;
}

static bool note_calls(void *data, const BridgeLoop *loop) {
  Inliner *in = data;
  EACH_OF (one, loop_instructions(in->arena, loop))
    if (calls_body(one))
      PUSH(in->arena, in->calls, one);
  return false;
}

bool inline_elements(Arena *arena, LLVMModuleRef part) {
  Inliner in = {arena};
  for (int depth = 0, before = -1; depth < MOST_DEPTH && before != in.growth; depth++) {
    before = in.growth;
    in.calls.count = 0;
    EACH_FUNCTION (function, part)
      if (!LLVMIsDeclaration(function))
        bridge_visit_loops(function, note_calls, &in);
    EACH (call, in.calls) {
      LLVMValueRef callee = LLVMGetCalledValue(call);
      int own = element_size(&in, callee) ? instructions_of(arena, callee).count : 0;
      if (own && in.growth + own <= GROWTH_LIMIT && may_inline(arena, call, callee) &&
          bridge_inline_call(call))
        in.growth += own;
    }
  }
  return in.growth;
}

typedef struct {
  int size;
  bool indexes, has_long_loop;
} Nest;

typedef struct {
  Arena *arena;
  LLVMTargetDataRef layout;
  Map nests; /* Loop -> what the loops inside it come to. */
  int growth;
} Unroller;

/* It is passed to no function, so it can become values. */
static bool stays_local(LLVMValueRef address) {
  EACH_LLVM_USE (use, address) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAGetElementPtrInst(user) ? !stays_local(user)
        : LLVMIsAStoreInst(user)       ? LLVMGetOperand(user, 0) == address
                                       : is_call(user) && !LLVMIsAIntrinsicInst(user))
      return false;
  }
  return true;
}

static bool indexes_small_array(const Unroller *u, LLVMValueRef one) {
  bool varies = false;
  for (; LLVMIsAGetElementPtrInst(one); one = LLVMGetOperand(one, 0))
    for (int i = 1; i < LLVMGetNumOperands(one); i++)
      varies |= !LLVMIsAConstant(LLVMGetOperand(one, (unsigned)i));
  return varies && LLVMIsAAllocaInst(one) && LLVMIsAConstantInt(LLVMGetOperand(one, 0)) &&
         LLVMABISizeOfType(u->layout, LLVMGetAllocatedType(one)) <= LARGEST_ARRAY &&
         stays_local(one);
}

static bool wants_unrolling(void *data, const BridgeLoop *loop) {
  Unroller *u = data;
  Nest nest = *RECORD(u->arena, &u->nests, loop->key, Nest);
  EACH_OF (one, loop_instructions(u->arena, loop)) {
    nest.size++;
    nest.indexes |= indexes_small_array(u, one);
    nest.has_long_loop |= calls_body(one);
  }
  int more = nest.size * ((int)loop->trips - 1);
  bool unrolls = loop->parent && is_short(loop) && nest.indexes && !nest.has_long_loop &&
                 nest.size + more <= LARGEST_ELEMENT && u->growth + more <= GROWTH_LIMIT;
  u->growth += unrolls ? more : 0;
  Nest *outer = loop->parent ? RECORD(u->arena, &u->nests, loop->parent, Nest) : &nest;
  outer->size += nest.size + (unrolls ? more : 0);
  outer->indexes |= nest.indexes;
  outer->has_long_loop |= !is_short(loop) || nest.has_long_loop;
  return unrolls;
}

bool unroll_elements(Arena *arena, LLVMModuleRef part) {
  Unroller u = {arena, LLVMGetModuleDataLayout(part)};
  EACH_FUNCTION (function, part) {
    u.nests = (Map){0};
    if (!LLVMIsDeclaration(function))
      bridge_visit_loops(function, wants_unrolling, &u);
  }
  return u.growth;
}
