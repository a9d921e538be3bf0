#include "import/requests/drivers.h"

#include "adlir/systems.h"

#include <string.h>

static const char library_prefix[] = "__enzyme_drive_";

/* What __adlir_known is asked. */
enum { INPUTS, OUTPUTS, HAS_ONE_LANE, HAS_THREADS, SOLVER_FLAGS, HAS_VECTOR_OUTPUT };

static LLVMModuleRef module_of(const Instantiation *use) {
  return LLVMGetGlobalParent(function_of(use->origin));
}

static void describe_adapter(LLVMValueRef adapter) {
  set_note(adapter, NOTE_LAYOUT, "0 p 0 1 0;0 p 1 1 0;1 r 0 8 0;1 d 0 0 0;");
  set_note(adapter, NOTE_NAMES,
           "the ad_input();the ad_output();an argument other than ad_output() or ad_scratch();");
}

LLVMValueRef add_adapter_for(Arena *arena, LLVMValueRef origin, const char *name) {
  LLVMContextRef context = LLVMGetValueContext(origin);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
  LLVMValueRef adapter = add_private_function(
      arena, function_of(origin), format(arena, "%s.bound", name), LLVMDoubleTypeInContext(context),
      LIST(LlvmTypes, LLVMTypeRef, pointer, pointer, pointer));
  describe_adapter(adapter);
  return adapter;
}

static bool is_driver(LLVMValueRef value) {
  return LLVMIsAFunction(value) && !LLVMIsDeclaration(value) &&
         (strstr(name_of(value), "adlir_with_") || strstr(name_of(value), "adlir_fill"));
}

static bool takes_arrays(Arena *arena, LLVMValueRef function) {
  const char *rules = get_note(arena, function, NOTE_RULES);
  return rules && *rules;
}

static bool has_rule_for_arrays(const Instantiation *use) {
  EACH_FUNCTION (function, module_of(use))
    if (takes_arrays(use->arena, function))
      return true;
  return false;
}

static bool has_threads(const Instantiation *use) {
  EACH_FUNCTION (function, module_of(use))
    if (starts_with(name_of(function), "__kmpc_") || starts_with(name_of(function), "MPI_") ||
        starts_with(name_of(function), "mpi_") || strstr(name_of(function), "adlir_launch"))
      return true;
  return false;
}

static bool passes_messages(const char *name) {
  return matches_any(name,
                     LIST(Strings, const char *, "MPI_*[sS]end*", "MPI_*[rR]ecv*", "MPI_Start*",
                          "MPI_Bcast", "MPI_*[rR]educe", "MPI_*ather*", "MPI_Scatter*",
                          "MPI_Alltoall*", "mpi_*send*", "mpi_*recv*", "mpi_start*", "mpi_bcast_",
                          "mpi_*reduce_", "mpi_*gather*", "mpi_scatter*", "mpi_alltoall*"));
}

/* A launch, a message and a rule for arrays have no sparsity pattern. A call through a pointer may
 * reach any function. */
static bool lacks_pattern(const Instantiation *use) {
  Map reached = {0};
  map_add(use->arena, &reached, use->adapter);
  bool everything = false;
  EACH (entry, reached.entries) {
    const char *name = name_of(entry.value);
    if (passes_messages(name) || strstr(name, "adlir_launch") ||
        takes_arrays(use->arena, entry.value))
      return true;
    EACH_OF (constant, used_constants(use->arena, entry.value))
      if (LLVMIsAFunction(without_casts(constant)))
        map_add(use->arena, &reached, without_casts(constant));
    EACH_OF (one, instructions_of(use->arena, entry.value)) {
      if (everything || !is_indirect_call(one))
        continue;
      everything = true;
      EACH_FUNCTION (function, module_of(use))
        if (is_address_taken(use->arena, function))
          map_add(use->arena, &reached, function);
    }
  }
  return false;
}

