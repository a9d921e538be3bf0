#include "driver/cc.h"

#include "adlir/compiler.h"
#include "bridge/bridge.h"
#include "driver/debugging.h"
#include "emit/emit.h"
#include "support/system.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "Adlir's compiler driver takes clang's options, listed below, and these:\n"
    "  --offload-arch=sm_NN    A GPU to compile kernels for; may be repeated (default sm_75)\n"
    "  --ad-save-ptx=PREFIX    Also write the kernels' PTX to PREFIX.sm_NN.ptx\n"
    "  --ad-tape-bytes=N       What a GPU thread's tape starts with (default 4096)\n"
    "  --ad-no-debug-types     Learn types from the accesses alone\n"
    "  --ad-print-after-all    Print the MLIR after each pass\n"
    "  --ad-report             Say for each loop what is saved, fused and vectorised\n"
    "  --ad-tape-budget=SIZE   Checkpoint time-stepping loops to fit, say, 100M or 2G\n"
    "  --ad-listing=FILE       With -g: write the derivatives' IR there, and debug that\n"
    "  --ad-trap-nan           Stop at the first tangent or adjoint that is not finite\n"
    "  --ad-disable=PASS       Leave out one of these optimisations:\n";

/* 0 if it is not a size. */
static int64_t parse_size(const char *text) {
  static const char units[] = "KMG";
  char *end;
  int64_t number = strtoll(text, &end, 10);
  const char *unit = *end ? strchr(units, *end++) : NULL;
  int shift = unit ? 10 * (int)(unit - units + 1) : 0;
  bool whole = end > text && !*end && (unit || isdigit((unsigned char)end[-1]));
  return whole && number > 0 && number < INT64_MAX >> shift ? number << shift : 0;
}

static bool compiles_cuda(int argc, char **argv) {
  for (int i = 1; i < argc; i++)
    if (ends_with(argv[i], ".cu") || same_text(argv[i], "cuda") || same_text(argv[i], "-xcuda") ||
        starts_with(argv[i], "-fopenmp-targets"))
      return true;
  return false;
}

bool add_architecture(Driver *d, const char *list) {
  for (size_t length; (length = strcspn(list, ",")); list += length + (list[length] != 0)) {
    const char *arch = arena_string(d->arena, list, length);
    if (!bridge_is_gpu(arch) || arch_number(arch) < 70)
      return complain("'%s' is not a GPU that kernels can be compiled for, such as sm_75", arch);
    if (!contains(d->pipeline.architectures, arch))
      PUSH(d->arena, d->pipeline.architectures, arch);
  }
  return true;
}

static bool read_tape_bytes(Driver *d, const char *text) {
  enum { MOST = 480 << 10 };
  char *end;
  long bytes = strtol(text, &end, 10);
  d->pipeline.tape_bytes = (size_t)(bytes + 15) / 16 * 16;
  return (!*end && bytes > 0 && bytes <= MOST) ||
         complain("--ad-tape-bytes needs a number from 1 to %d", MOST);
}

static bool read_options(Driver *d, int argc, char **argv) {
  bool ok = true;
  const char *listing = NULL;
  for (int i = 1; i < argc; i++) {
    const char *argument = argv[i], *value = strchr(argument, '=');
    if (starts_with(argument, "--offload-arch=") && !compiles_cuda(argc, argv))
      ok &= add_architecture(d, value + 1);
    else if (starts_with(argument, "--ad-save-ptx="))
      d->pipeline.ptx_prefix = value + 1;
    else if (starts_with(argument, "--ad-tape-bytes="))
      ok &= read_tape_bytes(d, value + 1);
    else if (!starts_with(argument, "--ad-"))
      PUSH(d->arena, d->arguments, argument);
    else if (same_text(argument, "--ad-print-after-all"))
      d->pipeline.print_after_all = true;
    else if (same_text(argument, "--ad-report"))
      d->pipeline.report = true;
    else if (same_text(argument, "--ad-no-debug-types"))
      d->pipeline.no_debug_types = true;
    else if (same_text(argument, "--ad-trap-nan"))
      d->pipeline.debug.trap = true;
    else if (starts_with(argument, "--ad-listing="))
      listing = value + 1;
    else if (starts_with(argument, "--ad-tape-budget=")) {
      if (!(d->pipeline.budget = parse_size(value + 1)))
        return complain("'%s' is not a size such as 100M; see --help", value + 1);
    } else if (!starts_with(argument, "--ad-disable="))
      return complain("unknown option '%s'; see --help", argument);
    else if (is_optimization(value + 1))
      PUSH(d->arena, d->pipeline.disabled, value + 1);
    else
      return complain("'%s' is not an optimisation that can be left out; see --help", value + 1);
  }
  d->verbose = contains(d->arguments, "-v");
  return ok && ask_for_listing(d->arena, &d->pipeline, listing, d->arguments);
}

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
    if (paired || (affects_code(argument) && !starts_with(previous, "-X")))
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
                         "-idirafter",
                         installed_path(d->arena, "lib/adlir/include"),
                         "-fuse-ld=lld",
                         "-fno-lto",
                         "-Denzyme_inactive=annotate(\"enzyme_inactive\")",
                         "-Denzyme_function_like(name)=annotate(\"enzyme_function_like\")",
                         "-Wno-unknown-cuda-version",
                         "--end-no-unused-arguments"};
  APPEND(d->arena, command, ((Strings){added, COUNT_OF(added), 0}));
  for (int i = end; i < d->arguments.count; i++)
    PUSH(d->arena, command, d->arguments.items[i]);
  return command;
}

static bool run_jobs(Driver *d, Jobs jobs) {
  bool ok = true;
  EACH (job, jobs) {
    /* As with clang, one file's errors do not keep the next from being compiled. */
    if (is_compile_job(job))
      ok &= run_compile_job(d, job);
    else if (ok)
      ok = is_link_job(job) ? run_link_job(d, job) : run_job(d, job);
  }
  return ok;
}

static int drive(Driver *d) {
  if (contains(d->arguments, "--help"))
    printf("%s%s\n", usage, optimization_list(d->arena));
  if (contains(d->arguments, "--version"))
    puts("Adlir " ADLIR_VERSION);
  fflush(stdout);
  Strings command = clang_command(d);
  Jobs jobs = {0};
  if (!contains(d->arguments, "-###") && !plan_jobs(d, &command, &jobs))
    return 1;
  return jobs.count ? !run_jobs(d, jobs) : run_command(d->arena, command, NULL, NULL);
}

int ad_cc_main(int argc, char **argv, bool cxx) {
  Arena arena = {0};
  Driver d = {&arena, cxx ? ADLIR_LLVM_BIN "/clang++" : ADLIR_LLVM_BIN "/clang"};
  int status = 1;
  if (read_options(&d, argc, argv) && (d.folder = make_temporary_folder(&arena))) {
    d.context = LLVMContextCreate();
    status = drive(&d);
    LLVMContextDispose(d.context);
    remove_folder(d.folder);
  }
  arena_free(&arena);
  return status;
}
