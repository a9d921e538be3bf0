/* Reads the arguments of `__enzyme_autodiff` and `__enzyme_fwddiff`: a function, then each of its
 * arguments with an optional marker before it and, when duplicated, a shadow after it. */
#include "import/internal.h"

#include <string.h>

typedef struct {
  Arena *arena;
  Request *request;
  int next, count;
} Cursor;

/* One parameter of the source, which the ABI may have split over several registers. */
typedef struct {
  int first, count, number;
  bool has_pointer, has_float, by_value;
} Parameter;

LLVMTypeRef hidden_result_type(LLVMValueRef function) {
  LLVMAttributeRef attribute = find_attribute(function, 1, "sret");
  return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

static bool fail(Cursor *c, const char *pattern, ...) __attribute__((format(printf, 2, 3)));
static bool fail(Cursor *c, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  c->request->error = format_list(c->arena, pattern, arguments);
  va_end(arguments);
  return false;
}

static const char *function_name(const Cursor *c) {
  return source_name(c->arena, name_of(c->request->function));
}

/* What follows "enzyme_" in the name of the global that the next argument is, or is loaded from. */
static const char *peek_marker(const Cursor *c) {
  if (c->next == c->count)
    return NULL;
  LLVMValueRef value = LLVMGetOperand(c->request->call, (unsigned)c->next);
  if (LLVMIsALoadInst(value))
    value = LLVMGetOperand(value, 0);
  if (LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == LLVMAddrSpaceCast)
    value = LLVMGetOperand(value, 0);
  if (!LLVMIsAGlobalVariable(value))
    return NULL;
  const char *name = source_name(c->arena, name_of(value)), *scope = strrchr(name, ':');
  name = scope ? scope + 1 : name;
  LLVMTypeRef type = LLVMGlobalGetValueType(value);
  bool marker = starts_with(name, "enzyme_") && LLVMGetTypeKind(type) == LLVMIntegerTypeKind;
  return marker ? name + strlen("enzyme_") : NULL;
}

static void read_options(Cursor *c) {
  for (const char *marker; (marker = peek_marker(c)); c->next++) {
    if (same_text(marker, "primal_return"))
      c->request->wants_primal = true;
    else if (!same_text(marker, "runtime_activity") && !same_text(marker, "strong_zero"))
      return;
  }
}

static const char *describe_type(LLVMTypeRef type) {
  switch (LLVMGetTypeKind(type)) {
  case LLVMPointerTypeKind:
    return "a pointer";
  case LLVMIntegerTypeKind:
    return "an integer";
  case LLVMFloatTypeKind:
  case LLVMDoubleTypeKind:
    return "a float";
  case LLVMX86_FP80TypeKind:
    return "a long double";
  default:
    return "a struct or vector";
  }
}

static Parameter parameter_at(LLVMValueRef function, int first, int number) {
  Parameter parameter = {first, 0, number};
  parameter.by_value = find_attribute(function, (unsigned)first + 1, "byval");
  LLVMValueRef home = parameter_home(LLVMGetParam(function, (unsigned)first));
  for (int at = first; at < (int)LLVMCountParams(function); at++, parameter.count++) {
    LLVMValueRef piece = LLVMGetParam(function, (unsigned)at);
    if (at > first && (!home || parameter_home(piece) != home))
      break;
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(piece));
    parameter.has_pointer |= kind == LLVMPointerTypeKind;
    parameter.has_float |= kind != LLVMPointerTypeKind && kind != LLVMIntegerTypeKind;
  }
  return parameter;
}

/* Checks the next arguments against the parameter's pieces. */
static bool check_pieces(Cursor *c, Parameter parameter, const char *role) {
  for (int i = 0; i < parameter.count; i++, c->next++) {
    if (c->next == c->count || peek_marker(c))
      return fail(c, "%s %d of '%s' is missing", role, parameter.number, function_name(c));
    LLVMValueRef call = c->request->call;
    LLVMTypeRef given = LLVMTypeOf(LLVMGetOperand(call, (unsigned)c->next));
    LLVMTypeRef wanted =
        LLVMTypeOf(LLVMGetParam(c->request->function, (unsigned)(parameter.first + i)));
    bool by_value = find_attribute(call, (unsigned)c->next + 1, "byval");
    const char *is = by_value ? "a struct" : describe_type(given);
    const char *needs = parameter.by_value ? "a struct" : describe_type(wanted);
    if (!same_text(is, needs) || (given != wanted && starts_with(is, "a struct or")))
      return fail(c, "%s %d of '%s' should be %s, but is %s", role, parameter.number,
                  function_name(c), needs, same_text(is, needs) ? "another one" : is);
  }
  return true;
}

