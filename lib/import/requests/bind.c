/* Turns a call that one of adlir.h's macros is given into something to differentiate.
 *
 * `ad_gradient(f(ad_input(x, n), a), g)` is compiled as that call of f, then a call of a driver
 * with
 * `__adlir_bound()`. Here the call moves into an adapter that takes the input, the output and the
 * other arguments in a struct, and the driver is copied with the adapter for `__adlir_call`. */
#include "import/requests/drivers.h"
#include "import/requests/packing.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Target.h>
#include <string.h>

/* The inputs, or the outputs. */
typedef struct {
  LlvmValues markers;
  bool packed; /* The driver gets a copy of them, since they are not one array of doubles. */
  LLVMValueRef doubles, count;
} Side;

typedef struct {
  Arena *arena;
  LLVMTypeRef pointer, word, real;
  LLVMValueRef bound, call;
  Side inputs, outputs;
  LlvmValues rest; /* What the adapter needs of the caller's values. */
  Instantiation use;
} Binding;

/* "input", "output" or "scratch". */
static bool is_marker(LLVMValueRef value, const char *kind) {
  const char *name = is_call(value) ? name_of(LLVMGetCalledValue(value)) : "";
  if (!starts_with(name, "__adlir_") || !starts_with(name += strlen("__adlir_"), kind))
    return false;
  return !name[strlen(kind)] || same_text(name + strlen(kind), "_of");
}

static LlvmValues markers_in(Arena *arena, LLVMModuleRef module, const char *kind) {
  LlvmValues markers = calls_of(arena, module, format(arena, "__adlir_%s", kind));
  APPEND(arena, markers, calls_of(arena, module, format(arena, "__adlir_%s_of", kind)));
  return markers;
}

/* A marker's third operand steps over one element. Those of release 0.1.0 have none. */
static LLVMTypeRef marked_type(const Binding *b, LLVMValueRef marker) {
  LLVMValueRef step = LLVMGetNumArgOperands(marker) > 2 ? LLVMGetOperand(marker, 2) : NULL;
  return step && is_offset(step) ? LLVMGetGEPSourceElementType(step) : b->real;
}

static TypedArray array_of(const Binding *b, LLVMValueRef marker) {
  return (TypedArray){LLVMGetOperand(marker, 0), LLVMGetOperand(marker, 1), marked_type(b, marker)};
}

static const char *read_side(const Binding *b, Side *side, const char *name) {
  EACH_OF (argument, call_arguments(b->arena, b->call)) {
    if (!is_marker(argument, name))
      continue;
    LLVMTypeRef type = marked_type(b, argument);
    const char *obstacle = packing_obstacle(type);
    if (!obstacle && side == &b->outputs && holds_integers(type))
      obstacle = "holds an integer";
    if (obstacle)
      return format(b->arena, "an element of this ad_%s() %s", name, obstacle);
    PUSH(b->arena, side->markers, argument);
    side->packed = side->markers.count > 1 || type != b->real;
  }
  return NULL;
}

static const char *find_call(Binding *b) {
  LLVMValueRef options = LLVMIsAConstantInt(LLVMGetOperand(b->bound, 0));
  if (!options)
    return "the flags must be a constant";
  bool vector = b->use.vector = LLVMConstIntGetZExtValue(options) & 1;
  b->use.flags = LLVMConstIntGetZExtValue(options) >> 1;
  b->call = previous_call(b->arena, b->bound);
  const char *error = b->call ? read_side(b, &b->inputs, "input") : NULL;
  if (!error && !b->inputs.markers.count)
    return "the first argument must be a call that has ad_input() as one of its own arguments";
  if (error || (error = read_side(b, &b->outputs, "output")))
    return error;
  if (b->outputs.markers.count && !vector)
    return "this derivative is of a function's result, so it takes no ad_output()";
  if (!b->outputs.markers.count && !can_carry_derivative(LLVMTypeOf(b->call)))
    return vector ? "the call has no ad_output(), and does not return a float or a double"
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
      build_byte_offset(builder, LLVMGetLastParam(b->use.adapter), UINT64_C(64) * b->rest.count);
  PUSH(b->arena, b->rest, value);
  return LLVMBuildLoad2(builder, LLVMTypeOf(value), slot, "");
}

