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

/* Appends ops to `block`, which is one function's body but for its return, and writes the values
 * to return. `op` is there for its types and attributes. False stands for a failure. */
typedef bool (*AdRuleBuilder)(MlirOperation op, MlirBlock block, MlirValue *results, void *data);

/* For an op of any dialect. Each block's arguments begin with the op's operands. Each builder may
 * be null, and may use the op itself. */
typedef struct {
  const char *op;
  AdRuleBuilder forward;  /* Then a tangent for each float operand; gives the float results'. */
  AdRuleBuilder backward; /* Then an adjoint for each float result; gives the float operands'.
                             Without it, `forward` is transposed. */
  AdRuleBuilder body;     /* Gives the results. Without it, the op stays for you to lower. */
  void *data;
} AdOpRule;

/* Whether it counts as a float in the above: arrays and complex numbers of floats do. */
ADLIR_EXPORT bool ad_has_derivative(MlirValue value);
/* Adds the functions that the rules build to the module, and has its ops name them. False after a
 * diagnostic. */
ADLIR_EXPORT bool ad_register_rules(MlirModule module, const AdOpRule *rules, size_t count);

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
