/* Custom rules, as Enzyme's globals and adlir.h's macros register them.
 *
 * A rule may be written in several ways, so each gets an adapter of the one form that ad.custom
 * describes. The function itself is never inlined, and its calls become that op at the end. */
#include "import/requests/rules.h"

#include "ir/symbols.h"

#include <string.h>

enum { SLOPES = COLUMNS, LINEAR };
enum { SLOT = 8, TAPE_SLOTS = 2 };

static const struct {
  const char *key;
  int first, count; /* The rules that follow the function; any number for -1. */
} registrations[] = {{"__enzyme_register_derivative", FORWARD, 1},
                     {"__enzyme_register_gradient", AUGMENT, 2},
                     {"__enzyme_register_partials", PARTIALS, 1},
                     {"__enzyme_register_slopes", SLOPES, -1},
                     {"__enzyme_register_linear", LINEAR, 2}};

static void collect_symbols(Arena *arena, LLVMValueRef constant, LlvmValues *symbols) {
  constant = without_casts(constant);
  if (LLVMIsAGlobalValue(constant))
    PUSH(arena, *symbols, constant);
  else
    for (int i = 0; i < LLVMGetNumOperands(constant); i++)
      collect_symbols(arena, LLVMGetOperand(constant, (unsigned)i), symbols);
}

LlvmValues registered(Arena *arena, LLVMValueRef global, const char *key) {
  LlvmValues symbols = {0};
  if (strstr(name_of(global), key) && LLVMGetInitializer(global))
    collect_symbols(arena, LLVMGetInitializer(global), &symbols);
  return symbols;
}

bool is_registration(LLVMValueRef global) { return strstr(name_of(global), "__enzyme_"); }

/* A rule that gets shadows has only one lane. */
static bool gets_shadows(Arena *arena, LLVMValueRef rule) {
  EACH_OF (parameter, parameters_of(arena, rule))
    if (is_kind(LLVMTypeOf(parameter), LLVMPointerTypeKind) &&
        (parameter_at || !hidden_result_type(rule)))
      return true;
  return false;
}

static bool note_functions(Arena *arena, LLVMValueRef global, int count, const char *note) {
  LlvmValues functions = registered(arena, global, "");
  bool fits = count ? functions.count == count : functions.count > 0;
  EACH (function, functions)
    fits &= LLVMIsAFunction(function) != NULL;
  if (!fits)
    return complain("'%s' must be initialised with the address%s [ad-bad-rule]",
                    source_name(arena, name_of(global)),
                    count ? format(arena, "es of %d functions", count) : " of a function");
  for (int i = 0; i < (same_text(note, NOTE_RULES) ? 1 : functions.count); i++)
    if (!get_note(arena, functions.items[i], note))
      set_note(functions.items[i], note, "");
  return true;
}

static bool note_rules(Arena *arena, LLVMValueRef global, int first, int count) {
  if (!note_functions(arena, global, 1 + count, NOTE_RULES))
    return false;
  LlvmValues functions = registered(arena, global, "");
  if ((first == FORWARD || first == AUGMENT) && gets_shadows(arena, functions.items[1]))
    set_note(functions.items[0], NOTE_RULES, "shadows");
  return true;
}

static bool read_registration(Arena *arena, LLVMValueRef global) {
  for (int i = 0; i < COUNT_OF(registrations); i++)
    if (strstr(name_of(global), registrations[i].key))
      return note_rules(arena, global, registrations[i].first, registrations[i].count);
  if (strstr(name_of(global), "__enzyme_inactivefn"))
    return note_functions(arena, global, 0, NOTE_NO_DIFF);
  LlvmValues like = registered(arena, global, "__enzyme_function_like");
  if (like.count == 2 && LLVMIsAFunction(like.items[0]))
    return note_likeness(arena, like.items[0], string_of(like.items[1]));
  /* An allocator's own body gives its memory a shadow, and nothing is freed by Enzyme's rules. */
  return strstr(name_of(global), "__enzyme_inactive_global") ||
         strstr(name_of(global), "__enzyme_allocation_like") ||
         strstr(name_of(global), "__enzyme_nofree") ||
         complain("'%s' is not supported [ad-unsupported]", source_name(arena, name_of(global)));
}

bool read_registrations(Arena *arena, LLVMModuleRef program) {
  bool ok = true;
  EACH_GLOBAL (global, program)
    if (is_registration(global))
      ok &= read_registration(arena, global);
  return ok;
}

