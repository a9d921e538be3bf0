/* An offset is read as a number in a mixed radix. A digit is known from the address if the terms
 * below it stay under its stride, and it stays under the strides above. A known digit is the same
 * in two threads that meet, so it drops out, and the next may follow. Threads are apart once all
 * their coordinates are known. */
#include "analysis/loops/owners.h"

#include "ir/control.h"

#include <stdlib.h>

enum { DEEPEST = 8, MOST_BASES = 4 };

static const char *const coordinate_names[] = {"offload.thread_id", "offload.block_id",
                                               "offload.block_dim", "offload.grid_dim"};

typedef struct {
  Polynomial offset;
  int64_t bytes;
  Polynomials facts;
} Place;
typedef VEC(Place) Places;

typedef struct {
  Grid *grid;
  Ir *ir;
  Arena *arena;
  bool may_assume; /* What cannot be proved may become a condition. */
  Polynomials conditions;
  Values known;
} Proof;

Value build_coordinate(const Builder *b, int which) {
  Ir *ir = b->ir;
  Attrs axis = ATTRS({"axis", string_attr(ir, format(ir->arena, "%c", 'x' + which % AXES))});
  return result(
      build_named(b, coordinate_names[which / AXES], TYPES(ir->i32), NO_VALUES, axis, (Blocks){0}),
      0);
}

int coordinate_read_by(const Ir *ir, Op op) {
  for (int i = 0; i < COUNT_OF(coordinate_names); i++)
    if (same_text(op_name(op), coordinate_names[i]))
      return AXES * i + *text_attr(ir, op, "axis") - 'x';
  return -1;
}

/* LLVM may have each arm of an if compute the same index. */
static void merge_arms(Ranges *ranges, Op op) {
  Ir *ir = ranges->ir;
  EACH_OF (output, results(ir, op)) {
    Polynomial first = polynomial_of(ranges, arm_yields(ir, op, 0).items[output_at]);
    if (!first.unknown &&
        are_equal(ir->arena, first, polynomial_of(ranges, arm_yields(ir, op, 1).items[output_at])))
      *RECORD(ir->arena, &ranges->polynomials, output.ptr, Polynomial) = first;
  }
}

bool has_uniform_arguments(const Program *p) {
  return has_attr(p->request, "uniform") || has_attr(p->request, MARK_APART);
}

Grid open_grid(const Program *p) {
  Ir *ir = p->ir;
  Grid grid = {p, mlirBlockCreate(0, NULL, NULL), .ranges = {ir, .modular = true}};
  Builder b = builder_at_end(ir, grid.prelude, location_of(p->root));
  for (int i = 0; i < AD_LANE_ID; i++)
    grid.coordinates[i] = build_coordinate(&b, i);
  EACH (step, p->steps) {
    int which = coordinate_read_by(ir, step.op);
    if (which < 0)
      continue;
    grid.is_read[which] = true;
    *RECORD(ir->arena, &grid.ranges.polynomials, result(step.op, 0).ptr, Polynomial) =
        atom_polynomial(ir->arena, grid.coordinates[which]);
  }
  EACH (step, p->steps)
    if (kind_of(ir, step.op) == OP_IF)
      merge_arms(&grid.ranges, step.op);
  return grid;
}

void close_grid(Grid *grid) { mlirBlockDestroy(grid->prelude); }

static int coordinate_of(const Proof *p, Value atom) {
  return definition(atom).ptr ? coordinate_read_by(p->ir, definition(atom)) : -1;
}

static bool is_argument(const Proof *p, Value atom) {
  return IS_NULL(definition(atom)) && SAME(defining_block(atom), function_body(p->grid->p->root));
}

/* It is the same in all threads, at all times. */
static bool is_uniform_at(const Proof *p, Value value, int depth) {
  Op op = definition(value);
  if (IS_NULL(op))
    return is_argument(p, value) && has_uniform_arguments(p->grid->p);
  if (coordinate_of(p, value) >= 0)
    return coordinate_of(p, value) >= AD_BLOCK_DIM;
  bool uniform =
      is_constant(p->ir, value) || (depth && operand_count(op) && !mlirOperationGetNumRegions(op) &&
                                    kind_of(p->ir, op) != OP_CALL && bridge_is_effect_free(op));
  for (int i = 0; uniform && i < operand_count(op); i++)
    uniform = is_uniform_at(p, operand(op, i), depth - 1);
  return uniform;
}

