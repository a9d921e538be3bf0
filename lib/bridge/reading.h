/* What reading untrusted IR needs of LLVM, and its C API lacks. */
#pragma once

#include <llvm-c/Core.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The compiler that wrote this bitcode, as in "LLVM22.1.8"; else empty. Free the result. */
char *bridge_bitcode_producer(const char *data, size_t size);
/* For the rest of the process, the readers do not verify, and abort on, IR that has debug info. */
void bridge_keep_debug_info_unchecked(void);
/* The module's faults, or null. As in the readers, faulty debug info is dropped. Free the result.
 */
char *bridge_verify(LLVMModuleRef module);
/* `processor` may be empty. */
bool bridge_knows_target(const char *triple, const char *processor);

#ifdef __cplusplus
}
#endif
