#pragma once

#include "debug/debug_info.h"

typedef struct {
  Strings disabled; /* Optimisations to leave out, by pass name. */
  bool print_after_all, no_debug_types, report, profile;
  const char *ties;       /* A value of ad.ties, or null. */
  int64_t budget;         /* In bytes, for the tape of a request; 0 for the default. */
  Strings architectures;  /* Of the GPUs that kernels are compiled for. */
  const char *ptx_prefix; /* Their PTX is also written to files that start so. */
  size_t tape_bytes;      /* What a GPU thread's tape starts with; 0 for the default. */
  bool kernels_on_cpu;
  DebugOptions debug;
} PipelineOptions;

bool is_optimization(const char *pass);
/* A line for each, with its name and what it does. */
const char *optimization_list(Arena *arena);
/* Has every dialect that the pipeline needs, and prints diagnostics as clang does. */
MlirContext create_context(void);
/* From what import gives to what export takes. */
bool run_pipeline(MlirModule module, const PipelineOptions *options);

/* Passes in mlir-opt's syntax, with the same settings. */
bool run_named_passes(MlirModule module, const char *names, const PipelineOptions *options);

/* Two passes that need import and emit. lib/driver defines them. */
void import_again(Ir *ir);
void lower_for_link(Ir *ir);

/* The passes that an inner request goes through, and the pass that sends it there. */
const char *inner_pipeline(Arena *arena);
void differentiate_inner_requests(Ir *ir);
/* Takes these as far as ordinary code, which can be differentiated again. */
void finish_as_inner(Ir *ir, Ops requests);
void commute_requests(Ir *ir);
