/* Rules for functions that take or return structs by value.
 *
 * The calling convention spreads a struct over registers or leaves it in memory, and may choose
 * differently for a function and for its rule. So each gets a wrapper that takes every member by
 * itself, and puts the structs together in memory. Only AD_RULE returns a struct whole; the others
 * get its address and its shadow first. */
#include "import/requests/rules.h"

#include <llvm-c/Target.h>

enum { REGISTER_BYTES = 8 };

/* A parameter of the source, as `count` of LLVM's from `first` on. */
typedef struct {
  unsigned first, count;
  LLVMTypeRef record; /* Null unless it is a struct. */
  bool in_memory;
} Parameter;
typedef VEC(Parameter) Parameters;

static bool is_pointer_value(LLVMValueRef value) {
  return is_kind(LLVMTypeOf(value), LLVMPointerTypeKind);
}
static unsigned first_parameter(LLVMValueRef function) {
  return hidden_result_type(function) != NULL;
}

static LLVMTypeRef record_in_memory(LLVMValueRef function, unsigned at) {
  LLVMAttributeRef by_value = find_attribute(function, at + 1, "byval");
  return by_value ? LLVMGetTypeAttributeValue(by_value) : NULL;
}

/* The variable in which clang puts a struct together again; null for another parameter. */
static LLVMValueRef record_home(Arena *arena, LLVMValueRef function, unsigned at) {
  LlvmValues users = users_of(arena, LLVMGetParam(function, at));
  if (users.count != 1 || !LLVMIsAStoreInst(users.items[0]))
    return NULL;
  LLVMValueRef home = LLVMGetOperand(users.items[0], 1);
  while (is_offset(home))
    home = LLVMGetOperand(home, 0);
  if (!LLVMIsAAllocaInst(home) || !is_kind(LLVMGetAllocatedType(home), LLVMStructTypeKind))
    return NULL;
  if (!LLVMIsLiteralStruct(LLVMGetAllocatedType(home)))
    return find_attribute(function, at + 1, "noundef") ? NULL : home;
  EACH_OF (user,
           find_attribute(function, at + 1, "noundef") ? (LlvmValues){0} : users_of(arena, home))
    if (LLVMIsAMemCpyInst(user) && LLVMIsAAllocaInst(LLVMGetOperand(user, 0)))
      return LLVMGetOperand(user, 0);
  return home;
}

static Parameters parameters_in_body(Arena *arena, LLVMValueRef function) {
  Parameters all = {0};
  LLVMValueRef last_home = NULL;
  for (unsigned at = first_parameter(function); at < LLVMCountParams(function); at++) {
    LLVMTypeRef record = record_in_memory(function, at);
    LLVMValueRef home = record ? NULL : record_home(arena, function, at);
    if (home && home == last_home)
      LAST(all).count++;
    else
      PUSH(arena, all, (Parameter){at, 1, home ? LLVMGetAllocatedType(home) : record, record});
    last_home = home;
  }
  return all;
}

static uint64_t size_in_bytes(const Rules *r, LLVMTypeRef type) {
  return LLVMABISizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(r->original)), type);
}

static bool returns_struct(LLVMValueRef function) {
  LLVMTypeRef type = returned_type(function);
  return is_kind(type, LLVMStructTypeKind) || is_kind(type, LLVMVectorTypeKind);
}

static int guiding_column(const Rules *r) {
  return r->rules[PARTIALS] || r->slopes.count ? PARTIALS : r->rules[FORWARD] ? FORWARD : AUGMENT;
}

static bool has_partner(LLVMTypeRef type, int column) {
  return column != PARTIALS &&
         (is_kind(type, LLVMPointerTypeKind) || (column == FORWARD && is_float_type(type)));
}

