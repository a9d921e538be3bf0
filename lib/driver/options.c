/* ad-cc's own options. One table serves to read them and to print --help. */
#include "adlir/offload.h"
#include "driver/cc.h"
#include "driver/debugging.h"
#include "emit/emit.h"
#include "support/system.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
  char *end;
  long bytes = strtol(text, &end, 10);
  if (*end || bytes <= 0 || bytes > AD_LARGEST_TAPE)
    return complain("--ad-tape-bytes needs a number from 1 to %d", AD_LARGEST_TAPE);
  d->pipeline.tape_bytes = (size_t)(bytes + 15) / 16 * 16;
  return true;
}

static bool read_budget(Driver *d, const char *text) {
  static const char units[] = "KMG";
  char *end;
  int64_t number = strtoll(text, &end, 10);
  const char *unit = *end ? strchr(units, *end++) : NULL;
  int shift = unit ? 10 * (int)(unit - units + 1) : 0;
  bool whole = end > text && !*end && (unit || isdigit((unsigned char)end[-1]));
  if (!whole || number <= 0 || number >= INT64_MAX >> shift)
    return complain("'%s' is not a size such as 100M; see --help", text);
  d->pipeline.budget = number << shift;
  return true;
}

static bool read_ties(Driver *d, const char *mode) {
  if (!contains(LIST(Strings, const char *, "warn", "trap", "ignore", "all"), mode))
    return complain("--ad-ties takes warn, trap, ignore or all, not '%s'", mode);
  d->pipeline.ties = mode;
  return true;
}

static bool disable_pass(Driver *d, const char *pass) {
  if (!is_optimization(pass))
    return complain("'%s' is not an optimisation that can be left out; see --help", pass);
  PUSH(d->arena, d->pipeline.disabled, pass);
  return true;
}

typedef struct {
  const char *name, *value; /* The value's name in --help; null if it takes none. */
  const char *help;
  bool (*read)(Driver *, const char *value);
  size_t field; /* Without `read`: where the Driver keeps the value, or true if there is none. */
} Option;

#define SETS(member) NULL, offsetof(Driver, member)

static const Option options[] = {
    {"--offload-arch", "sm_NN", "A GPU to compile kernels for; may be repeated (default sm_75)",
     add_architecture},
    {"--ad-save-ptx", "PREFIX", "Also write the kernels' PTX to PREFIX.sm_NN.ptx",
     SETS(pipeline.ptx_prefix)},
    {"--ad-tape-bytes", "N", "The local memory of a GPU thread's tape (default 512)",
     read_tape_bytes},
    {"--ad-no-debug-types", NULL, "Learn types from the accesses alone",
     SETS(pipeline.no_debug_types)},
    {"--ad-ir-only", NULL, "With -c: write only the bitcode that the object would carry",
     SETS(ir_only)},
    {"--ad-print-after-all", NULL, "Print the MLIR after each pass",
     SETS(pipeline.print_after_all)},
    {"--ad-report", NULL, "Say for each loop what is saved, fused and vectorised",
     SETS(pipeline.report)},
    {"--ad-profile", NULL, "Have the program print its tape's bytes and its time by line",
     SETS(pipeline.profile)},
    {"--ad-tape-budget", "SIZE", "What a tape may take before loops checkpoint, as in 100M",
     read_budget},
    {"--ad-listing", "FILE", "With -g: write the derivatives' IR there, and debug that",
     SETS(listing)},
    {"--ad-trap-nan", NULL, "Stop at the first tangent or adjoint that is not finite",
     SETS(pipeline.debug.trap)},
    {"--ad-ties", "MODE", "At x == c: warn (default), trap, ignore, or all to add kinks",
     read_ties},
    {"--ad-prefix", NULL, "Print where Adlir is installed, or which packages it lacks",
     SETS(prints_prefix)},
    {"--help", NULL, "Print this; --version prints the versions of Adlir and clang", SETS(help)},
    {"--ad-disable", "PASS", "Leave out one of these optimisations:", disable_pass},
};

static const char *spelling(Arena *arena, const Option *option) {
  return option->value ? format(arena, "%s=%s", option->name, option->value) : option->name;
}

void print_help(const Driver *d, const char *tool) {
  const char *compiler = d->fortran ? "flang" : "clang";
  printf("usage: %s [options] FILE...\n\n"
         "Compiles and links as %s does, and makes the derivatives that the program asks for\n"
         "through %s. It takes %s's options, which -help\n"
         "lists, and these:\n\n",
         tool, compiler, d->fortran ? "the module adlir" : "<adlir.h> or in Enzyme's convention",
         compiler);
  for (int i = 0; i < COUNT_OF(options); i++)
    printf("  %-24s%s\n", spelling(d->arena, &options[i]), options[i].help);
  fputs(optimization_list(d->arena), stdout);
}

static bool read_option(Driver *d, const Option *option, const char *argument) {
  const char *equals = strchr(argument, '='), *value = equals ? equals + 1 : NULL;
  if (option->value ? !value || !*value : value != NULL)
    return complain("'%s' should be %s; see --help", argument, spelling(d->arena, option));
  if (option->read)
    return option->read(d, value);
  void *field = (char *)d + option->field;
  if (value)
    *(const char **)field = value;
  else
    *(bool *)field = true;
  return true;
}

static const Option *find_option(Arena *arena, const char *argument) {
  const char *name = arena_string(arena, argument, strcspn(argument, "="));
  for (int i = 0; i < COUNT_OF(options); i++)
    if (same_text(options[i].name, name))
      return &options[i];
  return NULL;
}

static bool compiles_cuda(Strings arguments) {
  EACH (argument, arguments)
    if (ends_with(argument, ".cu") || same_text(argument, "cuda") ||
        same_text(argument, "-xcuda") || starts_with(argument, "-fopenmp-targets"))
      return true;
  return false;
}

bool read_options(Driver *d, Strings arguments) {
  bool ok = true, cuda = compiles_cuda(arguments);
  EACH (argument, arguments) {
    const Option *option = find_option(d->arena, argument);
    const char *previous = argument_at ? arguments.items[argument_at - 1] : "";
    bool for_clang = same_text(previous, "-Xlinker") || same_text(previous, "-Xclang") ||
                     same_text(previous, "-mllvm") ||
                     (cuda && starts_with(argument, "--offload-arch"));
    if (option && !for_clang) {
      ok &= read_option(d, option, argument);
      PUSH(d->arena, d->own_options, argument);
    } else if (starts_with(argument, "--ad-")) {
      ok = complain("unknown option '%s'; see --help", argument);
    } else {
      PUSH(d->arena, d->arguments, argument);
    }
  }
  d->verbose = contains(d->arguments, "-v");
  return ok && ask_for_listing(d->arena, &d->pipeline, d->listing, d->arguments);
}
