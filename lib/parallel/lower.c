/* Lowers ad.parallel to a call of the runtime. The arguments wait in a record on the stack,
 * with the address of a row of results for each thread, which are summed in the threads' order. */
#include "lower/lower.h"
#include "adlir/runtime.h"
#include "ir/control.h"
#include "ir/observers.h"
#include "ir/report.h"
#include "ir/teams.h"

#include <mlir-c/Dialect/LLVM.h>

typedef struct {
  Ir *ir;
  Op op;
  Types inputs, outputs;
  Type record, row;
} Team;

static Type record_type(const Ir *ir, Types members) {
  return mlirLLVMStructTypeLiteralGet(ir->context, members.count, members.items, false);
}

static Value member_address(const Builder *b, Type record, Value base, int at) {
  return build_offset(b, base, member_offset(b->ir, record, at));
}

static Values load_members(const Builder *b, Type record, Value base) {
  Values members = {0};
  for (int i = 0; i < member_count(record); i++) {
    Value member = build_load(b, member_type(record, i), member_address(b, record, base, i));
    PUSH(b->ir->arena, members, result(unaligned(definition(member)), 0));
  }
  return members;
}

static void store_members(const Builder *b, Type record, Value base, Values members) {
  EACH (member, members)
    unaligned(build_store(b, member, member_address(b, record, base, member_at)));
}

/* An AdTeamBody. */
static Op build_member(const Team *t) {
  Ir *ir = t->ir;
  Op body = begin_callback(ir, t->op, "member", TYPES(ir->pointer, ir->i32, ir->pointer));
  Builder b = builder_at_end(ir, function_body(body), location_of(body));
  Values given = block_arguments(ir, b.block), inputs = load_members(&b, t->record, given.items[0]);
  Value rows = POP(inputs);
  if (has_attr(t->op, "arena"))
    LAST(inputs) = LAST(given);
  EACH_OF (argument, block_arguments(ir, function_body(t->op)))
    mlirValueReplaceAllUsesOfWith(argument, inputs.items[argument_at]);
  Op end = terminator(function_body(t->op));
  move_ops(&b, mlirBlockGetFirstOperation(function_body(t->op)), end);
  Values outputs = operands(ir, end);
  store_members(&b, t->row, build_element(&b, t->row, rows, given.items[1]), outputs);
  build_effect(&b, OP_LLVM_RETURN, NO_VALUES);
  return body;
}

static Value build_sum(const Builder *b, Value sum, Value term) {
  Ir *ir = b->ir;
  Type type = type_of(sum);
  if (!is_struct_type(type))
    return is_pointer(sum) ? sum
                           : build_binary(b, is_integer(sum) ? OP_ADD : OP_FLOAT_ADD, sum, term);
  for (int64_t i = 0; i < member_count(type); i++) {
    Named position = {"position", mlirDenseI64ArrayGet(ir->context, 1, &i)};
    Types own = TYPES(member_type(type, i));
    Value left = result(build_op(b, OP_EXTRACT_VALUE, own, VALUES(sum), ATTRS(position)), 0);
    Value right = result(build_op(b, OP_EXTRACT_VALUE, own, VALUES(term), ATTRS(position)), 0);
    Values inputs = VALUES(sum, build_sum(b, left, right));
    sum = result(build_op(b, OP_INSERT_VALUE, TYPES(type), inputs, ATTRS(position)), 0);
  }
  return sum;
}

static Values sum_rows(const Team *t, const Builder *b, Value rows, Value size) {
  Value index, one = build_size(b, 1);
  Values first = load_members(b, t->row, rows), next = {0};
  Builder body = begin_loop(b, &index);
  Value row = build_element(&body, t->row, rows, build_binary(&body, OP_ADD, index, one));
  EACH_OF (term, load_members(&body, t->row, row)) {
    Value sum = build_sum(&body, add_argument(&body, type_of(term)), term);
    PUSH(t->ir->arena, next, sum);
  }
  return build_counted_loop(b, &body, build_binary(b, OP_SUB, size, one), first, next).results;
}

static int64_t flags_of(Op team) {
  bool adds = has_attr(team, "adds");
  bool turns = has_attr(team, "turns") || (adds && has_attr(team, "reverse_turns"));
  return (adds ? AD_TEAM_ADDS : 0) | (turns ? AD_TEAM_TURNS : 0) |
         (has_attr(team, "events") ? AD_TEAM_EVENTS : 0) |
         (has_attr(team, "nested") ? AD_TEAM_NESTED : 0);
}

/* A function of the same type, which one thread calls. */
static Op build_fork(const Team *t) {
  Ir *ir = t->ir;
  Location location = unscoped_location(t->op);
  Op fork = begin_function(ir, t->op, "fork");
  Builder b = builder_at_end(ir, function_body(fork), location);
  Values inputs = {0};
  EACH (type, t->inputs)
    PUSH(ir->arena, inputs, add_argument(&b, type));
  Value record = build_variable(&b, t->record);
  Value size = build_resize(&b, inputs.items[0], ir->i64, false);
  Value rows = build_alloca(&b, t->row, size, alignment_of(ir, t->row));
  Value tape = has_attr(t->op, "arena") ? LAST(inputs) : build_null(&b, ir->pointer);
  PUSH(ir->arena, inputs, rows);
  store_members(&b, t->record, record, inputs);
  build_external_call(&b, "__adlir_team_run", (Type){0},
                      VALUES(inputs.items[0], build_integer(&b, ir->i32, flags_of(t->op)),
                             build_address(&b, build_member(t)), record, tape,
                             build_string(&b, position_text(ir, location))));
  finish_function(&b, fork, sum_rows(t, &b, rows, size));
  add_function_flag(ir, fork, "noinline");
  return fork;
}

static void lower_team(Ir *ir, Op op) {
  Team t = {ir, op, types_of(ir, operands(ir, op)), types_of(ir, results(ir, op))};
  Types members = {0};
  APPEND(ir->arena, members, t.inputs);
  PUSH(ir->arena, members, ir->pointer);
  t.record = record_type(ir, members);
  t.row = record_type(ir, t.outputs);
  replace_call(ir, op, build_fork(&t), operands(ir, op));
}

static void lower_wait(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  Values inputs = operands(ir, op);
  const char *name = kind_of(ir, op) == OP_EVENT ? "event"
                     : has_attr(op, "last")      ? "recall_last"
                     : inputs.count              ? "recall"
                     : has_attr(op, "reverse")   ? "reverse_barrier"
                                                 : "barrier";
  if (has_attr(op, "reverse"))
    PUSH(ir->arena, inputs, build_string(&b, position_text(ir, b.location)));
  Op call = build_external_call(&b, format(ir->arena, "__adlir_team_%s", name),
                                result_count(op) ? ir->i64 : (Type){0}, inputs);
  replace_op(op, results(ir, call));
}

void lower_teams(Ir *ir) {
  Ops ops = nested_ops(ir, ir->module);
  EACH_REVERSED (op, ops) {
    OpKind kind = kind_of(ir, op);
    if (kind == OP_TEAM_BARRIER || kind == OP_EVENT || kind == OP_RECALL)
      lower_wait(ir, op);
    else if (kind == OP_PARALLEL)
      lower_team(ir, op);
  }
}
