/* Runs the link. A trial run of the linker tells which objects and archive members the program
 * takes. Those that a request reaches are merged as IR, differentiated and compiled to one object,
 * which replaces them; every other is linked as the native code that it already is. */
#include "driver/back_end.h"
#include "driver/cache.h"
#include "driver/cc.h"
#include "driver/debugging.h"
#include "driver/liveness.h"
#include "driver/resolution.h"
#include "emit/emit.h"
#include "support/system.h"
#include "support/timing.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *path; /* Of the object, or of the archive that it is in. */
  Member object;
  bool in_archive, replaced;
  CarriedList carried;
  Contender ir;
} Input;

typedef struct {
  const char *path;
  Members members;
} Archive;

typedef struct {
  Driver *d;
  Arena *arena;
  VEC(Input *) inputs;
  VEC(Archive) archives;
  Members libraries; /* Bitcode to borrow from. */
  Resolution resolution;
} Linker;

bool is_link_job(Strings job) { return ends_with(job.items[0], "ld.lld") && !contains(job, "-r"); }

static Members members_of(Linker *l, const char *path) {
  EACH (archive, l->archives)
    if (same_text(archive.path, path))
      return archive.members;
  Member file = {path};
  file.data = read_file(l->arena, path, &file.size);
  Members members = file.data ? archive_members(l->arena, file) : (Members){0};
  PUSH(l->arena, l->archives, (Archive){path, members});
  return members;
}

static const Deferred *find_deferred(const Linker *l, const char *path) {
  for (int i = 0; i < l->d->deferred.count; i++)
    if (same_text(l->d->deferred.items[i].path, path))
      return &l->d->deferred.items[i];
  return NULL;
}

/* The linker reads bitcode objects with no care, so they are checked even if no request is made. */
static bool check_object(Linker *l, Input *input) {
  if (!find_carried(l->arena, input->object, &input->carried))
    return false;
  if (!is_bitcode(input->object))
    return true;
  input->carried.items[0].trusted = true;
  return find_deferred(l, input->path) || check_module(l->d->context, &input->object);
}

static bool add_input(Linker *l, const char *path, Member object, bool in_archive) {
  EACH (known, l->inputs)
    if (known->object.data == object.data)
      return true;
  Input *input = NEW(l->arena, Input);
  *input = (Input){path, object, in_archive, .ir = {object.name}};
  bool readable = check_object(l, input);
  Member embedded = find_embedded_bitcode(object);
  if (input->carried.count)
    PUSH(l->arena, l->inputs, input);
  else if (embedded.size)
    PUSH(l->arena, l->libraries, embedded);
  return readable;
}

/* A line of the linker's trace is a path, or "archive(member)". */
static bool add_traced(Linker *l, const char *line) {
  bool shared = ends_with(line, ".so") || (strstr(line, ".so.") && isdigit(line[strlen(line) - 1]));
  if (shared)
    return true;
  Member file = {line};
  file.data = read_file(l->arena, line, &file.size);
  if (file.data)
    return add_input(l, line, file, false);
  for (const char *open = strchr(line, '('); open; open = strchr(open + 1, '(')) {
    const char *path = arena_string(l->arena, line, (size_t)(open - line));
    EACH_OF (member, members_of(l, path))
      if (same_text(format(l->arena, "(%s)", member.name), open) &&
          !add_input(l, path, (Member){line, member.data, member.size}, true))
        return false;
  }
  return true;
}

/* The linker gives up on such a file before it traces it, and says little about why. */
static bool check_named_bitcode(Linker *l, Strings job) {
  EACH (argument, job) {
    Member file = {argument};
    if (ends_with(argument, ".o") && argument != flag_value(job, "-o"))
      file.data = read_file(l->arena, argument, &file.size);
    if (file.data && is_bitcode(file) && !check_module(l->d->context, &file))
      return false;
  }
  return true;
}

