/* Turns a request into a call in Enzyme's convention, for import to find.
 *
 * That call differentiates a root, which returns nothing. It gets an array as a pointer and its
 * extents, any other active value in a box, and a box or an array for each result. So seeds,
 * tangents and adjoints of every type are shadows. */
#include "arrays/lower.h"
#include "bridge/arrays.h"
#include "ir/report.h"

typedef struct {
  Ir *ir;
  Op request, callee;
  bool forward;
  int width;
  Builder outer, root;
  Values arguments;         /* Of the call. */
  Values buffers;           /* To free after it. */
  const char *names, *name; /* For messages: of the root's arguments, and of the one in hand. */
} Thunk;

/* Where a value of this type lies while the root runs, and its shadows. */
typedef struct {
  Type type;
  Value home;
  Values shadows;
} Place;
typedef VEC(Place) Places;

static void pass_marker(Thunk *t, const char *name) {
  Op marker = declare_variable(t->ir, format(t->ir->arena, "enzyme_%s", name));
  PUSH(t->ir->arena, t->arguments, build_address(&t->outer, marker));
}

static Value pass(Thunk *t, Value value, Values shadows) {
  pass_marker(t, shadows.count ? "dup" : "const");
  PUSH(t->ir->arena, t->arguments, value);
  APPEND(t->ir->arena, t->arguments, shadows);
  t->names = format(t->ir->arena, "%s%s;", t->names, t->name);
  return add_argument(&t->root, type_of(value));
}

/* The root knows one offset and one set of strides. */
static Value shadow_pointer(Thunk *t, Value shadow, Values own) {
  const Builder *b = &t->outer;
  Values pieces = split_memref(b, shadow);
  for (int i = 2; i < pieces.count; i++)
    make_assertion(b, make_compare(b, EQ, pieces.items[i], own.items[i]),
                   format(t->ir->arena, "the shadow of %s has other extents or strides", t->name));
  return build_indexed(b, bridge_lowered_type(element_of(shadow)), pieces.items[0],
                       build_binary(b, OP_SUB, pieces.items[1], own.items[1]));
}

static Value pass_memref(Thunk *t, Value memref, Values shadows) {
  Values pieces = split_memref(&t->outer, memref), pointers = {0}, received = {0};
  EACH (shadow, shadows)
    PUSH(t->ir->arena, pointers, shadow_pointer(t, shadow, pieces));
  EACH (piece, pieces)
    PUSH(t->ir->arena, received, pass(t, piece, piece_at ? NO_VALUES : pointers));
  return join_memref(&t->root, type_of(memref), received);
}

static Value pass_place(Thunk *t, Place place) {
  return (is_memref(place.home) ? pass_memref : pass)(t, place.home, place.shadows);
}

/* `model` is a tensor of the right extents, if the type is a tensor's. */
static Value new_home(Thunk *t, Type type, Value model) {
  if (!mlirTypeIsATensor(type))
    return build_variable(&t->outer, bridge_lowered_type(type));
  PUSH(t->ir->arena, t->buffers, new_array_like(&t->outer, false, model));
  return LAST(t->buffers);
}

static Value put(const Builder *b, Value value, Value home) {
  if (is_memref(home))
    return copy_array(b, value, home);
  build_store(b, make_cast(b, value, bridge_lowered_type(type_of(value))), home);
  return home;
}

static Value get(const Builder *b, Type type, Value home) {
  if (is_memref(home))
    return view_as_tensor(b, home);
  return make_cast(b, build_load(b, bridge_lowered_type(type), home), type);
}

/* A copy that outlives its home. */
static Value take(const Builder *b, Type type, Value home) {
  return is_memref(home) ? copy_tensor(b, get(b, type, home)) : get(b, type, home);
}

static Value filled_home(Thunk *t, Type type, Value model, double number) {
  const Builder *b = &t->outer;
  Value home = new_home(t, type, model);
  if (is_memref(home))
    return fill_array(b, home, make_number(b, element_of(home), number));
  bool numeric = mlirTypeIsAFloat(type) || mlirTypeIsAVector(type) || mlirTypeIsAComplex(type);
  build_store(b, build_null(b, bridge_lowered_type(type)), home);
  return numeric ? put(b, make_number(b, type, number), home) : home;
}

