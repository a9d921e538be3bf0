/* What the files that write LLVM's debug info share. */
#pragma once

#include "bridge/debug.h"
#include "debug/debug_info.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>

#define PRODUCER "Adlir " ADLIR_VERSION

typedef LLVMMetadataRef Metadata;

typedef struct {
  Arena *arena;
  LLVMModuleRef module;
  LLVMContextRef context;
  LLVMDIBuilderRef builder;
  const Origins *origins;
  DebugOptions options;
  Map sites; /* Instruction or function -> its Site. */
  Map files; /* A site's file name -> the file. */
  Map types; /* LLVM type -> debug type. */
  Metadata sweep_type;
} Describer;

/* One call of one of the user's functions, in one sweep. */
typedef struct {
  Metadata inlined_at; /* Null for the function that the generated one stands for. */
  Metadata top;        /* Its outermost scope. */
  int reversals;
  Map scopes; /* The user's scope -> its copy. */
} Frame;

typedef struct {
  Describer *d;
  LLVMValueRef function;
  Site site;
  Metadata home; /* The user's function that it stands for, or null. */
  Metadata file, subprogram;
  bool is_glue;    /* All of it has the one line. */
  VEC(Map) frames; /* For each number of reversals: a call, or a function -> Frame. */
  VEC(Frame *) all_frames;
} Subject;

typedef struct {
  Metadata scope;
  Frame *frame;
} Scope;

/* names.c */
const char *readable_name(Arena *arena, const char *symbol, Metadata home);

/* scopes.c */
Metadata file_named(Describer *d, const char *name);
Metadata new_subprogram(const Describer *d, const char *name, Metadata file, unsigned line,
                        Metadata type);
Frame *own_frame(Subject *s, int reversals);
/* The copy of one of the user's scopes. */
Scope scope_in(Subject *s, Metadata scope, Metadata inlined_at, int reversals);
/* Null if the site has no line of its own. */
Metadata locate(Subject *s, const Site *site);
Metadata prologue_location(const Subject *s);
Metadata location_in(const Subject *s, Scope scope, unsigned line);

/* types.c */
Metadata describe_type(Describer *d, LLVMTypeRef type);
/* A pointer gets the type that it is used with. */
Metadata describe_value_type(Describer *d, LLVMValueRef value);
Metadata pointer_to(const Describer *d, Metadata type);
Metadata array_of(const Describer *d, Metadata element, uint64_t element_bytes, int64_t count);
Metadata sweep_type(Describer *d);

/* variables.c. Replaces the calls that stand for observers, once all instructions are located. */
void describe_variables(Subject *s);
