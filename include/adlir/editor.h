/* What an interpreter needs beside MLIR's own C API, which libadlir also exports, to edit IR
 * without risking its process. MLIR's parsers, verifiers and printers trust their input, so these
 * run them on a large stack and recover from a crash. Only one thread at a time may be in any of
 * them. */
#ifndef ADLIR_EDITOR_H
#define ADLIR_EDITOR_H

#include "adlir/compiler.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A context with all the dialects. Each text that it gives lasts until the next call. */
typedef struct AdEditor AdEditor;

ADLIR_EXPORT AdEditor *ad_editor_open(void);
/* Destroy its modules first. */
ADLIR_EXPORT void ad_editor_close(AdEditor *editor);
/* Why the last call failed, in lines such as "file:line:column: error: text". */
ADLIR_EXPORT const char *ad_editor_errors(AdEditor *editor);

/* Each gives a null handle, false or null on failure. */
ADLIR_EXPORT MlirModule ad_editor_parse_module(AdEditor *editor, const char *text);
ADLIR_EXPORT MlirType ad_editor_parse_type(AdEditor *editor, const char *text);
ADLIR_EXPORT MlirAttribute ad_editor_parse_attribute(AdEditor *editor, const char *text);
ADLIR_EXPORT bool ad_editor_verify(AdEditor *editor, MlirOperation op);
ADLIR_EXPORT const char *ad_editor_print(AdEditor *editor, MlirOperation op, bool generic,
                                         bool locations);

typedef struct {
  const char *name;
  MlirLocation location;
  intptr_t operand_count, result_count; /* A count of -1 has the results inferred. */
  intptr_t attribute_count, successor_count, region_count;
  const MlirValue *operands;
  const MlirType *results;
  const char *const *attribute_names;
  const MlirAttribute *attributes;
  const MlirBlock *successors;
} AdNewOperation;

/* The op is in no block, and its regions are empty. */
ADLIR_EXPORT MlirOperation ad_editor_create(AdEditor *editor, const AdNewOperation *description);

/* As ad_register_rules. It does not recover from a crash. */
ADLIR_EXPORT bool ad_editor_register_rule(AdEditor *editor, MlirOperation module,
                                          const AdOpRule *rule);

/* The "file:line:column" that a diagnostic would show, or an empty text. */
ADLIR_EXPORT const char *ad_editor_position(AdEditor *editor, MlirLocation location);

/* The passes of ad-pipeline in order, each with the pipeline of its stage. Null after the last. */
ADLIR_EXPORT const char *ad_pipeline_pass(int number, const char **stage);

#ifdef __cplusplus
}
#endif

#endif