static bool find_inputs(Linker *l, Strings job) {
  const char *listing = temporary_file(l->d, "inputs");
  Strings command = trial_job(l->d, job);
  PUSH(l->arena, command, "--trace");
  PUSH(l->arena, command, "--noinhibit-exec");
  /* If it fails for another reason, the real link will say why. */
  if (run_command(l->arena, command, listing, "/dev/null") && !check_named_bitcode(l, job))
    return false;
  EACH_OF (line, read_lines(l->d, listing))
    if (!add_traced(l, line))
      return false;
  return true;
}

static bool any_may_have_requests(const Linker *l) {
  EACH (input, l->inputs)
    EACH (carried, input->carried)
      if (may_have_requests(carried))
        return true;
  return false;
}

/* Fortran passes an internal procedure as code on the stack. GNU's linker allows that unasked. */
static bool any_has_trampolines(const Linker *l) {
  static const char name[] = "llvm.init.trampoline";
  EACH (input, l->inputs)
    EACH (carried, input->carried)
      if (memmem(carried.bitcode, carried.size, name, sizeof name - 1))
        return true;
  return false;
}

static bool load_modules(Linker *l, Modules *all) {
  EACH (input, l->inputs)
    EACH (carried, input->carried) {
      Source source = {input->object.name, carried.bitcode, carried.size};
      LLVMModuleRef module =
          (carried.trusted ? parse_trusted_module : read_module)(l->d->context, source);
      if (!module)
        return false;
      PUSH(l->arena, input->ir.modules, module);
      PUSH(l->arena, *all, module);
    }
  return true;
}

/* The highest level wins. What was compiled at -O0 is marked so, and stays unoptimised. */
static void merge_flags(Arena *arena, Strings *merged, const char **level, Strings flags) {
  static const char order[] = "0g1zs23";
  EACH (flag, flags) {
    if (!starts_with(flag, "-O"))
      PUSH(arena, *merged, flag);
    else if (flag[2] && strchr(order, flag[2]) &&
             strchr(order, flag[2]) > strchr(order, (*level)[2]))
      *level = flag;
  }
}

/* Another compiler's bitcode is compiled as the link's flags say, or as rustc tells the linker. */
static Strings foreign_flags(const Linker *l, const Input *input) {
  const Deferred *deferred = find_deferred(l, input->path);
  if (deferred)
    return deferred->flags;
  Strings flags = code_flags(l->d);
  EACH (argument, l->d->arguments) {
    const char *level = strstr(argument, "-plugin-opt=O");
    if (level) {
      PUSH(l->arena, flags, format(l->arena, "-%.2s", strchr(level, 'O')));
      PUSH(l->arena, flags, "-g");
    }
  }
  return flags;
}

static LLVMModuleRef merge_replaced(Linker *l, Strings *flags) {
  LLVMModuleRef program = NULL;
  const char *level = "-O0";
  EACH (input, l->inputs)
    EACH (module, input->ir.modules) {
      if (!input->replaced)
        continue;
      Strings own = input->carried.items[module_at].flags;
      bool foreign = input->carried.items[module_at].bitcode == input->object.data;
      merge_flags(l->arena, flags, &level, foreign ? foreign_flags(l, input) : own);
      if (program && !link_modules(program, module))
        return NULL;
      program = program ? program : module;
    }
  PUSH(l->arena, *flags, level);
  return program;
}

typedef struct {
  Linker *l;
  LLVMModuleRef program;
  Strings flags;
  PipelineOptions options;
} Replacement;

/* With these, clang writes or prints something besides the object, or reads a file of its own. */
static bool has_side_effects(Strings flags) {
  EACH (flag, flags)
    if (starts_with(flag, "-R") || strstr(flag, "coverage") || strstr(flag, "-report") ||
        strstr(flag, "list=") || starts_with(flag, "-fprofile") ||
        same_text(flag, "-fstack-usage") || same_text(flag, "-mllvm"))
      return true;
  return false;
}