static Value pass_argument(Thunk *t, Value value, Values partners, bool out, Places *adjoints) {
  Ir *ir = t->ir;
  Type type = type_of(value);
  if (mlirTypeIsAMemRef(type))
    return pass_memref(t, value, partners);
  if (is_pointer(value) || (!is_tensor(value) && !partners.count && !out))
    return make_cast(
        &t->root, pass(t, make_cast(&t->outer, value, bridge_lowered_type(type)), partners), type);
  Place place = {type, put(&t->outer, value, new_home(t, type, value))};
  EACH (tangent, partners) {
    Value home = new_home(t, type, tangent);
    PUSH(ir->arena, place.shadows, put(&t->outer, tangent, home));
  }
  for (int lane = 0; out && lane < t->width; lane++)
    PUSH(ir->arena, place.shadows, filled_home(t, type, value, 0));
  if (out)
    PUSH(ir->arena, *adjoints, place);
  return get(&t->root, type, pass_place(t, place));
}

static Op call_callee(const Thunk *t, const Builder *b, Values inputs) {
  Type type = mlirTypeAttrGetValue(attr_of(t->callee, "function_type"));
  Types types = types_of(t->ir, results(t->ir, t->request));
  Named name = {"callee", attr_of(t->request, "callee")};
  if (kind_of(t->ir, t->callee) == OP_FUNCTION) {
    types.count = (int)mlirFunctionTypeGetNumResults(type);
    return build_op(b, OP_FUNCTION_CALL, types, inputs, ATTRS(name));
  }
  types.count = !starts_with(print_type(t->ir, type), "!llvm.func<void");
  return build_llvm_call(b, OP_CALL, types, inputs, name);
}

/* Extents that the type does not give come from a seed, or else from running the function. */
static Values result_models(const Thunk *t, Op call, Values primals, Values seeds) {
  Ir *ir = t->ir;
  Values models = {0};
  bool repeatable = true;
  EACH (primal, primals)
    repeatable &= !is_memref(primal) && !is_pointer(primal);
  EACH_OF (value, seeds.count ? NO_VALUES : results(ir, call)) {
    if (is_tensor(value) && !mlirShapedTypeHasStaticShape(type_of(value))) {
      if (!repeatable)
        report(
            ir, t->request,
            "a function that takes a memref or a pointer, and is not differentiated at the array "
            "level, cannot return a tensor of dynamic extents [ad-unsupported]");
      return results(ir, call_callee(t, &t->outer, primals));
    }
    PUSH(ir->arena, models, value);
  }
  return seeds.count ? seeds : models;
}

static Place pass_result(Thunk *t, Value value, Value model, Value seed) {
  Type type = type_of(value);
  Place place = {type, new_home(t, type, model)};
  for (int lane = 0; lane < t->width && !is_memref(value); lane++) {
    Value shadow = seed.ptr ? put(&t->outer, seed, new_home(t, type, seed))
                            : filled_home(t, type, model, !t->forward);
    PUSH(t->ir->arena, place.shadows, shadow);
  }
  put(&t->root, value, pass_place(t, place));
  return place;
}

static Values take_outputs(const Thunk *t, Places returned, Places adjoints) {
  Values outputs = {0};
  for (int lane = -1; lane < (t->forward ? t->width : 0); lane++)
    EACH (place, returned)
      PUSH(t->ir->arena, outputs,
           take(&t->outer, place.type, lane < 0 ? place.home : place.shadows.items[lane]));
  EACH (place, adjoints)
    EACH (shadow, place.shadows)
      PUSH(t->ir->arena, outputs, take(&t->outer, place.type, shadow));
  return outputs;
}

/* It is an llvm.func, so that its address can be taken, around a func.func that may hold tensors.
 */
