#include "ir/llvm.h"
#include "support/system.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static LLVMModuleRef parse(LLVMContextRef context, const char *data, size_t size, const char *name,
                           char **message) {
  LLVMModuleRef module = NULL;
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(data, size, name);
  bool failed = LLVMParseIRInContext2(context, buffer, &module, message);
  LLVMDisposeMemoryBuffer(buffer);
  return failed ? NULL : module;
}

static bool reader_survives(const char *data, size_t size) {
  pid_t child = fork();
  if (child == 0) {
    close(STDERR_FILENO);
    char *message = NULL;
    LLVMModuleRef module = parse(LLVMContextCreate(), data, size, "", &message);
    if (module)
      LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
    _exit(0);
  }
  int status = 0;
  return child < 0 || (waitpid(child, &status, 0) == child && status == 0);
}

static LLVMModuleRef parse_or_complain(LLVMContextRef context, const char *data, size_t size,
                                       const char *name) {
  char *message = NULL;
  LLVMModuleRef module = parse(context, data, size, name, &message);
  if (!module) {
    complain("cannot read '%s':\n%.*s", name, (int)strlen(message) - 1, message);
    LLVMDisposeMessage(message);
  }
  return module;
}

LLVMModuleRef read_module(LLVMContextRef context, const char *data, size_t size, const char *name) {
  if (size >= 3 && starts_with(data, "\xEF\xBB\xBF")) {
    data += 3;
    size -= 3;
  }
  if (!size || !reader_survives(data, size)) {
    complain("cannot read '%s': %s", name, size ? "it is not valid LLVM IR" : "it is empty");
    return NULL;
  }
  LLVMModuleRef module = parse_or_complain(context, data, size, name);
  char *message = NULL;
  if (module && LLVMVerifyModule(module, LLVMReturnStatusAction, &message)) {
    complain("'%s' is not valid LLVM IR: %.*s", name, (int)strcspn(message, "\n"), message);
    LLVMDisposeModule(module);
    module = NULL;
  }
  LLVMDisposeMessage(message);
  return module;
}

LLVMModuleRef read_trusted_module(LLVMContextRef context, const char *path) {
  Arena arena = {0};
  size_t size;
  const char *data = read_input(&arena, path, &size);
  LLVMModuleRef module = data ? parse_or_complain(context, data, size, path) : NULL;
  arena_free(&arena);
  return module;
}
