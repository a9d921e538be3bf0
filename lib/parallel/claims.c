/* Has each addition to a shared shadow claim its place, and each read of one gather it first. */
#include "parallel/claims.h"

#include "adlir/runtime.h"
#include "ir/control.h"
#include "ir/teams.h"
#include "lower/lower.h"

enum { CLAIM_SPACE = -(1 << 28) };

Value shadow_address(Op access) { return operand(access, operand_count(access) - 1); }

int64_t shadow_size(Ir *ir, Op access) {
  Value value = result_count(access) ? result(access, 0) : operand(access, 0);
  return size_of(ir, bridge_linear_element(type_of(value)));
}

bool is_exclusive(const Ir *ir, Op accumulate) {
  EACH_USE (use, shadow_address(accumulate)) {
    Op take = mlirOpOperandGetOwner(use);
    if (kind_of(ir, take) == OP_LINEAR_TAKE &&
        SAME(mlirOperationGetBlock(take), mlirOperationGetBlock(accumulate)) &&
        SAME(type_of(result(take, 0)), type_of(operand(accumulate, 0))) &&
        mlirOperationIsBeforeInBlock(take, accumulate))
      return true;
  }
  return false;
}

static Value recent_claims(const Builder *b, Map *tables) {
  Ir *ir = b->ir;
  Op function = enclosing_function(ir, b->before);
  if (!map_get(tables, function.ptr)) {
    Builder start = builder_at_entry(ir, b->before);
    Op call = build_external_call(&start, "__adlir_recent_claims", ir->pointer, NO_VALUES);
    map_put(ir->arena, tables, function.ptr, result(call, 0).ptr);
  }
  return (Value){map_get(tables, function.ptr)};
}

static Value read_claim(const Builder *b, Value claim, size_t member) {
  Value word = build_load(b, b->ir->i64, build_offset(b, claim, (int64_t)member));
  set_space(b->ir, definition(word), CLAIM_SPACE);
  return word;
}

/* The result is made from an integer, as it may lie in another object than the address does. */
Value build_claim(const Builder *b, Map *tables, Value address, int64_t size) {
  Ir *ir = b->ir;
  Value bits = build_resize(b, address, ir->i64, false);
  Value slot = build_binary(b, OP_UDIV, bits, build_size(b, AD_CLAIM_BYTES));
  slot = build_binary(b, OP_AND, slot, build_size(b, AD_RECENT_CLAIMS - 1));
  slot =
      build_binary(b, OP_ADD, slot, build_size(b, size == sizeof(double) ? AD_RECENT_CLAIMS : 0));
  Value claim = build_element(b, ir->i8, recent_claims(b, tables),
                              build_binary(b, OP_MUL, slot, build_size(b, sizeof(AdClaim))));
  Value first = build_binary(b, OP_AND, bits, build_size(b, -AD_CLAIM_BYTES | (size - 1)));
  Arm known = begin_arm(b), unknown = begin_arm(b);
  known.yields = VALUES(read_claim(&known.builder, claim, offsetof(AdClaim, distance)));
  Op call = build_external_call(&unknown.builder, "__adlir_claim", ir->i64,
                                VALUES(bits, build_size(&unknown.builder, size)));
  add_function_flag(ir, referenced_symbol(ir, call), "cold");
  unknown.yields = results(ir, call);
  Value found = build_compare(b, EQ, read_claim(b, claim, offsetof(AdClaim, first)), first);
  Value distance = result(build_if(b, found, known, unknown), 0);
  return build_value(b, OP_INT_TO_POINTER, ir->pointer,
                     VALUES(build_binary(b, OP_ADD, bits, distance)));
}

static void lower_access(Ir *ir, Map *tables, Op op) {
  Builder b = builder_before(ir, op);
  OpKind kind = kind_of(ir, op);
  if (kind == OP_LINEAR_ACCUMULATE && !is_exclusive(ir, op))
    mlirOperationSetOperand(op, 1,
                            build_claim(&b, tables, shadow_address(op), shadow_size(ir, op)));
  else if (kind == OP_LINEAR_TAKE || kind == OP_LINEAR_LOAD)
    build_external_call(&b, "__adlir_gather", (Type){0},
                        VALUES(shadow_address(op), build_size(&b, shadow_size(ir, op))));
  take_mark(op, "sharing");
}

void lower_shared_accesses(Ir *ir) {
  Map tables = {0};
  EACH_OF (op, nested_ops(ir, ir->module))
    if (is_shared_by_team(ir, op))
      lower_access(ir, &tables, op);
}
