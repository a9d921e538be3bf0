/* Turns a call that one of adlir.h's macros is given into something to differentiate.
 *
 * `ad_gradient(f(ad_input(x, n), a), g)` is compiled as that call of f, then a call of a driver
 * with
 * `__adlir_bound()`. Here the call moves into an adapter that takes the input, the output and the
 * other arguments in a struct, and the driver is copied with the adapter for `__adlir_call`. */
#include "import/internal.h"

#include "adlir/systems.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

/* The fields of AdCall. */
enum { INPUT, INPUT_COUNT, OUTPUT, OUTPUT_COUNT, REST, FIELDS };

typedef struct {
  Arena *arena;
  LLVMModuleRef module;
  LLVMTypeRef pointer, word, real;
  LLVMValueRef bound, call, input, output, adapter;
  bool vector;     /* The driver wants an output, which a scalar result stands in for. */
  size_t flags;    /* Of ad_implicit. */
  LlvmValues rest; /* What the adapter needs of the caller's values. */
  Map instances;
} Binding;

static bool is_call_of(LLVMValueRef value, const char *name) {
  return is_call(value) && same_text(name_of(LLVMGetCalledValue(value)), name);
}

static int count_arguments(const Binding *b, const char *marker, LLVMValueRef *last) {
  int count = 0;
  EACH_OF (argument, call_arguments(b->arena, b->call))
    if (is_call_of(argument, marker)) {
      *last = argument;
      count++;
    }
  return count;
}

static const char *find_call(Binding *b) {
  LLVMValueRef options = LLVMIsAConstantInt(LLVMGetOperand(b->bound, 0));
  if (!options)
    return "the flags must be a constant";
  b->vector = LLVMConstIntGetZExtValue(options) & 1;
  b->flags = LLVMConstIntGetZExtValue(options) >> 1;
  b->call = previous_call(b->arena, b->bound);
  if (!b->call || count_arguments(b, "__adlir_input", &b->input) != 1)
    return "the first argument must be a call that has ad_input() as one of its own arguments";
  int outputs = count_arguments(b, "__adlir_output", &b->output);
  if (outputs > 1 || (outputs && !b->vector))
    return b->vector ? "the call may have only one ad_output()"
                     : "this derivative is of a function's result, so it takes no ad_output()";
  if (!outputs && !can_carry_derivative(LLVMTypeOf(b->call)))
    return b->vector ? "the call has no ad_output(), and does not return a float or a double"
                     : "the call does not return a float or a double";
  return NULL;
}

static LLVMValueRef add_variable(const Binding *b, LLVMTypeRef type) {
  LLVMBasicBlockRef entry = LLVMGetFirstBasicBlock(function_of(b->call));
  LLVMBuilderRef builder = llvm_builder_before(LLVMGetFirstInstruction(entry));
  LLVMValueRef variable = LLVMBuildAlloca(builder, type, "");
  LLVMSetAlignment(variable, 64);
  LLVMDisposeBuilder(builder);
  return variable;
}

/* The caller's value, as the adapter sees it. Each has a slot that any register fits. */
static LLVMValueRef fetch(Binding *b, LLVMBuilderRef builder, LLVMValueRef value) {
  if (!LLVMIsAInstruction(value) && !LLVMIsAArgument(value))
    return value;
  LLVMValueRef slot =
      build_byte_offset(builder, LLVMGetLastParam(b->adapter), UINT64_C(64) * b->rest.count);
  PUSH(b->arena, b->rest, value);
  return LLVMBuildLoad2(builder, LLVMTypeOf(value), slot, "");
}

/* A copy that the adapter owns can have a shadow. */
static LLVMValueRef copy_scratch(Binding *b, LLVMBuilderRef builder, LLVMValueRef marker) {
  LLVMValueRef count = fetch(b, builder, LLVMGetOperand(marker, 1));
  LLVMValueRef bytes =
      LLVMBuildMul(builder, count, LLVMConstInt(b->word, sizeof(double), false), "");
  LLVMValueRef copy =
      build_runtime_call(b->arena, builder, "malloc", b->pointer, LLVM_VALUES(bytes));
  LLVMValueRef original = fetch(b, builder, LLVMGetOperand(marker, 0));
  LLVMBuildMemCpy(builder, copy, 8, original, 8, bytes);
  tell_copy(b->arena, builder, copy, original, count);
  return copy;
}