bool refuse_rule(const Rules *r, LLVMValueRef rule, const char *problem) {
  return report_at(rule, "'%s', a rule for '%s', %s [ad-bad-rule]",
                   source_name(r->arena, name_of(rule)),
                   source_name(r->arena, name_of(r->original)), problem);
}

static bool has_partner(LLVMTypeRef type, bool forward) {
  return is_kind(type, LLVMPointerTypeKind) || (forward && is_float_type(type));
}

/* The function's parameters, each with its shadow or tangent after it unless `column` has none. */
static LlvmTypes paired_types(const Rules *r, int column) {
  LlvmTypes own = value_types(r->arena, parameters_of(r->arena, r->function)), types = {0};
  EACH (type, own)
    for (int i = 0; i <= (column != PARTIALS && has_partner(type, column == FORWARD)); i++)
      PUSH(r->arena, types, type);
  return types;
}

LLVMValueRef begin_helper(Rules *r, LLVMValueRef named_after, LLVMTypeRef returned,
                          LlvmTypes parameters) {
  LLVMValueRef helper =
      add_private_function(r->arena, r->original, format(r->arena, "%s.rule", name_of(named_after)),
                           returned, parameters);
  LLVMPositionBuilderAtEnd(r->builder,
                           LLVMAppendBasicBlockInContext(LLVMGetTypeContext(r->real), helper, ""));
  return helper;
}

/* Gives the paired parameters; a pointer, and for the reverse rule a seed and another, follow. */
static LlvmValues begin_adapter(Rules *r, int column) {
  LlvmTypes types = paired_types(r, column);
  int count = types.count;
  PUSH(r->arena, types, r->pointer);
  if (column == REVERSE)
    APPEND(r->arena, types, LIST(LlvmTypes, LLVMTypeRef, r->real, r->pointer));
  LLVMTypeRef nothing = LLVMVoidTypeInContext(LLVMGetTypeContext(r->real));
  r->adapters[column] =
      begin_helper(r, r->function, column == REVERSE ? nothing : r->returned, types);
  return (LlvmValues){parameters_of(r->arena, r->adapters[column]).items, count, 0};
}

static int parameter_count(LLVMValueRef rule) {
  return (int)LLVMCountParams(rule) - (hidden_result_type(rule) != NULL);
}

/* Takes the partners out of paired values; or with `integers`, gives each integer one too. */
static LlvmValues repaired(const Rules *r, LlvmValues paired, bool forward, bool integers) {
  LlvmValues parameters = parameters_of(r->arena, r->function), values = {0};
  int next = 0;
  EACH (parameter, parameters) {
    PUSH(r->arena, values, paired.items[next]);
    next += has_partner(LLVMTypeOf(parameter), forward);
    if (integers && (has_partner(LLVMTypeOf(parameter), forward) ||
                     is_kind(LLVMTypeOf(parameter), LLVMIntegerTypeKind)))
      PUSH(r->arena, values, paired.items[next]);
    next++;
  }
  return values;
}

/* Calls a rule with as many of the arguments as it takes, which must be `least` or all of them. */
static bool call_rule(const Rules *r, LLVMValueRef rule, LlvmValues arguments, int least,
                      LlvmValues *scalars) {
  LLVMTypeRef hidden = hidden_result_type(rule);
  int count = parameter_count(rule);
  if (count != least && count != arguments.count)
    return refuse_rule(r, rule, format(r->arena, "should take %d arguments", arguments.count));
  LlvmValues all = {0};
  if (hidden)
    PUSH(r->arena, all, LLVMBuildAlloca(r->builder, hidden, ""));
  for (int i = 0; i < count; i++) {
    LLVMTypeRef wanted = LLVMTypeOf(LLVMGetParam(rule, (unsigned)all.count));
    if (!can_convert(LLVMTypeOf(arguments.items[i]), wanted))
      return refuse_rule(r, rule, format(r->arena, "has the wrong type for argument %d", i + 1));
    PUSH(r->arena, all, build_converted(r->builder, arguments.items[i], wanted));
  }
  LLVMValueRef call = build_plain_call(r->builder, rule, all);
  *scalars = hidden ? load_leaves(r->arena, r->builder, hidden, all.items[0])
                    : split_into_scalars(r->arena, r->builder, call);
  return true;
}

