/* Readies lowered MLIR for export with debug info. Each op's line becomes its number in a table, in
 * a subprogram that only has to carry it across; each observer becomes a call. */
#include "bridge/debug.h"
#include "debug/debug_info.h"
#include "ir/report.h"
#include "ir/symbols.h"

static const char carrier[] =
    "#llvm.di_subprogram<id = distinct[0]<>, compileUnit = <id = distinct[1]<>, "
    "sourceLanguage = DW_LANG_C, file = <\"sites\" in \"\">, isOptimized = false, "
    "emissionKind = LineTablesOnly>, scope = #llvm.di_file<\"sites\" in \"\">, name = \"sites\", "
    "file = <\"sites\" in \"\">, subprogramFlags = Definition, type = <>>";

typedef struct {
  Ir *ir;
  Arena *arena; /* The sites outlive the MLIR module, though not its context. */
  const Origins *origins;
  Sites sites;
} Numberer;

static Location add_site(Numberer *n, Location location, const Observer *observer) {
  Site site = {.lineage = lineage_of(location), .observer = observer};
  Location position = source_position(location);
  if (site.lineage.origin >= n->origins->locations.count)
    site.lineage.origin = -1;
  if (position.ptr && mlirLocationFileLineColRangeGetStartLine(position) > 0) {
    site.file = mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(position)).data;
    site.line = (unsigned)mlirLocationFileLineColRangeGetStartLine(position);
    site.column = (unsigned)mlirLocationFileLineColRangeGetStartColumn(position);
  }
  PUSH(n->arena, n->sites, site);
  return mlirLocationFileLineColGet(n->ir->context, text_ref("sites"), (unsigned)n->sites.count, 1);
}

/* A tape's element type crosses as a third argument. */
static void call_observer(Numberer *n, Op op) {
  Ir *ir = n->ir;
  Observer *observer = NEW(n->arena, Observer);
  *observer = observer_of(ir, op);
  if (observer->variable >= n->origins->variables.count)
    observer->variable = NO_VARIABLE;
  Builder b = builder_before(ir, op);
  Values inputs = operands(ir, op);
  if (observer->element.ptr)
    PUSH(ir->arena, inputs, build_poison(&b, observer->element));
  Printer name = {ir->arena};
  print_piece(text_ref("adlir.observe."), &name);
  EACH (input, inputs)
    mlirTypePrint(type_of(input), print_piece, &name);
  b.location = add_site(n, b.location, observer);
  build_external_call(&b, printed_text(&name), (Type){0}, inputs);
  mlirOperationDestroy(op);
}

/* Their locations would go to the phis. */
static void forget_argument_locations(const Ir *ir, Op function) {
  EACH_BLOCK (block, mlirOperationGetRegion(function, 0))
    EACH_OF (argument, block_arguments(ir, block))
      mlirBlockArgumentSetLocation(argument, mlirLocationUnknownGet(ir->context));
}

static void number_function(Numberer *n, Op function, bool on_host) {
  Ir *ir = n->ir;
  Ops ops = nested_ops(ir, function);
  Location own = add_site(n, location_of(function), NULL);
  mlirOperationSetLocation(function,
                           mlirLocationFusedGet(ir->context, 1, &own, parse_attr(ir, carrier)));
  LAST(n->sites).function = symbol_name(ir, function);
  forget_argument_locations(ir, function);
  EACH (op, ops) {
    bridge_drop_loop_locations(op);
    if (kind_of(ir, op) == OP_OBSERVE && on_host)
      call_observer(n, op);
    else if (kind_of(ir, op) == OP_OBSERVE || starts_with(op_name(op), "llvm.intr.dbg."))
      mlirOperationDestroy(op);
    else
      mlirOperationSetLocation(op, add_site(n, location_of(op), NULL));
  }
}

Sites number_sites(Arena *arena, MlirModule module, const Origins *origins) {
  Arena scratch = {0};
  Ir ir = ir_open(&scratch, mlirModuleGetOperation(module));
  Numberer n = {&ir, arena, origins};
  if (debug_level(&ir) > DEBUG_LINES)
    observe_arguments(&ir, origins);
  EACH_OF (function, nested_ops_of_kind(&ir, ir.module, OP_LLVM_FUNCTION))
    if (function_body(function).ptr)
      number_function(&n, function, SAME(parent_op(function), ir.module));
  ir_close(&ir);
  arena_free(&scratch);
  return (Sites){n.sites.items, n.sites.count, 0};
}
