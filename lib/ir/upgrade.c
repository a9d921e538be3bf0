/* Version 1 says in attributes what is now said in ops. dialects/Marks.td lists them. */
#include "ir/forms.h"
#include "ir/motion.h"
#include "ir/report.h"
#include "ir/teams.h"

enum { FORMAT_VERSION = 2 };

static void upgrade_function(Ir *ir, Op function) {
  adopt_notes(ir, function);
  /* Nothing says which generated functions may be inlined. */
  if (kind_of(ir, function) == OP_FUNCTION && has_attr(function, "llvm.linkage"))
    set_mark(function, "no_inline");
  bool given = take_mark(function, MARK_OLD_ARENA);
  Block body = function_body(function);
  if (!(take_mark(function, MARK_OLD_BORROWS) || given) || IS_NULL(body))
    return;
  Builder b = builder_at_start(ir, body, location_of(function));
  Values arguments = block_arguments(ir, body);
  build_effect(&b, OP_BORROW, given && arguments.count ? VALUES(LAST(arguments)) : NO_VALUES);
}

/* `teams` has the ad.team of each function that holds one. */
static void upgrade_call(Ir *ir, Op op, const Map *teams) {
  bool joint = take_mark(op, MARK_OLD_JOINT), replay = take_mark(op, MARK_OLD_REPLAY);
  bool rewinds = take_mark(op, MARK_OLD_REWIND);
  Op callee = referenced_symbol(ir, op), team = {map_get(teams, callee.ptr)};
  if (team.ptr && !is_request(ir, op))
    op = enclose_in_team(ir, op, attrs_of(ir, team), holds_kind(ir, callee, OP_TURN));
  if (joint || replay)
    op = enclose_call(ir, op, replay ? OP_REPLAYED : OP_FUSED, NO_ATTRS);
  if (joint && !replay && !rewinds)
    set_mark(op, "keeps_tape");
  if (rewinds && !is_linear_call(ir, op))
    rewind_around(ir, op);
}

static void rename_attr(Op op, const char *old, const char *name) {
  Attr value = attr_of(op, old);
  if (take_mark(op, old))
    set_attr(op, name, value);
}

static void upgrade_op(Ir *ir, Op op, const Map *teams) {
  rename_attr(op, MARK_OLD_EARLY, "early");
  rename_attr(op, MARK_OLD_SHARING, "sharing");
  if (kind_of(ir, op) == OP_SCRATCH)
    set_attr(op, MARK_BLOCK, string_attr(ir, UNKNOWN_BLOCK));
  if (is_function(ir, op)) {
    upgrade_function(ir, op);
  } else if (has_attr(op, "callee")) {
    upgrade_call(ir, op, teams);
  } else if (take_mark(op, MARK_OLD_DOOMED) && !result_count(op)) {
    Builder b = builder_before(ir, op), stop = take_body(ir, op);
    build_abort_if(&b, operand(op, 0), &stop);
    mlirOperationDestroy(op);
  }
}

void upgrade_module(Ir *ir) {
  int64_t version = integer_attr(ir->module, MARK_VERSION);
  if (version > FORMAT_VERSION)
    report(ir, ir->module,
           "this module has version %d of the format, and this Adlir reads %d and earlier",
           (int)version, FORMAT_VERSION);
  if (version >= FORMAT_VERSION)
    return;
  Ops ops = nested_ops(ir, ir->module), markers = nested_ops_of_kind(ir, ir->module, OP_TEAM);
  Map teams = {0};
  EACH (marker, markers)
    map_put(ir->arena, &teams, parent_op(marker).ptr, marker.ptr);
  bool ours = false;
  EACH (op, ops) {
    ours |= starts_with(op_name(op), "ad.");
    upgrade_op(ir, op, &teams);
  }
  EACH (marker, markers)
    mlirOperationDestroy(marker);
  if (ours)
    set_attr(ir->module, MARK_VERSION, mlirIntegerAttrGet(ir->i64, FORMAT_VERSION));
}
