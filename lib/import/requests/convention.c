/* Reads the arguments of a request in Enzyme's convention: a function, then each of its arguments
 * with an optional marker before it and, when duplicated, a shadow after it for each lane. */
#include "import/internal.h"

#include <string.h>

enum { WIDTH_LIMIT = 256 };

typedef struct {
  Arena *arena;
  Request *request;
  int next, count;
  int shadow; /* After enzyme_interleave, the next of the shadows, which then come last. Else 0. */
} Cursor;

/* One parameter of the source, which the ABI may have split over several registers. */
typedef struct {
  int first, count, number;
  bool has_pointer, has_float, by_value;
} Parameter;

static bool fail(Cursor *c, const char *pattern, ...) __attribute__((format(printf, 2, 3)));
static bool fail(Cursor *c, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  if (!c->request->error)
    c->request->error = format_list(c->arena, pattern, arguments);
  va_end(arguments);
  return false;
}

static const char *function_name(const Cursor *c) {
  return source_name(c->arena, name_of(c->request->function));
}

static LLVMValueRef argument_at(const Cursor *c, int at) {
  return LLVMGetOperand(c->request->call, (unsigned)at);
}

static bool is_next(const Cursor *c, LLVMTypeKind kind) {
  return c->next < c->count && is_kind(LLVMTypeOf(argument_at(c, c->next)), kind);
}

const char *marker_name(Arena *arena, LLVMValueRef value) {
  if (!LLVMIsAGlobalVariable(value) || !is_kind(LLVMGlobalGetValueType(value), LLVMIntegerTypeKind))
    return NULL;
  const char *name = source_name(arena, name_of(value)), *scope = strrchr(name, ':');
  name = scope ? scope + 1 : name;
  if (starts_with(name, "__adlir_"))
    return name + strlen("__adlir_");
  return starts_with(name, "enzyme_") ? name + strlen("enzyme_") : NULL;
}

/* The marker that the next argument is, or is loaded from. */
static const char *peek_marker(const Cursor *c) {
  if (c->next == c->count)
    return NULL;
  LLVMValueRef value = argument_at(c, c->next);
  return marker_name(c->arena,
                     without_casts(LLVMIsALoadInst(value) ? LLVMGetOperand(value, 0) : value));
}

/* The constant after a marker, or 0. */
static int64_t read_constant(Cursor *c) {
  LLVMValueRef value = c->next < c->count ? LLVMIsAConstantInt(argument_at(c, c->next++)) : NULL;
  return value ? LLVMConstIntGetSExtValue(value) : 0;
}

static void read_width(Cursor *c) {
  int64_t width = read_constant(c);
  if (c->request->inputs.count)
    fail(c, "enzyme_width must come before the arguments");
  else if (width < 1 || width > WIDTH_LIMIT)
    fail(c, "enzyme_width needs a constant from 1 to %d after it", WIDTH_LIMIT);
  else if (width > 1 && is_split(c->request))
    fail(c, "enzyme_width is not supported in split mode");
  else
    c->request->width = (int)width;
}

static void read_allocated(Cursor *c) {
  if (read_constant(c) < (int64_t)sizeof(void *))
    fail(c, "enzyme_allocated needs a constant of at least %zu after it", sizeof(void *));
}

static void read_tape(Cursor *c) {
  if (is_next(c, LLVMPointerTypeKind))
    c->request->buffer = c->next++;
  else
    fail(c, "enzyme_tape needs a pointer after it");
}

static void read_primal_return(Cursor *c) { c->request->wants_primal = true; }
static void read_const_return(Cursor *c) { c->request->detaches_result = true; }
static void read_nofree(Cursor *c) { c->request->keeps_tape = true; }
static void read_sparsity(Cursor *c) { c->request->sparsity = true; }

static const struct {
  const char *name;
  void (*read)(Cursor *);
  bool split_only;
} options[] = {{"primal_return", read_primal_return},
               {"const_return", read_const_return},
               {"active_return"},
               {"dup_return"},
               {"noret"},
               {"runtime_activity"},
               {"strong_zero"},
               {"width", read_width},
               {"sparsity", read_sparsity},
               {"allocated", read_allocated, true},
               {"tape", read_tape, true},
               {"nofree", read_nofree, true}};

