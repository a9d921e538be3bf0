/* Functions that are declared linear. Each call becomes what a model of a linear routine would be:
 * the runtime makes an operator of the function, its transpose and a copy of the other arguments,
 * and lib/runtime/solvers/operator.h's rule applies that. */
#include "import/requests/rules.h"

#include <string.h>

/* The operands of adlir_linear_sides. */
enum { INPUT, INPUT_COUNT, OUTPUT, OUTPUT_COUNT, SIZE };

typedef struct {
  Rules *r;

  int input, output; /* Among the parameters. */
  LLVMTypeRef captured, word;
} Linear;

static int place_among(LlvmValues parameters, LLVMValueRef value) {
  EACH (parameter, parameters)
    if (parameter == value)
      return parameter_at;
  return -1;
}

static LLVMValueRef find_marker(Arena *arena, LLVMValueRef function) {
  EACH_OF (one, instructions_of(arena, function))
    if (is_call(one) && strstr(name_of(LLVMGetCalledValue(one)), "adlir_linear_sides"))
      return one;
  return NULL;
}

/* It takes the other arguments, the input and the output, and gives any integer that the function
 * does.
 */
static LLVMValueRef build_runner(const Linear *l, LLVMValueRef function) {
  Rules *r = l->r;
  LLVMValueRef runner = begin_helper(
      r, function, l->word, LIST(LlvmTypes, LLVMTypeRef, r->pointer, r->pointer, r->pointer));
  LlvmValues arguments = {0};
  EACH_OF (parameter, parameters_of(r->arena, function)) {
    LLVMValueRef slot = LLVMBuildStructGEP2(r->builder, l->captured, LLVMGetParam(runner, 0),
                                            (unsigned)parameter_at, "");
    PUSH(r->arena, arguments,
         parameter_at == l->output  ? LLVMGetParam(runner, 2)
         : parameter_at == l->input ? LLVMGetParam(runner, 1)
                                    : LLVMBuildLoad2(r->builder, LLVMTypeOf(parameter), slot, ""));
  }
  LLVMValueRef result = build_plain_call(r->builder, function, arguments);
  bool counts = is_kind(LLVMTypeOf(result), LLVMIntegerTypeKind);
  LLVMBuildRet(r->builder,
               counts ? build_converted(r->builder, result, l->word) : LLVMConstNull(l->word));
  return runner;
}

/* The other arguments follow once more, so that the check sees whether they have derivatives. */
static LLVMValueRef open_operator(const Linear *l, LlvmValues parameters, const LLVMValueRef *sides,
                                  LLVMValueRef transposed) {
  Rules *r = l->r;
  LLVMValueRef captured = LLVMBuildAlloca(r->builder, l->captured, "");
  LlvmValues arguments = {0};
  APPEND(r->arena, arguments,
         LLVM_VALUES(captured, LLVMSizeOf(l->captured), r->runner, transposed, sides[INPUT_COUNT],
                     sides[OUTPUT_COUNT], sides[SIZE],
                     LLVMConstInt(l->word, l->input == l->output, false)));
  LlvmTypes types = value_types(r->arena, arguments);
  EACH (parameter, parameters)
    if (parameter_at != l->input && parameter_at != l->output) {
      LLVMBuildStore(
          r->builder, parameter,
          LLVMBuildStructGEP2(r->builder, l->captured, captured, (unsigned)parameter_at, ""));
      PUSH(r->arena, arguments, parameter);
    }
  static const char name[] = "__adlir_open_linear";
  LLVMTypeRef type = LLVMFunctionType(l->word, types.items, (unsigned)types.count, true);
  LLVMValueRef open =
      LLVMGetOrInsertFunction(LLVMGetGlobalParent(r->original), name, strlen(name), type);
  return LLVMBuildCall2(r->builder, type, open, arguments.items, (unsigned)arguments.count, "");
}