/* The term without its digits. */
static Monomial stride_of(const Proof *p, Monomial term) {
  Monomial stride = {term.factor};
  for (int i = 0; i < term.degree; i++)
    if (is_uniform_at(p, term.atoms[i], DEEPEST))
      stride.atoms[stride.degree++] = term.atoms[i];
  return stride;
}

static Polynomial plus_term(const Proof *p, Polynomial sum, Monomial term) {
  return add_multiple(p->arena, sum, monomial_polynomial(p->arena, term), 1);
}

static Polynomial minus(const Proof *p, Polynomial a, Polynomial b) {
  return add_multiple(p->arena, a, b, -1);
}

static Polynomial uniform_part(const Proof *p, Polynomial a) {
  Polynomial part = {0};
  EACH (term, a.terms)
    part = stride_of(p, term).degree == term.degree ? plus_term(p, part, term) : part;
  return part;
}

static Values digits_of(const Proof *p, Polynomial a) {
  Map seen = {0};
  Values digits = {0};
  EACH (term, a.terms)
    for (int i = 0; i < term.degree; i++)
      if (!is_uniform_at(p, term.atoms[i], DEEPEST) && map_add(p->arena, &seen, term.atoms[i].ptr))
        PUSH(p->arena, digits, term.atoms[i]);
  return digits;
}

typedef struct {
  bool is_remainder, is_quotient;
  Polynomial dividend, divisor;
} Division;

/* Only one by a uniform number counts. */
static Division division_of(const Proof *p, Value digit) {
  Op op = definition(digit);
  const char *name = op.ptr ? op_name(op) : "";
  Division d = {same_text(name, "llvm.srem") || same_text(name, "llvm.urem"),
                same_text(name, "llvm.sdiv") || same_text(name, "llvm.udiv")};
  if (!(d.is_remainder || d.is_quotient) || !is_uniform_at(p, operand(op, 1), DEEPEST))
    return (Division){0};
  d.dividend = polynomial_of(&p->grid->ranges, operand(op, 0));
  d.divisor = polynomial_of(&p->grid->ranges, operand(op, 1));
  return d;
}

/* A digit of this kind is below its extent. Unknown for others. */
static Polynomial extent_of(const Proof *p, Value digit) {
  int which = coordinate_of(p, digit);
  if (which >= 0)
    return atom_polynomial(p->arena, p->grid->coordinates[which + AD_BLOCK_DIM]);
  if (division_of(p, digit).is_remainder)
    return division_of(p, digit).divisor;
  Op loop = definition(digit).ptr ? (Op){0} : mlirBlockGetParentOperation(defining_block(digit));
  if (loop.ptr && kind_of(p->ir, loop) == OP_FOR && is_canonical_loop(p->ir, loop) &&
      SAME(loop_of(p->ir, loop).index, digit))
    return polynomial_of(&p->grid->ranges, loop_of(p->ir, loop).count);
  return (Polynomial){.unknown = true};
}

static bool proves(const Proof *p, Polynomials facts, Polynomial goal) {
  EACH (condition, p->conditions)
    facts = with_fact(&p->grid->ranges, facts, condition);
  return proves_order(&p->grid->ranges, facts, (Polynomial){0}, goal);
}

static bool can_compute(const Proof *p, Polynomial a) {
  EACH (term, a.terms)
    for (int i = 0; i < term.degree; i++)
      if (!is_uniform_at(p, term.atoms[i], 0))
        return false;
  return !a.unknown;
}

/* Puts in for each digit the end of its range that makes the whole least. */
static Polynomial least_value(const Proof *p, Polynomials facts, Polynomial a) {
  EACH_OF (digit, digits_of(p, a)) {
    Polynomial start, stride;
    if (!split_linear(p->arena, a, digit, &start, &stride))
      return (Polynomial){.unknown = true};
    if (proves(p, facts, stride) && proves(p, facts, atom_polynomial(p->arena, digit)))
      a = start;
    else if (proves(p, facts, scaled(p->arena, stride, -1)))
      a = add_multiple(p->arena, start,
                       multiply(p->arena, stride, add_number(p->arena, extent_of(p, digit), -1)),
                       1);
  }
  return a;
}

