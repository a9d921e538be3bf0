/* Debug info for generated code, and the check for NaN. */
#pragma once

#include "ir/llvm.h"
#include "ir/observers.h"

typedef struct {
  const char *path; /* Absolute. */
  bool begun;       /* A further module is added to it. */
} Listing;

typedef struct {
  DebugLevel level;
  bool optimized, trap;
  bool native; /* The module goes straight to the code generator. */
  Listing *listing;
} DebugOptions;

/* Null after complaining. */
Listing *new_listing(Arena *arena, const char *path);
/* Tells the passes what is wanted. */
void mark_for_debugging(MlirModule module, DebugOptions options);

/* Passes. */
void watch_linear_ops(Ir *ir);
void write_listing(Ir *ir);
void lower_observers(Ir *ir);

/* What is known of an op while it is exported. Its instructions have its number as their line. */
typedef struct {
  const char *file; /* Null if it has no position. */
  unsigned line, column;
  Lineage lineage;
  const Observer *observer;
  const char *function; /* Its symbol, if the op is one. */
} Site;
typedef VEC(Site) Sites;

void observe_arguments(Ir *ir, const Origins *origins);
/* These two enclose the export. */
Sites number_sites(Arena *arena, MlirModule module, const Origins *origins);
void describe_module(LLVMModuleRef module, Sites sites, const Origins *origins,
                     DebugOptions options);

/* For a program that its derivatives have been joined to. */
void describe_drivers(LLVMModuleRef program, DebugOptions options);
/* Leaves as much debug info as the level asks for. */
void trim_debug_info(LLVMModuleRef module, DebugLevel level);