static void build_adapter_body(Binding *b, LLVMBuilderRef builder) {
  LLVMValueRef copy = LLVMInstructionClone(b->call), output = LLVMGetParam(b->adapter, 1);
  LlvmValues scratch = {0};
  for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(copy); i++) {
    LLVMValueRef value = LLVMGetOperand(copy, i);
    if (is_call_of(value, "__adlir_scratch")) {
      value = copy_scratch(b, builder, value);
      PUSH(b->arena, scratch, value);
    } else {
      value = value == b->input    ? LLVMGetFirstParam(b->adapter)
              : value == b->output ? output
                                   : fetch(b, builder, value);
    }
    LLVMSetOperand(copy, i, value);
  }
  LLVMInstructionSetDebugLoc(copy, NULL);
  LLVMInsertIntoBuilder(builder, copy);
  EACH (block, scratch)
    build_runtime_call(b->arena, builder, "free", NULL, LLVM_VALUES(block));
  LLVMValueRef value = b->output ? LLVMConstNull(b->real) : build_converted(builder, copy, b->real);
  if (b->vector && !b->output)
    LLVMBuildStore(builder, value, output);
  build_return(builder, b->vector ? LLVMConstNull(b->real) : value);
}

static const char *callee_name(const Binding *b) {
  LLVMValueRef callee = LLVMIsAFunction(without_casts(LLVMGetCalledValue(b->call)));
  return callee ? name_of(callee) : "the call";
}

static void build_adapter(Binding *b) {
  b->adapter = add_private_function(
      b->arena, function_of(b->call), format(b->arena, "%s.bound", callee_name(b)), b->real,
      LIST(LlvmTypes, LLVMTypeRef, b->pointer, b->pointer, b->pointer));
  set_note(b->adapter, NOTE_LAYOUT, "0 p 0 1 0;0 p 1 1 0;1 r 0 8 0;1 d 0 0 0;");
  set_note(b->adapter, NOTE_NAMES,
           "the ad_input();the ad_output();an argument other than ad_output() or ad_scratch();");
  LLVMBuilderRef builder = begin_body(b->adapter);
  build_adapter_body(b, builder);
  LLVMDisposeBuilder(builder);
}

static LLVMValueRef field_value(const Binding *b, int field) {
  if (field < OUTPUT)
    return LLVMGetOperand(b->input, (unsigned)field);
  if (b->output)
    return LLVMGetOperand(b->output, (unsigned)(field - OUTPUT));
  return field == OUTPUT ? add_variable(b, b->real) : LLVMConstInt(b->word, 1, false);
}

/* A struct that is passed by value may be a temporary that ends with the call. */
static LLVMValueRef lasting(const Binding *b, LLVMBuilderRef builder, LLVMValueRef value) {
  for (unsigned i = 0; i < LLVMGetNumArgOperands(b->call); i++) {
    LLVMAttributeRef by_value = find_attribute(b->call, i + 1, "byval");
    if (!by_value || LLVMGetOperand(b->call, i) != value)
      continue;
    LLVMTypeRef type = LLVMGetTypeAttributeValue(by_value);
    LLVMValueRef copy = add_variable(b, type);
    LLVMBuildMemCpy(builder, copy, 1, value, 1, LLVMSizeOf(type));
    return copy;
  }
  return value;
}

/* Of no type, so that the analysis learns what each slot holds from its uses alone. */
static LLVMValueRef add_bytes(const Binding *b, uint64_t count) {
  return add_variable(b, LLVMArrayType2(LLVMInt8TypeInContext(LLVMGetTypeContext(b->word)), count));
}