static bool read_option(Cursor *c) {
  const char *marker = peek_marker(c);
  for (int i = 0; marker && i < COUNT_OF(options); i++) {
    if (!same_text(marker, options[i].name))
      continue;
    if (options[i].split_only && !is_split(c->request))
      fail(c, "the marker 'enzyme_%s' belongs to split mode", marker);
    c->next++;
    if (options[i].read)
      options[i].read(c);
    return true;
  }
  return false;
}

static bool read_options(Cursor *c) {
  while (read_option(c))
    continue;
  return !c->request->error;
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
    LLVMTypeRef given = LLVMTypeOf(argument_at(c, c->next));
    LLVMTypeRef wanted =
        LLVMTypeOf(LLVMGetParam(c->request->function, (unsigned)(parameter.first + i)));
    bool by_value = find_attribute(c->request->call, (unsigned)c->next + 1, "byval");
    const char *is = by_value ? "a struct" : describe_type(given);
    const char *needs = parameter.by_value ? "a struct" : describe_type(wanted);
    if (!same_text(is, needs) || (given != wanted && starts_with(is, "a struct or")))
      return fail(c, "%s %d of '%s' should be %s, but is %s", role, parameter.number,
                  function_name(c), needs, same_text(is, needs) ? "another one" : is);
  }
  return true;
}

static const char *read_activity(Cursor *c, Parameter parameter) {
  bool forward = c->request->mode == MODE_FORWARD;
  const char *marker = peek_marker(c);
  if (!marker && parameter.has_pointer)
    return "dup";
  if (!marker)
    return !parameter.has_float ? "const" : forward ? "dup" : "out";
  c->next++;
  return same_text(marker, "dupnoneed") ? "dup" : same_text(marker, "dupnoneedv") ? "dupv" : marker;
}

static bool check_activity(Cursor *c, Parameter parameter, const char *activity) {
  bool forward = c->request->mode == MODE_FORWARD, out = same_text(activity, "out");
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
  if (dup && is_next(c, LLVMPointerTypeKind) && is_marked_place(argument_at(c, c->next)))
    return fail(c, "argument %d of '%s' is declared AD_NO_DIFF, so it can only be enzyme_const",
                parameter.number, function_name(c));
  return true;
}

static const char *describe_parameter(const Cursor *c, Parameter parameter) {
  LLVMValueRef piece = LLVMGetParam(c->request->function, (unsigned)parameter.first);
  const char *name = variable_name(c->arena, parameter_home(piece) ? parameter_home(piece) : piece);
  return format(c->arena, "%sargument %d of '%s'", name ? format(c->arena, "'%s', ", name) : "",
                parameter.number, function_name(c));
}

/* `whole` is the parameter's first piece among the arguments, and `shadow` that of its shadows. */
static void add_inputs(Cursor *c, Parameter parameter, const char *activity, Input whole,
                       int shadow) {
  Request *request = c->request;
  bool dup = same_text(activity, "dup");
  for (int i = 0, at = whole.argument; i < parameter.count; i++, at++) {
    bool pointer = is_kind(LLVMTypeOf(argument_at(c, at)), LLVMPointerTypeKind);
    bool shadowed = dup && (request->mode == MODE_FORWARD || pointer);
    PUSH(c->arena, request->activities, dup && !shadowed ? "const" : activity);
    PUSH(c->arena, request->names, describe_parameter(c, parameter));
    PUSH(c->arena, request->inputs, (Input){at});
    for (int lane = 0; shadowed && lane < request->width; lane++)
      PUSH(c->arena, request->inputs,
           (Input){shadow + i + parameter.count * (whole.stride ? 0 : lane), whole.stride, lane});
  }
}

static bool read_parameter(Cursor *c, Parameter parameter) {
  if (!read_options(c))
    return false;
  const char *marker = peek_marker(c), *activity = read_activity(c, parameter);
  for (int i = 0; i < parameter.count; i++)
    PUSH(c->arena, c->request->needs, marker && starts_with(marker, "dupnoneed") ? "0" : "1");
  Input whole = {0};
  if (same_text(activity, "dupv")) {
    if (!is_next(c, LLVMIntegerTypeKind) || !parameter.has_pointer || parameter.count > 1)
      return fail(c, "enzyme_dupv takes the bytes between lanes, a pointer and its first shadow");
    whole.stride = c->next++;
    activity = "dup";
  }
  whole.argument = c->next;
  if (!check_activity(c, parameter, activity) || !check_pieces(c, parameter, "argument"))
    return false;
  int shadows = !same_text(activity, "dup") ? 0 : whole.stride ? 1 : c->request->width;
  Cursor place = {c->arena, c->request, c->shadow ? c->shadow : c->next, c->count};
  int first_shadow = place.next;
  for (int lane = 0; lane < shadows; lane++)
    if (!check_pieces(&place, parameter, "the shadow of argument"))
      return false;
  *(c->shadow ? &c->shadow : &c->next) = place.next;
  add_inputs(c, parameter, activity, whole, first_shadow);
  return true;
}

