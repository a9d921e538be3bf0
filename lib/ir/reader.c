#include "bridge/reading.h"
#include "ir/llvm.h"
#include "support/system.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/IRReader.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A syntax error has its place and line already; one in bitcode starts "NAME: error: ". */
static void print_parse_error(Source source, const char *message) {
  const char *reason = is_bitcode(source) ? strstr(message, "error: ") : NULL;
  if (!reason) {
    fputs(message, stderr);
    return;
  }
  reason += strlen("error: ");
  const char *producer = strstr(reason, " (Producer");
  int length = producer ? (int)(producer - reason) : (int)strcspn(reason, "\n");
  complain("cannot read '%s': it is damaged or cut short (%.*s)", source.name, length, reason);
}

LLVMModuleRef parse_trusted_module(LLVMContextRef context, Source source) {
  enlarge_stack();
  LLVMModuleRef module = NULL;
  char *message = NULL;
  LLVMMemoryBufferRef buffer =
      LLVMCreateMemoryBufferWithMemoryRangeCopy(source.data, source.size, source.name);
  if (LLVMParseIRInContext2(context, buffer, &module, &message))
    print_parse_error(source, message);
  LLVMDisposeMessage(message);
  LLVMDisposeMemoryBuffer(buffer);
  return module;
}

/* A later LLVM may give old records a new meaning, so it is not enough that they parse. */
static bool check_producer(Source source) {
  char *producer = bridge_bitcode_producer(source.data, source.size);
  long major = starts_with(producer, "LLVM") ? strtol(producer + strlen("LLVM"), NULL, 10) : 0;
  free(producer);
  return major <= LLVM_VERSION_MAJOR ||
         complain("cannot read '%s': it is from LLVM %ld, and Adlir reads LLVM %d and earlier",
                  source.name, major, LLVM_VERSION_MAJOR);
}

/* LLVM would stop the process when it came to need one that it does not know. */
static bool check_target(LLVMModuleRef module, Source source) {
  Arena arena = {0};
  Strings processors = {0};
  const char *triple = LLVMGetTarget(module);
  PUSH(&arena, processors, "");
  EACH_FUNCTION (function, module) {
    const char *processor = get_note(&arena, function, "target-cpu");
    if (processor && !contains(processors, processor))
      PUSH(&arena, processors, processor);
  }
  bool known = true;
  EACH (processor, processors)
    if (known && *triple && !bridge_knows_target(triple, processor))
      known = complain("'%s' is for the unknown target '%s'", source.name,
                       *processor ? processor : triple);
  arena_free(&arena);
  return known;
}

/* Runs in the probe, which ends without freeing anything. */
static bool is_sound(Source source, void *context) {
  bridge_keep_debug_info_unchecked();
  LLVMModuleRef module = check_producer(source) ? parse_trusted_module(context, source) : NULL;
  char *faults = module ? bridge_verify(module) : NULL;
  if (faults)
    return complain("'%s' is not valid LLVM IR: %.*s", source.name, (int)strcspn(faults, "\n"),
                    faults);
  return module && check_target(module, source);
}

bool check_module(LLVMContextRef context, Source *source) {
  if (is_mlir_bytecode(*source))
    return complain("'%s' is MLIR bytecode, not LLVM IR", source->name);
  return screen_source(source) && probe_source(*source, is_sound, context);
}

LLVMModuleRef read_module(LLVMContextRef context, Source source) {
  return check_module(context, &source) ? parse_trusted_module(context, source) : NULL;
}

LLVMModuleRef skim_trusted_module(LLVMContextRef context, Source source) {
  LLVMModuleRef module = NULL;
  LLVMGetBitcodeModuleInContext2(
      context, LLVMCreateMemoryBufferWithMemoryRange(source.data, source.size, source.name, false),
      &module);
  return module;
}

LLVMModuleRef read_trusted_module(LLVMContextRef context, const char *path) {
  Arena arena = {0};
  size_t size;
  const char *data = read_input(&arena, path, &size);
  LLVMModuleRef module = data ? parse_trusted_module(context, (Source){path, data, size}) : NULL;
  arena_free(&arena);
  return module;
}
