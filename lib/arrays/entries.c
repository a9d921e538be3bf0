/* Gives each public function that has arrays, or several results, the form in which Python calls C.
 *
 * The entry takes the function's name. Its parameters are the function's, with a pointer for each
 * array; then a pointer for each result, unless there is only a number; then each extent that is
 * not known otherwise. Its attribute `shapes` describes them, for python/adlir/_mlir.py. */
#include "arrays/arrays.h"
#include "arrays/derivative.h"
#include "arrays/lower.h"
#include "bridge/arrays.h"

#include <string.h>

typedef struct {
  Ir *ir;
  Builder b;
  Op sketch;  /* A copy of the function that returns its dynamic results' extents. */
  Map counts; /* A value of the sketch -> the Values that the entry has for its extents, or for it.
               */
  const char *text;
} Entry;

typedef struct {
  Value value; /* Null if the extent cannot be told beforehand. */
  const char *text;
} Extent;

static Type signature_of(Op function) {
  return mlirTypeAttrGetValue(attr_of(function, "function_type"));
}

static bool is_dense(Type type) {
  if (!mlirTypeIsARankedTensor(type) && !mlirTypeIsAMemRef(type))
    return false;
  Type element = mlirShapedTypeGetElementType(type);
  return !mlirTypeIsAShaped(element) && bridge_lowered_type(element).ptr;
}

static bool needs_entry(const Ir *ir, Op function) {
  Values values = block_arguments(ir, function_body(function));
  Types types = types_of(ir, values);
  int count = (int)mlirFunctionTypeGetNumResults(signature_of(function));
  for (int i = 0; i < count; i++)
    PUSH(ir->arena, types, mlirFunctionTypeGetResult(signature_of(function), i));
  bool any = count > 1;
  EACH (type, types) {
    if (!is_dense(type) && !mlirTypeIsAFloat(type) && !mlirTypeIsAInteger(type) &&
        !mlirTypeIsAIndex(type) && !is_pointer_type(type))
      return false;
    any |= is_dense(type);
  }
  return any;
}

/* Gives the sketch's returned values, and then all their extents. */
static Values sketch_results(Entry *e, Op function) {
  Ir *ir = e->ir;
  if (!can_prepare(ir, function))
    return NO_VALUES;
  e->sketch = prepare_function(ir, function);
  Op exit = terminator(function_body(e->sketch));
  Builder b = builder_before(ir, exit);
  EACH_OF (value, operands(ir, exit))
    EACH_OF (extent, is_array(value) ? extents_of(&b, value) : NO_VALUES)
      add_operand(ir, exit, extent);
  update_function_type(ir, e->sketch);
  for (int round = 0; round < 2; round++)
    run_passes_on(
        ir, e->sketch,
        "resolve-shaped-type-result-dims,scf-for-loop-canonicalization,canonicalize,lower-affine");
  return operands(ir, terminator(function_body(e->sketch)));
}

static Extent count_of(const Entry *e, Value parameter) {
  return (Extent){parameter,
                  format(e->ir->arena, "arg%d", (int)mlirBlockArgumentGetArgNumber(parameter))};
}

static Extent fixed(const Entry *e, int64_t number) {
  return (Extent){build_size(&e->b, number), format(e->ir->arena, "%ld", (long)number)};
}

static Extent translate(const Entry *e, Value value) {
  static const char *const forms[][2] = {{"arith.addi", "(%s+%s)"},
                                         {"arith.subi", "(%s-%s)"},
                                         {"arith.muli", "%s*%s"},
                                         {"arith.maxsi", "max(%s,%s)"},
                                         {"arith.minsi", "min(%s,%s)"}};
  Op op = definition(value);
  if (is_named(op, "arith.constant"))
    return fixed(e, integer_attr(op, "value"));
  Op axis = is_among(op, "*.dim") ? defined_by(e->ir, operand(op, 1), OP_ARITH_CONSTANT) : (Op){0};
  const Extent *known = map_get(&e->counts, axis.ptr ? operand(op, 0).ptr : value.ptr);
  if (known)
    return known[axis.ptr ? integer_attr(axis, "value") : 0];
  for (int i = 0; i < COUNT_OF(forms); i++) {
    Extent left = is_named(op, forms[i][0]) ? translate(e, operand(op, 0)) : (Extent){0};
    Extent right = left.text ? translate(e, operand(op, 1)) : left;
    if (right.text)
      return (Extent){apply(&e->b, forms[i][0], VALUES(left.value, right.value)),
                      format(e->ir->arena, forms[i][1], left.text, right.text)};
  }
  return (Extent){0};
}