/* Enzyme's rules may have a shadow for each integer as well. */
static LlvmValues rule_arguments(const Rules *r, int column, LlvmValues paired) {
  LLVMValueRef first = r->rules[column == REVERSE ? AUGMENT : column];
  LlvmValues more = repaired(r, paired, column == FORWARD, true);
  return parameter_count(first) == more.count ? more : paired;
}

static bool has_result(const Rules *r) { return !is_kind(r->returned, LLVMVoidTypeKind); }

static LLVMValueRef slot_at(const Rules *r, LLVMValueRef base, int at) {
  return build_byte_offset(r->builder, base, (uint64_t)at * SLOT);
}

static bool return_result(const Rules *r, int column, LLVMValueRef value) {
  if (has_result(r) && (!value || !can_convert(LLVMTypeOf(value), r->returned)))
    return refuse_rule(r, r->rules[column], "should return the function's result");
  build_return(r->builder, has_result(r) ? build_converted(r->builder, value, r->returned) : NULL);
  return true;
}

static bool store_doubles(const Rules *r, int column, LlvmValues scalars, int wanted) {
  bool fits = scalars.count == wanted;
  EACH (scalar, scalars)
    fits &= is_float_type(LLVMTypeOf(scalar));
  if (!fits)
    return refuse_rule(
        r, r->rules[column],
        format(r->arena, "should return %d derivative%s", wanted, wanted == 1 ? "" : "s"));
  EACH (scalar, scalars)
    LLVMBuildStore(r->builder, build_converted(r->builder, scalar, r->real),
                   slot_at(r, LLVMGetLastParam(r->adapters[column]), scalar_at));
  return true;
}

/* The rule gives the tangent, or the result and then the tangent. */
static bool adapt_forward(Rules *r) {
  LlvmValues paired = begin_adapter(r, FORWARD), scalars = {0};
  if (!call_rule(r, r->rules[FORWARD], rule_arguments(r, FORWARD, paired), -1, &scalars))
    return false;
  if (!is_float_type(r->returned))
    return return_result(r, FORWARD, scalars.count ? scalars.items[0] : NULL);
  bool both = scalars.count == 2;
  if (!store_doubles(r, FORWARD, both ? LLVM_VALUES(scalars.items[1]) : scalars, 1))
    return false;
  return return_result(
      r, FORWARD,
      both ? scalars.items[0]
           : build_plain_call(r->builder, r->function, repaired(r, paired, true, false)));
}

static bool adapt_augment(Rules *r) {
  LlvmValues paired = begin_adapter(r, AUGMENT), scalars = {0};
  if (!call_rule(r, r->rules[AUGMENT], rule_arguments(r, AUGMENT, paired), -1, &scalars))
    return false;
  bool gives_result = scalars.count && can_convert(LLVMTypeOf(LAST(scalars)), r->returned);
  LLVMValueRef value = gives_result ? POP(scalars) : NULL;
  if (scalars.count > TAPE_SLOTS)
    return refuse_rule(r, r->rules[AUGMENT], "returns too large a tape; return a pointer to it");
  /* A rule that gives at most a tape leaves the result to the function. */
  if (has_result(r) && !gives_result)
    value = build_plain_call(r->builder, r->function, repaired(r, paired, false, false));
  r->tape = value_types(r->arena, scalars);
  EACH (scalar, scalars)
    LLVMBuildStore(r->builder, scalar,
                   slot_at(r, LLVMGetLastParam(r->adapters[AUGMENT]), scalar_at));
  return return_result(r, AUGMENT, value);
}

static int count_parameters(const Rules *r, bool (*wanted)(LLVMTypeRef)) {
  int count = 0;
  for (LLVMValueRef one = LLVMGetFirstParam(r->function); one; one = LLVMGetNextParam(one))
    count += wanted(LLVMTypeOf(one));
  return count;
}

static bool adapt_reverse(Rules *r) {
  LlvmValues paired = begin_adapter(r, REVERSE), arguments = {0}, scalars = {0};
  LLVMValueRef tape = LLVMGetParam(r->adapters[REVERSE], (unsigned)paired.count);
  APPEND(r->arena, arguments, rule_arguments(r, REVERSE, paired));
  if (is_float_type(r->returned))
    PUSH(r->arena, arguments, LLVMGetNextParam(tape));
  int least = arguments.count;
  EACH (type, r->tape)
    PUSH(r->arena, arguments, LLVMBuildLoad2(r->builder, type, slot_at(r, tape, type_at), ""));
  if (!r->tape.count)
    PUSH(r->arena, arguments, LLVMConstNull(r->pointer));
  if (!call_rule(r, r->rules[REVERSE], arguments, least, &scalars) ||
      !store_doubles(r, REVERSE, scalars, count_parameters(r, is_float_type)))
    return false;
  build_return(r->builder, NULL);
  return true;
}

