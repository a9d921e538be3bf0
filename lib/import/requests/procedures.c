/* Fits the procedure of a Fortran request to its driver, which has descriptors for an input and an
 * output. The module cannot declare the procedure's interface, so that is read from debug types. */
#include "import/requests/drivers.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

/* The call of llvm.init.trampoline that this value comes from, or null. */
static LLVMValueRef trampoline_of(Arena *arena, LLVMValueRef value) {
  if (!is_call_of(value, "llvm.adjust.trampoline"))
    return NULL;
  EACH_OF (user, users_of(arena, LLVMGetOperand(value, 0)))
    if (is_call_of(user, "llvm.init.trampoline"))
      return user;
  return NULL;
}

LLVMValueRef procedure_in(Arena *arena, LLVMValueRef value) {
  LLVMValueRef trampoline = trampoline_of(arena, value);
  return LLVMIsAFunction(without_casts(trampoline ? LLVMGetOperand(trampoline, 1) : value));
}

typedef struct {
  Instantiation *use;
  LLVMValueRef procedure, host;
  const char *name;
  uint64_t kind;
  bool solves;       /* It is a subroutine of the unknowns alone. */
  int input, output; /* Its parameters. A scalar result, or none, is the output -1. */
  Dummy dummies[2];
} Procedure;

static const char *read_interface(Procedure *p) {
  Arena *arena = p->use->arena;
  if (LLVMIsDeclaration(p->procedure) || !LLVMGetSubprogram(p->procedure))
    return "was not compiled by ad-flang";
  int count = (int)LLVMCountParams(p->procedure) - !!p->host;
  bool scalar = is_float_type(result_type(p->procedure));
  bool subroutine = is_kind(result_type(p->procedure), LLVMVoidTypeKind);
  if (p->solves && (!subroutine || count != 1))
    return "must be a subroutine solve(u); an internal procedure can pass it further arguments";
  if (!p->solves && (count != (scalar ? 1 : 2) || (!scalar && !subroutine)))
    return "must be a real function f(x) or a subroutine f(x, y); an internal procedure can pass "
           "it further arguments";
  bool hidden = !scalar && has_array_result(p->procedure);
  p->input = hidden;
  p->output = count == 1 ? -1 : !hidden;
  for (int i = 0; i < count; i++) {
    p->dummies[i] = describe_dummy(arena, LLVMGetParam(p->procedure, (unsigned)i));
    if (p->dummies[i].kind != p->kind)
      return format(arena, "must have real(%d) dummy arguments, as the request has", (int)p->kind);
    if (p->dummies[i].is_allocatable)
      return "must not have an allocatable or a pointer as a dummy argument or result";
  }
  return NULL;
}

static void require_fit(const Procedure *p, int operand, Dummy dummy, const char *what) {
  Arena *arena = p->use->arena;
  LLVMValueRef call = p->use->origin;
  LLVMTypeRef word = LLVMInt64TypeInContext(LLVMGetValueContext(call));
  LLVMBuilderRef builder = llvm_builder_before(call);
  const char *text =
      format(arena, "%s: error: the argument '%s' for '%s'", place_of(arena, call), what, p->name);
  build_runtime_call(arena, builder, "__adlir_fortran_fit_dummy", NULL,
                     LLVM_VALUES(LLVMGetOperand(call, (unsigned)operand),
                                 LLVMConstInt(word, dummy.by_descriptor ? dummy.rank : 0, false),
                                 LLVMConstInt(word, dummy.count, false),
                                 LLVMBuildGlobalString(builder, text, "adlir.text")));
  LLVMDisposeBuilder(builder);
}

/* void adapter(host, input's descriptor, output's descriptor) */
static LLVMValueRef build_procedure_adapter(const Procedure *p) {
  Arena *arena = p->use->arena;
  LLVMContextRef context = LLVMGetValueContext(p->procedure);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
  LLVMValueRef adapter = add_private_function(
      arena, p->procedure, format(arena, "%s.bound", name_of(p->procedure)),
      LLVMVoidTypeInContext(context), LIST(LlvmTypes, LLVMTypeRef, pointer, pointer, pointer));
  LLVMBuilderRef b = begin_body(adapter);
  LlvmValues arguments = {0};
  for (int i = 0; i <= (p->output >= 0); i++) {
    LLVMValueRef descriptor = LLVMGetParam(adapter, i == p->input ? 1 : 2);
    PUSH(arena, arguments,
         p->dummies[i].by_descriptor ? descriptor : LLVMBuildLoad2(b, pointer, descriptor, ""));
  }
  if (p->host)
    PUSH(arena, arguments, LLVMGetFirstParam(adapter));
  LLVMValueRef call = build_plain_call(b, p->procedure, arguments);
  LLVMTypeRef real = (p->kind == 4 ? LLVMFloatTypeInContext : LLVMDoubleTypeInContext)(context);
  if (p->output < 0 && !p->solves)
    LLVMBuildStore(b, build_converted(b, call, real),
                   LLVMBuildLoad2(b, pointer, LLVMGetLastParam(adapter), ""));
  build_return(b, NULL);
  LLVMDisposeBuilder(b);
  return adapter;
}

bool has_solver(LLVMValueRef call) {
  return strstr(name_of(LLVMGetCalledValue(call)), "_vector_implicit");
}

static bool read_procedure(Procedure *p, LLVMValueRef *argument) {
  Arena *arena = p->use->arena;
  LLVMValueRef call = p->use->origin, trampoline = trampoline_of(arena, *argument);
  p->procedure = procedure_in(arena, *argument);
  p->host = trampoline ? LLVMGetOperand(trampoline, 2) : NULL;
  p->name = source_name(arena, name_of(p->procedure));
  p->kind = ends_with(name_of(LLVMGetCalledValue(call)), "4_") ? 4 : 8;
  *argument = p->host ? p->host : LLVMConstNull(LLVMTypeOf(*argument));
  const char *fault = read_interface(p);
  if (!fault && !p->use->vector && p->output >= 0 && p->dummies[p->output].rank)
    fault = "gives an array; use ad_jacobian, ad_jvp or ad_vjp";
  return !fault || report_at(call, "'%s' %s [ad-bad-request]", p->name, fault);
}

bool adapt_procedures(Instantiation *use, LlvmValues arguments) {
  bool implicit = has_solver(use->origin);
  Procedure solver = {use, .solves = true}, p = {use};
  if ((implicit && !read_procedure(&solver, &arguments.items[0])) ||
      !read_procedure(&p, &arguments.items[implicit]))
    return false;
  use->name = name_of(p.procedure);
  use->adapter = build_procedure_adapter(&p);
  require_fit(&p, 1 + implicit, p.dummies[p.input], implicit ? "u" : "x");
  if (use->vector) /* y comes before the last argument, and u is the last. */
    require_fit(&p, arguments.count - 2 + implicit,
                p.output < 0 ? (Dummy){.count = 1} : p.dummies[p.output], implicit ? "u" : "y");
  if (implicit) {
    require_fit(&solver, 2, solver.dummies[0], "u");
    use->solver = build_procedure_adapter(&solver);
    set_note(use->solver, NOTE_NO_DIFF, "");
  }
  return true;
}