/* Without a body, only a rule shows which registers make up a struct. */
static Parameters own_parameters(const Rules *r) {
  LLVMValueRef function = r->original;
  if (!LLVMIsDeclaration(function))
    return parameters_in_body(r->arena, function);
  int column = guiding_column(r), next = column != PARTIALS && returns_struct(function) ? 2 : 0;
  Parameters all = {0}, guide = parameters_in_body(r->arena, r->slopes.count ? r->slopes.items[0]
                                                                             : r->rules[column]);
  for (unsigned at = first_parameter(function); at < LLVMCountParams(function);
       at += LAST(all).count) {
    Parameter own = {at, 1, record_in_memory(function, at), record_in_memory(function, at)};
    if (!own.record && next < guide.count && guide.items[next].record) {
      own.record = guide.items[next].record;
      own.count =
          1 + (size_in_bytes(r, own.record) > REGISTER_BYTES && at + 1 < LLVMCountParams(function));
    }
    next +=
        1 + has_partner(own.record ? r->pointer : LLVMTypeOf(LLVMGetParam(function, at)), column);
    PUSH(r->arena, all, own);
  }
  return all;
}

static Leaves members_of(const Rules *r, Parameter parameter) {
  LLVMTypeRef type =
      parameter.record ? parameter.record : LLVMTypeOf(LLVMGetParam(r->original, parameter.first));
  return leaves_of(r->arena, LLVMGetGlobalParent(r->original), type);
}

/* Cleared, and with room for a last register that it fills only in part. */
static LLVMValueRef new_record(const Rules *r, LLVMTypeRef record) {
  LLVMTypeRef byte = LLVMInt8TypeInContext(LLVMGetTypeContext(record));
  uint64_t size = (size_in_bytes(r, record) + REGISTER_BYTES - 1) / REGISTER_BYTES * REGISTER_BYTES;
  LLVMValueRef address = LLVMBuildAlloca(r->builder, LLVMArrayType2(byte, size), "");
  LLVMSetAlignment(address, 64);
  LLVMBuildMemSet(r->builder, address, LLVMConstNull(byte), LLVMSizeOf(LLVMArrayType2(byte, size)),
                  1);
  return address;
}

static LLVMValueRef register_at(const Rules *r, LLVMValueRef record, unsigned at) {
  return build_byte_offset(r->builder, record, (uint64_t)at * REGISTER_BYTES);
}

/* One argument of the source: a scalar, or the address of a struct. */
typedef struct {
  LLVMValueRef value;
  LLVMTypeRef record;
} Argument;
typedef VEC(Argument) Arguments;

static bool pass_argument(const Rules *r, LLVMValueRef callee, Parameter parameter,
                          Argument argument, LlvmValues *passed) {
  LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(callee, parameter.first));
  if (parameter.record &&
      (!argument.record || size_in_bytes(r, parameter.record) != size_in_bytes(r, argument.record)))
    return false;
  for (unsigned i = 0; parameter.record && !parameter.in_memory && i < parameter.count; i++)
    PUSH(r->arena, *passed,
         LLVMBuildLoad2(r->builder, LLVMTypeOf(LLVMGetParam(callee, parameter.first + i)),
                        register_at(r, argument.value, i), ""));
  if (parameter.record && !parameter.in_memory)
    return true;
  if (!can_convert(LLVMTypeOf(argument.value), type))
    return false;
  PUSH(r->arena, *passed, build_converted(r->builder, argument.value, type));
  return true;
}

/* Gives the result as a value, unless it is hidden and has a `place`; null after complaining. */
static LLVMValueRef call_with(const Rules *r, LLVMValueRef callee, Parameters parameters,
                              Arguments arguments, LLVMValueRef place) {
  LLVMTypeRef hidden = hidden_result_type(callee);
  LlvmValues passed = {0};
  if (hidden)
    PUSH(r->arena, passed, place ? place : new_record(r, hidden));
  if (parameters.count != arguments.count)
    return refuse_rule(r, callee, format(r->arena, "should take %d arguments", arguments.count)),
           NULL;
  EACH (parameter, parameters)
    if (!pass_argument(r, callee, parameter, arguments.items[parameter_at], &passed))
      return refuse_rule(r, callee,
                         format(r->arena, "has the wrong type for argument %d", parameter_at + 1)),
             NULL;
  LLVMValueRef call = build_plain_call(r->builder, callee, passed);
  return hidden && !place ? LLVMBuildLoad2(r->builder, hidden, passed.items[0], "") : call;
}

