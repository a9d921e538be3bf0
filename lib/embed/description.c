/* Describes a bundle in JSON: its functions, its variables, and a table of the debug types that
 * they refer to by number. What the types leave open is read from the code: whether a pointer is
 * written through, and what is loaded and stored there. */
#include "bridge/debug.h"
#include "bridge/types.h"
#include "embed/exports.h"
#include "import/glue.h"

#include <inttypes.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  Arena *arena;
  LLVMModuleRef program;
  LLVMModuleRef simplified; /* A copy whose variables have become values. */
  Map types;                /* Debug type -> its number. */
  Bytes text;
} Writer;

static void put(Writer *w, const char *pattern, ...) __attribute__((format(printf, 2, 3)));
static void put(Writer *w, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  const char *text = format_list(w->arena, pattern, arguments);
  va_end(arguments);
  append_bytes(w->arena, &w->text, text, strlen(text));
}

/* Every item is followed by a comma, which the last one loses here. */
static void close_with(Writer *w, char bracket) {
  w->text.count -= LAST(w->text) == ',';
  put(w, "%c,", bracket);
}

static void put_text(Writer *w, const char *key, const char *text) {
  put(w, "\"%s\":\"", key);
  for (; text && *text; text++)
    if (*text == '"' || *text == '\\' || (unsigned char)*text < ' ')
      put(w, "\\u%04x", *text);
    else
      PUSH(w->arena, w->text, *text);
  put(w, "\",");
}

static void put_number(Writer *w, const char *key, int64_t number) {
  put(w, "\"%s\":%" PRId64 ",", key, number);
}

static void put_name(Writer *w, LLVMMetadataRef scope) {
  char *name = bridge_qualified_name(scope);
  put_text(w, "name", name);
  free(name);
}

/* Of a function or an instruction, which may be null. */
static void put_position(Writer *w, LLVMValueRef value) {
  unsigned length = 0;
  const char *file = value ? LLVMGetDebugLocFilename(value, &length) : NULL;
  put_text(w, "file", length ? arena_string(w->arena, file, length) : "");
  put_number(w, "line", length ? LLVMGetDebugLocLine(value) : 0);
  put_number(w, "column", length && LLVMIsAInstruction(value) ? LLVMGetDebugLocColumn(value) : 0);
}

static void put_lowered(Writer *w, const char *key, LLVMTypeRef type) {
  char *text = type ? LLVMPrintTypeToString(type) : NULL;
  put_text(w, key, text);
  LLVMDisposeMessage(text);
}

/* -1 for none. */
static int number_of(Writer *w, LLVMMetadataRef type) {
  if (type && !map_get(&w->types, type))
    map_put(w->arena, &w->types, type, arena_copy(w->arena, &w->types.entries.count, sizeof(int)));
  return type ? *(int *)map_get(&w->types, type) : -1;
}

static void put_type(Writer *w, LLVMMetadataRef type) {
  BridgeType facts = bridge_debug_type(type);
  bool array = facts.tag && same_text(facts.tag, "DW_TAG_array_type");
  put(w, "{");
  put_text(w, "tag", facts.tag);
  put_text(w, "encoding", facts.encoding);
  put_name(w, type);
  put_number(w, "bits", (int64_t)LLVMDITypeGetSizeInBits(type));
  put_number(w, "offset", (int64_t)LLVMDITypeGetOffsetInBits(type));
  put_number(w, "flags", LLVMDITypeGetFlags(type));
  put_number(w, "base", number_of(w, facts.base));
  put(w, "\"parts\":[");
  for (unsigned i = 0; i < facts.parts; i++)
    put(w, "%" PRId64 ",",
        array ? bridge_debug_extent(type, i) : number_of(w, bridge_debug_part(type, i)));
  close_with(w, ']');
  close_with(w, '}');
}