static const char *read_activity(Cursor *c, Parameter parameter) {
  bool forward = c->request->forward;
  const char *marker = peek_marker(c);
  if (!marker && parameter.has_pointer)
    return "dup";
  if (!marker)
    return !parameter.has_float ? "const" : forward ? "dup" : "out";
  c->next++;
  return same_text(marker, "dupnoneed") ? "dup" : marker;
}

static bool check_activity(Cursor *c, Parameter parameter, const char *activity) {
  bool forward = c->request->forward, out = same_text(activity, "out");
  bool dup = same_text(activity, "dup");
  if (!out && !dup && !same_text(activity, "const"))
    return fail(c, "the marker 'enzyme_%s' is not supported", activity);
  if (out && forward)
    return fail(c, "forward mode has no enzyme_out; use enzyme_dup and pass a tangent");
  if (!forward && parameter.by_value && (out || dup))
    return fail(c,
                "argument %d of '%s' is a struct passed by value, which cannot hand back a "
                "derivative; pass a pointer to it, or mark it enzyme_const",
                parameter.number, function_name(c));
  if (out && parameter.has_pointer)
    return fail(c, "argument %d of '%s' is a pointer; use enzyme_dup and pass a shadow",
                parameter.number, function_name(c));
  if (dup && !forward && !parameter.has_pointer && parameter.has_float)
    return fail(c, "argument %d of '%s' is passed by value; use enzyme_out to get its derivative",
                parameter.number, function_name(c));
  return true;
}

static bool read_parameter(Cursor *c, Parameter parameter) {
  Request *request = c->request;
  read_options(c);
  const char *activity = read_activity(c, parameter);
  bool dup = same_text(activity, "dup");
  int first = c->next;
  if (!check_activity(c, parameter, activity) || !check_pieces(c, parameter, "argument") ||
      (dup && !check_pieces(c, parameter, "the shadow of argument")))
    return false;
  for (int i = 0; i < parameter.count; i++) {
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(request->call, (unsigned)(first + i)));
    bool shadowed = dup && (request->forward || LLVMGetTypeKind(type) == LLVMPointerTypeKind);
    PUSH(c->arena, request->activities, dup && !shadowed ? "const" : activity);
    PUSH(c->arena, request->inputs, first + i);
    if (shadowed)
      PUSH(c->arena, request->inputs, first + parameter.count + i);
  }
  return true;
}

static bool read_function(Cursor *c) {
  const char *name = name_of(LLVMGetCalledValue(c->request->call));
  c->request->forward = strstr(name, "__enzyme_fwddiff");
  if (!c->request->forward && !strstr(name, "__enzyme_autodiff"))
    return fail(c, "'%s' is not supported", source_name(c->arena, name));
  LLVMValueRef function =
      c->next < c->count ? LLVMGetOperand(c->request->call, (unsigned)c->next++) : NULL;
  while (function && LLVMIsAGlobalAlias(function))
    function = LLVMAliasGetAliasee(function);
  if (!function || !LLVMIsAFunction(function))
    return fail(c, "the first argument must name the function to differentiate");
  c->request->function = function;
  if (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)))
    return fail(c, "'%s' takes variable arguments, or has no prototype", function_name(c));
  return true;
}

Request parse_request(Arena *arena, LLVMValueRef call) {
  Request request = {.call = call};
  Cursor c = {arena, &request, hidden_result_type(call) != NULL, (int)LLVMGetNumArgOperands(call)};
  if (!read_function(&c))
    return request;
  int at = hidden_result_type(request.function) != NULL, number = 0;
  while (at < (int)LLVMCountParams(request.function)) {
    Parameter parameter = parameter_at(request.function, at, ++number);
    if (!read_parameter(&c, parameter))
      return request;
    at += parameter.count;
  }
  read_options(&c);
  if (c.next < c.count)
    fail(&c, "too many arguments: '%s' takes %d", function_name(&c), number);
  return request;
}