/* The value of a call of __adlir_placed. */
static LLVMValueRef placed_text(const Instantiation *use, LLVMValueRef call) {
  size_t length = 0;
  LLVMValueRef literal = LLVMGetInitializer(LLVMGetOperand(call, 0));
  const char *message = LLVMIsNull(literal) ? "" : LLVMGetAsString(literal, &length);
  message = format(use->arena, "%s: %.*s", place_of(use->arena, use->origin), (int)length, message);
  LLVMBuilderRef builder = llvm_builder_before(call);
  LLVMValueRef text = LLVMBuildGlobalString(builder, message, "adlir.text");
  LLVMDisposeBuilder(builder);
  return text;
}

/* The value of a call of __adlir_known. */
static uint64_t known_fact(const Instantiation *use, LLVMValueRef call) {
  switch (LLVMConstIntGetZExtValue(LLVMGetOperand(call, 0))) {
  case INPUTS:
    return use->n;
  case OUTPUTS:
    return use->m;
  case HAS_ONE_LANE:
    return has_rule_for_arrays(use);
  case HAS_THREADS:
    return has_threads(use);
  case SOLVER_FLAGS:
    return use->flags | (lacks_pattern(use) ? AD_MATRIX_FREE : 0);
  default:
    return use->vector;
  }
}

LLVMValueRef instance_of(Instantiation *use, LLVMValueRef driver) {
  if (LLVMIsAFunction(driver) && (same_text(name_of(driver), "__adlir_call") ||
                                  same_text(name_of(driver), "__adlir_procedure")))
    return use->adapter;
  if (LLVMIsAFunction(driver) && same_text(name_of(driver), "__adlir_solver"))
    return use->solver;
  if (!is_driver(driver) || map_get(&use->instances, driver))
    return is_driver(driver) ? map_get(&use->instances, driver) : driver;
  Arena *arena = use->arena;
  LLVMValueRef copy = bridge_clone_function(driver);
  map_put(arena, &use->instances, driver, copy);
  rename_value(copy, format(arena, "%s.driver", use->name));
  LLVMSetLinkage(copy, LLVMInternalLinkage);
  take_processor(arena, copy, function_of(use->origin));
  set_note(copy, NOTE_PLACE, place_of(arena, use->origin));
  if (starts_with(name_of(driver), "adlir_with_procedure"))
    describe_adapter(copy);
  EACH_OF (one, instructions_of(arena, copy))
    if (is_call_of(one, "__adlir_known"))
      replace_instruction(one, LLVMConstInt(LLVMTypeOf(one), known_fact(use, one), false));
    else if (is_call_of(one, "__adlir_placed"))
      replace_instruction(one, placed_text(use, one));
  /* That makes widths constant, and removes a mode that is never chosen. */
  clean_up_function(copy, "sroa,instsimplify,simplifycfg,sccp,simplifycfg");
  EACH_OF (one, instructions_of(arena, copy))
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(one); i++)
      LLVMSetOperand(one, i, instance_of(use, LLVMGetOperand(one, i)));
  return copy;
}

void erase_drivers(Arena *arena, LLVMModuleRef program) {
  LlvmValues drivers = {0};
  EACH_OF (symbol, module_symbols(arena, program))
    if (is_driver(symbol))
      PUSH(arena, drivers, symbol);
  EACH (driver, drivers)
    bridge_delete_body(driver);
  EACH (driver, drivers)
    if (!LLVMGetFirstUse(driver))
      LLVMDeleteFunction(driver);
}

static LlvmValues library_calls(Arena *arena, LLVMModuleRef program) {
  LlvmValues calls = {0};
  EACH_FUNCTION (function, program)
    if (LLVMIsDeclaration(function) && strstr(name_of(function), library_prefix))
      APPEND(arena, calls, direct_calls(arena, function));
  return calls;
}

