/* Reads what the source has marked as having no derivative: with AD_NO_DIFF, or in Enzyme's ways.
 *
 * A function gets a note. Each use of a field, a variable or a global goes through a call that
 * stands for ad.no_diff, whose notes tell the user's name for the place. */
#include "import/internal.h"

#include <ctype.h>
#include <string.h>

typedef struct {
  const char *text, *file;
  unsigned line;
} Annotation;

const char *string_of(LLVMValueRef global) {
  size_t length;
  global = LLVMIsAGlobalVariable(without_casts(global));
  LLVMValueRef text = global ? LLVMGetInitializer(global) : NULL;
  return text && LLVMIsAConstantDataArray(text) ? LLVMGetAsString(text, &length) : "";
}

/* Intrinsics and the entries of llvm.global.annotations have the same operands. */
static Annotation annotation_of(LLVMValueRef user) {
  return (Annotation){string_of(LLVMGetOperand(user, 1)), string_of(LLVMGetOperand(user, 2)),
                      (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(user, 3))};
}

static bool means_no_diff(Annotation annotation) {
  return same_text(annotation.text, "adlir_no_diff") ||
         starts_with(annotation.text, "enzyme_inactive");
}

static LlvmValues global_annotations(Arena *arena, LLVMModuleRef module) {
  LLVMValueRef list = LLVMGetNamedGlobal(module, "llvm.global.annotations");
  LlvmValues entries = {0};
  for (int i = 0; list && i < LLVMGetNumOperands(LLVMGetInitializer(list)); i++)
    PUSH(arena, entries, LLVMGetOperand(LLVMGetInitializer(list), (unsigned)i));
  return entries;
}

static LlvmValues annotation_calls(Arena *arena, LLVMModuleRef module) {
  LlvmValues calls = {0};
  EACH_FUNCTION (function, module)
    if (starts_with(name_of(function), "llvm.ptr.annotation") ||
        starts_with(name_of(function), "llvm.var.annotation"))
      APPEND(arena, calls, direct_calls(arena, function));
  return calls;
}

bool read_function_annotations(Arena *arena, LLVMModuleRef program) {
  static const char likeness[] = "enzyme_function_like=";
  bool ok = true;
  EACH_FUNCTION (function, program) /* Rust has no attributes, and a hash has no derivative. */
    if (strstr(name_of(function), "adlir_no_diff_call") ||
        strstr(name_of(function), "4core4hash11BuildHasher8hash_one"))
      set_note(function, NOTE_NO_DIFF, "");
  EACH_OF (entry, global_annotations(arena, program)) {
    Annotation annotation = annotation_of(entry);
    LLVMValueRef symbol = without_casts(LLVMGetOperand(entry, 0));
    if (means_no_diff(annotation) && LLVMIsAFunction(symbol)) {
      set_note(symbol, NOTE_NO_DIFF, "");
    } else if (same_text(annotation.text, "adlir_kernel") && LLVMIsAFunction(symbol)) {
      set_note(symbol, NOTE_KERNEL, "");
    } else if (starts_with(annotation.text, likeness) && LLVMIsAFunction(symbol)) {
      ok &= note_likeness(arena, symbol, annotation.text + strlen(likeness));
    } else if (!means_no_diff(annotation) && starts_with(annotation.text, "enzyme_")) {
      print_located(
          annotation.file, annotation.line, 1, "error",
          format(arena, "the attribute '%s' is not supported [ad-unsupported]", annotation.text));
      ok = false;
    }
  }
  return ok;
}

LlvmValues annotated(Arena *arena, LLVMModuleRef module, const char *text) {
  LlvmValues entries = global_annotations(arena, module), found = {0};
  EACH (entry, entries)
    if (same_text(annotation_of(entry).text, text))
      PUSH(arena, found, without_casts(LLVMGetOperand(entry, 0)));
  return found;
}

