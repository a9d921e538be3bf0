/* The linker is asked to trace every name that the IR has. It prints a line whenever a definition
 * beats the one before, so the last line names the winner. */
#include "driver/resolution.h"

#include "ir/tables.h"
#include "support/packages.h"
#include "support/system.h"

#include <llvm-c/Comdat.h>
#include <string.h>

typedef struct {
  const char *name, *winner; /* Null if no object defines it. */
  bool common, overrides, in_archive;
  bool wanted; /* A file without IR has to do with it. */
  bool strong; /* The winner has IR, and that is not one of several equal copies. */
} Symbol;

typedef struct {
  const char *from, *to;
} Redirect;
typedef VEC(Redirect) Redirects;

typedef struct {
  Driver *d;
  Arena *arena;
  Contenders contenders;
  Map symbols, files; /* The files are those with IR. */
  bool accepted;      /* The linker has no complaint, such as of a duplicate. */
} Resolver;

Strings trial_job(const Driver *d, Strings job) {
  Strings command = copy_job(d, job);
  APPEND(d->arena, command,
         LIST(Strings, const char *, "-o", "/dev/null", "--lto-O0", "--lto-emit-llvm",
              "--strip-all", "--no-gc-sections", "--unresolved-symbols=ignore-all"));
  return command;
}

static Symbol *symbol_named(Resolver *r, const char *name) {
  for (uintptr_t key = hash_text(name) | 1;; key += 2) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the map only compares its keys.
    Symbol *symbol = RECORD(r->arena, &r->symbols, (const void *)key, Symbol);
    symbol->name = symbol->name ? symbol->name : format(r->arena, "%s", name);
    if (same_text(symbol->name, name))
      return symbol;
  }
}

static LlvmValues shared_symbols(Arena *arena, const Contender *contender) {
  LlvmValues found = {0};
  EACH (module, contender->modules)
    EACH_OF (symbol, module_symbols(arena, module))
      if (!has_local_linkage(symbol) && *name_of(symbol) && !starts_with(name_of(symbol), "llvm."))
        PUSH(arena, found, symbol);
  return found;
}

static bool write_questions(Resolver *r, const char *path) {
  EACH (contender, r->contenders)
    EACH_OF (symbol, shared_symbols(r->arena, contender))
      symbol_named(r, name_of(symbol));
  Bytes text = {0};
  EACH (entry, r->symbols.entries) {
    append_bytes(r->arena, &text, "-y \"", strlen("-y \""));
    for (const char *at = ((Symbol *)entry.value)->name; *at; at++) {
      if (strchr("\"\\", *at))
        PUSH(r->arena, text, '\\');
      PUSH(r->arena, text, *at);
    }
    append_bytes(r->arena, &text, "\"\n", 2);
  }
  return write_file(path, text.items, (size_t)text.count);
}

static bool has_ir(const Resolver *r, const char *file) {
  return map_get(&r->files, text_key(r->d->context, file));
}

/* "FILE: reference to NAME", or "FILE: definition of NAME", perhaps with "lazy", "shared" or
 * "common" after the colon. */
static void read_answer(Resolver *r, const char *line) {
  const char *reference = strstr(line, ": reference to "), *verb = strstr(line, " definition of ");
  if (reference && !starts_with(line, "<internal>") &&
      !has_ir(r, arena_string(r->arena, line, (size_t)(reference - line))))
    symbol_named(r, reference + strlen(": reference to "))->wanted = true;
  if (!verb)
    return;
  Symbol *symbol = symbol_named(r, verb + strlen(" definition of "));
  const char *start = arena_string(r->arena, line, (size_t)(verb - line));
  symbol->in_archive |= ends_with(start, ": lazy");
  if (!ends_with(start, ":") && !ends_with(start, ": common"))
    return;
  symbol->overrides = symbol->winner;
  symbol->common = !ends_with(start, ":");
  symbol->winner = arena_string(r->arena, start, (size_t)(strrchr(start, ':') - start));
  symbol->wanted |= !has_ir(r, symbol->winner);
}

static bool ask_linker(Resolver *r, Strings job) {
  const char *questions = temporary_file(r->d, "names"), *answers = temporary_file(r->d, "symbols");
  if (!write_questions(r, questions))
    return false;
  Strings command = trial_job(r->d, job);
  PUSH(r->arena, command, format(r->arena, "@%s", questions));
  r->accepted = !run_command(r->arena, command, answers, "/dev/null");
  EACH_OF (line, read_lines(r->d, answers))
    read_answer(r, line);
  return true;
}

