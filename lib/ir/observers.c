#include "ir/observers.h"
#include "ir/report.h"

#include <stdlib.h>

static const char reverse_tag[] = "reverse";

Observer new_observer(ObserverKind kind, const char *name) {
  return (Observer){kind, name, NO_VARIABLE, .lane = EVERY_LANE};
}

static Attr number_unless(const Ir *ir, int64_t number, int64_t usual) {
  return number == usual ? (Attr){0} : mlirIntegerAttrGet(ir->i64, number);
}

Op build_observer(const Builder *b, Observer observer, Values inputs) {
  const Ir *ir = b->ir;
  return build_op(
      b, OP_OBSERVE, NO_TYPES, inputs,
      ATTRS({"kind", mlirIntegerAttrGet(ir->i64, observer.kind)},
            {"name", string_attr(ir, observer.name)},
            {"variable", number_unless(ir, observer.variable, NO_VARIABLE)},
            {"order", number_unless(ir, observer.order, 0)},
            {"offset", number_unless(ir, observer.offset, 0)},
            {"lane", number_unless(ir, observer.lane, EVERY_LANE)},
            {"element", observer.element.ptr ? mlirTypeAttrGet(observer.element) : (Attr){0}},
            {"backward", observer.backward ? mlirUnitAttrGet(ir->context) : (Attr){0}}));
}

Observer observer_of(const Ir *ir, Op op) {
  Attr element = attr_of(op, "element");
  return (Observer){(ObserverKind)integer_attr(op, "kind"),
                    text_attr(ir, op, "name"),
                    has_attr(op, "variable") ? integer_attr(op, "variable") : NO_VARIABLE,
                    integer_attr(op, "order"),
                    integer_attr(op, "offset"),
                    has_attr(op, "lane") ? integer_attr(op, "lane") : EVERY_LANE,
                    element.ptr ? mlirTypeAttrGetValue(element) : (Type){0},
                    has_attr(op, "backward")};
}

bool locates_array(Observer observer) {
  return observer.kind == SEE_ADDRESS || observer.kind == SEE_TAPE ||
         starts_with(observer.name, "__vla_expr");
}

bool is_backward_observer(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_OBSERVE && has_attr(op, "backward");
}

void set_observed_lane(const Ir *ir, Op op, int lane, int width) {
  if (kind_of(ir, op) == OP_OBSERVE)
    set_attr(op, "lane", mlirIntegerAttrGet(ir->i64, integer_attr(op, "lane") * width + lane));
}

static bool serves_observers(const Ir *ir, Op op) {
  if (result_count(op) != 1 || !bridge_is_effect_free(op))
    return kind_of(ir, op) == OP_OBSERVE;
  EACH_USE (use, result(op, 0))
    if (kind_of(ir, mlirOpOperandGetOwner(use)) != OP_OBSERVE)
      return false;
  return mlirValueGetFirstUse(result(op, 0)).ptr;
}

int count_unobserved(const Ir *ir, Ops ops) {
  int count = ops.count;
  for (int i = debug_level(ir) > DEBUG_LINES ? 0 : ops.count; i < ops.count; i++)
    count -= serves_observers(ir, ops.items[i]);
  return count;
}

static bool feeds_only_choices(const Ir *ir, Value value, int depth) {
  bool chosen = false;
  EACH_USE (use, value) {
    Op user = mlirOpOperandGetOwner(use);
    OpKind kind = kind_of(ir, user);
    if (kind == OP_OBSERVE)
      continue;
    chosen = kind == OP_SELECT || kind == OP_LINEAR_SELECT ||
             (depth && result_count(user) == 1 && bridge_is_effect_free(user) &&
              feeds_only_choices(ir, result(user, 0), depth - 1));
    if (!chosen)
      return false;
  }
  return chosen;
}

bool may_be_discarded(const Ir *ir, Value value) {
  enum { SPECULATION_DEPTH = 8 };
  return feeds_only_choices(ir, value, SPECULATION_DEPTH);
}

DebugLevel debug_level(const Ir *ir) { return (DebugLevel)integer_attr(ir->module, MARK_DEBUG); }

Location with_origin(const Ir *ir, Location position, int origin, const char *variable) {
  const char *tag = format(ir->arena, "@%d:%s", origin, variable);
  return mlirLocationNameGet(ir->context, text_ref(tag), position);
}

Location reversed_location(const Ir *ir, Location location) {
  return mlirLocationNameGet(ir->context, text_ref(reverse_tag), location);
}

static const char *tag_of(Location location) {
  return mlirLocationIsAName(location) ? mlirIdentifierStr(mlirLocationNameGetName(location)).data
                                       : "";
}

Lineage lineage_of(Location location) {
  Lineage lineage = {-1, 0, ""};
  while (mlirLocationIsACallSite(location) || same_text(tag_of(location), reverse_tag)) {
    bool inlined = mlirLocationIsACallSite(location); /* By MLIR. */
    lineage.reversals += !inlined;
    location = (inlined ? mlirLocationCallSiteGetCallee : mlirLocationNameGetChildLoc)(location);
  }
  const char *tag = tag_of(location);
  char *end = NULL;
  long origin = *tag == '@' ? strtol(tag + 1, &end, 10) : -1;
  return end && *end == ':' ? (Lineage){(int)origin, lineage.reversals, end + 1} : lineage;
}

bool has_lineage(Location location) {
  Lineage lineage = lineage_of(location);
  return lineage.origin >= 0 || lineage.reversals;
}

Location unscoped_location(Op op) {
  Location position = has_lineage(location_of(op)) ? location_of(op) : call_chain(location_of(op));
  return position.ptr ? position : mlirLocationUnknownGet(mlirOperationGetContext(op));
}

const char *unique_name(const Ir *ir, Map *taken, const char *name) {
  const char *unique = intern(ir, text_ref(name));
  int *uses = RECORD(ir->arena, taken, unique, int);
  return ++*uses == 1 ? unique : unique_name(ir, taken, format(ir->arena, "%s_%d", name, *uses));
}
