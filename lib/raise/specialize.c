/* Gives each request its own copy of the functions that it reaches, as func.func with a plain
 * calling convention. Within a budget each call gets a copy too, so that an analysis that treats a
 * function's calls alike still tells a constant argument at one from an active one at another. */
#include "ir/report.h"
#include "ir/symbols.h"
#include "raise/raise.h"

enum { OP_BUDGET = 4000 };

typedef struct {
  Ir *ir;
  Map latest; /* Function -> its most recent copy. */
  Map open;   /* Function -> its copy among the callers of the one being made. */
  int ops;
} Specializer;

static Op called_body(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  bool calls = kind == OP_CALL || kind == OP_FUNCTION_CALL || is_request(ir, op);
  Op callee = calls ? referenced_symbol(ir, op) : (Op){0};
  return callee.ptr && function_body(callee).ptr ? callee : (Op){0};
}

Ops requested_functions(Ir *ir) {
  Ops functions = {0}, work = requests_in(ir, ir->module);
  Map seen = {0};
  EACH (op, work) {
    Op callee = called_body(ir, op);
    if (callee.ptr && map_add(ir->arena, &seen, callee.ptr)) {
      PUSH(ir->arena, functions, callee);
      APPEND(ir->arena, work, nested_ops(ir, callee));
    }
  }
  return functions;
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

/* Debug scopes belong to the original function, so the copy keeps only file positions. */
static void keep_position(Op op) {
  Location position = source_position(location_of(op));
  mlirOperationSetLocation(op, position.ptr ? position
                                            : mlirLocationUnknownGet(mlirOperationGetContext(op)));
}

static Op copy_function(Ir *ir, Op function) {
  Op copy = begin_function(ir, function, "own");
  Builder b = builder_at_end(ir, function_body(copy), location_of(function));
  Block body = function_body(function);
  Map values = {0};
  Values parameters = block_arguments(ir, body);
  VEC(int32_t) restricted = {0};
  EACH (parameter, parameters) {
    map_put(ir->arena, &values, parameter.ptr,
            receive_argument(&b, function, parameter, parameter_at).ptr);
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

static Op specialize(Specializer *s, Op function, bool is_root) {
  Ir *ir = s->ir;
  Op known = {map_get(s->ops > OP_BUDGET ? &s->latest : &s->open, function.ptr)};
  if (known.ptr)
    return known;
  Op copy = copy_function(ir, function);
  /* The root is never split into two sweeps, so no call shares it. */
  map_put(ir->arena, &s->latest, function.ptr, is_root ? NULL : copy.ptr);
  map_put(ir->arena, &s->open, function.ptr, is_root ? NULL : copy.ptr);
  Ops ops = nested_ops(ir, copy);
  s->ops += ops.count;
  keep_position(copy);
  EACH (op, ops) {
    keep_position(op);
    Op callee = is_request(ir, op) ? (Op){0} : called_body(ir, op);
    if (IS_NULL(callee) || !is_structured(callee) || has_attr(parent_op(op), MARK_DOOMED) ||
        has_attr(op, "var_callee_type"))
      continue;
    replace_call(ir, op, specialize(s, callee, false), operands(ir, op));
  }
  map_put(ir->arena, &s->open, function.ptr, NULL);
  return copy;
}

void specialize_requests(Ir *ir) {
  Ops requests = requests_in(ir, ir->module);
  EACH (request, requests) {
    Specializer s = {ir};
    Op function = called_body(ir, request);
    if (function.ptr && is_structured(function))
      set_attr(request, "callee", symbol_attr(ir, symbol_name(ir, specialize(&s, function, true))));
  }
  erase_unused_functions(ir);
}
