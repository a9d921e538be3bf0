/* Sets the part's debug info aside, as ir/observers.h describes. Nothing here may change how LLVM
 * simplifies the part: lines are marked by labels, and calls are added only afterwards. */
#include "bridge/debug.h"
#include "import/internal.h"
#include "ir/report.h"
#include "ir/symbols.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <string.h>

static const char marker_symbol[] = "adlir.observe";
/* Under /usr, so that no message takes it for the user's. */
static const char numbers_file[] = "/usr/adlir/origins";

static void mark_block_lines(LLVMDIBuilderRef builder, LLVMBasicBlockRef block) {
  unsigned previous = 0;
  for (LLVMValueRef one = LLVMGetFirstInstruction(block); one; one = LLVMGetNextInstruction(one)) {
    LLVMMetadataRef location = LLVMInstructionGetDebugLoc(one);
    unsigned line = location ? LLVMDILocationGetLine(location) : 0;
    bool jumps = LLVMIsABranchInst(one) && !LLVMIsConditional(one);
    bool hints = is_call(one) && starts_with(name_of(LLVMGetCalledValue(one)), "llvm.lifetime.");
    if (!line || line == previous || jumps || hints || LLVMIsAPHINode(one) ||
        LLVMIsALandingPadInst(one))
      continue;
    LLVMMetadataRef scope = LLVMDILocationGetScope(location);
    LLVMMetadataRef label = LLVMDIBuilderCreateLabel(builder, scope, "line", strlen("line"),
                                                     LLVMDIScopeGetFile(scope), line, false);
    LLVMDIBuilderInsertLabelBefore(builder, label, location, one);
    previous = line;
  }
}

void mark_lines(LLVMModuleRef part) {
  LLVMDIBuilderRef builder = LLVMCreateDIBuilder(part);
  EACH_FUNCTION (function, part)
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
      mark_block_lines(builder, block);
  LLVMDisposeDIBuilder(builder);
}

typedef struct {
  int64_t number;
  bool seen, scattered; /* It is partly in memory and partly in values. */
} Known;

typedef struct {
  Arena *arena;
  Origins *origins;
  LLVMModuleRef part;
  Map instances; /* Variable -> the call that it is inlined at -> Known. */
  Map names;     /* Instruction -> the first variable that it gives a value to. */
  Map observers; /* Call -> Observer. */
  VEC(BridgeRecord) records;
} Recorder;

static Known *known_variable(Recorder *r, BridgeRecord record) {
  LLVMMetadataRef inlined_at = LLVMDILocationGetInlinedAt(record.location);
  Map *instances = RECORD(r->arena, &r->instances, record.variable, Map);
  Known *known = RECORD(r->arena, instances, inlined_at ? inlined_at : record.variable, Known);
  if (!known->number) {
    PUSH(r->arena, r->origins->variables,
         (SourceVariable){record.variable, inlined_at, record.is_address});
    known->number = r->origins->variables.count;
  }
  return known;
}

static bool holds_only_part(const Recorder *r, BridgeRecord record) {
  LLVMValueRef home = record.value ? LLVMIsAAllocaInst(record.value) : NULL;
  return record.offset ||
         (home && LLVMIsAConstant(LLVMGetOperand(home, 0)) &&
          LLVMABISizeOfType(LLVMGetModuleDataLayout(r->part), LLVMGetAllocatedType(home)) <
              bridge_debug_bytes(bridge_debug_node(record.variable).type));
}

static void collect_record(void *data, BridgeRecord record) {
  Recorder *r = data;
  if (record.variable && !*bridge_debug_node(record.variable).name)
    return;
  PUSH(r->arena, r->records, record);
  if (!record.variable)
    return;
  Known *known = known_variable(r, record);
  known->scattered |= r->origins->variables.items[known->number - 1].in_memory != record.is_address;
  known->scattered |= record.is_address && holds_only_part(r, record);
  if (record.value && !record.is_address && !record.offset && !map_get(&r->names, record.value))
    map_put(r->arena, &r->names, record.value, bridge_debug_node(record.variable).name);
}

static void collect_global(Recorder *r, LLVMValueRef user, LLVMValueRef value, Map *seen) {
  while (LLVMIsAConstant(value) && is_offset(value))
    value = LLVMGetOperand(value, 0);
  LLVMMetadataRef variable = LLVMIsAGlobalVariable(value) ? bridge_debug_global(value) : NULL;
  LLVMMetadataRef location = LLVMInstructionGetDebugLoc(user);
  if (!variable || !location || !map_add(r->arena, seen, value))
    return;
  while (LLVMDILocationGetInlinedAt(location))
    location = LLVMDILocationGetInlinedAt(location);
  LLVMValueRef first = LLVMGetFirstInstruction(LLVMGetFirstBasicBlock(function_of(user)));
  collect_record(r, (BridgeRecord){first, location, variable, value, 0, true});
}

/* A global that a function uses counts as one of its variables, which gives its shadow a name. */
static void collect_globals(Recorder *r, LLVMValueRef function) {
  Map seen = {0};
  EACH_OF (one, instructions_of(r->arena, function))
    for (int i = 0; i < LLVMGetNumOperands(one); i++)
      collect_global(r, one, LLVMGetOperand(one, (unsigned)i), &seen);
}