static LLVMValueRef times(const Binding *b, LLVMBuilderRef builder, LLVMValueRef count,
                          uint64_t factor) {
  return factor == 1 ? count
                     : LLVMBuildMul(builder, count, LLVMConstInt(b->word, factor, false), "");
}

static LLVMValueRef bytes_of(LLVMBuilderRef builder, TypedArray array) {
  LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
  uint64_t size = LLVMABISizeOfType(LLVMGetModuleDataLayout(module), array.type);
  return LLVMBuildMul(builder, array.count, LLVMConstInt(LLVMTypeOf(array.count), size, false), "");
}

static LLVMValueRef allocate(const Binding *b, LLVMBuilderRef builder, TypedArray array) {
  return build_runtime_call(b->arena, builder, "malloc", b->pointer,
                            LLVM_VALUES(bytes_of(builder, array)));
}

static void release(const Binding *b, LLVMBuilderRef builder, LLVMValueRef block) {
  build_runtime_call(b->arena, builder, "free", NULL, LLVM_VALUES(block));
}

/* Where the doubles after those of this array start. */
static LLVMValueRef after(const Binding *b, LLVMBuilderRef builder, LLVMValueRef doubles,
                          TypedArray array) {
  LLVMValueRef count = times(b, builder, array.count, floats_in(array.type));
  return LLVMBuildGEP2(builder, b->real, doubles, &count, 1, "");
}

/* An array that the adapter owns, and so can have a shadow. An output goes back to `doubles`. */
typedef struct {
  TypedArray array;
  LLVMValueRef doubles;
} Copy;
typedef VEC(Copy) Copies;

static LLVMValueRef copy_scratch(Binding *b, LLVMBuilderRef builder, LLVMValueRef marker,
                                 Copies *copies) {
  TypedArray own = array_of(b, marker);
  own.count = fetch(b, builder, own.count);
  LLVMValueRef original = fetch(b, builder, own.address);
  own.address = allocate(b, builder, own);
  LLVMBuildMemCpy(builder, own.address, 1, original, 1, bytes_of(builder, own));
  if (own.type == b->real)
    tell_copy(b->arena, builder, own.address, original, own.count);
  PUSH(b->arena, *copies, (Copy){own});
  return own.address;
}

/* Gives the function's argument for an input or an output, and moves `doubles` past it. */
static LLVMValueRef unpack_argument(Binding *b, LLVMBuilderRef builder, LLVMValueRef marker,
                                    LLVMValueRef *doubles, Copies *copies) {
  bool is_output = is_marker(marker, "output");
  LLVMValueRef start = *doubles;
  if (!(is_output ? b->outputs : b->inputs).packed)
    return start;
  TypedArray own = array_of(b, marker);
  own.count = fetch(b, builder, own.count);
  *doubles = after(b, builder, start, own);
  if (own.type == b->real)
    return start;
  LLVMValueRef original = own.address;
  own.address = allocate(b, builder, own);
  if (holds_integers(own.type))
    LLVMBuildMemCpy(builder, own.address, 1, fetch(b, builder, original), 1,
                    bytes_of(builder, own));
  build_unpack(b->arena, builder, own, start);
  PUSH(b->arena, *copies, (Copy){own, is_output ? start : NULL});
  return own.address;
}