/* Makes sure that the goal is not negative. */
static bool require(Proof *p, Polynomials facts, Polynomial goal) {
  if (proves(p, facts, goal))
    return true;
  Polynomial least = least_value(p, facts, goal);
  if (proves(p, facts, least))
    return true;
  if (!p->may_assume || !can_compute(p, least) ||
      proves(p, facts, add_number(p->arena, scaled(p->arena, least, -1), -1)))
    return false;
  PUSH(p->arena, p->conditions, least);
  return true;
}

static bool require_within(Proof *p, Place place, Polynomial part, Polynomial limit) {
  return require(p, place.facts, part) &&
         require(p, place.facts, add_number(p->arena, minus(p, limit, part), -place.bytes));
}

/* A block's number has its side of a stride from the thread's number, as the two are one index. */
static Monomial rank_of(const Proof *p, Monomial term, Value digit) {
  Monomial rank = stride_of(p, term), rest;
  for (int axis = 0; axis < AXES; axis++) {
    const Value *all = p->grid->coordinates;
    bool own = coordinate_of(p, digit) >= 0 && coordinate_of(p, digit) % AXES == axis;
    if (!own && divide_atoms(term, (Monomial){1, 1, {all[AD_BLOCK_ID + axis]}}, &rest) &&
        divide_atoms(rank, (Monomial){1, 1, {all[AD_BLOCK_DIM + axis]}}, &rest))
      rank = (rest.factor = rank.factor, rest);
  }
  return rank;
}

/* Strides that do not divide each other are put below as long as that needs no condition. */
static bool is_above(const Proof *p, Monomial term, Monomial stride) {
  Monomial rest;
  if (divide_atoms(term, stride, &rest))
    return rest.degree || llabs(term.factor) > stride.factor;
  return term.degree > stride.degree || (term.degree == stride.degree && p->may_assume);
}

static Monomial common_divisor(Monomial a, Monomial b) {
  Monomial both = {gcd(llabs(a.factor), llabs(b.factor))}, rest;
  for (int i = 0; i < a.degree; i++)
    if (divide_atoms(b, (Monomial){1, 1, {a.atoms[i]}}, &rest)) {
      both.atoms[both.degree++] = a.atoms[i];
      b = rest;
    }
  return both;
}

/* Gives the terms below the stride, and takes those above into `radix`. */
static Polynomial lower_part(const Proof *p, Polynomial rest, Value digit, Monomial stride,
                             Monomial *radix) {
  Polynomial lower = {0};
  EACH (term, rest.terms)
    if (!is_above(p, rank_of(p, term, digit), stride))
      lower = plus_term(p, lower, term);
    else
      *radix = common_divisor(stride_of(p, term), radix->factor ? *radix : stride_of(p, term));
  return lower;
}

/* The places must all have the digit with one stride. */
static bool find_stride(const Proof *p, Places places, Value digit, Polynomial *stride) {
  EACH (place, places) {
    Polynomial start, own;
    if (!split_linear(p->arena, place.offset, digit, &start, &own) ||
        (place_at && !are_equal(p->arena, own, *stride)))
      return false;
    *stride = own;
  }
  return stride->terms.count == 1 && !digits_of(p, *stride).count;
}

/* The places have lost the digit, whose stride is positive. */
static bool stands_alone(Proof *p, Places places, Value digit, Polynomial stride) {
  Monomial radix = {0};
  Polynomials lower = {0};
  EACH (place, places)
    PUSH(p->arena, lower, lower_part(p, place.offset, digit, stride.terms.items[0], &radix));
  Polynomial own = multiply(p->arena, stride, atom_polynomial(p->arena, digit));
  int assumed = p->conditions.count;
  EACH (place, places)
    if (!require_within(p, place, lower.items[place_at], stride) ||
        (radix.factor &&
         !require_within(p, place, add_multiple(p->arena, lower.items[place_at], own, 1),
                         monomial_polynomial(p->arena, radix)))) {
      p->conditions.count = assumed;
      return false;
    }
  return true;
}

static Places shifted_places(const Proof *p, Places places, Polynomial by, bool mirrored) {
  Places moved = {0};
  EACH (place, places) {
    place.offset = minus(p, place.offset, by);
    if (mirrored)
      place.offset = add_number(p->arena, scaled(p->arena, place.offset, -1), -place.bytes);
    PUSH(p->arena, moved, place);
  }
  return moved;
}