static Type buffer_type(const Ir *ir, Type type) {
  int rank = mlirTypeIsAShaped(type) ? (int)mlirShapedTypeGetRank(type) : 0;
  int64_t *shape = NEW_ARRAY(ir->arena, int64_t, rank);
  for (int axis = 0; axis < rank; axis++)
    shape[axis] = mlirShapedTypeGetDimSize(type, axis);
  return mlirMemRefTypeContiguousGet(
      mlirTypeIsAShaped(type) ? mlirShapedTypeGetElementType(type) : type, rank, shape, (Attr){0});
}

/* The memref at a pointer of the entry. An extent that has no text gets a parameter. */
static Value receive_array(Entry *e, Value pointer, Type type, Extent *extents, const char *role) {
  Ir *ir = e->ir;
  Type buffer = buffer_type(ir, type);
  Values words = {0};
  const char *shape = "";
  for (int axis = 0; axis < mlirShapedTypeGetRank(buffer); axis++) {
    if (!mlirShapedTypeIsDynamicDim(buffer, axis))
      extents[axis] = fixed(e, mlirShapedTypeGetDimSize(buffer, axis));
    role = extents[axis].text || !same_text(role, "result") ? role : "given";
    if (!extents[axis].text) {
      extents[axis] = count_of(e, add_argument(&e->b, ir->i64));
      e->text = format(ir->arena, "%s;%s count", e->text, extents[axis].text + strlen("arg"));
    }
    PUSH(ir->arena, words, extents[axis].value);
    shape = format(ir->arena, "%s %s", shape, extents[axis].text);
  }
  e->text = format(ir->arena, "%s;%d %s %s%s", e->text, (int)mlirBlockArgumentGetArgNumber(pointer),
                   role, print_type(ir, mlirShapedTypeGetElementType(buffer)), shape);
  return memref_at(&e->b, buffer, pointer, words);
}

static Extent *new_extents(const Entry *e, Type type) {
  return NEW_ARRAY(e->ir->arena, Extent, mlirTypeIsAShaped(type) ? mlirShapedTypeGetRank(type) : 1);
}

static Value receive(Entry *e, Value parameter, Type type) {
  Extent *extents = new_extents(e, type);
  int at = (int)mlirBlockArgumentGetArgNumber(parameter);
  if (e->sketch.ptr && (is_dense(type) || mlirTypeIsAIndex(type)))
    map_put(e->ir->arena, &e->counts, mlirBlockGetArgument(function_body(e->sketch), at).ptr,
            extents);
  if (mlirTypeIsAIndex(type))
    return build_value(&e->b, OP_INDEX_CAST, type,
                       VALUES((*extents = count_of(e, parameter)).value));
  if (!is_dense(type))
    return parameter;
  Value memref =
      receive_array(e, parameter, type, extents, mlirTypeIsATensor(type) ? "tensor" : "memref");
  return mlirTypeIsATensor(type) ? view_as_tensor(&e->b, memref)
                                 : make(&e->b, "memref.cast", type, VALUES(memref));
}

static void hand_back(const Builder *b, Value value, Value place) {
  if (!is_array(value)) {
    perform(b, "memref.store", VALUES(value, place));
    return;
  }
  for (int axis = 0; axis < rank_of(value); axis++)
    make_assertion(b,
                   make_compare(b, EQ, extent_along(b, value, axis), extent_along(b, place, axis)),
                   "a result has other extents than its array");
  copy_array(b, value, place);
}

static void hand_back_all(Entry *e, Values outputs, Values pointers, Values sketched) {
  int next = outputs.count;
  EACH (output, outputs) {
    Extent *extents = new_extents(e, type_of(output));
    for (int axis = 0; sketched.count && is_array(output) && axis < rank_of(output); axis++)
      extents[axis] = translate(e, sketched.items[next++]);
    hand_back(&e->b, output,
              receive_array(e, pointers.items[output_at], type_of(output), extents, "result"));
    if (sketched.count && is_memref(output) &&
        is_named(definition(viewed_memref(sketched.items[output_at])), "memref.alloc"))
      free_array(&e->b, output);
  }
}

