/* Distributes the loops around a product: all of the prologue runs first, then the product, then
 * the epilogue. Accesses that this reorders are proved apart, or listed for a check at run time. */
#include "ir/motion.h"
#include "loops/contraction.h"

enum { MOST_CONFLICTS = 24, PROLOGUE = 1, CORE = 2, EPILOGUE = 4 };

typedef struct {
  Contraction *c;
  Ir *ir;
  Footprints *footprints;
} Planner;

/* The op that is or holds it, in a block around the core. */
static Op beside_core(const Contraction *c, Op op) {
  while (!is_inside(c->core, parent_op(op)))
    op = parent_op(op);
  return op;
}

static bool writes(const Planner *p, Op op) {
  return holds_kind(p->ir, op, OP_TIE) || kind_of(p->ir, op) == OP_TIE ||
         (traits_of(accesses_in(p->footprints, op)) & WRITES);
}

static bool is_before_core(const Contraction *c, Op op) {
  return mlirOperationIsBeforeInBlock(op, ancestor_beside(c->core, op));
}

static bool add_op(const Planner *p, Map *phase, Op op);

/* The epilogue computes again what it needs of the prologue. */
static bool add_value(const Planner *p, Map *phase, Value value) {
  Contraction *c = p->c;
  Op op = definition(value);
  bool first = phase == &c->prologue;
  if (!is_defined_inside(value, c->nest.top))
    return true;
  if (IS_NULL(op) || is_inside(c->core, op))
    return !first || (IS_NULL(op) && indexed_loop(&c->nest, value).ptr);
  return (first || !is_before_core(c, op) || !writes(p, op)) && add_op(p, phase, op);
}

static bool add_op(const Planner *p, Map *phase, Op op) {
  if (!map_add(p->ir->arena, phase, op.ptr))
    return true;
  Ops users = nested_ops(p->ir, op);
  PUSH(p->ir->arena, users, op);
  EACH (user, users)
    EACH_OF (input, operands(p->ir, user))
      if (!is_defined_inside(input, op) && !add_value(p, phase, input))
        return false;
  return true;
}

/* Through the guards, whose other arms do not run. */
static bool is_total(const Contraction *c, Value value, int at) {
  for (Op op; (op = defined_by(c->ir, value, OP_IF)).ptr && is_inside(c->core, op);) {
    Op inside = c->core;
    while (!SAME(parent_op(inside), op))
      inside = parent_op(inside);
    value =
        operand(terminator(mlirOperationGetBlock(inside)), (int)mlirOpResultGetResultNumber(value));
  }
  return SAME(value, c->totals.items[at]);
}

/* A store after the core whose value is the total itself is made by the product. */
static bool is_absorbed(const Contraction *c, Op op) {
  return c->totals.count && (SAME(op, c->c.access) || SAME(op, c->c_shadow.access)) &&
         is_total(c, operand(op, 0), SAME(op, c->c_shadow.access));
}

/* The block of an op that is or holds the core. */
static bool add_block(const Planner *p, Op inside) {
  Contraction *c = p->c;
  Op holder = parent_op(inside);
  EACH_OF (value, is_loop(p->ir, holder) ? loop_of(p->ir, holder).initial : NO_VALUES)
    if (!add_value(p, &c->epilogue, value))
      return false;
  EACH_OP (op, mlirOperationGetBlock(inside)) {
    bool ends = SAME(op, terminator(mlirOperationGetBlock(op)));
    if (!SAME(op, inside) && !is_absorbed(c, op) && (ends || writes(p, op)) &&
        !add_op(p, is_before_core(c, op) ? &c->prologue : &c->epilogue, op))
      return false;
  }
  return true;
}

static bool find_phases(const Planner *p) {
  Contraction *c = p->c;
  c->prologue = c->epilogue = (Map){0};
  EACH (value, c->first)
    if (!add_value(p, &c->prologue, value))
      return false;
  for (Op inside = c->core; !SAME(inside, c->nest.top); inside = parent_op(inside))
    if (!add_block(p, inside))
      return false;
  return true;
}

