#include "loops/hull.h"

#include "ir/motion.h"

Op indexed_loop(const Nest *nest, Value atom) {
  Ir *ir = nest->ranges->ir;
  Op loop = mlirBlockGetParentOperation(defining_block(atom));
  return IS_NULL(definition(atom)) && kind_of(ir, loop) == OP_FOR &&
                 (nest->sweeps_top || !SAME(loop, nest->top)) && is_inside(loop, nest->top) &&
                 SAME(atom, loop_of(ir, loop).index)
             ? loop
             : (Op){0};
}

Polynomial count_polynomial(Ranges *ranges, Op loop) {
  return polynomial_of(ranges, loop_of(ranges->ir, loop).count);
}

bool can_bound(const Nest *nest, Polynomial a, int most_indices) {
  EACH (term, a.terms)
    for (int i = 0, indices = 0; i < term.degree; i++) {
      Op loop = indexed_loop(nest, term.atoms[i]);
      if (loop.ptr ? ++indices > most_indices ||
                         !can_bound(nest, count_polynomial(nest->ranges, loop), 1)
                   : !find_hoisted(nest->ranges->ir, term.atoms[i], nest->top, NULL, &(Map){0}))
        return false;
    }
  return !a.unknown;
}

static Value build_sum(const Builder *b, Value x, Value y) { return build_binary(b, OP_ADD, x, y); }

Bounds build_sweep(const Builder *b, Bounds bounds, Value stride, Value most) {
  Value zero = build_size(b, 0),
        reach = build_binary(b, OP_MUL, stride, build_extreme(b, SGT, most, zero));
  Value low = build_sum(b, bounds.low, build_extreme(b, SLT, reach, zero));
  return (Bounds){low, build_sum(b, bounds.high, build_extreme(b, SGT, reach, zero))};
}

Bounds build_bounds(const Nest *nest, const Builder *b, Polynomial a) {
  Ir *ir = b->ir;
  Value zero = build_size(b, 0);
  Bounds bounds = {zero, zero};
  EACH (term, a.terms) {
    Value product = build_size(b, term.factor), most = NO_VALUE;
    for (int i = 0; i < term.degree; i++) {
      Op loop = indexed_loop(nest, term.atoms[i]);
      if (loop.ptr) {
        most =
            build_bounds(nest, b, add_number(ir->arena, count_polynomial(nest->ranges, loop), -1))
                .high;
        continue;
      }
      hoist(ir, term.atoms[i], b->before);
      product = build_binary(b, OP_MUL, product, build_resize(b, term.atoms[i], ir->i64, true));
    }
    Value low = most.ptr ? NO_VALUE : build_sum(b, bounds.low, product);
    bounds = most.ptr ? build_sweep(b, bounds, product, most)
                      : (Bounds){low, build_sum(b, bounds.high, product)};
  }
  return bounds;
}

Value build_fixed(const Nest *nest, const Builder *b, Polynomial a) {
  EACH (term, a.terms)
    for (int i = 0; i < term.degree; i++)
      hoist(b->ir, term.atoms[i], nest->top);
  return build_polynomial(b, a);
}

Bounds build_hull(const Nest *nest, const Builder *b, Address address, int64_t begin, int64_t end) {
  hoist(b->ir, address.base, b->before);
  Value base = build_resize(b, address.base, b->ir->i64, false);
  Bounds offsets = build_bounds(nest, b, address.offset);
  Value low = build_sum(b, build_sum(b, base, offsets.low), build_size(b, begin));
  return (Bounds){low, build_sum(b, build_sum(b, base, offsets.high), build_size(b, end))};
}

Value build_apart(const Builder *b, Bounds x, Bounds y) {
  Value below = build_compare(b, SLE, x.high, y.low);
  return build_binary(b, OP_OR, below, build_compare(b, SLE, y.high, x.low));
}

Value build_joint_width(const Builder *b, Bounds x, Bounds y) {
  Value high = build_extreme(b, SGT, x.high, y.high);
  return build_binary(b, OP_SUB, high, build_extreme(b, SLT, x.low, y.low));
}