static LLVMValueRef build_description(const Binding *b) {
  LLVMBuilderRef builder = llvm_builder_before(b->call);
  LLVMValueRef rest = add_bytes(b, UINT64_C(64) * b->rest.count);
  EACH (value, b->rest)
    LLVMBuildStore(builder, lasting(b, builder, value),
                   build_byte_offset(builder, rest, UINT64_C(64) * value_at));
  LLVMValueRef description = add_bytes(b, UINT64_C(8) * FIELDS);
  for (int i = 0; i < FIELDS; i++)
    LLVMBuildStore(builder, i == REST ? rest : field_value(b, i),
                   build_byte_offset(builder, description, UINT64_C(8) * i));
  LLVMDisposeBuilder(builder);
  tell_arrays(b->arena, b->call, description);
  return description;
}

static bool is_driver(LLVMValueRef value) {
  return LLVMIsAFunction(value) && !LLVMIsDeclaration(value) &&
         (strstr(name_of(value), "adlir_with_") || strstr(name_of(value), "adlir_fill"));
}

static bool takes_arrays(const Binding *b, LLVMValueRef function) {
  bool has_rules = get_note(b->arena, function, NOTE_RULES);
  EACH_OF (parameter, has_rules ? parameters_of(b->arena, function) : (LlvmValues){0})
    if (LLVMTypeOf(parameter) == b->pointer)
      return true;
  return false;
}

static bool has_rule_for_arrays(const Binding *b) {
  EACH_FUNCTION (function, b->module)
    if (takes_arrays(b, function))
      return true;
  return false;
}

static bool has_threads(const Binding *b) {
  EACH_FUNCTION (function, b->module)
    if (starts_with(name_of(function), "__kmpc_") || starts_with(name_of(function), "MPI_") ||
        strstr(name_of(function), "adlir_launch"))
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
static bool lacks_pattern(const Binding *b) {
  Map reached = {0};
  map_add(b->arena, &reached, b->adapter);
  bool everything = false;
  EACH (entry, reached.entries) {
    const char *name = name_of(entry.value);
    if (passes_messages(name) || strstr(name, "adlir_launch") || takes_arrays(b, entry.value))
      return true;
    EACH_OF (constant, used_constants(b->arena, entry.value))
      if (LLVMIsAFunction(without_casts(constant)))
        map_add(b->arena, &reached, without_casts(constant));
    EACH_OF (one, instructions_of(b->arena, entry.value)) {
      if (everything || !is_indirect_call(one))
        continue;
      everything = true;
      EACH_FUNCTION (function, b->module)
        if (is_address_taken(b->arena, function))
          map_add(b->arena, &reached, function);
    }
  }
  return false;
}

/* The value of a call of __adlir_placed. */
static LLVMValueRef placed_text(const Binding *b, LLVMValueRef call) {
  size_t length = 0;
  LLVMValueRef literal = LLVMGetInitializer(LLVMGetOperand(call, 0));
  const char *message = LLVMIsNull(literal) ? "" : LLVMGetAsString(literal, &length);
  message = format(b->arena, "%s: %.*s", place_of(b->arena, b->call), (int)length, message);
  LLVMBuilderRef builder = llvm_builder_before(call);
  LLVMValueRef text = LLVMBuildGlobalString(builder, message, "adlir.text");
  LLVMDisposeBuilder(builder);
  return text;
}

/* The value of a call of __adlir_known. */
static LLVMValueRef known_size(const Binding *b, LLVMValueRef call) {
  if (LLVMConstIntGetZExtValue(LLVMGetOperand(call, 0)) == 2)
    return LLVMConstInt(b->word, has_rule_for_arrays(b), false);
  if (LLVMConstIntGetZExtValue(LLVMGetOperand(call, 0)) == 3)
    return LLVMConstInt(b->word, has_threads(b), false);
  if (LLVMConstIntGetZExtValue(LLVMGetOperand(call, 0)) == 4)
    return LLVMConstInt(b->word, b->flags | (lacks_pattern(b) ? AD_MATRIX_FREE : 0), false);
  LLVMValueRef size =
      field_value(b, LLVMIsNull(LLVMGetOperand(call, 0)) ? INPUT_COUNT : OUTPUT_COUNT);
  return LLVMIsAConstantInt(size) ? size : LLVMConstNull(b->word);
}

static LLVMValueRef instance_of(Binding *b, LLVMValueRef value) {
  if (LLVMIsAFunction(value) && same_text(name_of(value), "__adlir_call"))
    return b->adapter;
  if (!is_driver(value) || map_get(&b->instances, value))
    return is_driver(value) ? map_get(&b->instances, value) : value;
  LLVMValueRef copy = bridge_clone_function(value);
  map_put(b->arena, &b->instances, value, copy);
  rename_value(copy, format(b->arena, "%s.driver", callee_name(b)));
  set_note(copy, NOTE_PLACE, place_of(b->arena, b->call));
  LlvmValues instructions = instructions_of(b->arena, copy);
  EACH (one, instructions)
    if (is_call_of(one, "__adlir_known"))
      replace_instruction(one, known_size(b, one));
    else if (is_call_of(one, "__adlir_placed"))
      replace_instruction(one, placed_text(b, one));
  /* That makes widths constant, and removes a mode that is never chosen. */
  clean_up_function(copy, "sroa,instsimplify,simplifycfg,sccp,simplifycfg");
  instructions = instructions_of(b->arena, copy);
  EACH (one, instructions)
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(one); i++)
      LLVMSetOperand(one, i, instance_of(b, LLVMGetOperand(one, i)));
  return copy;
}