static bool is_pointer_kind(LLVMTypeRef type) { return is_kind(type, LLVMPointerTypeKind); }

static bool returns_floats(const Rules *r) {
  EACH_OF (leaf, has_result(r) ? leaves_of(r->arena, LLVMGetGlobalParent(r->function), r->returned)
                               : (Leaves){0})
    if (is_float_type(leaf.type))
      return true;
  return false;
}

static bool adapt_partials(Rules *r) {
  LlvmValues arguments = begin_adapter(r, PARTIALS), scalars = {0};
  if (!returns_floats(r))
    return refuse_rule(r, r->rules[PARTIALS], "is for a function that does not return a float");
  arguments.count++;
  if (is_float_type(r->returned))
    return call_rule(r, r->rules[PARTIALS], arguments, -1, &scalars) &&
           return_result(r, PARTIALS, scalars.count == 1 ? scalars.items[0] : NULL);
  if (LLVMGlobalGetValueType(r->rules[PARTIALS]) != LLVMGlobalGetValueType(r->adapters[PARTIALS]))
    return refuse_rule(r, r->rules[PARTIALS],
                       "should take a double * last, and return the function's result");
  return return_result(r, PARTIALS, build_plain_call(r->builder, r->rules[PARTIALS], arguments));
}

static bool adapt_slopes(Rules *r) {
  LlvmValues arguments = begin_adapter(r, PARTIALS), slopes = {0}, scalars = {0};
  int wanted = count_parameters(r, is_float_type);
  if (!is_float_type(r->returned) || r->slopes.count != wanted)
    return refuse_rule(
        r, r->slopes.items[0],
        is_float_type(r->returned)
            ? format(r->arena, "should be one of %d, a partial for each float", wanted)
            : "is for a function that does not return a float");
  EACH (slope, r->slopes) {
    if (!call_rule(r, slope, arguments, -1, &scalars))
      return false;
    if (scalars.count != 1 || !is_float_type(LLVMTypeOf(scalars.items[0])))
      return refuse_rule(r, slope, "should return a float");
    PUSH(r->arena, slopes, scalars.items[0]);
  }
  return store_doubles(r, PARTIALS, slopes, wanted) &&
         return_result(r, PARTIALS, build_plain_call(r->builder, r->function, arguments));
}

static LLVMValueRef partials_by_tangents(const Rules *r, LlvmValues arguments, LLVMValueRef out) {
  LLVMValueRef value = NULL;
  int count = 0;
  EACH (along, arguments) {
    LlvmValues paired = {0};
    EACH (argument, arguments) {
      PUSH(r->arena, paired, argument);
      if (is_float_type(LLVMTypeOf(argument)))
        PUSH(r->arena, paired, LLVMConstReal(LLVMTypeOf(argument), argument == along));
    }
    if (!is_float_type(LLVMTypeOf(along)))
      continue;
    PUSH(r->arena, paired, slot_at(r, out, count++));
    value = build_plain_call(r->builder, r->adapters[FORWARD], paired);
  }
  return value;
}

static LLVMValueRef partials_by_adjoint(const Rules *r, LlvmValues arguments, LLVMValueRef out) {
  PUSH(r->arena, arguments, LLVMBuildAlloca(r->builder, LLVMArrayType2(r->real, TAPE_SLOTS), ""));
  LLVMValueRef value = build_plain_call(r->builder, r->adapters[AUGMENT], arguments);
  APPEND(r->arena, arguments, LLVM_VALUES(LLVMConstReal(r->real, 1), out));
  build_plain_call(r->builder, r->adapters[REVERSE], arguments);
  return value;
}

/* Either rule of a function of numbers gives its partials, which serve every mode and width. */
static void derive_partials(Rules *r) {
  if (count_parameters(r, is_pointer_kind) || !count_parameters(r, is_float_type) ||
      !is_float_type(r->returned))
    return;
  LlvmValues arguments = begin_adapter(r, PARTIALS);
  LLVMValueRef out = LLVMGetLastParam(r->adapters[PARTIALS]);
  build_return(r->builder, (r->adapters[REVERSE] ? partials_by_adjoint
                                                 : partials_by_tangents)(r, arguments, out));
}

