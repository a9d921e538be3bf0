/* Recognises the product at the core of a nest, and the shapes of its matrices. */
#include "analysis/loops/sums.h"
#include "ir/motion.h"
#include "ir/tables.h"
#include "loops/contraction.h"

#include <string.h>

static bool is_zero(Polynomial a) { return !a.unknown && !a.terms.count; }

static Value address_of(Op access) { return operand(access, !result_count(access)); }

static Value index_of(const Contraction *c, Axis axis) {
  return loop_of(c->ir, c->loops[axis]).index;
}

Axis banded_axis(const Contraction *c) {
  return !c->band ? AXES : c->band & AD_BAND_OF_SUMS ? COLUMNS : TERMS;
}

static bool is_whole(Polynomial a, int64_t size) {
  EACH (term, a.terms)
    if (term.factor % size)
      return false;
  return true;
}

/* The index of an upper triangle's inner loop counts from the diagonal. */
bool find_walk(const Contraction *c, Op access, Walk *walk) {
  Arena *arena = c->ir->arena;
  Walk w = {access, split_address(c->nest.ranges, address_of(access))};
  for (Axis axis = ROWS; axis < AXES; axis++)
    if (c->loops[axis].ptr && (!split_linear(arena, w.start.offset, index_of(c, axis),
                                             &w.start.offset, &w.strides[axis]) ||
                               !can_bound(&c->nest, w.strides[axis], 0) ||
                               !is_whole(w.strides[axis], size_of(c->ir, type_of(c->a.value)))))
      return false;
  if (c->band & AD_BAND_UPPER)
    w.strides[ROWS] = add_multiple(arena, w.strides[ROWS], w.strides[banded_axis(c)], -1);
  if (!is_plain(access) || has_attr(access, "sharing") || !can_bound(&c->nest, w.start.offset, 0) ||
      !find_hoisted(c->ir, w.start.base, c->nest.top, NULL, &(Map){0}))
    return false;
  *walk = w;
  return true;
}

bool find_factor_ops(const Contraction *c, Value value, Map *ops) {
  Op op = definition(value);
  if (!is_defined_inside(value, c->nest.top) || (op.ptr && map_get(ops, op.ptr)))
    return true;
  if (IS_NULL(op))
    return indexed_loop(&c->nest, value).ptr;
  EACH_OF (input, operands(c->ir, op))
    if (!find_factor_ops(c, input, ops))
      return false;
  map_add(c->ir->arena, ops, op.ptr);
  return !mlirOperationGetNumRegions(op);
}

static bool is_computed_without(const Contraction *c, const Factor *f, Axis axis) {
  Map ops = {0};
  if (!find_factor_ops(c, f->value, &ops) ||
      (f->tangent.ptr && !find_factor_ops(c, f->tangent, &ops)))
    return false;
  EACH (entry, ops.entries)
    EACH_OF (input, operands(c->ir, (Op){(void *)entry.key}))
      if (SAME(input, index_of(c, axis)))
        return false;
  return ops.entries.count;
}

static bool move_alike(Arena *arena, const Walk *a, const Walk *b) {
  for (Axis axis = ROWS; axis < AXES; axis++)
    if (!are_equal(arena, a->strides[axis], b->strides[axis]))
      return false;
  return true;
}

/* The factor must not change along this axis. A triangle is computed only where it is used. */
static bool place_factor(const Contraction *c, Factor *f, Axis still) {
  Op load = defined_by(c->ir, f->value, OP_LOAD),
     linear = f->tangent.ptr ? defined_by(c->ir, f->tangent, OP_LINEAR_LOAD) : (Op){0};
  if (load.ptr && (!c->copies || has_attr(load, MARK_STABLE)) && find_walk(c, load, &f->walk) &&
      (IS_NULL(f->tangent) || (linear.ptr && find_walk(c, linear, &f->shadow) &&
                               move_alike(c->ir->arena, &f->walk, &f->shadow))))
    return is_zero(f->walk.strides[still]);
  f->walk = f->shadow = (Walk){0};
  return c->loops[ROWS].ptr && !(c->band & AD_BAND_UPPER) && is_computed_without(c, f, still);
}

static bool place_factors(Contraction *c) {
  if (place_factor(c, &c->a, COLUMNS) && place_factor(c, &c->b, ROWS))
    return true;
  Factor a = {c->b.value, c->b.tangent};
  c->b = (Factor){c->a.value, c->a.tangent};
  c->a = a;
  return place_factor(c, &c->a, COLUMNS) && place_factor(c, &c->b, ROWS);
}

static bool may_contract(const Ir *ir, Op op) {
  const char *flags = fastmath_of(ir, op);
  return flags && (strstr(flags, "contract") || strstr(flags, "fast"));
}