static Op finish_root(Thunk *t, Op inner) {
  Ir *ir = t->ir;
  finish_function(&t->root, inner, NO_VALUES);
  Op root = begin_callback(ir, t->callee, "root", types_of(ir, block_arguments(ir, t->root.block)));
  Builder b = builder_at_end(ir, function_body(root), t->root.location);
  build_call(&b, OP_FUNCTION_CALL, inner, NO_TYPES, block_arguments(ir, b.block));
  build_effect(&b, OP_LLVM_RETURN, NO_VALUES);
  set_attr(root, "passthrough",
           parse_attr(ir, format(ir->arena, "[[\"" NOTE_NAMES "\", %s]]",
                                 print_attr(ir, string_attr(ir, t->names)))));
  return root;
}

static void call_convention(Thunk *t, Op root) {
  Ir *ir = t->ir;
  Values inputs = VALUES(build_address(&t->outer, root));
  if (t->width > 1)
    APPEND(ir->arena, inputs,
           VALUES(build_address(&t->outer, declare_variable(ir, "enzyme_width")),
                  build_size(&t->outer, t->width)));
  APPEND(ir->arena, inputs, t->arguments);
  const char *name = format(ir->arena, "__enzyme_%s.%s", t->forward ? "fwddiff" : "autodiff",
                            symbol_name(ir, root));
  build_external_call(&t->outer, name, (Type){0}, inputs);
}

static Values build_thunk(Thunk *t, Op inner, Values given) {
  Ir *ir = t->ir;
  Attr activities = attr_of(t->request, "activity");
  Values primals = {0}, inputs = {0};
  Places adjoints = {0}, returned = {0};
  for (int at = 0; at < mlirArrayAttrGetNumElements(activities); at++) {
    const char *activity = text_of(ir, mlirArrayAttrGetElement(activities, at));
    Values partners = {given.items + 1, same_text(activity, "dup") ? t->width : 0, 0};
    t->name = format(ir->arena, "argument %d of '%s'", at + 1, display_name(ir, t->callee));
    PUSH(ir->arena, primals, given.items[0]);
    Value input = pass_argument(t, LAST(primals), partners, same_text(activity, "out"), &adjoints);
    PUSH(ir->arena, inputs, input);
    given = values_from(given, 1 + partners.count);
  }
  Op call = call_callee(t, &t->root, inputs);
  t->name = format(ir->arena, "the result of '%s'", display_name(ir, t->callee));
  EACH_OF (model, result_models(t, call, primals, given))
    PUSH(ir->arena, returned,
         pass_result(t, result(call, model_at), model, given.count ? model : NO_VALUE));
  call_convention(t, finish_root(t, inner));
  Values outputs = take_outputs(t, returned, adjoints);
  EACH (buffer, t->buffers)
    free_array(&t->outer, buffer);
  return outputs;
}

static bool can_pass(Ir *ir, Op request, Value value, bool is_result) {
  Type type = type_of(value);
  bool known = mlirTypeIsARankedTensor(type) ||
               (bridge_lowered_type(type).ptr && !mlirTypeIsAUnrankedMemRef(type));
  if (!known || (is_result && is_memref(value)))
    report(ir, request, "a request cannot %s a value of type %s [ad-bad-request]",
           is_result ? "give" : "take", print_type(ir, type));
  return !ir->failed;
}

static void call_request(Ir *ir, Op request) {
  EACH_OF (input, operands(ir, request))
    if (!can_pass(ir, request, input, false))
      return;
  EACH_OF (output, results(ir, request))
    if (!can_pass(ir, request, output, true))
      return;
  Thunk t = {ir,
             request,
             referenced_symbol(ir, request),
             kind_of(ir, request) == OP_TANGENT,
             request_width(request),
             .names = ""};
  Op thunk = begin_function(ir, t.callee, "request"), inner = begin_function(ir, t.callee, "boxed");
  t.outer = builder_at_end(ir, function_body(thunk), location_of(request));
  t.root = builder_at_end(ir, function_body(inner), location_of(request));
  EACH_OF (input, operands(ir, request))
    add_argument(&t.outer, type_of(input));
  finish_function(&t.outer, thunk, build_thunk(&t, inner, block_arguments(ir, t.outer.block)));
  replace_call(ir, request, thunk, operands(ir, request));
}

void call_requests(Ir *ir) {
  EACH_OF (request, requests_in(ir, ir->module))
    call_request(ir, request);
}
