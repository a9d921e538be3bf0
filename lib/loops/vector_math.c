/* glibc's libmvec computes several results of a math function at once, to within 4 ulps.
 * That is not libm's result, so it must not decide the path that the program takes. The runtime's
 * powers.c has faster forms of three functions, and for two of them forms that may. */
#include "ir/tables.h"
#include "ir/vectors.h"
#include "loops/loops.h"
#include "loops/vectorizer.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

enum { SSE_BYTES = 16, AVX_BYTES = 32, AVX512_BYTES = 64 };

static bool has_feature(const Ir *ir, Op function, const char *quoted) {
  Attr features = attr_of(function, "target_features");
  return features.ptr && strstr(print_attr(ir, features), quoted);
}

int register_bytes(const Ir *ir, Op function) {
  return has_feature(ir, function, "\"+avx512dq\"") ? AVX512_BYTES
         : has_feature(ir, function, "\"+avx2\"")   ? AVX_BYTES
                                                    : SSE_BYTES;
}

int vector_bytes(const Ir *ir, Op function) {
  return register_bytes(ir, function) > SSE_BYTES ? AVX_BYTES : SSE_BYTES;
}

/* As the x86-64 vector function ABI mangles it. */
static const char *vector_name(Ir *ir, Op op, int64_t bytes) {
  const Rule *rule = lanewise_rule(ir, op);
  int64_t size = size_of(ir, scalar_type(type_of(result(op, 0))));
  return format(ir->arena, "_ZGV%cN%d%.*s_%s%s", bytes == AVX_BYTES ? 'd' : 'b',
                (int)(bytes / size), rule->arity, "vvv", rule->libm, size == 4 ? "f" : "");
}

static bool is_in_runtime(Ir *ir, Op op, Op function, int64_t bytes) {
  const char *name = lanewise_rule(ir, op)->libm;
  return (same_text(name, "exp") || same_text(name, "pow") ||
          (same_text(name, "log") && may_be_approximate(op))) &&
         SAME(scalar_type(type_of(result(op, 0))), ir->f64) && bytes >= AVX_BYTES &&
         has_feature(ir, function, "\"+fma\"");
}

Value build_vector_call(const Builder *b, Op op, Values inputs) {
  Ir *ir = b->ir;
  Type type = type_of(inputs.items[0]);
  const char *name =
      is_in_runtime(ir, op, outer_function(ir, op), size_of(ir, type))
          ? format(ir->arena, "__adlir_%s_%s_%d", may_be_approximate(op) ? "near" : "exact",
                   lanewise_rule(ir, op)->libm, (int)member_count(type))
          : vector_name(ir, op, size_of(ir, type));
  return result(build_pure_call(b, name, type, inputs), 0);
}

static bool targets_glibc(const Ir *ir) {
  const char *triple = text_attr(ir, ir->module, "llvm.target_triple");
  return !ir->device && triple && starts_with(triple, "x86_64") && ends_with(triple, "linux-gnu");
}

static bool is_library_call(Ir *ir, Op op) {
  const Rule *rule = starts_with(op_name(op), "llvm.") ? NULL : lanewise_rule(ir, op);
  Type type = rule ? scalar_type(type_of(result(op, 0))) : (Type){0};
  return rule && *rule->libm && (SAME(type, ir->f32) || SAME(type, ir->f64));
}

/* LLVM computes a plain call's power in other ways if its base is constant, or its exponent a
 * constant half of a whole number. */
bool has_exact_vector_form(Ir *ir, Op op) {
  double number;
  if (!targets_glibc(ir) || may_be_approximate(op) || !is_library_call(ir, op) ||
      constant_float(ir, operand(op, 0), &number) ||
      (operand_count(op) == 2 && constant_float(ir, operand(op, 1), &number) && fabs(number) <= 2 &&
       2 * number == floor(2 * number)))
    return false;
  Op function = outer_function(ir, op);
  return is_in_runtime(ir, op, function, register_bytes(ir, function));
}

/* An op of a loop in lanes becomes a call for each vector of the widest form. */
static void call_in_parts(Ir *ir, Op op) {
  Type type = type_of(result(op, 0));
  int lanes = (int)member_count(type), size = (int)size_of(ir, scalar_type(type));
  Op function = outer_function(ir, op);
  int bytes =
      register_bytes(ir, function) < lanes * size ? register_bytes(ir, function) : lanes * size;
  bool own = is_in_runtime(ir, op, function, bytes);
  if (!own && (!may_be_approximate(op) || bytes < SSE_BYTES))
    return;
  int part = (own || bytes < AVX_BYTES ? bytes : AVX_BYTES) / size;
  Builder b = builder_before(ir, op);
  Values outputs = {0};
  for (int first = 0; first < lanes; first += part) {
    Values inputs = operands(ir, op);
    EACH (input, inputs)
      inputs.items[input_at] = build_slice(&b, input, first, 1, part);
    APPEND(ir->arena, outputs, build_lanes(&b, build_vector_call(&b, op, inputs)));
  }
  replace_op(op, VALUES(build_vector(&b, outputs)));
}

/* Which functions there are depends on glibc's version, so the installed library is asked. */
void mark_vector_math(Ir *ir) {
  void *library = targets_glibc(ir) ? dlopen("libmvec.so.1", RTLD_LAZY | RTLD_LOCAL) : NULL;
  if (!library)
    return;
  EACH_OF (op, nested_ops(ir, ir->module)) {
    if (!(may_be_approximate(op) || has_attr(op, MARK_VECTOR)) || !is_library_call(ir, op) ||
        !dlsym(library, vector_name(ir, op, SSE_BYTES)))
      continue;
    if (is_float(result(op, 0)))
      set_mark(op, MARK_VECTOR);
    else
      call_in_parts(ir, op);
  }
  dlclose(library);
}