static bool is_definition(LLVMValueRef symbol) {
  return !LLVMIsDeclaration(symbol) && LLVMGetLinkage(symbol) != LLVMAvailableExternallyLinkage;
}

/* Any copy of an inline function will do, and common symbols merge. A duplicate that the linker
 * refuses stays, so that it is reported. */
static bool loses(const Resolver *r, const Contender *contender, LLVMValueRef own, Symbol symbol) {
  if (!is_definition(own) || !symbol.winner || same_text(symbol.winner, contender->name))
    return false;
  if (is_interchangeable(own))
    return symbol.overrides || symbol.strong;
  if (LLVMGetLinkage(own) == LLVMCommonLinkage)
    return !symbol.common;
  return r->accepted || LLVMGetLinkage(own) != LLVMExternalLinkage;
}

static LLVMValueRef declare_like(LLVMValueRef symbol, const char *name) {
  LLVMModuleRef module = LLVMGetGlobalParent(symbol);
  LLVMTypeRef type = LLVMGlobalGetValueType(symbol);
  if (LLVMGetTypeKind(type) == LLVMFunctionTypeKind) {
    LLVMValueRef function = LLVMAddFunction(module, name, type);
    if (LLVMIsAFunction(symbol))
      LLVMSetFunctionCallConv(function, LLVMGetFunctionCallConv(symbol));
    return function;
  }
  LLVMValueRef variable = LLVMAddGlobal(module, type, name);
  if (LLVMIsAGlobalVariable(without_casts(symbol)))
    LLVMSetThreadLocalMode(variable, LLVMGetThreadLocalMode(without_casts(symbol)));
  return variable;
}

/* An alias names an address in its own file, whatever becomes of the symbol that is there. */
static void replace_references(Arena *arena, LLVMValueRef symbol, LLVMValueRef other) {
  LlvmValues users = users_of(arena, symbol), aliases = {0};
  EACH (user, users)
    if (LLVMIsAGlobalAlias(user))
      PUSH(arena, aliases, user);
  LLVMReplaceAllUsesWith(symbol, other);
  EACH (alias, aliases)
    LLVMAliasSetAliasee(alias, symbol);
}

static void give_up(Arena *arena, LLVMValueRef symbol, const char *name) {
  rename_value(symbol, format(arena, "%s.lost", name));
  LLVMValueRef declaration = declare_like(symbol, name);
  LLVMSetVisibility(declaration, LLVMGetVisibility(symbol));
  replace_references(arena, symbol, declaration);
  LLVMSetLinkage(symbol, LLVMInternalLinkage);
  if (!LLVMIsAGlobalAlias(symbol))
    LLVMSetComdat(symbol, NULL);
  if (LLVMIsAFunction(symbol) && !LLVMGetFirstUse(symbol))
    LLVMDeleteFunction(symbol);
}

static void drop_losers(Resolver *r, Resolution *resolution) {
  EACH (contender, r->contenders)
    EACH_OF (own, shared_symbols(r->arena, contender)) {
      Symbol *symbol = symbol_named(r, name_of(own));
      symbol->strong |= is_definition(own) && !is_interchangeable(own) && symbol->winner &&
                        same_text(symbol->winner, contender->name);
    }
  EACH (contender, r->contenders)
    EACH_OF (own, shared_symbols(r->arena, contender)) {
      Symbol *symbol = symbol_named(r, name_of(own));
      bool lost = loses(r, contender, own, *symbol);
      if ((lost || symbol->in_archive) && symbol->winner && file_exists(symbol->winner))
        PUSH(r->arena, resolution->settled, symbol->name);
      if (lost)
        give_up(r->arena, own, symbol->name);
      contender->has_lost |= lost;
    }
}

/* The values of an option that has one dash or two, and then "=" or another argument. */
static Strings option_values(Arena *arena, Strings job, const char *option) {
  Strings values = {0};
  EACH (argument, job) {
    const char *word = argument + starts_with(argument, "--");
    const char *rest = starts_with(word, option) ? word + strlen(option) : "-";
    const char *value = *rest == '='                            ? rest + 1
                        : !*rest && argument_at + 1 < job.count ? job.items[argument_at + 1]
                                                                : NULL;
    if (value && !contains(values, value))
      PUSH(arena, values, value);
  }
  return values;
}