static bool is_plain_type(LLVMTypeRef type) {
  return is_float_type(type) || is_pointer_kind(type) || is_kind(type, LLVMIntegerTypeKind);
}

bool has_plain_signature(LLVMValueRef function) {
  LLVMTypeRef returned = result_type(function);
  bool plain = !hidden_result_type(function) &&
               (is_kind(returned, LLVMVoidTypeKind) || is_plain_type(returned));
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    plain &= is_plain_type(LLVMTypeOf(LLVMGetParam(function, i))) &&
             !find_attribute(function, i + 1, "byval");
  return plain;
}

static LLVMValueRef any_rule(const Rules *r) {
  for (int i = FORWARD; i <= PARTIALS; i++)
    if (r->rules[i])
      return r->rules[i];
  return r->slopes.count ? r->slopes.items[0] : r->transposed;
}

static bool can_have_rules(LLVMValueRef function) {
  bool fits = !is_pointer_kind(result_type(function)) &&
              !LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)) &&
              !is_kind(result_type(function), LLVMX86_FP80TypeKind);
  for (unsigned i = 0; i < LLVMCountParams(function); i++)
    fits &= !is_kind(LLVMTypeOf(LLVMGetParam(function, i)), LLVMX86_FP80TypeKind);
  return fits;
}

/* clang turns a call of `sin` into an intrinsic where it need not set errno. */
static void call_by_name(Arena *arena, LLVMValueRef function) {
  const char *name = name_of(function);
  bool single = is_kind(result_type(function), LLVMFloatTypeKind);
  LLVMValueRef intrinsic = LLVMGetNamedFunction(
      LLVMGetGlobalParent(function),
      format(arena, "llvm.%.*s.f%d", (int)strlen(name) - single, name, single ? 32 : 64));
  if (intrinsic && LLVMGlobalGetValueType(intrinsic) == LLVMGlobalGetValueType(function))
    LLVMReplaceAllUsesWith(intrinsic, function);
}

static bool adapt_function(Rules *r) {
  static bool (*const adapt[])(Rules *) = {[FORWARD] = adapt_forward,
                                           [AUGMENT] = adapt_augment,
                                           [REVERSE] = adapt_reverse,
                                           [PARTIALS] = adapt_partials};
  if (!can_have_rules(r->function))
    return refuse_rule(
        r, any_rule(r),
        "is for a function that returns a pointer, or has a long double or variable arguments");
  if (r->transposed)
    return adapt_linear(r);
  if (!flatten_structs(r))
    return false;
  r->returned = result_type(r->function);
  set_note(r->function, NOTE_RULES, get_note(r->arena, r->original, NOTE_RULES));
  for (int i = FORWARD; i <= PARTIALS; i++)
    if (r->rules[i] && !adapt[i](r))
      return false;
  if (r->slopes.count && !r->rules[PARTIALS] && !adapt_slopes(r))
    return false;
  bool gives_partials = r->adapters[PARTIALS];
  if (!gives_partials)
    derive_partials(r);
  call_by_name(r->arena, r->original);
  r->adapters[PRIMAL] = build_wrapper(r->arena, r->function, r->function);
  if (gives_partials || LLVMIsDeclaration(r->original))
    r->adapters[EVERYWHERE] = r->adapters[PRIMAL];
  return true;
}

static void add_rules(Arena *arena, Rules *r, int first, LlvmValues rules) {
  if (first == SLOPES)
    APPEND(arena, r->slopes, rules);
  if (first == LINEAR) {
    r->transposed = rules.items[0];
    r->sides = rules.items[1];
  }
  for (int i = 0; first < COLUMNS && i < rules.count; i++)
    r->rules[first + i] = rules.items[i];
}

static Map find_rules(Arena *arena, LLVMModuleRef part) {
  Map all = {0};
  EACH_GLOBAL (global, part)
    for (int i = 0; i < COUNT_OF(registrations); i++) {
      LlvmValues functions = registered(arena, global, registrations[i].key);
      int count = registrations[i].count;
      bool fits = count < 0 ? functions.count > 1 : functions.count == 1 + count;
      EACH (function, functions)
        fits = fits && LLVMIsAFunction(function);
      if (!fits || !get_note(arena, functions.items[0], NOTE_RULES))
        continue;
      Rules *r = RECORD(arena, &all, functions.items[0], Rules);
      r->slopes.count = registrations[i].first == SLOPES ? 0 : r->slopes.count;
      add_rules(arena, r, registrations[i].first,
                (LlvmValues){functions.items + 1, functions.count - 1, 0});
    }
  return all;
}

