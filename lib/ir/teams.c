#include "ir/teams.h"

bool is_shared_by_team(const Ir *ir, Op access) {
  const char *sharing = text_attr(ir, access, "sharing");
  return sharing && (same_text(sharing, SHARED_BY_TEAM) || same_text(sharing, SHARED_BY_MAKER));
}

static Value own_entry(const Builder *b, Value frames) {
  Value rank = result(build_external_call(b, "__adlir_team_rank", b->ir->i32, NO_VALUES), 0);
  return build_element(b, b->ir->pointer, frames, build_resize(b, rank, b->ir->i64, false));
}

static void collect_frames(Ir *ir, Op team, Op call) {
  Builder b = builder_before(ir, team);
  Value size = build_resize(&b, operand(team, 0), ir->i64, false),
        word = build_size(&b, sizeof(void *));
  Value frames = pass_to_closure(
      ir, team, build_scratch(&b, build_binary(&b, OP_MUL, size, word), sizeof(void *)));
  b = builder_before(ir, terminator(function_body(team)));
  int last = result_count(call) - 1;
  set_space(ir, build_store(&b, result(call, last), own_entry(&b, frames)), RECORD_SPACE);
  mlirOperationSetOperand(b.before, last, frames);
  take_mark(team, "adds");
}

static void hand_out_frames(Ir *ir, Op call) {
  Builder b = builder_before(ir, call);
  Values inputs = values_from(operands(ir, call), 1);
  inputs.items[0] = build_load(&b, ir->pointer, own_entry(&b, inputs.items[0]));
  set_space(ir, definition(inputs.items[0]), RECORD_SPACE);
  mlirOperationSetOperands(call, inputs.count, inputs.items);
}

Op enclose_in_team(Ir *ir, Op call, Attrs flags, bool split) {
  Op team = enclose_call(ir, call, OP_PARALLEL, flags);
  take_mark(team, "linear");
  if (kind_of(ir, call) == OP_LINEAR_CALL)
    set_mark(team, "linear");
  else if (split && kind_of(ir, call) == OP_FORWARD_CALL)
    collect_frames(ir, team, call);
  else if (split)
    hand_out_frames(ir, call);
  return team;
}
