/* What a kernel does with each of its pointers. The host's analyses know a launch by this, and the
 * runtime finds by it the memory that a gradient needs. */
#include "adlir/offload.h"
#include "offload/entries.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

/* A value that is, or holds, a pointer that many loads away from the parameter. One that is `local`
 * points to the thread's own copy of what lies there. */
typedef struct {
  LLVMValueRef value;
  int depth;
  bool local;
} Trace;

typedef struct {
  Arena *arena;
  VEC(Trace) work;
  Map seen[2]; /* Value -> its greatest depth so far, plus two. */
  int depth;
  bool writes, stores_pointers;
} Summary;

static void trace(Summary *s, LLVMValueRef value, int depth, bool local) {
  depth = depth < AD_ANY_DEPTH ? depth : AD_ANY_DEPTH;
  int *known = RECORD(s->arena, &s->seen[local], value, int);
  if (*known >= depth + 2)
    return;
  *known = depth + 2;
  PUSH(s->arena, s->work, (Trace){value, depth, local});
}

static bool holds_pointer(Arena *arena, LLVMValueRef value, LLVMValueRef instruction) {
  EACH_OF (leaf, leaves_of(arena, LLVMGetGlobalParent(function_of(instruction)), LLVMTypeOf(value)))
    if (is_kind(leaf.type, LLVMPointerTypeKind))
      return true;
  return false;
}

static bool becomes_pointer(LLVMValueRef value, int steps) {
  EACH_LLVM_USE (use, value) {
    LLVMValueRef user = LLVMGetUser(use);
    bool passes = LLVMIsABinaryOperator(user) || LLVMIsAPHINode(user) || LLVMIsASelectInst(user);
    if (LLVMIsAIntToPtrInst(user) || (passes && steps && becomes_pointer(user, steps - 1)))
      return true;
  }
  return false;
}

/* The variable of a thread or a block that the address is in, or null. */
static LLVMValueRef variable_of(LLVMValueRef address) {
  while (is_offset(address = without_casts(address)) || LLVMIsAAddrSpaceCastInst(address))
    address = LLVMGetOperand(address, 0);
  bool shared = LLVMIsAGlobalVariable(address) &&
                (LLVMGetPointerAddressSpace(LLVMTypeOf(address)) == SPACE_SHARED ||
                 LLVMIsThreadLocal(address));
  return shared ? address : LLVMIsAAllocaInst(address);
}

/* What is at `depth` behind the parameter goes to that address. */
static void trace_copy(Summary *s, LLVMValueRef target, int depth) {
  if (variable_of(target))
    trace(s, variable_of(target), depth, true);
}

static void visit_call(Summary *s, Trace t, LLVMValueRef call) {
  LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
  if (LLVMIsAMemIntrinsic(call)) {
    s->writes |= !t.local && LLVMGetOperand(call, 0) == t.value && !LLVMIsAMemSetInst(call);
    if (LLVMGetOperand(call, 1) == t.value)
      trace_copy(s, LLVMGetOperand(call, 0), t.depth);
    return;
  }
  if (!callee || LLVMIsDeclaration(callee)) {
    bool looks = callee && LLVMGetIntrinsicID(callee) && !strstr(name_of(callee), "atomic");
    s->writes |= !t.local && !looks;
    if (callee && LLVMGetIntrinsicID(callee) && holds_pointer(s->arena, call, call))
      trace(s, call, t.depth, t.local);
    s->depth = callee || LLVMIsAInlineAsm(LLVMGetCalledValue(call)) ? s->depth : AD_ANY_DEPTH;
    return;
  }
  for (unsigned i = 0; i < LLVMCountParams(callee) && i < LLVMGetNumArgOperands(call); i++)
    if (LLVMGetOperand(call, i) == t.value)
      trace(s, LLVMGetParam(callee, i), t.depth, t.local);
}

static void visit_store(Summary *s, Trace t, LLVMValueRef store) {
  LLVMValueRef stored = LLVMGetOperand(store, 0);
  if (stored == t.value && !t.local) {
    trace_copy(s, LLVMGetOperand(store, 1), t.depth - 1);
    s->writes |= !variable_of(LLVMGetOperand(store, 1));
  } else if (stored != t.value && !t.local) {
    s->writes |= !LLVMIsAConstant(stored);
    s->stores_pointers |= !LLVMIsAConstant(stored) && holds_pointer(s->arena, stored, store);
  } else if (stored == t.value) {
    trace_copy(s, LLVMGetOperand(store, 1), t.depth - 1);
  }
}

