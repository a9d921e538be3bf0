/* The passes, in the order that they run. Each stage is also a pipeline of that name. */
#include "pipeline/passes.h"

#include "adlir/editor.h"
#include "arrays/arrays.h"
#include "check/check.h"
#include "diff/diff.h"
#include "ir/forms.h"
#include "ir/report.h"
#include "loops/loops.h"
#include "lower/lower.h"
#include "offload/offload.h"
#include "raise/raise.h"
#include "schedule/schedule.h"
#include "support/system.h"
#include "tape/tape.h"

#include <mlir-c/Dialect/Arith.h>
#include <mlir-c/Dialect/Func.h>
#include <mlir-c/Dialect/GPU.h>
#include <mlir-c/Dialect/LLVM.h>
#include <mlir-c/Dialect/Math.h>
#include <mlir-c/Dialect/NVVM.h>
#include <mlir-c/Dialect/SCF.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { RAISE, DIFFERENTIATE, TAPE, LOWER, EVERYTHING, ON_REQUEST } Stage;

enum {
  OPTIONAL = 1, /* An optimisation. */
  INNER = 2,    /* It also runs on inner requests. The others would hide from the outer request what
                   memory holds. */
};

typedef struct {
  Stage stage;
  const char *name;
  void (*run)(Ir *);
  const char *description;
  unsigned flags;
  void (*run_in)(Ir *, Scope); /* In the place of `run`. A wide request gets it early too. */
} Pass;

static void linearize_and_tune(Ir *ir);