static void add_accesses(Arena *arena, LLVMValueRef pointer, Map *seen, Map *types) {
  EACH_OF (user, map_add(arena, seen, pointer) ? users_of(arena, pointer) : (LlvmValues){0}) {
    LLVMValueRef callee = is_call(user) ? LLVMIsAFunction(LLVMGetCalledValue(user)) : NULL;
    LLVMValueRef moved = LLVMIsAStoreInst(user) ? LLVMGetOperand(user, 0) : LLVMIsALoadInst(user);
    LLVMTypeRef type = moved && moved != pointer ? LLVMTypeOf(moved) : NULL;
    if (type)
      map_add(arena, types, is_kind(type, LLVMVectorTypeKind) ? LLVMGetElementType(type) : type);
    else if (is_offset(user) || LLVMIsAPHINode(user) || LLVMIsASelectInst(user))
      add_accesses(arena, user, seen, types);
    for (unsigned i = 0; callee && i < LLVMCountParams(callee); i++)
      if (i < LLVMGetNumArgOperands(user) && LLVMGetOperand(user, i) == pointer)
        add_accesses(arena, LLVMGetParam(callee, i), seen, types);
  }
}

static void put_uses(Writer *w, LLVMValueRef function, Slot slot) {
  unsigned at = slot.first;
  Map types = {0};
  add_accesses(w->arena, LLVMGetParam(function, at), &(Map){0}, &types);
  put_lowered(w, "accessed",
              types.entries.count == 1 ? (LLVMTypeRef)types.entries.items[0].key : NULL);
  put_number(w, "written",
             slot.axes || (!find_attribute(function, at + 1, "readonly") &&
                           !find_attribute(function, at + 1, "readnone")));
}

/* In Python's syntax, where argN is a parameter. Debug types tell no other extent that varies. */
static void put_shape(Writer *w, Slot slot) {
  put(w, "\"shape\":[");
  for (unsigned axis = 0; axis < bridge_debug_type(slot.type).parts; axis++)
    if (slot.axes)
      put(w, "\"arg%u\",", (unsigned)slot.extents + axis);
    else if (bridge_debug_extent(slot.type, axis) >= 0)
      put(w, "\"%" PRId64 "\",", bridge_debug_extent(slot.type, axis));
    else
      put(w, "null,");
  close_with(w, ']');
}

static void put_slot(Writer *w, Slot slot) {
  static const char *const names[] = {"", "number", "pointer", "record"};
  put_text(w, "passing", names[slot.passing]);
  put_number(w, "type", number_of(w, slot.type));
  put_lowered(w, "lowered", slot.lowered);
  if (slot.passing != PASS_RECORD || slot.type)
    return;
  put(w, "\"leaves\":[");
  EACH_OF (leaf, leaves_of(w->arena, w->program, slot.lowered)) {
    put(w, "{");
    put_lowered(w, "lowered", leaf.type);
    put_number(w, "offset", (int64_t)leaf.offset);
    close_with(w, '}');
  }
  close_with(w, ']');
}

typedef struct {
  LLVMMetadataRef subprogram;
  Strings names;
  const Export *export;
} Namer;

static void note_name(void *data, BridgeRecord record) {
  const Namer *namer = data;
  BridgeNode variable = record.variable ? bridge_debug_node(record.variable) : (BridgeNode){0};
  if (variable.argument && variable.argument <= (unsigned)namer->names.count &&
      variable.scope == namer->subprogram && variable.name)
    namer->names.items[variable.argument - 1] = variable.name;
  /* A result that Fortran passes as a parameter has no number. */
  EACH (slot, namer->export->parameters)
    if (slot.hidden && slot.pieces && variable.name &&
        record.value == LLVMGetParam(namer->export->function, slot.first))
      namer->names.items[slot_at] = variable.name;
}

static void put_parameters(Writer *w, const Export *export) {
  Namer namer = {LLVMGetSubprogram(export->function), .export = export};
  LLVMValueRef simplified = LLVMGetNamedFunction(w->simplified, name_of(export->function));
  EACH (slot, export->parameters)
    PUSH(w->arena, namer.names,
         slot.pieces ? name_of(LLVMGetParam(export->function, slot.first)) : "");
  bridge_each_debug_record(export->function, note_name, &namer);
  put(w, "\"parameters\":[");
  EACH (slot, export->parameters) {
    put(w, "{");
    put_text(w, "name", namer.names.items[slot_at]);
    put_slot(w, slot);
    put_number(w, "hidden", slot.hidden);
    if (slot.passing == PASS_POINTER)
      put_uses(w, simplified, slot);
    if (export->fortran && slot.type &&
        same_text(bridge_debug_type(slot.type).tag, "DW_TAG_array_type"))
      put_shape(w, slot);
    close_with(w, '}');
  }
  close_with(w, ']');
}