static void build_adapter_body(Binding *b, LLVMBuilderRef builder) {
  LLVMValueRef call = LLVMInstructionClone(b->call);
  LLVMValueRef x = LLVMGetFirstParam(b->use.adapter), y = LLVMGetParam(b->use.adapter, 1);
  Copies copies = {0};
  for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(call); i++) {
    LLVMValueRef value = LLVMGetOperand(call, i);
    LLVMSetOperand(call, i,
                   is_marker(value, "scratch")  ? copy_scratch(b, builder, value, &copies)
                   : is_marker(value, "input")  ? unpack_argument(b, builder, value, &x, &copies)
                   : is_marker(value, "output") ? unpack_argument(b, builder, value, &y, &copies)
                                                : fetch(b, builder, value));
  }
  LLVMInstructionSetDebugLoc(call, NULL);
  LLVMInsertIntoBuilder(builder, call);
  EACH (copy, copies) {
    if (copy.doubles)
      build_pack(b->arena, builder, copy.doubles, copy.array);
    release(b, builder, copy.array.address);
  }
  bool writes = b->outputs.markers.count;
  LLVMValueRef value = writes ? LLVMConstNull(b->real) : build_converted(builder, call, b->real);
  if (b->use.vector && !writes)
    LLVMBuildStore(builder, value, y);
  build_return(builder, b->use.vector ? LLVMConstNull(b->real) : value);
}

