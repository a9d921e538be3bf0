/* Gives each request its own copy of the functions that it reaches, as func.func with a plain
 * calling convention. Calls share a copy only where the summaries give them one context, so the
 * later analyses, which treat a function's calls alike, tell a constant argument at one from an
 * active one at another in a program of any size. */
#include "analysis/library.h"
#include "analysis/memory/summaries.h"
#include "analysis/ranges.h"
#include "ir/observers.h"
#include "ir/report.h"
#include "raise/raise.h"

/* The first calls get a copy each in any case, which keeps their arrays apart and so buys speed. */
enum { UNSHARED_OPS = 4000 };

typedef struct {
  Ir *ir;
  Op request;
  Summaries *summaries;
  Map copies;  /* The key of a function and a context -> its most recent copy. */
  Map open[2]; /* Function -> its copy among the callers of the one being made; without and with
                  muting. */
  int ops;
  bool in_loops; /* Library routines run as the plain loops of their models. */
  int order;     /* The request and those around it, or 0 until that is needed. */
} Specializer;

static Op called_body(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  bool calls = kind == OP_CALL || kind == OP_FUNCTION_CALL || is_request(ir, op);
  Op callee = calls ? referenced_symbol(ir, op) : (Op){0};
  return callee.ptr && function_body(callee).ptr ? callee : (Op){0};
}

Ops requested_functions(Ir *ir) {
  CallWalk walk = {ir};
  Ops requests = requests_in(ir, ir->module), functions = {0};
  EACH (request, requests)
    walk_calls(&walk, request);
  EACH_REVERSED (function, walk.functions)
    if (is_function(ir, function))
      PUSH(ir->arena, functions, function);
  return functions;
}

Ops inner_requests(Ir *ir, Op request) {
  Ops functions = functions_under(ir, request, NULL), inner = {0};
  EACH (function, functions)
    APPEND(ir->arena, inner, requests_in(ir, function));
  return inner;
}

static Value receive_argument(const Builder *b, Op function, Value parameter, int at) {
  Value argument = add_argument(b, type_of(parameter));
  Attr by_value = argument_attr(function, at, "llvm.byval");
  if (IS_NULL(by_value))
    return argument;
  Type type = mlirTypeAttrGetValue(by_value);
  Value copy = build_variable(b, type);
  build_copy(b, OP_MEMCPY, copy, argument, build_size(b, size_of(b->ir, type)));
  return copy;
}

/* MLIR's inliner leaves hints that would be wrong for a reverse sweep, which comes back to memory
 * later. Gives whether the op was one. */
static bool erase_hint(Op op) {
  take_mark(op, "alias_scopes");
  take_mark(op, "noalias_scopes");
  if (!starts_with(op_name(op), "llvm.intr.lifetime.") &&
      !starts_with(op_name(op), "llvm.intr.experimental.noalias."))
    return false;
  mlirOperationDestroy(op);
  return true;
}

Op copy_function(Ir *ir, Op function, bool muted) {
  Op copy = begin_function(ir, function, "own");
  Builder b = builder_at_end(ir, function_body(copy), location_of(function));
  Block body = function_body(function);
  Map values = {0};
  Values parameters = block_arguments(ir, body);
  VEC(int32_t) restricted = {0};
  EACH (parameter, parameters) {
    Value argument = receive_argument(&b, function, parameter, parameter_at);
    if (muted && is_float(argument))
      argument = build_value(&b, OP_DETACH, type_of(argument), VALUES(argument));
    map_put(ir->arena, &values, parameter.ptr, argument.ptr);
    if (argument_attr(function, parameter_at, "llvm.noalias").ptr)
      PUSH(ir->arena, restricted, parameter_at);
  }
  if (restricted.count)
    set_attr(copy, MARK_RESTRICT,
             mlirDenseI32ArrayGet(ir->context, restricted.count, restricted.items));
  EACH_OP (op, body)
    if (!SAME(op, terminator(body)))
      clone_op(&b, op, &values);
  finish_function(&b, copy, mapped_values(ir, &values, operands(ir, terminator(body))));
  return copy;
}

static bool is_structured(Op function) {
  return IS_NULL(mlirBlockGetNextInRegion(function_body(function)));
}