/* What the wrappers of one function have in common. */
typedef struct {
  Rules *r;
  Parameters own;
  bool takes_place; /* The result's address comes first. */
} Flattening;

static LlvmTypes flat_types(const Flattening *f, int column) {
  LlvmTypes types = {0};
  for (int i = 0; f->takes_place && i <= (column != PARTIALS); i++)
    PUSH(f->r->arena, types, f->r->pointer);
  EACH (parameter, f->own)
    EACH_OF (member, members_of(f->r, parameter))
      for (int i = 0; i <= has_partner(member.type, column); i++)
        PUSH(f->r->arena, types, member.type);
  return types;
}

static void store_member(const Rules *r, LLVMValueRef record, Leaf member, LLVMValueRef value) {
  LLVMSetAlignment(
      LLVMBuildStore(r->builder, value, build_byte_offset(r->builder, record, member.offset)), 1);
}

/* Puts a wrapper's parameters together again. Each struct is followed by a shadow with the same
 * integers, unless the column is PARTIALS. `next` ends at the first parameter that is left. */
static Arguments gather_arguments(const Flattening *f, int column, LLVMValueRef *next) {
  Rules *r = f->r;
  Arguments arguments = {0};
  EACH (parameter, f->own) {
    LLVMValueRef records[2] = {0};
    for (int i = 0; parameter.record && i <= (column != PARTIALS); i++)
      PUSH(r->arena, arguments,
           (Argument){records[i] = new_record(r, parameter.record), parameter.record});
    EACH_OF (member, members_of(r, parameter))
      for (int i = 0; i <= has_partner(member.type, column); i++, *next = LLVMGetNextParam(*next)) {
        if (parameter.record)
          store_member(r, records[i], member, *next);
        else
          PUSH(r->arena, arguments, (Argument){*next});
        if (records[1] && is_kind(member.type, LLVMIntegerTypeKind))
          store_member(r, records[1], member, *next);
      }
  }
  return arguments;
}

/* Of the function itself, or of one with its parameters. */
static LLVMValueRef wrap_function(const Flattening *f, LLVMValueRef function) {
  Rules *r = f->r;
  LLVMTypeRef nothing = LLVMVoidTypeInContext(LLVMGetTypeContext(r->real));
  LLVMValueRef wrapper = begin_helper(
      r, function, f->takes_place ? nothing : returned_type(function), flat_types(f, PARTIALS));
  LLVMValueRef next = LLVMGetFirstParam(wrapper), place = f->takes_place ? next : NULL;
  next = place ? LLVMGetNextParam(next) : next;
  Parameters parameters = function == r->original ? f->own : parameters_in_body(r->arena, function);
  LLVMValueRef result =
      call_with(r, function, parameters, gather_arguments(f, PARTIALS, &next), place);
  if (result && place && !hidden_result_type(function))
    LLVMBuildStore(r->builder, result, place);
  build_return(r->builder, place || !result ? NULL : result);
  return result ? wrapper : NULL;
}

static LlvmValues load_members(const Rules *r, Parameter parameter, LLVMValueRef record) {
  LlvmValues members = load_leaves(r->arena, r->builder, parameter.record, record);
  EACH (member, members)
    LLVMSetAlignment(member, 1);
  return members;
}

static LlvmTypes float_types(const Flattening *f) {
  LlvmTypes types = {0};
  EACH_OF (type, flat_types(f, PARTIALS))
    if (is_float_type(type))
      PUSH(f->r->arena, types, type);
  return types;
}

/* The rule returns the adjoints of the floats, and has added those of the structs to their shadows.
 */
