// adlir/editor.h.
// UNSUPPORTED: sanitizers
// RUN: clang %strict -I%root/include %s %libadlir -o %t && %t
#include <adlir/editor.h>
#include <assert.h>
#include <string.h>

int main(void) {
  AdEditor *editor = ad_editor_open();
  MlirModule refused = ad_editor_parse_module(editor, "?");
  assert(!refused.ptr && strstr(ad_editor_errors(editor), "error:"));
  MlirModule module = ad_editor_parse_module(editor, "module {} loc(\"a.c\":2:3)");
  MlirOperation top = mlirModuleGetOperation(module);
  assert(strcmp(ad_editor_position(editor, mlirOperationGetLocation(top)), "a.c:2:3") == 0);

  const MlirType type = ad_editor_parse_type(editor, "!ad.linear<f64>");
  const MlirAttribute attribute = ad_editor_parse_attribute(editor, "\"why\"");
  const char *const name = "message";
  const AdNewOperation description = {.name = "ad.unused",
                                      .location = mlirOperationGetLocation(top),
                                      .operand_count = 0,
                                      .result_count = 1,
                                      .attribute_count = 1,
                                      .successor_count = 0,
                                      .region_count = 0,
                                      .operands = NULL,
                                      .results = &type,
                                      .attribute_names = &name,
                                      .attributes = &attribute,
                                      .successors = NULL};
  mlirBlockAppendOwnedOperation(mlirModuleGetBody(module), ad_editor_create(editor, &description));
  assert(ad_editor_verify(editor, top));
  assert(strstr(ad_editor_print(editor, top, false, true), "ad.unused \"why\""));
  mlirModuleDestroy(module);
  ad_editor_close(editor);

  const char *stage = NULL, *pass = ad_pipeline_pass(0, &stage);
  assert(pass && strcmp(stage, "ad-raise") == 0 && !ad_pipeline_pass(1000, &stage));
}