static bool is_at(const Planner *p, Access access, const Walk *walk) {
  Walk own;
  bool single = access.address.ptr && IS_NULL(access.bytes) &&
                access.size == size_of(p->ir, type_of(p->c->a.value));
  if (IS_NULL(walk->access) || !single || !find_walk(p->c, access.op, &own) ||
      !SAME(own.start.base, walk->start.base))
    return false;
  for (Axis axis = ROWS; axis < AXES; axis++)
    if (!are_equal(p->ir->arena, own.strides[axis], walk->strides[axis]))
      return false;
  return are_equal(p->ir->arena, own.start.offset, walk->start.offset);
}

static bool is_at_sum(const Planner *p, Access access) {
  return is_at(p, access, access.traits & LINEAR ? &p->c->c_shadow : &p->c->c);
}

static unsigned phases_of(const Contraction *c, Access access) {
  if (is_inside(access.op, c->core))
    return CORE;
  Op op = beside_core(c, access.op);
  Map factors = {0};
  Value values[] = {c->a.value, c->a.tangent, c->b.value, c->b.tangent};
  for (int i = 0; i < COUNT_OF(values); i++)
    if (values[i].ptr)
      find_factor_ops(c, values[i], &factors);
  bool holds_sum = SAME(op, c->c.access) || SAME(op, c->c_shadow.access);
  return (map_get(&c->prologue, op.ptr) || holds_sum ? PROLOGUE : 0) |
         (map_get(&factors, op.ptr) || holds_sum ? CORE : 0) |
         (map_get(&c->epilogue, op.ptr) ? EPILOGUE : 0);
}

/* The sums can be made in the memory that the epilogue is about to overwrite, unless it also reads
 * that. Of several stores this takes the first. */
static void borrow_output(const Planner *p, Accesses all) {
  Contraction *c = p->c;
  Block body = region_block(c->loops[COLUMNS], 0);
  EACH_OP (op, body) {
    Op linear = mlirOperationGetNextInBlock(op);
    if (kind_of(p->ir, op) == OP_STORE && !is_before_core(c, op) &&
        kind_of(p->ir, linear) == OP_LINEAR_STORE &&
        SAME(type_of(operand(op, 0)), type_of(c->a.value)) && find_walk(c, op, &c->c) &&
        find_walk(c, linear, &c->c_shadow) && c->c.strides[COLUMNS].terms.count &&
        (IS_NULL(c->loops[ROWS]) || c->c.strides[ROWS].terms.count))
      break;
    c->c = c->c_shadow = (Walk){0};
  }
  EACH (access, all)
    if (!SAME(access.op, c->c.access) && !SAME(access.op, c->c_shadow.access) &&
        is_at_sum(p, access) && phases_of(c, access) != PROLOGUE)
      c->c = c->c_shadow = (Walk){0};
}

static bool can_bound_access(const Nest *nest, Access access) {
  Ir *ir = nest->ranges->ir;
  if (IS_NULL(access.address))
    return false;
  Address address = split_address(nest->ranges, access.address);
  return find_hoisted(ir, address.base, nest->top, NULL, &(Map){0}) &&
         can_bound(nest, address.offset, 1) &&
         (IS_NULL(access.bytes) || can_bound(nest, polynomial_of(nest->ranges, access.bytes), 0));
}

/* In bytes; zero unless one iteration's addresses can be bounded. */
static Polynomial row_stride(const Contraction *c, Access access) {
  Polynomial start, stride;
  Nest row = {c->nest.ranges, c->nest.top};
  bool known = split_linear(c->ir->arena, split_address(row.ranges, access.address).offset,
                            loop_of(c->ir, row.top).index, &start, &stride) &&
               can_bound(&row, start, 1) && can_bound(&row, stride, 0);
  return known ? stride : (Polynomial){0};
}