static bool passes_floats(LLVMValueRef function) {
  for (LLVMValueRef one = LLVMGetFirstParam(function); one; one = LLVMGetNextParam(one))
    if (LLVMGetTypeKind(LLVMTypeOf(one)) != LLVMIntegerTypeKind &&
        LLVMGetTypeKind(LLVMTypeOf(one)) != LLVMPointerTypeKind)
      return true;
  return false;
}

/* Such as malloc, memcpy and abort. Compilers add and remove calls of them, so a wrapper has to
 * keep their contract, and that is all that a derivative goes by. */
static bool is_known_by_contract(const Resolver *r, const char *name) {
  if (is_libm_rule(name) || (!effect_named(name) && !bridge_is_library_function(name)))
    return false;
  EACH (contender, r->contenders)
    EACH (module, contender->modules)
      if (LLVMGetNamedFunction(module, name) && passes_floats(LLVMGetNamedFunction(module, name)))
        return false;
  return true;
}

static const char *destination(Redirects redirects, const char *name) {
  EACH_REVERSED (redirect, redirects)
    if (same_text(redirect.from, name))
      return redirect.to;
  return name;
}

static const char *bare_name(Arena *arena, const char *start, size_t length) {
  const char *text = arena_string(arena, start, length);
  text += strspn(text, " \"");
  size_t used = strcspn(text, " \"+-*/%&|^~!<>?()");
  return strspn(text + used, " \"") == strlen(text + used) ? arena_string(arena, text, used) : "";
}

/* A name that --defsym gives to another symbol. One that it gives to a number has no body. */
static Redirects find_synonyms(Resolver *r, Strings job, Redirects wraps) {
  Redirects synonyms = {0};
  EACH_OF (value, option_values(r->arena, job, "-defsym")) {
    size_t split = strcspn(value, "=");
    const char *from = bare_name(r->arena, value, split);
    const char *to = value[split] ? value + split + 1 : "";
    to = bare_name(r->arena, to, strlen(to));
    PUSH(r->arena, synonyms,
         (Redirect){from, strchr("0123456789", *to) ? from : destination(wraps, to)});
  }
  return synonyms;
}

/* With -fno-math-errno, a call of libm is an intrinsic until the back end. */
static const char *linked_name(Arena *arena, LLVMValueRef symbol) {
  const char *name = name_of(symbol);
  if (!starts_with(name, "llvm."))
    return format(arena, "%s", name);
  const char *stem = name + strlen("llvm."), *type = stem + strcspn(stem, ".");
  const char *libm =
      format(arena, "%.*s%s", (int)(type - stem), stem, same_text(type, ".f32") ? "f" : "");
  bool scalar = same_text(type, ".f32") || same_text(type, ".f64");
  bool instruction =
      starts_with(libm, "fabs") || starts_with(libm, "copysign") || starts_with(libm, "sqrt");
  return scalar && !instruction && is_libm_rule(libm) ? libm : name;
}

/* lld wraps a file's calls of its own function too, but only those that were not inlined. */
static bool may_be_inlined(LLVMValueRef symbol) {
  return LLVMIsAFunction(symbol) && !LLVMIsDeclaration(symbol) &&
         LLVMGetLinkage(symbol) != LLVMWeakAnyLinkage &&
         !find_attribute(symbol, LLVMAttributeFunctionIndex, "noinline");
}

static void keep_inlined_call(Arena *arena, LLVMValueRef call, LLVMValueRef callee) {
  LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, callee);
  unsigned length = 0;
  const char *file = LLVMGetDebugLocFilename(call, &length);
  if (length)
    print_located(arena_string(arena, file, length), LLVMGetDebugLocLine(call),
                  LLVMGetDebugLocColumn(call), "warning",
                  format(arena,
                         "this call of '%s' counts as inlined, so --wrap does not apply; mark the "
                         "function noinline to wrap it [ad-wrap]",
                         source_name(arena, name_of(callee))));
}