static const Pass passes[] = {
    {RAISE, "ad-arrays", differentiate_arrays, "Differentiate linalg and tensor ops as arrays"},
    {RAISE, "ad-import", import_again,
     "Lower and import what other requests reach of MLIR's dialects"},
    {RAISE, "ad-raise-control-flow", raise_control_flow, "Turn branches into scf.if and scf.while"},
    {RAISE, "ad-raise-loops", raise_loops, "Recover induction variables and trip counts", OPTIONAL},
    {RAISE, "ad-raise-primitives", raise_primitives, "Spell primitives as arith and math ops"},
    {RAISE, "ad-raise-roots", raise_roots, "Give what bisection finds the derivative of a root"},
    {RAISE, "ad-specialize", specialize_requests, "Give each request its own functions"},

    {DIFFERENTIATE, "ad-commute", commute_requests, "Take a gradient's tangent in the other order",
     OPTIONAL},
    {DIFFERENTIATE, "ad-nest", differentiate_inner_requests, "Finish the requests inside others"},
    {DIFFERENTIATE, "ad-check", check_requests, "Refuse what would lose a derivative", INNER},
    {DIFFERENTIATE, "ad-version-kernels", version_kernels,
     "Specialise a gradient for the usual launch", OPTIONAL},
    {DIFFERENTIATE, "ad-linearize", linearize_and_tune, "Add the linear ops that give tangents",
     INNER},
    {DIFFERENTIATE, "ad-gather", gather_adjoints, "Gather the adjoints that threads would scatter",
     OPTIONAL},
    {DIFFERENTIATE, "ad-drop-unneeded", drop_unneeded_stores, "Leave out results not asked for",
     OPTIONAL},
    {DIFFERENTIATE, "ad-merge-lanes", merge_lane_shadows, "Keep a shadow's lanes side by side",
     OPTIONAL},

    {DIFFERENTIATE, "ad-expand-powers", NULL, "Multiply out small constant powers", OPTIONAL,
     expand_powers},
    {DIFFERENTIATE, "ad-lift-checks", NULL, "Make a nest's bounds checks before it", OPTIONAL,
     lift_checks},
    {DIFFERENTIATE, "ad-contract", NULL, "Tile the matrix products in plain loops",
     OPTIONAL | INNER, contract_loops},
    {DIFFERENTIATE, "ad-hoist", NULL, "Take accesses to fixed places out of loops", OPTIONAL,
     hoist_invariants},
    {DIFFERENTIATE, "ad-peel", NULL, "Split off the iterations at a boundary", OPTIONAL,
     peel_loops},
    {DIFFERENTIATE, "ad-widen", NULL, "Run independent iterations in the lanes of vectors",
     OPTIONAL, widen_loops},
    {DIFFERENTIATE, "ad-interleave-sums", interleave_sums, "Run a sum's terms side by side",
     OPTIONAL | INNER},
    {DIFFERENTIATE, "ad-fuse", fuse_sweeps, "Run an iteration's reverse right after it",
     OPTIONAL | INNER},
    {DIFFERENTIATE, "ad-save-arrays", save_arrays_once, "Save an array that is reread once",
     OPTIONAL},
    {DIFFERENTIATE, "ad-interleave-nests", interleave_nests, "Run inner sums side by side",
     OPTIONAL},
    {DIFFERENTIATE, "ad-checkpoint", checkpoint_loops, "Reverse time steps from snapshots",
     OPTIONAL | INNER},
    {DIFFERENTIATE, "ad-sink", sink_into_branches, "Move derivatives past the tests that skip them",
     OPTIONAL},
    {DIFFERENTIATE, "ad-undo", log_overwrites, "Log overwrites in place of saving loads", OPTIONAL},
    {DIFFERENTIATE, "ad-transpose", transpose_pullbacks, "Turn linear ops into a reverse sweep",
     INNER},

    {TAPE, "ad-tape-keep", keep_matrices, "Copy the operands of libraries that are overwritten"},
    {TAPE, "ad-tape-recompute", recompute_saved_values, "Recompute where saving costs more",
     OPTIONAL | INNER},
    {TAPE, "ad-compact", mark_filters, "Reverse only the iterations that pass a cutoff", OPTIONAL},
    {TAPE, "ad-tape-layout", lay_out_tapes, "Give saved values addresses; split at turns", INNER},

    {TAPE, "ad-tape-inline", inline_iterations, "Put fused iterations back into their loops",
     OPTIONAL | INNER},
    {TAPE, "ad-skip-zeros", skip_zero_adjoints, "Skip reverse loops whose adjoint is zero",
     OPTIONAL | INNER},
    {TAPE, "ad-simplify-updates", simplify_updates, "Only read the adjoint of a += b", OPTIONAL},
    {TAPE, "ad-profile", add_profile, "Count bytes and time by line, if the module asks for that"},
    {TAPE, "ad-tape-arena", lower_arenas, "Allocate the tape from one arena", INNER},

    {LOWER, "ad-watch", watch_linear_ops, "Check each derivative, if the module asks for that"},
    {LOWER, "ad-list", write_listing, "Make a listing the source, if the module asks for one"},
    {LOWER, "ad-lower-copies", lower_shadow_copies, "Lower ad.copy", INNER},
    {LOWER, "ad-lower-library", lower_library_calls, "Call libraries, and their derivatives",
     INNER},
    {LOWER, "ad-claim-strips", claim_by_strips, "Claim shared shadows outside inner loops",
     OPTIONAL},
    {LOWER, "ad-lower-sharing", lower_shared_accesses, "Claim and gather a team's shadows"},
    {LOWER, "ad-unmask", unmask_scales, "Test for zero times infinity only on failure", OPTIONAL},
    {LOWER, "ad-products", leave_products, "Make an inner request's scales primitives",
     OPTIONAL | INNER},
    {LOWER, "ad-lower-linear", lower_linear_ops, "Lower linear values and ops to floats", INNER},
    {LOWER, "ad-lower-observers", lower_observers,
     "Make the checks calls; remove unused observers"},
    {LOWER, "ad-limit-effort", limit_effort, "Optimise huge derivatives for size", OPTIONAL},
    {LOWER, "ad-vector-math", mark_vector_math, "Let vector loops call vector math functions",
     OPTIONAL},
    {LOWER, "ad-vectorize", vectorize_loops, "Vectorise reverse loops and math calls", OPTIONAL},
    {LOWER, "ad-prefetch", prefetch_tapes, "Fetch the tape ahead of the sweeps", OPTIONAL},
    {LOWER, "ad-cache-lookups", cache_mirror_lookups,
     "Remember the last shadow that a loop looked up", OPTIONAL},
    {LOWER, "ad-lower-launches", lower_launches, "Serialise launches into the runtime's tasks"},
    {LOWER, "ad-lower-primitives", lower_primitives, "Call libm or libdevice; remove ad.detach"},
    {LOWER, "ad-alias-scopes", lower_alias_spaces, "Tell LLVM which accesses cannot overlap",
     OPTIONAL},
    {LOWER, "ad-guard-stacks", guard_recursion,
     "Go on in another stack when a recursion fills its own", OPTIONAL},
    {LOWER, "ad-lower-teams", lower_teams, "Run ad.parallel on OpenMP's threads"},
    {LOWER, "ad-remove-marks", remove_marks, "Remove the attributes that the stages exchange",
     INNER},
    {LOWER, "ad-lower-arrays", lower_arrays, "Lower tensors, memrefs and MLIR's other dialects"},
    {LOWER, "convert-scf-to-cf"},
    {LOWER, "convert-func-to-llvm"},
    {LOWER, "ad-offload", lower_to_gpu_module, "Move device code into a gpu.module"},
    {LOWER, "gpu.module(convert-gpu-to-nvvm)"},
    {LOWER, "convert-arith-to-llvm"},
    {LOWER, "convert-cf-to-llvm"},
    {LOWER, "reconcile-unrealized-casts"},

    {ON_REQUEST, "ad-upgrade", upgrade_module,
     "Bring version 1 up to date, as every pass does first"},
    {ON_REQUEST, "ad-add-entries", add_entries, "Have public functions take arrays as pointers"},
    {ON_REQUEST, "ad-lower-for-link", lower_for_link,
     "Lower as ad-cc does, with requests left as calls"},
    {ON_REQUEST, "ad-forget-debug-types", forget_debug_types, "Turn off seeding from debug types"},
    {ON_REQUEST, "ad-report", ask_for_remarks, "Have later passes say what they do to each loop"},
    {ON_REQUEST, "ad-print-types", print_type_trees, "Print the type tree of each pointer"},
};

