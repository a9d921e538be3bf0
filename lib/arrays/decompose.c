/* Ops that MLIR lowers only by way of simpler ones, or not at all. */
#include "arrays/lower.h"

#include "bridge/arrays.h"

/* MLIR takes a softmax apart only on tensors. */
static void move_to_tensors(const Builder *b, Op softmax) {
  Values tensors = VALUES(copy_tensor(b, view_as_tensor(b, operand(softmax, 0))),
                          new_array_like(b, true, operand(softmax, 1)));
  Op twin = make_op(b, op_name(softmax), TYPES(type_of(LAST(tensors))), tensors,
                    attrs_of(b->ir, softmax));
  copy_array(b, result(twin, 0), operand(softmax, 1));
  mlirOperationDestroy(softmax);
}

/* What a gather takes from `whole`, or a scatter puts there. The axes of `slices` are those of
 * `indices` but the last, and then those of `whole`, with or without the chosen ones. */
typedef struct {
  Value whole, slices, indices;
  Attr chosen;
} Slicing;

/* Its place among the chosen axes, or -1. */
static int choice_of(const Slicing *s, int axis) {
  for (int i = 0; i < mlirDenseArrayGetNumElements(s->chosen); i++)
    if (mlirDenseI64ArrayGetElement(s->chosen, i) == axis)
      return i;
  return -1;
}

static bool keeps_chosen_axes(const Slicing *s) {
  return rank_of(s->slices) == rank_of(s->indices) - 1 + rank_of(s->whole);
}

static Value read_choice(const Builder *b, const Slicing *s, Values in_slices, int choice) {
  Values place = {0};
  for (int axis = 0; axis < rank_of(s->indices) - 1; axis++)
    PUSH(b->ir->arena, place, in_slices.items[axis]);
  PUSH(b->ir->arena, place, make_index(b, choice));
  Value index = read_element(b, s->indices, place);
  return mlirTypeIsAIndex(type_of(index))
             ? index
             : make(b, "arith.index_cast", index_type(b->ir), VALUES(index));
}

static Values place_in_whole(const Builder *b, const Slicing *s, Values in_slices) {
  Values place = {0};
  int next = rank_of(s->indices) - 1;
  for (int axis = 0; axis < rank_of(s->whole); axis++) {
    int choice = choice_of(s, axis);
    PUSH(b->ir->arena, place,
         choice < 0 ? in_slices.items[next] : read_choice(b, s, in_slices, choice));
    next += choice < 0 || keeps_chosen_axes(s);
  }
  return place;
}

static Value gather(const Builder *b, const Slicing *s) {
  Ir *ir = b->ir;
  Values extents = extents_of(b, s->indices), place = {0};
  extents.count--;
  for (int axis = 0; axis < rank_of(s->whole); axis++)
    if (choice_of(s, axis) < 0)
      PUSH(ir->arena, extents, extent_along(b, s->whole, axis));
    else if (keeps_chosen_axes(s))
      PUSH(ir->arena, extents, make_index(b, 1));
  Generic g = begin_generic(b, extents.count);
  add_output(&g, new_array(b, true, element_of(s->whole), extents), identity_map(ir, g.loops));
  for (int loop = 0; loop < g.loops; loop++) {
    Attrs attrs = parse_attrs(ir, "dim = %d : i64", loop);
    Op index = make_op(&g.body, "linalg.index", TYPES(index_type(ir)), NO_VALUES, attrs);
    PUSH(ir->arena, place, result(index, 0));
  }
  Value element = read_element(&g.body, s->whole, place_in_whole(&g.body, s, place));
  return result(end_generic(&g, VALUES(element)), 0);
}

/* Adds a loop for each axis of the slices that `place` lacks. */
static Value scatter(const Builder *b, const Slicing *s, Value target, Values place) {
  Ir *ir = b->ir;
  if (place.count == rank_of(s->slices)) {
    Values inputs = VALUES(read_element(b, s->slices, place), target);
    APPEND(ir->arena, inputs, place_in_whole(b, s, place));
    return make(b, "tensor.insert", type_of(target), inputs);
  }
  Value count = extent_along(b, s->slices, place.count), index;
  Builder body = begin_range(b, &index);
  PUSH(ir->arena, place, index);
  Value next = scatter(&body, s, add_argument(&body, type_of(target)), place);
  return result(end_range(b, &body, count, VALUES(target), VALUES(next)), 0);
}

void decompose(Ir *ir, Op root) {
  EACH_OF (op, nested_ops(ir, root)) {
    Builder b = builder_before(ir, op);
    if (is_named(op, "linalg.softmax") && !result_count(op)) {
      move_to_tensors(&b, op);
    } else if (is_named(op, "tensor.gather")) {
      Slicing s = {operand(op, 0), result(op, 0), operand(op, 1), attr_of(op, "gather_dims")};
      replace_op(op, VALUES(gather(&b, &s)));
    } else if (is_named(op, "tensor.scatter")) {
      Slicing s = {operand(op, 1), operand(op, 0), operand(op, 2), attr_of(op, "scatter_dims")};
      replace_op(op, VALUES(scatter(&b, &s, s.whole, NO_VALUES)));
    }
  }
  bridge_decompose(root);
}