/* Any one number may be taken from all places, so some likely ones are tried. */
static bool drop_digit(Proof *p, Places *places, Value digit) {
  Polynomial stride = {0};
  if (!find_stride(p, *places, digit, &stride))
    return false;
  bool mirrored = stride.terms.items[0].factor < 0;
  Places rest = shifted_places(
      p, *places, multiply(p->arena, stride, atom_polynomial(p->arena, digit)), mirrored);
  for (int i = 0; i <= rest.count && i <= MOST_BASES; i++) {
    Polynomial base = i ? uniform_part(p, rest.items[i - 1].offset) : (Polynomial){0};
    if ((!i || base.terms.count) && stands_alone(p, shifted_places(p, rest, base, false), digit,
                                                 scaled(p->arena, stride, mirrored ? -1 : 1))) {
      *places = rest;
      return true;
    }
  }
  return false;
}

static void read_digits(Proof *p, Places places);

static Places with_number(const Proof *p, Places places, Polynomial number) {
  Places others = {0};
  EACH (place, places)
    PUSH(p->arena, others, (Place){number, 1, place.facts});
  return others;
}

static bool require_below(Proof *p, Places places, Polynomial number, Polynomial limit) {
  EACH_OF (place, with_number(p, places, number))
    if (!require_within(p, place, number, limit))
      return false;
  return true;
}

/* What it is the remainder of is known too, if that has too few values to go round, or if the
 * quotient is known. */
static void undo_division(Proof *p, Places places, Value digit) {
  Division d = division_of(p, digit);
  for (int i = 0, count = p->known.count; (d.is_remainder || d.is_quotient) && i < count; i++) {
    Division other = division_of(p, p->known.items[i]);
    if (other.is_remainder == d.is_quotient && other.is_quotient == d.is_remainder &&
        are_equal(p->arena, d.dividend, other.dividend) &&
        are_equal(p->arena, d.divisor, other.divisor))
      read_digits(p, with_number(p, places, d.dividend));
  }
  EACH (place, places)
    if (!d.is_remainder || !proves(p, place.facts, d.dividend))
      return;
  Polynomial varying = minus(p, d.dividend, uniform_part(p, d.dividend));
  p->may_assume = uniform_part(p, d.dividend).terms.count;
  Values inner = digits_of(p, varying);
  bool single =
      inner.count == 1 && are_equal(p->arena, varying, atom_polynomial(p->arena, inner.items[0]));
  Division below = single ? division_of(p, inner.items[0]) : (Division){0};
  if (below.is_quotient
          ? require_below(p, places, below.dividend, multiply(p->arena, d.divisor, below.divisor))
          : require_below(p, places, varying, d.divisor))
    read_digits(p, with_number(p, places, varying));
}

/* A digit that needs no condition goes first, as it may spare the others theirs. */
static void read_digits(Proof *p, Places places) {
  Values found = {0};
  for (int round = 0, before = -1; round < 2 || found.count != before; round++) {
    before = found.count;
    p->may_assume = round % 2 || round > 2;
    EACH_OF (digit, digits_of(p, places.items[0].offset))
      if (definition(digit).ptr && drop_digit(p, &places, digit))
        PUSH(p->arena, found, digit);
  }
  APPEND(p->arena, p->known, found);
  EACH (digit, found) {
    undo_division(p, places, digit);
    Op flip = defined_by(p->ir, digit, OP_XOR);
    if (flip.ptr && is_uniform_at(p, operand(flip, 1), DEEPEST))
      read_digits(p, with_number(p, places, polynomial_of(&p->grid->ranges, operand(flip, 0))));
  }
  p->may_assume = true;
}

static bool is_known(const Proof *p, Places places, Value coordinate) {
  EACH (digit, p->known)
    if (SAME(digit, coordinate))
      return true;
  EACH (place, places)
    if (!proves(p, place.facts, scaled(p->arena, atom_polynomial(p->arena, coordinate), -1)))
      return false;
  return true;
}