static bool stays_put(const Contraction *c, Access access) {
  Polynomial start, stride;
  return split_linear(c->ir->arena, split_address(c->nest.ranges, access.address).offset,
                      loop_of(c->ir, c->nest.top).index, &start, &stride) &&
         !stride.terms.count;
}

static bool keep_apart(const Planner *p, Access a, Access b, bool strict) {
  Contraction *c = p->c;
  if (!can_bound_access(&c->nest, a) || !can_bound_access(&c->nest, b))
    return false;
  Polynomial stride = row_stride(c, a);
  bool interlaced =
      c->totals.count && is_inside(a.op, c->loops[COLUMNS]) && is_inside(b.op, c->loops[COLUMNS]);
  bool by_rows = !strict && !interlaced && stride.terms.count &&
                 are_equal(p->ir->arena, stride, row_stride(c, b));
  /* Every iteration writes it, as a time step does its state. */
  if (stays_put(c, a.traits & WRITES ? a : b) && !SAME(c->nest.top, c->loops[TERMS]) &&
      a.object.ptr && SAME(a.object, b.object))
    return false;
  PUSH(p->ir->arena, c->conflicts, (Conflict){a, b, by_rows});
  return c->conflicts.count <= MOST_CONFLICTS;
}

/* A read that stands before the core and runs later passes the writes of its own iteration too. */
static bool is_delayed(const Contraction *c, Access access, unsigned phases) {
  return phases != PROLOGUE && !is_inside(access.op, c->core) &&
         is_before_core(c, beside_core(c, access.op));
}

static bool find_conflicts(const Planner *p, Accesses all) {
  const Contraction *c = p->c;
  VEC(unsigned) phases = {0};
  EACH (access, all)
    PUSH(p->ir->arena, phases, has_attr(access.op, MARK_STABLE) ? 0 : phases_of(c, access));
  EACH (a, all)
    for (int i = a_at + 1; i < all.count; i++) {
      Access b = all.items[i];
      unsigned first = phases.items[a_at], second = phases.items[i], both = first | second;

      if (!first || !second || both == PROLOGUE || both == EPILOGUE ||
          !((a.traits | b.traits) & WRITES) || !may_overlap(a, b))
        continue;
      bool strict = is_delayed(c, a, first) || is_delayed(c, b, second);
      bool owned = !strict && (!SAME(c->nest.top, c->loops[TERMS]) || both == CORE);
      if (!(owned && is_at_sum(p, a) && is_at_sum(p, b)) &&
          !keep_apart(p, a, b, strict || (first & second & CORE)))
        return false;
    }
  return true;
}

static bool holds_only_plain_ops(const Planner *p, Accesses all) {
  EACH_OF (op, nested_ops(p->ir, p->c->nest.top)) {
    OpKind kind = kind_of(p->ir, op);
    if (is_doomed(p->ir, op) || is_closure(p->ir, op) || kind == OP_LINEAR_CALL ||
        kind == OP_FUNCTION_CALL || kind == OP_ALLOCA || kind == OP_ANNOTATION ||
        kind == OP_OBSERVE || kind == OP_LINEAR_REQUIRE_ZERO || has_attr(op, "sharing"))
      return false;
  }
  return !(traits_of(all) & (OPAQUE | DEFERS | ALLOCATES | MIXED | LIBRARY | TEAMWORK));
}

bool plan_phases(Contraction *c, Footprints *footprints) {
  Planner p = {c, c->ir, footprints};
  Accesses all = accesses_in(footprints, c->nest.top);
  if (!holds_only_plain_ops(&p, all) || !find_phases(&p))
    return false;
  if (IS_NULL(c->c.access)) {
    borrow_output(&p, all);
    find_phases(&p);
  }
  return find_conflicts(&p, all);
}