static bool bind_call(Binding *b) {
  const char *error = find_call(b);
  if (error)
    return report_at(b->bound, "%s [ad-bad-request]", error);
  b->call = LLVMIsAInvokeInst(b->call) ? bridge_invoke_to_call(b->call) : b->call;
  build_adapter(b);
  LlvmValues drivers = users_of(b->arena, b->bound);
  replace_instruction(b->bound, build_description(b));
  EACH (driver, drivers)
    if (is_call(driver))
      LLVMSetOperand(driver, (unsigned)LLVMGetNumOperands(driver) - 1,
                     instance_of(b, LLVMGetCalledValue(driver)));
  replace_instruction(b->call, LLVMGetPoison(LLVMTypeOf(b->call)));
  return true;
}

/* A driver that is still called belongs to a call that has been refused. */
static void erase_drivers(Arena *arena, LLVMModuleRef program) {
  LlvmValues symbols = module_symbols(arena, program), drivers = {0};
  EACH (symbol, symbols)
    if (is_driver(symbol))
      PUSH(arena, drivers, symbol);
  EACH (driver, drivers)
    bridge_delete_body(driver);
  EACH (driver, drivers)
    if (!LLVMGetFirstUse(driver))
      LLVMDeleteFunction(driver);
}

bool bind_calls(Arena *arena, LLVMModuleRef program) {
  static const char *const markers[] = {"__adlir_input", "__adlir_output", "__adlir_scratch"};
  LLVMContextRef context = LLVMGetModuleContext(program);
  bool ok = true;
  LlvmValues calls = calls_of(arena, program, "__adlir_bound");
  EACH (call, calls)
    ok &= bind_call(&(Binding){arena, program, LLVMPointerTypeInContext(context, 0),
                               LLVMInt64TypeInContext(context), LLVMDoubleTypeInContext(context),
                               call, call});
  bool bound = ok;
  for (int i = 0; i < COUNT_OF(markers); i++) {
    calls = calls_of(arena, program, markers[i]);
    EACH (call, calls) {
      if (bound && LLVMGetFirstUse(call))
        ok = report_at(call,
                       "ad%s() must be an argument of the call to differentiate "
                       "[ad-bad-request]",
                       markers[i] + strlen("__adlir"));
      replace_instruction(call, LLVMGetOperand(call, 0));
    }
  }
  erase_drivers(arena, program);
  return ok;
}

LlvmValues bound_functions(Arena *arena, LLVMModuleRef module) {
  LlvmValues inputs = calls_of(arena, module, "__adlir_input"), found = {0};
  EACH (input, inputs)
    EACH_OF (user, users_of(arena, input)) {
      LLVMValueRef callee = is_call(user) ? LLVMIsAConstant(LLVMGetCalledValue(user)) : NULL;
      PUSH(arena, found, callee ? callee : function_of(user));
    }
  return found;
}