/* An inner request's product of a derivative, which may be summed in any order. */
static Op masked_product(Ir *ir, Value term) {
  const Rule *rule = definition(term).ptr ? rule_of(ir, definition(term)) : NULL;
  return rule && same_text(rule->libm, "adlir_product") ? definition(term) : (Op){0};
}

/* Gives the sum before the step. The runtime has fused steps only where it has AVX2 too. */
static Value match_step(Contraction *c, Value next) {
  Ir *ir = c->ir;
  Op add = defined_by(ir, next, OP_MUL_ADD), product = add;
  Value before = add.ptr ? operand(add, 2) : NO_VALUE;
  for (int i = 0; i < 2 && IS_NULL(product) && (add = defined_by(ir, next, OP_FLOAT_ADD)).ptr; i++)
    product = defined_by(ir, operand(add, i), OP_FLOAT_MUL), before = operand(add, !i);
  bool masked = IS_NULL(product) && is_reassociable_addition(ir, add);
  for (int i = 0; i < 2 && masked && IS_NULL(product); i++)
    product = masked_product(ir, operand(add, i)), before = operand(add, !i);
  if (IS_NULL(product) || !(SAME(type_of(next), ir->f32) || SAME(type_of(next), ir->f64)))
    return NO_VALUE;
  Attr features = attr_of(outer_function(ir, add), "target_features");
  const char *list = features.ptr ? print_attr(ir, features) : "";
  c->a.value = operand(product, 0), c->b.value = operand(product, 1);
  bool fused = !masked && strstr(list, "\"+fma") &&
               (SAME(add, product) || (may_contract(ir, add) && may_contract(ir, product)));
  c->rounding = masked ? AD_IN_ANY_ORDER : fused ? AD_FUSED_IN_ORDER : AD_IN_ORDER;
  return !fused || strstr(list, "\"+avx2\"") ? before : NO_VALUE;
}

/* Sets the factors' derivatives, and `before` to that of the sum. */
static bool match_tangent(Contraction *c, Value term, Value *before) {
  Op add = defined_by(c->ir, term, OP_LINEAR_ADD), scale = defined_by(c->ir, term, OP_LINEAR_SCALE);
  if (add.ptr)
    return match_tangent(c, operand(add, 0), before) && match_tangent(c, operand(add, 1), before);
  Value *place = IS_NULL(scale)                        ? before
                 : SAME(operand(scale, 1), c->b.value) ? &c->a.tangent
                 : SAME(operand(scale, 1), c->a.value) ? &c->b.tangent
                                                       : NULL;
  if (!place || place->ptr || bridge_linear_width(type_of(term)) != 1)
    return false;
  *place = scale.ptr ? operand(scale, 0) : term;
  return true;
}

/* The closest loop around, if only branches that are known before it stand between. */
static Op loop_around(Contraction *c, Op op) {
  for (; kind_of(c->ir, parent_op(op)) == OP_IF; op = parent_op(op))
    PUSH(c->ir->arena, c->guards, op);
  op = parent_op(op);
  return kind_of(c->ir, op) == OP_FOR && is_canonical_loop(c->ir, op) ? op : (Op){0};
}

static bool knows_guards(const Contraction *c) {
  EACH (guarded, c->guards)
    if (!find_hoisted(c->ir, operand(parent_op(guarded), 0), c->nest.top, NULL, &(Map){0}))
      return false;
  return true;
}

/* One inner loop may grow or shrink by one with each row. */
static bool find_extents(Contraction *c) {
  Arena *arena = c->ir->arena;
  c->extents[ROWS] = number_polynomial(arena, 1);
  for (Axis axis = c->loops[ROWS].ptr ? ROWS : COLUMNS; axis < AXES; axis++) {
    Polynomial *extent = &c->extents[axis], slope = {0};
    int64_t change;
    *extent = count_polynomial(c->nest.ranges, c->loops[axis]);
    if ((c->loops[ROWS].ptr && !split_linear(arena, *extent, index_of(c, ROWS), extent, &slope)) ||
        !can_bound(&c->nest, *extent, 0) || !is_number(slope, &change) || change * change > 1 ||
        (change && (c->band || !SAME(c->loops[ROWS], c->nest.top))))
      return false;
    if (change)
      c->band = (change < 0 ? AD_BAND_UPPER : AD_BAND_LOWER) | (axis == COLUMNS) * AD_BAND_OF_SUMS;
    if (change > 0)
      *extent = add_multiple(arena, *extent, add_number(arena, c->extents[ROWS], -1), 1);
  }
  return true;
}

