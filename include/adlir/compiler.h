/* The C API of libadlir, on which the tools are built. Errors go to standard error. */
#ifndef ADLIR_COMPILER_H
#define ADLIR_COMPILER_H

#if !__has_include(<mlir-c/IR.h>)
#error "<adlir/compiler.h> needs MLIR's headers: install the package libmlir-22-dev"
#endif
#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ADLIR_EXPORT __attribute__((visibility("default")))

/* Adds `ad`, `offload` and the stock dialects that they lower to. */
ADLIR_EXPORT void ad_register_dialects(MlirDialectRegistry registry);
/* Makes Adlir's passes and pipelines, and MLIR's passes, known by name. */
ADLIR_EXPORT void ad_register_passes(void);

typedef enum { AD_IMPORT_LLVM, AD_EMIT_LLVM, AD_EMIT_PTX } AdTranslation;

typedef struct {
  AdTranslation translation;
  const char *input, *output; /* Paths; "-" is a standard stream. */
  const char *libdevice;      /* Null to look in the usual places. */
  bool print_locations;
  bool debug, trap_nan; /* As -g and --ad-trap-nan. */
  const char *listing;  /* As --ad-listing, or null. */
} AdTranslateOptions;

/* The output is written whole or not at all. */
ADLIR_EXPORT bool ad_translate(const AdTranslateOptions *options);

/* These take a command line, and give an exit status. */
ADLIR_EXPORT int ad_opt_main(int argc, char **argv);
ADLIR_EXPORT int ad_cc_main(int argc, char **argv, bool cxx);
ADLIR_EXPORT int ad_flang_main(int argc, char **argv);

#ifdef __cplusplus
}
#endif

#endif