/* An axis that the kernel does not read is taken to have an extent of 1. */
static bool tells_threads(Proof *p, Places places, int coordinates, Map *single) {
  p->known = NO_VALUES;
  read_digits(p, places);
  Op request = p->grid->p->request;
  int64_t axes = has_attr(request, MARK_APART) ? integer_attr(request, MARK_APART) : AXES;
  for (int i = 0; i < coordinates; i++) {
    if (i % AXES >= axes || is_known(p, places, p->grid->coordinates[i]))
      continue;
    if (p->grid->is_read[i])
      return false;
    map_add(p->arena, single, p->grid->coordinates[i + AD_BLOCK_DIM].ptr);
  }
  return true;
}

/* Places whose uniform parts are different multiples of one stride, and that stay within it. */
static bool tells_threads_by_planes(Proof *p, Places places, int coordinates, Map *single) {
  Monomial plane = {0}, rest;
  EACH (place, places)
    EACH_OF (term, uniform_part(p, place.offset).terms)
      plane = common_divisor(term, plane.factor ? plane : term);
  EACH (place, places) {
    Polynomial start = uniform_part(p, place.offset);
    EACH (term, start.terms)
      if (!divide_atoms(term, plane, &rest) || rest.degree)
        return false;
    Places neighbours = {0};
    EACH (other, places)
      if (are_equal(p->arena, start, uniform_part(p, other.offset)))
        PUSH(p->arena, neighbours, other);
    if (!plane.degree ||
        !require_within(p, place, minus(p, place.offset, start),
                        monomial_polynomial(p->arena, plane)) ||
        !tells_threads(p, neighbours, coordinates, single))
      return false;
  }
  return true;
}

/* The ranges of the digits that come from divisions. */
static Polynomials with_divisions(Proof *p, Polynomials facts, Polynomial a) {
  EACH_OF (digit, digits_of(p, a)) {
    Division d = division_of(p, digit);
    if (!d.is_remainder && !d.is_quotient)
      continue;
    facts = with_divisions(p, facts, d.dividend);
    if (!require(p, facts, add_number(p->arena, d.divisor, -1)) || !proves(p, facts, d.dividend))
      continue;
    Polynomial own = atom_polynomial(p->arena, digit);
    facts = with_fact(&p->grid->ranges, facts, own);
    if (d.is_remainder)
      facts =
          with_fact(&p->grid->ranges, facts, add_number(p->arena, minus(p, d.divisor, own), -1));
  }
  return facts;
}

/* Each of the tests that a condition joins with "and". */
static Polynomials with_conjuncts(const Proof *p, Polynomials facts, Value condition) {
  Op op = definition(condition);
  int64_t otherwise = 1;
  if (op.ptr && kind_of(p->ir, op) == OP_SELECT)
    constant_integer(p->ir, operand(op, 2), &otherwise);
  if (op.ptr && (kind_of(p->ir, op) == OP_AND || !otherwise))
    return with_conjuncts(p, with_conjuncts(p, facts, operand(op, 0)), operand(op, 1));
  return with_condition(&p->grid->ranges, facts, condition, true);
}

static Polynomials with_guards(const Proof *p, Polynomials facts, Op op) {
  for (Op around; !is_function(p->ir, around = parent_op(op)); op = around)
    if (kind_of(p->ir, around) == OP_IF &&
        SAME(mlirOperationGetBlock(op), region_block(around, 0)) &&
        IS_NULL(defined_by(p->ir, operand(around, 0), OP_ICMP)))
      facts = with_conjuncts(p, facts, operand(around, 0));
  return facts;
}

/* What lets a loop go on has held for each iteration but the first. */
static Polynomials with_loop_tests(const Proof *p, Polynomials facts, Op op) {
  Ranges *ranges = &p->grid->ranges;
  for (op = parent_op(op); !is_function(p->ir, op); op = parent_op(op)) {
    Loop loop = is_loop(p->ir, op) && is_canonical_loop(p->ir, op) ? loop_of(p->ir, op) : (Loop){0};
    EACH_OF (test, loop.proceed.ptr ? with_condition(ranges, (Polynomials){0}, loop.proceed, true)
                                    : (Polynomials){0}) {
      Polynomial start, stride;
      if (split_linear(p->arena, test, loop.index, &start, &stride) && !varies_inside(start, op) &&
          !varies_inside(stride, op) &&
          proves(p, facts_in(ranges, mlirOperationGetBlock(op)), minus(p, start, stride)))
        facts = with_fact(ranges, facts, minus(p, test, stride));
    }
  }
  return facts;
}