static const char *const stages[][2] = {
    [RAISE] = {"ad-raise", "From imported IR to structured functions"},
    [DIFFERENTIATE] = {"ad-differentiate", "Check, linearize and transpose"},
    [TAPE] = {"ad-tape", "Plan the tape and lay it out"},
    [LOWER] = {"ad-lower", "Lower to the llvm and nvvm dialects"},
    [EVERYTHING] = {"ad-pipeline", "All four stages"}};

bool is_optimization(const char *pass) {
  for (int i = 0; i < COUNT_OF(passes); i++)
    if (same_text(passes[i].name, pass))
      return passes[i].flags & OPTIONAL;
  return false;
}

const char *optimization_list(Arena *arena) {
  const char *text = "";
  for (int i = 0; i < COUNT_OF(passes); i++)
    if (passes[i].flags & OPTIONAL)
      text = format(arena, "%s    %-22s%s\n", text, passes[i].name, passes[i].description);
  return text;
}

const char *ad_pipeline_pass(int number, const char **stage) {
  if (number < 0 || number >= COUNT_OF(passes) || passes[number].stage >= EVERYTHING)
    return NULL;
  *stage = stages[passes[number].stage][0];
  return passes[number].name;
}

static const char *pipeline_text(Arena *arena, Stage stage, unsigned flags) {
  const char *text = "";
  for (int i = 0; i < COUNT_OF(passes); i++)
    if ((stage == EVERYTHING ? passes[i].stage < stage : passes[i].stage == stage) &&
        (passes[i].flags & flags) == flags)
      text = format(arena, "%s%s%s", text, *text ? "," : "", passes[i].name);
  return text;
}

const char *inner_pipeline(Arena *arena) { return pipeline_text(arena, EVERYTHING, INNER); }

static bool is_disabled(const Ir *ir, const Pass *pass) {
  const char *names = text_attr(ir, ir->module, MARK_DISABLED);
  return names && (pass->flags & OPTIONAL) &&
         strstr(format(ir->arena, ",%s,", names), format(ir->arena, ",%s,", pass->name));
}

static bool is_own(const Pass *pass) { return pass->run || pass->run_in; }

static void run_in(Ir *ir, const Pass *pass, Scope scope) {
  if (ir->failed || is_disabled(ir, pass))
    return;
  if (pass->run)
    pass->run(ir);
  else if (!ir->device)
    pass->run_in(ir, scope);
}

