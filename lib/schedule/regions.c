/* A pass that has to see every access of a loop opens the teams that the loop calls: each becomes
 * an scf.if on its size, which holds the ad.team and one thread's code. Closing makes it a call
 * again.
 */
#include "ir/motion.h"
#include "ir/symbols.h"
#include "ir/teams.h"
#include "schedule/checkpoint.h"

static const char plain_mark[] = "ad.plain"; /* The call was not an ad.call. */

void open_team(Ir *ir, Op call) {
  Builder b = builder_before(ir, call);
  Block body = function_body(referenced_symbol(ir, call));
  Arm team = begin_arm(&b), none = begin_arm(&b);
  Map values = {0};
  map_values(ir, &values, block_arguments(ir, body), operands(ir, call));
  EACH_OP (op, body)
    if (!SAME(op, terminator(body)))
      clone_op(&team.builder, op, &values);
  team.yields = mapped_values(ir, &values, operands(ir, terminator(body)));
  EACH (value, team.yields)
    PUSH(ir->arena, none.yields,
         build_value(&none.builder, is_linear(value) ? OP_LINEAR_ZERO : OP_POISON, type_of(value),
                     NO_VALUES));
  Value runs = build_compare(&b, SGT, operand(call, 0), build_integer(&b, ir->i32, 0));
  Op opened = build_if(&b, runs, team, none);
  if (kind_of(ir, call) != OP_LINEAR_CALL)
    set_mark(opened, plain_mark);
  replace_op(call, results(ir, opened));
}

static void close_team(Ir *ir, Op opened) {
  Op function = begin_function(ir, enclosing_function(ir, opened), "team");
  Builder body = builder_at_end(ir, function_body(function), location_of(opened));
  Builder b = builder_before(ir, opened);
  add_argument(&body, ir->i32);
  move_ops_from(&body, mlirBlockGetFirstOperation(region_block(opened, 0)));
  Values inputs = VALUES(operand(definition(operand(opened, 0)), 0));
  APPEND(ir->arena, inputs, capture_values(ir, function));
  Op yield = terminator(body.block);
  Values outputs = operands(ir, yield);
  mlirOperationDestroy(yield);
  finish_function(&body, function, outputs);
  OpKind kind = has_attr(opened, plain_mark) ? OP_FUNCTION_CALL : OP_LINEAR_CALL;
  replace_op(opened, results(ir, build_call(&b, kind, function, types_of(ir, outputs), inputs)));
}

void close_teams(Ir *ir) {
  Ops teams = nested_ops_of_kind(ir, ir->module, OP_TEAM);
  EACH_REVERSED (team, teams)
    if (kind_of(ir, parent_op(team)) == OP_IF)
      close_team(ir, parent_op(team));
}