/* All references move at once, since one symbol's old name may be another's new one. */
static void redirect_references(Arena *arena, LLVMModuleRef module, Redirects wraps,
                                Redirects synonyms) {
  LlvmValues stand_ins = {0};
  Strings names = {0};
  EACH_OF (symbol, module_symbols(arena, module)) {
    const char *name = linked_name(arena, symbol), *to = destination(wraps, name);
    for (int i = 0; i < synonyms.count; i++)
      to = destination(synonyms, to);
    if (has_local_linkage(symbol) || same_text(to, name))
      continue;
    LlvmValues kept = may_be_inlined(symbol) ? direct_calls(arena, symbol) : (LlvmValues){0};
    PUSH(arena, names, to);
    PUSH(arena, stand_ins, declare_like(symbol, ""));
    replace_references(arena, symbol, LAST(stand_ins));
    EACH (call, kept)
      keep_inlined_call(arena, call, symbol);
  }
  EACH (stand_in, stand_ins) {
    const char *name = names.items[stand_in_at];
    LLVMValueRef known = find_named(module, name);
    if (known && has_local_linkage(known))
      rename_value(known, format(arena, "%s.static", name));
    if (!find_named(module, name)) {
      rename_value(stand_in, name);
      continue;
    }
    LLVMReplaceAllUsesWith(stand_in, known);
    (LLVMIsAFunction(stand_in) ? LLVMDeleteFunction : LLVMDeleteGlobal)(stand_in);
  }
}

static void follow_options(Resolver *r, Strings job, Resolution *resolution) {
  Redirects wraps = {0};
  EACH_OF (name, option_values(r->arena, job, "-wrap")) {
    if (is_known_by_contract(r, name))
      continue;
    PUSH(r->arena, resolution->wrapped, name);
    PUSH(r->arena, wraps, (Redirect){name, format(r->arena, "__wrap_%s", name)});
    PUSH(r->arena, wraps, (Redirect){format(r->arena, "__real_%s", name), name});
  }
  Redirects synonyms = find_synonyms(r, job, wraps);
  EACH (contender, r->contenders)
    EACH (module, contender->modules)
      if (wraps.count || synonyms.count)
        redirect_references(r->arena, module, wraps, synonyms);
}

/* Whether the loader, a script or an option may use a symbol, of which the trace tells nothing. */
static bool has_other_roots(Strings job) {
  bool starts_at_main = false;
  EACH (argument, job) {
    const char *word = argument + starts_with(argument, "--");
    starts_at_main |= ends_with(argument, "crt1.o");
    if (contains(LIST(Strings, const char *, "-E", "-e", "-T"), word))
      return true;
    EACH_OF (option, LIST(Strings, const char *, "-export-dynamic", "-dynamic-list", "-entry",
                          "-init", "-fini", "-defsym", "-script"))
      if (starts_with(word, option))
        return true;
  }
  return !starts_at_main;
}

static void find_wanted(const Resolver *r, Strings job, Resolution *resolution) {
  bool all = has_other_roots(job);
  EACH (entry, r->symbols.entries) {
    const Symbol *symbol = entry.value;
    if (all || symbol->wanted || starts_with(symbol->name, "__wrap_"))
      PUSH(r->arena, resolution->wanted, symbol->name);
  }
}

bool resolve_symbols(Driver *d, Strings job, Contenders contenders, Resolution *resolution) {
  Resolver r = {d, d->arena, contenders};
  EACH (contender, contenders)
    map_add(d->arena, &r.files, text_key(d->context, contender->name));
  if (!ask_linker(&r, job))
    return false;
  find_wanted(&r, job, resolution);
  drop_losers(&r, resolution);
  follow_options(&r, job, resolution);
  return true;
}

/* The references that are left mean the real symbol, and the linker would wrap them again. */
static void hide_from_wrapper(Arena *arena, LLVMValueRef symbol, const char *name) {
  LLVMModuleRef module = LLVMGetGlobalParent(symbol);
  const char *real = format(arena, "__real_%s", name);
  if (!is_definition(symbol)) {
    if (find_named(module, real))
      LLVMReplaceAllUsesWith(symbol, find_named(module, real));
    else
      rename_value(symbol, real);
    return;
  }
  rename_value(symbol, format(arena, "%s.real", name));
  LLVMValueRef alias = LLVMAddAlias2(module, LLVMGlobalGetValueType(symbol), 0, symbol, name);
  LLVMSetLinkage(alias, LLVMGetLinkage(symbol) == LLVMExternalLinkage ? LLVMExternalLinkage
                                                                      : LLVMWeakAnyLinkage);
  LLVMSetVisibility(alias, LLVMGetVisibility(symbol));
  if (LLVMIsAGlobalVariable(symbol))
    LLVMSetThreadLocalMode(alias, LLVMGetThreadLocalMode(symbol));
  LLVMSetLinkage(symbol, LLVMExternalLinkage);
  LLVMSetVisibility(symbol, LLVMHiddenVisibility);
  if (!LLVMIsAGlobalAlias(symbol))
    LLVMSetComdat(symbol, NULL);
}

