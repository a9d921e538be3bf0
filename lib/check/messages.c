#include "check/messages.h"

#include "ir/forms.h"

#include <stdarg.h>
#include <string.h>

enum { TRAIL_NOTES = 3, CALL_NOTES = 12 };

static Location place_of(const Program *p, Op op) {
  return location_of(has_line(location_of(op)) ? op : p->request);
}

static const char *parameter_name(const Program *p, int at) {
  Attr names = attr_of(p->request, "names");
  if (names.ptr && at < mlirArrayAttrGetNumElements(names))
    return text_of(p->ir, mlirArrayAttrGetElement(names, at));
  return format(p->ir->arena, "argument %d of '%s'", at + 1, display_name(p->ir, p->root));
}

bool leads_to(const Program *p, Value pointer, const void *node) {
  EACH_OF (one, reachable_nodes(p, cell_of(p, pointer)))
    if (one == node)
      return true;
  return false;
}

/* The root's parameter that is, or leads to, the thing with this key; or -1. */
static int parameter_with(const Program *p, const void *key, bool active) {
  EACH_OF (parameter, block_arguments(p->ir, function_body(p->root)))
    if ((activity_of(p, parameter_at) != ACTIVITY_CONST) == active &&
        (parameter.ptr == key || leads_to(p, parameter, key)))
      return parameter_at;
  return -1;
}

/* The ops that computed the values among the causes, from the input onwards, one for each line. */
static Ops trail_of(const Program *p, Causes causes, Op end) {
  Map makers = {0}, lines = {0};
  EACH (step, p->steps)
    for (int i = 0; i < result_count(step.op) && has_line(location_of(step.op)); i++)
      map_put(p->ir->arena, &makers, result(step.op, i).ptr, step.op.ptr);
  Ops trail = {0};
  EACH_REVERSED (key, causes) {
    Op op = {map_get(&makers, key)};
    if (IS_NULL(op) || mlirOperationGetNumRegions(op))
      continue;
    if (map_add(p->ir->arena, &lines, source_line(p->ir, location_of(op))) &&
        (!trail.count ||
         source_line(p->ir, location_of(op)) != source_line(p->ir, place_of(p, end))))
      PUSH(p->ir->arena, trail, op);
  }
  return trail;
}

static int source_parameter(const Program *p, Causes causes, Ops trail) {
  bool loaded = trail.count && kind_of(p->ir, trail.items[0]) == OP_LOAD;
  Value address = loaded ? operand(trail.items[0], 0) : NO_VALUE;
  int at = parameter_with(p, LAST(causes), true);
  if (at < 0 && loaded)
    at = root_parameter_of(p, address);
  if (at < 0 && loaded)
    at = parameter_with(p, cell_of(p, address).node, true);
  EACH_REVERSED (key, causes)
    at = at < 0 ? parameter_with(p, key, true) : at;
  return at;
}

static void add_origin(const Program *p, Op op, const void *lost, Notes *notes) {
  Arena *arena = p->ir->arena;
  Causes causes = lost ? causes_of(p, lost) : (Causes){0};
  Ops trail = trail_of(p, causes, op);
  int at = causes.count ? source_parameter(p, causes, trail) : -1;
  if (at < 0 && !trail.count)
    return;
  PUSH(arena, *notes,
       (BridgeNote){
           place_of(p, trail.count ? trail.items[0] : p->root),
           format(arena, "the derivative comes from %s", at < 0 ? "here" : parameter_name(p, at))});
  for (int i = trail.count > TRAIL_NOTES ? trail.count - TRAIL_NOTES + 1 : 1; i < trail.count; i++)
    PUSH(arena, *notes, (BridgeNote){location_of(trail.items[i]), "and passes through here"});
}

static Op first_call_of(const Program *p, Op function) {
  Ir *ir = p->ir;
  Map *calls = RECORD(ir->arena, &ir->reported, p, Map);
  if (!calls->entries.count)
    EACH (step, p->steps)
      if (step.role == ROLE_CALL && !map_get(calls, callee_of(ir, step.op).ptr))
        map_put(ir->arena, calls, callee_of(ir, step.op).ptr, step.op.ptr);
  return (Op){map_get(calls, function.ptr)};
}

/* The steps list a function after a caller, so the first calls lead to the root. */
static void add_calls(const Program *p, Op op, Notes *notes) {
  Ir *ir = p->ir;
  Map lines = {0};
  map_add(ir->arena, &lines, source_line(ir, place_of(p, op)));
  map_add(ir->arena, &lines, source_line(ir, location_of(p->request)));
  for (int left = CALL_NOTES; op.ptr && left;) {
    EACH_OF (position, user_positions(ir->arena, location_of(op)))
      if (left && map_add(ir->arena, &lines, source_line(ir, position))) {
        PUSH(ir->arena, *notes, (BridgeNote){position, "called from here"});
        left--;
      }
    Op function = enclosing_function(ir, op);
    op = SAME(function, p->root) ? (Op){0} : first_call_of(p, function);
  }
}

static Notes with_context(const Program *p, Op op, Notes notes, const char *hint) {
  Ir *ir = p->ir;
  if (hint)
    PUSH(ir->arena, notes, (BridgeNote){place_of(p, op), advice_at(ir, place_of(p, op), hint)});
  if (SAME(op, p->request))
    return notes;
  add_calls(p, op, &notes);
  /* The crate and the C++ headers ask on the user's behalf, and for a function of their own. */
  if (has_line(location_of(p->request)) &&
      !user_positions(ir->arena, location_of(p->request)).count)
    return notes;
  PUSH(ir->arena, notes,
       (BridgeNote){location_of(p->request),
                    format(ir->arena, "in the derivative of '%s', asked for here",
                           display_name(ir, p->root))});
  return notes;
}