void keep_own_annotations(Arena *arena, LLVMModuleRef module) {
  LlvmValues entries = global_annotations(arena, module), kept = {0};
  LlvmValues symbols = module_symbols(arena, module);
  EACH (entry, entries)
    if (!LLVMIsAFunction(without_casts(LLVMGetOperand(entry, 0))))
      PUSH(arena, kept, entry);
  EACH (symbol, symbols)
    if (LLVMGetLinkage(symbol) == LLVMAppendingLinkage)
      LLVMDeleteGlobal(symbol);
  if (!kept.count)
    return;
  LLVMValueRef list = LLVMConstArray2(LLVMTypeOf(kept.items[0]), kept.items, (uint64_t)kept.count);
  LLVMValueRef global = LLVMAddGlobal(module, LLVMTypeOf(list), "llvm.global.annotations");
  LLVMSetInitializer(global, list);
  LLVMSetLinkage(global, LLVMAppendingLinkage);
  LLVMSetSection(global, "llvm.metadata");
}

static bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_'; }

/* An annotation has no column, so this looks for the name in its line. */
static int column_of(Arena *arena, Annotation annotation, const char *name) {
  size_t size, length = strlen(name);
  const char *line = read_file(arena, annotation.file, &size);
  for (unsigned i = 1; line && i < annotation.line; i++)
    line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL;
  for (const char *at = line; at && *at && *at != '\n'; at++)
    if (starts_with(at, name) && !is_word_character(at[length]) &&
        (at == line || !is_word_character(at[-1])))
      return (int)(at - line) + 1;
  return 1;
}

static Place place_named(Arena *arena, Annotation annotation, const char *name) {
  const char *last = name + strlen(name);
  while (last > name && is_word_character(last[-1]))
    last--;
  return (Place){name,
                 format(arena, "%s:%u:%d", annotation.file, annotation.line,
                        column_of(arena, annotation, last)),
                 starts_with(annotation.text, "enzyme_")};
}

typedef struct {
  Arena *arena;
  LLVMModuleRef module;
  VEC(BridgeMember) members;
  Map places; /* Member, or the text of an annotation without one -> Place. */
} Marker;

static void add_member(void *data, BridgeMember member) {
  Marker *m = data;
  member.record = format(m->arena, "%s", member.record);
  member.name = format(m->arena, "%s", member.name);
  member.file = format(m->arena, "%s", basename(member.file));
  PUSH(m->arena, m->members, member);
}

/* -1 where the address does not show it. */
static int64_t field_offset(LLVMModuleRef module, LLVMValueRef address) {
  LLVMTypeRef record = is_offset(address) ? LLVMGetGEPSourceElementType(address) : NULL;
  if (!record || LLVMGetTypeKind(record) != LLVMStructTypeKind || LLVMGetNumOperands(address) != 3)
    return -1;
  unsigned index = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(address, 2));
  return (int64_t)LLVMOffsetOfElement(LLVMGetModuleDataLayout(module), record, index);
}

static Place field_place(Marker *m, LLVMValueRef call) {
  if (!m->members.count)
    bridge_each_debug_member(m->module, add_member, m);
  Annotation annotation = annotation_of(call);
  int64_t offset = field_offset(m->module, LLVMGetOperand(call, 0));
  const BridgeMember *found = NULL;
  EACH (member, m->members)
    if (member.line == annotation.line && same_text(member.file, basename(annotation.file)) &&
        (!found || member.offset == offset))
      found = &m->members.items[member_at];
  if (!found)
    return place_named(m->arena, annotation, "field");
  Place *place = RECORD(m->arena, &m->places, found, Place);
  if (!place->name)
    *place = place_named(
        m->arena, annotation,
        format(m->arena, "%s%s%s", found->record, *found->record ? "." : "", found->name));
  return *place;
}

