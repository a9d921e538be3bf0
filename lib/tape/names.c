/* Names the arrays on the tape for a debugger. */
#include "tape/names.h"

#include "ir/control.h"
#include "ir/observers.h"
#include "ir/report.h"

/* On the address of a row, until the loop around has named it. */
static const char row_name[] = "ad.row", row_element[] = "ad.element";

/* A value that a loop carries is named after the one that it carries on. */
static Value named_value(const Ir *ir, Value value) {
  Op around = mlirBlockGetParentOperation(defining_block(value));
  if (definition(value).ptr || !is_loop(ir, around))
    return value;
  Loop loop = loop_of(ir, around);
  EACH (carried, loop.carried)
    if (SAME(carried, value))
      return loop.next.items[carried_at];
  return value;
}

static const char *tape_name(const Ir *ir, Value saved) {
  Value value = named_value(ir, saved);
  Location location = mlirValueGetLocation(value), position = source_position(location);
  bool partial = definition(value).ptr && has_attr(definition(value), MARK_PARTIAL);
  const char *variable = lineage_of(location).variable;
  if (*variable && !partial && is_float(value))
    return format(ir->arena, "tape_%s", variable);
  return format(ir->arena, "tape_line%d",
                position.ptr ? mlirLocationFileLineColRangeGetStartLine(position) : 0);
}

static Value array_address(TapeView view, int64_t offset, int64_t stride) {
  Value bytes = build_size(view.before, offset);
  bytes = stride ? bytes : build_binary(view.before, OP_MUL, bytes, view.count);
  return build_indexed(view.before, view.before->ir->i8, view.base, bytes);
}

/* It has no element type if the value is an address, but not that of a row. */
static Observer tape_observer(const Ir *ir, Value saved) {
  Op row = definition(saved);
  if (IS_NULL(row) || !has_attr(row, row_name)) {
    Observer observer = new_observer(SEE_TAPE, tape_name(ir, saved));
    observer.element =
        is_pointer(saved) || mlirTypeIsAVector(type_of(saved)) ? (Type){0} : type_of(saved);
    return observer;
  }
  Observer observer = new_observer(SEE_TAPE, text_attr(ir, row, row_name));
  observer.element = mlirTypeAttrGetValue(attr_of(row, row_element));
  observer.order = 1;
  take_mark(row, row_name);
  take_mark(row, row_element);
  return observer;
}

Value observe_tape(const TapeView sweeps[2], Op save, int64_t offset, int64_t stride, Map *taken) {
  Ir *ir = sweeps[0].before->ir;
  bool wanted = debug_level(ir) >= DEBUG_ARRAYS && !ir->inner && !ir->device;
  Observer observer = wanted ? tape_observer(ir, operand(save, 0)) : (Observer){0};
  if (IS_NULL(observer.element))
    return NO_VALUE;
  if (!stride && kind_of(ir, enclosing_scope(ir, sweeps[0].before->before)) == OP_FOR) {
    Value row = array_address(sweeps[0], offset, 0);
    set_attr(definition(row), row_name, string_attr(ir, observer.name));
    set_attr(definition(row), row_element, mlirTypeAttrGet(observer.element));
    return row;
  }
  observer.name = unique_name(ir, taken, observer.name);
  observer.offset = stride;
  for (int i = 0; i < 2; i++)
    build_observer(sweeps[i].before, observer,
                   VALUES(array_address(sweeps[i], offset, stride), sweeps[i].count));
  return NO_VALUE;
}