static bool calls_without_derivative(const Ir *ir, Op op) {
  Op callee = kind_of(ir, op) == OP_CALL ? referenced_symbol(ir, op) : (Op){0};
  return callee.ptr && has_attr(callee, MARK_NO_DIFF);
}

/* Where all that such a function does is to call foreign code, that call takes its place, so that
 * the analysis sees which objects it is given. */
static Op expose_foreign_call(Ir *ir, Op call) {
  Op callee = called_body(ir, call);
  Ops ops = callee.ptr ? block_ops(ir, function_body(callee)) : (Ops){0};
  if (ops.count != 2 || called_body(ir, ops.items[0]).ptr ||
      (kind_of(ir, ops.items[0]) != OP_CALL && kind_of(ir, ops.items[0]) != OP_INLINE_ASM))
    return call;
  Map values = {0};
  map_values(ir, &values, block_arguments(ir, function_body(callee)), operands(ir, call));
  Builder b = builder_before(ir, call);
  Op foreign = clone_op(&b, ops.items[0], &values);
  mlirOperationSetLocation(foreign, location_of(call));
  replace_op(call, mapped_values(ir, &values, operands(ir, ops.items[1])));
  return foreign;
}

static Op specialize(Specializer *s, Op function, Context context, bool is_root, bool muted);

/* A model offers a routine in two forms, of which this erases one. */
static bool erase_other_form(const Specializer *s, Op op) {
  if (!(s->in_loops ? has_loop_form : is_loop_form)(s->ir, op))
    return false;
  Builder b = builder_before(s->ir, op);
  replace_op(op, result_count(op) ? VALUES(build_null(&b, type_of(result(op, 0)))) : NO_VALUES);
  return true;
}

/* The length of the longest chain of requests that ends in this one. `most` ends a circle. */
static int order_of(Ir *ir, Ops requests, Op request, int most) {
  int order = 1;
  EACH (outer, requests)
    EACH_OF (inner, most ? inner_requests(ir, outer) : (Ops){0})
      if (SAME(inner, request)) {
        int through = 1 + order_of(ir, requests, outer, most - 1);
        order = through > order ? through : order;
      }
  return order;
}

/* Gives whether the op was a question of how many derivatives are taken of it. */
static bool answer_order(Specializer *s, Op op, bool muted) {
  enum { MOST_ORDERS = 8 };
  Ir *ir = s->ir;
  if (!calls_function(ir, op, "__adlir_order"))
    return false;
  if (!s->order)
    s->order = s->in_loops ? order_of(ir, requests_in(ir, ir->module), s->request, MOST_ORDERS) : 1;
  Builder b = builder_before(ir, op);
  replace_op(op, VALUES(build_size(&b, muted ? 0 : s->order)));
  return true;
}

/* Each derivative that is taken adds the second operand to the count. */
static void add_iterations(Ir *ir, Op call) {
  Builder b = builder_before(ir, call);
  mlirOperationSetOperand(call, 0, build_binary(&b, OP_ADD, operand(call, 0), operand(call, 1)));
}

/* A loop over the orders mostly has one round. As a loop, it would be planned for many. */
static void unroll_single_rounds(Ir *ir, Op function) {
  Ops loops = nested_ops_of_kind(ir, function, OP_FOR);
  EACH_REVERSED (op, loops) {
    int64_t count;
    if (!is_canonical_loop(ir, op) ||
        !is_number(polynomial_of(&(Ranges){ir}, loop_of(ir, op).count), &count) || count != 1)
      continue;
    Loop loop = loop_of(ir, op);
    Builder b = builder_before(ir, op);
    Map values = {0};
    map_values(ir, &values, VALUES(loop.index), VALUES(build_size(&b, 0)));
    map_values(ir, &values, loop.carried, loop.initial);
    EACH_OP (inner, loop.body)
      if (!SAME(inner, terminator(loop.body)))
        clone_op(&b, inner, &values);
    replace_op(op, mapped_values(ir, &values, loop.next));
  }
}

