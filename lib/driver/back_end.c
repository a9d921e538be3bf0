/* The user's code stays in one part, so LLVM optimises it as it would in any case. The generated
 * functions that may not be inlined anyway go into further parts, each with copies of the others
 * that it calls. The parts depend on the program alone, so the output is the same on any machine.
 */
#include "driver/back_end.h"

#include "emit/emit.h"
#include "support/packages.h"
#include "support/system.h"

#include <llvm-c/Comdat.h>

enum { PART_SIZE = 20000, MOST_PARTS = 16 }; /* The size is in instructions. */

typedef struct {
  Arena *arena;
  LLVMModuleRef program;
  const Map *original;
} Splitter;

Map function_names(Arena *arena, LLVMModuleRef program) {
  Map names = {0};
  EACH_FUNCTION (function, program)
    map_add(arena, &names, name_key(function));
  return names;
}

static bool is_generated(const Splitter *s, LLVMValueRef value) {
  return LLVMIsAFunction(value) && has_local_linkage(value) &&
         !map_get(s->original, name_key(value));
}

static bool is_movable(const Splitter *s, LLVMValueRef value) {
  return is_generated(s, value) && find_attribute(value, LLVMAttributeFunctionIndex, "noinline");
}

static bool is_copied(const Splitter *s, LLVMValueRef symbol) {
  if (LLVMIsAGlobalVariable(symbol))
    return has_local_linkage(symbol) && LLVMIsGlobalConstant(symbol) && !LLVMGetComdat(symbol) &&
           LLVMGetUnnamedAddress(symbol) == LLVMGlobalUnnamedAddr;
  return is_generated(s, symbol) && !is_movable(s, symbol) && !is_address_taken(s->arena, symbol);
}

typedef struct {
  Map defined, seen;
  LlvmValues owned, foreign;
  int size;
} Part;
typedef VEC(Part) Parts;

static void define(const Splitter *s, Part *part, LLVMValueRef symbol);

static void follow_operands(const Splitter *s, Part *part, LLVMValueRef user) {
  EACH_OF (value, used_constants(s->arena, user)) {
    if (!map_add(s->arena, &part->seen, value))
      continue;
    if (!LLVMIsAGlobalValue(value))
      follow_operands(s, part, value);
    else if (is_copied(s, value))
      define(s, part, value);
    else
      PUSH(s->arena, part->foreign, value);
  }
}

static void define(const Splitter *s, Part *part, LLVMValueRef symbol) {
  map_add(s->arena, &part->defined, symbol);
  follow_operands(s, part, symbol);
  if (LLVMIsAFunction(symbol))
    part->size += instructions_of(s->arena, symbol).count;
}

static Parts plan_parts(const Splitter *s) {
  int total = 0;
  EACH_FUNCTION (function, s->program)
    total += is_generated(s, function) ? instructions_of(s->arena, function).count : 0;
  int size = total / MOST_PARTS > PART_SIZE ? total / MOST_PARTS : PART_SIZE;
  Parts parts = {0};
  EACH_FUNCTION (function, s->program) {
    if (total < 2 * PART_SIZE || !is_movable(s, function))
      continue;
    if (!parts.count || LAST(parts).size >= size)
      PUSH(s->arena, parts, (Part){0});
    PUSH(s->arena, LAST(parts).owned, function);
    define(s, &LAST(parts), function);
  }
  return parts;
}

/* Makes a definition one that another part can refer to, and that its own part does not drop. */
static void share(Arena *arena, LLVMValueRef symbol) {
  if (has_local_linkage(symbol)) {
    rename_value(symbol, format(arena, "%s.shared", name_of(symbol)));
    LLVMSetLinkage(symbol, LLVMExternalLinkage);
    LLVMSetVisibility(symbol, LLVMHiddenVisibility);
  } else if (LLVMGetLinkage(symbol) == LLVMLinkOnceODRLinkage) {
    LLVMSetLinkage(symbol, LLVMWeakODRLinkage);
  } else if (LLVMGetLinkage(symbol) == LLVMLinkOnceAnyLinkage) {
    LLVMSetLinkage(symbol, LLVMWeakAnyLinkage);
  }
}

static bool defines(void *part, LLVMValueRef symbol) {
  return map_get(&((Part *)part)->defined, symbol);
}

static bool write_part(const Splitter *s, Part *part, const char *path) {
  LLVMModuleRef module = bridge_clone_part(s->program, defines, part);
  LLVMSetModuleInlineAsm2(module, "", 0);
  EACH_OF (symbol, module_symbols(s->arena, module))
    if (LLVMIsAGlobalVariable(symbol) && starts_with(name_of(symbol), "llvm."))
      LLVMDeleteGlobal(symbol);
  bool written = write_module(module, AS_BITCODE, path);
  LLVMDisposeModule(module);
  return written;
}

/* The first file is the program's own part. */
static bool write_parts(Driver *d, const Splitter *s, Strings *files) {
  /* A copy of a module cannot do without the body of an indirect function's resolver. */
  Parts parts = s->original && !LLVMGetFirstGlobalIFunc(s->program) ? plan_parts(s) : (Parts){0};
  EACH (part, parts) {
    EACH (symbol, part.owned)
      share(s->arena, symbol);
    EACH (symbol, part.foreign)
      share(s->arena, symbol);
  }
  PUSH(s->arena, *files, temporary_file(d, "program.bc"));
  EACH (part, parts) {
    PUSH(s->arena, *files, temporary_file(d, "part.bc"));
    if (!write_part(s, &part, LAST(*files)))
      return false;
  }
  EACH (part, parts)
    EACH (function, part.owned)
      bridge_delete_body(function);
  return write_module(s->program, AS_BITCODE, files->items[0]);
}

bool compile_program(Driver *d, LLVMModuleRef program, const Map *original, Strings flags,
                     const char *object) {
  Arena *arena = d->arena;
  Strings files = {0}, join = {0};
  if (!write_parts(d, &(Splitter){arena, program, original}, &files))
    return false;
  APPEND(arena, join,
         LIST(Strings, const char *, llvm_program(arena, "ld.lld"), "-r", "-o", object));
  Jobs jobs = {0};
  EACH (file, files) {
    PUSH(arena, join, files.count > 1 ? temporary_file(d, "part.o") : object);
    Strings job = {0};
    APPEND(
        arena, job,
        LIST(Strings, const char *, d->clang, "-c", "-o", LAST(join), "-Qunused-arguments", "-w"));
    APPEND(arena, job, flags);
    APPEND(arena, job, LIST(Strings, const char *, "-x", "ir", file));
    PUSH(arena, jobs, job);
  }
  return run_jobs_at_once(d, jobs) && (files.count == 1 || run_job(d, join));
}
