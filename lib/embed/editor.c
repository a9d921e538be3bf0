#include "adlir/editor.h"

#include "bridge/recovery.h"
#include "ir/forms.h"
#include "ir/report.h"

#include <mlir-c/Diagnostics.h>
#include <stdlib.h>
#include <string.h>

enum { STACK_BYTES = 256 << 20 };

struct AdEditor {
  MlirContext context;
  Arena arena; /* Of the last call. */
  Printer errors;
  Arena lasting;
  Map foreign; /* The interned names of the unknown dialects that its modules use. */
};

/* The arguments and the result of whichever call is running. */
typedef struct {
  AdEditor *editor;
  const char *text;
  const AdNewOperation *description;
  MlirOpPrintingFlags flags;
  MlirModule module;
  Type type;
  Attr attribute;
  Op op;
  bool valid;
} Task;

static void add_error(AdEditor *editor, Location location, const char *severity, const char *text) {
  const char *line =
      format(&editor->arena, "%s: %s: %s\n",
             position_text(&(Ir){.arena = &editor->arena}, location), severity, text);
  print_piece(text_ref(line), &editor->errors);
}

static void add_diagnostic(AdEditor *editor, MlirDiagnostic diagnostic, const char *severity) {
  Printer printer = {&editor->arena};
  mlirDiagnosticPrint(diagnostic, print_piece, &printer);
  add_error(editor, mlirDiagnosticGetLocation(diagnostic), severity, printed_text(&printer));
}

static MlirLogicalResult collect_errors(MlirDiagnostic diagnostic, void *editor) {
  if (mlirDiagnosticGetSeverity(diagnostic) == MlirDiagnosticError) {
    add_diagnostic(editor, diagnostic, "error");
    for (int i = 0; i < mlirDiagnosticGetNumNotes(diagnostic); i++)
      add_diagnostic(editor, mlirDiagnosticGetNote(diagnostic, i), "note");
  }
  return mlirLogicalResultSuccess();
}

AdEditor *ad_editor_open(void) {
  AdEditor *editor = calloc(1, sizeof *editor);
  if (!editor)
    return NULL;
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  ad_register_dialects(registry);
  editor->context = mlirContextCreateWithRegistry(registry, false);
  editor->errors.arena = &editor->arena;
  mlirDialectRegistryDestroy(registry);
  mlirContextSetAllowUnregisteredDialects(editor->context, true);
  bridge_omit_ops_from_diagnostics(editor->context);
  mlirContextAttachDiagnosticHandler(editor->context, collect_errors, editor, NULL);
  return editor;
}

void ad_editor_close(AdEditor *editor) {
  mlirContextDestroy(editor->context);
  arena_free(&editor->lasting);
  arena_free(&editor->arena);
  free(editor);
}

const char *ad_editor_errors(AdEditor *editor) { return printed_text(&editor->errors); }

static void begin_call(AdEditor *editor) {
  arena_free(&editor->arena);
  editor->arena = (Arena){0};
  editor->errors = (Printer){&editor->arena};
}

/* All of its results are null after a crash. */
static Task run(void (*body)(void *), Task task) {
  begin_call(task.editor);
  if (bridge_run_safely(body, &task, STACK_BYTES))
    return task;
  add_error(task.editor, mlirLocationUnknownGet(task.editor->context), "error",
            "the IR is too malformed for MLIR to say how");
  return (Task){0};
}

static const void *dialect_key(const AdEditor *editor, const char *op) {
  return mlirIdentifierGet(editor->context, mlirStringRefCreate(op, strcspn(op, "."))).ptr;
}

static void parse_module(void *data) {
  Task *t = data;
  t->module = bridge_parse(t->editor->context, t->text, strlen(t->text), "<text>");
  if (IS_NULL(t->module))
    return;
  mlirContextGetOrLoadDialect(t->editor->context, text_ref("ad"));
  Ir ir = ir_open(&t->editor->arena, mlirModuleGetOperation(t->module));
  upgrade_module(&ir);
  EACH_OF (op, nested_ops(&ir, ir.module))
    if (!mlirContextIsRegisteredOperation(ir.context, text_ref(op_name(op))))
      map_add(&t->editor->lasting, &t->editor->foreign, dialect_key(t->editor, op_name(op)));
  ir_close(&ir);
}

