/* A contraction of memrefs becomes calls of the runtime's matrix product.
 *
 * Where the subscripts are linear, each loop moves each operand by a fixed stride, also in a
 * convolution. One loop is taken for the rows, one for the columns and one for the terms, and the
 * others stay around the call. */
#include "arrays/lower.h"

#include <mlir-c/AffineExpr.h>

enum { ROWS, COLUMNS, TERMS, ROLES };
enum { LEAST_PRODUCTS = 512, UNKNOWN_TRIPS = 64 };

/* Each operand's rows and columns, in the order a, b, c. */
static const int axes[3][2] = {{ROWS, TERMS}, {TERMS, COLUMNS}, {ROWS, COLUMNS}};

static bool is_linear_subscript(MlirAffineExpr subscript) {
  if (!mlirAffineExprIsABinary(subscript))
    return mlirAffineExprIsADim(subscript);
  MlirAffineExpr right = mlirAffineBinaryOpExprGetRHS(subscript);
  return is_linear_subscript(mlirAffineBinaryOpExprGetLHS(subscript)) &&
         (mlirAffineExprIsAAdd(subscript)
              ? is_linear_subscript(right)
              : mlirAffineExprIsAMul(subscript) && mlirAffineExprIsAConstant(right));
}

static int64_t coefficient(MlirAffineExpr subscript, int loop) {
  if (mlirAffineExprIsADim(subscript))
    return mlirAffineDimExprGetPosition(subscript) == loop;
  int64_t left = coefficient(mlirAffineBinaryOpExprGetLHS(subscript), loop);
  MlirAffineExpr right = mlirAffineBinaryOpExprGetRHS(subscript);
  return mlirAffineExprIsAAdd(subscript) ? left + coefficient(right, loop)
                                         : left * mlirAffineConstantExprGetValue(right);
}

static bool is_strided(const Ir *ir, Access access) {
  Type type = type_of(access.array), element = element_of(access.array);
  if (!mlirTypeIsAMemRef(type) || mlirMemRefTypeGetMemorySpace(type).ptr ||
      !(SAME(element, ir->f32) || SAME(element, ir->f64)))
    return false;
  for (int axis = 0; axis < rank_of(access.array); axis++)
    if (!is_linear_subscript(mlirAffineMapGetResult(access.map, axis)))
      return false;
  int64_t offset, *strides = NEW_ARRAY(ir->arena, int64_t, rank_of(access.array));
  return mlirLogicalResultIsSuccess(mlirMemRefTypeGetStridesAndOffset(type, strides, &offset));
}

static bool has_role(Accesses accesses, int loop, int role) {
  EACH (access, accesses)
    if (follows_loop(access.map, loop) !=
        (axes[access_at][0] == role || axes[access_at][1] == role))
      return false;
  return true;
}

/* Two entries of a product must not be one element. */
static bool share_subscript(MlirAffineMap map, int loop, int other) {
  for (int axis = 0; other >= 0 && axis < mlirAffineMapGetNumResults(map); axis++)
    if (coefficient(mlirAffineMapGetResult(map, axis), loop) &&
        coefficient(mlirAffineMapGetResult(map, axis), other))
      return true;
  return false;
}

static int64_t expected_trips(const Ir *ir, Value count) {
  Op constant = defined_by(ir, count, OP_ARITH_CONSTANT);
  return constant.ptr ? integer_attr(constant, "value") : UNKNOWN_TRIPS;
}

/* The longest loop for each role, or -1. Gives whether a call pays. */
static bool choose_loops(const Ir *ir, Accesses accesses, Values counts, int chosen[ROLES]) {
  double products = 1;
  int found = 0;
  for (int role = 0; role < ROLES; role++) {
    int64_t longest = 1;
    chosen[role] = -1;
    EACH (count, counts)
      if (has_role(accesses, count_at, role) && expected_trips(ir, count) >= longest &&
          (role != COLUMNS || !share_subscript(LAST(accesses).map, count_at, chosen[ROWS]))) {
        chosen[role] = count_at;
        longest = expected_trips(ir, count);
      }
    products *= (double)longest;
    found += chosen[role] >= 0;
  }
  return found >= 2 && products >= LEAST_PRODUCTS;
}

static Value stride_of_loop(const Builder *b, Access access, int loop) {
  Values strides = values_from(split_memref(b, access.array), 2 + rank_of(access.array));
  Value sum = build_size(b, 0);
  EACH (stride, strides) {
    int64_t factor = coefficient(mlirAffineMapGetResult(access.map, stride_at), loop);
    if (factor)
      sum = build_binary(b, OP_ADD, sum, build_binary(b, OP_MUL, stride, build_size(b, factor)));
  }
  return sum;
}

typedef struct {
  Accesses accesses;
  Values counts;
  int chosen[ROLES];
} Product;

static Value as_word(const Builder *b, Value index) {
  return build_value(b, OP_INDEX_CAST, b->ir->i64, VALUES(index));
}

static void call_product(const Builder *b, const Product *p, Values addresses) {
  Ir *ir = b->ir;
  Values inputs = {0};
  for (int role = 0; role < ROLES; role++)
    PUSH(ir->arena, inputs,
         p->chosen[role] < 0 ? build_size(b, 1) : as_word(b, p->counts.items[p->chosen[role]]));
  EACH (access, p->accesses)
    APPEND(ir->arena, inputs,
           VALUES(addresses.items[access_at],
                  stride_of_loop(b, access, p->chosen[axes[access_at][0]]),
                  stride_of_loop(b, access, p->chosen[axes[access_at][1]])));
  const char *name = runtime_name(ir, "multiply", element_of(LAST(p->accesses).array));
  build_external_call(b, name, (Type){0}, inputs);
}

static void build_outer_loops(const Builder *b, const Product *p, int loop, Values addresses) {
  while (loop == p->chosen[ROWS] || loop == p->chosen[COLUMNS] || loop == p->chosen[TERMS])
    loop++;
  if (loop == p->counts.count) {
    call_product(b, p, addresses);
    return;
  }
  Value index;
  Builder body = begin_range(b, &index);
  Values moved = {0};
  EACH (access, p->accesses) {
    Value distance =
        build_binary(&body, OP_MUL, as_word(&body, index), stride_of_loop(b, access, loop));
    PUSH(b->ir->arena, moved,
         build_indexed(&body, element_of(access.array), addresses.items[access_at], distance));
  }
  build_outer_loops(&body, p, loop + 1, moved);
  end_range(b, &body, p->counts.items[loop], NO_VALUES, NO_VALUES);
}

static void call_contraction(Ir *ir, const Structured *s) {
  Builder b = builder_before(ir, s->op);
  Product p = {all_accesses(ir, s)};
  EACH (access, p.accesses)
    if (!is_strided(ir, access))
      return;
  for (int loop = 0; loop < s->loops; loop++)
    PUSH(ir->arena, p.counts, trip_count(&b, s, loop));
  if (!choose_loops(ir, p.accesses, p.counts, p.chosen))
    return;
  Values addresses = {0};
  EACH (access, p.accesses)
    PUSH(ir->arena, addresses, address_of_memref(&b, access.array));
  build_outer_loops(&b, &p, 0, addresses);
  mlirOperationDestroy(s->op);
}

void call_contractions(Ir *ir) {
  Ops found = {0};
  EACH_OF (function, module_functions(ir))
    EACH_OF (op, nested_ops(ir, function))
      if (is_structured_op(op))
        PUSH(ir->arena, found, op);
  EACH_REVERSED (op, found) {
    Structured s = structured_of(ir, op);
    if (is_contraction(ir, &s))
      call_contraction(ir, &s);
  }
}