static bool read_mode(Cursor *c) {
  static const char *const names[] = {[MODE_REVERSE] = "__enzyme_autodiff",
                                      [MODE_FORWARD] = "__enzyme_fwddiff",
                                      [MODE_AUGMENT] = "__enzyme_augmentfwd",
                                      [MODE_RESUME] = "__enzyme_reverse"};
  const char *name = name_of(LLVMGetCalledValue(c->request->call));
  for (int i = 0; i < COUNT_OF(names); i++)
    if (strstr(name, names[i])) {
      c->request->mode = (Mode)i;
      return true;
    }
  return fail(c, "'%s' is not supported", source_name(c->arena, name));
}

/* A pointer to a member function is two integers: its address, and an offset to add to `this`. */
static LLVMValueRef read_member_function(Cursor *c, LLVMValueRef address) {
  if (!LLVMIsAConstantExpr(address) || LLVMGetConstOpcode(address) != LLVMPtrToInt ||
      c->next == c->count || !LLVMIsNull(argument_at(c, c->next)))
    return NULL;
  c->next++;
  return without_casts(LLVMGetOperand(address, 0));
}

static int find_shadows(Cursor c) {
  for (; c.next < c.count; c.next++)
    if (peek_marker(&c) && same_text(peek_marker(&c), "interleave"))
      return c.next + 1;
  return 0;
}

static bool read_function(Cursor *c) {
  LLVMValueRef function = c->next < c->count ? without_casts(argument_at(c, c->next++)) : NULL;
  if (function && is_kind(LLVMTypeOf(function), LLVMIntegerTypeKind) &&
      !(function = read_member_function(c, function)))
    return fail(c, "the first argument must name the function to differentiate; call a virtual "
                   "member function from a function of your own");
  if (!function || !LLVMIsAFunction(function))
    return fail(c, "the first argument must name the function to differentiate");
  c->request->function = function;
  if (LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function)))
    return fail(c, "'%s' takes variable arguments, or has no prototype", function_name(c));
  return true;
}

/* The second half of split mode ends with the result's adjoint, which may be left out, and the
 * tape. */
static void read_seed_and_tape(Cursor *c) {
  Request *request = c->request;
  if (is_float_type(result_type(request->function)) && c->next < c->count &&
      is_float_type(LLVMTypeOf(argument_at(c, c->next))))
    request->seed = c->next++;
  read_options(c);
  if (!request->buffer && !is_next(c, LLVMPointerTypeKind))
    fail(c, "the tape from __enzyme_augmentfwd must follow the arguments");
  else if (!request->buffer)
    request->tape = c->next++;
  read_options(c);
}

bool is_split(const Request *request) {
  return request->mode == MODE_AUGMENT || request->mode == MODE_RESUME;
}

Request parse_request(Arena *arena, LLVMValueRef call) {
  Request request = {.call = call, .width = 1};
  Cursor c = {arena, &request, hidden_result_type(call) != NULL, (int)LLVMGetNumArgOperands(call)};
  if (!read_mode(&c) || !read_function(&c))
    return request;
  c.shadow = find_shadows(c);
  int at = hidden_result_type(request.function) != NULL, number = 0;
  while (at < (int)LLVMCountParams(request.function)) {
    Parameter parameter = parameter_at(request.function, at, ++number);
    if (!read_parameter(&c, parameter))
      return request;
    at += parameter.count;
  }
  if (c.shadow && c.next + 1 == find_shadows(c))
    c.next = c.shadow;
  if (read_options(&c) && request.mode == MODE_RESUME)
    read_seed_and_tape(&c);
  if (c.next < c.count)
    fail(&c, "too many arguments: '%s' takes %d", function_name(&c), number);
  return request;
}