static bool return_adjoints(const Flattening *f, LLVMValueRef rule, LLVMValueRef result,
                            Arguments arguments, LLVMTypeRef type) {
  Rules *r = f->r;
  LlvmValues given = split_into_scalars(r->arena, r->builder, result), adjoints = {0};
  int next = f->takes_place ? 2 : 0, wanted = 0;
  EACH (parameter, f->own) {
    LLVMValueRef argument = arguments.items[next].value;
    if (parameter.record)
      APPEND(r->arena, adjoints, load_members(r, parameter, arguments.items[next + 1].value));
    else if (is_float_type(LLVMTypeOf(argument)) && wanted++ < given.count)
      PUSH(r->arena, adjoints, given.items[wanted - 1]);
    next += 1 + is_pointer_value(argument);
  }
  LLVMValueRef all = LLVMGetPoison(type);
  unsigned count = 0;
  EACH (adjoint, adjoints)
    if (is_float_type(LLVMTypeOf(adjoint)) && wanted == given.count) {
      adjoint = build_converted(r->builder, adjoint, LLVMStructGetTypeAtIndex(type, count));
      all = LLVMBuildInsertValue(r->builder, all, adjoint, count++, "");
    }
  LLVMBuildRet(r->builder, all);
  return (wanted == given.count && count == LLVMCountStructElementTypes(type)) ||
         refuse_rule(
             r, rule,
             format(r->arena, "should return %d derivative%s", wanted, wanted == 1 ? "" : "s"));
}

/* An adjoint that is added to a copy would be lost. */
static bool takes_shadows_by_address(const Flattening *f, LLVMValueRef rule,
                                     Parameters parameters) {
  int next = f->takes_place ? 2 : 0;
  EACH (own, f->own) {
    if (own.record && parameters.items[next + 1].record)
      return refuse_rule(
          f->r, rule,
          format(f->r->arena, "must take a pointer or a reference as argument %d", next + 2));
    next += 1 + (own.record || is_pointer_value(LLVMGetParam(f->r->original, own.first)));
  }
  return true;
}

static int source_count(const Flattening *f, int column) {
  int count = f->takes_place ? 2 : 0;
  EACH (parameter, f->own)
    count += 1 + has_partner(parameter.record
                                 ? f->r->pointer
                                 : LLVMTypeOf(LLVMGetParam(f->r->original, parameter.first)),
                             column);
  return count;
}

/* What a rule takes after the arguments, such as a seed or a tape, is passed on as it is. */
static bool wrap_rule(const Flattening *f, int column) {
  Rules *r = f->r;
  LLVMValueRef rule = r->rules[column];
  Parameters parameters = parameters_in_body(r->arena, rule);
  int count = source_count(f, column), extra = column == PARTIALS || column == REVERSE;
  unsigned rest =
      extra && count < parameters.count ? parameters.items[count].first : LLVMCountParams(rule);
  LlvmTypes types = flat_types(f, column), floats = float_types(f);
  parameters.count = extra && count < parameters.count ? count : parameters.count;
  for (unsigned at = rest; at < LLVMCountParams(rule); at++) {
    PUSH(r->arena, types, LLVMTypeOf(LLVMGetParam(rule, at)));
    PUSH(r->arena, parameters, (Parameter){at, 1});
  }
  LLVMTypeRef returned = column == REVERSE
                             ? LLVMStructTypeInContext(LLVMGetTypeContext(r->real), floats.items,
                                                       (unsigned)floats.count, false)
                             : returned_type(rule);
  LLVMValueRef next = LLVMGetFirstParam(r->rules[column] = begin_helper(r, rule, returned, types));
  Arguments arguments = {0};
  for (int i = 0; f->takes_place && i < 2; i++, next = LLVMGetNextParam(next))
    PUSH(r->arena, arguments, (Argument){next});
  APPEND(r->arena, arguments, gather_arguments(f, column, &next));
  for (; next; next = LLVMGetNextParam(next))
    PUSH(r->arena, arguments, (Argument){next});
  LLVMValueRef result = call_with(r, rule, parameters, arguments, NULL);
  if (result && column == REVERSE)
    return takes_shadows_by_address(f, rule, parameters) &&
           return_adjoints(f, rule, result, arguments, returned);
  if (result)
    build_return(r->builder, result);
  return result;
}