/* The global has a row for each function: these, and then its adapters. */
enum { ORIGINAL, SHIM, RUNNER, FUNCTION, FIRST_ADAPTER };

bool adapt_rules(Arena *arena, LLVMModuleRef part) {
  LLVMContextRef context = LLVMGetModuleContext(part);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
  Map all = find_rules(arena, part);
  LlvmValues table = {0};
  bool ok = true;
  EACH (entry, all.entries) {
    Rules *r = entry.value;
    r->arena = arena;
    r->function = r->original = (LLVMValueRef)entry.key;
    r->pointer = pointer;
    r->real = LLVMDoubleTypeInContext(context);
    r->returned = result_type(r->function);
    r->builder = LLVMCreateBuilderInContext(context);
    ok &= adapt_function(r);
    LLVMDisposeBuilder(r->builder);
    EACH_OF (function, LLVM_VALUES(r->original, r->shim, r->runner, r->function))
      PUSH(arena, table, function ? function : LLVMConstNull(pointer));
    for (int i = 0; i < COLUMNS; i++)
      PUSH(arena, table, r->adapters[i] ? r->adapters[i] : LLVMConstNull(pointer));
  }
  LLVMValueRef list = LLVMConstArray2(pointer, table.items, (uint64_t)table.count);
  LLVMSetInitializer(LLVMAddGlobal(part, LLVMTypeOf(list), "adlir.rules"), list);
  return ok;
}

static void call_through_rules(Arena *arena, LLVMValueRef call, const LLVMValueRef *adapters,
                               const char *writes) {
  LlvmValues arguments = {(LLVMValueRef *)adapters, CALLEE_ROLES, 0};
  APPEND(arena, arguments, call_arguments(arena, call));
  LLVMValueRef marker = add_private_function(arena, function_of(call), "adlir.custom",
                                             LLVMTypeOf(call), value_types(arena, arguments));
  LLVMSetLinkage(marker, LLVMExternalLinkage);
  set_note(marker, NOTE_OP, kind_name(OP_CUSTOM));
  set_note(marker, NOTE_WRITES, writes);
  if (!LLVMIsNull(adapters[EVERYWHERE]))
    set_note(marker, NOTE_EVERYWHERE, "");
  LLVMBuilderRef builder = llvm_builder_before(call);
  replace_instruction(call, build_plain_call(builder, marker, arguments));
  LLVMDisposeBuilder(builder);
}

static void call_through_shim(Arena *arena, LLVMValueRef original, LLVMValueRef shim,
                              LLVMValueRef runner) {
  EACH_OF (call, direct_calls(arena, original))
    if (function_of(call) != runner &&
        LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(shim)) {
      LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, shim);
      bridge_inline_call(call);
    }
}

void call_rules(Arena *arena, LLVMModuleRef part) {
  LLVMValueRef global = LLVMGetNamedGlobal(part, "adlir.rules"), list = LLVMGetInitializer(global);
  for (int row = 0; row < LLVMGetNumOperands(list); row += FIRST_ADAPTER + COLUMNS) {
    LLVMValueRef entries[FIRST_ADAPTER + COLUMNS], *adapters = entries + FIRST_ADAPTER;
    for (int i = 0; i < COUNT_OF(entries); i++)
      entries[i] = LLVMGetOperand(list, (unsigned)(row + i));
    LLVMValueRef function = entries[FUNCTION];
    if (!LLVMIsNull(entries[SHIM]))
      call_through_shim(arena, entries[ORIGINAL], entries[SHIM], entries[RUNNER]);
    if (LLVMIsNull(adapters[PRIMAL]))
      continue;
    LlvmValues calls = direct_calls(arena, function);
    const char *writes = written_parameters(arena, function);
    EACH (call, calls)
      if (function_of(call) != adapters[PRIMAL] &&
          LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(function))
        call_through_rules(arena, call, adapters, writes);
  }
  LLVMDeleteGlobal(global);
}

void drop_registrations(Arena *arena, LLVMModuleRef module) {
  remove_annotations(arena, module);
  EACH_OF (symbol, module_symbols(arena, module))
    if (LLVMIsAGlobalVariable(symbol) &&
        (is_registration(symbol) || LLVMGetLinkage(symbol) == LLVMAppendingLinkage))
      LLVMDeleteGlobal(symbol);
}

bool marks_arguments(Arena *arena, LLVMValueRef global) { return marker_name(arena, global); }
