#include "ir/vectors.h"

Type wide_type(Type scalar, int lanes) {
  return bridge_linear_element(scalar).ptr ? bridge_wide_type(scalar, (unsigned)lanes)
                                           : mlirVectorTypeGet(1, &(int64_t){lanes}, scalar);
}

Type scalar_type(Type type) { return mlirTypeIsAVector(type) ? member_type(type, 0) : type; }

bool holds_floats(Value value) { return mlirTypeIsAFloat(scalar_type(type_of(value))); }

Value build_zero(const Builder *b, Type type) {
  return bridge_linear_element(type).ptr ? build_value(b, OP_LINEAR_ZERO, type, NO_VALUES)
                                         : build_null(b, type);
}

Value build_vector(const Builder *b, Values lanes) {
  Type type = wide_type(type_of(lanes.items[0]), lanes.count);
  if (is_linear(lanes.items[0]))
    return build_value(b, OP_LINEAR_PACK, type, lanes);
  Value vector = build_poison(b, type);
  EACH (lane, lanes)
    vector = build_value(b, OP_INSERT_ELEMENT, type, VALUES(vector, lane, build_size(b, lane_at)));
  return vector;
}

Value build_lane(const Builder *b, Value vector, int lane) {
  return build_value(b, OP_EXTRACT_ELEMENT, scalar_type(type_of(vector)),
                     VALUES(vector, build_size(b, lane)));
}

Values build_lanes(const Builder *b, Value vector) {
  Values lanes = {0};
  if (!is_linear(vector)) {
    while (lanes.count < member_count(type_of(vector)))
      PUSH(b->ir->arena, lanes, build_lane(b, vector, lanes.count));
    return lanes;
  }
  Types types = {0};
  while (types.count < (int)bridge_linear_width(type_of(vector)))
    PUSH(b->ir->arena, types, wide_type(type_of(vector), 1));
  return results(b->ir, build_op(b, OP_LINEAR_UNPACK, types, VALUES(vector), NO_ATTRS));
}

Value build_splat(const Builder *b, Value scalar, int lanes) {
  Type type = wide_type(type_of(scalar), lanes);
  if (defined_by(b->ir, scalar, OP_LINEAR_ZERO).ptr)
    return build_value(b, OP_LINEAR_ZERO, type, NO_VALUES);
  if (!is_linear(scalar))
    scalar = build_value(b, OP_INSERT_ELEMENT, type,
                         VALUES(build_poison(b, type), scalar, build_size(b, 0)));
  return build_slice(b, scalar, 0, 0, lanes);
}

Value build_slice(const Builder *b, Value vector, int first, int step, int lanes) {
  Ints mask = {0};
  while (mask.count < lanes)
    PUSH(b->ir->arena, mask, first + mask.count * step);
  if (!is_linear(vector))
    return build_shuffle(b, vector, vector, mask);
  return result(build_op(b, OP_LINEAR_SLICE, TYPES(wide_type(type_of(vector), lanes)),
                         VALUES(vector),
                         ATTRS({"first", mlirIntegerAttrGet(b->ir->i64, first)},
                               {"step", mlirIntegerAttrGet(b->ir->i64, step)})),
                0);
}

Value build_spread(const Builder *b, Value vector, int first, int step, int lanes) {
  if (is_linear(vector)) {
    Value spread = build_slice(b, vector, first, step, lanes);
    set_mark(definition(spread), "transposed");
    return spread;
  }
  int given = (int)member_count(type_of(vector));
  Ints mask = {0};
  for (int from = -first; mask.count < lanes; from++)
    PUSH(b->ir->arena, mask,
         from >= 0 && from % step == 0 && from / step < given ? from / step : given);
  return build_shuffle(b, vector, build_null(b, type_of(vector)), mask);
}

Value build_shuffle(const Builder *b, Value low, Value high, Ints mask) {
  Named named = {"mask", mlirDenseI32ArrayGet(b->ir->context, mask.count, mask.items)};
  Type type = wide_type(scalar_type(type_of(low)), mask.count);
  return result(build_op(b, OP_SHUFFLE, TYPES(type), VALUES(low, high), ATTRS(named)), 0);
}

Value build_sum_of_lanes(const Builder *b, Value vector) {
  Named flags = {"fastmath", parse_attr(b->ir, "#arith.fastmath<reassoc,nsz,contract>")};
  for (int half = (int)member_count(type_of(vector)) / 2; half; half /= 2) {
    Value low = build_slice(b, vector, 0, 1, half), high = build_slice(b, vector, half, 1, half);
    vector =
        result(build_op(b, OP_FLOAT_ADD, TYPES(type_of(low)), VALUES(low, high), ATTRS(flags)), 0);
  }
  return build_lane(b, vector, 0);
}

Value build_any(const Builder *b, Value mask) {
  Type bits = mlirIntegerTypeGet(b->ir->context, (unsigned)member_count(type_of(mask)));
  return build_not(b, build_is_null(b, build_value(b, OP_BITCAST, bits, VALUES(mask))));
}