static void tune_direction(Ir *ir, Op entry, int directions) {
  for (int i = 0; i < COUNT_OF(passes) && !ir->inner; i++)
    if (passes[i].run_in)
      run_in(ir, &passes[i], (Scope){entry, directions});
}

static void linearize_and_tune(Ir *ir) { linearize_requests(ir, tune_direction); }

static bool run_on_module(const Pass *pass, Op module, MlirExternalPass running) {
  Arena arena = {0};
  Ir ir = ir_open(&arena, module);
  ir.pass = running;
  upgrade_module(&ir);
  if (pass->stage == DIFFERENTIATE)
    normalize_module(&ir);
  run_in(&ir, pass, (Scope){module, 1});
  EACH_OF (inner, inner_modules(&ir))
    ir.failed = ir.failed || !run_on_module(pass, inner, running);
  ir_close(&ir);
  arena_free(&arena);
  return !ir.failed;
}

static void run_pass(Op module, MlirExternalPass running, void *data) {
  if (!run_on_module(data, module, running))
    mlirExternalPassSignalFailure(running);
}

static void ignore(void *data) { (void)data; }
static void *share(void *data) { return data; }

static MlirPass create_pass(const void *data) {
  const Pass *pass = data;
  MlirDialectHandle dialects[] = {mlirGetDialectHandle__ad__(),   mlirGetDialectHandle__offload__(),
                                  mlirGetDialectHandle__llvm__(), mlirGetDialectHandle__arith__(),
                                  mlirGetDialectHandle__math__(), mlirGetDialectHandle__scf__(),
                                  mlirGetDialectHandle__func__(), mlirGetDialectHandle__gpu__(),
                                  mlirGetDialectHandle__nvvm__()};
  return mlirCreateExternalPass(
      mlirTypeIDCreate(pass), text_ref(pass->name), text_ref(pass->name),
      text_ref(pass->description), text_ref("builtin.module"), COUNT_OF(dialects), dialects,
      (MlirExternalPassCallbacks){ignore, ignore, NULL, share, run_pass}, (void *)pass);
}

static void add_own_passes(void) {
  Arena arena = {0};
  for (int i = 0; i < COUNT_OF(passes); i++)
    if (is_own(&passes[i]))
      bridge_register_pass(create_pass, &passes[i]);
  for (int i = 0; i < COUNT_OF(stages); i++)
    bridge_register_pipeline(stages[i][0], stages[i][1], pipeline_text(&arena, (Stage)i, 0));
  arena_free(&arena);
}

static void add_own_dialects(MlirDialectRegistry registry) {
  mlirDialectHandleInsertDialect(mlirGetDialectHandle__ad__(), registry);
  mlirDialectHandleInsertDialect(mlirGetDialectHandle__offload__(), registry);
}

const BridgePlugin bridge_plugin = {add_own_dialects, add_own_passes};

void ad_register_dialects(MlirDialectRegistry registry) {
  bridge_add_stock_dialects(registry);
  add_own_dialects(registry);
}

static void add_all_passes(void) {
  bridge_register_stock_passes();
  add_own_passes();
}

void ad_register_passes(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, add_all_passes);
}

static const char opt_usage[] =
    "usage: ad-opt [PASS...] [options] [INPUT] [-o OUTPUT]\n"
    "\n"
    "Runs passes on MLIR. It is mlir-opt with Adlir's dialects, and --help-list has its options.\n"
    "INPUT and OUTPUT are the standard streams unless given.\n"
    "\n"
    "  --mlir-print-ir-after-all    Print the IR after each pass\n"
    "  --mlir-print-debuginfo       Keep source positions in the output\n"
    "  --pass-pipeline=TEXT         Run a pipeline such as 'builtin.module(ad-raise,cse)'\n"
    "  --version                    Print the version\n";

static void print_opt_help(void) {
  fputs(opt_usage, stdout);
  for (Stage stage = RAISE; stage <= ON_REQUEST; stage++) {
    if (stage == ON_REQUEST)
      puts("\nIn no pipeline:");
    else
      printf("\n--%-29s%s\n", stages[stage][0], stages[stage][1]);
    for (int i = 0; i < COUNT_OF(passes); i++)
      if (passes[i].stage == stage && is_own(&passes[i]))
        printf("  --%-27s%s\n", passes[i].name, passes[i].description);
  }
}