/* Optimised code keeps its arrays with their lengths, and its parameters as they were passed. */
static bool is_wanted(Recorder *r, BridgeRecord record) {
  if (!record.variable)
    return r->origins->level == DEBUG_STEPS;
  Known *known = known_variable(r, record);
  if (known->scattered || r->origins->level >= DEBUG_VALUES)
    return !known->scattered;
  BridgeNode node = bridge_debug_node(record.variable);
  if (record.is_address && bridge_is_debug_array(node.type))
    return true;
  bool parameter = node.argument && !LLVMDILocationGetInlinedAt(record.location);
  bool at_entry =
      LLVMGetInstructionParent(record.before) == LLVMGetFirstBasicBlock(function_of(record.before));
  bool first = record.value && (!known->seen || record.offset);
  known->seen = true;
  return first && (starts_with(node.name, "__vla_expr") || (parameter && at_entry));
}

static Observer observer_for(Recorder *r, BridgeRecord record) {
  if (!record.variable)
    return new_observer(SEE_LINE, "");
  Observer observer = new_observer(record.is_address ? SEE_ADDRESS : SEE_VALUE,
                                   bridge_debug_node(record.variable).name);
  observer.variable = known_variable(r, record)->number - 1;
  observer.offset = record.offset;
  return observer;
}

/* An assignment to a variable has a scope but no line: it belongs to the code before it. */
static void call_marker(Recorder *r, BridgeRecord record) {
  LLVMContextRef context = LLVMGetModuleContext(r->part);
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, true);
  LLVMValueRef marker =
      LLVMGetOrInsertFunction(r->part, marker_symbol, strlen(marker_symbol), type);
  LLVMBuilderRef builder = llvm_builder_before(record.before);
  LLVMValueRef call = LLVMBuildCall2(builder, type, marker, &record.value, !!record.value, "");
  LLVMDisposeBuilder(builder);
  LLVMInstructionSetDebugLoc(call, record.variable
                                       ? LLVMDIBuilderCreateDebugLocation(
                                             context, 0, 0, LLVMDILocationGetScope(record.location),
                                             LLVMDILocationGetInlinedAt(record.location))
                                       : record.location);
  *RECORD(r->arena, &r->observers, call, Observer) = observer_for(r, record);
}

static void observe_function(Recorder *r, LLVMValueRef function) {
  r->records.count = 0;
  collect_globals(r, function);
  bridge_each_debug_record(function, collect_record, r);
  EACH (record, r->records)
    if (is_wanted(r, record) && !LLVMIsALandingPadInst(record.before))
      call_marker(r, record);
  for (int i = 0; i < r->records.count; i++)
    if (r->records.items[i].variable)
      known_variable(r, r->records.items[i])->seen = false;
}

static const void *number_key(const Origins *origins, int number) {
  return &origins->locations.items[number];
}

/* The number becomes the line of a further frame, inlined at the instruction's own position. */
static void number_instructions(Recorder *r, LlvmValues numbered) {
  LLVMDIBuilderRef builder = LLVMCreateDIBuilder(r->part);
  LLVMMetadataRef file =
      LLVMDIBuilderCreateFile(builder, numbers_file, strlen(numbers_file), "", 0);
  EACH (one, numbered) {
    LLVMMetadataRef position = LLVMInstructionGetDebugLoc(one);
    LLVMMetadataRef scope =
        LLVMDIBuilderCreateLexicalBlockFile(builder, LLVMDILocationGetScope(position), file, 0);
    LLVMInstructionSetDebugLoc(one, LLVMDIBuilderCreateDebugLocation(LLVMGetModuleContext(r->part),
                                                                     (unsigned)one_at + 1, 1, scope,
                                                                     position));
    map_put(r->arena, &r->origins->names, number_key(r->origins, one_at), map_get(&r->names, one));
    map_put(r->arena, &r->origins->observers, number_key(r->origins, one_at),
            map_get(&r->observers, one));
  }
  LLVMDisposeDIBuilder(builder);
}

void set_origins_aside(Arena *arena, LLVMModuleRef part, Origins *origins) {
  Recorder r = {arena, origins, part};
  EACH_FUNCTION (function, part)
    if (origins->level > DEBUG_LINES && !LLVMIsDeclaration(function) &&
        !get_note(arena, function, NOTE_NO_DIFF))
      observe_function(&r, function);
  LlvmValues instructions = all_instructions(arena, part), numbered = {0};
  EACH (one, instructions)
    if (LLVMInstructionGetDebugLoc(one)) {
      PUSH(arena, numbered, one);
      PUSH(arena, origins->locations, LLVMInstructionGetDebugLoc(one));
    }
  run_llvm_passes(part, "strip-nonlinetable-debuginfo", NULL);
  number_instructions(&r, numbered);
}

static void adopt_op(Ir *ir, const Origins *origins, Op op) {
  Location location = location_of(op);
  if (!mlirLocationIsACallSite(location))
    return;
  Location number = source_position(mlirLocationCallSiteGetCallee(location));
  Location position = call_chain(mlirLocationCallSiteGetCaller(location));
  int origin = mlirLocationFileLineColRangeGetStartLine(number) - 1;
  const char *name = map_get(&origins->names, number_key(origins, origin));
  mlirOperationSetLocation(op, with_origin(ir, position, origin, name ? name : ""));
  const Observer *observer = map_get(&origins->observers, number_key(origins, origin));
  if (!observer || kind_of(ir, op) != OP_CALL)
    return;
  Builder b = builder_before(ir, op);
  build_observer(&b, *observer, operands(ir, op));
  mlirOperationDestroy(op);
}

void adopt_origins(MlirModule module, const Origins *origins) {
  Arena arena = {0};
  Ir ir = ir_open(&arena, mlirModuleGetOperation(module));
  EACH_OF (op, nested_ops(&ir, ir.module))
    adopt_op(&ir, origins, op);
  if (find_symbol(&ir, marker_symbol).ptr)
    mlirSymbolTableErase(ir.symbols, find_symbol(&ir, marker_symbol));
  ir_close(&ir);
  arena_free(&arena);
}
