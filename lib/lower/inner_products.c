/* In an inner request, a tiled product and each term of its derivative become a plain nest again,
 * which the request around it can tile in its turn. */
#include "adlir/runtime.h"
#include "analysis/library.h"
#include "ir/control.h"
#include "ir/tables.h"
#include "lower/lower.h"

enum { I, J, K, LOOPS };
enum { A, B, C, MATRICES };
/* The members of a shape. Each matrix has two strides, in elements. */
enum { ELEMENT_SIZE, FIRST_EXTENT = 2, FIRST_STRIDE = FIRST_EXTENT + LOOPS };

typedef struct {
  int matrix;
  Value start;
} Operand;

static Value build_entry(const Builder *b, Type type, Values shape, Operand x,
                         const Value *indices) {
  static const int axes[MATRICES][2] = {{I, K}, {K, J}, {I, J}};
  for (int i = 0; i < 2; i++) {
    Value stride = shape.items[FIRST_STRIDE + 2 * x.matrix + i];
    x.start = build_element(
        b, type, x.start,
        build_exact(b, OP_ARITH_MUL, b->ir->i64, VALUES(indices[axes[x.matrix][i]], stride)));
  }
  return x.start;
}

static Value build_step(const Builder *b, AdRounding rounding, Value x, Value y, Value sum) {
  Type type = type_of(sum);
  if (rounding == AD_FUSED_IN_ORDER)
    return build_value(b, OP_MUL_ADD, type, VALUES(x, y, sum));
  if (rounding == AD_IN_ORDER)
    return build_binary(b, OP_FLOAT_ADD, build_binary(b, OP_FLOAT_MUL, x, y), sum);
  Value term = build_primitive(b, rule_spelled(b->ir, "adlir_product"), VALUES(x, y), NULL);
  Named flags = {"fastmath", parse_attr(b->ir, "#arith.fastmath<reassoc,nsz,contract>")};
  return result(build_op(b, OP_FLOAT_ADD, TYPES(type), VALUES(term, sum), ATTRS(flags)), 0);
}

/* sums += x y, unless one of them is a shadow that there is none of. */
static void build_nest(const Builder *b, Values shape, AdRounding rounding, Operand x, Operand y,
                       Operand sums) {
  static const int order[LOOPS] = {I, K, J};
  Ir *ir = b->ir;
  EACH_OF (start, VALUES(x.start, y.start, sums.start))
    if (defined_by(ir, start, OP_NULL).ptr)
      return;
  int64_t size = 0;
  constant_integer(ir, shape.items[ELEMENT_SIZE], &size);
  Type type = size == sizeof(float) ? ir->f32 : ir->f64;
  Builder levels[LOOPS + 1] = {*b}, *body = &levels[LOOPS];
  Value indices[LOOPS];
  for (int i = 0; i < LOOPS; i++)
    levels[i + 1] = begin_loop(&levels[i], &indices[order[i]]);
  Value left = build_load(body, type, build_entry(body, type, shape, x, indices));
  Value right = build_load(body, type, build_entry(body, type, shape, y, indices));
  Value place = build_entry(body, type, shape, sums, indices);
  build_store(body, build_step(body, rounding, left, right, build_load(body, type, place)), place);
  for (int i = LOOPS; i--;)
    build_counted_loop(&levels[i], &levels[i + 1], shape.items[FIRST_EXTENT + order[i]], NO_VALUES,
                       NO_VALUES);
}

/* The calls that describe its matrices stand before it. */
static void expand_product(Ir *ir, Op call) {
  Builder b = builder_before(ir, call);
  int64_t rounding = 0;
  constant_integer(ir, operand(call, MATRICES), &rounding);
  build_nest(&b, values_from(operands(ir, call), MATRICES + 1), (AdRounding)rounding,
             (Operand){A, operand(call, A)}, (Operand){B, operand(call, B)},
             (Operand){C, operand(call, C)});
  Ops notes = {0};
  EACH_OP (op, mlirOperationGetBlock(call))
    if (kind_of(ir, op) == OP_CALL && is_described(ir, op) &&
        mlirOperationIsBeforeInBlock(op, call))
      PUSH(ir->arena, notes, op);
  for (int i = 0; i < MATRICES; i++)
    mlirOperationDestroy(POP(notes));
  mlirOperationDestroy(call);
}

static void expand_derivative(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  Values shape = values_from(operands(ir, op), MATRICES * MEMBER_COUNT);
  Operand values[MATRICES], shadows[MATRICES];
  for (int i = A; i < MATRICES; i++) {
    values[i] = (Operand){i, operand(op, i * MEMBER_COUNT + VALUES_MEMBER)};
    shadows[i] = (Operand){i, operand(op, i * MEMBER_COUNT + SHADOW_MEMBER)};
  }
  bool adjoint = ends_with(text_attr(ir, op, "routine"), "_adjoint");
  for (int i = A; i <= B; i++)
    build_nest(&b, shape, AD_IN_ANY_ORDER, shadows[adjoint ? C : i], values[!i],
               shadows[adjoint ? i : C]);
  mlirOperationDestroy(op);
}

void expand_inner_products(Ir *ir) {
  Ops products = {0};
  EACH_OF (op, nested_ops(ir, ir->module))
    if (calls_function(ir, op, NATIVE_PREFIX LOOP_PRODUCT))
      PUSH(ir->arena, products, op);
    else if (kind_of(ir, op) == OP_LIBRARY &&
             starts_with(text_attr(ir, op, "routine"), LOOP_PRODUCT))
      expand_derivative(ir, op);
  EACH (call, products)
    expand_product(ir, call);
}