static void mark_operand(Arena *arena, LLVMValueRef user, LLVMValueRef address, Place place) {
  for (int i = 0; i < LLVMGetNumOperands(user); i++) {
    if (LLVMGetOperand(user, (unsigned)i) != address)
      continue;
    LLVMValueRef before = LLVMIsAPHINode(user)
                              ? LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(user, (unsigned)i))
                              : user;
    LLVMSetOperand(user, (unsigned)i, build_no_diff(arena, before, address, place));
  }
}

static bool only_describes(LLVMValueRef user) {
  const char *callee = is_call(user) ? name_of(LLVMGetCalledValue(user)) : "";
  return starts_with(callee, "llvm.lifetime.") || starts_with(callee, "llvm.var.annotation");
}

static void mark_uses(Arena *arena, LLVMValueRef address, Place place) {
  EACH_OF (user, users_of(arena, address)) {
    bool thread_local =
        is_call(user) && starts_with(name_of(LLVMGetCalledValue(user)), "llvm.threadlocal.");
    if (LLVMIsAConstantExpr(user) || thread_local)
      mark_uses(arena, user, place);
    else if (LLVMIsAInstruction(user) && !only_describes(user))
      mark_operand(arena, user, address, place);
  }
}

static void mark_local(Marker *m, LLVMValueRef call) {
  LLVMValueRef address = LLVMGetOperand(call, 0);
  if (starts_with(name_of(LLVMGetCalledValue(call)), "llvm.ptr.")) {
    replace_instruction(call, build_no_diff(m->arena, call, address, field_place(m, call)));
    return;
  }
  address = without_casts(address);
  const char *name = variable_name(m->arena, address);
  mark_uses(m->arena, address,
            place_named(m->arena, annotation_of(call), name ? name : "variable"));
}

/* A static variable of a C function is named "function.variable". */
static const char *global_name(Arena *arena, LLVMValueRef global) {
  const char *name = name_of(global), *dot = strchr(name, '.');
  bool inner = dot && isalpha((unsigned char)dot[1]) && !starts_with(dot, ".local");
  return source_name(arena, inner ? dot + 1 : name);
}

void mark_places(Arena *arena, LLVMModuleRef part) {
  Marker m = {arena, part};
  LlvmValues calls = annotation_calls(arena, part), entries = global_annotations(arena, part);
  EACH (call, calls)
    if (means_no_diff(annotation_of(call)))
      mark_local(&m, call);
  EACH (entry, entries) {
    LLVMValueRef global = LLVMIsAGlobalVariable(without_casts(LLVMGetOperand(entry, 0)));
    if (global && means_no_diff(annotation_of(entry)))
      mark_uses(arena, global,
                place_named(arena, annotation_of(entry), global_name(arena, global)));
  }
  EACH_GLOBAL (list, part)
    EACH_OF (global, registered(arena, list, "__enzyme_inactive_global"))
      mark_uses(arena, global, (Place){global_name(arena, global), "", true});
  remove_annotations(arena, part);
}

void remove_annotations(Arena *arena, LLVMModuleRef module) {
  EACH_OF (call, annotation_calls(arena, module))
    replace_instruction(call, LLVMGetOperand(call, 0));
}

bool is_marked_place(LLVMValueRef address) {
  while (is_offset(address))
    address = LLVMGetOperand(address, 0);
  if (is_call(address))
    return starts_with(name_of(LLVMGetCalledValue(address)), "llvm.ptr.annotation") &&
           same_text(annotation_of(address).text, "adlir_no_diff");
  EACH_LLVM_USE (use, address) {
    LLVMValueRef user = LLVMGetUser(use);
    bool entry = LLVMIsAConstantStruct(user) && LLVMGetNumOperands(user) == 5 &&
                 LLVMIsAConstantInt(LLVMGetOperand(user, 3));
    bool local = is_call(user) && starts_with(name_of(LLVMGetCalledValue(user)), "llvm.var.annot");
    if ((entry || local) && same_text(annotation_of(user).text, "adlir_no_diff"))
      return true;
  }
  return false;
}