/* Its name is then free. */
static void hide(Ir *ir, Op function) {
  const char *name = symbol_name(ir, function), *own = format(ir->arena, "%s.arrays", name);
  mlirSymbolTableReplaceAllSymbolUses(text_ref(name), text_ref(own), ir->module);
  set_attr(function, "sym_name", string_attr(ir, own));
  set_attr(function, "sym_visibility", string_attr(ir, "private"));
  reread_symbols(ir);
}

static void add_entry(Ir *ir, Op function) {
  const char *name = symbol_name(ir, function);
  hide(ir, function);
  Op entry = begin_function(ir, function, "entry");
  Entry e = {ir, builder_at_end(ir, function_body(entry), location_of(function)), .text = name};
  Values sketched = sketch_results(&e, function), pointers = {0}, inputs = {0};
  Types given = types_of(ir, block_arguments(ir, function_body(function))), returned = {0};
  EACH (type, given)
    add_argument(&e.b, is_dense(type) ? ir->pointer : bridge_lowered_type(type));
  for (int i = 0; i < mlirFunctionTypeGetNumResults(signature_of(function)); i++)
    PUSH(ir->arena, returned, mlirFunctionTypeGetResult(signature_of(function), i));
  bool direct = returned.count == 1 && !is_dense(returned.items[0]);
  for (int i = 0; i < returned.count && !direct; i++)
    PUSH(ir->arena, pointers, add_argument(&e.b, ir->pointer));
  EACH (type, given)
    PUSH(ir->arena, inputs, receive(&e, mlirBlockGetArgument(e.b.block, type_at), type));
  Values outputs = results(ir, build_call(&e.b, OP_FUNCTION_CALL, function, returned, inputs));
  hand_back_all(&e, direct ? NO_VALUES : outputs, pointers, sketched);
  finish_function(&e.b, entry, direct ? outputs : NO_VALUES);
  if (e.sketch.ptr)
    mlirSymbolTableErase(ir->symbols, e.sketch);
  set_attr(entry, "sym_name", string_attr(ir, name));
  set_attr(entry, "shapes", string_attr(ir, e.text));
  take_mark(entry, "sym_visibility");
  take_mark(entry, "llvm.linkage");
  reread_symbols(ir);
}

/* NumPy's arrays may have any extents, and an op would read past the shorter of two. */
static void check_loops(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  Structured s = structured_of(ir, op);
  EACH_OF (access, all_accesses(ir, &s))
    for (int loop = 0; loop < s.loops; loop++) {
      int axis = axis_of_loop(access.map, loop);
      if (axis >= 0 && mlirShapedTypeIsDynamicDim(type_of(access.array), axis))
        make_assertion(
            &b,
            make_compare(&b, EQ, extent_along(&b, access.array, axis), trip_count(&b, &s, loop)),
            "the extents of this op's operands do not agree");
    }
}

static bool is_one_pointer(Type type) {
  return mlirTypeIsAMemRef(type) && mlirShapedTypeHasStaticShape(type);
}

/* A function that another source defines has its entry's form, if its shapes are static. */
static void call_entry(Ir *ir, Op call) {
  Op callee = referenced_symbol(ir, call);
  if (function_body(callee).ptr || has_attr(callee, "llvm.emit_c_interface"))
    return;
  Builder b = builder_before(ir, call);
  EACH_OF (input, operands(ir, call))
    if (is_one_pointer(type_of(input)))
      mlirOperationSetOperand(call, input_at, address_of_memref(&b, input));
  Types inputs = types_of(ir, operands(ir, call)), outputs = types_of(ir, results(ir, call));
  set_attr(callee, "function_type",
           mlirTypeAttrGet(mlirFunctionTypeGet(ir->context, inputs.count, inputs.items,
                                               outputs.count, outputs.items)));
}

/* The derivatives come first, so that the extents of their results can be told. */
void add_entries(Ir *ir) {
  load_dialects(ir);
  flatten_modules(ir);
  run_passes(ir, "convert-elementwise-to-linalg");
  EACH_OF (function, module_functions(ir))
    EACH_OF (op, nested_ops(ir, function))
      if (is_structured_op(op))
        check_loops(ir, op);
  if (!ir->failed)
    differentiate_arrays(ir);
  EACH_OF (function, module_functions(ir))
    if (kind_of(ir, function) == OP_FUNCTION && !has_attr(function, "sym_visibility") &&
        needs_entry(ir, function) && !ir->failed)
      add_entry(ir, function);
  EACH_OF (function, module_functions(ir))
    EACH_OF (call, nested_ops_of_kind(ir, function, OP_FUNCTION_CALL))
      call_entry(ir, call);
}