static void emit(const Program *p, Op op, const char *text, Notes notes, const char *hint) {
  report_with_notes(p->ir, place_of(p, op), text, with_context(p, op, notes, hint));
}

/* An op that has no rule is refused wherever a derivative may reach it. */
static bool stands_for_op(const Ir *ir, Op op) {
  const char *callee = text_attr(ir, op, "callee");
  return callee && find_symbol(ir, format(ir->arena, "%s" SET_ASIDE, callee)).ptr;
}

bool is_certain(const Program *p, Loss loss) {
  if (stands_for_op(p->ir, loss.op))
    return true;
  bool any = loss.global.ptr ? map_get(&p->certain, loss.global.ptr) != NULL : !loss.suspects.count;
  EACH (suspect, loss.suspects)
    any |= is_certain_value(p->ir, &p->certain, suspect);
  return any && map_get(&p->certain, loss.op.ptr);
}

static void add_guard(const Program *p, Loss loss, Op at, const char *text, Notes notes) {
  Ir *ir = p->ir;
  Builder b = builder_before(ir, loss.op);
  b.location = place_of(p, at);
  const char *message = text;
  EACH_OF (note, with_context(p, at, notes, loss.hint))
    message =
        format(ir->arena, "%s\n%s: note: %s", message, position_text(ir, note.location), note.text);
  Op guard =
      build_op(&b, OP_GUARD, NO_TYPES, loss.suspects, ATTRS({"message", string_attr(ir, message)}));
  remark(ir, guard, "guarded at run time: %s", text);
}

static void report_at_op(const Program *p, Loss loss, Op at, const char *text, Notes notes) {
  Ir *ir = p->ir;
  if (!is_certain(p, loss)) {
    add_guard(p, loss, at, text, notes);
  } else if (!loss.may_repeat ||
             map_add(ir->arena, &ir->reported,
                     intern(ir, text_ref(format(ir->arena, "%p %s", p->request.ptr, text))))) {
    add_origin(p, loss.op, loss.lost, &notes);
    emit(p, at, text, notes, loss.hint);
  }
}

void report_loss(const Program *p, Loss loss, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  const char *text = format_list(p->ir->arena, pattern, arguments);
  va_end(arguments);
  report_at_op(p, loss, loss.op, text, (Notes){0});
}

void refuse(const Program *p, Op op, const char *hint, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  const char *text = format_list(p->ir->arena, pattern, arguments);
  va_end(arguments);
  emit(p, op, text, (Notes){0}, hint);
}

void refuse_losing(const Program *p, Op op, const void *lost, const char *hint, const char *text) {
  Notes notes = {0};
  add_origin(p, op, lost, &notes);
  emit(p, op, text, notes, hint);
}

/* The ad.no_diff that the address may have come from, or null. */
static Op marked_place(const Program *p, Value address) {
  Op direct = defined_by(p->ir, base_of(p->ir, address), OP_NO_DIFF);
  if (direct.ptr || root_parameter_of(p, address) >= 0)
    return direct;
  EACH (step, p->steps)
    if (step.role == ROLE_NO_DIFF && leads_to(p, result(step.op, 0), cell_of(p, address).node))
      return step.op;
  return (Op){0};
}

static void report_marked_store(const Program *p, Loss loss, Op place) {
  Arena *arena = p->ir->arena;
  const char *name = text_attr(p->ir, place, "name"), *dot = strrchr(name, '.');
  Notes notes = {0};
  if (has_attr(place, "declared"))
    PUSH(arena, notes,
         (BridgeNote){mlirLocationFromAttribute(attr_of(place, "declared")),
                      format(arena, "'%s' is declared AD_NO_DIFF here", dot ? dot + 1 : name)});
  bool passed = has_attr(place, "passed");
  if (passed)
    PUSH(arena, notes, (BridgeNote){place_of(p, loss.op), "a derivative is stored there here"});
  loss.hint = passed ? "wrap the call in ad_no_diff() if that is intended"
                     : "wrap the value in ad_detach() if that is intended";
  report_at_op(p, loss, passed ? place : loss.op,
               format(arena, "derivative is lost in this %s '%s' [ad-lost-derivative]",
                      passed ? "call's output to" : "store to", name),
               notes);
}

void report_lost_store(const Program *p, Loss loss, Value address) {
  Op place = marked_place(p, address);
  if (place.ptr) {
    if (!has_attr(place, "lenient"))
      report_marked_store(p, loss, place);
    return;
  }
  int at = root_parameter_of(p, address);
  at = at < 0 ? parameter_with(p, cell_of(p, address).node, false) : at;
  const char *target =
      at < 0 ? "memory that has no shadow"
             : format(p->ir->arena, "%s, which was passed as constant", parameter_name(p, at));
  if (at >= 0 && is_spare_result(p, loss.op, address)) {
    warn(p->ir, loss.op,
         "this store to %s, drops a derivative; wrap the value in ad_detach() if that is intended "
         "[ad-lost-derivative]",
         target);
    watch_spare_result(p, loss.op, address, target);
    return;
  }
  loss.hint = "give that memory a shadow, or wrap the value in ad_detach() if that is intended";
  report_loss(p, loss, "derivative is lost in this store to %s [ad-lost-derivative]", target);
}