static bool make_replacement(void *data, const char *object) {
  Replacement *r = data;
  Linker *l = r->l;
  Map original = function_names(l->arena, r->program);
  if (!differentiate_host(r->program, &r->options))
    return false;
  trim_debug_info(r->program, r->options.debug.level);
  protect_symbols(l->arena, r->program, &l->resolution);
  /* A debugger finds a file's variables only in the part that has them. */
  bool whole = has_side_effects(r->flags) || r->options.debug.level == DEBUG_STEPS;
  double clock = processor_time();
  bool compiled = compile_program(l->d, r->program, whole ? NULL : &original, r->flags, object);
  end_stage("back-end", &clock);
  return compiled && protect_math_calls(l->arena, object, l->resolution) &&
         verify_debug_info(l->arena, object, r->options.debug);
}

/* Null where the user wants to see the work. */
static const char *entry_for(const Replacement *r) {
  const Linker *l = r->l;
  const PipelineOptions *options = &r->options;
  if (has_side_effects(r->flags) || options->print_after_all || options->debug.listing ||
      options->ptx_prefix || l->d->verbose || getenv("ADLIR_TIMING") ||
      getenv("ADLIR_BETWEEN_STAGES") || getenv("ADLIR_STATISTICS"))
    return NULL;
  Strings settings = {0};
  EACH_OF (list, LIST(Jobs, Strings, r->flags, l->d->own_options, l->resolution.wrapped,
                      l->resolution.settled, l->resolution.warnings)) {
    APPEND(l->arena, settings, list);
    PUSH(l->arena, settings, "");
  }
  return cache_entry(l->d, r->program, settings);
}

static bool compile_replacement(Linker *l, Strings job, const char *object) {
  Driver *d = l->d;
  Replacement r = {l};
  r.program = merge_replaced(l, &r.flags);
  EACH (flag, r.flags)
    if (starts_with(flag, ARCH_FLAG) && !add_architecture(d, flag + strlen(ARCH_FLAG)))
      return false;
  r.options = with_debug_level(l->arena, d->pipeline, r.flags, false);
  fit_debug_level(&r.options.debug, r.program);
  r.options.debug.native = true;
  if (contains(job, "-shared"))
    PUSH(l->arena, r.flags, "-fPIC");
  return r.program && borrow_bodies(l->arena, r.program, l->libraries) &&
         make_through_cache(d, entry_for(&r), object, make_replacement, &r);
}

static bool names_input(Arena *arena, const char *argument, const Input *input) {
  if (!starts_with(argument, "-l"))
    return same_text(argument, input->path);
  return argument[2] == ':' ? ends_with(input->path, format(arena, "/%s", argument + 3))
                            : ends_with(input->path, format(arena, "/lib%s.a", argument + 2));
}

static bool is_replaced(const Linker *l, Member member) {
  EACH (input, l->inputs)
    if (input->replaced && input->object.data == member.data)
      return true;
  return false;
}

static bool add_other_members(Linker *l, Strings *job, const char *archive, bool whole_archive) {
  if (!whole_archive)
    PUSH(l->arena, *job, "--start-lib");
  EACH_OF (member, members_of(l, archive)) {
    if (is_replaced(l, member))
      continue;
    PUSH(l->arena, *job, temporary_file(l->d, basename(member.name)));
    if (!write_file(LAST(*job), member.data, member.size))
      return false;
  }
  if (!whole_archive)
    PUSH(l->arena, *job, "--end-lib");
  return true;
}

/* The linker takes no member whose symbols are defined already, unless it is told to take all. A
 * definition that has lost is not among them, and would bring its member back. */
static bool add_link_argument(Linker *l, Strings *job, const char *argument, bool whole_archive) {
  EACH (input, l->inputs)
    if (input->replaced && names_input(l->arena, argument, input) &&
        (!input->in_archive || whole_archive || input->ir.has_lost))
      return !input->in_archive || add_other_members(l, job, input->path, whole_archive);
  PUSH(l->arena, *job, argument);
  return true;
}

/* "-l m" and "--library=m" become "-lm". */
static Strings join_libraries(Arena *arena, Strings job) {
  Strings joined = {0};
  for (int i = 0; i < job.count; i++) {
    const char *argument = job.items[i];
    if ((same_text(argument, "-l") || same_text(argument, "--library")) && i + 1 < job.count)
      argument = format(arena, "-l%s", job.items[++i]);
    else if (starts_with(argument, "--library="))
      argument = format(arena, "-l%s", argument + strlen("--library="));
    PUSH(arena, joined, argument);
  }
  return joined;
}