static void specialize_op(Specializer *s, Op op, Context context, bool muted) {
  Ir *ir = s->ir;
  if (calls_without_derivative(ir, op)) {
    op = expose_foreign_call(ir, op);
    muted = true;
  }
  Op callee = is_request(ir, op) ? (Op){0} : called_body(ir, op);
  if (kind_of(ir, op) == OP_CUSTOM && (muted || route_of(ir, op, s->request) == BY_BODY))
    callee = referenced_symbol(ir, op);
  if (callee.ptr && function_body(callee).ptr && is_structured(callee) &&
      !is_doomed(ir, parent_op(op)) && !has_attr(op, "var_callee_type"))
    op = replace_call(ir, op, specialize(s, callee, context, false, muted), operands(ir, op));
  if (muted)
    set_mark(op, MARK_MUTED);
}

/* Without a derivative, all contexts are alike. */
static const void *copy_key(Ir *ir, Op function, Context context, bool muted) {
  const char *text = format(ir->arena, "%p", function.ptr);
  for (int i = 0; i < context.count && !muted; i++)
    text = format(ir->arena, "%s %d", text, (int)context.items[i]);
  return intern(ir, text_ref(text));
}

static Op specialize(Specializer *s, Op function, Context context, bool is_root, bool muted) {
  Ir *ir = s->ir;
  Map *open = &s->open[muted];
  const void *key = copy_key(ir, function, context, muted);
  Op known = {map_get(open, function.ptr)};
  if (IS_NULL(known) && s->ops > UNSHARED_OPS)
    known.ptr = map_get(&s->copies, key);
  if (known.ptr)
    return known;
  Op copy = copy_function(ir, function, muted);
  /* The root is never split into two sweeps, so no call shares it. */
  map_put(ir->arena, &s->copies, key, is_root ? NULL : copy.ptr);
  map_put(ir->arena, open, function.ptr, is_root ? NULL : copy.ptr);
  Ops ops = nested_ops(ir, copy);
  s->ops += count_unobserved(ir, ops);
  Map sources = trace_sources(s->summaries, copy, context);
  VEC(Context) contexts = {0}; /* They are read before any call is replaced. */
  EACH (op, ops)
    PUSH(ir->arena, contexts,
         referenced_symbol(ir, op).ptr ? context_of_call(ir, &sources, op) : (Context){0});
  bool has_rounds = false;
  EACH (op, ops) {
    mlirOperationSetLocation(op, unscoped_location(op));
    has_rounds |= calls_function(ir, op, "__adlir_order");
    if (!muted && calls_function(ir, op, "__adlir_iterations"))
      add_iterations(ir, op);
    if (!erase_hint(op) && !erase_other_form(s, op) && !answer_order(s, op, muted))
      specialize_op(s, op, contexts.items[op_at], muted || has_attr(op, MARK_MUTED));
  }
  if (has_rounds)
    unroll_single_rounds(ir, copy);
  map_put(ir->arena, open, function.ptr, NULL);
  return copy;
}

static Context context_of_request(Ir *ir, Op request) {
  Context context = {0};
  Attr activities = attr_of(request, "activity");
  for (intptr_t i = 0; i < mlirArrayAttrGetNumElements(activities); i++)
    PUSH(ir->arena, context,
         same_text(text_of(ir, mlirArrayAttrGetElement(activities, i)), "const") ? 0 : FROM_INPUTS);
  PUSH(ir->arena, context, 0);
  return context;
}

static Map all_inner_requests(Ir *ir) {
  Map inner = {0};
  EACH_OF (function, requested_functions(ir))
    EACH_OF (request, requests_in(ir, function))
      map_add(ir->arena, &inner, request.ptr);
  return inner;
}

/* One that reaches another has to wait until that is a derivative. */
void specialize_some(Ir *ir, Ops requests) {
  Map inner = all_inner_requests(ir);
  Summaries summaries = {ir};
  EACH (request, requests) {
    Specializer s = {ir, request, &summaries};
    s.in_loops = has_attr(request, "sparsity") || map_get(&inner, request.ptr);
    Op function = called_body(ir, request);
    if (IS_NULL(function) || !is_structured(function) || inner_requests(ir, request).count)
      continue;
    set_attr(
        request, "callee",
        symbol_attr(ir, symbol_name(ir, specialize(&s, function, context_of_request(ir, request),
                                                   true, false))));
  }
  erase_unused_functions(ir);
}

void specialize_requests(Ir *ir) { specialize_some(ir, requests_in(ir, ir->module)); }