/* Whatever may lead to a launch, also through a table of functions. */
static Map find_launchers(Arena *arena, LLVMModuleRef program) {
  Map found = {0};
  if (LLVMGetNamedFunction(program, "__adlir_launch"))
    map_add(arena, &found, LLVMGetNamedFunction(program, "__adlir_launch"));
  EACH (entry, found.entries)
    EACH_LLVM_USE (use, entry.value) {
      LLVMValueRef user = LLVMGetUser(use);
      map_add(arena, &found, LLVMIsAInstruction(user) ? function_of(user) : user);
    }
  return found;
}

static void put_function(Writer *w, const Export *export, const Map *launchers) {
  LLVMValueRef function = export->function;
  put(w, "{");
  put_text(w, "symbol", name_of(function));
  if (LLVMGetSubprogram(function))
    put_name(w, LLVMGetSubprogram(function));
  else
    put_text(w, "name", source_name(w->arena, name_of(function)));
  put_position(w, function);
  put_text(w, "obstacle", export->obstacle);
  put_number(w, "kernel", export->kernel);
  put_number(w, "fortran", export->fortran);
  put_number(w, "launches", export->kernel || map_get(launchers, function));
  put_parameters(w, export);
  put(w, "\"result\":{");
  put_slot(w, export->result);
  close_with(w, '}');
  close_with(w, '}');
}

static void put_variables(Writer *w) {
  put(w, "\"variables\":[");
  EACH_GLOBAL (global, w->program) {
    if (LLVMIsDeclaration(global) || LLVMIsThreadLocal(global) || !bridge_declared_type(global))
      continue;
    put(w, "{");
    put_text(w, "symbol", name_of(global));
    put_text(w, "name",
             *name_of(global) == '_' ? source_name(w->arena, name_of(global)) : name_of(global));
    put_number(w, "type", number_of(w, bridge_declared_type(global)));
    put_number(w, "constant", LLVMIsGlobalConstant(global));
    close_with(w, '}');
  }
  close_with(w, ']');
}

static void put_imports(Writer *w) {
  LlvmValues symbols = module_symbols(w->arena, w->program);
  put(w, "\"imports\":[");
  EACH (symbol, symbols) {
    if (!LLVMIsDeclaration(symbol) || starts_with(name_of(symbol), "llvm."))
      continue;
    LlvmValues users = users_of(w->arena, symbol);
    put(w, "{");
    put_text(w, "symbol", name_of(symbol));
    put_text(w, "name", source_name(w->arena, name_of(symbol)));
    put_position(w, users.count ? LLVMIsAInstruction(LAST(users)) : NULL);
    close_with(w, '}');
  }
  close_with(w, ']');
}

static LLVMModuleRef simplified_copy(LLVMModuleRef program) {
  LLVMModuleRef copy = LLVMCloneModule(program);
  EACH_FUNCTION (function, copy)
    remove_attribute(function, "optnone");
  run_llvm_passes(copy, "inferattrs,function(sroa,instsimplify),cgscc(function-attrs)", NULL);
  return copy;
}

const char *describe_exports(Arena *arena, LLVMModuleRef program, Exports exports) {
  Writer w = {arena, program, simplified_copy(program)};
  Map launchers = find_launchers(arena, program);
  put(&w, "{\"functions\":[");
  EACH (export, exports)
    put_function(&w, &export, &launchers);
  close_with(&w, ']');
  put_variables(&w);
  put_imports(&w);
  put(&w, "\"types\":[");
  EACH (entry, w.types.entries)
    put_type(&w, (LLVMMetadataRef)entry.key);
  close_with(&w, ']');
  close_with(&w, '}');
  LLVMDisposeModule(w.simplified);
  return arena_string(arena, w.text.items, (size_t)w.text.count - 1);
}