static int first_input_place(Strings job) {
  EACH (argument, job)
    if (starts_with(basename(argument), "crtbegin") ||
        starts_with(basename(argument), "clang_rt.crtbegin"))
      return argument_at + 1;
  return 1;
}

/* A linker script may name an object too. The flag takes a pattern, and splits at "=". */
static const char *ignoring_flag(Arena *arena, const char *path) {
  char *pattern = arena_string(arena, path, strlen(path));
  for (char *at = pattern; (at = strpbrk(at, "=*[{\\"));)
    *at = '?';
  return format(arena, "--remap-inputs=%s=/dev/null", pattern);
}

static bool replace_inputs(Linker *l, Strings *job) {
  Modules modules = {0};
  Contenders contenders = {0};
  EACH (input, l->inputs)
    PUSH(l->arena, contenders, &input->ir);
  if (!load_modules(l, &modules) || !resolve_symbols(l->d, *job, contenders, &l->resolution))
    return false;
  note_unused_functions(l->arena, modules, l->resolution.wanted);
  LlvmValues reached;
  Map selected = select_modules(l->arena, modules, &reached);
  if (contains(*job, "-shared"))
    find_overridable(l->arena, reached, &l->resolution);
  EACH (input, l->inputs)
    EACH (module, input->ir.modules)
      input->replaced |= map_get(&selected, module) != NULL;
  if (!selected.entries.count)
    return true;
  const char *object = temporary_file(l->d, "derivatives.o");
  if (!compile_replacement(l, *job, object))
    return false;
  Strings original = *job;
  *job = (Strings){0};
  bool whole_archive = false;
  int place = first_input_place(original);
  EACH (argument, original) {
    if (argument_at == place)
      PUSH(l->arena, *job, object);
    if (ends_with(argument, "-whole-archive"))
      whole_archive = !ends_with(argument, "-no-whole-archive");
    if (!add_link_argument(l, job, argument, whole_archive))
      return false;
  }
  EACH (input, l->inputs)
    if (input->replaced && !input->in_archive && !contains(original, input->path))
      PUSH(l->arena, *job, ignoring_flag(l->arena, input->path));
  return true;
}

/* Assembly from `ad-cc -S` needs the runtime as well, so every link is offered it. */
static void add_runtime(const Linker *l, Strings *job, bool differentiated) {
  PUSH(l->arena, *job, "--no-whole-archive");
  PUSH(l->arena, *job, installed_path(l->arena, "lib/adlir/libadlir_runtime.a"));
  if (!differentiated || !contains(*job, "-lc"))
    return;
  PUSH(l->arena, *job, "--as-needed");
  PUSH(l->arena, *job, "-lm");
  /* The derivatives of LAPACK call the libraries that it is built on. */
  if (contains(*job, "-llapacke") && !contains(*job, "-lopenblas"))
    PUSH(l->arena, *job, "-llapack");
  if (contains(*job, "-llapack"))
    PUSH(l->arena, *job, "-lblas");
}

/* The linker would take an empty file for a script, and miss what it should have defined. */
static bool check_for_empty_inputs(Strings job) {
  EACH (argument, job)
    if ((ends_with(argument, ".o") || ends_with(argument, ".a")) &&
        argument != flag_value(job, "-o") && is_empty_file(argument))
      return complain("cannot read '%s': it is empty", argument);
  return true;
}

bool run_link_job(Driver *d, Strings job) {
  Linker l = {d, d->arena};
  job = join_libraries(d->arena, expand_response_files(d->arena, job));
  if (!check_for_empty_inputs(job) || !find_inputs(&l, job))
    return false;
  bool differentiated = any_may_have_requests(&l);
  if (differentiated && !replace_inputs(&l, &job))
    return false;
  add_runtime(&l, &job, differentiated);
  if (any_has_trampolines(&l))
    PUSH(d->arena, job, "-zexecstack");
  return run_job(d, job);
}
