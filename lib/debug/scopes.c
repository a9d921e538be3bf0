/* Copies the user's scopes and inlined calls into a generated function, once for each sweep. gdb
 * sets one breakpoint in each scope that has code for a line, so it stops in both sweeps. */
#include "debug/describer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Metadata file_named(Describer *d, const char *name) {
  Metadata file = map_get(&d->files, name);
  if (file)
    return file;
  char *folder = *name == '/' ? NULL : getcwd(NULL, 0);
  file = LLVMDIBuilderCreateFile(d->builder, name, strlen(name), folder ? folder : "",
                                 folder ? strlen(folder) : 0);
  free(folder);
  map_put(d->arena, &d->files, name, file);
  return file;
}

Metadata new_subprogram(const Describer *d, const char *name, Metadata file, unsigned line,
                        Metadata type) {
  Metadata signature =
      LLVMDIBuilderCreateSubroutineType(d->builder, file, &type, 1, LLVMDIFlagZero);
  return LLVMDIBuilderCreateFunction(d->builder, file, name, strlen(name), "", 0, file, line,
                                     signature, true, true, line, LLVMDIFlagPrototyped,
                                     d->options.optimized);
}

static Frame *frame_for(Subject *s, const void *key, int reversals) {
  Arena *arena = s->d->arena;
  while (s->frames.count <= reversals)
    PUSH(arena, s->frames, (Map){0});
  bool known = map_get(&s->frames.items[reversals], key);
  Frame *frame = RECORD(arena, &s->frames.items[reversals], key, Frame);
  if (!known)
    PUSH(arena, s->all_frames, frame);
  frame->reversals = reversals;
  return frame;
}

Frame *own_frame(Subject *s, int reversals) {
  Frame *frame = frame_for(s, s->function, reversals);
  if (!frame->top)
    frame->top =
        LLVMDIBuilderCreateLexicalBlock(s->d->builder, s->subprogram, s->file, s->site.line, 0);
  return frame;
}

Metadata location_in(const Subject *s, Scope scope, unsigned line) {
  return LLVMDIBuilderCreateDebugLocation(s->d->context, line, 0, scope.scope,
                                          scope.frame->inlined_at);
}

/* The code generator gives the function's line to a prologue that has none. At line 0, gdb's `step`
 * would stop before the parameters have been stored. */
Metadata prologue_location(const Subject *s) {
  DebugOptions options = s->d->options;
  return options.native && !options.optimized
             ? NULL
             : LLVMDIBuilderCreateDebugLocation(s->d->context, 0, 0, s->subprogram, NULL);
}

/* Code that was inlined into a function without debug info has no call to show. */
static Metadata copy_call(Subject *s, Metadata call, int reversals) {
  if (!call)
    return bridge_distinct_location(s->site.line, 0, own_frame(s, reversals)->top, NULL);
  Scope caller =
      scope_in(s, LLVMDILocationGetScope(call), LLVMDILocationGetInlinedAt(call), reversals);
  return bridge_distinct_location(LLVMDILocationGetLine(call), LLVMDILocationGetColumn(call),
                                  caller.scope, caller.frame->inlined_at);
}

static Metadata copy_scope(Subject *s, Frame *frame, Metadata scope) {
  Describer *d = s->d;
  Metadata copy = map_get(&frame->scopes, scope);
  if (copy)
    return copy;
  BridgeNode node = bridge_debug_node(scope);
  if (LLVMGetMetadataKind(scope) == LLVMDILexicalBlockMetadataKind)
    copy = LLVMDIBuilderCreateLexicalBlock(d->builder, copy_scope(s, frame, node.scope), node.file,
                                           0, 0);
  else if (LLVMGetMetadataKind(scope) == LLVMDILexicalBlockFileMetadataKind)
    copy = LLVMDIBuilderCreateLexicalBlockFile(d->builder, copy_scope(s, frame, node.scope),
                                               node.file, 0);
  else if (frame->inlined_at)
    copy = frame->top = new_subprogram(d, node.name, node.file, node.line, node.type);
  else
    copy = frame->top;
  map_put(d->arena, &frame->scopes, scope, copy);
  return copy;
}

Scope scope_in(Subject *s, Metadata scope, Metadata inlined_at, int reversals) {
  Metadata function = bridge_subprogram_of(scope);
  bool own = !inlined_at && function == s->home;
  Frame *frame =
      own ? own_frame(s, reversals) : frame_for(s, inlined_at ? inlined_at : function, reversals);
  if (!own && !frame->inlined_at)
    frame->inlined_at = copy_call(s, inlined_at, reversals);
  return (Scope){copy_scope(s, frame, scope), frame};
}

static Metadata locate_origin(Subject *s, Lineage lineage) {
  Metadata origin = s->d->origins->locations.items[lineage.origin];
  if (!LLVMDILocationGetLine(origin))
    return NULL;
  Scope scope = scope_in(s, LLVMDILocationGetScope(origin), LLVMDILocationGetInlinedAt(origin),
                         lineage.reversals);
  return LLVMDIBuilderCreateDebugLocation(s->d->context, LLVMDILocationGetLine(origin),
                                          LLVMDILocationGetColumn(origin), scope.scope,
                                          scope.frame->inlined_at);
}

/* Among the user's code, what has only a position was made for the function as a whole. */
Metadata locate(Subject *s, const Site *site) {
  if (site->lineage.origin >= 0)
    return locate_origin(s, site->lineage);
  if (!site->file || s->home || s->is_glue)
    return NULL;
  Metadata scope = own_frame(s, site->lineage.reversals)->top, file = file_named(s->d, site->file);
  if (file != s->file)
    scope = LLVMDIBuilderCreateLexicalBlockFile(s->d->builder, scope, file, 0);
  return LLVMDIBuilderCreateDebugLocation(s->d->context, site->line, site->column, scope, NULL);
}