/* Gives false unless these are all that the op writes: at most one of each, in that block. */
static bool find_stores(const Contraction *c, Block block, Op stores[2]) {
  EACH_OF (op, nested_ops(c->ir, c->core)) {
    OpKind kind = kind_of(c->ir, op);
    bool linear = kind == OP_LINEAR_STORE;
    if (kind == OP_STORE || linear) {
      if (stores[linear].ptr || !SAME(mlirOperationGetBlock(op), block))
        return false;
      stores[linear] = op;
    } else if (!is_inside(mlirBlockGetParentOperation(block), op) && kind != OP_LINEAR_LOAD &&
               !(kind == OP_LOAD && is_plain(op)) && kind != OP_YIELD &&
               (mlirOperationGetNumRegions(op) || !bridge_is_effect_free(op))) {
      return false;
    }
  }
  return IS_NULL(stores[0]) == IS_NULL(stores[1]);
}

static bool place_sums(Contraction *c, const Op stores[2]) {
  return find_walk(c, stores[0], &c->c) && find_walk(c, stores[1], &c->c_shadow) &&
         move_alike(c->ir->arena, &c->c, &c->c_shadow) && is_zero(c->c.strides[TERMS]);
}

/* LLVM keeps the store in the loop where it cannot tell that the factors are elsewhere. */
static bool match_carried_sum(Contraction *c, Loop terms) {
  Value tangent = NO_VALUE;
  Op stores[2] = {0};
  c->core = c->loops[TERMS] = terms.op;
  c->first = terms.initial, c->totals = terms.results;
  return terms.carried.count == 2 && is_linear(terms.carried.items[1]) &&
         SAME(match_step(c, terms.next.items[0]), terms.carried.items[0]) &&
         match_tangent(c, terms.next.items[1], &tangent) && SAME(tangent, terms.carried.items[1]) &&
         find_stores(c, terms.body, stores) && knows_guards(c) && find_extents(c) &&
         place_factors(c) &&
         (IS_NULL(stores[0]) ||
          (SAME(operand(stores[0], 0), terms.next.items[0]) &&
           SAME(operand(stores[1], 0), terms.next.items[1]) && place_sums(c, stores)));
}

static bool reads_back(const Contraction *c, Value value, Op store) {
  Op load = value.ptr ? definition(value) : (Op){0};
  return load.ptr && kind_of(c->ir, load) == (is_linear(value) ? OP_LINEAR_LOAD : OP_LOAD) &&
         SAME(mlirOperationGetBlock(load), mlirOperationGetBlock(store)) &&
         SAME(address_of(load), address_of(store));
}

static bool is_used(Values values) {
  EACH (value, values)
    if (mlirValueGetFirstUse(value).ptr)
      return true;
  return false;
}

/* The loops may stand in any order. That over terms is the one that the sums stay in. */
static bool match_stored_sum(Contraction *c, Op nest[3]) {
  Value tangent = NO_VALUE;
  Op stores[2] = {0};
  c->core = nest[1];
  if (is_used(results(c->ir, c->core)) || !find_stores(c, region_block(nest[2], 0), stores) ||
      IS_NULL(stores[0]) || !reads_back(c, match_step(c, operand(stores[0], 0)), stores[0]) ||
      !match_tangent(c, operand(stores[1], 0), &tangent) || !reads_back(c, tangent, stores[1]))
    return false;
  Polynomial offset = split_address(c->nest.ranges, address_of(stores[0])).offset, rest, stride;
  Axis next = ROWS;
  for (int i = 0; i < 3; i++) {
    if (!split_linear(c->ir->arena, offset, loop_of(c->ir, nest[i]).index, &rest, &stride))
      return false;
    c->loops[is_zero(stride) || next == TERMS ? TERMS : next++] = nest[i];
  }
  return next == TERMS && knows_guards(c) && find_extents(c) && place_factors(c) &&
         place_sums(c, stores);
}

/* Any other product of a vector waits for memory, and gains nothing. */
static bool match_convolution(Contraction *c, Loop terms) {
  return match_carried_sum(c, terms) &&
         are_equal(c->ir->arena, c->b.walk.strides[TERMS], c->b.walk.strides[COLUMNS]) &&
         are_equal(c->ir->arena, c->b.walk.strides[TERMS],
                   number_polynomial(c->ir->arena, size_of(c->ir, type_of(c->b.value))));
}

bool find_product(Contraction *c, Op innermost) {
  Loop inner = loop_of(c->ir, innermost);
  Op nest[3] = {{0}, loop_around(c, innermost), innermost};
  if (IS_NULL(nest[1]))
    return false;
  Contraction line = *c;
  line.nest.top = line.loops[COLUMNS] = nest[1];
  c->nest.top = nest[0] = loop_around(c, nest[1]);
  if (!inner.carried.count)
    return nest[0].ptr && match_stored_sum(c, nest);
  c->loops[ROWS] = nest[0], c->loops[COLUMNS] = nest[1];
  if (nest[0].ptr && match_carried_sum(c, inner))
    return true;
  *c = line;
  return match_convolution(c, inner);
}