static void build_adapter(Binding *b) {
  LLVMValueRef callee = LLVMIsAFunction(without_casts(LLVMGetCalledValue(b->call)));
  b->use.name = callee ? name_of(callee) : "the call";
  b->use.adapter = add_adapter_for(b->arena, b->call, b->use.name);
  LLVMBuilderRef builder = begin_body(b->use.adapter);
  build_adapter_body(b, builder);
  LLVMDisposeBuilder(builder);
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

typedef VEC(TypedArray) TypedArrays;

static TypedArrays arrays_of(const Binding *b, Side side) {
  TypedArrays arrays = {0};
  EACH (marker, side.markers)
    PUSH(b->arena, arrays, array_of(b, marker));
  return arrays;
}

static LLVMValueRef count_floats(const Binding *b, LLVMBuilderRef builder, TypedArrays arrays) {
  LLVMValueRef sum = NULL;
  EACH (array, arrays) {
    LLVMValueRef count = times(b, builder, array.count, floats_in(array.type));
    sum = sum ? LLVMBuildAdd(builder, sum, count, "") : count;
  }
  return sum;
}

/* Gives new doubles for the arrays, which hold their values if those are `read`. */
static LLVMValueRef pack_all(const Binding *b, LLVMBuilderRef builder, TypedArrays arrays,
                             bool read) {
  LLVMValueRef doubles =
      allocate(b, builder, (TypedArray){NULL, count_floats(b, builder, arrays), b->real});
  LLVMValueRef next = doubles;
  EACH_OF (array, read ? arrays : (TypedArrays){0}) {
    build_pack(b->arena, builder, next, array);
    next = after(b, builder, next, array);
  }
  return doubles;
}

/* Frees those doubles, after the arrays get their values if they are `written`. */
static void unpack_all(const Binding *b, LLVMBuilderRef builder, TypedArrays arrays,
                       LLVMValueRef doubles, bool written) {
  LLVMValueRef next = doubles;
  EACH_OF (array, written ? arrays : (TypedArrays){0}) {
    build_unpack(b->arena, builder, array, next);
    next = after(b, builder, next, array);
  }
  release(b, builder, doubles);
}

static void open_side(const Binding *b, LLVMBuilderRef builder, Side *side) {
  TypedArrays arrays = arrays_of(b, *side);
  side->count = arrays.count ? count_floats(b, builder, arrays) : LLVMConstInt(b->word, 1, false);
  side->doubles = side->packed   ? pack_all(b, builder, arrays, true)
                  : arrays.count ? arrays.items[0].address
                                 : add_variable(b, b->real);
}

static uint64_t known_count(Side side) {
  return LLVMIsAConstantInt(side.count) ? LLVMConstIntGetZExtValue(side.count) : 0;
}

/* Gives the AdCall. */
static LLVMValueRef build_description(Binding *b) {
  LLVMBuilderRef builder = llvm_builder_before(b->call);
  LLVMValueRef rest = add_bytes(b, UINT64_C(64) * b->rest.count);
  EACH (value, b->rest)
    LLVMBuildStore(builder, lasting(b, builder, value),
                   build_byte_offset(builder, rest, UINT64_C(64) * value_at));
  open_side(b, builder, &b->inputs);
  open_side(b, builder, &b->outputs);
  b->use.n = known_count(b->inputs);
  b->use.m = known_count(b->outputs);
  LlvmValues fields =
      LLVM_VALUES(b->inputs.doubles, b->inputs.count, b->outputs.doubles, b->outputs.count, rest);
  LLVMValueRef description = add_bytes(b, UINT64_C(8) * fields.count);
  EACH (field, fields)
    LLVMBuildStore(builder, field, build_byte_offset(builder, description, UINT64_C(8) * field_at));
  LLVMDisposeBuilder(builder);
  tell_arrays(b->arena, b->call, description);
  return description;
}

/* What a macro says of an array that it is given, in the second operand of __adlir_array. */
enum { BY_INPUTS = 1, BY_INPUTS_AGAIN = 2, BY_OUTPUTS = 4, IS_READ = 8 };

static uint64_t role_of(LLVMValueRef marker) {
  return LLVMConstIntGetZExtValue(LLVMGetOperand(marker, 1));
}

/* A gradient may come in one array for each input. Their markers form a list. */
static LlvmValues listed_arrays(const Binding *b, LLVMValueRef marker) {
  LlvmValues list = {0};
  for (; is_call_of(marker, "__adlir_array"); marker = LLVMGetOperand(marker, 3))
    PUSH(b->arena, list, marker);
  return list;
}

/* The markers of the side that an array has the shape of; none for a matrix. */
static LlvmValues shape_of(const Binding *b, LLVMValueRef marker) {
  uint64_t role = role_of(marker) & ~(uint64_t)IS_READ;
  return role == BY_INPUTS    ? b->inputs.markers
         : role == BY_OUTPUTS ? b->outputs.markers
                              : (LlvmValues){0};
}

static const char *check_arrays(const Binding *b, LlvmValues list) {
  LlvmValues shape = list.count ? shape_of(b, list.items[0]) : list;
  if (list.count > 1 && list.count != shape.count)
    return "the gradient needs one array, or one for each ad_input()";
  EACH (marker, list)
    if (!is_float_type(marked_type(b, marker)) &&
        (list.count != shape.count ||
         marked_type(b, marker) != marked_type(b, shape.items[marker_at])))
      return "a derivative's array must be of floats or doubles, or of the structs that it belongs "
             "to";
  return NULL;
}

static TypedArray sized_array(const Binding *b, LLVMBuilderRef builder, LlvmValues list, int at) {
  TypedArray array = {LLVMGetOperand(list.items[at], 0), NULL, marked_type(b, list.items[at])};
  LlvmValues shape = shape_of(b, list.items[at]);
  if (list.count == shape.count) {
    TypedArray like = array_of(b, shape.items[at]);
    array.count = times(b, builder, like.count, floats_in(like.type) / floats_in(array.type));
    return array;
  }
  uint64_t role = role_of(list.items[at]);
  array.count = role & BY_INPUTS ? b->inputs.count : b->outputs.count;
  if (role & BY_INPUTS && role & (BY_INPUTS_AGAIN | BY_OUTPUTS))
    array.count = LLVMBuildMul(builder, array.count,
                               role & BY_OUTPUTS ? b->outputs.count : b->inputs.count, "");
  return array;
}

static LLVMBuilderRef builder_after(LLVMValueRef call) {
  LLVMBuilderRef builder = llvm_builder_before(call);
  LLVMPositionBuilderBefore(builder, LLVMIsAInvokeInst(call)
                                         ? LLVMGetFirstInstruction(LLVMGetNormalDest(call))
                                         : LLVMGetNextInstruction(call));
  LLVMSetCurrentDebugLocation2(builder, LLVMInstructionGetDebugLoc(call));
  return builder;
}

/* Gives the driver doubles in place of its other arrays, and the user's arrays their results. */
static void convert_around(const Binding *b, LLVMValueRef driver) {
  LLVMBuilderRef before = llvm_builder_before(driver), behind = builder_after(driver);
  EACH_OF (argument, call_arguments(b->arena, driver)) {
    LlvmValues list = listed_arrays(b, argument);
    if (!list.count || (list.count == 1 && marked_type(b, argument) == b->real))
      continue;
    TypedArrays arrays = {0};
    for (int i = 0; i < list.count; i++)
      PUSH(b->arena, arrays, sized_array(b, before, list, i));
    bool read = role_of(argument) & IS_READ;
    LLVMSetOperand(driver, (unsigned)argument_at, pack_all(b, before, arrays, read));
    unpack_all(b, behind, arrays, LLVMGetOperand(driver, (unsigned)argument_at), !read);
  }
  if (b->inputs.packed)
    unpack_all(b, behind, arrays_of(b, b->inputs), b->inputs.doubles,
               strstr(name_of(LLVMGetCalledValue(driver)), "adlir_with_implicit"));
  if (b->outputs.packed)
    unpack_all(b, behind, arrays_of(b, b->outputs), b->outputs.doubles, true);
  LLVMDisposeBuilder(before);
  LLVMDisposeBuilder(behind);
}

static bool bind_call(Binding *b) {
  const char *error = find_call(b);
  LlvmValues drivers = users_of(b->arena, b->bound);
  EACH (driver, drivers)
    EACH_OF (argument, is_call(driver) ? call_arguments(b->arena, driver) : (LlvmValues){0})
      error = error ? error : check_arrays(b, listed_arrays(b, argument));
  if (error)
    return report_at(b->bound, "%s [ad-bad-request]", error);
  b->call = LLVMIsAInvokeInst(b->call) ? bridge_invoke_to_call(b->call) : b->call;
  b->use.origin = b->call;
  build_adapter(b);
  replace_instruction(b->bound, build_description(b));
  EACH (driver, drivers)
    if (is_call(driver)) {
      convert_around(b, driver);
      LLVMSetOperand(driver, (unsigned)LLVMGetNumOperands(driver) - 1,
                     instance_of(&b->use, LLVMGetCalledValue(driver)));
    }
  replace_instruction(b->call, LLVMGetPoison(LLVMTypeOf(b->call)));
  return true;
}

bool bind_calls(Arena *arena, LLVMModuleRef program) {
  static const char *const markers[] = {"input", "output", "scratch"};
  LLVMContextRef context = LLVMGetModuleContext(program);
  bool ok = true;
  EACH_OF (call, calls_of(arena, program, "__adlir_bound"))
    ok &= bind_call(&(Binding){arena, LLVMPointerTypeInContext(context, 0),
                               LLVMInt64TypeInContext(context), LLVMDoubleTypeInContext(context),
                               call, .use = {arena}});
  bool bound = ok;
  for (int i = 0; i < COUNT_OF(markers); i++)
    EACH_OF (call, markers_in(arena, program, markers[i])) {
      if (bound && LLVMGetFirstUse(call))
        ok = report_at(call,
                       "ad_%s() must be an argument of the call to differentiate [ad-bad-request]",
                       markers[i]);
      replace_instruction(call, LLVMGetOperand(call, 0));
    }
  EACH_OF (call, calls_of(arena, program, "__adlir_array"))
    replace_instruction(call, LLVMGetOperand(call, 0));
  EACH_OF (call, calls_of(arena, program, "__adlir_anywhere"))
    replace_instruction(call, LLVMConstNull(LLVMTypeOf(call)));
  return ok;
}

LlvmValues bound_functions(Arena *arena, LLVMModuleRef module) {
  LlvmValues inputs = markers_in(arena, module, "input"), found = {0};
  EACH (input, inputs)
    EACH_OF (user, users_of(arena, input)) {
      LLVMValueRef callee = is_call(user) ? LLVMIsAConstant(LLVMGetCalledValue(user)) : NULL;
      PUSH(arena, found, callee ? callee : function_of(user));
    }
  return found;
}