static void build_shim(const Flattening *f) {
  Rules *r = f->r;
  LLVMValueRef original = r->original;
  r->shim = begin_helper(r, original, result_type(original),
                         value_types(r->arena, parameters_of(r->arena, original)));
  LLVMTypeRef hidden = hidden_result_type(original);
  LLVMValueRef place = hidden           ? LLVMGetFirstParam(r->shim)
                       : f->takes_place ? new_record(r, result_type(original))
                                        : NULL;
  LlvmValues members = {0};
  if (f->takes_place)
    PUSH(r->arena, members, place);
  EACH (parameter, f->own) {
    LLVMValueRef value = LLVMGetParam(r->shim, parameter.first);
    if (parameter.record && !parameter.in_memory)
      value = new_record(r, parameter.record);
    for (unsigned i = 0; parameter.record && !parameter.in_memory && i < parameter.count; i++)
      LLVMBuildStore(r->builder, LLVMGetParam(r->shim, parameter.first + i),
                     register_at(r, value, i));
    APPEND(r->arena, members,
           parameter.record ? load_members(r, parameter, value) : LLVM_VALUES(value));
  }
  /* So the result has no derivative from before, and a rule need not clear its adjoint. */
  if (hidden && f->takes_place)
    LLVMBuildMemSet(r->builder, place,
                    LLVMConstNull(LLVMInt8TypeInContext(LLVMGetTypeContext(hidden))),
                    LLVMSizeOf(hidden), 1);
  LLVMValueRef result = build_plain_call(r->builder, r->function, members);
  if (hidden && !f->takes_place)
    LLVMBuildStore(r->builder, result, place);
  else if (!hidden && f->takes_place)
    result = LLVMBuildLoad2(r->builder, result_type(original), place, "");
  build_return(r->builder, hidden ? NULL : result);
}

static int count_pointers(LLVMValueRef function) {
  int count = 0;
  for (unsigned at = first_parameter(function); at < LLVMCountParams(function); at++)
    count += is_pointer_value(LLVMGetParam(function, at));
  return count;
}

static bool has_record(Parameters parameters) {
  EACH (parameter, parameters)
    if (parameter.record)
      return true;
  return false;
}

/* A rule may also take the registers of a small struct one by one, as if they were floats. */
static bool needs_flattening(const Flattening *f) {
  const Rules *r = f->r;
  if (!has_plain_signature(r->original) || !has_record(f->own))
    return !has_plain_signature(r->original);
  for (int column = FORWARD; column <= AUGMENT; column++)
    if (r->rules[column] && count_pointers(r->rules[column]) > 2 * count_pointers(r->original))
      return true;
  return guiding_column(r) == PARTIALS ||
         (r->rules[FORWARD] && has_record(parameters_in_body(r->arena, r->rules[FORWARD])));
}

/* Such a register may hold a float beside an integer. */
static bool returns_word(const Rules *r) {
  EACH_OF (leaf, leaves_of(r->arena, LLVMGetGlobalParent(r->original), returned_type(r->original)))
    if (is_kind(leaf.type, LLVMIntegerTypeKind) && LLVMGetIntTypeWidth(leaf.type) == 64)
      return returns_struct(r->original) && !hidden_result_type(r->original);
  return false;
}

bool flatten_structs(Rules *r) {
  int guide = guiding_column(r);
  Flattening f = {r, own_parameters(r), returns_struct(r->original) && guide != PARTIALS};
  if (!needs_flattening(&f))
    return true;
  if (guide == PARTIALS && r->rules[PARTIALS] && returns_word(r))
    return refuse_rule(
        r, r->rules[PARTIALS],
        "is for a small struct that has an integer of 64 bits, or a float beside an integer");
  r->function = r->runner = wrap_function(&f, r->original);
  bool ok = r->function;
  for (int i = 0; ok && i < r->slopes.count; i++)
    ok = (r->slopes.items[i] = wrap_function(&f, r->slopes.items[i]));
  for (int column = FORWARD; ok && column <= PARTIALS; column++) {
    if (guide == PARTIALS && column != PARTIALS)
      r->rules[column] = NULL;
    ok = !r->rules[column] || wrap_rule(&f, column);
  }
  if (ok)
    build_shim(&f);
  return ok;
}
