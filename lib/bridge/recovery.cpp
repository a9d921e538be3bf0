#include "bridge/recovery.h"

#include <cstdlib>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/ErrorHandling.h>

bool bridge_run_safely(void (*body)(void *), void *data, unsigned stack_bytes) {
  // Some fatal errors would exit, from which there is no recovery.
  const llvm::ScopedFatalErrorHandler handler([](void *, const char *, bool) { abort(); });
  llvm::CrashRecoveryContext::Enable();
  const bool survived =
      llvm::CrashRecoveryContext().RunSafelyOnThread([&] { body(data); }, stack_bytes);
  llvm::CrashRecoveryContext::Disable();
  return survived;
}
