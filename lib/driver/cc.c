#include "driver/cc.h"

#include "adlir/compiler.h"
#include "driver/fortran.h"
#include "driver/mlir.h"
#include "support/packages.h"
#include "support/system.h"

#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <string.h>

static bool affects_code(const char *flag) {
  /* These name files, or change what a compile gives. */
  static const char *const unwanted[] = {"-flto",
                                         "-fuse-ld",
                                         "-fplugin",
                                         "-fpass-plugin",
                                         "-fprofile-use",
                                         "-fprofile-instr-use",
                                         "-fprofile-sample",
                                         "-fsanitize-ignorelist",
                                         "-fmodule",
                                         "-ftime-trace",
                                         "-fsave-",
                                         "-fno-integrated-as",
                                         "-fembed-bitcode",
                                         "-gsplit-dwarf"};
  for (int i = 0; i < COUNT_OF(unwanted); i++)
    if (starts_with(flag, unwanted[i]))
      return false;
  return (flag[0] == '-' && flag[1] && strchr("OfmgR", flag[1])) ||
         starts_with(flag, "--target=") || same_text(flag, "--coverage");
}

Strings code_flags(const Driver *d) {
  Strings flags = {0};
  const char *previous = "";
  EACH (argument, d->arguments) {
    bool paired = same_text(argument, "-target") || same_text(previous, "-target") ||
                  same_text(previous, "-mllvm");
    if (paired || (affects_code(argument) && (!d->fortran || is_back_end_flag(argument)) &&
                   !starts_with(previous, "-X")))
      PUSH(d->arena, flags, argument);
    previous = argument;
  }
  EACH (arch, d->pipeline.architectures)
    PUSH(d->arena, flags, format(d->arena, ARCH_FLAG "%s", arch));
  return flags;
}

/* Objects are native code that carries IR, so clang's own link-time optimisation is turned off. */
static Strings clang_command(const Driver *d) {
  Strings command = {0};
  PUSH(d->arena, command, d->clang);
  int end = contains(d->arguments, "--") ? find_argument(d->arguments, "--") : d->arguments.count;
  APPEND(d->arena, command, ((Strings){d->arguments.items, end, 0}));
  const char *added[] = {"--start-no-unused-arguments",
                         "-isystem",
                         installed_path(d->arena, "lib/adlir/include"),
                         "-fuse-ld=lld",
                         "-fno-lto",
                         "-Denzyme_inactive=annotate(\"enzyme_inactive\")",
                         "-Denzyme_function_like(name)=annotate(\"enzyme_function_like=\" name)",
                         "-Wno-unknown-cuda-version",
                         "--end-no-unused-arguments"};
  APPEND(d->arena, command, ((Strings){added, COUNT_OF(added), 0}));
  /* The newer driver would have another program run the link. */
  if (!contains(d->arguments, "-fgpu-rdc") && !contains(d->arguments, "--offload-new-driver"))
    APPEND(d->arena, command,
           LIST(Strings, const char *, "--start-no-unused-arguments", "--no-offload-new-driver",
                "--end-no-unused-arguments"));
  for (int i = end; i < d->arguments.count; i++)
    PUSH(d->arena, command, d->arguments.items[i]);
  return command;
}

static bool run_jobs(Driver *d, Jobs jobs) {
  bool ok = true;
  for (int at = 0, count; at < jobs.count; at += count) {
    Strings job = jobs.items[at];
    count =
        is_compile_job(job) ? count_compile_steps((Jobs){jobs.items + at, jobs.count - at, 0}) : 1;
    /* As with clang, one file's errors do not keep the next from being compiled. */
    if (is_compile_job(job))
      ok &= run_compile_job(d, (Jobs){jobs.items + at, count, 0});
    else if (ok)
      ok = is_link_job(job) ? run_link_job(d, job) : run_job(d, job);
  }
  return ok;
}

static Strings flang_command(Driver *d) {
  Strings command = {0};
  const char *modules = provide_module(d);
  if (!modules)
    return command;
  PUSH(d->arena, command, d->front_end);
  APPEND(d->arena, command, d->arguments);
  APPEND(
      d->arena, command,
      LIST(Strings, const char *, "-I", modules, "-fuse-ld=lld", "-fno-lto", "-Qunused-arguments"));
  return command;
}

static int drive(Driver *d) {
  /* Build systems take the first number for the compiler's version. */
  if (contains(d->arguments, "--version"))
    printf("Adlir %s version " LLVM_VERSION_STRING " (Adlir " ADLIR_VERSION ")\n",
           d->fortran ? "flang" : "clang");
  fflush(stdout);
  Strings command = d->fortran ? flang_command(d) : clang_command(d);
  Jobs jobs = {0};
  if (!command.count || (!contains(d->arguments, "-###") && !plan_jobs(d, &command, &jobs)))
    return 1;
  return jobs.count ? !run_jobs(d, jobs) : run_command(d->arena, command, NULL, NULL);
}

static int compile(Driver *d) {
  if (!require_program(d->arena, d->front_end) || !require_program(d->arena, d->clang) ||
      !(d->folder = make_temporary_folder(d->arena)))
    return 1;
  d->context = LLVMContextCreate();
  int status = lower_mlir_inputs(d) ? drive(d) : 1;
  LLVMContextDispose(d->context);
  remove_folder(d->folder);
  return status;
}

static int print_prefix(Arena *arena) {
  bool whole = true;
  EACH_OF (program, LIST(Strings, const char *, "clang", "ld.lld", "llvm-objcopy"))
    whole &= require_program(arena, llvm_program(arena, program));
  const char *prefix = installed_path(arena, "");
  return !whole || printf("%.*s\n", (int)strlen(prefix) - 1, prefix) < 0;
}

static int stand_in_for(const char *compiler, const char *tool, int argc, char **argv) {
  Arena arena = {0};
  bool fortran = same_text(compiler, "flang");
  Driver d = {&arena, llvm_program(&arena, compiler), fortran,
              llvm_program(&arena, fortran ? "clang" : compiler)};
  int status = !read_options(
      &d, expand_response_files(&arena, (Strings){(const char **)argv + 1, argc - 1, 0}));
  if (d.help)
    print_help(&d, tool);
  else if (!status)
    status = d.prints_prefix ? print_prefix(&arena) : compile(&d);
  arena_free(&arena);
  return status;
}

int ad_cc_main(int argc, char **argv, bool cxx) {
  return stand_in_for(cxx ? "clang++" : "clang", cxx ? "ad-c++" : "ad-cc", argc, argv);
}

int ad_flang_main(int argc, char **argv) { return stand_in_for("flang", "ad-flang", argc, argv); }
