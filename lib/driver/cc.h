/* ad-cc. It does not parse clang's flags: it asks clang's driver for the jobs that a command line
 * stands for, and runs those itself, adding to the compiles and the link. */
#pragma once

#include "driver/differentiate.h"

/* A file that was left as bitcode for the link to compile. */
typedef struct {
  const char *path;
  Strings flags;
} Deferred;

typedef struct {
  Arena *arena;
  const char *front_end; /* The driver that plans the jobs: clang, clang++ or flang. */
  bool fortran;
  const char *clang, *folder; /* The folder is for temporary files. */
  Strings arguments;          /* The user's, without our own. */
  Strings own_options;
  PipelineOptions pipeline;
  const char *listing;
  LLVMContextRef context;
  VEC(Deferred) deferred;
  const char *device_code; /* The file with the IR of the last CUDA source's kernels. */
  bool verbose, help, prints_prefix, ir_only;
  int files;
} Driver;

typedef VEC(Strings) Jobs;

/* Takes our own options out of a command line. */
bool read_options(Driver *d, Strings arguments);
void print_help(const Driver *d, const char *tool);

/* False, with clang's complaint printed, if the command line is wrong. */
bool plan_jobs(Driver *d, Strings *command, Jobs *jobs);
bool run_job(const Driver *d, Strings job);
/* Runs as many at a time as there are cores. */
bool run_jobs_at_once(const Driver *d, Jobs jobs);
const char *temporary_file(Driver *d, const char *name);
void print_file(const Driver *d, const char *path);
Strings read_lines(const Driver *d, const char *path);
/* Puts the words of each @FILE in its place. One that cannot be read is left to its tool. */
Strings expand_response_files(Arena *arena, Strings arguments);
/* -1 if it is absent. */
int find_argument(Strings job, const char *text);
/* The argument after `flag`, or null. */
const char *flag_value(Strings job, const char *flag);
Strings copy_job(const Driver *d, Strings job);

bool is_compile_job(Strings job);
/* How many of these jobs, from the first on, make up one compile. */
int count_compile_steps(Jobs jobs);
bool run_compile_job(Driver *d, Jobs steps);
bool is_link_job(Strings job);
bool run_link_job(Driver *d, Strings job);

/* How an object remembers --offload-arch: in a form that clang takes and ignores. */
#define ARCH_FLAG "-DADLIR_ARCH="
bool add_architecture(Driver *d, const char *list);
/* What a later compile of the IR has to know of the command line: a subset of clang's flags. */
Strings code_flags(const Driver *d);