/* The first of the request's functions that is not named yet, or null. */
static LLVMValueRef unknown_function(Arena *arena, LLVMValueRef call) {
  for (unsigned i = 0; i <= has_solver(call); i++)
    if (!procedure_in(arena, LLVMGetOperand(call, i)))
      return LLVMGetOperand(call, i);
  return NULL;
}

/* Inlines a function that passes its own procedure argument on, so that its callers name that. */
static bool expose_functions(Arena *arena, LLVMModuleRef program) {
  Map wrappers = {0};
  EACH_OF (call, library_calls(arena, program)) {
    if (unknown_function(arena, call))
      clean_up_function(function_of(call), "sroa,instsimplify");
  }
  EACH_OF (call, library_calls(arena, program))
    if (unknown_function(arena, call) && LLVMIsAArgument(unknown_function(arena, call)))
      map_add(arena, &wrappers, function_of(call));
  EACH (entry, wrappers.entries)
    inline_wrapper(arena, entry.value);
  return wrappers.entries.count;
}

static bool link_drivers(Arena *arena, LLVMModuleRef program) {
  LLVMModuleRef drivers = read_trusted_module(LLVMGetModuleContext(program),
                                              installed_path(arena, "lib/adlir/drivers.bc"));
  return drivers && link_library(program, drivers);
}

/* The function has an AdFunction's type already. The driver does not get it as an argument. */
static LlvmValues adapt_function(Instantiation *use, LlvmValues arguments) {
  LLVMValueRef function = procedure_in(use->arena, arguments.items[0]);
  use->name = name_of(function);
  use->adapter = add_adapter_for(use->arena, use->origin, use->name);
  LLVMBuilderRef builder = begin_body(use->adapter);
  build_return(builder,
               build_plain_call(builder, function, parameters_of(use->arena, use->adapter)));
  LLVMDisposeBuilder(builder);
  return (LlvmValues){arguments.items + 1, arguments.count - 1, 0};
}

/* flang ends a procedure's name with an underscore. */
static bool bind_library_driver(Arena *arena, LLVMValueRef call) {
  const char *name = strstr(name_of(LLVMGetCalledValue(call)), library_prefix);
  name += strlen(library_prefix);
  bool fortran = ends_with(name, "_");
  LLVMValueRef driver =
      LLVMGetNamedFunction(LLVMGetGlobalParent(function_of(call)),
                           format(arena, "adlir_with_any_%.*s", (int)strlen(name) - fortran, name));
  LlvmValues arguments = call_arguments(arena, call);
  if (!driver || arguments.count != (int)LLVMCountParams(driver) + !fortran)
    return report_at(call, "this request is from another version of Adlir [ad-bad-request]");
  LLVMValueRef unknown = unknown_function(arena, call);
  if (unknown && LLVMIsAArgument(unknown) && !LLVMGetFirstUse(function_of(call))) {
    leave_unbound(arena, call);
    return true;
  }
  if (unknown)
    return report_at(call, "the function to differentiate must be named here or by a caller, and "
                           "not come from a pointer [ad-bad-request]");
  Instantiation use = {arena, call, .vector = starts_with(name, "vector_")};
  if (!fortran)
    arguments = adapt_function(&use, arguments);
  else if (!adapt_procedures(&use, arguments))
    return false;
  LLVMBuilderRef builder = llvm_builder_before(call);
  replace_call_by(builder, call, instance_of(&use, driver), arguments);
  LLVMDisposeBuilder(builder);
  return true;
}

bool bind_library_drivers(Arena *arena, LLVMModuleRef program) {
  if (!library_calls(arena, program).count)
    return true;
  for (int depth = 0; depth < WRAPPER_DEPTH && expose_functions(arena, program); depth++)
    continue;
  bool linked = link_drivers(arena, program), ok = linked;
  EACH_OF (call, library_calls(arena, program))
    if (!linked || !bind_library_driver(arena, call)) {
      drop_call(call);
      ok = false;
    }
  return ok;
}