MlirModule ad_editor_parse_module(AdEditor *editor, const char *text) {
  return run(parse_module, (Task){editor, text}).module;
}

static void parse_type(void *data) {
  Task *t = data;
  t->type = mlirTypeParseGet(t->editor->context, text_ref(t->text));
}

MlirType ad_editor_parse_type(AdEditor *editor, const char *text) {
  return run(parse_type, (Task){editor, text}).type;
}

static void parse_attribute(void *data) {
  Task *t = data;
  t->attribute = mlirAttributeParseGet(t->editor->context, text_ref(t->text));
}

MlirAttribute ad_editor_parse_attribute(AdEditor *editor, const char *text) {
  return run(parse_attribute, (Task){editor, text}).attribute;
}

static void verify(void *data) {
  Task *t = data;
  t->valid = mlirOperationVerify(t->op);
}

bool ad_editor_verify(AdEditor *editor, MlirOperation op) {
  return run(verify, (Task){editor, .op = op}).valid;
}

static void print(void *data) {
  Task *t = data;
  Printer printer = {&t->editor->arena};
  mlirOperationPrintWithFlags(t->op, t->flags, print_piece, &printer);
  t->text = printed_text(&printer);
}

const char *ad_editor_print(AdEditor *editor, MlirOperation op, bool generic, bool locations) {
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  mlirOpPrintingFlagsEnableDebugInfo(flags, locations, false);
  if (generic)
    mlirOpPrintingFlagsPrintGenericOpForm(flags);
  const char *text = run(print, (Task){editor, .flags = flags, .op = op}).text;
  mlirOpPrintingFlagsDestroy(flags);
  return text;
}

static bool is_known(AdEditor *editor, const char *name) {
  mlirContextGetOrLoadDialect(editor->context, mlirStringRefCreate(name, strcspn(name, ".")));
  return mlirContextIsRegisteredOperation(editor->context, text_ref(name)) ||
         map_get(&editor->foreign, dialect_key(editor, name));
}

static void create(void *data) {
  Task *t = data;
  const AdNewOperation *new = t->description;
  if (!is_known(t->editor, new->name)) {
    add_error(t->editor, new->location, "error",
              format(&t->editor->arena, "no dialect has the op '%s'", new->name));
    return;
  }
  MlirOperationState state = mlirOperationStateGet(text_ref(new->name), new->location);
  mlirOperationStateAddOperands(&state, new->operand_count, new->operands);
  mlirOperationStateAddSuccessors(&state, new->successor_count, new->successors);
  if (new->result_count < 0)
    mlirOperationStateEnableResultTypeInference(&state);
  else
    mlirOperationStateAddResults(&state, new->result_count, new->results);
  for (intptr_t i = 0; i < new->attribute_count; i++) {
    MlirIdentifier name = mlirIdentifierGet(t->editor->context, text_ref(new->attribute_names[i]));
    mlirOperationStateAddAttributes(&state, 1, &(MlirNamedAttribute){name, new->attributes[i]});
  }
  for (intptr_t i = 0; i < new->region_count; i++)
    mlirOperationStateAddOwnedRegions(&state, 1, (MlirRegion[]){mlirRegionCreate()});
  t->op = mlirOperationCreate(&state);
  if (IS_NULL(t->op) && !t->editor->errors.text.count)
    add_error(t->editor, new->location, "error",
              format(&t->editor->arena, "cannot infer the results of '%s'", new->name));
}

MlirOperation ad_editor_create(AdEditor *editor, const AdNewOperation *description) {
  return run(create, (Task){editor, .description = description}).op;
}

const char *ad_editor_position(AdEditor *editor, MlirLocation location) {
  begin_call(editor);
  return IS_NULL(source_position(location))
             ? ""
             : position_text(&(Ir){.arena = &editor->arena}, location);
}

/* The builders are the interpreter's, so they run on its own stack. */
bool ad_editor_register_rule(AdEditor *editor, MlirOperation module, const AdOpRule *rule) {
  begin_call(editor);
  return ad_register_rules(mlirModuleFromOperation(module), rule, 1);
}
