/* Gets the jobs from `clang -###`, which prints each on a line as quoted words. */
#include "bridge/bridge.h"
#include "driver/cc.h"
#include "driver/fortran.h"
#include "support/packages.h"
#include "support/system.h"

#include <stdio.h>
#include <string.h>

const char *temporary_file(Driver *d, const char *name) {
  return format(d->arena, "%s/%d-%s", d->folder, d->files++, name);
}

void print_file(const Driver *d, const char *path) {
  size_t size;
  const char *text = read_file(d->arena, path, &size);
  if (text)
    fwrite(text, 1, size, stderr);
}

Strings read_lines(const Driver *d, const char *path) {
  Strings lines = {0};
  size_t size;
  for (const char *at = read_file(d->arena, path, &size); at && *at;) {
    size_t length = strcspn(at, "\n");
    PUSH(d->arena, lines, arena_string(d->arena, at, length));
    at += length + (at[length] != 0);
  }
  return lines;
}

typedef struct {
  Arena *arena;
  Strings words;
} Expansion;

static void add_word(void *data, const char *word) {
  Expansion *expansion = data;
  PUSH(expansion->arena, expansion->words, format(expansion->arena, "%s", word));
}

Strings expand_response_files(Arena *arena, Strings arguments) {
  Expansion expansion = {arena};
  return bridge_expand_arguments(arguments.items, (size_t)arguments.count, add_word, &expansion)
             ? expansion.words
             : arguments;
}

int find_argument(Strings job, const char *text) {
  EACH (argument, job)
    if (same_text(argument, text))
      return argument_at;
  return -1;
}

const char *flag_value(Strings job, const char *flag) {
  int at = find_argument(job, flag);
  return at >= 0 && at + 1 < job.count ? job.items[at + 1] : NULL;
}

Strings copy_job(const Driver *d, Strings job) {
  Strings copy = {0};
  APPEND(d->arena, copy, job);
  return copy;
}

static int start_job(const Driver *d, Strings job) {
  EACH (argument, job)
    if (d->verbose)
      fprintf(stderr, argument_at ? " %s%s" : " \"%s\"%s", argument,
              argument_at + 1 < job.count ? "" : "\n");
  if (job.count < 2 || !same_text(job.items[job.count - 2], "ir") ||
      !starts_with(LAST(job), d->folder))
    return start_command(d->arena, job, NULL);
  /* A sanitizer would write the temporary file's name into the output. */
  Strings piped = copy_job(d, job);
  LAST(piped) = "-";
  return start_command(d->arena, piped, LAST(job));
}

bool run_jobs_at_once(const Driver *d, Jobs jobs) {
  bool ok = true;
  for (int started = 0, running = 0, cores = count_cores();
       running || (ok && started < jobs.count);)
    if (ok && started < jobs.count && running < cores) {
      ok = start_job(d, jobs.items[started++]) > 0;
      running += ok;
    } else {
      ok &= finish_command(ANY_COMMAND, jobs.items[0].items[0]) == 0;
      running--;
    }
  return ok;
}

bool run_job(const Driver *d, Strings job) {
  int child = start_job(d, job);
  return child > 0 && finish_command(child, job.items[0]) == 0;
}

static Strings parse_job(Arena *arena, const char **text) {
  Strings job = {0};
  const char *at = *text;
  while (starts_with(at, " \"")) {
    Bytes word = {0};
    for (at += 2; *at && *at != '"'; at++) {
      at += *at == '\\' && at[1];
      PUSH(arena, word, *at);
    }
    at += *at != 0;
    PUSH(arena, job, arena_string(arena, word.items, (size_t)word.count));
  }
  *text = at;
  return job;
}

typedef struct {
  Jobs jobs;
  Bytes messages;
  bool accepted;
} Plan;

static Plan ask_clang(Driver *d, Strings command) {
  const char *listing = temporary_file(d, "jobs");
  Strings query = {0};
  PUSH(d->arena, query, "/usr/bin/env");
  PUSH(d->arena, query, format(d->arena, "TMPDIR=%s", d->folder));
  PUSH(d->arena, query, command.items[0]);
  PUSH(d->arena, query, "-###");
  APPEND(d->arena, query, ((Strings){command.items + 1, command.count - 1, 0}));
  Plan plan = {.accepted = run_command(d->arena, query, "/dev/null", listing) == 0};
  size_t size;
  for (const char *at = read_file(d->arena, listing, &size); at && *at; at += *at != 0) {
    Strings job = parse_job(d->arena, &at);
    size_t length = strcspn(at, "\n");
    if (job.count)
      PUSH(d->arena, plan.jobs, job);
    else if (d->verbose || memmem(at, length, "warning: ", 9) || memmem(at, length, "error: ", 7))
      append_bytes(d->arena, &plan.messages, at, length + (at[length] != 0));
    at += length;
  }
  return plan;
}

static bool has_cuda_headers(const Driver *d, Strings job) {
  EACH (argument, job)
    if (*argument == '/' && file_exists(format(d->arena, "%s/cuda_runtime.h", argument)))
      return true;
  return false;
}

static bool mentions(Plan plan, const char *text) {
  return plan.messages.count &&
         memmem(plan.messages.items, (size_t)plan.messages.count, text, strlen(text));
}

static bool lacks_cuda_toolkit(const Driver *d, Plan plan) {
  if (!plan.accepted)
    return mentions(plan, "cannot find CUDA") || mentions(plan, "cannot find libdevice");
  EACH (job, plan.jobs)
    if (contains(job, "__clang_cuda_runtime_wrapper.h") && !has_cuda_headers(d, job))
      return true;
  return false;
}

/* With no toolkit to go by, clang would ask for a version that no current GPU has. */
static const char *ptx_version_flag(Strings command) {
  EACH (argument, command)
    if (strstr(argument, "sm_1"))
      return "--cuda-feature=+ptx88";
  return "--cuda-feature=+ptx81";
}

/* clang would take another LLVM's lld from the PATH, and knows only whole CUDA toolkits. */
static bool find_programs(const Driver *d, Plan plan) {
  bool links = mentions(plan, "-fuse-ld=lld");
  EACH (job, plan.jobs) {
    links |= is_link_job(job);
    const char *ptxas =
        same_text(job.items[0], "ptxas") ? find_cuda_file(d->arena, "bin/ptxas") : NULL;
    job.items[0] = ptxas ? ptxas : job.items[0];
  }
  return !links || require_program(d->arena, llvm_program(d->arena, "ld.lld"));
}

bool plan_jobs(Driver *d, Strings *command, Jobs *jobs) {
  Plan plan = ask_clang(d, *command);
  if (lacks_cuda_toolkit(d, plan)) {
    bool wants_headers = !contains(*command, "-nocudainc") && !contains(*command, "-nogpuinc");
    PUSH(d->arena, *command, "-nocudalib");
    PUSH(d->arena, *command, "-nocudainc");
    PUSH(d->arena, *command, ptx_version_flag(*command));
    if (wants_headers)
      PUSH(d->arena, *command, "-includeadlir/cuda.h");
    plan = ask_clang(d, *command);
  }
  if (!find_programs(d, plan) || (!d->fortran && !check_for_fortran(plan.jobs)))
    return false;
  *jobs = plan.jobs;
  bool ours = !plan.accepted;
  EACH (job, plan.jobs)
    ours |= is_compile_job(job) || is_link_job(job) || lists_symbols(job);
  if (!ours)
    jobs->count = 0;
  else if (plan.messages.count)
    fwrite(plan.messages.items, 1, (size_t)plan.messages.count, stderr);
  return plan.accepted;
}