/* The arguments that make up strides are taken not to be negative. */
static void assume_grid(Proof *p, Places places) {
  Ranges *ranges = &p->grid->ranges;
  EACH (place, places)
    EACH (term, place.offset.terms)
      for (int i = 0; stride_of(p, term).degree < term.degree && i < term.degree; i++)
        if (is_argument(p, term.atoms[i]))
          require(p, (Polynomials){0},
                  add_number(p->arena, atom_polynomial(p->arena, term.atoms[i]), -1));
  Polynomials facts = {0};
  APPEND(p->arena, facts, p->conditions);
  for (int i = 0; i < AD_BLOCK_DIM; i++) {
    Value id = p->grid->coordinates[i];
    Polynomial own = atom_polynomial(p->arena, id);
    if (p->grid->is_read[i])
      APPEND(p->arena, facts,
             LIST(Polynomials, Polynomial, own,
                  add_number(p->arena, minus(p, extent_of(p, id), own), -1)));
  }
  ranges->facts = (Map){0};
  *RECORD(p->arena, &ranges->facts, function_body(p->grid->p->root).ptr, Polynomials) = facts;
}

static void assume_single(Proof *p, Map single) {
  EACH (extent, single.entries)
    PUSH(p->arena, p->conditions,
         minus(p, number_polynomial(p->arena, 1), atom_polynomial(p->arena, (Value){extent.key})));
}

bool prove_owned(Grid *grid, Touches touches, bool within_block, Polynomials *conditions) {
  enum { MOST_TOUCHES = 64, MOST_CONDITIONS = 8 };
  Ir *ir = grid->p->ir;
  Proof p = {grid, ir, ir->arena, true};
  Places places = {0};
  EACH (touch, touches) {
    PUSH(p.arena, places, (Place){split_address(&grid->ranges, touch.address).offset, touch.bytes});
    if (LAST(places).offset.unknown || touch.bytes <= 0 || touch_at == MOST_TOUCHES ||
        !SAME(enclosing_function(ir, touch.op), grid->p->root))
      return false;
  }
  assume_grid(&p, places);
  EACH (touch, touches) {
    Polynomials facts =
        with_loop_tests(&p, facts_in(&grid->ranges, mlirOperationGetBlock(touch.op)), touch.op);
    places.items[touch_at].facts =
        with_divisions(&p, with_guards(&p, facts, touch.op), places.items[touch_at].offset);
  }
  int coordinates = within_block ? AD_BLOCK_ID : AD_BLOCK_DIM, assumed = p.conditions.count;
  Map single = {0};
  bool owned = tells_threads(&p, places, coordinates, &single);
  p.conditions.count = owned ? p.conditions.count : assumed;
  owned = (owned || tells_threads_by_planes(&p, places, coordinates, &single)) &&
          p.conditions.count <= MOST_CONDITIONS;
  assume_single(&p, single);
  *conditions = p.conditions;
  return owned;
}

bool prove_below(Grid *grid, Op op, Polynomial number, Polynomial limit, Polynomials *conditions) {
  Proof p = {grid, grid->p->ir, grid->p->ir->arena, true};
  assume_grid(&p, (Places){0});
  Place place = {number, 1, facts_in(&grid->ranges, mlirOperationGetBlock(op))};
  bool below = require_within(&p, place, number, limit);
  APPEND(p.arena, *conditions, p.conditions);
  return below;
}

static Value build_atom(const Builder *b, const Map *values, Value atom) {
  Op op = definition(atom);
  return op.ptr ? result(clone_with_operands(b, op, NO_VALUES), 0)
                : (Value){map_get(values, atom.ptr)};
}

Value build_conditions(const Builder *b, const Map *values, Polynomials conditions) {
  Value all = build_integer(b, b->ir->i1, 1);
  EACH (condition, conditions) {
    Polynomial built = {0};
    EACH (term, condition.terms) {
      for (int i = 0; i < term.degree; i++)
        term.atoms[i] = build_atom(b, values, term.atoms[i]);
      PUSH(b->ir->arena, built.terms, term);
    }
    all = build_binary(b, OP_AND, all,
                       build_compare(b, SGE, build_polynomial(b, built), build_size(b, 0)));
  }
  return all;
}