static void build_shim(const Linear *l, LLVMValueRef transposed) {
  Rules *r = l->r;
  LlvmTypes types = value_types(r->arena, parameters_of(r->arena, r->original));
  r->shim = begin_helper(r, r->original, r->returned, types);
  LlvmValues parameters = parameters_of(r->arena, r->shim);
  LLVMValueRef counts = LLVMBuildAlloca(r->builder, LLVMArrayType2(l->word, SIZE + 1), ""),
               sides[SIZE + 1];
  LlvmValues arguments = {0};
  APPEND(r->arena, arguments, parameters);
  PUSH(r->arena, arguments, counts);
  build_plain_call(r->builder, r->sides, arguments);
  for (int i = 0; i <= SIZE; i++)
    sides[i] = LLVMBuildLoad2(r->builder, l->word,
                              build_byte_offset(r->builder, counts, UINT64_C(8) * i), "");
  LLVMValueRef in = parameters.items[l->input], out = parameters.items[l->output];
  LLVMValueRef map = open_operator(l, parameters, sides, transposed),
               one = LLVMConstInt(l->word, 1, false);
  build_runtime_call(r->arena, r->builder, "__adlir_linear", NULL,
                     LLVM_VALUES(in, sides[SIZE], sides[INPUT_COUNT], one, one, one, out,
                                 sides[SIZE], sides[OUTPUT_COUNT], one, one, one, map,
                                 LLVMConstNull(l->word)));
  for (int side = INPUT; side <= OUTPUT; side += OUTPUT)
    build_runtime_call(r->arena, r->builder, side == INPUT ? "__adlir_reads" : "__adlir_updates",
                       NULL,
                       LLVM_VALUES(side == INPUT ? in : out,
                                   LLVMBuildMul(r->builder, sides[side + 1], sides[SIZE], "")));
  LLVMValueRef result = build_runtime_call(r->arena, r->builder, "__adlir_run_linear", l->word,
                                           LLVM_VALUES(map, in, out));
  build_runtime_call(r->arena, r->builder, "__adlir_close_operator", NULL, LLVM_VALUES(map));
  build_return(r->builder, is_kind(r->returned, LLVMVoidTypeKind)
                               ? NULL
                               : build_converted(r->builder, result, r->returned));
}

static bool has_same_parameters(Arena *arena, LLVMValueRef function, LLVMValueRef other,
                                int extra) {
  LlvmValues own = parameters_of(arena, function), others = parameters_of(arena, other);
  bool same = own.count + extra == others.count;
  EACH (parameter, own)
    same = same && LLVMTypeOf(parameter) == LLVMTypeOf(others.items[parameter_at]);
  return same;
}

bool adapt_linear(Rules *r) {
  LLVMContextRef context = LLVMGetTypeContext(r->real);
  if (!has_plain_signature(r->original) || is_float_type(r->returned))
    return refuse_rule(r, r->transposed,
                       "is for a function that returns a float, or takes a large struct");
  if (!has_same_parameters(r->arena, r->original, r->transposed, 0) ||
      !has_same_parameters(r->arena, r->original, r->sides, 1))
    return refuse_rule(r, r->transposed,
                       "and the declaration must have that function's parameters");
  clean_up_function(r->sides, "sroa");
  LLVMValueRef marker = find_marker(r->arena, r->sides);
  LlvmValues named = parameters_of(r->arena, r->sides);
  LlvmTypes types = value_types(r->arena, parameters_of(r->arena, r->original));
  Linear l = {r, marker ? place_among(named, LLVMGetOperand(marker, INPUT)) : -1,
              marker ? place_among(named, LLVMGetOperand(marker, OUTPUT)) : -1,
              LLVMStructTypeInContext(context, types.items, (unsigned)types.count, false),
              LLVMInt64TypeInContext(context)};
  if (l.input < 0 || l.output < 0)
    return refuse_rule(r, r->transposed, "must have parameters as its input and its output");
  r->runner = build_runner(&l, r->original);
  build_shim(&l, r->transposed == r->original ? r->runner : build_runner(&l, r->transposed));
  return true;
}