static void visit(Summary *s, Trace t, LLVMValueRef user) {
  if (LLVMIsALoadInst(user)) {
    if (!holds_pointer(s->arena, user, user) && !becomes_pointer(user, 2))
      return;
    s->depth = t.depth + 1 > s->depth ? t.depth + 1 : s->depth;
    trace(s, user, t.depth + 1, false);
  } else if (LLVMIsAStoreInst(user)) {
    visit_store(s, t, user);
  } else if (LLVMIsAAtomicRMWInst(user) || LLVMIsAAtomicCmpXchgInst(user)) {
    s->writes |= !t.local;
  } else if (is_call(user)) {
    visit_call(s, t, user);
  } else if (LLVMIsAReturnInst(user)) {
    EACH_OF (call, direct_calls(s->arena, function_of(user)))
      trace(s, call, t.depth, t.local);
  } else if (!LLVMIsAICmpInst(user) && !LLVMIsAGlobalValue(user) &&
             (!is_offset(user) || LLVMGetOperand(user, 0) == t.value)) {
    trace(s, user, t.depth, t.local);
  }
}

static Summary summarise(Arena *arena, LLVMValueRef parameter) {
  Summary s = {arena};
  if (is_kind(LLVMTypeOf(parameter), LLVMPointerTypeKind))
    trace(&s, parameter, 0, false);
  EACH (t, s.work)
    EACH_OF (user, users_of(arena, t.value))
      visit(&s, t, user);
  return s;
}

static void note_entry(Arena *arena, LLVMValueRef entry, LLVMValueRef simplified) {
  LlvmValues parameters = parameters_of(arena, simplified);
  char *depths = NEW_ARRAY(arena, char, parameters.count + 1),
       *stores = NEW_ARRAY(arena, char, parameters.count + 1);
  EACH (parameter, parameters) {
    Summary s = summarise(arena, parameter);
    depths[parameter_at] = (char)('0' + (s.depth < AD_ANY_DEPTH ? s.depth : AD_ANY_DEPTH));
    stores[parameter_at] = (char)(s.stores_pointers ? 'p' : s.writes ? 'w' : '-');
  }
  set_note(entry, NOTE_DEPTHS, depths);
  set_note(entry, NOTE_STORES, stores);
}

static void note_launch(Arena *arena, LLVMValueRef marker, const char *stores) {
  const char *list = "";
  for (int i = 0; stores[i]; i++)
    if (stores[i] != '-')
      list = format(arena, "%s%s%d", list, *list ? ", " : ": ", i);
  set_note(marker, NOTE_WRITES, format(arena, "array<i32%s>", list));
}

/* Pointers can be followed once variables have become values. */
void summarise_entries(Arena *arena, LLVMModuleRef program, LLVMModuleRef kernels) {
  LLVMModuleRef copy = LLVMCloneModule(kernels);
  LLVMStripModuleDebugInfo(copy);
  remove_annotations(arena, copy);
  EACH_FUNCTION (function, copy) {
    remove_attribute(function, "optnone");
    remove_attribute(function, "noinline");
    if (get_note(arena, function, NOTE_KERNEL))
      add_attribute(function, "alwaysinline", 0);
  }
  run_llvm_passes(copy, "function(sroa),always-inline,cgscc(inline,function(sroa)),function(sroa)",
                  NULL);
  EACH_FUNCTION (entry, kernels)
    if (get_note(arena, entry, NOTE_ENTRY))
      note_entry(arena, entry, LLVMGetNamedFunction(copy, name_of(entry)));
  LLVMDisposeModule(copy);
  EACH_FUNCTION (marker, program) {
    const char *name = get_note(arena, marker, NOTE_LAUNCH);
    LLVMValueRef entry = name ? LLVMGetNamedFunction(kernels, name) : NULL;
    if (entry)
      note_launch(arena, marker, get_note(arena, entry, NOTE_STORES));
  }
}
