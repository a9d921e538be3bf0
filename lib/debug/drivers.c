/* adlir.h's drivers have no debug info, so that messages speak of the user's line. A debugger would
 * step over them, and so never into the derivative. Each gets the line of the request it leads to.
 */
#include "debug/describer.h"

static bool is_undescribed(LLVMValueRef value) {
  return LLVMIsAFunction(value) && !LLVMIsDeclaration(value) && !LLVMGetSubprogram(value);
}

static LlvmValues named_functions(Arena *arena, LLVMValueRef function) {
  LlvmValues instructions = instructions_of(arena, function), found = {0};
  EACH (one, instructions)
    for (int i = 0; i < LLVMGetNumOperands(one); i++)
      if (LLVMIsAFunction(LLVMGetOperand(one, (unsigned)i)))
        PUSH(arena, found, LLVMGetOperand(one, (unsigned)i));
  return found;
}

static Metadata request_behind(Arena *arena, LLVMValueRef driver) {
  Map seen = {0};
  map_add(arena, &seen, driver);
  EACH (entry, seen.entries)
    EACH_OF (function, named_functions(arena, entry.value)) {
      if (get_note(arena, function, NOTE_THUNK) && LLVMGetSubprogram(function))
        return LLVMGetSubprogram(function);
      if (is_undescribed(function))
        map_add(arena, &seen, function);
    }
  return NULL;
}

static bool calls_indirectly(Arena *arena, LLVMValueRef function) {
  EACH_OF (one, instructions_of(arena, function))
    if (is_indirect_call(one))
      return true;
  return false;
}

static void give_line(const Describer *d, LLVMValueRef function, BridgeNode place) {
  const char *name = readable_name(d->arena, name_of(function), NULL);
  if (get_note(d->arena, function, NOTE_PLACE))
    name = format(d->arena, "%s_driver", name);
  Metadata subprogram = new_subprogram(d, name, place.file, place.line, NULL);
  LLVMSetSubprogram(function, subprogram);
  EACH_OF (one, instructions_of(d->arena, function))
    LLVMInstructionSetDebugLoc(
        one, LLVMDIBuilderCreateDebugLocation(d->context, place.line, 0, subprogram, NULL));
}

static bool is_bare(Arena *arena, LLVMValueRef function) {
  EACH_OF (one, instructions_of(arena, function))
    if (LLVMInstructionGetDebugLoc(one) || bridge_first_debug_record(one))
      return false;
  return is_undescribed(function) && has_local_linkage(function);
}

static void describe_driver(Describer *d, LLVMValueRef driver, BridgeNode place) {
  if (!d->builder) {
    d->builder = LLVMCreateDIBuilder(d->module);
    bridge_create_unit(d->builder, false, place.file, PRODUCER, false);
  }
  give_line(d, driver, place);
  EACH_OF (helper, named_functions(d->arena, driver))
    if (is_bare(d->arena, helper) && calls_indirectly(d->arena, helper))
      give_line(d, helper, place);
}

void describe_drivers(LLVMModuleRef program, DebugOptions options) {
  Arena arena = {0};
  Describer d = {&arena, program, LLVMGetModuleContext(program), .options = options};
  Map requests = {0};
  EACH_FUNCTION (function, program)
    if (options.level && !options.optimized && get_note(&arena, function, NOTE_PLACE) &&
        is_bare(&arena, function))
      map_put(&arena, &requests, function, request_behind(&arena, function));
  EACH (entry, requests.entries)
    if (entry.value && is_undescribed((LLVMValueRef)entry.key))
      describe_driver(&d, (LLVMValueRef)entry.key, bridge_debug_node(entry.value));
  if (d.builder) {
    LLVMDIBuilderFinalize(d.builder);
    LLVMDisposeDIBuilder(d.builder);
  }
  arena_free(&arena);
}
