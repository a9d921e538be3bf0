#include "check/messages.h"

#include <stdarg.h>
#include <string.h>

enum { TRAIL_NOTES = 3 };

static bool has_line(Location location) {
  Location position = source_position(location);
  return position.ptr && mlirLocationFileLineColRangeGetStartLine(position) > 0;
}

static Location place_of(const Program *p, Op op) {
  return location_of(has_line(location_of(op)) ? op : p->request);
}

static const char *parameter_name(const Program *p, int at) {
  Attr names = attr_of(p->request, "names");
  if (names.ptr && at < mlirArrayAttrGetNumElements(names))
    return text_of(p->ir, mlirArrayAttrGetElement(names, at));
  return format(p->ir->arena, "argument %d of '%s'", at + 1, display_name(p->ir, p->root));
}

static bool leads_to(const Program *p, Value pointer, const void *node) {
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

static void emit(const Program *p, Op op, const char *text, Notes notes, const char *hint) {
  Ir *ir = p->ir;
  if (hint)
    PUSH(ir->arena, notes, (BridgeNote){place_of(p, op), hint});
  if (!SAME(op, p->request))
    PUSH(ir->arena, notes,
         (BridgeNote){location_of(p->request),
                      format(ir->arena, "in the derivative of '%s', asked for here",
                             display_name(ir, p->root))});
  report_with_notes(ir, place_of(p, op), text, notes);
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

static void refuse_marked_store(const Program *p, Op op, Op place, const void *lost) {
  Arena *arena = p->ir->arena;
  const char *name = text_attr(p->ir, place, "name"), *dot = strrchr(name, '.');
  Notes notes = {0};
  if (has_attr(place, "declared"))
    PUSH(arena, notes,
         (BridgeNote){mlirLocationFromAttribute(attr_of(place, "declared")),
                      format(arena, "'%s' is declared AD_NO_DIFF here", dot ? dot + 1 : name)});
  bool passed = has_attr(place, "passed");
  if (passed)
    PUSH(arena, notes, (BridgeNote){place_of(p, op), "a derivative is stored there here"});
  add_origin(p, op, lost, &notes);
  emit(p, passed ? place : op,
       format(arena, "derivative is lost in this %s '%s' [ad-lost-derivative]",
              passed ? "call's output to" : "store to", name),
       notes,
       passed ? "wrap the call in ad_no_diff() if that is intended"
              : "wrap the value in ad_detach() if that is intended");
}

void refuse_lost_store(const Program *p, Op op, Value address, const void *lost) {
  Op place = marked_place(p, address);
  if (place.ptr) {
    if (!has_attr(place, "lenient"))
      refuse_marked_store(p, op, place, lost);
    return;
  }
  int at = root_parameter_of(p, address);
  at = at < 0 ? parameter_with(p, cell_of(p, address).node, false) : at;
  const char *target =
      at < 0 ? "memory that has no shadow"
             : format(p->ir->arena, "%s, which was passed as constant", parameter_name(p, at));
  refuse_losing(
      p, op, lost,
      "give that memory a shadow, or wrap the value in ad_detach() if that is intended",
      format(p->ir->arena, "derivative is lost in this store to %s [ad-lost-derivative]", target));
}