int ad_opt_main(int argc, char **argv) {
  Strings arguments = {(const char **)argv, argc, 0};
  if (contains(arguments, "--help") || contains(arguments, "-h")) {
    print_opt_help();
    return 0;
  }
  enlarge_stack();
  ad_register_passes();
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  ad_register_dialects(registry);
  int status = bridge_opt_main(argc, argv, registry);
  mlirDialectRegistryDestroy(registry);
  return status;
}

MlirContext create_context(void) {
  static const char *const imported[] = {"llvm", "nvvm", "dlti", "ad", "offload"};
  enlarge_stack();
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  ad_register_dialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  mlirDialectRegistryDestroy(registry);
  for (int i = 0; i < COUNT_OF(imported); i++)
    mlirContextGetOrLoadDialect(context, text_ref(imported[i]));
  print_diagnostics(context);
  return context;
}

static void mark_settings(Arena *arena, MlirModule module, const PipelineOptions *options) {
  Op top = mlirModuleGetOperation(module);
  MlirContext context = mlirModuleGetContext(module);
  mark_for_debugging(module, options->debug);
  if (options->budget)
    set_attr(top, MARK_BUDGET,
             mlirIntegerAttrGet(mlirIntegerTypeGet(context, 64), options->budget));
  if (options->profile)
    set_mark(top, MARK_PROFILE);
  if (options->ties)
    set_attr(top, MARK_TIES, mlirStringAttrGet(context, text_ref(options->ties)));
  const char *names = "";
  EACH (name, options->disabled)
    names = format(arena, "%s%s%s", names, *names ? "," : "", name);
  if (*names)
    set_attr(top, MARK_DISABLED, mlirStringAttrGet(context, text_ref(names)));
}

/* The tests have MLIR's own passes run before each stage. */
static const char *whole_pipeline(Arena *arena, const PipelineOptions *options) {
  const char *stock = getenv("ADLIR_BETWEEN_STAGES");
  const char *text = options->no_debug_types ? "ad-forget-debug-types," : "";
  for (Stage stage = RAISE; stage < EVERYTHING; stage++)
    text = format(arena, "%s%s%s%s%s", text, stage ? "," : "", stock ? stock : "", stock ? "," : "",
                  stages[stage][0]);
  return text;
}

bool run_named_passes(MlirModule module, const char *names, const PipelineOptions *options) {
  ad_register_passes();
  Arena arena = {0};
  Printer errors = {&arena};
  MlirPassManager manager = mlirPassManagerCreate(mlirModuleGetContext(module));
  /* Verifying after each pass takes longer than the passes, so only the tests ask for it. */
  mlirPassManagerEnableVerifier(manager, getenv("ADLIR_VERIFY") || options->print_after_all);
  mark_settings(&arena, module, options);
  MlirOpPrintingFlags flags = mlirOpPrintingFlagsCreate();
  if (options->print_after_all)
    mlirPassManagerEnableIRPrinting(manager, false, true, false, false, false, flags, text_ref(""));
  const char *text =
      format(&arena, "builtin.module(%s%s)", options->report ? "ad-report," : "", names);
  MlirLogicalResult status = mlirParsePassPipeline(mlirPassManagerGetAsOpPassManager(manager),
                                                   text_ref(text), print_piece, &errors);
  if (mlirLogicalResultIsSuccess(status))
    status = mlirPassManagerRunOnOp(manager, mlirModuleGetOperation(module));
  else
    complain("%s", printed_text(&errors));
  mlirOpPrintingFlagsDestroy(flags);
  mlirPassManagerDestroy(manager);
  arena_free(&arena);
  return mlirLogicalResultIsSuccess(status) && mlirOperationVerify(mlirModuleGetOperation(module));
}

bool run_pipeline(MlirModule module, const PipelineOptions *options) {
  Arena arena = {0};
  bool done = run_named_passes(module, whole_pipeline(&arena, options), options);
  arena_free(&arena);
  return done;
}