void find_overridable(Arena *arena, LlvmValues reached, Resolution *resolution) {
  EACH (symbol, reached) {
    if (!LLVMIsAGlobalValue(symbol) || LLVMGetLinkage(symbol) != LLVMWeakAnyLinkage ||
        LLVMGetVisibility(symbol) != LLVMDefaultVisibility)
      continue;
    LLVMValueRef object = without_casts(symbol);
    if (!LLVMIsAFunction(object) &&
        !(LLVMIsAGlobalVariable(object) && LLVMIsGlobalConstant(object)))
      continue;
    unsigned length = 0;
    const char *file = LLVMGetDebugLocFilename(object, &length);
    PUSH(arena, resolution->overridable, format(arena, "%s", name_of(symbol)));
    PUSH(arena, resolution->warnings,
         format(arena,
                "%.*s:%u: warning: '%s' is overridden outside its shared library, whose "
                "derivatives still use this definition [ad-overridden]\n",
                (int)length, length ? file : "", LLVMGetDebugLocLine(object),
                source_name(arena, name_of(symbol))));
  }
}

/* Adds a constructor that compares the symbol's address with that of its own definition. */
static void watch_symbol(Arena *arena, LLVMValueRef symbol, const char *warning) {
  LLVMModuleRef module = LLVMGetGlobalParent(symbol);
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMTypeRef pointer = LLVMTypeOf(symbol), integer = LLVMInt32TypeInContext(context);
  LLVMValueRef own =
      LLVMAddAlias2(module, LLVMGlobalGetValueType(symbol), 0, without_casts(symbol), "adlir.own");
  LLVMValueRef check = LLVMAddFunction(
      module, "adlir.watch", LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false));
  LLVMValueRef entry = LLVMAddGlobal(module, pointer, format(arena, "%s.watch", name_of(symbol)));
  LLVMSetLinkage(own, LLVMInternalLinkage);
  LLVMSetLinkage(check, LLVMInternalLinkage);
  LLVMSetVisibility(entry, LLVMHiddenVisibility);
  LLVMSetSection(entry, ".init_array");
  LLVMSetInitializer(entry, check);
  LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(b, LLVMAppendBasicBlockInContext(context, check, ""));
  LLVMValueRef text =
      LLVMBuildSelect(b, LLVMBuildICmp(b, LLVMIntEQ, symbol, own, ""),
                      LLVMBuildGlobalString(b, "", ""), LLVMBuildGlobalString(b, warning, ""), "");
  LLVMTypeRef type = LLVMFunctionType(integer, (LLVMTypeRef[]){integer, pointer}, 2, true);
  LLVMValueRef arguments[] = {LLVMConstInt(integer, 2, false), LLVMBuildGlobalString(b, "%s", ""),
                              text};
  LLVMBuildCall2(b, type, LLVMGetOrInsertFunction(module, "dprintf", strlen("dprintf"), type),
                 arguments, COUNT_OF(arguments), "");
  LLVMBuildRetVoid(b);
  LLVMDisposeBuilder(b);
}

void protect_symbols(Arena *arena, LLVMModuleRef program, Resolution *resolution) {
  EACH (name, resolution->overridable)
    if (find_named(program, name) && !contains(resolution->wrapped, name))
      watch_symbol(arena, find_named(program, name), resolution->warnings.items[name_at]);
  /* The program comes first in the link. A weak reference takes nothing out of an archive. */
  EACH (name, resolution->settled)
    if (find_named(program, name) && LLVMIsDeclaration(find_named(program, name)))
      LLVMSetLinkage(find_named(program, name), LLVMExternalWeakLinkage);
  EACH (name, resolution->wrapped) {
    LLVMValueRef symbol = find_named(program, name);
    if (is_libm_rule(name) && (!symbol || !is_definition(symbol)))
      PUSH(arena, resolution->wrapped_math, name);
    if (symbol && !has_local_linkage(symbol))
      hide_from_wrapper(arena, symbol, name);
  }
}

/* The back end makes these calls, as for the cosine in the derivative of a sine. */
bool protect_math_calls(Arena *arena, const char *object, Resolution resolution) {
  Strings command = {0};
  PUSH(arena, command, llvm_program(arena, "llvm-objcopy"));
  PUSH(arena, command, object);
  EACH (name, resolution.wrapped_math)
    PUSH(arena, command, format(arena, "--redefine-sym=%s=__real_%s", name, name));
  return !resolution.wrapped_math.count || !run_command(arena, command, NULL, NULL);
}
